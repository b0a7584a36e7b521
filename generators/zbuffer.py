"""Self-occlusion by a compiled z-buffer, and the tracks of the surface points that it shows."""

import numpy as np

from rnktm_bench.compiled import inlined, kernel
from rnktm_bench.features.tracks import TRACK_STEPS, is_informative

# The buffer follows the body: a cell is this wide at the body's depth.
CELL_METRES = 0.02
_SIDE = 160
_DEPTH_TOLERANCE_METRES = 0.03

f32 = np.float32

# screen (3, vertices): x and y in cells, and 1 / depth. nearness: each cell's 1 / depth, 0 where
# empty. owner: each cell's face. grid: the columns and rows in use.
Buffer = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def visible_points(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    point_faces: np.ndarray,
    point_weights: np.ndarray,
) -> np.ndarray:
    """Which surface points, given as faces and barycentric weights, a camera sees in a frame."""
    return _visible_points(
        vertices, faces.astype(np.uint32), projection, point_faces, point_weights.astype(f32)
    )


def surface_tracks(
    vertices: np.ndarray,
    faces: np.ndarray,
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
    return _surface_tracks(
        vertices, faces.astype(np.uint32), projection, every, cells_per_seed, static_deviation, rng
    )


@kernel
def _visible_points(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    point_faces: np.ndarray,
    point_weights: np.ndarray,
) -> np.ndarray:
    buffer = _new_buffer(vertices.shape[1])
    _draw(vertices, faces, projection, buffer)
    visible = np.empty(len(point_faces), np.bool_)
    for i, face in enumerate(point_faces):
        weights = point_weights[i, 0], point_weights[i, 1], point_weights[i, 2]
        visible[i] = _sees(buffer, faces, face, weights)
    return visible


@kernel
def _surface_tracks(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    every: int,
    cells_per_seed: float,
    static_deviation: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    checks = TRACK_STEPS // every + 1
    ring = [_new_buffer(vertices.shape[2]) for _ in range(checks)]
    points = np.empty((1024, TRACK_STEPS + 1, 2), f32)
    starts = np.empty(1024, np.int32)
    count = 0
    for check, frame in enumerate(range(0, len(vertices), every)):
        _draw(vertices[frame], faces, projection, ring[check % checks])
        start = frame - TRACK_STEPS
        if start < 0:
            continue
        screen, nearness, owner, grid = ring[(check + 1) % checks]
        columns, cells = grid[0], grid[0] * grid[1]
        stratum = 0.0
        while stratum < cells:
            cell = int(stratum + cells_per_seed * rng.random())
            stratum += cells_per_seed
            if cell >= cells or nearness[cell] == 0:
                continue
            face = owner[cell]
            a, b, c = _areas_around(screen, faces, face, f32(cell % columns), f32(cell // columns))
            if min(a, b, c) <= 0:
                continue  # on an edge, to within rounding
            weights = a / (a + b + c), b / (a + b + c), c / (a + b + c)
            for later in range(2, checks + 1):
                if not _sees(ring[(check + later) % checks], faces, face, weights):
                    break
            else:
                if count == len(starts):
                    points, starts = np.concatenate((points, points)), np.append(starts, starts)
                _follow(vertices, start, faces[face], weights, projection, points[count])
                starts[count] = start
                count += is_informative(points[count], static_deviation)
    return points[:count], starts[:count]


@inlined
def _new_buffer(vertex_count: int) -> Buffer:
    return (
        np.empty((3, vertex_count), f32),
        np.empty(_SIDE * _SIDE, f32),
        np.empty(_SIDE * _SIDE, np.int32),
        np.empty(2, np.int64),
    )


@inlined
def _project(p: np.ndarray, x: f32, y: f32, z: f32) -> tuple[f32, f32, f32]:
    nearness = f32(1) / (p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3])
    u = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) * nearness
    v = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) * nearness
    return u, v, nearness


@kernel
def _draw(vertices: np.ndarray, faces: np.ndarray, projection: np.ndarray, buffer: Buffer) -> None:
    """Rasterise the faces that look at the camera. Cell centres are at whole coordinates."""
    screen, nearness, owner, grid = buffer
    _fit_to_grid(vertices, projection, screen, grid)
    xs, ys, ws = screen[0], screen[1], screen[2]
    columns = grid[0]
    nearness[: columns * grid[1]] = 0

    # Most faces look away or fall between cell centres. Listing the others without a branch
    # is faster than mispredicting that branch for each face.
    drawn = np.empty(len(faces), np.uint32)
    count = 0
    for candidate in range(len(faces)):
        a, b, c = faces[candidate, 0], faces[candidate, 1], faces[candidate, 2]
        drawn[count] = candidate
        count += (
            (_area(screen, a, b, c) > 0)
            & (int(min(xs[a], xs[b], xs[c])) != int(max(xs[a], xs[b], xs[c])))
            & (int(min(ys[a], ys[b], ys[c])) != int(max(ys[a], ys[b], ys[c])))
        )
    for face in drawn[:count]:
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        left, right = int(min(xs[a], xs[b], xs[c])) + 1, int(max(xs[a], xs[b], xs[c]))
        top, bottom = int(min(ys[a], ys[b], ys[c])) + 1, int(max(ys[a], ys[b], ys[c]))
        scale = f32(1) / _area(screen, a, b, c)
        b_dx, b_dy = (ys[a] - ys[c]) * scale, (xs[c] - xs[a]) * scale
        c_dx, c_dy = (ys[b] - ys[a]) * scale, (xs[a] - xs[b]) * scale
        xa, ya, wa, to_b, to_c = xs[a], ys[a], ws[a], ws[b] - ws[a], ws[c] - ws[a]
        column, row = left, top
        for _ in range((right - left + 1) * (bottom - top + 1)):
            dx, dy = f32(column) - xa, f32(row) - ya
            of_b, of_c = b_dx * dx + b_dy * dy, c_dx * dx + c_dy * dy
            inside = min(of_b, of_c, f32(1) - of_b - of_c) >= 0
            here = (wa + of_b * to_b + of_c * to_c) * f32(inside)
            cell = np.uint64(row * columns + column)
            owner[cell] += (np.int32(face) - owner[cell]) * (here > nearness[cell])
            nearness[cell] = max(here, nearness[cell])
            row += column == right
            column = left if column == right else column + 1


@kernel
def _fit_to_grid(
    vertices: np.ndarray, projection: np.ndarray, screen: np.ndarray, grid: np.ndarray
) -> None:
    xs, ys, ws = screen[0], screen[1], screen[2]
    p = projection.copy()  # a private copy cannot alias the output, so the loop is vectorised
    for i in range(len(xs)):
        xs[i], ys[i], ws[i] = _project(p, vertices[0, i], vertices[1, i], vertices[2, i])
    left, right, top, bottom, total = xs[0], xs[0], ys[0], ys[0], f32(0)
    for i in range(len(xs)):
        left, right = min(left, xs[i]), max(right, xs[i])
        top, bottom = min(top, ys[i]), max(bottom, ys[i])
        total += ws[i]
    focal = np.sqrt(p[0, 0] ** 2 + p[0, 1] ** 2 + p[0, 2] ** 2)
    cell_pixels = CELL_METRES * focal * total / len(xs)
    scale = f32(1 / max(cell_pixels, max(right - left, bottom - top) / (_SIDE - 3)))
    for i in range(len(xs)):
        xs[i] = (xs[i] - left) * scale + f32(0.5)
        ys[i] = (ys[i] - top) * scale + f32(0.5)
    grid[0], grid[1] = int((right - left) * scale) + 3, int((bottom - top) * scale) + 3


@inlined
def _area(screen: np.ndarray, a: int, b: int, c: int) -> float:
    """Twice a face's area in the picture; negative if it looks away."""
    return (screen[0, c] - screen[0, a]) * (screen[1, b] - screen[1, a]) - (
        screen[0, b] - screen[0, a]
    ) * (screen[1, c] - screen[1, a])


@inlined
def _areas_around(
    screen: np.ndarray, faces: np.ndarray, face: int, x: f32, y: f32
) -> tuple[f32, f32, f32]:
    """Unscaled barycentric weights, in space, of the point of a face that is seen at (x, y)."""
    a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
    ax, bx, cx = screen[0, a] - x, screen[0, b] - x, screen[0, c] - x
    ay, by, cy = screen[1, a] - y, screen[1, b] - y, screen[1, c] - y
    return (
        (cx * by - bx * cy) * screen[2, a],
        (ax * cy - cx * ay) * screen[2, b],
        (bx * ay - ax * by) * screen[2, c],
    )


@inlined
def _sees(buffer: Buffer, faces: np.ndarray, face: int, weights: tuple[f32, f32, f32]) -> bool:
    screen, nearness, owner, grid = buffer
    a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
    if _area(screen, a, b, c) <= 0:
        return False
    of_a, of_b, of_c = (
        weights[0] / screen[2, a],
        weights[1] / screen[2, b],
        weights[2] / screen[2, c],
    )
    depth = of_a + of_b + of_c
    x = (of_a * screen[0, a] + of_b * screen[0, b] + of_c * screen[0, c]) / depth
    y = (of_a * screen[1, a] + of_b * screen[1, b] + of_c * screen[1, c]) / depth

    # Where the four cells around the point disagree, it is near an outline, and the faces in
    # those cells are tested exactly.
    threshold = f32(1) / (depth - f32(_DEPTH_TOLERANCE_METRES))
    covering = 0
    for corner in range(4):
        cell = (int(y) + corner // 2) * grid[0] + int(x) + corner % 2
        if nearness[cell] > threshold and owner[cell] != face:
            covering += 1
            of_a, of_b, of_c = _areas_around(screen, faces, owner[cell], x, y)
            if min(of_a, of_b, of_c) >= 0:
                return False
    return covering < 3


@inlined
def _follow(
    vertices: np.ndarray,
    start: int,
    corners: np.ndarray,
    weights: tuple[f32, f32, f32],
    projection: np.ndarray,
    track: np.ndarray,
) -> None:
    a, b, c = corners[0], corners[1], corners[2]
    of_a, of_b, of_c = weights
    for step in range(len(track)):
        t = start + step
        x = of_a * vertices[t, 0, a] + of_b * vertices[t, 0, b] + of_c * vertices[t, 0, c]
        y = of_a * vertices[t, 1, a] + of_b * vertices[t, 1, b] + of_c * vertices[t, 1, c]
        z = of_a * vertices[t, 2, a] + of_b * vertices[t, 2, b] + of_c * vertices[t, 2, c]
        track[step, 0], track[step, 1], _ = _project(projection, x, y, z)
