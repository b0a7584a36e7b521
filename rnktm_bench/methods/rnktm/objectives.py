"""What each network is trained to do with a view of a sequence, whose number is its only label."""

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
    total = torch.cat([layer.sum(0) for layer in activations])  # quicker backward than `mean`
    # A ReLU's mean need not lie between 0 and 1, where the divergence is defined.
    mean = (total / len(activations[0])).clamp(1e-4, 1 - 1e-4)
    divergence = target * (target / mean).log() + (1 - target) * ((1 - target) / (1 - mean)).log()
    return divergence.mean()


class SequenceClassification(nn.Module):
    """R-NKTM's (section 3.2): half the softmax loss of naming the sequence."""

    def __init__(self, corpus: Corpus, sequences: list[int], settings: TrainingSettings) -> None:
        super().__init__()
        self.classifier = nn.Linear(HIDDEN_UNITS[-1], len(sequences))

    def forward(self, views: Views, labels: torch.Tensor) -> tuple[torch.Tensor, Views]:
        """The loss of a batch's virtual views, and those of them that should be sparse."""
        return nn.functional.cross_entropy(self.scores(views), labels) / 2, views

    def scores(self, views: Views) -> torch.Tensor:
        """(batch, sequences), highest for the likeliest."""
        return self.classifier(views[-1])


class CanonicalViewRegression(nn.Module):
    """NKTM's: half the squared error to the histogram in the canonical view.

    That camera is level and faces the performer as a take begins.
    """

    def __init__(self, corpus: Corpus, sequences: list[int], settings: TrainingSettings) -> None:
        super().__init__()
        angles = [(camera.azimuth, camera.zenith, camera.roll) for camera in corpus.cameras]
        if not corpus.manifest.settings.face_forward or (0, 90, 0) not in angles:
            raise InputError(
                f"{corpus.folder}: has no canonical view; make a corpus with `generate --for nktm`"
            )
        counts = corpus.histograms_of([(row, angles.index((0, 90, 0))) for row in sequences])
        self.canonical = nn.Buffer(torch.from_numpy(root_normalised(counts)) * settings.input_scale)

    def forward(self, views: Views, labels: torch.Tensor) -> tuple[torch.Tensor, Views]:
        """The loss of a batch's virtual views, and those of them that should be sparse."""
        return (views[-1] - self.canonical[labels]).square().sum(1).mean() / 2, views[:-1]

    def scores(self, views: Views) -> torch.Tensor:
        """(batch, sequences), highest for the likeliest."""
        return views[-1] @ self.canonical.T


OBJECTIVES: dict = {"r-nktm": SequenceClassification, "nktm": CanonicalViewRegression}
