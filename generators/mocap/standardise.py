"""Converting a capture in any axes, units and rest pose to the standard skeleton."""

import numpy as np

from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.mocap.glitches import mend
from rnktm_bench.generators.mocap.gravity import UP_AXES, find_up
from rnktm_bench.generators.mocap.motion import (
    JOINT,
    LIMB_DIRECTIONS,
    UP,
    Motion,
    leg_length,
    midpoint,
    shortest_turn,
)
from rnktm_bench.generators.mocap.neutral import neutral_rotations
from rnktm_bench.generators.mocap.plausibility import check_limbs, check_root, check_two_legged
from rnktm_bench.generators.mocap.rig import find_joints

# Raise this whenever the same file would give another motion. Caches and resumed runs heed it.
VERSION = 2

# Some converters blend from the T-pose into the take over a frame of 30 fps.
_BLEND_SECONDS = 1 / 30


def standardise(capture: Capture, up: str | None = None) -> Motion:
    """The capture's movement at its own rate, without any T-pose that a converter added.

    `up` is one of UP_AXES: the file's axis that points away from the floor, if it is known.
    """
    sample = capture.sampled()
    joints = find_joints(sample)
    neutral, rest_up = neutral_rotations(sample, joints)
    positions, rotations = capture.pose(joints)
    rotations = rotations @ neutral
    for side in ("left", "right"):  # captured hands are noisy, so they follow the forearm
        rotations[:, JOINT[f"{side}_wrist"]] = rotations[:, JOINT[f"{side}_elbow"]]
    rest = capture.rest_pose(joints)[0][0]
    leg, hips = leg_length(rest), midpoint(positions, "hip")
    motion = Motion(rotations, hips / leg, capture.fps)

    first = _added_frames(motion)
    motion, body = motion[first:], (positions[first:] - hips[first:, None]) / leg
    check_limbs(motion, body)
    motion = mend(motion)
    check_root(motion, body)
    axis = UP_AXES[up] if up else find_up(motion, body, rest_up)
    if rest_up is None:
        check_two_legged(rest, body, axis)
    return motion if np.array_equal(axis, UP) else motion.turned(shortest_turn(axis, UP))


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
