"""How recognition runs the tracker, so that tracks from any video resemble the corpus's."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np

from rnktm_bench.tracking.checks import checked_greys
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.tracker import track
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS, Tracks, informative
from rnktm_bench.video.files import open_footage, rate_for
from rnktm_bench.video.footage import Footage

_MAX_ASPECT = 8


class VideoProfile(Feature):
    """A named way to prepare and track video. Result files and cache keys record all of it."""

    kind = "tracks"
    holds_end: ClassVar[bool] = False

    name: str
    shorter_side: tuple[int, int]  # frames are resized into this range, to suit the thresholds
    gamma: float  # below 1 brightens, so that flow finds texture in dark clothes
    tracker: TrackerSettings

    def compute(self, footage: Footage) -> Arrays:
        return vars(self.tracks(footage))

    def tracks(self, video: str | Path | Footage, fps: float | None = None) -> Tracks:
        """Tracks of 15 steps at 24 fps, in the pixels of the resized frames.

        `fps` is the rate of a frame folder that is given by its path.
        """
        if not isinstance(video, Footage):
            video = open_footage(video, rate_for([Path(video)], fps))
        fps, _ = self.tracking_at(video.fps)
        return self.follow(self.reduce(video).grey_frames(fps), fps)

    def follow(self, frames: Iterable[np.ndarray], fps: float) -> Tracks:
        """The same from grey frames, at a rate that `tracking_at` gave."""
        _, settings = self.tracking_at(fps)
        tracks = track(map(self.prepare, checked_greys(frames)), settings, self.holds_end)
        resampled = resample(tracks, fps / TRACK_FPS)
        return resampled[informative(resampled.points, settings.static_deviation)]

    def tracking_at(self, rate: float) -> tuple[float, TrackerSettings]:
        """The rate at which to track a video of this rate, and settings that suit it."""
        # Dropping single frames would put double steps into tracks. Instead every n-th frame is
        # tracked for as long as 15 steps at 24 fps last, and the tracks are then resampled.
        fps = rate / max(1, round(rate / TRACK_FPS))
        steps = max(1, math.ceil(TRACK_STEPS * fps / TRACK_FPS - 1e-6))
        return fps, self.tracker.model_copy(update={"steps": steps})

    def zoom(self, height: int, width: int) -> float:
        """Pixels of the tracks for each pixel of a frame of this size."""
        shorter, longer = sorted((height, width))
        side = min(max(shorter, self.shorter_side[0]), self.shorter_side[1])
        return float(min(side / shorter, _MAX_ASPECT * side / longer))

    def reduce(self, footage: Footage) -> Footage:
        """The decoder shrinks a large frame far sooner than `prepare` can."""
        return footage.reduced(self.shorter_side[1])

    def frames_at(self, footage: Footage, numbers: np.ndarray) -> list[np.ndarray]:
        """Some RGB frames, prepared."""
        return list(map(self.prepare, self.reduce(footage).frames_at(numbers)))

    def prepare(self, frame: np.ndarray) -> np.ndarray:
        """A grey or RGB frame, resized and brightened."""
        zoom = self.zoom(*frame.shape[:2])
        size = [max(1, round(zoom * length)) for length in frame.shape[1::-1]]
        brightened = _brightening(self.gamma)
        if zoom < 1:
            return cv2.LUT(cv2.resize(frame, size, interpolation=cv2.INTER_AREA), brightened)
        return cv2.resize(cv2.LUT(frame, brightened), size, interpolation=cv2.INTER_CUBIC)


RECOGNITION = VideoProfile(
    name="recognition-1",
    shorter_side=(96, 240),
    gamma=0.5,
    tracker=TrackerSettings(grid_step=4, static_deviation=1.0),
)


class WholeClipProfile(VideoProfile):
    """It keeps the tracks that the video's end cuts short, and so all of a very short video's."""

    kind = "whole-tracks"
    holds_end = True


WHOLE_CLIP = WholeClipProfile(name="whole-clip-1", **RECOGNITION.model_dump(exclude={"name"}))


@cache
def _brightening(gamma: float) -> np.ndarray:
    return np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)


def resample(tracks: Tracks, stride: float) -> Tracks:
    """Tracks of 15 steps, each of which spans `stride` steps of the given ones."""
    length = tracks.points.shape[1]
    times = np.arange(TRACK_STEPS + 1) * stride
    weights = np.array([np.interp(times, np.arange(length), row) for row in np.eye(length)]).T
    points = weights.astype(np.float32) @ tracks.points
    return Tracks(points, np.rint(tracks.start / stride).astype(np.int32))
