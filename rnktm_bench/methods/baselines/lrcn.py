"""The long-term recurrent convolutional network (Donahue et al.), on frames and on flow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import nn

from rnktm_bench._support.records import Record
from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.baselines.heads import (
    STREAMS,
    OnResNet,
    Standardise,
    descend,
    pool_regions,
)

_WINDOWS_IN_A_BATCH, _FEWEST_STEPS = 24, 60
_FC6_UNITS, _LSTM_UNITS = 512, 256
_FUSION = {"rgb": 1 / 3, "flow": 2 / 3}


class _Stream(nn.Module):
    def __init__(self, sample: torch.Tensor, classes: int) -> None:
        super().__init__()
        fc6 = nn.Linear(sample.shape[1], _FC6_UNITS)
        self.frame = nn.Sequential(Standardise(sample), fc6, nn.ReLU(), nn.Dropout(0.5))
        self.lstm = nn.LSTM(_FC6_UNITS, _LSTM_UNITS, batch_first=True)
        self.scores = nn.Sequential(nn.Dropout(0.5), nn.Linear(_LSTM_UNITS, classes))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        """Class scores at every frame."""
        return self.scores(self.lstm(self.frame(windows))[0])


class LRCNSettings(Record):
    """Of the stretches that the LSTM sees."""

    window: int = Field(default=8, ge=2, le=240)  # frames, at 8 a second
    windows_for_each_clip: int = Field(default=16, ge=1, le=10_000)  # in the whole of training


class LRCN(OnResNet):
    """A clip's scores are the mean probabilities over its windows, fused over the two streams."""

    settings: LRCNSettings

    def fit(self, training: Training) -> dict[str, Any]:
        self.classes, labels = np.unique(training.labels, return_inverse=True)
        with self.own_seed():
            self.streams = {name: self._train(name, training.clips, labels) for name in STREAMS}
        return {}

    @torch.no_grad()
    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        scores, window = torch.zeros(len(clips), len(self.classes)), self.settings.window
        for clip, chances in zip(clips, scores, strict=True):
            maps = clip.feature(self.backbone)
            for name, stream in self.streams.items():
                frames = _whole_frames(maps[name], window)
                last = len(frames) - window
                starts = torch.tensor([*range(0, last, window // 2), last])
                windows = frames[starts[:, None] + torch.arange(window)]
                chances += _FUSION[name] * stream(windows).softmax(-1).mean((0, 1))
        return scores.numpy()

    def _train(self, name: str, clips: Sequence[Clip], labels: np.ndarray) -> _Stream:
        window, batch = self.settings.window, _WINDOWS_IN_A_BATCH
        pooled = [_whole_frames(clip.feature(self.backbone)[name], window).half() for clip in clips]
        lengths, frames = torch.tensor(list(map(len, pooled))), torch.cat(pooled)
        del pooled
        stream, firsts = _Stream(frames, len(self.classes)), lengths.cumsum(0) - lengths

        def loss() -> torch.Tensor:
            chosen = torch.randint(len(clips), (batch,))
            starts = firsts[chosen] + (torch.rand(batch) * (lengths[chosen] - window + 1)).long()
            scores = stream(frames[starts[:, None] + torch.arange(window)])
            wanted = torch.from_numpy(labels)[chosen].repeat_interleave(window)
            return nn.functional.cross_entropy(scores.flatten(0, 1), wanted)

        steps = self.settings.windows_for_each_clip * len(clips) // batch
        descend(stream, loss, max(_FEWEST_STEPS, steps))
        return stream


def _whole_frames(maps: np.ndarray, window: int) -> torch.Tensor:
    """A clip that is shorter than a window repeats its last frame."""
    frames = pool_regions(maps, np.tile([0, 0, 1, 1], (len(maps), 1, 1)))[:, 0]
    return frames[torch.arange(max(len(frames), window)).clamp(max=len(frames) - 1)]
