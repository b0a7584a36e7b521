"""An ordered map over worker processes, here or on a Dask cluster."""

import logging
import operator
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rnktm_bench import __version__
from rnktm_bench._support.progress import with_progress
from rnktm_bench.errors import InputError, require_extra

log = logging.getLogger(__name__)


_CONNECT_SECONDS = 10
_client: ContextVar[Any] = ContextVar("client", default=None)
_is_remote = ContextVar("is_remote", default=False)


def worker_count(workers: int | None) -> int:
    """`workers`, or one for each core that this process may use."""
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    if workers:
        return workers
    import joblib

    return joblib.cpu_count()


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Within the block, work that would go to local processes goes to a Dask cluster.

    Workers need the same version of rnktm-bench, and the data, the cache and the output under the
    same paths. It needs the `cluster` extra.

    Parameters
    ----------
    scheduler : str or None
        The scheduler's address, such as "tcp://host:8786", or the .json file that it wrote. None
        changes nothing.

    Raises
    ------
    InputError
        If no scheduler answers within 10 seconds.

    Examples
    --------
    >>> from rnktm_bench import extract_to_folder, on_cluster
    >>> with on_cluster("scheduler.json"):  # doctest: +SKIP
    ...     extract_to_folder(["examples"], "rows")
    """
    if scheduler is None:
        yield
        return
    require_extra("distributed", "cluster", "a cluster needs Dask")
    from distributed import Client

    is_file = scheduler.endswith(".json")
    if is_file and not Path(scheduler).is_file():
        raise InputError(f"{scheduler}: no such file; has the scheduler started?")
    try:
        where = {"scheduler_file" if is_file else "address": scheduler}
        client = Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"{scheduler}: no Dask scheduler answers there") from None
    token = _client.set(client)
    try:
        log.info("Cluster: %d threads so far", sum(client.nthreads().values()))
        yield
    finally:
        _client.reset(token)
        client.close()


def is_cluster_job() -> bool:
    """Whether the caller runs on a cluster's worker, whose machine may be unlike the client's."""
    return _is_remote.get()


def map_processes[Job, Output](
    function: Callable[[Job], Output], jobs: Sequence[Job], workers: int | None, description: str
) -> list[Output]:
    """Apply `function` to each job. Every job gets one BLAS thread, so results never vary.

    On a cluster a job is run again if its worker dies, and its paths must be absolute.
    """
    count = min(worker_count(workers), len(jobs))
    if not jobs:
        return []
    if _client.get():
        return _map_cluster(_client.get(), function, jobs, description)
    import joblib

    with (
        threadpool_limits(1),
        warnings.catch_warnings(),
        joblib.parallel_config(
            "loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)
        ),
    ):
        # Loky replaces a worker that has grown by 300 MB, as on a long take. No job is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        pool = joblib.Parallel(count, return_as="generator", max_nbytes=None)
        outputs = pool(joblib.delayed(function)(job) for job in jobs)
        return list(with_progress(outputs, description, len(jobs)))


def require_written(files: Iterable[Path]) -> None:
    """Workers on other machines may have written to disks of their own."""
    for file in files:
        if not file.exists():
            raise InputError(f"{file}: written by a worker but not seen here; use a shared folder")


def _map_cluster[Job, Output](
    client: Any, function: Callable[[Job], Output], jobs: Sequence[Job], description: str
) -> list[Output]:
    from distributed import KilledWorker, as_completed

    # Bound to their jobs here, so that Dask does not search those for keys and futures.
    tasks = [partial(_run_remotely, __version__, function, job) for job in jobs]
    futures = client.map(operator.call, tasks, pure=False)
    try:
        finished = with_progress(as_completed(futures, loop=client.loop), description, len(jobs))
        outputs = {future.key: future.result() for future in finished}
    except KilledWorker:
        raise InputError("the cluster's workers keep dying; they may need more memory") from None
    finally:
        client.cancel(futures)
    return [outputs[future.key] for future in futures]


def _run_remotely[Job, Output](version: str, function: Callable[[Job], Output], job: Job) -> Output:
    if version != __version__:
        raise InputError(f"a worker has rnktm-bench {__version__}, and this machine {version}")
    limit_threads(os.getpid())
    _is_remote.set(True)
    return function(job)


@cache
def limit_threads(process: int) -> None:
    """Once for each worker process. Workers fill the cores, and OpenCV can hang after a fork."""
    import cv2

    cv2.setNumThreads(0)  # 1 would wait for the parent's threads to stop
    threadpool_limits(1)


def _start_worker(parent: int) -> None:
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
    if os.name == "posix":
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """Stop working once the run has been killed, so that a resumed run has the folder alone."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
