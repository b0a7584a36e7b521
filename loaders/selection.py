"""Choosing clips by view, by subject, or by their side of a protocol's split."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Integral

from rnktm_bench._support.tabular import plain
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.layout import Entry

Names = Collection[str | int] | str | int | None
Filter = Callable[[Entry], bool]

_MOST_CHOICES_SHOWN = 12


def pick(
    kind: str, wanted: Names, known: Sequence[str], groups: Mapping[str, Sequence[str]] = {}
) -> set[str]:
    """The known names that are meant. Case is free, and 3 stands for "s03" or "cam3"."""
    if wanted is None:
        return set(known)
    meanings: dict[str, Sequence[str]] = {}
    numbered: dict[str, list[str]] = {}
    for name in known:
        meanings[plain(name)] = [name]
        if match := re.fullmatch(r"\D*(\d+)", name):
            numbered.setdefault(plain(match[1]), []).append(name)
    unambiguous = {number: names for number, names in numbered.items() if len(names) == 1}
    meanings = {**unambiguous, **meanings, **groups}
    picked: set[str] = set()
    for one in [wanted] if isinstance(wanted, str | Integral | int) else wanted:
        if plain(str(one)) not in meanings:
            choices = [*groups, *known]
            shown = ", ".join(choices[:_MOST_CHOICES_SHOWN])
            more = f" ... {choices[-1]}" if len(choices) > _MOST_CHOICES_SHOWN else ""
            raise InputError(f"unknown {kind} {one!r}; choose from {shown}{more}")
        picked.update(meanings[plain(str(one))])
    return picked


def split_filter(
    split: str | None, protocol: str | None, named: Mapping[str, Filter], views: Sequence[str]
) -> Filter:
    """`protocol` is one of `named`, or a cell of a table such as "1,2|3"."""
    if split is None and protocol is None:
        return lambda entry: True
    if split not in ("train", "test"):
        raise InputError(f"split must be 'train' or 'test', not {split!r}")
    protocol = protocol or next(iter(named), None)
    if protocol and protocol in named:
        is_tested = named[protocol]
        return lambda entry: is_tested(entry) == (split == "test")
    if protocol is None or protocol.count("|") != 1:
        example = f"{views[0]}|{views[-1]}"
        choices = [*named, f"training views|test views, such as {example!r}"]
        problem = f"unknown protocol {protocol!r}" if protocol else "a split needs a protocol"
        raise InputError(f"{problem}; give {' or '.join(choices)}")
    sources, targets = (pick("view", side.split(","), views) for side in protocol.split("|"))
    if sources & targets:
        raise InputError(f"protocol {protocol!r} has view {min(sources & targets)} on both sides")
    return lambda entry: entry.view in (targets if split == "test" else sources)


def number_views(names: Iterable[str]) -> dict[str, int]:
    """Views that are numbers keep them. Other names, given in order, are numbered from 0."""
    names = list(names)
    if all(plain(name).isdecimal() and len(name) < 10 for name in names):
        return {name: int(plain(name)) for name in names}
    return {name: number for number, name in enumerate(names)}
