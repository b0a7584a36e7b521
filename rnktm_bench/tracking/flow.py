"""Farnebäck's optical flow at every scale, with a median filter between scales."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

import cv2
import numpy as np

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.simd import LANES, Memory, Value, aligned, padded, vectorised
from rnktm_bench.tracking.checks import BYTES, FLOATS, INTEGERS, require_array, require_frame_size
from rnktm_bench.tracking.filters import (
    Resampling,
    correlate,
    gaussian,
    median_5x5,
    repeat_edges,
    resample,
    resampling,
)
from rnktm_bench.tracking.settings import Level, TrackerSettings

_FIT_RADIUS = 7
_SMOOTHING_RADIUS = 5
_ITERATIONS = 2
_BORDER_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472], np.float32)
_ROWS_AT_ONCE = 4  # they share the rows that they read
_EACH_PIXEL = range(0, 4 * LANES, 4)
_RING = 16  # rows held for smoothing


def _fit_filters() -> np.ndarray:
    """Rows that give a 1D parabola's weighted mean, slope and curvature by least squares."""
    weights, x = gaussian(_FIT_RADIUS, 1.5), np.arange(-_FIT_RADIUS, _FIT_RADIUS + 1)
    centred_square = x**2 - weights @ x**2
    # 1, x and the centred square are orthogonal, so the 2D fit separates into their products.
    basis = np.array([np.ones_like(weights), x, centred_square])
    return basis * weights / (basis**2 @ weights)[:, None]


_MEAN, _SLOPE, _CURVATURE = _fit_filters()
_SMOOTHING = gaussian(_SMOOTHING_RADIUS, 1.5)


def expand(grey: np.ndarray, levels: Sequence[Level]) -> list[np.ndarray]:
    """Each level's local polynomials (rows, 5 x columns), padded to whole vectors.

    A row has bx, by, axx and ayy of each pixel in turn, and then axy of each. One read then
    fetches four of a pixel's five.
    """
    require_array("a grey frame", grey, ("height", "width"), BYTES + FLOATS + INTEGERS)
    height, width = grey.shape
    require_frame_size(height, width)
    image = aligned(height, padded(width))
    image[:, :width], image[:, width:] = grey, 0
    expansions = []
    for level in levels:
        rows, columns, blur = padded(level.height), padded(level.width), _blur(float(level.scale))
        blurred, polynomials = aligned(rows, columns), aligned(rows, 5 * columns)
        down, across = resampling(height, level.height, blur), resampling(width, level.width, blur)
        _expand_level(image, down, across, blurred, level.width, level.height, polynomials)
        expansions.append(polynomials)
    return expansions


def flow_pyramid(
    earlier: list[np.ndarray], later: list[np.ndarray], levels: Sequence[Level]
) -> list[np.ndarray]:
    """Each level's planes of flow (2, rows, columns) between expanded frames, in its own pixels."""
    flows, coarser = [np.zeros((2, LANES, LANES), np.float32)], Level(np.float32(1), 1, 1)
    for first, second, level in zip(earlier[::-1], later[::-1], levels[::-1], strict=True):
        shape = padded(level.height), 5 * padded(level.width)
        for polynomials in (first, second):
            require_array("an expanded frame", polynomials, shape, (np.float32,))
        down = resampling(coarser.height, level.height, (math.sqrt(2),))
        across = resampling(coarser.width, level.width, (1.0,))
        flow = aligned(2, padded(level.height), padded(level.width))
        start = flows[-1], coarser.height, down, across
        _flow_level(first, second, *start, level.width, level.height, flow)
        flows.append(flow)
        coarser = level
    return flows[:0:-1]


def flow_between(frames: np.ndarray, pairs: Sequence[Sequence[int]]) -> np.ndarray:
    """Full-size flow (pairs, 2, height, width) from each pair's first RGB frame to its second."""
    require_array("RGB frames", frames, ("time", "height", "width", 3), BYTES)
    _, height, width, _ = frames.shape
    require_frame_size(height, width)
    levels = TrackerSettings().levels(height, width)

    @lru_cache(maxsize=2)
    def expanded(number: int) -> list[np.ndarray]:
        return expand(cv2.cvtColor(frames[number], cv2.COLOR_RGB2GRAY), levels)

    flows = np.zeros((len(pairs), 2, height, width), np.float32)
    for flow, (first, second) in zip(flows, pairs, strict=True):
        if first != second:
            flow[:] = flow_pyramid(expanded(first), expanded(second), levels)[0][:, :height, :width]
    return flows


@cache
def _blur(scale: float) -> tuple[float, ...]:
    sigma = (scale - 1) / 2
    return tuple(gaussian(max(round(5 * sigma) // 2, 1), sigma)) if sigma else (0.25, 0.5, 0.25)


@kernel
def _expand_level(
    image: np.ndarray,
    down: Resampling,
    across: Resampling,
    blurred: np.ndarray,
    width: int,
    height: int,
    out: np.ndarray,
) -> None:
    resample(image, len(image), down, across, blurred)
    stride = blurred.shape[1]
    columns = np.zeros((3 * _ROWS_AT_ONCE, stride + 2 * LANES), np.float32)
    rows = np.empty(2 * _FIT_RADIUS + _ROWS_AT_ONCE, np.int64)
    step = columns.shape[1]
    for top in range(0, height, _ROWS_AT_ONCE):
        for k in range(len(rows)):
            rows[k] = min(max(top + k - _FIT_RADIUS, 0), height - 1) * stride
        for x in range(0, stride, LANES):
            _fit_down(blurred, rows, x, columns, step)
        repeat_edges(columns, width)
        for k in range(_ROWS_AT_ONCE):
            for x in range(0, stride, LANES):
                _fit_across(columns, 3 * k * step + x, step, out, 5 * (top + k) * stride, stride, x)


@vectorised
def _fit_down(image: Memory, rows: Memory, x: Value, columns: Memory, step: Value) -> None:
    pixels = [image.load(rows[k] + x) for k in range(2 * _FIT_RADIUS + _ROWS_AT_ONCE)]
    for k in range(_ROWS_AT_ONCE):
        for which, taps in enumerate((_MEAN, _SLOPE, _CURVATURE)):
            fitted = correlate(taps, pixels[k : k + len(taps)])
            columns.store(step * (3 * k + which) + x + LANES, fitted)


@vectorised
def _fit_across(
    columns: Memory, at: Value, step: Value, out: Memory, row: Value, stride: Value, x: Value
) -> None:
    def around(which: int) -> list[Value]:
        reach = range(-_FIT_RADIUS, _FIT_RADIUS + 1)
        return [columns.load(at + step * which + (LANES + k)) for k in reach]

    mean = around(0)
    bx, axx = correlate(_SLOPE, mean), correlate(_CURVATURE, mean)
    slope = around(1)
    by, axy = correlate(_MEAN, slope), correlate(_SLOPE, slope)
    (out + row + 4 * x).scatter(_EACH_PIXEL, [bx, by, axx, correlate(_MEAN, around(2))])
    out.store(row + 4 * stride + x, axy)


@kernel
def _flow_level(
    first: np.ndarray,
    second: np.ndarray,
    coarser: np.ndarray,
    coarser_height: int,
    down: Resampling,
    across: Resampling,
    width: int,
    height: int,
    flow: np.ndarray,
) -> None:
    for axis in range(2):
        resample(coarser[axis], coarser_height, down, across, flow[axis])
    for _ in range(_ITERATIONS):
        _refine(first, second, width, height, flow)
    for axis in range(2):
        median_5x5(flow[axis], width, height)


@kernel
def _refine(
    first: np.ndarray, second: np.ndarray, width: int, height: int, flow: np.ndarray
) -> None:
    """One iteration, in place. Only the rows inside the smoothing window are held."""
    _, padded_height, stride = flow.shape
    plane, step = padded_height * stride, stride + 2 * LANES
    # Short loops, each leaving its results in one of these, keep their values in registers.
    places, shares = np.empty(2 * stride, np.int32), np.empty(3 * stride, np.float32)
    sampled, fields = np.empty(5 * stride, np.float32), np.zeros((5, step), np.float32)
    ring, smoothed = (
        np.empty((_RING, 5 * step), np.float32),
        np.empty(5 * _ROWS_AT_ONCE * stride, np.float32),
    )
    rows = np.empty(2 * _SMOOTHING_RADIUS + _ROWS_AT_ONCE, np.int64)
    across, down = _edge_weights(width, stride), _edge_weights(height, height)
    columns, y = range(0, stride, LANES), 0
    for top in range(0, height, _ROWS_AT_ONCE):
        while y < min(top + _ROWS_AT_ONCE + _SMOOTHING_RADIUS, height):
            for x in columns:
                _find_targets(flow, plane, stride, width, height, x, y, places, shares)
            for x in columns:
                _sample(second, stride, places, shares, x, sampled)
            for x in columns:
                _normal_equations(
                    first, sampled, shares, flow, plane, stride, x, y, across, down[y], fields
                )
            repeat_edges(fields, width)
            for x in columns:
                _smooth_across(fields, step, x, ring, y % _RING * 5 * step + 5 * x)
            y += 1
        for k in range(len(rows)):
            rows[k] = min(max(top + k - _SMOOTHING_RADIUS, 0), height - 1) % _RING * 5 * step
        for at in range(0, 5 * stride, LANES):
            _smooth_down(ring, rows, at, smoothed)
        for x in columns:
            _solve(smoothed, 5 * _ROWS_AT_ONCE * x, flow, top * stride + x, stride, plane)


@kernel
def _edge_weights(size: int, room: int) -> np.ndarray:
    weights = np.ones(room, np.float32)
    for k in range(min(size, len(_BORDER_WEIGHTS))):
        weights[k] *= _BORDER_WEIGHTS[k]
        weights[size - 1 - k] *= _BORDER_WEIGHTS[k]
    return weights


@vectorised
def _find_targets(
    flow: Memory,
    plane: Value,
    stride: Value,
    width: Value,
    height: Value,
    x: Value,
    y: Value,
    places: Memory,
    shares: Memory,
) -> None:
    """Where the flow takes each pixel: whole pixels, fractions, and whether it is inside."""
    to_x = x.constants(range(LANES)) + x + flow.load(y * stride + x)
    to_y = flow.load(plane + y * stride + x) + y
    inside = (to_x >= 0) & (to_x < width - 1) & (to_y >= 0) & (to_y < height - 1)
    left, top = inside.select(to_x, 0).to_int(), inside.select(to_y, 0).to_int()
    row = top * (5 * stride)
    places.store(2 * x, row + 4 * left)
    places.store(2 * x + LANES, row + 4 * stride + left)
    for k, share in enumerate((to_x - left, to_y - top, inside.select(to_x, -1))):
        shares.store(3 * x + k * LANES, share)


@vectorised
def _sample(
    second: Memory, stride: Value, places: Memory, shares: Memory, x: Value, sampled: Memory
) -> None:
    right_share, lower_share = shares.load(3 * x), shares.load(3 * x + LANES)
    fours, fifths = ([places[2 * x + (k + lane)] for lane in range(LANES)] for k in (0, LANES))

    def along(row: Memory) -> list[Value]:
        pairs = [*zip(row.gather(fours, 4), (row + 4).gather(fours, 4), strict=True)]
        return [a + (b - a) * right_share for a, b in (*pairs, row.gather(fifths, 2))]

    for k, (a, b) in enumerate(zip(along(second), along(second + 5 * stride), strict=True)):
        sampled.store(5 * x + k * LANES, a + (b - a) * lower_share)


@vectorised
def _normal_equations(
    first: Memory,
    sampled: Memory,
    shares: Memory,
    flow: Memory,
    plane: Value,
    stride: Value,
    x: Value,
    y: Value,
    across: Memory,
    row_weight: Value,
    fields: Memory,
) -> None:
    """Gxx, Gxy, Gyy, hx and hy."""
    u, v = flow.load(y * stride + x), flow.load(plane + y * stride + x)
    inside, row = shares.load(3 * x + 2 * LANES) >= 0, first + 5 * stride * y
    p = [*(row + 4 * x).gather(_EACH_PIXEL, 4), row.load(4 * stride + x)]
    q = [sampled.load(5 * x + k * LANES) for k in range(5)]
    half = across.load(x) * (row_weight * 0.5)
    ex, ey = ((p[k] - inside.select(q[k], 0)) * half for k in (0, 1))
    a, b, c = ((p[k] + inside.select(q[k], p[k])) * half for k in (2, 3, 4))
    c *= 0.5
    ex, ey = ex + a * u + c * v, ey + c * u + b * v
    sums = (a * a + c * c, (a + b) * c, b * b + c * c, a * ex + c * ey, c * ex + b * ey)
    for field, value in enumerate(sums):
        fields.store((stride + 2 * LANES) * field + x + LANES, value)


@vectorised
def _smooth_across(fields: Memory, step: Value, x: Value, ring: Memory, at: Value) -> None:
    reach = range(-_SMOOTHING_RADIUS, _SMOOTHING_RADIUS + 1)
    for field in range(5):
        values = [fields.load(step * field + x + (LANES + k)) for k in reach]
        ring.store(at + field * LANES, correlate(_SMOOTHING, values))


@vectorised
def _smooth_down(ring: Memory, rows: Memory, at: Value, smoothed: Memory) -> None:
    values = [ring.load(rows[k] + at) for k in range(2 * _SMOOTHING_RADIUS + _ROWS_AT_ONCE)]
    for k in range(_ROWS_AT_ONCE):
        window = values[k : k + len(_SMOOTHING)]
        smoothed.store(_ROWS_AT_ONCE * at + k * LANES, correlate(_SMOOTHING, window))


@vectorised
def _solve(
    smoothed: Memory, at: Value, flow: Memory, to: Value, stride: Value, plane: Value
) -> None:
    for k in range(_ROWS_AT_ONCE):
        gxx, gxy, gyy, hx, hy = (
            smoothed.load(at + (_ROWS_AT_ONCE * f + k) * LANES) for f in range(5)
        )
        scale = 1 / (gxx * gyy - gxy * gxy + 0.001)
        flow.store(to + stride * k, (gyy * hx - gxy * hy) * scale)
        flow.store(to + stride * k + plane, (gxx * hy - gxy * hx) * scale)
