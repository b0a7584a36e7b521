"""Image filters on planes: float32 arrays whose rows and columns are padded to whole vectors."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench._support.simd import LANES, Memory, Value, padded, vectorised

_TAPS_AT_ONCE = 4
_MEDIAN_ROWS = LANES


class Resampling(NamedTuple):
    """Along one axis, each output is a weighted sum of a run of inputs."""

    first: np.ndarray  # (outputs,) int32
    weights: np.ndarray  # (taps, outputs) float32


def gaussian(radius: int, sigma: float) -> np.ndarray:
    """Weights (2 x radius + 1,) that sum to 1."""
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


@lru_cache(maxsize=256)
def resampling(inputs: int, outputs: int, blur: tuple[float, ...]) -> Resampling:
    """A blur with mirrored borders, then a bilinear resize between the centres of pixels."""
    centres = np.clip((np.arange(outputs) + 0.5) * inputs / outputs - 0.5, 0, inputs - 1)
    below = centres.astype(int)
    neighbours = np.minimum([below, below + 1], inputs - 1)
    shares = np.array([1 - (centres - below), centres - below])
    mirrored = np.pad(np.arange(inputs), len(blur) // 2, mode="reflect")
    sources = mirrored[neighbours + np.arange(len(blur))[:, None, None]]

    first = np.zeros(padded(outputs), np.int32)
    first[:outputs] = sources.min((0, 1))
    taps = -(-(len(blur) + 1) // _TAPS_AT_ONCE) * _TAPS_AT_ONCE
    weights = np.zeros((taps, len(first)))
    places = (sources - first[:outputs], np.arange(outputs))
    np.add.at(weights, places, np.multiply.outer(blur, shares))
    return Resampling(first, weights.astype(np.float32))


@kernel
def resample(
    source: np.ndarray, height: int, down: Resampling, across: Resampling, out: np.ndarray
) -> None:
    """Fill the plane `out` from the first `height` rows of the plane `source`."""
    stride, out_stride = source.shape[1], out.shape[1]
    line = np.zeros(stride + len(across.weights), np.float32)
    rows, weights = np.empty(_TAPS_AT_ONCE, np.int64), np.empty(_TAPS_AT_ONCE, np.float32)
    first, across_weights = across
    for y in range(len(out)):
        for tap in range(0, len(down.weights), _TAPS_AT_ONCE):
            for k in range(_TAPS_AT_ONCE):
                rows[k] = min(down.first[y] + tap + k, height - 1) * stride
                weights[k] = down.weights[tap + k, y]
            for x in range(0, stride, LANES):
                _add_rows(source, rows, weights, line, x, tap)
        for tap in range(0, len(across_weights), _TAPS_AT_ONCE):
            for x in range(0, out_stride, LANES):
                _add_runs(line, first, across_weights, out, y, out_stride, x, tap)


@vectorised
def _add_rows(
    source: Memory, rows: Memory, weights: Memory, line: Memory, x: Value, tap: Value
) -> None:
    total = (tap > 0).select(line.load(x), 0)
    for k in range(_TAPS_AT_ONCE):
        total += source.load(rows[k] + x) * weights[k]
    line.store(x, total)


@vectorised
def _add_runs(
    line: Memory,
    first: Memory,
    weights: Memory,
    out: Memory,
    y: Value,
    stride: Value,
    x: Value,
    tap: Value,
) -> None:
    runs = (line + tap).gather([first[x + lane] for lane in range(LANES)], _TAPS_AT_ONCE)
    total = (tap > 0).select(out.load(y * stride + x), 0)
    for k, run in enumerate(runs):
        total += run * weights.load((tap + k) * stride + x)
    out.store(y * stride + x, total)


def correlate(taps: np.ndarray, values: Sequence[Value]) -> Value:
    """For vectorised code: the weighted sum, by taps that are symmetric or antisymmetric."""
    radius = len(taps) // 2
    is_odd = taps[0] * taps[-1] < 0
    terms = [
        (values[-1 - k] - values[k] if is_odd else values[-1 - k] + values[k]) * float(taps[-1 - k])
        for k in range(radius)
    ]
    return sum(terms[1:], terms[0] if is_odd else terms[0] + values[radius] * float(taps[radius]))


@inlined
def repeat_edges(rows: np.ndarray, width: int) -> None:
    """Each row holds `width` values after a margin of one vector. Fill both of its margins."""
    for row in range(len(rows)):
        _repeat_edges(rows, row * rows.shape[1] + LANES, width)


@vectorised
def _repeat_edges(rows: Memory, start: Value, width: Value) -> None:
    rows.store(start - LANES, rows[start].spread())
    rows.store(start + width, rows[start + width - 1].spread())


@kernel
def median_5x5(plane: np.ndarray, width: int, height: int) -> None:
    """In place, with edges repeated."""
    stride = plane.shape[1]
    band = np.zeros((_MEDIAN_ROWS + 4, stride + 2 * LANES), np.int32)
    for top in range(0, height, _MEDIAN_ROWS):
        for row in range(len(band)):
            if top and row < 4:  # two of these have been overwritten in the plane
                for x in range(band.shape[1]):
                    band[row, x] = band[row + _MEDIAN_ROWS, x]
                continue
            y = min(max(top + row - 2, 0), height - 1)
            for x in range(0, stride, LANES):
                _copy_as_keys(plane, y * stride + x, band, row * band.shape[1] + LANES + x)
        repeat_edges(band, width)
        for x in range(0, stride, LANES):
            _medians(band, band.shape[1], x, plane, top * stride + x, stride)


def _flip_negatives(bits: Value) -> Value:
    """Floats' bits, made to sort as integers do: those compare faster. It is its own inverse."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@vectorised
def _copy_as_keys(plane: Memory, at: Value, band: Memory, to: Value) -> None:
    band.store(to, _flip_negatives(plane.load(at).reinterpret()))


@vectorised
def _medians(band: Memory, step: Value, x: Value, plane: Memory, at: Value, stride: Value) -> None:
    """Neighbouring windows share their sorting. LLVM drops each comparison that goes unused."""

    def sorted_row(row: int) -> list[Value]:
        return _sort([band.load(step * row + x + (LANES + k)) for k in range(-2, 3)])

    rows = [sorted_row(row) for row in range(3)]
    upper = _merge(rows[1], rows[2])
    for y in range(0, _MEDIAN_ROWS, 2):
        rows += [sorted_row(y + 3), sorted_row(y + 4)]
        lower = _merge(rows[y + 3], rows[y + 4])
        # Of the 20 values that two windows share, only the middle six can be the median of either.
        middle = _merge(upper, lower)[7:13]
        for shift, own in enumerate((rows[y], sorted_row(y + 5))):
            median = middle[5]
            for low, other in zip(middle[4::-1], own, strict=True):
                median = median.min(low.max(other))
            plane.store(at + stride * (y + shift), _flip_negatives(median).reinterpret())
        upper = lower


def _sort(values: list[Value]) -> list[Value]:
    half = len(values) // 2
    return _merge(_sort(values[:half]), _sort(values[half:])) if half else values


def _merge(a: list[Value], b: list[Value]) -> list[Value]:
    """Batcher's odd-even merge."""
    if not a or not b:
        return a + b
    if len(a) == len(b) == 1:
        return [a[0].min(b[0]), a[0].max(b[0])]
    even, odd = _merge(a[::2], b[::2]), _merge(a[1::2], b[1::2])
    merged = even[:1]
    for low, high in zip(odd, even[1:], strict=False):
        merged += [low.min(high), low.max(high)]
    return merged + odd[len(even) - 1 :] + even[len(odd) + 1 :]
