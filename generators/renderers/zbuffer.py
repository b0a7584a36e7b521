"""Self-occlusion by a z-buffer, and the tracks of the surface points that it shows."""

from typing import Any, NamedTuple

import numpy as np

from rnktm_bench._support.compiled import bare_kernel, inlined, kernel
from rnktm_bench._support.simd import LANES, Integer, Memory, Value, vectorised
from rnktm_bench.generators.renderers.raster import (
    CELL_METRES,
    Buffers,
    cell_at,
    cell_in_lanes,
    corner_table,
    draw,
    new_buffers,
    project_lanes,
)
from rnktm_bench.generators.scene.bodies import PosedBody
from rnktm_bench.tracking.tracks import TRACK_STEPS, is_informative

_DEPTH_TOLERANCE_METRES = 0.03

f32 = np.float32


class _Spots(NamedTuple):
    """Points on the surface, with room for a vector's worth more."""

    faces: np.ndarray
    weights: np.ndarray  # (3, points)
    seen: np.ndarray
    places: np.ndarray  # of the eight being looked at: x and y in cells
    covers: np.ndarray  # and the keys of the nearer faces in the four cells around each


def visible_points(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    point_faces: np.ndarray,
    point_weights: np.ndarray,
) -> np.ndarray:
    """Which surface points, given as faces and barycentric weights, a camera sees in a frame."""
    shot = np.ascontiguousarray(vertices, f32), corner_table(faces), projection.astype(f32, "C")
    return _visible_points(*shot, point_faces, point_weights)


def surface_tracks(
    body: PosedBody,
    projection: np.ndarray,
    every: int,
    density: float,
    static_deviation: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Points and start frames of the tracks that move and stay in sight.

    Every `every` frames, tracks are seeded evenly over the body's picture, as they would be in
    video: `density` for each frame and square metre. Those same frames are checked for occlusion.
    """
    cells_per_seed = max(1.0, 1 / (density * every * CELL_METRES**2))
    mesh = body.vertices, body.paths, corner_table(body.faces)
    return _surface_tracks(
        *mesh, projection.astype(f32, "C"), every, cells_per_seed, static_deviation, rng
    )


@kernel
def _new_spots(count: int) -> _Spots:
    room = count + LANES
    faces, weights = np.zeros(room, np.int32), np.ones((3, room), f32)
    return _Spots(
        faces,
        weights,
        np.ones(room, np.bool_),
        np.empty((2, LANES), f32),
        np.empty((4, LANES), np.int32),
    )


@kernel
def _visible_points(
    vertices: np.ndarray,
    corners: np.ndarray,
    projection: np.ndarray,
    faces: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    count = len(faces)
    spots = _new_spots(count)
    for i in range(count):
        spots.faces[i] = faces[i]
        for corner in range(3):
            spots.weights[corner, i] = weights[i, corner]
    buffers = new_buffers(1, vertices.shape[1], corners.shape[1])
    draw(vertices, corners, projection, buffers, 0)
    _hide(spots, count, buffers, 0, corners)
    return spots.seen[:count]


@kernel
def _surface_tracks(
    vertices: np.ndarray,
    paths: np.ndarray,
    corners: np.ndarray,
    projection: np.ndarray,
    every: int,
    cells_per_seed: float,
    static_deviation: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    checks = TRACK_STEPS // every + 1
    ring = new_buffers(checks, vertices.shape[2], corners.shape[1])
    spots = _new_spots(int(ring.keys.shape[1] / cells_per_seed) + 1)
    points, starts = np.empty((4096, TRACK_STEPS + 1, 2), f32), np.empty(4096, np.int32)
    planar, count = np.empty((2, TRACK_STEPS + 1), f32), 0
    for check, frame in enumerate(range(0, len(vertices), every)):
        draw(vertices[frame], corners, projection, ring, check % checks)
        start, first = frame - TRACK_STEPS, (check + 1) % checks
        if start < 0:
            continue
        strata = int(np.ceil(ring.grids[first, 0] * ring.grids[first, 1] / cells_per_seed))
        seeds = _seed(rng.random(strata), cells_per_seed, ring, first, corners, spots)
        for later in range(1, checks):
            _hide(spots, seeds, ring, (first + later) % checks, corners)
        while count + seeds > len(starts):
            points, starts = np.concatenate((points, points)), np.concatenate((starts, starts))
        shot = paths, corners, projection, start, static_deviation
        found = _keep_moving(spots, seeds, *shot, planar, points[count:])
        starts[count : count + found] = start
        count += found
    return points[:count], starts[:count]


@bare_kernel
def _seed(
    draws: np.ndarray,
    stratum: float,
    buffers: Buffers,
    slot: int,
    corners: np.ndarray,
    spots: _Spots,
) -> int:
    """Take the surface point under a random cell of each stratum, and return their number."""
    columns, rows, count = buffers.grids[slot, 0], buffers.grids[slot, 1], 0
    for i in range(len(draws)):
        cell = np.uint32((i + draws[i]) * stratum)
        row, column = np.int64(cell // np.uint32(columns)), np.int64(cell % np.uint32(columns))
        key = buffers.keys[slot, cell_at(column, row, columns)] if row < rows else 0
        if key:
            face = key & buffers.face_bits
            a, b, c = _areas_around(buffers.screen, slot, corners, face, f32(column), f32(row))
            if min(a, b, c) > 0:  # or it is on an edge, to within rounding
                spots.faces[count], spots.seen[count] = face, True
                for corner, area in enumerate((a, b, c)):
                    spots.weights[corner, count] = area / (a + b + c)
                count += 1
    return count


@bare_kernel
def _hide(spots: _Spots, count: int, buffers: Buffers, slot: int, corners: np.ndarray) -> None:
    """Mark the points that face away or are covered in one buffer."""
    screen, face_bits = buffers.screen, buffers.face_bits
    view = screen[slot], buffers.keys[slot], buffers.grids[slot, 0], face_bits
    for first in range(0, count, LANES):
        verdicts = _look(view, corners, corners.shape[1], spots, len(spots.faces), first)
        for lane in range(LANES):
            spots.seen[first + lane] &= (verdicts >> lane & 1) > 0
        # Where the four cells around a point disagree, it is near an outline, and the faces in
        # those cells are tested exactly.
        for lane in range(LANES if verdicts >> LANES else 0):
            if (verdicts >> LANES + lane & 1) & spots.seen[first + lane]:
                x, y = spots.places[0, lane], spots.places[1, lane]
                for cell in range(4):
                    key = spots.covers[cell, lane]
                    if (
                        key
                        and min(_areas_around(screen, slot, corners, key & face_bits, x, y)) >= 0
                    ):
                        spots.seen[first + lane] = False


@vectorised
def _look(
    view: list[Any], corners: Memory, faces: Value, spots: list[Memory], room: Value, first: Value
) -> Integer:
    """The bits of the points that may be seen, and above them, of those that are in doubt."""
    (screen, keys, columns, face_bits), (own_faces, weights, _, places, covers) = view, spots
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
    spots: _Spots,
    count: int,
    paths: np.ndarray,
    corners: np.ndarray,
    projection: np.ndarray,
    start: int,
    static_deviation: float,
    planar: np.ndarray,
    points: np.ndarray,
) -> int:
    """Fill `points` with the informative tracks of the points still seen; return their number."""
    kept = 0
    for i in range(count):
        if spots.seen[i]:
            face, weights = spots.faces[i], spots.weights
            vertices = corners[0, face] >> 2, corners[1, face] >> 2, corners[2, face] >> 2
            shares = weights[0, i], weights[1, i], weights[2, i]
            _follow(paths, paths.shape[2], start, vertices, shares, projection, planar)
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
    projection: Memory,
    planar: Memory,
) -> None:
    a, b, c = (paths + 3 * frames * vertex + start for vertex in vertices)
    of_a, of_b, of_c = weights
    for step in range(0, TRACK_STEPS + 1, LANES):
        places = (frames * axis + step for axis in range(3))
        x, y, z = (a.load(at) * of_a + b.load(at) * of_b + c.load(at) * of_c for at in places)
        for axis, pixels in enumerate(project_lanes(projection, x, y, z)[:2]):
            planar.store(axis * (TRACK_STEPS + 1) + step, pixels)
