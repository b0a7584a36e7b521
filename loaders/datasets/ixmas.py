"""IXMAS (Weinland, Ronfard and Boyer): INRIA's recordings, and EPFL's 48x64 crops of them."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from pathlib import Path

from rnktm_bench._support.paths import walk
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Archive, Entry, Layout, Variant, protocol
from rnktm_bench.video.files import ending_in

log = logging.getLogger(__name__)

# By INRIA's action number. Number 11, "point", is not in the protocol.
ACTIONS = {
    1: "check-watch",
    2: "cross-arms",
    3: "scratch-head",
    4: "sit-down",
    5: "get-up",
    6: "turn-around",
    7: "walk",
    8: "wave",
    9: "punch",
    10: "kick",
    12: "pick-up",
}
ACTOR_GROUPS = {
    "development": ("alba", "amel", "andreas", "chiara"),
    "held-out": ("clare", "daniel", "florian", "hedlena", "julien", "nicolas"),
}
ACTORS = ACTOR_GROUPS["development"] + ACTOR_GROUPS["held-out"]
CAMERAS = (0, 1, 2, 3, 4)
TAKES = tuple(f"{actor}{number}" for actor in ACTORS for number in (1, 2, 3))

_INRIA = "http://4drepository.inrialpes.fr/data-4d/ixmas"
_CROP = re.compile(r"([a-z]+[123])_(\d\d)_[a-z_-]+_cam([0-4])(?:_frames_\d+_\d+)?\.(?:avi|mp4|mkv)")
_CAMERA_FOLDER = re.compile(r"([a-z]+[123])(?:[._](?:png|pictures|pbm))?/cam([0-4])")
_TRUTH = re.compile(r"([a-z]+[123])_truth\.txt")
_MOST_UNLABELLED_FRAMES = 5
# A label can have several runs in a take. EPFL cut the longest, except for this, the last.
_CUT_FROM_THE_LAST_RUN = ("clare1", 2)


class IXMASLayout(Layout):
    """IXMAS: 11 actions, each performed 3 times by 10 actors before 5 synchronised cameras.

    Its 1,650 clips are read from EPFL's 48x64 crops, or cut from INRIA's full frames by their
    label files. Cameras 0 to 3 look from the sides, and camera 4 from overhead. The action
    "point" and the actors pao and srikumar are outside the protocol, and are not read. It has no
    skeletons or boxes.

    Examples
    --------
    >>> from torch.utils.data import DataLoader
    >>> from rnktm_bench.loaders import IXMAS, Uniform
    >>> train = IXMAS("ixmas", split="train", protocol="0,1|2", sampler=Uniform(16))
    >>> clips, labels = next(iter(DataLoader(train, batch_size=8)))
    >>> clips.shape, clips.dtype
    (torch.Size([8, 16, 3, 64, 48]), torch.uint8)
    >>> train.classes[3]
    'sit-down'
    """

    name, title, class_name = "ixmas", "IXMAS", "IXMAS"
    description = "IXMAS: 11 actions in 5 synchronised views"
    credit = "Weinland, Ronfard and Boyer (INRIA); crops by Weinland, Özuysal and Fua (EPFL)"
    access = (
        "get the 'original IXMAS ROIs' from https://www.epfl.ch/labs/cvlab/data/data-ixmas10, "
        "or the full frames with `rnktm-bench datasets download ixmas`"
    )
    variants = {
        "frames": Variant(
            "alba1_png/cam0/img0000.png and alba1_truth.txt",
            archives=(
                Archive(f"{_INRIA}/data/truth.txt.tgz"),
                *(Archive(f"{_INRIA}/{take}/{take}.pictures.tgz") for take in TAKES),
            ),
        ),
        "crops": Variant("alba1_01_check-watch_cam0_frames_0053_0097.avi"),
    }
    classes, views, subjects = tuple(ACTIONS.values()), CAMERAS, ACTORS
    subject_groups = ACTOR_GROUPS
    protocols = (
        protocol(
            "ixmas-pairwise",
            "pairwise",
            "Train on one camera, test on another; the same performances are in both",
        ),
        protocol(
            "ixmas-pairwise-unseen-actors",
            "pairwise",
            "Train on one camera, test on another and on actors left out of training",
            subjects_per_fold=2,
        ),
        protocol(
            "ixmas-same-view",
            "same-view",
            "The ceiling for unseen actors: train and test on the same camera",
            subjects_per_fold=2,
        ),
        protocol(
            "ixmas-wild",
            "0|still 0|hand-held 0|pan 0|zoom 0|small "
            "0|bystander 0|partly-hidden 0|dark 0|10-fps 0|heavy-compression",
            "Real performances under simulated filming, by unseen actors in other cameras",
            dataset="ixmas-wild",
            subjects_per_fold=2,
        ),
    )
    fps, pictures = 23.0, (".png", ".jpg")

    def scan(self, root: Path) -> Iterator[Entry]:
        recordings: list[tuple[str, str, Path, int]] = []
        truths: dict[str, list[Path]] = {}
        for folder, subfolders, files in walk(root):
            yield from self.clips_in(folder, subfolders, files)
            for name in files:
                if match := _TRUTH.fullmatch(name.lower()):
                    truths.setdefault(match[1], []).append(folder / name)
            match = _camera_folder(folder)
            if match and match[1] in TAKES and (frames := len(ending_in(self.pictures, files))):
                recordings.append((match[1], match[2], folder, frames))
        for take, camera, folder, frames in recordings:
            if take not in truths:
                raise InputError(f"{folder}: needs its labels, {take}_truth.txt, below {root}")
            yield from _cut(take, camera, folder, frames, _read_labels(truths[take]))

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        for name in files:
            match = _CROP.fullmatch(name.lower())
            if match and match[1] in TAKES and int(match[2]) in ACTIONS:
                clip = _entry(match[1], int(match[2]), match[3])
                yield clip._replace(variant="crops", path=str(folder / name))

    def expected(self, found: Iterable[Entry]) -> Iterable[Entry]:
        return (_entry(*clip) for clip in product(TAKES, ACTIONS, map(str, CAMERAS)))

    def is_unused(self, path: Path) -> bool:
        """The action "point", the two actors outside the protocol, and silhouettes."""
        return bool(_CROP.fullmatch(path.name.lower()) or _camera_folder(path))


def _camera_folder(folder: Path) -> re.Match[str] | None:
    return _CAMERA_FOLDER.fullmatch(f"{folder.parent.name}/{folder.name}".lower())


def _entry(take: str, action: int, camera: str) -> Entry:
    performance = f"{take}_{action:02}"
    return Entry(
        f"{performance}_cam{camera}", ACTIONS[action], camera, take[:-1], performance=performance
    )


def _read_labels(copies: list[Path]) -> list[float]:
    """An action number for each frame of a take."""
    versions = []
    for path in copies:
        words = path.read_text("utf-8-sig", errors="replace").replace(",", " ").split()
        try:
            versions.append([float(word) for word in words])
        except ValueError:
            raise InputError(f"{path}: expected one action number for each frame") from None
        if versions[-1] != versions[0]:
            raise InputError(f"{path}: has other labels than {copies[0]}; keep the newer one")
    return versions[0]


def _cut(take: str, camera: str, folder: Path, frames: int, labels: list[float]) -> Iterator[Entry]:
    if abs(frames - len(labels)) > _MOST_UNLABELLED_FRAMES:
        # Labels go with frames by position, so lost frames would put them on the wrong action.
        log.warning("%s: left out, as it has %d frames for %d labels", folder, frames, len(labels))
        return
    runs: dict[float, list[range]] = {}
    for action, run in groupby(range(min(frames, len(labels))), labels.__getitem__):
        numbers = list(run)
        runs.setdefault(action, []).append(range(numbers[0], numbers[-1] + 1))
    for action in ACTIONS.keys() & runs.keys():
        last = (take, action) == _CUT_FROM_THE_LAST_RUN
        span = runs[action][-1] if last else max(runs[action], key=len)
        yield _entry(take, int(action), camera)._replace(
            variant="frames", path=str(folder), first=span.start, stop=span.stop
        )
