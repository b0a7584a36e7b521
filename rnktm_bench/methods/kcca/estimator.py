"""Kernel PCA, then CCA between two views, to carry features from one to the other."""

from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.linalg import eigh, svd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import fingerprint, read_bundle, write_bundle
from rnktm_bench.errors import InputError
from rnktm_bench.methods.kcca.kernel_pca import (
    MAX_LANDMARKS,
    Kernel,
    KernelName,
    KernelPCA,
    require_finite,
)

_FEWEST_LANDMARKS = 1024


class _Sizes(Record):
    p: int | None = Field(ge=1, lt=MAX_LANDMARKS)
    d: int | None = Field(ge=1)
    ridge: float = Field(ge=0)
    landmarks: int | None = Field(ge=2, le=MAX_LANDMARKS)
    random_state: int = Field(ge=0)


class _StoredMap(Document):
    format: str = "rnktm-bench kcca map"
    format_version: int = 1
    kernel: Kernel
    gamma_given: bool
    sizes: _Sizes
    contents: str  # a fingerprint of the arrays


class KCCA(TransformerMixin, BaseEstimator):
    """Learn from pairs of features how one view's look in another (Wang and Sahbi, 2014).

    Both views are mapped to the same kernel principal components. CCA between the two then gives
    a linear map from the source view's components to the target view's. It is a scikit-learn
    estimator, with the target view as `y`.

    Parameters
    ----------
    kernel : str, default="gaussian"
        "linear", x.y; "polynomial", (x.y + 1)^degree; "negdist", -|x - y|^power; "ghi", the
        intersection of |x|^power and |y|^power; "gaussian", exp(-|x - y|^2 / gamma); or
        "laplacian", exp(-|x - y| / gamma). Distances are Euclidean.
    p : int or None, default=256
        Kernel principal components, below 8,192. None keeps all that the landmarks give.
    d : int, default=None
        Canonical directions, at most `p`. None keeps all in which both views vary.
    ridge : float, default=0.001
        Added to both covariances, as a share of their mean variance.
    gamma : float, default=None
        Divides the squared distance (Gaussian) or the distance (Laplacian). None takes its median
        between the landmarks.
    degree : int, default=2
        Of the polynomial kernel.
    power : float, default=1.0
        Of the "negdist" and "ghi" kernels, between 0 and 2.
    landmarks : int, default=None
        Samples that kernel PCA is solved on, half from each view, from 2 to 8,192. None takes
        1.25 `p`, and at least 1,024. There are never more than both views have rows together.
    random_state : int, default=0
        Seeds the choice of landmarks.

    Attributes
    ----------
    correlations_ : ndarray of shape (d,)
        The canonical correlations, from the highest down.
    source_weights_, target_weights_ : ndarray of shape (p, d)
        Each view's canonical directions.
    means_ : ndarray of shape (2, p)
        The mean components of the source view and of the target view.
    covariance_ : ndarray of shape (2 p, 2 p)
        Of both views' components, the source's first.
    pca_ : KernelPCA
        The kernel, the landmarks and the projection onto the components.
    n_features_in_ : int
        The number of features in either view.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench import KCCA
    >>> rng = np.random.default_rng(0)
    >>> left = rng.normal(size=(300, 5))
    >>> right = np.tanh(left @ rng.normal(size=(5, 5)) / 3)
    >>> model = KCCA("gaussian", p=16, d=4).fit(left, right)
    >>> model.predict(left).shape
    (300, 16)
    >>> model.score(left, right) > 0.9
    True
    """

    def __init__(
        self,
        kernel: KernelName = "gaussian",
        p: int | None = 256,
        d: int | None = None,
        *,
        ridge: float = 1e-3,
        gamma: float | None = None,
        degree: int = 2,
        power: float = 1.0,
        landmarks: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.kernel, self.p, self.d, self.ridge = kernel, p, d, ridge
        self.gamma, self.degree, self.power = gamma, degree, power
        self.landmarks, self.random_state = landmarks, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit kernel PCA to landmarks from both views, and CCA to all the pairs.

        Parameters
        ----------
        X, y : array-like of shape (pairs, features)
            Row i of each is one thing, in the source and in the target view. They are read
            a block at a time, so they may be memory maps of any length.

        Returns
        -------
        KCCA
            This estimator.

        Raises
        ------
        InputError
            If the features hold NaN or infinity, or give too few directions for `p` or `d`.
        """
        sizes, source, target = self._sizes(), _matrix(X), _matrix(y)
        if source.shape != target.shape or len(source) < 2:
            raise InputError(
                f"the views need the same features of at least two pairs, not {source.shape} "
                f"and {target.shape}"
            )
        kernel = Kernel(name=self.kernel, gamma=self.gamma, degree=self.degree, power=self.power)
        landmarks = _landmarks(source, target, sizes)
        self.pca_ = KernelPCA.fit(kernel, landmarks, sizes.p or len(landmarks))
        self._require_components(sizes.p or 1)
        return self._learn(source, target)

    def with_pairs(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the fitted kernel PCA, and learn the rest from other pairs.

        Parameters
        ----------
        X, y : array-like of shape (pairs, features)
            Row i of each is one thing, in the source and in the target view.

        Returns
        -------
        KCCA
            A fitted copy.
        """
        return copy(self)._learn(self._points(X), self._points(y))

    def reduced(self, p: int | None = None, d: int | None = None) -> Self:
        """Give what a smaller fit on the same landmarks would, without fitting again.

        Parameters
        ----------
        p : int, default=None
            Components, at most as many as were fitted. None keeps all of those.
        d : int, default=None
            Canonical directions, at most `p`. None keeps all in which both views vary.

        Returns
        -------
        KCCA
            A fitted copy.
        """
        check_is_fitted(self)
        other, whole = copy(self), len(self.pca_)
        other.p, other.d, other.landmarks = p or whole, d, len(self.pca_.landmarks)
        self._require_components(size := other._sizes().p or whole)
        if size < whole:
            kept = np.r_[:size, whole : whole + size]
            other.pca_, other.means_ = self.pca_.first(size), self.means_[:, :size]
            other.covariance_, other._solution = self.covariance_[np.ix_(kept, kept)], None
        return other._correlate()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project features onto the kernel principal components.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Features of either view.

        Returns
        -------
        ndarray of shape (rows, p)
        """
        points = self._points(X)
        components, done = np.empty((len(points), len(self.pca_)), self.pca_.weights.dtype), 0
        for block in self.pca_.blocks(points):
            components[done : done + len(block)] = block
            done += len(block)
        return components

    def transfer(self, components: np.ndarray) -> np.ndarray:
        """Carry components from the source view to the target view (equation 2).

        Parameters
        ----------
        components : ndarray of shape (..., p)
            What `transform` gives for the source view, or means of that.

        Returns
        -------
        ndarray of shape (..., p)
        """
        source, target = self.means_.astype(self._transfer.dtype)
        moved = (components - source) @ self._transfer
        moved += target
        return moved

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give the components that source features would have in the target view.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Features of the source view.

        Returns
        -------
        ndarray of shape (rows, p)
        """
        return self.transfer(self.transform(X))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Measure the mean canonical correlation on some pairs.

        Parameters
        ----------
        X, y : array-like of shape (pairs, features)
            Row i of each is one thing, in the source and in the target view.

        Returns
        -------
        float
            The mean of `correlations`, from -1 to 1.
        """
        return float(self.correlations(X, y).mean())

    def correlations(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Measure the correlation along each fitted canonical direction on some pairs.

        Parameters
        ----------
        X, y : array-like of shape (pairs, features)
            Row i of each is one thing, in the source and in the target view.

        Returns
        -------
        ndarray of shape (d,)
            0 where a view does not vary.
        """
        _, covariance = _moments(self.pca_, self._points(X), self._points(y))
        (first, cross), (_, second) = _quarters(covariance)
        s, t = self.source_weights_, self.target_weights_
        variances = (first @ s * s).sum(0) * (second @ t * t).sum(0)
        return (cross @ t * s).sum(0) / np.sqrt(np.where(variances > 0, variances, np.inf))

    def save(self, path: str | Path) -> None:
        """Write the fitted estimator as one safetensors file.

        Parameters
        ----------
        path : str or Path
            The file, which is replaced atomically.
        """
        check_is_fitted(self)
        arrays = {name: getattr(self.pca_, name) for name in ("landmarks", "weights", "offset")}
        arrays |= {"means": self.means_, "covariance": self.covariance_}
        stored = _StoredMap(
            kernel=self.pca_.kernel,
            gamma_given=self.gamma is not None,
            sizes=self._sizes(),
            contents=_fingerprint(arrays),
        )
        write_bundle(Path(path), stored, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an estimator that `save` wrote. Nothing is unpickled.

        Parameters
        ----------
        path : str or Path
            The file.

        Returns
        -------
        KCCA
            Fitted, with the parameters that it was saved with.
        """
        stored, arrays = read_bundle(Path(path), _StoredMap)
        if _fingerprint(arrays) != stored.contents:
            raise InputError(f"{path}: damaged")
        kernel = stored.kernel
        self = cls(kernel.name, degree=kernel.degree, power=kernel.power, **dict(stored.sizes))
        self.gamma = kernel.gamma if stored.gamma_given else None
        self.means_, self.covariance_ = arrays.pop("means"), arrays.pop("covariance")
        self.pca_, self._solution = KernelPCA(kernel, **arrays), None
        return self._correlate()

    def _sizes(self) -> _Sizes:
        sizes = _Sizes(**{name: getattr(self, name) for name in _Sizes.model_fields})
        if sizes.p and sizes.d and sizes.d > sizes.p:
            raise InputError(f"d cannot exceed p, but d is {sizes.d} and p is {sizes.p}")
        return sizes

    def _require_components(self, count: int) -> None:
        if not len(self.pca_):
            raise InputError("the features are all alike, so they have no principal components")
        if count > len(self.pca_):
            raise InputError(
                f"p is {count}, but the {self.kernel} kernel has only {len(self.pca_)} components "
                f"on {len(self.pca_.landmarks)} samples of these features"
            )

    def _points(self, features: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        points = _matrix(features)
        if points.shape[1] != self.n_features_in_:
            raise InputError(f"fitted to {self.n_features_in_} features, not {points.shape[1]}")
        return points

    def _learn(self, source: np.ndarray, target: np.ndarray) -> Self:
        self.means_, self.covariance_ = _moments(self.pca_, source, target)
        self._solution: tuple[np.ndarray, ...] | None = None
        return self._correlate()

    def _correlate(self) -> Self:
        precision = np.finfo(self.pca_.weights.dtype).eps
        self._solution = self._solution or _canonical(self.covariance_, self.ridge, precision)
        source, correlations, target = self._solution
        if (self.d or 1) > len(correlations):
            raise InputError(
                f"the views both vary in only {len(correlations)} directions, too few for d = "
                f"{self.d or 1}"
            )
        self.correlations_ = correlations[: self.d]
        self.source_weights_, self.target_weights_ = source[:, : self.d], target[:, : self.d]
        # The columns are independent, so QR gives the pseudo-inverse.
        q, r = np.linalg.qr(self.target_weights_)
        transfer = self.source_weights_ @ np.linalg.solve(r, q.T)
        self._transfer = transfer.astype(self.pca_.weights.dtype)
        self.n_features_in_ = self.pca_.landmarks.shape[1]
        return self


def relative_error(predicted: np.ndarray, true: np.ndarray) -> float:
    """The slides' transfer error: the mean over rows of |predicted - true| / |true|."""
    lengths = np.maximum(np.linalg.norm(true, axis=1), np.finfo(true.dtype).eps)
    return float(np.mean(np.linalg.norm(predicted - true, axis=1) / lengths))


def _matrix(features: ArrayLike) -> np.ndarray:
    matrix = np.asarray(features)
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise InputError("features must be a dense matrix of numbers, with a row for each sample")
    return matrix


def _landmarks(source: np.ndarray, target: np.ndarray, sizes: _Sizes) -> np.ndarray:
    """Half from each view, and of different pairs while there are enough."""
    wanted = sizes.landmarks or min(max(_FEWEST_LANDMARKS, 5 * (sizes.p or 0) // 4), MAX_LANDMARKS)
    rng, count = np.random.default_rng(sizes.random_state), min(wanted, 2 * len(source))
    rows = np.resize(rng.choice(len(source), min(count, len(source)), replace=False), count)
    points = np.vstack([source[np.sort(rows[: count // 2])], target[np.sort(rows[count // 2 :])]])
    return require_finite(points, np.result_type(points, np.float32))


def _moments(pca: KernelPCA, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, ...]:
    """Both views' mean components (2, p), and their joint covariance (2p, 2p)."""
    if len(source) != len(target) or len(source) < 2:
        raise InputError(f"{len(source)} and {len(target)} rows do not make two or more pairs")
    sums, products = np.zeros(2 * len(pca)), np.zeros([2 * len(pca)] * 2)
    origin: Any = None  # near the mean, so that sums in single precision lose nothing
    for block in map(np.hstack, zip(pca.blocks(source), pca.blocks(target), strict=True)):
        origin = block.mean(0) if origin is None else origin
        block -= origin
        sums += block.sum(0)
        products += block.T @ block
    products -= np.outer(sums, sums / len(source))
    return (origin + sums / len(source)).reshape(2, -1), products / (len(source) - 1)


def _quarters(covariance: np.ndarray) -> list[list[np.ndarray]]:
    return [np.hsplit(half, 2) for half in np.vsplit(covariance, 2)]


def _canonical(covariance: np.ndarray, ridge: float, precision: float) -> tuple[np.ndarray, ...]:
    """Source weights, correlations and target weights, within where each view varies."""
    (first, cross), (_, second) = _quarters(covariance)
    scale = np.trace(covariance) / len(covariance)

    def whitening(view: np.ndarray) -> np.ndarray:
        variances, axes = eigh(view, driver="evd")
        varies = variances > max(10 * precision, 1e-12) * scale
        return axes[:, varies] / np.sqrt(variances[varies] + ridge * scale)

    source, target = whitening(first), whitening(second)
    left, correlations, right = svd(source.T @ cross @ target, full_matrices=False)
    return source @ left, np.minimum(correlations, 1), target @ right.T


def _fingerprint(arrays: dict[str, np.ndarray]) -> str:
    return fingerprint(*(part for k, a in sorted(arrays.items()) for part in (k, a.shape, a)))
