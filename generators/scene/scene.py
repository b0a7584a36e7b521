"""Actors in front of cameras, and the truth about what each camera sees."""

from collections.abc import Sequence

import numpy as np

from rnktm_bench.generators.scene.bodies import Actor
from rnktm_bench.generators.scene.cameras import CameraPath, in_camera_frame, project


class Scene:
    """What every renderer draws. A view is the number of a camera.

    All actors and moving cameras have the same number of frames. `vertices` (frames, 3, vertices)
    and `faces` are one mesh of all the actors, in which the vertices of actor `i` run from
    `first_vertex[i]` up to `first_vertex[i + 1]`.

    The truth includes whatever is hidden or outside the picture. Pixels are NaN behind the camera.
    """

    def __init__(self, actors: Sequence[Actor], cameras: Sequence[CameraPath]) -> None:
        self.actors, self.cameras = actors, cameras
        meshes = [actor.vertices for actor in actors]
        self.vertices = np.concatenate(meshes, 2) if len(meshes) > 1 else meshes[0]
        self.first_vertex = np.cumsum([0, *(mesh.shape[2] for mesh in meshes)])
        faces = [actor.body.faces + self.first_vertex[i] for i, actor in enumerate(actors)]
        self.faces = np.concatenate(faces, dtype=np.int32)

    def projections(self, view: int, dtype: type = float) -> np.ndarray:
        """A camera's matrix in every frame, (frames, 3, 4), whether it moves or not."""
        return np.full((len(self.vertices), 3, 4), self.cameras[view].projections, dtype)

    def skeleton(self, view: int, actor: int = 0) -> np.ndarray:
        """Joints (frames, joints, 3) in metres, with x right, y down and z ahead of the camera."""
        return in_camera_frame(self.actors[actor].joints, self.cameras[view].poses)

    def keypoints(self, view: int, actor: int = 0) -> np.ndarray:
        """Joints (frames, joints, 2) in pixels, with (0, 0) at the centre of the first."""
        return project(self.actors[actor].joints, self.cameras[view].projections)

    def boxes(self, view: int, actor: int = 0) -> np.ndarray:
        """The body's left, top, right and bottom (frames, 4), from the picture's corner."""
        vertices = self.actors[actor].vertices.mT
        outlines = map(project, vertices, self.projections(view), strict=True)
        rows = (points.T.copy() for points in outlines)  # quicker to search than columns
        return np.array([(*xy.min(1), *xy.max(1)) for xy in rows]) + 0.5
