"""The paper's Tables 1 to 7, with intervals and paired comparisons, computed from result files."""

import csv
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

import numpy as np

from rnktm_bench._support.paths import ASSETS
from rnktm_bench.errors import choose
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.statistics import (
    FEWEST_SUBJECTS,
    LEVEL,
    difference_interval,
    interval,
    p_values,
)
from rnktm_bench.reports.standings import Ranking, Submission

Value = float | str | None
Quoted = Mapping[str, Mapping[str, float]]  # by method, then by column

_PAPER = "Rahmani, Mian and Shah (arXiv:1602.00828), on the whole original dataset"
_COSTS = ("add a class (s)", "test (s)", "size (MB)")
_OTHER_COPY = "(other copy): its files have the same clips and frame counts, but other bytes."
NEEDS = {
    "external": "its predictions were made outside this toolkit, so what it saw is as declared",
    "test clips": "it also learnt from the test clips, without their labels",
    "target view": "it also saw unlabelled clips of the target view",
    "skeletons": "it trained on skeletons",
    "keypoints": "it trained on keypoints",
    "boxes": "it trained on boxes, drawn from motion where the dataset has none",
    "mocap": "it searched motion capture for each training clip",
    "rendered pairs": "it also saw rendered stereo videos",
    "stereo pairs": "it also saw stereo videos from outside the dataset",
    "target-camera pairs": "it also saw performances that are not tested, from the target camera",
}


@dataclass(frozen=True)
class Column:
    """Its heading, which of its figures is best, and their digits after the point."""

    name: str
    best: Literal["highest", "lowest"] | None = "highest"
    digits: int = 1


@dataclass(frozen=True)
class Row:
    """A value for each column."""

    name: str
    values: Sequence[Value]
    marks: Sequence[str] = ()  # what a reader must know even where the format has no caption
    reason: str = ""  # why it has no figures

    @property
    def competes(self) -> bool:
        """Whether it can be the best: it was measured, and not quoted."""
        return not self.reason and "quoted" not in self.marks


@dataclass(frozen=True)
class Table:
    """In no format yet."""

    caption: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    corner: str = "method"  # what the rows are
    about: str = ""  # the caption, less the protocol and the data


class Tables:
    """Each public method gives one layout, or None if it does not apply to this ranking."""

    def __init__(self, ranking: Ranking, paper: bool, against: str | None) -> None:
        self.ranking, self.against = ranking, against
        self.quoted = _quoted(ranking) if paper else {}

    def summary(self) -> Table:
        """Each method's mean, interval, worst cell and pretraining."""
        cells = list(self.ranking.cells)
        columns = [Column("Mean"), Column("95% from", None), Column("to", None)]
        columns += [Column("seeds", None, 0), Column("SD", None), Column("worst cell")]
        columns += [Column("which", None), Column("pretrained on", None)]
        if self.quoted:
            columns.append(Column("paper (quoted)", None))

        def values(submission: Submission) -> list[Value]:
            means, by_cell = submission.scores.mean(1), submission.scores.mean(0)
            return [
                means.mean(),
                *(interval(submission.tally) or (None, None)),
                len(means),
                means.std(ddof=1) if len(means) > 1 else None,
                by_cell.min(),
                cells[by_cell.argmin()],
                submission.runs[0].pretraining or None,
                self.quoted.get(submission.runs[0].name, {}).get("Mean"),
            ][: len(columns)]

        about = f"{self._score}, with an interval for how it depends on who is tested"
        return self._table(about, columns, values, quoted_rows=False)

    def pairs(self) -> Table:
        """A column for each cell."""
        conditions = self.ranking.conditions
        columns = [*map(Column, conditions or self.ranking.cells), Column("Mean")]
        cell = "split" if self.ranking.protocol.splits else "source|target camera"
        about = f"{self._score} by {'condition of filming' if conditions else cell}"
        return self._table(about, columns, lambda e: [*e.scores.mean(0), e.scores.mean()])

    def cameras(self) -> Table | None:
        """The mean over the cells that each camera is in."""
        cells = self.ranking.cells.values()
        sources = {view for cell in cells for view in cell.sources}
        crossed = {view for cell in cells for view in cell.targets if view not in cell.sources}
        used = np.array([[v in (*c.sources, *c.targets) for c in cells] for v in sorted(sources)])
        if sources != crossed or used.all():
            return None
        names = {number: name for name, number in self.ranking.data.views.items()}
        shown = [names.get(view, str(view)) for view in sorted(sources)]
        columns = [Column(f"C{name}" if name.isdecimal() else name) for name in shown]
        about = f"{self._score} over the cells that each camera is in"
        return self._table(about, columns, lambda e: used @ e.scores.mean(0) / used.sum(1))

    def classes(self) -> Table:
        """A column for each class."""
        columns = list(map(Column, self.ranking.data.classes))
        about = "accuracy (%) for each class, over all cells"
        return self._table(about, columns, lambda e: e.confusion.diagonal(), quoted_rows=False)

    def descriptors(self) -> Table | None:
        """The paper's Table 6: with and without HOG, HOF and MBH."""
        rows = []
        for method in ("dt", "r-nktm"):
            pair = [self.ranking.submission(name) for name in (method, f"{method}-all")]
            if pair[1]:
                rows.append(
                    Row(method, [e.scores.mean() if e else None for e in pair], self._marks())
                )
        if not rows:
            return None
        for method in ("dt", "r-nktm") if self.quoted else ():
            means = [self.quoted.get(name, {}).get("Mean") for name in (method, f"{method}-all")]
            rows.append(Row(method, means, ["quoted"]))
        columns = [Column("shape only"), Column("with HOG, HOF and MBH")]
        about = f"{self._score} by descriptors"
        return Table(self._caption(about, bool(self.quoted)), columns, rows, about=about)

    def cost(self) -> Table | None:
        """The paper's Table 7: time and size."""
        costs = {e.name: [r.cost for r in e.runs if r.cost] for e in self.ranking.submissions}
        if not (timed := [cost for runs in costs.values() for cost in runs]):
            return None
        columns = [Column(name, "lowest") for name in _COSTS]

        def values(submission: Submission) -> Sequence[Value]:
            figures = [
                (cost.add_class_seconds, cost.test_seconds, cost.model_bytes, cost.workers)
                for cost in costs[submission.name]
            ]
            if not figures:
                return [None] * 5
            adding, testing, size, workers = np.array(figures, float).mean(0)
            megabytes = "not measured" if np.isnan(size) else size / 1e6
            return [adding, testing, megabytes, workers, submission.runs[0].versions.get("device")]

        about = (
            f"time to add a class of {timed[0].added_clips} clips and to test "
            f"{timed[0].tested_clips}, with feature extraction, and the fitted model's size"
        )
        return self._table(
            about, [*columns, Column("workers", None, 0), Column("on", None)], values
        )

    def comparisons(self) -> Table | None:
        """Each method minus the best or `against`, with a paired test."""
        submissions = self.ranking.submissions
        if len(submissions) < 2:
            return None
        base = max(range(len(submissions)), key=lambda number: submissions[number].scores.mean())
        # The best is chosen by these very scores, so every pair counts as a comparison.
        pairs = list(combinations(range(len(submissions)), 2))
        if self.against:
            rows = list(enumerate(submissions))[::-1]
            numbers = {each.method: number for number, each in rows}
            numbers |= {name: n for n, each in rows for name in (each.runs[0].name, each.name)}
            base = choose("method", self.against, numbers)
            pairs = [pair for pair in pairs if base in pair]
        other, corrected = submissions[base], p_values([e.tally for e in submissions], pairs)
        p_of = {
            submissions[first if second == base else second].name: float(p)
            for (first, second), p in zip(pairs, corrected, strict=True)
            if base in (first, second)
        }

        def values(submission: Submission) -> list[Value]:
            gain = submission.scores.mean() - other.scores.mean()
            if submission is other:
                return [gain, None, None, None, None]
            bounds, p = difference_interval(submission.tally, other.tally), p_of[submission.name]
            verdict = _verdict(gain, p, other.tally.subjects)
            # Rounded up, so that it never reads as smaller than it is.
            return [gain, *(bounds or (None, None)), math.ceil(1000 * p) / 1000, verdict]

        columns = [Column(name, None) for name in ("difference", "95% from", "to")]
        columns += [Column("p", None, 3), Column("verdict", None)]
        about = (
            f"{self._score} minus that of {other.name}; p is a permutation test's, over subjects"
        )
        if len(pairs) > 1:
            about += f", and unlike the intervals is corrected for {len(pairs)} comparisons"
        return self._table(about, columns, values, quoted_rows=False)

    def quotations(self) -> list[Table]:
        """The paper's figures alone, by cell and by cost."""
        names = dict.fromkeys(name for figures in self.quoted.values() for name in figures)
        layouts = {
            self._score: [name for name in ("Mean", *self.ranking.cells) if name in names],
            "cost": [name for name in _COSTS if name in names],
        }
        tables = []
        for what, shown in layouts.items():
            about = f"{what} as reported by {_PAPER}, and not measured here"
            rows = [
                Row(method, list(map(figures.get, shown)), ["quoted"])
                for method, figures in self.quoted.items()
                if figures.keys() & shown
            ]
            caption = f"{self.ranking.protocol.name}: {about}."
            if rows:
                tables.append(Table(caption, list(map(Column, shown)), rows, about=about))
        return tables

    @property
    def _score(self) -> str:
        return f"{self.ranking.score_name} (%)"

    def _marks(self) -> list[str]:
        data = self.ranking.data
        marks = {
            "synthetic": data.origin == "synthetic",
            "incomplete": data.missing_clips,
            "untrained class": self.ranking.untrained_classes,
        }
        return [mark for mark, applies in marks.items() if applies]

    def _caption(self, about: str, quotes: bool) -> str:
        caption = f"{self.ranking.protocol.name}: {about}. {self.ranking.provenance}"
        return f"{caption} Quoted figures are from {_PAPER}." if quotes else caption

    def _table(
        self,
        about: str,
        columns: list[Column],
        values: Callable[[Submission], Sequence[Value] | np.ndarray],
        quoted_rows: bool = True,
    ) -> Table:
        rows, notes = [], dict[str, str]()
        for submission in self.ranking.submissions:
            needs = [need for need in submission.runs[0].needs if need != "video"]
            notes |= {need: f"({need}): {NEEDS.get(need, 'as it declares')}." for need in needs}
            marks = [*needs, *self._marks()]
            if self.ranking.on_other_copy(submission):
                marks.append("other copy")
                notes["other copy"] = _OTHER_COPY
            rows.append(Row(submission.name, list(values(submission)), marks))
        for result in self.ranking.unfinished:
            rows.append(Row(result.name, [None] * len(columns), [result.status], result.reason))
        for method, figures in self.quoted.items() if quoted_rows else ():
            if any(column.name in figures for column in columns):
                rows.append(Row(method, [figures.get(c.name) for c in columns], ["quoted"]))
        quotes = any("quoted" in row.marks for row in rows) or "quoted" in columns[-1].name
        return Table(self._caption(about, quotes), columns, rows, list(notes.values()), about=about)


LAYOUTS: dict[str, Callable[[Tables], Table | None]] = {
    name: getattr(Tables, name)
    for name in ("summary", "pairs", "cameras", "classes", "descriptors", "cost", "comparisons")
}


def _verdict(gain: float, p: float, subjects: int) -> str:
    if subjects < FEWEST_SUBJECTS:
        return "too few subjects to tell"
    if p >= LEVEL:
        return "not shown to differ"
    return "better" if gain > 0 else "worse"


def _quoted(ranking: Ranking) -> Quoted:
    name = ranking.protocol.name
    if name not in PROTOCOLS or not (path := ASSETS / "paper" / f"{name}.csv").exists():
        return {}
    rows = csv.DictReader(path.read_text("utf-8").splitlines())
    return {row.pop("method"): {k: float(v) for k, v in row.items() if v} for row in rows}
