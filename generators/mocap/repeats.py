"""Finding takes that repeat one another, as about 360 of CMU's do under other subject numbers."""

import numpy as np
from scipy.spatial import KDTree

from rnktm_bench.generators.mocap.motion import Motion

_MOMENTS = 16

# Root mean square distance of limb directions, about one degree. In CMU, repeats are within
# rounding of each other, and the closest distinct takes (two walks) are three times this apart.
_TOLERANCE = 0.02


def signature(motion: Motion) -> np.ndarray:
    """Limb directions and the root's path at even moments, whatever the frame rate."""
    moments = motion.resampled(motion.fps * (_MOMENTS + 1) / (len(motion) - 1))[1 : _MOMENTS + 1]
    limbs = moments.limb_directions()
    vectors = np.concatenate([limbs, (moments.root - moments.root[0])[:, None]], axis=1)
    return vectors.ravel() / np.sqrt(limbs[..., 0].size)


def find_repeats(signatures: list[np.ndarray]) -> dict[int, int]:
    """For each take that repeats an earlier one, the index of the first."""
    originals: dict[int, int] = {}
    for first, second in sorted(KDTree(np.array(signatures)).query_pairs(_TOLERANCE)):
        originals.setdefault(second, originals.get(first, first))
    return originals
