"""Result files. They hold predictions; every score is computed from those."""

from pathlib import Path
from typing import Any, Self

from pydantic import model_validator

from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.protocols import Protocol
from rnktm_bench.features.profile import VideoProfile
from rnktm_bench.loaders.clips import ClipInfo, DataSummary
from rnktm_bench.paths import files_below
from rnktm_bench.records import Document, Record
from rnktm_bench.storage import fingerprint, read_document, write_document

_SUFFIX = ".result.json"


class CellResult(Record):
    predictions: tuple[int, ...]  # for the target view's clips, in the order of `Result.clips`
    chosen: tuple[dict[str, Any], ...]  # what the method selected in each fold


class Result(Document):
    """One method on one protocol with one seed."""

    format: str = "rnktm-bench result"
    format_version: int = 1
    protocol: Protocol
    method: str
    method_settings: dict[str, Any]
    seed: int
    data: DataSummary
    profile: VideoProfile | None  # None where the data is tracks, not video
    versions: dict[str, str]
    seconds: float  # fitting and predicting, without tracking
    clips: tuple[ClipInfo, ...]
    clips_without_tracks: tuple[str, ...]
    cells: dict[str, CellResult]

    @model_validator(mode="after")
    def _predicts_every_test_clip(self) -> Self:
        for cell in self.protocol.cells:
            found = self.cells.get(str(cell))
            if not found or not 0 < len(found.predictions) == len(self._truth(cell.target)):
                raise ValueError(f"cell {cell} does not have one prediction for each test clip")
        return self

    def accuracies(self) -> dict[str, float]:
        """Percent correct in each cell, such as "0|1"."""
        scores = {}
        for cell in self.protocol.cells:
            truth, predictions = self._truth(cell.target), self.cells[str(cell)].predictions
            scores[str(cell)] = 100 * sum(map(int.__eq__, truth, predictions)) / len(truth)
        return scores

    def mean_accuracy(self) -> float:
        return sum(self.accuracies().values()) / len(self.protocol.cells)

    def save(self, folder: Path) -> Path:
        """The name holds a hash of the run, so only the same run ever replaces a file."""
        run = self.model_dump(exclude={"seconds", "versions"}, mode="json")
        name = f"{self.protocol.name}.{len(self.data.subjects)}-actors.{self.method}"
        path = folder / f"{name}.{fingerprint(run)[:8]}{_SUFFIX}"
        write_document(path, self, indent=None)
        return path

    def _truth(self, view: int) -> list[int]:
        return [clip.label for clip in self.clips if clip.view == view]


def load_results(path: str | Path) -> list[Result]:
    """One result file, or all of them below a folder."""
    path = Path(path)
    files = [path] if path.is_file() else [f for f in files_below(path) if f.name.endswith(_SUFFIX)]
    if not files:
        raise InputError(f"{path}: no *{_SUFFIX} files; `rnktm-bench evaluate` writes them")
    return [read_document(file, Result) for file in files]
