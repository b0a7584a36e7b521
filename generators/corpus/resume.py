"""What every generator does so that the same command finishes a run that was stopped."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import remove_leftovers, require_same, write_document

# How a refusal to resume names the takes, whose fingerprints also cover how they were read.
TAKES = "takes (or an earlier version's reading of them)"
_VERSION = "rnktm-bench version"


def require_same_run(out: Path, stored: Any, plan: Any, inputs: Callable[[Any], dict]) -> None:
    """Refuse unless two records agree in their settings, named inputs and version."""
    earlier, now = (dict(r.settings) | inputs(r) | {_VERSION: r.version} for r in (stored, plan))
    require_same(out, earlier, now)


def write_missing[Job](
    write: Callable[[Job], None], jobs: Mapping[Path, Job], workers: int | None, description: str
) -> None:
    """Run each job whose file is not there yet."""
    missing = [job for path, job in jobs.items() if not path.exists()]
    map_processes(write, missing, workers, description)
    require_written(jobs)


def mark_complete(path: Path, record: Document) -> None:
    """Store the record of a folder whose files have all been written."""
    remove_leftovers(path.parent)  # of a cluster's workers that died
    write_document(path, record.model_copy(update={"complete": True}))
