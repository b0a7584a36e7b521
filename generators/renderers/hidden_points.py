"""The paper's visibility: back-face culling, then the hidden point removal of Katz et al."""

import numpy as np
from scipy.spatial import ConvexHull

from rnktm_bench.generators.scene.cameras import position_of, project
from rnktm_bench.tracking.tracks import TRACK_STEPS, informative

_RADIUS_OVER_DISTANCE = 1000


def visible_vertices(vertices: np.ndarray, faces: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Which of one frame's vertices (3, n) the camera sees."""
    points = vertices.T - position_of(projection)
    a, b, c = points[faces.T]
    face_normals = np.cross(b - a, c - a).repeat(3, axis=0)
    normals = np.stack([np.bincount(faces.ravel(), n, len(points)) for n in face_normals.T], 1)
    facing = np.flatnonzero((normals * points).sum(1) < 0)

    distance = np.linalg.norm(points[facing], axis=1, keepdims=True)
    flipped = points[facing] * (2 * _RADIUS_OVER_DISTANCE * distance.max() / distance - 1)
    hull = ConvexHull(np.vstack([flipped, np.zeros(3)])).vertices
    visible = np.zeros(len(points), bool)
    visible[facing[hull[hull < len(facing)]]] = True
    return visible


def vertex_tracks(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    every: int,
    static_deviation: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Points and start frames of the mesh vertices that move and stay in sight."""
    visible = np.array([visible_vertices(frame, faces, projection) for frame in vertices[::every]])
    pixels = project(vertices.transpose(2, 0, 1), projection)
    points, starts = [np.empty((0, TRACK_STEPS + 1, 2), np.float32)], [np.empty(0, np.int32)]
    for check, start in enumerate(range(0, len(vertices) - TRACK_STEPS, every)):
        in_sight = visible[check : check + TRACK_STEPS // every + 1].all(0)
        tracks = pixels[in_sight, start : start + TRACK_STEPS + 1]
        points.append(tracks[informative(tracks, static_deviation)])
        starts.append(np.full(len(points[-1]), start, np.int32))
    return np.concatenate(points), np.concatenate(starts)
