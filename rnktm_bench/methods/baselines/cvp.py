"""The continuous virtual path (Zhang et al.): DVV with every view on the great circle."""

import torch

from rnktm_bench.methods.baselines.virtual_path import VirtualPath

_SUREST = 0.5  # of the target clips that would fall on each side


class CVP(VirtualPath):
    """The integral over the whole path, with a constraint from unlabelled target clips."""

    kernel = "linear"  # on these descriptors, that is the virtual view kernel

    @staticmethod
    def mixing(cosines: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        t = cosines.acos()
        scale = 4 * t * t.sin() ** 2
        return (2 * t - (2 * t).sin()) / scale, 2 * (t.sin() - t * cosines) / scale

    def evidence(
        self, source: torch.Tensor, positive: torch.Tensor, target: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Target clips join in where the source's class means make their side clear."""
        labelled, _, negative = super().evidence(source, positive, target)
        unlabelled, share = self.project(target), positive.mean(1, keepdim=True)
        direction = (positive - share)[:, None] @ labelled.detach()
        scores = (unlabelled.detach() * direction).sum(-1)
        rank = (scores.argsort(1).argsort(1) + 0.5) / len(target)
        return (
            torch.cat([labelled, unlabelled], 1),
            torch.cat([positive, rank > 1 - _SUREST * share], 1),
            torch.cat([negative, rank < _SUREST * (1 - share)], 1),
        )
