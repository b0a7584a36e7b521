"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

# Here and not with the loaders, so that help and `list` need not import those.
DATASETS = {
    "ixmas": "IXMAS: 11 actions in 5 synchronised views",
    "uwa3dii": "UWA3D Multiview Activity II: 30 actions in 4 views",
    "nucla": "Northwestern-UCLA: 10 actions in 3 views, with skeletons",
    "ucf-sports": "UCF Sports: 150 broadcast clips of 10 sports, with boxes",
    "ntu60": "NTU RGB+D: 60 actions in 3 views, with skeletons",
    "ntu120": "NTU RGB+D 120: 120 actions in 3 views, with skeletons",
}
DATASET_NAMES = ", ".join(DATASETS)

Data = Annotated[Path | None, Option(help="The dataset's folder.  [default: the user data folder]")]
Device = Annotated[
    str | None, Option(help="cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]")
]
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
