"""The paper's visibility: back-face culling, then the hidden point removal of Katz et al."""

import numpy as np
from scipy.spatial import ConvexHull

from rnktm_bench.generators.scene.bodies import vertex_normals
from rnktm_bench.generators.scene.cameras import NEAREST_METRES, position_of, project
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks, informative

_RADIUS_OVER_DISTANCE = 1000


def visible_vertices(vertices: np.ndarray, faces: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Which of one frame's vertices (3, n) the camera sees."""
    points = vertices.T - position_of(projection)
    is_ahead, visible = points @ projection[2, :3] > NEAREST_METRES, np.zeros(len(points), bool)
    facing = np.flatnonzero(is_ahead & ((vertex_normals(points, faces) * points).sum(1) < 0))
    if len(facing) < 4:  # too few for a hull
        return visible

    distance = np.linalg.norm(points[facing], axis=1, keepdims=True)
    flipped = points[facing] * (2 * _RADIUS_OVER_DISTANCE * distance.max() / distance - 1)
    hull = ConvexHull(np.vstack([flipped, np.zeros(3)])).vertices
    visible[facing[hull[hull < len(facing)]]] = True
    return visible


def vertex_tracks(
    vertices: np.ndarray, faces: np.ndarray, projections: np.ndarray, every: int, static: float
) -> Tracks:
    """Of the vertices that stay in sight and stray by at least `static` pixels."""
    checked = range(0, len(vertices), every)
    visible = np.array([visible_vertices(vertices[t], faces, projections[t]) for t in checked])
    pixels, parts = project(vertices.mT, projections).swapaxes(0, 1), []
    for check, start in enumerate(range(0, len(vertices) - TRACK_STEPS, every)):
        in_sight = visible[check : check + TRACK_STEPS // every + 1].all(0)
        points = pixels[in_sight, start : start + TRACK_STEPS + 1]
        points = points[informative(points, static)]
        parts.append(Tracks(points, np.full(len(points), start, np.int32)))
    return Tracks.join(parts)
