"""Bodies, and skinning them to a motion."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rnktm_bench._support.paths import ASSETS
from rnktm_bench._support.storage import read_arrays
from rnktm_bench.generators.mocap.motion import Motion, chain_joints, leg_length, turns_to_rest, yaw
from rnktm_bench.generators.scene.cylinders import cylinder_mesh

BODIES_FILE = ASSETS / "bodies.safetensors"


@dataclass(frozen=True)
class Actor:
    """A body performing a motion, in metres, with Y up and the floor at zero."""

    body: Body
    vertices: np.ndarray  # (frames, 3, vertices) float32; x, y and z each in a row, for SIMD
    joints: np.ndarray  # (frames, joints, 3) float32

    def placed(self, x: float, z: float, heading: float = 0) -> Actor:
        """Starting with the pelvis above (x, z), and turned from +Z towards +X by some degrees."""
        turn = yaw(np.radians(heading)).astype(np.float32)
        shift = ((x, 0, z) - turn @ self.joints[0, 0] * (1, 0, 1)).astype(np.float32)
        return Actor(self.body, turn @ self.vertices + shift[:, None], self.joints @ turn.T + shift)


@dataclass(frozen=True)
class Body:
    """A closed mesh standing in its own rest pose, facing +Z."""

    name: str
    vertices: np.ndarray  # (vertices, 3)
    joints: np.ndarray  # (joints, 3)
    faces: np.ndarray  # (faces, 3) int32, anticlockwise seen from outside
    weights: np.ndarray  # (vertices, joints); rows sum to 1

    def perform(self, motion: Motion) -> Actor:
        """Linear blend skinning. The body keeps its own proportions."""
        rotations = motion.rotations @ self._turns_to_rest
        root = motion.root * leg_length(self.joints)
        joints = chain_joints(rotations, self.joints) + root[:, None]
        transforms = np.concatenate([rotations, joints[..., None]], axis=3, dtype=np.float32)
        rows = transforms.transpose(0, 2, 1, 3).reshape(3 * len(motion), -1)
        vertices = (rows @ self._weighted_offsets).reshape(len(motion), 3, -1)
        floor = np.quantile(vertices[:, 1].min(1), 0.1).astype(np.float32)
        vertices[:, 1] -= floor
        joints[..., 1] -= floor
        return Actor(self, vertices, joints.astype(np.float32))

    @cached_property
    def _turns_to_rest(self) -> np.ndarray:
        return turns_to_rest(self.joints)

    @cached_property
    def _weighted_offsets(self) -> np.ndarray:
        """(joints x 4, vertices), which turns skinning into one matrix product."""
        offsets = self.vertices[:, None] - self.joints
        homogeneous = np.concatenate([offsets, np.ones_like(offsets[..., :1])], axis=2)
        weighted = homogeneous * self.weights[..., None]
        return weighted.reshape(len(self.vertices), -1).T.astype(np.float32)


@cache
def load_bodies(kind: str = "makehuman") -> dict[str, Body]:
    """The shipped MakeHuman bodies by name, or the one made of cylinders."""
    if kind == "cylinders":
        joints = load_bodies()["male-medium-average"].joints
        vertices, faces, weights = cylinder_mesh(joints)
        return {kind: Body(kind, vertices, joints, faces, weights)}
    arrays = read_arrays(BODIES_FILE)
    names = sorted(key.removesuffix(".joints") for key in arrays if key.endswith(".joints"))
    shared = arrays["faces"], arrays["weights"]
    return {n: Body(n, arrays[f"{n}.vertices"], arrays[f"{n}.joints"], *shared) for n in names}


def random_body(rng: np.random.Generator) -> Body:
    """One of the shipped MakeHuman bodies."""
    bodies = list(load_bodies().values())
    return bodies[rng.integers(len(bodies))]


def face_normals(corners: np.ndarray) -> np.ndarray:
    """Outward vectors (faces, 3) as long as twice the area, for corners (faces, 3, 3)."""
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """For each point (n, 3), the sum of its faces' normals."""
    normals = face_normals(points[faces]).repeat(3, axis=0)
    return np.stack([np.bincount(faces.ravel(), axis, len(points)) for axis in normals.T], 1)
