"""The synthetic clips on which a method's conformance is checked. They need no OpenGL."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench.data.poses import Poses
from rnktm_bench.generators.mocap.motion import Motion
from rnktm_bench.generators.mocap.procedural import ProceduralTake
from rnktm_bench.generators.renderers.flat import Shot
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import in_camera_frame, project
from rnktm_bench.tracking.tracks import TRACK_FPS
from rnktm_bench.video.encode import write_video

_PERFORMERS = 3


@dataclass(frozen=True)
class Example:
    video: Path
    label: int
    subject: str
    poses: Poses
    size: np.ndarray  # width and height


def film_examples(actions: Mapping[int, str], folder: Path) -> list[list[Example]]:
    """Performances from one camera and from a second, others from a third, and awkward clips."""

    def film(motion: Motion, label: int, subject: str, camera: int, name: str) -> Example:
        rest = load_bodies()["male-medium-average"]
        shot = Shot(rest, body := rest.perform(motion), seeded("specimen camera", camera))
        path = folder / f"{name}-{camera}.mp4"
        write_video(path, (np.dstack([grey] * 3) for grey in shot.frames()), TRACK_FPS)
        truth = {
            "skeleton": in_camera_frame(body.joints, shot.pose),
            "keypoints": project(body.joints, shot.projection),
        }
        poses = Poses.of_rendering(truth, np.array(shot.size))
        return Example(path, label, subject, poses, np.array(shot.size))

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
