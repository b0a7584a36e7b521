"""Handing a method what a fit allows and what it has declared, and nothing else."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip, Pair
from rnktm_bench.data.protocol import PICTURES, Part
from rnktm_bench.evaluation.pairs import PairSupply
from rnktm_bench.evaluation.plan import Fit, Plan
from rnktm_bench.methods.base import Method, Training, checked_prediction

_ANNOTATIONS: dict[str, tuple[Part, ...]] = {
    "skeletons": ("skeleton", "keypoints"),
    "keypoints": ("keypoints",),
    "boxes": ("boxes",),
}


class ClipSupply:
    """Its clips are shared by all methods, and with them whatever those derive."""

    def __init__(self, plan: Plan, cache_folder: Path | None = None) -> None:
        self.plan, self._folder = plan, cache_folder
        self._sides = (False, True) if plan.protocol.mirror else (False,)
        self._tested = frozenset(plan.protocol.test_clips_have)
        self._pictures = self._tested.intersection(PICTURES)
        self._clip = cache(self._new_clip)

    def training_clips(self, indices: Iterable[int], needs: Collection[str] = ()) -> list[Clip]:
        """Each with the annotations that `needs` name, and with its mirror image if that counts."""
        parts = self._pictures | annotations_for(needs)
        return [self._clip(index, mirrored, parts) for index in indices for mirrored in self._sides]

    def test_clips(self, indices: Iterable[int], needs: Collection[str] = ()) -> list[Clip]:
        """Each with those of the annotations that the protocol gives."""
        parts = self._pictures | (annotations_for(needs) & self._tested)
        return [self._clip(index, False, parts) for index in indices]

    def pairs(self, fit: Fit, supply: PairSupply | None) -> Sequence[Pair]:
        """Those that this fit may learn from."""
        return supply.of(self.plan, fit, lambda i: self.test_clips([i])[0]) if supply else ()

    def training(self, method: Method, fit: Fit, supply: PairSupply | None) -> Training:
        """What `method.fit` is given."""
        infos = [self.plan.data.infos[index] for index in fit.train for _ in self._sides]
        target = _shuffled(fit.target, method.seed) if "target view" in method.needs else ()
        return Training(
            self.training_clips(fit.train, method.needs),
            labels=np.array([info.label for info in infos]),
            subjects=np.array([info.subject for info in infos]),
            views=np.array([info.view for info in infos]),
            classes=self.plan.data.summary.classes,
            target_clips=self.test_clips(target, method.needs),
            pairs=self.pairs(fit, supply),
        )

    def predict(
        self,
        predict: Callable[[list[Clip]], np.ndarray],
        indices: Sequence[int],
        training: Training,
        method: Method,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Labels and any scores for these clips, in their order, though `predict` sees another."""
        order = _shuffled(indices, method.seed)
        predicted = predict(self.test_clips(order, method.needs))
        labels, scores = checked_prediction(predicted, len(order), training)
        rows = np.argsort(order)  # a fit's indices ascend
        return labels[rows], None if scores is None else scores[rows]

    def _new_clip(self, index: int, mirrored: bool, parts: frozenset[Part]) -> Clip:
        data = self.plan.data
        poses = data.poses(index, mirrored) if "keypoints" in parts else None
        boxes = data.boxes(index, mirrored) if "boxes" in parts else None
        return Clip(data.source(index, mirrored, self._folder), parts, poses, boxes)


def annotations_for(needs: Collection[str]) -> frozenset[Part]:
    """The parts of a clip, beyond frames and tracks, that a method with these needs is given."""
    return frozenset(part for need in needs for part in _ANNOTATIONS.get(need, ()))


def _shuffled(indices: Sequence[int], seed: int) -> list[int]:
    """A dataset's own order follows its labels."""
    return seeded(seed, "order", list(indices)).permutation(indices).tolist()
