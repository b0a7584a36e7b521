"""NTU RGB+D 60 (Shahroudy, Liu, Ng and Wang) and 120 (Liu and others)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, product
from pathlib import Path
from typing import Any

from rnktm_bench._support.paths import ASSETS
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Array, Entry, Layout, Variant, protocol

ACTIONS = tuple((ASSETS / "ntu-actions.txt").read_text("utf-8").splitlines())
JOINT_COUNT = 25
FIRST_SETUP_OF_120 = 18  # the setups from here on hold actions 61 to 120, and no others

_TRAINING_PERFORMERS = {
    *(1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38),
    *(45, 46, 47, 49, 50, 52, 53, 54, 55, 56, 57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86),
    *(89, 91, 92, 93, 94, 95, 97, 98, 100, 103),
}
_NAME = re.compile(
    r"s(\d{3})c00([123])p(\d{3})r00([12])a(\d{3})(?:(?:_rgb)?\.(?:avi|mp4|mkv)|(\.skeleton))"
)
_PEOPLE = 2
_COLUMNS = (0, 1, 2, 5, 6)  # of a joint's line: x, y and z, then its pixel in the colour frame
_COLOUR_FRAME = (1920, 1080)

_Body = dict[int, Array]  # those columns of each joint, by frame


def _of_a_test_performer(entry: Entry) -> bool:
    return int(entry.subject[1:]) not in _TRAINING_PERFORMERS


def _in_an_odd_setup(entry: Entry) -> bool:
    return int(entry.id[1:4]) % 2 == 1


def _by_split(dataset: str, split: str, description: str) -> dict[str, Any]:
    return protocol(f"{dataset}-{split}", "1,2,3|1,2,3", description, split=split)


def _variants(clips: int) -> dict[str, Variant]:
    return {
        "videos": Variant("nturgb+d_rgb/S001C001P001R001A001_rgb.avi", counts={None: clips}),
        "skeletons": Variant(
            "nturgb+d_skeletons/S001C001P001R001A001.skeleton",
            pixels=False,
            skeletons=True,
            counts={None: clips},
        ),
    }


class NTU60Layout(Layout):
    """NTU RGB+D: 56,880 clips of 60 actions by 40 performers before 3 Kinects.

    It comes as 1920x1080 videos, or as skeletons. These are (time, 2, 25, 3), of the two people
    who move most, and the 302 that its authors list as missing or incomplete are left out. The
    split "cross-view" tests camera 1, and "cross-subject" 20 of the performers. It has no boxes.

    Examples
    --------
    >>> from rnktm_bench.loaders import NTU60
    >>> options = {"protocol": "cross-subject", "output": "skeleton"}
    >>> joints, label = NTU60("ntu60", split="train", **options)[0]  # doctest: +SKIP
    """

    name, title, class_name = "ntu60", "NTU RGB+D 60", "NTU60"
    description = "NTU RGB+D: 60 actions in 3 views, with skeletons"
    credit = "Shahroudy, Liu, Ng and Wang (ROSE Lab, Nanyang Technological University)"
    access = "apply at https://rose1.ntu.edu.sg/dataset/actionRecognition/"
    variants = _variants(56_880)
    classes, views = ACTIONS[:60], (1, 2, 3)
    subjects = tuple(f"P{number:03}" for number in range(1, 41))
    splits = {"cross-view": lambda entry: entry.view == "1", "cross-subject": _of_a_test_performer}
    protocols = (
        protocol("ntu60-cross-view", "2,3|1", "Train on cameras 2 and 3, test on 1"),
        _by_split(name, "cross-subject", "Train on 20 performers, test on the other 20"),
    )
    fps, focal_length = 30.0, 1060 / 1920
    skeletons_match_videos = True

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        for name in files:
            match = _NAME.fullmatch(name.lower())
            if match and 0 < int(match[5]) <= len(self.classes):
                variant = "skeletons" if match[6] else "videos"
                clip = _entry(*map(int, match.groups()[:5]))
                yield clip._replace(variant=variant, path=f"{folder}/{name}")

    def expected(self, found: Iterable[Entry]) -> Iterable[Entry]:
        """Whoever is in a setup performs all its 60 actions twice, before three cameras."""
        appearances = {(int(entry.id[1:4]), int(entry.subject[1:])) for entry in found}
        for setup, performer in sorted(appearances):
            actions = range(1, 61) if setup < FIRST_SETUP_OF_120 else range(61, 121)
            for camera, repetition, action in product(self.views, (1, 2), actions):
                if action <= len(self.classes):
                    yield _entry(setup, camera, performer, repetition, action)

    def left_out(self, variant: str) -> frozenset[str]:
        ids = _without_skeletons() if variant == "skeletons" else ()
        return frozenset(clip for clip in ids if int(clip[-3:]) <= len(self.classes))

    def is_unused(self, path: Path) -> bool:
        """Infrared and depth, and the clips of NTU 120 beside those of NTU 60."""
        return bool(re.fullmatch(r"(?i)([scpra]\d{3}){5}(_ir\.avi|_rgb\.avi)?", path.name))

    def placed_skeleton(self, entry: Entry) -> tuple[Array, Array] | None:
        """(frames, 2, 25, 3): the two people who move most, and zeros where there is nobody."""
        import numpy as np

        if entry.variant != "skeletons":
            return None
        path = Path(entry.path)
        try:
            frames, bodies = _parse_skeletons(iter(path.read_bytes().split()))
        except ValueError, StopIteration:
            raise InputError(f"{path}: not a complete NTU skeleton file") from None
        values = np.zeros((max(frames, 1), _PEOPLE, JOINT_COUNT, len(_COLUMNS)), np.float32)
        # Furniture is sometimes tracked as a person, but it keeps still.
        people = sorted(_joined(bodies), key=lambda parts: -sum(map(_movement, parts)))
        for column, parts in enumerate(people[:_PEOPLE]):
            for body in parts:
                values[list(body), column] = list(body.values())
        pixels, size = values[..., 3:], np.array(_COLOUR_FRAME, np.float32)
        return values[..., :3].copy(), np.where(pixels != 0, (pixels + 0.5) / size, 0)


class NTU120Layout(NTU60Layout):
    """NTU RGB+D 120: 114,480 clips of 120 actions by 106 performers before 3 Kinects.

    It comes as 1920x1080 videos, or as skeletons. These are (time, 2, 25, 3), of the two people
    who move most, and the 535 that its authors list as missing or incomplete are left out. The
    split "cross-setup" tests the odd setups, and "cross-subject" 53 of the performers. It has no
    boxes.

    Examples
    --------
    >>> from rnktm_bench.loaders import NTU120, Uniform
    >>> frames, label = NTU120("ntu120", split="test", sampler=Uniform(16))[0]  # doctest: +SKIP
    """

    name, title, class_name = "ntu120", "NTU RGB+D 120", "NTU120"
    description = "NTU RGB+D 120: 120 actions in 3 views, with skeletons"
    credit = (
        "Liu, Shahroudy, Perez, Wang, Duan and Kot (ROSE Lab, Nanyang Technological University)"
    )
    variants = _variants(114_480)
    classes = ACTIONS
    subjects = tuple(f"P{number:03}" for number in range(1, 107))
    splits = {"cross-setup": _in_an_odd_setup, "cross-subject": _of_a_test_performer}
    protocols = (
        _by_split(name, "cross-subject", "Train on 53 performers, test on the other 53"),
        _by_split(name, "cross-setup", "Train on the even setups, test on the odd ones"),
    )


def _entry(setup: int, camera: int, performer: int, repetition: int, action: int) -> Entry:
    clip = f"S{setup:03}C{camera:03}P{performer:03}R{repetition:03}A{action:03}"
    return Entry(clip, ACTIONS[action - 1], str(camera), f"P{performer:03}")


@cache
def _without_skeletons() -> frozenset[str]:
    lines = (ASSETS / "ntu-without-skeletons.txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return frozenset(f"{start}A{int(action):03}" for start, *actions in rows for action in actions)


def _parse_skeletons(words: Iterator[bytes]) -> tuple[int, list[_Body]]:
    """The number of frames, and the bodies in the order in which they appear."""
    import numpy as np

    bodies: dict[bytes, _Body] = defaultdict(dict)
    frames = int(next(words))
    for frame in range(frames):
        for _ in range(int(next(words))):
            # An id and nine more values, the number of joints, then twelve values a joint.
            block = list(islice(words, 11 + 12 * JOINT_COUNT))
            if len(block) < 11 + 12 * JOINT_COUNT or int(block[10]) != JOINT_COUNT:
                raise ValueError
            columns = np.array([list(map(float, block[11 + c :: 12])) for c in _COLUMNS]).T
            bodies[block[0]][frame] = np.nan_to_num(columns, posinf=0, neginf=0)
    return frames, list(bodies.values())


def _joined(bodies: list[_Body]) -> list[list[_Body]]:
    """A Kinect that loses someone gives them a new id. It goes to the nearest who is not there."""
    import numpy as np

    people: list[list[_Body]] = []
    for body in bodies:
        start = min(body)
        distances = {}
        for number, parts in enumerate(people):
            if all(body.keys().isdisjoint(part) for part in parts):
                earlier = {f: joints for part in parts for f, joints in part.items() if f < start}
                distances[number] = np.linalg.norm((earlier[max(earlier)] - body[start])[:, :3])
        if distances:
            people[min(distances, key=distances.__getitem__)].append(body)
        else:
            people.append([body])
    return people


def _movement(body: _Body) -> float:
    import numpy as np

    return len(body) * np.var([joints[:, :3] for joints in body.values()], axis=0).sum()
