"""The corpus on disk: a manifest, a codebook and HDF5 shards."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import fingerprint, read_document
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.manifest import MANIFEST_FILE, Manifest
from rnktm_bench.generators.corpus.shard import Shard, shard_path
from rnktm_bench.generators.scene.cameras import in_camera_frame
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.tracks import Tracks


def is_corpus(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file()


class Corpus:
    """A finished corpus. It holds no file open, so it can be pickled and shared by workers."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not is_corpus(self.folder):
            raise InputError(f"{folder}: not a corpus; make one with `rnktm-bench generate`")
        self.manifest = read_document(self.folder / MANIFEST_FILE, Manifest)
        if not self.manifest.complete:
            raise InputError(f"{folder}: unfinished; run the same `generate` command to resume it")
        self.codebook = Codebook.load(self.folder, self.manifest.codebook)
        self.sequences = self.manifest.sequences
        self.cameras = self.manifest.settings.cameras
        self._shards: dict[int, Shard] = {}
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

    def actions(self) -> tuple[str, ...]:
        """The action labels, in the order in which they first appear."""
        if not all(sequence.label and sequence.subject for sequence in self.sequences):
            raise InputError(
                f"{self.folder}: its motions have no action labels; the built-in ones do"
            )
        return tuple(dict.fromkeys(str(sequence.label) for sequence in self.sequences))

    def histograms(self) -> np.ndarray:
        """Word counts (sequences, views, words) as uint16."""
        counts = np.empty((len(self), len(self.cameras), len(self.codebook)), np.uint16)
        for sequence, rows in enumerate(counts):
            self._shard_of(sequence).histograms_into([self._slot(sequence, 0)], [rows])
        return counts

    def histograms_of(self, shots: Sequence[tuple[int, int]]) -> np.ndarray:
        """Word counts (shots, words) for pairs of a sequence and a view."""
        counts = np.empty((len(shots), len(self.codebook)), np.uint16)
        reads: dict[int, tuple[list[int], list[np.ndarray]]] = defaultdict(lambda: ([], []))
        for (sequence, view), row in zip(shots, counts, strict=True):
            slots, rows = reads[self.sequences[sequence].shard]
            slots.append(self._slot(sequence, view))
            rows.append(row)
        for shard, (slots, rows) in reads.items():
            self.shard(shard).histograms_into(slots, rows)
        return counts

    def tracks(self, sequence: int, view: int) -> Tracks:
        """The stored tracks: a sample of those counted, unless all were asked for."""
        shard, slot = self._shard_of(sequence), self._slot(sequence, view)
        rows = shard.rows("track_offsets", slot, slot + 2).tolist()
        moves = [shard.rows("track_origin", *rows)[:, None], shard.rows("track_steps", *rows)]
        return Tracks(np.cumsum(np.concatenate(moves, 1), axis=1), shard.rows("track_start", *rows))

    def joints(self, sequence: int, view: int | None = None) -> np.ndarray:
        """Positions (frames, joints, 3) in metres, in the world or in one camera's frame."""
        shard, row = self._shard_of(sequence), self._rows[sequence]
        world = shard.rows("joints", *shard.rows("joint_offsets", row, row + 2).tolist())
        return world if view is None else in_camera_frame(world, self.projections(sequence)[view])

    def projections(self, sequence: int) -> np.ndarray:
        """Camera matrices (views, 3, 4), for `cameras.project`."""
        row = self._rows[sequence]
        return self._shard_of(sequence).rows("projections", row, row + 1)[0]

    def shard(self, number: int) -> Shard:
        if number not in self._shards:
            shape = (self._shard_sizes[number], len(self.cameras), len(self.codebook))
            self._shards[number] = Shard(shard_path(self.folder.absolute(), number), shape)
        return self._shards[number]

    def _shard_of(self, sequence: int) -> Shard:
        return self.shard(self.sequences[sequence].shard)

    def _slot(self, sequence: int, view: int) -> int:
        views = len(self.cameras)
        return self._rows[sequence] * views + range(views)[view]
