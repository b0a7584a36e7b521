"""Trying a method on a few synthetic clips, to tell its author what it gets wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip, TrackedClip, VideoClip
from rnktm_bench.data.poses import Poses
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.check_clips import Example, film_examples
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.methods.base import Context, Method, Training, checked_labels, new_context
from rnktm_bench.methods.lookup import Wanted, find_method
from rnktm_bench.video.decode import Video

# They have gaps, as when a fold lacks a class.
_ACTIONS = {0: "sit-down", 2: "wave", 5: "walk"}


@dataclass(frozen=True)
class Finding:
    rule: str
    fault: str = ""  # empty if the method keeps the rule

    def __str__(self) -> str:
        return f"FAILED  {self.rule}: {self.fault}" if self.fault else f"ok      {self.rule}"


def check_method(
    method: Wanted, *, workers: int | None = None, device: str | None = None
) -> list[Finding]:
    """A finding for each rule, up to the first fault that leaves the others untestable."""
    choice, findings = find_method(method), []

    def passes(rule: str, test: Callable[[], object]) -> bool:
        try:
            test()
            findings.append(Finding(rule))
        except InputError as error:
            findings.append(Finding(rule, " ".join(str(error).split())))
        return not findings[-1].fault

    if passes("it has the interface", choice.load):
        with TemporaryDirectory() as folder:
            context = new_context(workers=workers, device=device)
            trial = _Trial(choice.load(), context, Path(folder))
            if passes("it fits, and gives a label for each clip", trial.runs):
                for rule, test in trial.rules().items():
                    passes(rule, test)
    return findings


@dataclass(frozen=True)
class _Labelled:
    clip: Clip
    label: int
    subject: str
    poses: Poses
    boxes: np.ndarray


def _labelled(example: Example, cache: Path) -> _Labelled:
    places = example.poses.places
    boxes = np.hstack([places.min(1), places.max(1)]).clip(0, 1).astype(np.float32)
    clip = VideoClip(CachedVideo(Video(example.video), cache))
    return _Labelled(clip, example.label, example.subject, example.poses, boxes)


class _Trial:
    def __init__(self, kind: type[Method], context: Context, folder: Path) -> None:
        mocap = builtin_source(1, 1) if "mocap" in kind.needs else None
        self.kind, self.context = kind, replace(context, mocap=mocap)
        self.source, self.target, self.others, self.odd = (
            [_labelled(example, folder) for example in group]
            for group in film_examples(_ACTIONS, folder)
        )
        self.tested = [example.clip for example in self.others]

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
        self.method = self.kind(self.context)
        self.method.fit(self._training(self.source, self.target))
        self.first = self._predict(self.tested)

    def gives_training_labels(self) -> None:
        if strange := {*self.first, *self._predict([s.clip for s in self.source])} - {*_ACTIONS}:
            raise InputError(
                f"it predicted {min(strange)} after training on the labels {list(_ACTIONS)}; "
                "labels may have gaps, so map an argmax back through np.unique(training.labels)"
            )

    def learns(self) -> None:
        predicted = self._predict([example.clip for example in self.source])
        right = np.equal(predicted, [example.label for example in self.source]).sum()
        if right <= len(predicted) / 2:
            raise InputError(f"it labels only {right} of its {len(predicted)} training clips right")

    def judges_clips_alone(self) -> None:
        if [self._predict([clip])[0] for clip in self.tested] != self.first:
            raise InputError(
                "a clip's label depends on the other test clips or on chance; use no statistics "
                "of the test set, and put a network in eval mode"
            )

    def copes(self) -> None:
        self._predict([example.clip for example in self.odd])
        self.method.fit(self._training(self.source + self.odd, self.target + self.odd))

    def starts_afresh(self) -> None:
        other = dict(zip(_ACTIONS, np.roll(list(_ACTIONS), 1), strict=True))
        mislabelled = [replace(example, label=other[example.label]) for example in self.others]
        self.method.fit(self._training(mislabelled, mislabelled))
        self.method.fit(self._training(self.source, self.target))
        if self._predict(self.tested) != self.first:
            raise InputError(
                "the same training gave other predictions after another fit; keep nothing that is "
                "learnt in the class or the module, and seed your generators from context.seed"
            )

    def declares_video(self) -> None:
        if "video" in self.kind.needs:
            return
        source, target = (
            [replace(s, clip=TrackedClip(s.clip.tracks, s.clip.seconds)) for s in examples]
            for examples in (self.source, self.target)
        )
        self.method = self.kind(replace(self.context, has_video=False))
        self.method.fit(self._training(source, target))
        self._predict([example.clip for example in target])

    def _training(self, source: list[_Labelled], target: list[_Labelled]) -> Training:
        needs = self.kind.needs
        return Training(
            [example.clip for example in source],
            np.array([example.label for example in source]),
            np.array([example.subject for example in source]),
            [example.clip for example in target if "target view" in needs],
            [example.poses for example in source if "skeletons" in needs],
            [example.boxes for example in source if "boxes" in needs],
            [(a.clip, b.clip) for a, b in zip(source, target, strict=True) if "pairs" in needs],
        )

    def _predict(self, clips: Sequence[Clip]) -> list[int]:
        return checked_labels(self.method.predict(clips), len(clips), max(_ACTIONS) + 1)
