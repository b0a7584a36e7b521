"""Improved Fisher vectors (Perronnin, Sánchez and Mensink, 2010)."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from rnktm_bench.generators.mocap.motion import unit

_ROUNDS = 8


@dataclass(frozen=True)
class FisherEncoder:
    """PCA, and then a mixture of Gaussians with diagonal covariances."""

    centre: np.ndarray  # (width,)
    axes: np.ndarray  # (width, reduced)
    weights: np.ndarray  # (gaussians,)
    means: np.ndarray  # (gaussians, reduced + places)
    variances: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, places: np.ndarray, gaussians: int, seed: int) -> Self:
        """To float32 `rows` (samples, width), whose width it halves and whitens.

        `places` (samples, any width) are joined to them as they are.
        """
        from sklearn.decomposition import PCA
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        pca = PCA(rows.shape[1] // 2, svd_solver="covariance_eigh").fit(rows)
        spread = np.sqrt(pca.explained_variance_ + 1e-4 * pca.explained_variance_[0] + 1e-12)
        axes = (pca.components_.T / spread).astype(np.float32)
        mixture = GaussianMixture(
            gaussians,
            covariance_type="diag",
            reg_covar=1e-2,
            init_params="random_from_data",
            max_iter=_ROUNDS,
            random_state=seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # more rounds gain nothing
            mixture.fit(np.hstack([(rows - pca.mean_) @ axes, places]))
        return cls(pca.mean_, axes, mixture.weights_, mixture.means_, mixture.covariances_)

    def encode(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The gradients by the means and by the deviations, rooted and of length 1; or zeros."""
        x = np.hstack([(rows - self.centre) @ self.axes, places])
        powers, precisions = np.hstack([x, x * x]), 1 / self.variances
        shares = powers @ np.hstack([self.means * precisions, -precisions / 2]).T
        shares += (
            np.log(self.weights) - (self.means**2 * precisions - np.log(precisions)).sum(1) / 2
        )
        # Smaller shares would be denormal numbers, which are very slow to multiply.
        shares = np.exp((shares - shares.max(1, keepdims=True)).clip(min=-30))
        shares /= shares.sum(1, keepdims=True)
        count, (first, second) = shares.sum(0)[:, None], np.hsplit(shares.T @ powers, 2)
        by_mean = (first - count * self.means) * np.sqrt(precisions)
        by_deviation = (
            second - 2 * self.means * first + count * self.means**2
        ) * precisions - count
        gradients = np.stack([by_mean, by_deviation / 2**0.5]) / np.sqrt(self.weights)[:, None]
        return unit((np.sign(gradients) * np.sqrt(abs(gradients))).ravel())
