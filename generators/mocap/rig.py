"""Finding the standard joints in a humanoid rig."""

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import FIRST_ROTATION, Capture
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.mocap.names import joints_named, limbs_by_name
from rnktm_bench.generators.mocap.proportions import misfit
from rnktm_bench.generators.mocap.shape import limbs_by_shape

# How clearly the joints must bend one way, as a sine, to tell the sides with and without names.
_OVERRULES_NAMES, _TELLS_SIDES = 0.15, 0.02
_SHORTEST_SKULL = 0.15  # leg lengths


def find_joints(capture: Capture) -> list[int]:
    """The rig's joint for each of JOINTS. Names are used where they give a person's limbs."""
    limbs = limbs_by_name(capture)
    fault = misfit(capture.pose(limbs)[0])[1] if limbs else "it has no person's two arms and legs"
    is_named = fault is None
    if not is_named:
        limbs = limbs_by_shape(capture)
    if limbs is None:
        raise InputError(f"not a humanoid rig: {fault}")
    limbs = _left_first(capture, limbs, is_named)

    chest, pelvis = capture.fork(limbs[0], limbs[3]), capture.fork(limbs[6], limbs[9])
    if min(chest, pelvis) < 0:
        raise InputError("not a humanoid rig: its left and right sides are not joined")
    spine = _between(capture, pelvis, chest) or [chest]
    head = _head(capture, chest, limbs)
    neck = _between(capture, chest, head) or [chest]
    return [pelvis, spine[len(spine) // 2], chest, neck[len(neck) // 2], head, *limbs]


def toe_of(capture: Capture, ankle: int) -> int:
    """The first joint of the foot that is away from the ankle, or else the ankle."""
    chain = capture.longest_chain(ankle)[1:]
    shortest = 0.05 * capture.lengths[ankle]
    return next((joint for joint in chain if capture.lengths[joint] > shortest), ankle)


def _between(capture: Capture, lower: int, upper: int) -> list[int]:
    below = capture.lineage(lower)
    return [joint for joint in capture.lineage(upper)[:-1] if joint not in below]


def _left_first(capture: Capture, limbs: list[int], is_named: bool) -> list[int]:
    """Knees bend backwards, and toes and forearms point forwards. Mirrored takes keep old names."""
    positions, _ = capture.pose([*limbs, toe_of(capture, limbs[8]), toe_of(capture, limbs[11])])
    joints = positions[:, :12].reshape(-1, 4, 3, 3)
    shoulders, hips = (unit(joints[:, i, 0] - joints[:, i + 1, 0]) for i in (0, 2))
    arms = [limbs[:3], limbs[3:6]]
    if (shoulders * hips).sum() < 0:
        arms.reverse()
    upper, lower = unit(np.diff(joints, axis=2)).transpose(2, 0, 1, 3)
    hinges = np.cross(upper, lower)
    feet = np.cross(unit(positions[:, 12:] - joints[:, 2:, 2]), lower[:, 2:])
    leftness = ((hinges[:, 2:] + feet - 0.3 * hinges[:, :2]) * hips[:, None]).sum(2).mean()
    if not is_named and abs(leftness) < _TELLS_SIDES:
        raise InputError("cannot tell left from right; name the limbs, such as LeftArm or arm_l")
    if leftness > (-_OVERRULES_NAMES if is_named else 0):
        return arms[0] + arms[1] + limbs[6:]
    return arms[1] + arms[0] + limbs[9:] + limbs[6:9]


def _head(capture: Capture, chest: int, limbs: list[int]) -> int:
    """The joint that turns the skull, or the chest if there is none."""
    to_limbs = {joint for start in limbs[::3] for joint in capture.lineage(start)}
    for joint in joints_named(capture, "head"):
        if joint not in to_limbs and capture.fork(joint, limbs[0]) in capture.lineage(chest)[1:]:
            return joint
    necks = [joint for joint in capture.children[chest] if joint not in to_limbs]
    if not necks:
        return chest
    # The neck is the branch that leads farthest from the hips; the face branches from the head.
    chains = [_unbranched(capture, neck) for neck in necks]
    positions, _ = capture.pose([limbs[6], limbs[9], *(chain[-1] for chain in chains)])
    heights = np.linalg.norm(positions[:, 2:] - positions[:, :2].mean(1, keepdims=True), axis=2)
    chain = chains[heights.mean(0).argmax()]
    leg = np.linalg.norm(np.diff(capture.rest_pose(limbs[6:9])[0], axis=1), axis=2).sum()
    while len(chain) > 1 and _is_tip(capture, chain, leg):
        chain.pop()
    return chain[-1]


def _unbranched(capture: Capture, joint: int) -> list[int]:
    chain = [joint]
    while len(capture.children[chain[-1]]) == 1:
        chain += capture.children[chain[-1]]
    return chain


def _is_tip(capture: Capture, chain: list[int], leg: float) -> bool:
    """Whether a chain's last joint only marks the top of the head."""
    joints, kinds, columns = capture.channels.T
    angles = capture.values[:, columns[(joints == chain[-1]) & (kinds >= FIRST_ROTATION)]]
    is_far = len(chain) > 2 and capture.lengths[chain[-1]] > _SHORTEST_SKULL * leg
    return not angles.size or (is_far and np.ptp(angles, axis=0).max() < 0.1)
