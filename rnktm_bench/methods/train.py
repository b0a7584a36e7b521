"""Training a network on synthetic data, with no action labels."""

import logging
from pathlib import Path
from typing import Any

import torch

from rnktm_bench._support.storage import claim_folder, read_document, require_same, write_document
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.registry import DEFAULT_NETWORK, NETWORKS, load
from rnktm_bench.training.card import CARD_FILE, Schedule, model_name
from rnktm_bench.training.device import choose_device
from rnktm_bench.training.loop import run_epochs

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
    """Train a network on synthetic data, or resume its training.

    The data is streamed through a shuffle buffer of fixed size. A checkpoint is written every 30
    seconds and after each epoch. If the run is killed, the same call goes on from there and, on
    the same machine and device, reaches the weights of an unbroken run.

    Parameters
    ----------
    corpus : str or Path
        A folder that `generate` wrote or, for motion-lift, one that `generate_clips` wrote.
    out : str or Path
        The model's folder: new, empty, or left by a call with the same data and settings.
        If it holds the finished model, that is returned without training.
    settings : TrainingSettings or LiftSettings, default=None
        `LiftSettings` for motion-lift, and otherwise `TrainingSettings`. None gives those that
        the network has by default.
    model : {"r-nktm", "nktm", "motion-lift"}, default="r-nktm"
        The network to train.
    device : str, default=None
        A PyTorch device, such as "cpu" or "cuda:1". None takes CUDA or MPS if there is one.

    Returns
    -------
    RNKTM, NKTM or MotionLift
        The model as `load` reads it from `out`. Its `card.epochs` has each epoch's figures.

    Raises
    ------
    InputError
        If the data is damaged or does not suit the network, `out` holds anything else, or the
        loss diverges.

    Examples
    --------
    >>> from rnktm_bench import TrainingSettings, train
    >>> model = train("corpus", "one-epoch", TrainingSettings(epochs=1))
    >>> model.name, len(model.card.epochs)
    ('r-nktm', 1)
    """
    chosen_device = choose_device(device)
    entry = choose("model", model, NETWORKS)
    network, make_trainer, usual = map(load, (entry.network, entry.trainer, entry.settings))
    out, settings = Path(out), settings or usual
    if type(settings) is not type(usual):
        raise InputError(f"{model} takes {type(usual).__name__}, not {type(settings).__name__}")
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        trainer = make_trainer(Path(corpus), network, settings)
    stored = card = trainer.model.card
    with claim_folder(out, CARD_FILE):
        if (out / CARD_FILE).exists():
            require_same(out, {"model": model_name(out)}, {"model": model})
            stored = read_document(out / CARD_FILE, type(card))
        require_same(out, *({"corpus": c.corpus} | dict(c.training) for c in (stored, card)))
        if stored.weights is None:
            write_document(out / CARD_FILE, card)
            run_epochs(trainer.to(chosen_device), settings, out / CHECKPOINT_FILE)
            trainer.model.save(out)
        (out / CHECKPOINT_FILE).unlink(missing_ok=True)
    log.info("Wrote the model to %s", out)
    return network.load(out, device)
