"""Which of the things that move in a few seconds of video is the actor, and where they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.sparse.csgraph import connected_components

from rnktm_bench.tracking.boxes import moved_boxes, overlap, padded
from rnktm_bench.tracking.survey import FRAMES_TO_A_CHANGE

_LONGEST_GAP = 3 * FRAMES_TO_A_CHANGE  # frames for which something may go unseen
_LEAST_OVERLAP = 0.15
_TRAVELS = 0.25  # its own heights
_PASSER_BY = 0.2  # the weight of one who travels through the picture, beside one who stays
_CENTRAL = (0.24, 0.33)  # how far from the middle actors are, as shares of the width and height
_ABOVE_OR_BELOW, _WITHIN = 0.4, 0.6  # how near a part must be to belong to a body; see `_bodies`
_NEARBY_FRAMES = 8
_SHORTEST_JOURNEY = 4  # blobs
_GROWTHS = 3


@dataclass(frozen=True)
class Blobs:
    """Patches of change, in order of time."""

    frames: np.ndarray
    boxes: np.ndarray  # (blobs, 4): left, top, right and bottom, with the camera's motion undone
    seen: np.ndarray  # the same in their own frames
    places: np.ndarray  # (blobs, 2): centres in their own frames, as shares of its sides
    pixels: np.ndarray  # that changed

    def __getitem__(self, rows: np.ndarray | list[int]) -> Blobs:
        return Blobs(
            self.frames[rows],
            self.boxes[rows],
            self.seen[rows],
            self.places[rows],
            self.pixels[rows],
        )

    @cached_property
    def extent(self) -> np.ndarray:
        """The box round all but a few stray ones."""
        edges = self.boxes * (-1, -1, 1, 1)
        weights = np.sqrt(self.pixels)
        return np.quantile(edges, 0.95, 0, method="inverted_cdf", weights=weights) * (-1, -1, 1, 1)

    @cached_property
    def prominence(self) -> float:
        """How central, tall and lasting they are. By how much changes, any walker would win."""
        across, down = ((self.places - 0.5) / _CENTRAL).T
        central = np.exp(-(across**2) - down**4)  # clocks and captions are at the top or the bottom
        return float(central.mean() * _height(self.boxes) * np.sqrt(len(set(self.frames))))

    def travel(self, on_ground: bool) -> float:
        """How far they go as a whole, in their own heights. A reach moves only one edge."""
        boxes = self.boxes if on_ground else self.seen
        ranges = np.ptp(np.quantile(boxes, (0.1, 0.9), 0), axis=0)
        across, up = np.minimum(ranges[:2], ranges[2:])
        # A hand that rises is small beside the way that it goes.
        return float(np.hypot(across, up / 2) / _height(boxes))


def find_actor(
    blobs: np.ndarray, cameras: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """The actor's box (frames, 4) in each frame, and their prominence; None if nothing moves.

    `blobs` are a survey's, and `cameras` (frames, 3, 3) take the boxes' pixels to each frame's.
    """
    if not len(blobs):
        return None
    frames, seen = blobs[:, 0].astype(int), blobs[:, 1:5]
    places = (seen[:, :2] + seen[:, 2:]) / 2 / size
    every = Blobs(
        frames, moved_boxes(seen, np.linalg.inv(cameras)[frames]), seen, places, blobs[:, 5]
    )
    return max(_candidates(every, len(cameras)), key=lambda candidate: candidate[1], default=None)


def _candidates(every: Blobs, frames: int) -> Iterator[tuple[np.ndarray, float]]:
    """The boxes and the prominence of each who travels, and of each who stays in one place."""
    staying, travellers = [], []
    for chain in _chains(every):
        thing = every[chain]
        if len(chain) < _SHORTEST_JOURNEY or thing.travel(on_ground=True) < _TRAVELS:
            staying.append(chain)
            continue
        path = _path(thing, frames)
        travellers.append((thing, path))
        for _ in range(_GROWTHS):  # its parts, and where it went after its chain broke
            path = _path(
                every[overlap(every.boxes, path[every.frames], of_first=True) > 0.3], frames
            )
        is_followed = thing.travel(on_ground=False) < _TRAVELS  # the camera keeps them in place
        yield path, thing.prominence * (1 if is_followed else _PASSER_BY)
    for rows in _bodies(every, staying):
        body = every[rows]
        is_a_glitch = body.frames[0] == body.frames[-1]
        if not (is_a_glitch or any(_is_part(body, *traveller) for traveller in travellers)):
            yield np.tile(body.extent, (frames, 1)), body.prominence


def _is_part(body: Blobs, traveller: Blobs, path: np.ndarray) -> bool:
    """Whether it is seen only where a greater one is passing, as a foot or a shadow is."""
    if body.prominence > traveller.prominence:
        return False
    return bool(overlap(body.boxes, padded(path, 0.1)[body.frames], of_first=True).mean() > 0.7)


def _height(boxes: np.ndarray) -> float:
    return float(np.quantile(boxes[:, 3] - boxes[:, 1], 0.9))


def _chains(blobs: Blobs) -> list[list[int]]:
    """Each blob continues the chain whose last box it overlaps most, if no other has."""
    chains: list[list[int]] = []
    for frame in np.unique(blobs.frames):
        rows = np.flatnonzero(blobs.frames == frame)
        alive = [chain for chain in chains if frame - blobs.frames[chain[-1]] <= _LONGEST_GAP]
        overlaps = overlap(blobs.boxes[rows, None], blobs.boxes[[chain[-1] for chain in alive]])
        for row, own in zip(rows.tolist(), overlaps, strict=True):  # the largest first
            if own.max(initial=0) < _LEAST_OVERLAP:
                chains.append([row])
            else:
                alive[best := own.argmax()].append(row)
                overlaps[:, best] = 0
    return chains


def _bodies(blobs: Blobs, chains: list[list[int]]) -> list[np.ndarray]:
    """The rows of chains of which one is mostly within, above or below another, as limbs are.

    What is only beside it may be someone else.
    """
    if not chains:
        return []
    extents = np.array([blobs[chain].extent for chain in chains])
    reach = extents + (padded(extents, 1) - extents) * (0, _ABOVE_OR_BELOW, 0, _ABOVE_OR_BELOW)
    count, labels = connected_components(
        overlap(extents[:, None], reach, of_first=True) > _WITHIN, directed=False
    )
    rows = np.concatenate(chains)
    body_of = labels.repeat(list(map(len, chains)))
    return [np.sort(rows[body_of == body]) for body in range(count)]


def _path(blobs: Blobs, frames: int) -> np.ndarray:
    """(frames, 4): the box round those of about each frame, or of the nearest."""
    seen, starts = np.unique(blobs.frames, return_index=True)
    edges = np.maximum.reduceat(blobs.boxes * (-1, -1, 1, 1), starts)
    every = np.stack([np.interp(np.arange(frames), seen, edge) for edge in edges.T], 1)
    return maximum_filter1d(every, _NEARBY_FRAMES + 1, axis=0) * (-1, -1, 1, 1)
