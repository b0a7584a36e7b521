"""How hot loops are compiled: once, cached on disk, and free of the GIL."""

import os
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event

from rnktm_bench._support.paths import cache_dir, require_writable
from rnktm_bench._support.storage import fingerprint
from rnktm_bench._support.threads import stop_if_cancelled

# Numba notices edits only to a kernel's own file, so those that others build on name the folder.
_SHARED = (
    "_support.compiled",
    "_support.simd",
    "tracking.tracks",
    "tracking.filters",
    "generators.renderers.raster",
)

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise the kernels'
# arrays go back to the system after each call, and faulting them in takes a fifth of the time.
np.empty(31 * 2**20, np.uint8)


class _Cancelling(event.Listener):
    """A first run compiles for many seconds, on threads that Ctrl-C does not reach."""

    def on_start(self, event: Any) -> None:
        stop_if_cancelled()

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:run_pass", _Cancelling())


@cache
def _digest() -> str:
    specs = (find_spec(f"rnktm_bench.{name}") for name in _SHARED)
    return fingerprint(*(Path(spec.origin).read_bytes() for spec in specs if spec and spec.origin))


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """The cache is not in the install, which may be read-only and which pip would not clear."""
    config: Any = numba.config
    usual = config.CACHE_DIR
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_dir() / "kernels") / _digest()
    config.CACHE_DIR = str(folder.absolute())
    try:
        return numba.njit(function, cache=True, error_model="numpy", **options)
    except RuntimeError:  # Numba could write neither there nor in its usual places
        require_writable(folder)
        raise
    finally:
        config.CACHE_DIR = usual


kernel = partial(_compile, nogil=True)
# For one that allocates nothing: it then counts no references to the arrays that it passes round.
bare_kernel = partial(kernel, _nrt=False)
inlined = partial(_compile, inline="always")
