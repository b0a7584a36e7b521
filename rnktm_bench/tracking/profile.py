"""How recognition runs the tracker, so that tracks from any video resemble the corpus's."""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from operator import not_
from pathlib import Path
from typing import ClassVar, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from rnktm_bench.tracking.checks import checked_greys
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.framing import Framing, Window, exposure, windows
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.survey import survey
from rnktm_bench.tracking.tracker import track
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS, Tracks, informative
from rnktm_bench.video.files import open_footage, rate_for
from rnktm_bench.video.footage import Footage, at_rate

_MAX_ASPECT = 8


class View(NamedTuple):
    """Grey frames that are ready for the tracker, and the window that they show, if any."""

    frames: Iterable[np.ndarray]
    fps: float
    window: Window | None = None

    def placed(self, tracks: Tracks) -> tuple[Tracks, np.ndarray]:
        """Tracks of these frames as the whole video's, and a mask of those that are the actor's."""
        return (
            self.window.on_ground(tracks) if self.window else (tracks, np.ones(len(tracks), bool))
        )


class VideoProfile(Feature):
    """A named way to prepare and track video. Result files and cache keys record all of it."""

    kind = "tracks"
    holds_end: ClassVar[bool] = False

    name: str
    shorter_side: tuple[int, int]  # frames are resized into this range, to suit the thresholds
    gamma: float  # below 1 brightens, so that flow finds texture in dark clothes
    tracker: TrackerSettings
    # None tracks whole frames as they are. It is then not recorded, as in earlier results.
    framing: Framing | None = Field(default=None, exclude_if=not_)

    def compute(self, footage: Footage) -> Arrays:
        return vars(self.tracks(footage))

    def tracks(self, video: str | Path | Footage, fps: float | None = None) -> Tracks:
        """Tracks of 15 steps at 24 fps, in the pixels of the resized frames.

        `fps` is the rate of a frame folder that is given by its path.
        """
        if not isinstance(video, Footage):
            video = open_footage(video, rate_for([Path(video)], fps))
        return Tracks.join([self.follow_view(view) for view in self.views(video)])

    def views(self, footage: Footage) -> Iterator[View]:
        """What is to be tracked: a window for each stretch of action, or else the whole video."""
        fps, settings = self.tracking_at(footage.fps)
        numbers, reduced = at_rate(footage.times(), fps), self.reduce(footage)
        frames = reduced.grey_frames_at(numbers)
        first = next(frames)
        frames = chain([first], frames)
        if not self.framing:
            yield View(map(self.prepare, frames), fps)
        elif min(first.shape) < self.shorter_side[0]:  # already a crop, with no background to go by
            (middle,) = reduced.grey_frames_at([numbers[len(numbers) // 2]])
            gain = exposure(middle, self.framing)
            yield View((self.prepare(frame, gain) for frame in frames), fps)
        else:
            seen = survey(map(self._shrunk, frames), len(numbers), fps)
            for window in windows(seen, self.framing, settings.steps):
                yield View(self._through(window, footage, numbers), fps, window)

    def follow_view(self, view: View) -> Tracks:
        """The actor's tracks in one view, in the pixels and the time of the whole video."""
        _, settings = self.tracking_at(view.fps)
        tracks = track(view.frames, settings, self.holds_end)
        placed, kept = view.placed(tracks)
        stride = view.fps / TRACK_FPS
        kept &= informative(resample(tracks, stride).points, settings.static_deviation)
        return resample(placed[kept], stride)

    def follow(self, frames: Iterable[np.ndarray], fps: float) -> Tracks:
        """The tracks of whole grey frames, at a rate that `tracking_at` gave."""
        return self.follow_view(View(map(self.prepare, checked_greys(frames)), fps))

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

    def prepare(self, frame: np.ndarray, gain: float = 1) -> np.ndarray:
        """A whole grey or RGB frame, resized and brightened."""
        zoom = self.zoom(*frame.shape[:2])
        if zoom < 1:
            return self._brightened(self._shrunk(frame), gain)
        return cv2.resize(
            self._brightened(frame, gain), _size(frame, zoom), interpolation=cv2.INTER_CUBIC
        )

    def _shrunk(self, frame: np.ndarray) -> np.ndarray:
        size = _size(frame, self.zoom(*frame.shape[:2]))
        return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)

    def _brightened(self, frame: np.ndarray, gain: float) -> np.ndarray:
        return cv2.LUT(frame, _tones(self.gamma, gain))

    def _through(
        self, window: Window, footage: Footage, numbers: np.ndarray
    ) -> Iterator[np.ndarray]:
        """From the video's own pixels, where the window is larger than the survey saw it."""
        sharp = footage.reduced(math.ceil(window.zoom * window.picture.min()))
        frames = sharp.grey_frames_at(numbers[window.frames.start :][: len(window.gains)])
        for row, (frame, gain) in enumerate(zip(frames, window.gains, strict=True)):
            yield window.cut(self._brightened(frame, gain), row)


FIXED_CAMERA = VideoProfile(
    name="recognition-1",
    shorter_side=(96, 240),
    gamma=0.5,
    tracker=TrackerSettings(grid_step=4, static_deviation=1.0),
)
RECOGNITION = FIXED_CAMERA.model_copy(update={"name": "recognition-2", "framing": Framing()})


class WholeClipProfile(VideoProfile):
    """It keeps the tracks that the video's end cuts short, and so all of a very short video's."""

    kind = "whole-tracks"
    holds_end = True


WHOLE_CLIP = WholeClipProfile(name="whole-clip-2", **RECOGNITION.model_dump(exclude={"name"}))


@lru_cache
def _tones(gamma: float, gain: float) -> np.ndarray:
    return np.rint(255 * (gain * np.linspace(0, 1, 256)).clip(max=1) ** gamma).astype(np.uint8)


def _size(frame: np.ndarray, zoom: float) -> list[int]:
    return [max(1, round(zoom * length)) for length in frame.shape[1::-1]]


def resample(tracks: Tracks, stride: float) -> Tracks:
    """Tracks of 15 steps, each of which spans `stride` steps of the given ones."""
    length = tracks.points.shape[1]
    times = np.arange(TRACK_STEPS + 1) * stride
    weights = np.array([np.interp(times, np.arange(length), row) for row in np.eye(length)]).T
    points = weights.astype(np.float32) @ tracks.points
    return Tracks(points, np.rint(tracks.start / stride).astype(np.int32))
