"""What a corpus records about itself."""

from typing import Literal

from pydantic import Field

from rnktm_bench._support.records import Document, Record
from rnktm_bench.generators.mocap.cmu import subject_of
from rnktm_bench.generators.mocap.motion import JOINTS
from rnktm_bench.generators.scene.cameras import PAPER_CAMERAS, PIXELS_PER_METRE, Camera
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS

MANIFEST_FILE = "manifest.json"

Split = Literal["train", "validation"]


class CorpusSettings(Record):
    """Everything but the takes that decides a corpus's contents. The defaults are the paper's.

    Parameters
    ----------
    seed : int, default=0
        Picks each take's body, the points that are followed and the codebook, but not the split.
    words : int, default=2000
        Size of the codebook, 2 to 20,000.
    bodies : {"makehuman", "cylinders"}, default="makehuman"
        The twelve shipped bodies, or nCTE's and NKTM's one of cylinders.
    face_forward : bool, default=False
        Turn each take so that it starts facing azimuth 0.
    visibility : {"z-buffer", "hidden-point-removal"}, default="z-buffer"
        How hidden points are found. The second is the paper's, which follows mesh vertices and
        is slower and less exact.
    check_every : {1, 3, 5, 15}, default=3
        Frames, at 24 a second, between seedings of tracks and between checks for occlusion.
    density : float, default=32
        Points that the z-buffer seeds for each frame and square metre in view, up to 2,500.
    static_deviation : float, default=1.0
        Pixels. A track whose x and y both have a smaller standard deviation is dropped.
    track_budget : int, default=2000
        Most tracks counted for a sequence and view, up to 65,535.
    stored_tracks : int or None, default=128
        How many of those are stored beside the histogram. None stores them all.
    validation_share : float, default=0.1
        Expected share of the takes that are marked "validation", each by its id alone.
    cameras : sequence of Camera, default=the paper's 108
        From 1 to 2,000. A camera's position in the sequence is its view.

    Examples
    --------
    >>> from rnktm_bench import Camera, CorpusSettings
    >>> len(CorpusSettings().cameras)
    108
    >>> CorpusSettings(cameras=[Camera(azimuth=0, zenith=90)], words=50).words
    50
    """

    seed: int = Field(default=0, ge=0, lt=2**32)
    words: int = Field(default=2000, ge=2, le=20_000)
    bodies: Literal["makehuman", "cylinders"] = "makehuman"
    face_forward: bool = False
    visibility: Literal["z-buffer", "hidden-point-removal"] = "z-buffer"
    check_every: Literal[1, 3, 5, 15] = 3
    density: float = Field(default=32, gt=0, le=2500)
    static_deviation: float = Field(default=1.0, ge=0)
    track_budget: int = Field(default=2000, ge=1, le=65_535)
    stored_tracks: int | None = Field(default=128, ge=0)
    validation_share: float = Field(default=0.1, ge=0, le=1)
    cameras: tuple[Camera, ...] = Field(default=PAPER_CAMERAS, min_length=1, max_length=2000)


PAPER_CORPUS = CorpusSettings()
# nCTE's and NKTM's, so far off that they are as good as orthographic.
_DISTANT_CAMERAS = tuple(
    Camera(azimuth=a, zenith=z, distance=100) for z in (30, 60, 90) for a in range(0, 360, 60)
)
CYLINDER_CORPUS = CorpusSettings(bodies="cylinders", face_forward=True, cameras=_DISTANT_CAMERAS)


class SourceSummary(Record):
    """Where the takes came from."""

    kind: Literal["cmu", "files", "built-in"]
    name: str
    fingerprint: str  # of the contents of every take


class SequenceEntry(Record):
    """One take in the corpus. Its position in the manifest is its dummy label."""

    id: str
    frames: int = Field(ge=1)
    source_fps: float
    body: str
    split: Split
    shard: int = Field(ge=0)
    label: str | None = None
    subject: str | None = None

    @property
    def performer(self) -> str:
        """The subject, or else what the id says of who performs."""
        return self.subject or subject_of(self.id)


class SkippedTake(Record):
    """A take that was left out. For a repeat, `detail` is the id of the original."""

    id: str
    reason: Literal["unreadable", "too short", "excluded", "repeat"]
    detail: str


class Manifest(Document):
    """The contents of manifest.json."""

    format: str = "rnktm-bench corpus"
    format_version: int = 1
    complete: bool
    version: str  # of rnktm-bench
    source: SourceSummary
    codebook: str | None  # fingerprint; None until it has been fitted
    codebook_reused: bool = False  # given by the user, not fitted to this corpus
    fps: float = TRACK_FPS
    track_steps: int = TRACK_STEPS
    pixels_per_metre: float = PIXELS_PER_METRE
    joints: tuple[str, ...] = JOINTS
    settings: CorpusSettings
    sequences: tuple[SequenceEntry, ...]
    skipped: tuple[SkippedTake, ...]
