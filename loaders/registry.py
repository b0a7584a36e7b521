"""Datasets by the names that commands take."""

from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.loaders.datasets.ixmas import IXMASLayout
from rnktm_bench.loaders.datasets.ntu import NTU60Layout, NTU120Layout
from rnktm_bench.loaders.datasets.nucla import NUCLALayout
from rnktm_bench.loaders.datasets.own import own_layout
from rnktm_bench.loaders.datasets.ucf_sports import UCFSportsLayout
from rnktm_bench.loaders.datasets.uwa3dii import UWA3DIILayout
from rnktm_bench.loaders.layout import Layout

LAYOUTS: dict[str, Layout] = {
    layout.name: layout
    for layout in (
        IXMASLayout(),
        UWA3DIILayout(),
        NUCLALayout(),
        UCFSportsLayout(),
        NTU60Layout(),
        NTU120Layout(),
    )
}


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
