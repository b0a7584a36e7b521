from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from rnktm_bench.cli.options import (
    FPS,
    Actors,
    Data,
    Device,
    KCCAOptions,
    Mocap,
    Networks,
    Packing,
    Pattern,
    ProtocolName,
    ResultsFolder,
    Scheduler,
    Seed,
    Set,
    Stereo,
    Workers,
    kcca_arguments,
    split_list,
)
from rnktm_bench.methods.registry import DEFAULT_FOR_OWN_CLIPS, DEFAULT_METHODS


def evaluate(
    protocol: ProtocolName,
    data: Data = None,
    methods: Annotated[
        str | None,
        Option(
            help="Names with commas between, or 'all'; see `list methods`. Your own is "
            "module:Class.  "
            f"[default: {','.join(DEFAULT_METHODS)}, and {DEFAULT_FOR_OWN_CLIPS} on your own clips]"
        ),
    ] = None,
    assignments: Set = None,
    model: Networks = None,
    mocap: Mocap = None,
    stereo: Stereo = None,
    packing: Packing = None,
    kcca: KCCAOptions = "",
    out: ResultsFolder = Path("results"),
    actors: Actors = "",
    pattern: Pattern = None,
    fps: FPS = None,
    backgrounds: Annotated[
        Path | None,
        Option(help="For ixmas-wild: your pictures, in place of generated backgrounds."),
    ] = None,
    seed: Seed = 0,
    seeds: Annotated[int, Option(help="How many seeds to run, from --seed on.")] = 1,
    cost: Annotated[
        bool, Option("--cost", help="Also time adding a class and testing, from video.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = None,
) -> None:
    """Score methods on a protocol, save every prediction, and print the tables.

    The exit status is 1 if a method failed, or if all were skipped.
    """
    from rnktm_bench import evaluate, on_cluster, table
    from rnktm_bench.methods.settings import parse_settings

    with on_cluster(scheduler):
        results = evaluate(
            protocol,
            data,
            methods=None if methods is None else split_list(methods),
            settings=parse_settings(assignments),
            model=model,
            mocap=mocap,
            **kcca_arguments(stereo, packing, kcca),
            actors=split_list(actors),
            pattern=pattern,
            fps=fps,
            backgrounds=backgrounds,
            seed=seed,
            seeds=seeds,
            cost=cost,
            out=out,
            workers=workers,
            device=device,
        )
    print("\n" + table(results), end="")
    statuses = {result.status for result in results}
    if "failed" in statuses or "finished" not in statuses:
        raise Exit(1)
