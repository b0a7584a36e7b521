"""The standard skeleton that every rig is converted to, and motion on it.

Axes: Y is up. In the rest pose (a T-pose) the body faces +Z and its left is +X.
"""

from dataclasses import dataclass

import numpy as np

JOINT_PARENTS = {
    "pelvis": None,
    "spine": "pelvis",
    "chest": "spine",
    "neck": "chest",
    "head": "neck",
    "left_shoulder": "chest",
    "left_elbow": "left_shoulder",
    "left_wrist": "left_elbow",
    "right_shoulder": "chest",
    "right_elbow": "right_shoulder",
    "right_wrist": "right_elbow",
    "left_hip": "pelvis",
    "left_knee": "left_hip",
    "left_ankle": "left_knee",
    "right_hip": "pelvis",
    "right_knee": "right_hip",
    "right_ankle": "right_knee",
}
JOINTS = tuple(JOINT_PARENTS)
JOINT = {name: index for index, name in enumerate(JOINTS)}
PARENTS = tuple(-1 if parent is None else JOINT[parent] for parent in JOINT_PARENTS.values())
ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]

UP = np.array([0.0, 1.0, 0.0])
LEFT = np.array([1.0, 0.0, 0.0])

# Each limb runs from its joint to the next joint in JOINTS.
LIMB_DIRECTIONS = {
    JOINT[name]: direction
    for names, direction in [
        (("left_shoulder", "left_elbow"), LEFT),
        (("right_shoulder", "right_elbow"), -LEFT),
        (("left_hip", "left_knee", "right_hip", "right_knee"), -UP),
    ]
    for name in names
}


@dataclass(frozen=True)
class Motion:
    """Movement with no body: any body of any size can perform it."""

    rotations: np.ndarray  # (frames, joints, 3, 3): from the rest pose to the world
    root: np.ndarray  # (frames, 3): midpoint of the hips, in leg lengths
    fps: float

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, frames: slice) -> Motion:
        return Motion(self.rotations[frames], self.root[frames], self.fps / abs(frames.step or 1))

    def limb_directions(self) -> np.ndarray:
        """Unit vectors (frames, 8, 3) along the upper arms, forearms, thighs and shins."""
        return np.stack([self.rotations[:, j] @ d for j, d in LIMB_DIRECTIONS.items()], axis=1)

    def facing_forward(self) -> Motion:
        """Turned about the vertical, so that the hips face +Z in the first frame."""
        left = self.rotations[0, JOINT["pelvis"]] @ LEFT
        return self.turned(yaw(-np.arctan2(-left[2], left[0])))

    def turned(self, turn: np.ndarray) -> Motion:
        """The same movement in a world turned by a rotation (3, 3)."""
        return Motion(turn @ self.rotations, self.root @ turn.T, self.fps)

    def steps(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Up to 64 evenly spaced frames, a frame shortly after each, and the seconds between."""
        gap = max(1, round(self.fps / 12))
        gap = min(gap, len(self) - 1)
        frames = np.linspace(0, len(self) - 1 - gap, min(64, len(self) - gap)).astype(int)
        return frames, frames + gap, max(gap, 1) / self.fps

    def bridged(self, is_missing: np.ndarray) -> Motion:
        """With the frames of a mask (frames,) blended from the nearest others."""
        known, missing = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
        places = np.interp(missing, known, np.arange(len(known)))
        rotations, root = self.rotations.copy(), self.root.copy()
        rotations[missing] = _orthonormalised(_interpolate(rotations[known], places))
        for axis in range(3):
            root[missing, axis] = np.interp(missing, known, root[known, axis])
        return Motion(rotations, root, self.fps)

    def length_at(self, fps: float) -> int:
        """How many frames `resampled` gives."""
        return int((len(self) - 1) / self._step(fps)) + 1

    def resampled(self, fps: float) -> Motion:
        """The same movement at the same speed, sampled `fps` times a second."""
        times = np.arange(self.length_at(fps)) * self._step(fps)
        return Motion(
            _orthonormalised(_interpolate(self.rotations, times)),
            _interpolate(self.root, times),
            fps,
        )

    def _step(self, fps: float) -> float:
        step = self.fps / fps
        # Frame times are written with few digits, so a ratio that is nearly whole is whole.
        return round(step) if abs(step - round(step)) < 1e-4 * step else step


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1 along the last axis; zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def yaw(angle: float) -> np.ndarray:
    """The rotation about the vertical that turns +Z towards +X by so many radians."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])


def shortest_turn(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The smallest rotation that takes one direction onto another."""
    from scipy.spatial.transform import Rotation  # slow to import, and encoding needs none

    return Rotation.align_vectors(target, source)[0].as_matrix()


def midpoint(joints: np.ndarray, pair: str) -> np.ndarray:
    """The point between the left and right joint of a pair such as "hip"."""
    return (joints[..., JOINT[f"left_{pair}"], :] + joints[..., JOINT[f"right_{pair}"], :]) / 2


def across(joints: np.ndarray, pair: str) -> np.ndarray:
    """The vector from the right joint to the left one of a pair such as "hip"."""
    return joints[..., JOINT[f"left_{pair}"], :] - joints[..., JOINT[f"right_{pair}"], :]


def limb_vectors(joints: np.ndarray) -> np.ndarray:
    """Vectors (..., 8, 3) along the limbs of LIMB_DIRECTIONS, from positions (..., joints, 3)."""
    starts = np.array(list(LIMB_DIRECTIONS))
    return joints[..., starts + 1, :] - joints[..., starts, :]


def leg_length(joints: np.ndarray) -> float:
    """Thigh plus shin, averaged over both legs."""
    return float(np.linalg.norm(limb_vectors(joints)[4:], axis=1).sum() / 2)


def turns_to_rest(joints: np.ndarray) -> np.ndarray:
    """Rotations (joints, 3, 3) that straighten a body, standing and facing +Z, into the T-pose."""
    turns = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    for joint in range(1, len(JOINTS)):
        turns[joint] = turns[PARENTS[joint]]
        if joint in LIMB_DIRECTIONS:
            limb = turns[joint] @ (joints[joint + 1] - joints[joint])
            turns[joint] = shortest_turn(limb, LIMB_DIRECTIONS[joint]) @ turns[joint]
    return turns


def chain_joints(rotations: np.ndarray, rest_joints: np.ndarray) -> np.ndarray:
    """Joint positions (frames, joints, 3) with the pelvis at the origin."""
    positions = np.zeros((len(rotations), len(JOINTS), 3))
    for joint, parent in enumerate(PARENTS[1:], 1):
        bone = rest_joints[joint] - rest_joints[parent]
        positions[:, joint] = positions[:, parent] + rotations[:, parent] @ bone
    return positions


def root_from_feet(rotations: np.ndarray) -> np.ndarray:
    """The root path that keeps the lower foot still and on the floor."""
    legs = np.zeros((len(JOINTS), 3))
    for side, x in (("left", 0.12), ("right", -0.12)):
        for joint, y in (("hip", 0), ("knee", -0.5), ("ankle", -1)):
            legs[JOINT[f"{side}_{joint}"]] = x, y, 0
    ankles = chain_joints(rotations, legs)[:, ANKLES]
    heights = ankles[..., 1:2]
    load = np.exp((heights.min(1, keepdims=True) - heights) / 0.01)
    load /= load.sum(1, keepdims=True)
    root = -np.cumsum((load * np.diff(ankles, axis=0, prepend=ankles[:1])).sum(1), axis=0)
    root[:, 1] = -(load * heights).sum(1)[:, 0]
    return root


def _interpolate(samples: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Catmull-Rom: straight lines would give slow captures pairs of identical steps."""
    before = np.floor(times).astype(int)
    t = (times - before).reshape(-1, *[1] * (samples.ndim - 1))
    a, b, c, d = (samples[np.clip(before + k, 0, len(samples) - 1)] for k in (-1, 0, 1, 2))
    # Continue the ends in a straight line rather than stopping dead.
    a = np.where(before.reshape(t.shape) == 0, 2 * b - c, a)
    d = np.where(before.reshape(t.shape) >= len(samples) - 2, 2 * c - b, d)
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))


def _orthonormalised(matrices: np.ndarray) -> np.ndarray:
    x = unit(matrices[..., 0])
    z = unit(np.cross(x, matrices[..., 1]))
    return np.stack([x, np.cross(z, x), z], axis=-1)
