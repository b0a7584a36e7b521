"""An ordered map over threads, for streams."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


class _Worker(threading.local):
    cancelled: threading.Event | None = None


_worker = _Worker()


def stop_if_cancelled() -> None:
    """For long loops: end this thread's job if nobody waits for it any more, as after Ctrl-C."""
    if _worker.cancelled and _worker.cancelled.is_set():
        raise CancelledError


def _run(
    function: Callable[[Any], Any], jobs: Iterable[Any], cancelled: threading.Event
) -> list[Any]:
    _worker.cancelled, outputs = cancelled, []
    for job in jobs:
        stop_if_cancelled()
        outputs.append(function(job))
    return outputs


@contextmanager
def thread_mapper(workers: int, batch: int = 1) -> Iterator[Mapper]:
    """A `map` for functions that release the GIL. Each use reads at most `workers` batches ahead.

    Waking a thread takes time, so jobs of under a few milliseconds should go in batches.
    Jobs that are under way when the block ends stop at their next `stop_if_cancelled`.
    """
    if workers == 1:
        yield map
        return

    def mapper(function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        pending: deque[Future[list[Any]]] = deque()
        for some in batched(jobs, batch, strict=False):
            pending.append(pool.submit(_run, function, some, cancelled))
            if len(pending) > workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()

    cancelled = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            yield mapper
        finally:
            cancelled.set()
