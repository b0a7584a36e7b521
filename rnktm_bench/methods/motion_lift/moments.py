"""Tracks cut into moments of an eighth of a second, in units of the moving body's own size."""

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench.tracking.checks import FLOATS, require_array
from rnktm_bench.tracking.tracks import FRAMES_IN_A_MOMENT, TRACK_STEPS, require_tracks

PIECE_FEATURES = 16

_STILL, _CLEARLY_MOVING = 0.05, 0.3  # pixels a frame
_SCENE_MOMENTS, _NEARBY_MOMENTS = 10.0, 1.0  # deviations of the windows that centre a piece


def fill_moments(
    points: np.ndarray, start: np.ndarray, draws: np.ndarray, pieces: np.ndarray
) -> None:
    """Fill `pieces` (moments, count, features) with a sample of what the tracks do in each moment.

    `draws` has a number in [0, 1) for each moment. One in which nothing moves stays as it is.
    """
    require_tracks(points, start, TRACK_STEPS)
    require_array("pieces", pieces, ("moments", "count", PIECE_FEATURES), FLOATS)
    require_array("draws", draws, (len(pieces),), FLOATS)
    _fill_moments(points, start, draws, pieces)


def activity(points: np.ndarray, start: np.ndarray, moments: int) -> np.ndarray:
    """For each moment, the sums over its pieces of their weight times 1, x, y and x^2 + y^2."""
    require_tracks(points, start, TRACK_STEPS)
    return _activity(points, start, moments)


@kernel
def _fill_moments(
    points: np.ndarray, start: np.ndarray, draws: np.ndarray, pieces: np.ndarray
) -> None:
    sums = _activity(points, start, len(pieces))
    scene, nearby = _smoothed(sums, _SCENE_MOMENTS), _smoothed(sums, _NEARBY_MOMENTS)
    count = pieces.shape[1]
    passed, filled = np.zeros(len(pieces)), np.zeros(len(pieces), np.int64)
    for track in range(len(points)):
        path = points[track]
        for moment in _moments_of(start[track], len(pieces)):
            first, last, weight = _piece(path, start[track], moment)
            if not weight:
                continue
            # Systematic sampling, in proportion to the weights.
            passed[moment] += weight
            due = min(count, int(count * passed[moment] / sums[moment, 0] + 1 - draws[moment]))
            for slot in range(filled[moment], due):
                level = np.log(sums[moment, 0] / scene[moment, 0])
                _describe(path, first, last, scene[moment], nearby[moment], pieces[moment, slot])
                pieces[moment, slot, 14] = max(level, -4) / 2
            filled[moment] = max(due, 0)  # a NaN would make it negative


@kernel
def _activity(points: np.ndarray, start: np.ndarray, moments: int) -> np.ndarray:
    sums = np.zeros((moments, 4))
    for track in range(len(points)):
        for moment in _moments_of(start[track], moments):
            first, _, weight = _piece(points[track], start[track], moment)
            x, y = np.float64(points[track, first, 0]), np.float64(points[track, first, 1])
            for column, value in enumerate((1.0, x, y, x * x + y * y)):
                sums[moment, column] += weight * value
    return sums


@inlined
def _moments_of(start: int, moments: int) -> range:
    """Those of which a track covers all frames but at most one."""
    first = (start + FRAMES_IN_A_MOMENT - 2) // FRAMES_IN_A_MOMENT
    return range(max(0, first), min(moments, (start + TRACK_STEPS + 1) // FRAMES_IN_A_MOMENT))


@inlined
def _piece(path: np.ndarray, start: int, moment: int) -> tuple[int, int, float]:
    """Its first and last point, and a weight from 0 for one that is still to 1."""
    first = max(moment * FRAMES_IN_A_MOMENT - start, 0)
    last = min((moment + 1) * FRAMES_IN_A_MOMENT - start, TRACK_STEPS)
    dx, dy = path[last, 0] - path[first, 0], path[last, 1] - path[first, 1]
    speed = max(0.0, np.sqrt(dx * dx + dy * dy) / (last - first) - _STILL)
    return first, last, speed / (speed + _CLEARLY_MOVING)


@kernel
def _smoothed(sums: np.ndarray, deviation: float) -> np.ndarray:
    """Over time, as the usual activity, the centre's x and y, and the radius."""
    clouds, reach = np.zeros_like(sums), int(3 * deviation)
    window = np.exp(-0.5 * (np.arange(reach + 1) / deviation) ** 2)
    for moment in range(len(sums)):
        cloud, squares = clouds[moment], 0.0
        for other in range(max(0, moment - reach), min(len(sums), moment + reach + 1)):
            squares += window[abs(other - moment)] * sums[other, 0] ** 2
            for column in range(4):
                cloud[column] += window[abs(other - moment)] * sums[other, column]
        total = max(cloud[0], 1e-9)
        cloud[0], cloud[1], cloud[2] = squares / total, cloud[1] / total, cloud[2] / total
        cloud[3] = np.sqrt(max(cloud[3] / total - cloud[1] ** 2 - cloud[2] ** 2, 0) + 1)
    return clouds


@kernel
def _describe(
    path: np.ndarray, first: int, last: int, scene: np.ndarray, nearby: np.ndarray, out: np.ndarray
) -> None:
    radius = scene[3]
    for axis in range(2):
        out[axis] = (path[first, axis] - scene[1 + axis]) / radius
        out[2 + axis] = (path[first, axis] - nearby[1 + axis]) / radius
    # Now, before and after. Each is shortened to the root of its length, as speeds vary widely.
    spans = (first, last, 24 / (last - first)), (0, first, 3.0), (last, TRACK_STEPS, 3.0)
    for number, (a, b, gain) in enumerate(spans):
        dx = (path[b, 0] - path[a, 0]) * gain / radius
        dy = (path[b, 1] - path[a, 1]) * gain / radius
        length = np.sqrt(dx * dx + dy * dy)
        root = np.sqrt(length + 0.05)
        out[4 + 2 * number], out[5 + 2 * number] = dx / root, dy / root
        if number == 0:
            out[10], out[11], out[12] = dx / length, dy / length, np.log(length + 0.05) / 2
    out[13], out[15] = 2 * first / TRACK_STEPS - 1, 1
