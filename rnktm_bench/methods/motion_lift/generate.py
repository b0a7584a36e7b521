"""From motion capture to a finished clip set."""

import logging
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import claim_folder, read_document, seeded, write_document
from rnktm_bench.generators.corpus import resume
from rnktm_bench.generators.corpus.manifest import CorpusSettings, SequenceEntry
from rnktm_bench.generators.corpus.plan import choose_takes, plan_corpus
from rnktm_bench.generators.mocap.motion import leg_length
from rnktm_bench.generators.mocap.sources import MotionSource, Take, UpAxes
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.renderers.flat_camera import random_camera
from rnktm_bench.generators.scene.bodies import random_body
from rnktm_bench.generators.scene.scene import Scene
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
_TRACKS_IN_A_VIEW = 320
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
    """Build motion-lift's training clips, or finish the same ones that were interrupted.

    Short motions are cut from the takes and recombined. Each is drawn from two random cameras and
    tracked as video is, and its tracks are stored with its joints.

    Parameters
    ----------
    mocap : str, Path, MotionSource or None
        A folder, a zip or one file of BVH or ASF/AMC takes. None is CMU if it has been
        downloaded, and else the built-in motions.
    out : str or Path
        A new or empty folder, or that of a run with the same takes and settings.
    settings : ClipSettings, default=None
        The seed and the number of clips. None is `ClipSettings()`.
    limit : int, default=None
        Read only the first so many takes.
    exclude : collection of str, default=()
        Ids of takes to leave out.
    up : str or mapping of str to str, default=None
        The files' axis that points up, such as "z" or "-y", or the axes of some takes by id.
        None tells it from the movement.
    workers : int, default=None
        Processes to use; None is one for each core. The output does not depend on it.

    Returns
    -------
    ClipSet
        The finished clips, whose `folder` is what `train` takes.

    Examples
    --------
    >>> from rnktm_bench import ClipSettings, generate_clips
    >>> generate_clips("cmu-bvh", "four-clips", settings=ClipSettings(clips=4)).folder.name
    'four-clips'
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
            resume.require_same_run(out, stored, manifest, _inputs)
        write_document(out / CLIPS_FILE, manifest)
        takes, jobs = {take.id: take for take in source.takes}, {}
        for number, size in enumerate(manifest.shard_sizes()):
            drawn = _sample_takes(sides[is_validation(number)], takes, settings.seed, number)
            jobs[shard_path(out, number)] = number, size, drawn
        build = partial(_build_shard, out.absolute(), settings)
        resume.write_missing(build, jobs, workers, "Filming")
        resume.mark_complete(out / CLIPS_FILE, manifest)
    summary = f"Wrote {settings.clips} synthetic clips in {VIEWS} views each to {out}"
    log.info("%s%s", summary, source.summary_of_others())
    return ClipSet(out)


def _inputs(run: ClipManifest) -> dict[str, object]:
    return {resume.TAKES: (run.source.fingerprint, run.takes)}


def _sample_takes(
    entries: Sequence[SequenceEntry], takes: dict[str, Take], seed: int, shard: int
) -> list[Take]:
    weights = np.array([entry.frames for entry in entries]) ** _LENGTH_EXPONENT
    rng = seeded(seed, "takes", shard)
    rows = rng.choice(len(entries), _TAKES_IN_A_SHARD, p=weights / weights.sum())
    return [takes[entries[row].id] for row in rows]


def _build_shard(out: Path, settings: ClipSettings, job: tuple[int, int, list[Take]]) -> None:
    number, size, takes = job
    rng = seeded(settings.seed, "clips", number)
    motions = {name: take.motion() for name, take in {t.id: t for t in takes}.items()}
    remixer = Remixer([motions[take.id] for take in takes], rng)
    joints, zeniths, views = [], [], []
    for _ in range(size):
        actor = random_body(rng).perform(remixer.draw())
        joints.append(actor.joints[::FRAMES_IN_A_MOMENT] / leg_length(actor.body.joints))
        joints[-1] -= joints[-1][0, 0] * (1, 0, 1)  # near zero, where half precision is finest
        for _ in range(VIEWS):  # each a scene of its own, so that the clothes differ too
            camera, zenith = random_camera(actor.joints, rng)
            frames = FlatRenderer(Scene([actor], [camera]), rng).render(0)
            profile = WHOLE_CLIP.model_copy(update={"shorter_side": (min(camera.size),) * 2})
            views.append(profile.follow(frames, TRACK_FPS).sample(_TRACKS_IN_A_VIEW, rng))
            zeniths.append(zenith)
    tracks = Tracks.join(views)
    Clips(
        np.array(joints, np.float16),
        np.array(zeniths, np.float32),
        np.array(list(map(len, views))),
        tracks.start.astype(np.int16),
        np.diff(tracks.points, axis=1, prepend=0).astype(np.float16),
    ).save(shard_path(out, number))
