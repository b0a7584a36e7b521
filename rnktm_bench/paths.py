"""Where shipped assets, datasets and caches live."""

import os
from pathlib import Path

import platformdirs

ASSETS = Path(__file__).parent / "assets"
PRETRAINED_RNKTM = ASSETS / "r-nktm"


def dataset_dir(name: str) -> Path:
    """The default folder of a dataset."""
    return (_home() or platformdirs.user_data_path("rnktm-bench")) / "datasets" / name


def cache_dir() -> Path:
    """The folder of everything that can be recomputed."""
    home = _home()
    return home / "cache" if home else platformdirs.user_cache_path("rnktm-bench")


def files_below(root: Path) -> list[Path]:
    """Every file below `root` that is not hidden, in a stable order. Links are followed."""
    files: list[Path] = []
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not is_hidden(name) and Path(folder, name).resolve() not in visited
        )
        files += [Path(folder, name) for name in sorted(names) if not is_hidden(name)]
    return files


def is_hidden(name: str) -> bool:
    """Whether a file or folder name is one that an operating system adds."""
    return name.startswith(".") or name == "__MACOSX"


def _home() -> Path | None:
    home = os.environ.get("RNKTM_BENCH_HOME")
    return Path(home).expanduser() if home else None
