"""Teaching motion-lift to regress a body's motion, and to agree with itself across views."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, normalize, smooth_l1_loss

from rnktm_bench import __version__
from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.methods.motion_lift.batches import TARGETS, Batches
from rnktm_bench.methods.motion_lift.clip_set import VIEWS, ClipSet
from rnktm_bench.methods.motion_lift.network import MotionLift
from rnktm_bench.methods.motion_lift.settings import ClipsSummary, LiftCard, LiftSettings
from rnktm_bench.training.loop import Trainer

_TEMPERATURE = 0.1
_CLIPS_AT_ONCE, _CLIPS_FOR_WHITENING = 64, 2048
_SHRINKAGE = 0.1


class LiftTrainer(Trainer):
    model: MotionLift
    settings: LiftSettings

    @staticmethod
    def plan(folder: Path, model: Any, settings: LiftSettings) -> LiftCard:
        manifest = ClipSet(folder).manifest
        summary = ClipsSummary(
            fingerprint=fingerprint(manifest), source=manifest.source, settings=manifest.settings
        )
        return LiftCard(
            version=__version__, training=settings, corpus=summary, sequences=manifest.takes
        )

    def __init__(self, folder: Path, card: LiftCard, device: torch.device) -> None:
        self.settings = settings = card.training
        clips = ClipSet(folder)
        self.data, self.held_out = (Batches(clips.read(side), settings) for side in (False, True))
        self.batches = max(1, len(self.data) // settings.batch)
        self.subject = f"{len(self.data)} clips in {VIEWS} views each"
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.model = MotionLift(card).to(device)
            self.head = nn.Linear(settings.width, TARGETS).to(device)
        parameters = [
            p for p in (*self.model.parameters(), *self.head.parameters()) if p.requires_grad
        ]
        groups: list[dict[str, Any]] = [
            {
                "params": [p for p in parameters if p.ndim > 1],
                "weight_decay": settings.weight_decay,
            },
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def losses(self, epoch: int) -> Iterator[torch.Tensor]:
        rng = seeded(self.settings.seed, "epoch", epoch)
        for rows in np.array_split(rng.permutation(len(self.data)), self.batches):
            pieces, targets = (part.to(self.model.device) for part in self.data.draw(rows, rng))
            with self._quick_sums():
                states = self.model(pieces)
                predicted = self.head(states).float().unflatten(0, (-1, VIEWS))
                loss = smooth_l1_loss(predicted, targets[:, None].expand_as(predicted), beta=0.5)
                loss += self.settings.contrast_weight * _contrast(states)
            yield loss

    def validate(self) -> float:
        """How often a clip's nearest among all the second views is its own."""
        first, second = normalize(self._states(self.held_out).mean(2), dim=-1).unbind(1)
        found = (first @ second.T).argmax(1)
        return 100 * float((found == torch.arange(len(found))).float().mean())

    def finish(self) -> None:
        """Shrink the directions in which the states of two views differ, and enlarge the rest."""
        states = self._states(self.data).double()
        differences = (states[:, 0] - states[:, 1]).flatten(0, 1)
        variances, axes = torch.linalg.eigh(differences.T @ differences / len(differences))
        weight = (axes / (variances + _SHRINKAGE * variances.mean() + 1e-6).sqrt()).T
        self.model.whiten.weight.copy_(weight)
        self.model.whiten.bias.copy_(-weight @ states.mean((0, 1, 2)))

    @torch.no_grad()
    def _states(self, clips: Batches) -> torch.Tensor:
        """(clips, views, moments, width) of the first clips."""
        rng, rows = seeded("states"), torch.arange(min(len(clips), _CLIPS_FOR_WHITENING))
        drawn = (clips.draw(some.numpy(), rng, whole=True) for some in rows.split(_CLIPS_AT_ONCE))
        states = [self.model(pieces.to(self.model.device)).cpu() for pieces, _ in drawn]
        return torch.cat(states).unflatten(0, (-1, VIEWS))

    def _quick_sums(self) -> AbstractContextManager[Any]:
        """bfloat16, where the hardware multiplies it natively."""
        kind = self.model.device.type
        on_cpu = kind == "cpu" and torch.cpu._is_avx512_bf16_supported()
        on_gpu = kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.autocast(kind, torch.bfloat16, enabled=on_cpu or on_gpu)


def _contrast(states: torch.Tensor) -> torch.Tensor:
    """Each moment must find itself among those of the other view, of every clip in the batch."""
    states = states.unflatten(0, (-1, VIEWS))[:, :, ::2].transpose(0, 1).flatten(1, 2)
    first, second = normalize(states.float(), dim=-1)
    scores = (first @ second.T).float() / _TEMPERATURE
    own = torch.arange(len(scores), device=scores.device)
    return (cross_entropy(scores, own) + cross_entropy(scores.T, own)) / 2
