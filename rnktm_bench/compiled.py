"""How hot loops are compiled: once, cached on disk, free of the GIL, and vectorisable."""

from numba import njit

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inlined = njit(cache=True, fastmath=True, error_model="numpy", inline="always")
