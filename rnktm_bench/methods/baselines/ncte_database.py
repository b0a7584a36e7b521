"""nCTE's database: every take from 18 sides, as a short descriptor for each eighth of a second."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy import sparse

from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.paths import cache_dir
from rnktm_bench._support.storage import (
    fingerprint,
    hold_lock,
    read_arrays,
    read_document,
    seeded,
    write_arrays,
    write_document,
)
from rnktm_bench.generators.corpus.manifest import CYLINDER_CORPUS, MANIFEST_FILE, Manifest
from rnktm_bench.generators.corpus.plan import plan_corpus
from rnktm_bench.generators.corpus.resume import write_missing
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.sources import MotionSource, Take
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.feature import Arrays
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks

log = logging.getLogger(__name__)

# Raise this whenever the same takes and codebook would give another database.
_VERSION = 1
_SETTINGS = CYLINDER_CORPUS.model_copy(update={"density": 64.0, "track_budget": 65_535})
_FRAMES_PER_STEP = _SETTINGS.check_every  # synthetic tracks start no more often
_DIMENSIONS = 200
_TAKES_FOR_PCA, _VIEWS_FOR_PCA = 300, 2


@dataclass(frozen=True)
class SearchBase:
    """Kept in the cache, and read one shard at a time."""

    folder: Path
    codebook: Codebook
    axes: np.ndarray  # (words, dimensions)
    mean: np.ndarray  # (dimensions,)
    shards: Mapping[int, Sequence[Take]]

    @classmethod
    def build(cls, source: MotionSource, codebook: Codebook, workers: int | None) -> SearchBase:
        """Whatever an earlier run finished is kept."""
        folder = cache_dir().absolute() / "ncte" / _key(source, codebook)
        with hold_lock(folder, wait=True):
            if not (folder / MANIFEST_FILE).exists():
                log.info("Building nCTE's database from %s", source)
                write_document(folder / MANIFEST_FILE, plan_corpus(source, (), _SETTINGS, workers))
            takes = {take.id: take for take in source.takes}
            entries = read_document(folder / MANIFEST_FILE, Manifest).sequences
            shards = {
                number: [takes[entry.id] for entry in group]
                for number, group in groupby(entries, lambda entry: entry.shard)
            }
            if not (folder / "axes.safetensors").exists():
                axes = _principal_axes([takes[e.id] for e in entries], codebook, workers)
                write_arrays(folder / "axes.safetensors", axes)
            axes = read_arrays(folder / "axes.safetensors")
            base = cls(folder, codebook, axes["axes"], axes["mean"], shards)
            files = {base._path(number): number for number in shards}
            write_missing(base._write_shard, files, workers, "Projecting motion capture")
        return base

    def __iter__(self) -> Iterator[list[tuple[Take, np.ndarray]]]:
        """For each shard, its takes and their descriptors (views, steps, dimensions)."""
        for number, takes in self.shards.items():
            shard = read_arrays(self._path(number))
            steps = np.split(shard["steps"], shard["lengths"].cumsum()[:-1], axis=1)
            yield list(zip(takes, steps, strict=True))

    @property
    def nbytes(self) -> int:
        """The size of the shards on disk."""
        return sum(self._path(number).stat().st_size for number in self.shards)

    def describe(self, tracks: Tracks, steps: int = 1) -> np.ndarray:
        """Descriptors for at least `steps` steps."""
        bags = _bags(tracks, self.codebook, steps)
        # A step with no tracks is zero, as is the padding around a sequence.
        return bags @ self.axes - np.outer(np.diff(bags.indptr) > 0, self.mean)

    def histograms(self, take: Take, first: int, stop: int) -> np.ndarray:
        """Word counts (views, words) of the tracks that start in some steps of a take."""
        start, end = (max(0, step) * _FRAMES_PER_STEP for step in (first, stop))
        views = SequenceRenderer(take, "cylinders", _SETTINGS, slice(start, end + TRACK_STEPS + 1))
        return np.array([self.codebook.histogram(tracks) for tracks in views])

    def _write_shard(self, number: int) -> None:
        steps = []
        for take in self.shards[number]:
            views = list(SequenceRenderer(take, "cylinders", _SETTINGS))
            length = max(view.start.max(initial=0) for view in views) // _FRAMES_PER_STEP + 1
            steps.append(np.array([self.describe(view, length) for view in views], np.float16))
        lengths = np.array([take.shape[1] for take in steps])
        write_arrays(self._path(number), {"steps": np.concatenate(steps, 1), "lengths": lengths})

    def _path(self, shard: int) -> Path:
        return self.folder / f"shard-{shard:05}.safetensors"


def _key(source: MotionSource, codebook: Codebook) -> str:
    takes = [(take.id, take.fingerprint()) for take in source.takes]
    return fingerprint(_VERSION, _SETTINGS, codebook.words, takes)


def _bags(tracks: Tracks, codebook: Codebook, steps: int = 1) -> sparse.csr_array:
    """Each step's bag of words, square-rooted and of length 1."""
    step, words = tracks.start // _FRAMES_PER_STEP, codebook.nearest(tracks.shapes())
    shares = (1 / np.bincount(step)[step]).astype(np.float32)
    shape = max(steps, step.max(initial=0) + 1), len(codebook)
    return sparse.csr_array((shares, (step, words)), shape).sqrt()


def _principal_axes(takes: Sequence[Take], codebook: Codebook, workers: int | None) -> Arrays:
    chosen = [takes[i] for i in seeded("axes").permutation(len(takes))[:_TAKES_FOR_PCA]]
    bags = sparse.vstack(map_processes(partial(_sample, codebook), chosen, workers, "Sampling"))
    count = max(1, np.count_nonzero(bags.sum(1)))
    mean = bags.sum(0) / count
    covariance = (bags.T @ bags).toarray() / count - np.outer(mean, mean)
    axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :_DIMENSIONS].astype(np.float32)
    return {"axes": axes, "mean": (mean @ axes).astype(np.float32)}


def _sample(codebook: Codebook, take: Take) -> sparse.csr_array:
    sequence = SequenceRenderer(take, "cylinders", _SETTINGS)
    views = seeded("axes", take.id).permutation(len(_SETTINGS.cameras))[:_VIEWS_FOR_PCA].tolist()
    return sparse.vstack([_bags(sequence.tracks(view), codebook) for view in views])
