"""A frozen DINOv2 (Oquab et al.) with a linear classifier."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Context
from rnktm_bench.methods.baselines.backbones import DINOv2Tokens
from rnktm_bench.methods.svm import DescriptorSVM


class DINOv2(DescriptorSVM):
    """It sees single frames, so order is kept by how its tokens vary over the clip."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.backbone = DINOv2Tokens.on(context.wanted_device)
        self.features = (self.backbone,)

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        tokens = np.array([clip.feature(self.backbone)["tokens"] for clip in clips])
        time = np.linspace(-1, 1, tokens.shape[1], dtype=np.float32)
        trend, bend = time @ tokens, (time**2 - np.mean(time**2)) @ tokens
        return np.hstack(list(map(normalize, (tokens.mean(1), tokens.std(1), trend, bend))))
