"""Running methods on a protocol."""

import logging
import time
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rnktm_bench import __version__
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.storage import fingerprint
from rnktm_bench.data.clip import extract_feature
from rnktm_bench.errors import InputError, is_disk_full
from rnktm_bench.evaluation.command import DataRequest, arguments
from rnktm_bench.evaluation.cost import CostMeter
from rnktm_bench.evaluation.journal import FitRecord, Journal, code_fingerprint, outcome_of
from rnktm_bench.evaluation.open_data import open_data
from rnktm_bench.evaluation.pairs import PairSupply, Stereo, open_stereo, supply_pairs
from rnktm_bench.evaluation.plan import Fit, Plan
from rnktm_bench.evaluation.results import Result, packed
from rnktm_bench.evaluation.supply import ClipSupply, annotations_for
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.generators.mocap.sources import MotionSource, find_source
from rnktm_bench.methods.base import Context, Method
from rnktm_bench.methods.choice import Choice
from rnktm_bench.methods.registry import Need
from rnktm_bench.tracking.profile import RECOGNITION

log = logging.getLogger(__name__)

_RECORDED_LIBRARIES = ("numpy", "numba", "scikit-learn", "torch", "av")


class _DataError(InputError):
    """A fault in the data, which would spoil every method's run alike."""


class Runner:
    """Opens a protocol's data, from the arguments of `evaluate`, for any number of runs."""

    def __init__(
        self,
        request: DataRequest,
        mocap: str | Path | MotionSource | None,
        stereo: Stereo,
        folder: Path | None,
        workers: int,
    ) -> None:
        self._given_mocap = find_source(mocap) if isinstance(mocap, str | Path) else mocap
        self._stereo, self.folder, self.workers = open_stereo(stereo), folder, workers
        self.data = open_data(request, workers)
        self.plan, summary = Plan(request.protocol, self.data), self.data.summary
        self.clips = ClipSupply(self.plan)
        self._data_arguments = request.arguments()
        self.meter: CostMeter | None = None
        if folder:
            folder.mkdir(parents=True, exist_ok=True)  # fail before the long part, not after
        log.info("Data: %s (%s), %d clips", summary.variant, summary.origin, len(self.data.infos))
        if missing := summary.missing_clips:
            log.warning("%d clips are missing, so results are marked incomplete", missing)

    def run(self, choice: Choice, context: Context) -> Result:
        """One method with one seed. A skip or a failure is a result too."""
        libraries = {library: version(library) for library in _RECORDED_LIBRARIES}
        versions = {"rnktm-bench": __version__, "device": context.device.type} | libraries
        result = self.plan.heading(
            method=choice.name,
            changed_settings=choice.changed,
            seed=context.seed,
            versions=versions,
        )
        try:
            needs = choice.entry().needs
            result = result.model_copy(update={"needs": needs})
            if not (reason := self._unmet_need(needs)):
                reason = self._objection(method := self.start(choice, context))
            if reason:
                result = result.model_copy(update={"status": "skipped", "reason": reason})
            else:
                result = self._finish(method, _described(result, method, self.pairs_for(method)))
                command = self._command(choice, method, context)
                result = result.model_copy(update={"command": command})
        except Exception as error:
            if isinstance(error, _DataError) or is_disk_full(error):
                raise
            log.debug("%s failed", choice.name, exc_info=True)
            cause = str(error) if isinstance(error, InputError | OSError) else repr(error)
            result = result.model_copy(
                update={"status": "failed", "reason": " ".join(cause.split())}
            )
        if result.status != "finished":
            log.warning("%s %s: %s", choice.name, result.status, result.reason)
        if path := Journal(self.folder, result).close(result):
            log.info("Wrote %s", path)
        return result

    def start(self, choice: Choice, context: Context) -> Method:
        """The method, with what this data adds to its context."""
        mocap = self._mocap if "mocap" in choice.entry().needs else None
        return choice.start(replace(context, mocap=mocap, has_video=not self.plan.lacks("video")))

    def pairs_for(self, method: Method) -> PairSupply | None:
        """None unless it needs pairs."""
        return self._pairs if "pairs" in method.needs else None

    def _command(self, choice: Choice, method: Method, context: Context) -> tuple[str, ...]:
        if (settings := choice.set_arguments()) is None:
            return ()
        options: dict[str, object] = {"methods": choice.argument, "seed": context.seed}
        stereo = self._stereo if "pairs" in method.needs else None
        if self._given_mocap and (
            "mocap" in method.needs or ("pairs" in method.needs and not stereo)
        ):
            options["mocap"] = self._given_mocap.name
        if "pairs" in method.needs:
            options["stereo"] = stereo if isinstance(stereo, str | None) else "STEREO"
            options["packing"] = getattr(stereo, "packing", None)
        models = (word for kind in context.models for word in arguments(model=kind.upper()))
        return ("evaluate", *self._data_arguments, *arguments(**options), *settings, *models)

    def _unmet_need(self, needs: Collection[Need]) -> str | None:
        if "mocap" in needs and not self._mocap:
            return "it searches motion capture; give --mocap, or download CMU with `generate`"
        if "target view" in needs:
            if all(cell.sources == cell.targets for cell in self.plan.cells.values()):
                return "it adapts to a target view, and this protocol has no other view"
            if not all(fit.target for fit in self.plan.fits_by_target):
                return "it needs target-view clips of the training subjects, and there are none"
        if "pairs" in needs and self._pairs.objection:
            return self._pairs.objection
        return next(filter(None, map(self.plan.lacks, needs)), None)

    def _objection(self, method: Method) -> str | None:
        if seen := set(method.takes_seen) & set(self.data.takes):
            return f"it has already seen takes that are tested, such as {min(seen)}"
        reads = {"tracks", *annotations_for(method.needs)}
        if method.features and reads.isdisjoint(self.plan.protocol.test_clips_have):
            return "it reads tracks, and this protocol's test clips have none"
        return None

    def _finish(self, method: Method, heading: Result) -> Result:
        journal = Journal(self.folder, heading)
        if method.is_repeatable and (result := journal.finished()):
            log.info("%s: kept from an earlier run with the same fingerprint", heading.method)
        else:
            self._extract(method)
            fits = self._fits(method)
            work = with_progress(enumerate(fits), f"Evaluating {heading.method}", len(fits))
            records = [
                journal.recall(number) or journal.keep(number, self._fit(method, fit))
                for number, fit in work
            ]
            outcome: dict[str, Any] = {
                "status": "finished",
                "workers": self.workers,
                "seconds": round(sum(record.seconds for record in records), 1),
                "weights": _weights(method, records),
                "clips_without_tracks": self._still if RECOGNITION in method.features else (),
            }
            result = Result(**dict(heading) | outcome | outcome_of(heading, fits, records))
        if self.meter and not result.cost:
            self._extract(method)
            cost = self.meter.measure(method, self.pairs_for(method))
            result = result.model_copy(update={"cost": cost})
        method.end_run()
        return result

    def _fits(self, method: Method) -> list[Fit]:
        pairs = self.pairs_for(method)
        sees_target = "target view" in method.needs or (pairs and not pairs.outside)
        return self.plan.fits_by_target if sees_target else self.plan.fits

    def _extract(self, method: Method) -> None:
        fits = self._fits(method)
        clips = self.clips.training_clips(sorted({i for fit in fits for i in fit.train}))
        others = {i for fit in fits for i in fit.test}
        others |= {i for fit in fits for i in fit.target if "target view" in method.needs}
        clips += self.clips.test_clips(sorted(others))
        try:
            for feature in method.features:
                extract_feature(feature, clips, self.workers)
        except InputError as error:
            raise _DataError(error) from None
        pairs = (pair for fit in fits for pair in self.clips.pairs(fit, self.pairs_for(method)))
        paired = list(dict.fromkeys(clip for pair in pairs for clip in pair))
        for feature in method.pair_features:
            extract_feature(feature, paired, self.workers)

    def _fit(self, method: Method, fit: Fit) -> FitRecord:
        training = self.clips.training(method, fit, self.pairs_for(method))
        started = time.perf_counter()
        chosen = method.fit(training)
        labels, scores = self.clips.predict(method.predict, fit.test, training, method)
        return FitRecord(
            predictions=tuple(labels.tolist()),
            scores="" if scores is None else packed(scores),
            chosen=chosen,
            seconds=time.perf_counter() - started,
            files=method.files_read(),
        )

    @cached_property
    def _mocap(self) -> MotionSource | None:
        return self._given_mocap or (find_source() if cmu.archive_path().exists() else None)

    @cached_property
    def _pairs(self) -> PairSupply:
        return supply_pairs(self._stereo, self.plan, self._mocap, self.workers)

    @cached_property
    def _still(self) -> list[str]:
        used = sorted({i for fit in self.plan.fits for i in fit.train + fit.test})
        clips = zip(used, self.clips.test_clips(used), strict=True)
        still = [
            self.data.infos[i].id
            for i, clip in clips
            if "tracks" in clip.parts and not clip.tracks()
        ]
        if still:
            log.info("%d clips have no tracks; they count in the score", len(still))
        return still


def _described(heading: Result, method: Method, pairs: PairSupply | None) -> Result:
    settings = method.settings.model_dump(mode="json")
    changed = {key: settings.get(key, value) for key, value in heading.changed_settings.items()}
    facts: dict[str, Any] = {
        "code": method.code_fingerprint(),
        "weights": method.weights_fingerprint,
        "source": method.source,
        "method_settings": {**settings, **changed, **method.facts},
        "changed_settings": changed,
        "features": {feature.kind: feature.model_dump(mode="json") for feature in method.features},
    }
    if pairs:
        facts["needs"] = tuple(pairs.kind if need == "pairs" else need for need in method.needs)
        facts["method_settings"] |= {"pairs": pairs.name, "pair_videos": pairs.contents}
    declared = method.entry.pretraining
    learnt_from = pairs.name if pairs and pairs.outside and declared.parts else method.pretraining
    facts["pretraining"] = declared.told(learnt_from)
    described = heading.model_copy(update=facts)
    return described.model_copy(update={"run": fingerprint(described, code_fingerprint())})


def _weights(method: Method, records: list[FitRecord]) -> str:
    """With the files that it read in any fit, wherever they lie."""
    files = sorted({contents for record in records for contents in record.files.values()})
    return fingerprint(method.weights_fingerprint, files) if files else method.weights_fingerprint
