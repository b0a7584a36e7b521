"""Farnebäck's optical flow at every scale, with a median filter between scales."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from rnktm_bench.compiled import kernel
from rnktm_bench.features.settings import Level, TrackerSettings

f32 = np.float32

_FIT_RADIUS = 7
_SMOOTHING_RADIUS = 5
_ITERATIONS = 2
_BORDER_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472], f32)


def _gaussian(radius: int) -> np.ndarray:
    return cv2.getGaussianKernel(2 * radius + 1, 1.5).ravel()


def _fit_filters() -> np.ndarray:
    """Rows that give a 1D parabola's weighted mean, slope and curvature by least squares."""
    weights, x = _gaussian(_FIT_RADIUS), np.arange(-_FIT_RADIUS, _FIT_RADIUS + 1)
    centred_square = x**2 - weights @ x**2
    # 1, x and the centred square are orthogonal, so the 2D fit separates into their products.
    basis = np.array([np.ones_like(weights), x, centred_square])
    return (basis * weights / (basis**2 @ weights)[:, None]).astype(f32)


_MEAN, _SLOPE, _CURVATURE = _fit_filters()
_SMOOTHING = _gaussian(_SMOOTHING_RADIUS).astype(f32)


def expand(grey: np.ndarray, levels: list[Level]) -> list[np.ndarray]:
    """Each level's local polynomials (height, 5, width): bx, by, axx, ayy and axy."""
    image = grey.astype(f32)
    expansions = []
    for level in levels:
        sigma = (float(level.scale) - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        blurred = cv2.GaussianBlur(image, (taps, taps), sigma)
        expansions.append(_fit_polynomials(cv2.resize(blurred, (level.width, level.height))))
    return expansions


def flow_pyramid(earlier: list[np.ndarray], later: list[np.ndarray]) -> list[np.ndarray]:
    """Each level's flow (2, height, width) between two expanded frames, in its own pixels."""
    flows: list[np.ndarray] = []
    for first, second in zip(earlier[::-1], later[::-1], strict=True):
        height, _, width = first.shape
        flow = np.zeros((2, height, width), f32)
        if flows:
            for axis in range(2):
                cv2.resize(flows[-1][axis], (width, height), flow[axis])
            flow *= f32(math.sqrt(2))
        for _ in range(_ITERATIONS):
            _refine(first, second, flow)
        filtered = np.empty_like(flow)
        for axis in range(2):
            cv2.medianBlur(flow[axis], 5, filtered[axis])
        flows.append(filtered)
    return flows[::-1]


def flow_between(frames: np.ndarray, pairs: Sequence[Sequence[int]]) -> np.ndarray:
    """Full-size flow (pairs, 2, height, width) from each pair's first RGB frame to its second."""
    _, height, width, _ = frames.shape
    levels = TrackerSettings().levels(height, width)

    @lru_cache(maxsize=2)
    def expanded(number: int) -> list[np.ndarray]:
        return expand(cv2.cvtColor(frames[number], cv2.COLOR_RGB2GRAY), levels)

    flows = np.zeros((len(pairs), 2, height, width), f32)
    for flow, (first, second) in zip(flows, pairs, strict=True):
        if first != second:
            flow[:] = flow_pyramid(expanded(first), expanded(second))[0]
    return flows


@kernel
def _fit_polynomials(image: np.ndarray) -> np.ndarray:
    height, width = image.shape
    r = _FIT_RADIUS
    out = np.empty((height, 5, width), f32)
    columns = np.empty((3, width + 2 * r), f32)
    mean, slope, curvature = columns[0], columns[1], columns[2]
    for y in range(height):
        inner_mean, inner_slope, inner_curvature = mean[r:], slope[r:], curvature[r:]
        row = image[y]
        for x in range(width):
            inner_mean[x] = _MEAN[r] * row[x]
            inner_slope[x] = 0
            inner_curvature[x] = _CURVATURE[r] * row[x]
        for k in range(1, r + 1):
            above, below = image[max(y - k, 0)], image[min(y + k, height - 1)]
            for x in range(width):
                inner_mean[x] += _MEAN[r + k] * (below[x] + above[x])
                inner_slope[x] += _SLOPE[r + k] * (below[x] - above[x])
                inner_curvature[x] += _CURVATURE[r + k] * (below[x] + above[x])
        _repeat_edges(columns, r)
        _filter_row(mean, _SLOPE, out[y, 0])
        _filter_row(slope, _MEAN, out[y, 1])
        _filter_row(mean, _CURVATURE, out[y, 2])
        _filter_row(curvature, _MEAN, out[y, 3])
        _filter_row(slope, _SLOPE, out[y, 4])
    return out


@kernel
def _filter_row(padded: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(out)):
        total = f32(0)
        for k in range(2 * _FIT_RADIUS + 1):
            total += taps[k] * padded[x + k]
        out[x] = total


@kernel
def _repeat_edges(rows: np.ndarray, radius: int) -> None:
    last = rows.shape[1] - 1
    for row in range(len(rows)):
        for k in range(radius):
            rows[row, k] = rows[row, radius]
            rows[row, last - k] = rows[row, last - radius]


@kernel
def _refine(first: np.ndarray, second: np.ndarray, flow: np.ndarray) -> None:
    """One iteration, in place. Only the rows inside the smoothing window are held."""
    height, _, width = first.shape
    r = _SMOOTHING_RADIUS
    window = np.empty((2 * r + 1, 5, width), f32)
    padded = np.empty((5, width + 2 * r), f32)
    fields = np.empty((5, width), f32)
    across, down = _edge_weights(width), _edge_weights(height)
    for newest in range(height + r):
        if newest < height:
            _sample_row(first[newest], second, flow, newest, fields)
            _normal_equations(first[newest], fields, flow, newest, across, down[newest], padded)
            _repeat_edges(padded, r)
            for field in range(5):
                source, target = padded[field], window[newest % len(window), field]
                for x in range(width):
                    total = f32(0)
                    for k in range(2 * _SMOOTHING_RADIUS + 1):
                        total += _SMOOTHING[k] * source[x + k]
                    target[x] = total
        if newest >= r:
            _smooth_down(window, newest - r, height, fields)
            _solve(fields, flow[0, newest - r], flow[1, newest - r])


@kernel
def _edge_weights(size: int) -> np.ndarray:
    weights = np.ones(size, f32)
    for k in range(min(size, len(_BORDER_WEIGHTS))):
        weights[k] *= _BORDER_WEIGHTS[k]
        weights[size - 1 - k] *= _BORDER_WEIGHTS[k]
    return weights


@kernel
def _sample_row(
    own: np.ndarray, second: np.ndarray, flow: np.ndarray, y: int, out: np.ndarray
) -> None:
    """The later frame's polynomials where the flow takes each pixel of row y."""
    height, _, width = second.shape
    u, v = flow[0, y], flow[1, y]
    for x in range(width):
        to_x, to_y = f32(x) + u[x], f32(y) + v[x]
        if to_x >= 0 and to_x < width - 1 and to_y >= 0 and to_y < height - 1:
            left, top = np.uint32(to_x), np.uint32(to_y)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            fx, fy = to_x - f32(left), to_y - f32(top)
            gx, gy = f32(1) - fx, f32(1) - fy
            for k in range(5):
                out[k, x] = (
                    gx * gy * second[top, k, left]
                    + fx * gy * second[top, k, right]
                    + gx * fy * second[bottom, k, left]
                    + fx * fy * second[bottom, k, right]
                )
        else:
            out[0, x] = out[1, x] = 0
            for k in range(2, 5):
                out[k, x] = own[k, x]


@kernel
def _normal_equations(
    p: np.ndarray,
    q: np.ndarray,
    flow: np.ndarray,
    y: int,
    across: np.ndarray,
    row_weight: f32,
    padded: np.ndarray,
) -> None:
    """Gxx, Gxy, Gyy, hx and hy of one row. It takes two short loops to be vectorised."""
    u, v = flow[0, y], flow[1, y]
    for x in range(len(u)):
        half = f32(0.5) * row_weight * across[x]
        q[0, x] = half * (p[0, x] - q[0, x])
        q[1, x] = half * (p[1, x] - q[1, x])
        q[2, x] = half * (p[2, x] + q[2, x])
        q[3, x] = half * (p[3, x] + q[3, x])
        q[4, x] = half * f32(0.5) * (p[4, x] + q[4, x])
    for x in range(len(u)):
        a, b, c = q[2, x], q[3, x], q[4, x]
        ex, ey = q[0, x] + a * u[x] + c * v[x], q[1, x] + c * u[x] + b * v[x]
        at = x + _SMOOTHING_RADIUS
        padded[0, at] = a * a + c * c
        padded[1, at] = (a + b) * c
        padded[2, at] = b * b + c * c
        padded[3, at] = a * ex + c * ey
        padded[4, at] = c * ex + b * ey


@kernel
def _smooth_down(window: np.ndarray, y: int, height: int, fields: np.ndarray) -> None:
    r, size = _SMOOTHING_RADIUS, len(window)
    rows, out = window.reshape(size, -1), fields.reshape(-1)
    centre = rows[y % size]
    for i in range(len(out)):
        out[i] = _SMOOTHING[r] * centre[i]
    for k in range(1, r + 1):
        above, below = rows[max(y - k, 0) % size], rows[min(y + k, height - 1) % size]
        for i in range(len(out)):
            out[i] += _SMOOTHING[r + k] * (above[i] + below[i])


@kernel
def _solve(fields: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    for x in range(len(u)):
        gxx, gxy, gyy = np.float64(fields[0, x]), np.float64(fields[1, x]), np.float64(fields[2, x])
        hx, hy = np.float64(fields[3, x]), np.float64(fields[4, x])
        scale = 1 / (gxx * gyy - gxy * gxy + 0.001)
        u[x] = (gyy * hx - gxy * hy) * scale
        v[x] = (gxx * hy - gxy * hx) * scale
