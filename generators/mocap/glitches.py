"""Mending a root that leaps or flips, as it does when a capture system loses the performer."""

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.motion import JOINT, Motion

# In leg lengths: a second, which is faster than any sprinter, and a frame, which is above noise.
FASTEST, _SHORTEST_LEAP = 15.0, 0.3
_LONGEST_GLITCH = 0.125  # seconds
_MOST_MENDED = 0.2  # of the frames


def mend(motion: Motion) -> Motion:
    """The motion with brief glitches bridged, and lasting leaps of the root closed."""
    if len(motion) < 5:
        return motion
    leap = max(FASTEST / motion.fps, _SHORTEST_LEAP)
    spike = max(leap / 2, _SHORTEST_LEAP)  # there and back is harder than one way
    is_bad = _flips(motion.rotations[:, JOINT["pelvis"]])
    if not is_bad.any() and np.linalg.norm(np.diff(motion.root, 2, axis=0), axis=1).max() <= spike:
        return motion
    from scipy.ndimage import median_filter  # slow to import, and few takes need it

    def usual(values: np.ndarray) -> np.ndarray:
        reach = min(max(2, round(_LONGEST_GLITCH * motion.fps)), len(values) // 2)
        return median_filter(values, (2 * reach + 1, 1), mode="mirror")

    steps = np.diff(motion.root, axis=0)
    # Without the steady travel, so that a runner's first and last frames do not stand out.
    sway = motion.root - np.cumsum(np.vstack([np.zeros(3), usual(steps)]), axis=0)
    is_bad |= np.linalg.norm(sway - usual(sway), axis=1) > spike
    _require_few(is_bad)
    motion = motion.bridged(is_bad)

    steps = np.diff(motion.root, axis=0, prepend=motion.root[:1])
    excess = steps - usual(steps)
    is_leap = np.linalg.norm(excess, axis=1) > leap
    _require_few(is_bad | is_leap)
    shifts = np.cumsum(excess * is_leap[:, None], axis=0)
    return Motion(motion.rotations, motion.root - shifts + np.median(shifts, axis=0), motion.fps)


def _flips(rotations: np.ndarray) -> np.ndarray:
    """Which frames are over 90 degrees from two neighbours that are within 45 of each other."""

    def cosines(gap: int) -> np.ndarray:
        return (np.einsum("fij,fij->f", rotations[gap:], rotations[:-gap]) - 1) / 2

    is_sudden = cosines(1) < 0
    return np.pad(is_sudden[:-1] & is_sudden[1:] & (cosines(2) > 0.7), 1)


def _require_few(is_bad: np.ndarray) -> None:
    if is_bad.mean() > _MOST_MENDED:
        raise InputError(
            f"the root leaps about in {is_bad.sum()} of {len(is_bad)} frames; "
            "is it in other units than the bones?"
        )
