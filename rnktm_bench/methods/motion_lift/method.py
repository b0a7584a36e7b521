"""motion-lift, this project's own method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rnktm_bench.data.clip import Clip, derive, each
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.methods.base import Context
from rnktm_bench.methods.motion_lift.network import MotionLift
from rnktm_bench.methods.rnktm.method import RNKTMMethod
from rnktm_bench.methods.svm import SELECTION, DescriptorSVM
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.tracks import Tracks

_WEIGHT_OF_RNKTM = 0.5


class Lifted(DescriptorSVM):
    features: Sequence[Feature] = (MotionLift.profile,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.network = context.network(MotionLift)
        self.settings: dict[str, Any] = SELECTION | {"model": self.network.fingerprint()}
        self.pretraining = f"mocap ({self.network.card.corpus.source.name})"
        self.takes_seen = self.network.card.sequences

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        def encode(clip: Clip) -> np.ndarray:
            return self.network.encode_tracks(Tracks(**clip.feature(MotionLift.profile)))

        with threadpool_limits(1):
            key = self.settings["model"]
            return np.array(derive(clips, key, lambda new: each(encode, new, self.workers)))


class WithRNKTM(Lifted):
    features = (*Lifted.features, *RNKTMMethod.features)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.other = RNKTMMethod(context)
        self.settings |= {"r-nktm": self.other.settings["model"], "weight": _WEIGHT_OF_RNKTM}
        self.pretraining = " and ".join(dict.fromkeys([self.pretraining, self.other.pretraining]))
        self.takes_seen = [*self.takes_seen, *self.other.takes_seen]

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        joined = _WEIGHT_OF_RNKTM * unit(self.other.describe(clips))
        return np.hstack([super().describe(clips), joined])
