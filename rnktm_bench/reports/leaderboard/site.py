"""A leaderboard's pages as HTML. Each holds its own style and script, and fetches nothing."""

from collections.abc import Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rnktm_bench._support.paths import ASSETS
from rnktm_bench.reports.formats import cells, notes, one_line
from rnktm_bench.reports.leaderboard.board import Board, allowed_to_see, commands, description


def html_pages(boards: Sequence[Board], title: str) -> dict[str, str]:
    """Each page by its file's name."""
    templates = Environment(
        loader=FileSystemLoader(ASSETS / "site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"title": title, "boards": boards}
    templates.globals |= {"cells": lambda row, table: cells(row, table, one_line), "notes": notes}
    templates.globals |= {"allowed_to_see": allowed_to_see, "commands": commands}
    templates.globals["description"] = description
    page = templates.get_template("page.html")
    pages = {f"{board.name}.html": page.render(board=board) for board in boards}
    return pages | {"index.html": templates.get_template("index.html").render()}
