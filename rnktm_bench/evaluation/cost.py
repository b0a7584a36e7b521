"""What a method takes to add a class and to test, from video, and how large it is."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from rnktm_bench.data.clip import Clip, extract_feature
from rnktm_bench.evaluation.pairs import PairSupply
from rnktm_bench.evaluation.plan import Plan
from rnktm_bench.evaluation.results import Cost
from rnktm_bench.evaluation.supply import ClipSupply
from rnktm_bench.methods.base import Method
from rnktm_bench.methods.own.held import bytes_held
from rnktm_bench.tracking.feature import Feature


class CostMeter:
    """A feature is extracted once into the empty `scratch`, and its time charged to each reader."""

    def __init__(self, plan: Plan, scratch: Path, workers: int) -> None:
        self.plan, self.scratch, self.workers = plan, scratch, workers
        self.fit, infos = plan.fits_by_target[0], plan.data.infos
        last = max(infos[i].label for i in self.fit.train)
        self.added = [i for i in self.fit.train if infos[i].label == last]
        self.before = replace(self.fit, train=[i for i in self.fit.train if infos[i].label < last])
        self._seconds: dict[tuple[Feature, str], float] = {}

    def measure(self, method: Method, pairs: PairSupply | None) -> Cost:
        """On the first cell and fold."""
        # New clips, so that nothing is left of what the evaluation derived from its own.
        known, unseen = ClipSupply(self.plan), ClipSupply(self.plan, self.scratch)
        adding = self._extract(method, "added", unseen.training_clips(self.added))
        testing = self._extract(method, "tested", unseen.test_clips(self.fit.test))
        before, after = (known.training(method, fit, pairs) for fit in (self.before, self.fit))
        if len(set(before.labels)) > 1:
            method.fit(before)
        started = perf_counter()
        method.fit(after)
        fitted = perf_counter()
        unseen.predict(method.predict, self.fit.test, after, method)
        return Cost(
            add_class_seconds=round(adding + fitted - started, 2),
            added_clips=len(self.added),
            test_seconds=round(testing + perf_counter() - fitted, 2),
            tested_clips=len(self.fit.test),
            model_bytes=bytes_held(*method.model()),
            workers=self.workers,
        )

    def _extract(self, method: Method, part: str, clips: Sequence[Clip]) -> float:
        for feature in method.features:
            if (feature, part) not in self._seconds:
                started = perf_counter()
                extract_feature(feature, clips, self.workers)
                self._seconds[feature, part] = perf_counter() - started
        return sum(self._seconds[feature, part] for feature in method.features)
