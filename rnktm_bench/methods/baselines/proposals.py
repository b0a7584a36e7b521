"""Boxes that may hold the actor, found from motion alone."""

from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter, uniform_filter1d

from rnktm_bench.tracking.boxes import overlap
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.flow_frames import FlowSampling
from rnktm_bench.video.footage import Footage

# Height as a share of the frame's, width over height, and how far down the box the motion is.
_SHAPES = np.array(list(product((0.35, 0.6, 0.95), (0.4, 0.8), (0.25, 0.5, 0.75))))
_SALIENT_SHARE = 0.3
_SMALLEST_SIDE = 0.25  # of the frame's shorter one


class Proposals(Feature):
    """`boxes` (frames, 19, 4) as shares of the frame, and which the motion filter has `kept`.

    The first box is drawn round what moves within half a second, and is always kept.
    """

    kind = "proposals"

    sampling: FlowSampling = FlowSampling()

    def compute(self, footage: Footage) -> Arrays:
        flow = self.sampling.of(footage).flow
        size = np.array(flow.shape[:1:-1])
        speed = np.minimum(np.hypot(flow[:, 0], flow[:, 1]) * 240 / size.min() / 8, 1)
        lately = uniform_filter1d(speed, int(self.sampling.fps) + 1, axis=0)
        boxes, kept = [], []
        for moving, near in zip(speed, lately, strict=True):
            saliency = uniform_filter(moving, 5) * moving / max(moving.max(), 1e-9)
            salient = _places(saliency >= min(0.2, 0.7 * saliency.max()))
            low, high = np.quantile(_places(near >= 0.25 * near.max()), (0.02, 0.98), axis=0)
            reach = np.maximum(high - low, _SMALLEST_SIDE * size.min()) / 2
            sides = size[1] * _SHAPES[:, :1] * np.stack([_SHAPES[:, 1], np.ones(len(_SHAPES))], 1)
            anchors = np.stack([np.full(len(_SHAPES), 0.5), _SHAPES[:, 2]], 1)
            corners = np.median(salient, 0) - sides * anchors
            around = np.hstack([(low + high) / 2 - reach, (low + high) / 2 + reach])
            found = np.vstack([around, np.hstack([corners, corners + sides])])
            inside = np.all((salient >= found[1:, None, :2]) & (salient <= found[1:, None, 2:]), 2)
            boxes.append((found / np.tile(size, 2)).clip(0, 1))
            kept.append([True, *(np.mean(inside, 1) >= _SALIENT_SHARE)])
        return {"boxes": np.array(boxes, np.float32), "kept": np.array(kept)}


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union (..., m, n) of boxes (..., m, 4) and (..., n, 4)."""
    return overlap(first[..., :, None, :], second[..., None, :, :])


def _places(mask: np.ndarray) -> np.ndarray:
    return np.argwhere(mask)[:, ::-1] + 0.5
