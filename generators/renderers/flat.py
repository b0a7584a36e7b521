"""Rough grey video of a scene, for optical flow to follow.

What matters is that flow fails as it does on real video: on plain dark clothes, quick limbs, blur
and noise. Flat shading is enough for that, and a hundred times quicker than OpenGL.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from rnktm_bench._support.compiled import kernel
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.appearance import random_garments
from rnktm_bench.generators.scene.bodies import Body
from rnktm_bench.generators.scene.cameras import NEAREST_METRES, position_of
from rnktm_bench.generators.scene.scene import Scene

_GREYS = ((70, 190), (8, 80), (6, 150), (6, 110), (6, 150))  # of each garment
_BACKDROP_METRES = 10.0


class FlatRenderer:
    """Gives a scene a random light and clothes, and each view a random backdrop and sensor."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene, self.rng = scene, rng
        self.greys = np.concatenate([_random_greys(actor.body, rng) for actor in scene.actors])
        self.light = unit(rng.normal(0, 0.6, 3) + np.array([0, 1, 0])) * rng.uniform(0.15, 0.5)

    def render(self, view: int) -> Iterator[np.ndarray]:
        """Grey uint8 frames of the camera's whole picture, often at about half its size."""
        rng, (width, height) = self.rng, self.scene.cameras[view].size
        coarse = rng.normal(size=rng.integers(3, 24, 2)).astype(np.float32)
        pattern = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        pattern = np.tanh(pattern * np.exp(rng.uniform(-1, 2))) * np.exp(rng.uniform(-5, -1.3))
        backdrop = (rng.uniform(35, 130) * (1 + pattern)).astype(np.float32)
        shrink = rng.uniform(1.6, 2.2) if rng.random() < 0.7 else 1
        sensor = round(width / shrink), round(height / shrink)
        noise = rng.standard_normal((2 * sensor[1], sensor[0]), np.float32) * rng.uniform(0.2, 1)
        for picture in self.draw(view, backdrop):
            seen: np.ndarray = cv2.resize(cv2.blur(picture, (2, 2)), sensor)
            seen += noise[rng.integers(sensor[1]) :][: sensor[1]]
            yield cv2.convertScaleAbs(seen)

    def draw(self, view: int, backdrop: np.ndarray) -> Iterator[np.ndarray]:
        """Sharp pictures of the actors over a float32 backdrop of the camera's size.

        The backdrop is a wall that faces the camera in the first frame, and is mirrored beyond.
        """
        scene, projections = self.scene, self.scene.projections(view)
        moves = scene.cameras[view].moves
        for vertices, matrix in zip(scene.vertices, projections, strict=True):
            picture = _seen_from(matrix, projections[0], backdrop) if moves else backdrop.copy()
            _draw_mesh(vertices, scene.faces, matrix, self.greys, self.light, picture)
            yield picture


def _random_greys(body: Body, rng: np.random.Generator) -> np.ndarray:
    greys = np.exp(rng.uniform(*np.log(_GREYS).T))[random_garments(body, rng)]
    return greys * np.exp(rng.normal(0, rng.uniform(0, 0.2), len(greys)))


def _seen_from(projection: np.ndarray, first: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """The homography that a plane at a fixed depth in the first picture induces."""
    warp = _BACKDROP_METRES * projection[:, :3] @ np.linalg.inv(first[:, :3])
    warp[:, 2] += projection @ (*position_of(first), 1)
    return cv2.warpPerspective(wall, warp, wall.shape[::-1], borderMode=cv2.BORDER_REFLECT)


@kernel
def _draw_mesh(
    vertices: np.ndarray,
    faces: np.ndarray,
    projection: np.ndarray,
    greys: np.ndarray,
    light: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Over the picture, with a grey for each face."""
    height, width = picture.shape
    depths, screen = np.full(picture.shape, np.inf), np.empty((vertices.shape[1], 3))
    for i in range(len(screen)):
        for k in range(3):
            row = projection[k]
            screen[i, k] = (
                row[0] * vertices[0, i] + row[1] * vertices[1, i] + row[2] * vertices[2, i] + row[3]
            )
        screen[i, 0] /= screen[i, 2]
        screen[i, 1] /= screen[i, 2]
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = screen[a, 0], screen[b, 0], screen[c, 0]
        ay, by, cy = screen[a, 1], screen[b, 1], screen[c, 1]
        is_ahead = min(screen[a, 2], screen[b, 2], screen[c, 2]) > NEAREST_METRES
        if not (is_ahead and (cx - ax) * (by - ay) > (bx - ax) * (cy - ay)):
            continue
        depth, grey = screen[a, 2] + screen[b, 2] + screen[c, 2], -1.0
        left, right = max(0, int(min(ax, bx, cx) + 1)), min(width, int(max(ax, bx, cx) + 1))
        for y in range(max(0, int(min(ay, by, cy) + 1)), min(height, int(max(ay, by, cy) + 1))):
            for x in range(left, right):
                if (
                    depth < depths[y, x]
                    and (cx - x) * (by - y) >= (bx - x) * (cy - y)
                    and (ax - x) * (cy - y) >= (cx - x) * (ay - y)
                    and (bx - x) * (ay - y) >= (ax - x) * (by - y)
                ):
                    if grey < 0:
                        grey = greys[face] * (1 + _facing(vertices, a, b, c, light))
                    depths[y, x], picture[y, x] = depth, grey


@kernel
def _facing(vertices: np.ndarray, a: int, b: int, c: int, light: np.ndarray) -> float:
    """The dot product of the light with a face's normal."""
    product = square = 0.0
    for k in range(3):
        u, v = vertices[(k + 1) % 3], vertices[(k + 2) % 3]
        normal = (u[b] - u[a]) * (v[c] - v[a]) - (v[b] - v[a]) * (u[c] - u[a])
        product, square = product + normal * light[k], square + normal**2
    return product / np.sqrt(square + 1e-20)
