"""Clothes for the bodies and a room for them to stand in, with textures made from noise."""

from dataclasses import dataclass

import cv2
import numpy as np

from rnktm_bench.generators.mocap.motion import JOINT, JOINTS
from rnktm_bench.generators.scene.bodies import Body, face_normals

_TILE_PIXELS = 384
_BODY_METRES = 2.2  # spanned by a tile of clothing
_ROOM_METRES = 4.0  # spanned by a tile of floor or wall
_SKIN, _HAIR, _SHIRT, _TROUSERS, _SHOES = _GARMENTS = range(5)
_WORN_ON = {
    "pelvis": _TROUSERS,
    "spine": _SHIRT,
    "chest": _SHIRT,
    "shoulder": _SHIRT,
    "hip": _TROUSERS,
    "knee": _TROUSERS,
    "ankle": _SHOES,
}
_SKIN_TONES = np.array([[236, 200, 176], [96, 62, 44]])


@dataclass(frozen=True)
class Surface:
    """Loose triangles: each has three corners of its own."""

    corners: np.ndarray  # (corners, 3)
    uv: np.ndarray  # (corners, 2); v runs up the texture
    texture: np.ndarray  # (height, width, 3) uint8


def random_garments(body: Body, rng: np.random.Generator) -> np.ndarray:
    """For each face: 0 for skin, and then hair, shirt, trousers and shoes."""
    worn = _WORN_ON | ({"elbow": _SHIRT} if rng.random() < 0.5 else {})
    owners = body.weights[body.faces].sum(1).argmax(1)
    garments = np.array([worn.get(name.rpartition("_")[2], _SKIN) for name in JOINTS])[owners]
    _, above, ahead = (body.vertices[body.faces].mean(1) - body.joints[JOINT["head"]]).T
    garments[(owners == JOINT["head"]) & (above > 0.02 + 0.7 * ahead)] = _HAIR
    return garments


def random_clothes(body: Body, rng: np.random.Generator) -> Surface:
    """Each face shows the tile of its garment, as seen along the axis that it most nearly faces."""
    corners, garments = body.vertices[body.faces], random_garments(body, rng)
    plane = np.array([[2, 1], [0, 2], [0, 1]])[abs(face_normals(corners)).argmax(1)]
    centred = corners - (body.vertices.min(0) + body.vertices.max(0)) / 2
    uv = np.take_along_axis(centred, plane[:, None], 2) / _BODY_METRES + 0.5
    uv[..., 0] = (uv[..., 0] + garments[:, None]) / len(_GARMENTS)

    skin = _SKIN_TONES[0] + rng.random() * (_SKIN_TONES[1] - _SKIN_TONES[0])
    hair = rng.uniform(0.3, 1.6) * np.array([90, 65, 45])
    tiles = [_mottled(skin, 0.08, rng), _mottled(hair, 0.25, rng)]
    tiles += [_mottled(rng.uniform(45, 210, 3), 0.3, rng) for _ in (_SHIRT, _TROUSERS, _SHOES)]
    return Surface(corners.reshape(-1, 3), uv.reshape(-1, 2), np.hstack(tiles))


def random_room(centre: np.ndarray, reach: float, rng: np.random.Generator) -> list[Surface]:
    """A floor, and four walls that stand `reach` metres from `centre`."""
    square = np.array([(-1, -1), (-1, 1), (1, 1), (-1, -1), (1, 1), (1, -1)]) * reach
    a, b = square.T
    floor = np.stack([a, 0 * a, b], 1)
    wall = np.stack([b, a + reach, np.full(6, -reach)], 1)
    turns = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    walls = np.vstack([wall @ np.array([[c, 0, -s], [0, 1, 0], [s, 0, c]]) for c, s in turns])
    shift = centre * (1, 0, 1)
    return [
        Surface(
            corners + shift,
            np.tile(square / _ROOM_METRES, (len(corners) // 6, 1)),
            _mottled(rng.uniform(100, 190) + rng.uniform(-25, 25, 3), 0.14, rng),
        )
        for corners in (floor, walls)
    ]


def _mottled(colour: np.ndarray, contrast: float, rng: np.random.Generator) -> np.ndarray:
    """A tile that repeats without a seam, with detail at several scales for flow to follow."""
    shade = np.zeros((_TILE_PIXELS, _TILE_PIXELS))
    for cells in (16, 48, 96):
        noise = np.pad(rng.normal(size=(cells, cells)), 2, mode="wrap")
        zoom = _TILE_PIXELS // cells
        smooth = cv2.resize(noise, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        shade += smooth[2 * zoom : -2 * zoom, 2 * zoom : -2 * zoom]
    tile = colour * (1 + contrast * shade[..., None] / shade.std())
    return tile.clip(0, 255).astype(np.uint8)
