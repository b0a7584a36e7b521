"""Dense trajectories: seeding points on a grid at every scale and following them with the flow."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat
from typing import NamedTuple

import cv2
import numpy as np

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.threads import Mapper
from rnktm_bench.tracking.checks import checked_greys
from rnktm_bench.tracking.corners import bordered, textured
from rnktm_bench.tracking.flow import expand, flow_pyramid
from rnktm_bench.tracking.improved import homography, own_steps, stabilised
from rnktm_bench.tracking.settings import Level, TrackerSettings
from rnktm_bench.tracking.tracks import Tracks, is_informative


class _Move(NamedTuple):
    """From one frame to the next. The lists have an array for each level."""

    greys: list[np.ndarray]  # the earlier frame
    corners: list[np.ndarray]
    flows: list[np.ndarray]  # with the camera's motion taken out, if there is a `camera`
    camera: np.ndarray | None  # a homography


@dataclass(frozen=True)
class Step:
    """What happened between two frames, on every level, finest first."""

    end_frame: int
    levels: list[Level]
    greys: list[np.ndarray]  # of the earlier frame, bordered
    flows: list[np.ndarray]  # two planes each
    finished: np.ndarray  # (tracks, steps + 1, 2): the accepted tracks, in their level's pixels
    level_of: np.ndarray  # (tracks,)
    own_steps: np.ndarray | None = None  # (tracks, steps, 2) of improved trajectories

    def scales(self) -> np.ndarray:
        """(tracks,): full-frame pixels for each pixel of a finished track's level."""
        return np.array([level.scale for level in self.levels])[self.level_of]

    def tracks(self) -> Tracks:
        """The finished tracks in full-frame pixels."""
        count, length, _ = self.finished.shape
        start = np.full(count, self.end_frame - length + 1, np.int32)
        return Tracks(self.finished * self.scales()[:, None, None], start)

    def steadied(self) -> Tracks:
        """The same, but improved trajectories go as they would under a fixed camera."""
        tracks = self.tracks()
        if self.own_steps is None:
            return tracks
        moves = np.concatenate([tracks.points[:, :1], self.own_steps], 1)
        return Tracks(moves.cumsum(1), tracks.start)


@dataclass(frozen=True)
class _Frame:
    whole: np.ndarray
    greys: list[np.ndarray]
    polynomials: list[np.ndarray]
    textured: list[np.ndarray]  # for each grid cell, whether it may start a track


def follow(
    frames: Iterable[np.ndarray],
    settings: TrackerSettings,
    mapper: Mapper = map,
    holds_end: bool = False,
) -> Iterator[Step]:
    """One step for each uint8 frame (height, width) after the first, in constant memory.

    `holds_end` adds steps in which nothing moves, until the tracks that were under way have ended.
    """
    frames = checked_greys(frames)
    first = next(frames, None)
    if first is None:
        return
    levels = settings.levels(*first.shape)

    def prepare(grey: np.ndarray) -> _Frame:
        greys = [grey]
        for level in levels[1:]:
            greys.append(cv2.resize(greys[-1], (level.width, level.height)))
        greys = list(map(bordered, greys))
        corners = [
            textured(image, level.width, settings.grid_step)
            for image, level in zip(greys, levels, strict=True)
        ]
        return _Frame(grey, greys, expand(grey, levels), corners)

    def with_flow(pair: tuple[_Frame, _Frame]) -> _Move:
        earlier, later = pair
        polynomials, camera = later.polynomials, None
        if settings.improved and (camera := homography(earlier.whole, later.whole)) is not None:
            polynomials = expand(stabilised(earlier.whole, later.whole, camera), levels)
        flows = flow_pyramid(earlier.polynomials, polynomials, levels)
        return _Move(earlier.greys, earlier.textured, flows, camera)

    live = [_LiveTracks(level, settings) for level in levels]
    prepared = mapper(prepare, chain([first], frames))
    moves = mapper(with_flow, pairwise(prepared))
    if holds_end:
        moves = _then_still(moves, settings.steps - 1)
    cameras: deque[np.ndarray] = deque(maxlen=settings.steps)
    for frame, (greys, corners, flows, camera) in enumerate(moves):
        each = zip(live, corners, flows, strict=True)
        ended = [tracks.step(frame, free, flow, camera) for tracks, free, flow in each]
        level_of = np.arange(len(levels)).repeat(list(map(len, ended)))
        step = Step(frame + 1, levels, greys, flows, np.concatenate(ended), level_of)
        cameras.append(np.eye(3) if camera is None else camera)
        if settings.improved and len(step.finished):
            steps, own = own_steps(step.tracks().points, np.array(cameras))
            step = replace(
                step, finished=step.finished[own], level_of=level_of[own], own_steps=steps[own]
            )
        yield step


def _then_still(moves: Iterable[_Move], count: int) -> Iterator[_Move]:
    """The moves, and then so many in which nothing moves and no track starts."""
    move = None
    for move in moves:
        yield move
    if move:
        corners, flows = (list(map(np.zeros_like, arrays)) for arrays in move[1:3])
        yield from repeat(_Move(move.greys, corners, flows, None), count)


def track(
    frames: Iterable[np.ndarray], settings: TrackerSettings, holds_end: bool = False
) -> Tracks:
    """Every accepted track of a sequence of grey frames, in full-frame pixels."""
    steps = follow(frames, settings, holds_end=holds_end)
    return Tracks.join([step.steadied() for step in steps if len(step.finished)], settings.steps)


class _LiveTracks:
    """The unfinished tracks of one level.

    Each keeps its points in one slot of a pool. The live ones come first in `slots`, oldest first,
    and the free ones after them.
    """

    def __init__(self, level: Level, settings: TrackerSettings) -> None:
        self.level, self.settings, self.count = level, settings, 0
        self.pool = np.empty((0, settings.steps + 1, 2), np.float32)
        self.slots = np.empty(0, np.uint32)
        self.heads = np.empty((0, 3), np.float32)  # x, y and age, in the order of `slots`

    def step(
        self, frame: int, corners: np.ndarray, flow: np.ndarray, camera: np.ndarray | None
    ) -> np.ndarray:
        """Seed free cells, move every track once, and return those that end and are accepted."""
        level, settings = self.level, self.settings
        if self.count + corners.size > len(self.slots):
            self._grow(self.count + 2 * corners.size)
        state = self.pool, self.slots, self.heads
        if frame % settings.seed_every == 0:
            self.count = _seed(*state, self.count, corners, settings.grid_step)
        size = level.width, level.height, level.scale
        self.count, ended = _advance(
            *state, self.count, flow, camera, *size, settings.static_deviation
        )
        return ended

    def _grow(self, size: int) -> None:
        added = np.arange(len(self.slots), size, dtype=np.uint32)
        self.slots = np.concatenate([self.slots, added])
        room = np.empty((len(added), *self.pool.shape[1:]), np.float32)
        self.pool = np.concatenate([self.pool, room])
        self.heads = np.concatenate([self.heads, np.empty((len(added), 3), np.float32)])


@kernel
def _seed(
    pool: np.ndarray,
    slots: np.ndarray,
    heads: np.ndarray,
    count: int,
    corners: np.ndarray,
    grid_step: int,
) -> int:
    rows, columns = corners.shape
    taken = np.zeros((rows + 1, columns + 1), np.bool_)  # the last of each is for leftover strips
    for i in range(count):
        column = np.uint32(heads[i, 0]) // np.uint32(grid_step)
        taken[np.uint32(heads[i, 1]) // np.uint32(grid_step), column] = True
    for row in range(rows):
        for cell in range(columns):
            if corners[row, cell] & ~taken[row, cell]:
                pool[slots[count], 0, 0] = heads[count, 0] = cell * grid_step + grid_step // 2
                pool[slots[count], 0, 1] = heads[count, 1] = row * grid_step + grid_step // 2
                heads[count, 2] = 0
                count += 1
    return count


@kernel
def _advance(
    pool: np.ndarray,
    slots: np.ndarray,
    heads: np.ndarray,
    count: int,
    flow: np.ndarray,
    camera: np.ndarray | None,
    width: int,
    height: int,
    scale: np.float32,
    static_deviation: float,
) -> tuple[int, np.ndarray]:
    """Move each track by the flow at its nearest pixel and then by the camera, if there is one.

    Those that leave the image are dropped.
    """
    length = pool.shape[1]
    freed, accepted = np.empty(count, np.uint32), np.empty(count, np.uint32)
    scaled = np.empty((length, 2), np.float32)
    kept = ended = 0
    for i in range(count):
        x, y, age, slot = heads[i, 0], heads[i, 1], np.uint32(heads[i, 2] + 1), slots[i]
        column, row = np.uint32(min(np.rint(x), width - 1)), np.uint32(min(np.rint(y), height - 1))
        x, y = x + flow[0, row, column], y + flow[1, row, column]
        if camera is not None:
            u, v = x * scale, y * scale
            depth = (camera[2, 0] * u + camera[2, 1] * v + camera[2, 2]) * scale
            x = np.float32((camera[0, 0] * u + camera[0, 1] * v + camera[0, 2]) / depth)
            y = np.float32((camera[1, 0] * u + camera[1, 1] * v + camera[1, 2]) / depth)
        pool[slot, age, 0], pool[slot, age, 1] = x, y
        inside = 0 < x < width and 0 < y < height
        if inside and age < length - 1:
            heads[kept, 0], heads[kept, 1], heads[kept, 2], slots[kept] = x, y, age, slot
            kept += 1
            continue
        freed[i - kept] = slot
        if inside:
            for point in range(length):
                for axis in range(2):
                    scaled[point, axis] = pool[slot, point, axis] * scale
            accepted[ended] = slot
            ended += is_informative(scaled, static_deviation)
    for i in range(count - kept):
        slots[kept + i] = freed[i]
    points = np.empty((ended, length, 2), np.float32)
    for i in range(ended):
        for point in range(length):
            for axis in range(2):
                points[i, point, axis] = pool[accepted[i], point, axis]
    return kept, points
