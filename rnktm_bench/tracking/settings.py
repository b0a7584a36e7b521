"""Settings of the dense trajectory tracker, and the scales that they give."""

import math
from dataclasses import dataclass
from operator import not_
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
    """Settings of the dense trajectory tracker. The defaults are those of Wang's release 1.2.

    Parameters
    ----------
    steps : int, default=15
        The length of a track in steps from frame to frame, up to 250. It has one more point.
    grid_step : int, default=5
        Pixels between the points at which tracks start.
    patch : int, default=32
        The side in pixels of the patch that HOG, HOF and MBH describe, and the least side of a
        scale.
    spatial_cells : int, default=2
        Cells along a patch's side, up to 16 and up to `patch`.
    temporal_cells : int, default=3
        Cells along a track, up to `steps`.
    max_levels : int, default=8
        The most scales, up to 16. Each has sides the square root of 2 shorter than the last.
    seed_every : int, default=1
        Frames from one starting of tracks to the next.
    static_deviation : float, default=sqrt(3)
        A track is dropped as static if its standard deviation is under so many pixels in both x
        and y.
    improved : bool, default=False
        Improved trajectories: the camera's motion is taken out of the shape, HOF and MBH, and
        tracks that have no other motion are dropped.

    Examples
    --------
    >>> from rnktm_bench import TrackerSettings, extract
    >>> extract("clip.avi", "shape", settings=TrackerSettings(steps=9))["trajectory"].shape[1]
    18
    """

    steps: int = Field(default=TRACK_STEPS, ge=1, le=250)
    grid_step: int = Field(default=5, ge=1, le=10_000)
    patch: int = Field(default=32, ge=2, le=10_000)
    spatial_cells: int = Field(default=2, ge=1, le=16)
    temporal_cells: int = Field(default=3, ge=1)
    max_levels: int = Field(default=8, ge=1, le=16)
    seed_every: int = Field(default=1, ge=1)
    static_deviation: float = Field(default=math.sqrt(3), ge=0)
    improved: bool = Field(default=False, exclude_if=not_)  # so that stored settings still match

    @model_validator(mode="after")
    def _cells_fit(self) -> Self:
        for cells, length in (("temporal_cells", "steps"), ("spatial_cells", "patch")):
            if (count := getattr(self, cells)) > (most := getattr(self, length)):
                raise ValueError(
                    f"`{cells}` is {count}: more cells than `{length}`, which is {most}"
                )
        return self

    def levels(self, height: int, width: int) -> list[Level]:
        """The scales at which a frame is tracked.

        Parameters
        ----------
        height, width : int
            The frame's size in pixels.

        Returns
        -------
        list of Level
            Finest first. Each has a `scale`, which is the frame's size over its own, and its
            `width` and `height` in pixels.
        """
        levels, scale = [], np.float32(1)
        for _ in range(self.max_levels):
            levels.append(Level(scale, round(width / float(scale)), round(height / float(scale))))
            scale = scale * np.float32(math.sqrt(2))  # float32 decides how sizes are rounded
            if min(height, width) / scale < self.patch:
                break
        return levels
