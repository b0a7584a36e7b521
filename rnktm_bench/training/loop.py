"""Epochs of Adam that can be stopped and resumed, whatever is being learnt."""

import logging
import math
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rnktm_bench._support.progress import Meter
from rnktm_bench._support.storage import read_arrays, write_arrays
from rnktm_bench.errors import InputError
from rnktm_bench.training.card import Epoch, Schedule
from rnktm_bench.training.network import StoredModel

log = logging.getLogger(__name__)

_WARM_UP_SHARE = 0.1
_STEPS_BETWEEN_FLUSHES = 25
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


class Trainer:
    model: StoredModel
    optimiser: torch.optim.Optimizer
    settings: Schedule
    batches: int  # in an epoch
    subject: str  # what it trains on, for the log

    def losses(self, epoch: int) -> Iterable[torch.Tensor]:
        """One for each batch. They depend on the epoch's number, not on what ran before."""
        raise NotImplementedError

    def validate(self) -> float:
        """The percentage of held-out synthetic views that are recognised."""
        raise NotImplementedError

    def finish(self) -> None:
        """Whatever the model needs once its last epoch is over."""

    def run(self, checkpoint: Path) -> StoredModel:
        self.history: list[tuple[float, float]] = []
        if checkpoint.exists():
            self._restore(checkpoint)
            log.info("Resuming after epoch %d", len(self.history))
        log.info("Training on %s, on %s", self.subject, self.model.device)
        epochs = range(len(self.history), self.settings.epochs)
        with closing(Meter("Training", len(epochs) * self.batches)) as meter:
            for epoch in epochs:
                self.history.append((self._train_epoch(epoch, meter), self.validate()))
                if not math.isfinite(self.history[-1][0]):
                    raise InputError(f"{checkpoint.parent}: training diverged; lower the rate")
                self._save(checkpoint)
                log.info(
                    "Epoch %d: loss %.3f; %.1f%% of held-out synthetic views recognised",
                    len(self.history),
                    *self.history[-1],
                )
        self.finish()
        record = tuple(Epoch(loss=loss, held_out_view_accuracy=a) for loss, a in self.history)
        self.model.card = self.model.card.model_copy(update={"epochs": record})
        return self.model

    @property
    def _parameters(self) -> list[torch.Tensor]:
        return [parameter for group in self.optimiser.param_groups for parameter in group["params"]]

    def _train_epoch(self, epoch: int, meter: Meter) -> float:
        losses = []
        for step, loss in enumerate(self.losses(epoch), epoch * self.batches):
            done = (step + 0.5) / (self.settings.epochs * self.batches)
            for group in self.optimiser.param_groups:
                share = min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
                group["lr"] = self.settings.learning_rate * share
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            if step % _STEPS_BETWEEN_FLUSHES == 0:
                self._flush_tiny_values()
            losses.append(loss.detach())  # reading it now would make a GPU wait
            meter.update()
        return torch.stack(losses).mean().item()

    @torch.no_grad()
    def _flush_tiny_values(self) -> None:
        """Unused weights decay towards denormal numbers, which many processors multiply slowly."""
        for parameter in self._parameters:
            for values in (parameter, self.optimiser.state[parameter]["exp_avg"]):
                values.copy_(nn.functional.hardshrink(values, 1e-15))

    def _save(self, path: Path) -> None:
        arrays = {"history": np.array(self.history)}
        for index, parameter in enumerate(self._parameters):
            arrays[f"{index}.value"] = parameter.numpy(force=True)
            for name in _ADAM_STATE:
                arrays[f"{index}.{name}"] = self.optimiser.state[parameter][name].numpy(force=True)
        write_arrays(path, arrays)

    @torch.no_grad()
    def _restore(self, path: Path) -> None:
        try:
            arrays = read_arrays(path)
            self.history = [(loss, accuracy) for loss, accuracy in arrays["history"].tolist()]
            for index, parameter in enumerate(self._parameters):
                parameter.copy_(torch.tensor(arrays[f"{index}.value"]))
                self.optimiser.state[parameter] = {
                    name: torch.tensor(arrays[f"{index}.{name}"], device=parameter.device)
                    for name in _ADAM_STATE
                }
        except (InputError, KeyError, RuntimeError):
            raise InputError(f"{path}: damaged; delete it to train from the start") from None
