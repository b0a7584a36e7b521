"""The body of tapered cylinders that nCTE and NKTM fit to motion capture."""

from typing import NamedTuple

import numpy as np

from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, unit

_SIDES = 12


class _Part(NamedTuple):
    start: str
    end: str | tuple[float, float, float]  # a joint, or metres from the start where there is none
    base: float  # radii, as shares of the length
    top: float
    flatness: float = 1.0  # the minor axis over the major, which runs from side to side


_PARTS = (
    _Part("pelvis", "neck", 1 / 2.8, 1 / 2.2, 1 / 2),
    _Part("neck", "head", 1 / 2, 1 / 2),
    _Part("head", (0, 0.14, 0), 1 / 1.5, 1 / 1.5),
    *(
        part
        for side in ("left", "right")
        for part in (
            _Part(f"{side}_hip", f"{side}_knee", 1 / 5, 1 / 6),
            _Part(f"{side}_knee", f"{side}_ankle", 1 / 7.5, 1 / 8.5),
            _Part(f"{side}_ankle", (0, -0.04, 0.13), 1 / 2, 1 / 2, 1 / 4),
            _Part(f"{side}_shoulder", f"{side}_elbow", 1 / 6.5, 1 / 7),
            _Part(f"{side}_elbow", f"{side}_wrist", 1 / 4.5, 1 / 5.5),
        )
    ),
)


def cylinder_mesh(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, faces and skinning weights of closed cylinders on a skeleton at rest."""
    vertices, faces, owners = [], [], []
    for number, part in enumerate(_PARTS):
        start = joints[JOINT[part.start]]
        axis = joints[JOINT[part.end]] - start if isinstance(part.end, str) else np.array(part.end)
        minor = unit(np.cross((1, 0, 0), axis))
        major = unit(np.cross(minor, axis))
        angles = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)[:, None]
        ring = np.cos(angles) * major + part.flatness * np.sin(angles) * minor
        for centre, radius in ((start, part.base), (start + axis, part.top)):
            vertices += [centre + radius * np.linalg.norm(axis) * ring, centre[None]]
        faces.append(_closed_tube() + number * 2 * (_SIDES + 1))
        # Only the torso bends: its top follows the chest.
        owners += [part.start, "chest" if part.start == "pelvis" else part.start]
    weights = np.eye(len(JOINTS))[[JOINT[owner] for owner in owners]].repeat(_SIDES + 1, axis=0)
    return np.concatenate(vertices), np.concatenate(faces).astype(np.int32), weights


def _closed_tube() -> np.ndarray:
    """Faces over two rings, each followed by its centre."""
    here, top = np.arange(_SIDES), _SIDES + 1
    after, centre = np.roll(here, -1), np.full(_SIDES, _SIDES)
    corners = [
        (here, after, top + after),
        (here, top + after, top + here),
        (centre, after, here),
        (top + centre, top + here, top + after),
    ]
    return np.concatenate([np.stack(three, 1) for three in corners])
