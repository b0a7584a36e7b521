"""Reading result files, and refusing any that was edited after it was written."""

import re
from collections.abc import Sequence
from pathlib import Path

from rnktm_bench._support.paths import files_below
from rnktm_bench._support.storage import as_document, read_json
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.results import SUFFIX, Result, outcome_hash


def load_results(path: str | Path | Sequence[str | Path]) -> list[Result]:
    """Read result files of any version, refusing one that was edited.

    Parameters
    ----------
    path : str, Path, or a list of them
        Files, or folders that are searched at any depth for `*.result.json`.

    Returns
    -------
    list of Result
    """
    return list(read_results(path).values())


def read_results(paths: str | Path | Sequence[str | Path]) -> dict[Path, Result]:
    """The same, by file."""
    results: dict[Path, Result] = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if path.is_file():
            files = [path]
        else:
            files = [file for file in files_below(path) if file.name.endswith(SUFFIX)]
        if not files:
            raise InputError(f"{path}: no *{SUFFIX} files; `rnktm-bench evaluate` writes them")
        results |= {file: read_result(file) for file in files}
    firsts: dict[str, Path] = {}
    for file, result in results.items():  # a run's fingerprint covers its seed
        first = firsts.setdefault(result.run, file)
        if result.run and result.seed != results[first].seed:
            raise InputError(f"{file}: the run of {first} with another seed, so one was edited")
    return results


def read_result(path: Path) -> Result:
    """That of one file."""
    content = read_json(path)
    result = as_document(content, path, Result)
    if result.status == "finished" and (expected := outcome_hash(content)) not in path.name:
        if re.search(rf"\.[0-9a-f]{{8}}{re.escape(SUFFIX)}$", path.name):
            raise InputError(f"{path}: edited, as its contents do not give the hash in its name")
        if content["format_version"] < Result.sealed_from:
            raise InputError(
                f"{path}: edited or renamed, and version 1 has its only checksum in its name; "
                f"if it was just renamed, it was {result.stem}.{expected}{SUFFIX}"
            )
    return result
