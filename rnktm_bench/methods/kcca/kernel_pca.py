"""The six kernels of Wang and Sahbi's slides, and kernel PCA on landmarks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import Field
from scipy.linalg import eigh

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError

KernelName = Literal["linear", "polynomial", "negdist", "ghi", "gaussian", "laplacian"]

MAX_LANDMARKS = 8192

_VALUES_AT_ONCE = 2**21
_LANDMARKS_IN_CACHE = 256
_OVERFLOW = "the {} kernel overflows; scale the features down"


class Kernel(Record):
    """Called on rows (n, features) and landmarks (m, features), it gives their values (n, m)."""

    name: KernelName
    gamma: float | None = Field(default=None, gt=0)  # divides the distance, as in the slides
    degree: int = Field(default=2, ge=1)
    power: float = Field(default=1.0, gt=0, lt=2)

    def fitted_to(self, points: np.ndarray) -> Self:
        """With gamma, if it has none, at the median of what it divides."""
        if self.gamma or self.name not in ("gaussian", "laplacian"):
            return self
        squares = _squared_distances(points, points)
        apart = squares[squares > 1e-9 * squares.max()]
        median = float(np.median(apart)) if apart.size else 1.0
        return self.model_copy(update={"gamma": median if self.name == "gaussian" else median**0.5})

    def __call__(self, rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        if self.name in ("linear", "polynomial"):
            products = rows @ landmarks.T
            return products if self.name == "linear" else (products + 1) ** self.degree
        if self.name == "ghi":
            columns = np.ascontiguousarray(abs(landmarks.T) ** self.power)
            return _intersections(np.ascontiguousarray(abs(rows) ** self.power), columns)
        values = _squared_distances(rows, landmarks)
        if self.name != "gaussian":
            np.sqrt(values, out=values)
        if self.name == "negdist":
            return -(values**self.power)
        assert self.gamma
        values *= -1 / self.gamma
        return np.exp(values, out=values)


@dataclass(frozen=True, eq=False)
class KernelPCA:
    """Exact for its landmarks; any other point is projected onto their components."""

    kernel: Kernel
    landmarks: np.ndarray
    weights: np.ndarray  # (landmarks, components)
    offset: np.ndarray  # the mean of the kernel over the landmarks, for each landmark

    @classmethod
    def fit(cls, kernel: Kernel, landmarks: np.ndarray, most: int) -> Self:
        """Up to `most` components: fewer if the kernel's rank is lower."""
        exact = landmarks.astype(np.float64)
        kernel = kernel.fitted_to(exact)
        with np.errstate(over="ignore"):
            gram = kernel(exact, exact)
        if not abs(gram).max() < np.sqrt(np.finfo(landmarks.dtype).max):
            raise InputError(_OVERFLOW.format(kernel.name))
        offset, largest = gram.mean(0), abs(gram).max()
        gram -= offset + offset[:, None] - offset.mean()
        variances, vectors = eigh(gram, overwrite_a=True, driver="evd")
        # Below this, a component would be rounding error, magnified.
        floor = 100 * np.finfo(landmarks.dtype).eps * largest + 1e-12 * variances[-1]
        kept = np.flatnonzero(variances > floor)[::-1][:most]
        weights = vectors[:, kept] / np.sqrt(variances[kept])
        weights -= weights.mean(0)  # which centres a new point's row of the kernel too
        return cls(kernel, landmarks, *(a.astype(landmarks.dtype) for a in (weights, offset)))

    def __len__(self) -> int:
        return self.weights.shape[1]

    def first(self, components: int) -> Self:
        """A copy with only so many of the leading components."""
        return replace(self, weights=np.ascontiguousarray(self.weights[:, :components]))

    def blocks(self, points: np.ndarray) -> Iterator[np.ndarray]:
        """The components of a few thousand points at a time."""
        return (rows @ self.weights for rows in self._rows(points))

    def mean(self, points: np.ndarray) -> np.ndarray:
        """The mean of their components, without computing each. Zeros for no points."""
        total = sum((rows.sum(0) for rows in self._rows(points)), np.zeros_like(self.offset))
        return total / max(1, len(points)) @ self.weights

    def _rows(self, points: np.ndarray) -> Iterator[np.ndarray]:
        step = max(1, _VALUES_AT_ONCE // max(self.landmarks.shape))
        for start in range(0, len(points), step):
            block = require_finite(points[start : start + step], self.landmarks.dtype)
            with np.errstate(over="ignore", invalid="ignore"):
                rows = self.kernel(block, self.landmarks)
            rows -= self.offset
            if not np.isfinite(rows[:, 0]).all():
                raise InputError(_OVERFLOW.format(self.kernel.name))
            yield rows


def require_finite(points: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The points as `dtype`; InputError if any value is then NaN or infinite."""
    points = np.asarray(points, dtype)
    if not np.isfinite(points).all():
        raise InputError("the features hold NaN or infinity")
    return points


def _squared_distances(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    centre = landmarks.mean(0)  # or features far from zero would lose their digits
    rows, landmarks = rows - centre, landmarks - centre
    squares = (-2 * rows) @ landmarks.T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", landmarks, landmarks)
    return np.maximum(squares, 0, out=squares)


@kernel
def _intersections(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(rows), columns.shape[1]), rows.dtype)
    for start in range(0, columns.shape[1], _LANDMARKS_IN_CACHE):
        block = columns[:, start : start + _LANDMARKS_IN_CACHE].copy()
        for row in range(len(rows)):
            total = sums[row, start : start + _LANDMARKS_IN_CACHE]
            for feature in range(len(block)):
                value = rows[row, feature]
                for i in range(block.shape[1]):
                    total[i] += min(value, block[feature, i])
    return sums
