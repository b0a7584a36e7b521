"""What improved trajectories (Wang and Schmid, 2013) add: a homography for each pair of frames."""

import cv2
import numpy as np

from rnktm_bench.tracking.camera import grid_corners, matched, moved, translation

_CELLS = 120
_FEWEST_MATCHES, _FEWEST_INLIERS = 51, 26
_AT_REST, _BORDER = 0.1, 6  # pixels
_CAMERA_MOTION = 1.0  # pixels; a track with no longer step than this has only that


def homography(earlier: np.ndarray, later: np.ndarray) -> np.ndarray | None:
    """(3, 3) from one grey frame's pixels to the next's; None at rest, or if too few agree."""
    corners = grid_corners(earlier, _CELLS)
    if len(corners) < _FEWEST_MATCHES:
        return None
    before, after = matched(earlier, later, corners, corners)
    if len(before) < _FEWEST_MATCHES:
        return None
    matrix, inliers = cv2.findHomography(before, after, cv2.RANSAC, 1.0, maxIters=200)
    if matrix is None or inliers.sum() < _FEWEST_INLIERS:
        return None
    shifts = moved(corners, matrix) - corners
    return matrix if np.hypot(*shifts.T).mean() > _AT_REST else None


def stabilised(earlier: np.ndarray, later: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """The later frame as the earlier camera would see it. Near its edge, it is the earlier one."""
    inner = later[_BORDER:-_BORDER, _BORDER:-_BORDER]
    warp = translation(-_BORDER, -_BORDER) @ camera
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(
        inner, warp, later.shape[::-1], earlier.copy(), flags, cv2.BORDER_TRANSPARENT
    )


def own_steps(points: np.ndarray, cameras: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steps of tracks (tracks, steps + 1, 2) less those of the cameras (steps, 3, 3); and
    a mask of the tracks that move by themselves.
    """
    steps = (moved(points[:, 1:], np.linalg.inv(cameras)) - points[:, :-1]).astype(np.float32)
    return steps, np.square(steps).sum(2).max(1) > _CAMERA_MOTION**2
