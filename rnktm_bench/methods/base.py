"""What a method is given, and what it must do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rnktm_bench.features.codebook import Codebook
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.models.rnktm import RNKTM
from rnktm_bench.parallel import worker_count
from rnktm_bench.threads import thread_mapper


@dataclass(frozen=True, eq=False)
class Clip:
    """All that a method learns of a clip. It has no name, since names give labels away."""

    tracks: Tracks
    _histograms: dict[Codebook, np.ndarray] = field(default_factory=dict, repr=False)


def histograms(clips: Sequence[Clip], model: RNKTM) -> np.ndarray:
    """Word counts (clips, words). Methods that share a codebook share this work."""
    codebook = model.codebook
    new = [clip for clip in clips if codebook not in clip._histograms]
    with thread_mapper(worker_count(None)) as mapper:
        counted = mapper(model.count_words, [clip.tracks for clip in new])
        for clip, counts in zip(new, counted, strict=True):
            clip._histograms[codebook] = counts
    return np.array([clip._histograms[codebook] for clip in clips])


class Method(Protocol):
    @property
    def settings(self) -> dict[str, Any]:
        """What decides the method's results, for the result file."""

    def fit(
        self, clips: Sequence[Clip], labels: np.ndarray, subjects: np.ndarray
    ) -> dict[str, Any]:
        """Learn from these clips alone, and return whatever was chosen on the way."""

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        """A label for every clip."""
