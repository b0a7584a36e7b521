"""Pairs of synchronised views."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from rnktm_bench._support.paths import natural
from rnktm_bench.data.sampling import Sampler
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders.items import Item, Items, Transform
from rnktm_bench.loaders.reader import HasReader, Output, OutputFormat, Reader
from rnktm_bench.loaders.rendered import find_renderings
from rnktm_bench.loaders.videos import ClipDataset
from rnktm_bench.video.files import bare_name, open_footage, rate_for
from rnktm_bench.video.footage import Footage
from rnktm_bench.video.scan import scan_footage
from rnktm_bench.video.stereo import PACKINGS, align, unpack

if TYPE_CHECKING:
    from rnktm_bench.training.network import StoredModel

Cameras = Sequence[str | Path]

# The part of a path that names the camera: left, _R, cam0, camera_2 or KITTI's image_02.
_CAMERA = re.compile(
    r"(?<![a-z0-9])(?:(left|right|l|r)|(?:cam|camera|view|image)[-_ ]?(\d+))(?![a-z0-9])"
)


@dataclass(frozen=True, slots=True)
class _Scene:
    name: str
    label: int
    cameras: dict[int, Any]  # for each view in order, a path or an index into a dataset


class StereoPairs(HasReader, Items):
    """Items are a pair of inputs, aligned by time and transformed alike, and a label.

    `source` is one of
    - a folder with videos or frame folders named by camera, such as a_left.mp4 and a_right.mp4;
    - a list of synchronised cameras, or a list of such lists;
    - a video, or a folder of videos, that holds both eyes in the given `packing`;
    - a Dataset of synchronised clips, such as IXMAS.
    Neighbouring cameras make the pairs. The label is the Dataset's, or else the scene's number.
    `start_times` gives the second at which each camera began, if they did not begin together.
    `fps` is the frames a second of frame folders; without it they are taken to run at 25.
    """

    def __init__(
        self,
        source: str | Path | Cameras | Sequence[Cameras] | ClipDataset,
        *,
        packing: str | None = None,
        start_times: Sequence[float] | None = None,
        fps: float | None = None,
        output: Output = "frames",
        output_format: OutputFormat = "TCHW",
        sampler: Sampler | None = None,
        transform: Transform | None = None,
        target_transform: Callable[[int], Any] | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: "StoredModel | None" = None,
    ) -> None:
        if output in ("skeleton", "frames-and-boxes"):
            raise InputError(f"stereo pairs have no output {output!r}")
        self.reader = Reader(output, output_format, sampler, transform, model)
        self.packing = packing
        self._catalog = source.catalog if isinstance(source, ClipDataset) else None
        self.dataset = self._catalog.layout.name if self._catalog else None
        if isinstance(source, ClipDataset):
            if packing or start_times is not None:
                raise InputError("a Dataset's views take no packing or start_times")
            self._scenes, classes = _scenes_of(source), source.classes
            self.is_rendered, self.fps = source.catalog.is_rendered, source.catalog.fps
        else:
            named = _packed_scenes(source, packing) if packing else _scenes_at(source)
            self._scenes = [_Scene(name, i, views) for i, (name, views) in enumerate(named)]
            classes = tuple(name for name, _ in named)
            paths = [path for _, views in named for path in views.values()]
            self.fps = rate_for(paths, fps)
            self.is_rendered = bool(find_renderings({path.parent for path in paths}))
        self._pairs = [
            (scene, first) for scene in self._scenes for first in range(len(scene.cameras) - 1)
        ]
        most = max(len(scene.cameras) for scene in self._scenes)
        self.start_times = [0.0] * most if start_times is None else list(start_times)
        if len(self.start_times) != most or not all(map(math.isfinite, self.start_times)):
            raise InputError(f"start_times must give the seconds of each of the {most} cameras")
        super().__init__(
            len(self._pairs), classes, target_transform, metadata, seed, self.reader.time_axis
        )

    def footage(self, index: int) -> tuple[Footage, Footage]:
        """The two views of a pair, with equal numbers of frames."""
        scene, first = self._pairs[index]
        cameras = list(scene.cameras.values())[first : first + 2]
        if self._catalog:
            left, right = map(self._catalog.footage, cameras)
        elif self.packing:
            left, right = unpack(open_footage(cameras[0], self.fps), self.packing)
        else:
            left, right = (open_footage(path, self.fps) for path in cameras)
        return align(left, right, self.start_times[first + 1] - self.start_times[first])

    def __getitem__(self, index: int) -> Item:
        scene, first = self._pairs[index]
        views = list(scene.cameras)[first : first + 2]
        seed = self._seeds.next_seed(index, (scene.name, views))
        left, right = self.footage(index)
        left_input, numbers = self.reader.read(left, seed)
        right_input, _ = self.reader.read(right, seed, numbers=numbers)

        def describe() -> dict[str, Any]:
            facts = {"id": scene.name, "views": tuple(views), "synthetic": self.is_rendered}
            return facts if numbers is None else facts | {"frames": torch.from_numpy(numbers)}

        return self._item((left_input, right_input), scene.label, describe)

    def __repr__(self) -> str:
        mark = ", rendered" * self.is_rendered
        return f"StereoPairs({len(self)} pairs from {len(self._scenes)} scenes{mark})"


def _scenes_of(dataset: ClipDataset) -> list[_Scene]:
    """Only views that are neighbours in the Dataset's selection make a pair."""
    scenes: dict[str, _Scene] = {}
    for index, (entry, clip) in enumerate(zip(dataset.catalog.entries, dataset.clips, strict=True)):
        if entry.performance:
            scene = scenes.setdefault(entry.performance, _Scene(entry.performance, clip.label, {}))
            if scene.cameras.setdefault(clip.view, index) != index:
                raise InputError(
                    f"{entry.path}: its take already has a clip from view {entry.view}"
                )
    views = sorted({view for scene in scenes.values() for view in scene.cameras})
    pairs = [
        _Scene(scene.name, scene.label, {view: scene.cameras[view] for view in pair})
        for scene in scenes.values()
        for pair in pairwise(views)
        if scene.cameras.keys() >= set(pair)
    ]
    if not pairs:
        raise InputError(f"{dataset.catalog.root}: has no two views that were filmed in step")
    return pairs


def _scenes_at(
    source: str | Path | Cameras | Sequence[Cameras],
) -> list[tuple[str, dict[int, Path]]]:
    if isinstance(source, str | Path):
        return _scenes_by_name(_existing(source))
    one_scene = all(isinstance(camera, str | Path) for camera in source)
    rigs: Any = [source] if one_scene else source
    if any(isinstance(rig, str | Path) or len(rig) < 2 for rig in rigs):
        raise InputError("a list of cameras needs at least two videos or frame folders")
    return [(str(rig[0]), dict(enumerate(map(_existing, rig)))) for rig in rigs]


def _scenes_by_name(root: Path) -> list[tuple[str, dict[int, Path]]]:
    if root.is_file():
        raise InputError(f"{root}: is one file; give its packing, such as 'side-by-side'")
    scenes: dict[str, dict[int, Path]] = {}
    for name, path in _footage_below(
        root, lambda path: _CAMERA.search(bare_name(path, root).lower())
    ):
        mentions = list(_CAMERA.finditer(name.lower()))
        if not mentions:
            raise InputError(
                f"{path}: its name does not say which camera it is, as _left or cam0 would; "
                "give a list of cameras, or a packing"
            )
        side, number = mentions[-1].groups()
        view = int(number) if number else int(side[0] == "r")
        scene = f"{name[: mentions[-1].start()]}*{name[mentions[-1].end() :]}"
        if scenes.setdefault(scene, {}).setdefault(view, path) != path:
            raise InputError(f"{path}: the same camera as {scenes[scene][view]}; keep one")
    for views in scenes.values():
        if len(views) < 2:
            raise InputError(f"{next(iter(views.values()))}: has no other camera to pair with")
    return [(name, dict(sorted(scenes[name].items()))) for name in sorted(scenes, key=natural)]


def _packed_scenes(source: Any, packing: str) -> list[tuple[str, dict[int, Path]]]:
    choose("packing", packing, PACKINGS)
    roots = map(_existing, [source] if isinstance(source, str | Path) else source)
    return [(name, {0: path, 1: path}) for root in roots for name, path in _footage_below(root)]


def _footage_below(
    root: Path, fits: Callable[[Path], object] | None = None
) -> list[tuple[str, Path]]:
    """Each video and frame folder, with its path from the root less any extension."""
    if root.is_file():
        return [(root.stem, root)]
    found = [(bare_name(path, root), path) for path in scan_footage(root, fits)]
    if not found:
        raise InputError(f"{root}: has no videos or frame folders")
    return found


def _existing(name: str | Path) -> Path:
    path = Path(name).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{name}: no such file or folder")
    return path
