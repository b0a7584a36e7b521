from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rnktm_bench.cli.options import Model, split_list
from rnktm_bench.errors import InputError


def figures(
    results: Annotated[
        list[Path] | None, Argument(help="Result files, or folders of them.")
    ] = None,
    out: Annotated[Path, Option(help="Where the figures go.")] = Path("figures"),
    format: Annotated[Literal["png", "pdf", "svg"], Option()] = "png",
    methods: Annotated[str, Option(help="Only these, with commas between.")] = "",
    model: Model = None,
    mocap: Annotated[
        Path | None, Option(help="Takes that the model has not seen.  [default: built-in motions]")
    ] = None,
) -> None:
    """Draw figures from result files or, without any, the cameras and the network's layers."""
    from rnktm_bench import figures, load_results

    if results and (model or mocap):
        raise InputError("--model and --mocap are for the figures that are drawn without results")
    loaded = [result for path in results or () for result in load_results(path)]
    figures(loaded, out, format=format, methods=split_list(methods), model=model, mocap=mocap)
