"""Action Tubes (Gkioxari and Malik): a clip takes the class of its best chain of boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import nn

from rnktm_bench._support.records import Record
from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Context, Training
from rnktm_bench.methods.baselines.heads import (
    STREAMS,
    OnResNet,
    Standardise,
    descend,
    pool_regions,
)
from rnktm_bench.methods.baselines.proposals import Proposals, overlaps
from rnktm_bench.methods.svm import solve

_PROPOSALS = Proposals()
_MOST_FRAMES, _PROPOSALS_FOR_EACH_FRAME = 20_000, 6
_FOREGROUND, _BACKGROUND, _SUPPRESSED = 0.5, 0.3, 0.3  # overlaps
_BATCH, _UNITS, _FEWEST_STEPS = 128, 256, 100
_CONTEXT = 16 / (227 - 2 * 16)  # added to each side of a box
_MEAN_NORM = 20
_SVM: dict[str, Any] = dict(loss="hinge", class_weight={True: 2}, intercept_scaling=10, tol=0.1)
_FIRST_NEGATIVES, _MINING_ROUNDS = 1000, 2


class TubeSettings(Record):
    """Of the training of each class's detector."""

    frames_for_each_clip: int = Field(default=8, ge=1, le=240)
    c: float = Field(default=0.001, gt=0)  # of its SVM


class ActionTubes(OnResNet):
    """A class's score is that of its best tube."""

    settings: TubeSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.features = (*self.features, _PROPOSALS)

    def fit(self, training: Training) -> dict[str, Any]:
        rng = seeded(self.seed, "regions")
        self.classes, labels = np.unique(training.labels, return_inverse=True)
        count = int(np.clip(_MOST_FRAMES // len(labels), 1, self.settings.frames_for_each_clip))
        pairs = zip(training.clips, training.boxes, strict=True)
        parts, overlap = zip(*(self._examples(*pair, count, rng) for pair in pairs), strict=True)
        labels, fit = labels.repeat(list(map(len, overlap))), np.concatenate(overlap)
        self.networks, self.scales = {}, {}
        described = []
        for name in STREAMS:
            regions = torch.cat([part.pop(name) for part in parts])
            with self.own_seed():
                self.networks[name] = self._train(regions, labels, fit >= _FOREGROUND)
            with torch.no_grad():
                fc7 = torch.cat(list(map(self.networks[name], regions.split(4096))))
            self.scales[name] = _MEAN_NORM / (fc7.norm(dim=1).mean() + 1e-9)
            described.append((fc7 * self.scales[name]).numpy())
        features = np.hstack(described)
        machines = [
            self._mine(features, (labels == k) & (fit == 1), (labels != k) | (fit < _BACKGROUND))
            for k in range(len(self.classes))
        ]
        self.weights, self.biases = map(np.array, zip(*machines, strict=True))
        return {"clips_with_boxes": sum(bool(boxes.any()) for boxes in training.boxes)}

    @torch.no_grad()
    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        best = []
        for clip in clips:
            maps, found = clip.feature(self.backbone), clip.feature(_PROPOSALS)
            boxes = found["boxes"]
            fc7 = [
                self.networks[name](_regions(maps[name], boxes)) * self.scales[name]
                for name in STREAMS
            ]
            scores = (torch.cat(fc7, -1) @ torch.from_numpy(self.weights).T).numpy() + self.biases
            scores[~found["kept"]] = -np.inf
            best.append(best_tubes(suppress(scores, boxes), boxes))
        return np.array(best)

    def _examples(
        self, clip: Clip, boxes: np.ndarray, count: int, rng: np.random.Generator
    ) -> tuple[dict[str, torch.Tensor], np.ndarray]:
        """Some frames' true box and proposals, and how far each overlaps the true one."""
        maps, found = clip.feature(self.backbone), clip.feature(_PROPOSALS)
        given = boxes[maps["numbers"]]
        truth = np.where(given.any(1, keepdims=True), given, found["boxes"][:, 0])
        frames = rng.permutation(len(truth))[:count]
        lots = rng.random(found["kept"][frames].shape) - found["kept"][frames]
        chosen = found["boxes"][frames[:, None], lots.argsort(1)[:, :_PROPOSALS_FOR_EACH_FRAME]]
        chosen = np.concatenate([truth[frames, None], chosen], 1)
        regions = {s: _regions(maps[s][frames], chosen).flatten(0, 1).half() for s in STREAMS}
        overlap = overlaps(chosen[:, :1], chosen)[:, 0].clip(max=0.999)
        overlap[:, 0] = 1
        return regions, overlap.ravel()

    def _train(self, regions: torch.Tensor, labels: np.ndarray, on_actor: np.ndarray) -> nn.Module:
        """fc6 and fc7, trained to tell the classes and the background apart."""
        wanted = torch.from_numpy(np.where(on_actor, labels, len(self.classes)))
        sides = [torch.from_numpy(np.flatnonzero(side)) for side in (on_actor, ~on_actor)]
        sizes = _BATCH // 4, _BATCH - _BATCH // 4
        layers: list[nn.Module] = [Standardise(regions)]
        for inputs in (regions.shape[1], _UNITS):
            layers += [nn.Linear(inputs, _UNITS), nn.ReLU(), nn.Dropout(0.5)]
        network = nn.Sequential(*layers, nn.Linear(_UNITS, len(self.classes) + 1))

        def loss() -> torch.Tensor:
            pairs = zip(sides, sizes, strict=True)
            rows = torch.cat(
                [side[torch.randint(len(side), (n,))] for side, n in pairs if len(side)]
            )
            return nn.functional.cross_entropy(network(regions[rows]), wanted[rows])

        descend(network, loss, max(_FEWEST_STEPS, 4 * len(regions) // _BATCH))
        return network[:-1].eval()

    def _mine(
        self, features: np.ndarray, positive: np.ndarray, negative: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """One class's SVM, refitted with the negatives that fall inside its margin."""
        used, c = positive.copy(), self.settings.c
        used[seeded(self.seed, "mine").permutation(np.flatnonzero(negative))[:_FIRST_NEGATIVES]] = 1
        for _ in range(1 + _MINING_ROUNDS):
            svm = solve(features[used], positive[used], C=c, random_state=self.seed, **_SVM)
            weights, bias = svm.coef_[0].astype(np.float32), svm.intercept_[0]
            used |= negative & (features @ weights + bias > -1)
        return weights, bias


def suppress(scores: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Scores (frames, boxes, classes), with -inf for a box that a better, kept box overlaps."""
    scores, close = scores.copy(), overlaps(boxes, boxes) > _SUPPRESSED
    close &= ~np.eye(boxes.shape[1], dtype=bool)
    frames, classes = np.ogrid[: len(scores), : scores.shape[2]]
    for best in np.argsort(-scores, 1).swapaxes(0, 1):
        is_kept = np.isfinite(scores[frames, best, classes])
        scores[(close[frames, best] & is_kept[..., None]).swapaxes(1, 2)] = -np.inf
    return scores


def best_tubes(scores: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each class, the best path's sum of score(a) + score(b) + IoU(a, b), for each frame."""
    if len(scores) == 1:
        return scores[0].max(0)
    totals = np.zeros_like(scores[0])
    for frame, overlap in enumerate(overlaps(boxes[:-1], boxes[1:])):
        totals = ((totals + scores[frame])[:, None] + overlap[..., None]).max(0) + scores[frame + 1]
    return totals.max(0) / len(scores)


def _regions(maps: np.ndarray, boxes: np.ndarray) -> torch.Tensor:
    margin = _CONTEXT * (boxes[..., 2:] - boxes[..., :2])
    return pool_regions(maps, (boxes + np.concatenate([-margin, margin], -1)).clip(0, 1))
