"""Recognition methods, by name. A method's code is imported only when it is run."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Method
    from rnktm_bench.models.rnktm import RNKTM


@dataclass(frozen=True)
class MethodEntry:
    path: str  # of its class
    description: str

    def __call__(self, model: "RNKTM", seed: int) -> "Method":
        return resolve_name(self.path)(model, seed)


METHODS = {
    "dt": MethodEntry(
        "rnktm_bench.methods.dt:DenseTrajectories", "Dense trajectories: a bag of track shapes"
    ),
    "r-nktm": MethodEntry(
        "rnktm_bench.methods.r_nktm:RNKTMMethod", "That bag joined with R-NKTM's virtual views"
    ),
}
