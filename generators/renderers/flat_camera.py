"""The random cameras that go with the flat renderer: near, from any side, with small pictures."""

import numpy as np

from rnktm_bench.generators.scene.cameras import Camera, CameraPath, looking_at, pinhole, project

_ZENITHS = {(0, 35): 0.36, (35, 65): 0.24, (65, 95): 0.4}
_SIZES = {(96, 120): 0.72, (128, 96): 0.16, (136, 168): 0.12}  # width and height


def random_camera(joints: np.ndarray, rng: np.random.Generator) -> tuple[CameraPath, float]:
    """A fixed camera on someone's joints (frames, joints, 3), and its zenith in degrees."""
    zenith = rng.uniform(*_weighted_choice(_ZENITHS, rng))
    size = _weighted_choice(_SIZES, rng)
    distance = np.interp(zenith, (30, 65), (1.7, 2.6)) * np.exp(rng.uniform(0, 0.8))
    frames = joints if rng.random() < 0.6 else joints[:1]
    target = frames.mean((0, 1)) * (1, 0, 1) + (0, 0.9, 0) + rng.normal(0, 0.06, 3)
    camera = Camera(azimuth=rng.uniform(0, 360), zenith=zenith)
    pose = CameraPath.fixed(looking_at([camera], target, np.array([distance]))[0]).poses
    # Framed for someone who stands there, so that whoever strays leaves the picture.
    room = target * (1, 0, 1) + [(x, y, z) for x, z in 0.3 * np.eye(2) for y in (0, 1.75)]
    outline = project(np.vstack([room, 2 * target * (1, 0, 1) - room * (1, -1, 1)]), pose)
    fill = rng.uniform(0.75, 1.05) if rng.random() < 0.75 else rng.uniform(0.5, 0.75)
    fill *= np.interp(zenith, (25, 45), (rng.uniform(1, 1.45), 1))
    focal = fill * (size / np.ptp(outline, axis=0)).min()
    centre = size / 2 - focal * (outline.min(0) + outline.max(0)) / 2
    return CameraPath(pose, pinhole(focal, centre), tuple(size.tolist())), zenith


def _weighted_choice(shares: dict[tuple[int, int], float], rng: np.random.Generator) -> np.ndarray:
    return np.asarray(rng.choice(list(shares), p=list(shares.values())))
