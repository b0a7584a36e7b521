"""What `render` stores beside its clips. It is how a loader knows them from real video."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pydantic import Field

from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import atomic_path, read_document
from rnktm_bench.errors import InputError

RENDER_FILE = "rnktm-render.json"
_TRUTH_VERSION = 1


class RenderSettings(Record):
    """What decides the pictures, apart from the takes. Sizes are in pixels."""

    layout: str
    width: int = Field(ge=32, le=4096)
    height: int = Field(ge=32, le=4096)
    fps: float
    seed: int = Field(ge=0, lt=2**32)
    cameras: tuple[dict[str, float], ...]


class RenderedTake(Record):
    """The part of one take of motion capture that was filmed, and its labels."""

    id: str
    fingerprint: str
    action: str
    filed_under: str  # the layout's name for the class
    subject: str
    start: float  # seconds into the take
    frames: int


class Rendering(Document):
    """The file at the top of a rendered folder."""

    format: str = "rnktm-bench rendering"
    format_version: int = 1
    complete: bool
    version: str  # of rnktm-bench
    backend: str  # the OpenGL driver
    source: str
    settings: RenderSettings
    takes: tuple[RenderedTake, ...]


def find_renderings(folders: Iterable[Path]) -> list[Rendering]:
    """The renderings that any of these folders is part of."""
    resolved = {folder.resolve() for folder in folders}
    places = {place for folder in resolved for place in (folder, *folder.parents)}
    renderings = []
    for path in filter(Path.is_file, sorted(place / RENDER_FILE for place in places)):
        renderings.append(read_document(path, Rendering))
        if not renderings[-1].complete:
            raise InputError(f"{path.parent}: unfinished; run the same `render` command to resume")
    return renderings


def truth_path(clip: Path, first: int = 0) -> Path:
    """Beside the clip. Clips cut from one recording are told apart by their first frame."""
    return clip.with_name(f"{clip.name}{f'.{first}' if first else ''}.truth.npz")


def write_truth(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Store a clip's joints, boxes and calibration as a versioned .npz."""
    with atomic_path(path) as partial:
        np.savez(partial, allow_pickle=False, **arrays, format_version=_TRUTH_VERSION)


def read_truth(path: Path) -> dict[str, np.ndarray]:
    """The arrays that `write_truth` was given."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
    except ValueError, EOFError, TypeError, zipfile.BadZipFile:
        raise InputError(f"{path}: damaged; render the clip again") from None
    if arrays.pop("format_version", None) != _TRUTH_VERSION:
        raise InputError(f"{path}: not a format that this release reads; upgrade rnktm-bench")
    return arrays
