"""The result file of a study of `kcca`. Like any other, it holds predictions and not scores."""

from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import model_validator

from rnktm_bench._support.paths import files_below
from rnktm_bench._support.records import Document, Record
from rnktm_bench._support.storage import read_document
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.results import Result
from rnktm_bench.methods.kcca.settings import KCCASettings

SUFFIX = ".study.json"


class Trial(Record):
    """What `kcca` predicted with some settings."""

    settings: KCCASettings
    run: int = 0  # which draw of the clips to enrich
    predictions: tuple[int, ...]  # of each cell in turn


class Transfer(Record):
    """Measured on aligned tracks of the pairs that CCA was not fitted to, with d = p."""

    settings: KCCASettings
    error: float
    error_without: float  # of leaving the source view's components as they are
    correlations: tuple[float, ...] = ()
    fitted_correlations: tuple[float, ...] = ()


class Study(Document):
    """All the trials so far, and the stages that are still to run."""

    format: str = "rnktm-bench study"
    format_version: int = 3
    sealed_from: ClassVar[float] = 2
    result: Result  # of `kcca` with the settings that each study varies
    base: KCCASettings
    stages_left: tuple[str, ...]
    trials: tuple[Trial, ...] = ()
    transfers: tuple[Transfer, ...] = ()

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return super().upgraded(content) | {"result": Result.upgraded(content["result"])}

    @model_validator(mode="after")
    def _trials_fit_the_protocol(self) -> Self:
        count = sum(len(cell.predictions) for cell in self.result.cells.values())
        classes = set(range(len(self.result.data.classes)))
        if any(len(t.predictions) != count or set(t.predictions) - classes for t in self.trials):
            raise ValueError("a trial does not predict one of the classes for each test clip")
        return self

    def result_of(self, trial: Trial) -> Result:
        """A trial as a result, for scoring."""
        cells = self.result.cells
        ends = pairwise(accumulate((len(cell.predictions) for cell in cells.values()), initial=0))
        own = {
            name: cell.model_copy(update={"predictions": trial.predictions[start:stop]})
            for (name, cell), (start, stop) in zip(cells.items(), ends, strict=True)
        }
        return self.result.model_copy(update={"cells": own, "class_scores": {}})


def load_studies(folder: Path) -> dict[Path, Study]:
    """The studies of a file, or of all those below a folder, by path."""
    files = [folder] if folder.is_file() else files_below(folder)
    studies = {file: read_document(file, Study) for file in files if file.name.endswith(SUFFIX)}
    if not studies:
        raise InputError(f"{folder}: no *{SUFFIX} files; `study` writes one if given --protocol")
    return studies
