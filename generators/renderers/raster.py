"""A coarse z-buffer round one actor in one frame, with whatever of the others falls in it."""

from typing import Any, NamedTuple

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench._support.simd import LANES, Float, Integer, Memory, Value, padded, vectorised
from rnktm_bench.generators.scene.cameras import NEAREST_METRES

# The buffer follows the actor: a cell is this wide at the actor's depth.
CELL_METRES = 0.02

_SIDE = 160
_TILE_COLUMNS, _TILE_ROWS = 4, 2  # the cells of a tile are the lanes of one vector
_FACTS = 12  # that are worked out for each face before it is drawn

Span = tuple[int, int]  # a first vertex, and the one after the last


class Buffers(NamedTuple):
    """Several z-buffers. Cell centres are at whole coordinates."""

    # (buffers, vertices, 4): x and y in cells, nearness (1 / depth), and how much nearer it is
    # than the actor's farthest vertex.
    screen: np.ndarray
    # (buffers, cells), tile by tile: that excess as a float's bits, with the face in the lowest.
    # The largest integer is then the nearest face, and 0 is none.
    keys: np.ndarray
    grids: np.ndarray  # (buffers, 2): the columns and rows in use
    face_bits: int


def corner_table(faces: np.ndarray) -> np.ndarray:
    """(3, faces) places in a screen. Faces that are added to fill a vector have no area."""
    table = np.zeros((3, padded(len(faces))), np.int32)
    table[:, : len(faces)] = 4 * faces.T
    return table


@inlined
def new_buffers(count: int, vertices: int, faces: int) -> Buffers:
    """Empty ones, for a mesh of so many vertices and faces."""
    face_bits = 1
    while face_bits < faces:
        face_bits = 2 * face_bits + 1
    return Buffers(
        np.empty((count, vertices + LANES, 4), np.float32),
        np.empty((count, _SIDE * _SIDE), np.int32),
        np.empty((count, 2), np.int64),
        face_bits,
    )


def cell_in_lanes(column: Any, row: Any, columns: Any) -> Any:
    """A cell's place among the keys, by shifts and masks for tiles of 4 x 2."""
    return (row >> 1) * 2 * columns + (column >> 2) * LANES + (row & 1) * 4 + (column & 3)


cell_at = inlined(cell_in_lanes)


@kernel
def draw(
    vertices: np.ndarray, own: Span, corners: np.ndarray, matrix: np.ndarray, to: Buffers, slot: int
) -> bool:
    """Rasterise the faces that look at the camera, on a grid that fits the `own` vertices.

    Returns False, with nothing drawn, if any of those is behind the camera or too near it.
    """
    screen, keys, face_bits = to.screen[slot], to.keys[slot], to.face_bits
    columns, rows = _fit_to_grid(vertices, own, matrix, screen)
    if not columns:
        return False
    to.grids[slot, 0], to.grids[slot, 1] = columns, rows
    for cell in range(columns * rows):
        keys[cell] = 0

    # Most faces look away or fall between cell centres. Listing the others without a branch
    # is faster than mispredicting that branch for each face.
    count = corners.shape[1]
    facts, drawn = np.empty(count * _FACTS, np.float32), np.empty(count + 1, np.int64)
    spans, listed = facts.view(np.int32), np.uint64(0)
    frame = screen, corners, count, (columns, rows), facts, spans
    if own[1] - own[0] == vertices.shape[1]:
        for first in range(0, count, LANES):
            listed = _list(drawn, listed, first, _set_up_alone(frame, first))
    else:
        for first in range(0, count, LANES):
            listed = _list(drawn, listed, first, _set_up_clipped(frame, first))
    for i in range(listed):
        face, x, y = drawn[i], 0, 0
        at = np.uint64((face & -LANES) * _FACTS + (face & LANES - 1))
        start = spans[at + np.uint64(9 * LANES)]
        last_x, last_y = spans[at + np.uint64(10 * LANES)], spans[at + np.uint64(11 * LANES)]
        while y <= last_y:
            _fill_tile(facts, at, x, y, face, face_bits, keys, start + y * columns + 2 * x)
            x, y = (0, y + _TILE_ROWS) if x == last_x else (x + _TILE_COLUMNS, y)
    return True


@inlined
def _list(drawn: np.ndarray, listed: Any, first: int, wanted: int) -> Any:
    for lane in range(LANES):
        drawn[listed] = first + lane
        listed += np.uint64(wanted >> lane & 1)
    return listed


@inlined
def _fit_to_grid(
    vertices: np.ndarray, own: Span, projection: np.ndarray, screen: np.ndarray
) -> tuple[int, int]:
    count, (start, stop) = vertices.shape[1], own
    assert stop - start >= LANES
    planar = np.empty(3 * count + LANES, np.float32)
    extremes = np.full(6 * LANES, np.inf, np.float32)
    # The last vector overlaps the one before it, so that none is partly empty.
    for first in range(0, count, LANES):
        _project(vertices, count, min(first, count - LANES), projection, planar, extremes)
    if stop - start < count:  # the others are drawn too, but the grid is not fitted to them
        extremes[:] = np.inf
        for first in range(start, stop, LANES):
            _project(vertices, count, min(first, stop - LANES), projection, planar, extremes)
    left, right = _least(extremes, 0), -_least(extremes, 1)
    top, bottom = _least(extremes, 2), -_least(extremes, 3)
    farthest, nearest = _least(extremes, 4), -_least(extremes, 5)
    if not 0 < farthest <= nearest < 1 / NEAREST_METRES:
        return 0, 0
    x, z = projection[0], projection[2]
    centre = x[0] * z[0] + x[1] * z[1] + x[2] * z[2]
    focal = np.sqrt(x[0] ** 2 + x[1] ** 2 + x[2] ** 2 - centre**2)
    cell_pixels = CELL_METRES * focal * (farthest + nearest) / 2
    scale = 1 / max(cell_pixels, max(right - left, bottom - top) / (_SIDE - 3))
    floor = farthest - max(nearest - farthest, 1e-4 * farthest) / 16
    for first in range(0, count, LANES):
        _place(planar, count, min(first, count - LANES), left, top, scale, floor, screen)
    columns, rows = int((right - left) * scale) + 6, int((bottom - top) * scale) + 4
    return columns & -_TILE_COLUMNS, rows & -_TILE_ROWS


def project_lanes(p: Memory | list[Value], x: Value, y: Value, z: Value) -> tuple[Value, ...]:
    """For vectorised code: pixels and nearness, by the 3 x 4 matrix `p`."""
    u, v, depth = (x * p[k] + (y * p[k + 1] + (z * p[k + 2] + p[k + 3])) for k in (0, 4, 8))
    nearness = 1 / depth
    return u * nearness, v * nearness, nearness


@vectorised
def _project(
    vertices: Memory, count: Value, at: Value, projection: Memory, planar: Memory, extremes: Memory
) -> None:
    x, y, z = (vertices.load(count * axis + at) for axis in range(3))
    for axis, value in enumerate(project_lanes(projection, x, y, z)):
        planar.store(count * axis + at, value)
        for place, signed in ((2 * axis * LANES, value), ((2 * axis + 1) * LANES, 0 - value)):
            extremes.store(place, signed.min(extremes.load(place)))


@vectorised
def _least(extremes: Memory, which: Value) -> Float:
    return extremes.load(which * LANES).fold(Value.min).first()


@vectorised
def _place(
    planar: Memory,
    count: Value,
    at: Value,
    left: Value,
    top: Value,
    scale: Value,
    floor: Value,
    screen: Memory,
) -> None:
    x, y, nearness = (planar.load(count * axis + at) for axis in range(3))
    fields = [(x - left) * scale + 0.5, (y - top) * scale + 0.5, nearness, nearness - floor]
    (screen + 4 * at).scatter(range(0, 4 * LANES, 4), fields)


def _set_up(frame: list[Any], first: Value, clip: bool) -> Value:
    """For eight faces: two weights and the nearness as planes, the tiles, and which to draw."""
    screen, corners, count, grid, facts, spans = frame
    (ax, ay, an, aw), (bx, by, bn, bw), (cx, cy, cn, cw) = (
        screen.gather([(corners + count * k + first)[lane] for lane in range(LANES)], 4)
        for k in range(3)
    )
    box = [ax.min(bx).min(cx), ay.min(by).min(cy), ax.max(bx).max(cx), ay.max(by).max(cy)]
    area = (cx - ax) * (by - ay) - (bx - ax) * (cy - ay)
    wanted = area > 0
    if clip:
        box = [edge.max(0).min(cells - 1) for edge, cells in zip(box, grid * 2, strict=True)]
        wanted &= (an.min(bn).min(cn) > 0) & (an.max(bn).max(cn) < 1 / NEAREST_METRES)
    left, top, right, bottom = (edge.to_int() for edge in box)
    left, top = left + 1, top + 1
    wanted &= (left <= right) & (top <= bottom)

    left, top, scale = left & -_TILE_COLUMNS, top & -_TILE_ROWS, 1 / area
    dx, dy = left.to_float() - ax, top.to_float() - ay
    of_b, of_c = [(ay - cy) * scale, (cx - ax) * scale], [(by - ay) * scale, (ax - bx) * scale]
    for plane in (of_b, of_c):
        plane.append(plane[0] * dx + plane[1] * dy)
    for k, fact in enumerate([*of_b, *of_c, bw - aw, cw - aw, aw]):
        facts.store(first * _FACTS + k * LANES, fact)
    tiles = [top * grid[0] + 2 * left, (right - left) & -_TILE_COLUMNS, bottom - top]
    for k, span in enumerate(tiles, 9):
        spans.store(first * _FACTS + k * LANES, span)
    return wanted.bits()


@vectorised
def _set_up_alone(frame: list[Any], first: Value) -> Integer:
    return _set_up(frame, first, clip=False)


@vectorised
def _set_up_clipped(frame: list[Any], first: Value) -> Integer:
    """Other actors may reach beyond the grid, or behind the camera."""
    return _set_up(frame, first, clip=True)


@vectorised
def _fill_tile(
    facts: Memory,
    at: Value,
    x: Value,
    y: Value,
    face: Value,
    face_bits: Value,
    keys: Memory,
    to: Value,
) -> None:
    b_x, b_y, b, c_x, c_y, c, to_b, to_c, nearness = (facts[at + k * LANES] for k in range(9))
    xs = x.constants([lane % _TILE_COLUMNS for lane in range(LANES)]) + x
    ys = y.constants([lane // _TILE_COLUMNS for lane in range(LANES)]) + y
    of_b, of_c = xs * b_x + (ys * b_y + b), xs * c_x + (ys * c_y + c)
    inside = of_b.min(of_c).min(1 - of_b - of_c) >= 0
    key = ((of_b * to_b + (of_c * to_c + nearness)).reinterpret() & (face_bits ^ -1)) | face
    keys.store(to, inside.select(key, 0).max(keys.load(to)))
