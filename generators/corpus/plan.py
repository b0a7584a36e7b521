"""Deciding, before any tracks are made, which takes enter a corpus and where each goes."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.paths import printable
from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.manifest import (
    CorpusSettings,
    Manifest,
    SequenceEntry,
    SkippedTake,
    SourceSummary,
)
from rnktm_bench.generators.mocap.repeats import find_repeats, signature
from rnktm_bench.generators.mocap.sources import MotionSource, Take, UpAxes, find_source
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS

log = logging.getLogger(__name__)

# A shard is the unit of work, and so the most that a kill can lose: about 15 seconds.
_FRAME_VIEWS_PER_SHARD = 500_000
_FEWEST_SHARDS = 16


@dataclass(frozen=True)
class _Survey:
    take: Take
    fingerprint: str
    frames: int
    fps: float
    signature: np.ndarray


def check_limit(limit: int | None) -> None:
    """Refuse a limit that would leave no take."""
    if limit is not None and limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}")


def choose_takes(
    mocap: str | Path | MotionSource | None, limit: int | None, exclude: Collection[str], up: UpAxes
) -> MotionSource:
    """The first `limit` takes, once it is known that those to exclude exist."""
    check_limit(limit)
    source = mocap if isinstance(mocap, MotionSource) else find_source(mocap)
    log.info("Source: %s; %d takes", source, len(source.takes))
    unknown = set(exclude) - {take.id for take in source.takes}
    if unknown:
        raise InputError(f"{source.name}: has no take {min(unknown)!r} to exclude")
    source = source.with_up(up)
    return replace(source, takes=source.takes[:limit])


def plan_corpus(
    source: MotionSource, exclude: Collection[str], settings: CorpusSettings, workers: int | None
) -> Manifest:
    """An incomplete manifest. It depends on the takes and the settings, and on nothing else."""
    skipped = [
        SkippedTake(id=take.id, reason="excluded", detail="on request")
        for take in source.takes
        if take.id in exclude
    ]
    wanted = [take for take in source.takes if take.id not in exclude]
    surveys = map_processes(_survey, wanted, workers, "Reading takes")
    skipped += [survey for survey in surveys if isinstance(survey, SkippedTake)]
    sound = [survey for survey in surveys if isinstance(survey, _Survey)]
    if not sound:
        raise InputError(f"{source.name}: no usable take ({skipped[-1].detail})")
    for take in skipped:
        if take.reason == "unreadable":
            log.warning("Skipped %s", take.detail)

    repeats = find_repeats([survey.signature for survey in sound])
    skipped += [
        SkippedTake(id=sound[repeat].take.id, reason="repeat", detail=sound[original].take.id)
        for repeat, original in sorted(repeats.items())
    ]
    distinct = [survey for index, survey in enumerate(sound) if index not in repeats]
    contents = fingerprint([survey.fingerprint for survey in distinct])
    return Manifest(
        complete=False,
        version=__version__,
        source=SourceSummary(kind=source.kind, name=source.name, fingerprint=contents),
        codebook=None,
        settings=settings,
        sequences=tuple(_entries(distinct, settings)),
        skipped=tuple(skipped),
    )


def _survey(take: Take) -> _Survey | SkippedTake:
    try:
        motion = take.motion()
    except InputError as error:
        return SkippedTake(id=take.id, reason="unreadable", detail=printable(str(error)))
    frames = motion.length_at(TRACK_FPS)
    if frames <= TRACK_STEPS:
        detail = f"{take.id}: {frames} frames at {TRACK_FPS:g} fps; a track needs {TRACK_STEPS + 1}"
        return SkippedTake(id=take.id, reason="too short", detail=detail)
    return _Survey(take, take.fingerprint(), frames, motion.fps, signature(motion))


def _entries(surveys: Sequence[_Survey], settings: CorpusSettings) -> list[SequenceEntry]:
    bodies = list(load_bodies(settings.bodies))
    capacity = min(
        _FRAME_VIEWS_PER_SHARD / len(settings.cameras),
        sum(survey.frames for survey in surveys) / _FEWEST_SHARDS,
    )
    entries = []
    shard = filled = 0
    for survey in surveys:
        if filled >= capacity:
            shard, filled = shard + 1, 0
        filled += survey.frames
        take = survey.take
        body = seeded(settings.seed, "body", take.subject or take.id).integers(len(bodies))
        # No seed here: a take is on the same side of the split in every corpus.
        held_out = seeded("split", take.id).random() < settings.validation_share
        entries.append(
            SequenceEntry(
                id=take.id,
                frames=survey.frames,
                source_fps=round(survey.fps, 3),
                body=bodies[body],
                split="validation" if held_out else "train",
                shard=shard,
                label=take.label,
                subject=take.subject,
            )
        )
    return entries
