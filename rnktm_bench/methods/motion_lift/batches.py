"""Batches for motion-lift: pieces of tracks in two views, and the motion that caused them."""

import numpy as np
import torch

from rnktm_bench.generators.mocap.motion import JOINT, midpoint
from rnktm_bench.methods.motion_lift.clip_set import VIEWS, TrainingClip
from rnktm_bench.methods.motion_lift.moments import PIECE_FEATURES, fill_moments
from rnktm_bench.methods.motion_lift.network import PIECES
from rnktm_bench.methods.motion_lift.settings import LiftSettings
from rnktm_bench.tracking.tracks import FRAMES_IN_A_MOMENT, TRACK_STEPS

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
    heights_above = heights[:, :-1].copy()
    heights_above[..., 1:] -= heights_above[..., :1]  # above the pelvis; its own is from the floor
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


def draw_batch(
    clips: list[TrainingClip], settings: LiftSettings, rng: np.random.Generator, whole: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Pieces (clips x views, moments, pieces, features) and targets (clips, moments, TARGETS).

    They are of a random stretch of each clip, unless `whole`, and are warped at random.
    """
    joints = np.array([joints for joints, _ in clips])
    zeniths, starts, moves = zip(*(view for _, views in clips for view in views), strict=True)
    most = joints.shape[1] - 1
    moments = most if whole else min(most, rng.integers(_FEWEST_MOMENTS, most + 8))
    firsts = rng.integers(most - moments + 1, size=len(clips))
    mirrored = rng.random(len(clips)) < (0.5 if settings.mirror else 0)
    warps = _warps(np.array(zeniths), mirrored.repeat(VIEWS), settings.roll, rng)
    pieces = np.zeros((len(warps), moments, PIECES, PIECE_FEATURES), np.float32)
    for shot, first in enumerate(firsts.repeat(VIEWS)):
        # Torch widens half precision far sooner than NumPy.
        points = torch.from_numpy(moves[shot]).flatten(1).float().numpy() @ warps[shot]
        start = (starts[shot] - FRAMES_IN_A_MOMENT * first).astype(np.int32)
        fill_moments(points.reshape(moves[shot].shape), start, rng.random(moments), pieces[shot])
    joints = joints[np.arange(len(clips))[:, None], firsts[:, None] + np.arange(moments + 1)]
    return pieces, body_motion(joints.astype(np.float32), mirrored)


def _warps(
    zeniths: np.ndarray, mirrored: np.ndarray, rolled: bool, rng: np.random.Generator
) -> np.ndarray:
    """Matrices that add up a track's steps, and mirror, roll and stretch its points."""
    count = len(zeniths)
    any_roll = (zeniths < _STEEP) & (rng.random(count) < 0.8)
    roll = np.where(any_roll, rng.uniform(-180, 180, count), rng.normal(0, _LEVEL_ROLL, count))
    angles = np.radians(roll) if rolled else np.zeros(count)
    cos, sin = np.cos(angles), np.sin(angles)
    warps = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    warps[mirrored, 0] *= -1
    warps *= np.exp(rng.normal(0, _STRETCH, (count, 1, 2)))
    adding = np.triu(np.ones([TRACK_STEPS + 1] * 2))
    both = np.einsum("ab,nij->naibj", adding, warps).astype(np.float32)
    return both.reshape(count, 2 * len(adding), -1)
