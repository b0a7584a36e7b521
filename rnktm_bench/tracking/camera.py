"""The camera's motion from frame to frame, told from corners spread over the background."""

import cv2
import numpy as np

_CELLS = 80  # each gives at most one corner, so that area counts and not detail
_WEAKEST_CORNER = 4e-5
_FRAMES_TO_A_KEY = 6  # over so many, slow foreground parts from the background
_FEWEST_CORNERS = 6
_AGREES, _RESTS = 0.8, 0.4  # pixels
_LEAST_SPAN = 0.55  # of the agreeing corners, as a share of the width and of the longer side
_RIDGE = (0, 0, 1e-6, 1e-6, 0.01, 0.01, 0.001, 0.001)
_TOLERANCES = (2, 1.2, 0.7, 0.4, 0.4)  # pixels, in each round of reweighting
_FASTEST = 0.2  # share of the shorter side in one frame
_SAME_SHOT = 0.6  # correlation of thumbnails


class CameraTracker:
    """Follows shake, pan, roll and zoom. Where the background says nothing, the camera is still."""

    def __init__(self, first: np.ndarray) -> None:
        self._pose: np.ndarray  # from the key frame to the previous one
        self._age: int  # of the key, in frames
        self._set_key(first)
        self._previous, self._step = first, np.eye(3)

    def step(self, grey: np.ndarray) -> np.ndarray | None:
        """The matrix (3, 3) from pixels of the previous frame to this one's; None at a cut."""
        pose = self._pose_of(grey)
        if pose is None and self._age:
            self._set_key(self._previous)
            pose = self._pose_of(grey)
        is_cut = pose is None and _correlation(self._previous, grey) < _SAME_SHOT
        self._step = np.eye(3) if pose is None else pose @ np.linalg.inv(self._pose)
        self._previous, self._age = grey, self._age + 1
        if pose is None or self._age >= _FRAMES_TO_A_KEY:
            self._set_key(grey)
        else:
            self._pose = pose
        return None if is_cut else self._step

    def _set_key(self, grey: np.ndarray) -> None:
        self._key, self._corners = grey, grid_corners(grey, _CELLS)
        self._pose, self._age = np.eye(3), 0

    def _pose_of(self, grey: np.ndarray) -> np.ndarray | None:
        """From the key frame to this one."""
        if len(self._corners) < _FEWEST_CORNERS:
            return None
        guess = moved(self._corners, self._step @ self._pose).astype(np.float32)
        size = np.array(grey.shape[::-1])
        pose = _consensus(*matched(self._key, grey, self._corners, guess), size)
        if pose is None:
            return None
        outline = np.array([(0, 0), size])
        speed = abs(moved(outline, pose) - moved(outline, self._pose)).max()
        return pose if speed < _FASTEST * size.min() else None


def moved(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Points (..., 2) under one homography (3, 3), or each under its own (..., 3, 3)."""
    x, y = points[..., 0, None], points[..., 1, None]
    placed = x * matrices[..., 0] + y * matrices[..., 1] + matrices[..., 2]
    return placed[..., :2] / placed[..., 2:]


def translation(x: float, y: float) -> np.ndarray:
    """The matrix (3, 3) that adds these."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1.0]])


def matched(
    earlier: np.ndarray, later: np.ndarray, corners: np.ndarray, guess: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the corners (n, 2) that Lucas-Kanade finds near the `guess`, and where it does."""
    found, is_found, _ = cv2.calcOpticalFlowPyrLK(
        earlier,
        later,
        corners,
        guess.copy(),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return corners[is_found.ravel() > 0], found[is_found.ravel() > 0]


def grid_corners(grey: np.ndarray, count: int) -> np.ndarray:
    """The strongest corner in each of about so many cells, unless it is flat: (n, 2) float32."""
    if min(grey.shape) < 16:
        return np.empty((0, 2), np.float32)
    strength = cv2.cornerMinEigenVal(cv2.pyrDown(grey), 5)[3:-3, 3:-3]
    side = max(2, min(round((strength.size / count) ** 0.5), *strength.shape))
    rows, columns = (length // side for length in strength.shape)
    top, left = (length % side // 2 for length in strength.shape)
    grid = strength[top : top + rows * side, left : left + columns * side]
    cells = grid.reshape(rows, side, columns, side).swapaxes(1, 2).reshape(rows * columns, -1)
    (row, column), (y, x) = (
        np.divmod(np.arange(len(cells)), columns),
        np.divmod(cells.argmax(1), side),
    )
    places = np.stack([3 + left + column * side + x, 3 + top + row * side + y], 1)
    return 2 * places[cells.max(1) > _WEAKEST_CORNER].astype(np.float32)


def _consensus(before: np.ndarray, after: np.ndarray, size: np.ndarray) -> np.ndarray | None:
    """The homography of the corners that are likeliest to be background."""
    if len(before) < _FEWEST_CORNERS:
        return None
    # People are in the middle of the picture, so corners there have less say.
    say = abs(2 * before / size - 1).max(1).clip(0.3, 0.8) ** 2
    inliers = cv2.estimateAffinePartial2D(
        before, after, ransacReprojThreshold=_AGREES, refineIters=0
    )[1]
    agree, rest = inliers.ravel() > 0, np.hypot(*(after - before).T) < _RESTS
    # A person who fills the picture can outvote a background that rests.
    is_at_rest = _are_spread(before[rest], size) and say[rest].sum() > 0.5 * say[agree].sum()
    trust = rest if is_at_rest else agree
    if trust.sum() < _FEWEST_CORNERS:
        return None
    for tolerance in _TOLERANCES[-2:] if is_at_rest else _TOLERANCES:
        pose = _homography(before, after, say * trust, size)
        expected = moved(before, pose)
        errors = np.hypot(*(expected - after).T)
        trust = (1 + (errors / tolerance) ** 2) ** -2
    # Parallax moves the background a little more or less from place to place.
    near = errors < _AGREES + 0.25 * np.hypot(*(expected - before).T)
    return pose if _are_spread(before[near], size) and say[near].sum() > 0.2 * say.sum() else None


def _homography(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """By least squares, and as near to a shift, roll and zoom as the corners allow."""
    (x, y), (u, v) = (((points - size / 2) / size.max()).T for points in (before, after))
    one, zero = np.ones_like(x), np.zeros_like(x)
    # The shift (2), zoom, roll, stretch, shear and perspective (2).
    terms = np.hstack(
        [[one, zero, x, -y, x, y, -x * u, -y * u], [zero, one, y, x, -y, x, -x * v, -y * v]]
    )
    weighted = terms * np.tile(weights, 2)
    solved = np.linalg.solve(weighted @ terms.T + np.diag(_RIDGE), weighted @ np.r_[u - x, v - y])
    right, down, zoom, roll, stretch, shear, *perspective = solved
    centred = [
        [1 + zoom + stretch, shear - roll, right],
        [shear + roll, 1 + zoom - stretch, down],
        [*perspective, 1],
    ]
    to_pixels = np.array([[size.max(), 0, size[0] / 2], [0, size.max(), size[1] / 2], [0, 0, 1]])
    return to_pixels @ centred @ np.linalg.inv(to_pixels)


def _are_spread(corners: np.ndarray, size: np.ndarray) -> bool:
    """More widely than those of someone in front of a bare wall."""
    if len(corners) < _FEWEST_CORNERS:
        return False
    spans = np.ptp(corners, axis=0) / size
    return bool(min(spans[0], spans[size.argmax()]) > _LEAST_SPAN)


def _correlation(*greys: np.ndarray) -> float:
    first, second = (cv2.resize(grey, (16, 12), interpolation=cv2.INTER_AREA) for grey in greys)
    if max(first.std(), second.std()) < 2:
        return 1.0
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0])
