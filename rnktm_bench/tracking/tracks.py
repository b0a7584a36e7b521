"""Point tracks, whether followed in video or projected from mocap, and their shape descriptor."""

import math
from dataclasses import dataclass

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.checks import FLOATS, INTEGERS, require_array

# Every encoded track has this many steps at this rate, so a word means the same in any source.
TRACK_STEPS = 15
TRACK_FPS = 24.0
FRAMES_IN_A_MOMENT = 3  # the step in time of motion-lift

_ERRATIC_DEVIATION = 50.0
_JUMP_PIXELS = 20.0
_JUMP_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Tracks:
    """Point tracks of equal length, followed in video or projected from motion capture.

    `len` counts them, and a slice, a mask or an array of indices gives some of them as `Tracks`.
    Those that methods and models read have 15 steps at 24 frames a second.

    Parameters
    ----------
    points : float32 ndarray of shape (tracks, steps + 1, 2)
        x and y in pixels, frame by frame. x runs right and y runs down.
    start : int32 ndarray of shape (tracks,)
        The number of the frame of each first point, from 0.

    Examples
    --------
    >>> import numpy as np
    >>> from rnktm_bench import Tracks
    >>> tracks = Tracks(np.float32([[[0, 0], [3, 0], [3, 1]]]), np.int32([0]))
    >>> tracks.shapes().tolist()
    [[0.75, 0.0, 0.0, 0.25]]
    """

    points: np.ndarray
    start: np.ndarray

    def __post_init__(self) -> None:
        require_tracks(self.points, self.start)

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: np.ndarray | slice) -> Tracks:
        return Tracks(self.points[rows], self.start[rows])

    @staticmethod
    def join(parts: list[Tracks], steps: int = TRACK_STEPS) -> Tracks:
        """Several sets of tracks as one.

        Parameters
        ----------
        parts : list of Tracks
            It may be empty.
        steps : int, default=15
            How many steps every track has.

        Returns
        -------
        Tracks
            In the order of the parts.
        """
        return Tracks(
            np.concatenate([np.empty((0, steps + 1, 2), np.float32), *(p.points for p in parts)]),
            np.concatenate([np.empty(0, np.int32), *(p.start for p in parts)]),
        )

    def shapes(self) -> np.ndarray:
        """The shape descriptor of each track, which is equation 1 of the R-NKTM paper.

        Returns
        -------
        float32 ndarray of shape (tracks, 2 x steps)
            dx and dy of each step in turn, over the path's length.
        """
        return _shapes(self.points)

    def statistics(self) -> np.ndarray:
        """Where each track is, and how far it goes.

        Returns
        -------
        float32 ndarray of shape (tracks, 5)
            Mean x and y, their standard deviations, and the path's length, all in pixels.
        """
        return _statistics(self.points)

    def sample(self, most: int, rng: np.random.Generator) -> Tracks:
        """Some of the tracks, each as likely as any other.

        Parameters
        ----------
        most : int
            How many to keep, if there are more.
        rng : numpy.random.Generator
            Makes the choice.

        Returns
        -------
        Tracks
            In their present order.
        """
        if len(self) <= most:
            return self
        return self[np.sort(rng.choice(len(self), most, replace=False))]


def require_tracks(
    points: np.ndarray, start: np.ndarray | None = None, steps: int | None = None
) -> None:
    """Raise InputError unless these are the arrays of `Tracks`, of so many `steps` if given."""
    length = "steps + 1" if steps is None else steps + 1
    require_array("tracks' points", points, ("tracks", length, 2), FLOATS)
    if not points.shape[1]:
        raise InputError("tracks must have at least one point each")
    if start is not None:
        require_array("tracks' starts", start, (len(points),), INTEGERS)


@kernel
def is_informative(points: np.ndarray, static_deviation: float) -> bool:
    """Wang's pruning of one track: not static, not erratic, and not one sudden jump."""
    if not static_deviation <= max(_spread(points)[2:]) <= _ERRATIC_DEVIATION:
        return False
    length, longest = _path(points)
    return not (longest > _JUMP_PIXELS and longest > _JUMP_SHARE * length)


def informative(points: np.ndarray, static_deviation: float) -> np.ndarray:
    """`is_informative` for each of many tracks (tracks, steps + 1, 2)."""
    require_tracks(points)
    return _informative(points, static_deviation)


@kernel
def _informative(points: np.ndarray, static_deviation: float) -> np.ndarray:
    keep = np.empty(len(points), np.bool_)
    for track in range(len(points)):
        keep[track] = is_informative(points[track], static_deviation)
    return keep


@kernel
def _shapes(points: np.ndarray) -> np.ndarray:
    steps = points.shape[1] - 1
    shapes = np.empty((len(points), 2 * steps), np.float32)
    for track in range(len(points)):
        length = np.float32(1e-20)
        for i in range(steps):
            dx = points[track, i + 1, 0] - points[track, i, 0]
            dy = points[track, i + 1, 1] - points[track, i, 1]
            shapes[track, 2 * i], shapes[track, 2 * i + 1] = dx, dy
            length += np.sqrt(dx * dx + dy * dy)
        for i in range(2 * steps):
            shapes[track, i] /= length
    return shapes


@kernel
def _statistics(points: np.ndarray) -> np.ndarray:
    statistics = np.empty((len(points), 5), np.float32)
    for track in range(len(points)):
        for column, value in enumerate(_spread(points[track])):
            statistics[track, column] = value
        statistics[track, 4] = _path(points[track])[0]
    return statistics


@inlined
def _spread(points: np.ndarray) -> tuple[float, float, float, float]:
    """Mean x and y, and their population standard deviations."""
    count = len(points)
    mean_x = mean_y = 0.0
    for i in range(count):
        mean_x += points[i, 0]
        mean_y += points[i, 1]
    mean_x, mean_y = mean_x / count, mean_y / count
    squares_x = squares_y = 0.0
    for i in range(count):
        squares_x += (points[i, 0] - mean_x) ** 2
        squares_y += (points[i, 1] - mean_y) ** 2
    return mean_x, mean_y, math.sqrt(squares_x / count), math.sqrt(squares_y / count)


@inlined
def _path(points: np.ndarray) -> tuple[float, float]:
    """The sum of the steps' lengths, and the longest."""
    length = longest = 0.0
    for i in range(1, len(points)):
        dx, dy = points[i, 0] - points[i - 1, 0], points[i, 1] - points[i - 1, 1]
        step = math.sqrt(dx * dx + dy * dy)
        length += step
        longest = max(longest, step)
    return length, longest
