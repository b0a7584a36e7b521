"""Where shipped assets, datasets and caches live."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs

ASSETS = Path(__file__).parent / "assets"
PRETRAINED_RNKTM = ASSETS / "r-nktm"

_DIGITS = re.compile(r"\d+")


def dataset_dir(name: str, given: str | Path | None = None) -> Path:
    """The folder that the user gave for a dataset, or else its default one."""
    if given is not None:
        return Path(given).expanduser()
    return (_home() or platformdirs.user_data_path("rnktm-bench")) / "datasets" / name


def cache_dir() -> Path:
    """The folder of everything that can be recomputed."""
    home = _home()
    return home / "cache" if home else platformdirs.user_cache_path("rnktm-bench")


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each folder from `root` down, with the names of its folders and files that are not hidden.

    The order is stable. Links are followed, and each folder is entered once.
    """
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        status = Path(folder).stat()
        identity = (status.st_dev, status.st_ino or folder)
        if identity in visited:
            subfolders.clear()
            continue
        visited.add(identity)
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        yield Path(folder), subfolders, sorted(name for name in names if not is_hidden(name))


def files_below(root: Path) -> list[Path]:
    return [folder / name for folder, _, names in walk(root) for name in names]


def names_in(folder: Path) -> list[str]:
    """What a folder holds that is not hidden, in natural order."""
    with os.scandir(folder) as entries:
        return sorted((entry.name for entry in entries if not is_hidden(entry.name)), key=natural)


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts frame_99 before frame_100."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.lower()), name


def printable(name: str) -> str:
    """A file's name as text that can be stored, even if an old archive left it in no encoding."""
    return name.encode(errors="backslashreplace").decode()


def is_hidden(name: str) -> bool:
    """Whether a file or folder name is one that an operating system adds."""
    return name.startswith(".") or name == "__MACOSX"


def _home() -> Path | None:
    home = os.environ.get("RNKTM_BENCH_HOME")
    return Path(home).expanduser() if home else None
