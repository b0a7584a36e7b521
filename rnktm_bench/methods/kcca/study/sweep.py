"""The studies of Wang and Sahbi's slides. Each kernel is decomposed once for all p and d."""

import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.storage import fingerprint, hold_lock, read_document, write_document
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.journal import FitRecord, outcome_of
from rnktm_bench.evaluation.pairs import TRAINING, Stereo
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.runner import Runner
from rnktm_bench.evaluation.supply import ClipSupply
from rnktm_bench.generators.mocap.sources import MotionSource
from rnktm_bench.methods.base import Method, new_context
from rnktm_bench.methods.kcca.descriptors import aligned_descriptors
from rnktm_bench.methods.kcca.enriched_svm import EnrichedSVM
from rnktm_bench.methods.kcca.estimator import KCCA, relative_error
from rnktm_bench.methods.kcca.kernel_pca import MAX_LANDMARKS, KernelName, KernelPCA
from rnktm_bench.methods.kcca.method import estimator
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.methods.kcca.study.file import SUFFIX, Study, Transfer, Trial
from rnktm_bench.methods.lookup import find_methods

log = logging.getLogger(__name__)

SMALLEST_P = 64
FRACTIONS = (0.2, 0.4, 0.6, 0.8)

_MAX_RUNS = 1000
_HELD_OUT_SHARE = 0.1


def study(
    protocol: str | Path | Protocol,
    data: str | Path | None = None,
    *,
    out: str | Path,
    mocap: str | Path | MotionSource | None = None,
    stereo: Stereo = None,
    kcca: KCCASettings | None = None,
    actors: Collection[str] | str | None = None,
    pattern: str | None = None,
    fps: float | None = None,
    largest_p: int = 2048,
    runs: int = 100,
    seed: int = 0,
    workers: int | None = None,
) -> Path:
    """Run the KCCA slides' studies into a file, or finish the same one. `report_study` shows it.

    Parameters
    ----------
    protocol, data, mocap, actors, pattern, fps, seed, workers
        As for `evaluate`.
    out : str or Path
        The folder of the study's file.
    stereo : str, Path or StereoPairs, optional
        Stereo videos to learn from. By default, pairs are rendered.
    kcca : KCCASettings, optional
        The settings that each study varies some of.
    largest_p : int, default=2048
        The number of components doubles from 64 up to this.
    runs : int, default=100
        Of each fraction of the clips that are enriched.

    Returns
    -------
    Path
        Of the `*.study.json` file.
    """
    if stereo == TRAINING:
        raise InputError("a study needs one set of pairs for all fits: rendered, or stereo videos")
    if not 1 <= runs <= _MAX_RUNS:
        raise InputError(f"runs must be from 1 to {_MAX_RUNS}, not {runs}")
    context, (choice,) = new_context(seed, workers, "cpu"), find_methods("kcca", shared=kcca)
    lowest = max(SMALLEST_P, (kcca or KCCASettings()).p)
    if not lowest <= largest_p <= MAX_LANDMARKS // 2:
        raise InputError(f"the largest p must be from {lowest} to {MAX_LANDMARKS // 2}")
    request = DataRequest(find_protocol(protocol), data, actors, pattern, fps)
    runner = Runner(request, mocap, stereo, None, context.workers)
    with hold_lock(Path(out)), threadpool_limits(context.workers):
        result = runner.run(choice, context)
        if result.status != "finished":
            raise InputError(f"{request.protocol.name}: there is no study without a result of kcca")
        sweep = _Sweep(runner, runner.start(choice, context), largest_p, runs)
        name = f"{result.stem}.{fingerprint(result.run, largest_p, runs)[:8]}{SUFFIX}"
        path = Path(out) / name
        state = Study(result=result, base=sweep.base, stages_left=tuple(sweep.stages))
        state = read_document(path, Study) if path.exists() else state
        for stage in state.stages_left:
            found = list(with_progress(sweep.run(stage, state), f"Studying {stage}", None))
            progress = {
                "stages_left": state.stages_left[1:],
                "trials": (*state.trials, *(row for row in found if isinstance(row, Trial))),
                "transfers": (*state.transfers, *(r for r in found if isinstance(r, Transfer))),
            }
            state = state.model_copy(update=progress)
            write_document(path, state, indent=None)
    log.info("Wrote %s", path)
    return path


class _Sweep:
    def __init__(self, runner: Runner, method: Method, largest_p: int, runs: int) -> None:
        self.plan, self.method, self.runs = runner.plan, method, runs
        self.supply = runner.pairs_for(method)
        landmarks = method.settings.landmarks or largest_p * 9 // 8
        self.base = base = method.settings.but(landmarks=landmarks, fraction=1)
        doublings = range((largest_p // SMALLEST_P).bit_length())
        self.sizes = sorted({base.p, *(SMALLEST_P << times for times in doublings)})
        # A gamma that suits one kernel means nothing to another.
        self.stages = {
            f"the {name} kernel": base if name == base.kernel else base.but(kernel=name, gamma=None)
            for name in get_args(KernelName)
        }
        others = () if runner.plan.lacks("video") else ("shape", "motion", "motion+appearance")
        self.stages |= {
            name: base.but(descriptors=name) for name in others if name != base.descriptors
        }

    def run(self, stage: str, state: Study) -> Iterator[Trial | Transfer]:
        settings, method = self.stages[stage], self.method
        self.clips, self.heading = (
            ClipSupply(self.plan),
            state.result,
        )  # forgets the last one's means
        pairs = self.clips.pairs(self.plan.fits[0], self.supply)
        source, target = aligned_descriptors(pairs, settings, method.workers)
        whole = estimator(settings, method.seed).set_params(p=None, d=None).fit(source, target)
        cut = len(source) - max(2, round(_HELD_OUT_SHARE * len(source)))
        partly = whole.with_pairs(source[:cut], target[:cut])
        is_base = settings == self.base
        varies_kernel = settings.descriptors == self.base.descriptors
        for p in (p for p in self.sizes if p <= len(whole.correlations_)):
            if not varies_kernel and p > self.base.p:
                break
            at_p, mapping = settings.but(p=p, d=min(p, settings.d or p)), whole.reduced(p)
            if varies_kernel:
                yield _transfer(partly.reduced(p), at_p, source[cut:], target[cut:], is_base)
            trials = [at_p.but(fraction=0), at_p]
            if is_base:
                cells = [{"fraction": 0}, *({"d": d} for d in self.sizes if d <= p)]
                trials += [at_p.but(svm=svm, **cell) for svm in ("lck", "rck") for cell in cells]
            for trial in dict.fromkeys(trials):
                yield from self._trials(mapping.reduced(p, trial.d), whole.pca_, [(trial, 0)])
            if is_base and p == self.base.p:
                drawn = [(at_p.but(fraction=f), run) for f in FRACTIONS for run in range(self.runs)]
                yield from self._trials(mapping.reduced(p, at_p.d), whole.pca_, drawn, at_p)

    def _trials(
        self,
        mapping: KCCA,
        whole: KernelPCA,
        trials: list[tuple[KCCASettings, int]],
        sets_c: KCCASettings | None = None,
    ) -> Iterator[Trial]:
        """Each chooses its own C, unless all take the one that other settings choose."""
        method, fits = self.method, self.plan.fits

        def classifier(settings: KCCASettings) -> EnrichedSVM:
            return EnrichedSVM(mapping, settings, method.seed, method.workers, whole)

        trainings = [self.clips.training(method, fit, None) for fit in fits]
        cs = [classifier(sets_c).fit(training) if sets_c else None for training in trainings]
        for settings, run in trials:
            svm, records = classifier(settings), []
            for fit, training, c in zip(fits, trainings, cs, strict=True):
                svm.fit(training, run, c)
                labels, _ = self.clips.predict(svm.predict, fit.test, training, method)
                records.append(FitRecord(predictions=tuple(labels.tolist())))
            cells = outcome_of(self.heading, fits, records)["cells"].values()
            predictions = tuple(label for cell in cells for label in cell.predictions)
            yield Trial(settings=settings, run=run, predictions=predictions)


def _transfer(
    mapping: KCCA, settings: KCCASettings, source: np.ndarray, target: np.ndarray, in_full: bool
) -> Transfer:
    curves = mapping.correlations(source, target), mapping.correlations_
    held_out, fitted = (curve.round(3).tolist() if in_full else () for curve in curves)
    true = mapping.transform(target)
    return Transfer(
        settings=settings,
        error=relative_error(mapping.predict(source), true),
        error_without=relative_error(mapping.transform(source), true),
        correlations=held_out,
        fitted_correlations=fitted,
    )
