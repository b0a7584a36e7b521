"""Results gathered for showing: one contest for each protocol and data, with seeds together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnktm_bench.evaluation.results import Result
from rnktm_bench.evaluation.statistics import Tally, resampled_means
from rnktm_bench.methods import METHODS
from rnktm_bench.storage import fingerprint

_MOST_SUBJECTS_NAMED = 6


@dataclass(frozen=True)
class Entrant:
    """One method with one set of settings."""

    name: str
    runs: list[Result]  # one for each seed

    @property
    def method(self) -> str:
        return self.runs[0].method

    @cached_property
    def scores(self) -> np.ndarray:
        """Percent (runs, cells)."""
        return np.array([tally.scores() for tally in self._tallies])

    @cached_property
    def draws(self) -> np.ndarray | None:
        return resampled_means(self._tallies)

    @cached_property
    def confusion(self) -> np.ndarray:
        """Percent of each true class (rows) that was predicted as each; NaN if none was tested."""
        counts = np.sum([run.confusion() for run in self.runs], 0)
        with np.errstate(invalid="ignore"):
            return 100 * counts / counts.sum(1, keepdims=True)

    @cached_property
    def _tallies(self) -> list[Tally]:
        return [run.tally() for run in self.runs]


class Contest:
    """Results are compared only if they share the protocol and the very same data."""

    def __init__(self, results: list[Result]) -> None:
        self.sample = results[0]  # for what they all share
        self.protocol, self.data, self.cells = (
            results[0].protocol,
            results[0].data,
            results[0].cells,
        )
        order = {name: place for place, name in enumerate(METHODS)}
        results = sorted(results, key=lambda result: order.get(result.method, len(order)))
        finished = [result for result in results if result.status == "finished"]
        self.entrants = _entrants(finished)
        done = {(result.method, result.seed) for result in finished}
        absent = [r for r in results if (r.method, r.seed) not in done]
        self.unfinished = list({(r.method, r.status): r for r in absent}.values())

    @property
    def score_name(self) -> str:
        return "accuracy" if self.protocol.score == "accuracy" else "mean per-class accuracy"

    @property
    def who(self) -> str:
        count = len(self.data.subjects)
        return (
            ", ".join(self.data.subjects) if count <= _MOST_SUBJECTS_NAMED else f"{count} subjects"
        )

    @property
    def provenance(self) -> str:
        data, clips = self.data, len(self.sample.clips)
        text = f"Measured on {data.origin} data ({data.variant}; {self.who}; {clips} clips)."
        if data.missing_clips:
            text += f" Incomplete copy: {data.missing_clips} clips are missing."
        return text

    def entrant(self, method: str) -> Entrant | None:
        return next((e for e in self.entrants if method in (e.name, e.method)), None)


def contests(results: Sequence[Result]) -> list[Contest]:
    groups = defaultdict(list)
    for result in results:
        cells = [(name, cell.sources, cell.targets) for name, cell in result.cells.items()]
        labels = [clip.label for clip in result.clips]
        groups[fingerprint(result.protocol, result.data, result.test_only, cells, labels)].append(
            result
        )
    ordered = sorted(groups.values(), key=lambda g: (g[0].protocol.name, -len(g[0].clips)))
    return list(map(Contest, ordered))


def _entrants(results: list[Result]) -> list[Entrant]:
    alike: dict[str, list[dict[int, Result]]] = defaultdict(list)
    for result in results:
        facts = (
            result.method,
            result.method_settings,
            result.features,
            result.needs,
            result.pretraining,
        )
        series = alike[fingerprint(*facts, result.versions.get("rnktm-bench"))]
        if any(result.seed in s and s[result.seed].cells == result.cells for s in series):
            continue  # a copy
        # A seed that has been run again with another outcome starts a row of its own.
        if all(result.seed in seeds for seeds in series):
            series.append({})
        next(seeds for seeds in series if result.seed not in seeds)[result.seed] = result
    groups = [list(seeds.values()) for series in alike.values() for seeds in series]
    return list(map(Entrant, _names([runs[0] for runs in groups]), groups))


def _names(results: list[Result]) -> list[str]:
    """Method names, with whatever tells two entrants of one method apart."""
    facts = [
        {
            "model": result.method_settings.get("model", result.method_settings.get("codebook")),
            "code": result.method_settings.get("code"),
            "mocap": result.method_settings.get("mocap"),
            "pairs": result.method_settings.get("pairs"),
            "profile": result.features.get("tracks", {}).get("name"),
            "version": result.versions.get("rnktm-bench"),
        }
        | (options if isinstance(options := result.method_settings.get("options"), dict) else {})
        for result in results
    ]
    names = []
    for result, own in zip(results, facts, strict=True):
        rivals = [f for r, f in zip(results, facts, strict=True) if r.method == result.method]
        apart = [f"{k} {str(v)[:20]}" for k, v in own.items() if any(f.get(k) != v for f in rivals)]
        names.append(result.method + (f" ({', '.join(apart)})" if apart else ""))
    return [f"{n} (run {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]
