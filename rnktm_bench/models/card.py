"""What a trained model records about how it was made."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from rnktm_bench.errors import InputError
from rnktm_bench.generators.clips.clip_set import ClipSettings
from rnktm_bench.generators.manifest import CorpusSettings, Source
from rnktm_bench.records import Document, Record
from rnktm_bench.storage import as_document, read_json

if TYPE_CHECKING:
    from rnktm_bench.generators.corpus import Corpus

CARD_FILE = "model.json"

ModelName = Literal["r-nktm", "nktm", "motion-lift"]


class Schedule(Record):
    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: int = Field(default=6, ge=1)
    batch: int = Field(default=256, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)


class TrainingSettings(Schedule):
    """The objective's constants are the paper's. It leaves the others open."""

    input_scale: float = Field(default=45.0, gt=0)  # gives 2,000 inputs a mean square of about 1
    weight_decay: float = Field(default=0.0005, ge=0)
    sparsity_weight: float = Field(default=0.5, ge=0)
    sparsity_target: float = Field(default=0.05, gt=0, lt=1)
    all_sequences: bool = False  # train on the corpus's validation sequences too


class LiftSettings(Schedule):
    epochs: int = Field(default=24, ge=1)
    batch: int = Field(default=48, ge=2)  # clips, each in both its views
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    width: int = Field(default=256, ge=8, le=2048)
    contrast_weight: float = Field(default=0.025, ge=0)  # of the cross-view loss
    mirror: bool = True
    roll: bool = True


DEFAULT_TRAINING: dict[str, Schedule] = {
    "motion-lift": LiftSettings(),
    "r-nktm": TrainingSettings(),
    "nktm": TrainingSettings(epochs=12, learning_rate=2e-3, weight_decay=1e-4),
}


class CorpusSummary(Record):
    fingerprint: str
    source: Source
    codebook: str
    settings: CorpusSettings
    skipped: dict[str, int]

    @classmethod
    def of(cls, corpus: "Corpus") -> "CorpusSummary":
        manifest = corpus.manifest
        return cls(
            fingerprint=corpus.fingerprint(),
            source=manifest.source,
            codebook=corpus.codebook.fingerprint(),
            settings=manifest.settings,
            skipped=Counter(take.reason for take in manifest.skipped),
        )


class Epoch(Record):
    loss: float
    held_out_view_accuracy: float  # percent that are matched to their sequence, on synthetic data


class ClipsSummary(Record):
    fingerprint: str
    source: Source
    settings: ClipSettings


class _Card(Document):
    format: str = "rnktm-bench model"
    format_version: int = 1
    model: ModelName = "r-nktm"
    version: str  # of rnktm-bench
    weights: str | None = None  # fingerprint; None until training has finished
    epochs: tuple[Epoch, ...] = ()
    sequences: tuple[str, ...]  # those trained on


class ModelCard(_Card):
    training: TrainingSettings
    held_out_views: tuple[int, ...]
    corpus: CorpusSummary


class LiftCard(_Card):
    model: ModelName = "motion-lift"
    training: LiftSettings
    corpus: ClipsSummary


def stored_card(folder: Path) -> ModelCard | LiftCard:
    content = read_json(folder / CARD_FILE)
    if isinstance(content, dict) and content.get("model") == "motion-lift":
        return as_document(content, folder / CARD_FILE, LiftCard)
    return as_document(content, folder / CARD_FILE, ModelCard)


def read_card(folder: Path) -> ModelCard | LiftCard:
    """The card of a finished model."""
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder}: not a model; make one with `rnktm-bench train`")
    card = stored_card(folder)
    if card.weights is None:
        raise InputError(f"{folder}: unfinished; run the same `train` command to resume it")
    return card
