"""What a trained model records about how it was made."""

from pathlib import Path

from pydantic import Field

from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import as_document, read_json
from rnktm_bench.errors import InputError

CARD_FILE = "model.json"


class Schedule(Record):
    """The settings that the loop reads. Each family's add their own to these."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    epochs: int = Field(default=6, ge=1)
    batch: int = Field(default=256, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)


class Epoch(Record):
    """The mean loss of an epoch's steps, and the accuracy after the last."""

    loss: float
    held_out_view_accuracy: float  # percent that are matched to their sequence, on synthetic data


class Card(Document):
    """A model's `model.json`. Each family's adds `training`, its settings, and `corpus`."""

    format: str = "rnktm-bench model"
    format_version: int = 1
    model: str
    version: str  # of rnktm-bench
    weights: str | None = None  # fingerprint; None until training has finished
    epochs: tuple[Epoch, ...] = ()
    sequences: tuple[str, ...]  # those trained on


def model_name(folder: Path) -> str:
    """Which network a folder that `train` wrote holds."""
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder}: not a model; make one with `rnktm-bench train`")
    content = read_json(folder / CARD_FILE)
    if isinstance(content, dict):
        content = {field: content[field] for field in content.keys() & Card.model_fields}
    return as_document(content, folder / CARD_FILE, Card).model
