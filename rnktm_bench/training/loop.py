"""The one training loop: Adam over streamed shards, which can be stopped and resumed anywhere."""

import logging
import math
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path
from time import monotonic

import numpy as np
import torch
from torch import nn

from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.training.card import Epoch, Schedule
from rnktm_bench.training.checkpoint import Progress, restore_checkpoint, save_checkpoint
from rnktm_bench.training.network import StoredModel

log = logging.getLogger(__name__)

_WARM_UP_SHARE = 0.1
_STEPS_BETWEEN_FLUSHES = 25
_SECONDS_BETWEEN_CHECKPOINTS = 30


class Trainer(nn.Module):
    """What is particular to training one family of networks. `run_epochs` does the rest.

    A subclass is built on the CPU from the data's folder, the network's class and the settings.
    Layers that only training needs are attributes beside `model`. A checkpoint keeps the
    parameters, in the order in which they were made, and nothing else of a trainer.
    """

    model: StoredModel  # untrained, with its card
    adam_options: dict  # for `torch.optim.Adam`, but not the learning rate
    samples: int  # in all the shards, which sets the length of an epoch
    shards: int  # of about one size
    shards_in_buffer: int

    def read(self, shard: int) -> list:
        """The samples of a shard, numbered from 0: at least one, and the same every time."""
        raise NotImplementedError

    def loss(self, batch: list, rng: np.random.Generator) -> torch.Tensor:
        """A scalar on the model's device. Anything random must be drawn from `rng`."""
        raise NotImplementedError

    def validate(self) -> float:
        """The percentage of held-out synthetic views that are recognised."""
        raise NotImplementedError

    def finish(self) -> None:
        """Whatever the model needs once its last epoch is over."""


def run_epochs(trainer: Trainer, settings: Schedule, checkpoint: Path) -> None:
    """Train from `checkpoint` if it exists, finish the model, and put the epochs on its card."""
    optimiser, start = _optimiser(trainer), Progress()
    if checkpoint.exists():
        start = restore_checkpoint(checkpoint, optimiser)
        log.info("Resuming at step %d of epoch %d", start.steps + 1, len(start.epochs) + 1)
    log.info("Training on %d samples, on %s", trainer.samples, trainer.model.device)
    steps, epochs, saved = max(1, trainer.samples // settings.batch), start.epochs, monotonic()
    left = range(len(epochs) * steps + start.steps, settings.epochs * steps)
    batches = shuffled_batches(trainer, steps, settings.seed, left.start)
    # It stays on the device, as reading it at every step would wait for a GPU.
    loss_sum = torch.tensor(start.loss_sum, device=trainer.model.device)
    for step in with_progress(left, "Training", len(left)):
        # The batch has no name here, or it would keep its shards while the next are read.
        loss = trainer.loss(next(batches), seeded(settings.seed, "step", step))
        _descend(optimiser, loss, step, left.stop, settings.learning_rate)
        loss_sum += loss.detach()
        within_epoch = (step + 1) % steps
        if within_epoch and monotonic() - saved < _SECONDS_BETWEEN_CHECKPOINTS:
            continue
        if not loss_sum.isfinite():
            raise InputError(f"{checkpoint.parent}: training diverged; lower the rate")
        if not within_epoch:
            mean, accuracy = loss_sum.item() / steps, trainer.validate()
            epochs += (Epoch(loss=mean, held_out_view_accuracy=accuracy),)
            loss_sum.zero_()
            message = "Epoch %d: loss %.3f; %.1f%% of held-out synthetic views recognised"
            log.info(message, len(epochs), mean, accuracy)
        progress = Progress(epochs=epochs, steps=within_epoch, loss_sum=loss_sum.item())
        save_checkpoint(checkpoint, optimiser, progress)
        saved = monotonic()
    trainer.finish()
    trainer.model.card = trainer.model.card.model_copy(update={"epochs": epochs})


def shuffled_batches(trainer: Trainer, steps: int, seed: int, start: int) -> Iterator[list]:
    """Endless epochs of `steps` batches each, less the first `start` batches.

    An epoch shuffles the shards and cuts them into groups that fit the buffer, or that make a few
    batches if that is more. The buffer holds one group, and is shuffled into that group's share of
    the steps. Unlike a buffer that slides, it can start anywhere and read no group before.
    """
    shards = trainer.shards
    groups = min(math.ceil(shards / trainer.shards_in_buffer), max(1, steps // 2))
    bounds = [group * shards // groups for group in range(groups + 1)]
    buffer: list = []
    for epoch in count(start // steps):
        order = seeded(seed, "shards", epoch).permutation(shards).tolist()
        for low, high in pairwise(bounds):
            first, end = (epoch * steps + shard * steps // shards for shard in (low, high))
            if end <= start:
                continue
            if groups > 1 or not buffer:  # data that fits is read only once
                buffer.clear()
                for shard in sorted(order[low:high]):
                    buffer += trainer.read(shard)
            rows = seeded(seed, "samples", first).permutation(len(buffer))
            rows = np.resize(rows, max(len(rows), end - first))  # or a batch might be empty
            for batch in np.array_split(rows, end - first)[max(0, start - first) :]:
                yield [buffer[row] for row in batch]


def _optimiser(trainer: Trainer) -> torch.optim.Optimizer:
    """Matrices decay; biases and gains do not."""
    learnt = [p for p in trainer.parameters() if p.requires_grad]
    matrices, vectors = [p for p in learnt if p.ndim > 1], [p for p in learnt if p.ndim == 1]
    groups: list[dict] = [{"params": matrices}, {"params": vectors, "weight_decay": 0}]
    return torch.optim.Adam(groups, fused=True, **trainer.adam_options)


def _descend(
    optimiser: torch.optim.Optimizer, loss: torch.Tensor, step: int, steps: int, peak_rate: float
) -> None:
    """One step, at a rate that warms up linearly and decays as a cosine."""
    done = (step + 0.5) / steps
    for group in optimiser.param_groups:
        group["lr"] = peak_rate * min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % _STEPS_BETWEEN_FLUSHES == 0:
        # Unused weights decay towards denormal numbers, which many processors multiply slowly.
        for parameter, state in optimiser.state.items():
            for values in (parameter.detach(), state["exp_avg"]):
                torch.hardshrink(values, 1e-15, out=values)
