"""A leaderboard's pages as Markdown."""

from collections.abc import Sequence

from rnktm_bench.reports.formats import WRITERS, markdown_text
from rnktm_bench.reports.leaderboard.board import Board, allowed_to_see, commands

_table = WRITERS["markdown"]


def markdown_pages(boards: Sequence[Board], title: str) -> dict[str, str]:
    """Each page by its file's name."""
    pages = {"README.md": _index(boards, title)}
    pages |= {f"{board.name}.md": _page(board, title) for board in boards}
    return {name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in pages.items()}


def _index(boards: Sequence[Board], title: str) -> list[str]:
    lines = ["| protocol | measured on | methods | best | mean (%) |", "|---|---|--:|---|--:|"]
    for board in boards:
        submissions = board.ranking.submissions
        best = "-", "-"
        if submissions:
            best = markdown_text(submissions[0].name), f"{submissions[0].scores.mean():.1f}"
        link = f"[{markdown_text(board.ranking.protocol.name)}]({board.address}.md)"
        cells = link, markdown_text(board.data), str(len(submissions)), *best
        lines.append(f"| {' | '.join(cells)} |")
    about = (
        "Scores are computed from predictions. Rows are ranked together if their clips, labels "
        "and frame counts agree."
    )
    return [f"# {markdown_text(title)}", about, "\n".join(lines)]


def _page(board: Board, title: str) -> list[str]:
    ranking = board.ranking
    parts = [f"# {markdown_text(ranking.protocol.name)}"]
    parts += [f"[{markdown_text(title)}](README.md)", markdown_text(ranking.protocol.description)]
    for heading, table in board.measured.items():
        parts += [f"## {heading}", _table(table)]
    parts += ["## Methods", "DATA and the like stand for your own copies."]
    parts += [_code(board.definition.splitlines())]
    for submission in ranking.submissions:
        source = submission.runs[0].source
        about = f"{submission.name}: {allowed_to_see(submission)}."
        about = f"{about} Source: {source}" if source else about
        parts += [f"**Method** {markdown_text(about)}", _code(commands(submission))]
    if board.quoted:
        parts += ["## Quoted from the paper", *map(_table, board.quoted)]
    return parts


def _code(lines: Sequence[str]) -> str:
    """Indented, since no text can close such a block."""
    return "\n".join(f"    {line}" for line in lines)
