"""The synthetic corpus as a Dataset with random access."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import torch

from rnktm_bench._support.paths import natural
from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders import base
from rnktm_bench.loaders.base import Item, Transform
from rnktm_bench.loaders.clip_dataset import ClipDataset
from rnktm_bench.loaders.docstrings import expand_help
from rnktm_bench.loaders.selection import Names, pick

if TYPE_CHECKING:
    from rnktm_bench.methods.rnktm.network import RNKTM

CorpusOutput = Literal["histogram", "features", "tracks", "skeleton"]
Target = Literal["sequence", "action", "view"]


@expand_help(ClipDataset)
class SyntheticCorpus(base.BaseDataset):
    """A corpus that `generate` wrote, with random access.

    An item is `(input, label)`, then any metadata, for one view of one sequence.

    Parameters
    ----------
    root : str or Path
        The corpus's folder.
    split : {"train", "validation"}, default=None
        The sequences to keep; None keeps all.
    views : int or a collection of int, default=None
        The cameras to keep, by number from 0; None keeps all.
    subjects : str, int or a collection of them, default=None
        The performers to keep; None keeps all.
    output : str, default="histogram"
        What the input is, always as float32.
        - "histogram": (words,): how many tracks fall on each word of the corpus's codebook.
        - "features": `model`'s descriptor of that histogram.
        - "tracks": (tracks, 16, 3), the stored sample: x and y in pixels from the picture's
          centre, and the frame number at 24 fps.
        - "skeleton": (time, 17, 3) in metres, with x right, y down and z ahead of the camera.
    target : {"sequence", "action", "view"}, default="sequence"
        The label: the sequence's number (the paper's dummy label), the action of a built-in
        motion, or the camera's number.
    views_per_item : int, default=None
        Make each item one sequence, and its input a tuple of so many different views, drawn at
        random, as for contrastive learning.
    sampler : callable, default=None
        Chooses the frames of a skeleton, as `Uniform(16)` does; None takes all.
    transform : callable, default=None
        Applied to each input, with one random draw for all the views of an item.
    target_transform : as for ClipDataset
    metadata : bool, default=False
        Add a dict to each item: `id`, `view` or `views`, `subject`, and `synthetic`.
    seed : as for ClipDataset
    model : RNKTM, default=None
        For "features"; None is the shipped one. It must have the corpus's codebook.

    Attributes
    ----------
    classes, class_to_idx, collate : as for ClipDataset
    corpus : Corpus
        The whole corpus, with its cameras and sequences.

    Examples
    --------
    >>> from rnktm_bench.loaders import SyntheticCorpus
    >>> pairs = SyntheticCorpus("corpus", split="train", views_per_item=2)
    >>> (first, second), sequence = pairs[0]
    >>> first.shape == second.shape == (len(pairs.corpus.codebook),)
    True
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
        target_transform: Transform | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: "RNKTM | None" = None,  # noqa: UP037 - or `inspect.signature` would fail
    ) -> None:
        from rnktm_bench.generators.corpus.reader import Corpus

        self.transform, self.target_transform, self.metadata = transform, target_transform, metadata
        choose("output", output, dict.fromkeys(get_args(CorpusOutput)))
        choose("target", target, dict.fromkeys(get_args(Target)))
        if sampler and output != "skeleton":
            raise InputError(f"output {output!r} covers the whole sequence and takes no sampler")
        self.corpus = corpus = Corpus(root)
        self.output, self.sampler = output, sampler
        self.target, self.views_per_item = target, views_per_item
        self.model = (
            base.with_words(base.model_for_workers(model)) if output == "features" else None
        )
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
        super().__init__(count, cameras if target == "view" else classes, seed)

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
            seeds = list(map(self._seeds.next_seed, rows.tolist(), names, strict=True))
        if self.views_per_item:
            shuffled = [np.random.default_rng(seed).permutation(self._views) for seed in seeds]
            views = np.array(shuffled)[:, : self.views_per_item]

        width = views.shape[1]
        wanted = list(zip(sequences.repeat(width).tolist(), views.ravel().tolist(), strict=True))
        inputs = self._read(wanted, np.repeat(seeds, width).tolist())
        labels = self._labels[sequences].tolist()
        if self.views_per_item:
            inputs = [tuple(inputs[at : at + width]) for at in range(0, len(inputs), width)]
        else:
            views = views[:, 0]
        labels = list(map(torch.tensor, views)) if self.target == "view" else labels
        shown = zip(sequences.tolist(), views.tolist(), strict=True)
        describe = (partial(self._describe, *one) for one in shown)
        return list(map(self._item, inputs, labels, describe, strict=True))

    def __repr__(self) -> str:
        return (
            f"SyntheticCorpus({str(self.corpus.folder)!r}: {len(self._sequences)} sequences x "
            f"{len(self._views)} views, {self.output})"
        )

    def _read(self, wanted: list[tuple[int, int]], seeds: list[int]) -> Sequence[Any]:
        """The input of each sequence and view."""
        inputs: Sequence[Any]
        if self.output == "tracks":
            inputs = [base.tracks_tensor(self.corpus.tracks(*one)) for one in wanted]
        elif self.output == "skeleton":
            inputs = [self._skeleton(*one, seed) for one, seed in zip(wanted, seeds, strict=True)]
        else:
            rows = self.corpus.histograms_of(wanted).astype(np.float32)
            if self.model:
                base.limit_threads_in_worker()
                rows = self.model.encode_histograms(rows)
            inputs = torch.from_numpy(rows).unbind()
        if self.transform is None:
            return inputs
        return [self._transformed(*draw) for draw in zip(seeds, inputs, strict=True)]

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
