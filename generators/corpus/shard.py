"""One HDF5 file of a corpus."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import h5py
import numpy as np

from rnktm_bench._support.storage import atomic_path
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.manifest import SequenceEntry
from rnktm_bench.tracking.tracks import Tracks

SHARD_FORMAT_VERSION = 1

_ARRAYS = (
    *("histograms", "projections", "joints", "joint_offsets"),
    *("track_offsets", "track_start", "track_origin", "track_steps"),
)


@dataclass(frozen=True)
class SequenceData:
    """What a shard holds for one sequence."""

    entry: SequenceEntry
    joints: np.ndarray  # (frames, joints, 3)
    projections: np.ndarray  # (views, 3, 4)
    histograms: list[np.ndarray]  # (words,) for each view
    tracks: list[Tracks]  # for each view


def shard_path(folder: Path, shard: int) -> Path:
    """Where a corpus keeps the shard with this number."""
    return folder / "shards" / f"shard-{shard:05}.h5"


def write_shard(path: Path, sequences: list[SequenceData]) -> None:
    """Write atomically, with the datasets that docs/generate.md lists."""
    views = [tracks for sequence in sequences for tracks in sequence.tracks]
    tracks = Tracks.join(views)
    # Built in memory: HDF5 then needs no file locks, and a full disk is an ordinary OSError.
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.attrs["format_version"] = SHARD_FORMAT_VERSION
        file["source_id"] = [sequence.entry.id for sequence in sequences]
        file["body"] = [sequence.entry.body for sequence in sequences]
        file["histograms"] = np.array([sequence.histograms for sequence in sequences], np.uint16)
        file["projections"] = np.array([sequence.projections for sequence in sequences])
        file["joints"] = np.concatenate([sequence.joints for sequence in sequences])
        file["joint_offsets"] = np.cumsum([0, *(len(sequence.joints) for sequence in sequences)])
        file["track_offsets"] = np.cumsum([0, *map(len, views)])
        file["track_start"] = tracks.start
        file["track_origin"] = tracks.points[:, 0]
        # Half precision is ample for steps, though not for positions.
        file["track_steps"] = np.diff(tracks.points, axis=1).astype(np.float16)
    with atomic_path(path) as partial, content.getbuffer() as view:
        partial.write_bytes(view)


class Shard:
    """Reads rows straight from the file's bytes.

    HDF5 is asked once where each array lies. Opening it for every read would be many times
    slower, and a handle that stayed open could be neither pickled nor forked.
    """

    def __init__(self, path: Path, histograms_shape: tuple[int, int, int]) -> None:
        self.path = str(path)
        try:
            # Finished shards never change, and cluster file systems often have no locks.
            with h5py.File(path, "r", locking=False) as file:
                if file["histograms"].shape != histograms_shape:
                    raise InputError(f"{path}: belongs to another corpus")
                arrays = {name: file[name] for name in _ARRAYS}
                if any(array.chunks for array in arrays.values()):
                    raise InputError(f"{path}: has been compressed; it must stay as it was written")
                self._arrays = {
                    name: (array.id.get_offset() or 0, array.dtype, array.shape)
                    for name, array in arrays.items()
                }
        except OSError, KeyError:
            self._refuse()

    def rows(self, name: str, start: int, stop: int) -> np.ndarray:
        """`array[start:stop]` of the dataset with this name."""
        offset, dtype, shape = self._arrays[name]
        if not 0 <= start <= stop <= shape[0]:
            self._refuse()
        rows = np.empty((stop - start, *shape[1:]), dtype)
        with self._open() as file:
            self._fill(file, offset + start * math.prod(shape[1:]) * dtype.itemsize, rows)
        return rows

    def histograms_into(self, slots: list[int], outs: list[np.ndarray]) -> None:
        """Fill each uint16 array from the histogram at `sequence x views + view` onward."""
        offset, _, (_, _, words) = self._arrays["histograms"]
        with self._open() as file:
            for slot, out in zip(slots, outs, strict=True):
                self._fill(file, offset + 2 * words * slot, out)

    def _fill(self, file: io.FileIO, offset: int, out: np.ndarray) -> None:
        file.seek(offset)
        if out.size and file.readinto(out.data) != out.nbytes:
            self._refuse()

    @contextmanager
    def _open(self) -> Iterator[io.FileIO]:
        try:
            with io.FileIO(self.path) as file:
                yield file
        except OSError:
            self._refuse()

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"{self.path}: missing or damaged; delete it and run the same `generate` command"
        ) from None
