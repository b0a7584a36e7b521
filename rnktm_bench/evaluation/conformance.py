"""Trying a method on a few synthetic clips, to tell its author what it gets wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip
from rnktm_bench.data.protocol import PICTURES, Part
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.check_clips import Example, film_examples
from rnktm_bench.evaluation.supply import annotations_for
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.methods.base import Context, Training, checked_prediction, new_context
from rnktm_bench.methods.choice import Choice
from rnktm_bench.methods.lookup import Wanted, find_methods
from rnktm_bench.methods.settings import Settings
from rnktm_bench.video.decode import Video

_TRACKS: tuple[Part, ...] = ("tracks",)
_CLASSES = ("sit-down", "kick", "wave", "punch", "pick-up", "walk")
# Labels have gaps, as when a fold lacks a class.
_ACTIONS = {label: _CLASSES[label] for label in (0, 2, 5)}


@dataclass(frozen=True)
class Finding:
    """How a method fares with one rule."""

    rule: str
    fault: str = ""  # empty if the method keeps the rule

    def __str__(self) -> str:
        return f"FAILED  {self.rule}: {self.fault}" if self.fault else f"ok      {self.rule}"


def check_method(
    method: Wanted,
    *,
    settings: Settings = None,
    workers: int | None = None,
    device: str | None = None,
) -> list[Finding]:
    """Try a method on a few synthetic clips, for a few seconds.

    Parameters
    ----------
    method, settings, workers, device
        As for `evaluate`, with one method.

    Returns
    -------
    list of Finding
        Each has a `rule`, and a `fault` that is empty if the method keeps it. They end at the
        first fault that leaves the other rules untestable.
    """
    (choice, *others), findings = find_methods([method], settings), []
    if others:
        raise InputError(f"check takes one method, not {method!r}")

    def passes(rule: str, test: Callable[[], object]) -> bool:
        try:
            test()
            findings.append(Finding(rule))
        except InputError as error:
            findings.append(Finding(rule, " ".join(str(error).split())))
        return not findings[-1].fault

    if passes("it has the interface", choice.entry):
        with TemporaryDirectory() as folder:
            context = new_context(workers=workers, device=device)
            trial = _Trial(choice, context, Path(folder))
            if passes("it fits, and gives a label for each clip", trial.runs):
                for rule, test in trial.rules().items():
                    passes(rule, test)
    return findings


class _Trial:
    def __init__(self, choice: Choice, context: Context, folder: Path) -> None:
        self.choice, self.needs, self.cache = choice, choice.entry().needs, folder
        mocap = builtin_source(1, 1) if "mocap" in self.needs else None
        self.context, self.clips = replace(context, mocap=mocap), dict[Path, Clip]()
        self.source, self.target, self.tested, self.odd = film_examples(_ACTIONS, folder)

    def rules(self) -> dict[str, Callable[[], None]]:
        return {
            "it gives the training labels": self.gives_training_labels,
            "it learns": self.learns,
            "it judges each test clip alone": self.judges_clips_alone,
            "it copes with still, short and odd-sized clips": self.copes,
            "each fit starts afresh and repeats": self.starts_afresh,
            "it declares whether it needs video": self.declares_video,
        }

    def runs(self) -> None:
        self.method = self.choice.start(self.context)
        self._fit(self.source, self.target)
        self.first = self._predict(self.tested)

    def gives_training_labels(self) -> None:
        if strange := {*self.first, *self._predict(self.source)} - {*_ACTIONS}:
            raise InputError(
                f"it predicted {min(strange)} after training on the labels {list(_ACTIONS)}; "
                "labels may have gaps, so map an argmax back through np.unique(training.labels)"
            )

    def learns(self) -> None:
        predicted = self._predict(self.source)
        right = np.equal(predicted, [example.label for example in self.source]).sum()
        if right <= len(predicted) / 2:
            raise InputError(f"it labels only {right} of its {len(predicted)} training clips right")

    def judges_clips_alone(self) -> None:
        if [self._predict([example])[0] for example in self.tested] != self.first:
            raise InputError(
                "a clip's label depends on the other test clips or on chance; use no statistics "
                "of the test set, and put a network in eval mode"
            )

    def copes(self) -> None:
        self._predict(self.odd)
        self._fit(self.source + self.odd, self.target + self.odd)

    def starts_afresh(self) -> None:
        other = dict(zip(_ACTIONS, np.roll(list(_ACTIONS), 1), strict=True))
        mislabelled = [replace(example, label=other[example.label]) for example in self.tested]
        self._fit(mislabelled, mislabelled)
        self._fit(self.source, self.target)
        if self._predict(self.tested) != self.first:
            raise InputError(
                "the same training gave other predictions after another fit; keep nothing that is "
                "learnt in the class or the module, and seed your generators from context.seed"
            )

    def declares_video(self) -> None:
        if "video" not in self.needs:
            self.context, self.clips = replace(self.context, has_video=False), {}
            self.runs()

    def _fit(self, source: list[Example], target: list[Example]) -> None:
        first, second = self._clips(source), self._clips(target)
        self.training = Training(
            first,
            labels=np.array([example.label for example in source]),
            subjects=np.array([example.subject for example in source]),
            views=np.zeros(len(source), int),
            classes=_CLASSES,
            target_clips=second if "target view" in self.needs else (),
            pairs=list(zip(first, second, strict=True)) if "pairs" in self.needs else (),
        )
        self.method.fit(self.training)

    def _predict(self, examples: list[Example]) -> list[int]:
        predicted = self.method.predict(self._clips(examples))
        return checked_prediction(predicted, len(examples), self.training)[0].tolist()

    def _clips(self, examples: list[Example]) -> list[Clip]:
        """The same objects in every fit, as in a run."""
        parts = annotations_for(self.needs).union(PICTURES if self.context.has_video else _TRACKS)
        for example in (example for example in examples if example.video not in self.clips):
            places, video = example.poses.places, CachedVideo(Video(example.video), self.cache)
            boxes = np.hstack([places.min(1), places.max(1)]).clip(0, 1).astype(np.float32)
            self.clips[example.video] = Clip(video, parts, example.poses, boxes)
        return [self.clips[example.video] for example in examples]
