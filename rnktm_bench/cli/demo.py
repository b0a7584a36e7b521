from pathlib import Path
from typing import Annotated

from typer import Option

from rnktm_bench.cli.options import Workers


def demo(
    out: Annotated[Path, Option(help="Where the corpus, results and picture go.")] = Path("demo"),
    workers: Workers = None,
) -> None:
    """Run the whole pipeline on built-in motions, with nothing to download."""
    from rnktm_bench import demo, table

    print("\n" + table(demo(out, workers)), end="")
