"""Writing recordings as each dataset's own files, quirks included."""

import csv
import io
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, product, repeat
from pathlib import Path
from typing import Any

import numpy as np

from rnktm_bench._support.storage import write_text
from rnktm_bench.generators.labelled_video.recording import Recording
from rnktm_bench.generators.labelled_video.segments import Segment, folder_name
from rnktm_bench.generators.scene.cameras import FIVE_CAMERAS, Camera, cameras_at
from rnktm_bench.loaders.datasets import ixmas, ntu, nucla, ucf_sports, uwa3dii
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.loaders.rendered import truth_path, write_truth
from rnktm_bench.video.encode import write_picture, write_video


@dataclass(frozen=True)
class RenderLayout:
    """How one dataset is filmed and filed. `write` is for one view, and `finish` for the whole."""

    write: Callable[[Recording, int, Path], None]
    cameras: tuple[Camera, ...]
    fps: float = 24.0
    size: tuple[int, int] = (320, 240)
    classes: Sequence[str] = ()  # without any, actions keep their own
    fits: Callable[[Segment], bool] = lambda segment: True
    any_cameras: bool = False  # otherwise the number of views is part of the layout
    finish: Callable[[Sequence[Segment], int, Path], None] = lambda segments, views, out: None


def _number_of(actions: dict[int, str], segment: Segment) -> int:
    return next(number for number, name in actions.items() if name == segment.filed_under)


def _video(recording: Recording, view: int, path: Path, raw_grey: bool = False) -> None:
    write_video(path, recording.frames(view), recording.segment.fps, raw_grey)
    write_truth(truth_path(path), recording.truth(view))


def _pictures(frames: Iterable[np.ndarray], paths: Iterable[Path]) -> Iterator[np.ndarray]:
    """Saves each frame as it passes."""
    for frame, path in zip(frames, paths, strict=False):
        write_picture(path, frame)
        yield frame


def _frame_folder(recording: Recording, view: int, folder: Path, names: Iterable[str]) -> None:
    deque(_pictures(recording.frames(view), (folder / name for name in names)), maxlen=0)
    write_truth(truth_path(folder), recording.truth(view))


def _take_name(segment: Segment) -> str:
    return f"{folder_name(segment.take.id)}_{segment.repetition + 1}"


def _own_path(segment: Segment, view: int) -> str:
    return f"{segment.action}/cam{view}/{segment.subject}/{_take_name(segment)}.mp4"


def _folders(recording: Recording, view: int, out: Path) -> None:
    _video(recording, view, out / _own_path(recording.segment, view))


def _clip_list(segments: Sequence[Segment], views: int, out: Path) -> None:
    table = csv.writer(text := io.StringIO(), lineterminator="\n")
    table.writerow(("path", "label", "view", "subject", "take"))
    for s, view in product(segments, range(views)):
        table.writerow((_own_path(s, view), s.action, view, s.subject, _take_name(s)))
    write_text(out / "clips.csv", text.getvalue())


_EYES = "left", "right"


def _pair_path(segment: Segment, out: Path) -> Path:
    return out / segment.action / segment.subject / _take_name(segment)


def _stereo_files(recording: Recording, view: int, out: Path) -> None:
    _video(recording, view, Path(f"{_pair_path(recording.segment, out)}_{_EYES[view]}.mp4"))


def _stereo_frames(recording: Recording, view: int, out: Path) -> None:
    folder = _pair_path(recording.segment, out) / f"cam{view}"
    _frame_folder(recording, view, folder, (f"{number:06}.jpg" for number in count()))


def _packed(axis: int, recording: Recording, view: int, out: Path) -> None:
    path = Path(f"{_pair_path(recording.segment, out)}.mp4")
    if view == 0:  # one video holds both
        eyes = zip(recording.frames(0), recording.frames(1), strict=True)
        write_video(path, (np.concatenate(pair, axis) for pair in eyes), recording.segment.fps)
    write_truth(truth_path(path.with_suffix(f".{_EYES[view]}")), recording.truth(view))


_IXMAS_PAUSE = 3  # frames of no action before each action of a take


def _ixmas_take(segment: Segment) -> tuple[str, int]:
    """The take's name, and the number of the segment's first frame in it."""
    first = segment.frames_before + (segment.segments_before + 1) * _IXMAS_PAUSE
    return f"{ixmas.ACTORS[segment.subject_number]}{segment.repetition + 1}", first


def _ixmas_crops(recording: Recording, view: int, out: Path) -> None:
    segment, (take, first) = recording.segment, _ixmas_take(recording.segment)
    action, span = _number_of(ixmas.ACTIONS, segment), f"{first:04}_{first + segment.frames - 1:04}"
    name = f"{take}_{action:02}_{segment.filed_under}_cam{view}_frames_{span}.avi"
    _video(recording, view, out / name, raw_grey=True)


def _ixmas_frames(recording: Recording, view: int, out: Path) -> None:
    take, first = _ixmas_take(recording.segment)
    folder, frames = out / f"{take}_png" / f"cam{view}", recording.frames(view)
    held = chain(repeat(next(frames), _IXMAS_PAUSE + 1), frames)
    for number, frame in enumerate(held, first - _IXMAS_PAUSE):
        write_picture(folder / f"img{number:04}.png", frame)
    write_truth(truth_path(folder, first), recording.truth(view))


def _ixmas_labels(segments: Sequence[Segment], views: int, out: Path) -> None:
    labels: dict[str, str] = defaultdict(str)
    for segment in segments:
        action = f"{_number_of(ixmas.ACTIONS, segment)}\n"
        labels[_ixmas_take(segment)[0]] += "0\n" * _IXMAS_PAUSE + action * segment.frames
    for take, text in labels.items():
        write_text(out / f"{take}_truth.txt", text)


def _uwa3dii(recording: Recording, view: int, out: Path) -> None:
    segment = recording.segment
    action, subject = uwa3dii.ACTIONS.index(segment.filed_under) + 1, segment.subject_number + 1
    name = f"a{action:02}_s{subject:02}_v{view + 1:02}_e{segment.repetition + 1:02}"
    frames = (f"{number:03},.jpg" for number in count(1))
    _frame_folder(recording, view, out / "UWA3DII_RGB" / "UWA3D-RGB" / name, frames)


_ARM, _LEG = ("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot")
_KINECT_1 = (
    *("pelvis", "spine", "neck", "head"),
    *(f"{side}_{joint}" for limb in (_ARM, _LEG) for side in ("left", "right") for joint in limb),
)
# The bodies have no thumb joint, so the hand stands in for it.
_KINECT_2 = (*_KINECT_1, "chest", "left_fingers", "left_hand", "right_fingers", "right_hand")


def _nucla_name(segment: Segment) -> str:
    action = _number_of(nucla.ACTIONS, segment)
    return f"a{action:02}_s{segment.subject_number + 1:02}_e{segment.repetition:02}"


def _nucla_videos(recording: Recording, view: int, out: Path) -> None:
    action, take = _nucla_name(recording.segment).split("_", 1)
    _video(recording, view, out / f"multiview_action_videos/{action}/v{view + 1:02}_{take}.avi")


def _nucla_frames(recording: Recording, view: int, out: Path) -> None:
    # Frame numbers are unpadded and start anywhere, and each sensor has its own time code.
    numbers = range(95, 95 + recording.segment.frames)
    folder = out / "multiview_action" / f"view_{view + 1}" / _nucla_name(recording.segment)
    _frame_folder(recording, view, folder, (f"frame_{n}_tc_{83 * n}_rgb.jpg" for n in numbers))
    for number, joints in zip(numbers, recording.kinect_joints(view, _KINECT_1), strict=True):
        lines = "".join(f"{x:.6f},{y:.6f},{z:.6f},2\n" for x, y, z in joints)
        write_text(folder / f"frame_{number}_tc_{83 * number + 9}_skeletons.txt", f"1\n{lines}")
    write_text(folder / "fileList.txt", "".join(f"{n} {83 * n} {83 * n + 9}\n" for n in numbers))


def _nucla_skeletons(recording: Recording, view: int, out: Path) -> None:
    name = f"{_nucla_name(recording.segment)}_v{view + 1:02}"
    skeletons = recording.kinect_joints(view, _KINECT_1).round(6).tolist()
    label = list(nucla.ACTIONS.values()).index(recording.segment.filed_under) + 1
    content = {"file_name": name, "skeletons": skeletons, "label": label}
    write_text(out / "all_sqe" / f"{name}.json", json.dumps(content))


def _ucf_places(label: str) -> list[tuple[str, int]]:
    """A class's folders and numbers, with the first few on both sides of the split."""
    sides: dict[bool, list[tuple[str, int]]] = {False: [], True: []}
    for name, group in ucf_sports.GROUPS.items():
        for number in range(1, group.clips + 1) if group.label == label else ():
            sides[number <= group.tested].append((name, number))
    ranked = [(i / len(side), place) for side in sides.values() for i, place in enumerate(side)]
    return [place for _, place in sorted(ranked)]


def _ucf_sports(recording: Recording, view: int, out: Path) -> None:
    segment = recording.segment
    if view != segment.number % len(recording.views):  # a clip has one camera
        return
    truth = recording.truth(view)
    group, number = _ucf_places(segment.filed_under)[segment.number]
    folder = out / "ucf_sports_actions" / "ucf action" / group / f"{number:03}"
    stems = [f"{number}-12_{70000 + n}" for n in range(segment.frames)]
    if group == "Diving-Side" and number >= 8:
        _frame_folder(recording, view, folder, (f"{stem}.jpg" for stem in stems))
    else:
        pictures = folder / "jpeg" if group == "Golf-Swing-Back" else folder
        frames = _pictures(recording.frames(view), (pictures / f"{stem}.jpg" for stem in stems))
        write_video(folder / f"{stems[0]}.avi", frames, segment.fps)
        write_truth(truth_path(folder / f"{stems[0]}.avi"), truth)
    boxes = truth["boxes"].round().astype(int)
    for stem, (left, top, right, bottom) in zip(stems, boxes, strict=True):
        line = f"{left}\t{top}\t{right - left}\t{bottom - top}\t{segment.action}\n"
        write_text(folder / "gt" / f"{stem}.tif.txt", line)


def _ntu(recording: Recording, view: int, out: Path) -> None:
    segment, action = recording.segment, ntu.ACTIONS.index(recording.segment.filed_under) + 1
    setup = (ntu.FIRST_SETUP_OF_120 if action > 60 else 1) + segment.subject_number % 2
    numbers = (setup, view + 1, segment.subject_number + 1, segment.repetition + 1, action)
    name = "S{:03}C{:03}P{:03}R{:03}A{:03}".format(*numbers)
    _video(recording, view, out / "nturgb+d_rgb" / f"{name}_rgb.avi")
    lines = [str(segment.frames)]
    for joints in recording.kinect_joints(view, _KINECT_2):
        lines += ["1", "1 0 0 0 0 0 0 0 0 2", str(len(joints))]
        lines += [f"{x:.6f} {y:.6f} {z:.6f} 0 0 0 0 0 0 0 0 2" for x, y, z in joints]
    write_text(out / "nturgb+d_skeletons" / f"{name}.skeleton", "\n".join(lines) + "\n")


def _dataset(name: str, subjects: int, repetitions: int, **fields: Any) -> partial[RenderLayout]:
    """For layouts with a dataset's classes, and room for so many subjects and repetitions."""

    def fits(segment: Segment) -> bool:
        return segment.subject_number < subjects and segment.repetition < repetitions

    return partial(RenderLayout, classes=LAYOUTS[name].classes, fits=fits, **fields)


_TWO_EYES = cameras_at((-5, 80), (5, 80))
_THREE_CAMERAS = cameras_at((45, 80), (0, 80), (90, 80))
_FOUR_CAMERAS = cameras_at((0, 85), (70, 85), (-70, 85), (0, 30))

_IXMAS = _dataset("ixmas", 10, 3, cameras=FIVE_CAMERAS)
_NUCLA = _dataset("nucla", 10, 11, cameras=_THREE_CAMERAS, fps=12)

RENDER_LAYOUTS = {
    "folders": RenderLayout(_folders, FIVE_CAMERAS, any_cameras=True, finish=_clip_list),
    "ixmas": _IXMAS(_ixmas_crops, fps=25, size=(48, 64)),
    "ixmas-frames": _IXMAS(_ixmas_frames, fps=23, size=(390, 291), finish=_ixmas_labels),
    "uwa3dii": _dataset("uwa3dii", 10, 1)(_uwa3dii, _FOUR_CAMERAS, fps=30),
    "nucla": _NUCLA(_nucla_videos),
    "nucla-frames": _NUCLA(_nucla_frames),
    "nucla-skeletons": _NUCLA(_nucla_skeletons),
    "ucf-sports": RenderLayout(
        _ucf_sports,
        cameras_at((0, 85), (90, 85), (-45, 75)),
        fps=10,
        size=(360, 240),
        classes=LAYOUTS["ucf-sports"].classes,
        fits=lambda segment: segment.number < len(_ucf_places(segment.filed_under)),
        any_cameras=True,
    ),
    "ntu60": _dataset("ntu60", 40, 2)(_ntu, _THREE_CAMERAS, fps=30, size=(480, 270)),
    "ntu120": _dataset("ntu120", 106, 2)(_ntu, _THREE_CAMERAS, fps=30, size=(480, 270)),
    "stereo": RenderLayout(_stereo_files, _TWO_EYES),
    "stereo-frames": RenderLayout(_stereo_frames, _TWO_EYES, fps=25, any_cameras=True),
    "side-by-side": RenderLayout(partial(_packed, 1), _TWO_EYES),
    "top-and-bottom": RenderLayout(partial(_packed, 0), _TWO_EYES),
}
