"""Fetching the datasets that are open to all."""

import logging
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from rnktm_bench._support.downloads import fetch, join, unpack
from rnktm_bench._support.paths import dataset_dir
from rnktm_bench._support.storage import hold_lock, remove_leftovers
from rnktm_bench.errors import InputError, choose
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.loaders.layout import Archive, Layout, Needs
from rnktm_bench.loaders.registry import LAYOUTS, layout_name

log = logging.getLogger(__name__)


def download(
    name: str,
    data: str | Path | None = None,
    *,
    variant: str | None = None,
    mirror: str | None = None,
) -> Path:
    """Download and unpack a dataset, or finish doing so.

    Parameters
    ----------
    name : str
        A name from `rnktm-bench list datasets`, or "cmu" for CMU's motion capture.
    data : str or Path, default=None
        The folder to fill. None is datasets/NAME in the user data folder or RNKTM_BENCH_HOME.
        An archive that is already there is used, and kept.
    variant : str, default=None
        Which packaging, such as "videos" or "skeletons". None is the dataset's first.
    mirror : str, default=None
        The address of a folder that holds the same files under the same names.

    Returns
    -------
    Path
        The dataset's folder.

    Raises
    ------
    InputError
        If a download fails, or the dataset must be asked for; the message then says where.

    Examples
    --------
    >>> from rnktm_bench import download
    >>> folder = download("nucla", "nucla", variant="skeletons")  # doctest: +SKIP
    """
    name = layout_name(name.lower())
    layout = choose("dataset", name, {**LAYOUTS, "cmu": None})
    root = dataset_dir(name, data)
    if layout is None:
        cmu.download(_address(cmu.URL, mirror), cmu.SHA256, root)
    else:
        _download(layout, root, variant or next(iter(layout.variants)), mirror)
    return root


def download_if_absent(
    layout: Layout, data: str | Path | None, variant: str | None, needs: Needs
) -> None:
    """For `download=True`: a copy that came by any other way is left alone."""
    root = dataset_dir(layout.name, data)
    wanted = [variant] if variant else layout.variants_with(needs) or list(layout.variants)
    variant = wanted[-1 if needs == "skeletons" else 0]  # the smallest that will do
    archives = choose("variant", variant, layout.variants).archives
    begun = any(_folder_of(archive, root).exists() for archive in archives)
    if begun or not any(entry.variant in wanted for entry in layout.scan(root)):
        _download(layout, root, variant, None)


def _download(layout: Layout, root: Path, variant: str, mirror: str | None) -> None:
    chosen = choose("variant", variant, layout.variants)
    if not chosen.archives:
        raise InputError(
            f"{layout.title} ({variant}) cannot be downloaded by a program: {layout.access}. "
            f"Unpack it below {root}, at any depth, as {chosen.tree}"
        )
    if all(_folder_of(archive, root).exists() for archive in chosen.archives):
        return  # without a lock, so that a read-only copy will do
    with hold_lock(root, wait=True):
        remove_leftovers(root)
        for archive in chosen.archives:
            if not _folder_of(archive, root).exists():
                _install(archive, root, mirror)


def _install(archive: Archive, root: Path, mirror: str | None) -> None:
    """Files that the user saved in the root are used, and kept."""
    url = _address(archive.url, mirror)
    downloads = root / f".{_file_name(url)}.download"
    downloads.mkdir(exist_ok=True)

    def place(address: str) -> Path:
        name = _file_name(address)
        return root / name if (root / name).exists() else downloads / name

    path = place(url)
    if archive.pieces and not path.exists():
        join([fetch(url + piece, place(url + piece)) for piece in archive.pieces], path)
    fetch(url, path, archive.sha256)
    log.info("Unpacking %s", path.name)
    try:
        unpack(path, _folder_of(archive, root))
    except InputError:
        shutil.rmtree(downloads)  # or the next run would unpack the same bad bytes
        raise
    shutil.rmtree(downloads)


def _folder_of(archive: Archive, root: Path) -> Path:
    return root / Path(_file_name(archive.url)).stem


def _file_name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


def _address(url: str, mirror: str | None) -> str:
    return f"{mirror.rstrip('/')}/{_file_name(url)}" if mirror else url
