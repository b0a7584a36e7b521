"""The linear SVM that most methods end in, and the one way in which they choose its C."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, PositiveFloat

from rnktm_bench._support.records import Record
from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Method, Training

if TYPE_CHECKING:  # it takes a second to import, and `fit` and `predict` only describe clips
    from sklearn.svm import LinearSVC

SELECTION: dict[str, Any] = {"selection": "cross-validation over the training subjects"}

_MOST_FOLDS = 5
_MOST_CLIPS_FOR_CHOOSING = 3000


class SVMSettings(Record):
    """`c_grid` has the values that C is chosen from. With one training subject it is the middle."""

    c_grid: tuple[PositiveFloat, ...] = Field(
        default=(1.0, 10.0, 100.0), min_length=1, max_length=100
    )


def choose_c(
    predict: Callable[[np.ndarray, np.ndarray, float], np.ndarray],
    training: Training,
    grid: Sequence[float],
) -> float:
    """The best C of `grid`. `predict` trains on some rows with a C, and labels some others."""
    from sklearn.model_selection import GroupKFold

    labels, subjects = training.labels, training.subjects
    rows = np.sort(seeded("rows for C").permutation(len(labels))[:_MOST_CLIPS_FOR_CHOOSING])
    count = min(_MOST_FOLDS, len(set(subjects[rows])))
    splits = GroupKFold(count).split(rows, groups=subjects[rows]) if count > 1 else ()
    folds = [(rows[a], rows[b]) for a, b in splits if len(set(labels[rows[a]])) > 1]

    def correct(c: float) -> int:
        return sum((predict(a, b, c) == labels[b]).sum() for a, b in folds)

    return max(grid, key=correct) if folds and len(grid) > 1 else sorted(grid)[len(grid) // 2]


def solve(
    features: Any, labels: np.ndarray, weights: np.ndarray | None = None, **options: Any
) -> LinearSVC:
    """Fit scikit-learn's linear SVM, whose `options` these are, to `features` (rows, width)."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    with warnings.catch_warnings():
        # Clips with no tracks share one descriptor across classes, which slows the largest C.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LinearSVC(dual=True, **options).fit(features, labels, weights)


def fit_svm(
    descriptors: np.ndarray, training: Training, seed: int, grid: Sequence[float]
) -> LinearSVC:
    """One-against-all. C is chosen from `grid`."""
    # The weights lie in the span of the training descriptors. That is often far smaller than
    # their space, so solving there gives the same SVM much sooner.
    basis = None
    if len(descriptors) < descriptors.shape[1]:
        basis, coordinates = np.linalg.qr(descriptors.T)
        descriptors = coordinates.T
    features, labels = np.ascontiguousarray(descriptors, np.float64), training.labels

    def fit(rows: np.ndarray | slice, c: float) -> LinearSVC:
        return solve(features[rows], labels[rows], C=c, random_state=seed)

    c = choose_c(lambda a, b, c: fit(a, c).predict(features[b]), training, grid)
    svm = fit(slice(None), c)
    if basis is not None:
        svm.coef_, svm.n_features_in_ = svm.coef_.astype(basis.dtype) @ basis.T, len(basis)
    return svm


def margins(svm: LinearSVC, features: Any) -> np.ndarray:
    """Scores (rows, classes), also where there are only two classes."""
    scores = svm.decision_function(features)
    return scores if scores.ndim == 2 else np.stack([-scores, scores], 1)


class DescriptorSVM(Method):
    """A descriptor for each clip, then that SVM."""

    facts = SELECTION
    settings: SVMSettings

    def learn(self, training: Training) -> None:
        """Fit whatever `describe` depends on."""

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        """Descriptors (clips, width)."""
        raise NotImplementedError

    def networks_fingerprint(self) -> str:
        """Of the network, the codebook and any second network, as `fit` folders record it."""
        return fingerprint(self.facts.get("model"), self.facts.get("codebook"), None)

    def fit(self, training: Training) -> dict[str, Any]:
        self.learn(training)
        self.svm = fit_svm(self.describe(training.clips), training, self.seed, self.settings.c_grid)
        return {"c": self.svm.C}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        return margins(self.svm, self.describe(clips))
