"""Writing dense trajectories to files, in memory that does not grow with the video."""

import math
import os
import shutil
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, Literal

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support import storage
from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.records import Document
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
    """Write a video's dense trajectories to a file, in memory that does not grow with the video.

    Parameters
    ----------
    video : str or Path
        A video or a folder of pictures, with frames of at least `settings.patch` pixels a side.
    out : str or Path
        An .npz file for the arrays of `extract`, or a .txt file for Wang's text: a line a track,
        with those arrays side by side.
    descriptors : {"all", "shape"}, default="all"
        "all" adds HOG, HOF and MBH to each track's shape.
    settings : TrackerSettings, default=TrackerSettings()
        The tracker's settings.
    first : int, default=0
        The first frame to use, counted from 0.
    last : int, default=None
        The last frame to use; None is the video's last.
    workers : int, default=None
        How many threads to use, of which up to 8 help; None is one a core.

    Returns
    -------
    int
        How many tracks were written.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench import extract_to_file
    >>> count = extract_to_file("clip.avi", "clip.npz", "shape")
    >>> np.load("clip.npz")["trajectory"].shape == (count, 30)
    True
    """
    out = Path(out)
    if out.suffix.lower() not in _SUFFIXES.values():
        raise InputError(f"{out}: the output must be an .npz or a .txt file")
    extraction = Extraction(Path(video), descriptors, settings, first, last, workers)
    with storage.staged_path(out) as temporary:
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
    """Write the dense trajectories of many videos, a file for each, in a tree like theirs.

    Files newer than their videos are kept, so a stopped run resumes; those of another version of
    rnktm-bench are made again.

    Parameters
    ----------
    videos : sequence of str or Path
        Videos, folders of pictures, or folders with those below them.
    out : str or Path
        A new or empty folder, or that of the run to resume. a01/v.avi gives a01/v.avi.npz there.
    descriptors : {"all", "shape"}, default="all"
        "all" adds HOG, HOF and MBH to each track's shape.
    format : {"npz", "text"}, default="npz"
        The arrays of `extract`, or Wang's text in .txt files.
    settings : TrackerSettings, default=TrackerSettings()
        The tracker's settings.
    first : int, default=0
        The first frame to use, counted from 0.
    last : int, default=None
        The last frame to use; None is the video's last.
    workers : int, default=None
        How many processes to use, which take a video each; None is one a core.

    Returns
    -------
    list of Path
        The files, in the order of the videos' paths.

    Raises
    ------
    InputError
        If any video cannot be read, once all the others are done.

    Examples
    --------
    >>> from rnktm_bench import extract_to_folder
    >>> [file.name for file in extract_to_folder(["clip.avi"], "rows", "shape")]
    ['clip.avi.npz']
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
    with storage.claim_folder(out, _RUN_FILE):
        begun = _begin(run, out)
        jobs = [job for job in zip(found, files, strict=True) if not _is_done(*job, begun)]
        faults = map_processes(partial(_extract_one, run), jobs, workers, "Extracting")
        refuse_faulty([fault for fault in faults if fault], len(found), "extracted")
        require_written(files)
        storage.remove_leftovers(out)  # of a cluster's workers that died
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
    earlier = storage.read_document(path, _Run) if path.exists() else None
    if earlier:
        wanted = {name: value for name, value in run if name not in ("version", "cache_version")}
        storage.require_same(out, dict(earlier), wanted)
    if earlier != run:
        storage.write_document(path, run)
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
        with storage.atomic_path(out) as temporary:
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
    count, widths = 0, extraction.widths
    with ExitStack() as stack:
        spools = {name: stack.enter_context(TemporaryFile(dir=scratch)) for name in widths}
        for chunk in extraction:
            count += len(chunk["header"])
            for name, rows in chunk.items():
                spools[name].write(rows.data)
        archive = stack.enter_context(zipfile.ZipFile(file, "w"))
        for name, spool in spools.items():
            with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                shape = (count, widths[name])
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
