"""Which tracks follow the same point in two synchronised views, with no calibration.

Seen from afar, a point's position across the epipolar lines is the same in both views, up to
scale, at every moment. Along the lines it depends on depth, and so agrees only as far as the
cameras are close. How far to trust each is learnt from the matches themselves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.checks import INTEGERS, require_array, require_finite
from rnktm_bench.tracking.tracks import Tracks

_FEWEST_MATCHES = 8
_HARMONICS = 3
_PROBES, _RIVALS = 128, 32  # tracks on which every geometry is tried, and partners for each
_REFINED_PROBES, _REFINED_GEOMETRIES = 500, 3
_FIRST_ROUNDS, _LATER_ROUNDS = 4, 12
_TURNS, _ZOOMS = 24, (0.7, 1.0, 1.4)
_FINEST = (1.0, 0.05)  # errors of position and of movement are not trusted below this
# Neighbours move alike, so a match says more about its movement's error than about its position's.
_TRUST = (1.7, 1.0)
_LONGEST_RESIDUAL = 2.8  # squared, in units of the usual error, summed over eight terms
_LEAST_CONTRAST = 1.5


def align_tracks(
    left: Tracks, right: Tracks, levels: tuple[np.ndarray, np.ndarray] | None = None
) -> np.ndarray:
    """Find the tracks that follow the same point in two synchronised views, with no calibration.

    Matches are mutual nearest neighbours among the tracks that start in the same frame.

    Parameters
    ----------
    left, right : Tracks
        The tracks of each view, of three steps or more, in pixels. The cameras must be in step.
    levels : pair of ndarray of shape (tracks,), int, default=None
        Each track's level in the pyramid, for `left` and for `right`, so that only equal scales
        are matched. None puts all on one level.

    Returns
    -------
    ndarray of shape (matches, 2), int
        Indices into `left` and `right`. It is empty if there are fewer than 8 matches, or if the
        views agree little better in step than out of it.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench import align_tracks
    >>> from rnktm_bench import Tracks
    >>> rng = np.random.default_rng(0)
    >>> points = rng.uniform(0, 200, (200, 1, 2)) + rng.normal(0, 2, (200, 16, 2)).cumsum(1)
    >>> left = Tracks(points.astype(np.float32), np.arange(200, dtype=np.int32) // 10)
    >>> right = Tracks(left.points + np.float32([30, 0]), left.start)
    >>> matches = align_tracks(left, right)
    >>> len(matches), bool((matches[:, 0] == matches[:, 1]).all())
    (200, True)
    """
    levels = levels or (np.zeros_like(left.start), np.zeros_like(right.start))
    for tracks, level in zip((left, right), levels, strict=True):
        require_array("levels", level, (len(tracks),), INTEGERS)
        require_finite("tracks' points", tracks.points)
        if tracks.points.shape[1] <= _HARMONICS:
            raise InputError(f"only tracks of {_HARMONICS} steps or more can be aligned")
    views = _views((left, right), levels)
    if not views:
        return np.empty((0, 2), int)
    a, b = views
    rng = seeded("alignment")
    probes = [np.sort(rng.permutation(len(view.rows))[:_REFINED_PROBES]) for view in views]
    starts = _likely_geometries(a, b, rng)
    fits = [_refine(start, views, probes, _FIRST_ROUNDS) for start in starts]
    geometry, contrast = _refine(max(fits, key=lambda fit: fit[1])[0], views, probes, _LATER_ROUNDS)
    matches = _mutual(geometry, a, b)
    if contrast < _LEAST_CONTRAST or len(matches) < _FEWEST_MATCHES:
        return np.empty((0, 2), int)
    return np.stack([a.rows[matches[:, 0]], b.rows[matches[:, 1]]], 1)


@dataclass(frozen=True)
class _View:
    """The tracks that have possible partners, in order of level and then of time."""

    rows: np.ndarray
    terms: np.ndarray  # (tracks, 1 + harmonics, 2): the mean position, then the movement
    partners: np.ndarray  # (tracks, 2): the range of the other view's that share level and time


@dataclass(frozen=True)
class _Geometry:
    """Maps (2 views, position and movement, xy, 2 directions) to where partners coincide."""

    maps: np.ndarray
    shift: np.ndarray  # of the first view's positions

    def place(self, view: int, terms: np.ndarray) -> np.ndarray:
        """A view's terms as points (tracks, 8), which lie near their partners'."""
        position, movement = self.maps[view].astype(np.float32)
        placed = (terms.reshape(-1, 2) @ movement).reshape(terms.shape)
        placed[:, 0] = terms[:, 0] @ position
        if view == 0:
            placed[:, 0] += self.shift
        return placed.reshape(len(terms), -1)


def _views(pair: tuple[Tracks, Tracks], levels: tuple[np.ndarray, np.ndarray]) -> list[_View]:
    keys = [level.astype(np.int64) << 32 | t.start for t, level in zip(pair, levels, strict=True)]
    orders = [np.argsort(key, kind="stable") for key in keys]
    shared = np.intersect1d(*keys)
    orders = [order[np.isin(key[order], shared)] for key, order in zip(keys, orders, strict=True)]
    if min(map(len, orders)) < _FEWEST_MATCHES:
        return []
    keys = [key[order] for key, order in zip(keys, orders, strict=True)]
    views = []
    for tracks, rows, own, other in zip(pair, orders, keys, keys[::-1], strict=True):
        points = tracks.points[rows]
        terms = dct(points, axis=1, norm="ortho")[:, : 1 + _HARMONICS] / points.shape[1] ** 0.5
        terms[:, 0] -= terms[:, 0].mean(0)
        # Flow errs in proportion to the movement, so large movements are compressed.
        terms[:, 1:] /= (np.square(terms[:, 1:]).sum((1, 2), keepdims=True) + 1) ** 0.25
        ends = np.searchsorted(other, own), np.searchsorted(other, own, "right")
        views.append(_View(rows, np.ascontiguousarray(terms, np.float32), np.stack(ends, 1)))
    return views


def _likely_geometries(a: _View, b: _View, rng: np.random.Generator) -> list[_Geometry]:
    """Of all directions for the two views' lines, those across which tracks agree the most."""
    probes = rng.permutation(len(a.rows))[:_PROBES]
    low, high = a.partners[probes].T[..., None]
    rivals = low + (np.arange(_RIVALS) + rng.random()) / _RIVALS * (high - low)
    own, other = np.broadcast_arrays(a.terms[probes], b.terms[rivals.T.astype(int)])
    sizes = np.array([np.sqrt(np.square(view.terms[:, 0]).mean()) + 1 for view in (a, b)])
    movement = np.sqrt(np.square(a.terms[:, 1:]).sum(1).mean())
    weights = np.r_[0.5 * movement / sizes[0], np.ones(_HARMONICS)][:, None].astype(np.float32)
    joined = np.concatenate([own, other], -1) * weights

    turns = np.exp(2j * np.pi * np.arange(_TURNS) / _TURNS)
    zooms = np.array(_ZOOMS) * sizes[0] / sizes[1]
    first, second, zoom = (g.ravel() for g in np.meshgrid(turns[: _TURNS // 2], turns, zooms))
    normals = np.stack([first, -second * zoom], 1).view(float).astype(np.float32)
    squares = (normals[:, :, None] * normals[:, None]).reshape(-1, 16).T
    scatter = (joined.mT @ joined).reshape(_RIVALS, len(probes), 16)
    errors = (scatter @ squares).min(0)
    signal = np.square(a.terms[probes] * weights @ normals[:, :2].T).sum(1)
    floor = np.float32(0.02 * movement**2 + 1e-9)
    scores = np.log((signal + floor) / (abs(errors) + floor)).clip(0).sum(0)

    geometries = []
    for _ in range(_REFINED_GEOMETRIES):
        best = scores.argmax()
        maps = np.zeros((2, 2, 2, 2))
        maps[..., 0] = (normals[best].reshape(2, 1, 2) * [[[1]], [[-1]]]) * weights[:2]
        geometries.append(_Geometry(maps, np.zeros(2)))
        alike = abs((first * first[best].conj()).real + (second * second[best].conj()).real)
        scores[alike > 1.7] = -1  # so that the next one differs by some 30 degrees
    return geometries


def _refine(
    geometry: _Geometry, views: list[_View], probes: list[np.ndarray], rounds: int
) -> tuple[_Geometry, float]:
    """Match and fit in turn. Also how much better the views agree in step than out of it."""
    (a, b), (of_a, of_b) = views, probes
    for _ in range(rounds):
        first, second = geometry.place(0, a.terms), geometry.place(1, b.terms)
        forward, errors = _nearest(first[of_a], second, a.partners[of_a])
        backward, more = _nearest(second[of_b], first, b.partners[of_b])
        errors = np.concatenate([errors, more])
        close = np.argsort(errors)[: int(0.7 * len(errors))]
        rows = np.concatenate([of_a, backward])[close], np.concatenate([forward, of_b])[close]
        geometry = _fit(a.terms[rows[0]], b.terms[rows[1]])
    in_step, out_of_step = (
        np.median(_nearest(first[of_a], second, np.roll(a.partners[of_a], shift, 0))[1])
        for shift in (0, len(of_a) // 8)
    )
    return geometry, float(out_of_step / (in_step + 1e-9))


def _fit(first: np.ndarray, second: np.ndarray) -> _Geometry:
    """From matched terms: the views' canonical directions, each scaled by the error along it."""
    joined = np.concatenate([first, second], -1, dtype=float)
    centre, maps = joined[:, 0].mean(0), np.empty((2, 2, 2, 2))
    for kind, rows in enumerate((joined[:, 0] - centre, joined[:, 1:].reshape(-1, 4))):
        scatter = rows.T @ rows / len(rows) + np.eye(4) * _FINEST[kind] ** 2
        a, b = np.linalg.inv(np.linalg.cholesky([scatter[:2, :2], scatter[2:, 2:]]))
        u, correlations, v = np.linalg.svd(a @ scatter[:2, 2:] @ b.T)
        maps[:, kind] = a.T @ u, b.T @ v.T
        maps[:, kind] *= _TRUST[kind] / np.sqrt(2 * (1 - correlations))
    return _Geometry(maps, centre[2:] @ maps[1, 0] - centre[:2] @ maps[0, 0])


def _mutual(geometry: _Geometry, a: _View, b: _View) -> np.ndarray:
    first, second = geometry.place(0, a.terms), geometry.place(1, b.terms)
    forward, errors = _nearest(first, second, a.partners)
    backward, _ = _nearest(second, first, b.partners)
    mutual = backward[forward] == np.arange(len(first))
    rows = np.flatnonzero(mutual & (errors < _LONGEST_RESIDUAL))
    return np.stack([rows, forward[rows]], 1)


@kernel
def _nearest(points: np.ndarray, others: np.ndarray, ranges: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each point, the nearest of its range of the others, and the squared distance."""
    found, distances = np.zeros(len(points), np.int64), np.full(len(points), np.inf, np.float32)
    for i in range(len(points)):
        for j in range(ranges[i, 0], ranges[i, 1]):
            distance = np.float32(0)
            for k in range(2 * (1 + _HARMONICS)):
                distance += (points[i, k] - others[j, k]) ** 2
            if distance < distances[i]:
                found[i], distances[i] = j, distance
    return found, distances
