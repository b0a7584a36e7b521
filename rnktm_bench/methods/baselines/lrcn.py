"""The long-term recurrent convolutional network (Donahue et al.), on frames and on flow."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from rnktm_bench.data.clip import Clip
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.baselines.heads import (
    STREAMS,
    OnResNet,
    Standardise,
    descend,
    pool_regions,
)

_WINDOW, _BATCH = 8, 24  # sampled, windows
_WINDOWS_FOR_EACH_CLIP, _FEWEST_STEPS = 16, 60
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


class LRCN(OnResNet):
    needs = ("video",)
    settings = {"window": _WINDOW, "windows_for_each_clip": _WINDOWS_FOR_EACH_CLIP}

    def fit(self, training: Training) -> dict[str, Any]:
        self.classes, labels = np.unique(training.labels, return_inverse=True)
        with self.own_seed():
            self.streams = {name: self._train(name, training.clips, labels) for name in STREAMS}
        return {}

    @torch.no_grad()
    def predict(self, clips: Sequence[Clip]) -> np.ndarray:
        best = []
        for clip in clips:
            maps, chances = clip.feature(self.backbone), torch.zeros(len(self.classes))
            for name, stream in self.streams.items():
                frames = _whole_frames(maps[name])
                last = len(frames) - _WINDOW
                starts = torch.tensor([*range(0, last, _WINDOW // 2), last])
                windows = frames[starts[:, None] + torch.arange(_WINDOW)]
                chances += _FUSION[name] * stream(windows).softmax(-1).mean((0, 1))
            best.append(int(chances.argmax()))
        return self.classes[best]

    def _train(self, name: str, clips: Sequence[Clip], labels: np.ndarray) -> _Stream:
        pooled = [_whole_frames(clip.feature(self.backbone)[name]).half() for clip in clips]
        lengths, frames = torch.tensor(list(map(len, pooled))), torch.cat(pooled)
        del pooled
        stream, firsts = _Stream(frames, len(self.classes)), lengths.cumsum(0) - lengths

        def loss() -> torch.Tensor:
            chosen = torch.randint(len(clips), (_BATCH,))
            starts = firsts[chosen] + (torch.rand(_BATCH) * (lengths[chosen] - _WINDOW + 1)).long()
            scores = stream(frames[starts[:, None] + torch.arange(_WINDOW)])
            wanted = torch.from_numpy(labels)[chosen].repeat_interleave(_WINDOW)
            return nn.functional.cross_entropy(scores.flatten(0, 1), wanted)

        descend(stream, loss, max(_FEWEST_STEPS, _WINDOWS_FOR_EACH_CLIP * len(clips) // _BATCH))
        return stream


def _whole_frames(maps: np.ndarray) -> torch.Tensor:
    """A clip that is shorter than a window repeats its last frame."""
    frames = pool_regions(maps, np.tile([0, 0, 1, 1], (len(maps), 1, 1)))[:, 0]
    return frames[torch.arange(max(len(frames), _WINDOW)).clamp(max=len(frames) - 1)]
