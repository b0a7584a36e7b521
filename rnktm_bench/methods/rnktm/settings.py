"""How NKTM and R-NKTM are trained, and what their folders record of it."""

from collections import Counter
from typing import TYPE_CHECKING

from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench.generators.corpus.manifest import CorpusSettings, SourceSummary
from rnktm_bench.training.card import Card, Schedule

if TYPE_CHECKING:
    from rnktm_bench.generators.corpus.reader import Corpus


class TrainingSettings(Schedule):
    """The objective's constants are the paper's. It leaves the others open."""

    input_scale: float = Field(default=45.0, gt=0)  # gives 2,000 inputs a mean square of about 1
    weight_decay: float = Field(default=0.0005, ge=0)
    sparsity_weight: float = Field(default=0.5, ge=0)
    sparsity_target: float = Field(default=0.05, gt=0, lt=1)
    all_sequences: bool = False  # train on the corpus's validation sequences too


R_NKTM_TRAINING = TrainingSettings()
NKTM_TRAINING = TrainingSettings(epochs=12, learning_rate=2e-3, weight_decay=1e-4)


class CorpusSummary(Record):
    fingerprint: str
    source: SourceSummary
    codebook: str
    settings: CorpusSettings
    skipped: dict[str, int]

    @classmethod
    def of(cls, corpus: "Corpus") -> "CorpusSummary":
        manifest = corpus.manifest
        return cls(
            fingerprint=corpus.fingerprint(),
            source=manifest.source,
            codebook=corpus.codebook.fingerprint(),
            settings=manifest.settings,
            skipped=Counter(take.reason for take in manifest.skipped),
        )


class ModelCard(Card):
    training: TrainingSettings
    held_out_views: tuple[int, ...]
    corpus: CorpusSummary
