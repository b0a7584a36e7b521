"""How motion-lift is trained, and what its folder records of it."""

from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench.generators.corpus.manifest import SourceSummary
from rnktm_bench.methods.motion_lift.clip_set import ClipSettings
from rnktm_bench.training.card import Card, Schedule


class LiftSettings(Schedule):
    epochs: int = Field(default=24, ge=1)
    batch: int = Field(default=48, ge=2)  # clips, each in both its views
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.1, ge=0)
    width: int = Field(default=256, ge=8, le=2048)
    contrast_weight: float = Field(default=0.025, ge=0)  # of the cross-view loss
    mirror: bool = True
    roll: bool = True


TRAINING, CLIPS = LiftSettings(), ClipSettings()


class ClipsSummary(Record):
    fingerprint: str
    source: SourceSummary
    settings: ClipSettings


class LiftCard(Card):
    model: str = "motion-lift"
    training: LiftSettings
    corpus: ClipsSummary
