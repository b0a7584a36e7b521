"""The file from which an unfinished training goes on: weights, Adam's state and the step."""

from pathlib import Path

import torch

from rnktm_bench._support.records import Document
from rnktm_bench._support.storage import read_arrays, read_bundle, write_bundle
from rnktm_bench.errors import InputError
from rnktm_bench.training.card import Epoch


class Progress(Document):
    """The finished epochs, and the steps of the next that are done, with their summed loss."""

    format: str = "rnktm-bench checkpoint"
    format_version: int = 1
    epochs: tuple[Epoch, ...] = ()
    steps: int = 0
    loss_sum: float = 0.0


def save_checkpoint(path: Path, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    """Replace the file atomically."""
    arrays = {}
    for index, parameter in enumerate(_parameters(optimiser)):
        for name, values in ({"value": parameter} | optimiser.state[parameter]).items():
            arrays[f"{index}.{name}"] = values.numpy(force=True)
    write_bundle(path, progress, arrays)


@torch.no_grad()
def restore_checkpoint(path: Path, optimiser: torch.optim.Optimizer) -> Progress:
    """Set the optimiser's parameters and state to those in the file."""
    try:
        arrays = read_arrays(path)
        if "history" in arrays:  # from before it had a version, when it held only whole epochs
            epochs = [Epoch(loss=x, held_out_view_accuracy=y) for x, y in arrays["history"]]
            progress = Progress(epochs=tuple(epochs))
        else:
            progress, arrays = read_bundle(path, Progress)
        for index, parameter in enumerate(_parameters(optimiser)):
            parameter.copy_(torch.tensor(arrays[f"{index}.value"]))
            optimiser.state[parameter] = {
                name: torch.tensor(arrays[f"{index}.{name}"], device=parameter.device)
                for name in ("step", "exp_avg", "exp_avg_sq")
            }
    except (InputError, KeyError, RuntimeError) as error:
        problem = error if isinstance(error, InputError) else f"{path}: damaged"
        raise InputError(f"{problem}; without this file, training starts anew") from None
    return progress


def _parameters(optimiser: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimiser.param_groups for parameter in group["params"]]
