"""IXMAS (Weinland, Ronfard and Boyer), as the 48x64 clips that EPFL distributes."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset

from rnktm_bench.errors import InputError
from rnktm_bench.features.cache import cached_tracks
from rnktm_bench.features.profile import RECOGNITION, VideoProfile
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.loaders.clips import ClipInfo, DataSummary
from rnktm_bench.paths import dataset_dir, files_below
from rnktm_bench.storage import file_fingerprint, fingerprint
from rnktm_bench.video.decode import Video

DOWNLOAD_PAGE = "https://www.epfl.ch/labs/cvlab/data/data-ixmas10"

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
_TAKES = 3
_NAME = re.compile(
    r"([a-z]+)([123])_(\d\d)_[a-z_-]+_cam([0-4])(?:_frames_\d+_\d+)?\.(?:avi|mp4|mkv)"
)


class IXMAS(Dataset[tuple[Any, Any]]):
    """Items are RGB uint8 frames (time, 3, height, width) and a zero-based label.

    `subjects` takes actors' names, "development" or "held-out"; `views` takes camera numbers.
    `clips[i]` has the id, label, view and subject of item i.
    """

    classes = tuple(ACTIONS.values())

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        views: Collection[int] = CAMERAS,
        subjects: Collection[str] | str = ACTORS,
        transform: Callable[[torch.Tensor], Any] | None = None,
        target_transform: Callable[[int], Any] | None = None,
    ) -> None:
        self.root = dataset_dir("ixmas") if root is None else Path(root)
        self.transform, self.target_transform = transform, target_transform
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}
        self.subjects = _actors([subjects] if isinstance(subjects, str) else subjects)
        self.views = tuple(sorted(set(views)))
        if not set(self.views) <= set(CAMERAS):
            raise InputError(f"IXMAS has cameras 0 to 4, not {list(self.views)}")
        found = {
            clip: path
            for clip, path in _find_clips(self.root).items()
            if clip.subject in self.subjects and clip.view in self.views
        }
        if not found:
            raise InputError(
                f"{self.root}: no IXMAS clips of {', '.join(self.subjects)}; get the 'original "
                f"IXMAS ROIs' from {DOWNLOAD_PAGE} and unpack them there, or name their folder "
                "with --data (files are like alba1_01_check-watch_cam0_frames_0053_0097.avi)"
            )
        self.clips = sorted(found, key=lambda clip: clip.id)
        self.paths = [found[clip] for clip in self.clips]

    def __len__(self) -> int:
        return len(self.clips)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        pixels = np.stack(list(Video.open(self.paths[index]).rgb_frames()))
        frames, label = torch.from_numpy(pixels).permute(0, 3, 1, 2), self.clips[index].label
        return (
            self.transform(frames) if self.transform else frames,
            self.target_transform(label) if self.target_transform else label,
        )

    def __repr__(self) -> str:
        return f"IXMAS({str(self.root)!r}: {len(self)} clips, views {list(self.views)})"

    def summary(self) -> DataSummary:
        expected = len(self.subjects) * _TAKES * len(ACTIONS) * len(self.views)
        height, width, _ = next(Video.open(self.paths[0]).rgb_frames()).shape
        return DataSummary(
            name="ixmas",
            variant=f"IXMAS, {width}x{height} clips",
            origin="real",
            fingerprint=fingerprint(self.clips, [file_fingerprint(path) for path in self.paths]),
            classes=self.classes,
            subjects=self.subjects,
            missing_clips=expected - len(self),
        )

    def all_tracks(
        self, profile: VideoProfile = RECOGNITION, workers: int | None = None
    ) -> list[Tracks]:
        """Every clip's tracks, from the feature cache where it has them."""
        return cached_tracks(self.paths, profile, workers)


def pad_collate(
    batch: list[tuple[torch.Tensor, int]],
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """For a DataLoader: clips padded with zeros to the longest, their labels and their lengths."""
    clips, labels = zip(*batch, strict=True)
    padded = torch.nn.utils.rnn.pad_sequence(list(clips), batch_first=True)
    return padded, torch.tensor(labels), torch.tensor([len(clip) for clip in clips])


def _actors(names: Collection[str]) -> tuple[str, ...]:
    actors = {actor for name in names for actor in ACTOR_GROUPS.get(name.lower(), [name.lower()])}
    if unknown := actors - set(ACTORS):
        choices = ", ".join([*ACTOR_GROUPS, *ACTORS])
        raise InputError(f"unknown IXMAS actor {min(unknown)!r}; choose from {choices}")
    return tuple(sorted(actors))


def _find_clips(root: Path) -> dict[ClipInfo, Path]:
    found: dict[ClipInfo, Path] = {}
    for path in files_below(root):
        match = _NAME.fullmatch(path.name.lower())
        if not match or int(match[3]) not in ACTIONS:
            continue
        actor, take, action, camera = match.groups()
        label = list(ACTIONS).index(int(action))
        clip = ClipInfo(
            id=f"{actor}{take}_{action}_cam{camera}", label=label, view=int(camera), subject=actor
        )
        first = found.setdefault(clip, path)
        if first != path and file_fingerprint(first) != file_fingerprint(path):
            raise InputError(f"{path}: the same clip as {first} with other contents; keep one")
    return found
