"""Dense trajectories of a video as the rows that Wang's release 1.2 prints."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from rnktm_bench._support.parallel import worker_count
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.errors import InputError, choose
from rnktm_bench.tracking.descriptors import describe, widths
from rnktm_bench.tracking.feature import Arrays
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.tracking.tracker import Step, follow
from rnktm_bench.video.files import open_footage

FORMAT_VERSION = 1

DescriptorSet = Literal["shape", "all"]

WANG: TrackerSettings = TrackerSettings()
# Following the points is one thread's work, so more would only hold more frames in memory.
_MOST_USEFUL_THREADS = 8
_PIXELS_PER_BATCH = 100_000


def extract(
    video: str | Path,
    descriptors: DescriptorSet = "all",
    *,
    settings: TrackerSettings = WANG,
    first: int = 0,
    last: int | None = None,
    workers: int | None = None,
) -> Arrays:
    """The dense trajectories of a video, as Wang's release 1.2 computes them.

    Parameters
    ----------
    video : str or Path
        A video or a folder of pictures, with frames of at least `settings.patch` pixels a side.
    descriptors : {"all", "shape"}, default="all"
        "all" adds HOG, HOF and MBH to each track's shape.
    settings : TrackerSettings, default=TrackerSettings()
        The tracker's settings.
    first : int, default=0
        The first frame to use, counted from 0.
    last : int, default=None
        The last frame to use; None is the video's last.
    workers : int, default=None
        How many threads to use, of which up to 8 help; None is one a core.

    Returns
    -------
    dict of str to ndarray
        These have a float32 row for each track, as wide as shown at the default settings.
        - "header" (tracks, 10): the end frame; mean x and y, their standard deviations and the
          path's length, in pixels; the scale; x, y and time from 0 to 1.
        - "trajectory" (tracks, 30): dx and dy of each step over the path's length.
        - "hog" (tracks, 96), "hof" (tracks, 108), "mbhx" and "mbhy" (tracks, 96), for "all".
        These say what was tracked.
        - "frames_shape", "frames_sha256": the grey frames' number, height and width, and hash.
        - "settings", "format_version": the settings as JSON, and 1.

    Examples
    --------
    >>> from rnktm_bench import extract
    >>> arrays = extract("clip.avi")
    >>> arrays["trajectory"].shape[1], arrays["hof"].shape[1]
    (30, 108)
    """
    extraction = Extraction(Path(video), descriptors, settings, first, last, workers)
    empty = {name: np.empty((0, width), np.float32) for name, width in extraction.widths.items()}
    chunks = [empty, *extraction]
    rows = {name: np.concatenate([chunk.pop(name) for chunk in chunks]) for name in list(empty)}
    return rows | extraction.facts()


@dataclass
class Extraction:
    """Yields rows, a frame's at a time."""

    video: Path
    descriptors: DescriptorSet = "all"
    settings: TrackerSettings = WANG
    first: int = 0
    last: int | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        choose("descriptors", self.descriptors, dict.fromkeys(get_args(DescriptorSet)))
        self._threads = min(worker_count(self.workers), _MOST_USEFUL_THREADS)
        self._footage = open_footage(self.video, threads=1)
        count = len(self._footage.times())
        stop = count if self.last is None else self.last + 1
        if not 0 <= self.first < min(stop, count):
            raise InputError(f"{self.video}: has frames 0 to {count - 1}, and none in that range")
        self._numbers, self._duration = range(self.first, min(stop, count)), stop - self.first
        self._digest, self._shape = hashlib.sha256(), [0, 0, 0]
        self.widths = {"header": 10, "trajectory": 2 * self.settings.steps}
        self.widths |= widths(self.settings) if self.descriptors == "all" else {}

    def __iter__(self) -> Iterator[Arrays]:
        frames = self._frames()
        first = next(frames)
        with thread_mapper(self._threads, -(-_PIXELS_PER_BATCH // first.size)) as mapper:
            steps = follow(chain([first], frames), self.settings, mapper)
            if self.descriptors == "all":
                described = describe(steps, self.settings, mapper)
            else:
                described = ((step, Arrays()) for step in steps)
            for step, descriptors in described:
                if len(step.finished):
                    yield self._shape_rows(step) | descriptors

    def facts(self) -> Arrays:
        """What was tracked, and how. Complete once every row has been yielded."""
        return {
            "frames_shape": np.array(self._shape),
            "frames_sha256": np.array(self._digest.hexdigest()),
            "settings": np.array(self.settings.model_dump_json()),
            "format_version": np.array(FORMAT_VERSION),
        }

    def _frames(self) -> Iterator[np.ndarray]:
        frames = self._footage.grey_frames_at(self._numbers)
        for count, grey in enumerate(with_progress(frames, "Tracking", len(self._numbers)), 1):
            if min(grey.shape) < self.settings.patch:
                side = self.settings.patch
                raise InputError(f"{self.video}: frames are smaller than a {side}-pixel patch")
            self._shape = [count, *grey.shape]
            self._digest.update(grey.data)
            yield grey

    def _shape_rows(self, step: Step) -> Arrays:
        tracks = step.tracks()
        header = np.empty((len(tracks), 10), np.float32)
        header[:, 0] = self.first + step.end_frame
        header[:, 1:6] = tracks.statistics()
        header[:, 6] = step.scales()
        header[:, 7:9] = header[:, 1:3] / self._shape[:0:-1]
        header[:, 9] = (step.end_frame - self.settings.steps / 2) / self._duration
        np.minimum(header[:, 7:], 0.999, out=header[:, 7:])
        return {"header": header, "trajectory": step.steadied().shapes()}
