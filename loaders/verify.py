"""Checking a copy of a dataset."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rnktm_bench._support.parallel import map_processes
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.contents import contents_of
from rnktm_bench.loaders.registry import locate
from rnktm_bench.video.files import footage_below

_CLIPS_PER_JOB = 32


@dataclass(frozen=True)
class Verification:
    """What `verify` found; its help describes the fields."""

    description: str
    clips_by_view: dict[str, int]
    missing: list[str]
    extra: list[Path]
    corrupt: list[str]
    copies: list[str]
    known_copies: int

    @property
    def ok(self) -> bool:
        """Whether no clip is missing, corrupt or a copy. Extra files do no harm."""
        return not (self.missing or self.corrupt or self.copies)

    def __str__(self) -> str:
        counts = ", ".join(f"{count} in view {view}" for view, count in self.clips_by_view.items())
        lines = [f"missing: {clip}" for clip in self.missing]
        lines += [f"extra: {path}" for path in self.extra]
        lines += [f"corrupt: {fault}" for fault in self.corrupt]
        lines += [f"copy: {pair}" for pair in self.copies]
        if self.known_copies:
            lines.append(
                f"{self.known_copies} clips repeat others, as this dataset is known to; "
                "`evaluate` leaves them out"
            )
        verdict = "No clip is missing or corrupt." if self.ok else "This copy is not sound."
        return "\n".join([f"{self.description} ({counts})", *lines, verdict])


def verify(
    source: str | Path,
    data: str | Path | None = None,
    *,
    variant: str | None = None,
    pattern: str | None = None,
    workers: int | None = None,
) -> Verification:
    """Decode every clip of a dataset, and find those that are missing, corrupt or copies.

    Parameters
    ----------
    source : str or Path
        A name from `rnktm-bench list datasets`, or your own folder or CSV file.
    data : str or Path, default=None
        The folder of a dataset that is given by name. None is a folder of that name here, or
        else datasets/NAME in the user data folder or RNKTM_BENCH_HOME.
    variant : str, default=None
        Which packaging to check, such as "videos" or "skeletons". None is the fullest.
    pattern : str, default=None
        How your own folders are named, as for `ClipFolder`. None is "{label}/*".
    workers : int, default=None
        How many processes to use; None is one a core.

    Returns
    -------
    Verification
        It prints as a report, and has these attributes.
        - `ok`: whether `missing`, `corrupt` and `copies` are all empty.
        - `description`, `clips_by_view`: which copy this is, and each view's number of clips.
        - `missing`: ids, then counts of the clips that cannot be named.
        - `extra`: the paths of videos and frame folders that no loader reads.
        - `corrupt`: for each such clip, its file and the cause.
        - `copies`: a line for each clip with the same frames or joints as another.
        - `known_copies`: how many more of those come with the dataset itself.

    Examples
    --------
    >>> from rnktm_bench import verify
    >>> report = verify("examples", workers=1)
    >>> report.ok, report.clips_by_view
    (True, {'0': 4})
    """
    layout, root = locate(source, data, pattern)
    catalog = Catalog(layout, root, variant=variant, needs=None)
    found = list(catalog.entries)
    missing = [entry.id for entry in catalog.absent(found)]
    for view, count in catalog.shortfalls(found).items():
        where = f" of view {view}" if view else ""
        missing.append(f"{count} more clips{where}, by the published count")
    used = {Path(entry.path) for entry in layout.scan(catalog.root)}
    folder = catalog.root if catalog.root.is_dir() else catalog.root.parent
    extra = [path for path in footage_below(folder) if not (path in used or layout.is_unused(path))]

    # Each job carries the catalog, so a large one is sent out in few parts.
    size = max(_CLIPS_PER_JOB, len(catalog) // 200)
    parts = [range(len(catalog))[start : start + size] for start in range(0, len(catalog), size)]
    faults = map_processes(partial(_faults, catalog), parts, workers, "Reading clips")
    corrupt = {index: fault for part in faults for index, fault in part.items()}
    sound = [index for index in range(len(catalog)) if index not in corrupt]
    has_pixels = layout.variants[catalog.variant].pixels
    contents = contents_of(catalog, has_pixels, workers, sound)
    copies = contents.copies.items()
    counts = Counter(entry.view for entry in found)
    return Verification(
        f"{layout.title} ({catalog.variant}) at {catalog}",
        {view: counts[view] for view in catalog.views},
        missing,
        extra,
        list(corrupt.values()),
        [f"{catalog.place(a)} is the same clip as {catalog.place(b)}" for a, b in copies if a != b],
        len(contents.known_copies),
    )


def _faults(catalog: Catalog, indices: range) -> dict[int, str]:
    holds, faults = catalog.layout.variants[catalog.variant], {}
    for index in indices:
        try:
            if holds.pixels:
                catalog.footage(index).check()
                catalog.boxes(index)
            if holds.skeletons:
                catalog.skeleton(index)
        except InputError as error:
            faults[index] = str(error)
        except OSError as error:
            faults[index] = f"{error.filename}: {error.strerror}"
    return faults
