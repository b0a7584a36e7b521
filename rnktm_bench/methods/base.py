"""What a method is given, and what it must do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import numpy as np
import torch

from rnktm_bench._support.parallel import worker_count
from rnktm_bench._support.paths import ASSETS
from rnktm_bench.data.clip import Clip, Pair
from rnktm_bench.data.poses import Poses
from rnktm_bench.errors import InputError
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.own.code import builtin_code
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.training.card import model_name
from rnktm_bench.training.device import choose_device
from rnktm_bench.training.network import StoredModel

if TYPE_CHECKING:
    from rnktm_bench.generators.mocap.sources import MotionSource

Need = Literal["video", "target view", "skeletons", "boxes", "mocap", "pairs"]
Models = str | Path | Sequence[str | Path] | None  # folders that `train` wrote
Network = TypeVar("Network", bound=StoredModel)


@dataclass(frozen=True)
class Context:
    seed: int
    workers: int
    device: torch.device
    models: Mapping[str, Path] = field(default_factory=dict)  # in place of the shipped ones
    mocap: "MotionSource | None" = None  # only for a method that needs it
    kcca: KCCASettings = field(default_factory=KCCASettings)
    wanted_device: str | None = None  # as the user gave it; None lets each worker pick its own
    has_video: bool = True  # or else the clips are projected tracks
    networks: dict[str, Any] = field(default_factory=dict)  # those loaded so far

    def network(self, kind: type[Network]) -> Network:
        if kind.name not in self.networks:
            folder = self.models.get(kind.name, ASSETS / kind.name)
            self.networks[kind.name] = kind.load(folder, str(self.device))
        return self.networks[kind.name]


def new_context(
    seed: int = 0,
    workers: int | None = None,
    device: str | None = None,
    model: Models = (),
    kcca: KCCASettings | None = None,
) -> Context:
    if not 0 <= seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {seed}")
    models: dict[str, Path] = {}
    for folder in map(Path, [model] if isinstance(model, str | Path) else model or ()):
        kind = model_name(folder)
        if models.setdefault(kind, folder) != folder:
            raise InputError(f"{folder}: a second model of {kind}, after {models[kind]}")
    shared = seed, worker_count(workers), choose_device(device), models
    return Context(*shared, kcca=kcca or KCCASettings(), wanted_device=device)


@dataclass(frozen=True)
class Training:
    """The last four are empty unless the method needs them."""

    clips: Sequence[Clip]
    labels: np.ndarray
    subjects: np.ndarray
    target_clips: Sequence[Clip] = ()  # of the target view, unlabelled and shuffled
    poses: Sequence[Poses | None] = ()  # None for a clip whose skeleton is missing
    # (frames, 4): left, top, right and bottom as shares of the frame, and zeros for no box.
    boxes: Sequence[np.ndarray] = ()
    pairs: Sequence[Pair] = ()  # unlabelled


class Method:
    """It is fitted many times, and each fit starts afresh."""

    needs: ClassVar[tuple[Need, ...]] = ()
    features: Sequence[Feature] = ()  # that it reads from clips, to be extracted beforehand
    pair_features: Sequence[Feature] = ()  # and from the clips of pairs
    settings: Mapping[str, Any] = {}  # whatever else decides its results, for the result file
    pretraining: str = ""  # what its weights or words were learnt from
    takes_seen: Collection[str] = ()  # the motion capture among that
    source: str = ""  # where its code is, if not here
    weights_fingerprint: str = ""  # of those that its settings do not name

    def __init__(self, context: Context) -> None:
        self.seed, self.workers = context.seed, context.workers

    def code_fingerprint(self) -> str:
        """Of the code that it runs."""
        kind: type = type(self)
        return builtin_code(kind)

    def files_read(self) -> dict[str, str]:
        """The fingerprint of each file of its own that it has read so far, by path."""
        return {}

    def fit(self, training: Training) -> dict[str, Any]:
        """Learn from this alone, and return whatever was chosen on the way."""
        raise NotImplementedError

    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        """A label for every clip."""
        raise NotImplementedError


def checked_labels(predicted: Any, clips: int, classes: int) -> list[int]:
    labels = np.asarray(predicted)
    wanted = f"predict must give one of the labels for each of {clips} clips"
    if labels.shape != (clips,):
        got = "None" if labels.tolist() is None else f"the shape {labels.shape}"
        raise InputError(f"{wanted}, not {got}")
    if strange := [label for label in labels.tolist() if label not in range(classes)]:
        raise InputError(f"{wanted}, not {strange[0]!r}")
    return list(map(int, labels))
