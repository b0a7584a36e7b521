"""Results gathered for showing: one ranking for each protocol and data, with seeds together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.data.protocol import PICTURES
from rnktm_bench.evaluation.published import PUBLISHED_COPIES
from rnktm_bench.evaluation.results import Result, row_name
from rnktm_bench.evaluation.statistics import Tally
from rnktm_bench.methods.registry import METHODS

_MOST_SUBJECTS_NAMED = 6
# A run records these by name, for readers. Fingerprints of their contents stand beside them.
_NAMES_IN_SETTINGS = ("mocap", "pairs")


@dataclass(frozen=True)
class Submission:
    """One method with the same code, settings and weights."""

    name: str
    runs: list[Result]  # one for each seed

    @property
    def method(self) -> str:
        """Its name without settings."""
        return self.runs[0].method

    @cached_property
    def scores(self) -> np.ndarray:
        """Percent (runs, cells)."""
        return np.array([tally.scores() for tally in self._tallies])

    @cached_property
    def tally(self) -> Tally:
        """Over all its seeds."""
        return Tally.mean(self._tallies)

    @cached_property
    def confusion(self) -> np.ndarray:
        """Percent of each true class (rows) that was predicted as each; NaN if none was tested."""
        counts = np.sum([run.confusion() for run in self.runs], 0)
        with np.errstate(invalid="ignore"):
            return 100 * counts / counts.sum(1, keepdims=True)

    @cached_property
    def _tallies(self) -> list[Tally]:
        return [run.tally() for run in self.runs]


class Ranking:
    """Results of one protocol on copies with the same clips, labels and frame counts."""

    def __init__(self, results: list[Result]) -> None:
        # The reference copy is the one that we published on, or else the one most used.
        uses = Counter(result.data.fingerprint for result in results)
        copy = min(uses, key=lambda copy: (copy not in PUBLISHED_COPIES, -uses[copy], copy))
        results = sorted(results, key=lambda result: result.data.fingerprint != copy)
        self.sample = sample = results[0]  # for what they all share
        self.protocol, self.data, self.cells = sample.protocol, sample.data, sample.cells
        order = {name: place for place, name in enumerate(METHODS)}
        results = sorted(results, key=lambda result: order.get(result.method, len(order)))
        finished = [result for result in results if result.status == "finished"]
        self.submissions = _submissions(finished)
        done = {(result.name, result.seed) for result in finished}
        absent = [r for r in results if (r.name, r.seed) not in done]
        self.unfinished = list({(r.name, r.status): r for r in absent}.values())

    @property
    def score_name(self) -> str:
        """What its percentages are."""
        return "accuracy" if self.protocol.score == "accuracy" else "mean per-class accuracy"

    @property
    def conditions(self) -> list[str]:
        """Each cell's condition of filming, if that alone tells its cells apart."""
        sides = [name.partition("|") for name in self.cells]
        is_by_condition = self.data.name == "ixmas-wild" and len({s[0] for s in sides}) == 1
        return [side[2] for side in sides] if is_by_condition else []

    @property
    def who(self) -> str:
        """The subjects' names, or their number."""
        count = len(self.data.subjects)
        return (
            ", ".join(self.data.subjects) if count <= _MOST_SUBJECTS_NAMED else f"{count} subjects"
        )

    @cached_property
    def untrained_classes(self) -> list[str]:
        """Those that some fit is tested on without a training clip."""
        return self.sample.untrained_classes()

    @property
    def provenance(self) -> str:
        """What it was measured on, for captions."""
        data, clips = self.data, len(self.sample.clips)
        text = f"Measured on {data.origin} data ({data.variant}; {self.who}; {clips} clips)."
        if data.missing_clips:
            text += f" Incomplete copy: {data.missing_clips} clips are missing."
        if self.sample.left_out:
            text += f" {len(self.sample.left_out)} clips that repeat others are left out."
        if (parts := self.protocol.test_clips_have) != PICTURES:
            text += f" Test clips have {', '.join(parts)}."
        if self.untrained_classes:
            text += f" Tested without training clips: {', '.join(self.untrained_classes)}."
        return text

    def on_other_copy(self, submission: Submission) -> bool:
        """Whether any of its runs had other bytes than the reference copy."""
        return any(run.data.fingerprint != self.data.fingerprint for run in submission.runs)

    def submission(self, method: str) -> Submission | None:
        """The first of a method's rows that has its default settings."""
        return next((each for each in self.submissions if each.runs[0].name == method), None)


def rankings(results: Sequence[Result]) -> list[Ranking]:
    """One for each protocol and data."""
    # A version 1 result has no frame counts, but a later one on the same copy may.
    counts = {r.data.fingerprint: r.data.frame_counts for r in results if r.data.frame_counts}
    groups = defaultdict(list)
    for result in results:
        copy = result.data.fingerprint
        data = result.data.model_dump(exclude={"fingerprint", "frame_counts"})
        data["frame_counts"] = result.data.frame_counts or counts.get(copy, copy)
        cells = [(name, c.sources, c.targets, c.test_only) for name, c in result.cells.items()]
        clips = [(clip.id, clip.label, clip.view, clip.subject) for clip in result.clips]
        sides = result.test_only, result.left_out
        groups[fingerprint(result.protocol, data, sides, cells, clips)].append(result)
    ordered = sorted(groups.values(), key=lambda g: (g[0].protocol.name, -len(g[0].clips)))
    return list(map(Ranking, ordered))


def _submissions(results: list[Result]) -> list[Submission]:
    alike: dict[str, list[dict[int, Result]]] = defaultdict(list)
    for result in results:
        series = alike[fingerprint(result.code, _apart_from_code(result))]
        if any(_outcome(s[result.seed]) == _outcome(result) for s in series if result.seed in s):
            continue  # a copy of the file
        # A seed that was run again, with another outcome or on another copy, has its own row.
        if all(result.seed in seeds for seeds in series):
            series.append({})
        next(seeds for seeds in series if result.seed not in seeds)[result.seed] = result
    groups = _without_repeats([list(s.values()) for series in alike.values() for s in series])
    return list(map(Submission, _names([runs[0] for runs in groups]), groups, strict=True))


def _apart_from_code(result: Result) -> str:
    """With `code`, a row's identity. An external row has only what it declares of its weights."""
    names = _NAMES_IN_SETTINGS if result.method in METHODS else ()
    settings = {name: value for name, value in result.method_settings.items() if name not in names}
    weights = result.pretraining if "external" in result.needs else result.weights
    return fingerprint(result.method, settings, result.features, result.needs, weights)


def _outcome(result: Result) -> str:
    predictions = [cell.predictions for cell in result.cells.values()]
    return fingerprint(result.seed, result.data.fingerprint, predictions)


def _without_repeats(rows: list[list[Result]]) -> list[list[Result]]:
    """Less each row of our own methods that another release's code has given in full."""
    kept: dict[int, set[tuple[str, str]]] = {}
    for number, runs in sorted(enumerate(rows), key=lambda row: -len(row[1])):
        outcomes = {(_apart_from_code(run), _outcome(run)) for run in runs}
        if runs[0].method not in METHODS or not any(map(outcomes.issubset, kept.values())):
            kept[number] = outcomes
    return [rows[number] for number in sorted(kept)]


def _names(results: list[Result]) -> list[str]:
    """Method names, with whatever tells two submissions of one method apart."""
    facts = [
        {
            "model": result.method_settings.get("model", result.method_settings.get("codebook")),
            "code": result.code[:8],
            "weights": result.weights[:8] or None,
            "mocap": result.method_settings.get("mocap"),
            "pairs": result.method_settings.get("pairs"),
            "profile": result.features.get("tracks", {}).get("name"),
        }
        | ({} if result.method in METHODS else result.method_settings)
        for result in results
    ]
    names = []
    for result, own in zip(results, facts, strict=True):
        rivals = [f for r, f in zip(results, facts, strict=True) if r.name == result.name]
        apart = [f"{k} {str(v)[:20]}" for k, v in own.items() if any(f.get(k) != v for f in rivals)]
        names.append(row_name(result.method, result.changed_settings, apart))
    return [f"{n} (run {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]
