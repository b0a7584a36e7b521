"""Northwestern-UCLA Multiview Action3D (Wang, Nie, Xia, Wu and Zhu)."""

import re
from collections.abc import Iterable
from pathlib import Path

from rnktm_bench._support.paths import names_in
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Archive, Array, Entry, Layout, Variant, protocol
from rnktm_bench.video.files import ending_in, videos_among

# By the number in file names. There is no 7 or 10.
ACTIONS = {
    1: "pick up with one hand",
    2: "pick up with two hands",
    3: "drop trash",
    4: "walk around",
    5: "sit down",
    6: "stand up",
    8: "donning",
    9: "doffing",
    11: "throw",
    12: "carry",
}
JOINT_COUNT = 20

_SITE = "http://users.eecs.northwestern.edu/~jwa368/data"
_PIECES = [f".part-a{letter}" for letter in "abcdefghijklmnop"]
_A, _S_E, _V = r"a(?P<action>\d\d)", r"s(?P<subject>\d\d)_e(?P<take>\d\d)", r"0?(?P<view>[123])"
# Matched against a clip's folder and name, since neither alone tells clips apart.
_NAMES = {
    "frames": re.compile(rf"view_?{_V}/{_A}_{_S_E}"),
    "videos": re.compile(rf"{_A}/v{_V}_{_S_E}\.\w+"),
    "skeletons": re.compile(rf".*/{_A}_{_S_E}_v{_V}\.json"),
}
_SKELETON = "_skeletons.txt"


class NUCLALayout(Layout):
    """Northwestern-UCLA Multiview Action3D: 10 actions by 10 subjects before 3 Kinects.

    It comes as 1,475 videos, as frame folders with skeletons, or as 1,484 skeletons alone.
    Skeletons are (time, 20, 3) in the Kinect's frame, of the nearest person. In the JSON
    skeletons, view 3's clips of "pick up with two hands" and "drop trash" repeat view 2's; the
    Dataset gives them, as is usual, and `evaluate` leaves them out. No rate is published.

    Examples
    --------
    >>> from rnktm_bench.loaders import NUCLA, Uniform
    >>> test = NUCLA("nucla", split="test", output="skeleton", sampler=Uniform(8))  # doctest: +SKIP
    >>> len(test), test[0][0].shape  # doctest: +SKIP
    (464, torch.Size([8, 20, 3]))
    """

    name, title, class_name = "nucla", "N-UCLA", "NUCLA"
    description = "Northwestern-UCLA: 10 actions in 3 views, with skeletons"
    credit = "Wang, Nie, Xia, Wu and Zhu (Northwestern University and UCLA)"
    access = (
        "run `rnktm-bench datasets download nucla`, or see http://wangjiangb.github.io/my_data.html"
    )
    variants = {
        "videos": Variant(
            "multiview_action_videos/a01/v01_s01_e00.avi",
            archives=(Archive(f"{_SITE}/multiview_action_videos.tgz"),),
            counts={"1": 514, "2": 501, "3": 460},
        ),
        "frames": Variant(
            "multiview_action/view_1/a01_s01_e00/frame_167_tc_90467319_rgb.jpg",
            skeletons=True,
            archives=(Archive(f"{_SITE}/multiview_action.tgz", _PIECES),),
            # Its own count is unconfirmed, but the JSON skeletons were drawn from it.
            counts={"1": 516, "2": 504, "3": 464},
        ),
        "skeletons": Variant(
            "all_sqe/a05_s04_e02_v03.json",
            pixels=False,
            skeletons=True,
            archives=(Archive("https://www.dropbox.com/s/10pcm4pksjy6mkq/all_sqe.zip?dl=1"),),
            counts={"1": 516, "2": 504, "3": 464},
        ),
    }
    classes, views = tuple(ACTIONS.values()), (1, 2, 3)
    subjects = tuple(f"s{number:02}" for number in range(1, 11))
    splits = {"cross-view": lambda entry: entry.view == "3"}
    skeleton_tracks = "nucla-skeletons"
    protocols = (
        protocol("nucla-cross-view", "1,2|3", "Train on views 1 and 2, test on view 3"),
        protocol(
            "nucla-skeleton-tracks",
            "1,2|3",
            "The same on tracks that are derived from its skeletons, with no video",
            dataset=skeleton_tracks,
        ),
    )
    fps = 12.0  # unpublished; a walking cycle in its skeletons takes about 15 frames
    focal_length = 525 / 640
    pictures = "_rgb.jpg"

    def clips_in(self, folder: Path, subfolders: list[str], files: list[str]) -> Iterable[Entry]:
        candidates = [("videos", folder / name) for name in videos_among(files)]
        candidates += [("skeletons", folder / name) for name in ending_in(".json", files)]
        if ending_in(("_rgb.jpg", _SKELETON), files):
            candidates.append(("frames", folder))
        for variant, path in candidates:
            match = _NAMES[variant].fullmatch(f"{path.parent.name}/{path.name}".lower())
            if match and int(match["action"]) in ACTIONS:
                clip = "a{action}_s{subject}_e{take}_v0{view}".format_map(match.groupdict())
                label, subject = ACTIONS[int(match["action"])], f"s{match['subject']}"
                yield Entry(clip, label, match["view"], subject, variant, str(path))

    def is_known_copy(self, entry: Entry) -> bool:
        """For two actions, the JSON skeletons of view 3 are those of view 2."""
        return entry.view == "3" and entry.id.startswith(("a02", "a03"))

    def skeleton(self, entry: Entry) -> Array | None:
        """(frames, 20, 3) in the Kinect's frame. A frame in which it found nobody is zeros."""
        import numpy as np

        path = Path(entry.path)
        if entry.variant == "skeletons":
            return _read_json_skeletons(path)
        if entry.variant != "frames":
            return None
        # Colour and skeleton have different time codes, so they are joined by frame number.
        names = names_in(path)
        files = {name.split("_")[1]: name for name in ending_in(_SKELETON, names)}
        numbers = [name.split("_")[1] for name in ending_in(self.pictures, names)] or list(files)
        joints = np.zeros((len(numbers), JOINT_COUNT, 3), np.float32)
        for row, number in enumerate(numbers):
            if number in files:
                joints[row] = _nearest_person(path / files[number])
        return joints


def _read_json_skeletons(path: Path) -> Array:
    import numpy as np

    from rnktm_bench._support.storage import read_json

    content = read_json(path)
    try:
        joints = np.array(content["skeletons"], np.float32)
    except KeyError, TypeError, ValueError:
        joints = np.empty(0, np.float32)
    if joints.shape[1:] != (JOINT_COUNT, 3) or not np.isfinite(joints).all():
        raise InputError(f"{path}: expected 'skeletons' with {JOINT_COUNT} x 3 numbers a frame")
    return joints


def _nearest_person(path: Path) -> Array | float:
    import numpy as np

    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    try:
        rows = [line.split(",")[:3] for line in lines if "," in line]
        people = np.array(rows, np.float32).reshape(-1, JOINT_COUNT, 3)
    except ValueError:
        raise InputError(f"{path}: expected {JOINT_COUNT} lines of x, y, z a person") from None
    depths = people[..., 2].mean(1)
    return people[depths > 0][depths[depths > 0].argmin()] if (depths > 0).any() else 0.0
