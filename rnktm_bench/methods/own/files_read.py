"""Noticing the files that someone's method reads, such as its checkpoints."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from rnktm_bench._support.paths import cache_dir
from rnktm_bench._support.storage import file_fingerprint
from rnktm_bench.methods.own.code import OwnCode, is_installed

_CODE = (".py", ".pyc", ".so", ".nbi", ".nbc")
_SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
# Libraries read these without Python's `open`, often from a folder that is named to them.
_READ_NATIVELY = (".safetensors", ".onnx", ".h5", ".gguf", ".tflite")
_READERS_OF_CLIPS = ("rnktm_bench.data.clip", "rnktm_bench.generators", "importlib._bootstrap")
_CLOCK_LAG_SECONDS = 0.005  # of the coarse clock that files get their times from

_watching: list[FilesRead] = []


class FilesRead:
    """What it reads or names, less what it writes itself, such as a log or its best epoch."""

    def __init__(self, own: OwnCode) -> None:
        self._own = own
        self._package = getattr(sys.modules.get(own.package), "__path__", ())
        self._read: dict[Path, tuple[tuple[int, ...], str]] = {}  # its stamp and fingerprint
        self._written: set[Path] = set()
        self._named: set[Path] = set()

    def fingerprints(self) -> dict[str, str]:
        """Of each file's contents when it was last read, by its path."""
        return {str(path): contents for path, (_, contents) in self._read.items()}

    @contextmanager
    def watch(self) -> Iterator[None]:
        """Note what it opens within this block."""
        _listen()
        started = time.time() - _CLOCK_LAG_SECONDS
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)
            for path in list(self._read):  # a compiled library may have written it
                if not path.exists() or started <= path.stat().st_mtime <= time.time():
                    del self._read[path]

    def note_name(self, name: str, folder: Path) -> None:
        """Count the file that a string in its code names, itself or as an environment variable."""
        name = os.path.expanduser(os.environ.get(name, name))  # noqa: PTH111 - Path's can raise
        if not any(map(str.isalnum, name)):
            return
        with suppress(OSError, ValueError):  # too long for a path, or with a null in it
            if path := next(filter(Path.exists, (Path(name), folder / name)), None):
                inside = path.iterdir() if path.is_dir() else ()
                for file in [path, *(file for file in inside if file.suffix in _READ_NATIVELY)]:
                    self._named.add(file.absolute())
                    self._note(file)

    def forget_named(self) -> None:
        """Such files count again only if they are named or read again."""
        self._read = {path: self._read[path] for path in self._read.keys() - self._named}

    def _opened(self, name: str | bytes, flags: int, frame: FrameType | None) -> None:
        while frame and not self._own.has(module := str(frame.f_globals.get("__name__"))):
            if module.startswith((*_READERS_OF_CLIPS, __name__)):
                return
            frame = frame.f_back
        path = Path(os.fsdecode(name)).absolute()
        if frame and flags & (os.O_WRONLY | os.O_CREAT):
            self._written.add(path)
            self._read.pop(path, None)
        elif frame:
            with suppress(OSError, ValueError):
                self._note(path)

    def _note(self, path: Path) -> None:
        path = path.absolute()
        is_library = is_installed(path) and not any(map(path.is_relative_to, self._package))
        is_system = str(path).startswith(_SYSTEM) or path.is_relative_to(cache_dir())
        if is_library or is_system or path.suffix in _CODE or path in self._written:
            return
        status = path.stat()
        stamp = status.st_mtime_ns, status.st_ctime_ns, status.st_size
        if path.is_file() and self._read.get(path, [None])[0] != stamp:
            self._read[path] = stamp, file_fingerprint(path)


def are_unchanged(fingerprints: dict[str, str]) -> bool:
    """Whether each of the files of `FilesRead.fingerprints` still has those contents."""
    files = {Path(path): contents for path, contents in fingerprints.items()}
    return all(path.is_file() and file_fingerprint(path) == files[path] for path in files)


@cache
def _listen() -> None:
    """Once, as an audit hook cannot be taken away."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watching and not isinstance(arguments[0], int):
            _watching[-1]._opened(arguments[0], arguments[2], sys._getframe(1))

    sys.addaudithook(hook)
