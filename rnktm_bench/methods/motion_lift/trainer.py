"""Teaching motion-lift to regress a body's motion, and to agree with itself across views."""

from collections.abc import Iterator
from itertools import batched, islice
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize, smooth_l1_loss

from rnktm_bench import __version__
from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.methods.motion_lift.batches import TARGETS, draw_batch
from rnktm_bench.methods.motion_lift.clip_set import VIEWS, ClipSet, TrainingClip, is_validation
from rnktm_bench.methods.motion_lift.network import MotionLift
from rnktm_bench.methods.motion_lift.settings import ClipsSummary, LiftCard, LiftSettings
from rnktm_bench.training.device import to_device
from rnktm_bench.training.loop import Trainer

_ADAMW = {"betas": (0.9, 0.98), "decoupled_weight_decay": True}
_TEMPERATURE = 0.1
_CLIPS_AT_ONCE, _MOST_CLIPS = 64, 2048  # for validation, and for whitening
_SHRINKAGE = 0.1


class LiftTrainer(Trainer):
    """Its shards are the clip set's. `head` regresses the motion from the states."""

    shards_in_buffer = 32
    model: MotionLift

    def __init__(self, folder: Path, network: type[MotionLift], settings: LiftSettings) -> None:
        super().__init__()
        self.clips, self.settings = ClipSet(folder), settings
        manifest, sizes = self.clips.manifest, self.clips.manifest.shard_sizes()
        self.held_out = [n for n in range(len(sizes)) if is_validation(n)]
        self.trained_on = [n for n in range(len(sizes)) if not is_validation(n)]
        self.samples, self.shards = sum(sizes[n] for n in self.trained_on), len(self.trained_on)
        summary = ClipsSummary(
            fingerprint=fingerprint(manifest), source=manifest.source, settings=manifest.settings
        )
        card = LiftCard(
            version=__version__, training=settings, corpus=summary, sequences=manifest.takes
        )
        self.model, self.head = network(card), nn.Linear(settings.width, TARGETS)
        self.adam_options = _ADAMW | {"weight_decay": settings.weight_decay}

    def read(self, shard: int) -> list[TrainingClip]:
        return self.clips.read(self.trained_on[shard])

    def loss(self, batch: list[TrainingClip], rng: np.random.Generator) -> torch.Tensor:
        drawn = draw_batch(batch, self.settings, rng)
        pieces, targets = (to_device(part, self.model.device) for part in drawn)
        with self._mixed_precision():
            states = self.model(pieces)
            predicted = self.head(states).float().unflatten(0, (-1, VIEWS))
            loss = smooth_l1_loss(predicted, targets[:, None].expand_as(predicted), beta=0.5)
            return loss + self.settings.contrast_weight * _contrastive_loss(states)

    def validate(self) -> float:
        """How often a clip's nearest among all the second views is its own."""
        means = torch.cat([states.mean(2) for states in self._states(self.held_out)]).cpu()
        first, second = normalize(means, dim=-1).unbind(1)
        found = (first @ second.T).argmax(1)
        return 100 * float((found == torch.arange(len(found))).float().mean())

    def finish(self) -> None:
        """Shrink the directions in which the states of two views differ, and enlarge the rest."""
        scatter, total, count = 0, 0, 0
        for states in self._states(self.trained_on):
            first, second = states.cpu().double().transpose(0, 1).flatten(1, 2)
            scatter += (first - second).T @ (first - second)
            total += (first + second).sum(0) / 2
            count += len(first)
        variances, axes = torch.linalg.eigh(scatter / count)
        weight = (axes / (variances + _SHRINKAGE * variances.mean() + 1e-6).sqrt()).T
        self.model.whiten.weight.copy_(weight)
        self.model.whiten.bias.copy_(-weight @ total / count)

    @torch.no_grad()
    def _states(self, shards: list[int]) -> Iterator[torch.Tensor]:
        """(clips, views, moments, width) for the first clips of these shards, a few at a time."""
        clips = islice((clip for n in shards for clip in self.clips.read(n)), _MOST_CLIPS)
        rng = seeded("states")
        for some in batched(clips, _CLIPS_AT_ONCE, strict=False):
            pieces, _ = draw_batch(list(some), self.settings, rng, whole=True)
            yield self.model(to_device(pieces, self.model.device)).unflatten(0, (-1, VIEWS))

    def _mixed_precision(self) -> torch.autocast:
        """bfloat16, where the hardware multiplies it natively."""
        kind = self.model.device.type
        on_cpu = kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
        on_gpu = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast(kind, torch.bfloat16, enabled=on_cpu or on_gpu)


def _contrastive_loss(states: torch.Tensor) -> torch.Tensor:
    """Each moment must find itself among those of the other view, of every clip in the batch."""
    states = states.unflatten(0, (-1, VIEWS))[:, :, ::2].transpose(0, 1).flatten(1, 2)
    first, second = normalize(states.float(), dim=-1)
    scores = (first @ second.T).float() / _TEMPERATURE
    own = torch.arange(len(scores), device=scores.device)
    return (cross_entropy(scores, own) + cross_entropy(scores.T, own)) / 2
