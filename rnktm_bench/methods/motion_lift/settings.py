"""How motion-lift is trained, and what its folder records of it."""

from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench.generators.corpus.manifest import SourceSummary
from rnktm_bench.methods.motion_lift.clip_set import ClipSettings
from rnktm_bench.training.card import Card, Schedule


class LiftSettings(Schedule):
    """How `train` trains motion-lift. The defaults made the shipped model.

    Parameters
    ----------
    seed : int, default=0
        Of the initial weights, the order of the batches and their augmentation; from 0 to
        2**32 - 1.
    epochs : int, default=24
        Passes over the training clips.
    batch : int, default=48
        About how many clips there are in a step, each in both its views; at least 2.
    learning_rate : float, default=0.002
        AdamW's rate before its schedule: a warm-up over about a tenth of the steps, and a cosine
        decay to zero.
    weight_decay : float, default=0.1
        AdamW's, on the weight matrices alone.
    width : int, default=256
        The size of a moment's state, from 8 to 2,048. A descriptor is five times as long.
    contrast_weight : float, default=0.025
        The weight of the contrastive loss between the views, beside the regression of the motion.
    mirror : bool, default=True
        Mirror half of the clips, with their targets.
    roll : bool, default=True
        Roll the cameras: level ones by a few degrees, and most steep ones by any angle.

    Examples
    --------
    >>> from rnktm_bench import LiftSettings
    >>> LiftSettings(width=192, epochs=12).batch
    48
    """

    epochs: int = Field(default=24, ge=1)
    batch: int = Field(default=48, ge=2)
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    width: int = Field(default=256, ge=8, le=2048)
    contrast_weight: float = Field(default=0.025, ge=0)
    mirror: bool = True
    roll: bool = True


TRAINING, CLIPS = LiftSettings(), ClipSettings()


class ClipsSummary(Record):
    """The clip set that a model was trained on. The fingerprint is its manifest's."""

    fingerprint: str
    source: SourceSummary
    settings: ClipSettings


class LiftCard(Card):
    """The card of a motion-lift. Its `sequences` are the takes that clips were cut from."""

    model: str = "motion-lift"
    training: LiftSettings
    corpus: ClipsSummary
