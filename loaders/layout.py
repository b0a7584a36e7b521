"""How a dataset lies on disk and is evaluated. Each file of datasets/ fills this in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rnktm_bench._support.paths import walk
from rnktm_bench.video.files import USUAL_FPS

if TYPE_CHECKING:
    import numpy as np


type Array = np.ndarray  # for annotations, in files that must not import NumPy
Needs = Literal["pixels", "skeletons"] | None


class Entry(NamedTuple):
    """One clip, as names on disk describe it."""

    id: str
    label: str
    view: str
    subject: str
    variant: str = ""
    path: str = ""  # a file or a frame folder; empty for a clip that is only expected
    first: int = 0  # the clip's frames within a longer recording
    stop: int = 0  # 0 for the recording's end
    performance: str = ""  # shared by clips that were filmed at the same moment
    tags: str = ""  # whatever else the dataset says of it, as "name=value name=value"

    def tag_values(self) -> dict[str, str]:
        """Its tags by name."""
        return dict(tag.split("=") for tag in self.tags.split())


@dataclass(frozen=True)
class Archive:
    """One download, whose file has the name that ends its address."""

    url: str
    pieces: Sequence[str] = ()  # what each adds to the address, in order, if it comes in several
    sha256: str | None = None


@dataclass(frozen=True)
class Variant:
    """One of the packagings in which a dataset goes round. They are never mixed."""

    tree: str  # an example of its paths
    pixels: bool = True
    skeletons: bool = False
    archives: tuple[Archive, ...] = ()
    # Published numbers of clips, for each view or, under None, in all.
    counts: Mapping[str | None, int] = field(default_factory=dict)


def protocol(name: str, cells: str, description: str, **fields: Any) -> dict[str, Any]:
    """The fields of a `Protocol`, on the dataset that lists it unless `dataset` names another.

    `cells` has spaces between them. A dict spares `list datasets` the import of pydantic.
    """
    return {"name": name, "cells": cells.split(), "description": description, **fields}


class Layout:
    """All that is particular to one dataset.

    A public dataset's docstring opens the help of its Dataset, and may end with that help's
    Examples.
    """

    name: str  # as commands take it
    title: str
    class_name = ""  # of its Dataset in datasets/_classes.py; this makes it a public dataset
    description: str  # one line, for `list datasets`
    credit = ""
    access: str  # how to come by the data
    variants: Mapping[str, Variant]

    # Left empty, these three are whatever the files hold.
    classes: Sequence[str] = ()
    views: Sequence[int | str] = ()
    subjects: Sequence[str] = ()

    subject_groups: Mapping[str, Sequence[str]] = {}
    # Whether a clip is in the test set, for each named split. The first is the default.
    splits: Mapping[str, Callable[[Entry], bool]] = {}
    protocols: Sequence[dict[str, Any]] = ()  # for `evaluate`, each made by `protocol`
    skeleton_tracks = ""  # the `dataset` by which protocols ask for tracks along its skeletons
    fps = USUAL_FPS  # of frame folders and skeletons, which record none
    focal_length = 0.0  # of the Kinect that gave its skeletons, in widths of the picture
    skeletons_match_videos = False  # frame for frame, though they are another variant
    pictures: str | tuple[str, ...] = (".jpg", ".jpeg")  # how their frames' names end

    def variants_with(self, needs: Needs) -> list[str]:
        """The names of the variants that hold pixels or skeletons; for None, of all."""
        return [name for name, held in self.variants.items() if not needs or getattr(held, needs)]

    def scan(self, root: Path) -> Iterator[Entry]:
        """Every clip below `root`, in every variant, from names alone."""
        for folder, subfolders, files in walk(root):
            yield from self.clips_in(folder, subfolders, files)

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        """The clips that one folder holds, or the clip that it is."""
        return ()

    def groups_among(self, found: Sequence[Entry]) -> Mapping[str, Sequence[str]]:
        """`subject_groups`, for a dataset whose files decide them."""
        return self.subject_groups

    def expected(self, found: Iterable[Entry]) -> Iterable[Entry]:
        """The clips that a complete copy is known to hold."""
        return ()

    def left_out(self, variant: str) -> frozenset[str]:
        """The ids that its authors say to ignore. They are neither read nor missed."""
        return frozenset()

    def is_known_copy(self, entry: Entry) -> bool:
        """Whether the dataset is known to go round with another clip's contents under this name."""
        return False

    def is_unused(self, path: Path) -> bool:
        """Whether a video or frame folder that is no clip comes with the dataset all the same."""
        return False

    def skeleton(self, entry: Entry) -> Array | None:
        """The dataset's own 3D joints for each frame, if it has them."""
        placed = self.placed_skeleton(entry)
        return placed[0] if placed else None

    def placed_skeleton(self, entry: Entry) -> tuple[Array, Array] | None:
        """`skeleton`, and each joint's x and y as shares of the frame, if the dataset has them."""
        return None

    def boxes(self, entry: Entry, frames: int) -> Array | None:
        """The dataset's own left, top, right and bottom (frames, 4), if it has them."""
        return None
