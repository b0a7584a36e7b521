"""What the evaluator needs from a dataset of labelled clips."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Protocol

from rnktm_bench.records import Record

if TYPE_CHECKING:
    from rnktm_bench.features.profile import VideoProfile
    from rnktm_bench.features.tracks import Tracks


class ClipInfo(Record):
    id: str
    label: int  # an index into the dataset's classes
    view: int
    subject: str


class DataSummary(Record):
    """Which data a result was measured on."""

    name: str
    variant: str
    origin: Literal["real", "synthetic"]
    fingerprint: str
    classes: tuple[str, ...]
    subjects: tuple[str, ...]
    missing_clips: int = 0


class ClipSource(Protocol):
    @property
    def clips(self) -> Sequence[ClipInfo]: ...

    def summary(self) -> DataSummary: ...

    def all_tracks(self, profile: "VideoProfile", workers: int | None) -> list["Tracks"]: ...
