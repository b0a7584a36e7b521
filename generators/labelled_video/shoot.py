"""One role in front of calibrated cameras: its frames, and the truth about them."""

from collections.abc import Iterator, Sequence

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.labelled_video.cast import Role
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, unit
from rnktm_bench.generators.renderers.opengl import film
from rnktm_bench.generators.scene.appearance import dress, furnish
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import (
    Camera,
    aim,
    in_camera_frame,
    pose_of,
    position_of,
    project,
)

_FILL = 0.92  # of the picture, by the whole action in its tightest view
_METRES_BEHIND_THE_CAMERAS = 2.0


class Shoot:
    """The body, clothes and room depend on the subject alone, so none gives the action away."""

    def __init__(
        self, role: Role, cameras: Sequence[Camera], size: tuple[int, int], fps: float, seed: int
    ) -> None:
        self.role, self.size, self.fps, self.views = role, size, fps, range(len(cameras))
        rng, bodies = seeded(seed, "appearance", role.subject), list(load_bodies().values())
        self._rest = bodies[rng.integers(len(bodies))]
        self.body = self._rest.perform(role.motion(fps))
        self._clothes = dress(self._rest, rng)
        self._poses = [pose_of(p.astype(float)) for p in aim(cameras, self.body.joints)]

        centre = self.body.joints.mean((0, 1))
        reach = max(np.linalg.norm(position_of(pose) - centre) for pose in self._poses)
        self._room = furnish(centre, float(reach) + _METRES_BEHIND_THE_CAMERAS, rng)
        self._bounds = [self._bounds_at_unit_focus(pose) for pose in self._poses]
        widest = np.abs(self._bounds).reshape(-1, 2).max(0)
        focus = _FILL * (np.array(size) / 2 / widest).min()
        x, y = (np.array(size) - 1) / 2
        self._intrinsics = np.array([[focus, 0, x], [0, focus, y], [0, 0, 1]])

    def frames(self, view: int) -> Iterator[np.ndarray]:
        poses = map(self._corners, self.body.vertices)
        return film(
            self._room, self._clothes, poses, self._intrinsics, self._poses[view], self.size
        )

    def truth(self, view: int) -> dict[str, np.ndarray]:
        pose, joints = self._poses[view], self.body.joints
        arrays = {
            "world_joints": joints,
            "skeleton": in_camera_frame(joints, pose),
            "keypoints": project(joints, self._intrinsics @ pose),
            "boxes": self._bounds[view] * self._intrinsics[0, 0] + np.tile(self.size, 2) / 2,
            "intrinsics": self._intrinsics,
            "rotation": pose[:, :3],
            "translation": pose[:, 3],
            "fps": np.array(self.fps),
        }
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    def kinect_joints(self, view: int, names: Sequence[str]) -> np.ndarray:
        """(frames, names, 3) with y up and x to the sensor's left, as a Kinect gives them."""
        points = dict(zip(JOINTS, self.body.joints.swapaxes(0, 1), strict=True))
        for side in ("left", "right"):
            points[f"{side}_foot"] = self._tip(f"{side}_ankle")
            points[f"{side}_fingers"] = self._tip(f"{side}_wrist")
            points[f"{side}_hand"] = (points[f"{side}_wrist"] + points[f"{side}_fingers"]) / 2
        world = np.stack([points[name] for name in names], 1)
        return in_camera_frame(world, self._poses[view]) * (-1, -1, 1)

    def _tip(self, joint: str) -> np.ndarray:
        """The path of the farthest vertex that follows a joint."""
        distances = np.linalg.norm(self._rest.vertices - self._rest.joints[JOINT[joint]], axis=1)
        follows = self._rest.weights[:, JOINT[joint]] > 0.9
        return self.body.vertices[:, :, (distances * follows).argmax()]

    def _bounds_at_unit_focus(self, pose: np.ndarray) -> np.ndarray:
        outlines = (project(vertices.T, pose) for vertices in self.body.vertices)
        return np.array([(*points.min(0), *points.max(0)) for points in outlines])

    def _corners(self, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        faces = self.body.faces
        corners = vertices.T[faces]
        facing = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals = np.stack([np.bincount(faces.ravel(), axis.repeat(3)) for axis in facing.T], 1)
        return corners.reshape(-1, 3), unit(normals)[faces.ravel()]
