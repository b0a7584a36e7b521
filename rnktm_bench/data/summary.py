"""What a result records about its clips."""

from typing import Literal

from rnktm_bench._support.records import Record


class ClipInfo(Record):
    """What is known of a clip without reading it."""

    id: str
    label: int  # an index into the dataset's classes
    view: int
    subject: str


class DataSummary(Record):
    """Which data a result was measured on."""

    name: str
    variant: str
    origin: Literal["real", "synthetic"]
    fingerprint: str  # of this copy's very bytes
    # A fingerprint that other copies share: of each clip's number of frames and, for synthetic
    # data, of the settings that made it. Empty where a version 1 result did not record it.
    frame_counts: str = ""
    classes: tuple[str, ...]
    subjects: tuple[str, ...]
    views: dict[str, int]  # the number that clips have for each name
    cameras: tuple[tuple[float, float], ...] = ()  # azimuth and zenith by view, where known
    missing_clips: int = 0
