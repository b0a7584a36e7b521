"""Batches for motion-lift: pieces of tracks in two views, and the motion that caused them."""

import numpy as np
import torch

from rnktm_bench.generators.mocap.motion import JOINT, midpoint
from rnktm_bench.methods.motion_lift.clip_set import VIEWS, Clips
from rnktm_bench.methods.motion_lift.moments import PIECE_FEATURES, fill_moments
from rnktm_bench.methods.motion_lift.network import PIECES
from rnktm_bench.methods.motion_lift.settings import LiftSettings
from rnktm_bench.tracking.tracks import FRAMES_IN_A_MOMENT

_PAIRED = ("shoulder", "elbow", "wrist", "knee", "ankle")
_NAMES = ("pelvis", "head", *(f"{side}_{joint}" for side in ("left", "right") for joint in _PAIRED))
_OTHER_SIDE = [0, 1, *range(7, 12), *range(2, 7)]
_WEIGHTS = np.array([1, 1, *[0.6, 1.2, 1.8, 0.8, 1] * 2])[:, None]  # arms tell most actions apart
TARGETS = 6 * len(_NAMES) + 3

_FEWEST_MOMENTS = 10
_STEEP, _LEVEL_ROLL = 40, 7  # degrees. A steep camera may have any roll.
_STRETCH = 0.08


def body_motion(joints: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """(clips, moments, TARGETS) from joints at the moments' ends, the same for any camera.

    Joints' places and velocities are in a frame that stands on the floor below the pelvis and
    turns with the body. Then come the rate of turning, and the turn since the clip's middle.
    """
    across = sum(
        joints[:, :, JOINT[f"left_{pair}"]] - midpoint(joints, pair) for pair in ("hip", "shoulder")
    )
    left = np.exp(1j * np.arctan2(across[..., 2], across[..., 0]))  # type: ignore[index]
    chosen = joints[:, :, [JOINT[name] for name in _NAMES]]
    flat, heights = chosen[..., 0] + 1j * chosen[..., 2], chosen[..., 1]
    facing = left.conj()[:, :-1, None]
    places, steps = (flat - flat[:, :, :1])[:, :-1] * facing, np.diff(flat, axis=1) * facing
    heights_above = heights[:, :-1] - heights[:, :-1, :1] * (np.arange(len(_NAMES)) > 0)
    place = 3 * np.stack([places.real, heights_above, places.imag], -1)
    velocity = 8 * np.stack([steps.real, np.diff(heights, axis=1), steps.imag], -1)
    velocity *= 1.5 / np.sqrt(np.linalg.norm(velocity, axis=-1, keepdims=True) + 0.1)
    motion = np.concatenate([place, velocity], -1)
    motion[mirrored] = motion[mirrored][:, :, _OTHER_SIDE] * (-1, 1, 1, -1, 1, 1)
    left[mirrored] = left[mirrored].conj()
    turned = left[:, :-1] * left[:, left.shape[1] // 2, None].conj()
    turns = np.stack(
        [8 * np.angle(left[:, 1:] * left[:, :-1].conj()), turned.real, turned.imag], -1
    )
    motion = (motion * _WEIGHTS).reshape(*turned.shape, -1)
    return np.concatenate([motion, turns], -1, dtype=np.float32)


class Batches:
    def __init__(self, clips: Clips, settings: LiftSettings) -> None:
        self.clips, self.settings = clips, settings
        self._ends = np.concatenate([[0], np.cumsum(clips.counts)])
        self._moves = torch.from_numpy(clips.moves)

    def __len__(self) -> int:
        return len(self.clips)

    def draw(
        self, rows: np.ndarray, rng: np.random.Generator, whole: bool = False
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Pieces (clips x views, moments, pieces, features) and targets, of a random stretch."""
        clips, settings = self.clips, self.settings
        most = clips.joints.shape[1] - 1
        moments = most if whole else min(most, rng.integers(_FEWEST_MOMENTS, most + 8))
        firsts = rng.integers(most - moments + 1, size=len(rows))
        mirrored = (rng.random(len(rows)) < 0.5) & settings.mirror
        pieces = np.zeros((VIEWS * len(rows), moments, PIECES, PIECE_FEATURES), np.float32)
        shots = (VIEWS * rows[:, None] + np.arange(VIEWS)).ravel()
        warps = self._warps(clips.zeniths[shots], mirrored.repeat(VIEWS), rng)
        for shot, warp, first, out in zip(shots, warps, firsts.repeat(VIEWS), pieces, strict=True):
            own = slice(*self._ends[shot : shot + 2])
            points = self._moves[own].flatten(1).float().numpy() @ warp
            start = (clips.start[own] - FRAMES_IN_A_MOMENT * first).astype(np.int32)
            fill_moments(
                points.reshape(-1, *clips.moves.shape[1:]), start, rng.random(moments), out
            )
        joints = clips.joints[rows[:, None], firsts[:, None] + np.arange(moments + 1)]
        targets = body_motion(joints.astype(np.float32), mirrored)
        return torch.from_numpy(pieces), torch.from_numpy(targets)

    def _warps(
        self, zeniths: np.ndarray, mirrored: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Matrices that add up a track's steps, and mirror, roll and stretch its points."""
        count = len(zeniths)
        any_roll = (zeniths < _STEEP) & (rng.random(count) < 0.8)
        roll = np.where(any_roll, rng.uniform(-180, 180, count), rng.normal(0, _LEVEL_ROLL, count))
        cos, sin = (f(np.radians(roll) * self.settings.roll) for f in (np.cos, np.sin))
        warps = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
        warps[mirrored, 0] *= -1
        warps *= np.exp(rng.normal(0, _STRETCH, (count, 1, 2)))
        adding = np.triu(np.ones([self.clips.moves.shape[1]] * 2))
        both = np.einsum("ab,nij->naibj", adding, warps).astype(np.float32)
        return both.reshape(count, 2 * len(adding), -1)
