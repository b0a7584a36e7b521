"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

DATASETS = "ixmas, uwa3dii, nucla, ucf-sports, ntu60, ntu120"

Data = Annotated[Path | None, Option(help="The dataset's folder.  [default: the user data folder]")]
Model = Annotated[
    Path | None, Option(help="A folder that `train` wrote.  [default: the shipped model]")
]
Pattern = Annotated[
    str | None, Option(help="How your own folders are named, such as '{label}/{view}/{subject}/*'.")
]
Workers = Annotated[int | None, Option(help="How many workers to use.  [default: one a core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or its .json file, to work on.")
]
Seed = Annotated[int, Option(help="Seed of every random choice.")]


def split_list(text: str) -> list[str]:
    """Names typed with commas or spaces between them."""
    return text.lower().replace(",", " ").split()


def given(**options: object) -> dict[str, Any]:
    """The options that the user set, so that defaults are written in one place."""
    return {name: value for name, value in options.items() if value is not None}
