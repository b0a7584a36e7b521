"""Virtual perspective cameras on a sphere around the action."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench._support.storage import read_json
from rnktm_bench.errors import InputError

MAX_CAMERAS = 2000

# At the point that a camera looks at, a person of 1.7 m is about 100 pixels tall.
PIXELS_PER_METRE = 60.0
_CLEARANCE_METRES = 2.0


class Camera(Record):
    """A fixed camera that looks at the middle of the action. Angles are in degrees."""

    azimuth: float  # 0 looks from +Z, 90 from +X
    zenith: float = Field(ge=0, le=180)  # 0 looks straight down, 90 is level
    roll: float = 0.0  # turns the picture clockwise
    distance: float = Field(default=4.5, gt=0, le=1000)  # metres; more if the action needs room


def cameras_at(*angles: tuple[float, float]) -> tuple[Camera, ...]:
    return tuple(Camera(azimuth=azimuth, zenith=zenith) for azimuth, zenith in angles)


PAPER_CAMERAS = cameras_at(*((a, z) for z in (0, 10, 30, 50, 70, 90) for a in range(0, 360, 20)))
# nCTE's and NKTM's, so far off that they are as good as orthographic.
DISTANT_CAMERAS = tuple(
    Camera(azimuth=a, zenith=z, distance=100) for z in (30, 60, 90) for a in range(0, 360, 60)
)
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
    outward = np.stack(
        [np.sin(zenith) * np.sin(azimuth), np.cos(zenith), np.sin(zenith) * np.cos(azimuth)], 1
    )
    level_right = np.stack([np.cos(azimuth), np.zeros_like(azimuth), -np.sin(azimuth)], 1)
    level_down = np.cross(level_right, outward)
    cos, sin = np.cos(roll)[:, None], np.sin(roll)[:, None]
    focal = (PIXELS_PER_METRE * distance)[:, None]
    right, down = cos * level_right - sin * level_down, sin * level_right + cos * level_down
    linear = np.stack([focal * right, focal * down, -outward], 1)
    position = target + distance[:, None] * outward
    return np.concatenate([linear, -linear @ position[..., None]], 2).astype(np.float32)


def position_of(projection: np.ndarray) -> np.ndarray:
    """Where the camera with this matrix stands."""
    return np.linalg.solve(projection[:, :3].astype(np.float64), -projection[:, 3])


def pose_of(projection: np.ndarray) -> np.ndarray:
    """The rotation and translation (3, 4) from the world to x right, y down and z ahead."""
    return projection / np.linalg.norm(projection[:, :3], axis=1, keepdims=True)


def in_camera_frame(points: np.ndarray, projection: np.ndarray) -> np.ndarray:
    pose = pose_of(projection)
    return points @ pose[:, :3].T + pose[:, 3]


def project(points: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Pixel positions (..., 2) of world points (..., 3)."""
    homogeneous = points @ projection[:, :3].T + projection[:, 3]
    return homogeneous[..., :2] / homogeneous[..., 2:]
