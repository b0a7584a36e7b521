"""Occlusion by a z-buffer, and the tracks of the surface points that it shows."""

from typing import Any, NamedTuple

import numpy as np

from rnktm_bench._support.compiled import bare_kernel, inlined, kernel
from rnktm_bench._support.simd import LANES, Integer, Memory, Value, vectorised
from rnktm_bench.generators.renderers.raster import (
    Buffers,
    Span,
    cell_at,
    cell_in_lanes,
    draw,
    new_buffers,
    project_lanes,
)
from rnktm_bench.tracking.tracks import TRACK_STEPS, is_informative

_DEPTH_TOLERANCE_METRES = 0.03

f32 = np.float32


class _Seeds(NamedTuple):
    """Points on the surface, with room for a vector's worth more."""

    faces: np.ndarray
    weights: np.ndarray  # (3, points)
    seen: np.ndarray
    places: np.ndarray  # of the eight being looked at: x and y in cells
    covers: np.ndarray  # and the keys of the nearer faces in the four cells around each


@kernel
def _new_seeds(count: int) -> _Seeds:
    room = count + LANES
    faces, weights = np.zeros(room, np.int32), np.ones((3, room), f32)
    places, covers = np.empty((2, LANES), f32), np.empty((4, LANES), np.int32)
    return _Seeds(faces, weights, np.ones(room, np.bool_), places, covers)


@kernel
def visible_points(
    vertices: np.ndarray,
    corners: np.ndarray,
    projection: np.ndarray,
    faces: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Which surface points, given as faces and barycentric weights, a camera sees in a frame.

    The vertices (3, n) and the matrix are contiguous float32, and `corners` is a `corner_table`.
    """
    count = len(faces)
    seeds = _new_seeds(count)
    seeds.faces[:count], seeds.weights[:, :count] = faces, weights.T
    buffers = new_buffers(1, vertices.shape[1], corners.shape[1])
    if not draw(vertices, (0, vertices.shape[1]), corners, projection, buffers, 0):
        return ~seeds.seen[:count]
    _hide(seeds, count, buffers, 0, corners)
    return seeds.seen[:count]


@kernel
def surface_tracks(
    vertices: np.ndarray,
    paths: np.ndarray,
    corners: np.ndarray,
    first_vertex: np.ndarray,
    projections: np.ndarray,
    every: int,
    cells_per_seed: float,
    static_deviation: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Points and start frames of the tracks that move and stay in sight, actor by actor.

    The mesh is a `Scene`'s, with `paths` the transpose of its vertices. All arrays are contiguous.
    """
    checks = TRACK_STEPS // every + 1
    ring = new_buffers(checks, vertices.shape[2], corners.shape[1])
    seeds = _new_seeds(int(ring.keys.shape[1] / cells_per_seed) + 1)
    points, starts = np.empty((4096, TRACK_STEPS + 1, 2), f32), np.empty(4096, np.int32)
    planar, count = np.empty((2, TRACK_STEPS + 1), f32), 0
    window, entries = np.empty((12, TRACK_STEPS + 1), f32), projections.reshape(-1, 12)
    mesh = paths, corners, window
    for actor in range(len(first_vertex) - 1):
        own, ahead_from = (first_vertex[actor], first_vertex[actor + 1]), 0
        for check, frame in enumerate(range(0, len(vertices), every)):
            if not draw(vertices[frame], own, corners, projections[frame], ring, check % checks):
                ahead_from = frame + 1
            start, first = frame - TRACK_STEPS, (check + 1) % checks
            if start < ahead_from:
                continue
            strata = int(np.ceil(ring.grids[first, 0] * ring.grids[first, 1] / cells_per_seed))
            found = _seed(rng.random(strata), cells_per_seed, ring, first, corners, own, seeds)
            for later in range(1, checks):
                _hide(seeds, found, ring, (first + later) % checks, corners)
            while count + found > len(starts):
                points, starts = np.concatenate((points, points)), np.concatenate((starts, starts))
            for step in range(TRACK_STEPS + 1):
                for entry in range(12):
                    window[entry, step] = entries[start + step, entry]
            kept = _keep_moving(seeds, found, mesh, start, static_deviation, planar, points[count:])
            starts[count : count + kept] = start
            count += kept
    return points[:count], starts[:count]


@bare_kernel
def _seed(
    draws: np.ndarray,
    stratum: float,
    buffers: Buffers,
    slot: int,
    corners: np.ndarray,
    own: Span,
    seeds: _Seeds,
) -> int:
    """Take the actor's point under a random cell of each stratum, and return their number."""
    columns, rows, count = buffers.grids[slot, 0], buffers.grids[slot, 1], 0
    for i in range(len(draws)):
        cell = np.uint32((i + draws[i]) * stratum)
        row, column = np.int64(cell // np.uint32(columns)), np.int64(cell % np.uint32(columns))
        key = buffers.keys[slot, cell_at(column, row, columns)] if row < rows else 0
        face = key & buffers.face_bits
        if key and own[0] <= corners[0, face] >> 2 < own[1]:
            a, b, c = _areas_around(buffers.screen, slot, corners, face, f32(column), f32(row))
            if min(a, b, c) > 0:  # or it is on an edge, to within rounding
                seeds.faces[count], seeds.seen[count] = face, True
                for corner, area in enumerate((a, b, c)):
                    seeds.weights[corner, count] = area / (a + b + c)
                count += 1
    return count


@bare_kernel
def _hide(seeds: _Seeds, count: int, buffers: Buffers, slot: int, corners: np.ndarray) -> None:
    """Mark the points that face away or are covered in one buffer."""
    screen, face_bits = buffers.screen, buffers.face_bits
    view = screen[slot], buffers.keys[slot], buffers.grids[slot, 0], face_bits
    for first in range(0, count, LANES):
        verdicts = _look(view, corners, corners.shape[1], seeds, len(seeds.faces), first)
        for lane in range(LANES):
            seeds.seen[first + lane] &= (verdicts >> lane & 1) > 0
        # Where the four cells around a point disagree, it is near an outline, and the faces in
        # those cells are tested exactly.
        for lane in range(LANES if verdicts >> LANES else 0):
            if (verdicts >> LANES + lane & 1) & seeds.seen[first + lane]:
                x, y = seeds.places[0, lane], seeds.places[1, lane]
                for cell in range(4):
                    key = seeds.covers[cell, lane]
                    face = key & face_bits
                    if key and min(_areas_around(screen, slot, corners, face, x, y)) >= 0:
                        seeds.seen[first + lane] = False


@vectorised
def _look(
    view: list[Any], corners: Memory, faces: Value, seeds: list[Memory], room: Value, first: Value
) -> Integer:
    """The bits of the points that may be seen, and above them, of those that are in doubt."""
    (screen, keys, columns, face_bits), (own_faces, weights, _, places, covers) = view, seeds
    (ax, ay, aw, excess), (bx, by, bw, _), (cx, cy, cw, _) = (
        screen.gather([(corners + faces * k)[own_faces[first + n]] for n in range(LANES)], 4)
        for k in range(3)
    )
    a, b, c = (weights.load(room * k + first) / near for k, near in enumerate((aw, bw, cw)))
    depth = a + b + c
    x, y = (a * ax + b * bx + c * cx) / depth, (a * ay + b * by + c * cy) / depth
    places.store(0, x)
    places.store(LANES, y)
    threshold = (1 / (depth - _DEPTH_TOLERANCE_METRES) - (aw - excess)).reinterpret()
    counts = []
    for cell in range(4):
        key = keys.pick(cell_in_lanes(x.to_int() + cell % 2, y.to_int() + cell // 2, columns))
        covered = (key > threshold) & (key & face_bits).differs_from(own_faces.load(first))
        covers.store(cell * LANES, covered.select(key, 0))
        counts.append(covered.select(key, 0).min(1))
    covering = sum(counts[1:], counts[0])
    possible = ((cx - ax) * (by - ay) > (bx - ax) * (cy - ay)) & (covering < 3)
    return possible.bits() | (possible & (covering > 0)).bits() << LANES


@inlined
def _areas_around(
    screen: np.ndarray, slot: int, corners: np.ndarray, face: int, x: f32, y: f32
) -> tuple[f32, f32, f32]:
    """Unscaled barycentric weights, in space, of the point of a face that is seen at (x, y)."""
    a, b = np.uint32(corners[0, face] >> 2), np.uint32(corners[1, face] >> 2)
    c = np.uint32(corners[2, face] >> 2)
    ax, bx, cx = screen[slot, a, 0] - x, screen[slot, b, 0] - x, screen[slot, c, 0] - x
    ay, by, cy = screen[slot, a, 1] - y, screen[slot, b, 1] - y, screen[slot, c, 1] - y
    return (
        (cx * by - bx * cy) * screen[slot, a, 2],
        (ax * cy - cx * ay) * screen[slot, b, 2],
        (bx * ay - ax * by) * screen[slot, c, 2],
    )


@bare_kernel
def _keep_moving(
    seeds: _Seeds,
    count: int,
    mesh: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    static_deviation: float,
    planar: np.ndarray,
    points: np.ndarray,
) -> int:
    """Fill `points` with the informative tracks of the points still seen; return their number."""
    (paths, corners, window), kept = mesh, 0
    for i in range(count):
        if seeds.seen[i]:
            face, weights = seeds.faces[i], seeds.weights
            vertices = corners[0, face] >> 2, corners[1, face] >> 2, corners[2, face] >> 2
            shares = weights[0, i], weights[1, i], weights[2, i]
            _follow(paths, paths.shape[2], start, vertices, shares, window, planar)
            for step in range(TRACK_STEPS + 1):
                points[kept, step, 0], points[kept, step, 1] = planar[0, step], planar[1, step]
            kept += is_informative(points[kept], static_deviation)
    return kept


@vectorised
def _follow(
    paths: Memory,
    frames: Value,
    start: Value,
    vertices: list[Value],
    weights: list[Value],
    window: Memory,
    planar: Memory,
) -> None:
    """The pixels of one surface point, a frame to a lane. `window` is (12, 16): their matrices."""
    a, b, c = (paths + 3 * frames * vertex + start for vertex in vertices)
    of_a, of_b, of_c = weights
    for step in range(0, TRACK_STEPS + 1, LANES):
        places = (frames * axis + step for axis in range(3))
        x, y, z = (a.load(at) * of_a + b.load(at) * of_b + c.load(at) * of_c for at in places)
        matrix = [window.load((TRACK_STEPS + 1) * entry + step) for entry in range(12)]
        for axis, pixels in enumerate(project_lanes(matrix, x, y, z)[:2]):
            planar.store(axis * (TRACK_STEPS + 1) + step, pixels)
