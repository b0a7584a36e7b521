"""What DVV and CVP share: for each class, a path of projections from source to target view.

A projection on the path mixes the two ends, column by column. So however many there are, their
joined outputs are a rotation of 2d values, and those are used in their place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from sklearn.svm import SVC
from sklearn.utils.extmath import randomized_svd
from torch.nn.functional import normalize

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.rnktm.words import ShapeWords
from rnktm_bench.methods.svm import SVMSettings, choose_c
from rnktm_bench.tracking.codebook import root_normalised

_MOST_CLIPS_FOR_THE_PATH = 3000


class PathSettings(SVMSettings):
    """Of the two projections that a path runs between, and of how they are learnt."""

    dimensions: int = Field(default=30, ge=1, le=1000)  # of each
    steps: int = Field(default=10, ge=0, le=10_000)  # of gradient ascent
    turn: float = Field(default=0.05, gt=0, le=1)  # radians, of the steepest column in each step
    ridge: float = Field(default=0.1, ge=0)  # as a share of the mean variance


class VirtualPath(ShapeWords):
    """An SVM for each class, on the views along that class's path."""

    settings: PathSettings
    kernel: str

    @staticmethod
    def mixing(cosines: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Means along the path of one end's weight squared, and of both ends' weights' product."""
        raise NotImplementedError

    def evidence(
        self, source: torch.Tensor, positive: torch.Tensor, target: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The descriptors that the criterion sees, and which count as positive and as negative."""
        return self.project(source), positive, 1 - positive

    def project(self, histograms: torch.Tensor) -> torch.Tensor:
        """Descriptors (classes, clips, 2d). `ends` is (classes, 2, d, words), with unit rows."""
        first, last = torch.einsum("nw,cedw->ecnd", histograms, self.ends)
        a, b = self.mixing(self.ends.prod(1).sum(-1)[:, None].clamp(-0.999, 0.999))
        halves = ((a + b) / 2).sqrt() * (first + last), ((a - b) / 2).sqrt() * (first - last)
        return torch.cat(halves, -1)

    def fit(self, training: Training) -> dict[str, Any]:
        source, target = self._histograms(training.clips), self._histograms(training.target_clips)
        self.classes = np.unique(training.labels)
        positive = training.labels == self.classes[:, None]
        rows = seeded(self.seed, "path").permutation(len(source))[:_MOST_CLIPS_FOR_THE_PATH]
        sample = source[rows], torch.tensor(positive[:, rows]).float(), target[: len(rows)]
        self._learn_ends(*sample)
        described = self.project(source).numpy()
        # Of length 1 on average, as other methods' descriptors are, so that one grid of C suits.
        self.scale = 1 / np.sqrt(described.var(1).sum(1).mean() + 1e-12)
        described *= self.scale

        def fit(rows: np.ndarray | slice, c: float) -> dict[int, SVC]:
            return {
                k: SVC(C=c, kernel=self.kernel).fit(described[k, rows], positive[k, rows])
                for k in np.flatnonzero(positive[:, rows].any(1)).tolist()
            }

        def predict(trained: np.ndarray, tested: np.ndarray, c: float) -> np.ndarray:
            machines = fit(trained, c)
            return self.classes[list(machines)][_scores(machines, described[:, tested]).argmax(1)]

        c = choose_c(predict, training, self.settings.c_grid)
        self.machines = fit(slice(None), c)
        return {"c": c}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        described = self.project(self._histograms(clips)).numpy() * self.scale
        return _scores(self.machines, described)

    def _histograms(self, clips: Sequence[Clip]) -> torch.Tensor:
        return torch.from_numpy(root_normalised(self.counts(clips)))

    def _learn_ends(
        self, source: torch.Tensor, positive: torch.Tensor, target: torch.Tensor
    ) -> None:
        count = min(self.settings.dimensions, len(source), len(target), source.shape[1])
        first, last = (
            torch.from_numpy(randomized_svd((x - x.mean(0)).numpy(), count, random_state=0)[2])
            for x in (source, target)
        )
        last = last * torch.where((first * last).sum(1, keepdim=True) < 0, -1, 1)
        self.ends = torch.stack([first, last]).repeat(len(positive), 1, 1, 1)
        ridge = self.settings.ridge * float(self.project(source).var(1).mean()) + 1e-8
        for _ in range(self.settings.steps):
            ends = self.ends.requires_grad_()
            gain = information(*self.evidence(source, positive, target), ridge).sum()
            (slope,) = torch.autograd.grad(gain, ends)
            ends = ends.detach()
            slope -= (slope * ends).sum(-1, keepdim=True) * ends
            steepest = slope.norm(dim=-1, keepdim=True).amax(2, keepdim=True) + 1e-12
            self.ends = normalize(ends + self.settings.turn * slope / steepest, dim=-1)


def _scores(machines: dict[int, SVC], described: np.ndarray) -> np.ndarray:
    return np.transpose([svm.decision_function(described[k]) for k, svm in machines.items()])


def information(
    described: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor, ridge: float
) -> torch.Tensor:
    """Twice the mutual information of descriptor and label for each class, were all Gaussian."""

    def spread(members: torch.Tensor) -> torch.Tensor:
        weights = normalize(members, p=1)[..., None]
        centred = described - (weights * described).sum(1, keepdim=True)
        covariance = (weights * centred).mT @ centred
        return torch.logdet(covariance + ridge * torch.eye(described.shape[-1]))

    share = positive.sum(1) / (positive + negative).sum(1)
    return spread(positive + negative) - share * spread(positive) - (1 - share) * spread(negative)
