"""Hankelets (Li, Camps and Sznaier), with no data from the target view."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.per_clip import each, sample_rows
from rnktm_bench.methods.svm import DescriptorSVM, SVMSettings
from rnktm_bench.tracking.codebook import root_normalised
from rnktm_bench.tracking.profile import RECOGNITION

_SAMPLES, _ROUNDS, _RESTARTS = 50_000, 3, 3
_SIDE = 8  # of the Hankel matrix of one coordinate's 15 velocities


class HankeletSettings(SVMSettings):
    """`words` is the most that the bag has."""

    words: int = Field(default=2000, ge=1, le=_SAMPLES // 2)


class Hankelets(DescriptorSVM):
    """A bag of Hankelets, whose words come from the training clips."""

    features = (RECOGNITION,)
    settings: HankeletSettings

    def learn(self, training: Training) -> None:
        rng = seeded(self.seed, "hankelets")
        shapes = sample_rows(lambda clip: clip.tracks().shapes(), training.clips, _SAMPLES, rng)
        sample = hankelets(shapes if len(shapes) else np.ones((1, shapes.shape[1]), np.float32))
        tries = [_cluster(sample, self.settings.words, rng) for _ in range(_RESTARTS)]
        self.centres = min(tries, key=lambda found: dissimilarity((sample @ found.T).max(1)).sum())

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        def count(clip: Clip) -> np.ndarray:
            nearest = (hankelets(clip.tracks().shapes()) @ self.centres.T).argmax(1)
            return np.bincount(nearest, minlength=len(self.centres))

        return root_normalised(each(count, clips, self.workers))


@kernel
def hankelets(shapes: np.ndarray) -> np.ndarray:
    """G = H H' / |H H'| of each track, as a vector whose dot products are those of the matrices."""
    rows = 2 * _SIDE
    vectors = np.empty((len(shapes), rows * (rows + 1) // 2), np.float32)
    for track in range(len(shapes)):
        shape, vector, at = shapes[track], vectors[track], 0
        squares = np.float32(1e-30)
        # x and y alternate in a shape, so row i of H is every second value from the i-th.
        for i in range(rows):
            for j in range(i, rows):
                entry = np.float32(0)
                for k in range(0, rows, 2):
                    entry += shape[i + k] * shape[j + k]
                vector[at] = entry * np.float32(1 if i == j else 2**0.5)
                squares += vector[at] ** 2
                at += 1
        vector *= 1 / np.sqrt(squares)
    return vectors


def dissimilarity(products: np.ndarray) -> np.ndarray:
    """2 - |G_p + G_q|, from the dot products of hankelets."""
    return 2 - np.sqrt(2 + 2 * products)


def _cluster(sample: np.ndarray, words: int, rng: np.random.Generator) -> np.ndarray:
    """A centre is the member whose dissimilarity to the first member is nearest to the mean."""
    labels = rng.integers(words, size=len(sample))
    for _ in range(_ROUNDS):
        centres = []
        order = np.argsort(labels, kind="stable")
        for members in np.split(sample[order], np.flatnonzero(np.diff(labels[order])) + 1):
            distances = dissimilarity(members @ members[0])
            centres.append(members[np.abs(distances - distances.mean()).argmin()])
        labels = (sample @ np.array(centres).T).argmax(1)
    return np.array(centres)
