"""Finding a rig's limbs by the shape of its tree, whatever the joints are called."""

import math
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.mocap.proportions import misfit

# Fingers, faces and hair add hundreds of branches, but short ones.
_MOST_BRANCHES = 48
_MOST_PAIRS = 24
_MOST_JOINTS_IN_A_LIMB = 14
_WORST_COST = 4.0  # real human rigs cost 0.3 to 2.7


class _Build(NamedTuple):
    """A kind of limb's usual proportions."""

    lower_to_upper: float
    girdle_to_limb: float  # from the spine to the shoulder or hip


_ARM, _LEG = _Build(0.85, 0.4), _Build(1.0, 0.12)


class _Limb(NamedTuple):
    cost: float
    joints: tuple[int, int, int]
    lengths: tuple[float, float, float]  # of the girdle and the two bones


def limbs_by_shape(capture: Capture) -> list[int] | None:
    """Three joints each of two arms and two legs, if the rig has them. Either side may be first.

    A pair of limbs is two like branches of one joint, each with two long, stiff bones.
    """
    positions, _ = capture.pose(range(len(capture.names)))
    branches = [joint for below in capture.children if len(below) > 1 for joint in below]
    branches = sorted(branches, key=lambda joint: -capture.reach[joint])[:_MOST_BRANCHES]
    best, found = _WORST_COST, None
    pairs = (_pairs(capture, positions, branches, build) for build in (_ARM, _LEG))
    for (arm_cost, arms), (leg_cost, legs) in product(*pairs):
        if arm_cost + leg_cost < best and _are_apart(capture, (arms + legs)[::3]):
            cost = arm_cost + leg_cost + misfit(positions[:, arms + legs])[0]
            if capture.fork(arms[0], arms[3]) == capture.fork(legs[0], legs[3]):
                cost += 1.5  # no spine between them, as in a crab
            if cost < best:
                best, found = cost, arms + legs
    return found


def _are_apart(capture: Capture, starts: list[int]) -> bool:
    """Whether the limbs belong to one body, and none grows out of another."""
    return all(capture.fork(*two) not in (-1, *two) for two in combinations(starts, 2))


def _pairs(
    capture: Capture, positions: np.ndarray, branches: list[int], build: _Build
) -> list[tuple[float, list[int]]]:
    """The cost and the six joints of the likeliest pairs of such limbs."""
    limbs = {joint: _limbs(capture, positions, joint, build) for joint in branches}
    pairs = []
    for first, second in combinations(branches, 2):
        if capture.parents[first] == capture.parents[second]:
            for a, b in product(limbs[first], limbs[second]):
                length = sum(a.lengths)
                unlike = math.dist(a.lengths, b.lengths) / length
                cost = (a.cost + b.cost) / 2 + 8 * unlike
                pairs.append((cost - math.log(length), cost, [*a.joints, *b.joints]))
    return [(cost, joints) for _, cost, joints in sorted(pairs)[:_MOST_PAIRS]]


def _limbs(capture: Capture, positions: np.ndarray, branch: int, build: _Build) -> list[_Limb]:
    """The few sets of three joints along a branch that are most like such a limb's."""
    whole = capture.longest_chain(branch)
    # Of joints in one place, the last carries the bone.
    shortest = 1e-3 * capture.reach[branch]
    chain = [
        joint
        for joint, below in zip(whole, [*whole[1:], None], strict=True)
        if below is None or capture.lengths[below] > shortest
    ][:_MOST_JOINTS_IN_A_LIMB]
    bones = np.diff(positions[:, [capture.parents[branch], *chain]], axis=1)
    along = np.linalg.norm(bones, axis=2).mean(0).cumsum().tolist()
    cosines = (unit(bones[:, :-1]) * unit(bones[:, 1:])).sum(2)
    bends = np.arccos(cosines.clip(-1, 1)).mean(0).tolist()
    limbs = []
    for a, b, c in combinations(range(len(chain)), 3):
        upper, lower = along[b] - along[a], along[c] - along[b]
        if min(upper, lower) > 0:
            length = upper + lower
            cost = (
                abs(math.log(lower / upper / build.lower_to_upper))
                + abs(along[a] / length - build.girdle_to_limb) / 2
                + min(max((along[-1] - along[c]) / length - 0.4, 0), 1)  # a hand or foot is short
                + sum(bends[a + 1 : b] + bends[b + 1 : c])  # a twist joint does not bend
            )
            limbs.append(_Limb(cost, (chain[a], chain[b], chain[c]), (along[a], upper, lower)))
    return sorted(limbs)[:3]
