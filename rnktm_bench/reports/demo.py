"""The whole pipeline in miniature, on synthetic data."""

import logging
from pathlib import Path

from rnktm_bench._support.paths import SHIPPED_CODEBOOK
from rnktm_bench.evaluation.evaluate import evaluate
from rnktm_bench.evaluation.results import Result
from rnktm_bench.generators.corpus.generate import generate
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.generators.mocap.sources import MotionSource, builtin_source
from rnktm_bench.generators.renderers.tracks import Scene
from rnktm_bench.generators.scene.cameras import FIVE_CAMERAS
from rnktm_bench.reports.bodies_picture import Panel, save_picture
from rnktm_bench.tracking.codebook import Codebook

log = logging.getLogger(__name__)

# Actions to draw, and how far through each.
_PICTURED = {"wave": 0.3, "kick": 0.45, "pick-up": 0.4, "walk": 0.3}


def demo(out: str | Path = "demo", workers: int | None = None) -> list[Result]:
    """Generate a small corpus, draw it, and evaluate the shipped model across its cameras."""
    out, source = Path(out), builtin_source(performers=8, repetitions=2)
    corpus = generate(
        source,
        out / "corpus",
        settings=CorpusSettings(cameras=FIVE_CAMERAS, density=120, stored_tracks=None),
        codebook=Codebook.load(SHIPPED_CODEBOOK),
        workers=workers,
    )
    picture = out / "bodies-and-tracks.png"
    save_picture(_panels(source, corpus), "Synthetic bodies and their tracks", picture)
    log.info("Wrote %s", picture)
    return evaluate("demo-pairwise", corpus.folder, out=out / "results")


def _panels(source: MotionSource, corpus: Corpus) -> list[list[Panel]]:
    takes = {take.id: take for take in source.takes}
    rows = []
    for performer, (action, moment) in enumerate(_PICTURED.items()):
        entry = [entry for entry in corpus.sequences if entry.label == action][performer]
        scene = Scene(takes[entry.id], entry.body, corpus.manifest.settings)
        frame = round(moment * entry.frames)
        rows.append(
            [
                Panel(f"{action}, camera {view}", scene.body, frame, projection, scene.tracks(view))
                for view, projection in enumerate(scene.projections)
            ]
        )
    return rows
