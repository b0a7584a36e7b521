"""The synthetic corpus as a stream, shared out among ranks and workers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from rnktm_bench._support.storage import seeded
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.base import Item
from rnktm_bench.loaders.docstrings import expand_help
from rnktm_bench.loaders.seeds import ItemSeeds, rank_and_world
from rnktm_bench.loaders.synthetic import SyntheticCorpus

_MOST_WORKERS = 1024
_SHARDS_MIXED = 32
_READ_AT_ONCE = 256


@expand_help(SyntheticCorpus)
class SyntheticStream(IterableDataset[Item]):
    """`SyntheticCorpus`'s items, with each rank and worker keeping to shards of its own.

    Every rank gets the same number of items, or a training step would wait for ever on one that
    had run out. To make that so, fewer items than there are ranks come twice.

    Parameters
    ----------
    root : as for SyntheticCorpus
    shuffle : bool, default=True
        Mix the items of 32 shards at a time, differently in each pass.
    rank : int, default=None
        This process's number from 0. None asks `torch.distributed`, then `RANK`, and else is 0.
    world_size : int, default=None
        How many processes share the items. None asks `torch.distributed`, then `WORLD_SIZE`, and
        else is 1.
    seed : int, default=0
        Of the order and of the random draws. Give every rank the same.
    **options
        The keywords that follow.
    split, views, subjects, output, target, views_per_item, sampler : as for SyntheticCorpus
    transform, target_transform, metadata, model : as for SyntheticCorpus

    Attributes
    ----------
    classes, class_to_idx, collate : as for SyntheticCorpus
    items : SyntheticCorpus
        The items of all ranks, with random access.

    Examples
    --------
    >>> from torch.utils.data import DataLoader
    >>> from rnktm_bench.loaders import SyntheticStream
    >>> stream = SyntheticStream("corpus", output="tracks")
    >>> tracks, sequences, lengths = next(iter(DataLoader(stream, 4, collate_fn=stream.collate)))
    >>> tracks.shape == (4, max(lengths), 16, 3)
    True
    """

    def __init__(
        self,
        root: str | Path,
        *,
        shuffle: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        self.items = items = SyntheticCorpus(root, seed=seed, **options)
        self.classes, self.class_to_idx = items.classes, items.class_to_idx
        self.collate, self.shuffle = items.collate, shuffle
        found = rank_and_world()
        self.rank = found[0] if rank is None else rank
        self.world_size = found[1] if world_size is None else world_size
        if not 0 <= self.rank < self.world_size:
            raise InputError(f"rank {self.rank} is not one of {self.world_size}")
        self._passes = ItemSeeds(_MOST_WORKERS, seed)
        # One order of the sequences for all ranks and epochs, with each shard's kept together.
        places = np.arange(items.shards.max() + 1)
        places = seeded(seed, "shards").permutation(places) if shuffle else places
        self._order = np.argsort(places[items.shards], kind="stable")

    def __len__(self) -> int:
        return -(-len(self.items) // self.world_size)

    def __iter__(self) -> Iterator[Item]:
        worker = get_worker_info()
        number, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        share = np.arange(len(self) * number // workers, len(self) * (number + 1) // workers)
        rows = (self.rank * len(self) + share) % len(self.items)
        positions, columns = np.divmod(rows, self.items.items_per_sequence)
        sequences = self._order[positions]
        indices = sequences * self.items.items_per_sequence + columns
        if self.shuffle:
            rng = np.random.default_rng(self._passes.next_seed(number, (self.rank, number)))
            shards, owners = np.unique(self.items.shards[sequences], return_inverse=True)
            # A few shards at a time, so that reading stays within what the system has cached.
            turns = rng.permutation(len(shards)) * -(-len(shards) // _SHARDS_MIXED) // len(shards)
            indices = indices[np.argsort(turns[owners] + rng.random(len(indices)))]
        return self._read(indices)

    def __repr__(self) -> str:
        return f"SyntheticStream({self.items}, rank {self.rank} of {self.world_size})"

    def set_epoch(self, epoch: int) -> None:
        """Make the order and the random draws those of an epoch, to resume a run.

        Both move on by themselves with each pass, so a new run needs no call.

        Parameters
        ----------
        epoch : int
            How many passes are taken to have been made.
        """
        self._passes.set_visits(epoch)
        self.items.set_epoch(epoch)

    def _read(self, indices: np.ndarray) -> Iterator[Item]:
        for at in range(0, len(indices), _READ_AT_ONCE):
            yield from self.items.__getitems__(indices[at : at + _READ_AT_ONCE].tolist())
