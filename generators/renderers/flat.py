"""Rough grey video of a body from a random camera, for optical flow to follow.

What matters is that flow fails as it does on real video: on plain dark clothes, quick limbs, blur
and noise. Flat shading is enough for that, and a hundred times quicker than `render`.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from rnktm_bench._support.compiled import kernel
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.appearance import garments_of
from rnktm_bench.generators.scene.bodies import Body, PosedBody
from rnktm_bench.generators.scene.cameras import Camera, looking_at, pose_of, project

_ZENITHS = {(0, 35): 0.36, (35, 65): 0.24, (65, 95): 0.4}
_SIZES = {(96, 120): 0.72, (128, 96): 0.16, (136, 168): 0.12}  # width and height
_GREYS = ((70, 190), (8, 80), (6, 150), (6, 110), (6, 150))  # of each garment
_NEAREST_METRES = 0.2


class Shot:
    """One random camera, light, costume and backdrop."""

    def __init__(self, rest: Body, body: PosedBody, rng: np.random.Generator) -> None:
        self.body, self.rng = body, rng
        self.zenith = rng.uniform(*rng.choice(list(_ZENITHS), p=list(_ZENITHS.values())))
        self.size = width, height = rng.choice(list(_SIZES), p=list(_SIZES.values())).tolist()
        nearest = np.interp(self.zenith, (30, 65), (1.7, 2.6))
        distance = nearest * np.exp(rng.uniform(0, 0.8))
        frames = body.joints if rng.random() < 0.6 else body.joints[:1]
        target = frames.mean((0, 1)) * (1, 0, 1) + (0, 0.9, 0) + rng.normal(0, 0.06, 3)
        camera = Camera(azimuth=rng.uniform(0, 360), zenith=self.zenith)
        self.pose = pose_of(looking_at([camera], target, np.array([distance]))[0].astype(float))
        # Framed for someone who stands there, so that whoever strays leaves the picture.
        room = target * (1, 0, 1) + [(x, y, z) for x, z in 0.3 * np.eye(2) for y in (0, 1.75)]
        room = np.vstack([room, 2 * target * (1, 0, 1) - room * (1, -1, 1)])
        outline = project(room, self.pose)
        fill = rng.uniform(0.75, 1.05) if rng.random() < 0.75 else rng.uniform(0.5, 0.75)
        fill *= np.interp(self.zenith, (25, 45), (rng.uniform(1, 1.45), 1))
        focus = fill * (np.array(self.size) / np.ptp(outline, axis=0)).min()
        x, y = np.array([width, height]) / 2 - focus * (outline.min(0) + outline.max(0)) / 2
        self.projection = np.array([[focus, 0, x], [0, focus, y], [0, 0, 1]]) @ self.pose

        greys = np.exp(rng.uniform(*np.log(_GREYS).T))[garments_of(rest, rng)]
        self.greys = greys * np.exp(rng.normal(0, rng.uniform(0, 0.2), len(greys)))
        self.light = unit(rng.normal(0, 0.6, 3) + np.array([0, 1, 0])) * rng.uniform(0.15, 0.5)

    def frames(self) -> Iterator[np.ndarray]:
        rng, (width, height) = self.rng, self.size
        coarse = rng.normal(size=rng.integers(3, 24, 2)).astype(np.float32)
        pattern = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
        pattern = np.tanh(pattern * np.exp(rng.uniform(-1, 2))) * np.exp(rng.uniform(-5, -1.3))
        backdrop = (rng.uniform(35, 130) * (1 + pattern)).astype(np.float32)
        shrink = rng.uniform(1.6, 2.2) if rng.random() < 0.7 else 1
        sensor = round(width / shrink), round(height / shrink)
        noise = rng.standard_normal((2 * sensor[1], sensor[0]), np.float32) * rng.uniform(0.2, 1)
        for vertices in self.body.vertices:
            picture = backdrop.copy()
            draw_body(vertices, self.body.faces, self.projection, self.greys, self.light, picture)
            seen = cv2.resize(cv2.blur(picture, (2, 2)), sensor)
            seen += noise[rng.integers(sensor[1]) :][: sensor[1]]
            yield cv2.convertScaleAbs(seen)


@kernel
def draw_body(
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
        is_ahead = min(screen[a, 2], screen[b, 2], screen[c, 2]) > _NEAREST_METRES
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
