"""What a protocol trains on and tests, as data."""

import re
from typing import Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from rnktm_bench._support.records import Record

RULES = ("pairwise", "leave-one-view-out", "same-view")


Part = Literal["frames", "tracks", "skeleton", "keypoints", "boxes"]  # of a clip
PICTURES: tuple[Part, ...] = ("frames", "tracks")

_GIVEN_BY = {"tracks": "frames", "keypoints": "skeleton"}


class Protocol(Record):
    """Which clips are trained on and which tested, and how the predictions are scored.

    Without `subjects_per_fold`, `test_subjects` or `split`, every subject is on both sides, and a
    view cannot be both source and target.

    Parameters
    ----------
    name : str
        Up to 64 letters, digits and "-_.+", and not that of a built-in protocol.
    dataset : str
        One that `rnktm-bench list datasets` names, "nucla-skeletons", "own" or "synthetic".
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
    # Stored only if it is not the default, since the addresses of pages hash a protocol.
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
        if sum(map(bool, (self.subjects_per_fold, self.test_subjects, self.split))) > 1:
            raise ValueError("give only one of subjects_per_fold, test_subjects and split")
        return self

    @property
    def separates_clips(self) -> bool:
        """Whether a view can be both source and target without testing on training clips."""
        return bool(self.subjects_per_fold or self.test_subjects or self.split)
