"""UCF Sports (Rodriguez, Ahmed and Shah)."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rnktm_bench._support.paths import names_in
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Archive, Array, Entry, Layout, Variant, protocol
from rnktm_bench.video.files import ending_in, videos_among


class Group(NamedTuple):
    """One of the 13 folders that make the 10 classes."""

    label: str
    clips: int
    tested: int  # Lan, Wang and Mori's split tests a folder's first so many


GROUPS = {
    "Diving-Side": Group("diving", 14, 4),
    "Golf-Swing-Back": Group("golf swing", 5, 5),
    "Golf-Swing-Front": Group("golf swing", 8, 1),
    "Golf-Swing-Side": Group("golf swing", 5, 0),
    "Kicking-Front": Group("kicking", 10, 6),
    "Kicking-Side": Group("kicking", 10, 0),
    "Lifting": Group("lifting", 6, 2),
    "Riding-Horse": Group("riding horse", 12, 4),
    "Run-Side": Group("running", 13, 4),
    "SkateBoarding-Front": Group("skateboarding", 12, 4),
    "Swing-Bench": Group("swing bench", 20, 6),
    "Swing-SideAngle": Group("swing side", 13, 4),
    "Walk-Front": Group("walking", 22, 7),
}


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


_GROUP_NAMES = {_letters(name): name for name in GROUPS}


def _in_test_set(entry: Entry) -> bool:
    group, number = entry.id.split("_")
    return int(number) <= GROUPS[group].tested


class UCFSportsLayout(Layout):
    """UCF Sports: 150 broadcast clips of 10 sports, with a box round the athlete.

    All clips have view 0, and each is a subject of its own. The split "103-47" is Lan, Wang and
    Mori's. It has no skeletons, and its rate is unconfirmed.

    Examples
    --------
    >>> from rnktm_bench.loaders import UCFSports
    >>> train = UCFSports("ucf-sports", split="train", output="frames-and-boxes")  # doctest: +SKIP
    >>> (frames, boxes), label = train[0]  # doctest: +SKIP
    """

    name, title, class_name = "ucf-sports", "UCF Sports", "UCFSports"
    description = "UCF Sports: 150 broadcast clips of 10 sports, with boxes"
    credit = "Rodriguez, Ahmed and Shah (University of Central Florida)"
    access = "run `rnktm-bench datasets download ucf-sports`"
    variants = {
        "clips": Variant(
            "ucf action/Diving-Side/001/ with an AVI or JPEGs, and gt/",
            archives=(Archive("https://www.crcv.ucf.edu/data/ucf_sports_actions.zip"),),
        )
    }
    classes, views = tuple(dict.fromkeys(group.label for group in GROUPS.values())), (0,)
    splits = {"103-47": _in_test_set}
    protocols = (
        protocol(
            "ucf-sports-loo",
            "0|0",
            "Test each clip after training on all others and their mirror images",
            subjects_per_fold=1,
            mirror=True,
            score="mean-per-class",
        ),
        protocol("ucf-sports-split", "0|0", "Train on 103 clips, test on 47", split="103-47"),
    )
    fps = 10.0

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        group = _GROUP_NAMES.get(_letters(folder.parent.name))
        if not (group and folder.name.isdecimal() and 0 < int(folder.name) <= GROUPS[group].clips):
            return
        sources = [folder / name for name in videos_among(files)]
        for frames in [folder, *(folder / name for name in subfolders if name.lower() == "jpeg")]:
            if ending_in(self.pictures, names_in(frames)):
                sources.append(frames)
        if sources:
            yield _entry(group, int(folder.name))._replace(variant="clips", path=str(sources[0]))

    def expected(self, found: Iterable[Entry]) -> Iterable[Entry]:
        return (_entry(name, n + 1) for name, group in GROUPS.items() for n in range(group.clips))

    def is_unused(self, path: Path) -> bool:
        """A clip's frames, where it also has a video."""
        return path.is_dir() and any(_letters(p.name) in _GROUP_NAMES for p in path.parents[:2])

    def boxes(self, entry: Entry, frames: int) -> Array | None:
        """Zeros for a frame with no box."""
        import numpy as np

        path = Path(entry.path)
        folder = path if path.is_dir() and path.name.isdecimal() else path.parent
        if not (folder / "gt").is_dir():
            return None
        files = {
            re.sub(r"(?i)(\.tif)?\.txt$", "", name): folder / "gt" / name
            for name in ending_in(".txt", names_in(folder / "gt"))
        }
        pictures = ending_in(self.pictures, names_in(path if path.is_dir() else folder))
        stems = [Path(name).stem for name in pictures]
        boxes = np.zeros((frames, 4), np.float32)
        for row, stem in zip(boxes, stems if files.keys() & stems else files, strict=False):
            if stem in files:
                row[:] = _read_box(files[stem])
        return boxes


def _entry(group: str, number: int) -> Entry:
    """Nothing says who is in a clip, so each counts as a subject of its own."""
    clip = f"{group}_{number:03}"
    return Entry(clip, GROUPS[group].label, "0", clip)


def _read_box(path: Path) -> tuple[float, float, float, float]:
    words = path.read_text("utf-8-sig", errors="replace").split()[:4]
    try:
        left, top, width, height = map(float, words or "0000")
    except ValueError:
        raise InputError(f"{path}: expected x, y, width and height") from None
    return left, top, left + width, top + height
