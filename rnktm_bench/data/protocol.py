"""What a protocol trains on and tests, as data."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from rnktm_bench._support.records import Record

RULES = ("pairwise", "leave-one-view-out", "same-view")


class Protocol(Record):
    name: str
    dataset: str  # a dataset's name, "nucla-skeletons", "own" or "synthetic"
    description: str = ""
    # Each is "source views|target views", or one of RULES for such cells over all the views.
    cells: tuple[str, ...] = Field(min_length=1, max_length=10_000)
    # Without any of the next three, every subject is in both training and test.
    subjects_per_fold: int | None = Field(default=None, ge=1)  # tested in alphabetical order
    test_subjects: tuple[str, ...] = ()
    split: str | None = None  # one that the dataset names
    mirror: bool = False  # train on each clip's mirror image too
    score: Literal["accuracy", "mean-per-class"] = "accuracy"

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not re.fullmatch(r"\w[\w.+-]{0,63}", self.name):
            raise ValueError("name goes into file names, so give up to 64 letters, digits and -_.+")
        if sum(map(bool, (self.subjects_per_fold, self.test_subjects, self.split))) > 1:
            raise ValueError("give only one of subjects_per_fold, test_subjects and split")
        return self

    @property
    def separates_clips(self) -> bool:
        """Whether a view can be both source and target without testing on training clips."""
        return bool(self.subjects_per_fold or self.test_subjects or self.split)
