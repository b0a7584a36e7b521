"""Training NKTM and R-NKTM on a corpus's histograms."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from rnktm_bench import __version__
from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.methods.rnktm.network import NKTM, RNKTM, TransferNetwork
from rnktm_bench.methods.rnktm.objectives import NameTheSequence, ReachTheCanonicalView
from rnktm_bench.methods.rnktm.settings import CorpusSummary, ModelCard, TrainingSettings
from rnktm_bench.tracking.codebook import root_normalised
from rnktm_bench.training.loop import Trainer

_NETWORKS: dict[str, tuple[type[TransferNetwork], Any]] = {
    "r-nktm": (RNKTM, NameTheSequence),
    "nktm": (NKTM, ReachTheCanonicalView),
}
_HELD_OUT_SHARE = 0.08


class HistogramTrainer(Trainer):
    model: TransferNetwork
    settings: TrainingSettings

    @staticmethod
    def plan(folder: Path, model: Any, settings: TrainingSettings) -> ModelCard:
        corpus = Corpus(folder)
        sequences = [s.id for s in corpus.sequences if settings.all_sequences or s.split == "train"]
        views = len(corpus.cameras)
        if len(sequences) < 2 or views < 2:
            raise InputError(
                f"{folder}: training needs at least two training sequences and two views"
            )
        held_out = seeded("held-out views").permutation(views)[: math.ceil(_HELD_OUT_SHARE * views)]
        return ModelCard(
            model=model,
            version=__version__,
            training=settings,
            held_out_views=tuple(sorted(held_out.tolist())),
            corpus=CorpusSummary.of(corpus),
            sequences=tuple(sequences),
        )

    def __init__(self, folder: Path, card: ModelCard, device: torch.device) -> None:
        corpus, chosen = Corpus(folder), set(card.sequences)
        sequences = [row for row, entry in enumerate(corpus.sequences) if entry.id in chosen]
        self.settings = settings = card.training
        self.counts, self.sequences = corpus.histograms(), np.array(sequences)
        # Rows of (dummy label, view). A view in which nothing moves teaches nothing.
        samples = np.argwhere(self.counts.max(2)[sequences])
        held_out = np.isin(samples[:, 1], card.held_out_views)
        self.samples, self.held_out = samples[~held_out], samples[held_out]
        if not len(self.samples) or not len(self.held_out):
            raise InputError(f"{corpus.folder}: too few of its views have any moving tracks")
        self.batches = max(1, len(self.samples) // settings.batch)
        self.subject = f"{len(self.samples)} views of {len(sequences)} sequences"

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            network, objective = _NETWORKS[card.model]
            self.model = network(corpus.codebook, card)
            self.objective = objective(corpus, sequences)
            modules = (*self.model.layers, *self.objective.children())
            layers = [module for module in modules if isinstance(module, nn.Linear)]
            for layer in layers:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        self.model.to(device)
        self.objective.to(device)
        weights, biases = [layer.weight for layer in layers], [layer.bias for layer in layers]
        groups: list[dict[str, Any]] = [
            # The gradient of equation 7, added by the optimiser and not by autograd.
            {"params": weights, "weight_decay": 2 * settings.weight_decay},
            {"params": biases},
        ]
        self.optimiser = torch.optim.Adam(groups, fused=True)

    def losses(self, epoch: int) -> Iterator[torch.Tensor]:
        order = seeded(self.settings.seed, "epoch", epoch).permutation(self.samples)
        for batch in np.array_split(order, self.batches):
            yield self.objective(*self._forward(batch), self.settings)

    @torch.no_grad()
    def validate(self) -> float:
        correct = 0
        for batch in np.array_split(self.held_out, math.ceil(len(self.held_out) / 1024)):
            views, labels = self._forward(batch)
            correct += int((self.objective.scores(views).argmax(1) == labels).sum())
        return 100 * correct / len(self.held_out)

    def _forward(self, batch: np.ndarray) -> tuple[list[torch.Tensor], torch.Tensor]:
        labels, views = batch.T
        inputs = torch.from_numpy(root_normalised(self.counts[self.sequences[labels], views]))
        return self.model.virtual_views(inputs.to(self.model.device)), torch.tensor(
            labels, device=self.model.device
        )
