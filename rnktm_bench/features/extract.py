"""Dense trajectories of a video as the arrays that Wang's release 1.2 prints."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.features.descriptors import describe, no_descriptors
from rnktm_bench.features.settings import TrackerSettings
from rnktm_bench.features.tracker import LevelStep, follow
from rnktm_bench.parallel import worker_count
from rnktm_bench.progress import with_progress
from rnktm_bench.storage import atomic_path
from rnktm_bench.video.decode import Video

FORMAT_VERSION = 1

DescriptorSet = Literal["shape", "all"]
Arrays = dict[str, np.ndarray]

_WANG = TrackerSettings()


def extract(
    video: str | Path,
    descriptors: DescriptorSet = "all",
    *,
    settings: TrackerSettings = _WANG,
    workers: int | None = None,
) -> Arrays:
    """`header`, `trajectory` and, for "all", `hog`, `hof`, `mbhx` and `mbhy`: a row a track."""
    extraction = _Extraction(Video.open(video), descriptors, settings, workers)
    chunks = [extraction.no_rows, *extraction]
    return extraction.finish({k: np.concatenate([c[k] for c in chunks]) for k in chunks[0]})


def extract_to_file(
    video: str | Path,
    out: str | Path,
    descriptors: DescriptorSet = "all",
    *,
    settings: TrackerSettings = _WANG,
    workers: int | None = None,
) -> int:
    """Write the arrays of `extract` to an .npz file by way of the disk. Returns the row count."""
    out = Path(out)
    if out.suffix.lower() != ".npz":
        raise InputError(f"{out}: the output must be an .npz file")
    extraction = _Extraction(Video.open(video), descriptors, settings, workers)
    arrays, count = dict(extraction.no_rows), 0
    with atomic_path(out) as partial, ExitStack() as stack:
        spools = {k: stack.enter_context(tempfile.TemporaryFile(dir=out.parent)) for k in arrays}
        for chunk in extraction:
            count += len(chunk["header"])
            for name, rows in chunk.items():
                spools[name].write(rows.data)
        for name, spool in spools.items() if count else ():
            spool.flush()
            arrays[name] = np.memmap(spool, np.float32, shape=(count, arrays[name].shape[1]))
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **extraction.finish(arrays))
    return count


class _Extraction:
    """Yields rows in chunks, and afterwards fills in what depends on the video's length."""

    def __init__(
        self,
        video: Video,
        descriptors: DescriptorSet,
        settings: TrackerSettings,
        workers: int | None,
    ) -> None:
        if descriptors not in ("shape", "all"):
            raise InputError(f"unknown descriptors {descriptors!r}; choose from shape, all")
        self.video, self.settings, self.workers = video, settings, worker_count(workers)
        self.describes = descriptors == "all"
        self.frames_shape = [0, 0, 0]
        self.digest = hashlib.sha256()
        self.no_rows = {
            "header": np.empty((0, 10), np.float32),
            "trajectory": np.empty((0, 2 * settings.steps), np.float32),
            **(no_descriptors(settings) if self.describes else {}),
        }

    def __iter__(self) -> Iterator[Arrays]:
        steps = follow(self._frames(), self.settings, self.workers)
        described = (
            describe(steps, self.settings)
            if self.describes
            else ([(level, Arrays()) for level in step] for step in steps)
        )
        for end_frame, step in enumerate(described, 1):
            for level, descriptors in step:
                if len(level.finished):
                    yield self._shape_rows(level, end_frame) | descriptors

    def finish(self, arrays: Arrays) -> Arrays:
        header = arrays["header"]
        middle = header[:, 0] - self.settings.steps / 2
        header[:, 9] = np.clip(middle / self.frames_shape[0], 0, 0.999)
        return arrays | {
            "frames_shape": np.array(self.frames_shape),
            "frames_sha256": np.array(self.digest.hexdigest()),
            "format_version": np.array(FORMAT_VERSION),
        }

    def _frames(self) -> Iterator[np.ndarray]:
        frames = with_progress(self.video.grey_frames(), "Tracking", len(self.video.times()))
        for count, grey in enumerate(frames, 1):
            if min(grey.shape) < self.settings.patch:
                side = self.settings.patch
                raise InputError(f"{self.video.path}: frames are smaller than a {side}-pixel patch")
            self.frames_shape = [count, *grey.shape]
            self.digest.update(grey.data)
            yield grey

    def _shape_rows(self, level: LevelStep, end_frame: int) -> Arrays:
        tracks = level.tracks(end_frame)
        header = np.zeros((len(tracks), 10), np.float32)
        header[:, 0] = end_frame
        header[:, 1:6] = tracks.statistics()
        header[:, 6] = level.level.scale
        header[:, 7:9] = np.clip(header[:, 1:3] / self.frames_shape[:0:-1], 0, 0.999)
        return {"header": header, "trajectory": tracks.shapes()}
