"""What one page of a leaderboard says, whether it is written as Markdown or as HTML."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote

from rnktm_bench._support.paths import natural
from rnktm_bench._support.storage import fingerprint
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.published import PUBLISHED_COPIES
from rnktm_bench.evaluation.results import Result
from rnktm_bench.methods.registry import METHODS
from rnktm_bench.reports.formats import one_line
from rnktm_bench.reports.standings import Ranking, Submission, rankings
from rnktm_bench.reports.tables import NEEDS, Column, Row, Table, Tables

_INDEX_NAMES = ("index", "readme")
_LAYOUTS = {
    "By source and target": Tables.pairs,
    "By camera": Tables.cameras,
    "By class": Tables.classes,
    "By descriptors": Tables.descriptors,
    "Against the best": Tables.comparisons,
    "Cost": Tables.cost,
}


@dataclass(frozen=True)
class Board:
    """A ranking with the name of its page."""

    name: str  # of its files
    ranking: Ranking

    @property
    def address(self) -> str:
        """Its name in a link."""
        return quote(self.name)

    @property
    def data(self) -> str:
        """What tells it from the other boards of its protocol."""
        data = self.ranking.data
        marks = f"{data.origin}, incomplete" if data.missing_clips else data.origin
        return f"{data.variant}; {self.ranking.who} ({marks})"

    @cached_property
    def measured(self) -> dict[str, Table]:
        """Its tables by heading."""
        tables = Tables(self.ranking, paper=False, against=None)
        made = {"Ranking": tables.summary()}
        for title, layout in _LAYOUTS.items() if self.ranking.submissions else ():
            if table := layout(tables):
                rows = [row for row in table.rows if any(v is not None for v in row.values)]
                heading = (
                    "By split" if layout is Tables.pairs and self.ranking.protocol.splits else title
                )
                made[heading] = replace(table, rows=rows, notes=[])
        return made

    @cached_property
    def quoted(self) -> list[Table]:
        """The paper's figures for this protocol, if it has any."""
        return Tables(self.ranking, paper=True, against=None).quotations()

    @property
    def definition(self) -> str:
        """The TOML file of a protocol that is not built in."""
        protocol = self.ranking.protocol
        fields = {} if protocol.name in PROTOCOLS else protocol.model_dump(exclude_defaults=True)
        lines = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()
        )
        return "\n".join(lines)

    def heat_map(self, submission: Submission) -> Table:
        """Sources in rows and targets in columns; or a column for each split."""
        if splits := self.ranking.protocol.splits:
            row = Row(submission.name, submission.scores.mean(0).tolist())
            return Table(f"{self.ranking.score_name} (%)", list(map(Column, splits)), [row])
        names = {number: name for name, number in self.ranking.data.views.items()}
        scores = {
            tuple(",".join(names[view] for view in side) for side in (c.sources, c.targets)): score
            for c, score in zip(self.ranking.cells.values(), submission.scores.mean(0), strict=True)
        }
        sources, targets = (sorted({cell[side] for cell in scores}, key=natural) for side in (0, 1))
        rows = [Row(s, [scores.get((s, t)) for t in targets]) for s in sources]
        caption = f"{self.ranking.score_name} (%): trained on the row, tested on the column"
        return Table(caption, list(map(Column, targets)), rows, corner="source")


def boards_of(results: Sequence[Result]) -> list[Board]:
    """A protocol's fullest real data comes first, and its page has the protocol's own name."""

    def order(ranking: Ranking) -> tuple[object, ...]:
        data = ranking.data
        worth = data.origin != "real", bool(data.missing_clips), -len(ranking.sample.clips)
        is_ours = data.fingerprint in PUBLISHED_COPIES
        return (
            ranking.protocol.name,
            *worth,
            not is_ours,
            -len(ranking.sample.left_out),
            data.fingerprint,
        )

    boards, taken = [], set(_INDEX_NAMES)
    for ranking in sorted(rankings(results), key=order):
        ranking.submissions.sort(key=lambda submission: -submission.scores.mean())
        name = ranking.protocol.name
        if name.lower() in taken:
            copy = ranking.data.model_dump(exclude={"frame_counts"})  # as its bytes decide those
            apart = fingerprint(ranking.protocol, copy)[:6]
            name += f".{len(ranking.data.subjects)}-subjects.{apart}"
        taken.add(name.lower())
        boards.append(Board(name, ranking))
    return boards


def description(submission: Submission) -> str:
    """What one of our own methods does; nothing for another's."""
    return METHODS[submission.method].description if submission.method in METHODS else ""


def allowed_to_see(submission: Submission) -> str:
    """All that it learnt from, as one sentence."""
    run = submission.runs[0]
    sights = ["it trained on the protocol's labelled clips"]
    sights += [NEEDS.get(need, need) for need in run.needs if need != "video"]
    if run.pretraining:
        sights.append(f"it was pretrained on {run.pretraining}")
    return one_line("; ".join(sights))


def commands(submission: Submission) -> list[str]:
    """One for each seed. They are quoted here, as readers will paste them into a shell."""
    runs = sorted(submission.runs, key=lambda run: run.seed)
    return [shlex.join(["rnktm-bench", *map(one_line, run.command)]) for run in runs if run.command]
