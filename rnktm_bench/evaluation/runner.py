"""Running methods on a protocol."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rnktm_bench import __version__
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.protocols import PROTOCOLS, Protocol
from rnktm_bench.evaluation.results import CellResult, Result
from rnktm_bench.features.profile import RECOGNITION
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.clips import ClipInfo, ClipSource
from rnktm_bench.loaders.labelled_corpus import LabelledCorpus
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.methods import METHODS
from rnktm_bench.methods.base import Clip, Method
from rnktm_bench.models.rnktm import RNKTM
from rnktm_bench.paths import PRETRAINED_RNKTM
from rnktm_bench.progress import with_progress
from rnktm_bench.storage import seeded

log = logging.getLogger(__name__)

_RECORDED_LIBRARIES = ("numpy", "numba", "scikit-learn", "torch", "av")


@dataclass(frozen=True)
class _Fit:
    """One training set, and the clips that it is tested on, as indices."""

    sources: tuple[int, ...]
    train: list[int]
    test: list[int]


def evaluate(
    protocol: str,
    data: str | Path | None = None,
    *,
    methods: Sequence[str] = tuple(METHODS),
    model: str | Path | None = None,
    actors: Collection[str] | str | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> list[Result]:
    """Score each method, and write its result file into `out` if that is given.

    `model` is a folder that `train` wrote; without it, the shipped model is used.
    `actors` limits both training and test to some of IXMAS's actors.
    """
    declared = choose("protocol", protocol, PROTOCOLS)
    builders = {name: choose("method", name, METHODS) for name in methods}
    if not builders:
        raise InputError(f"no method was named; choose from {', '.join(METHODS)}")
    if not 0 <= seed < 2**32:
        raise InputError(f"seed must be from 0 to {2**32 - 1}, not {seed}")
    network = RNKTM.load(model or PRETRAINED_RNKTM, device)
    dataset = _open_dataset(declared, data, actors)
    infos = list(dataset.clips)
    summary, fits = dataset.summary(), _plan(declared, infos, data)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)  # fail before the long part, not after
    log.info("Data: %s (%s), %d clips", summary.variant, summary.origin, len(infos))
    if summary.missing_clips:
        log.warning("%d clips are missing, so results are marked incomplete", summary.missing_clips)

    clips = [Clip(tracks) for tracks in dataset.all_tracks(RECOGNITION, workers)]
    still = [info.id for info, clip in zip(infos, clips, strict=True) if not clip.tracks]
    if still:
        log.info("%d clips have no tracks; they count in the score", len(still))

    results = []
    for name, build in builders.items():
        started, method = time.perf_counter(), build(network, seed)
        cells = _run(method, name, declared, fits, infos, clips, seed)
        results.append(
            Result(
                protocol=declared,
                method=name,
                method_settings=method.settings,
                seed=seed,
                data=summary,
                profile=RECOGNITION if isinstance(dataset, Catalog) else None,
                versions={"rnktm-bench": __version__, "device": network.device.type}
                | {library: version(library) for library in _RECORDED_LIBRARIES},
                seconds=round(time.perf_counter() - started, 1),
                clips=tuple(infos),
                clips_without_tracks=tuple(still),
                cells=cells,
            )
        )
        if out is not None:
            log.info("Wrote %s", results[-1].save(Path(out)))
    return results


def _open_dataset(
    protocol: Protocol, data: str | Path | None, actors: Collection[str] | str | None
) -> ClipSource:
    if protocol.dataset in LAYOUTS:
        return Catalog(LAYOUTS[protocol.dataset], data, subjects=actors or None)
    if data is None or actors:
        raise InputError(
            f"{protocol.name} needs the demo's corpus as --data, and takes no --actors"
        )
    return LabelledCorpus(data)


def _plan(protocol: Protocol, infos: Sequence[ClipInfo], data: object) -> list[_Fit]:
    """One fit for each fold and set of source views, however many targets share it."""

    def select(views: Collection[int], subjects: Collection[str]) -> list[int]:
        return [i for i, c in enumerate(infos) if c.view in views and c.subject in subjects]

    where = data or protocol.dataset
    needed = {view for cell in protocol.cells for view in (*cell.sources, cell.target)}
    if absent := needed - {info.view for info in infos}:
        raise InputError(
            f"{where}: no clips from camera {min(absent)}, which {protocol.name} needs"
        )
    fits = []
    for sources in dict.fromkeys(cell.sources for cell in protocol.cells):
        targets = {cell.target for cell in protocol.cells if cell.sources == sources}
        for trained, tested in protocol.folds(infos):
            fits.append(_Fit(sources, select(sources, trained), select(targets, tested)))
            if len({infos[i].label for i in fits[-1].train}) < 2:
                raise InputError(
                    f"{where}: too few actors or classes to train on camera {sources[0]} "
                    f"under {protocol.name}"
                )
    return [fit for fit in fits if fit.test]


def _run(
    method: Method,
    name: str,
    protocol: Protocol,
    fits: list[_Fit],
    infos: Sequence[ClipInfo],
    clips: list[Clip],
    seed: int,
) -> dict[str, CellResult]:
    predicted: dict[tuple[tuple[int, ...], int], int] = {}
    chosen: dict[tuple[int, ...], list[dict[str, Any]]] = {fit.sources: [] for fit in fits}
    for fit in with_progress(fits, f"Evaluating {name}", len(fits)):
        labels = np.array([infos[i].label for i in fit.train])
        subjects = np.array([infos[i].subject for i in fit.train])
        chosen[fit.sources].append(method.fit([clips[i] for i in fit.train], labels, subjects))
        # Shuffled, because a dataset's own order follows its labels.
        test = seeded(seed, "test order", fit.sources).permutation(fit.test).tolist()
        for index, label in zip(test, method.predict([clips[i] for i in test]), strict=True):
            predicted[fit.sources, index] = int(label)
    return {
        str(cell): CellResult(
            predictions=tuple(
                predicted[cell.sources, i]
                for i, info in enumerate(infos)
                if info.view == cell.target
            ),
            chosen=tuple(chosen[cell.sources]),
        )
        for cell in protocol.cells
    }
