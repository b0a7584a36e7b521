"""Settings of the dense trajectory tracker, and the scales that they give."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from rnktm_bench._support.records import Record
from rnktm_bench.tracking.tracks import TRACK_STEPS


@dataclass(frozen=True)
class Level:
    """One scale of the pyramid."""

    scale: np.float32
    width: int
    height: int


class TrackerSettings(Record):
    """The defaults are those of Wang's release 1.2."""

    steps: int = Field(default=TRACK_STEPS, ge=1, le=250)
    grid_step: int = Field(default=5, ge=1, le=10_000)
    patch: int = Field(default=32, ge=2, le=10_000)
    spatial_cells: int = Field(default=2, ge=1, le=16)
    temporal_cells: int = Field(default=3, ge=1)
    max_levels: int = Field(default=8, ge=1, le=16)
    seed_every: int = Field(default=1, ge=1)  # frames
    static_deviation: float = Field(default=math.sqrt(3), ge=0)

    @model_validator(mode="after")
    def _cells_fit(self) -> Self:
        for cells, length in (("temporal_cells", "steps"), ("spatial_cells", "patch")):
            if (count := getattr(self, cells)) > (most := getattr(self, length)):
                raise ValueError(
                    f"`{cells}` is {count}: more cells than `{length}`, which is {most}"
                )
        return self

    def levels(self, height: int, width: int) -> list[Level]:
        """Finest first. Scales accumulate in float32, which decides how sizes are rounded."""
        levels: list[Level] = []
        scale = np.float32(1)
        while not levels or (
            len(levels) < self.max_levels and min(height, width) / scale >= self.patch
        ):
            levels.append(Level(scale, round(width / float(scale)), round(height / float(scale))))
            scale = scale * np.float32(math.sqrt(2))
        return levels
