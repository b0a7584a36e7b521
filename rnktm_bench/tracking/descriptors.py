"""HOG, HOF and MBH along tracks.

With a fixed camera most tracks are rejected, so a frame is described only once every track
through it has ended: then just the accepted ones are described, and just where they are.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench._support.simd import LANES, Float, Memory, Value, vectorised
from rnktm_bench._support.threads import Mapper
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.checks import FLOATS, require_array
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.tracker import Step

# The eight orientations of a histogram are the lanes of one vector.
BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}
_HOG, _HOF, _MBHX, _MBHY = range(4)

_STILL_FLOW = 0.4
_BIN_FLOOR = 0.05

Descriptors = dict[str, np.ndarray]  # by name: (tracks, values)
# A step, and for its tracks the sums (temporal cells, tracks, the four histograms side by side).
_Pending = tuple[Step, np.ndarray]


def describe(
    steps: Iterable[Step], settings: TrackerSettings, mapper: Mapper = map
) -> Iterator[tuple[Step, Descriptors]]:
    """Pair each step with the descriptors of its finished tracks."""
    for window, values in mapper(partial(_describe_first, settings), _windows(steps, settings)):
        start = 0
        for (step, sums), _, cell in _passing_through(window, settings):
            sums[cell] += values[start : start + len(step.finished)]
            start += len(step.finished)
        yield window[0][0], _by_name(window[0][1], settings)


def widths(settings: TrackerSettings) -> dict[str, int]:
    """How many values each descriptor has for one track."""
    cells = settings.spatial_cells**2 * settings.temporal_cells
    return {name: cells * bins for name, bins in BINS.items()}


def _windows(steps: Iterable[Step], settings: TrackerSettings) -> Iterator[tuple[_Pending, ...]]:
    """Each step, with the later ones whose tracks can have passed through it."""
    window: deque[_Pending] = deque()
    width = settings.spatial_cells**2 * sum(BINS.values())
    for step in steps:
        _require_fit(step, settings)
        sums = np.zeros((settings.temporal_cells, len(step.finished), width), np.float32)
        window.append((step, sums))
        if len(window) == settings.steps:
            yield tuple(window)
            window.popleft()
    while window:
        yield tuple(window)
        window.popleft()


def _require_fit(step: Step, settings: TrackerSettings) -> None:
    require_array("tracks", step.finished, ("tracks", settings.steps + 1, 2), FLOATS)
    if min(step.levels[-1].width, step.levels[-1].height) < settings.patch:
        raise InputError(f"frames are smaller than a {settings.patch}-pixel patch")


def _passing_through(
    window: tuple[_Pending, ...], settings: TrackerSettings
) -> Iterator[tuple[_Pending, int, int]]:
    """The steps whose tracks count the window's first frame, their age there and its cell."""
    for later, pending in enumerate(window):
        age = settings.steps - 1 - later
        cell = age // (settings.steps // settings.temporal_cells)
        if len(pending[0].finished) and cell < settings.temporal_cells:
            yield pending, age, cell


def _describe_first(
    settings: TrackerSettings, window: tuple[_Pending, ...]
) -> tuple[tuple[_Pending, ...], np.ndarray]:
    frame, width = window[0][0], window[0][1].shape[2]
    passing = [(step, age) for (step, _), age, _ in _passing_through(window, settings)]
    values = np.empty((sum(len(step.finished) for step, _ in passing), width), np.float32)
    if passing:
        points = np.concatenate([step.finished[:, age] for step, age in passing])
        level_of = np.concatenate([step.level_of for step, _ in passing])
        shape = settings.patch, settings.spatial_cells
        for number, level in enumerate(frame.levels):
            images = frame.greys[number], frame.flows[number], level.width, level.height
            _describe_patches(*images, points, level_of, number, *shape, values)
    return window, values


def _by_name(sums: np.ndarray, settings: TrackerSettings) -> Descriptors:
    descriptors, start = {}, 0
    cells, count, _ = sums.shape
    for name, bins in BINS.items():
        width = settings.spatial_cells**2 * bins
        by_track = sums[..., start : start + width].swapaxes(0, 1)
        means = np.divide(by_track, settings.steps // cells, order="C")
        descriptors[name] = means.reshape(count, cells * width)
        start += width
    return descriptors


@kernel
def _describe_patches(
    grey: np.ndarray,
    flow: np.ndarray,
    width: int,
    height: int,
    points: np.ndarray,
    level_of: np.ndarray,
    level: int,
    patch: int,
    cells: int,
    out: np.ndarray,
) -> None:
    """Fill the rows of `out` that belong to this level's points.

    Integral histograms are built down the image, and only as many rows kept as a patch has. A
    patch is read as soon as its last row is there.
    """
    side = patch // cells
    span = side * cells
    lefts, earlier = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    latest = np.full(height + 1, -1)  # chains of the patches that end above each row
    needed = np.zeros(height, np.bool_)
    left, right = width, 0
    for i in range(len(points)):
        if level_of[i] == level:
            lefts[i] = min(max(int(np.rint(points[i, 0])) - patch // 2, 0), width - patch)
            bottom = min(max(int(np.rint(points[i, 1])) - patch // 2, 0), height - patch) + span
            if latest[bottom] < 0:
                needed[bottom - span : bottom] = True
            earlier[i], latest[bottom] = latest[bottom], i
            left, right = min(left, lefts[i] // LANES * LANES), max(right, lefts[i] + span)
    if not right:
        return

    room = -((left - right) // LANES) * LANES
    lengths, angles = np.empty(room, np.float32), np.empty(room, np.float32)
    ring = np.empty((span + 1, (room + 1) * LANES), np.float32)
    stills = np.empty((span + 1, room + 1), np.int32)
    running, histogram = (
        np.empty(LANES, np.float32),
        np.zeros(9 * cells * cells + LANES, np.float32),
    )
    edges = np.empty(cells + 1, np.int64)
    start = 0
    for kind in range(4):
        bins = 9 if kind == _HOF else 8
        for y in range(height):
            if not needed[y]:
                continue
            above, row = y % (span + 1), (y + 1) % (span + 1)
            if y == 0 or not needed[y - 1]:
                ring[above], stills[above] = 0, 0
            _polar_row(kind, grey, flow, width, height, y, left, lengths, angles)
            if kind == _HOF:
                count = stills[row, 0] = 0
                for x in range(room):
                    count += lengths[x] == 0
                    stills[row, x + 1] = stills[above, x + 1] + count
            _start_row(ring, row * ring.shape[1], running)
            for x in range(0, room, LANES):
                _integrate(
                    lengths, angles, x, ring, above * ring.shape[1], row * ring.shape[1], running
                )

            i = latest[y + 1]
            for k in range(cells + 1):
                edges[k] = (y + 1 - span + k * side) % (span + 1)
            while i >= 0:
                total, at = np.float32(0), 0
                for column in range(cells):
                    a = lefts[i] - left + column * side
                    b = a + side
                    for k in range(cells):
                        top, bottom = edges[k], edges[k + 1]
                        total += _cell(
                            ring, top * ring.shape[1], bottom * ring.shape[1], a, b, histogram, at
                        )
                        if kind == _HOF:
                            inside = (
                                stills[bottom, b]
                                - stills[top, b]
                                - stills[bottom, a]
                                + stills[top, a]
                            )
                            histogram[at + 8] = inside + _BIN_FLOOR
                            total += histogram[at + 8]
                        at += bins
                # HOF's last vector runs over into MBH's place, which is filled afterwards.
                for x in range(0, at, LANES):
                    _store_root(histogram, x, 1 / total, out, i * out.shape[1] + start + x)
                i = earlier[i]
        start += bins * cells * cells


# As a kernel it would be compiled twice, and a first run could round otherwise than later ones.
@inlined
def _polar_row(
    kind: int,
    grey: np.ndarray,
    flow: np.ndarray,
    width: int,
    height: int,
    y: int,
    left: int,
    lengths: np.ndarray,
    angles: np.ndarray,
) -> None:
    """The vectors of one row from column `left`. Flow that counts as still gets length 0."""
    stride, plane = flow.shape[2], flow.shape[1] * flow.shape[2]
    inner = 0 < y < height - 1  # the gradient across a mirrored border is zero
    if kind == _HOG:
        at, down = (y + 1) * grey.shape[1] + 1 + left, inner * grey.shape[1]
        for x in range(0, len(lengths), LANES):
            _polar_gradient(grey, at + x, down, left + x, width, lengths, angles, x)
    elif kind == _HOF:
        for x in range(0, len(lengths), LANES):
            _polar_flow(flow, y * stride + left + x, plane, lengths, angles, x)
    else:
        at = (kind == _MBHY) * plane + y * stride + left
        for x in range(0, len(lengths), LANES):
            _polar_gradient(flow, at + x, inner * stride, left + x, width, lengths, angles, x)


@vectorised
def _polar_gradient(
    image: Memory,
    at: Value,
    down: Value,
    column: Value,
    width: Value,
    lengths: Memory,
    angles: Memory,
    to: Value,
) -> None:
    columns = column.constants(range(LANES)) + column
    dx = ((columns > 0) & (columns < width - 1)).select(image.load(at + 1) - image.load(at - 1), 0)
    length, angle = _polar(dx, image.load(at + down) - image.load(at - down))
    lengths.store(to, length)
    angles.store(to, angle)


@vectorised
def _polar_flow(
    flow: Memory, at: Value, plane: Value, lengths: Memory, angles: Memory, to: Value
) -> None:
    length, angle = _polar(flow.load(at), flow.load(at + plane))
    lengths.store(to, (length > _STILL_FLOW).select(length, 0))
    angles.store(to, angle)


def _polar(x: Value, y: Value) -> tuple[Value, Value]:
    """Lengths, and angles in eighths of a turn by the polynomial that OpenCV uses."""
    ratio = abs(x).min(abs(y)) / (abs(x).max(abs(y)) + 2.2e-16)
    a, b, c, d = (4 / math.pi * k for k in (0.99978784, -0.3258084, 0.15557865, -0.04432656))
    square = ratio * ratio
    angle = ratio * (a + square * (b + square * (c + square * d)))
    angle = (abs(y) > abs(x)).select(2 - angle, angle)
    angle = (x < 0).select(4 - angle, angle)
    return (x * x + y * y).sqrt(), (y < 0).select(8 - angle, angle)


@vectorised
def _start_row(ring: Memory, row: Value, running: Memory) -> None:
    ring.store(row, row.constants([0] * LANES))
    running.store(0, row.constants([0] * LANES))


@vectorised
def _integrate(
    lengths: Memory,
    angles: Memory,
    x: Value,
    ring: Memory,
    above: Value,
    row: Value,
    running: Memory,
) -> None:
    """Each pixel's length is shared between the two bins on either side of its angle."""
    total = running.load(0)
    for k in range(LANES):
        # 4 at a pixel's own angle and 0 at the opposite one, whichever way round.
        nearness = abs(abs(x.constants(range(LANES)) - angles[x + k]) - 4)
        total += (nearness - 3).max(0) * lengths[x + k]
        at = (x + (k + 1)) * LANES
        ring.store(row + at, ring.load(above + at) + total)
    running.store(0, total)


@vectorised
def _cell(
    ring: Memory, top: Value, bottom: Value, left: Value, right: Value, histogram: Memory, at: Value
) -> Float:
    right_sum, left_sum = (
        ring.load(bottom + x * LANES) - ring.load(top + x * LANES) for x in (right, left)
    )
    bins = (right_sum - left_sum).max(0) + _BIN_FLOOR
    histogram.store(at, bins)
    return bins.fold(Value.__add__).first()


@vectorised
def _store_root(histogram: Memory, at: Value, scale: Value, out: Memory, to: Value) -> None:
    out.store(to, (histogram.load(at) * scale).sqrt())
