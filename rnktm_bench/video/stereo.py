"""Taking two eyes out of one video, and bringing two cameras onto one clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.errors import InputError, choose
from rnktm_bench.video.footage import Derived, Excerpt, Footage, nearest

_TIME, _ROWS, _COLUMNS = -1, 0, 1


@dataclass(frozen=True)
class _Packing:
    axis: int
    interleaved: bool = False
    squeezed: bool = False  # each eye has half its true size along the axis
    right_first: bool = False


# The names of FFmpeg's stereo3d filter: a last letter says which eye is first.
PACKINGS = {
    f"{code}{first}": _Packing(axis, interleaved, squeezed, first == "r")
    for code, axis, interleaved, squeezed in (
        ("sbs", _COLUMNS, False, False),
        ("sbs2", _COLUMNS, False, True),
        ("ab", _ROWS, False, False),
        ("ab2", _ROWS, False, True),
        ("tb", _ROWS, False, False),
        ("tb2", _ROWS, False, True),
        ("ic", _COLUMNS, True, True),
        ("ir", _ROWS, True, True),
        ("a", _TIME, True, False),
    )
    for first in "lr"
}
PACKINGS |= {"side-by-side": PACKINGS["sbsl"], "top-and-bottom": PACKINGS["tbl"]}


def unpack(footage: Footage, packing: str) -> tuple[Footage, Footage]:
    """The left and the right eye."""
    how = choose("packing", packing, PACKINGS)
    left, right = (_eye(footage, how, part) for part in ((1, 0) if how.right_first else (0, 1)))
    return left, right


def align(left: Footage, right: Footage, lag: float = 0.0) -> tuple[Footage, Footage]:
    """The time that both cover, at the slower one's frames. `right` starts `lag` seconds later."""
    clocks = left.times(), right.times() + lag
    slower = int(right.fps < 0.999 * left.fps)
    moments, other = clocks[slower], clocks[1 - slower]
    margin = 0.5 / max(left.fps, right.fps)
    moments = moments[(moments > other[0] - margin) & (moments < other[-1] + margin)]
    if not len(moments):
        raise InputError(f"{left.path}: shares no time with {right.path}; check the start times")
    rate = (left, right)[slower].fps
    first, second = (
        _shown_at(footage, nearest(clock, moments), moments, rate)
        for footage, clock in zip((left, right), clocks, strict=True)
    )
    return first, second


def _shown_at(footage: Footage, numbers: np.ndarray, moments: np.ndarray, rate: float) -> Footage:
    # Footage that needs no change stays itself, and so shares its cached tracks.
    unchanged = np.array_equal(numbers, np.arange(len(footage.times())))
    return footage if unchanged else Excerpt(footage, numbers, moments, rate)


def _eye(footage: Footage, packing: _Packing, part: int) -> Footage:
    if packing.axis != _TIME:
        return _Half(footage, packing, part)
    times = footage.times()
    if len(times) < 2:
        raise InputError(f"{footage.path}: has one frame, so not one for each eye")
    firsts = np.arange(0, len(times) - 1, 2)
    return Excerpt(footage, firsts + part, times[firsts], footage.fps / 2)


@dataclass(frozen=True, eq=False)
class _Half(Derived):
    """Half the rows or columns of every frame."""

    packing: _Packing
    part: int

    def reduced(self, side: int) -> Footage:
        return self  # shrinking the whole frame would mix the eyes

    def fingerprint(self) -> str:
        return fingerprint(self.original.fingerprint(), vars(self.packing), self.part)

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        import cv2

        axis, aspect = self.packing.axis, self.original.pixel_aspect
        if self.packing.interleaved and axis == _COLUMNS and aspect != 1:
            raise InputError(f"{self.path}: interleaved columns need square pixels")
        # A file that is marked as 3D may record the squeeze as the shape of its pixels.
        is_squeezed = self.packing.squeezed and aspect != (2 if axis == _COLUMNS else 1 / 2)
        for frame in self.original.frames_at(numbers):
            size = frame.shape[axis]
            if self.packing.interleaved:
                lines = 2 * np.arange(size // 2) + self.part
            else:
                lines = np.arange(size // 2) + self.part * (size - size // 2)
            eye = frame.take(lines, axis)
            yield cv2.resize(eye, frame.shape[1::-1]) if is_squeezed else eye
