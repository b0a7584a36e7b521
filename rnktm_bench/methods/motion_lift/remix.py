"""Short motions cut from takes and recombined.

Motion capture is mostly walking. People who are filmed mostly stand, do something and stand again.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, PARENTS, Motion, root_from_feet
from rnktm_bench.tracking.tracks import TRACK_FPS

FRAMES = 73

_SPEEDS = (0.75, 1.35)
_SHARES = {"as captured": 0.45, "arms": 0.33, "whole body": 0.22}
_BACKWARDS_SHARE = 0.25
_ARMS = [
    [JOINT[f"{side}_{joint}"] for joint in ("shoulder", "elbow", "wrist")]
    for side in ("left", "right")
]


class Remixer:
    """Makes random short motions out of some takes' motions."""

    def __init__(self, motions: Sequence[Motion], rng: np.random.Generator) -> None:
        self.motions, self.rng = motions, rng

    def draw(self) -> Motion:
        """`FRAMES` frames: a stretch as captured, or one eased into from standing."""
        rng, kind = self.rng, self.rng.choice(list(_SHARES), p=list(_SHARES.values()))
        if kind == "as captured":
            motion = self._best_of(int(rng.choice([1, 3, 6])), _acts_in_place)
        elif kind == "arms":
            arms = [_ARMS[0], _ARMS[1], _ARMS[0] + _ARMS[1]][rng.integers(3)]
            motion = self._from_standing(arms, lambda motion: _raises(motion, arms))
        else:
            motion = self._from_standing(list(range(len(JOINTS))), _bends)
        return motion[::-1] if rng.random() < _BACKWARDS_SHARE else motion

    def _best_of(self, count: int, merit: Callable[[Motion], float]) -> Motion:
        """The best of some random stretches, at a random speed."""
        stretches = []
        for index in self.rng.integers(len(self.motions), size=count):
            whole, speed = self.motions[index], np.exp(self.rng.uniform(*np.log(_SPEEDS)))
            length = int(np.ceil((FRAMES - 1) * speed * whole.fps / TRACK_FPS)) + 1
            start = self.rng.integers(max(1, len(whole) - length + 1))
            stretches.append((whole[start : start + length], speed))
        stretch, speed = max(stretches, key=lambda candidate: merit(candidate[0]))
        played = stretch.resampled(TRACK_FPS / speed)
        frames = np.arange(FRAMES).clip(max=len(played) - 1)  # a short take ends in a held pose
        return Motion(played.rotations[frames], played.root[frames], TRACK_FPS)

    def _from_standing(self, joints: list[int], merit: Callable[[Motion], float]) -> Motion:
        """Someone stands; these joints ease into another motion, and mostly out of it again."""
        rng = self.rng
        standing = _local(self._best_of(16, _stands).facing_forward().rotations)
        tries = int(rng.choice([2, 4, 10]))
        acting = _local(self._best_of(tries, merit).facing_forward().rotations)
        still = np.broadcast_to(standing[:1], standing.shape)
        local = _between(still, standing, np.full(FRAMES, rng.uniform(0, 0.8)))
        frames, ramps = np.arange(FRAMES), rng.uniform(6, 28, 2)
        begin = rng.uniform(-4, 14)
        end = rng.uniform(begin + ramps.sum(), FRAMES + 12) if rng.random() < 0.8 else np.inf
        share = np.minimum((frames - begin) / ramps[0], (end - frames) / ramps[1]).clip(0, 1)
        local[:, joints] = _between(local[:, joints], acting[:, joints], share**2 * (3 - 2 * share))
        for joint, parent in enumerate(PARENTS[1:], 1):
            local[:, joint] = local[:, parent] @ local[:, joint]
        return Motion(local, root_from_feet(local), TRACK_FPS)


def _local(rotations: np.ndarray) -> np.ndarray:
    local = rotations.copy()
    local[:, 1:] = rotations[:, PARENTS[1:]].mT @ rotations[:, 1:]
    return local


def _between(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Rotations (frames, joints, 3, 3) a share of the way, which must not jump between frames."""
    turns = Rotation.from_matrix((first.mT @ second).reshape(-1, 3, 3), assume_valid=True).as_quat()
    turns = turns.reshape(*first.shape[:2], 4)
    turns[1:] *= np.cumprod(np.sign((turns[1:] * turns[:-1]).sum(-1, keepdims=True) + 1e-9), 0)
    turns *= np.sign(turns[..., 3:].mean(0) + 1e-9)
    partly = turns * share[:, None, None] + np.outer(1 - share, (0, 0, 0, 1))[:, None]
    return first @ Rotation.from_quat(partly.reshape(-1, 4)).as_matrix().reshape(first.shape)


def _travel(motion: Motion) -> float:
    return float(np.ptp(motion.root[:, ::2], axis=0).max())


def _heights(motion: Motion) -> np.ndarray:
    """(frames, 8): 0 for a limb that hangs, and 2 for one that points up."""
    return motion[::6].limb_directions()[..., 1] + 1


def _acts_in_place(motion: Motion) -> float:
    return min(float(_heights(motion).std(0).max()), 0.3) - 0.2 * _travel(motion)


def _stands(motion: Motion) -> float:
    lean = 1 - motion.rotations[0, JOINT["chest"], 1, 1]
    return -float(
        _heights(motion).mean() + _heights(motion)[0].mean() + lean + 0.2 * _travel(motion)
    )


def _raises(motion: Motion, joints: list[int]) -> float:
    moved = [arm[0] in joints for arm in _ARMS]
    heights = _heights(motion)[:, np.flatnonzero(np.repeat(moved, 2))]
    return float(heights.mean() + heights.std(0).mean())


def _bends(motion: Motion) -> float:
    lean = 1 - motion.rotations[::6, JOINT["chest"], 1, 1]
    return float(_heights(motion)[:, 4:].mean(0).max() + lean.mean() - 0.3 * _travel(motion))
