"""From a decoded frame to the picture that a player shows."""

import math
import struct
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

# Colour matrices by their numbers in ITU-T H.273. FFmpeg's scaler refuses all but these.
_CONVERTIBLE_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_UNSPECIFIED, _BT2020, _BT2020_CONSTANT_LUMINANCE = 2, 9, 10

_Filter = tuple[str, str | None]  # its name and its arguments


class Geometry(NamedTuple):
    """How a frame is stored."""

    width: int
    height: int
    matrix: bytes | None  # FFmpeg's display matrix

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Geometry:
        """That of a decoded frame."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        return cls(frame.width, frame.height, None if matrix is None else bytes(matrix))


class Display:
    """Makes RGB frames of one stream: cropped, upright, in square pixels and all of one size.

    The stream's `first` frame decides the size and the orientation, as either may change later.
    `pixel_aspect` is a stored pixel's width over its height, and `cropping` the container's
    side data of that name. Frames are shrunk by the largest whole factor that leaves `least_side`
    pixels on their shorter side.
    """

    def __init__(
        self, first: Geometry, pixel_aspect: float, cropping: bytes | None, least_side: int | None
    ) -> None:
        top, bottom, left, right = struct.unpack("<4I", cropping or bytes(16))
        if left + right >= first.width or top + bottom >= first.height:
            top = bottom = left = right = 0
        width, height = first.width - left - right, first.height - top - bottom
        shorter = max(1, min(round(width * pixel_aspect), height))
        self._factor = max(1, shorter // (least_side or shorter))

        def scaled(x: int, y: int) -> tuple[int, int]:
            return max(1, round(x * pixel_aspect / self._factor)), max(1, round(y / self._factor))

        self.size = scaled(first.width, first.height)  # before cropping and turning
        self._filters = _upright(first.matrix)
        if (width, height) != (first.width, first.height):
            corner = int(left * pixel_aspect / self._factor), top // self._factor
            self._filters.insert(0, ("crop", "{}:{}:{}:{}".format(*scaled(width, height), *corner)))
        # PyAV's shared converter has threads, which a forked DataLoader worker would wait on
        # for ever.
        self._converter = VideoReformatter()
        self._graph: Graph | None = None

    def pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """(height, width, 3) uint8."""
        if frame.colorspace not in _CONVERTIBLE_MATRICES:  # the nearest, as FFmpeg 5 took
            is_bt2020 = frame.colorspace == _BT2020_CONSTANT_LUMINANCE
            frame.colorspace = _BT2020 if is_bt2020 else _UNSPECIFIED
        interpolation = None
        if (frame.width, frame.height) != self.size:
            interpolation = "AREA" if self._factor > 1 else "BICUBIC"
        rgb = self._converter.reformat(
            frame, *self.size, "rgb24", interpolation=interpolation, threads=1
        )
        if self._filters:
            self._graph = self._graph or _graph(rgb, self._filters)
            self._graph.vpush(rgb)
            rgb = self._graph.vpull()
        return np.ascontiguousarray(rgb.to_ndarray())


def _upright(matrix: bytes | None) -> list[_Filter]:
    """Filters for the display matrix, which takes the point (x, y) to (ax + cy, bx + dy)."""
    if matrix is None:
        return []
    a, b, _, c, d = struct.unpack_from("5i", matrix)
    degrees = round(math.degrees(math.atan2(b, a)))
    if degrees % 90:  # FFmpeg turns the picture within its frame
        return [("rotate", f"{degrees}*PI/180")]
    filters: list[_Filter] = []
    if degrees % 180:
        filters.append(("transpose", "cclock_flip"))  # exchanges x and y
        a, d = c, b
    if a < 0:
        filters.append(("hflip", None))
    if d < 0:
        filters.append(("vflip", None))
    return filters


def _graph(template: av.VideoFrame, filters: list[_Filter]) -> Graph:
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(template, time_base=Fraction(1))
    steps = [graph.add(*step) for step in (*filters, ("format", "rgb24"))]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph
