"""What all the Datasets share: labels, metadata, transforms, random draws and batching."""

import copy
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch.utils.data import Dataset, DistributedSampler, get_worker_info

from rnktm_bench.errors import InputError
from rnktm_bench.loaders.collate import pad_collate
from rnktm_bench.loaders.seeds import ItemSeeds

if TYPE_CHECKING:
    from rnktm_bench.methods.rnktm.network import TransferNetwork
    from rnktm_bench.tracking.tracks import Tracks
    from rnktm_bench.training.network import StoredModel

Item = tuple[Any, ...]
Transform = Callable[..., Any]


class Items(Dataset[Item]):
    def __init__(
        self,
        count: int,
        classes: Sequence[str],
        target_transform: Callable[[int], Any] | None,
        metadata: bool,
        seed: int,
        time_axis: int = 0,
    ) -> None:
        self.classes = tuple(classes)
        self.class_to_idx = {name: index for index, name in enumerate(classes)}
        self.target_transform, self.metadata = target_transform, metadata
        self.collate = partial(pad_collate, time_axis=time_axis)
        self._count, self._seeds = count, ItemSeeds(count, seed)

    def __len__(self) -> int:
        # A rank meets other items in each epoch, so its visits cannot count the epochs. This call
        # is all that a DistributedSampler tells its dataset as one begins.
        caller = sys._getframe(1)
        if caller.f_code is DistributedSampler.__iter__.__code__ and caller.f_locals["self"].epoch:
            self.set_epoch(caller.f_locals["self"].epoch)
        return self._count

    def set_epoch(self, epoch: int) -> None:
        """Draw as in this epoch of a run. Draws move on by themselves, so this is for resuming."""
        self._seeds.set_visits(epoch)

    def _item(self, inputs: Any, label: int, describe: Callable[[], dict[str, Any]]) -> Item:
        target = self.target_transform(label) if self.target_transform else label
        return (inputs, target, describe()) if self.metadata else (inputs, target)


def tracks_tensor(tracks: "Tracks") -> torch.Tensor:
    """(tracks, 16, 3): x, y and the frame number at 24 fps."""
    frames = tracks.start[:, None] + np.arange(tracks.points.shape[1])
    return torch.from_numpy(np.concatenate([tracks.points, frames[..., None]], 2, dtype=np.float32))


def with_words(model: "StoredModel") -> "TransferNetwork":
    from rnktm_bench.methods.rnktm.network import TransferNetwork

    if not isinstance(model, TransferNetwork):
        raise InputError(f"{model.name} has no words, so it neither makes nor reads histograms")
    return model


def model_for_workers(model: "StoredModel | None") -> "StoredModel":
    """The given or the shipped model on the CPU, since a forked worker cannot use a GPU."""
    from rnktm_bench.methods.rnktm.network import RNKTM

    if model is None:
        return RNKTM.pretrained("cpu")
    return model if model.device.type == "cpu" else copy.deepcopy(model).cpu()


def limit_threads_in_worker() -> None:
    if get_worker_info() is not None:
        from rnktm_bench._support.parallel import limit_threads

        limit_threads(os.getpid())
