"""What LRCN and Action Tubes share: small networks trained on a frozen ResNet's maps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from rnktm_bench.methods.base import Context, Method
from rnktm_bench.methods.baselines.backbones import ResNetMaps

STREAMS = ("rgb", "flow")

_GRID = 3


class OnResNet(Method):
    """A method that reads `backbone`, the cached maps of both streams."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.backbone = ResNetMaps.on(context.wanted_device)
        self.features = (self.backbone,)

    @contextmanager
    def own_seed(self) -> Iterator[None]:
        """For torch to draw from the run's seed, and leave the user's generator as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            yield


class Standardise(nn.Module):
    """Takes away the mean of a `sample` (rows, width), and divides by its overall deviation."""

    def __init__(self, sample: torch.Tensor) -> None:
        super().__init__()
        sample = sample[:: 1 + len(sample) // 4096].float()
        self.mean, self.deviation = sample.mean(0), sample.var(0, correction=0).mean().sqrt() + 1e-6

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return (inputs.float() - self.mean) / self.deviation


def pool_regions(maps: np.ndarray, boxes: np.ndarray) -> torch.Tensor:
    """Means over a 3 x 3 grid in each box: (frames, boxes, 9 x channels).

    `maps` is (frames, rows, columns, channels), and `boxes` (frames, boxes, 4) in shares of it.
    """
    frames, rows, columns, channels = maps.shape

    def coverage(low: np.ndarray, high: np.ndarray, cells: int) -> np.ndarray:
        edges = np.linspace(low, high, _GRID + 1, axis=-1, dtype=np.float32)[..., None] * cells
        covered = np.diff(np.clip(edges - np.arange(cells, dtype=np.float32), 0, 1), axis=-2)
        return covered / np.maximum(covered.sum(-1, keepdims=True), 1e-6)

    left, top, right, bottom = np.moveaxis(boxes, -1, 0)
    down, across = coverage(top, bottom, rows), coverage(left, right, columns)
    weights = down[:, :, :, None, :, None] * across[:, :, None, :, None, :]
    flat = torch.from_numpy(maps).float().reshape(frames, -1, channels)
    pooled = torch.from_numpy(weights).reshape(frames, -1, rows * columns) @ flat
    return pooled.reshape(frames, boxes.shape[1], -1)


def descend(network: nn.Module, loss: Callable[[], torch.Tensor], steps: int) -> None:
    """`loss` draws a batch of its own."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, steps, pct_start=0.1)
    network.train()
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    network.eval()
