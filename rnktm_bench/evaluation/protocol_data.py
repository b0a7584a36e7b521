"""The data of a protocol, as the runner sees it: videos, skeletons or a labelled corpus."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support.paths import SHIPPED_CODEBOOK, cache_dir
from rnktm_bench._support.storage import fingerprint, hold_lock
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip, TrackedClip, VideoClip
from rnktm_bench.data.poses import Poses
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.data.summary import ClipInfo, DataSummary
from rnktm_bench.errors import InputError, choose
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.generators.scene.cameras import cameras_at
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.contents import Contents, contents_of
from rnktm_bench.loaders.datasets.own import own_layout
from rnktm_bench.loaders.registry import LAYOUTS, layout_name
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks
from rnktm_bench.video.anonymous import write_anonymous
from rnktm_bench.video.files import say_assumed_rate
from rnktm_bench.video.footage import Footage, Mirrored

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Need

# In front and level; then round to the back; then up to overhead.
_ANGLE_CORPUS = CorpusSettings(
    cameras=cameras_at(*((a, 90) for a in range(0, 181, 20)), *((0, z) for z in (70, 50, 30, 10))),
    density=120,
    stored_tracks=None,
)
_KINECT_FRAME = np.array([320, 240])  # once the recognition profile has resized it


class ProtocolData:
    where: Path
    infos: Sequence[ClipInfo]
    summary: DataSummary
    takes: Collection[str] = ()  # of motion capture, that pretraining must not have seen
    motions: Collection[str] = ()  # the takes that it shows, projected or rendered
    performances: Sequence[str]  # for each clip, a name shared by those filmed with it, or ""
    copies: Mapping[int, int] = {}  # for each clip that is there twice or more, the first of them
    known_copies: Sequence[int] = ()  # others, that the dataset itself comes with
    fps = TRACK_FPS  # of what `save` writes, where that records no rate

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        raise NotImplementedError

    def place(self, index: int) -> str:
        """How a message names a clip."""
        return self.infos[index].id

    def save(self, index: int, stem: Path) -> Path:
        """Write a clip under this name and a suffix of its own."""
        clip, path = self.clip(index, False), stem.with_suffix(".npz")
        np.savez(path, seconds=clip.seconds, **vars(clip.tracks()))
        return path

    def lacks(self, need: "Need") -> str | None:
        """Why a method with this need cannot run here."""
        if need in ("video", "skeletons", "boxes"):
            return f"it needs {need}, and these are projected tracks"
        return None

    def holds(self, footage: Footage) -> bool:
        """Whether any of its clips is this footage, or is cut from it."""
        return False

    def splits(self) -> Mapping[str, Sequence[bool]]:
        """For each named split, whether each clip is tested."""
        return {}

    def poses(self, index: int, mirrored: bool) -> Poses | None:
        return None

    def boxes(self, index: int, mirrored: bool) -> np.ndarray:
        raise NotImplementedError


def open_data(
    protocol: Protocol,
    data: str | Path | None,
    actors: Collection[str] | str | None,
    pattern: str | None,
    workers: int,
    fps: float | None = None,
) -> ProtocolData:
    name = layout_name(protocol.dataset)
    choose("dataset", name, dict.fromkeys([*LAYOUTS, "nucla-skeletons", "own", "synthetic"]))
    if pattern and name != "own":
        raise InputError(f"--pattern is for your own clips, and {protocol.name} is on {name}")
    if name == "synthetic":
        if actors or fps is not None:
            raise InputError(f"{protocol.name} is on a corpus, and takes no --actors or --fps")
        return _Motions(Corpus(data) if data else _angle_corpus(workers))
    catalog = partial(Catalog, root=data, subjects=actors or None, fps=fps)
    if name == "nucla-skeletons":
        return _Skeletons(catalog(LAYOUTS["nucla"], needs="skeletons"), workers)
    if name in LAYOUTS:
        return _Videos(catalog(LAYOUTS[name]), fps is not None, workers)
    if data is None:
        raise InputError(f"{protocol.name} needs your folder or CSV file as --data")
    return _Videos(catalog(own_layout(Path(data), pattern)), fps is not None, workers)


class _Catalogued(ProtocolData):
    def __init__(self, catalog: Catalog, contents: Contents, variant: str | None = None) -> None:
        self.catalog, self.where, self.infos = catalog, catalog.root, list(catalog.clips)
        self.motions = catalog.rendered_takes
        self.copies, self.known_copies = contents.copies, contents.known_copies
        self.performances = [entry.performance for entry in catalog.entries]
        summary = catalog.summary(contents.fingerprints)
        counts = fingerprint(contents.frame_counts, *catalog.render_settings)
        self.summary = summary.model_copy(
            update={"variant": variant or summary.variant, "frame_counts": counts}
        )

    def place(self, index: int) -> str:
        return self.catalog.place(index)


class _Videos(_Catalogued):
    def __init__(self, catalog: Catalog, has_rate: bool, workers: int) -> None:
        super().__init__(catalog, contents_of(catalog, True, workers))
        self.fps = catalog.fps
        if any(Path(entry.path).is_dir() for entry in catalog.entries):
            if not has_rate:
                say_assumed_rate(self.fps)
            if self.fps != catalog.layout.fps:
                variant = f"{self.summary.variant} at {self.fps:g} fps"
                self.summary = self.summary.model_copy(update={"variant": variant})

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        footage = self.catalog.footage(index)
        return VideoClip(CachedVideo(Mirrored(footage) if mirrored else footage, cache))

    def save(self, index: int, stem: Path) -> Path:
        return write_anonymous(self.catalog.footage(index), stem)

    def lacks(self, need: "Need") -> str | None:
        if need == "skeletons" and not (self.catalog.is_rendered or self._skeletons):
            return f"it trains on skeletons, and this copy of {self.catalog.layout.title} has none"
        return None

    def holds(self, footage: Footage) -> bool:
        return footage.path.resolve() in self._known or footage.fingerprint() in self._known

    @cached_property
    def _known(self) -> set[Path | str]:
        paths = (Path(entry.path).resolve() for entry in self.catalog.entries)
        return {*paths, *self.catalog.fingerprints}

    def splits(self) -> Mapping[str, Sequence[bool]]:
        named = self.catalog.layout.splits
        return {
            name: list(map(is_tested, self.catalog.entries)) for name, is_tested in named.items()
        }

    def poses(self, index: int, mirrored: bool) -> Poses | None:
        size = self._size(index)
        if truth := self.catalog.truth(index):
            poses = Poses.of_rendering(truth, size)
        elif found := self._skeletons.get(self.infos[index].id):
            poses = found[0].kinect_poses(found[1], size)
        else:
            return None
        return poses.mirrored() if mirrored else poses

    def boxes(self, index: int, mirrored: bool) -> np.ndarray:
        boxes = (self.catalog.boxes(index) / np.tile(self._size(index), 2)).clip(0, 1)
        if mirrored:
            given = boxes.any(1)
            boxes[given, ::2] = 1 - boxes[given, 2::-2]
        return boxes.astype(np.float32)

    def _size(self, index: int) -> np.ndarray:
        return np.array(self.catalog.footage(index).read([0]).shape[2:0:-1])

    @cached_property
    def _skeletons(self) -> dict[str, tuple[Catalog, int]]:
        """By clip: those that come with the frames, or that lie beside the videos."""
        catalog, layout = self.catalog, self.catalog.layout
        if not layout.variants[catalog.variant].skeletons:
            if not layout.skeletons_match_videos:
                return {}
            try:
                catalog = Catalog(layout, catalog.root, needs="skeletons")
            except InputError:
                return {}
        return {entry.id: (catalog, index) for index, entry in enumerate(catalog.entries)}


class _Skeletons(_Catalogued):
    """Tracks along a Kinect's skeletons, seen through its pinhole."""

    def __init__(self, catalog: Catalog, workers: int) -> None:
        variant = (
            f"skeleton-derived tracks of {catalog.layout.title} at an assumed {catalog.fps:g} fps"
        )
        super().__init__(catalog, contents_of(catalog, False, workers), variant)

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        poses, fps = self.poses(index, mirrored), self.catalog.fps
        return TrackedClip(partial(poses.tracks, _KINECT_FRAME, fps), len(poses.joints) / fps)

    def lacks(self, need: "Need") -> str | None:
        return None if need == "skeletons" else super().lacks(need)

    def poses(self, index: int, mirrored: bool) -> Poses:
        poses = self.catalog.kinect_poses(index, _KINECT_FRAME)
        return poses.mirrored() if mirrored else poses


class _Motions(ProtocolData):
    """A clip for each sequence and camera."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.where, classes = corpus, corpus.folder, corpus.actions()
        self.takes = self.motions = {sequence.id for sequence in corpus.sequences}
        self.performances = [sequence.id for sequence in corpus.sequences for _ in corpus.cameras]
        self.infos = [
            ClipInfo(id=f"{s.id}_cam{v}", label=classes.index(s.label), view=v, subject=s.performer)
            for s in corpus.sequences
            for v in range(len(corpus.cameras))
        ]
        self.summary = DataSummary(
            name="synthetic",
            variant="tracks projected from built-in motions",
            origin="synthetic",
            fingerprint=corpus.fingerprint(),
            frame_counts=fingerprint(
                [s.frames for s in corpus.sequences], corpus.manifest.settings
            ),
            classes=classes,
            subjects=tuple(sorted({clip.subject for clip in self.infos})),
            views={str(view): view for view in range(len(corpus.cameras))},
            cameras=tuple((camera.azimuth, camera.zenith) for camera in corpus.cameras),
        )

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        sequence, view = divmod(index, len(self.corpus.cameras))
        seconds = self.corpus.sequences[sequence].frames / TRACK_FPS
        return TrackedClip(partial(self._tracks, sequence, view, mirrored), seconds)

    def _tracks(self, sequence: int, view: int, mirrored: bool) -> Tracks:
        tracks = self.corpus.tracks(sequence, view)
        return (
            Tracks(tracks.points * np.array([-1, 1], np.float32), tracks.start)
            if mirrored
            else tracks
        )


def _angle_corpus(workers: int) -> Corpus:
    from rnktm_bench.generators.corpus.generate import generate
    from rnktm_bench.generators.mocap.sources import builtin_source

    codebook = Codebook.load(SHIPPED_CODEBOOK)
    folder = cache_dir() / "angles" / fingerprint(__version__, _ANGLE_CORPUS, codebook.words)
    source = builtin_source(repetitions=2)
    with hold_lock(folder.parent, wait=True):
        return generate(source, folder, settings=_ANGLE_CORPUS, codebook=codebook, workers=workers)
