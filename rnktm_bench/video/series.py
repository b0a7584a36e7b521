"""The order in which a folder's pictures play, from their names."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from rnktm_bench._support.paths import natural
from rnktm_bench.errors import InputError

_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_INTEGER = re.compile(r"(\d+)")
_DECIMAL = re.compile(r"(\d+(?:[.,]\d+(?![.,]?\d))?)")
_AROUND_A_DOT = re.compile(r"(\d+)[.,](\d+)")
# A time of day, or seconds since 1970: there the later numbers start again and again.
_CLOCK = re.compile(r"\d\d[-_:.h]\d\d[-_:.m]\d\d|\d{8}\D\d{6}|\d{10}")

_Parts = list[str | Decimal]  # text and numbers in turn, starting and ending with text


def in_playing_order(folder: Path, names: Sequence[str]) -> list[str]:
    """By the numbers in the names, which count frames or seconds.

    Raises InputError, naming a picture of each, if `folder` has more than one series.
    """
    forms = {name.translate(_DIGITS_TO_ZERO) for name in names}
    if len(forms) == 1 and len(_INTEGER.findall(names[0])) == 1:  # usual, and far quicker
        return sorted(names)
    stems = {name: name.rpartition(".")[0].lower() for name in names}
    number = _INTEGER if _counts_after_a_dot(stems.values()) else _DECIMAL
    parts = {name: _split(number, stem) for name, stem in stems.items()}
    if all(len(each) == 1 for each in parts.values()):
        return sorted(names, key=natural)
    ordered = sorted(sorted(names), key=parts.__getitem__)
    if rivals := _rivals(ordered, parts):
        raise InputError(
            f"{folder}: has more than one series of pictures, such as {rivals[0]} and {rivals[1]}; "
            "give each a folder of its own"
        )
    return ordered


def _counts_after_a_dot(stems: Iterable[str]) -> bool:
    """As in take1.9 and take1.10, or take1.001 and take1.002. Seconds are never written so."""
    pairs = {pair for stem in stems for pair in _AROUND_A_DOT.findall(stem)[-1:]}
    if len({len(after) for _, after in pairs}) > 1:
        return any(len(after) > 1 and after.endswith("0") for _, after in pairs)
    return any(
        re.fullmatch("00+1", after) and (before, f"{after[:-1]}2") in pairs
        for before, after in pairs
    )


def _split(number: re.Pattern[str], stem: str) -> _Parts:
    parts = number.split(stem)
    parts[1::2] = [Decimal(digits.replace(",", ".")) for digits in parts[1::2]]
    return parts


def _rivals(ordered: list[str], parts: dict[str, _Parts]) -> tuple[str, str] | None:
    """Two pictures that cannot be frames of one clip."""
    first, last = parts[ordered[0]], parts[ordered[-1]]
    if len(ordered) == 1:
        return None
    # The frames of one clip differ first in a number, which counts them.
    counter = next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), 0)
    if counter % 2 == 0:
        return ordered[0], ordered[-1]
    repeats = [(a, b) for a, b in pairwise(ordered) if parts[a][counter] == parts[b][counter]]
    for a, b in repeats:  # as in 0001.png and 0001_mask.png, or 0001.jpg
        if parts[a][::2] != parts[b][::2] or parts[a] == parts[b]:
            return a, b
    if repeats and not _CLOCK.search(ordered[0]):  # as in cam0_0001.png and cam1_0001.png
        endings = {tuple(parts[name][counter + 1 :]) for name in ordered}
        if len(endings) < len(ordered):
            return ordered[0], ordered[-1]
    return None
