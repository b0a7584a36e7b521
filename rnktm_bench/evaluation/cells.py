"""A protocol's cells and folds, and the clips of each. Runs and stored results share this."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import permutations
from operator import not_

from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench.data.protocol import RULES, Protocol
from rnktm_bench.data.summary import ClipInfo
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.selection import pick

_MAX_CELLS = 20_000


class Cell(Record):
    """Train on the source views, test on the target views."""

    sources: tuple[int, ...] = Field(min_length=1)
    targets: tuple[int, ...] = Field(min_length=1)
    test_only: tuple[int, ...] = Field(default=(), exclude_if=not_)  # if it is one of `splits`


def protocol_cells(protocol: Protocol, views: Mapping[str, int]) -> dict[str, Cell]:
    """Each cell by its name, such as "0|1", given the number of each view."""
    cells = {}
    for typed in protocol.cells:
        for sources, targets in _sides(typed, list(views)):
            name = f"{','.join(sources)}|{','.join(targets)}"
            if set(sources) & set(targets) and not protocol.separates_clips:
                raise InputError(
                    f"{name} would test on training clips; "
                    "give subjects_per_fold, test_subjects or split"
                )
            first, second = (tuple(views[view] for view in side) for side in (sources, targets))
            cells[name] = Cell(sources=first, targets=second)
            if len(cells) > _MAX_CELLS:
                raise InputError(f"more cells than the limit of {_MAX_CELLS:,}")
    if protocol.splits and len(cells) > 1:
        raise InputError("splits are its cells, so `cells` can have only one, for their views")
    return {split: cell for split in protocol.splits for cell in cells.values()} or cells


def narrowed(
    protocol: Protocol, cell: Cell, clips: Sequence[ClipInfo], left_out: Collection[int]
) -> tuple[list[int], list[int]]:
    """The indices of a cell's training and test clips, under a protocol that `narrows_cells`."""
    used = sorted(set(range(len(clips))) - set(left_out))
    trained = [i for i in used if clips[i].view in cell.sources]
    tested = [i for i in used if clips[i].view in cell.targets]
    if protocol.splits:
        trained = sorted(set(trained) - set(cell.test_only))
        tested = sorted(set(tested) & set(cell.test_only))
    if protocol.unseen_subjects:
        seen = {clips[i].subject for i in trained}
        tested = [i for i in tested if clips[i].subject not in seen]
    if protocol.fewest_clips:
        to_train, to_test = protocol.fewest_clips
        first, second = (Counter(clips[i].label for i in side) for side in (trained, tested))
        kept = {label for label in first if first[label] >= to_train and second[label] >= to_test}
        trained, tested = (
            [i for i in side if clips[i].label in kept] for side in (trained, tested)
        )
    return trained, tested


def fold_numbers(
    protocol: Protocol, clips: Sequence[ClipInfo], test_only: Sequence[int] | None
) -> list[int]:
    """Each clip's fold. A fixed split's test side is 1, and with no folds at all every one is 0."""
    if test_only is not None:
        tested = set(test_only)
        return [int(index in tested) for index in range(len(clips))]
    subjects = sorted({clip.subject for clip in clips})
    size = protocol.subjects_per_fold or len(subjects)
    folds = {subject: number // size for number, subject in enumerate(subjects)}
    return [folds[clip.subject] for clip in clips]


def _sides(typed: str, views: list[str]) -> Iterator[tuple[list[str], ...]]:
    rule = re.sub(r"[ _]", "-", typed.lower())
    if rule == "same-view":
        yield from (([view], [view]) for view in views)
    elif rule in RULES and len(views) < 2:
        raise InputError("there is only one view; name views with --pattern or a view column")
    elif rule == "pairwise":
        yield from (([a], [b]) for a, b in permutations(views, 2))
    elif rule == "leave-one-view-out":
        yield from (([other for other in views if other != view], [view]) for view in views)
    elif typed.count("|") == 1:
        sides = (pick("view", side.split(","), views) for side in typed.split("|"))
        yield tuple([view for view in views if view in side] for side in sides)
    else:
        raise InputError(f"{typed!r} is not like '1,2|3', nor one of {', '.join(RULES)}")
