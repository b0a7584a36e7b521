"""A clip set on disk: a manifest and safetensors shards."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import fingerprint, read_bundle, read_document, write_bundle
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.manifest import SourceSummary

CLIPS_FILE = "clips.json"
VIEWS = 2
CLIPS_IN_A_SHARD = 128

_SHARDS_FOR_ONE_OF_VALIDATION = 32


class ClipSettings(Record):
    """What `generate_clips` makes for training motion-lift.

    Parameters
    ----------
    seed : int, default=0
        Of the motions, bodies, cameras and looks; from 0 to 2**32 - 1.
    clips : int, default=10240
        How many 3-second clips, from 2 to 1,000,000. Each is filmed twice and takes about 40 kB.
        They go into at least two shards of up to 128, and one shard in 32 is for validation.

    Examples
    --------
    >>> from rnktm_bench import ClipSettings
    >>> ClipSettings(clips=3200).seed
    0
    """

    seed: int = Field(default=0, ge=0, lt=2**32)
    clips: int = Field(default=10_240, ge=2, le=1_000_000)


class ClipManifest(Document):
    """What a clip set records about itself, in `clips.json`."""

    format: str = "rnktm-bench clip set"
    format_version: int = 1
    complete: bool
    version: str  # of rnktm-bench
    source: SourceSummary
    settings: ClipSettings
    takes: tuple[str, ...]  # that training clips are cut from
    validation_takes: tuple[str, ...]

    def shard_sizes(self) -> list[int]:
        """At least two, since the first is for validation."""
        count = self.settings.clips
        shards = max(2, -(-count // CLIPS_IN_A_SHARD))
        return [len(range(number, count, shards)) for number in range(shards)]


class _ShardRecord(Document):
    format: str = "rnktm-bench clip shard"
    format_version: int = 1
    contents: str  # a fingerprint


View = tuple[float, np.ndarray, np.ndarray]  # the zenith, and its tracks' `start` and `moves`
TrainingClip = tuple[np.ndarray, list[View]]  # the joints, and each view


@dataclass(frozen=True)
class Clips:
    """The arrays of one shard. Shot `VIEWS x clip + view` has the next `counts[shot]` tracks."""

    joints: np.ndarray  # (clips, moments, joints, 3) float16, in leg lengths
    zeniths: np.ndarray  # (shots,)
    counts: np.ndarray  # (shots,)
    start: np.ndarray  # (tracks,) int16
    moves: np.ndarray  # (tracks, 16, 2) float16: the first point, and then each step

    def split(self) -> list[TrainingClip]:
        """Clip by clip, without copying."""
        start, moves = (np.split(a, np.cumsum(self.counts)[:-1]) for a in (self.start, self.moves))
        views = list(zip(self.zeniths, start, moves, strict=True))
        return [(body, views[VIEWS * n : VIEWS * (n + 1)]) for n, body in enumerate(self.joints)]

    def save(self, path: Path) -> None:
        """Write the shard, with a fingerprint by which damage is found."""
        write_bundle(path, _ShardRecord(contents=fingerprint(*vars(self).values())), vars(self))


def is_validation(shard: int) -> bool:
    """Whether the shard of this number is held out: the first, and every 32nd after it."""
    return shard % _SHARDS_FOR_ONE_OF_VALIDATION == 0


def shard_path(folder: Path, shard: int) -> Path:
    """The file of the shard of this number, in a clip set's folder."""
    return folder / "shards" / f"clips-{shard:05}.safetensors"


class ClipSet:
    """A folder that `generate_clips` has finished. Shards are read one at a time."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / CLIPS_FILE).is_file():
            raise InputError(
                f"{folder}: not a clip set; make one with `rnktm-bench generate --for motion-lift`"
            )
        self.manifest = read_document(self.folder / CLIPS_FILE, ClipManifest)
        if not self.manifest.complete:
            raise InputError(f"{folder}: unfinished; run the same `generate` command to resume it")

    def read(self, number: int) -> list[TrainingClip]:
        """The clips of one shard, checked against its fingerprint."""
        path = shard_path(self.folder, number)
        try:
            record, arrays = read_bundle(path, _ShardRecord)
            clips = Clips(**arrays)
            if fingerprint(*vars(clips).values()) == record.contents:
                return clips.split()
        except OSError, InputError, TypeError:
            pass
        raise InputError(
            f"{path}: missing or damaged; delete it and run the same `generate` command"
        )
