"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rnktm_bench.errors import InputError
from rnktm_bench.methods.registry import NETWORKS, load

NETWORK_NAMES = ", ".join(NETWORKS)

Data = Annotated[Path | None, Option(help="The dataset's folder.  [default: the user data folder]")]
Device = Annotated[
    str | None, Option(help="cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]")
]
FPS = Annotated[
    float | None,
    Option(help="Frames a second of frame folders.  [default: 25, or the dataset's]"),
]
Model = Annotated[
    Path | None, Option(help="A folder that `train` wrote.  [default: the shipped model]")
]
Networks = Annotated[
    list[Path] | None,
    Option(help="A folder that `train` wrote; one for each network.  [default: the shipped]"),
]
Pattern = Annotated[
    str | None, Option(help="How your own folders are named, such as '{label}/{view}/{subject}/*'.")
]
ProtocolName = Annotated[str, Option(help="See `list protocols`, or give a .toml file.")]
ResultsFolder = Annotated[Path, Option(help="Where result files go.")]
Actors = Annotated[
    str, Option(help="Train and test on only these: names, 'development' or 'held-out'.")
]
Mocap = Annotated[
    Path | None,
    Option(help="For methods that need it, and rendered pairs.  [default: CMU, if downloaded]"),
]
Stereo = Annotated[
    str | None,
    Option(
        help="For methods that need pairs: a folder of stereo videos, or 'training' for the "
        "training subjects in the source and target views.  [default: rendered]"
    ),
]
Packing = Annotated[
    str | None, Option(help="How each --stereo video holds both eyes, such as side-by-side.")
]
KCCAOptions = Annotated[str, Option("--kcca", help="Its settings, such as kernel=ghi,p=512,d=64.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME.key=value", help="A setting; see `list settings`. Repeatable."),
]
Workers = Annotated[int | None, Option(help="How many workers to use.  [default: one a core]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or its .json file, to work on.")
]
Seed = Annotated[int, Option(help="Seed of every random choice.")]


def split_list(text: str) -> list[str]:
    """Names typed with commas or spaces between them."""
    return text.replace(",", " ").split()


def kcca_arguments(stereo: str | None, packing: str | None, settings: str) -> dict[str, Any]:
    """The `stereo` and `kcca` of a Python call, from --stereo, --packing and --kcca."""
    from rnktm_bench import KCCASettings
    from rnktm_bench.loaders import StereoPairs

    if packing and not stereo:
        raise InputError("--packing describes the videos of --stereo, which is not given")
    pairs = StereoPairs(stereo, packing=packing) if stereo and packing else stereo
    return {"stereo": pairs, "kcca": KCCASettings.parse(settings)}


def network_settings(
    name: str, path: str, options: dict[str, Any], assignments: list[str] | None
) -> Any:
    """The default settings at a path of the registry, changed by any options and by --set."""
    from rnktm_bench.methods.settings import changed, parse_settings, settings_by_name

    settings = {name: given(**options), **parse_settings(assignments)}
    return changed(name, load(path), settings_by_name(settings, [name])[name])


def given(**options: object) -> dict[str, Any]:
    """The options that the user set, so that defaults are written in one place."""
    return {name: value for name, value in options.items() if value is not None}
