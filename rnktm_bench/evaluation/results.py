"""Result files. They hold predictions; every score is computed from those."""

import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import fingerprint, write_document
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.data.summary import ClipInfo, DataSummary
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.cells import Cell, fold_numbers, narrowed
from rnktm_bench.evaluation.statistics import Tally
from rnktm_bench.evaluation.upgrade import upgraded_result
from rnktm_bench.methods.settings import as_typed

SUFFIX = ".result.json"

_CIRCUMSTANCES = {"run", "seconds", "workers", "cost", "versions", "command", "source", "checksum"}
_CIRCUMSTANCES |= {"class_scores"}  # whose last bits vary with the processor
_LONGEST_SETTING = 40  # characters, in a row's name


class CellResult(Cell):
    """A cell with what a method made of it."""

    predictions: tuple[int, ...] = ()  # for its test clips, in the order of `Result.clips`
    chosen: tuple[dict[str, Any], ...] = ()  # what the method selected in each fold


class Cost(Record):
    """The paper's Table 7, on the first cell and fold. Times include extracting features."""

    add_class_seconds: float
    added_clips: int
    test_seconds: float
    tested_clips: int
    model_bytes: int | None  # None if some of it could not be seen
    workers: int


class Result(Document):
    """One method on one protocol with one seed, as `evaluate` and `load_results` give it.

    Attributes
    ----------
    method, name : str
        The method, and the same with its changed settings.
    status : {"finished", "skipped", "failed"}
        Only a finished one has scores; for the others, `reason` says why not.
    protocol : Protocol
        What was trained on and tested.
    seed : int
        Of the run.
    data : DataSummary
        Its `classes`, `subjects`, `views`, and `origin`: "real" or "synthetic".
    clips : tuple of ClipInfo
        Each one's `id`, `label`, `view` and `subject`.
    cells : dict
        By name, such as "0|1": the `predictions` for the clips that `tested` lists, and what the
        method has `chosen` in each fold.
    method_settings, changed_settings : dict
        All that decided the result besides code and weights, and what differs from the defaults.
    command : tuple of str
        The arguments of `rnktm-bench` that would make it again, if any would.

    Examples
    --------
    >>> result = load_results("results")[0]
    >>> result.name, result.scores()["0|1"].shape[1]
    ('dt', 11)
    """

    format: str = "rnktm-bench result"
    format_version: int = 3
    sealed_from: ClassVar[float] = 2
    protocol: Protocol
    method: str
    status: Literal["finished", "skipped", "failed"] = "finished"
    reason: str = ""
    needs: tuple[str, ...] = ()
    pretraining: str = ""
    source: str = ""  # where the code of someone else's method is
    code: str = ""  # a fingerprint of the code that the method runs
    weights: str = ""  # and of what someone else's method loads; ours name theirs in the settings
    method_settings: dict[str, Any] = {}
    changed_settings: dict[str, Any] = {}
    features: dict[str, dict[str, Any]] = {}  # the settings of each that it read from video
    seed: int
    data: DataSummary
    versions: dict[str, str]
    run: str = ""  # a fingerprint of all the above and of the code
    command: tuple[str, ...] = ()
    seconds: float = 0  # fitting and predicting, without extracting features
    workers: int | None = None  # their number can change how a network's sums are rounded
    cost: Cost | None = None
    clips: tuple[ClipInfo, ...]
    test_only: tuple[int, ...] | None = None  # under a fixed split, the clips on its test side
    left_out: tuple[int, ...] = ()  # of training and test, as the dataset's own copies of others
    clips_without_tracks: tuple[str, ...] = ()
    cells: dict[str, CellResult] = Field(min_length=1)
    class_scores: dict[str, str] = Field(default={}, repr=False)  # by cell, packed

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return upgraded_result(content)

    @model_validator(mode="after")
    def _predicts_every_test_clip(self) -> Self:
        classes, subjects = range(len(self.data.classes)), set(self.data.subjects)
        if not all(clip.label in classes and clip.subject in subjects for clip in self.clips):
            raise ValueError("a clip has a class or subject that the data does not")
        if not all(index in range(len(self.clips)) for index in self.left_out):
            raise ValueError("it leaves out a clip that it does not have")
        for name, tested in self.tested().items() if self.status == "finished" else ():
            predictions = self.cells[name].predictions
            if not 0 < len(predictions) == len(tested):
                raise ValueError(f"cell {name} does not have one prediction for each test clip")
            if not all(label in classes for label in predictions):
                raise ValueError(f"cell {name} predicts a class that the data does not have")
            packed_scores = self.class_scores.get(name, "")
            if self.class_scores and len(unpacked(packed_scores, len(classes))) != len(tested):
                raise ValueError(f"cell {name} does not have scores for each test clip")
        return self

    @property
    def name(self) -> str:
        """The method with its changed settings, such as "dt (c_grid=10)"."""
        return row_name(self.method, self.changed_settings)

    def scores(self) -> dict[str, np.ndarray]:
        """The method's score for each class, in the order of `data.classes`.

        Returns
        -------
        dict of ndarray of shape (test clips, classes), float32
            By cell, with rows as `tested` lists them, and NaN for a class that was not scored.
            It is empty if the method gave only labels.
        """
        classes = len(self.data.classes)
        return {name: unpacked(text, classes) for name, text in self.class_scores.items()}

    def tested(self) -> dict[str, list[int]]:
        """Each cell's test clips, as indices into `clips`."""
        if self.protocol.narrows_cells:
            return {name: tested for name, (_, tested) in self._narrowed().items()}
        allowed = set(range(len(self.clips)) if self.test_only is None else self.test_only)
        allowed -= set(self.left_out)
        by_view: dict[int, list[int]] = defaultdict(list)
        for index, clip in enumerate(self.clips):
            if index in allowed:
                by_view[clip.view].append(index)
        return {
            name: sorted(index for view in set(cell.targets) for index in by_view[view])
            for name, cell in self.cells.items()
        }

    def untrained_classes(self) -> list[str]:
        """Those that some fit is tested on, though none of its training clips has them."""
        untrained: set[int] = set()
        if self.protocol.narrows_cells:
            for sides in self._narrowed().values():
                trained, tested = ({self.clips[index].label for index in side} for side in sides)
                untrained |= tested - trained
            return [self.data.classes[label] for label in sorted(untrained)]
        fold_of = fold_numbers(self.protocol, self.clips, self.test_only)
        # For each view and class, the folds that its clips are in.
        folds: dict[tuple[int, int], set[int]] = defaultdict(set)
        for index in set(range(len(self.clips))) - set(self.left_out):
            folds[self.clips[index].view, self.clips[index].label].add(fold_of[index])
        for name, indices in self.tested().items():
            for label, fold in {(self.clips[index].label, fold_of[index]) for index in indices}:
                held_out = {fold} if self.protocol.separates_clips else set()
                if not any(folds[view, label] - held_out for view in self.cells[name].sources):
                    untrained.add(label)
        return [self.data.classes[label] for label in sorted(untrained)]

    def accuracies(self) -> dict[str, float]:
        """The protocol's score in each cell, such as "0|1", in percent."""
        return dict(zip(self.cells, self.tally().scores().tolist(), strict=True))

    def mean_accuracy(self) -> float:
        """The protocol's score, in percent: the mean over its cells."""
        return float(self.tally().scores().mean())

    def confusion(self) -> np.ndarray:
        """Counts (true class, predicted class) over all cells."""
        counts = np.zeros([len(self.data.classes)] * 2, int)
        for _, index, predicted in self._outcomes():
            counts[self.clips[index].label, predicted] += 1
        return counts

    def tally(self) -> Tally:
        """Which predictions are right, by subject, clip and cell, for statistics."""
        subjects = {name: number for number, name in enumerate(self.data.subjects)}
        facts = np.array([(subjects[clip.subject], clip.label) for clip in self.clips])
        cell, index, predicted = np.array(list(self._outcomes())).T
        subject, label = facts[index].T
        outcomes = np.column_stack([subject, index, cell, label, label == predicted])
        return Tally.of(outcomes, len(self.cells), self.protocol.score == "mean-per-class")

    def save(self, folder: Path) -> Path:
        """Write it, under a name with a hash of its outcome, so that it replaces no other.

        Parameters
        ----------
        folder : Path
            Where it goes. The file's path is returned.
        """
        path = unfinished_path(self, folder)
        if self.status == "finished":
            path = folder / f"{self.stem}.{outcome_hash(self.model_dump(mode='json'))}{SUFFIX}"
        write_document(path, self, indent=None)
        return path

    @property
    def stem(self) -> str:
        """How the names of its files begin."""
        method = re.sub(r"[^\w+-]+", "-", self.method, flags=re.ASCII)[:64]
        return f"{self.protocol.name}.{len(self.data.subjects)}-subjects.{method}"

    def _narrowed(self) -> dict[str, tuple[list[int], list[int]]]:
        cells = self.cells.items()
        return {name: narrowed(self.protocol, c, self.clips, self.left_out) for name, c in cells}

    def _outcomes(self) -> Iterator[tuple[int, int, int]]:
        """The cell, the clip and the label of each prediction."""
        if self.status != "finished":
            raise InputError(f"{self.method} has no score ({self.status}): {self.reason}")
        for number, (name, tested) in enumerate(self.tested().items()):
            for index, predicted in zip(tested, self.cells[name].predictions, strict=True):
                yield number, index, predicted


def unfinished_path(result: Result, folder: Path) -> Path:
    """Where a skip or a failure is recorded, until the same method and settings finish."""
    place = fingerprint(result.protocol, result.data, result.seed, *result.changed_settings.items())
    return folder / f"{result.stem}.unfinished-{place[:8]}{SUFFIX}"


def row_name(method: str, settings: Mapping[str, Any], others: Sequence[str] = ()) -> str:
    """A method's name in tables, with its changed `settings` and any `others` in brackets."""
    shown = [f"{key}={as_typed(value)[:_LONGEST_SETTING]}" for key, value in settings.items()]
    return f"{method} ({', '.join([*shown, *others])})" if shown or others else method


def packed(scores: np.ndarray) -> str:
    """Scores as base64 of little-endian float32. NTU's 7 million would be slow as JSON numbers."""
    return b64encode(scores.astype("<f4").tobytes()).decode()


def unpacked(text: str, classes: int) -> np.ndarray:
    """The scores (clips, classes) that were packed."""
    return np.frombuffer(bytearray(b64decode(text)), "<f4").reshape(-1, classes)


def outcome_hash(content: Mapping[str, Any]) -> str:
    """What the name of a finished result's file holds, given its JSON."""
    return fingerprint({k: v for k, v in content.items() if k not in _CIRCUMSTANCES})[:8]
