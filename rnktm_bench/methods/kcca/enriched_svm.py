"""An SVM between clips as sets of tracks, trained on each clip and on its transferred copy."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.kernel_approximation import Nystroem, RBFSampler

from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.kcca.descriptors import descriptors_of
from rnktm_bench.methods.kcca.estimator import KCCA
from rnktm_bench.methods.kcca.kernel_pca import KernelPCA
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.per_clip import each
from rnktm_bench.methods.svm import fit_svm, margins

MOST_TRACKS = {"lck": 512, "rbf-means": 512, "rck": 128}  # of a clip

_RANDOM_FEATURES = 2048
_MOST_CLIPS_FOR_AN_EXACT_KERNEL = 3000


class EnrichedSVM:
    """`whole` is the kernel PCA whose first components `mapping` uses, if there is a larger one."""

    def __init__(
        self,
        mapping: KCCA,
        settings: KCCASettings,
        seed: int,
        workers: int,
        whole: KernelPCA | None = None,
    ) -> None:
        self.mapping, self.settings, self.seed, self.workers = mapping, settings, seed, workers
        self.whole = whole or mapping.pca_
        self._key = fingerprint(self.whole.kernel, self.whole.landmarks, len(self.whole))

    def fit(self, training: Training, run: int = 0, c: float | None = None) -> float:
        """`run` picks the clips that are enriched. Returns the C, which is chosen if not given."""
        count = len(training.clips)
        order = seeded(self.seed, "enriched", run).permutation(count)
        enriched = np.sort(order[: round(self.settings.fraction * count)])
        videos = self._describe(training.clips, moved=False)
        self._centre = videos.mean(0)
        self._scale = float(np.sqrt(videos.var(0).sum())) or 1.0  # so that one grid of C will do
        if len(enriched):
            copies = self._describe([training.clips[i] for i in enriched], moved=True)
            videos = np.vstack([videos, copies])
        self._between_means = None
        if self.settings.svm == "rbf-means":
            landmarks = min(len(videos), _MOST_CLIPS_FOR_AN_EXACT_KERNEL)
            # Once scaled, two clips are on average a squared distance of 2 apart.
            kernel = Nystroem(gamma=0.5, n_components=landmarks, random_state=self.seed)
            self._between_means = kernel.fit(self._features(videos))
        rows = np.r_[:count, enriched]
        both = Training((), training.labels[rows], training.subjects[rows])
        self.svm = fit_svm(
            self._features(videos), both, self.seed, [c] if c else self.settings.c_grid
        )
        return self.svm.C

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        """Scores (clips, training labels)."""
        return margins(self.svm, self._features(self._describe(clips, moved=False)))

    def _features(self, videos: np.ndarray) -> np.ndarray:
        scaled = (videos - self._centre) / self._scale
        return self._between_means.transform(scaled) if self._between_means else scaled

    def _describe(self, clips: Sequence[Clip], moved: bool) -> np.ndarray:
        """Vectors whose dot products are the convolution kernel: its mean over pairs of tracks."""
        mapping = self.mapping
        if self.settings.svm != "rck":
            means = self._for_each(clips, "means", self.whole.mean)[:, : len(mapping.pca_)]
            return mapping.transfer(means) if moved else means

        def mean_features(sampler: RBFSampler, descriptors: np.ndarray) -> np.ndarray:
            if not len(descriptors):
                return np.zeros(_RANDOM_FEATURES, np.float32)
            components = (mapping.predict if moved else mapping.transform)(descriptors)
            return sampler.transform(components).mean(0)

        sample = mapping.transform(
            mapping.pca_.landmarks[:: len(mapping.pca_.landmarks) // 200 + 1]
        )
        gamma = 1 / (float(np.median(pdist(sample, "sqeuclidean"))) or 1)
        sampler = RBFSampler(gamma=gamma, n_components=_RANDOM_FEATURES, random_state=self.seed)
        key = len(mapping.pca_), self.seed, moved and fingerprint(mapping.transfer(sample))
        return self._for_each(clips, key, partial(mean_features, sampler.fit(sample)))

    def _for_each(
        self, clips: Sequence[Clip], key: Hashable, pool: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        def describe(clip: Clip) -> np.ndarray:
            return pool(descriptors_of(clip, self.settings, MOST_TRACKS[self.settings.svm]))

        return each(describe, clips, self.workers, (self._key, key))
