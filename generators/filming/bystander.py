"""A rendered person who walks about behind a pasted performance."""

from collections.abc import Iterator

import cv2
import numpy as np

from rnktm_bench.generators.mocap.motion import Motion, root_from_feet, yaw
from rnktm_bench.generators.mocap.procedural import ProceduralTake
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.scene.bodies import random_body
from rnktm_bench.generators.scene.cameras import Camera, CameraPath, looking_at, pinhole
from rnktm_bench.generators.scene.scene import Scene

_METRES_AWAY, _METRES_TALL = 8.0, 1.75
_STEPS = slice(8, 88)  # of the built-in walk, which starts and ends at rest


def with_walker(
    backdrop: np.ndarray,
    centre: np.ndarray,
    height: float,
    crosses: bool,
    frames: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """So many float32 pictures of a walker `height` pixels tall, whose path is about `centre`.

    One who `crosses` walks straight across the picture, and any other round a bend.
    """
    walk = ProceduralTake("walk", f"bystander-{rng.integers(2**31)}", 0).motion()[_STEPS]
    rotations = walk.rotations[np.arange(frames) % len(walk)]
    if crosses:
        headings = np.arctan2(rotations[:, 0, 0, 2], rotations[:, 0, 2, 2])
        wanted = rng.choice([-1, 1]) * rng.uniform(1.2, 1.9)
        rotations = np.array([yaw(wanted - heading) for heading in headings])[:, None] @ rotations
    actor = random_body(rng).perform(Motion(rotations, root_from_feet(rotations), walk.fps))
    middle, level = actor.joints.mean((0, 1)), Camera(azimuth=0, zenith=85)
    pose = CameraPath.fixed(looking_at([level], middle, np.array([_METRES_AWAY]))[0]).poses
    intrinsics = pinhole(height * _METRES_AWAY / _METRES_TALL, centre)
    camera = CameraPath(pose, intrinsics, (backdrop.shape[1], backdrop.shape[0]))
    for picture in FlatRenderer(Scene([actor], [camera]), rng).draw(0, backdrop):
        yield cv2.blur(picture, (2, 2))
