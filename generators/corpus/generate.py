"""From motion to a finished corpus."""

import logging
import math
from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.storage import claim_folder, read_document, seeded, write_document
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus import resume
from rnktm_bench.generators.corpus.manifest import (
    MANIFEST_FILE,
    CorpusSettings,
    Manifest,
    SequenceEntry,
)
from rnktm_bench.generators.corpus.plan import choose_takes, plan_corpus
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.corpus.shard import SequenceData, shard_path, write_shard
from rnktm_bench.generators.mocap.sources import MotionSource, Take, UpAxes
from rnktm_bench.tracking.codebook import Codebook

log = logging.getLogger(__name__)

_CODEBOOK_TRACKS_PER_WORD = 100
_CODEBOOK_SEQUENCES = 600
_CODEBOOK_VIEWS = 2400  # in all

_Job = tuple[Take, SequenceEntry]


def generate(
    mocap: str | Path | MotionSource | None,
    out: str | Path,
    *,
    settings: CorpusSettings | None = None,
    limit: int | None = None,
    exclude: Collection[str] = (),
    up: UpAxes = None,
    codebook: Codebook | None = None,
    workers: int | None = None,
) -> Corpus:
    """Build a multi-view corpus of tracks, or finish the same one that was interrupted.

    Each take is performed by one body and watched by every camera.

    Parameters
    ----------
    mocap : str, Path, MotionSource or None
        A folder, a zip or one file of BVH or ASF/AMC takes. None is CMU if it has been
        downloaded, and else the built-in motions.
    out : str or Path
        A new or empty folder, or that of a run with the same takes and settings.
    settings : CorpusSettings, default=None
        Cameras, bodies, tracks and words. None is the paper's corpus.
    limit : int, default=None
        Read only the first so many takes.
    exclude : collection of str, default=()
        Ids of takes to leave out.
    up : str or mapping of str to str, default=None
        The files' axis that points up, such as "z" or "-y", or the axes of some takes by id.
        None tells it from the movement.
    codebook : Codebook, default=None
        Used in place of a new one, so that an existing model can read the histograms: a model's
        or a corpus's `codebook`. Its size overrides `settings.words`.
    workers : int, default=None
        Processes to use; None is one for each core. The output does not depend on it.

    Returns
    -------
    Corpus
        The finished corpus. Its manifest lists the takes that were skipped, and why.

    Examples
    --------
    >>> from rnktm_bench import Camera, CorpusSettings, generate
    >>> cameras = [Camera(azimuth=azimuth, zenith=70) for azimuth in (0, 90)]
    >>> generate("cmu-bvh", "two-views", settings=CorpusSettings(cameras=cameras, words=20))
    Corpus('two-views': 3 sequences x 2 views)
    """
    out, settings = Path(out), settings or CorpusSettings()
    if codebook:
        settings = settings.model_copy(update={"words": len(codebook)})
    source = choose_takes(mocap, limit, exclude, up)
    with claim_folder(out, MANIFEST_FILE):
        manifest = _start(plan_corpus(source, exclude, settings, workers), codebook, out)
        takes = {take.id: take for take in source.takes}
        jobs = [(takes[entry.id], entry) for entry in manifest.sequences]
        if manifest.codebook is None:
            codebook = codebook or _fit_codebook(jobs, settings, workers)
            write_document(out / MANIFEST_FILE, manifest)  # first, as it marks the folder as ours
            codebook.save(out)
            manifest = manifest.model_copy(update={"codebook": codebook.fingerprint()})
            write_document(out / MANIFEST_FILE, manifest)

        shards = {shard_path(out, n): list(g) for n, g in groupby(jobs, lambda job: job[1].shard)}
        codebook = Codebook.load(out, manifest.codebook)
        build = partial(_build_shard, out=out.absolute(), settings=settings, codebook=codebook)
        resume.write_missing(build, shards, workers, "Writing shards")
        resume.mark_complete(out / MANIFEST_FILE, manifest)
    log.info("%s%s", _summary(manifest, out), source.summary_of_others())
    return Corpus(out)


def _start(plan: Manifest, codebook: Codebook | None, out: Path) -> Manifest:
    """The plan, with the codebook of an earlier run here if that had the same plan."""
    plan = plan.model_copy(update={"codebook_reused": codebook is not None})
    if not (out / MANIFEST_FILE).exists():
        return plan
    stored = read_document(out / MANIFEST_FILE, Manifest)
    if stored.codebook is None:  # stopped before it had made anything
        return plan

    given = codebook.fingerprint() if codebook else None

    def inputs(run: Manifest) -> dict[str, object]:
        takes = run.source.fingerprint, [entry.id for entry in run.sequences]
        reused = (run.codebook or given) if run.codebook_reused else None
        return {resume.TAKES: takes, "codebook": reused}

    resume.require_same_run(out, stored, plan, inputs)
    return plan.model_copy(update={"codebook": stored.codebook})


def _fit_codebook(jobs: list[_Job], settings: CorpusSettings, workers: int | None) -> Codebook:
    jobs = [job for job in jobs if job[1].split == "train"] or jobs
    chosen = seeded(settings.seed, "codebook").permutation(len(jobs))[:_CODEBOOK_SEQUENCES]
    views = min(len(settings.cameras), math.ceil(_CODEBOOK_VIEWS / len(chosen)))
    most = math.ceil(_CODEBOOK_TRACKS_PER_WORD * settings.words / (len(chosen) * views))
    sample = partial(_sample_shapes, settings=settings, views=views, most=most)
    shapes = np.concatenate(
        map_processes(sample, [jobs[i] for i in chosen], workers, "Sampling tracks")
    )
    if len(shapes) < settings.words:
        raise InputError(
            f"the takes give only {len(shapes)} moving tracks, too few for {settings.words} words; "
            "add takes or cameras, or use --codebook pretrained"
        )
    log.info("Fitting %d words to %d synthetic tracks", settings.words, len(shapes))
    return Codebook.fit(shapes, settings.words, settings.seed)


def _sample_shapes(job: _Job, settings: CorpusSettings, views: int, most: int) -> np.ndarray:
    take, entry = job
    sequence = SequenceRenderer(take, entry.body, settings)
    rng = seeded(settings.seed, "codebook", take.id)
    chosen = rng.permutation(len(settings.cameras))[:views].tolist()
    return np.concatenate([sequence.tracks(view).sample(most, rng).shapes() for view in chosen])


def _build_shard(jobs: list[_Job], out: Path, settings: CorpusSettings, codebook: Codebook) -> None:
    most = settings.track_budget if settings.stored_tracks is None else settings.stored_tracks
    rows = []
    for take, entry in jobs:
        sequence = SequenceRenderer(take, entry.body, settings)
        rng, counts, kept = seeded(settings.seed, "stored", take.id), [], []
        for tracks in sequence:
            counts.append(codebook.histogram(tracks).astype(np.uint16))
            kept.append(tracks.sample(most, rng))
        rows.append(SequenceData(entry, sequence.actor.joints, sequence.projections, counts, kept))
    write_shard(shard_path(out, jobs[0][1].shard), rows)


def _summary(manifest: Manifest, out: Path) -> str:
    minutes = sum(entry.frames for entry in manifest.sequences) / manifest.fps / 60
    reasons = Counter(take.reason for take in manifest.skipped)
    skipped = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
    return (
        f"Wrote {len(manifest.sequences)} sequences ({minutes:.1f} minutes) x "
        f"{len(manifest.settings.cameras)} views to {out}"
    ) + (f"; skipped {skipped} (listed in {MANIFEST_FILE})" if skipped else "")
