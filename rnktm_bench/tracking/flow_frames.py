"""A few frames a second with their flow, for the methods that look at pictures."""

from dataclasses import dataclass

import numpy as np

from rnktm_bench._support.records import Record
from rnktm_bench.tracking.flow import flow_between
from rnktm_bench.tracking.profile import FIXED_CAMERA, VideoProfile
from rnktm_bench.tracking.tracks import TRACK_FPS
from rnktm_bench.video.footage import Footage, at_rate, nearest


@dataclass(frozen=True)
class FlowFrames:
    """Some frames of a video, resized, and the flow from each."""

    numbers: np.ndarray  # of the frames in their video
    frames: np.ndarray  # (sampled, height, width, 3) RGB
    flow: np.ndarray  # (sampled, 2, height, width), in pixels for each 24th of a second


class FlowSampling(Record):
    """Which frames to take, and how to resize them."""

    profile: VideoProfile = FIXED_CAMERA.model_copy(update={"shorter_side": (96, 160)})
    fps: float = 8.0
    most: int = 240  # spread over a longer video

    def of(self, footage: Footage) -> FlowFrames:
        """Decode those frames of a video, and compute their flow."""
        times = footage.times()
        numbers = at_rate(times[: max(1, len(times) - 1)], min(self.fps, footage.fps))
        if len(numbers) > self.most:
            numbers = numbers[np.linspace(0, len(numbers) - 1, self.most).astype(int)]
        later = nearest(times, times[numbers] + 1 / TRACK_FPS).clip(numbers + 1, len(times) - 1)
        wanted, places = np.unique([numbers, later], return_inverse=True)
        frames = np.array(self.profile.frames_at(footage, wanted))
        flow = flow_between(frames, places.T.tolist())
        flow /= np.maximum(TRACK_FPS * (times[later] - times[numbers]), 0.1)[:, None, None, None]
        return FlowFrames(numbers, frames[places[0]], flow)
