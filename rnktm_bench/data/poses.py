"""Skeletons in one form, with their place in the picture, whichever dataset they come from."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rnktm_bench.generators.mocap.motion import JOINT
from rnktm_bench.tracking.profile import RECOGNITION
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS, Tracks, informative

_LIMBS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
POSE_JOINTS = ("head", *(f"{side}_{joint}" for side in ("left", "right") for joint in _LIMBS))

_IN_KINECT = [3, 4, 5, 6, 12, 13, 14, 8, 9, 10, 16, 17, 18]  # the same for both generations
_OTHER_SIDE = [0, *range(7, 13), *range(1, 7)]
_CHAINS = (("head", "shoulder", "elbow", "wrist"), ("shoulder", "hip", "knee", "ankle"))
_BONES = [
    *(
        [joint if joint == "head" else f"{side}_{joint}" for joint in bone]
        for side in ("left", "right")
        for chain in _CHAINS
        for bone in pairwise(chain)
    ),
    ["left_shoulder", "right_shoulder"],
    ["left_hip", "right_hip"],
]
_POINTS_ON_A_BONE, _FRAMES_BETWEEN_SEEDS = 5, 3


@dataclass(frozen=True)
class Poses:
    """The `POSE_JOINTS` of each frame. A frame with nobody in it has zeros for `joints`."""

    joints: np.ndarray  # (frames, 13, 3) in metres: x right, y down and z ahead of the camera
    places: np.ndarray  # (frames, 13, 2) as shares of the frame's width and height

    @classmethod
    def of_rendering(cls, truth: dict[str, np.ndarray], size: np.ndarray) -> Poses:
        """From the `skeleton` and `keypoints` of our own bodies, in a frame of this size."""
        rows = [JOINT[name] for name in POSE_JOINTS]
        return cls(truth["skeleton"][:, rows], (truth["keypoints"][:, rows] + 0.5) / size)

    @classmethod
    def of_kinect(
        cls,
        skeleton: np.ndarray,
        size: np.ndarray,
        focal_length: float,
        places: np.ndarray | None = None,
    ) -> Poses:
        """Of the first person in `skeleton`, (frames, joints, 3) or (frames, people, joints, 3).

        `places` has the same joints as shares of the frame. Where it has zeros, or is not given,
        they are projected through a pinhole whose `focal_length` is in widths of the frame.
        """

        def of_person(values: np.ndarray) -> np.ndarray:
            return (values[:, 0] if values.ndim == 4 else values)[:, _IN_KINECT]

        # A Kinect's y is up, and its pictures are mirrored, which puts its x to their right.
        joints = of_person(skeleton) * np.array([1, -1, 1], np.float32)
        pixels = focal_length * size[0] * joints[..., :2] / np.maximum(joints[..., 2:], 0.1)
        projected = pixels / size + 0.5
        if places is None:
            return cls(joints, projected)
        given = of_person(places)
        return cls(joints, np.where(given.any(2, keepdims=True), given, projected))

    def tracks(self, size: np.ndarray, fps: float) -> Tracks:
        """Of points along the limbs and trunk, in frames of this size. None is ever hidden."""
        from scipy.interpolate import CubicSpline

        places = self.places[self.joints.any((1, 2))] * size
        if len(places) < 2:
            return Tracks.join([])
        ends = places[:, [[POSE_JOINTS.index(joint) for joint in bone] for bone in _BONES]]
        points = np.linspace(ends[:, :, 0], ends[:, :, 1], _POINTS_ON_A_BONE, axis=2)
        frames = np.arange(0, len(places) - 1 + 1e-9, fps / TRACK_FPS)
        paths = CubicSpline(range(len(places)), points.reshape(len(places), -1, 2))(frames)
        start = np.arange(
            0, max(1, len(paths) - TRACK_STEPS), _FRAMES_BETWEEN_SEEDS, dtype=np.int32
        )
        steps = np.minimum(start[:, None] + np.arange(TRACK_STEPS + 1), len(paths) - 1)
        cut = paths[steps].swapaxes(1, 2).reshape(-1, TRACK_STEPS + 1, 2).astype(np.float32)
        moving = informative(cut, RECOGNITION.tracker.static_deviation)
        return Tracks(cut, start.repeat(paths.shape[1]))[moving]

    def mirrored(self) -> Poses:
        """As in the mirror image, where a left hand is a right one."""
        joints, places = self.joints[:, _OTHER_SIDE], self.places[:, _OTHER_SIDE]
        return Poses(joints * (-1, 1, 1), places * (-1, 1) + (1, 0))
