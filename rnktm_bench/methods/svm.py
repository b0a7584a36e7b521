"""A fixed descriptor followed by a linear SVM: the common part of the trajectory methods."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold
from sklearn.svm import LinearSVC

from rnktm_bench.errors import InputError
from rnktm_bench.methods.base import Clip

C_GRID = (1.0, 10.0, 100.0)
_C_WITHOUT_FOLDS = 10.0
_MOST_FOLDS = 5


class DescriptorSVM:
    """One-against-all, with C chosen by cross-validation over the training subjects."""

    def __init__(
        self, describe: Callable[[list[Clip]], np.ndarray], seed: int, **settings: Any
    ) -> None:
        self.settings = settings | {
            "c_grid": list(C_GRID),
            "selection": "cross-validation over the training subjects",
        }
        self._describe, self._seed = describe, seed
        self._described: WeakKeyDictionary[Clip, np.ndarray] = WeakKeyDictionary()

    def fit(
        self, clips: Sequence[Clip], labels: np.ndarray, subjects: np.ndarray
    ) -> dict[str, Any]:
        if len(set(labels)) < 2:
            raise InputError("training needs clips of at least two classes")
        # The weights lie in the span of the training descriptors, which is far smaller than
        # their space, so solving there gives the same SVM much sooner.
        self._basis, coordinates = np.linalg.qr(self._descriptors(clips).T)
        features = np.ascontiguousarray(coordinates.T, np.float64)
        c = self._choose_c(features, labels, subjects)
        self._svm = self._solve(features, labels, c)
        return {"c": c}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        return self._svm.predict(self._descriptors(clips) @ self._basis)

    def _descriptors(self, clips: Sequence[Clip]) -> np.ndarray:
        """A protocol shows each clip many times, but it is described once."""
        new = [clip for clip in clips if clip not in self._described]
        if new:
            descriptors = self._describe(new)
            self._described.update(zip(new, descriptors, strict=True))
        return np.array([self._described[clip] for clip in clips])

    def _choose_c(self, features: np.ndarray, labels: np.ndarray, subjects: np.ndarray) -> float:
        count = min(_MOST_FOLDS, len(set(subjects)))
        splits = GroupKFold(count).split(features, groups=subjects) if count > 1 else ()
        folds = [(train, test) for train, test in splits if len(set(labels[train])) > 1]

        def correct(c: float) -> int:
            return sum(
                (self._solve(features[a], labels[a], c).predict(features[b]) == labels[b]).sum()
                for a, b in folds
            )

        return max(C_GRID, key=correct) if folds else _C_WITHOUT_FOLDS

    def _solve(self, features: np.ndarray, labels: np.ndarray, c: float) -> LinearSVC:
        with warnings.catch_warnings():
            # Clips with no tracks share one descriptor across classes, which slows the largest C.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return LinearSVC(C=c, dual=True, random_state=self._seed).fit(features, labels)
