"""Dense trajectories (Wang, Kläser, Schmid and Liu)."""

from collections.abc import Sequence

import numpy as np

from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.rnktm.words import AppearanceWords, ShapeWords
from rnktm_bench.methods.svm import DescriptorSVM
from rnktm_bench.tracking.codebook import root_normalised


class DenseTrajectories(ShapeWords, DescriptorSVM):
    """A bag of shapes. It borrows R-NKTM's codebook, so the two differ by the network alone."""

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        return root_normalised(self.counts(clips))


class WithAppearance(AppearanceWords, DenseTrajectories):
    """With the bags of HOG, HOF and MBH too."""
