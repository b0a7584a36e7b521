"""What an array must be before a compiled kernel gets it. Kernels check no index."""

from collections.abc import Iterable, Iterator

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.video.footage import MAX_PIXELS

BYTES, FLOATS = (np.uint8,), (np.float32, np.float64)
INTEGERS = (np.int32, np.int64, np.int16, np.int8, np.uint8, np.uint16, np.uint32)


def require_array(
    what: str, array: np.ndarray, shape: tuple[int | str, ...], dtypes: tuple[type, ...]
) -> None:
    """Raise InputError unless `array` has one of these dtypes and this shape.

    A name in `shape` stands for any length. `what` names the array in the message.
    """
    if not isinstance(array, np.ndarray):
        found = f"a {type(array).__name__}"
    elif (
        array.dtype not in dtypes
        or array.ndim != len(shape)
        or any(isinstance(n, int) and n != m for n, m in zip(shape, array.shape, strict=True))
    ):
        found = f"{array.dtype} {array.shape}"
    else:
        return
    wanted = f"{np.dtype(dtypes[0])} ({', '.join(map(str, shape))})"
    raise InputError(f"{what} must be an array of {wanted}, not {found}")


def require_finite(what: str, array: np.ndarray) -> None:
    """Raise InputError, naming the array as `what`, if it has NaN or infinity."""
    if not np.isfinite(array).all():
        raise InputError(f"{what} must have no NaN or infinity")


def require_frame_size(height: int, width: int) -> None:
    """Raise InputError for a frame that is empty or larger than 8K."""
    if not 0 < height * width <= MAX_PIXELS:
        raise InputError(f"frames must be from 1 pixel to 8K, not {width}x{height}")


def checked_greys(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The frames, each once it is known to be uint8 (height, width) and of the first one's size."""
    shape: tuple[int | str, ...] = ("height", "width")
    for number, frame in enumerate(frames):
        require_array(f"grey frame {number}", frame, shape, BYTES)
        require_frame_size(*frame.shape)
        shape = frame.shape
        yield frame
