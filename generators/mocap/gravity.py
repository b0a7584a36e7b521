"""Telling which way is up in a file, which neither BVH nor AMC records."""

from typing import NamedTuple

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.motion import (
    ANKLES,
    JOINT,
    UP,
    Motion,
    across,
    limb_vectors,
    midpoint,
    unit,
)

UP_AXES = {
    f"{sign}{name}": direction * axis
    for sign, direction in (("", 1), ("-", -1))
    for name, axis in zip("xyz", np.eye(3), strict=True)
}
_AXES = np.array(list(UP_AXES.values()))

# Every score is a log of odds. What a file's conventions add is small beside what a body on its
# feet shows, so they settle only takes of lying, swimming or hanging.
_USUAL_AXES = np.array([0, 1, 0.5, 0, 0, 0])
_REST_POSE, _FLOOR_AT_ZERO, _TILTED = 3.5, 4.5, -2.8
_LEAST_LEAD = 0.5
_POOR, _CLEAR = -2.5, 4.0  # support; the true axis has less in 1% and 5% of CMU's takes
_CLEAR_LEAD = 8.5
_LEAST_TILT = np.cos(np.radians(12))  # anything less may be posture
_AGREEMENT = np.cos(np.radians(20))


class _Poses(NamedTuple):
    """Some frames of a take, in leg lengths."""

    points: np.ndarray  # (frames, joints, 3)
    velocities: np.ndarray  # the same, a second
    soles: np.ndarray  # (frames, 2, 3): the direction that is up when each foot is flat

    def centre(self) -> np.ndarray:
        """Roughly that of mass."""
        hips, shoulders, knees = (midpoint(self.points, p) for p in ("hip", "shoulder", "knee"))
        return (4 * hips + 3 * shoulders + 2 * knees) / 9


def find_up(motion: Motion, body: np.ndarray, rest_up: np.ndarray | None) -> np.ndarray:
    """The direction (3,) that points away from the floor, for a motion still in its file's axes.

    `body` is (frames, joints, 3), in leg lengths from the root. `rest_up` is the direction in
    which the rig's rest pose stands, if it does.
    """
    now, later, seconds = motion.steps()
    points = body[now] + motion.root[now, None]
    velocities = (body[later] + motion.root[later, None] - points) / seconds
    poses = _Poses(points, velocities, motion.rotations[now[:, None], ANKLES] @ UP)

    # For each axis, the share of frames in which the body is on a floor at zero.
    lowest, hips = (points @ _AXES.T).min(1), motion.root[now] @ _AXES.T
    at_zero = np.mean((np.abs(lowest - 0.1) < 0.2) & (hips > 0.08), axis=0)
    support, conventions = _support(poses, _AXES), _USUAL_AXES.copy()
    if rest_up is not None:
        conventions[(_AXES @ rest_up).argmax()] += _REST_POSE
    usual = conventions.argmax()
    if _lies_at_zero(poses, _AXES[usual]) and at_zero[support.argmax()] < 0.5:
        return _AXES[usual]
    scores = support + conventions + _FLOOR_AT_ZERO * at_zero
    if (tilted := _tilted_floor(poses)) is not None:
        score = _support(poses, tilted[None])[0] + conventions[(_AXES @ tilted).argmax()] + _TILTED
        if score > scores.max():
            return tilted
    return _AXES[_choose(scores, support, at_zero, int(usual))]


def _choose(scores: np.ndarray, support: np.ndarray, at_zero: np.ndarray, usual: int) -> int:
    """The axis with the best score, unless that rests on too little. Each array is (axes,)."""
    second, best = np.argsort(scores)[-2:].tolist()
    lead, floor_lead = support[best] - support, at_zero[best] - at_zero
    if best == usual:
        if lead[second] < 1 and support[second] > _POOR and floor_lead[second] < -0.6:
            return second  # the movement fits both, and a floor at zero is seldom chance
    elif support[best] < _CLEAR and lead[usual] < _CLEAR_LEAD:
        # The movement alone is too weak to overrule the conventions, so the floor must decide.
        if abs(floor_lead[usual]) < 0.5:
            raise _ambiguous(usual, best)
        return best if floor_lead[usual] > 0 else usual
    if scores[best] - scores[second] < _LEAST_LEAD:
        raise _ambiguous(best, second)
    return best


def _ambiguous(*axes: int) -> InputError:
    first, second = (list(UP_AXES)[axis] for axis in axes)
    return InputError(f"cannot tell whether {first} or {second} is up; give --up")


def _support(poses: _Poses, ups: np.ndarray) -> np.ndarray:
    """How well a floor below each direction (n, 3) would explain the poses, wherever zero is.

    The weights are those of a logistic regression on CMU's takes, whole and trimmed.
    """
    points, velocities, soles = poses
    heights = points @ ups.T
    lowest = heights.min(1)
    contact = np.exp(-(((heights - lowest[:, None]) / 0.15) ** 2))  # (frames, joints, n)
    speeds = np.linalg.norm(velocities, axis=2)
    contact_speed = (np.einsum("fjn,fj->fn", contact, speeds) / contact.sum(1)).mean(0)

    is_flat = np.exp((soles @ ups.T - 1) / 0.1)
    is_level = np.exp(-((velocities[:, ANKLES] @ ups.T / 0.3) ** 2))
    on_a_foot = (contact[:, ANKLES] * is_flat * is_level).max(1)
    hips, ankles, shoulders = (midpoint(points, pair) for pair in ("hip", "ankle", "shoulder"))
    upper_arms = unit(limb_vectors(points)[:, [0, 2]])
    return (
        2.3 * on_a_foot.mean(0)
        + 3.2 * on_a_foot.max(0)
        + 2.2 * (unit(hips - ankles) @ ups.T).mean(0)
        + 2.2 * (unit(shoulders - hips) @ ups.T).max(0)
        - 2.6 * (upper_arms @ ups.T).mean((0, 1))
        - 5.6 * (poses.centre() @ ups.T - lowest).mean(0)
        - 3.2 * (contact_speed + 0.02) / (speeds.mean() + 0.05)
        - 1.4 * np.log(np.abs(lowest - lowest.mean(0)).mean(0) + 0.02)  # the floor's drift
        - 4.1 * contact[:, JOINT["head"]].mean(0)
        - 5.5 * np.abs(unit(across(points, "hip")) @ ups.T).mean(0)
    )


def _lies_at_zero(poses: _Poses, up: np.ndarray) -> bool:
    """Whether the trunk stays on a floor at zero, and does not sway or walk over a planted foot.

    A keyframed figure lies as stiffly as it stands, so its pose cannot tell the two apart.
    """
    trunk = poses.points[:, [JOINT["pelvis"], JOINT["chest"]]] @ up
    if ((trunk > 0.04) & (trunk < 0.28)).mean() < 0.9:
        return False
    for moves in (poses.velocities, poses.points - poses.points.mean(0)):
        stiller_foot = np.linalg.norm(moves[:, ANKLES], axis=2).min(1).mean()
        if np.linalg.norm(midpoint(moves, "hip"), axis=1).mean() > 1.4 * stiller_foot + 1e-4:
            return False
    return True


def _tilted_floor(poses: _Poses) -> np.ndarray | None:
    """Up, if the soles and the body's balance agree on a direction that is none of the axes."""
    weights = 1 / (np.linalg.norm(poses.velocities[:, ANKLES], axis=2) + 0.1) ** 2
    weights /= weights.sum()  # the stiller a foot, the likelier it bears weight
    feet = poses.points[:, ANKLES]
    soles = unit(np.einsum("fj,fjk->k", weights, poses.soles))
    balance = unit((poses.centre() - feet.mean(1)).sum(0))
    if soles @ balance < _AGREEMENT:
        return None
    # The plane through the footprints, which the balance settles where they span little.
    prints = (feet - np.einsum("fj,fjk->k", weights, feet)).reshape(-1, 3)
    scatter = prints.T * weights.ravel() @ prints - 0.03 * np.outer(balance, balance)
    up = np.linalg.eigh(scatter).eigenvectors[:, 0]
    up *= np.sign(up @ balance)
    return up if (np.array([up, balance]) @ _AXES.T).max() < _LEAST_TILT else None
