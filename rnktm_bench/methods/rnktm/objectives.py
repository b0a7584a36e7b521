"""What each network is trained to do with a view of a sequence, whose number is its only label."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.methods.rnktm.network import HIDDEN_UNITS
from rnktm_bench.methods.rnktm.settings import TrainingSettings
from rnktm_bench.tracking.codebook import root_normalised

Views = list[torch.Tensor]


def sparsity_penalty(activations: Views, target: float) -> torch.Tensor:
    """Equation 9 as a mean over units: as a sum it swamps the softmax loss."""
    # A ReLU's mean need not lie between 0 and 1, where the divergence is defined.
    mean = torch.cat([layer.mean(0) for layer in activations]).clamp(1e-4, 1 - 1e-4)
    return (
        target * (target / mean).log() + (1 - target) * ((1 - target) / (1 - mean)).log()
    ).mean()


class NameTheSequence(nn.Module):
    """R-NKTM's (section 3.2)."""

    def __init__(self, corpus: Corpus, sequences: Sequence[int]) -> None:
        super().__init__()
        self.classifier = nn.Linear(HIDDEN_UNITS[-1], len(sequences))

    def forward(self, views: Views, labels: torch.Tensor, rule: TrainingSettings) -> torch.Tensor:
        loss = nn.functional.cross_entropy(self.scores(views), labels) / 2
        return loss + rule.sparsity_weight * sparsity_penalty(views, rule.sparsity_target)

    def scores(self, views: Views) -> torch.Tensor:
        return self.classifier(views[-1])


class ReachTheCanonicalView(nn.Module):
    """NKTM's. The canonical camera is level and faces the performer as a take begins."""

    def __init__(self, corpus: Corpus, sequences: Sequence[int]) -> None:
        super().__init__()
        angles = [(camera.azimuth, camera.zenith, camera.roll) for camera in corpus.cameras]
        if not corpus.manifest.settings.face_forward or (0, 90, 0) not in angles:
            raise InputError(
                f"{corpus.folder}: has no canonical view; make a corpus with `generate --for nktm`"
            )
        shots = [(sequence, angles.index((0, 90, 0))) for sequence in sequences]
        canonical: np.ndarray = root_normalised(corpus.histograms_of(shots))
        self.canonical: torch.Tensor
        self.register_buffer("canonical", torch.from_numpy(canonical))

    def forward(self, views: Views, labels: torch.Tensor, rule: TrainingSettings) -> torch.Tensor:
        wanted = self.canonical[labels] * rule.input_scale
        loss = (views[-1] - wanted).square().sum(1).mean() / 2
        return loss + rule.sparsity_weight * sparsity_penalty(views[:-1], rule.sparsity_target)

    def scores(self, views: Views) -> torch.Tensor:
        return views[-1] @ self.canonical.T
