"""The data of a protocol, as the runner sees it: videos, skeletons or a labelled corpus."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support.paths import SHIPPED_CODEBOOK, cache_dir
from rnktm_bench._support.storage import fingerprint, hold_lock
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip, Projection
from rnktm_bench.data.poses import Poses
from rnktm_bench.data.summary import ClipInfo, DataSummary
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.generators.scene.cameras import cameras_at, project
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.contents import Contents, contents_of
from rnktm_bench.methods.registry import Need
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.tracks import TRACK_FPS, Tracks
from rnktm_bench.video.anonymous import write_anonymous
from rnktm_bench.video.files import say_assumed_rate
from rnktm_bench.video.footage import Footage, Mirrored

# In front and level; then round to the back; then up to overhead.
_ANGLE_CORPUS = CorpusSettings(
    cameras=cameras_at(*((a, 90) for a in range(0, 181, 20)), *((0, z) for z in (70, 50, 30, 10))),
    density=120,
    stored_tracks=None,
)
_KINECT_FRAME = (320, 240)  # once the recognition profile has resized it


class ProtocolData:
    """Clips by their index in `infos`."""

    where: Path
    infos: Sequence[ClipInfo]
    summary: DataSummary
    takes: Collection[str] = ()  # of motion capture, that pretraining must not have seen
    motions: Collection[str] = ()  # the takes that it shows, projected or rendered
    performances: Sequence[str]  # for each clip, a name shared by those filmed with it, or ""
    copies: Mapping[int, int] = {}  # for each clip that is there twice or more, the first of them
    known_copies: Sequence[int] = ()  # others, that the dataset itself comes with
    fps = TRACK_FPS  # of what `save` writes, where that records no rate

    def source(
        self, index: int, mirrored: bool, cache: Path | None = None
    ) -> CachedVideo | Projection:
        """What a clip reads its frames and tracks from."""
        raise NotImplementedError

    def place(self, index: int) -> str:
        """How a message names a clip."""
        return self.infos[index].id

    def save(self, index: int, stem: Path) -> Path:
        """Write a clip under this name and a suffix of its own."""
        clip, path = Clip(self.source(index, False)), stem.with_suffix(".npz")
        np.savez(path, seconds=clip.seconds, **vars(clip.tracks()))
        return path

    def lacks(self, need: Need) -> str | None:
        """Why a method with this need cannot run here."""
        if need in ("video", "boxes"):
            return f"it needs {need}, and these are projected tracks"
        return None

    def holds(self, footage: Footage) -> bool:
        """Whether any of its clips is this footage, or is cut from it."""
        return False

    def splits(self) -> Mapping[str, Sequence[bool]]:
        """For each named split, whether each clip is tested."""
        return {}

    def poses(self, index: int, mirrored: bool) -> Poses | None:
        """A clip's skeleton, or None if it is missing."""
        poses = self._poses(index)
        return poses.mirrored() if poses and mirrored else poses

    def _poses(self, index: int) -> Poses | None:
        raise NotImplementedError

    def boxes(self, index: int, mirrored: bool) -> np.ndarray:
        """(frames, 4) as shares of the frame, and zeros where there is none."""
        raise NotImplementedError


class _Catalogued(ProtocolData):
    def __init__(self, catalog: Catalog, contents: Contents, variant: str | None = None) -> None:
        self.catalog, self.where, self.infos = catalog, catalog.root, list(catalog.clips)
        self.motions = catalog.rendered_takes
        self.copies, self.known_copies = contents.copies, contents.known_copies
        self.fingerprints = contents.fingerprints
        self.performances = [entry.performance for entry in catalog.entries]
        summary = catalog.summary(contents.fingerprints)
        counts = fingerprint(contents.frame_counts, *catalog.render_settings)
        self.summary = summary.model_copy(
            update={"variant": variant or summary.variant, "frame_counts": counts}
        )

    def place(self, index: int) -> str:
        return self.catalog.place(index)


class Videos(_Catalogued):
    """A dataset's videos or frame folders."""

    def __init__(self, catalog: Catalog, has_rate: bool, workers: int) -> None:
        super().__init__(catalog, contents_of(catalog, True, workers))
        self.fps = catalog.fps
        if any(Path(entry.path).is_dir() for entry in catalog.entries):
            if not has_rate:
                say_assumed_rate(self.fps)
            if self.fps != catalog.layout.fps:
                variant = f"{self.summary.variant} at {self.fps:g} fps"
                self.summary = self.summary.model_copy(update={"variant": variant})

    def source(self, index: int, mirrored: bool, cache: Path | None = None) -> CachedVideo:
        footage = self.catalog.footage(index)
        return CachedVideo(Mirrored(footage) if mirrored else footage, cache)

    def save(self, index: int, stem: Path) -> Path:
        return write_anonymous(self.catalog.footage(index), stem)

    def lacks(self, need: Need) -> str | None:
        if need in ("skeletons", "keypoints") and not (self.catalog.is_rendered or self._skeletons):
            return f"it trains on {need}, and this copy of {self.catalog.layout.title} has none"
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

    def _poses(self, index: int) -> Poses | None:
        if truth := self.catalog.truth(index):
            return Poses.of_rendering(truth, self._size(index))
        catalog, row = self._skeletons.get(self.infos[index].id, (None, 0))
        return None if catalog is None else catalog.kinect_poses(row, self._size(index))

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


class Skeletons(_Catalogued):
    """Tracks along a Kinect's skeletons, seen through its pinhole."""

    def __init__(self, catalog: Catalog, workers: int) -> None:
        variant = (
            f"skeleton-derived tracks of {catalog.layout.title} at an assumed {catalog.fps:g} fps"
        )
        super().__init__(catalog, contents_of(catalog, False, workers), variant)

    def source(self, index: int, mirrored: bool, cache: Path | None = None) -> Projection:
        poses, fps = self.poses(index, mirrored), self.catalog.fps
        assert poses
        tracks = partial(poses.tracks, np.array(_KINECT_FRAME), fps)
        return Projection(tracks, len(poses.joints), fps, _KINECT_FRAME)

    def _poses(self, index: int) -> Poses:
        return self.catalog.kinect_poses(index, np.array(_KINECT_FRAME))


class Motions(ProtocolData):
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

    def source(self, index: int, mirrored: bool, cache: Path | None = None) -> Projection:
        sequence, view = divmod(index, len(self.corpus.cameras))
        tracks = partial(_stored_tracks, self.corpus, sequence, view, mirrored)
        return Projection(tracks, self.corpus.sequences[sequence].frames, TRACK_FPS)

    def _poses(self, index: int) -> Poses:
        """In a frame of one pixel, as the origin of a corpus's tracks is the picture's centre."""
        sequence, view = divmod(index, len(self.corpus.cameras))
        keypoints = project(self.corpus.joints(sequence), self.corpus.projections(sequence)[view])
        truth = {"skeleton": self.corpus.joints(sequence, view), "keypoints": keypoints}
        return Poses.of_rendering(truth, np.ones(2))


def _stored_tracks(corpus: Corpus, sequence: int, view: int, mirrored: bool) -> Tracks:
    tracks = corpus.tracks(sequence, view)
    return (
        Tracks(tracks.points * np.array([-1, 1], np.float32), tracks.start) if mirrored else tracks
    )


def angle_corpus(workers: int) -> Corpus:
    """The corpus of `synthetic-angles`, which is made once and kept in the cache."""
    from rnktm_bench.generators.corpus.generate import generate
    from rnktm_bench.generators.mocap.sources import builtin_source

    codebook = Codebook.load(SHIPPED_CODEBOOK)
    folder = cache_dir() / "angles" / fingerprint(__version__, _ANGLE_CORPUS, codebook.words)
    source = builtin_source(repetitions=2)
    with hold_lock(folder.parent, wait=True):
        return generate(source, folder, settings=_ANGLE_CORPUS, codebook=codebook, workers=workers)
