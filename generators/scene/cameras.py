"""Perspective cameras: where they are asked to stand, their paths, and projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench._support.storage import read_json
from rnktm_bench.errors import InputError

# At the point that a camera looks at, a person of 1.7 m is about 100 pixels tall.
PIXELS_PER_METRE = 60.0
NEAREST_METRES = 0.2  # nothing nearer to a camera is drawn
_CLEARANCE_METRES = 2.0


class Camera(Record):
    """A fixed camera that looks at the middle of the action. Y is up.

    Parameters
    ----------
    azimuth : float
        Degrees round the vertical: 0 looks from +Z, and 90 from +X.
    zenith : float
        Degrees from the vertical, 0 to 180: 0 looks straight down, and 90 is level.
    roll : float, default=0.0
        Degrees by which the picture is turned clockwise.
    distance : float, default=4.5
        Metres from the middle of the action, up to 1,000. The camera stands further off if it
        needs to stay 2 m clear of the joints.

    Examples
    --------
    >>> from rnktm_bench import Camera
    >>> Camera(azimuth=90, zenith=70)
    Camera(azimuth=90.0, zenith=70.0, roll=0.0, distance=4.5)
    """

    azimuth: float
    zenith: float = Field(ge=0, le=180)
    roll: float = 0.0
    distance: float = Field(default=4.5, gt=0, le=1000)


@dataclass(frozen=True)
class CameraPath:
    """A calibrated camera for each frame, in OpenCV's convention.

    An array that has no axis for frames holds throughout, as both do for a fixed camera.
    """

    poses: np.ndarray  # ([frames,] 3, 4): from the world to x right, y down and z ahead
    intrinsics: np.ndarray  # ([frames,] 3, 3)
    size: tuple[int, ...] = ()  # width and height; none for a picture without edges

    @classmethod
    def fixed(cls, projection: np.ndarray) -> CameraPath:
        """The camera of one of `aim`'s matrices."""
        matrix = projection.astype(float)
        return cls(pose_of(matrix), np.diag(np.linalg.norm(matrix[:, :3], axis=1)))

    @property
    def projections(self) -> np.ndarray:
        """Matrices ([frames,] 3, 4) for `project`."""
        return self.intrinsics @ self.poses

    @property
    def moves(self) -> bool:
        """Whether there is a pose, or are intrinsics, for each frame."""
        return max(self.poses.ndim, self.intrinsics.ndim) == 3

    def at(self, frame: int) -> CameraPath:
        """The fixed camera that this one is in one frame."""
        poses, intrinsics = (m[frame] if m.ndim == 3 else m for m in (self.poses, self.intrinsics))
        return CameraPath(poses, intrinsics, self.size)


def cameras_at(*angles: tuple[float, float]) -> tuple[Camera, ...]:
    """A camera for each pair of an azimuth and a zenith."""
    return tuple(Camera(azimuth=azimuth, zenith=zenith) for azimuth, zenith in angles)


PAPER_CAMERAS = cameras_at(*((a, z) for z in (0, 10, 30, 50, 70, 90) for a in range(0, 360, 20)))
# As in IXMAS: four round the side and one overhead.
FIVE_CAMERAS = cameras_at((-50, 75), (-5, 80), (45, 55), (100, 75), (20, 10))


def read_cameras(path: Path) -> tuple[Camera, ...]:
    """Cameras from a JSON list such as [{"azimuth": 0, "zenith": 90}]."""
    entries = read_json(path)
    if not (entries and isinstance(entries, list) and all(isinstance(e, dict) for e in entries)):
        raise InputError(f'{path}: expected a list such as [{{"azimuth": 0, "zenith": 90}}]')
    cameras = []
    for number, entry in enumerate(entries, 1):
        try:
            cameras.append(Camera(**{key.strip().lower(): value for key, value in entry.items()}))
        except InputError as error:
            raise InputError(f"{path}: camera {number}: {error}") from None
    return tuple(cameras)


def aim(cameras: Sequence[Camera], joints: np.ndarray) -> np.ndarray:
    """Matrices (cameras, 3, 4) that take [x, y, z, 1] to [u d, v d, d].

    u runs right and v down, in pixels from the picture's centre; d is depth in metres.
    """
    points = joints.reshape(-1, 3).astype(np.float64)
    target = (points.min(0) + points.max(0)) / 2
    reach = np.linalg.norm(points - target, axis=1).max()
    distance = np.maximum([camera.distance for camera in cameras], reach + _CLEARANCE_METRES)
    return looking_at(cameras, target, distance)


def looking_at(cameras: Sequence[Camera], target: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Such matrices for cameras at these distances from a point."""
    azimuth, zenith, roll = np.radians([(c.azimuth, c.zenith, c.roll) for c in cameras]).T

    # Axes from the angles, not from the vertical, which would be singular at zenith 0.
    outward = direction(azimuth, zenith)
    level_right = np.stack([np.cos(azimuth), np.zeros_like(azimuth), -np.sin(azimuth)], 1)
    level_down = np.cross(level_right, outward)
    cos, sin = np.cos(roll)[:, None], np.sin(roll)[:, None]
    focal = (PIXELS_PER_METRE * distance)[:, None]
    right, down = cos * level_right - sin * level_down, sin * level_right + cos * level_down
    linear = np.stack([focal * right, focal * down, -outward], 1)
    position = target + distance[:, None] * outward
    return np.concatenate([linear, -linear @ position[..., None]], 2).astype(np.float32)


def direction(azimuth: np.ndarray, zenith: np.ndarray) -> np.ndarray:
    """Unit vectors (..., 3) towards cameras at these angles, in radians."""
    across = np.sin(zenith)
    return np.stack([across * np.sin(azimuth), np.cos(zenith), across * np.cos(azimuth)], -1)


def pinhole(focal: float, centre: np.ndarray) -> np.ndarray:
    """Intrinsics (3, 3) for a focal length and a principal point in pixels."""
    return np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])


def position_of(matrices: np.ndarray) -> np.ndarray:
    """Where the cameras with these projections or poses (..., 3, 4) stand."""
    return np.linalg.solve(matrices[..., :3].astype(np.float64), -matrices[..., 3:])[..., 0]


def pose_of(projections: np.ndarray) -> np.ndarray:
    """For `aim`'s matrices, those from the world to x right, y down and z ahead, in metres."""
    return projections / np.linalg.norm(projections[..., :3], axis=-1, keepdims=True)


def _transform(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    shift = matrices[:, 3] if matrices.ndim == 2 else matrices[:, None, :, 3]
    return points @ matrices[..., :3].mT + shift


def in_camera_frame(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """World points as for `project`, by poses or `aim`'s matrices: x right, y down, z ahead."""
    return _transform(points, pose_of(matrices))


def project(points: np.ndarray, projections: np.ndarray) -> np.ndarray:
    """Pixels of world points (..., 3) by one matrix, or (frames, n, 3) by one for each frame.

    They are NaN behind the camera.
    """
    homogeneous = _transform(points, projections)
    return homogeneous[..., :2] / np.where(homogeneous[..., 2:] > 0, homogeneous[..., 2:], np.nan)
