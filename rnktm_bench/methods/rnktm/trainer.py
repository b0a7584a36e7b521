"""Training NKTM and R-NKTM on a corpus's histograms."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rnktm_bench import __version__
from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.methods.rnktm.network import TransferNetwork
from rnktm_bench.methods.rnktm.objectives import OBJECTIVES, sparsity_penalty
from rnktm_bench.methods.rnktm.settings import CorpusSummary, ModelCard, TrainingSettings
from rnktm_bench.tracking.codebook import root_normalised
from rnktm_bench.training.device import to_device
from rnktm_bench.training.loop import Trainer

_HELD_OUT_SHARE = 0.08
_HISTOGRAMS_IN_A_SHARD = 2048

Sample = tuple[int, np.ndarray]  # a dummy label, and the word counts of one view


class HistogramTrainer(Trainer):
    """Its shards are not the corpus's files, each of which holds only a few labels.

    They are read by row from all the files, and each is an even sample of the sequences.
    """

    shards_in_buffer = 8
    model: TransferNetwork

    def __init__(
        self, folder: Path, network: type[TransferNetwork], settings: TrainingSettings
    ) -> None:
        super().__init__()
        self.corpus, self.settings = Corpus(folder), settings
        entries, views = self.corpus.sequences, len(self.corpus.cameras)
        rows = [n for n, s in enumerate(entries) if settings.all_sequences or s.split == "train"]
        if len(rows) < 2 or views < 2:
            raise InputError(f"{folder}: needs at least two training sequences and two views")
        order = seeded("held-out views").permutation(views)
        self.held_out, self.views = np.split(order, [math.ceil(_HELD_OUT_SHARE * views)])
        # A label's row in the corpus, and the labels in the order in which shards take them.
        self.rows, self.labels = np.array(rows), seeded("labels").permutation(len(rows))
        self.samples, self.shards = len(rows) * len(self.views), self._shards(self.views)
        self._read(self.held_out, 0)  # refuses a still corpus now, not after an epoch
        summary = CorpusSummary(
            fingerprint=self.corpus.fingerprint(),
            source=self.corpus.manifest.source,
            codebook=self.corpus.codebook.fingerprint(),
            settings=self.corpus.manifest.settings,
            skipped=Counter(take.reason for take in self.corpus.manifest.skipped),
        )
        card = ModelCard(
            model=network.name,
            version=__version__,
            training=settings,
            held_out_views=tuple(sorted(self.held_out.tolist())),
            corpus=summary,
            sequences=tuple(entries[row].id for row in rows),
        )
        self.model = network(self.corpus.codebook, card)
        self.objective = OBJECTIVES[network.name](self.corpus, rows, settings)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        # The gradient of equation 7, added by the optimiser and not by autograd.
        self.adam_options = {"weight_decay": 2 * settings.weight_decay}

    def read(self, shard: int) -> list[Sample]:
        return self._read(self.views, shard)

    def loss(self, batch: list[Sample], rng: np.random.Generator) -> torch.Tensor:
        error, hidden = self.objective(*self._forward(batch))
        sparsity = sparsity_penalty(hidden, self.settings.sparsity_target)
        return error + self.settings.sparsity_weight * sparsity

    @torch.no_grad()
    def validate(self) -> float:
        shards = range(self._shards(self.held_out))
        outputs = (self._forward(self._read(self.held_out, shard)) for shard in shards)
        hits = torch.cat([self.objective.scores(x).argmax(1) == labels for x, labels in outputs])
        return 100 * int(hits.sum()) / len(hits)

    def _shards(self, views: np.ndarray) -> int:
        return math.ceil(len(self.labels) * len(views) / _HISTOGRAMS_IN_A_SHARD)

    def _read(self, views: np.ndarray, shard: int) -> list[Sample]:
        """One of the equal parts of a list of every label in each of these views.

        The list goes through all the labels once for each view, and neighbours differ in view too.
        """
        count, shards = len(self.labels) * len(views), self._shards(views)
        numbers = np.arange(shard * count // shards, (shard + 1) * count // shards)
        laps, places = np.divmod(numbers, len(self.labels))
        labels, cameras = self.labels[places], views[(laps + places) % len(views)]
        counts = self.corpus.histograms_of(np.c_[self.rows[labels], cameras].tolist())
        moving = np.flatnonzero(counts.max(1))  # a view in which nothing moves teaches nothing
        if not len(moving):
            raise InputError(f"{self.corpus.folder}: too few of its views have any moving tracks")
        return [(labels[row], counts[row]) for row in moving]

    def _forward(self, batch: list[Sample]) -> tuple[list[torch.Tensor], torch.Tensor]:
        labels, counts = map(np.array, zip(*batch, strict=True))
        inputs = to_device(root_normalised(counts), self.model.device)
        return self.model.virtual_views(inputs), to_device(labels, self.model.device)
