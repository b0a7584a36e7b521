"""A control: how much of a score needs no pictures at all."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Method, Training


class ClipLength(Method):
    """The commonest label among the training clips of the nearest length."""

    def fit(self, training: Training) -> dict[str, Any]:
        self.lengths, places = np.unique(_milliseconds(training.clips), return_inverse=True)
        votes = np.zeros((len(self.lengths), training.labels.max() + 1), int)
        np.add.at(votes, (places, training.labels), 1)
        self.labels = votes.argmax(1)
        return {}

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        borders = (self.lengths[:-1] + self.lengths[1:]) / 2
        return self.labels[np.searchsorted(borders, _milliseconds(clips))]


def _milliseconds(clips: Sequence[Clip]) -> np.ndarray:
    return np.rint([1000 * clip.seconds for clip in clips])
