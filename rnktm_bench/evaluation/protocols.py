"""Protocols, declared as data."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from rnktm_bench.loaders.clips import ClipInfo
from rnktm_bench.records import Record


class Cell(Record):
    """Train on the source views, test on the target view."""

    sources: tuple[int, ...]
    target: int

    def __str__(self) -> str:
        return f"{','.join(map(str, self.sources))}|{self.target}"


class Protocol(Record):
    name: str
    dataset: str
    description: str
    cells: tuple[Cell, ...]
    # With this set, subjects are tested so many at a time, in alphabetical order, after
    # training on the others. Otherwise every subject is in both training and test.
    subjects_per_fold: int | None = None

    def folds(self, clips: Sequence[ClipInfo]) -> Iterator[tuple[set[str], set[str]]]:
        """The training subjects and the test subjects of each fold."""
        subjects = sorted({clip.subject for clip in clips})
        if self.subjects_per_fold is None:
            yield set(subjects), set(subjects)
            return
        for start in range(0, len(subjects), self.subjects_per_fold):
            tested = set(subjects[start : start + self.subjects_per_fold])
            yield set(subjects) - tested, tested


_FIVE_CAMERA_PAIRS = tuple(Cell(sources=(a,), target=b) for a, b in permutations(range(5), 2))

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            name="ixmas-pairwise",
            dataset="ixmas",
            description="Train on one camera, test on another; the same performances are in both",
            cells=_FIVE_CAMERA_PAIRS,
        ),
        Protocol(
            name="ixmas-pairwise-unseen-actors",
            dataset="ixmas",
            description="Train on one camera, test on another and on actors left out of training",
            cells=_FIVE_CAMERA_PAIRS,
            subjects_per_fold=2,
        ),
        Protocol(
            name="demo-pairwise",
            dataset="synthetic",
            description="The 20 camera pairs of the demo's corpus of built-in motions",
            cells=_FIVE_CAMERA_PAIRS,
        ),
    )
}
