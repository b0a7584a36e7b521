"""Writing dense trajectories to files, in memory that does not grow with the video."""

import math
import os
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import (
    atomic_path,
    claim_folder,
    read_document,
    remove_leftovers,
    require_same,
    staged_path,
    write_document,
)
from rnktm_bench.errors import InputError, choose
from rnktm_bench.tracking.extract import WANG, DescriptorSet, Extraction
from rnktm_bench.tracking.feature import CACHE_VERSION
from rnktm_bench.tracking.settings import TrackerSettings
from rnktm_bench.video.scan import footage_at, refuse_faulty

_SUFFIXES = {"npz": ".npz", "text": ".txt"}

_RUN_FILE = "extraction.json"
_WIDEST_NUMBER = 32  # characters


class _Run(Document):
    format: str = "rnktm-bench extraction"
    format_version: int = 2
    version: str  # of rnktm-bench
    cache_version: int  # which changes with how video is read
    source: str  # the folder that the videos' names start from
    descriptors: DescriptorSet
    settings: TrackerSettings
    first: int
    last: int | None

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"format_version": 2, "cache_version": 4}


def extract_to_file(
    video: str | Path,
    out: str | Path,
    descriptors: DescriptorSet = "all",
    *,
    settings: TrackerSettings = WANG,
    first: int = 0,
    last: int | None = None,
    workers: int | None = None,
) -> int:
    """Write the arrays of `extract` to an .npz file, or Wang's text to a .txt. Returns the rows."""
    out = Path(out)
    if out.suffix.lower() not in _SUFFIXES.values():
        raise InputError(f"{out}: the output must be an .npz or a .txt file")
    extraction = Extraction(Path(video), descriptors, settings, first, last, workers)
    with staged_path(out) as temporary:
        return _write(extraction, temporary)


def extract_to_folder(
    videos: Sequence[str | Path],
    out: str | Path,
    descriptors: DescriptorSet = "all",
    *,
    format: Literal["npz", "text"] = "npz",
    settings: TrackerSettings = WANG,
    first: int = 0,
    last: int | None = None,
    workers: int | None = None,
) -> list[Path]:
    """A file for each of these videos and each below these folders, in a tree like theirs.

    Workers take a video each. Files newer than their videos are kept, so a stopped run resumes;
    those of another version of rnktm-bench are made again.
    """
    out, suffix = Path(out).absolute(), choose("format", format, _SUFFIXES)
    given = [Path(os.path.abspath(video)) for video in videos]  # noqa: PTH100 - links keep names
    clips = {path for root in given for path in footage_at(root)}
    source = Path(os.path.commonpath([p.parent if p in clips else p for p in given]))
    found = sorted(clips)
    files = [out / f"{path.relative_to(source)}{suffix}" for path in found]
    run = _Run(
        version=__version__,
        cache_version=CACHE_VERSION,
        source=str(source),
        descriptors=descriptors,
        settings=settings,
        first=first,
        last=last,
    )
    with claim_folder(out, _RUN_FILE):
        begun = _begin(run, out)
        jobs = [job for job in zip(found, files, strict=True) if not _is_done(*job, begun)]
        faults = [
            f for f in map_processes(partial(_extract_one, run), jobs, workers, "Extracting") if f
        ]
        refuse_faulty(faults, len(found), "extracted")
        require_written(files)
        remove_leftovers(out)  # of a cluster's workers that died
    return files


def write_text(extraction: Extraction, file: BinaryIO) -> int:
    """A line a track: the arrays side by side, each value followed by a tab."""
    count, first_histogram = 0, extraction.widths["header"] + extraction.widths["trajectory"]
    for chunk in extraction:
        count += len(chunk["header"])
        file.write(_format(np.hstack(list(chunk.values())), first_histogram).data)
    return count


def _begin(run: _Run, out: Path) -> float:
    """Record the run, unless it is being resumed. Returns the time at which it was recorded."""
    path = out / _RUN_FILE
    earlier = read_document(path, _Run) if path.exists() else None
    if earlier:
        wanted = {name: value for name, value in run if name not in ("version", "cache_version")}
        require_same(out, dict(earlier), wanted)
    if earlier != run:
        write_document(path, run)
    return path.stat().st_mtime


def _is_done(video: Path, file: Path, begun: float) -> bool:
    if not (file.exists() and video.exists()):
        return False
    return file.stat().st_mtime >= max(video.stat().st_ctime, begun)


def _extract_one(run: _Run, job: tuple[Path, Path]) -> str | None:
    """One bad video should not cost a night's work on the others, so its fault is returned."""
    video, out = job
    try:
        extraction = Extraction(video, run.descriptors, run.settings, run.first, run.last, 1)
        with atomic_path(out) as temporary:
            _write(extraction, temporary)
    except InputError as error:
        return str(error)
    return None


def _write(extraction: Extraction, path: Path) -> int:
    with path.open("wb") as file:
        if path.suffix.lower() == ".txt":
            return write_text(extraction, file)
        return _write_npz(extraction, file, path.parent)


def _write_npz(extraction: Extraction, file: BinaryIO, scratch: Path) -> int:
    """Each array must be whole within the zip, so the rows wait in temporary files."""
    count = 0
    with ExitStack() as stack:
        spools = {
            n: stack.enter_context(tempfile.TemporaryFile(dir=scratch)) for n in extraction.widths
        }
        for chunk in extraction:
            count += len(chunk["header"])
            for name, rows in chunk.items():
                spools[name].write(rows.data)
        archive = stack.enter_context(zipfile.ZipFile(file, "w"))
        for name, spool in spools.items():
            with (
                spool,
                archive.open(f"{name}.npy", "w", force_zip64=True) as member,
            ):
                shape = (count, extraction.widths[name])
                header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(member, header)
                spool.seek(0)
                shutil.copyfileobj(spool, member)
        for name, fact in extraction.facts().items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, fact)
    return count


@kernel
def _format(rows: np.ndarray, first_histogram: int) -> np.ndarray:
    """What printf gives for %d, then %f, then %.7f. Scaling a float32 is exact in float64."""
    text = np.empty(rows.size * _WIDEST_NUMBER, np.uint8)
    ten, at = np.uint64(10), 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            value = np.float64(rows[row, column])
            decimals = 0 if column == 0 else 6 if column < first_histogram else 7
            digits = np.uint64(np.rint(abs(value) * (1.0, 1e6, 1e7)[max(decimals - 5, 0)]))
            text[at] = ord("-")
            at += math.copysign(1, value) < 0
            length, limit = decimals + 1, np.uint64((10, 10**7, 10**8)[max(decimals - 5, 0)])
            while digits >= limit and length < 19:
                length, limit = length + 1, limit * ten
            end = at + length + (decimals > 0)
            for place in range(end - 1, at - 1, -1):
                if decimals and place == end - 1 - decimals:
                    text[place] = ord(".")
                else:
                    text[place] = np.uint64(ord("0")) + digits % ten
                    digits //= ten
            text[end] = ord("\t")
            at = end + 1
        text[at] = ord("\n")
        at += 1
    return text[:at]
