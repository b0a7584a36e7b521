"""HOG, HOF and MBH along tracks.

With a fixed camera most tracks are rejected, so a frame is described only once every track
through it has ended: then just the accepted ones are described, and just where they are.
"""

from collections import deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from rnktm_bench.compiled import kernel
from rnktm_bench.features.settings import TrackerSettings
from rnktm_bench.features.tracker import LevelStep

BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}

_STILL_FLOW = 0.4
_BIN_FLOOR = 0.05
f32 = np.float32

Descriptors = dict[str, np.ndarray]  # by name: (tracks, values)


def describe(
    steps: Iterable[list[LevelStep]], settings: TrackerSettings
) -> Iterator[list[tuple[LevelStep, Descriptors]]]:
    """Pair each level of each step with the descriptors of its finished tracks."""
    window: deque[list[tuple[LevelStep, np.ndarray]]] = deque()

    def finish_oldest() -> list[tuple[LevelStep, Descriptors]]:
        for level in zip(*window, strict=True):
            _describe_first_frame(level, settings)
        return [(level, _by_name(sums, settings)) for level, sums in window.popleft()]

    for step in steps:
        window.append([(level, _zero_sums(len(level.finished), settings)) for level in step])
        if len(window) == settings.steps:
            yield finish_oldest()
    while window:
        yield finish_oldest()


def no_descriptors(settings: TrackerSettings) -> Descriptors:
    """Arrays of the right widths, with no rows."""
    return _by_name(_zero_sums(0, settings), settings)


def _zero_sums(count: int, settings: TrackerSettings) -> np.ndarray:
    """(tracks, temporal cells, the four histograms of one step side by side)."""
    width = settings.spatial_cells**2 * sum(BINS.values())
    return np.zeros((count, settings.temporal_cells, width), f32)


def _by_name(sums: np.ndarray, settings: TrackerSettings) -> Descriptors:
    descriptors, start = {}, 0
    for name, bins in BINS.items():
        width = settings.spatial_cells**2 * bins
        means = sums[..., start : start + width] / (settings.steps // settings.temporal_cells)
        descriptors[name] = means.reshape(len(sums), settings.temporal_cells * width)
        start += width
    return descriptors


def _describe_first_frame(
    window: tuple[tuple[LevelStep, np.ndarray], ...], settings: TrackerSettings
) -> None:
    """Add the window's first frame to the descriptors of each track that passed through it."""
    frame = window[0][0]
    steps_per_cell = settings.steps // settings.temporal_cells
    last_corner = np.array([frame.level.width, frame.level.height]) - settings.patch
    corners, targets = [], []
    for later, (step, sums) in enumerate(window):
        age = settings.steps - 1 - later
        if len(step.finished) and age // steps_per_cell < settings.temporal_cells:
            corners.append(step.finished[:, age])
            targets.append(sums[:, age // steps_per_cell])
    if not targets:
        return
    corner = np.rint(np.concatenate(corners)).astype(np.int64) - settings.patch // 2
    corner = np.minimum(np.maximum(corner, 0), last_corner)

    # One pixel of margin, so that gradients inside the patches are those of the whole frame.
    left, top = np.maximum(corner.min(0) - 1, 0)
    right, bottom = corner.max(0) + settings.patch + 1
    corner -= (left, top)
    u, v = np.ascontiguousarray(frame.flow[:, top:bottom, left:right])
    fields = {
        "hog": _gradient(frame.grey[top:bottom, left:right]),
        "hof": (u, v),
        "mbhx": _gradient(u),
        "mbhy": _gradient(v),
    }
    cells, side = settings.spatial_cells, settings.patch // settings.spatial_cells
    values = np.hstack(
        [
            _patch_histograms(_integral_histogram(*fields[name], bins), corner, cells, side)
            for name, bins in BINS.items()
        ]
    )
    start = 0
    for target in targets:
        target += values[start : start + len(target)]
        start += len(target)


def _gradient(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(image, cv2.CV_32F, 1, 0, ksize=1), cv2.Sobel(image, cv2.CV_32F, 0, 1, ksize=1)


@kernel
def _integral_histogram(xs: np.ndarray, ys: np.ndarray, bins: int) -> np.ndarray:
    """Sums of each orientation bin over the pixels above and to the left."""
    height, width = xs.shape
    integral = np.empty((height + 1, width + 1, bins), f32)
    rows = integral.reshape(height + 1, -1)
    rows[0] = 0
    lengths, angles = np.empty(width, f32), np.empty(width, f32)
    for y in range(height):
        _polar(xs[y], ys[y], lengths, angles)
        above, row = rows[y], rows[y + 1]
        row[:] = 0
        for x in range(width):
            at = np.uint64((x + 1) * bins)
            if bins == 9 and lengths[x] <= f32(_STILL_FLOW):
                row[at + np.uint64(8)] = 1
            else:
                lower = np.uint64(angles[x])
                upper_share = (angles[x] - f32(lower)) * lengths[x]
                row[at + (lower & np.uint64(7))] = lengths[x] - upper_share
                row[at + ((lower + np.uint64(1)) & np.uint64(7))] = upper_share
        # With the stride a constant, the running sums are vectorised.
        if bins == 8:
            for i in range(8 * width):
                row[i + 8] += row[i]
        else:
            for i in range(9 * width):
                row[i + 9] += row[i]
        for i in range(len(row)):
            row[i] += above[i]
    return integral


@kernel
def _polar(xs: np.ndarray, ys: np.ndarray, lengths: np.ndarray, angles: np.ndarray) -> None:
    """Lengths, and angles in eighths of a turn by the polynomial that OpenCV uses."""
    for i in range(len(xs)):
        x, y = xs[i], ys[i]
        r = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + f32(2.2e-16))
        s = r * r
        angle = r * (
            f32(0.99978784) + s * (f32(-0.3258084) + s * (f32(0.15557865) - s * f32(0.04432656)))
        )
        angle *= f32(4 / np.pi)
        angle = f32(2) - angle if abs(y) > abs(x) else angle
        angle = f32(4) - angle if x < 0 else angle
        angles[i] = f32(8) - angle if y < 0 else angle
        lengths[i] = np.sqrt(x * x + y * y)


@kernel
def _patch_histograms(
    integral: np.ndarray, corners: np.ndarray, cells: int, side: int
) -> np.ndarray:
    """For each patch, the root of its normalised histogram, by cell column, cell row and bin."""
    bins = integral.shape[2]
    out = np.empty((len(corners), cells * cells * bins), f32)
    for patch in range(len(corners)):
        total = f32(0)
        for cell in range(cells * cells):
            left = np.uint32(corners[patch, 0] + cell // cells * side)
            top = np.uint32(corners[patch, 1] + cell % cells * side)
            right, bottom = left + np.uint32(side), top + np.uint32(side)
            for b in range(bins):
                inside = (integral[bottom, right, b] - integral[top, right, b]) - (
                    integral[bottom, left, b] - integral[top, left, b]
                )
                value = max(inside, f32(0)) + f32(_BIN_FLOOR)
                out[patch, np.uint64(cell * bins + b)] = value
                total += value
        for i in range(out.shape[1]):
            out[patch, i] = np.sqrt(out[patch, i] / total)
    return out
