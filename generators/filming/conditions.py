"""One performance, pasted into a scene and filmed under a named condition."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from rnktm_bench._support.storage import seeded
from rnktm_bench.generators.filming.backgrounds import background, dead_leaves
from rnktm_bench.generators.filming.bystander import with_walker
from rnktm_bench.video.encode import write_video
from rnktm_bench.video.footage import Footage

# Raise this whenever a condition would give other pixels. Results are ranked only within one.
FILMING_VERSION = 1
CONDITIONS = (
    *("still", "hand-held", "pan", "zoom", "small"),
    *("bystander", "partly-hidden", "dark", "10-fps", "heavy-compression"),
)

_SIZE, _SIZE_IF_SMALL = (426, 240), (640, 360)
_MARGIN = 0.25  # of the scene beyond each side of the picture, for the camera to move into
_FEATHER = 3  # pixels of the crop over which it fades into the background


class Filming:
    """A crop round an actor, placed in a scene that is the same under every condition.

    Parameters
    ----------
    crop : Footage
        The performance.
    condition : str
        One of `CONDITIONS`.
    seed : object
        Of all that is random, such as the performance's name.
    pictures : sequence of Path
        To take the background from. Without any, one is generated.

    Attributes
    ----------
    box : ndarray of shape (4,)
        Left, top, right and bottom of the crop, in pixels of the scene.
    cameras : ndarray of shape (frames, 2, 3)
        From pixels of the scene to those of each frame.
    """

    def __init__(
        self, crop: Footage, condition: str, seed: object, pictures: Sequence[Path] = ()
    ) -> None:
        self.condition, self._rng = condition, seeded(seed, condition)
        self._crops = np.array(list(crop.grey_frames()), np.float32)
        self.fps = 10 if condition == "10-fps" else crop.fps
        self._times = np.arange(0, len(self._crops) - 0.5, crop.fps / self.fps)  # in its frames
        self.size = np.array(_SIZE_IF_SMALL if condition == "small" else _SIZE)
        scene, (width, height) = seeded(seed, "scene"), np.rint(self.size * (1 + 2 * _MARGIN))
        self._middle = np.array([width, height]) / 2
        share = np.interp(
            scene.random(), (0, 1), (0.17, 0.25) if condition == "small" else (0.4, 0.7)
        )
        sides = np.array(self._crops.shape[:0:-1]) * share * self.size[1] / self._crops.shape[1]
        centre = self._middle + scene.uniform(-1, 1, 2) * (0.15, 0.08) * self.size
        self.box = np.rint([*centre - sides / 2, *centre + sides / 2]).astype(int)
        self._background = background((int(width), int(height)), pictures, scene)
        self.cameras = self._cameras()

    def write(self, path: Path) -> None:
        """As H.264, at about a phone's quality unless the condition says otherwise."""
        is_heavy = self.condition == "heavy-compression"
        write_video(
            path, self.frames(), self.fps, crf=int(self._rng.integers(33, 39)) if is_heavy else 20
        )

    def frames(self) -> Iterator[np.ndarray]:
        """Grey uint8 frames (height, width), with a sensor's noise."""
        rng, (width, height) = self._rng, self.size.tolist()
        gain = rng.uniform(0.12, 0.3) if self.condition == "dark" else 1
        noise = rng.standard_normal((2 * height, width), np.float32) * rng.uniform(0.4, 1.2)
        for scene, camera in zip(self._scenes(), self.cameras, strict=True):
            seen = cv2.warpAffine(scene, camera, (width, height), borderMode=cv2.BORDER_REFLECT)
            grain = noise[rng.integers(height) :][:height]
            yield cv2.addWeighted(seen, gain, grain, 1, 0, dtype=cv2.CV_8U)

    def _scenes(self) -> Iterator[np.ndarray]:
        left, top, right, bottom = self.box.tolist()
        size, place = (right - left, bottom - top), np.s_[top:bottom, left:right]
        ramps = (np.minimum(np.arange(n) + 0.5, np.arange(n)[::-1] + 0.5) for n in size[::-1])
        feather = _FEATHER * size[1] / self._crops.shape[1]
        opacity = (np.minimum.outer(*ramps) / feather).clip(max=1).astype(np.float32)
        front, hidden = self._obstacle(*size)
        behind = (1 - opacity) * self._background[place]
        backdrops = self._backdrops()
        for time, scene in zip(self._times, backdrops, strict=False):
            earlier, later = self._crops[[int(time), min(int(time) + 1, len(self._crops) - 1)]]
            crop = earlier + float(time % 1) * (later - earlier)
            crop = cv2.resize(crop, size, interpolation=cv2.INTER_CUBIC)
            scene[place] = np.where(hidden, front, behind + opacity * crop)
            yield scene

    def _backdrops(self) -> Iterator[np.ndarray]:
        if self.condition != "bystander":
            return repeat(self._background.copy())
        rng, centre = self._rng, (self.box[:2] + self.box[2:]) / 2
        crosses, side = rng.random() < 0.5, np.sign(self._middle[0] - centre[0] + 0.1)
        away = rng.uniform(0, 0.35) if crosses else rng.uniform(0.28, 0.4)
        place = self._middle[0] + side * away * self.size[0], centre[1] - rng.uniform(0, 20)
        height = (self.box[3] - self.box[1]) * rng.uniform(0.45, 0.8)
        return with_walker(
            self._background, np.array(place), height, crosses, len(self._times), rng
        )

    def _obstacle(self, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
        """Its picture, and which of the crop it hides: the legs, or a strip as a post would."""
        rng, hidden = self._rng, np.zeros((height, width), bool)
        if self.condition != "partly-hidden":
            return np.zeros(hidden.shape, np.float32), hidden
        if rng.random() < 0.6:
            hidden[int(height * rng.uniform(0.6, 0.8)) :] = True
        else:
            left = rng.uniform(0.2, 0.65)
            hidden[:, int(width * left) : int(width * (left + rng.uniform(0.08, 0.16)))] = True
        return dead_leaves((width, height), rng), hidden

    def _cameras(self) -> np.ndarray:
        rng, count = self._rng, len(self._times)
        along = np.linspace(-0.5, 0.5, count) * rng.choice([-1, 1])
        shift, roll, scale = np.zeros((count, 2)), np.zeros(count), np.ones(count)
        if self.condition == "hand-held":
            shift = self._wobble(0.5, (2, 8), 2) + self._wobble(0.05, (0.4, 1.5), 2)
            roll = self._wobble(0.3, (0.2, 1), 1)[:, 0]
            scale += self._wobble(0.5, (0, 0.01), 1)[:, 0]
        elif self.condition == "pan":
            speed = rng.uniform(0.04, 0.15), rng.uniform(-0.03, 0.03)  # pictures a second
            travel = np.clip(np.multiply(speed, count / self.fps), (-0.4, -0.1), (0.4, 0.1))
            shift = np.outer(along, travel * self.size)
        elif self.condition == "zoom":
            scale = rng.uniform(1.2, 1.6) ** along
        turns = (
            cv2.getRotationMatrix2D(self._middle, *pair) for pair in zip(roll, scale, strict=True)
        )
        cameras = np.array(list(turns))
        cameras[..., 2] += shift - np.rint(self._middle - self.size / 2)
        return cameras

    def _wobble(self, seconds: float, deviations: tuple[float, float], axes: int) -> np.ndarray:
        """Noise (frames, axes) that changes over about so many seconds."""
        count, frames = len(self._times), seconds * self.fps
        smooth = gaussian_filter1d(self._rng.normal(size=(count + 100, axes)), frames, axis=0)
        return smooth[50:-50] / smooth.std(0) * self._rng.uniform(*deviations)
