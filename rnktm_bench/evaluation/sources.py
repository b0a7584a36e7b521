"""The data of a protocol, as the runner sees it: videos, skeletons or a labelled corpus."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rnktm_bench import __version__
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.protocols import Protocol
from rnktm_bench.features.cache import CachedVideo
from rnktm_bench.features.codebook import Codebook
from rnktm_bench.features.tracks import TRACK_FPS, Tracks
from rnktm_bench.generators.cameras import cameras_at
from rnktm_bench.generators.corpus import Corpus
from rnktm_bench.generators.manifest import CorpusSettings
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.clips import ClipInfo, DataSummary
from rnktm_bench.loaders.own import own_layout
from rnktm_bench.loaders.poses import Poses
from rnktm_bench.loaders.registry import LAYOUTS, layout_name
from rnktm_bench.methods.clips import Clip, TrackedClip, VideoClip
from rnktm_bench.paths import PRETRAINED_RNKTM, cache_dir
from rnktm_bench.storage import fingerprint, hold_lock
from rnktm_bench.video.footage import Footage, Mirrored
from rnktm_bench.video.frames import FrameFolder

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Need

# In front and level; then round to the back; then up to overhead.
_ANGLE_CORPUS = CorpusSettings(
    cameras=cameras_at(*((a, 90) for a in range(0, 181, 20)), *((0, z) for z in (70, 50, 30, 10))),
    density=120,
    stored_tracks=None,
)
_KINECT_FRAME = np.array([320, 240])  # once the recognition profile has resized it


class Source:
    where: Path
    infos: Sequence[ClipInfo]
    summary: DataSummary
    takes: Collection[str] = ()  # of motion capture, that pretraining must not have seen
    motions: Collection[str] = ()  # the takes that it shows, projected or rendered
    performances: Sequence[str]  # for each clip, a name shared by those filmed with it, or ""
    fps = TRACK_FPS  # of what `save` writes, where that records no rate

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        raise NotImplementedError

    def save(self, index: int, stem: Path) -> Path:
        """Write a clip under this name and a suffix of its own."""
        clip, path = self.clip(index, False), stem.with_suffix(".npz")
        np.savez(path, seconds=clip.seconds, **vars(clip.tracks()))
        return path

    def lacks(self, need: "Need") -> str | None:
        """Why a method with this need cannot run here."""
        return "it needs video, and these are projected tracks" if need == "video" else None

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


def open_source(
    protocol: Protocol,
    data: str | Path | None,
    actors: Collection[str] | str | None,
    pattern: str | None,
    workers: int,
) -> Source:
    name = layout_name(protocol.dataset)
    choose("dataset", name, dict.fromkeys([*LAYOUTS, "nucla-skeletons", "own", "synthetic"]))
    if pattern and name != "own":
        raise InputError(f"--pattern is for your own clips, and {protocol.name} is on {name}")
    if name in LAYOUTS:
        return _Videos(Catalog(LAYOUTS[name], data, subjects=actors or None))
    if name == "nucla-skeletons":
        return _Skeletons(
            Catalog(LAYOUTS["nucla"], data, subjects=actors or None, needs="skeletons")
        )
    if name == "own":
        if data is None:
            raise InputError(f"{protocol.name} needs your folder or CSV file as --data")
        return _Videos(Catalog(own_layout(Path(data), pattern), data, subjects=actors or None))
    if actors:
        raise InputError(f"{protocol.name} is on a corpus, and takes no --actors")
    return _Motions(Corpus(data) if data else _angle_corpus(workers))


class _Videos(Source):
    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.where = catalog, catalog.root
        self.infos, self.summary = list(catalog.clips), catalog.summary()
        self.motions, self.fps = catalog.rendered_takes, catalog.fps
        self.performances = [entry.performance for entry in catalog.entries]

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        footage = self.catalog.footage(index)
        return VideoClip(CachedVideo(Mirrored(footage) if mirrored else footage, cache))

    def save(self, index: int, stem: Path) -> Path:
        footage = self.catalog.footage(index)
        footage.times()  # a damaged clip is named now, while it still has its name
        if not isinstance(footage, FrameFolder):
            return Path(
                shutil.copyfile(footage.path, stem.with_suffix(footage.path.suffix.lower()))
            )
        stem.mkdir()
        for number, name in enumerate(footage.names):
            shutil.copyfile(footage.path / name, stem / f"{number:06}{Path(name).suffix.lower()}")
        return stem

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
        named = self.catalog.layout.protocols
        return {
            name: list(map(is_tested, self.catalog.entries)) for name, is_tested in named.items()
        }

    def poses(self, index: int, mirrored: bool) -> Poses | None:
        size, layout = self._size(index), self.catalog.layout
        if truth := self.catalog.truth(index):
            poses = Poses.of_rendering(truth, size)
        elif found := self._skeletons.get(self.infos[index].id):
            poses = Poses.of_kinect(found[0].skeleton(found[1]), size, layout.focal_length)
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


class _Skeletons(Source):
    """Tracks along a Kinect's skeletons, seen through its pinhole."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.where, self.infos = catalog, catalog.root, list(catalog.clips)
        self.performances = [entry.performance for entry in catalog.entries]
        self.motions, summary = catalog.rendered_takes, catalog.summary()
        variant = (
            f"skeleton-derived tracks of {catalog.layout.title} at an assumed {catalog.fps:g} fps"
        )
        self.summary = summary.model_copy(update={"variant": variant})

    def clip(self, index: int, mirrored: bool, cache: Path | None = None) -> Clip:
        catalog = self.catalog
        poses = Poses.of_kinect(catalog.skeleton(index), _KINECT_FRAME, catalog.layout.focal_length)
        tracks = partial(
            (poses.mirrored() if mirrored else poses).tracks, _KINECT_FRAME, catalog.fps
        )
        return TrackedClip(tracks, len(poses.joints) / catalog.fps)


class _Motions(Source):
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
    from rnktm_bench.generators.generate import generate
    from rnktm_bench.generators.sources import builtin_source

    codebook = Codebook.load(PRETRAINED_RNKTM)
    folder = cache_dir() / "angles" / fingerprint(__version__, _ANGLE_CORPUS, codebook.words)
    source = builtin_source(repetitions=2)
    with hold_lock(folder.parent, wait=True):
        return generate(source, folder, settings=_ANGLE_CORPUS, codebook=codebook, workers=workers)
