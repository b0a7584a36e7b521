"""A picture of posed bodies and their tracks, drawn without OpenGL."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from rnktm_bench._support.storage import atomic_path
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.bodies import PosedBody
from rnktm_bench.generators.scene.cameras import position_of, project
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks

_HALF_WIDTH_PIXELS = 72
_SHORTEST_TRAIL = 8  # steps
_SKIN = np.array([0.80, 0.82, 0.86])


@dataclass(frozen=True)
class Panel:
    """A body at one frame, with the trails of the points being tracked."""

    title: str
    body: PosedBody
    frame: int
    projection: np.ndarray
    tracks: Tracks


def save_picture(rows: Sequence[Sequence[Panel]], title: str, path: Path) -> None:
    figure = Figure(figsize=(2.2 * len(rows[0]), 2.35 * len(rows) + 0.4), layout="constrained")
    figure.suptitle(title)
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for axes, panel in zip(grid.ravel(), (panel for row in rows for panel in row), strict=True):
        _draw(axes, panel)
    with atomic_path(path) as partial:
        figure.savefig(partial, dpi=110)


def _draw(axes: Axes, panel: Panel) -> None:
    corners = panel.body.vertices[panel.frame].T[panel.body.faces]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    to_camera = position_of(panel.projection) - corners.mean(1)
    light = (normals * unit(to_camera)).sum(1)
    far_to_near = np.argsort(-np.linalg.norm(to_camera, axis=1))
    shown = far_to_near[light[far_to_near] > 0]
    triangles = project(corners[shown], panel.projection)
    colours = (0.4 + 0.6 * light[shown, None]) * _SKIN
    axes.add_collection(PolyCollection(list(triangles), color=colours, linewidths=0.2))

    ages = panel.frame - panel.tracks.start
    live = (ages >= _SHORTEST_TRAIL) & (ages <= TRACK_STEPS)
    trails = [p[: age + 1] for p, age in zip(panel.tracks.points[live], ages[live], strict=True)]
    axes.add_collection(LineCollection(trails, colors="#0072b2", linewidths=0.5))
    axes.scatter([t[-1, 0] for t in trails], [t[-1, 1] for t in trails], 1, "#d55e00", zorder=3)

    x, y = (triangles.min((0, 1)) + triangles.max((0, 1))) / 2
    reach = _HALF_WIDTH_PIXELS
    axes.set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach), aspect=1)
    axes.set_title(panel.title, fontsize=8, parse_math=False)
    axes.set_axis_off()
