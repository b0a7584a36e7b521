"""Tables as text, Markdown, LaTeX and CSV. Names stay text in each of them."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from tabulate import LATEX_ESCAPE_RULES, tabulate

from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.results import Result
from rnktm_bench.reports.tables import LAYOUTS, Layout, Row, Table, build_tables

_LATEX_ESCAPES = str.maketrans(
    LATEX_ESCAPE_RULES | {"|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


def table(
    results: Sequence[Result], format: str = "text", by: Layout | None = None, paper: bool = False
) -> str:
    """Accuracy by camera pair and by camera; `by` picks one, and CSV defaults to the first.

    `paper` adds the paper's own figures, marked as quoted.
    """
    write = choose("format", format, _WRITERS)
    if by not in (None, *LAYOUTS):
        raise InputError(f"unknown layout {by!r}; choose from {', '.join(LAYOUTS)}")
    layouts = (by,) if by else LAYOUTS[:1] if format == "csv" else LAYOUTS
    tables = build_tables(results, layouts, paper)
    if format == "csv" and len(tables) > 1:
        raise InputError(
            f"CSV holds one table and these results make {len(tables)}; "
            "pick some with --protocol or name their files"
        )
    return "\n\n".join(map(write, tables)) + "\n"


def _text(table: Table) -> str:
    return f"{_one_line(table.caption)}\n\n{_grid(table, 'simple', str, '{}')}"


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_{}\[\]<>#|~&$!]", r"\\\g<0>", text)

    return f"{escape(_one_line(table.caption))}\n\n{_grid(table, 'pipe', escape, '**{}**')}"


def _latex(table: Table) -> str:
    def escape(text: str) -> str:
        return text.translate(_LATEX_ESCAPES)

    grid = _grid(table, "latex_raw", escape, r"\textbf{{{}}}")
    # Twenty pairs are wider than any page; \resizebox needs graphicx.
    body = rf"\resizebox{{\textwidth}}{{!}}{{{grid}}}" if len(table.columns) > 10 else grid
    caption = rf"\caption{{{escape(_one_line(table.caption))}}}"
    return "\n".join([r"\begin{table*}", r"\centering", caption, body, r"\end{table*}"])


def _csv(table: Table) -> str:
    def escape(text: str) -> str:
        """A spreadsheet would run a cell that starts like a formula."""
        return re.sub(r"^(?=[=+@-])", "'", text)

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["method", *map(escape, table.columns)])
    for row in table.rows:
        writer.writerow([escape(_label(row, table.marks)), *(f"{v:.1f}" for v in row.values)])
    return text.getvalue().removesuffix("\n")


def _grid(table: Table, style: str, escape: Callable[[str], str], bold: str) -> str:
    """The best measured figure of each column is bold, if there is another to beat."""
    measured = [row.values for row in table.rows if not row.quoted]
    best = [f"{max(column):.1f}" for column in zip(*measured, strict=True)]
    lines = []
    for row in table.rows:
        competes = len(measured) > 1 and not row.quoted
        figures = zip((f"{value:.1f}" for value in row.values), best, strict=True)
        cells = [bold.format(text) if competes and text == top else text for text, top in figures]
        lines.append([escape(_label(row, table.marks)), *cells])
    headers = ["method", *map(escape, table.columns)]
    align = ["left"] + ["right"] * len(table.columns)
    return tabulate(lines, headers, style, disable_numparse=True, colalign=align)


def _label(row: Row, marks: list[str]) -> str:
    marks = ["quoted"] if row.quoted else marks
    return _one_line(row.name) + "".join(f" ({mark})" for mark in marks)


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


_WRITERS = {"text": _text, "markdown": _markdown, "latex": _latex, "csv": _csv}
