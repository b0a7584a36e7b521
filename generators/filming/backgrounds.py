"""What stands behind a pasted performance: a generated picture, or part of one of the user's."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from rnktm_bench._support.paths import files_below
from rnktm_bench.errors import InputError
from rnktm_bench.video.files import PICTURES


def find_pictures(place: Path) -> list[Path]:
    """One picture, or all that are below a folder. Each is known to be readable."""
    if not place.exists():
        raise InputError(f"{place}: no such picture or folder")
    found = [place]
    if place.is_dir():
        found = sorted(path for path in files_below(place) if path.suffix.lower() in PICTURES)
    if not found:
        raise InputError(f"{place}: has no pictures to use as backgrounds")
    for path in found:
        _grey(path, 1)
    return found


def background(
    size: tuple[int, int], pictures: Sequence[Path], rng: np.random.Generator
) -> np.ndarray:
    """Grey levels (height, width) as float32, for this width and height."""
    if not pictures:
        return dead_leaves(size, rng)
    picture = _grey(pictures[int(rng.integers(len(pictures)))], max(size))
    part = ImageOps.fit(picture, size, bleed=rng.uniform(0, 0.15), centering=tuple(rng.random(2)))
    return np.array(part, np.float32)


def dead_leaves(size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Overlapping shapes of all sizes, which have the statistics of photographs.

    They range from a few faint panels, as on a bare wall, to dense clutter.
    """
    canvas = np.zeros(size[::-1], np.uint8)
    count = int(np.exp(rng.uniform(np.log(30), np.log(1500))))
    radii = np.sort(max(size) * np.exp(rng.uniform(np.log(0.06), 0, count)) ** 2 / 3)[::-1]
    for radius in radii:
        centre, sides = rng.random(2) * size, radius * np.exp(rng.normal(0, 0.6, 2))
        grey, is_upright = int(rng.integers(256)), rng.random() < 0.5
        if is_upright:
            corners = np.array([centre - sides / 2, centre + sides / 2], int).tolist()
            cv2.rectangle(canvas, corners[0], corners[1], grey, cv2.FILLED)
        else:
            outline = tuple(centre), tuple(sides), rng.uniform(0, 180)
            cv2.ellipse(canvas, outline, grey, cv2.FILLED, cv2.LINE_AA)
    shapes = (canvas.astype(np.float32) - canvas.mean()) * rng.uniform(0.15, 0.8)
    for cell in (3, 12, 100):  # grain, mottling and uneven light
        noise = rng.standard_normal((size[1] // cell + 2, size[0] // cell + 2), np.float32)
        shapes += cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC) * rng.uniform(0, cell**0.5)
    blurred = cv2.GaussianBlur(shapes, (0, 0), rng.uniform(0.5, 1.5))
    return (blurred + rng.uniform(50, 160)).clip(0, 255).astype(np.float32)


def _grey(path: Path, least_side: int) -> Image.Image:
    try:
        with Image.open(path) as picture:
            picture.draft("L", (least_side, least_side))
            return ImageOps.exif_transpose(picture).convert("L")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture ({error})") from None
