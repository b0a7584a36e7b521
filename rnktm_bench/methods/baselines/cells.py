"""Dense maps of oriented gradients and oriented flow, for sliding templates over."""

import cv2
import numpy as np

from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.flow_frames import FlowSampling
from rnktm_bench.video.footage import Footage

ORIENTATIONS = 8


class CellHistograms(Feature):
    """`cells` (frames, rows, columns, 16): mean gradient, then mean flow, in each orientation.

    Flow is in cells for each 24th of a second. `numbers` are the sampled' frames.
    """

    kind = "cells"

    sampling: FlowSampling = FlowSampling()
    pixels: int = 4  # along a cell's side

    def compute(self, footage: Footage) -> Arrays:
        sampled = self.sampling.of(footage)
        grid = [max(1, round(side / self.pixels)) for side in sampled.frames.shape[2:0:-1]]
        cells = []
        for frame, flow in zip(sampled.frames, sampled.flow / self.pixels, strict=True):
            grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32) / 255
            dx, dy = (cv2.Sobel(grey, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
            planes = [*_oriented(dx, dy, turns=2), *_oriented(flow[0], flow[1], turns=1)]
            cells.append([cv2.resize(p, grid, interpolation=cv2.INTER_AREA) for p in planes])
        maps = np.array(cells, np.float16).transpose(0, 2, 3, 1)
        return {"cells": maps, "numbers": sampled.numbers}


def _oriented(x: np.ndarray, y: np.ndarray, turns: int) -> np.ndarray:
    """Each vector's length, shared between the two nearest bins. Two turns ignore its sign."""
    length, angle = cv2.cartToPolar(x, y)
    place = angle.ravel() * np.float32(turns * ORIENTATIONS / (2 * np.pi))
    lower, pixels = place.astype(int), np.arange(x.size)
    upper_share = (place - lower) * length.ravel()
    planes = np.zeros((ORIENTATIONS, x.size), np.float32)
    planes[lower % ORIENTATIONS, pixels] = length.ravel() - upper_share
    planes[(lower + 1) % ORIENTATIONS, pixels] = upper_share
    return planes.reshape(-1, *x.shape)
