"""From a protocol and its data to the fits that it takes: what each trains on and tests."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from rnktm_bench.data.protocol import RULES, Protocol
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.protocol_data import ProtocolData
from rnktm_bench.evaluation.results import Cell, CellResult, Result, fold_numbers
from rnktm_bench.loaders.selection import pick
from rnktm_bench.methods.registry import Need

log = logging.getLogger(__name__)

_MAX_CELLS = 20_000


@dataclass(frozen=True)
class Fit:
    """Clips are given as indices."""

    cells: tuple[str, ...]  # that it makes predictions for
    train: list[int]
    test: list[int]
    target: list[int]  # of the target views, but of no subject that is kept for testing


class Plan:
    """The `cells` and `fits` of a protocol on some data. It refuses any that would mislead."""

    def __init__(self, protocol: Protocol, data: ProtocolData) -> None:
        self.protocol, self.data = protocol, data
        self._views = np.array([info.view for info in data.infos])
        self._subjects = np.array([info.subject for info in data.infos])
        self.left_out = tuple(data.known_copies)
        self._used = ~np.isin(range(len(data.infos)), self.left_out)
        try:
            self.cells = protocol_cells(protocol, data.summary.views)
            tested = self._test_side()
        except InputError as error:
            raise InputError(f"{data.where}: {protocol.name}: {error}") from None
        self.test_only = None if tested is None else tuple(np.flatnonzero(tested).tolist())
        # One for each fold and set of source views, unless a method is fitted to its target too.
        self.fits, self.fits_by_target = self._fits(False), self._fits(True)
        self._check()
        self._refuse_copies()
        if untrained := self.heading(method="", seed=0, versions={}).untrained_classes():
            log.warning(
                "%s: a fit is tested on %s with no such training clip, so results are marked",
                data.where,
                ", ".join(map(repr, untrained)),
            )

    def heading(self, **facts: Any) -> Result:
        """A result as it stands before its method is known to run."""
        return Result(
            protocol=self.protocol,
            status="failed",
            data=self.data.summary,
            clips=tuple(self.data.infos),
            test_only=self.test_only,
            left_out=self.left_out,
            cells={name: CellResult(**dict(cell)) for name, cell in self.cells.items()},
            **facts,
        )

    def lacks(self, need: Need) -> str | None:
        """Why its clips cannot meet this need."""
        if need == "video" and "frames" not in self.protocol.test_clips_have:
            return "it needs video, and this protocol's test clips have no frames"
        return self.data.lacks(need)

    def _fits(self, for_each_target: bool) -> list[Fit]:
        groups = defaultdict(list)
        for name, cell in self.cells.items():
            groups[cell.sources, cell.targets if for_each_target else ()].append(name)
        fits = []
        for (sources, _), names in groups.items():
            targets = {view for name in names for view in self.cells[name].targets}
            for trained, tested in self._folds():
                sides = (sources, trained), (targets, tested), (targets, trained)
                fits.append(Fit(tuple(names), *(self._select(*side) for side in sides)))
        return [fit for fit in fits if fit.test]

    def _select(self, views: Collection[int], among: np.ndarray) -> list[int]:
        return np.flatnonzero(np.isin(self._views, list(views)) & among & self._used).tolist()

    def _test_side(self) -> np.ndarray | None:
        protocol, subjects = self.protocol, self.data.summary.subjects
        if protocol.split:
            if not (splits := self.data.splits()):
                raise InputError("this dataset names no split")
            return np.array(choose("split", protocol.split, splits))
        if protocol.test_subjects:
            return np.isin(self._subjects, list(pick("subject", protocol.test_subjects, subjects)))
        return None

    def _folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Which clips may be trained on, and which tested."""
        folds = np.array(fold_numbers(self.protocol, self.data.infos, self.test_only))
        for fold in [1] if self.test_only is not None else range(folds.max() + 1):
            tested = folds == fold
            yield ~tested if self.protocol.separates_clips else tested, tested

    def _check(self) -> None:
        where, name, infos = self.data.where, self.protocol.name, self.data.infos
        names = {number: name for name, number in self.data.summary.views.items()}
        needed = {view for cell in self.cells.values() for view in (*cell.sources, *cell.targets)}
        if absent := needed - set(self._views.tolist()):
            raise InputError(
                f"{where}: no clips from camera {names[min(absent)]}, which {name} needs"
            )
        fits = self.fits_by_target
        if untested := self.cells.keys() - {cell for fit in fits for cell in fit.cells}:
            raise InputError(f"{where}: no clips to test for {min(untested)} under {name}")
        for fit in fits:
            if len({infos[i].label for i in fit.train}) < 2:
                raise InputError(
                    f"{where}: too few actors or classes to train for {fit.cells[0]} under {name}"
                )

    def _refuse_copies(self) -> None:
        copies = self.data.copies
        for fit in self.fits if copies else ():
            trained = {copies[index]: index for index in fit.train if index in copies}
            leaks = [(i, trained[copies[i]]) for i in fit.test if copies.get(i) in trained]
            if leaks:
                tested, original = map(self.data.place, leaks[0])
                raise InputError(
                    f"{tested}: the same clip as {original}, which {self.protocol.name} would "
                    f"train on before testing it; remove one of each such pair ({len(leaks)} in "
                    "this fit), which `verify` lists"
                )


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
    return cells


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
