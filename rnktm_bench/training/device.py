"""Choosing where networks run."""

import threading
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from rnktm_bench.errors import InputError

# PyTorch aborts the process if two threads use Metal at once.
_LOCKS = {"mps": threading.RLock()}


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The device named, or else CUDA or MPS if there is one, or else the CPU."""
    if name is None:
        return torch.device(_present()[0])
    try:
        torch.zeros(1, device=name).item()
    except RuntimeError, AssertionError, ImportError:
        found = ", ".join(_present())
        raise InputError(f"device {str(name)!r} cannot be used; this machine has {found}") from None
    return torch.device(name)


def sole_use(device: str | torch.device) -> AbstractContextManager[object]:
    """For all that threads do on `device`, from the copy there to the copy back."""
    return _LOCKS.get(torch.device(device).type) or nullcontext()


def to_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On CUDA the copy is queued, so that the next batch is made while the GPU works."""
    if device.type == "cuda":
        return torch.from_numpy(array).pin_memory().to(device, non_blocking=True)
    return torch.from_numpy(array).to(device)


def _present() -> list[str]:
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [*filter(found.get, found), "cpu"]
