"""Choosing a fixed number of frames from a clip.

A sampler is any callable from the frames' times, in seconds from 0, and a random generator to
frame numbers.
"""

from collections.abc import Callable

import numpy as np

from rnktm_bench.errors import InputError

Sampler = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def sample(sampler: Sampler | None, times: np.ndarray, seed: int) -> np.ndarray:
    """The frame numbers that `sampler` gives, or all of them."""
    if sampler is None:
        return np.arange(len(times))
    require_sampler(sampler)
    numbers = np.asarray(sampler(times, np.random.default_rng(seed)))
    valid = numbers.ndim == 1 and len(numbers) and numbers.dtype.kind in "iu"
    if not (valid and numbers.min() >= 0 and numbers.max() < len(times)):
        raise InputError(f"the sampler must give frame numbers from 0 to {len(times) - 1}")
    return numbers


def require_sampler(sampler: object) -> None:
    """Refuse what is neither a sampler nor None, before any item is read."""
    if sampler is not None and not callable(sampler):
        raise InputError(f"sampler must be such as Uniform(16), not {sampler!r}")
