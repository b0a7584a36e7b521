"""What a protocol trains on and tests, as data."""

import re
from operator import not_
from typing import Literal, Self, get_args

from pydantic import Field, PositiveInt, field_validator, model_validator

from rnktm_bench._support.records import Record

RULES = ("pairwise", "leave-one-view-out", "same-view")


Part = Literal["frames", "tracks", "skeleton", "keypoints", "boxes"]  # of a clip
PICTURES: tuple[Part, ...] = ("frames", "tracks")

_GIVEN_BY = {"tracks": "frames", "keypoints": "skeleton"}


class Protocol(Record):
    """Which clips are trained on and which tested, and how the predictions are scored.

    Without one of the five from `subjects_per_fold` to `unseen_subjects`, every subject is on both
    sides, and a view cannot be both source and target.

    Parameters
    ----------
    name : str
        Up to 64 letters, digits and "-_.+", and not that of a built-in protocol.
    dataset : str
        One that `rnktm-bench list datasets` names, "ixmas-wild", "nucla-skeletons", "own" or
        "synthetic".
    description : str, default=""
        For its leaderboard.
    cells : sequence of str
        Each is "source views|target views", such as "0,1|2". "pairwise", "leave-one-view-out"
        and "same-view" stand for such cells over all the views.
    subjects_per_fold : int, optional
        Test so many subjects at a time, in alphabetical order, after training on the rest.
    test_subjects : sequence of str, optional
        Or test these, and train on the rest.
    split : str, optional
        Or use a split that the dataset names, such as "cross-subject".
    splits : sequence of str, optional
        Or several, each scored as a cell of its name. `cells` then has one, for the views.
    unseen_subjects : bool, default=False
        Or in each cell test only the subjects that have no clip in its source views.
    fewest_clips : (int, int), optional
        Each cell keeps only the classes with so many training and test clips. It cannot go with
        `subjects_per_fold`, `test_subjects` or `split`.
    mirror : bool, default=False
        Train on each clip's mirror image too.
    score : {"accuracy", "mean-per-class"}, default="accuracy"
        Of each cell. The protocol's score is their mean.
    test_clips_have : sequence of str, default=("frames", "tracks")
        Any of "frames", "tracks", "skeleton", "keypoints" and "boxes". Frames bring their tracks,
        and a skeleton its keypoints. Frames or tracks that it leaves out, training clips lack too.

    Examples
    --------
    >>> overhead = Protocol(name="overhead", dataset="ixmas", cells=["0,1,2,3|4"])
    >>> overhead.test_clips_have
    ('frames', 'tracks')
    """

    name: str
    dataset: str
    description: str = ""
    cells: tuple[str, ...] = Field(min_length=1, max_length=10_000)
    subjects_per_fold: int | None = Field(default=None, ge=1)
    test_subjects: tuple[str, ...] = ()
    split: str | None = None
    mirror: bool = False
    score: Literal["accuracy", "mean-per-class"] = "accuracy"
    # These are stored only if they are not the default, since pages' addresses hash a protocol.
    splits: tuple[str, ...] = Field(default=(), max_length=1000, exclude_if=not_)
    unseen_subjects: bool = Field(default=False, exclude_if=not_)
    fewest_clips: tuple[PositiveInt, PositiveInt] | None = Field(default=None, exclude_if=not_)
    test_clips_have: tuple[Part, ...] = Field(
        default=PICTURES, min_length=1, exclude_if=lambda parts: parts == PICTURES
    )

    @field_validator("test_clips_have")
    @classmethod
    def _with_what_they_give(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        return tuple(part for part in get_args(Part) if {part, _GIVEN_BY.get(part)} & set(parts))

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not re.fullmatch(r"\w[\w.+-]{0,63}", self.name):
            raise ValueError("name goes into file names, so give up to 64 letters, digits and -_.+")
        if len(self._separations) > 1:
            raise ValueError(f"give only one of {' and '.join(self._separations)}")
        if self.fewest_clips and set(self._separations) - {"splits", "unseen_subjects"}:
            raise ValueError(f"fewest_clips cannot go with {self._separations[0]}")
        if len(set(self.splits)) < len(self.splits):
            raise ValueError("splits has one of them twice")
        return self

    @property
    def separates_clips(self) -> bool:
        """Whether a view can be both source and target without testing on training clips."""
        return bool(self._separations)

    @property
    def narrows_cells(self) -> bool:
        """Whether each cell has clips of its own, and so a fit of its own."""
        return bool(self.splits or self.unseen_subjects or self.fewest_clips)

    @property
    def _separations(self) -> list[str]:
        names = ("subjects_per_fold", "test_subjects", "split", "splits", "unseen_subjects")
        return [name for name in names if getattr(self, name)]
