"""Where shipped assets, datasets and caches live."""

import errno
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from rnktm_bench.errors import InputError

log = logging.getLogger(__name__)

ASSETS = Path(__file__).parents[1] / "assets"
SHIPPED_CODEBOOK = ASSETS / "r-nktm"

_CACHE_HINT = "set RNKTM_BENCH_HOME to a folder where the cache can be written"
_SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini", "@eaDir", "lost+found"}
_SYSTEM_NAMES |= {"$RECYCLE.BIN", "System Volume Information"}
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


@contextmanager
def explaining_cache_errors() -> Iterator[None]:
    """Add how to move the cache to an OSError about a path in it, or on the way to it."""
    try:
        yield
    except OSError as error:
        if not isinstance(error.filename, str | Path) or _CACHE_HINT in str(error):
            raise
        path, cache = Path(error.filename).absolute(), cache_dir().absolute()
        if not (path.is_relative_to(cache) or cache.is_relative_to(path)):
            raise
        raise OSError(error.errno, f"{error.strerror}; {_CACHE_HINT}", error.filename) from None


def require_writable(folder: Path) -> None:
    """Make a folder of the cache, or raise an OSError that says how to move the cache."""
    with explaining_cache_errors():
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise OSError(errno.EACCES, "cannot be written", str(folder))


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each folder from `root` down, with the names of its folders and files that are not hidden.

    The order is stable. Links are followed, but a folder is entered once, and under its own name
    if that is below `root` too. A link that adds nothing is logged, and a folder that cannot be
    read raises InputError.
    """
    if not root.is_dir():
        return
    trees, visited, pending = {root.resolve()}, set(), [root]
    while pending:
        folder = pending.pop()
        with _reading(folder):
            status = folder.stat()
            subfolders, files, links = _contents(folder)
        if (identity := (status.st_dev, status.st_ino or folder)) in visited:
            log.warning("%s: passed over, as it was read under another name", folder)
            continue
        visited.add(identity)
        for link in sorted(links, key=_claim):
            if not link.exists():
                log.warning("%s: a link to %s, which is not there", link, link.readlink())
                files.append(link.name)  # so that a clip of this name fails when it is read
            elif _is_within(target := link.resolve(), trees) or target in root.resolve().parents:
                log.warning("%s: passed over, as it only links to %s", link, link.readlink())
            else:
                trees.add(target)
                subfolders.append(link.name)
        subfolders.sort()
        yield folder, subfolders, sorted(files)
        pending += [folder / name for name in reversed(subfolders)]


def _contents(folder: Path) -> tuple[list[str], list[str], list[Path]]:
    """The names of its folders and of its files, and its links to folders or to nothing."""
    subfolders, files, links = list[str](), list[str](), list[Path]()
    with os.scandir(folder) as entries:
        for entry in (entry for entry in entries if not is_hidden(entry.name)):
            if not entry.is_symlink():
                (subfolders if entry.is_dir() else files).append(entry.name)
                continue
            with _reading(link := folder / entry.name):
                if link.is_dir() or not link.exists():
                    links.append(link)
                else:
                    files.append(entry.name)
    return subfolders, files, links


def _claim(link: Path) -> tuple[bool, bool, Path]:
    """Sorts links to one folder: first one of the folder's own name, and last a link to a link."""
    target = link.parent / link.readlink()
    return link.name != Path(os.path.realpath(link)).name, target.is_symlink(), link


def _is_within(folder: Path, trees: set[Path]) -> bool:
    """Whether a walk from one of these folders comes to `folder`."""
    for step in (folder, *folder.parents):
        if step in trees or is_hidden(step.name):
            return step in trees
    return False


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from None


def files_below(root: Path) -> list[Path]:
    """Every file that `walk` comes to, in its order."""
    return [folder / name for folder, _, names in walk(root) for name in names]


def names_in(folder: Path) -> list[str]:
    """What a folder holds that is not hidden, in natural order."""
    with _reading(folder), os.scandir(folder) as entries:
        return sorted((entry.name for entry in entries if not is_hidden(entry.name)), key=natural)


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts frame_99 before frame_100."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.lower()), name


def printable(name: str) -> str:
    """A file's name as text that can be stored, even if an old archive left it in no encoding."""
    return name.encode(errors="backslashreplace").decode()


def is_hidden(name: str) -> bool:
    """Whether a file or folder name is one that an operating system adds."""
    return name.startswith(".") or name in _SYSTEM_NAMES


def _home() -> Path | None:
    home = os.environ.get("RNKTM_BENCH_HOME")
    return Path(home).expanduser() if home else None
