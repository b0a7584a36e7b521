"""What a method is given, and what it must do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rnktm_bench.features.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Clip:
    """All that a method learns of a clip. It has no name, since names give labels away."""

    tracks: Tracks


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
