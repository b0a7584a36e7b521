"""The tracks of points on the actors, as a faultless tracker would find them in video."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from rnktm_bench.generators.renderers.hidden_points import vertex_tracks
from rnktm_bench.generators.renderers.raster import CELL_METRES, corner_table
from rnktm_bench.generators.renderers.zbuffer import surface_tracks
from rnktm_bench.generators.scene.scene import Scene
from rnktm_bench.tracking.tracks import Tracks


@dataclass(frozen=True)
class TrackRenderer:
    """Seeds tracks every `check_every` frames, and checks the same frames for occlusion.

    The z-buffer seeds `density` points a frame and square metre, evenly over each actor's picture.
    Hidden point removal follows the vertices. A track that strays by less than `static_deviation`
    pixels is dropped, as is one that leaves a picture with edges. The z-buffer gives no tracks for
    an actor while any part of it is within 0.2 m of the camera's plane, or behind it.
    """

    scene: Scene
    visibility: Literal["z-buffer", "hidden-point-removal"]
    check_every: int
    density: float
    static_deviation: float

    def render(self, view: int, rng: np.random.Generator) -> Tracks:
        """The tracks that move in one camera's picture and stay in sight."""
        scene, every, static = self.scene, self.check_every, self.static_deviation
        projections = scene.projections(view, np.float32)
        if self.visibility == "z-buffer":
            spacing = max(1.0, 1 / (self.density * every * CELL_METRES**2))
            tracks = Tracks(*surface_tracks(*self._mesh, projections, every, spacing, static, rng))
        else:
            tracks = vertex_tracks(scene.vertices, scene.faces, projections, every, static)
        if size := scene.cameras[view].size:
            return tracks[((tracks.points >= 0) & (tracks.points + 1 <= size)).all((1, 2))]
        return tracks

    @cached_property
    def _mesh(self) -> tuple[np.ndarray, ...]:
        scene = self.scene
        paths = np.ascontiguousarray(scene.vertices.T)
        return scene.vertices, paths, corner_table(scene.faces), scene.first_vertex
