"""Pairs of synchronised views."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from rnktm_bench._support.paths import natural
from rnktm_bench.data.sampling import Sampler
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders.base import Item, Model, Transform
from rnktm_bench.loaders.clip_dataset import ClipDataset
from rnktm_bench.loaders.docstrings import expand_help
from rnktm_bench.loaders.rendered import find_renderings
from rnktm_bench.loaders.video_dataset import Output, OutputFormat, VideoDataset
from rnktm_bench.video.files import bare_name, open_footage, rate_for
from rnktm_bench.video.footage import Footage
from rnktm_bench.video.scan import footage_at
from rnktm_bench.video.stereo import PACKINGS, align, unpack

Cameras = Sequence[str | Path]
_Recording = tuple[str, dict[int, Path]]  # its name, and the path of each view in order

# The part of a path that names the camera: left, _R, cam0, camera_2 or KITTI's image_02.
_CAMERA = re.compile(
    r"(?<![a-z0-9])(?:(left|right|l|r)|(?:cam|camera|view|image)[-_ ]?(\d+))(?![a-z0-9])"
)


class _Pair(NamedTuple):
    recording: str
    label: int
    clips: dict[int, Any]  # for each of the two views, a path or an index into a Dataset
    lag: float = 0.0  # seconds from the first camera's start to the second's


@expand_help(ClipDataset)
class StereoPairs(VideoDataset):
    """Pairs of synchronised views, aligned by time and transformed alike.

    An item is `((left, right), label)`, then any metadata. Neighbouring cameras make the pairs.
    Both inputs have the frames of the slower camera, over the time that both cover. The label is
    the Dataset's, or else the number of the scene.

    Parameters
    ----------
    source : str, Path, list or Dataset
        One of these.
        - A folder of videos or frame folders whose paths differ only in the camera: left and
          right, L and R, cam0 and cam1, or image_02 and image_03.
        - A list of synchronised videos or frame folders, or a list of such lists.
        - With `packing`, a video that holds both eyes, or a folder or list of such videos.
        - An `IXMAS`, `ClipFolder` or `ClipCSV`, whose sampler and transform are not used.
    packing : str, default=None
        "side-by-side", "top-and-bottom", or a code of FFmpeg's stereo3d filter: sbs, sbs2, ab,
        ab2, tb, tb2, ir, ic or a, then l or r for the eye that comes first.
    start_times : sequence of float, default=None
        The second at which each camera began, if they did not begin together.
    fps : float, default=None
        Frames a second of frame folders; None is 25. A Dataset keeps its own rate.
    output : {"frames", "flow", "tracks", "histogram", "features"}, default="frames"
        What each input is: RGB uint8 (time, 3, height, width), float32 flow (time, 2, height,
        width) in pixels, tracks (tracks, 16, 3) as x, y and frame number, or `model`'s word
        counts or descriptor.
    output_format, sampler, transform, target_transform : as for ClipDataset
    metadata : bool, default=False
        Add a dict to each item: the scene's `id`, the two `views`, whether it is `synthetic`, and
        the numbers of the `frames` that were sampled.
    seed, model : as for ClipDataset

    Attributes
    ----------
    classes, class_to_idx, collate, transform : as for ClipDataset
    dataset : str or None
        The name of the dataset that `source` is, such as "ixmas".
    is_rendered : bool
        Whether `render` made the videos.

    Examples
    --------
    >>> from rnktm_bench.loaders import IXMAS, StereoPairs, Window
    >>> pairs = StereoPairs(IXMAS("ixmas", views=[0, 1]), sampler=Window(8, random=True))
    >>> (left, right), label = pairs[0]
    >>> left.shape, right.shape
    (torch.Size([8, 3, 64, 48]), torch.Size([8, 3, 64, 48]))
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
        target_transform: Transform | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: Model = None,
    ) -> None:
        if output in ("skeleton", "frames-and-boxes"):
            raise InputError(f"stereo pairs have no output {output!r}")
        self.transform, self.target_transform, self.metadata = transform, target_transform, metadata
        self._set_output(output, output_format, sampler, model)
        self.packing = packing
        self._catalog = source.catalog if isinstance(source, ClipDataset) else None
        self.dataset = self._catalog.layout.name if self._catalog else None
        if isinstance(source, ClipDataset):
            if packing or start_times is not None:
                raise InputError("a Dataset's views take no packing or start_times")
            self._pairs, classes = _pairs_in_dataset(source), source.classes
            self.is_rendered, self.fps = source.catalog.is_rendered, source.catalog.fps
        else:
            recordings = _packed_recordings(source, packing) if packing else _recordings_at(source)
            classes = tuple(name for name, _ in recordings)
            paths = [path for _, views in recordings for path in views.values()]
            self.fps = rate_for(paths, fps)
            self.is_rendered = bool(find_renderings({path.parent for path in paths}))
            self._pairs = _neighbours(recordings, start_times)
        super().__init__(len(self._pairs), classes, seed)

    def footage(self, index: int) -> tuple[Footage, Footage]:
        """The two views of a pair, aligned but not yet decoded.

        Parameters
        ----------
        index : int
            The item's position.

        Returns
        -------
        left, right : Footage
            With equal numbers of frames. `read(numbers)` gives RGB uint8 (time, height, width, 3).
        """
        pair = self._pairs[index]
        clips = list(pair.clips.values())
        if self._catalog:
            left, right = map(self._catalog.footage, clips)
        elif self.packing:
            left, right = unpack(open_footage(clips[0], self.fps), self.packing)
        else:
            left, right = (open_footage(path, self.fps) for path in clips)
        return align(left, right, pair.lag)

    def __getitem__(self, index: int) -> Item:
        name, label, clips, _ = self._pairs[index]
        seed = self._seeds.next_seed(index, (name, list(clips)))
        left, right = self.footage(index)
        left_input, numbers = self._read(left, seed)
        right_input, _ = self._read(right, seed, numbers=numbers)
        facts = {"id": name, "views": tuple(clips), "synthetic": self.is_rendered}
        return self._item((left_input, right_input), label, facts.copy, numbers)

    def __repr__(self) -> str:
        scenes = len({pair.recording for pair in self._pairs})
        mark = ", rendered" if self.is_rendered else ""
        return f"StereoPairs({len(self)} pairs from {scenes} scenes{mark})"


def _pairs_in_dataset(dataset: ClipDataset) -> list[_Pair]:
    """Only views that are neighbours in the Dataset's selection make a pair."""
    takes: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)  # by name and label
    for index, (entry, clip) in enumerate(zip(dataset.catalog.entries, dataset.clips, strict=True)):
        take = entry.performance, clip.label
        if entry.performance and takes[take].setdefault(clip.view, index) != index:
            raise InputError(f"{entry.path}: its take already has a clip from view {entry.view}")
    views = sorted({view for clips in takes.values() for view in clips})
    pairs = [
        _Pair(name, label, {a: clips[a], b: clips[b]})
        for (name, label), clips in takes.items()
        for a, b in pairwise(views)
        if a in clips and b in clips
    ]
    if not pairs:
        raise InputError(f"{dataset.catalog.root}: has no two views that were filmed in step")
    return pairs


def _neighbours(recordings: list[_Recording], starts: Sequence[float] | None) -> list[_Pair]:
    most = max(len(views) for _, views in recordings)
    starts = [0.0] * most if starts is None else list(starts)
    if len(starts) != most or not all(map(math.isfinite, starts)):
        raise InputError(f"start_times must give the seconds of each of the {most} cameras")
    return [
        _Pair(name, label, dict(two), starts[first + 1] - starts[first])
        for label, (name, views) in enumerate(recordings)
        for first, two in enumerate(pairwise(views.items()))
    ]


def _recordings_at(source: str | Path | Cameras | Sequence[Cameras]) -> list[_Recording]:
    if isinstance(source, str | Path):
        return _recordings_by_name(_existing(source))
    is_one_rig = all(isinstance(camera, str | Path) for camera in source)
    rigs: Any = [source] if is_one_rig else source
    if any(isinstance(rig, str | Path) or len(rig) < 2 for rig in rigs):
        raise InputError("a list of cameras needs at least two videos or frame folders")
    return [(str(rig[0]), dict(enumerate(map(_existing, rig)))) for rig in rigs]


def _recordings_by_name(root: Path) -> list[_Recording]:
    if root.is_file():
        raise InputError(f"{root}: is one file; give its packing, such as 'side-by-side'")
    recordings: dict[str, dict[int, Path]] = {}
    for path in footage_at(root, lambda path: _CAMERA.search(bare_name(path, root).lower())):
        name = bare_name(path, root)
        mentions = list(_CAMERA.finditer(name.lower()))
        if not mentions:
            raise InputError(
                f"{path}: its name does not say which camera it is, as _left or cam0 would; "
                "give a list of cameras, or a packing"
            )
        side, number = mentions[-1].groups()
        view = int(number) if number else int(side[0] == "r")
        recording = f"{name[: mentions[-1].start()]}*{name[mentions[-1].end() :]}"
        if recordings.setdefault(recording, {}).setdefault(view, path) != path:
            raise InputError(f"{path}: the same camera as {recordings[recording][view]}; keep one")
    for views in recordings.values():
        if len(views) < 2:
            raise InputError(f"{next(iter(views.values()))}: has no other camera to pair with")
    names = sorted(recordings, key=natural)
    return [(name, dict(sorted(recordings[name].items()))) for name in names]


def _packed_recordings(source: Any, packing: str) -> list[_Recording]:
    choose("packing", packing, PACKINGS)
    roots = map(_existing, [source] if isinstance(source, str | Path) else source)
    return [
        (root.stem if root.is_file() else bare_name(path, root), {0: path, 1: path})
        for root in roots
        for path in footage_at(root)
    ]


def _existing(name: str | Path) -> Path:
    path = Path(name).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{name}: no such file or folder")
    return path
