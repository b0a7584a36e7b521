"""The Datasets of labelled clips. They differ only in how their files lie on disk."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.loaders.base import Item, Model, Transform
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.datasets.own import DEFAULT_PATTERN, CSVLayout, FolderLayout
from rnktm_bench.loaders.docstrings import dataset_help, expand_help
from rnktm_bench.loaders.layout import Layout, Needs
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.loaders.selection import Names
from rnktm_bench.loaders.video_dataset import Output, OutputFormat, VideoDataset

log = logging.getLogger(__name__)


class ClipDataset(VideoDataset):
    """Labelled clips that lie on disk as `layout` says.

    An item is `(input, label)`, or `(input, label, metadata)`. The label is a zero-based index
    into `classes`. A clip that cannot be read raises `InputError`, and is never skipped.

    Parameters
    ----------
    root : str or Path, default=None
        The folder below which the files lie, at any depth. None is datasets/NAME in the user data
        folder or RNKTM_BENCH_HOME. An incomplete copy loads with a warning.
    split : {"train", "test"}, default=None
        Which side of `protocol` to take. None takes every clip.
    protocol : str, default=None
        A named split, or training views and test views as in "1,2|3". None is the first named
        split. It needs `split`.
    views : str, int or a collection of them, default=None
        The views to keep; None keeps all.
    subjects : str, int or a collection of them, default=None
        The subjects, or groups of them, to keep; None keeps all. Case is free, and 3 stands for
        "s03" or "P003".
    output : str, default="frames"
        What the input is.
        - "frames": RGB uint8 (time, 3, height, width).
        - "frames-and-boxes": a pair of those and float32 (time, 4): left, top, right and bottom
          in pixels, and zeros where there is no box.
        - "flow": float32 (time, 2, height, width): dx and dy in pixels to the video's next
          frame, and zero at its last.
        - "tracks": float32 (tracks, 16, 3): x, y and frame number of dense trajectories at 24
          fps, in frames resized to a shorter side of 96 to 240 pixels. They are cached on disk.
        - "histogram": float32 (words,): how many tracks fall on each word of `model`, which are
          2,000 in the shipped one.
        - "features": float32, `model`'s descriptor of the tracks; (5500,) for the shipped one.
        - "skeleton": float32 in metres, and zeros where nobody was found: the dataset's own
          joints, or else (time, 17, 3) for rendered clips.
    output_format : {"TCHW", "THWC", "CTHW"}, default="TCHW"
        The order of the axes of frames and flow, applied after the transform.
    sampler : callable, default=None
        Chooses the frames: `Uniform(16)`, `Window(16, stride=2)`, or any function from the
        frames' times in seconds and a NumPy generator to frame numbers. None takes the whole
        clip, up to 8 GB of pixels. Tracks, histograms and features take no sampler.
    transform : callable, default=None
        Applied to the input, with one random draw for the whole item. Frames reach it as uint8
        TCHW, with any boxes as a second argument. For flow it acts on the frames first, so that
        a flip or zoom changes the vectors too.
    target_transform : callable, default=None
        Applied to the label.
    metadata : bool, default=False
        Add a dict to each item: `id`, `view`, `subject`, `path`, whether it is `synthetic`, the
        numbers of the `frames` that were sampled, and any `tags`.
    seed : int, default=0
        Of the random draws. They also depend on the item, on how often it has been read and on
        the rank in distributed training, but not on the number of workers.
    model : RNKTM, NKTM or MotionLift, default=None
        For "histogram" and "features"; None is the shipped R-NKTM. MotionLift has no histogram.
    variant : str, default=None
        Which packaging to read. None is the fullest one that has the wanted output.
    fps : float, default=None
        Frames a second of frame folders and skeletons, which record none. None is the dataset's
        rate. Video files keep their own.
    download : bool, default=False
        Download the dataset if `root` has no copy, or else say where to ask for it.

    Attributes
    ----------
    classes : tuple of str
        The name of each label.
    class_to_idx : dict of str to int
        The label of each name.
    clips : sequence
        Each item's `id`, `label`, `view` and `subject`, known without reading it.
    views : dict of str to int
        The number that clips have for each view's name.
    collate : callable
        A DataLoader's `collate_fn` for inputs that differ in size. It pads them with zeros, and
        gives inputs, labels, lengths and any metadata as a dict of lists.
    transform : callable or None
        As given. It can be replaced.
    """

    layout: Layout

    def __init_subclass__(cls, dataset: str | None = None, **options: Any) -> None:
        """`dataset` names the public dataset whose layout and help the subclass takes."""
        super().__init_subclass__(**options)
        if dataset:
            cls.layout = LAYOUTS[dataset]
            cls.__doc__ = dataset_help(cls.layout, ClipDataset)

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        split: str | None = None,
        protocol: str | None = None,
        views: Names = None,
        subjects: Names = None,
        output: Output = "frames",
        output_format: OutputFormat = "TCHW",
        sampler: Sampler | None = None,
        transform: Transform | None = None,
        target_transform: Transform | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: Model = None,
        variant: str | None = None,
        fps: float | None = None,
        download: bool = False,
    ) -> None:
        self.transform, self.target_transform, self.metadata = transform, target_transform, metadata
        self._set_output(output, output_format, sampler, model)
        needs: Needs = "skeletons" if output == "skeleton" else "pixels"
        if download:
            from rnktm_bench.loaders.download import download_if_absent

            download_if_absent(self.layout, root, variant, needs)
        self.catalog = catalog = Catalog(
            self.layout,
            root,
            views=views,
            subjects=subjects,
            split=split,
            protocol=protocol,
            variant=variant,
            needs=needs,
            fps=fps,
        )
        self.clips, self.views = catalog.clips, catalog.views
        if catalog.missing_clips:
            log.warning(
                "%s: an incomplete copy; %d clips are missing", catalog.root, catalog.missing_clips
            )
        super().__init__(len(catalog), catalog.classes, seed)

    def __getitem__(self, index: int) -> Item:
        catalog, clip = self.catalog, self.clips[index]
        seed = self._seeds.next_seed(index, clip.id)
        numbers: np.ndarray | None
        if self.output == "skeleton":
            joints = catalog.skeleton(index)
            fps = catalog.truth(index).get("fps", catalog.fps)
            numbers = sample(self.sampler, np.arange(len(joints)) / fps, seed)
            inputs = self._transformed(seed, torch.from_numpy(joints[numbers]))
        else:
            boxes = catalog.boxes(index) if self.output == "frames-and-boxes" else None
            inputs, numbers = self._read(catalog.footage(index), seed, boxes)

        def describe() -> dict[str, Any]:
            facts = clip.model_dump(exclude={"label"}) | self.tags(index)
            return facts | {"path": catalog.entries[index].path, "synthetic": catalog.is_rendered}

        return self._item(inputs, clip.label, describe, numbers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.catalog})"

    def tags(self, index: int) -> dict[str, str]:
        """What else the dataset says of a clip, known without reading it.

        Parameters
        ----------
        index : int
            The item's position.

        Returns
        -------
        dict of str to str
            Such as {"camera": "moving"}. Only JHMDB has any.
        """
        return self.catalog.entries[index].tag_values()

    def truth(self, index: int) -> dict[str, np.ndarray]:
        """The joints, boxes and calibration that `render` stored beside a clip.

        Parameters
        ----------
        index : int
            The item's position.

        Returns
        -------
        dict of str to ndarray
            The arrays that docs/render.md lists, such as `keypoints` and `boxes` in pixels and
            `world_joints` in metres, for every frame of the clip. Empty for a real clip.
        """
        return self.catalog.truth(index)


@expand_help(ClipDataset)
class ClipFolder(ClipDataset):
    """Your own videos and frame folders, labelled by their paths.

    An item is `(input, label)`, or `(input, label, metadata)`. Without views, all clips have view
    0; without subjects, each is its own. There are no named splits.

    Parameters
    ----------
    root : str or Path
        The folder that holds the clips.
    pattern : str, default="{label}/*"
        The path of a clip below `root`, without its extension, such as
        "{label}/cam{view}/{subject}_*". `*` stands for anything within one name. A clip that does
        not fit is an error.
    **options
        The keywords that follow.
    split, protocol, views, subjects, output, output_format, sampler : as for ClipDataset
    transform, target_transform, metadata, seed, model : as for ClipDataset
    fps : float, default=None
        Frames a second of frame folders; None is 25. Video files keep their own rate.

    Attributes
    ----------
    classes, class_to_idx, clips, views, collate, transform : as for ClipDataset

    Examples
    --------
    >>> from rnktm_bench.loaders import ClipFolder, Uniform
    >>> clips = ClipFolder("examples", sampler=Uniform(8))
    >>> frames, label = clips[0]
    >>> frames.shape[:2], clips.classes[label]
    (torch.Size([8, 3]), 'right')
    """

    def __init__(self, root: str | Path, pattern: str = DEFAULT_PATTERN, **options: Any) -> None:
        self.layout = FolderLayout(pattern)
        super().__init__(root, **options)


@expand_help(ClipDataset)
class ClipCSV(ClipDataset):
    """Your own videos and frame folders, listed in a CSV file.

    An item is `(input, label)`, or `(input, label, metadata)`. Without views, all clips have view
    0; without subjects, each is its own. There are no named splits.

    Parameters
    ----------
    root : str or Path
        The file: UTF-8, with the columns `path` and `label`, and optionally `view`, `subject` and
        `take`. Paths start from its folder. Clips of one label, subject and take were filmed
        together, for `StereoPairs`.
    split, protocol, views, subjects, output, output_format, sampler : as for ClipDataset
    transform, target_transform, metadata, seed, model : as for ClipDataset
    fps : float, default=None
        Frames a second of frame folders; None is 25. Video files keep their own rate.
    variant : str, default=None
        Of no use here, as a list has one packaging.
    download : bool, default=False
        Of no use here, as there is nothing to download.

    Attributes
    ----------
    classes, class_to_idx, clips, views, collate, transform : as for ClipDataset

    Examples
    --------
    >>> from pathlib import Path
    >>> from rnktm_bench.loaders import ClipCSV
    >>> _ = Path("clips.csv").write_text("path,label,view\\nclip.avi,walk,front\\n")
    >>> clips = ClipCSV("clips.csv")
    >>> clips.classes, clips.views
    (('walk',), {'front': 0})
    """

    layout = CSVLayout()
