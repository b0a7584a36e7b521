"""Result files. They hold predictions; every score is computed from those."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.protocols import Protocol
from rnktm_bench.evaluation.statistics import Tally
from rnktm_bench.loaders.clips import ClipInfo, DataSummary
from rnktm_bench.paths import files_below
from rnktm_bench.records import Document, Record
from rnktm_bench.storage import fingerprint, read_document, write_document

SUFFIX = ".result.json"

_CIRCUMSTANCES = {"run", "seconds", "workers", "cost", "versions", "command", "source"}


class Cell(Record):
    """Train on the source views, test on the target views."""

    sources: tuple[int, ...] = Field(min_length=1)
    targets: tuple[int, ...] = Field(min_length=1)


class CellResult(Cell):
    predictions: tuple[int, ...] = ()  # for its test clips, in the order of `Result.clips`
    chosen: tuple[dict[str, Any], ...] = ()  # what the method selected in each fold


class Cost(Record):
    """The paper's Table 7, on the first cell and fold. Times include extracting features."""

    add_class_seconds: float
    added_clips: int
    test_seconds: float
    tested_clips: int
    model_bytes: int
    workers: int


class Result(Document):
    """One method on one protocol with one seed."""

    format: str = "rnktm-bench result"
    format_version: int = 1
    protocol: Protocol
    method: str
    status: Literal["finished", "skipped", "failed"] = "finished"
    reason: str = ""  # why it did not finish
    needs: tuple[str, ...] = ()
    pretraining: str = ""
    source: str = ""  # where the code of someone else's method is
    method_settings: dict[str, Any] = {}
    features: dict[str, dict[str, Any]] = {}  # the settings of each that it read from video
    seed: int
    data: DataSummary
    versions: dict[str, str]
    run: str = ""  # a fingerprint of all the above and of the code
    command: tuple[str, ...] = ()  # the arguments of rnktm-bench that would make it again
    seconds: float = 0  # fitting and predicting, without extracting features
    workers: int | None = None  # their number can change how a network's sums are rounded
    cost: Cost | None = None
    clips: tuple[ClipInfo, ...]
    test_only: tuple[int, ...] | None = None  # under a fixed split, the clips on its test side
    clips_without_tracks: tuple[str, ...] = ()
    cells: dict[str, CellResult] = Field(min_length=1)

    @model_validator(mode="after")
    def _predicts_every_test_clip(self) -> Self:
        classes, subjects = range(len(self.data.classes)), set(self.data.subjects)
        if not all(clip.label in classes and clip.subject in subjects for clip in self.clips):
            raise ValueError("a clip has a class or subject that the data does not")
        for name, tested in self.tested().items() if self.status == "finished" else ():
            predictions = self.cells[name].predictions
            if not 0 < len(predictions) == len(tested):
                raise ValueError(f"cell {name} does not have one prediction for each test clip")
            if not all(label in classes for label in predictions):
                raise ValueError(f"cell {name} predicts a class that the data does not have")
        return self

    def tested(self) -> dict[str, list[int]]:
        """Each cell's test clips, as indices into `clips`."""
        allowed = range(len(self.clips)) if self.test_only is None else set(self.test_only)
        by_view: dict[int, list[int]] = defaultdict(list)
        for index, clip in enumerate(self.clips):
            by_view[clip.view] += [index] * (index in allowed)
        return {
            name: sorted(index for view in set(cell.targets) for index in by_view[view])
            for name, cell in self.cells.items()
        }

    def accuracies(self) -> dict[str, float]:
        """The protocol's score in each cell, such as "0|1", in percent."""
        return dict(zip(self.cells, self.tally().scores().tolist(), strict=True))

    def mean_accuracy(self) -> float:
        return float(self.tally().scores().mean())

    def confusion(self) -> np.ndarray:
        """Counts (true class, predicted class) over all cells."""
        counts = np.zeros([len(self.data.classes)] * 2, int)
        for _, clip, predicted in self._outcomes():
            counts[clip.label, predicted] += 1
        return counts

    def tally(self) -> Tally:
        subjects = {name: number for number, name in enumerate(self.data.subjects)}
        rows = [
            (subjects[c.subject], cell, c.label, c.label == p) for cell, c, p in self._outcomes()
        ]
        by_class = self.protocol.score == "mean-per-class"
        return Tally.of(np.array(rows), len(subjects), len(self.cells), by_class)

    def save(self, folder: Path) -> Path:
        """The name holds a hash of the outcome, so only the same outcome ever replaces a file."""
        path = self.unfinished_path(folder)
        if self.status == "finished":
            outcome = self.model_dump(exclude=_CIRCUMSTANCES, mode="json")
            path = folder / f"{self.stem}.{fingerprint(outcome)[:8]}{SUFFIX}"
        write_document(path, self, indent=None)
        return path

    def unfinished_path(self, folder: Path) -> Path:
        place = fingerprint(self.protocol, self.data, self.seed)[:8]
        return folder / f"{self.stem}.unfinished-{place}{SUFFIX}"

    @property
    def stem(self) -> str:
        method = re.sub(r"[^\w+-]+", "-", self.method, flags=re.ASCII)[:64]
        return f"{self.protocol.name}.{len(self.data.subjects)}-subjects.{method}"

    def _outcomes(self) -> Iterator[tuple[int, ClipInfo, int]]:
        if self.status != "finished":
            raise InputError(f"{self.method} has no score ({self.status}): {self.reason}")
        for number, (name, tested) in enumerate(self.tested().items()):
            for index, predicted in zip(tested, self.cells[name].predictions, strict=True):
                yield number, self.clips[index], predicted


def load_results(path: str | Path) -> list[Result]:
    """One result file, or all of them below a folder."""
    return list(read_results(path).values())


def read_results(path: str | Path) -> dict[Path, Result]:
    path = Path(path)
    files = [path] if path.is_file() else [f for f in files_below(path) if f.name.endswith(SUFFIX)]
    if not files:
        raise InputError(f"{path}: no *{SUFFIX} files; `rnktm-bench evaluate` writes them")
    return {file: read_document(file, Result) for file in files}
