"""Upright boxes, as left, top, right and bottom."""

import numpy as np

from rnktm_bench.tracking.camera import moved


def moved_boxes(boxes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """The upright boxes (..., 4) round these, once each is moved by its homography."""
    corners = moved(boxes[..., [[0, 1], [2, 1], [2, 3], [0, 3]]], matrices[..., None, :, :])
    return np.concatenate([corners.min(-2), corners.max(-2)], -1)


def overlap(first: np.ndarray, second: np.ndarray, of_first: bool = False) -> np.ndarray:
    """The intersection of boxes (..., 4) over their union, or over the first one's area."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    shared = sides.clip(min=0).prod(-1)
    one, other = ((boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second))
    return shared / np.maximum(one if of_first else one + other - shared, 1e-12)


def padded(boxes: np.ndarray, share: float) -> np.ndarray:
    """Boxes (..., 4) with a margin of this share of their longer side."""
    longer = (boxes[..., 2:] - boxes[..., :2]).max(-1, keepdims=True)
    return boxes + share * longer * (-1, -1, 1, 1)
