"""A picture of posed bodies and their tracks, drawn without OpenGL."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from rnktm_bench._support.storage import atomic_path
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.bodies import face_normals
from rnktm_bench.generators.scene.cameras import position_of, project
from rnktm_bench.tracking.tracks import TRACK_STEPS

_HALF_WIDTH_PIXELS = 72
_SHORTEST_TRAIL = 8  # steps
_SKIN = np.array([0.80, 0.82, 0.86])


def save_picture(rows: Sequence[tuple[str, SequenceRenderer, int]], title: str, path: Path) -> None:
    """Each row is a name, a sequence and a frame of it. Each column is a camera."""
    views = len(rows[0][1].projections)
    figure = Figure(figsize=(2.2 * views, 2.35 * len(rows) + 0.4), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(len(rows), views, squeeze=False)
    for panels, (name, sequence, frame) in zip(grid, rows, strict=True):
        for view, axes in enumerate(panels):
            _draw(axes, sequence, view, frame)
            axes.set_title(f"{name}, camera {view}", fontsize=8, parse_math=False)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110)


def _draw(axes: Axes, sequence: SequenceRenderer, view: int, frame: int) -> None:
    actor, projection, tracks = sequence.actor, sequence.projections[view], sequence.tracks(view)
    corners = actor.vertices[frame].T[actor.body.faces]
    to_camera = position_of(projection) - corners.mean(1)
    light = (unit(face_normals(corners)) * unit(to_camera)).sum(1)
    far_to_near = np.argsort(-np.linalg.norm(to_camera, axis=1))
    shown = far_to_near[light[far_to_near] > 0]
    triangles = project(corners[shown], projection)
    colours = (0.4 + 0.6 * light[shown, None]) * _SKIN
    axes.add_collection(PolyCollection(list(triangles), color=colours, linewidths=0.2))

    ages = frame - tracks.start
    live = (ages >= _SHORTEST_TRAIL) & (ages <= TRACK_STEPS)
    trails = [p[: age + 1] for p, age in zip(tracks.points[live], ages[live], strict=True)]
    axes.add_collection(LineCollection(trails, colors="#0072b2", linewidths=0.5))
    axes.scatter([t[-1, 0] for t in trails], [t[-1, 1] for t in trails], 1, "#d55e00", zorder=3)

    x, y = (triangles.min((0, 1)) + triangles.max((0, 1))) / 2
    reach = _HALF_WIDTH_PIXELS
    axes.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach), aspect=1)
    axes.set_axis_off()
