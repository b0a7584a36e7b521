"""From motion capture to a finished clip set."""

import logging
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.storage import (
    claim_folder,
    read_document,
    remove_leftovers,
    require_same,
    seeded,
    write_document,
)
from rnktm_bench.generators.corpus.manifest import CorpusSettings, SequenceEntry
from rnktm_bench.generators.corpus.plan import TAKES, choose_takes, plan_corpus
from rnktm_bench.generators.mocap.motion import leg_length
from rnktm_bench.generators.mocap.sources import MotionSource, Take, UpAxes
from rnktm_bench.generators.renderers.flat import Shot
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.methods.motion_lift.clip_set import (
    CLIPS_FILE,
    VIEWS,
    ClipManifest,
    Clips,
    ClipSet,
    ClipSettings,
    is_validation,
    shard_path,
)
from rnktm_bench.methods.motion_lift.remix import Remixer
from rnktm_bench.tracking.profile import WHOLE_CLIP
from rnktm_bench.tracking.tracks import FRAMES_IN_A_MOMENT, TRACK_FPS, Tracks

log = logging.getLogger(__name__)

_TAKES_IN_A_SHARD = 48
_TRACKS_IN_A_SHOT = 320
_LENGTH_EXPONENT = 0.75  # long takes are drawn more often, but not in proportion


def generate_clips(
    mocap: str | Path | MotionSource | None,
    out: str | Path,
    *,
    settings: ClipSettings | None = None,
    limit: int | None = None,
    exclude: Collection[str] = (),
    up: UpAxes = None,
    workers: int | None = None,
) -> ClipSet:
    """Build motion-lift's training clips in `out`, or finish the same ones there.

    `limit` reads only the first takes, and `exclude` leaves takes out by id.
    `up` is the files' axis that points up, such as "z" or "-y", or a mapping of take ids to axes.
    """
    out, settings = Path(out), settings or ClipSettings()
    source = choose_takes(mocap, limit, exclude, up)
    with claim_folder(out, CLIPS_FILE):
        plan = plan_corpus(source, exclude, CorpusSettings(), workers)
        sides = [
            [entry for entry in plan.sequences if entry.split == split] or list(plan.sequences)
            for split in ("train", "validation")
        ]
        manifest = ClipManifest(
            complete=False,
            version=plan.version,
            source=plan.source,
            settings=settings,
            takes=tuple(entry.id for entry in sides[0]),
            validation_takes=tuple(entry.id for entry in sides[1]),
        )
        if (out / CLIPS_FILE).exists():
            stored = read_document(out / CLIPS_FILE, ClipManifest)
            require_same(out, _identity(stored), _identity(manifest))
        write_document(out / CLIPS_FILE, manifest)
        takes, sizes = {take.id: take for take in source.takes}, manifest.shard_sizes()
        jobs = [
            (number, size, _draw(sides[is_validation(number)], takes, settings.seed, number))
            for number, size in enumerate(sizes)
            if not shard_path(out, number).exists()
        ]
        map_processes(partial(_build_shard, out.absolute(), settings), jobs, workers, "Filming")
        require_written(shard_path(out, number) for number in range(len(sizes)))
        remove_leftovers(out)
        write_document(out / CLIPS_FILE, manifest.model_copy(update={"complete": True}))
    summary = f"Wrote {settings.clips} synthetic clips in {VIEWS} views each to {out}"
    log.info("%s%s", summary, source.summary_of_others())
    return ClipSet(out)


def _identity(manifest: ClipManifest) -> dict[str, object]:
    takes = manifest.source.fingerprint, manifest.takes
    return dict(manifest.settings) | {TAKES: takes, "rnktm-bench version": manifest.version}


def _draw(
    entries: Sequence[SequenceEntry], takes: dict[str, Take], seed: int, shard: int
) -> list[Take]:
    weights = np.array([entry.frames for entry in entries]) ** _LENGTH_EXPONENT
    rng = seeded(seed, "takes", shard)
    rows = rng.choice(len(entries), _TAKES_IN_A_SHARD, p=weights / weights.sum())
    return [takes[entries[row].id] for row in rows]


def _build_shard(out: Path, settings: ClipSettings, job: tuple[int, int, list[Take]]) -> None:
    number, size, takes = job
    rng, bodies = seeded(settings.seed, "clips", number), list(load_bodies().values())
    motions = {name: take.motion() for name, take in {t.id: t for t in takes}.items()}
    remixer = Remixer([motions[take.id] for take in takes], rng)
    joints, zeniths, shots = [], [], []
    for _ in range(size):
        rest = bodies[rng.integers(len(bodies))]
        body = rest.perform(remixer.draw())
        joints.append(body.joints[::FRAMES_IN_A_MOMENT] / leg_length(rest.joints))
        joints[-1] -= joints[-1][0, 0] * (1, 0, 1)  # near zero, where half precision is finest
        for shot in (Shot(rest, body, rng) for _ in range(VIEWS)):
            profile = WHOLE_CLIP.model_copy(update={"shorter_side": (min(shot.size),) * 2})
            tracks = profile.follow(shot.frames(), TRACK_FPS)
            shots.append(tracks.sample(_TRACKS_IN_A_SHOT, rng))
            zeniths.append(shot.zenith)
    tracks = Tracks.join(shots)
    Clips(
        np.array(joints, np.float16),
        np.array(zeniths, np.float32),
        np.array(list(map(len, shots))),
        tracks.start.astype(np.int16),
        np.diff(tracks.points, axis=1, prepend=0).astype(np.float16),
    ).save(shard_path(out, number))
