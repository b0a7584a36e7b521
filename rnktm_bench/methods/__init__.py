"""Recognition methods, each behind the interface in `base`."""

from collections.abc import Callable

from rnktm_bench.methods.base import Method
from rnktm_bench.methods.dt import DenseTrajectories
from rnktm_bench.methods.r_nktm import RNKTMMethod
from rnktm_bench.models.rnktm import RNKTM

METHODS: dict[str, Callable[[RNKTM, int], Method]] = {
    "dt": DenseTrajectories,
    "r-nktm": RNKTMMethod,
}
