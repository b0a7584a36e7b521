"""A first look through a video, in small frames: the camera, the light, and what else changes."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from rnktm_bench.tracking.camera import CameraTracker, moved, translation

FRAMES_TO_A_CHANGE = 3

_SLOWEST_FPS = 8
_USUAL_LEVEL = 100  # every frame is brought to this mean, which undoes flicker and fades
_LEAST_CHANGE, _NOISES = 4, 5  # grey levels, and multiples of the median change
_RIM = 3  # pixels, which blurring and compression make unlike the same ground further in
_MOST_BLOBS = 16
_FEWEST_PIXELS = 4


@dataclass(frozen=True)
class Survey:
    """All in pixels of the frames that were surveyed."""

    size: np.ndarray  # width and height
    steps: np.ndarray  # (frames, 3, 3): from the previous frame to each
    cuts: np.ndarray  # (frames,): whether a new shot starts with it
    thumbnails: np.ndarray  # (frames, 20, 32) uint8
    blobs: np.ndarray  # (blobs, 6): frame, left, top, right, bottom and the pixels that changed


def survey(frames: Iterable[np.ndarray], count: int, fps: float) -> Survey:
    """Of `count` uint8 grey frames, which is at least one. It holds only a few at a time."""
    # One change alone is taken for a glitch, so a slow or brief video is compared frame by frame.
    gap = FRAMES_TO_A_CHANGE if fps >= _SLOWEST_FPS and count > 2 * FRAMES_TO_A_CHANGE else 1
    steps, cuts, thumbnails, blobs = [], [], [], [np.empty((0, 6))]
    for number, frame in enumerate(frames):
        thumbnails.append(
            cv2.resize(cv2.resize(frame, (128, 80)), (32, 20), interpolation=cv2.INTER_AREA)
        )
        level = cv2.mean(frame)[0] + 0.5
        toned = _toned(frame, level)
        if not number:
            camera = CameraTracker(toned)
        step = camera.step(toned) if number else None
        cuts.append(step is None)
        steps.append(np.eye(3) if step is None else step)
        if step is None:
            earlier, earlier_level, since, age = cv2.blur(toned, (3, 3)), level, np.eye(3), 0
            continue
        since, age = step @ since, age + 1
        if age == gap:
            later = cv2.blur(toned, (3, 3))
            # In a fade, the darker frame has coarser grey levels than the other.
            least = max(_LEAST_CHANGE, 2 * _USUAL_LEVEL * abs(1 / level - 1 / earlier_level))
            blobs.append(np.insert(_changes(earlier, later, since, least), 0, number, axis=1))
            earlier, earlier_level, since, age = later, level, np.eye(3), 0
    size = np.array(frame.shape[::-1])
    return Survey(
        size, np.array(steps), np.array(cuts), np.array(thumbnails), np.concatenate(blobs)
    )


def _toned(frame: np.ndarray, level: float) -> np.ndarray:
    """At the usual level, and with the dark tones spread out, as clothes are often dark."""
    tones = np.sqrt(np.arange(256) / level + 0.05) * _USUAL_LEVEL
    return cv2.LUT(frame, tones.clip(max=255).round().astype(np.uint8))


def _changes(
    earlier: np.ndarray, later: np.ndarray, camera: np.ndarray, least: float
) -> np.ndarray:
    """(blobs, 5): boxes round what the camera's motion does not explain, and their pixels."""
    height, width = later.shape
    # What has only now come into the picture is compared with itself.
    inner, warp = earlier[_RIM:-_RIM, _RIM:-_RIM], camera @ translation(_RIM, _RIM)
    aligned = cv2.warpPerspective(
        inner, warp, (width, height), later.copy(), borderMode=cv2.BORDER_TRANSPARENT
    )
    samples = later[::6, ::6], aligned[::6, ::6]
    aligned = cv2.convertScaleAbs(aligned, alpha=np.median((samples[0] + 0.5) / (samples[1] + 0.5)))
    change = cv2.absdiff(later, aligned)
    least = max(least, _NOISES * np.median(change[::6, ::6]))
    # An edge changes when it is misplaced by a fraction of a pixel, and more so in a quick pan.
    travel = abs(moved(middle := np.array([width, height]) / 2, camera) - middle).max()
    edges = cv2.morphologyEx(later, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    allowed = cv2.convertScaleAbs(edges, alpha=min(0.2 + 0.08 * travel, 1), beta=least)
    changed = cv2.medianBlur(cv2.compare(change, allowed, cv2.CMP_GT), 3)
    cv2.rectangle(changed, (0, 0), (width - 1, height - 1), 0, 2 * _RIM - 1)
    cells = cv2.resize(changed, (-(-width // 4), -(-height // 4)), interpolation=cv2.INTER_AREA)
    joined = cv2.dilate(cells, np.ones((3, 3), np.uint8))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    pixels = np.bincount(labels.ravel().astype(int), cells.ravel(), len(boxes)) * 16 / 255
    largest = np.argsort(-pixels)[:_MOST_BLOBS]
    largest = largest[pixels[largest] >= _FEWEST_PIXELS]
    corners, sides = 4 * boxes[largest, :2], 4 * boxes[largest, 2:4]
    return np.column_stack([corners, np.minimum(corners + sides, (width, height)), pixels[largest]])
