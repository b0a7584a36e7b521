"""What can be chosen about `kcca`."""

import re
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rnktm_bench._support.records import Record
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.kcca.kernel_pca import MAX_LANDMARKS, KernelName


class KCCASettings(Record):
    """The first six are those of the estimator `KCCA`."""

    kernel: KernelName = "gaussian"
    gamma: float | None = Field(default=None, gt=0)
    p: int = Field(default=256, ge=1, lt=MAX_LANDMARKS)
    d: int | None = Field(default=None, ge=1)
    ridge: float = Field(default=1e-3, ge=0)
    landmarks: int | None = Field(default=None, ge=2, le=MAX_LANDMARKS)
    # Shape alone; with HOF; with HOF and HOG.
    descriptors: Literal["shape", "motion", "motion+appearance"] = "motion+appearance"
    svm: Literal["lck", "rck", "rbf-means"] = "lck"
    fraction: float = Field(default=1.0, ge=0, le=1)  # of the training clips that are enriched

    @model_validator(mode="after")
    def _d_fits(self) -> Self:
        if self.d and self.d > self.p:
            raise ValueError(f"d cannot exceed p, but d is {self.d} and p is {self.p}")
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        """From text such as "kernel=ghi, p=512"."""
        fields: dict[str, Any] = {}
        try:
            for item in re.findall(r"[^,;\s]+", re.sub(r"\s*=\s*", "=", text.lower())):
                name, _, value = item.partition("=")
                choose("setting", name, cls.model_fields)
                if fields.setdefault(name, value) != value:
                    raise InputError(f"{name} is given twice")
            return cls(**fields)
        except InputError as error:
            raise InputError(f"--kcca: {error}") from None

    def typed(self) -> str:
        """What `parse` takes to give these."""
        return ",".join(f"{k}={v}" for k, v in self.model_dump(exclude_defaults=True).items())

    def but(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes)
