"""Footage stored as a folder of pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from rnktm_bench._support.storage import file_fingerprint, fingerprint
from rnktm_bench._support.threads import stop_if_cancelled
from rnktm_bench.errors import InputError
from rnktm_bench.video.footage import Footage, check_size


@dataclass(frozen=True)
class FrameFolder(Footage):
    """Pictures of one size, played evenly at `rate` frames a second."""

    path: Path
    names: Sequence[str]  # of the pictures, in the order in which they play
    rate: float

    def __post_init__(self) -> None:
        if not self.names:
            raise InputError(f"{self.path}: has no frames")

    @property
    def fps(self) -> float:
        return self.rate

    def times(self) -> np.ndarray:
        return np.arange(len(self.names)) / self.rate

    def fingerprint(self) -> str:
        return fingerprint(self.rate, [_fingerprint(self.path / name) for name in self.names])

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        shape = None
        for number in numbers:
            path = self.path / self.names[number]
            frame = _read_picture(path)
            shape = shape or frame.shape
            if frame.shape != shape:
                raise InputError(f"{path}: not the same size as the frames before it")
            yield frame


def _fingerprint(path: Path) -> str:
    stop_if_cancelled()
    with _as_input_error(path):
        return file_fingerprint(path)


def _read_picture(path: Path) -> np.ndarray:
    with _as_input_error(path), Image.open(path) as image:
        check_size(path, *image.size)
        if image.mode[0] in "IF":
            raise InputError(f"{path}: has more than 8 bits a pixel, as depth maps do")
        if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
            raise InputError(f"{path}: an animation, not one frame; name the file itself")
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "damaged or cut short"
        raise InputError(f"{path}: cannot be read as a picture ({cause})") from None
