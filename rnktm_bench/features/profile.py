"""How recognition runs the tracker, so that tracks from any video resemble the corpus's."""

import math
from pathlib import Path

import cv2
import numpy as np

from rnktm_bench.features.settings import TrackerSettings
from rnktm_bench.features.tracker import track
from rnktm_bench.features.tracks import TRACK_FPS, TRACK_STEPS, Tracks, informative
from rnktm_bench.records import Record
from rnktm_bench.video.files import open_footage
from rnktm_bench.video.footage import Footage

_MAX_ASPECT = 8


class VideoProfile(Record):
    """A named way to prepare and track video. Result files and cache keys record all of it."""

    name: str
    shorter_side: tuple[int, int]  # frames are resized into this range, to suit the thresholds
    gamma: float  # below 1 brightens, so that flow finds texture in dark clothes
    tracker: TrackerSettings

    def tracks(self, video: str | Path | Footage) -> Tracks:
        """Tracks of 15 steps at 24 fps, in the pixels of the resized frames."""
        video = video if isinstance(video, Footage) else open_footage(video)
        # Dropping single frames would put double steps into tracks. Instead every n-th frame is
        # tracked for as long as 15 steps at 24 fps last, and the tracks are then resampled.
        fps = video.fps / max(1, round(video.fps / TRACK_FPS))
        stride = fps / TRACK_FPS
        steps = math.ceil(TRACK_STEPS * stride - 1e-6)
        settings = self.tracker.model_copy(update={"steps": steps})
        tracks = track(map(self._prepare, video.grey_frames(fps)), settings)
        resampled = resample(tracks, stride)
        return resampled[informative(resampled.points, settings.static_deviation)]

    def zoom(self, height: int, width: int) -> float:
        """Pixels of the tracks for each pixel of a frame of this size."""
        shorter, longer = sorted((height, width))
        side = np.clip(shorter, *self.shorter_side)
        return float(min(side / shorter, _MAX_ASPECT * side / longer))

    def _prepare(self, grey: np.ndarray) -> np.ndarray:
        zoom = self.zoom(*grey.shape)
        size = [max(1, round(zoom * length)) for length in grey.shape[::-1]]
        brightened = np.rint(255 * np.linspace(0, 1, 256) ** self.gamma).astype(np.uint8)
        if zoom < 1:
            return cv2.LUT(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), brightened)
        return cv2.resize(cv2.LUT(grey, brightened), size, interpolation=cv2.INTER_CUBIC)


RECOGNITION = VideoProfile(
    name="recognition-1",
    shorter_side=(96, 240),
    gamma=0.5,
    tracker=TrackerSettings(grid_step=4, static_deviation=1.0),
)


def resample(tracks: Tracks, stride: float) -> Tracks:
    """Tracks of 15 steps, each of which spans `stride` steps of the given ones."""
    length = tracks.points.shape[1]
    times = np.arange(TRACK_STEPS + 1) * stride
    weights = np.array([np.interp(times, np.arange(length), row) for row in np.eye(length)]).T
    points = weights.astype(np.float32) @ tracks.points
    return Tracks(points, np.rint(tracks.start / stride).astype(np.int32))
