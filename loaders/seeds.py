"""Randomness that is new at each visit to an item, and the same with any number of workers."""

import hashlib
import os
from typing import Any

import torch


class ItemSeeds:
    """Seeds for items. The visits to each are counted in memory that all workers share."""

    def __init__(self, count: int, seed: int) -> None:
        # Ranks count visits separately, and would otherwise repeat each other's draws.
        self._identity = (int(seed), rank_and_world()[0])
        self._visits = torch.zeros(count, dtype=torch.int32).share_memory_()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._visits.share_memory_()  # a plain pickle or copy has memory of its own

    def next_seed(self, index: int, name: object) -> int:
        """A 32-bit seed for this visit to the item, which is then counted."""
        visits = self._visits.numpy()
        visit = int(visits[index])
        visits[index] = visit + 1
        digest = hashlib.blake2b(repr((self._identity, name, visit)).encode(), digest_size=4)
        return int.from_bytes(digest.digest())

    def set_visits(self, visits: int) -> None:
        """Take every item to have been visited so many times."""
        self._visits.fill_(visits)


def rank_and_world() -> tuple[int, int]:
    """This process's place in distributed training, also before that has been set up."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
