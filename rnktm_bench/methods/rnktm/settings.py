"""How NKTM and R-NKTM are trained, and what their folders record of it."""

from pydantic import Field

from rnktm_bench._support.records import Record
from rnktm_bench.generators.corpus.manifest import CorpusSettings, SourceSummary
from rnktm_bench.training.card import Card, Schedule


class TrainingSettings(Schedule):
    """How `train` trains R-NKTM or NKTM.

    The objective's constants are the paper's, which leaves the others open. The defaults are
    R-NKTM's. When `train` is given no settings, NKTM has ``epochs=12``, ``learning_rate=0.002``
    and ``weight_decay=0.0001``.

    Parameters
    ----------
    seed : int, default=0
        Of the initial weights and the order of the batches; from 0 to 2**32 - 1.
    epochs : int, default=6
        Passes over the training views.
    batch : int, default=256
        About how many histograms there are in a step.
    learning_rate : float, default=0.001
        Adam's rate before its schedule: a warm-up over about a tenth of the steps, and a cosine
        decay to zero.
    input_scale : float, default=45.0
        The length to which the square roots of the counts are scaled. 45 gives 2,000 inputs a
        mean square of about 1.
    weight_decay : float, default=0.0005
        The weight in the objective of the weights' sum of squares. Biases are left out.
    sparsity_weight : float, default=0.5
        The weight of the sparsity term, which is a mean over the hidden units.
    sparsity_target : float, default=0.05
        The mean activation that this term asks of each, between 0 and 1.
    all_sequences : bool, default=False
        Train on the corpus's validation sequences too.

    Examples
    --------
    >>> from rnktm_bench import TrainingSettings
    >>> TrainingSettings(epochs=2, all_sequences=True).batch
    256
    """

    input_scale: float = Field(default=45.0, gt=0)
    weight_decay: float = Field(default=0.0005, ge=0)
    sparsity_weight: float = Field(default=0.5, ge=0)
    sparsity_target: float = Field(default=0.05, gt=0, lt=1)
    all_sequences: bool = False


R_NKTM_TRAINING = TrainingSettings()
NKTM_TRAINING = TrainingSettings(epochs=12, learning_rate=2e-3, weight_decay=1e-4)


class CorpusSummary(Record):
    """The corpus that a model was trained on. `skipped` counts takes by the reason."""

    fingerprint: str
    source: SourceSummary
    codebook: str
    settings: CorpusSettings
    skipped: dict[str, int]


class ModelCard(Card):
    """The card of an NKTM or R-NKTM. `held_out_views` are indices of the corpus's cameras."""

    training: TrainingSettings
    held_out_views: tuple[int, ...]
    corpus: CorpusSummary
