"""What a method is given, and what it must do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rnktm_bench._support.parallel import worker_count
from rnktm_bench._support.paths import ASSETS
from rnktm_bench.data.clip import Clip, Pair, box_shares, poses_of
from rnktm_bench.data.poses import Poses
from rnktm_bench.errors import InputError
from rnktm_bench.methods.own.code import builtin_code
from rnktm_bench.methods.registry import MethodEntry, load
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.training.card import model_name
from rnktm_bench.training.device import choose_device
from rnktm_bench.training.network import StoredModel

if TYPE_CHECKING:
    from rnktm_bench.generators.mocap.sources import MotionSource
    from rnktm_bench.methods.own.code import OwnCode

Models = str | Path | Sequence[str | Path] | None  # folders that `train` wrote


@dataclass(frozen=True)
class Context:
    """What a run gives to each method's constructor."""

    seed: int
    workers: int
    device: torch.device
    models: Mapping[str, Path] = field(default_factory=dict)  # in place of the shipped ones
    wanted_device: str | None = None  # as the user gave it; None lets each worker pick its own
    networks: dict[str, Any] = field(default_factory=dict)  # those loaded so far
    mocap: MotionSource | None = None  # only for a method that needs it
    has_video: bool = True  # or else the clips have no frames
    entry: MethodEntry = field(default_factory=lambda: MethodEntry("", "", ""))
    settings: Any = None  # of the type that `entry` names

    def network[Network: StoredModel](self, kind: type[Network]) -> Network:
        """One that the method's entry declares: the user's, or else the shipped one."""
        assert kind.name in (network.name for network in self.entry.pretraining.networks)
        if kind.name not in self.networks:
            folder = self.models.get(kind.name, ASSETS / kind.name)
            self.networks[kind.name] = kind.load(folder, str(self.device))
        return self.networks[kind.name]


def new_context(
    seed: int = 0, workers: int | None = None, device: str | None = None, model: Models = ()
) -> Context:
    """From the arguments of `evaluate` that have these names, checked."""
    if not 0 <= seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {seed}")
    models: dict[str, Path] = {}
    for folder in map(Path, [model] if isinstance(model, str | Path) else model or ()):
        kind = model_name(folder)
        if models.setdefault(kind, folder) != folder:
            raise InputError(f"{folder}: a second model of {kind}, after {models[kind]}")
    return Context(seed, worker_count(workers), choose_device(device), models, device)


@dataclass(frozen=True)
class Training:
    """All that a method may learn from in one fit. Your `fit` is given one.

    Parameters
    ----------
    clips : sequence of Clip
        The labelled clips.
    labels : ndarray of shape (clips,), int
        Indices into `classes`. They may have gaps, as when a fold lacks a class.
    subjects : ndarray of shape (clips,), str
        Who performs in each, for choosing settings by cross-validation.
    views : ndarray of shape (clips,), int
        The number of each one's camera.
    classes : tuple of str
        The names of all the dataset's classes.
    target_clips : sequence of Clip
        With the need "target view": clips from the tested cameras, unlabelled and shuffled.
    pairs : sequence of (Clip, Clip)
        With the need "pairs": unlabelled performances, each filmed from two views at once.
    """

    clips: Sequence[Clip]
    labels: np.ndarray
    subjects: np.ndarray
    views: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    classes: tuple[str, ...] = ()
    target_clips: Sequence[Clip] = ()
    pairs: Sequence[Pair] = ()

    @cached_property
    def poses(self) -> list[Poses | None]:
        """With the need "skeletons", each clip's `joints` (frames, 13, 3) in metres and their
        `places` (frames, 13, 2) as shares of the frame; or None where its skeleton is missing.
        """
        return [poses_of(clip) for clip in self.clips if "skeleton" in clip.parts]

    @cached_property
    def boxes(self) -> list[np.ndarray]:
        """With the need "boxes", each clip's (frames, 4) as shares of the frame."""
        return [box_shares(clip) for clip in self.clips if "boxes" in clip.parts]


class Method:
    """A built-in method, or the wrapper of a user's. Each of its many fits starts afresh."""

    features: Sequence[Feature] = ()  # that it reads from clips, to be extracted beforehand
    pair_features: Sequence[Feature] = ()  # and from the clips of pairs
    facts: Mapping[str, Any] = {}  # all but its settings that decides its results, to record
    source: str = ""  # where its code is, if not here
    weights_fingerprint: str = ""  # of those that its facts do not name
    is_repeatable = True  # whether its fingerprints cover all that decides a result

    def __init__(self, context: Context) -> None:
        self.seed, self.workers = context.seed, context.workers
        self.entry, self.needs, self.settings = context.entry, context.entry.needs, context.settings
        declared = self.entry.pretraining
        cards = [context.network(load(network.network)).card for network in declared.networks]
        sources = dict.fromkeys(f"mocap ({card.corpus.source.name})" for card in cards)
        self.pretraining = " and ".join(sources) or declared.source
        self.takes_seen: Collection[str] = [take for card in cards for take in card.sequences]

    def fit(self, training: Training) -> dict[str, Any]:
        """Learn from this alone, and return whatever was chosen on the way."""
        raise NotImplementedError

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        """Labels (clips,), or scores (clips, labels) with the training labels in order."""
        raise NotImplementedError

    def code_fingerprint(self) -> str:
        """Of the code that it runs."""
        kind: type = type(self)
        return builtin_code(kind)

    def files_read(self) -> dict[str, str]:
        """The fingerprint of each file of its own that it has read so far, by path."""
        return {}

    def model(self) -> tuple[object, OwnCode | None]:
        """What holds the fitted model, and the code whose globals may hold more of it."""
        return self, None

    def end_run(self) -> None:
        """Called once its last fit is over."""


def checked_prediction(
    predicted: Any, clips: int, training: Training
) -> tuple[np.ndarray, np.ndarray | None]:
    """From what `predict` gave to labels (clips,) and, if it gave them, scores (clips, classes).

    A class that it did not score has NaN.
    """
    given, classes, trained = (
        np.asarray(predicted),
        len(training.classes),
        np.unique(training.labels),
    )
    wanted = f"predict must give one of the labels for each of {clips} clips"
    if given.shape in ((clips, classes), (clips, len(trained))):
        if given.dtype.kind not in "biuf" or np.isnan(given).any():
            raise InputError("predict gave scores that are not numbers")
        columns = trained if given.shape[1] < classes else np.arange(classes)
        scores = np.full((clips, classes), np.nan, np.float32)
        scores[:, columns] = given
        return columns[given.argmax(1)], scores
    if given.shape != (clips,):
        got = "None" if given.tolist() is None else f"the shape {given.shape}"
        raise InputError(f"{wanted}, or scores ({clips}, {len(trained)}), not {got}")
    if strange := [label for label in given.tolist() if label not in range(classes)]:
        raise InputError(f"{wanted}, not {strange[0]!r}")
    return given.astype(int), None
