"""Discriminative virtual views (Li and Zickler), with unlabelled clips of the target view."""

import torch

from rnktm_bench.methods.baselines.virtual_path import VirtualPath

VIRTUAL_VIEWS = 10


class DVV(VirtualPath):
    """Ten views on the chord between the two ends."""

    kernel = "rbf"

    @staticmethod
    def mixing(cosines: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The two ends and the views between: (1 - r) source + r target, rescaled to length 1."""
        r, cosines = torch.linspace(0, 1, VIRTUAL_VIEWS + 2), cosines[..., None]
        squared_length = (1 - r) ** 2 + r**2 + 2 * r * (1 - r) * cosines
        return (r**2 / squared_length).mean(-1), (r * (1 - r) / squared_length).mean(-1)
