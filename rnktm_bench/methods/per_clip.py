"""Computing something for each of many clips."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.clip import Clip, derive

_CLIPS_FOR_A_THREAD = 16


def each(
    compute: Callable[[Clip], np.ndarray], clips: Sequence[Clip], workers: int, key: Hashable = None
) -> np.ndarray:
    """A row for each clip, made on threads. With a `key`, each clip keeps its row."""

    def rows(some: Sequence[Clip]) -> list[np.ndarray]:
        with threadpool_limits(1), thread_mapper(workers, _CLIPS_FOR_A_THREAD) as mapper:
            return list(mapper(compute, some))

    return np.array(derive(clips, key, rows) if key else rows(clips))


def sample_rows(
    rows_of: Callable[[Clip], np.ndarray],
    clips: Sequence[Clip],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """About `count` rows, from every clip alike."""
    most = -(-count // len(clips))
    parts = (rows_of(clip) for clip in clips)
    return np.concatenate([rows[rng.permutation(len(rows))[:most]] for rows in parts])
