from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rnktm_bench.cli.options import Device, Seed, given


def train(
    corpus: Annotated[Path, Option(help="A folder that `generate` wrote.")],
    model: Annotated[Literal["r-nktm"], Option(help="The network to train.")] = "r-nktm",
    out: Annotated[Path, Option(help="A new folder, or one to resume.")] = Path("model"),
    epochs: Annotated[int | None, Option(help="Passes over the corpus.  [default: 6]")] = None,
    seed: Seed = 0,
    all_sequences: Annotated[
        bool, Option("--all-sequences", help="Train on the validation sequences too.")
    ] = False,
    device: Device = None,
) -> None:
    """Train a model on a corpus, with no action labels."""
    from rnktm_bench import TrainingSettings, train

    settings = TrainingSettings(seed=seed, all_sequences=all_sequences, **given(epochs=epochs))
    train(corpus, out, settings, device=device)
