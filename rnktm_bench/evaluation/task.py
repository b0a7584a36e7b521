"""A protocol's clips as files with nothing in their names, for a method in another framework."""

import csv
import shutil
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from rnktm_bench._support.parallel import worker_count
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import atomic_folder, fingerprint, write_document
from rnktm_bench._support.tabular import inert
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.protocol import PICTURES, Protocol
from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.open_data import open_data
from rnktm_bench.evaluation.plan import Plan
from rnktm_bench.evaluation.protocols import find_protocol


class TaskRecord(Document):
    """What `task.json` holds."""

    format: str = "rnktm-bench task"
    format_version: int = 1
    protocol: str
    origin: str
    classes: tuple[str, ...]  # as train.csv spells them
    fits: tuple[str, ...]
    mirror: bool  # whether the protocol trains on mirror images too
    fps: float  # of frame folders and tracks


def write_task(
    protocol: str | Path | Protocol,
    data: str | Path | None = None,
    *,
    out: str | Path,
    actors: Collection[str] | str | None = None,
    pattern: str | None = None,
    fps: float | None = None,
) -> list[Path]:
    """Write a protocol's clips under opaque ids, for a method in another framework.

    Parameters
    ----------
    protocol, data, actors, pattern, fps
        As for `evaluate`. Give `score` the same.
    out : str or Path
        A new folder.

    Returns
    -------
    list of Path
        A folder for each fit, with train.csv, test.csv and their clips.
    """
    plan = open_plan(DataRequest(find_protocol(protocol), data, actors, pattern, fps))
    source, classes = plan.data, tuple(map(inert, plan.data.summary.classes))
    names = [f"fit-{number + 1:0{len(str(len(plan.fits)))}}" for number in range(len(plan.fits))]
    sides = [
        (clip_ids(plan, number, fit.train), clip_ids(plan, number, fit.test))
        for number, fit in enumerate(plan.fits)
    ]
    # In the order of their ids, since the order in which files are made can be read back.
    jobs = sorted(
        (clip, name, index)
        for name, (trained, tested) in zip(names, sides, strict=True)
        for clip, index in (trained | tested).items()
    )
    with atomic_folder(Path(out)) as folder:
        for name in names:
            (folder / name / "clips").mkdir(parents=True)
        stems = [(index, folder / name / "clips" / clip) for clip, name, index in jobs]
        firsts: dict[int, Path] = {}
        for index, stem in stems:
            firsts.setdefault(index, stem)
        with thread_mapper(worker_count(None)) as mapper:
            paths = mapper(lambda first: source.save(*first), firsts.items())
            paths = with_progress(paths, "Writing clips", len(firsts))
            saved = dict(zip(firsts, paths, strict=True))
        for index, stem in stems:
            if stem != firsts[index]:
                _link(saved[index], stem.with_suffix(saved[index].suffix))
        for name, both in zip(names, sides, strict=True):
            train, test = (
                sorted((c, f"clips/{c}{saved[i].suffix}", source.infos[i]) for c, i in ids.items())
                for ids in both
            )
            rows = [(*r, classes[info.label], info.view, inert(info.subject)) for *r, info in train]
            _write(folder / name / "train.csv", "id path label view subject", rows)
            _write(folder / name / "test.csv", "id path", [row[:2] for row in test])
        record = TaskRecord(
            protocol=plan.protocol.name,
            origin=source.summary.origin,
            classes=classes,
            fits=tuple(names),
            mirror=plan.protocol.mirror,
            fps=source.fps,
        )
        write_document(folder / "task.json", record)
    return [Path(out) / name for name in names]


def open_plan(request: DataRequest) -> Plan:
    """The fits of a task, which `write_task` and `score` must agree on."""
    if (protocol := request.protocol).test_clips_have != PICTURES:
        raise InputError(f"{protocol.name}: a task holds only videos or tracks, so no other parts")
    return Plan(protocol, open_data(request, worker_count(None)))


def clip_ids(plan: Plan, fit: int, indices: Iterable[int]) -> dict[str, int]:
    """A clip has another id in each fit, as one fit trains on what the next one tests.

    The letter in front keeps a spreadsheet from reading an id as a number.
    """
    key = fingerprint(plan.protocol.name, plan.data.summary.fingerprint, fit)
    return {f"c{fingerprint(f'{key} {index}'.encode())}": index for index in indices}


def _link(original: str | Path, link: str | Path) -> None:
    if Path(original).is_dir():
        shutil.copytree(original, link, copy_function=_link)
        return
    try:
        Path(link).hardlink_to(original)
    except OSError:  # as on exFAT
        shutil.copyfile(original, link)


def _write(path: Path, header: str, rows: Sequence[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])
