"""Reading tables that people type or save from spreadsheets."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rnktm_bench.errors import InputError

MAX_TABLE_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_THE_HEADER = 20
# What programs write for a missing value, and control characters.
_NO_VALUE = re.compile(r"^(NaN|nan|NULL|#?N/A|n/a|#[A-Z/0]+[!?])$|[\x00-\x08\x0e-\x1f]")

Columns = Mapping[str, Sequence[str]]  # each column's name, and what else people call it


def read_table(
    path: Path, columns: Columns, required: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells, for those of `columns` that the header has."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TABLE_BYTES // 10**6} MB")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    separator, header_line, header = _find_header(path, text, columns, required)
    places = _places(path, header, columns)
    for line, cells in _rows(path, text, separator):
        if line <= header_line or not any(cells) or cells == header:
            continue
        if cells[0].startswith("#") and not any(cells[1:]):
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}: line {line} has more cells than the header; quote them")
        row = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
        if blank := [name for name in required if not row[name]]:
            raise InputError(f"{path}: line {line} has no {blank[0]}")
        for name, cell in row.items():
            if _NO_VALUE.search(cell):
                raise InputError(f"{path}: line {line} has {cell!r} for its {name}")
        yield line, row


def plain(name: str) -> str:
    """What stays the same however a name is typed: not its case, spacing or zeros."""
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)
    return number[1] if number else name


def inert(text: str) -> str:
    """For a CSV cell: a spreadsheet would run one that starts like a formula."""
    return re.sub(r"^(?=\s*[=+@-])", "'", text)


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of the ways in which it was typed."""
    uses, usual = Counter(names), dict[str, str]()
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        usual.setdefault(plain(name), name)
    return {name: usual[plain(name)] for name in uses}


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}: line {reader.line_num}: {error}") from None


def _find_header(
    path: Path, text: str, columns: Columns, required: Collection[str]
) -> tuple[str, int, list[str]]:
    top = "\n".join(text.split("\n", _MOST_ROWS_ABOVE_THE_HEADER + 1)[:-1] or [text])
    for separator in _SEPARATORS:
        for line, cells in _rows(path, top, separator):
            keys = set(map(_key, cells))
            if all(keys & {name, *columns[name]} for name in required):
                return separator, line, cells
    raise InputError(f"{path}: has no header row with the columns {', '.join(required)}")


def _places(path: Path, header: list[str], columns: Columns) -> dict[str, int]:
    keys, places = [_key(cell) for cell in header], {}
    for name, others in columns.items():
        found = [i for i, key in enumerate(keys) if key == name]
        found = found or [i for i, key in enumerate(keys) if key in others]
        if len(found) > 1:
            rivals = " and ".join(repr(header[i]) for i in found)
            raise InputError(f"{path}: the columns {rivals} could each be the {name}; keep one")
        if found:
            places[name] = found[0]
    return places


def _key(heading: str) -> str:
    """ "File Name" and "file_name" become "file", and "Subject ID" "subject"."""
    return re.sub(r"(?<=.)(id|name|number)$", "", re.sub(r"[^a-z]", "", heading.lower()))
