"""motion-lift: a network that has learnt to tell a body's 3D motion from tracks in any one view."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import nn
from torch.nn.functional import pad, relu

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.methods.motion_lift.moments import PIECE_FEATURES, activity, fill_moments
from rnktm_bench.methods.motion_lift.settings import LiftCard
from rnktm_bench.tracking.checks import require_finite
from rnktm_bench.tracking.profile import WHOLE_CLIP
from rnktm_bench.tracking.tracks import FRAMES_IN_A_MOMENT, TRACK_STEPS, Tracks
from rnktm_bench.training.device import sole_use
from rnktm_bench.training.network import StoredModel

PIECES = 16  # of tracks, in each moment

_DRAWS = 4  # of the pieces, over which a clip's states are averaged
# The weights in a descriptor of the mean, of three trends over time, and of the deviation.
_WEIGHTS = np.array([1.5, 1.2, 0.8, 0.5, 1.5])[:, None]


class _OverTime(nn.Module):
    """A residual convolution, written as a matrix product, which CPUs do far sooner."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach, self.norm = reach, nn.LayerNorm(width)
        self.gather, self.mix = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        padded, count = pad(self.norm(states), (0, 0, self.reach, self.reach)), states.shape[1]
        taps = [padded[:, k * self.reach :][:, :count] for k in range(3)]
        return states + self.mix(relu(self.gather(torch.cat(taps, -1))))


class MotionLift(StoredModel):
    name, profile = "motion-lift", WHOLE_CLIP
    card_type = LiftCard
    card: LiftCard

    def __init__(self, card: LiftCard) -> None:
        super().__init__()
        self.card, width = card, card.training.width
        self.piece = nn.Linear(PIECE_FEATURES, 64)
        self.glance, self.look = nn.Linear(64, 96, bias=False), nn.Linear(64, 128, bias=False)
        self.after_glance, self.after_look = nn.Linear(96, width), nn.Linear(128, width)
        self.context = nn.Linear(width, 64)
        self.early = nn.Sequential(*(_OverTime(width, reach) for reach in (1, 3)))
        later = (_OverTime(width, reach) for reach in (1, 2, 4, 8))
        self.late = nn.Sequential(*later, nn.LayerNorm(width))
        self.whiten = nn.Linear(width, width).requires_grad_(False)  # set once training is over

    @classmethod
    def blank(cls, folder: Path, card: LiftCard) -> Self:
        return cls(card)

    def fingerprint(self) -> str:
        return str(self.card.weights)

    def forward(self, pieces: torch.Tensor) -> torch.Tensor:
        """From (clips, moments, pieces, features) to states (clips, moments, width).

        The pieces are pooled twice: the second time, each knows what the whole body is doing.
        """
        each = self.piece(pieces)
        states = self.early(self.after_glance(self.glance(relu(each)).relu_().sum(2) / PIECES))
        informed = (each + self.context(states)[:, :, None]).relu_()
        return self.late(states + self.after_look(self.look(informed).relu_().sum(2) / PIECES))

    @torch.no_grad()
    def states(self, tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
        """Whitened states (moments, width) from the first movement to the last, and its amount."""
        points = np.ascontiguousarray(tracks.points, np.float32)
        require_finite("tracks' points", points)
        start = tracks.start.astype(np.int32)
        moments = (start.max(initial=0) + TRACK_STEPS + 1) // FRAMES_IN_A_MOMENT
        moving = activity(points, start, moments)[:, 0]
        if not moving.any():
            return np.empty((0, self.card.training.width), np.float32), moving[:0]
        start -= FRAMES_IN_A_MOMENT * int(np.flatnonzero(moving)[0])
        moving, rng = np.trim_zeros(moving), seeded("pieces")
        pieces = np.zeros((_DRAWS, len(moving), PIECES, PIECE_FEATURES), np.float32)
        for draw in pieces:
            fill_moments(points, start, rng.random(len(moving)), draw)
        with sole_use(self.device):
            states = self(torch.from_numpy(pieces).to(self.device)).mean(0)
            return self.whiten(states).cpu().numpy(), moving

    def encode_tracks(self, tracks: Tracks) -> np.ndarray:
        return summarise(*self.states(tracks))


def summarise(states: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The states' mean, trends and deviation, joined and of length 1; zeros if nothing moves.

    Time passes only as things move, so stillness before, after or within an action changes little.
    """
    weights = np.sqrt(moving) / max(np.sqrt(moving).sum(), 1e-12)
    times = 2 * np.cumsum(weights) - weights - 1
    trends = np.polynomial.legendre.legvander(times, 3)[:, 1:] * np.sqrt([3, 5, 7])
    mean = weights @ states
    changes = states - mean
    spread = np.sqrt(weights @ changes**2)
    parts = np.vstack([mean, (trends.T * weights) @ changes, spread - spread.mean()])
    return unit((parts * _WEIGHTS).ravel()).astype(np.float32)
