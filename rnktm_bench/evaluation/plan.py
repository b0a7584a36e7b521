"""From a protocol and its data to the fits that it takes: what each trains on and tests."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rnktm_bench.data.protocol import Protocol
from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.cells import fold_numbers, narrowed, protocol_cells
from rnktm_bench.evaluation.protocol_data import ProtocolData
from rnktm_bench.evaluation.results import CellResult, Result
from rnktm_bench.loaders.selection import pick
from rnktm_bench.methods.registry import Need

log = logging.getLogger(__name__)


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
            for split in protocol.splits:
                own = {"test_only": tuple(np.flatnonzero(self._split(split)).tolist())}
                self.cells[split] = self.cells[split].model_copy(update=own)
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
        if self.protocol.narrows_cells:
            return [fit for fit in map(self._fit_of_cell, self.cells) if fit.test]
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

    def _fit_of_cell(self, name: str) -> Fit:
        cell = self.cells[name]
        trained, tested = narrowed(self.protocol, cell, self.data.infos, self.left_out)
        is_kept_for_testing = np.isin(self._subjects, self._subjects[tested])
        target = self._select(cell.targets, ~is_kept_for_testing)
        return Fit((name,), trained, tested, target if self.protocol.separates_clips else tested)

    def _select(self, views: Collection[int], among: np.ndarray) -> list[int]:
        return np.flatnonzero(np.isin(self._views, list(views)) & among & self._used).tolist()

    def _test_side(self) -> np.ndarray | None:
        protocol, subjects = self.protocol, self.data.summary.subjects
        if protocol.split:
            return self._split(protocol.split)
        if protocol.test_subjects:
            return np.isin(self._subjects, list(pick("subject", protocol.test_subjects, subjects)))
        return None

    def _split(self, name: str) -> np.ndarray:
        if not (splits := self.data.splits()):
            raise InputError("this dataset names no split")
        return np.array(choose("split", name, splits))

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
