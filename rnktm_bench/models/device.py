"""Choosing where networks run."""

import torch

from rnktm_bench.errors import InputError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The device named, or else CUDA or MPS if there is one, or else the CPU."""
    if name is None:
        return torch.device(_present()[0])
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError):
        found = ", ".join(_present())
        raise InputError(f"device {str(name)!r} cannot be used; this machine has {found}") from None
    return torch.device(name)


def _present() -> list[str]:
    return (
        ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    )
