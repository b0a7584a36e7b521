"""What `fit` stores: a linear classifier, its examples' descriptors, and a copy of its networks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rnktm_bench._support.paths import names_in
from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import fingerprint, read_bundle, write_bundle
from rnktm_bench.errors import InputError

_FILE, _NETWORKS = "recogniser.safetensors", "networks"
_ARRAYS = ("weights", "biases", "descriptors")


class RecogniserCard(Document):
    """How the descriptors were made, and of what."""

    format: str = "rnktm-bench recogniser"
    format_version: int = 2
    method: str
    settings: dict[str, Any] = {}  # that are not its defaults
    networks: str  # a fingerprint of their weights
    extraction: str  # and one of all else that decides a descriptor
    follows_actor: bool = False  # version 1 tracked whole frames, and is still given such tracks
    classes: tuple[str, ...]
    examples: tuple[str, ...]  # a fingerprint of the video behind each descriptor
    contents: str = ""  # and one of the arrays


@dataclass(frozen=True)
class Recogniser:
    """Scores a descriptor. It keeps its examples, so that more can be added quickly."""

    card: RecogniserCard
    weights: np.ndarray  # (classes, width)
    biases: np.ndarray
    descriptors: np.ndarray  # (examples, width)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """From a folder that `fit` wrote."""
        if not is_recogniser(folder):
            raise InputError(f"{folder}: not a model that `rnktm-bench fit` wrote")
        card, arrays = read_bundle(folder / _FILE, RecogniserCard)
        if fingerprint(card.classes, *map(arrays.get, _ARRAYS)) != card.contents:
            raise InputError(f"{folder / _FILE}: damaged; delete the folder and fit again")
        return cls(card, *(arrays[name] for name in _ARRAYS))

    def save(self, folder: Path) -> None:
        """As one file, so that it is replaced whole or not at all."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        contents = fingerprint(self.card.classes, *arrays.values())
        write_bundle(folder / _FILE, self.card.model_copy(update={"contents": contents}), arrays)

    def scores(self, descriptor: np.ndarray) -> dict[str, float]:
        """For each class, the likeliest first. They sum to 1."""
        margins = self.weights @ descriptor + self.biases
        odds = np.exp(margins - margins.max())
        return {self.card.classes[i]: float(odds[i] / odds.sum()) for i in np.argsort(-odds)}


def is_recogniser(folder: Path) -> bool:
    """Whether `fit` wrote this folder."""
    return (folder / _FILE).is_file()


def network_folder(folder: Path, name: str) -> Path:
    """Where a `fit` folder keeps its copy of a network."""
    return folder / _NETWORKS / name


def network_folders(folder: Path) -> list[Path]:
    """All those that it has."""
    names = names_in(folder / _NETWORKS) if (folder / _NETWORKS).is_dir() else []
    return [network_folder(folder, name) for name in names]
