"""The user's own clips, described by their folders' names or by a CSV file."""

import logging
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rnktm_bench._support.paths import printable
from rnktm_bench._support.tabular import one_spelling, read_table
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Entry, Layout, Variant, protocol
from rnktm_bench.video.files import PICTURES, bare_name
from rnktm_bench.video.scan import scan_footage

log = logging.getLogger(__name__)

DEFAULT_PATTERN = "{label}/*"
OWN_PROTOCOLS = (
    protocol("own-pairwise", "pairwise", "Your clips: each view against each other"),
    protocol(
        "own-leave-one-view-out",
        "leave-one-view-out",
        "Your clips: test on each view after training on all the others",
    ),
)

_FIELDS = ("label", "view", "subject")
_COLUMNS = {
    "path": ("file", "filepath", "video", "videopath", "clip", "folder"),
    "label": ("class", "action", "activity", "category"),
    "view": ("camera", "cam", "viewpoint"),
    "subject": ("actor", "performer", "person", "participant"),
    "take": ("performance", "repetition", "trial"),
}


class _OwnLayout(Layout):
    pictures = PICTURES

    @staticmethod
    def _entries(root: Path, rows: list[dict[str, str]]) -> Iterator[Entry]:
        """Without views, all clips have view 0; without subjects, each is its own."""
        spellings = {field: _spellings(root, field, rows) for field in _FIELDS}
        for row in rows:
            names = {"view": "0", "subject": row["id"]}
            names |= {field: spellings[field][row[field]] for field in _FIELDS if field in row}
            label, view, subject = (printable(names[field]) for field in _FIELDS)
            performance = row["take"] and f"{label}/{subject}/{row['take']}"
            clip = printable(row["id"])
            yield Entry(clip, label, view, subject, "clips", row["path"], performance=performance)


def _spellings(root: Path, field: str, rows: list[dict[str, str]]) -> dict[str, str]:
    """The name that stands for each one of this field. Those that are merged are logged."""
    usual = one_spelling(row[field] for row in rows if field in row)
    if merged := [f"{name!r} as {one!r}" for name, one in sorted(usual.items()) if name != one]:
        log.warning("%s: merged %ss that are spelt alike: %s", root, field, ", ".join(merged))
    return usual


class FolderLayout(_OwnLayout):
    """`pattern` describes the path of a clip below the root, without its extension."""

    name, title = "folders", "your own folders"
    access = "put videos or frame folders there"
    variants = {"clips": Variant("walk/clip.mp4")}

    def __init__(self, pattern: str = DEFAULT_PATTERN) -> None:
        self.pattern = pattern
        pieces = re.split(r"(\{\w*\}|\*)", pattern.replace("\\", "/").strip("/"))
        fields = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
        if "label" not in fields or sorted(fields) != sorted(set(fields) & set(_FIELDS)):
            raise InputError(
                f"pattern {pattern!r} must have {{label}}, and may have {{view}} and {{subject}}, "
                "once each"
            )
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = ["[^/]*" if p == "*" else f"(?P<{p[1:-1]}>[^/]+?)" for p in pieces[1::2]]
        self._regex = re.compile("".join(pieces), re.IGNORECASE)

    def scan(self, root: Path) -> Iterator[Entry]:
        match = cache(lambda path: self._regex.fullmatch(bare_name(path, root)))
        paths = scan_footage(root, lambda path: path != root and match(path))
        return self._entries(root, [self._row(root, path, match(path)) for path in paths])

    def _row(self, root: Path, path: Path, match: re.Match[str] | None) -> dict[str, str]:
        if not match:
            raise InputError(
                f"{path}: does not fit the pattern {self.pattern!r}; give one that describes your "
                "folders, such as '{label}/{view}/{subject}/*'"
            )
        fields, name = match.groupdict(), match.string
        # Clips whose paths differ in nothing but the view show one performance.
        take = name[: match.start("view")] + name[match.end("view") :] if "view" in fields else ""
        return {"id": path.relative_to(root).as_posix(), "path": str(path), "take": take} | fields


class CSVLayout(_OwnLayout):
    """The root is the file. Paths in it start from its folder."""

    name, title = "csv", "your own list"
    access = "list videos or frame folders under the header path,label,view,subject"
    variants = {"clips": Variant("videos/clip.mp4,walk,front,ann")}

    def scan(self, root: Path) -> Iterator[Entry]:
        if not root.is_file():
            raise InputError(f"{root}: not a CSV file")
        rows, lines = [], dict[str, int]()
        for line, row in read_table(root, _COLUMNS, required=("path", "label")):
            where = f"{root}: line {line}"
            if blank := [field for field in _FIELDS if row.get(field) == ""]:
                raise InputError(f"{where} has no {blank[0]}")
            clip = Path(os.path.normpath(row["path"].replace("\\", "/"))).as_posix()
            path = root.parent / os.path.expanduser(clip)  # noqa: PTH111 - Path's raises on ~name
            if not path.exists():
                raise InputError(f"{where}: there is no {path}")
            if lines.setdefault(str(path), line) != line:
                raise InputError(f"{where} lists {clip} again, after line {lines[str(path)]}")
            rows.append({"take": ""} | row | {"id": clip, "path": str(path)})
        return self._entries(root, rows)


def own_layout(path: Path, pattern: str | None) -> Layout:
    """That of a CSV file if `path` is a file, or else of a folder that follows `pattern`."""
    return CSVLayout() if path.is_file() else FolderLayout(pattern or DEFAULT_PATTERN)
