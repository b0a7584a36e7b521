"""Datasets by the names that commands take."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from rnktm_bench.errors import InputError
from rnktm_bench.loaders import datasets
from rnktm_bench.loaders.datasets.own import own_layout
from rnktm_bench.loaders.layout import Layout

_OF_THE_PAPER = ("ixmas", "uwa3dii", "nucla", "ucf_sports")  # listed first, in its order


def _public_layouts() -> Iterator[Layout]:
    files = [file.name for file in iter_modules(datasets.__path__) if not file.name.startswith("_")]
    for file in dict.fromkeys([*_OF_THE_PAPER, *files]):
        for value in vars(import_module(f"{datasets.__name__}.{file}")).values():
            if isinstance(value, type) and issubclass(value, Layout) and value.class_name:
                yield value()


LAYOUTS = {layout.name: layout for layout in _public_layouts()}
SKELETON_TRACKS = {each.skeleton_tracks: each for each in LAYOUTS.values() if each.skeleton_tracks}


def layout_name(text: str) -> str:
    """A dataset's name however it is typed, such as "N-UCLA" or "UCF_Sports"."""
    squeezed = "".join(filter(str.isalnum, text.lower()))
    return next((name for name in LAYOUTS if name.replace("-", "") == squeezed), text)


def locate(
    source: str | Path, data: str | Path | None = None, pattern: str | None = None
) -> tuple[Layout, str | Path | None]:
    """The layout and root of a dataset given by name, or of the user's own folder or CSV file."""
    name, path = layout_name(str(source)), Path(source)
    if name in LAYOUTS and pattern is None:
        # A bare name may well be that of a folder here, which is then the copy meant.
        return LAYOUTS[name], data or (path if path.is_dir() else None)
    if not path.exists():
        raise InputError(
            f"{source}: neither a folder, a CSV file nor a dataset; those are {', '.join(LAYOUTS)}"
        )
    if data is not None:
        raise InputError(f"{source}: is a path itself, so it cannot go with --data")
    return own_layout(path, pattern), path
