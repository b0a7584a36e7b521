"""The Datasets of labelled clips. They differ only in how their files lie on disk."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from rnktm_bench.data.sampling import Sampler, sample
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.datasets.own import DEFAULT_PATTERN, CSVLayout, FolderLayout
from rnktm_bench.loaders.items import Item, Items, Transform
from rnktm_bench.loaders.layout import Layout, Needs
from rnktm_bench.loaders.reader import HasReader, Output, OutputFormat, Reader
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.loaders.selection import Names

if TYPE_CHECKING:
    from rnktm_bench.training.network import StoredModel

log = logging.getLogger(__name__)


class ClipDataset(HasReader, Items):
    """Items are an input and a zero-based label, then a dict if `metadata` is set.

    By default the input is the whole clip as RGB uint8 (time, 3, height, width).
    docs/loaders.md describes every argument.
    """

    layout: Layout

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
        target_transform: Callable[[int], Any] | None = None,
        metadata: bool = False,
        seed: int = 0,
        model: "StoredModel | None" = None,
        variant: str | None = None,
        fps: float | None = None,
        download: bool = False,
    ) -> None:
        self.reader = Reader(output, output_format, sampler, transform, model)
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
        super().__init__(
            len(catalog), catalog.classes, target_transform, metadata, seed, self.reader.time_axis
        )

    def __getitem__(self, index: int) -> Item:
        catalog, reader, clip = self.catalog, self.reader, self.clips[index]
        seed = self._seeds.next_seed(index, clip.id)
        numbers: np.ndarray | None
        if reader.output == "skeleton":
            joints = catalog.skeleton(index)
            fps = catalog.truth(index).get("fps", catalog.fps)
            numbers = sample(reader.sampler, np.arange(len(joints)) / fps, seed)
            inputs = reader.transformed(seed, torch.from_numpy(joints[numbers]))
        else:
            boxes = catalog.boxes(index) if reader.output == "frames-and-boxes" else None
            inputs, numbers = reader.read(catalog.footage(index), seed, boxes)

        def describe() -> dict[str, Any]:
            facts = clip.model_dump(exclude={"label"})
            facts |= {"path": catalog.entries[index].path, "synthetic": catalog.is_rendered}
            return facts if numbers is None else facts | {"frames": torch.from_numpy(numbers)}

        return self._item(inputs, clip.label, describe)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.catalog})"

    def truth(self, index: int) -> dict[str, np.ndarray]:
        """The joints, boxes and calibration of a rendered clip; nothing for a real one."""
        return self.catalog.truth(index)


class IXMAS(ClipDataset):
    """11 actions, 10 actors, 3 takes and 5 synchronised cameras: INRIA's frames or EPFL's crops."""

    layout = LAYOUTS["ixmas"]


class UWA3DII(ClipDataset):
    """30 actions by 10 subjects, performed again for each of 4 views."""

    layout = LAYOUTS["uwa3dii"]


class NUCLA(ClipDataset):
    """10 actions by 10 subjects in 3 views: AVIs, frame folders or JSON skeletons."""

    layout = LAYOUTS["nucla"]


class UCFSports(ClipDataset):
    """150 broadcast clips of 10 sports, with boxes."""

    layout = LAYOUTS["ucf-sports"]


class NTU60(ClipDataset):
    """NTU RGB+D: 60 actions by 40 performers before 3 cameras, as videos or skeletons."""

    layout = LAYOUTS["ntu60"]


class NTU120(ClipDataset):
    """NTU RGB+D 120: 120 actions by 106 performers before 3 cameras, as videos or skeletons."""

    layout = LAYOUTS["ntu120"]


class ClipFolder(ClipDataset):
    """Your own clips, whose paths follow a pattern such as "{label}/{view}/{subject}/*"."""

    def __init__(self, root: str | Path, pattern: str = DEFAULT_PATTERN, **options: Any) -> None:
        self.layout = FolderLayout(pattern)
        super().__init__(root, **options)


class ClipCSV(ClipDataset):
    """Your own clips, listed in a file with the columns path, label, view and subject."""

    layout = CSVLayout()
