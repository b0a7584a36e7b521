from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rnktm_bench.cli.options import Device, Seed, given
from rnktm_bench.errors import InputError


def train(
    corpus: Annotated[Path, Option(help="A folder that `generate` wrote.")],
    model: Annotated[
        Literal["r-nktm", "nktm", "motion-lift"], Option(help="The network to train.")
    ] = "r-nktm",
    out: Annotated[Path, Option(help="A new folder, or one to resume.")] = Path("model"),
    epochs: Annotated[
        int | None,
        Option(help="Passes over the corpus.  [default: 6; 12 for nktm; 24 for motion-lift]"),
    ] = None,
    seed: Seed = 0,
    all_sequences: Annotated[
        bool, Option("--all-sequences", help="Train on the validation sequences too.")
    ] = False,
    device: Device = None,
) -> None:
    """Train a model on a corpus, with no action labels."""
    from rnktm_bench import train
    from rnktm_bench.methods.registry import NETWORKS, load

    if all_sequences and model == "motion-lift":
        raise InputError("--all-sequences is for nktm and r-nktm")
    options = given(seed=seed, all_sequences=all_sequences or None, epochs=epochs)
    usual = load(NETWORKS[model].settings)
    settings = type(usual)(**dict(usual) | options)
    train(corpus, out, settings, model=model, device=device)
