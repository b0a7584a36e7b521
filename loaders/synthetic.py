"""The synthetic corpus as a Dataset with random access."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import torch

from rnktm_bench._support.paths import natural
from rnktm_bench._support.seeding import call_seeded
from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders.items import (
    Item,
    Items,
    Transform,
    limit_threads_in_worker,
    model_for_workers,
    tracks_tensor,
    with_words,
)
from rnktm_bench.loaders.selection import Names, pick

if TYPE_CHECKING:
    from rnktm_bench.methods.rnktm.network import RNKTM

CorpusOutput = Literal["histogram", "features", "tracks", "skeleton"]
Target = Literal["sequence", "action", "view"]


class SyntheticCorpus(Items):
    """Items are one view of one sequence, and by default the sequence's number as the label.

    With `views_per_item`, an item is a tuple of so many views of one sequence, drawn at random.
    docs/loaders.md describes every argument.
    """

    def __init__(
        self,
        root: str | Path,
        *,
        split: str | None = None,
        views: Names = None,
        subjects: Names = None,
        output: CorpusOutput = "histogram",
        target: Target = "sequence",
        views_per_item: int | None = None,
        sampler: Sampler | None = None,
        transform: Transform | None = None,
        target_transform: Callable[[int], Any] | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: "RNKTM | None" = None,
    ) -> None:
        from rnktm_bench.generators.corpus.reader import Corpus

        choose("output", output, dict.fromkeys(get_args(CorpusOutput)))
        choose("target", target, dict.fromkeys(get_args(Target)))
        if sampler and output != "skeleton":
            raise InputError(f"output {output!r} covers the whole sequence and takes no sampler")
        self.corpus = corpus = Corpus(root)
        self.output, self.sampler, self.transform = output, sampler, transform
        self.target, self.views_per_item = target, views_per_item
        self.model = with_words(model_for_workers(model)) if output == "features" else None
        if self.model:
            self.model.require_words_of(corpus)
        cameras = [str(view) for view in range(len(corpus.cameras))]
        self._views = np.array(sorted(map(int, pick("view", views, cameras))), int)
        self._sequences = self._choose_sequences(split, subjects)
        if not (len(self._sequences) and len(self._views)):
            raise InputError(f"{root}: has no sequences of the chosen views, subjects and split")
        if views_per_item is not None and not 1 <= views_per_item <= len(self._views):
            raise InputError(f"views_per_item must be from 1 to {len(self._views)}")
        self._labels = np.arange(len(corpus))
        classes: Sequence[str] = [sequence.id for sequence in corpus.sequences]
        if target == "action":
            classes = corpus.actions()
            self._labels = np.array([classes.index(str(s.label)) for s in corpus.sequences])
        self.items_per_sequence = 1 if views_per_item else len(self._views)
        self.shards = np.array([corpus.sequences[s].shard for s in self._sequences])
        for shard in set(self.shards.tolist()):  # here, or each worker would in each epoch
            corpus.shard(shard)
        count = len(self._sequences) * self.items_per_sequence
        classes = cameras if target == "view" else classes
        super().__init__(count, classes, target_transform, metadata, seed)

    def __getitem__(self, index: int) -> Item:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Item]:
        """A DataLoader hands over a whole batch here, which is then read in one go."""
        rows = np.asarray(indices)
        if not -len(self) <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"the dataset has {len(self)} items")
        positions, columns = np.divmod(rows % len(self), self.items_per_sequence)
        sequences, views = self._sequences[positions], self._views[columns, None]
        seeds = [0] * len(rows)
        if self.views_per_item or self.sampler or self.transform:
            names = zip(sequences.tolist(), columns.tolist(), strict=True)
            seeds = list(map(self._seeds.next_seed, rows.tolist(), names))
        if self.views_per_item:
            draw = np.random.default_rng
            views = np.array(
                [draw(s).permutation(self._views)[: self.views_per_item] for s in seeds]
            )

        width = views.shape[1]
        inputs = self._read(
            sequences.repeat(width), views.ravel(), np.repeat(seeds, width).tolist()
        )
        labels = self._labels[sequences].tolist()
        if self.views_per_item:
            inputs = [tuple(inputs[at : at + width]) for at in range(0, len(inputs), width)]
        else:
            views = views[:, 0]
        labels = list(map(torch.tensor, views)) if self.target == "view" else labels
        return [
            self._item(tensors, label, partial(self._describe, sequence, view))
            for tensors, label, sequence, view in zip(
                inputs, labels, sequences.tolist(), views.tolist(), strict=True
            )
        ]

    def __repr__(self) -> str:
        return (
            f"SyntheticCorpus({str(self.corpus.folder)!r}: {len(self._sequences)} sequences x "
            f"{len(self._views)} views, {self.output})"
        )

    def _read(self, sequences: np.ndarray, views: np.ndarray, seeds: list[int]) -> Sequence[Any]:
        shots = list(zip(sequences.tolist(), views.tolist(), strict=True))
        inputs: Sequence[Any]
        if self.output == "tracks":
            inputs = [tracks_tensor(self.corpus.tracks(*shot)) for shot in shots]
        elif self.output == "skeleton":
            inputs = [self._skeleton(*shot, seed) for shot, seed in zip(shots, seeds, strict=True)]
        else:
            rows = self.corpus.histograms_of(shots).astype(np.float32)
            if self.model:
                limit_threads_in_worker()
                rows = self.model.encode_histograms(rows)
            inputs = torch.from_numpy(rows).unbind()
        if self.transform is None:
            return inputs
        return [call_seeded(self.transform, *draw) for draw in zip(seeds, inputs, strict=True)]

    def _skeleton(self, sequence: int, view: int, seed: int) -> torch.Tensor:
        joints = self.corpus.joints(sequence, view)
        times = np.arange(len(joints)) / self.corpus.manifest.fps
        return torch.from_numpy(joints[sample(self.sampler, times, seed)])

    def _describe(self, sequence: int, view: int | list[int]) -> dict[str, Any]:
        entry = self.corpus.sequences[sequence]
        seen = {"view": view} if isinstance(view, int) else {"views": tuple(view)}
        return {"id": entry.id, **seen, "subject": entry.performer, "synthetic": True}

    def _choose_sequences(self, split: str | None, subjects: Names) -> np.ndarray:
        entries = self.corpus.sequences
        if split is not None:
            choose("split", split, dict.fromkeys(("train", "validation")))
        chosen = pick("subject", subjects, sorted({e.performer for e in entries}, key=natural))
        return np.flatnonzero([e.performer in chosen and split in (None, e.split) for e in entries])
