from pathlib import Path
from typing import Annotated

from typer import Option

from rnktm_bench.cli.options import Data, Device, Model, Scheduler, Seed, Workers, split_list


def evaluate(
    protocol: Annotated[str, Option(help="See `list protocols`.")],
    data: Data = None,
    methods: Annotated[str, Option(help="Method names, with commas between.")] = "dt,r-nktm",
    model: Model = None,
    out: Annotated[Path, Option(help="Where result files go.")] = Path("results"),
    actors: Annotated[
        str, Option(help="Train and test on only these: names, 'development' or 'held-out'.")
    ] = "",
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Score methods on a protocol, save every prediction, and print the tables."""
    from rnktm_bench import evaluate, on_cluster, table

    with on_cluster(scheduler):
        results = evaluate(
            protocol,
            data,
            methods=split_list(methods),
            model=model,
            actors=split_list(actors),
            seed=seed,
            out=out,
            workers=workers,
            device=device,
        )
    print("\n" + table(results), end="")
