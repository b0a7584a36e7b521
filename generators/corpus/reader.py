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
    """Whether the folder has a manifest, finished or not."""
    return (folder / MANIFEST_FILE).is_file()


class Corpus:
    """A finished corpus: every sequence's histogram, tracks and joints in every view.

    It holds no file open, so it can be pickled and shared by workers. `len` counts its sequences.

    Parameters
    ----------
    folder : str or Path
        What `generate` wrote.

    Attributes
    ----------
    folder : Path
        As given.
    sequences : tuple of SequenceEntry
        Each take's `id`, `frames` at 24 a second, `body` and `split`, and its `label` and
        `subject` if it has them.
    cameras : tuple of Camera
        One for each view.
    codebook : Codebook
        The words that the histograms count.
    manifest : Manifest
        All of manifest.json, with the `settings`, the `source` and the `skipped` takes.

    Examples
    --------
    >>> from rnktm_bench import Corpus
    >>> corpus = Corpus("corpus")
    >>> corpus.histograms().shape == (len(corpus), len(corpus.cameras), len(corpus.codebook))
    True
    >>> corpus.tracks(0, 1).points.shape[1:]
    (16, 2)
    >>> corpus.joints(0).shape[1:]
    (17, 3)
    """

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
        self._shard_sizes = Counter(sequence.shard for sequence in self.sequences)
        self._rows = [row for size in self._shard_sizes.values() for row in range(size)]

    def __len__(self) -> int:
        return len(self.sequences)

    def __repr__(self) -> str:
        return f"Corpus({str(self.folder)!r}: {len(self)} sequences x {len(self.cameras)} views)"

    def fingerprint(self) -> str:
        """Identify the corpus by its manifest.

        Returns
        -------
        str
            A short hash, which changes with the takes, settings and codebook.
        """
        return fingerprint(self.manifest)

    def actions(self) -> tuple[str, ...]:
        """List the action labels. Only the built-in motions have them; others are refused.

        Returns
        -------
        tuple of str
            In the order in which they first appear.
        """
        if not all(sequence.label and sequence.subject for sequence in self.sequences):
            raise InputError(
                f"{self.folder}: its motions have no action labels; the built-in ones do"
            )
        return tuple(dict.fromkeys(str(sequence.label) for sequence in self.sequences))

    def histograms(self) -> np.ndarray:
        """Read every histogram.

        Returns
        -------
        ndarray of shape (sequences, views, words), uint16
            How many tracks are nearest to each word.
        """
        counts = np.empty((len(self), len(self.cameras), len(self.codebook)), np.uint16)
        for sequence, rows in enumerate(counts):
            self._shard_of(sequence).histograms_into([self._slot(sequence, 0)], [rows])
        return counts

    def histograms_of(self, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
        """Read some histograms, opening each shard once.

        Parameters
        ----------
        pairs : sequence of (int, int)
            Each a sequence and a view.

        Returns
        -------
        ndarray of shape (pairs, words), uint16
            Word counts, in the order given.
        """
        counts = np.empty((len(pairs), len(self.codebook)), np.uint16)
        reads: dict[int, tuple[list[int], list[np.ndarray]]] = defaultdict(lambda: ([], []))
        for (sequence, view), row in zip(pairs, counts, strict=True):
            slots, rows = reads[self.sequences[sequence].shard]
            slots.append(self._slot(sequence, view))
            rows.append(row)
        for shard, (slots, rows) in reads.items():
            self.shard(shard).histograms_into(slots, rows)
        return counts

    def tracks(self, sequence: int, view: int) -> Tracks:
        """Read the stored tracks: a sample of those counted, unless all were asked for.

        Parameters
        ----------
        sequence : int
            A position in `sequences`.
        view : int
            A position in `cameras`.

        Returns
        -------
        Tracks
            `points` (tracks, 16, 2) in pixels from the picture's centre, with x right and y down,
            and `start` (tracks,), the frame of each first point.
        """
        shard, slot = self._shard_of(sequence), self._slot(sequence, view)
        rows = shard.rows("track_offsets", slot, slot + 2).tolist()
        moves = [shard.rows("track_origin", *rows)[:, None], shard.rows("track_steps", *rows)]
        return Tracks(np.cumsum(np.concatenate(moves, 1), axis=1), shard.rows("track_start", *rows))

    def joints(self, sequence: int, view: int | None = None) -> np.ndarray:
        """Read a sequence's skeleton.

        Parameters
        ----------
        sequence : int
            A position in `sequences`.
        view : int, default=None
            The camera in whose frame to give it: x right, y down and z ahead. None is the
            world's, with Y up.

        Returns
        -------
        ndarray of shape (frames, 17, 3), float32
            Metres. `manifest.joints` names the joints.
        """
        shard, row = self._shard_of(sequence), self._rows[sequence]
        world = shard.rows("joints", *shard.rows("joint_offsets", row, row + 2).tolist())
        return world if view is None else in_camera_frame(world, self.projections(sequence)[view])

    def projections(self, sequence: int) -> np.ndarray:
        """Read a sequence's camera matrices.

        Parameters
        ----------
        sequence : int
            A position in `sequences`.

        Returns
        -------
        ndarray of shape (views, 3, 4), float32
            Each takes [x, y, z, 1] in the world to [u d, v d, d], where u and v are the tracks'
            pixels and d is the depth in metres.
        """
        row = self._rows[sequence]
        return self._shard_of(sequence).rows("projections", row, row + 1)[0]

    def shard(self, number: int) -> Shard:
        """Open one of the corpus's files, and check that it belongs here.

        Parameters
        ----------
        number : int
            The `shard` of one of the `sequences`.

        Returns
        -------
        Shard
            A reader of its rows, which is kept for later calls.
        """
        if number not in self._shards:
            shape = (self._shard_sizes[number], len(self.cameras), len(self.codebook))
            self._shards[number] = Shard(shard_path(self.folder.absolute(), number), shape)
        return self._shards[number]

    def _shard_of(self, sequence: int) -> Shard:
        return self.shard(self.sequences[sequence].shard)

    def _slot(self, sequence: int, view: int) -> int:
        views = len(self.cameras)
        return self._rows[sequence] * views + range(views)[view]
