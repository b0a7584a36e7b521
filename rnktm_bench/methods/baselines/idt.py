"""Improved dense trajectories with Fisher vectors (Wang and Schmid, 2013)."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.baselines.fisher import FisherEncoder
from rnktm_bench.methods.per_clip import each, sample_rows
from rnktm_bench.methods.svm import DescriptorSVM, SVMSettings
from rnktm_bench.tracking.appearance import TrackDescriptors
from rnktm_bench.tracking.descriptors import widths
from rnktm_bench.tracking.profile import VideoProfile
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks

_TRACKER = TrackerSettings(improved=True)
_DESCRIPTORS = TrackDescriptors(
    profile=VideoProfile(name="improved-1", shorter_side=(96, 240), gamma=1, tracker=_TRACKER),
    most_tracks=4000,
)
_FEWEST_SAMPLES = 64
_SAMPLES_FOR_A_GAUSSIAN = 8


class IDTSettings(SVMSettings):
    """Each descriptor has a mixture of so many `gaussians`, fitted to so many tracks' `samples`.

    `places` adds where and when each track is among the clip's others, which the paper does not.
    """

    places: bool = True
    gaussians: int = Field(default=256, ge=1, le=4096)
    samples: int = Field(default=40_000, ge=_FEWEST_SAMPLES, le=1_000_000)


class ImprovedTrajectories(DescriptorSVM):
    """A Fisher vector for each of shape, HOG, HOF, MBHx and MBHy."""

    settings: IDTSettings
    features = (_DESCRIPTORS,)

    def learn(self, training: Training) -> None:
        rng = seeded(self.seed, "fisher vectors")
        sample = sample_rows(_rows, training.clips, self.settings.samples, rng)
        if len(sample) < _FEWEST_SAMPLES:  # next to nothing moved in any training clip
            sample = rng.random((_FEWEST_SAMPLES, sample.shape[1]), np.float32)
        gaussians = min(self.settings.gaussians, len(sample) // _SAMPLES_FOR_A_GAUSSIAN)
        places, channels = self._parts(sample)
        self.encoders = [FisherEncoder.fit(rows, places, gaussians, self.seed) for rows in channels]

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        def encode(clip: Clip) -> np.ndarray:
            places, channels = self._parts(_rows(clip))
            pairs = zip(self.encoders, channels, strict=True)
            return np.concatenate(
                [one.encode(rows, places) for one, rows in pairs], dtype=np.float32
            )

        return each(encode, clips, self.workers)

    def _parts(self, rows: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        ends = np.cumsum([3, 2 * TRACK_STEPS, *widths(_TRACKER).values()])
        places, *channels = np.hsplit(rows, ends[:-1])
        return places if self.settings.places else places[:, :0], channels


def _rows(clip: Clip) -> np.ndarray:
    """For each track its x, y and time, its shape, and its four histograms."""
    described = clip.feature(_DESCRIPTORS)
    tracks = Tracks(described["points"], described["start"])
    places = np.column_stack([tracks.points.mean(1), tracks.start])
    if len(places):
        x, y, time = places.std(0) + 1
        places = (places - places.mean(0)) / ((x + y) / 2, (x + y) / 2, time)
    histograms = (described[name] for name in widths(_TRACKER))
    return np.hstack([places, tracks.shapes(), *histograms], dtype=np.float32)
