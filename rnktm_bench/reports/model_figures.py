"""The paper's Figures 3 and 5, which show the cameras and the network, not results."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.mocap.procedural import ProceduralTake
from rnktm_bench.generators.mocap.sources import Take, find_source
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import Camera, aim, direction, position_of
from rnktm_bench.methods.rnktm.network import RNKTM

_BUILT_IN = ("kick", "pick-up", "wave", "walk")
_TITLES = ("input x", "h(1)", "h(2)", "h(3)")
_UNITS_SHOWN = 500


def correlation_norm(rows: np.ndarray) -> float:
    """The Frobenius norm of the rows' correlation matrix: their number, if all are alike."""
    centred = unit(rows - rows.mean(1, keepdims=True))
    return float(np.linalg.norm(centred @ centred.T))


def layer_outputs(model: RNKTM, mocap: str | Path | None) -> Figure:
    """Figure 5: each layer in every view of four takes that the model has not seen."""
    takes: Sequence[Take] = [ProceduralTake(action, "newcomer", 1) for action in _BUILT_IN]
    if mocap:
        unseen = (take for take in find_source(mocap).takes if take.id not in model.card.sequences)
        if not (takes := list(islice(unseen, len(_BUILT_IN)))):
            raise InputError(f"{mocap}: the model was trained on every one of its takes")
    settings = model.card.corpus.settings
    views, body = len(settings.cameras), next(iter(load_bodies(settings.bodies)))
    figure = Figure((11, 0.6 + 1.9 * len(takes)))
    figure.suptitle(
        f"R-NKTM's layers for unseen takes in {views} views (rows), measured on synthetic data. "
        f"Cn is the norm of the views' correlation matrix, at most {views}.\n"
        f"Each picture shows the {_UNITS_SHOWN} most active units.",
        fontsize=9,
    )
    for row, take in zip(figure.subplots(len(takes), 4, squeeze=False), takes, strict=True):
        described = np.array(list(map(model.encode_tracks, SequenceRenderer(take, body, settings))))
        blocks = np.hsplit(described, np.cumsum([len(model.codebook), *model.widths()[:-1]]))
        for axes, title, block in zip(row, _TITLES, blocks, strict=True):
            shown = block[:, np.sort(np.argsort(-block.mean(0))[:_UNITS_SHOWN])]
            brightest = np.quantile(shown, 0.99) or 1
            axes.imshow(shown, "magma", vmin=0, vmax=brightest, aspect="auto")
            axes.set(title=f"{title}: Cn = {correlation_norm(block):.1f}", xticks=[], yticks=[])
        row[0].set_ylabel(take.label or take.id)
    return figure


def hemisphere(cameras: Sequence[Camera]) -> Figure:
    """Figure 3: the cameras round a body at rest."""
    body = next(iter(load_bodies().values()))
    middle = (body.joints.min(0) + body.joints.max(0)) / 2
    places = position_of(aim(cameras, body.joints)) - middle
    figure = Figure((6.5, 4.6))
    figure.suptitle(
        f"The corpus's {len(cameras)} cameras, each looking at the middle of the action.\n"
        "Those straight overhead stand in one place and differ by their roll.",
        fontsize=9,
    )
    axes = figure.add_subplot(projection="3d", elev=18, azim=-55)

    def upright(points: np.ndarray) -> tuple[np.ndarray, ...]:
        return points[..., 0], -points[..., 2], points[..., 1]

    reach = np.linalg.norm(places, axis=1).max()
    dome = direction(*np.meshgrid(np.radians(range(0, 361, 10)), np.radians(range(0, 91, 5))))
    axes.plot_wireframe(*upright(reach * dome), rstride=2, cstride=2, color="0.85", linewidth=0.5)
    axes.plot_trisurf(*upright(body.vertices - middle), triangles=body.faces, color="#d9a580")
    axes.quiver(*upright(places), *upright(-0.13 * places), color="#0072b2", linewidth=0.7)
    axes.scatter(*upright(places), color="#0072b2", s=14)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), zlim=(-1, reach))
    axes.set_box_aspect((2 * reach, 2 * reach, reach + 1), zoom=1.36)
    axes.set_axis_off()
    return figure
