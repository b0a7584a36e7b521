"""Converting a capture in any axes, units and rest pose to the standard skeleton."""

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.mocap.rig import find_joints
from rnktm_bench.generators.motion import (
    JOINT,
    LIMB_DIRECTIONS,
    UP,
    Motion,
    leg_length,
    midpoint,
    shortest_turn,
    turns_to_rest,
    unit,
)

# Some converters blend from the T-pose into the take over a frame of 30 fps.
_BLEND_SECONDS = 1 / 30
# Beyond this, single precision can no longer tell a body's vertices apart.
_FARTHEST_LEG_LENGTHS = 10_000


def standardise(capture: Capture) -> Motion:
    """The capture's movement at its own rate, without any T-pose that a converter added."""
    joints = find_joints(capture)
    positions, rotations = capture.pose(joints)
    (reference, *_), (reference_rotations, *_) = capture.rest_pose(joints)
    rest_stands = _stands(reference)
    if not rest_stands:  # game rigs lay every bone along one axis and pose the first frame
        reference, reference_rotations = positions[0], rotations[0]
    leg = leg_length(reference)
    limbs = np.array(list(LIMB_DIRECTIONS))
    if not (np.linalg.norm(reference[limbs + 1] - reference[limbs], axis=1) > 1e-6 * leg).all():
        raise InputError("not a humanoid rig: a limb has no length")

    to_body = _body_axes(reference)
    to_world = shortest_turn(_world_up(positions / leg, to_body[1] if rest_stands else None), UP)
    from_rest = (turns_to_rest(reference @ to_body.T) @ to_body @ reference_rotations).mT
    standard = to_world @ rotations @ from_rest
    for side in ("left", "right"):  # captured hands are noisy, so they follow the forearm
        standard[:, JOINT[f"{side}_wrist"]] = standard[:, JOINT[f"{side}_elbow"]]
    motion = Motion(standard, midpoint(positions, "hip") @ to_world.T / leg, capture.fps)
    if not (np.abs(motion.root) < _FARTHEST_LEG_LENGTHS).all():
        raise InputError("the root is impossibly far from the origin for a body of this size")
    return motion[_added_frames(motion) :]


def _stands(joints: np.ndarray) -> bool:
    trunk = unit(midpoint(joints, "shoulder") - midpoint(joints, "hip"))
    legs = unit(midpoint(joints, "hip") - midpoint(joints, "ankle"))
    return bool(trunk @ legs > 0.7)


def _nearest_axis(direction: np.ndarray) -> np.ndarray:
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.copysign(1.0, direction[axis])


def _body_axes(joints: np.ndarray) -> np.ndarray:
    """Rows: the body's left, up and forward directions."""
    up = unit(midpoint(joints, "shoulder") - midpoint(joints, "ankle"))
    if up @ _nearest_axis(up) > 0.95:  # a slight lean is posture, not the rig's axis
        up = _nearest_axis(up)
    forward = unit(np.cross(joints[JOINT["left_hip"]] - joints[JOINT["right_hip"]], up))
    if np.linalg.norm(forward) < 0.99:
        raise InputError("not a humanoid rig: its hips are not side by side")
    return np.array([np.cross(up, forward), up, forward])


def _world_up(positions: np.ndarray, rest_up: np.ndarray | None) -> np.ndarray:
    """The axis that points away from the floor. Positions are in leg lengths."""
    posed_up = _nearest_axis(
        (midpoint(positions, "shoulder") - midpoint(positions, "ankle")).sum(0)
    )
    if rest_up is None:
        return posed_up
    rest_up = _nearest_axis(rest_up)
    # The two differ for someone lying down, and for a rig that its root turns upright.
    # Only the second has its feet at zero along the posed axis and no floor along the other.
    posed_floor, rest_floor = (
        np.mean(np.abs((positions @ up).min(1)) < 0.25) for up in (posed_up, rest_up)
    )
    return posed_up if posed_floor > 0.9 and rest_floor < posed_floor else rest_up


def _added_frames(motion: Motion) -> int:
    """How many leading frames are a calibration pose, or a blend out of one."""
    blend = int(motion.fps * _BLEND_SECONDS + 0.5) + 1
    limbs = motion[: blend + 6].limb_directions()
    steps = np.linalg.norm(np.diff(limbs, axis=0), axis=2).mean(1)
    if len(steps) <= blend:
        return 0
    in_body_axes = limbs[0] @ motion.rotations[0, JOINT["pelvis"]]
    is_t_pose = ((in_body_axes * list(LIMB_DIRECTIONS.values())).sum(1) > 0.95).all()
    sudden = steps[:blend] > 3 * steps[blend:].max() + 0.01
    return int(np.flatnonzero(sudden).max(initial=0 if is_t_pose else -1)) + 1
