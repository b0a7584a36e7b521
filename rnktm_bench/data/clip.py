"""All that a method learns of a clip. It has no name, since names give labels away."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.cache import CachedVideo, fill_cache
from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.profile import RECOGNITION, WHOLE_CLIP
from rnktm_bench.tracking.tracks import Tracks

T = TypeVar("T")

_CLIPS_FOR_A_THREAD = 16


class Clip:
    """It reads what it is asked for from disk, so a dataset need not fit in memory."""

    def __init__(self) -> None:
        self._derived: dict[Hashable, Any] = {}

    @property
    def seconds(self) -> float:
        raise NotImplementedError

    def feature(self, feature: Feature) -> Arrays:
        raise NotImplementedError

    def tracks(self) -> Tracks:
        return Tracks(**self.feature(RECOGNITION))

    def frames(self, sampler: Sampler | None = None, seed: int = 0) -> np.ndarray:
        """RGB (time, height, width, 3): every frame, or those of a sampler such as Uniform(16)."""
        raise InputError('this clip has only tracks; to read frames, declare needs = ("video",)')


class VideoClip(Clip):
    def __init__(self, video: CachedVideo) -> None:
        super().__init__()
        self._video = video

    @cached_property
    def seconds(self) -> float:
        return len(self._video.footage.times()) / self._video.footage.fps

    def feature(self, feature: Feature) -> Arrays:
        return self._video.read(feature)

    def frames(self, sampler: Sampler | None = None, seed: int = 0) -> np.ndarray:
        footage = self._video.footage
        return footage.read(sample(sampler, footage.times(), seed))


class TrackedClip(Clip):
    """Tracks that were projected from motion, with no video behind them."""

    def __init__(self, tracks: Callable[[], Tracks], seconds: float) -> None:
        super().__init__()
        self._tracks, self._seconds = tracks, seconds

    @property
    def seconds(self) -> float:
        return self._seconds

    def feature(self, feature: Feature) -> Arrays:
        if feature not in (RECOGNITION, WHOLE_CLIP):
            raise InputError(
                f'this clip has only tracks; to read {feature.kind}, declare needs = ("video",)'
            )
        return vars(self._tracks())


Pair = tuple[Clip, Clip]  # one performance, filmed at once from two views


def extract_feature(feature: Feature, clips: Sequence[Clip], workers: int) -> None:
    """Have it ready in the cache."""
    fill_cache(feature, [clip._video for clip in clips if isinstance(clip, VideoClip)], workers)


def derive(clips: Sequence[Clip], key: Hashable, compute: Callable[[list[Clip]], Any]) -> list[Any]:
    """A value for each clip, kept under `key`: protocols and methods show a clip many times."""
    new = [clip for clip in clips if key not in clip._derived]
    for clip, value in zip(new, compute(new) if new else (), strict=True):
        clip._derived[key] = value
    return [clip._derived[key] for clip in clips]


def each(compute: Callable[[Clip], T], clips: Sequence[Clip], workers: int) -> list[T]:
    with thread_mapper(workers, _CLIPS_FOR_A_THREAD) as mapper:
        return list(mapper(compute, clips))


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
