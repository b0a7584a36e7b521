"""From a survey of a video to steady, well-exposed windows on its actor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import cv2
import numpy as np

from rnktm_bench._support.records import Record
from rnktm_bench.tracking.actor import find_actor
from rnktm_bench.tracking.boxes import moved_boxes, padded
from rnktm_bench.tracking.camera import moved, translation
from rnktm_bench.tracking.survey import Survey
from rnktm_bench.tracking.tracks import Tracks

_MOST_FRAMES = 240  # in a stretch, for which one actor is chosen
_MOST_TRAVEL = 1.5  # of the camera in a stretch, in sides of the frame
_MOST_ZOOM = 2.0  # anywhere in the picture, whether by the lens or by turning
_STRAIN_FOR_ENDS = 2  # how far past those limits tracks are followed to their ends
_AT_REST = 0.5  # pixels
_IDLE = 0.05  # a stretch with less than this share of the greatest prominence shows no action
_MOST_FLICKER = 4  # the factor up to which changes of light are undone
_EDGE = 2  # pixels


class Framing(Record):
    """How the window on an actor is cut, enlarged and exposed."""

    margin: float = 0.1  # round the actor's box, as a share of its longer side
    actor_side: int = 100  # pixels that this side is enlarged to
    most_zoom: float = 3.0  # of the surveyed frames
    darkest: int = 55  # grey level that the brightest twentieth of a window is raised to


@dataclass(frozen=True)
class Window:
    """A fixed view of the ground round the actor, over a stretch of one shot.

    "Ground" pixels are those of the stretch's first surveyed frame. Arrays have a row for each
    frame that is to be tracked, which includes some of the next stretch, for tracks to end in.
    """

    frames: range  # in which its tracks start
    cameras: np.ndarray  # (frames, 3, 3) from the ground to each surveyed frame
    boxes: np.ndarray  # (frames, 4) round the actor on the ground, without the margin
    gains: np.ndarray  # (frames,)
    corner: np.ndarray  # x and y on the ground
    size: np.ndarray  # width and height in its own pixels
    zoom: float  # its pixels for each of the ground's
    shift: np.ndarray  # from its ground to that of the shot's first stretch
    picture: np.ndarray  # width and height of a surveyed frame
    margin: float

    def cut(self, frame: np.ndarray, row: int) -> np.ndarray:
        """Its part of a frame of any resolution."""
        warp = _scaling(frame.shape[1::-1] / self.picture) @ self.cameras[row] @ self._to_ground
        flags = cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
        return cv2.warpPerspective(
            frame, warp, self.size.tolist(), None, flags, cv2.BORDER_REPLICATE
        )

    def on_ground(self, tracks: Tracks) -> tuple[Tracks, np.ndarray]:
        """Tracks of its frames in pixels and frames of the video, and which are the actor's."""
        points, start = moved(tracks.points, self._to_ground), tracks.start
        last = np.minimum(start + points.shape[1] - 1, len(self.cameras) - 1)
        boxes = padded(self.boxes, self.margin)[start]
        kept = (start < len(self.frames)) & _inside(points[:, 0], boxes)
        picture = np.array([_EDGE, _EDGE, *self.picture - _EDGE])
        for point, frame in ((0, start), (-1, last)):
            kept &= _inside(moved(points[:, point], self.cameras[frame]), picture)
        return Tracks((points + self.shift).astype(np.float32), start + self.frames.start), kept

    def seen_boxes(self) -> np.ndarray:
        """The actor's box (frames, 4) in each of its own frames, in their surveyed pixels."""
        boxes = moved_boxes(self.boxes, self.cameras)[: len(self.frames)]
        return boxes.clip(0, np.tile(self.picture, 2))

    @property
    def _to_ground(self) -> np.ndarray:
        return translation(*self.corner) @ _scaling(np.full(2, 1 / self.zoom))


def windows(seen: Survey, framing: Framing, steps: int) -> list[Window]:
    """One for each stretch in which someone acts. Tracks last so many `steps`."""
    found, shift = [], np.zeros(2)
    for own, cameras in _stretches(seen, steps):
        if seen.cuts[own.start]:
            shift = np.zeros(2)
        blobs = seen.blobs[
            slice(*np.searchsorted(seen.blobs[:, 0], [own.start + 1, own.start + len(cameras)]))
        ]
        if actor := find_actor(blobs - (own.start, 0, 0, 0, 0, 0), cameras, seen.size):
            window = _window(seen, framing, own, cameras, actor[0], shift)
            found.append((window, actor[1]))
        following = np.linalg.inv(cameras[min(len(own), len(cameras) - 1)])
        shift = shift + moved(seen.size / 2, following) - seen.size / 2
    most = max((prominence for _, prominence in found), default=0)
    return [window for window, prominence in found if prominence >= _IDLE * most]


def exposure(greys: np.ndarray, framing: Framing) -> float:
    """The gain, of at least 1, for a picture with these grey levels."""
    return max(1.0, framing.darkest / max(float(np.quantile(greys, 0.95)), 2))


def _stretches(seen: Survey, steps: int) -> Iterator[tuple[range, np.ndarray]]:
    """Its own frames; and the cameras of those, and of as many more as its tracks need."""
    outline = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * seen.size
    for first, end in pairwise([*np.flatnonzero(seen.cuts).tolist(), len(seen.cuts)]):
        while first < end:
            longest = math.ceil((end - first) / math.ceil((end - first) / _MOST_FRAMES))
            later = seen.steps[first + 1 : min(end, first + longest + steps)]
            path = np.array([*accumulate(later, lambda pose, step: step @ pose, initial=np.eye(3))])
            strain = _strain(path, outline)
            count = min(longest, int((strain <= 1).sum()))
            path = path[: min(count + steps, int((strain <= _STRAIN_FOR_ENDS).sum()))]
            if first + len(path) == end:  # too few would be left to tell who acts
                count = len(path)
            if abs(moved(outline, path[:, None]) - outline).max() < _AT_REST:
                path[:] = np.eye(3)
            yield range(first, first + count), path
            first += count


def _strain(cameras: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """(frames,): how far the camera has yet been from its first view, where 1 is the limit."""
    back, size = np.linalg.inv(cameras), outline.max(0)
    travel = abs(moved(size / 2, back) / size - 0.5).max(1) / _MOST_TRAVEL
    depths = (back[:, 2, :2] @ outline.T + back[:, 2, 2:]).clip(min=1e-6)
    areas = (
        abs(np.linalg.det(back))[:, None] / depths**3
    )  # of a pixel at each corner, on the ground
    zoom = abs(np.log(areas)).max(1) / (2 * np.log(_MOST_ZOOM))
    return np.maximum.accumulate(np.maximum(travel, zoom))


def _window(
    seen: Survey,
    framing: Framing,
    own: range,
    cameras: np.ndarray,
    boxes: np.ndarray,
    shift: np.ndarray,
) -> Window:
    side = np.median((boxes[:, 2:] - boxes[:, :2]).max(1))
    zoom = float(np.clip(framing.actor_side / side, 1, framing.most_zoom))
    pictures = moved_boxes(np.array([0, 0, *seen.size]), np.linalg.inv(cameras))
    room = padded(boxes, framing.margin + 0.05)
    corner = np.floor(np.maximum(room[:, :2].min(0), pictures[:, :2].min(0)))
    far = np.minimum(room[:, 2:].max(0), pictures[:, 2:].max(0))
    size = np.ceil((far - corner) * zoom).astype(int).clip(min=32)
    thumbnails = seen.thumbnails[own.start : own.start + len(cameras)]
    levels = thumbnails.mean((1, 2)) + 0.5
    usual = np.argsort(levels)[len(levels) // 2]
    height, width = thumbnails.shape[1:]
    cells = moved_boxes(room[usual], cameras[usual]) / np.tile(seen.size / (width, height), 2)
    left, top, right, bottom = cells.clip(0, (width - 1, height - 1) * 2).astype(int)
    gain = exposure(thumbnails[usual, top : bottom + 1, left : right + 1], framing)
    gains = gain * (levels[usual] / levels).clip(1 / _MOST_FLICKER, _MOST_FLICKER)
    return Window(own, cameras, boxes, gains, corner, size, zoom, shift, seen.size, framing.margin)


def _scaling(factors: np.ndarray) -> np.ndarray:
    """As a picture is resized: about its corner, which is half a pixel from the first centre."""
    matrix = np.diag([*factors, 1])
    matrix[:2, 2] = (factors - 1) / 2
    return matrix


def _inside(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    return ((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(-1)
