"""What can be chosen about `kcca`."""

import re
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rnktm_bench.errors import InputError
from rnktm_bench.methods.kcca.kernel_pca import MAX_LANDMARKS, KernelName
from rnktm_bench.methods.settings import changed, parse_settings
from rnktm_bench.methods.svm import SVMSettings


class KCCASettings(SVMSettings):
    """The settings of `kcca`, `kpca` and `kcca-shuffled`, for `evaluate` and `study`.

    Parameters
    ----------
    kernel : {"linear", "polynomial", "negdist", "ghi", "gaussian", "laplacian"}, default="gaussian"
        Between two tracks' descriptors.
    gamma : float, optional
        Divides the squared distance (Gaussian) or the distance (Laplacian). By default, its median.
    p : int, default=256
        Kernel principal components.
    d : int, optional
        Canonical directions: at most, and by default, `p`.
    ridge : float, default=0.001
        Added to both views' covariances, as a share of their mean variance.
    landmarks : int, optional
        Descriptors that kernel PCA is solved on, up to 8,192. By default 1.25 `p`, or 1,024.
    descriptors : {"shape", "motion", "motion+appearance"}, default="motion+appearance"
        A track's shape alone, with HOF, or with HOF and HOG. Without video it is "shape".
    svm : {"lck", "rck", "rbf-means"}, default="lck"
        The mean of a linear or a Gaussian kernel over all pairs of two clips' tracks, or a
        Gaussian kernel between their means.
    fraction : float, default=1
        Of the training clips that are enriched.
    c_grid : sequence of float, default=(1, 10, 100)
        The values that the SVM's C is chosen from.

    Examples
    --------
    >>> KCCASettings.parse("kernel=ghi,p=512") == KCCASettings(kernel="ghi", p=512)
    True
    """

    kernel: KernelName = "gaussian"
    gamma: float | None = Field(default=None, gt=0)
    p: int = Field(default=256, ge=1, lt=MAX_LANDMARKS)
    d: int | None = Field(default=None, ge=1)
    ridge: float = Field(default=1e-3, ge=0)
    landmarks: int | None = Field(default=None, ge=2, le=MAX_LANDMARKS)
    descriptors: Literal["shape", "motion", "motion+appearance"] = "motion+appearance"
    svm: Literal["lck", "rck", "rbf-means"] = "lck"
    fraction: float = Field(default=1.0, ge=0, le=1)

    @model_validator(mode="after")
    def _d_fits(self) -> Self:
        if self.d and self.d > self.p:
            raise ValueError(f"d cannot exceed p, but d is {self.d} and p is {self.p}")
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read what `--kcca` takes.

        Parameters
        ----------
        text : str
            Such as "kernel=ghi, p=512".
        """
        items = re.findall(r"[^,;\s]+", re.sub(r"\s*=\s*", "=", text.lower()))
        try:
            return changed("kcca", cls(), parse_settings(items))
        except InputError as error:
            raise InputError(f"--kcca: {str(error).removeprefix('kcca: ')}") from None

    def but(self, **changes: Any) -> Self:
        """A copy with other values.

        Parameters
        ----------
        **changes
            Any of the settings, which are checked.
        """
        return type(self)(**dict(self) | changes)
