"""From motion to a folder of labelled video."""

import logging
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rnktm_bench import __version__
from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.storage import claim_folder, read_document, require_same, write_document
from rnktm_bench.errors import InputError, choose
from rnktm_bench.generators.corpus.plan import TAKES, check_limit
from rnktm_bench.generators.labelled_video.cast import Role, assign, labelled_roles
from rnktm_bench.generators.labelled_video.layouts import RENDER_LAYOUTS
from rnktm_bench.generators.labelled_video.shoot import Shoot
from rnktm_bench.generators.mocap.sources import MotionSource, UpAxes, builtin_source, find_source
from rnktm_bench.generators.renderers.opengl import require_opengl
from rnktm_bench.generators.scene.cameras import Camera
from rnktm_bench.loaders.rendered import RENDER_FILE, RenderedTake, Rendering, RenderSettings

log = logging.getLogger(__name__)

_FINISHED = ".finished"  # holds an empty file for each role that is done, until all are


def render(
    mocap: str | Path | MotionSource | None,
    out: str | Path,
    *,
    layout: str = "folders",
    labels: str | Path | None = None,
    actions: Collection[str] | None = None,
    limit: int | None = None,
    cameras: Sequence[Camera] | None = None,
    size: tuple[int, int] | None = None,
    up: UpAxes = None,
    seed: int = 0,
    workers: int | None = None,
) -> Path:
    """Render takes into `out` in a dataset's layout, or finish the same run that stopped there.

    Without `mocap`, the built-in motions are rendered. `labels` is a CSV file of take and label,
    and optionally subject, start and end. `size` is the width and height.
    `up` is the files' axis that points up, such as "z" or "-y", or a mapping of take ids to axes.
    """
    out, chosen = Path(out), choose("layout", layout, RENDER_LAYOUTS)
    cameras = tuple(cameras or chosen.cameras)
    if not chosen.any_cameras and len(cameras) != len(chosen.cameras):
        raise InputError(
            f"the layout {layout} has {len(chosen.cameras)} cameras, not {len(cameras)}"
        )
    check_limit(limit)
    width, height = size or chosen.size
    settings = RenderSettings(
        layout=layout,
        width=width,
        height=height,
        fps=chosen.fps,
        seed=seed,
        cameras=tuple(camera.model_dump() for camera in cameras),
    )
    source = builtin_source() if mocap is None else mocap
    source = (source if isinstance(source, MotionSource) else find_source(source)).with_up(up)
    wanted = labelled_roles(source, Path(labels) if labels else None, actions)[:limit]
    backend = require_opengl()
    log.info("Source: %s; %d takes. Drawing with %s", source, len(wanted), backend)

    with claim_folder(out, RENDER_FILE):
        roles = assign(_readable(wanted, settings.fps, workers), chosen.slots, chosen.fits)
        plan = Rendering(
            complete=False,
            version=__version__,
            backend=backend,
            source=str(source),
            settings=settings,
            takes=tuple(map(_record, roles)),
        )
        if not _start(plan, out).complete:
            (out / _FINISHED).mkdir(exist_ok=True)
            jobs = [(i, r) for i, r in enumerate(roles) if not (out / _FINISHED / str(i)).exists()]
            map_processes(partial(_shoot, settings, out.absolute()), jobs, workers, "Rendering")
            chosen.finish(roles, len(cameras), out)
            write_document(out / RENDER_FILE, plan.model_copy(update={"complete": True}))
        shutil.rmtree(out / _FINISHED, ignore_errors=True)
    summary = f"Wrote {len(roles)} synthetic takes to {out} in the layout {layout}"
    log.info("%s%s", summary, source.summary_of_others())
    return out


def _readable(roles: list[Role], fps: float, workers: int | None) -> list[Role]:
    measured = map_processes(partial(_measure, fps), roles, workers, "Reading takes")
    sound = [role for role in measured if isinstance(role, Role)]
    if not sound:
        raise InputError(f"no usable take ({measured[-1]})")
    for fault in measured:
        if isinstance(fault, str):
            log.warning("Skipped %s", fault)
    return sound


def _measure(fps: float, role: Role) -> Role | str:
    try:
        return replace(role, frames=len(role.motion(fps)))
    except InputError as error:
        return str(error)


def _record(role: Role) -> RenderedTake:
    return RenderedTake(
        id=role.take.id,
        fingerprint=role.take.fingerprint(),
        action=role.action,
        filed_under=role.slot,
        subject=role.subject,
        start=role.start,
        frames=role.frames,
    )


def _start(plan: Rendering, out: Path) -> Rendering:
    """The record of an earlier run here with the same plan, or else the plan, now stored."""
    if not (out / RENDER_FILE).exists():
        write_document(out / RENDER_FILE, plan)
    stored = read_document(out / RENDER_FILE, Rendering)

    def identity(rendering: Rendering) -> dict[str, object]:
        facts = {TAKES: rendering.takes, "rnktm-bench version": rendering.version}
        return dict(rendering.settings) | facts

    require_same(out, identity(stored), identity(plan))
    return stored


def _shoot(settings: RenderSettings, out: Path, job: tuple[int, Role]) -> None:
    cameras = [Camera(**camera) for camera in settings.cameras]
    shoot = Shoot(job[1], cameras, (settings.width, settings.height), settings.fps, settings.seed)
    RENDER_LAYOUTS[settings.layout].write(shoot, out)
    (out / _FINISHED / str(job[0])).touch()
