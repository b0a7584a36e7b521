"""Handing a method what a fit allows and what it has declared, and nothing else."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip, Pair
from rnktm_bench.evaluation.pairs import PairSupply
from rnktm_bench.evaluation.plan import Fit, Plan
from rnktm_bench.methods.base import Method, Training, checked_labels


class ClipSupply:
    """Its clips are shared by all methods, and with them whatever those derive."""

    def __init__(self, plan: Plan, cache_folder: Path | None = None) -> None:
        self.plan, data = plan, plan.data
        self._sides = (False, True) if plan.protocol.mirror else (False,)
        self.clip = cache(lambda index, mirrored: data.clip(index, mirrored, cache_folder))
        self._poses, self._boxes = cache(data.poses), cache(data.boxes)

    def training_clips(self, indices: Iterable[int]) -> list[Clip]:
        return [self.clip(index, mirrored) for index in indices for mirrored in self._sides]

    def test_clips(self, indices: Iterable[int]) -> list[Clip]:
        return [self.clip(index, False) for index in indices]

    def pairs(self, fit: Fit, supply: PairSupply | None) -> Sequence[Pair]:
        return supply.of(self.plan, fit, lambda index: self.clip(index, False)) if supply else ()

    def training(self, method: Method, fit: Fit, seed: int, supply: PairSupply | None) -> Training:
        shots = [(index, mirrored) for index in fit.train for mirrored in self._sides]
        infos = [self.plan.data.infos[index] for index, _ in shots]
        target = _shuffled(fit.target, seed) if "target view" in method.needs else ()
        return Training(
            self.training_clips(fit.train),
            np.array([info.label for info in infos]),
            np.array([info.subject for info in infos]),
            self.test_clips(target),
            [self._poses(*shot) for shot in shots if "skeletons" in method.needs],
            [self._boxes(*shot) for shot in shots if "boxes" in method.needs],
            self.pairs(fit, supply),
        )

    def predict(
        self, predict: Callable[[list[Clip]], np.ndarray], indices: Sequence[int], seed: int
    ) -> list[int]:
        order = _shuffled(indices, seed)
        classes = len(self.plan.data.summary.classes)
        labels = checked_labels(predict(self.test_clips(order)), len(order), classes)
        predicted = dict(zip(order, labels, strict=True))
        return [predicted[index] for index in indices]


def _shuffled(indices: Sequence[int], seed: int) -> list[int]:
    """A dataset's own order follows its labels."""
    return seeded(seed, "order", list(indices)).permutation(indices).tolist()
