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

from rnktm_bench._support.seeding import call_seeded
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.collate import pad_collate
from rnktm_bench.loaders.seeds import ItemSeeds

if TYPE_CHECKING:
    from rnktm_bench.methods.rnktm.network import TransferNetwork
    from rnktm_bench.tracking.tracks import Tracks
    from rnktm_bench.training.network import StoredModel

Item = tuple[Any, ...]
Transform = Callable[..., Any]
type Model = StoredModel | None
Describe = Callable[[], dict[str, Any]]


class BaseDataset(Dataset[Item]):
    """A subclass sets the three attributes below, and calls `__init__` once it knows its items."""

    transform: Transform | None
    target_transform: Transform | None
    metadata: bool
    _time_axis = 0  # of a four-dimensional input

    def __init__(self, count: int, classes: Sequence[str], seed: int) -> None:
        self.classes = tuple(classes)
        self.class_to_idx = {name: index for index, name in enumerate(classes)}
        self.collate = partial(pad_collate, time_axis=self._time_axis)
        self._count, self._seeds = count, ItemSeeds(count, seed)

    def __len__(self) -> int:
        # A rank meets other items in each epoch, so its visits cannot count the epochs. This call
        # is all that a DistributedSampler tells its dataset as one begins.
        caller = sys._getframe(1)
        if caller.f_code is DistributedSampler.__iter__.__code__ and caller.f_locals["self"].epoch:
            self.set_epoch(caller.f_locals["self"].epoch)
        return self._count

    def set_epoch(self, epoch: int) -> None:
        """Make the random draws those of an epoch, to resume a run.

        Draws move on by themselves each time that an item is read, so a new run needs no call.

        Parameters
        ----------
        epoch : int
            How many times each item is taken to have been read.
        """
        self._seeds.set_visits(epoch)

    def _transformed(self, seed: int, *inputs: torch.Tensor) -> Any:
        return call_seeded(self.transform, seed, *inputs) if self.transform else inputs[0]

    def _item(
        self, inputs: Any, label: int, describe: Describe, frames: np.ndarray | None = None
    ) -> Item:
        """`describe` gives the metadata, and `frames` the numbers of those that were sampled."""
        target = self.target_transform(label) if self.target_transform else label
        if not self.metadata:
            return inputs, target
        sampled = {} if frames is None else {"frames": torch.from_numpy(frames)}
        return inputs, target, describe() | sampled


def tracks_tensor(tracks: Tracks) -> torch.Tensor:
    """(tracks, 16, 3): x, y and the frame number at 24 fps."""
    frames = tracks.start[:, None] + np.arange(tracks.points.shape[1])
    return torch.from_numpy(np.concatenate([tracks.points, frames[..., None]], 2, dtype=np.float32))


def with_words(model: StoredModel) -> TransferNetwork:
    """The model, once it is known to have a codebook."""
    from rnktm_bench.methods.rnktm.network import TransferNetwork

    if not isinstance(model, TransferNetwork):
        raise InputError(f"{model.name} has no words, so it neither makes nor reads histograms")
    return model


def model_for_workers(model: Model) -> StoredModel:
    """The given or the shipped model on the CPU, since a forked worker cannot use a GPU."""
    from rnktm_bench.methods.rnktm.network import RNKTM

    if model is None:
        return RNKTM.pretrained("cpu")
    return model if model.device.type == "cpu" else copy.deepcopy(model).cpu()


def limit_threads_in_worker() -> None:
    """In a DataLoader's worker, keep OpenCV and BLAS to one thread."""
    if get_worker_info() is not None:
        from rnktm_bench._support.parallel import limit_threads

        limit_threads(os.getpid())
