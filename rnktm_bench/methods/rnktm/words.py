"""Bags of words: of track shapes with a network's codebook, and of HOG, HOF and MBH."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.data.clip import Clip, derive
from rnktm_bench.methods.base import Context, Method, Training
from rnktm_bench.methods.per_clip import each, sample_rows
from rnktm_bench.methods.rnktm.network import RNKTM, TransferNetwork, count_words
from rnktm_bench.methods.svm import SELECTION, DescriptorSVM, SVMSettings
from rnktm_bench.tracking.appearance import TrackDescriptors
from rnktm_bench.tracking.codebook import k_means, root_normalised
from rnktm_bench.tracking.descriptors import widths
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.profile import RECOGNITION

_DESCRIPTORS = TrackDescriptors()
_SAMPLES, _ROUNDS = 40_000, 8


class AppearanceSettings(SVMSettings):
    """`appearance_words` is the size of the bag of each of HOG, HOF, MBHx and MBHy."""

    appearance_words: int = Field(default=1000, ge=1, le=_SAMPLES // 2)


class ShapeWords(Method):
    """Methods share R-NKTM's codebook unless they have their own, and so share the counting."""

    features: Sequence[Feature] = (RECOGNITION,)
    network_kind: type[TransferNetwork] = RNKTM

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.codebook, self.device = context.network(self.network_kind).codebook, context.device
        self.facts: dict[str, Any] = SELECTION | {"codebook": self.codebook.fingerprint()}

    def counts(self, clips: Sequence[Clip]) -> np.ndarray:
        """How many of each clip's tracks fall on each word: (clips, words)."""

        def count(clip: Clip) -> np.ndarray:
            return count_words(clip.tracks(), self.codebook, self.device).astype(np.int32)

        return each(count, clips, self.workers, self.facts["codebook"])


class NetworkWords(ShapeWords, DescriptorSVM):
    """The histogram joined with a network's layers."""

    depth = 3  # how many of them

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.network = context.network(self.network_kind)
        self.facts |= {"model": self.network.fingerprint()}

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        width = len(self.codebook) + sum(self.network.widths()[: self.depth])
        key = self.facts["model"]
        whole = derive(clips, key, lambda new: self.network.encode_histograms(self.counts(new)))
        return np.array([descriptor[:width] for descriptor in whole])


class AppearanceWords(ShapeWords, DescriptorSVM):
    """Adds four bags, whose words come from the training clips, to the next base's descriptor."""

    settings: AppearanceSettings
    features = (RECOGNITION, _DESCRIPTORS)

    def learn(self, training: Training) -> None:
        rng = seeded(self.seed, "appearance words")
        sample = _channels(sample_rows(_rows, training.clips, _SAMPLES, rng))
        self.words = [
            k_means(rows, self.settings.appearance_words, rng, _nearest, _ROUNDS) for rows in sample
        ]

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        def count(clip: Clip) -> np.ndarray:
            pairs = zip(_channels(_rows(clip)), self.words, strict=True)
            size = self.settings.appearance_words
            return np.array([np.bincount(_nearest(*p), minlength=size) for p in pairs], np.uint16)

        key = fingerprint(self.settings.appearance_words, *self.words)
        counts = each(count, clips, self.workers, key)
        bags = root_normalised(counts).reshape(len(clips), -1)
        return np.hstack([super().describe(clips), bags])


def _rows(clip: Clip) -> np.ndarray:
    described = clip.feature(_DESCRIPTORS)
    return np.hstack([described[name] for name in widths(RECOGNITION.tracker)])


def _channels(rows: np.ndarray) -> list[np.ndarray]:
    ends = np.cumsum(list(widths(RECOGNITION.tracker).values()))
    return [part.astype(np.float32) for part in np.hsplit(rows, ends[:-1])]


def _nearest(rows: np.ndarray, words: np.ndarray) -> np.ndarray:
    if not len(words):  # nothing moved in any training clip
        return np.empty(0, int)
    closeness = rows @ words.T
    closeness -= np.square(words).sum(1) / 2
    return closeness.argmax(1)
