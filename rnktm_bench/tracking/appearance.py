"""HOG, HOF and MBH along a sample of the tracks that recognition follows."""

from collections.abc import Iterable, Iterator

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.descriptors import describe, widths
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.profile import FIXED_CAMERA, RECOGNITION, VideoProfile, resample
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.tracker import follow
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks
from rnktm_bench.video.footage import Footage


class TrackDescriptors(Feature):
    """A row a track: `points`, `start` among the tracked frames, the pyramid's `level`, and `hog`,
    `hof`, `mbhx` and `mbhy` as bytes, in which 255 stands for 1.
    """

    kind = "descriptors"

    profile: VideoProfile = RECOGNITION
    most_tracks: int = 1000

    def compute(self, footage: Footage) -> Arrays:
        fps, settings = self.profile.tracking_at(footage.fps)
        steps = max(settings.steps, settings.temporal_cells)
        settings = settings.model_copy(update={"steps": steps})
        kept: Arrays = {name: np.empty((0, n), np.uint8) for name, n in widths(settings).items()}
        kept |= vars(Tracks.join([], steps)) | {"level": np.empty(0, np.int64)}
        # The tracks with the lowest random keys are an even sample, however long the video.
        rng, keys = seeded("described tracks"), np.empty(0)
        for rows in self._rows(footage, settings):
            drawn = self._random_keys(len(rows["start"]), rng)
            if not (drawn < (keys[-1] if len(keys) == self.most_tracks else 1)).any():
                continue
            keys = np.concatenate([keys, drawn])
            lowest = np.argsort(keys, kind="stable")[: self.most_tracks]
            keys = keys[lowest]
            rows |= {name: np.rint(255 * rows[name]).astype(np.uint8) for name in widths(settings)}
            kept = {name: np.concatenate([kept[name], rows[name]])[lowest] for name in kept}
        tracks = resample(Tracks(kept["points"], kept["start"]), fps / TRACK_FPS)
        return kept | {"points": tracks.points}

    def _rows(self, footage: Footage, settings: TrackerSettings) -> Iterator[Arrays]:
        """Of the actor's tracks, for each frame in which some may end."""
        for view in self.profile.views(footage):
            steps = follow(self._checked(view.frames, footage), settings)
            for step, described in describe(steps, settings):
                tracks, is_kept = view.placed(step.steadied())
                rows = described | vars(tracks) | {"level": step.level_of}
                yield {name: array[is_kept] for name, array in rows.items()}

    def _checked(self, frames: Iterable[np.ndarray], footage: Footage) -> Iterator[np.ndarray]:
        for grey in frames:
            if min(grey.shape) < self.profile.tracker.patch:
                raise InputError(f"{footage.path}: frames are too narrow for HOG, HOF and MBH")
            yield grey

    def _random_keys(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random(count)


class MomentDescriptors(TrackDescriptors):
    """Every track of some moments, which are the same moments in any view of a scene."""

    kind = "moments"

    profile: VideoProfile = FIXED_CAMERA  # two views are aligned by where their tracks are
    most_tracks: int = 20_000

    def _random_keys(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.full(count, rng.random())
