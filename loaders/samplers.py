"""Samplers that take a fixed number of frames from a clip."""

from dataclasses import dataclass

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.video.footage import at_rate


@dataclass(frozen=True)
class Uniform:
    """A frame from each of so many equal stretches of time. A short clip repeats frames."""

    frames: int
    random: bool = False  # anywhere in each stretch, not at its middle

    def __post_init__(self) -> None:
        _require_positive(frames=self.frames)

    def __call__(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        duration = times[-1] * len(times) / max(len(times) - 1, 1)
        places = np.arange(self.frames) + (rng.random(self.frames) if self.random else 0.5)
        # The microsecond keeps rounding from deciding a moment that falls on a frame's start.
        return np.searchsorted(times, places * duration / self.frames + 1e-6, side="right") - 1


@dataclass(frozen=True)
class Window:
    """So many frames in a row, `stride` apart. A short clip holds its last frame."""

    frames: int
    stride: int = 1
    fps: float | None = None  # first resample by time to this rate
    random: bool = False  # anywhere in the clip, not at its middle

    def __post_init__(self) -> None:
        _require_positive(frames=self.frames, stride=self.stride)
        if self.fps is not None and not 0 < self.fps <= 10_000:
            raise InputError(f"fps must be above 0 and at most 10000, not {self.fps}")

    def __call__(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        numbers = np.arange(len(times)) if self.fps is None else at_rate(times, self.fps)
        offsets = np.arange(self.frames) * self.stride
        slack = max(len(numbers) - 1 - offsets[-1], 0)
        start = rng.integers(slack + 1) if self.random else slack // 2
        return numbers[np.minimum(start + offsets, len(numbers) - 1)]


def _require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if not (isinstance(count, int | np.integer) and count > 0):
            raise InputError(f"{name} must be a whole number above 0, not {count!r}")
