from pathlib import Path
from typing import Annotated

from typer import Option

from rnktm_bench.cli.options import NETWORK_NAMES, Device, Seed, Set, network_settings
from rnktm_bench.errors import choose
from rnktm_bench.methods.registry import DEFAULT_NETWORK, NETWORKS


def train(
    corpus: Annotated[Path, Option(help="A folder that `generate` wrote.")],
    model: Annotated[str, Option(help=f"The network to train: {NETWORK_NAMES}.")] = DEFAULT_NETWORK,
    out: Annotated[Path, Option(help="A new folder, or one to resume.")] = Path("model"),
    epochs: Annotated[
        int | None, Option(help="Passes over the corpus.  [default: see `list settings`]")
    ] = None,
    seed: Seed = 0,
    all_sequences: Annotated[
        bool, Option("--all-sequences", help="Train on the validation sequences too.")
    ] = False,
    assignments: Set = None,
    device: Device = None,
) -> None:
    """Train a model on a corpus, with no action labels."""
    from rnktm_bench import train

    options = {"seed": seed or None, "all_sequences": all_sequences or None, "epochs": epochs}
    usual = choose("model", model, NETWORKS).settings
    settings = network_settings(model, usual, options, assignments)
    train(corpus, out, settings, model=model, device=device)
