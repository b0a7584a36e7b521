"""Dense trajectories (Wang et al.), with the shape descriptor alone."""

from rnktm_bench.features.codebook import root_normalised
from rnktm_bench.methods.base import histograms
from rnktm_bench.methods.svm import DescriptorSVM
from rnktm_bench.models.rnktm import RNKTM


class DenseTrajectories(DescriptorSVM):
    """A bag of words. It borrows R-NKTM's codebook, so the two differ by the network alone."""

    def __init__(self, model: RNKTM, seed: int) -> None:
        super().__init__(
            lambda clips: root_normalised(histograms(clips, model)),
            seed,
            codebook=model.codebook.fingerprint(),
        )
