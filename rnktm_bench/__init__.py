"""Datasets and benchmarks for cross-view action recognition."""

from pkgutil import extend_path
from typing import TYPE_CHECKING

from rnktm_bench.errors import InputError

if TYPE_CHECKING:
    from rnktm_bench.models.rnktm import RNKTM

__version__ = "0.1.0"
__all__ = ["RNKTM", "InputError"]

# `generators` and `loaders` stand beside this folder in a checkout. Extending the path lets
# Python find their installed copies when the checkout's root is the working directory.
__path__ = extend_path(__path__, __name__)


def __getattr__(name: str) -> object:
    # torch takes seconds to import, so only those who ask for the model pay for it.
    if name == "RNKTM":
        from rnktm_bench.models.rnktm import RNKTM

        return RNKTM
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
