"""The whole pipeline in miniature, on synthetic data."""

import logging
from pathlib import Path

from rnktm_bench._support.paths import SHIPPED_CODEBOOK
from rnktm_bench.evaluation.evaluate import evaluate
from rnktm_bench.evaluation.results import Result
from rnktm_bench.generators.corpus.generate import generate
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.generators.scene.cameras import FIVE_CAMERAS
from rnktm_bench.reports.bodies_picture import save_picture
from rnktm_bench.tracking.codebook import Codebook

log = logging.getLogger(__name__)

# Actions to draw, and how far through each.
_PICTURED = {"wave": 0.3, "kick": 0.45, "pick-up": 0.4, "walk": 0.3}


def demo(out: str | Path = "demo", workers: int | None = None) -> list[Result]:
    """Generate a small corpus, draw it, and evaluate the shipped model across its cameras.

    It uses the built-in motions, so it needs no download and no OpenGL.

    Parameters
    ----------
    out : str or Path, default="demo"
        The folder for `corpus`, `bodies-and-tracks.png` and `results`.
    workers : int, default=None
        Processes that generate the corpus; None is one for each core.

    Returns
    -------
    list of Result
        One for each method that `evaluate` runs by default, on synthetic data.
    """
    out, source = Path(out), builtin_source(performers=8, repetitions=2)
    settings = CorpusSettings(cameras=FIVE_CAMERAS, density=120, stored_tracks=None)
    codebook = Codebook.load(SHIPPED_CODEBOOK)
    corpus = generate(source, out / "corpus", settings=settings, codebook=codebook, workers=workers)
    takes, rows = {take.id: take for take in source.takes}, []
    for performer, (action, moment) in enumerate(_PICTURED.items()):
        entry = [entry for entry in corpus.sequences if entry.label == action][performer]
        sequence = SequenceRenderer(takes[entry.id], entry.body, settings)
        rows.append((action, sequence, round(moment * entry.frames)))
    picture = out / "bodies-and-tracks.png"
    save_picture(rows, "Synthetic bodies and their tracks", picture)
    log.info("Wrote %s", picture)
    return evaluate("demo-pairwise", corpus.folder, out=out / "results")
