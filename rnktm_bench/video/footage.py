"""What every source of frames offers, whether it is a file, a folder or part of either."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rnktm_bench._support.storage import fingerprint
from rnktm_bench._support.threads import stop_if_cancelled
from rnktm_bench.errors import InputError

MAX_PIXELS = 8192 * 4352
MAX_CLIP_BYTES = 8 * 2**30
_LONGEST_PAUSE_SECONDS = 1.0


class Footage(ABC):
    """Upright RGB frames (height, width, 3), each with a time. It holds no file open."""

    path: Path

    @property
    @abstractmethod
    def fps(self) -> float:
        """The average rate."""

    @property
    def pixel_aspect(self) -> float:
        """How many times wider than stored the frames have been made, to have square pixels."""
        return 1.0

    @abstractmethod
    def times(self) -> np.ndarray:
        """Seconds from the first frame to each frame."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of the contents, whatever the files are called."""

    @abstractmethod
    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """The frames with these numbers, which strictly increase."""

    def reduced(self, side: int) -> Footage:
        """For a reader who will shrink frames anyway: smaller if that is quicker, but with a
        shorter side of at least `side`.
        """
        return self

    def frames_at(self, numbers: ArrayLike) -> Iterator[np.ndarray]:
        """The frames with these numbers, which may repeat but not decrease."""
        distinct, counts = np.unique(numbers, return_counts=True)
        for frame, count in zip(self._decode(distinct), counts, strict=True):
            for _ in range(count):
                stop_if_cancelled()
                yield frame

    def read(self, numbers: ArrayLike) -> np.ndarray:
        """The frames with these numbers, in any order, as (time, height, width, 3)."""
        order = np.argsort(numbers)
        frames = self.frames_at(numbers)
        first = next(frames)
        if first.nbytes * len(order) > MAX_CLIP_BYTES:
            raise InputError(
                f"{self.path}: {len(order)} frames would pass the limit of "
                f"{MAX_CLIP_BYTES >> 30} GB for one item; give a sampler, such as Uniform(16)"
            )
        clip = np.empty((len(order), *first.shape), np.uint8)
        for row, frame in zip(order, chain([first], frames), strict=True):
            clip[row] = frame
        return clip

    def rgb_frames(self, fps: float | None = None) -> Iterator[np.ndarray]:
        """Every frame, or the nearest to each tick of a steady rate."""
        return self.frames_at(self._numbers(fps))

    def grey_frames(self, fps: float | None = None) -> Iterator[np.ndarray]:
        """As `rgb_frames`, but uint8 (height, width)."""
        return self.grey_frames_at(self._numbers(fps))

    def grey_frames_at(self, numbers: ArrayLike) -> Iterator[np.ndarray]:
        """As `frames_at`, but uint8 (height, width)."""
        import cv2

        return (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in self.frames_at(numbers))

    def check(self) -> None:
        """Decode every frame, to raise whatever reading one could."""
        deque(self.rgb_frames(), maxlen=0)

    def _numbers(self, fps: float | None) -> np.ndarray:
        return np.arange(len(self.times())) if fps is None else at_rate(self.times(), fps)


@dataclass(frozen=True, eq=False)
class Derived(Footage):
    """Footage that is made from other footage, by default frame for frame."""

    original: Footage

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", self.original.path)

    @property
    def fps(self) -> float:
        return self.original.fps

    def times(self) -> np.ndarray:
        return self.original.times()

    def reduced(self, side: int) -> Footage:
        return replace(self, original=self.original.reduced(side))


@dataclass(frozen=True, eq=False)
class Excerpt(Derived):
    """Some frames of other footage, shown at the given times."""

    numbers: np.ndarray  # never decreasing
    seconds: np.ndarray
    rate: float

    @property
    def fps(self) -> float:
        return self.rate

    def times(self) -> np.ndarray:
        return self.seconds - self.seconds[0]

    def fingerprint(self) -> str:
        return fingerprint(self.original.fingerprint(), self.numbers, self.times(), self.rate)

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        return self.original.frames_at(self.numbers[numbers])


class Mirrored(Derived):
    """Other footage with left and right exchanged."""

    def fingerprint(self) -> str:
        return fingerprint(self.original.fingerprint(), "mirrored")

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        return (frame[:, ::-1].copy() for frame in self.original.frames_at(numbers))


def nearest(times: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """The number of the frame nearest to each moment."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, moments, side="right")


def at_rate(times: np.ndarray, fps: float) -> np.ndarray:
    """The numbers of the frames that play this footage at a steady rate."""
    # A long pause holds no motion, however many times its frame is repeated.
    excess = np.maximum(np.diff(times, prepend=0) - _LONGEST_PAUSE_SECONDS, 0)
    times = times - np.cumsum(excess)
    return nearest(times, np.arange(math.ceil(times[-1] * fps + 0.5)) / fps)


def check_size(path: Path, width: int, height: int) -> None:
    """Refuse a file whose frames have more pixels than 8K."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{path}: frames are larger than the limit of 8K")
