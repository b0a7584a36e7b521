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
    seed: int = Field(default=0, ge=0, lt=2**32)
    clips: int = Field(default=10_240, ge=2, le=1_000_000)  # each is filmed twice


class ClipManifest(Document):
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
        return [count // shards + (number < count % shards) for number in range(shards)]


class _ShardRecord(Document):
    format: str = "rnktm-bench clip shard"
    format_version: int = 1
    contents: str  # a fingerprint


@dataclass(frozen=True)
class Clips:
    """Shot `VIEWS x clip + view` has the next `counts[shot]` tracks."""

    joints: np.ndarray  # (clips, moments, joints, 3) float16, in leg lengths
    zeniths: np.ndarray  # (shots,)
    counts: np.ndarray  # (shots,)
    start: np.ndarray  # (tracks,) int16
    moves: np.ndarray  # (tracks, 16, 2) float16: the first point, and then each step

    def __len__(self) -> int:
        return len(self.joints)

    @staticmethod
    def join(parts: list["Clips"]) -> "Clips":
        return Clips(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def save(self, path: Path) -> None:
        write_bundle(path, _ShardRecord(contents=fingerprint(*vars(self).values())), vars(self))


def is_validation(shard: int) -> bool:
    return shard % _SHARDS_FOR_ONE_OF_VALIDATION == 0


def shard_path(folder: Path, shard: int) -> Path:
    return folder / "shards" / f"clips-{shard:05}.safetensors"


class ClipSet:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / CLIPS_FILE).is_file():
            raise InputError(
                f"{folder}: not a clip set; make one with `rnktm-bench generate --for motion-lift`"
            )
        self.manifest = read_document(self.folder / CLIPS_FILE, ClipManifest)
        if not self.manifest.complete:
            raise InputError(f"{folder}: unfinished; run the same `generate` command to resume it")

    def read(self, validation: bool) -> Clips:
        shards = range(len(self.manifest.shard_sizes()))
        return Clips.join([self._shard(n) for n in shards if is_validation(n) == validation])

    def _shard(self, number: int) -> Clips:
        path = shard_path(self.folder, number)
        try:
            record, arrays = read_bundle(path, _ShardRecord)
            clips = Clips(**arrays)
            if fingerprint(*vars(clips).values()) == record.contents:
                return clips
        except (OSError, InputError, TypeError):
            pass
        raise InputError(
            f"{path}: missing or damaged; delete it and run the same `generate` command"
        )
