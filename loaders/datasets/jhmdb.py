"""JHMDB (Jhuang, Gall, Zuffi, Schmid and Black), whose clips are cut from HMDB51's."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from rnktm_bench._support.paths import walk
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Entry, Layout, Variant, protocol
from rnktm_bench.video.files import ending_in, videos_among

ACTIONS = (
    *("brush_hair", "catch", "clap", "climb_stairs", "golf", "jump", "kick_ball", "pick", "pour"),
    *("pullup", "push", "run", "shoot_ball", "shoot_bow", "shoot_gun", "sit", "stand"),
    *("swing_baseball", "throw", "walk", "wave"),
)
SPLITS = ("split1", "split2", "split3")

_CLIPS = 928
_ACTION = "|".join(ACTIONS)
_NAME = re.compile(
    rf"(?P<source>.+_(?P<action>{_ACTION}))_(?P<body>[fulh])_(?P<camera>cm|nm)_np\d+"
    r"_(?P<side>fr|ba|le|ri)_[a-z]+_\d+"
)
_SPLIT_FILE = re.compile(rf"(?:{_ACTION})_test_(split[123])\.txt")
_TAGS = {
    "body": {"f": "full", "u": "upper", "l": "lower", "h": "head"},
    "camera": {"cm": "moving", "nm": "still"},
    "side": {"fr": "front", "ba": "back", "le": "left", "ri": "right"},
}
_VIEWS = {"fr": "front", "le": "side", "ri": "side", "ba": "back"}
_ALL_VIEWS = "front,side,back|front,side,back"


def _is_tested(split: str, entry: Entry) -> bool:
    if split not in (tags := entry.tag_values()):
        raise InputError(
            f"{entry.path}: not in any {entry.label}_test_{split}.txt; "
            "put JHMDB's splits/ below the dataset's folder"
        )
    return tags[split] == "test"


class JHMDBLayout(Layout):
    """JHMDB: 928 short clips of 21 actions from films and the web, at 320x240.

    A clip's view is the side that the actor is seen from. Its subject is its source video, and
    the subjects "development" are those of the 364 clips that no split tests. Ids and subjects
    are hashes, as the files' names hold people's names. `tags` and the metadata give each clip's
    "body" (full, upper, lower or head), "camera" (moving or still), "side" (front, back, left or
    right) and side of each split. Its joints and masks are not read.

    Examples
    --------
    >>> from rnktm_bench.loaders import JHMDB, Uniform
    >>> test = JHMDB("jhmdb", split="test", protocol="split2", sampler=Uniform(8))  # doctest: +SKIP
    >>> len(test), test.tags(0)["camera"]  # doctest: +SKIP
    (270, 'still')
    """

    name, title, class_name = "jhmdb", "JHMDB", "JHMDB"
    description = "JHMDB: 21 actions from films and the web, often with a moving camera"
    credit = "Jhuang, Gall, Zuffi, Schmid and Black, from HMDB51 by Kuehne and others"
    access = "get its videos and its splits from http://jhmdb.is.tue.mpg.de"
    variants = {
        "videos": Variant("golf/golf_golf_f_nm_np1_ri_goo_1.avi", counts={None: _CLIPS}),
        "frames": Variant("golf/golf_golf_f_nm_np1_ri_goo_1/00001.png", counts={None: _CLIPS}),
    }
    classes, views = ACTIONS, ("front", "side", "back")
    splits = {split: partial(_is_tested, split) for split in SPLITS}
    protocols = (
        protocol(
            "jhmdb-splits",
            _ALL_VIEWS,
            "Its three official splits, with every view on both sides",
            splits=SPLITS,
            score="mean-per-class",
        ),
        protocol(
            "jhmdb-cross-view",
            "pairwise",
            "Train on actors seen from the front, side or back; test other videos from another",
            unseen_subjects=True,
            fewest_clips=(5, 3),
            score="mean-per-class",
        ),
        protocol(
            "jhmdb-folds",
            _ALL_VIEWS,
            "Test 28 source videos at a time: five folds for choices, with --actors development",
            subjects_per_fold=28,
            score="mean-per-class",
        ),
    )
    fps, pictures = 30.0, (".png", ".jpg")

    def scan(self, root: Path) -> Iterator[Entry]:
        found, sides = [], dict[str, dict[str, str]]()
        for folder, _, files in walk(root):
            found += [(Path(name).stem, "videos", folder / name) for name in videos_among(files)]
            if ending_in(self.pictures, files):
                found.append((folder.name, "frames", folder))
            for name in files:
                if split := _SPLIT_FILE.fullmatch(name.lower()):
                    _read_split(folder / name, split[1], sides)
        matches = ((_NAME.fullmatch(name.lower()), variant, path) for name, variant, path in found)
        clips = [(match, variant, path) for match, variant, path in matches if match]
        if (count := len({match[0] for match, _, _ in clips})) > _CLIPS:
            raise InputError(f"{root}: has {count} clips, and JHMDB only {_CLIPS}; is it HMDB51?")
        for match, variant, path in clips:
            tags = {tag: values[match[tag]] for tag, values in _TAGS.items()}
            tags |= sides.get(match[0], {})
            facts = _hashed(match[0]), match["action"], _VIEWS[match["side"]]
            written = " ".join(f"{tag}={value}" for tag, value in sorted(tags.items()))
            yield Entry(*facts, _hashed(match["source"]), variant, str(path), tags=written)

    def groups_among(self, found: Sequence[Entry]) -> Mapping[str, Sequence[str]]:
        tested = {e.subject for e in found if any(_is_tested(split, e) for split in SPLITS)}
        others = {entry.subject for entry in found} - tested
        return {"development": sorted(others), "held-out": sorted(tested)}


def _read_split(path: Path, split: str, sides: dict[str, dict[str, str]]) -> None:
    """Note in `sides`, by a clip's name, whether this split trains on it or tests it."""
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").lower().splitlines(), 1):
        if match := re.fullmatch(r"\s*(\S+?)(?:\.avi)?[\s,;]+([12])\s*", line):
            side = "train" if match[2] == "1" else "test"
            if sides.setdefault(match[1], {}).setdefault(split, side) != side:
                raise InputError(f"{path}: line {number} puts a clip on both sides of {split}")
        elif line.strip():
            raise InputError(f"{path}: line {number} is not a clip's name followed by 1 or 2")


def _hashed(name: str) -> str:
    """The letter in front keeps a spreadsheet from reading it as a number."""
    return "j" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:9]
