"""From a task's predictions, as CSV, to a result like any other."""

import logging
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from rnktm_bench import __version__
from rnktm_bench._support.tabular import inert, plain, read_table
from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.command import DataRequest, arguments
from rnktm_bench.evaluation.journal import FitRecord, outcome_of
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.results import Result
from rnktm_bench.evaluation.task import clip_ids, open_plan
from rnktm_bench.methods.lookup import require_own_name

log = logging.getLogger(__name__)

_DECLARABLE = dict.fromkeys(("test clips", "target view", "skeletons", "mocap", "stereo pairs"))
_COLUMNS = {
    "id": ("clip", "path", "file", "video"),
    "label": ("prediction", "predicted", "predictedlabel", "pred", "class", "action"),
}
_MOST_NAMED = 3


def score(
    predictions: str | Path | Sequence[str | Path],
    protocol: str | Path | Protocol,
    data: str | Path | None = None,
    *,
    method: str,
    actors: Collection[str] | str | None = None,
    pattern: str | None = None,
    fps: float | None = None,
    saw: Collection[str] = (),
    pretraining: str = "",
    source: str = "",
    seed: int = 0,
    out: str | Path | None = None,
) -> Result:
    """Score predictions for the task that `write_task` made, and mark them as external.

    Parameters
    ----------
    predictions : str, Path, or a list of them
        CSV files with the columns id and label, which together have each test clip once.
    protocol, data, actors, pattern, fps
        Those that `write_task` was given.
    method : str
        Its name in tables.
    saw : list of str, default=()
        What it used beyond its training clips: "test clips", "target view", "skeletons", "mocap"
        or "stereo pairs".
    pretraining, source : str, default=""
        What its weights were learnt from, and where its code is.
    seed : int, default=0
        The run's own. Tables average over seeds.
    out : str or Path, optional
        A folder for the result file.

    Returns
    -------
    Result
    """
    method = require_own_name(method)
    saw = sorted(set(saw))
    for sight in saw:
        choose("value of saw", sight, _DECLARABLE)
    files = [predictions] if isinstance(predictions, str | Path) else predictions
    rows = [
        (file, line, row)
        for file in files
        for line, row in read_table(Path(file), _COLUMNS, required=("id", "label"))
    ]
    request = DataRequest(find_protocol(protocol), data, actors, pattern, fps)
    plan = open_plan(request)
    tested = [clip_ids(plan, number, fit.test) for number, fit in enumerate(plan.fits)]
    wanted = {clip for ids in tested for clip in ids}
    # A task that version 1 wrote still has the clips that are left out.
    spare = {c for number in range(len(plan.fits)) for c in clip_ids(plan, number, plan.left_out)}
    rows = [row for row in rows if _clip(row[2]) not in spare]
    labels = _labels(rows, files, wanted, plan.data.summary.classes)
    heading = plan.heading(
        method=method,
        needs=("external", *saw),
        pretraining=pretraining,
        source=source,
        seed=seed,
        versions={"rnktm-bench": __version__},
        command=[
            *("score", "PREDICTIONS.csv", *request.arguments()),
            *arguments(method=method, seed=seed, pretraining=pretraining),
            *(word for sight in saw for word in arguments(saw=sight)),
        ],
    )
    records = [FitRecord(predictions=tuple(labels[clip] for clip in ids)) for ids in tested]
    outcome = {"status": "finished"} | outcome_of(heading, plan.fits, records)
    result = heading.model_copy(update=outcome)
    if out is not None:
        log.info("Wrote %s", result.save(Path(out)))
    return result


def _labels(
    rows: Sequence[tuple[str | Path, int, Mapping[str, str]]],
    files: Sequence[str | Path],
    wanted: set[str],
    classes: Sequence[str],
) -> dict[str, int]:
    """Each test clip's label, or else one line about every kind of fault."""
    numbers = {s: i for i, name in enumerate(classes) for s in (_loose(name), _loose(inert(name)))}
    numbers |= {name: i for i, name in enumerate(classes)}
    labels: dict[str, int] = {}
    faults: dict[str, list[str]] = {"unknown clip": [], "duplicate clip": [], "unknown label": []}
    for file, line, row in rows:
        clip, label = _clip(row), row["label"]
        where = f"{file}, line {line}" if len(files) > 1 else f"line {line}"
        if clip not in wanted or clip in labels:
            kind = "duplicate clip" if clip in labels else "unknown clip"
            faults[kind].append(f"{row['id'][:60]!r} ({where})")
            continue
        labels[clip] = numbers.get(label, numbers.get(_loose(label), -1))
        if labels[clip] < 0:
            faults["unknown label"].append(f"{label[:60]!r} ({where})")
    faults["missing clip"] = sorted(wanted - labels.keys())
    problems = [_listed(kind, found) for kind, found in faults.items() if found]
    if faults["unknown label"]:
        problems.append(f"the labels are {', '.join(classes)}")
    if rows and not labels:
        problems.append("were the protocol, data and actors those that `task` was given?")
    if problems:
        raise InputError(f"{', '.join(map(str, files))}: {'; '.join(problems)}")
    return labels


def _listed(kind: str, found: list[str]) -> str:
    shown = found if len(found) <= _MOST_NAMED else [*found[:_MOST_NAMED], "..."]
    return f"{len(found)} {kind}{'s' if len(found) > 1 else ''}: {', '.join(shown)}"


def _clip(row: Mapping[str, str]) -> str:
    return PureWindowsPath(row["id"]).stem.lower()


def _loose(label: str) -> str:
    return plain(label.replace("_", " ").replace("-", " "))
