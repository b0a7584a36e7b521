"""One segment in front of calibrated cameras: its frames, and the truth about them."""

from collections.abc import Sequence

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.labelled_video.segments import Segment
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS
from rnktm_bench.generators.renderers.opengl import OpenGLRenderer
from rnktm_bench.generators.scene.bodies import Actor, random_body
from rnktm_bench.generators.scene.cameras import Camera, CameraPath, aim, in_camera_frame, pinhole
from rnktm_bench.generators.scene.scene import Scene

_FILL = 0.92  # of the picture, by the whole action in its tightest view


class Recording:
    """A segment's scene, ready to draw: `frames(view)` yields RGB.

    The body, clothes and room depend on the subject alone, so none gives the action away.
    """

    def __init__(
        self, segment: Segment, cameras: Sequence[Camera], size: tuple[int, int], seed: int
    ) -> None:
        self.segment, self.views = segment, range(len(cameras))
        rng = seeded(seed, "appearance", segment.subject)
        self.actor = random_body(rng).perform(segment.motion())
        self.scene = Scene([self.actor], _framed(self.actor, cameras, size))
        self.frames = OpenGLRenderer(self.scene, rng).render

    def truth(self, view: int) -> dict[str, np.ndarray]:
        """The arrays of a clip's truth file."""
        camera = self.scene.cameras[view]
        arrays = {
            "world_joints": self.actor.joints,
            "skeleton": self.scene.skeleton(view),
            "keypoints": self.scene.keypoints(view),
            "boxes": self.scene.boxes(view),
            "intrinsics": camera.intrinsics,
            "rotation": camera.poses[..., :3],
            "translation": camera.poses[..., 3],
            "fps": np.array(self.segment.fps),
        }
        return {name: array.astype(np.float32) for name, array in arrays.items()}

    def kinect_joints(self, view: int, names: Sequence[str]) -> np.ndarray:
        """(frames, names, 3) with y up and x to the sensor's left, as a Kinect gives them."""
        points = dict(zip(JOINTS, self.actor.joints.swapaxes(0, 1), strict=True))
        for side in ("left", "right"):
            points[f"{side}_foot"] = _tip(self.actor, JOINT[f"{side}_ankle"])
            points[f"{side}_fingers"] = _tip(self.actor, JOINT[f"{side}_wrist"])
            points[f"{side}_hand"] = (points[f"{side}_wrist"] + points[f"{side}_fingers"]) / 2
        world = np.stack([points[name] for name in names], 1)
        return in_camera_frame(world, self.scene.cameras[view].poses) * (-1, -1, 1)


def _framed(actor: Actor, cameras: Sequence[Camera], size: tuple[int, int]) -> list[CameraPath]:
    """Fixed cameras with one focal length, at which the whole action fits every picture."""
    poses = [CameraPath.fixed(matrix).poses for matrix in aim(cameras, actor.joints)]
    trial = Scene([actor], [CameraPath(pose, np.eye(3)) for pose in poses])
    widest = np.abs([trial.boxes(view) - 0.5 for view in range(len(poses))]).reshape(-1, 2).max(0)
    focal = _FILL * (np.array(size) / 2 / widest).min()
    return [CameraPath(pose, pinhole(focal, (np.array(size) - 1) / 2), size) for pose in poses]


def _tip(actor: Actor, joint: int) -> np.ndarray:
    """The path of the farthest vertex that follows a joint."""
    distances = np.linalg.norm(actor.body.vertices - actor.body.joints[joint], axis=1)
    follows = actor.body.weights[:, joint] > 0.9
    return actor.vertices[:, :, np.where(follows, distances, 0).argmax()]
