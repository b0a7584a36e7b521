"""Samplers that take a fixed number of frames from a clip."""

from dataclasses import dataclass

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.video.footage import at_rate


@dataclass(frozen=True)
class Uniform:
    """A sampler that takes a frame from each of so many equal stretches of a clip's time.

    A short clip repeats frames. Give it to a Dataset as `sampler`, or call it with the frames'
    times in seconds and a NumPy generator, for their numbers (frames,).

    Parameters
    ----------
    frames : int
        How many frames to take.
    random : bool, default=False
        Take each from anywhere in its stretch, not from the middle.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench.loaders import Uniform
    >>> Uniform(4)(np.arange(40) / 25, np.random.default_rng(0)).tolist()
    [5, 15, 25, 35]
    """

    frames: int
    random: bool = False

    def __post_init__(self) -> None:
        _require_positive(frames=self.frames)

    def __call__(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        duration = times[-1] * len(times) / max(len(times) - 1, 1)
        places = np.arange(self.frames) + (rng.random(self.frames) if self.random else 0.5)
        # The microsecond keeps rounding from deciding a moment that falls on a frame's start.
        return np.searchsorted(times, places * duration / self.frames + 1e-6, side="right") - 1


@dataclass(frozen=True)
class Window:
    """A sampler that takes so many frames in a row.

    A short clip holds its last frame. Give it to a Dataset as `sampler`, or call it with the
    frames' times in seconds and a NumPy generator, for their numbers (frames,).

    Parameters
    ----------
    frames : int
        How many frames to take.
    stride : int, default=1
        The step from one to the next, in frames.
    fps : float, default=None
        First resample the clip by time to so many frames a second; None keeps its own.
    random : bool, default=False
        Take them from anywhere in the clip, not from the middle.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench.loaders import Window
    >>> Window(4, stride=2)(np.arange(40) / 25, np.random.default_rng(0)).tolist()
    [16, 18, 20, 22]
    """

    frames: int
    stride: int = 1
    fps: float | None = None
    random: bool = False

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
