"""Training a network on synthetic data, with no action labels."""

import logging
from pathlib import Path
from typing import Any

from rnktm_bench._support.storage import claim_folder, read_document, require_same, write_document
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.registry import DEFAULT_NETWORK, NETWORKS, load
from rnktm_bench.training.card import CARD_FILE, Schedule, model_name
from rnktm_bench.training.device import choose_device

log = logging.getLogger(__name__)

CHECKPOINT_FILE = "checkpoint.safetensors"


def train(
    corpus: str | Path,
    out: str | Path,
    settings: Schedule | None = None,
    *,
    model: str = DEFAULT_NETWORK,
    device: str | None = None,
) -> Any:
    """Train a model into `out`, or go on from the last epoch that was finished there.

    `settings` is a `LiftSettings` for motion-lift, and otherwise a `TrainingSettings`.
    Without `device`, a GPU is used if there is one.
    """
    chosen_device = choose_device(device)
    entry = choose("model", model, NETWORKS)
    network, trainer, usual = map(load, (entry.network, entry.trainer, entry.settings))
    out = Path(out)
    if settings and type(settings) is not type(usual):
        raise InputError(f"{model} takes {type(usual).__name__}, not {type(settings).__name__}")
    card = trainer.plan(Path(corpus), model, settings or usual)
    with claim_folder(out, CARD_FILE):
        stored = card
        if (out / CARD_FILE).exists():
            require_same(out, {"model": model_name(out)}, {"model": model})
            stored = read_document(out / CARD_FILE, type(card))
        require_same(out, *({"corpus": c.corpus} | dict(c.training) for c in (stored, card)))
        if stored.weights is None:
            ready = trainer(Path(corpus), card, chosen_device)
            write_document(out / CARD_FILE, card)
            ready.run(out / CHECKPOINT_FILE).save(out)
        (out / CHECKPOINT_FILE).unlink(missing_ok=True)
    log.info("Wrote the model to %s", out)
    return network.load(out, device)
