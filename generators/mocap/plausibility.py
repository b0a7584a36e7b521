"""Refusing movement that is not a person's.

`body` is always (frames, joints, 3): the rig's own joints, in leg lengths from the root.
"""

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.glitches import FASTEST
from rnktm_bench.generators.mocap.motion import (
    ANKLES,
    JOINT,
    Motion,
    leg_length,
    limb_vectors,
    midpoint,
    unit,
)

# Beyond this, single precision can no longer tell a body's vertices apart.
_FARTHEST_LEG_LENGTHS = 10_000
_SCALES = np.geomspace(1e-4, 1e4, 81)  # a tenth of a decade apart, with 1 in the middle
_SLOWEST_SLIDE = 0.3  # leg lengths a second; keyframed feet shuffle that much
_LONGEST_ARM = 0.78  # leg lengths; people's rigs have 0.53 to 0.67


def check_limbs(motion: Motion, body: np.ndarray) -> None:
    """Only rotations are passed on to a body, so they must account for where the limbs are."""
    frames = slice(None, None, len(motion) // 16 + 1)
    cosines = (motion[frames].limb_directions() * unit(limb_vectors(body[frames]))).sum(2)
    if cosines.mean(0).min() < 0.9:
        raise InputError("its limbs are posed by position channels; export joint rotations")


def check_root(motion: Motion, body: np.ndarray) -> None:
    """The root must travel as a person can, and in the units of the bones."""
    now, later, seconds = motion.steps()
    moves = (body[later] - body[now]) / seconds
    # Position channels move the rig's pelvis, which need not be midway between the hips.
    travel = (motion.root[later] - motion.root[now]) / seconds + moves[:, JOINT["pelvis"]]
    feet = moves[:, ANKLES] - moves[:, [JOINT["pelvis"]]]
    # How fast the stiller foot would slide if the root's travel were scaled.
    squares = (
        np.multiply.outer(_SCALES**2, (travel**2).sum(1))[..., None]
        + np.multiply.outer(2 * _SCALES, np.einsum("fk,fjk->fj", travel, feet))
        + (feet**2).sum(2)
    )
    slides = np.sqrt(np.minimum(squares[..., 0], squares[..., 1]).clip(0)).mean(1)
    scale, as_written, in_place = _SCALES[slides.argmin()], slides[len(_SCALES) // 2], slides[0]
    plants_feet = slides.min() + 0.03 < 0.6 * min(as_written, in_place)
    # Someone who stands gives little to go by, but a root in a much smaller unit flings them about.
    is_flung = as_written > max(1, 10 * in_place, 2 * np.linalg.norm(travel.mean(0)))
    magnifies_sway = is_flung and slides.min() < 0.9 * in_place
    if as_written > _SLOWEST_SLIDE and not 0.45 < scale < 2.2 and (plants_feet or magnifies_sway):
        raise InputError(
            f"the root moves {1 / scale:.2g} times as far as the feet carry it; "
            "is it in other units than the bones?"
        )
    if (speed := np.median(np.linalg.norm(travel, axis=1))) > FASTEST:
        raise InputError(
            f"the root travels {speed:.0f} leg lengths a second; is it in other units than the "
            "bones, or is the rate wrong?"
        )
    if not (np.abs(motion.root) < _FARTHEST_LEG_LENGTHS).all():
        raise InputError("the root is impossibly far from the origin for a body of this size")


def check_two_legged(rest: np.ndarray, body: np.ndarray, up: np.ndarray) -> None:
    """For a rig whose rest pose (joints, 3) does not stand.

    A person crawls on the knees, or on hands and feet for a while and then stands.
    """
    trunk, arms, _ = (part @ up for part in _trunk_and_limbs(body))
    hips = (midpoint(body, "hip") - midpoint(body, "ankle")) @ up  # 0.5 for someone who kneels
    on_all_fours = (np.abs(trunk) < 0.5) & (arms > 0.6) & (hips > 0.62)
    never_stands = on_all_fours.mean() > 0.8 and trunk.max() < 0.7
    trunk, arms, legs = _trunk_and_limbs(rest)
    rests_on_all_fours = arms @ legs > 0.7 and max(abs(trunk @ arms), abs(trunk @ legs)) < 0.5
    arm = np.linalg.norm(limb_vectors(rest)[:4], axis=1).sum() / 2
    has_forelegs = arm > _LONGEST_ARM * leg_length(rest)
    if never_stands or (on_all_fours.mean() > 0.2 and (rests_on_all_fours or has_forelegs)):
        raise InputError("not a person: it goes on four legs, and its rest pose does not stand")


def _trunk_and_limbs(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The directions up the trunk, the arms and the legs."""
    hips, shoulders = midpoint(joints, "hip"), midpoint(joints, "shoulder")
    wrists, ankles = midpoint(joints, "wrist"), midpoint(joints, "ankle")
    return unit(shoulders - hips), unit(shoulders - wrists), unit(hips - ankles)
