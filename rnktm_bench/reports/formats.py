"""Tables as text, Markdown, LaTeX and CSV. Names stay text in each of them."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence

from tabulate import LATEX_ESCAPE_RULES, tabulate

from rnktm_bench._support.tabular import inert
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.results import Result
from rnktm_bench.reports.standings import rankings
from rnktm_bench.reports.tables import LAYOUTS, Column, Row, Table, Tables, Value

_LATEX_ESCAPES = str.maketrans(
    LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)
_WHAT_TABLES_NEED = (
    "cameras needs every camera on both sides, descriptors dt-all or r-nktm-all, "
    "cost `evaluate --cost`, and comparisons two methods"
)
_USUAL_LAYOUTS = ("summary", "pairs", "cameras")
_MOST_COLUMNS_AT_FULL_SIZE = 6


def table(
    results: Sequence[Result],
    format: str = "text",
    by: str | Sequence[str] | None = None,
    paper: bool = False,
    against: str | None = None,
) -> str:
    """Make tables from results.

    Parameters
    ----------
    results : list of Result
        From `evaluate` or `load_results`. A method's seeds are averaged.
    format : {"text", "markdown", "latex", "csv"}, default="text"
        CSV holds only one table.
    by : str or list of str, optional
        Any of "summary", "pairs", "cameras", "classes", "descriptors", "cost" and "comparisons",
        or "all". By default the first three, or "pairs" for CSV.
    paper : bool, default=False
        Add the paper's own figures, marked as quoted.
    against : str, optional
        The method that comparisons subtract, in place of the best.

    Returns
    -------
    str
        The tables, with scores in percent.

    Examples
    --------
    >>> latex = table(load_results("results"), "latex", by="pairs", paper=True)
    """
    write = choose("format", format, WRITERS)
    usual = [*_USUAL_LAYOUTS, "comparisons"] if against else _USUAL_LAYOUTS
    names = [by] if isinstance(by, str) else by or (["pairs"] if format == "csv" else usual)
    builders = [choose("layout", name, LAYOUTS) for name in (LAYOUTS if "all" in names else names)]
    makers = [Tables(ranking, paper, against) for ranking in rankings(results)]
    tables = [made for maker in makers for build in builders if (made := build(maker))]
    if not tables:
        raise InputError(
            f"these results make no table by {' or '.join(names)}; {_WHAT_TABLES_NEED}"
        )
    if format == "csv" and len(tables) > 1:
        raise InputError(
            f"CSV holds one table and these results make {len(tables)}; "
            "pick some with --protocol and --by, or name their files"
        )
    return "\n\n".join(map(write, tables)) + "\n"


def _text(table: Table) -> str:
    parts = one_line(table.caption), _grid(table, "simple", str, "{}"), "\n".join(notes(table))
    return "\n\n".join(filter(None, parts))


def markdown_text(text: str) -> str:
    """Escaped, so that it stays text."""
    return re.sub(r"[\\`*_{}\[\]<>#|~&$!]", r"\\\g<0>", one_line(text))


def _markdown(table: Table) -> str:
    caption, below = markdown_text(table.caption), markdown_text(" ".join(notes(table)))
    return "\n\n".join(
        filter(None, (caption, _grid(table, "pipe", markdown_text, "**{}**"), below))
    )


def _latex(table: Table) -> str:
    def escape(text: str) -> str:
        return text.translate(_LATEX_ESCAPES)

    grid = _grid(table, "latex_raw", escape, r"\textbf{{{}}}")
    # Twenty pairs are wider than any page; \resizebox needs graphicx.
    is_wide = len(table.columns) > _MOST_COLUMNS_AT_FULL_SIZE
    body = rf"\resizebox{{\textwidth}}{{!}}{{{grid}}}" if is_wide else grid
    caption = rf"\caption{{{escape(' '.join([one_line(table.caption), *notes(table)]))}}}"
    return "\n".join([r"\begin{table*}", r"\centering", caption, body, r"\end{table*}"])


def _csv(table: Table) -> str:
    def escape(text: str) -> str:
        return inert(one_line(text))

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([table.corner, *(escape(column.name) for column in table.columns)])
    for row in table.rows:
        label = f"{_label(row)}: {row.reason}" if row.reason else _label(row)
        writer.writerow([escape(label), *cells(row, table, escape)])
    return text.getvalue().removesuffix("\n")


def _grid(table: Table, style: str, escape: Callable[[str], str], bold: str) -> str:
    """The best measured figure of each column is bold, if there is another to beat."""
    lines = [cells(row, table, lambda text: escape(one_line(text))) for row in table.rows]
    for place, column in enumerate(table.columns):
        rivals = [
            line
            for line, row in zip(lines, table.rows, strict=True)
            if column.best and row.competes and line[place]
            if not isinstance(row.values[place], str)
        ]
        figures = [float(line[place]) for line in rivals]
        for line, figure in zip(rivals, figures, strict=True):
            if len(rivals) > 1 and figure == (max if column.best == "highest" else min)(figures):
                line[place] = bold.format(line[place])
    labelled = [
        [escape(_label(row)), *(cell or "-" for cell in line)]
        for row, line in zip(table.rows, lines, strict=True)
    ]
    headers = [table.corner, *(escape(one_line(column.name)) for column in table.columns)]
    align = ["left"] + ["right"] * len(table.columns)
    return tabulate(labelled, headers, style, disable_numparse=True, colalign=align)


def cells(row: Row, table: Table, escape: Callable[[str], str]) -> list[str]:
    """A row's values as text, and "" where it has none."""

    def written(value: Value, column: Column) -> str:
        if isinstance(value, str):
            return escape(value)
        return "" if value is None or math.isnan(value) else f"{value:z.{column.digits}f}"

    return list(map(written, row.values, table.columns, strict=True))


def _label(row: Row) -> str:
    return one_line(row.name) + "".join(f" ({mark})" for mark in row.marks)


def notes(table: Table) -> list[str]:
    """The lines below a table: what its marks mean, and why a row is empty."""
    reasons = [f"{_label(row)}: {row.reason}." for row in table.rows if row.reason]
    return list(map(one_line, [*table.notes, *reasons]))


def one_line(text: str) -> str:
    """With one space for any run of blanks and control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


WRITERS = {"text": _text, "markdown": _markdown, "latex": _latex, "csv": _csv}
