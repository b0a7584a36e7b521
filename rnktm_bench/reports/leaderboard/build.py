"""Writing a leaderboard into a folder, and bringing one up to date."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import claim_folder, read_document, write_document, write_text
from rnktm_bench.errors import InputError
from rnktm_bench.reports.leaderboard.board import boards_of
from rnktm_bench.reports.leaderboard.checks import checked_results
from rnktm_bench.reports.leaderboard.markdown import markdown_pages
from rnktm_bench.reports.leaderboard.site import html_pages

_RECORD_FILE = "leaderboard.json"


class _Record(Document):
    format: str = "rnktm-bench leaderboard"
    format_version: int = 1
    # The only files that a later build may replace or delete.
    pages: tuple[Annotated[str, Field(pattern=r"^\w[^/\\:]*\.(md|html)$")], ...] = ()


def build_leaderboard(
    results: str | Path | Sequence[str | Path], out: str | Path, title: str = "Leaderboard"
) -> list[Path]:
    """Check result files, and write them up as Markdown and as a site that needs no network.

    Parameters
    ----------
    results : str, Path, or a list of them
        Result files, or folders of them.
    out : str or Path
        A new folder, or an earlier build, whose own pages are replaced.
    title : str, default="Leaderboard"
        Of the first page, `index.html`.

    Returns
    -------
    list of Path
        The pages.
    """
    out, record = Path(out), Path(out) / _RECORD_FILE
    boards = boards_of(checked_results(results))
    pages = markdown_pages(boards, title) | html_pages(boards, title)
    with claim_folder(out, _RECORD_FILE):
        earlier = set(read_document(record, _Record).pages if record.exists() else ())
        if foreign := [name for name in pages.keys() - earlier if (out / name).exists()]:
            raise InputError(f"{out / min(foreign)}: not a page of an earlier build; move it away")
        write_document(record, _Record(pages=tuple(sorted(earlier | pages.keys()))))
        for name in earlier - pages.keys():
            (out / name).unlink(missing_ok=True)
        for name, text in pages.items():
            write_text(out / name, text)
        write_document(record, _Record(pages=tuple(sorted(pages))))
    return [out / name for name in sorted(pages)]
