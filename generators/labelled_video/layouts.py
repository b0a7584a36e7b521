"""Writing shoots as each dataset's own files, quirks included."""

import csv
import io
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, repeat
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import write_text
from rnktm_bench.generators.labelled_video.cast import Role, folder_name
from rnktm_bench.generators.labelled_video.shoot import Shoot
from rnktm_bench.generators.scene.cameras import FIVE_CAMERAS, Camera, cameras_at
from rnktm_bench.loaders.datasets import ixmas, ntu, nucla, ucf_sports, uwa3dii
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.loaders.rendered import truth_path, write_truth
from rnktm_bench.video.encode import write_picture, write_video


@dataclass(frozen=True)
class RenderLayout:
    write: Callable[[Shoot, Path], None]
    cameras: tuple[Camera, ...]
    fps: float = 24.0
    size: tuple[int, int] = (320, 240)
    slots: Sequence[str] = ()  # the class names; without any, actions keep their own
    fits: Callable[[Role], bool] = lambda role: True
    any_cameras: bool = False  # otherwise the number of views is part of the layout
    finish: Callable[[Sequence[Role], int, Path], None] = lambda roles, views, out: None


def _room_for(subjects: int, repetitions: int) -> Callable[[Role], bool]:
    return lambda role: role.subject_number < subjects and role.repetition < repetitions


def _number_of(actions: dict[int, str], role: Role) -> int:
    return next(number for number, name in actions.items() if name == role.slot)


def _video(shoot: Shoot, view: int, path: Path, raw_grey: bool = False) -> None:
    write_video(path, shoot.frames(view), shoot.fps, raw_grey)
    write_truth(truth_path(path), shoot.truth(view))


def _pictures(frames: Iterable[np.ndarray], paths: Iterable[Path]) -> Iterator[np.ndarray]:
    """Saves each frame as it passes."""
    for frame, path in zip(frames, paths, strict=False):
        write_picture(path, frame)
        yield frame


def _frame_folder(shoot: Shoot, view: int, folder: Path, names: Iterable[str]) -> None:
    deque(_pictures(shoot.frames(view), (folder / name for name in names)), maxlen=0)
    write_truth(truth_path(folder), shoot.truth(view))


def _take_name(role: Role) -> str:
    return f"{folder_name(role.take.id)}_{role.repetition + 1}"


def _own_path(role: Role, view: int) -> str:
    return f"{role.action}/cam{view}/{role.subject}/{_take_name(role)}.mp4"


def _folders(shoot: Shoot, out: Path) -> None:
    for view in shoot.views:
        _video(shoot, view, out / _own_path(shoot.role, view))


def _clip_list(roles: Sequence[Role], views: int, out: Path) -> None:
    text = io.StringIO()
    rows = [
        (_own_path(role, view), role.action, view, role.subject, _take_name(role))
        for role in roles
        for view in range(views)
    ]
    csv.writer(text, lineterminator="\n").writerows(
        [("path", "label", "view", "subject", "take"), *rows]
    )
    write_text(out / "clips.csv", text.getvalue())


def _scene_path(role: Role, out: Path) -> Path:
    return out / role.action / role.subject / _take_name(role)


def _stereo_files(shoot: Shoot, out: Path) -> None:
    for view, eye in enumerate(("left", "right")):
        _video(shoot, view, Path(f"{_scene_path(shoot.role, out)}_{eye}.mp4"))


def _stereo_frames(shoot: Shoot, out: Path) -> None:
    for view in shoot.views:
        folder = _scene_path(shoot.role, out) / f"cam{view}"
        _frame_folder(shoot, view, folder, (f"{number:06}.jpg" for number in count()))


def _packed(axis: int, shoot: Shoot, out: Path) -> None:
    path = Path(f"{_scene_path(shoot.role, out)}.mp4")
    eyes = zip(shoot.frames(0), shoot.frames(1), strict=True)
    write_video(path, (np.concatenate(pair, axis) for pair in eyes), shoot.fps)
    for view, eye in enumerate(("left", "right")):
        write_truth(truth_path(path.with_suffix(f".{eye}")), shoot.truth(view))


_IXMAS_PAUSE = 3  # frames of no action before each action of a take


def _ixmas_take(role: Role) -> tuple[str, int]:
    """The take's name, and the number of the role's first frame in it."""
    first = role.frames_before + (role.roles_before + 1) * _IXMAS_PAUSE
    return f"{ixmas.ACTORS[role.subject_number]}{role.repetition + 1}", first


def _ixmas_crops(shoot: Shoot, out: Path) -> None:
    role, (take, first) = shoot.role, _ixmas_take(shoot.role)
    action, span = _number_of(ixmas.ACTIONS, role), f"{first:04}_{first + role.frames - 1:04}"
    for view in shoot.views:
        name = f"{take}_{action:02}_{role.slot}_cam{view}_frames_{span}.avi"
        _video(shoot, view, out / name, raw_grey=True)


def _ixmas_frames(shoot: Shoot, out: Path) -> None:
    take, first = _ixmas_take(shoot.role)
    for view in shoot.views:
        folder, frames = out / f"{take}_png" / f"cam{view}", shoot.frames(view)
        held = chain(repeat(next(frames), _IXMAS_PAUSE + 1), frames)
        for number, frame in enumerate(held, first - _IXMAS_PAUSE):
            write_picture(folder / f"img{number:04}.png", frame)
        write_truth(truth_path(folder, first), shoot.truth(view))


def _ixmas_labels(roles: Sequence[Role], views: int, out: Path) -> None:
    labels: dict[str, str] = defaultdict(str)
    for role in roles:
        action = f"{_number_of(ixmas.ACTIONS, role)}\n"
        labels[_ixmas_take(role)[0]] += "0\n" * _IXMAS_PAUSE + action * role.frames
    for take, text in labels.items():
        write_text(out / f"{take}_truth.txt", text)


def _uwa3dii(shoot: Shoot, out: Path) -> None:
    role = shoot.role
    for view in shoot.views:
        action, subject = uwa3dii.ACTIONS.index(role.slot) + 1, role.subject_number + 1
        name = f"a{action:02}_s{subject:02}_v{view + 1:02}_e{role.repetition + 1:02}"
        frames = (f"{number:03},.jpg" for number in count(1))
        _frame_folder(shoot, view, out / "UWA3DII_RGB" / "UWA3D-RGB" / name, frames)


_ARM, _LEG = ("shoulder", "elbow", "wrist", "hand"), ("hip", "knee", "ankle", "foot")
_KINECT_1 = (
    *("pelvis", "spine", "neck", "head"),
    *(f"{side}_{joint}" for limb in (_ARM, _LEG) for side in ("left", "right") for joint in limb),
)
# The bodies have no thumb joint, so the hand stands in for it.
_KINECT_2 = (*_KINECT_1, "chest", "left_fingers", "left_hand", "right_fingers", "right_hand")


def _nucla_names(role: Role) -> tuple[str, str]:
    action = f"a{_number_of(nucla.ACTIONS, role):02}"
    return action, f"s{role.subject_number + 1:02}_e{role.repetition:02}"


def _nucla_videos(shoot: Shoot, out: Path) -> None:
    action, take = _nucla_names(shoot.role)
    for view in shoot.views:
        _video(shoot, view, out / "multiview_action_videos" / action / f"v{view + 1:02}_{take}.avi")


def _nucla_frames(shoot: Shoot, out: Path) -> None:
    # Frame numbers are unpadded and start anywhere, and each sensor has its own time code.
    numbers = range(95, 95 + shoot.role.frames)
    for view in shoot.views:
        folder = out / "multiview_action" / f"view_{view + 1}" / "_".join(_nucla_names(shoot.role))
        _frame_folder(shoot, view, folder, (f"frame_{n}_tc_{83 * n}_rgb.jpg" for n in numbers))
        for number, joints in zip(numbers, shoot.kinect_joints(view, _KINECT_1), strict=True):
            lines = "".join(f"{x:.6f},{y:.6f},{z:.6f},2\n" for x, y, z in joints)
            write_text(folder / f"frame_{number}_tc_{83 * number + 9}_skeletons.txt", f"1\n{lines}")
        write_text(
            folder / "fileList.txt", "".join(f"{n} {83 * n} {83 * n + 9}\n" for n in numbers)
        )


def _nucla_skeletons(shoot: Shoot, out: Path) -> None:
    for view in shoot.views:
        name = "_".join([*_nucla_names(shoot.role), f"v{view + 1:02}"])
        content = {
            "file_name": name,
            "skeletons": shoot.kinect_joints(view, _KINECT_1).round(6).tolist(),
            "label": list(nucla.ACTIONS.values()).index(shoot.role.slot) + 1,
        }
        write_text(out / "all_sqe" / f"{name}.json", json.dumps(content))


def _ucf_places(label: str) -> list[tuple[str, int]]:
    """A class's folders and numbers, with the first few on both sides of the split."""
    sides: dict[bool, list[tuple[str, int]]] = {False: [], True: []}
    for name, group in ucf_sports.GROUPS.items():
        for number in range(1, group.clips + 1) if group.label == label else ():
            sides[number <= group.tested].append((name, number))
    ranked = [(i / len(side), place) for side in sides.values() for i, place in enumerate(side)]
    return [place for _, place in sorted(ranked)]


def _ucf_sports(shoot: Shoot, out: Path) -> None:
    role, view = shoot.role, shoot.role.number % len(shoot.views)
    group, number = _ucf_places(role.slot)[role.number]
    folder = out / "ucf_sports_actions" / "ucf action" / group / f"{number:03}"
    stems, truth = [f"{number}-12_{70000 + n}" for n in range(role.frames)], shoot.truth(view)
    if group == "Diving-Side" and number >= 8:
        _frame_folder(shoot, view, folder, (f"{stem}.jpg" for stem in stems))
    else:
        pictures = folder / "jpeg" if group == "Golf-Swing-Back" else folder
        frames = _pictures(shoot.frames(view), (pictures / f"{stem}.jpg" for stem in stems))
        write_video(folder / f"{stems[0]}.avi", frames, shoot.fps)
        write_truth(truth_path(folder / f"{stems[0]}.avi"), truth)
    for stem, (left, top, right, bottom) in zip(
        stems, truth["boxes"].round().astype(int), strict=True
    ):
        line = f"{left}\t{top}\t{right - left}\t{bottom - top}\t{role.action}\n"
        write_text(folder / "gt" / f"{stem}.tif.txt", line)


def _ntu(shoot: Shoot, out: Path) -> None:
    role, action = shoot.role, ntu.ACTIONS.index(shoot.role.slot) + 1
    setup = (ntu.FIRST_SETUP_OF_120 if action > 60 else 1) + role.subject_number % 2
    for view in shoot.views:
        numbers = (setup, view + 1, role.subject_number + 1, role.repetition + 1, action)
        name = "S{:03}C{:03}P{:03}R{:03}A{:03}".format(*numbers)
        _video(shoot, view, out / "nturgb+d_rgb" / f"{name}_rgb.avi")
        lines = [str(role.frames)]
        for joints in shoot.kinect_joints(view, _KINECT_2):
            lines += ["1", "1 0 0 0 0 0 0 0 0 2", str(len(joints))]
            lines += [f"{x:.6f} {y:.6f} {z:.6f} 0 0 0 0 0 0 0 0 2" for x, y, z in joints]
        write_text(out / "nturgb+d_skeletons" / f"{name}.skeleton", "\n".join(lines) + "\n")


_THREE_CAMERAS = cameras_at((45, 80), (0, 80), (90, 80))
_TWO_EYES = cameras_at((-5, 80), (5, 80))

_IXMAS = partial(
    RenderLayout, cameras=FIVE_CAMERAS, slots=LAYOUTS["ixmas"].classes, fits=_room_for(10, 3)
)
_NUCLA = partial(
    RenderLayout,
    cameras=_THREE_CAMERAS,
    fps=12,
    slots=LAYOUTS["nucla"].classes,
    fits=_room_for(10, 11),
)
_NTU = partial(RenderLayout, _ntu, _THREE_CAMERAS, 30, (480, 270))

RENDER_LAYOUTS = {
    "folders": RenderLayout(_folders, FIVE_CAMERAS, any_cameras=True, finish=_clip_list),
    "ixmas": _IXMAS(_ixmas_crops, fps=25, size=(48, 64)),
    "ixmas-frames": _IXMAS(_ixmas_frames, fps=23, size=(390, 291), finish=_ixmas_labels),
    "uwa3dii": RenderLayout(
        _uwa3dii,
        cameras_at((0, 85), (70, 85), (-70, 85), (0, 30)),
        fps=30,
        slots=uwa3dii.ACTIONS,
        fits=_room_for(10, 1),
    ),
    "nucla": _NUCLA(_nucla_videos),
    "nucla-frames": _NUCLA(_nucla_frames),
    "nucla-skeletons": _NUCLA(_nucla_skeletons),
    "ucf-sports": RenderLayout(
        _ucf_sports,
        cameras_at((0, 85), (90, 85), (-45, 75)),
        fps=10,
        size=(360, 240),
        slots=LAYOUTS["ucf-sports"].classes,
        fits=lambda role: role.number < len(_ucf_places(role.slot)),
        any_cameras=True,
    ),
    "ntu60": _NTU(slots=LAYOUTS["ntu60"].classes, fits=_room_for(40, 2)),
    "ntu120": _NTU(slots=ntu.ACTIONS, fits=_room_for(106, 2)),
    "stereo": RenderLayout(_stereo_files, _TWO_EYES),
    "stereo-frames": RenderLayout(_stereo_frames, _TWO_EYES, fps=25, any_cameras=True),
    "side-by-side": RenderLayout(partial(_packed, 1), _TWO_EYES),
    "top-and-bottom": RenderLayout(partial(_packed, 0), _TWO_EYES),
}
