"""The clips of one copy of a dataset: which there are, which are missing, and their contents."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rnktm_bench._support.paths import dataset_dir, natural
from rnktm_bench._support.storage import file_fingerprint, fingerprint
from rnktm_bench.data.summary import ClipInfo, DataSummary
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders.layout import Entry, Layout, Needs
from rnktm_bench.loaders.rendered import find_renderings, read_truth, truth_path
from rnktm_bench.loaders.selection import Names, number_views, pick, split_filter
from rnktm_bench.video.files import open_footage
from rnktm_bench.video.footage import Footage

if TYPE_CHECKING:
    from rnktm_bench.data.poses import Poses

_UTF8 = ("utf-8", "surrogatepass")  # file names need not be valid text


class Catalog:
    """Made from names alone; no video is opened until it is asked for.

    `entries` and `clips` have an element for each chosen clip, in the order of their ids. The
    keywords are those of `ClipDataset`, and `needs` is what the variant must hold.
    """

    def __init__(
        self,
        layout: Layout,
        root: str | Path | None = None,
        *,
        views: Names = None,
        subjects: Names = None,
        split: str | None = None,
        protocol: str | None = None,
        variant: str | None = None,
        needs: Needs = "pixels",
        fps: float | None = None,
    ) -> None:
        self.layout, self.fps = layout, layout.fps if fps is None else fps
        self.root = dataset_dir(layout.name, root).absolute()
        found = self._one_variant(list(layout.scan(self.root)), variant, needs)
        self.variant = found[0].variant
        found = self._without_copies(found)
        is_real = not find_renderings([Path(found[0].path).parent])
        self._left_out = layout.left_out(self.variant) if is_real else frozenset[str]()

        classes = layout.classes or _names(entry.label for entry in found)
        self._labels = {name: label for label, name in enumerate(classes)}
        self.views = number_views(map(str, layout.views or _names(e.view for e in found)))
        known = layout.subjects or _names(entry.subject for entry in found)
        in_split = split_filter(split, protocol, layout.splits, list(self.views))
        chosen_views = pick("view", views, list(self.views))
        groups = {} if subjects is None else layout.groups_among(found)
        chosen_subjects = pick("subject", subjects, known, groups)

        def is_chosen(entry: Entry) -> bool:
            by_subject = subjects is None or entry.subject in chosen_subjects
            is_wanted = by_subject and entry.view in chosen_views and in_split(entry)
            return is_wanted and entry.id not in self._left_out

        chosen = list(filter(is_chosen, found))
        if not chosen:
            raise InputError(f"{self.root}: has no clips of the chosen views, subjects and split")
        self.missing_clips = sum(map(is_chosen, self.absent(found)))
        for view, count in self.shortfalls(found).items():
            if view is None or (view in chosen_views and in_split(Entry("", "", view, ""))):
                self.missing_clips += count
        renderings = find_renderings(map(Path, {os.path.dirname(e.path) for e in chosen}))  # noqa: PTH120
        self.is_rendered = bool(renderings)
        # A rendering may file an action under another class's name, for want of that class.
        performed = {take.filed_under: take.action for one in renderings for take in one.takes}
        self.rendered_takes = frozenset(take.id for one in renderings for take in one.takes)
        self.render_settings = [one.settings for one in renderings]
        self.classes = tuple(performed.get(name, name) for name in self._labels)
        # One block of text, as a forked worker comes to own a copy of every object that it touches.
        rows = list(map(self._packed, chosen))
        self._text, self._ends = b"".join(rows), np.cumsum([0, *map(len, rows)])
        self.entries: Sequence[Entry] = _Computed(len(rows), self._entry)
        self.clips: Sequence[ClipInfo] = _Computed(len(rows), self._clip)

    def __len__(self) -> int:
        return len(self.entries)

    def __str__(self) -> str:
        rendered = ", rendered" if self.is_rendered else ""
        missing = f", {self.missing_clips} missing" if self.missing_clips else ""
        return f"{str(self.root)!r}: {len(self)} clips{rendered}{missing}"

    def footage(self, index: int) -> Footage:
        """A clip's frames, not yet decoded."""
        return self._footage(self.entries[index])

    def place(self, index: int) -> str:
        """How a message names a clip."""
        entry = self.entries[index]
        return f"{entry.path} from frame {entry.first}" if entry.first else entry.path

    def truth(self, index: int) -> dict[str, np.ndarray]:
        """The joints, boxes and calibration of a rendered clip; nothing for a real one."""
        entry = self.entries[index]
        path = truth_path(Path(entry.path), entry.first)
        return read_truth(path) if self.is_rendered and path.exists() else {}

    def skeleton(self, index: int) -> np.ndarray:
        """3D joints for each frame: the dataset's own, else those of the rendered body."""
        joints = self.layout.skeleton(self.entries[index])
        joints = self.truth(index).get("skeleton") if joints is None else joints
        if joints is None:
            raise InputError(f"{self.entries[index].path}: has no skeleton")
        return joints

    def kinect_poses(self, index: int, size: np.ndarray) -> Poses:
        """The skeleton of a clip whose frames have this width and height in pixels."""
        from rnktm_bench.data.poses import Poses

        placed = self.layout.placed_skeleton(self.entries[index])
        joints, places = placed or (self.skeleton(index), None)
        return Poses.of_kinect(joints, size, self.layout.focal_length, places)

    def boxes(self, index: int) -> np.ndarray:
        """Left, top, right and bottom (frames, 4) in pixels, and zeros where there is no box."""
        frames = len(self.footage(index).times())
        boxes = self.layout.boxes(self.entries[index], frames)
        unknown = np.zeros((frames, 4), np.float32)
        return self.truth(index).get("boxes", unknown) if boxes is None else boxes

    @cached_property
    def fingerprints(self) -> list[str]:
        """A hash of each clip's bytes."""
        return list(map(self._fingerprint, self.entries))

    def summary(self, fingerprints: Sequence[str] = ()) -> DataSummary:
        """Give the clips' `fingerprints` if they are known, to spare reading every file."""
        form = self.variant
        if self.layout.variants[self.variant].pixels:
            _, height, width, _ = self.footage(0).read([0]).shape
            form = f"{width}x{height} clips"
        prefix = "rendered in the layout of " if self.is_rendered else ""
        return DataSummary(
            name=self.layout.name,
            variant=f"{prefix}{self.layout.title}, {form}",
            origin="synthetic" if self.is_rendered else "real",
            fingerprint=fingerprint(list(self.clips), fingerprints or self.fingerprints),
            classes=self.classes,
            subjects=tuple(sorted({entry.subject for entry in self.entries})),
            views=self.views,
            missing_clips=self.missing_clips,
        )

    def absent(self, found: Sequence[Entry]) -> Iterator[Entry]:
        """The missing clips that can be named."""
        present = {entry.id for entry in found} | self._left_out
        return (entry for entry in self.layout.expected(found) if entry.id not in present)

    def shortfalls(self, found: Sequence[Entry]) -> dict[str | None, int]:
        """How many more the published counts say are missing, in each view or, under None, all."""
        published = self.layout.variants[self.variant].counts
        counts = Counter[str | None](entry.view for entry in found)
        if None in published:
            known = {entry.id for entry in (*found, *self.absent(found))}
            counts[None] = len(known | self._left_out)
        return Counter(published) - counts

    def _one_variant(self, found: list[Entry], variant: str | None, needs: Needs) -> list[Entry]:
        """The clips of the variant asked for, else of the fullest one that will do."""
        layout, counts = self.layout, Counter(entry.variant for entry in found)
        suitable = layout.variants_with(needs)
        if needs == "skeletons" and found and find_renderings([Path(found[0].path).parent]):
            suitable += list(layout.variants)  # rendered bodies have joints in any layout
        if variant is not None:
            choose("variant", variant, layout.variants)
            suitable = [variant] if variant in suitable else []
        if not suitable:
            raise InputError(f"{self.root}: there are no {needs} in {variant or layout.title}")
        best = max(suitable, key=counts.__getitem__)
        if not counts[best]:
            trees = " or ".join(layout.variants[name].tree for name in suitable)
            others = f"only {' and '.join(counts)}" if counts else "no clips"
            raise InputError(
                f"{self.root}: has {others} of {layout.title}; {layout.access}. "
                f"Expected there, at any depth: {trees}"
            )
        return [entry for entry in found if entry.variant == best]

    def _without_copies(self, found: list[Entry]) -> list[Entry]:
        distinct: dict[str, Entry] = {}
        for entry in found:
            first = distinct.setdefault(entry.id, entry)
            if first is not entry and self._fingerprint(first) != self._fingerprint(entry):
                raise InputError(
                    f"{entry.path}: the same clip as {first.path} with other contents; keep one"
                )
        return [distinct[clip] for clip in sorted(distinct)]

    def _packed(self, entry: Entry) -> bytes:
        relative = entry._replace(path=entry.path.removeprefix(f"{self.root}/"))
        return "\0".join(map(str, relative)).encode(*_UTF8)

    def _entry(self, index: int) -> Entry:
        row = self._text[self._ends[index] : self._ends[index + 1]].decode(*_UTF8)
        clip, label, view, subject, variant, path, first, stop, *rest = row.split("\0")
        path = str(self.root / path)
        return Entry(clip, label, view, subject, variant, path, int(first), int(stop), *rest)

    def _clip(self, index: int) -> ClipInfo:
        entry = self._entry(index)
        label, view = self._labels[entry.label], self.views[entry.view]
        return ClipInfo(id=entry.id, label=label, view=view, subject=entry.subject)

    def _footage(self, entry: Entry) -> Footage:
        span = slice(entry.first, entry.stop or None)
        return open_footage(entry.path, self.fps, self.layout.pictures, span)

    def _fingerprint(self, entry: Entry) -> str:
        path = Path(entry.path)
        return file_fingerprint(path) if path.is_file() else self._footage(entry).fingerprint()


def _names(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=natural)


class _Computed(Sequence[Any]):
    """A sequence whose elements are made when asked for."""

    def __init__(self, count: int, element: Callable[[int], Any]) -> None:
        self._count, self._element = count, element

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int | slice) -> Any:
        rows = range(self._count)[index]
        return list(map(self._element, rows)) if isinstance(rows, range) else self._element(rows)
