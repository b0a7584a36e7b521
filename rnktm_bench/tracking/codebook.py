"""The vocabulary of track shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rnktm_bench._support.storage import fingerprint, read_arrays, seeded, write_arrays
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks
from rnktm_bench.tracking.word_search import WordIndex, index_words, nearest_words

CODEBOOK_FILE = "codebook.safetensors"

_FIT_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Codebook:
    """Typical track shapes, as `Tracks.shapes` gives them. Each is a word."""

    words: np.ndarray  # (words, 30) float16, the precision in which they are stored

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def fit(cls, shapes: np.ndarray, size: int, seed: int) -> Codebook:
        """Up to `size` words, by k-means on shapes (tracks, 30)."""

        def nearest(points: np.ndarray, words: np.ndarray) -> np.ndarray:
            return nearest_words(points, index_words(words))

        shapes = np.ascontiguousarray(shapes, np.float32)
        words = k_means(shapes, size, seeded(seed, "first words"), nearest, _FIT_ROUNDS)
        return cls(words.astype(np.float16))

    @classmethod
    def load(cls, folder: Path, expected: str | None = None) -> Codebook:
        """The codebook of a corpus or a model, checked against a fingerprint if one is given."""
        path = folder / CODEBOOK_FILE
        words = read_arrays(path).get("words", np.empty(0))
        if words.shape[1:] != (2 * TRACK_STEPS,) or not words.size or not np.isfinite(words).all():
            raise InputError(f"{path}: not a codebook of track shapes")
        if expected not in (None, fingerprint(words)):
            raise InputError(f"{path}: damaged, or not the codebook that belongs here")
        return cls(words)

    def save(self, folder: Path) -> None:
        """Write the file that `load` looks for in a folder."""
        write_arrays(folder / CODEBOOK_FILE, {"words": self.words})

    def fingerprint(self) -> str:
        """A short hash of the words."""
        return fingerprint(self.words)

    def nearest(self, shapes: np.ndarray) -> np.ndarray:
        """The index of each shape's nearest word."""
        return nearest_words(shapes, self._index)

    def histogram(self, tracks: Tracks) -> np.ndarray:
        """How many tracks fall on each word."""
        return np.bincount(self.nearest(tracks.shapes()), minlength=len(self))

    @cached_property
    def _index(self) -> WordIndex:
        return index_words(self.words)


def k_means(
    points: np.ndarray,
    size: int,
    rng: np.random.Generator,
    nearest: Callable[[np.ndarray, np.ndarray], np.ndarray],
    rounds: int,
) -> np.ndarray:
    """Lloyd's, from random points. A word that no point is nearest to stays put."""
    words = points[rng.permutation(len(points))[:size]]
    columns = points.T.astype(np.float64, order="C")
    for _ in range(rounds):
        chosen = nearest(points, words)
        counts = np.bincount(chosen, minlength=len(words))[:, None]
        sums = np.stack([np.bincount(chosen, column, len(words)) for column in columns], 1)
        words = np.where(counts, sums / np.maximum(counts, 1), words).astype(points.dtype)
    return words


def root_normalised(histograms: ArrayLike) -> np.ndarray:
    """Square roots of the counts, scaled to length 1. An empty histogram stays zero."""
    counts = np.asarray(histograms, np.float32)
    return np.sqrt(counts / np.maximum(counts.sum(-1, keepdims=True), 1))
