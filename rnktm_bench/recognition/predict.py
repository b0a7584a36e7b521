"""The Python call behind `predict`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.features.cache import CachedVideo
from rnktm_bench.methods.base import new_context
from rnktm_bench.recognition.describe import Objection, Status, describe, networks_of, start_method
from rnktm_bench.recognition.recogniser import Recogniser, network_folders
from rnktm_bench.video.files import footage_at, open_footage


@dataclass(frozen=True)
class Prediction:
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
    workers: int | None = None,
    device: str | None = None,
) -> list[Prediction]:
    """Label these videos, and those below these folders, with a model that `fit` wrote.

    One that has no motion, is too short or cannot be read gets that `status` and no label.
    """
    model, given = Path(model), [videos] if isinstance(videos, str | Path) else videos
    recogniser = Recogniser.load(model)
    paths = [path for root in given for path in footage_at(Path(root))]
    context = new_context(0, workers, device, network_folders(model))
    method = start_method(recogniser.card.method, context)
    if networks_of(method) != recogniser.card.networks:
        raise InputError(f"{model}: its networks are not those that it was fitted with")
    outcomes = describe(method, [CachedVideo(open_footage(path)) for path in paths])
    predictions = []
    for path, outcome in zip(paths, outcomes, strict=True):
        if isinstance(outcome, Objection):
            predictions.append(Prediction(path, outcome.status, reason=outcome.reason))
        else:
            scores = recogniser.scores(outcome)
            predictions.append(Prediction(path, "labelled", *next(iter(scores.items())), scores))
    return predictions
