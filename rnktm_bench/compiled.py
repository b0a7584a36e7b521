"""How hot loops are compiled: once, cached on disk, and free of the GIL."""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

from rnktm_bench.paths import cache_dir

# Numba notices edits only to a kernel's own file, so those that others build on name the folder.
_SHARED_SOURCES = ("compiled.py", "simd.py", "features/tracks.py", "features/filters.py")
_DIGEST = hashlib.sha256(
    b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED_SOURCES)
).hexdigest()[:16]


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    """The cache is not in the install, which may be read-only and which pip would not clear."""
    config: Any = numba.config
    usual = config.CACHE_DIR
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_dir() / "kernels") / _DIGEST
    config.CACHE_DIR = str(folder.absolute())
    try:
        return numba.njit(function, cache=True, error_model="numpy", **options)
    finally:
        config.CACHE_DIR = usual


kernel = partial(_compile, nogil=True)
inlined = partial(_compile, inline="always")
