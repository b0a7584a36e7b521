"""The corpus on disk: a manifest, a codebook and HDF5 shards."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.features.codebook import Codebook
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.generators.manifest import MANIFEST_FILE, Manifest, SequenceEntry
from rnktm_bench.storage import atomic_path, fingerprint, read_document

SHARD_FORMAT_VERSION = 1


@dataclass(frozen=True)
class SequenceData:
    """What a shard holds for one sequence."""

    entry: SequenceEntry
    joints: np.ndarray  # (frames, joints, 3)
    projections: np.ndarray  # (views, 3, 4)
    histograms: np.ndarray  # (views, words)
    tracks: list[Tracks]  # for each view


def shard_path(folder: Path, shard: int) -> Path:
    return folder / "shards" / f"shard-{shard:05}.h5"


def write_shard(path: Path, sequences: list[SequenceData]) -> None:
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
    with atomic_path(path) as partial:
        partial.write_bytes(content.getbuffer())


class Corpus:
    """A finished corpus. It holds no file open, so it can be pickled and shared by workers."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / MANIFEST_FILE).is_file():
            raise InputError(f"{folder}: not a corpus; make one with `rnktm-bench generate`")
        self.manifest = read_document(self.folder / MANIFEST_FILE, Manifest)
        if not self.manifest.complete:
            raise InputError(f"{folder}: unfinished; run the same `generate` command to resume it")
        self.codebook = Codebook.load(self.folder, self.manifest.codebook)
        self.sequences = self.manifest.sequences
        self.cameras = self.manifest.settings.cameras
        self._shard_sizes: Counter[int] = Counter()
        self._rows = []
        for sequence in self.sequences:
            self._rows.append(self._shard_sizes[sequence.shard])
            self._shard_sizes[sequence.shard] += 1

    def __len__(self) -> int:
        return len(self.sequences)

    def __repr__(self) -> str:
        return f"Corpus({str(self.folder)!r}: {len(self)} sequences x {len(self.cameras)} views)"

    def fingerprint(self) -> str:
        return fingerprint(self.manifest)

    def histograms(self) -> np.ndarray:
        """Word counts (sequences, views, words) as uint16."""
        counts = np.empty((len(self), len(self.cameras), len(self.codebook)), np.uint16)
        start = 0
        for shard, size in self._shard_sizes.items():
            with self._open(shard) as file:
                file["histograms"].read_direct(counts[start : start + size])
            start += size
        return counts

    def tracks(self, sequence: int, view: int) -> Tracks:
        """The stored tracks: a sample of those counted, unless all were asked for."""
        slot = self._rows[sequence] * len(self.cameras) + range(len(self.cameras))[view]
        with self._open(self.sequences[sequence].shard) as file:
            rows = slice(*file["track_offsets"][slot : slot + 2])
            moves = np.concatenate(
                [file["track_origin"][rows][:, None], file["track_steps"][rows]], 1
            )
            return Tracks(np.cumsum(moves, axis=1), file["track_start"][rows])

    def joints(self, sequence: int) -> np.ndarray:
        """World positions (frames, joints, 3) in metres."""
        row = self._rows[sequence]
        with self._open(self.sequences[sequence].shard) as file:
            return file["joints"][slice(*file["joint_offsets"][row : row + 2])]

    def projections(self, sequence: int) -> np.ndarray:
        """Camera matrices (views, 3, 4), for `cameras.project`."""
        with self._open(self.sequences[sequence].shard) as file:
            return file["projections"][self._rows[sequence]]

    @contextmanager
    def _open(self, shard: int) -> Iterator[h5py.File]:
        path = shard_path(self.folder, shard)
        expected = (self._shard_sizes[shard], len(self.cameras), len(self.codebook))
        try:
            # Finished shards never change, and cluster file systems often have no locks.
            with h5py.File(path, "r", locking=False) as file:
                if file["histograms"].shape != expected:
                    raise InputError(f"{path}: belongs to another corpus")
                yield file
        except (OSError, KeyError):
            raise InputError(
                f"{path}: missing or damaged; delete it and run the same `generate` command"
            ) from None
