"""How each of a rig's joints is turned when the body stands in the standard T-pose."""

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.mocap.cmu import is_cmu_skeleton
from rnktm_bench.generators.mocap.motion import (
    ANKLES,
    JOINT,
    JOINTS,
    LEFT,
    LIMB_DIRECTIONS,
    PARENTS,
    UP,
    across,
    leg_length,
    limb_vectors,
    midpoint,
    turns_to_rest,
    unit,
)
from rnktm_bench.generators.mocap.rig import toe_of

_FORWARD = np.cross(LEFT, UP)
_TO_TOES = unit(_FORWARD - 0.58 * UP)  # 30 degrees down; real rigs have 15 to 40
_COS_15, _COS_20 = np.cos(np.radians([15, 20]))
# How far to trust that a joint shares its parent's axes; the movement counts for 1. A forearm can
# be held at any twist for a whole take.
_KINSHIP = {"spine": 0.5, "neck": 0.5, "head": 0.9, "elbow": 1.5, "knee": 0.5}


def neutral_rotations(capture: Capture, joints: list[int]) -> tuple[np.ndarray, np.ndarray | None]:
    """Rotations (joints, 3, 3) from the standard axes to each joint's own, and the rest pose's up.

    The second is None unless the rest pose stands. Game rigs lay every bone along one axis.
    """
    (rest,), (rest_rotations,) = capture.rest_pose(joints)
    if not (_stands(rest) or is_cmu_skeleton(capture.offsets)):
        return _from_bones(capture, joints), None
    to_body = _body_axes(rest)
    return (turns_to_rest(rest @ to_body.T) @ to_body @ rest_rotations).mT, to_body[1]


def _nearest_axis(direction: np.ndarray) -> np.ndarray:
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.copysign(1.0, direction[axis])


def _stands(joints: np.ndarray) -> bool:
    trunk = unit(midpoint(joints, "shoulder") - midpoint(joints, "hip"))
    legs = unit(midpoint(joints, "hip") - midpoint(joints, "ankle"))
    left, limbs = unit(across(joints, "hip")), unit(limb_vectors(joints))
    return bool(
        trunk @ legs > _COS_15
        and unit(across(joints, "shoulder")) @ left > _COS_15
        and (limbs[4:] @ legs < -0.8).all()
        and (limbs[:4] @ trunk < 0.7).all()
        and (limbs[:4] @ left * (1, 1, -1, -1) > -0.5).all()
    )


def _body_axes(joints: np.ndarray) -> np.ndarray:
    """Rows: the body's left, up and forward directions."""
    up = unit(midpoint(joints, "shoulder") - midpoint(joints, "ankle"))
    if up @ _nearest_axis(up) > 0.95:  # a slight lean is posture, not the rig's axis
        up = _nearest_axis(up)
    forward = unit(np.cross(across(joints, "hip"), up))
    if np.linalg.norm(forward) < 0.99:
        raise InputError("not a humanoid rig: its hips are not side by side")
    return np.array([np.cross(up, forward), up, forward])


def _from_bones(capture: Capture, joints: list[int]) -> np.ndarray:
    """Each bone gives its joint one axis, and the movement gives the twist about it.

    Where a rig's bones lie along its joints' axes, the twist is a whole number of right angles.
    Rounding to that makes the result the same whichever frames the take has.
    """
    positions, rotations = capture.pose(joints)
    bones = _bones(capture, joints, positions)

    def own(joint: int, vectors: np.ndarray) -> np.ndarray:
        return unit(np.einsum("fij,fi->j", rotations[:, joint], vectors))

    fixed = [own(j, bones[j]) for j in LIMB_DIRECTIONS] + [own(0, across(positions, "hip"))]
    is_aligned = np.abs(fixed).max(1).min() > 0.995
    neutral = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    for joint, (name, parent) in enumerate(zip(JOINTS, PARENTS, strict=True)):
        if joint and joints[joint] == joints[parent]:
            neutral[joint] = neutral[parent]
            continue
        axis = LIMB_DIRECTIONS.get(joint, UP)
        side = _FORWARD if axis[0] else LEFT
        if name.endswith("ankle") and joint in bones:
            if is_aligned and np.abs(own(joint, bones[joint])).max() < 0.995:
                del bones[joint]  # the joint's axes are level, and the toes are below them
            else:
                axis = _TO_TOES
        above = rotations[:, parent] @ neutral[parent]
        carried = bones.get(joint, above @ axis)
        bone = own(joint, carried)
        kinship = _KINSHIP.get(name.rpartition("_")[2], 0)
        if is_aligned and joint not in bones:
            bone = _nearest_axis(bone + kinship * neutral[parent] @ axis)
        elif is_aligned and joint not in LIMB_DIRECTIONS and np.abs(bone).max() > _COS_20:
            bone = _nearest_axis(bone)
        sides = _swung(above @ side, above @ axis, carried)
        if name in ("pelvis", "chest"):
            sides = across(positions, "hip" if name == "pelvis" else "shoulder")
        elif name.endswith(("hip", "shoulder")):
            hinge = np.cross(carried, bones[joint + 1])
            hinge = np.cross(hinge, carried) if axis[0] else hinge
            # No limb twists half a turn, so there the elbow or knee is overstretched.
            hinge[(unit(hinge) * unit(sides)).sum(1) < -0.7] *= -1
            sides = sides + 40 * hinge * np.linalg.norm(hinge, axis=1, keepdims=True)
        twist = _square_to(bone, own(joint, sides))
        if is_aligned:
            twist += kinship * neutral[parent] @ side * max(bone @ neutral[parent] @ axis, 0)
            twist = _square_to(bone, _nearest_axis(twist))
        if min(bone @ bone, twist @ twist) < 0.99:
            raise InputError(f"not a humanoid rig: cannot tell which way its {name} faces")
        neutral[joint] = _basis(bone, twist) @ _basis(axis, side).T
    return neutral


def _bones(capture: Capture, joints: list[int], positions: np.ndarray) -> dict[int, np.ndarray]:
    """The direction (frames, 3) of each standard joint's bone, for those that have one."""
    bones = dict(zip(LIMB_DIRECTIONS, unit(limb_vectors(positions)).swapaxes(0, 1), strict=True))
    trunk = capture.lineage(joints[JOINT["head"]])
    points, _ = capture.pose(trunk)
    shortest = 0.05 * leg_length(positions[0])
    for name in ("pelvis", "spine", "chest", "neck"):
        joint = JOINT[name]
        start = midpoint(positions, "hip") if name == "pelvis" else positions[:, joint]
        higher = points[:, np.greater(trunk, joints[joint])] - start[:, None]
        for bone in higher.swapaxes(0, 1):
            if np.linalg.norm(bone, axis=1).mean() > shortest:
                bones[joint] = unit(bone)
                break
    bones.setdefault(JOINT["pelvis"], unit(midpoint(positions, "shoulder") - positions[:, 0]))
    for ankle in ANKLES:
        toe = toe_of(capture, joints[ankle])
        foot = unit(capture.pose([toe])[0][:, 0] - positions[:, ankle])
        # Some rigs end the foot straight below the ankle.
        if toe != joints[ankle] and (foot * bones[ankle - 1]).sum(1).mean() < 0.95:
            bones[ankle] = foot
    return bones


def _swung(sides: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Vectors square to a bone, carried along as it swings; shorter the farther it goes."""
    nearness = 1 + (before * after).sum(1, keepdims=True)
    return sides * nearness - (sides * after).sum(1, keepdims=True) * (before + after)


def _square_to(axis: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return unit(direction - (direction @ axis) * axis)


def _basis(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.stack([first, second, np.cross(first, second)], axis=1)
