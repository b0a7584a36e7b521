"""motion-lift: a network that has learnt to tell a body's 3D motion from tracks in any one view."""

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


class _TemporalConv(nn.Module):
    """A residual convolution, written as a matrix product, which CPUs do far sooner."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.norm = dilation, nn.LayerNorm(width)
        self.gather, self.mix = nn.Linear(3 * width, width), nn.Linear(width, width)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        padded = pad(self.norm(states), (0, 0, self.dilation, self.dilation))
        taps = [padded[:, k * self.dilation :][:, : states.shape[1]] for k in range(3)]
        return states + self.mix(relu(self.gather(torch.cat(taps, -1))))


class MotionLift(StoredModel):
    """A network that has learnt from mocap to tell a body's 3D motion from tracks in any view.

    It cuts tracks into moments of an eighth of a second and gives each a state. A clip's
    descriptor joins the states' mean, three trends over time and deviation: 5 x `width` values,
    or 1,280 by default, of length 1. It is all zeros if nothing moves.

    Get one from `pretrained`, `load` or `rnktm_bench.train`. It is a `torch.nn.Module`.

    Parameters
    ----------
    card : LiftCard
        How the model was trained: `training` (the settings), `corpus`, `sequences` and each of
        the `epochs`.

    Attributes
    ----------
    card : LiftCard
        As above.
    profile : VideoProfile
        How `encode` prepares and tracks a video.

    Examples
    --------
    >>> from rnktm_bench import MotionLift
    >>> model = MotionLift.pretrained()
    >>> model.encode("clip.avi").shape
    (1280,)
    >>> states, activity = model.states(model.profile.tracks("clip.avi"))
    >>> states.shape == (len(activity), 256)
    True
    """

    name, profile = "motion-lift", WHOLE_CLIP
    card_type = LiftCard
    card: LiftCard

    def __init__(self, card: LiftCard) -> None:
        super().__init__()
        self.card, width = card, card.training.width
        # Pieces are pooled alone (`glance`), and again with context (`look`). Weights files have
        # these names in them.
        self.piece = nn.Linear(PIECE_FEATURES, 64)
        self.glance, self.look = nn.Linear(64, 96, bias=False), nn.Linear(64, 128, bias=False)
        self.after_glance, self.after_look = nn.Linear(96, width), nn.Linear(128, width)
        self.context = nn.Linear(width, 64)
        self.early = nn.Sequential(*(_TemporalConv(width, dilation) for dilation in (1, 3)))
        later = (_TemporalConv(width, dilation) for dilation in (1, 2, 4, 8))
        self.late = nn.Sequential(*later, nn.LayerNorm(width))
        self.whiten = nn.Linear(width, width).requires_grad_(False)  # set once training is over

    def fingerprint(self) -> str:
        """Identify the weights, as result files do.

        Returns
        -------
        str
            16 hexadecimal digits.
        """
        return str(self.card.weights)

    def forward(self, pieces: torch.Tensor) -> torch.Tensor:
        """Compute the state of each moment, before whitening.

        The pieces are pooled twice: the second time, each knows what the whole body is doing.

        Parameters
        ----------
        pieces : Tensor of shape (clips, moments, 16, 16)
            The 16 features of 16 pieces of tracks in each moment, on the model's device.

        Returns
        -------
        Tensor of shape (clips, moments, width)
        """
        each = self.piece(pieces)
        states = self.early(self.after_glance(self.glance(relu(each)).relu_().sum(2) / PIECES))
        informed = (each + self.context(states)[:, :, None]).relu_()
        return self.late(states + self.after_look(self.look(informed).relu_().sum(2) / PIECES))

    @torch.no_grad()
    def states(self, tracks: Tracks) -> tuple[np.ndarray, np.ndarray]:
        """Compute the whitened state of each moment, from the first movement to the last.

        Parameters
        ----------
        tracks : Tracks
            Of 15 steps at 24 fps, in pixels, as `profile.tracks(video)` gives them.

        Returns
        -------
        states : ndarray of shape (moments, width), float32
            Eight a second; none if nothing moves.
        activity : ndarray of shape (moments,)
            The tracks in each moment, each counted from 0 if still to nearly 1 if fast.
        """
        points = np.ascontiguousarray(tracks.points, np.float32)
        require_finite("tracks' points", points)
        start = tracks.start.astype(np.int32)
        moments = (int(start.max(initial=0)) + TRACK_STEPS + 1) // FRAMES_IN_A_MOMENT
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
