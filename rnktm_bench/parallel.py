"""Ordered maps over worker processes and threads."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

from rnktm_bench.errors import InputError
from rnktm_bench.progress import with_progress

Job = TypeVar("Job")
Output = TypeVar("Output")


def worker_count(workers: int | None) -> int:
    """`workers`, or one for each core that this process may use."""
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return workers or joblib.cpu_count()


def map_processes(
    function: Callable[[Job], Output], jobs: Sequence[Job], workers: int | None, description: str
) -> list[Output]:
    """Apply `function` to each job. Every job gets one BLAS thread, so results never vary."""
    count = max(1, min(worker_count(workers), len(jobs)))
    with (
        threadpool_limits(1),
        joblib.parallel_config(
            "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)
        ),
    ):
        pool = joblib.Parallel(count, return_as="generator", max_nbytes=None)
        outputs = pool(joblib.delayed(function)(job) for job in jobs)
        return list(with_progress(outputs, description, len(jobs)))


def map_threads(
    function: Callable[[Job], Output], jobs: Iterable[Job], workers: int
) -> Iterator[Output]:
    """Apply a function that releases the GIL to a stream, reading at most `workers` ahead."""
    if workers == 1:
        yield from map(function, jobs)
        return
    pending: deque[Future[Output]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _start_worker(parent: int) -> None:
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """Stop working once the run has been killed, so that a resumed run has the folder alone."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
