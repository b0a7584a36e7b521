"""Whether anything moves in a video. Tracks cannot say: noise and compression make some too."""

import cv2
import numpy as np

from rnktm_bench.tracking.framing import Framing, exposure
from rnktm_bench.video.footage import Footage

_FPS, _SIDE = 8, 64
_CHANGED_PIXELS = 8
_MOST_GAIN = 3  # for dark video; with more, a change of one grey level would count
# In units of the noise. Still scenes stayed under 6, and IXMAS's development clips passed 13.
_LEAST_CHANGE = 8
_NOISE_FLOOR, _MOST_NOISE = 0.5, 2.0  # grey levels; more is the whole picture moving


def is_still(footage: Footage) -> bool:
    """Whether every frame looks like the first but for noise and exposure."""
    frames = map(_small, footage.reduced(_SIDE).grey_frames(min(_FPS, footage.fps)))
    first = next(frames)
    gain = min(exposure(first, Framing()), _MOST_GAIN)
    for frame in frames:
        exposed = np.minimum(first * frame.mean() / max(first.mean(), 1), 255)
        change = gain * np.sort(abs(frame - exposed), axis=None)
        noise = min(change[len(change) // 2], _MOST_NOISE) + _NOISE_FLOOR
        if change[-_CHANGED_PIXELS:][0] > _LEAST_CHANGE * noise:
            return False
    return True


def _small(grey: np.ndarray) -> np.ndarray:
    zoom = min(1, _SIDE / min(grey.shape))
    size = [round(zoom * length) for length in grey.shape[::-1]]
    small = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (0, 0), 1)
