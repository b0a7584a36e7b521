"""All that a method learns of a clip. It has no name, since names give labels away."""

from collections.abc import Callable, Collection, Hashable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rnktm_bench.data.cache import CachedVideo, fill_cache
from rnktm_bench.data.poses import POSE_JOINTS, Poses
from rnktm_bench.data.protocol import Part
from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.profile import RECOGNITION, WHOLE_CLIP
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS, Tracks
from rnktm_bench.video.footage import Excerpt

_NEEDS = {"frames": "video", "skeleton": "skeletons", "keypoints": "keypoints", "boxes": "boxes"}


class Projection(NamedTuple):
    """Motion as a camera would track it, with no video behind it."""

    tracks: Callable[[], Tracks]
    frames: int
    fps: float
    size: tuple[int, int] = (1, 1)  # width and height of the picture that poses are shares of


class Clip:
    """One performance from one camera: real, rendered, or projected from motion.

    Your method gets clips in `fit` and in `predict`; it does not make them. Frames and tracks
    are read from disk when they are asked for, so a dataset need not fit in memory.

    Attributes
    ----------
    parts : frozenset of str
        Which of "frames", "tracks", "skeleton", "keypoints" and "boxes" it has. The last three
        are there only if the method's `needs` name them and, for a test clip, if the protocol's
        `test_clips_have` does too. Asking for another raises `InputError`.
    seconds : float
        Its length.
    fps : float
        Frames a second of its frames, skeleton, keypoints and boxes. Tracks are always at 24.

    Examples
    --------
    >>> def describe(clip):
    ...     halves = clip.window(0, clip.seconds / 2), clip.window(clip.seconds / 2)
    ...     return [len(half.tracks()) for half in halves]
    """

    def __init__(
        self,
        source: CachedVideo | Projection,
        parts: Collection[Part] = ("frames", "tracks"),
        poses: Poses | None = None,
        boxes: np.ndarray | None = None,
    ) -> None:
        self._source, self._poses, self._boxes = source, poses, boxes
        self._video = source if isinstance(source, CachedVideo) else None
        self.parts = frozenset(parts) if self._video else frozenset(parts) - {"frames"}
        self._derived: dict[Hashable, Any] = {}

    @cached_property
    def fps(self) -> float:
        """Frames a second."""
        source = self._source
        return source.fps if isinstance(source, Projection) else source.footage.fps

    @cached_property
    def seconds(self) -> float:
        """Its length."""
        return len(self._times()) / self.fps

    def frames(self, sampler: Sampler | None = None, seed: int = 0) -> np.ndarray:
        """Decode some or all of its frames.

        Parameters
        ----------
        sampler : callable, optional
            Such as `Uniform(16)` of `rnktm_bench.loaders`. By default, every frame.
        seed : int, default=0
            Of a random sampler.

        Returns
        -------
        ndarray of shape (time, height, width, 3), uint8 RGB
        """
        self._require("frames")
        assert self._video
        return self._video.footage.read(sample(sampler, self._times(), seed))

    def tracks(self) -> Tracks:
        """Its dense trajectories, of which there may be none.

        Returns
        -------
        Tracks
            `points` (tracks, 16, 2) in pixels of the frames once their shorter side is brought to
            between 96 and 240, and each one's `start` frame at 24 fps. They are the actor's alone,
            and go as they would if the camera had stayed where it began.
        """
        return Tracks(**self.feature(RECOGNITION))

    def skeleton(self) -> np.ndarray:
        """The actor's 3D joints: the head, then the left and the right shoulder, elbow, wrist,
        hip, knee and ankle.

        Returns
        -------
        ndarray of shape (frames, 13, 3), float32
            Metres, with x right, y down and z ahead of the camera. Zeros where nobody was found.
        """
        self._require("skeleton")
        return self._poses_at(np.arange(len(self._times()))).joints.astype(np.float32)

    def keypoints(self) -> np.ndarray:
        """Where the joints of `skeleton` are in the picture, hidden or not.

        Returns
        -------
        ndarray of shape (frames, 13, 2), float32
            x and y in pixels of `frames`, or of `tracks` for projected data. Zeros where nobody
            was found.
        """
        self._require("keypoints")
        poses = self._poses_at(np.arange(len(self._times())))
        is_there = poses.joints.any((1, 2), keepdims=True)
        return np.where(is_there, poses.places * self._size - 0.5, 0).astype(np.float32)

    def boxes(self) -> np.ndarray:
        """The box round the actor in each frame.

        Returns
        -------
        ndarray of shape (frames, 4), float32
            Left, top, right and bottom in pixels of `frames`. Zeros where there is no box.
        """
        self._require("boxes")
        return (box_shares(self) * np.tile(self._size, 2)).astype(np.float32)

    def window(self, start: float = 0, end: float | None = None) -> Clip:
        """A stretch of time as a clip of its own, with the same parts, counted from its start.

        Video is tracked afresh, as if it had been cut. Of projected tracks, those that lie
        wholly inside are kept.

        Parameters
        ----------
        start, end : float, default=0 and the clip's end
            Seconds. It has the frames shown from `start` up to, but not at, `end`.

        Returns
        -------
        Clip
        """
        times, source = self._times(), self._source
        bounds = np.array([start, np.inf if end is None else end]) - 1e-6  # for rounding
        numbers = np.flatnonzero((bounds[0] <= times) & (times < bounds[1]))
        if not len(numbers):
            raise InputError(f"a clip of {self.seconds:g} s has no frame from {start} to {end} s")
        if isinstance(source, Projection):
            tracks = partial(_tracks_between, source.tracks, *times[numbers[[0, -1]]])
            source = source._replace(tracks=tracks, frames=len(numbers))
        else:
            excerpt = Excerpt(source.footage, numbers, times[numbers], self.fps)
            source = CachedVideo(excerpt, source.folder)
        boxes = None if self._boxes is None else self._boxes[numbers]
        return Clip(source, self.parts, self._poses and self._poses_at(numbers), boxes)

    def feature(self, feature: Feature) -> Arrays:
        """What a built-in method computes once for each video, from the cache if it is there.

        Parameters
        ----------
        feature : Feature
            Such as the recognition profile, which gives the arrays of `tracks`.

        Returns
        -------
        dict of ndarray
        """
        self._require(_part_for(feature))
        source = self._source
        return vars(source.tracks()) if isinstance(source, Projection) else source.read(feature)

    def _require(self, part: Part) -> None:
        if part not in self.parts:
            fault = f"this clip has only {' and '.join(sorted(self.parts)) or 'a length'}"
            if part in _NEEDS:
                fault += f'; to read its {part}, declare needs = ("{_NEEDS[part]}",)'
            raise InputError(f"{fault}; test clips have only what their protocol gives")

    def _times(self) -> np.ndarray:
        source = self._source
        if isinstance(source, Projection):
            return np.arange(source.frames) / source.fps
        return source.footage.times()

    def _poses_at(self, numbers: np.ndarray) -> Poses:
        """A Kinect's skeletons may end a frame before its video does."""
        nobody = np.zeros((1, len(POSE_JOINTS), 3))
        poses = self._poses or Poses(nobody, nobody[..., :2])
        rows = numbers.clip(max=len(poses.joints) - 1)
        return Poses(poses.joints[rows], poses.places[rows])

    @cached_property
    def _size(self) -> tuple[int, ...]:
        source = self._source
        return (
            source.size
            if isinstance(source, Projection)
            else source.footage.read([0]).shape[2:0:-1]
        )


Pair = tuple[Clip, Clip]  # one performance, filmed at once from two views


def poses_of(clip: Clip) -> Poses | None:
    """Its skeleton with the joints' places as shares of the frame, or None if that is missing."""
    return clip._poses


def box_shares(clip: Clip) -> np.ndarray:
    """Its boxes (frames, 4) as shares of the frame."""
    assert clip._boxes is not None
    return clip._boxes


def extract_feature(feature: Feature, clips: Sequence[Clip], workers: int) -> None:
    """Have it ready in the cache, for the clips that are video and may give it."""
    videos = [clip._video for clip in clips if clip._video and _part_for(feature) in clip.parts]
    fill_cache(feature, videos, workers)


def derive(clips: Sequence[Clip], key: Hashable, compute: Callable[[list[Clip]], Any]) -> list[Any]:
    """A value for each clip, kept under `key`: protocols and methods show a clip many times."""
    new = [clip for clip in clips if key not in clip._derived]
    for clip, value in zip(new, compute(new) if new else (), strict=True):
        clip._derived[key] = value
    return [clip._derived[key] for clip in clips]


def _part_for(feature: Feature) -> Part:
    return "tracks" if feature in (RECOGNITION, WHOLE_CLIP) else "frames"


def _tracks_between(whole: Callable[[], Tracks], first: float, last: float) -> Tracks:
    tracks, (begin, end) = whole(), np.rint(np.array([first, last]) * TRACK_FPS).astype(np.int32)
    inside = tracks[(begin <= tracks.start) & (tracks.start + TRACK_STEPS <= end)]
    return Tracks(inside.points, inside.start - begin)
