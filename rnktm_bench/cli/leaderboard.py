from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def build(
    results: Annotated[list[Path], Argument(help="Result files, or folders of them.")],
    out: Annotated[Path, Option(help="A new folder, or an earlier build.")] = Path("leaderboard"),
    title: Annotated[str, Option(help="Of the first page.")] = "Leaderboard",
) -> None:
    """Check result files, and write them up as Markdown and as a site that needs no network."""
    from rnktm_bench import build_leaderboard

    print(f"Wrote {len(build_leaderboard(results, out, title))} pages; open {out / 'index.html'}")
