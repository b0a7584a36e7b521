"""Finding the clips in what a user names, and accounting for all that is left out."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.video.files import footage_below

log = logging.getLogger(__name__)


def scan_footage(root: Path, fits: Callable[[Path], object] | None = None) -> list[Path]:
    """Each video and frame folder below `root`. One logged line counts whatever else is there.

    `fits` says whether a path is named as a clip should be. One that is not is passed over if it
    lies within a clip, as masks do, or has clips within it; otherwise it is still returned.
    """
    passed_over: list[Path] = []
    found = list(footage_below(root, passed_over))
    misfits = {path for path in found if not fits(path)} if fits else set()
    extras = _nested(misfits, set(found) - misfits) if misfits else set()
    if passed_over := sorted([*passed_over, *extras]):
        kinds = Counter(
            "frame folder" if path in extras and path.is_dir() else path.suffix.lower()
            for path in passed_over
        )
        log.warning(
            "%s: passed over files or folders that are not clips (%s), such as %s",
            root,
            ", ".join(f"{count} {kind or 'with no extension'}" for kind, count in kinds.items()),
            passed_over[0].relative_to(root),
        )
    return [path for path in found if path not in extras]


def _nested(paths: set[Path], clips: set[Path]) -> set[Path]:
    """Those of the paths that lie within a clip, or have one within them."""
    above_clips = {folder for clip in clips for folder in clip.parents}
    return {path for path in paths if path in above_clips or not clips.isdisjoint(path.parents)}


def footage_at(path: Path, fits: Callable[[Path], object] | None = None) -> list[Path]:
    """The file that a user named, or what `scan_footage` finds below the folder."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    found = scan_footage(path, fits) if path.is_dir() else [path]
    if not found:
        raise InputError(f"{path}: has no videos or frame folders")
    return found


def refuse_faulty(faults: Sequence[str], total: int, undone: str) -> None:
    """Name each fault of `total` videos: the last in an InputError, and the others in the log.

    `undone` is what was not done to those videos, such as "read".
    """
    for fault in faults[:-1]:
        log.error("error: %s", fault)
    if faults:
        tally = f"; {len(faults)} of {total} videos were not {undone}" if total > 1 else ""
        raise InputError(faults[-1] + tally)
