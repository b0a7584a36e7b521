"""What a corpus records about itself."""

from typing import Literal

from pydantic import Field

from rnktm_bench._support.records import Document, Record
from rnktm_bench.generators.mocap.cmu import subject_of
from rnktm_bench.generators.mocap.motion import JOINTS
from rnktm_bench.generators.scene.cameras import (
    DISTANT_CAMERAS,
    MAX_CAMERAS,
    PAPER_CAMERAS,
    PIXELS_PER_METRE,
    Camera,
)
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS

MANIFEST_FILE = "manifest.json"

Split = Literal["train", "validation"]
BodyKind = Literal["makehuman", "cylinders"]
Visibility = Literal["z-buffer", "hidden-point-removal"]


class CorpusSettings(Record):
    """Everything but the takes that decides a corpus's contents."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    words: int = Field(default=2000, ge=2, le=20_000)
    bodies: BodyKind = "makehuman"
    face_forward: bool = False  # turn each take so that it starts facing azimuth 0
    visibility: Visibility = "z-buffer"
    check_every: Literal[1, 3, 5, 15] = 3  # frames between seedings and checks for occlusion
    density: float = Field(default=32, gt=0, le=2500)  # seeds a frame and square metre in view
    static_deviation: float = Field(default=1.0, ge=0)  # pixels
    track_budget: int = Field(default=2000, ge=1, le=65_535)  # for each sequence and view
    stored_tracks: int | None = Field(default=128, ge=0)  # of those; None stores them all
    validation_share: float = Field(default=0.1, ge=0, le=1)
    cameras: tuple[Camera, ...] = Field(default=PAPER_CAMERAS, min_length=1, max_length=MAX_CAMERAS)


PAPER_CORPUS = CorpusSettings()
CYLINDER_CORPUS = CorpusSettings(bodies="cylinders", face_forward=True, cameras=DISTANT_CAMERAS)


class SourceSummary(Record):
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
        return self.subject or subject_of(self.id)


class SkippedTake(Record):
    id: str
    reason: Literal["unreadable", "too short", "excluded", "repeat"]
    detail: str


class Manifest(Document):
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
