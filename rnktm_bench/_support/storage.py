"""Atomic writes, stored documents and arrays, fingerprints and resumable output folders."""

import errno
import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load, save

from rnktm_bench._support.paths import is_hidden
from rnktm_bench._support.records import Document
from rnktm_bench.errors import InputError

log = logging.getLogger(__name__)

_PARTIAL = ".rnktm-partial-"


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if, and only if, the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex}{path.suffix}")
    try:
        with _naming(path):
            yield partial
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Name the file that the user asked for, not a temporary one."""
    try:
        yield
    except OSError as error:
        names = [str(name) for name in (error.filename, error.filename2) if name]
        if error.errno and (not names or any(_PARTIAL in name for name in names)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise


def read_json(path: Path) -> Any:
    return _parse_json(path.read_bytes(), path)


def _parse_json(content: bytes, path: Path) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error})") from None


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_document(path: Path, document: Document, indent: int | None = 1) -> None:
    text = document.model_dump_json(indent=indent)
    if document.format_version >= document.sealed_from:
        text = f'{text[:-1]},"checksum":"{fingerprint(json.loads(text))}"}}'
    write_text(path, text + "\n")


def read_document[D: Document](path: Path, kind: type[D]) -> D:
    """Read a document, refusing other formats, later versions and a wrong checksum."""
    return as_document(read_json(path), path, kind)


def as_document[D: Document](content: Any, path: Path, kind: type[D]) -> D:
    name, version = (kind.model_fields[field].default for field in ("format", "format_version"))
    if not isinstance(content, dict) or content.get("format") != name:
        raise InputError(f"{path}: not an {name} file")
    if (stored := content.get("format_version")) not in range(1, version + 1):
        raise InputError(
            f"{path}: format version {stored}, but this release reads "
            f"version {version}; upgrade rnktm-bench"
        )
    content, is_sealed = dict(content), content["format_version"] >= kind.sealed_from
    checksum = content.pop("checksum", None) if is_sealed else None
    try:
        document = kind(**content if stored == version else _upgraded(content, kind))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if is_sealed and checksum != fingerprint(content):
        raise InputError(f"{path}: edited after it was written, as its checksum shows")
    return document


def _upgraded(content: dict[str, Any], kind: type[Document]) -> dict[str, Any]:
    try:
        return kind.upgraded(content)
    except AttributeError, LookupError, TypeError, ValueError:
        raise InputError(f"not as version {content['format_version']} wrote it") from None


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(save({name: np.asarray(a, order="C") for name, a in arrays.items()}))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return load(path.read_bytes())
    except SafetensorError as error:
        raise InputError(f"{path}: not a complete safetensors file ({error})") from None


def write_bundle(path: Path, document: Document, arrays: dict[str, np.ndarray]) -> None:
    """Arrays and the document that describes them, in one file."""
    text = np.frombuffer(document.model_dump_json().encode(), np.uint8)
    write_arrays(path, arrays | {"document": text})


def read_bundle[D: Document](path: Path, kind: type[D]) -> tuple[D, dict[str, np.ndarray]]:
    arrays = read_arrays(path)
    text = arrays.pop("document").tobytes() if "document" in arrays else b"null"
    return as_document(_parse_json(text, path), path, kind), arrays


def fingerprint(*parts: Any) -> str:
    """A short hash of records, arrays, bytes and JSON values."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tobytes()
        elif not isinstance(part, bytes):
            part = json.dumps(part, sort_keys=True, default=BaseModel.model_dump).encode()
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return digest.hexdigest()[:16]


def file_fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def seeded(*identity: Any) -> np.random.Generator:
    """A random generator that depends on what is being done, never on who does it or when."""
    return np.random.default_rng(int(fingerprint(*identity), 16))


@contextmanager
def claim_folder(folder: Path, marker: str) -> Iterator[None]:
    """Hold `folder` for one run. It must be new, empty, or have the file `marker` in it."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / marker).exists() and not all(is_hidden(p.name) for p in folder.iterdir()):
        raise InputError(f"{folder}: holds other files; choose a new or empty folder")
    with hold_lock(folder):
        remove_leftovers(folder)
        yield


def remove_leftovers(folder: Path) -> None:
    """Delete what atomic writes left when a run was killed. The folder must be locked."""
    for leftover in list(folder.rglob(f"{_PARTIAL}*")):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink(missing_ok=True)


@contextmanager
def hold_lock(folder: Path, wait: bool = False, shown: Path | None = None) -> Iterator[None]:
    """Keep other runs out of `folder`, where its file system has locks."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / ".lock").acquire(blocking=wait))
        except Timeout:
            raise InputError(f"{shown or folder}: another run is writing here") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOTSUP):
                raise
            log.warning("%s: its file system has no locks, so start only one run here", folder)
        yield


@contextmanager
def staged_path(path: Path) -> Iterator[Path]:
    """As `atomic_path`, for a long write: the next run clears what a killed one left."""
    target = path.resolve() if path.is_dir() else path.absolute()
    staging = target.with_name(_PARTIAL + fingerprint(target.name))
    with _naming(path), hold_lock(staging, shown=path):
        try:
            shutil.rmtree(staging / "new", ignore_errors=True)
            (partial := staging / "new" / target.name).parent.mkdir()
            yield partial
            if partial.is_dir() and target.is_dir():
                target.rmdir()  # Windows replaces no folder, however empty
            partial.replace(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    with suppress(OSError):  # Windows keeps the lock's file until it is let go
        staging.rmdir()


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that becomes `path` if, and only if, the block succeeds."""
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{path}: holds other files; choose a new or empty folder")
    if path.is_mount():
        raise InputError(f"{path}: is a mount point, which cannot be replaced; name a folder in it")
    with staged_path(path) as partial:
        partial.mkdir()
        yield partial


def require_same(folder: Path, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Refuse to resume a run that was started with other settings or inputs."""
    changed = [name for name in wanted if stored.get(name) != wanted[name]]
    if changed:
        raise InputError(
            f"{folder}: holds a run with different {', '.join(changed)}; choose another folder"
        )
