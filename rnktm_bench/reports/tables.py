"""The paper's Tables 1 and 2, computed from result files."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Literal

from rnktm_bench.evaluation.results import Result
from rnktm_bench.paths import ASSETS
from rnktm_bench.storage import fingerprint

Layout = Literal["pairs", "cameras"]
LAYOUTS: tuple[Layout, ...] = ("pairs", "cameras")

_QUOTED = {"ixmas-pairwise": ASSETS / "paper-ixmas-pairwise.csv"}
_QUOTED_NOTE = (
    "Quoted rows are from Rahmani, Mian and Shah (arXiv:1602.00828): full frames, ten actors."
)
_MOST_ACTORS_NAMED = 6


@dataclass(frozen=True)
class Row:
    name: str
    values: list[float]
    quoted: bool = False


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[str]
    rows: list[Row]
    marks: list[str]  # what a reader must know even where the format has no caption


def build_tables(results: Sequence[Result], layouts: Sequence[Layout], paper: bool) -> list[Table]:
    """Results share a table only if they share the protocol and the very same data."""
    groups = defaultdict(list)
    for result in results:
        groups[fingerprint(result.protocol, result.data)].append(result)
    ordered = sorted(groups.values(), key=lambda g: (g[0].protocol.name, -len(g[0].clips)))
    return [_table(group, layout, paper) for group in ordered for layout in layouts]


def _table(results: list[Result], layout: Layout, paper: bool) -> Table:
    protocol, data = results[0].protocol, results[0].data
    scores = [_scores(result, layout) for result in results]
    columns = list(scores[0])
    rows = [Row(n, list(s.values())) for n, s in zip(_names(results), scores, strict=True)]
    marks = ["synthetic"] * (data.origin == "synthetic") + ["incomplete"] * bool(data.missing_clips)
    arranged = "by source|target camera" if layout == "pairs" else "with each camera in the pair"
    count = len(data.subjects)
    actors = ", ".join(data.subjects) if count <= _MOST_ACTORS_NAMED else f"{count} actors"
    caption = (
        f"{protocol.name}: accuracy (%) {arranged}. Measured on {data.origin} data "
        f"({data.variant}; {actors}; {len(results[0].clips)} clips)."
    )
    if data.missing_clips:
        caption += f" Incomplete copy: {data.missing_clips} clips are missing."
    if paper and protocol.name in _QUOTED:
        caption += f" {_QUOTED_NOTE}"
        for quoted in csv.DictReader(_QUOTED[protocol.name].read_text("utf-8").splitlines()):
            rows.append(Row(quoted["method"], [float(quoted[c]) for c in columns], quoted=True))
    return Table(caption, columns, rows, marks)


def _scores(result: Result, layout: Layout) -> dict[str, float]:
    accuracies, cells = result.accuracies(), result.protocol.cells
    if layout == "pairs":
        return accuracies | {"Mean": result.mean_accuracy()}
    return {
        f"C{view}": mean(accuracies[str(c)] for c in cells if view in (*c.sources, c.target))
        for view in sorted({view for cell in cells for view in (*cell.sources, cell.target)})
    }


def _names(results: list[Result]) -> list[str]:
    """Method names, with whatever tells two runs of one method apart."""
    facts = [
        {
            "seed": result.seed,
            "model": result.method_settings.get("model", result.method_settings.get("codebook")),
            "profile": result.profile and result.profile.name,
            "version": result.versions.get("rnktm-bench"),
        }
        for result in results
    ]
    names = []
    for result, own in zip(results, facts, strict=True):
        rivals = [f for r, f in zip(results, facts, strict=True) if r.method == result.method]
        apart = [f"{k} {str(v)[:16]}" for k, v in own.items() if any(f[k] != v for f in rivals)]
        names.append(result.method + (f" ({', '.join(apart)})" if apart else ""))
    return [f"{n} (run {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]
