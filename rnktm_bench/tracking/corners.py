"""Where an image has enough texture to start a track."""

import cv2
import numpy as np

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.simd import LANES, Memory, Value, padded, vectorised
from rnktm_bench.tracking.checks import BYTES, require_array, require_frame_size

_QUALITY = 0.001  # of the strongest corner in the image


def bordered(grey: np.ndarray) -> np.ndarray:
    """The image from row 1 and column 1, inside a mirrored border that fills whole vectors."""
    width = grey.shape[1]
    return cv2.copyMakeBorder(grey, 1, 1, 1, padded(width) - width + 1, cv2.BORDER_REFLECT_101)


def textured(image: np.ndarray, width: int, grid_step: int) -> np.ndarray:
    """For each grid cell of a bordered image, whether the pixel at its centre is a corner.

    A pixel's strength is the smaller eigenvalue of the structure tensor over 3 x 3 pixels.
    """
    require_array("a bordered image", image, ("height + 2", padded(width) + 2), BYTES)
    require_frame_size(len(image) - 2, width)
    return _textured(image, width, grid_step)


@kernel
def _textured(image: np.ndarray, width: int, grid_step: int) -> np.ndarray:
    height, stride = image.shape[0] - 2, image.shape[1] - 2
    step, columns = stride + 2 * LANES, range(0, stride, LANES)
    products, sums = np.zeros((3, step), np.float32), np.empty((4, 3 * stride), np.float32)
    line, strongest = np.empty(stride, np.float32), np.zeros(LANES, np.float32)
    centres = np.empty((height // grid_step, width // grid_step), np.float32)
    for newest in range(height + 1):
        if newest < height:
            for x in columns:
                _multiply_gradients(image, newest * (stride + 2) + x, stride + 2, products, step, x)
            for field in range(3):
                products[field, LANES - 1] = products[field, LANES + min(1, width - 1)]
                products[field, LANES + width] = products[field, LANES + max(width - 2, 0)]
            for x in columns:
                _sum_across(products, step, x, sums, newest % 4 * 3 * stride + 3 * x)
        y = newest - 1
        if y < 0:
            continue
        above = y - 1 if y else min(1, height - 1)
        below = y + 1 if y + 1 < height else above
        rows = above % 4 * 3 * stride, y % 4 * 3 * stride, below % 4 * 3 * stride
        for x in columns:
            _strengths(sums, rows[0], rows[1], rows[2], x, width, line, strongest)
        if y % grid_step == grid_step // 2 and y // grid_step < len(centres):
            for cell in range(centres.shape[1]):
                centres[y // grid_step, cell] = line[cell * grid_step + grid_step // 2]
    return centres > _QUALITY * strongest.max()


@vectorised
def _multiply_gradients(
    image: Memory, at: Value, stride: Value, products: Memory, step: Value, x: Value
) -> None:
    (a, b, c), (d, _, f), (g, h, i) = (
        [image.load(at + stride * row + column) for column in range(3)] for row in range(3)
    )
    falling, rising = i - a, c - g
    dx, dy = falling + rising + (f - d) * 2, falling - rising + (h - b) * 2
    for field, product in enumerate((dx * dx, dx * dy, dy * dy)):
        products.store(step * field + x + LANES, product)


@vectorised
def _sum_across(products: Memory, step: Value, x: Value, sums: Memory, at: Value) -> None:
    for field in range(3):
        a, b, c = (products.load(step * field + x + (LANES + k)) for k in (-1, 0, 1))
        sums.store(at + field * LANES, a + b + c)


@vectorised
def _strengths(
    sums: Memory,
    above: Value,
    level: Value,
    below: Value,
    x: Value,
    width: Value,
    line: Memory,
    strongest: Memory,
) -> None:
    fields = (sums + 3 * x + field * LANES for field in range(3))
    xx, xy, yy = (field.load(above) + field.load(level) + field.load(below) for field in fields)
    spread = (xx - yy) * 0.5
    strength = (xx + yy) * 0.5 - (spread * spread + xy * xy).sqrt()
    line.store(x, strength)
    in_image = x.constants(range(LANES)) < width - x
    strongest.store(0, in_image.select(strength, 0).max(strongest.load(0)))
