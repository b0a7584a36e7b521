"""Dense trajectories of a video as the rows that Wang's release 1.2 prints."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from rnktm_bench._support.parallel import worker_count
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.errors import InputError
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
    """`header`, `trajectory` and, for "all", `hog`, `hof`, `mbhx` and `mbhy`: a row a track.

    `first` and `last` are the numbers, from 0, of the first and last frames to use.
    """
    extraction = Extraction(Path(video), descriptors, settings, first, last, workers)
    empty = {name: np.empty((0, width), np.float32) for name, width in extraction.widths.items()}
    chunks = [empty, *extraction]
    return {
        name: np.concatenate([c.pop(name) for c in chunks]) for name in list(empty)
    } | extraction.facts()


@dataclass
class Extraction:
    """Yields rows, a frame's at a time."""

    video: Path
    descriptors: DescriptorSet = "all"
    settings: TrackerSettings = WANG
    first: int = 0
    last: int | None = None
    workers: int | None = None
    _shape: list[int] = field(default_factory=lambda: [0, 0, 0], init=False)

    def __post_init__(self) -> None:
        if self.descriptors not in ("shape", "all"):
            raise InputError(f"unknown descriptors {self.descriptors!r}; choose from shape, all")
        self._threads = min(worker_count(self.workers), _MOST_USEFUL_THREADS)
        self._footage = open_footage(self.video, threads=1)
        count = len(self._footage.times())
        stop = count if self.last is None else self.last + 1
        if not 0 <= self.first < min(stop, count):
            raise InputError(f"{self.video}: has frames 0 to {count - 1}, and none in that range")
        self._numbers, self._duration = range(self.first, min(stop, count)), stop - self.first
        self._digest = hashlib.sha256()
        self.widths = {"header": 10, "trajectory": 2 * self.settings.steps}
        self.widths |= widths(self.settings) if self.descriptors == "all" else {}

    def __iter__(self) -> Iterator[Arrays]:
        frames = self._frames()
        first = next(frames)
        with thread_mapper(self._threads, -(-_PIXELS_PER_BATCH // first.size)) as mapper:
            steps = follow(chain([first], frames), self.settings, mapper)
            described = (
                describe(steps, self.settings, mapper)
                if self.descriptors == "all"
                else ((step, Arrays()) for step in steps)
            )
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
        return {"header": header, "trajectory": tracks.shapes()}
