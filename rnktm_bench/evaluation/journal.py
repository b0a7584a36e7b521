"""What a results folder already holds of a run: all of it, or some of its fits."""

import shutil
from collections import defaultdict
from contextlib import suppress
from functools import cache
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np

import rnktm_bench
from rnktm_bench import generators, loaders
from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import fingerprint, read_document, write_document
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.plan import Fit
from rnktm_bench.evaluation.result_files import read_result
from rnktm_bench.evaluation.results import SUFFIX, Result, packed, unfinished_path, unpacked
from rnktm_bench.methods.own.files_read import are_unchanged


class FitRecord(Document):
    """What one fit predicted for its test clips."""

    format: str = "rnktm-bench fit"
    format_version: int = 2
    predictions: tuple[int, ...]
    scores: str = ""  # packed
    chosen: dict[str, Any] = {}
    seconds: float = 0
    files: dict[str, str] = {}  # that the method had read by then: each path and its fingerprint


class Journal:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None, heading: Result) -> None:
        self.folder, self.heading = folder, heading
        self._fits = folder and folder / f".unfinished-{heading.run}"

    def finished(self) -> Result | None:
        """The result of this very run, if the folder has it."""
        pattern = f"{escape(self.heading.stem)}.*{SUFFIX}"
        for path in sorted(self.folder.glob(pattern)) if self.folder else ():
            with suppress(InputError):  # the run is made again, and replaces a damaged file
                stored = read_result(path)
                if stored.status == "finished" and stored.run == self.heading.run:
                    return stored
        return None

    def recall(self, number: int) -> FitRecord | None:
        """A fit of this run, unless a file that it read has changed since."""
        with suppress(OSError, InputError):
            record = read_document(self._fits / f"{number}.json", FitRecord) if self._fits else None
            return record if record and are_unchanged(record.files) else None
        return None

    def keep(self, number: int, record: FitRecord) -> FitRecord:
        """Save a fit, and return it."""
        if self._fits:
            with suppress(FileNotFoundError):  # a run of the same has just ended and cleared up
                write_document(self._fits / f"{number}.json", record, indent=None)
        return record

    def close(self, result: Result) -> Path | None:
        """Save the result, and clear its fits away if it is finished."""
        if not (self.folder and self._fits):
            return None
        path = result.save(self.folder)
        if result.status == "finished":
            unfinished_path(result, self.folder).unlink(missing_ok=True)
            shutil.rmtree(self._fits, ignore_errors=True)
        return path


def outcome_of(heading: Result, fits: list[Fit], records: list[FitRecord]) -> dict[str, Any]:
    """The `cells` and `class_scores` of a result, from the record of each fit."""
    groups = defaultdict(list)
    for fit, record in zip(fits, records, strict=True):
        groups[fit.cells].append((fit, record))
    cells, class_scores, tested = dict(heading.cells), {}, heading.tested()
    has_scores = all(record.scores for record in records)
    for names, group in groups.items():
        rows = {clip: row for row, clip in enumerate(i for fit, _ in group for i in fit.test)}
        labels = [label for _, record in group for label in record.predictions]
        scores = np.vstack([unpacked(r.scores, len(heading.data.classes)) for _, r in group])
        chosen = tuple(record.chosen for _, record in group)
        for name in names:
            own = [rows[clip] for clip in tested[name]]
            outcome = {"predictions": tuple(labels[row] for row in own), "chosen": chosen}
            cells[name] = cells[name].model_copy(update=outcome)
            if has_scores:
                class_scores[name] = packed(scores[own])
    return {"cells": cells, "class_scores": class_scores}


@cache
def code_fingerprint() -> str:
    """Of this package, so that an edit forces a new run."""
    folders = [Path(str(package.__file__)).parent for package in (rnktm_bench, generators, loaders)]
    return fingerprint(
        *sorted({f.read_bytes() for folder in folders for f in folder.rglob("*.py")})
    )
