"""Dense trajectories: seeding points on a grid at every scale and following them with the flow."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np
from numba import njit

from rnktm_bench.features.flow import expand, flow_pyramid
from rnktm_bench.features.settings import Level, TrackerSettings
from rnktm_bench.features.tracks import Tracks, informative
from rnktm_bench.parallel import map_threads

_CORNER_QUALITY = 0.001


@dataclass(frozen=True)
class LevelStep:
    """What happened on one scale between two frames."""

    level: Level
    grey: np.ndarray  # the earlier frame
    flow: np.ndarray  # (2, height, width)
    finished: np.ndarray  # (tracks, steps + 1, 2): the accepted tracks, in this level's pixels

    def tracks(self, end_frame: int) -> Tracks:
        """The finished tracks in full-frame pixels."""
        count, length, _ = self.finished.shape
        start = np.full(count, end_frame - length + 1, np.int32)
        return Tracks(self.finished * self.level.scale, start)


@dataclass(frozen=True)
class _Frame:
    greys: list[np.ndarray]
    polynomials: list[np.ndarray]
    textured: list[np.ndarray]  # for each grid cell, whether it may start a track


def follow(
    frames: Iterable[np.ndarray], settings: TrackerSettings, workers: int = 1
) -> Iterator[list[LevelStep]]:
    """One item for each grey frame after the first, finest level first, in constant memory."""
    frames = iter(frames)
    first = next(frames, None)
    if first is None:
        return
    levels = settings.levels(*first.shape)
    tracked = levels[: settings.tracked_levels]

    def prepare(grey: np.ndarray) -> _Frame:
        greys = [grey]
        for level in tracked[1:]:
            greys.append(cv2.resize(greys[-1], (level.width, level.height)))
        return _Frame(
            greys, expand(grey, levels), [_textured(g, settings.grid_step) for g in greys]
        )

    def with_flow(pair: tuple[_Frame, _Frame]) -> tuple[_Frame, list[np.ndarray]]:
        return pair[0], flow_pyramid(pair[0].polynomials, pair[1].polynomials)

    live = [_LiveTracks(level, settings) for level in tracked]
    prepared = map_threads(prepare, chain([first], frames), workers)
    for frame, flows in map_threads(with_flow, pairwise(prepared), workers):
        yield [
            LevelStep(tracks.level, grey, flow, tracks.step(textured, flow))
            for tracks, grey, textured, flow in zip(
                live, frame.greys, frame.textured, flows, strict=False
            )
        ]


def track(frames: Iterable[np.ndarray], settings: TrackerSettings) -> Tracks:
    """Every accepted track of a sequence of grey frames, in full-frame pixels."""
    steps = enumerate(follow(frames, settings), 1)
    return Tracks.join([level.tracks(end) for end, step in steps for level in step], settings.steps)


def _textured(grey: np.ndarray, grid_step: int) -> np.ndarray:
    strength = cv2.cornerMinEigenVal(grey, 3, ksize=3)
    rows, columns = (side // grid_step for side in grey.shape)
    centres = strength[grid_step // 2 :: grid_step, grid_step // 2 :: grid_step][:rows, :columns]
    return centres > _CORNER_QUALITY * strength.max()


class _LiveTracks:
    """The unfinished tracks of one level. Tracks of equal age share a slot of a ring."""

    def __init__(self, level: Level, settings: TrackerSettings) -> None:
        self.level, self.settings = level, settings
        cells = (level.width // settings.grid_step) * (level.height // settings.grid_step)
        self.points = np.empty((settings.steps, settings.steps + 1, cells, 2), np.float32)
        self.counts = np.zeros(settings.steps, np.int64)
        self.frame = 0

    def step(self, textured: np.ndarray, flow: np.ndarray) -> np.ndarray:
        """Seed free cells, move every track once, and return those that end and are accepted."""
        settings = self.settings
        _seed(self.points, self.counts, self.frame, textured, settings.grid_step)
        _advance(self.points, self.counts, self.frame, flow)
        self.frame += 1
        oldest = self.frame % settings.steps
        ended = self.points[oldest, :, : self.counts[oldest]].transpose(1, 0, 2).copy()
        self.counts[oldest] = 0
        return ended[informative(ended * self.level.scale, settings.static_deviation)]


@njit(cache=True, nogil=True)
def _seed(
    points: np.ndarray, counts: np.ndarray, frame: int, textured: np.ndarray, grid_step: int
) -> None:
    free = textured.copy()
    rows, columns = free.shape
    for slot in range(len(counts)):
        age = (frame - slot) % len(counts)
        for i in range(counts[slot]):
            column = int(points[slot, age, i, 0]) // grid_step
            row = int(points[slot, age, i, 1]) // grid_step
            if row < rows and column < columns:
                free[row, column] = False
    slot = frame % len(counts)
    for row in range(rows):
        for column in range(columns):
            if free[row, column]:
                points[slot, 0, counts[slot], 0] = column * grid_step + grid_step // 2
                points[slot, 0, counts[slot], 1] = row * grid_step + grid_step // 2
                counts[slot] += 1


@njit(cache=True, nogil=True)
def _advance(points: np.ndarray, counts: np.ndarray, frame: int, flow: np.ndarray) -> None:
    """Move each track by the flow at its nearest pixel, dropping those that leave the image."""
    _, height, width = flow.shape
    for slot in range(len(counts)):
        age = (frame - slot) % len(counts)
        kept = 0
        for i in range(counts[slot]):
            x, y = points[slot, age, i, 0], points[slot, age, i, 1]
            column, row = min(int(np.rint(x)), width - 1), min(int(np.rint(y)), height - 1)
            x, y = x + flow[0, row, column], y + flow[1, row, column]
            if 0 < x < width and 0 < y < height:
                if kept != i:
                    for earlier in range(age + 1):
                        points[slot, earlier, kept, 0] = points[slot, earlier, i, 0]
                        points[slot, earlier, kept, 1] = points[slot, earlier, i, 1]
                points[slot, age + 1, kept, 0], points[slot, age + 1, kept, 1] = x, y
                kept += 1
        counts[slot] = kept
