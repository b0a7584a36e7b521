"""The Python call behind `predict`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.errors import InputError
from rnktm_bench.methods.base import new_context
from rnktm_bench.recognition.describe import Objection, Status, describe, start_method
from rnktm_bench.recognition.recogniser import Recogniser, network_folders
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.profile import VideoProfile
from rnktm_bench.video.files import open_footage, rate_for
from rnktm_bench.video.scan import footage_at

log = logging.getLogger(__name__)


class _WholeFrames(CachedVideo):
    """Tracked as the examples of a version 1 folder were."""

    def read(self, feature: Feature) -> Arrays:
        if isinstance(feature, VideoProfile):
            feature = feature.model_copy(update={"framing": None})
        return super().read(feature)


@dataclass(frozen=True)
class Prediction:
    """What `predict` says of one video."""

    path: Path
    status: Status = "labelled"
    label: str | None = None
    score: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict)  # of every class; they sum to 1
    reason: str = ""  # why it has no label


def predict(
    model: str | Path,
    videos: str | Path | Sequence[str | Path],
    *,
    fps: float | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> list[Prediction]:
    """Label videos from any camera with the actions that `fit` has learnt.

    Parameters
    ----------
    model : str or Path
        A folder that `fit` wrote.
    videos : str, Path, or a list of them
        Videos, frame folders, or folders of them. Each shows one action, for up to 10 minutes.
    fps : float, optional
        Frames a second of frame folders. By default, 25.
    workers, device
        As for `evaluate`.

    Returns
    -------
    list of Prediction
        Each has a `path`, a `label`, its `score` from 0 to 1, and the `scores` of all classes. If
        its `status` is not "labelled" but "no motion", "too short" or "unreadable", it has a
        `reason` and no label.
    """
    model, given = Path(model), [videos] if isinstance(videos, str | Path) else videos
    recogniser = Recogniser.load(model)
    paths = [path for root in given for path in footage_at(Path(root))]
    fps = rate_for(paths, fps)
    context = new_context(0, workers, device, network_folders(model))
    name = recogniser.card.method
    method, _ = start_method(name, {name: recogniser.card.settings}, context)
    if method.networks_fingerprint() != recogniser.card.networks:
        raise InputError(f"{model}: its networks are not those that it was fitted with")
    kind = CachedVideo if recogniser.card.follows_actor else _WholeFrames
    if kind is _WholeFrames:
        log.warning("%s: was fitted for a fixed camera; fit again to follow the actor", model)
    opened = [_open(kind, path, fps) for path in paths]
    described = iter(describe(method, [v for v in opened if isinstance(v, CachedVideo)]))
    predictions = []
    for path, video in zip(paths, opened, strict=True):
        outcome = video if isinstance(video, Objection) else next(described)
        if isinstance(outcome, Objection):
            predictions.append(Prediction(path, outcome.status, reason=outcome.reason))
        else:
            scores = recogniser.scores(outcome)
            predictions.append(Prediction(path, "labelled", *next(iter(scores.items())), scores))
    return predictions


def _open(kind: type[CachedVideo], path: Path, fps: float) -> CachedVideo | Objection:
    try:
        return kind(open_footage(path, fps))
    except InputError as error:
        return Objection("unreadable", str(error))
