"""An ordered map over threads, for streams."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]


def _finish(outputs: Iterator[Any]) -> list[Any]:
    return list(outputs)


@contextmanager
def thread_mapper(workers: int, batch: int = 1) -> Iterator[Mapper]:
    """A `map` for functions that release the GIL. Each use reads at most `workers` batches ahead.

    Waking a thread takes time, so jobs of under a few milliseconds should go in batches.
    """
    if workers == 1:
        yield map
        return

    def mapper(function: Callable[[Any], Any], jobs: Iterable[Any]) -> Iterator[Any]:
        pending: deque[Future[list[Any]]] = deque()
        jobs = iter(jobs)
        while some := list(islice(jobs, batch)):
            pending.append(pool.submit(_finish, map(function, some)))
            if len(pending) > workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()

    with ThreadPoolExecutor(workers) as pool:
        yield mapper
