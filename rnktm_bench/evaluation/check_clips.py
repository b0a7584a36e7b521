"""The synthetic clips on which a method's conformance is checked. They need no OpenGL."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.poses import Poses
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.procedural import ProceduralTake
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.renderers.flat_camera import random_camera
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.scene import Scene
from rnktm_bench.tracking.tracks import TRACK_FPS
from rnktm_bench.video.encode import write_video

_PERFORMERS = 3


@dataclass(frozen=True)
class Example:
    """A video file, with the truth about it."""

    video: Path
    label: int
    subject: str
    poses: Poses


def film_examples(actions: Mapping[int, str], folder: Path) -> list[list[Example]]:
    """Performances from one camera and from a second, others from a third, and awkward clips."""

    def film(motion: Motion, label: int, subject: str, camera: int, name: str) -> Example:
        actor = load_bodies()["male-medium-average"].perform(motion)
        rng, path = seeded("specimen camera", camera), folder / f"{name}-{camera}.mp4"
        scene = Scene([actor], [random_camera(actor.joints, rng)[0]])
        frames = FlatRenderer(scene, rng).render(0)
        write_video(path, (np.dstack([grey] * 3) for grey in frames), TRACK_FPS)
        truth = {"skeleton": scene.skeleton(0), "keypoints": scene.keypoints(0)}
        size = np.array(scene.cameras[0].size)
        return Example(path, label, subject, Poses.of_rendering(truth, size))

    def view(camera: int, first: int) -> list[Example]:
        return [
            film(ProceduralTake(action, name, 1).motion(), label, name, camera, f"{name}{label}")
            for name in (f"performer{first + number}" for number in range(_PERFORMERS))
            for label, action in actions.items()
        ]

    label, action = next(iter(actions.items()))
    motion = ProceduralTake(action, "odd", 1).motion()
    still = Motion(motion.rotations[[0] * 30], motion.root[[0] * 30], motion.fps)
    odd = [film(still, label, "odd", 3, "still"), film(motion[:4], label, "odd", 4, "short")]
    return [view(0, 0), view(1, 0), view(2, _PERFORMERS), odd]
