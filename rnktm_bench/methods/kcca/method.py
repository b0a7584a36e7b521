"""Cross-view sample enrichment by kernel PCA and CCA (Wang and Sahbi), and its two controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip, Pair
from rnktm_bench.methods.base import Context, Method, Training
from rnktm_bench.methods.kcca.descriptors import MOST_PAIRS, OF_CLIPS, OF_PAIRS, aligned_descriptors
from rnktm_bench.methods.kcca.enriched_svm import MOST_TRACKS, EnrichedSVM
from rnktm_bench.methods.kcca.estimator import KCCA
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.svm import SELECTION


def estimator(settings: KCCASettings, seed: int) -> KCCA:
    """An unfitted map with those of the settings that are its own."""
    shared = settings.model_dump(include=set(KCCA().get_params()))
    return KCCA(**shared, random_state=seed)


class Enrichment(Method):
    """Each training clip is joined by a copy whose tracks are carried to another view."""

    features, pair_features = (OF_CLIPS,), (OF_PAIRS,)
    settings: KCCASettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if not context.has_video:
            self.settings = self.settings.but(descriptors="shape")
        sizes = {"tracks": MOST_TRACKS[self.settings.svm], "aligned_tracks": MOST_PAIRS}
        self.facts = SELECTION | sizes
        self._learnt_from: Sequence[Pair] = ()

    def fit(self, training: Training) -> dict[str, Any]:
        if training.pairs != self._learnt_from:  # pairs from outside are the same in every fit
            source, target = aligned_descriptors(training.pairs, self.settings, self.workers)
            self.classifier = EnrichedSVM(
                self._map(source, target), self.settings, self.seed, self.workers
            )
            self._learnt_from, self._aligned = training.pairs, len(source)
        correlation = round(float(self.classifier.mapping.correlations_.mean()), 2)
        c = self.classifier.fit(training)
        return {"c": c, "aligned_tracks": self._aligned, "mean_correlation": correlation}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        return self.classifier.predict(clips)

    def _map(self, source: np.ndarray, target: np.ndarray) -> KCCA:
        return estimator(self.settings, self.seed).fit(source, target)


class ShuffledPairs(Enrichment):
    """The same components, but CCA between tracks that have nothing to do with each other."""

    def _map(self, source: np.ndarray, target: np.ndarray) -> KCCA:
        shuffled = seeded(self.seed, "shuffled pairs").permutation(target)
        return super()._map(source, target).with_pairs(source, shuffled)
