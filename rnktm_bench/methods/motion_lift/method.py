"""motion-lift, this project's own method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.data.clip import Clip
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.methods.base import Context
from rnktm_bench.methods.motion_lift.network import MotionLift
from rnktm_bench.methods.per_clip import each
from rnktm_bench.methods.rnktm.method import RNKTMMethod
from rnktm_bench.methods.svm import SELECTION, DescriptorSVM, SVMSettings
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.tracks import Tracks


class JoinSettings(SVMSettings):
    """`weight` is the length of R-NKTM's descriptor, beside motion-lift's of length 1."""

    weight: float = Field(default=0.5, ge=0, le=1000)


class Lifted(DescriptorSVM):
    """The network's descriptor of a clip's tracks."""

    features: Sequence[Feature] = (MotionLift.profile,)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.network = context.network(MotionLift)
        self.facts: dict[str, Any] = SELECTION | {"model": self.network.fingerprint()}

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        def encode(clip: Clip) -> np.ndarray:
            return self.network.encode_tracks(Tracks(**clip.feature(MotionLift.profile)))

        return each(encode, clips, self.workers, self.facts["model"])


class WithRNKTM(Lifted):
    """That, joined with R-NKTM's."""

    settings: JoinSettings
    features = (*Lifted.features, *RNKTMMethod.features)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.other = RNKTMMethod(context)
        self.facts |= {"r-nktm": self.other.facts["model"]}

    def networks_fingerprint(self) -> str:
        return fingerprint(self.facts["model"], None, self.facts["r-nktm"])

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        joined = self.settings.weight * unit(self.other.describe(clips))
        return np.hstack([super().describe(clips), joined])
