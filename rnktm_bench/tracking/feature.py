"""What can be computed once for a video and kept."""

from typing import ClassVar

import numpy as np

from rnktm_bench._support.records import Record
from rnktm_bench.video.footage import Footage

Arrays = dict[str, np.ndarray]

# Raise this whenever the same video and settings would give other arrays.
CACHE_VERSION = 5


class Feature(Record):
    """Its fields are everything but the video that decides the arrays, so they key the cache."""

    kind: ClassVar[str]  # the name of its folder in the cache

    @property
    def needs_one_process(self) -> bool:
        """Whether workers would only compete, as for a GPU."""
        return False

    def compute(self, footage: Footage) -> Arrays:
        """The named arrays to keep for one video."""
        raise NotImplementedError
