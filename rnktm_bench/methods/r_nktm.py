"""R-NKTM (Rahmani, Mian and Shah), section 3.3."""

from rnktm_bench.methods.base import histograms
from rnktm_bench.methods.svm import DescriptorSVM
from rnktm_bench.models.rnktm import RNKTM


class RNKTMMethod(DescriptorSVM):
    """The histogram joined with its three virtual views."""

    def __init__(self, model: RNKTM, seed: int) -> None:
        super().__init__(
            lambda clips: model.encode_histograms(histograms(clips, model)),
            seed,
            codebook=model.codebook.fingerprint(),
            model=model.fingerprint(),
            pretraining=model.card.corpus.source.name,
        )
