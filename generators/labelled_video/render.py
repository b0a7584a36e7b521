"""From motion to a folder of labelled video."""

import logging
import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rnktm_bench import __version__
from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.storage import claim_folder, read_document, write_document
from rnktm_bench.errors import InputError, choose
from rnktm_bench.generators.corpus import resume
from rnktm_bench.generators.corpus.plan import check_limit
from rnktm_bench.generators.labelled_video.layouts import RENDER_LAYOUTS
from rnktm_bench.generators.labelled_video.recording import Recording
from rnktm_bench.generators.labelled_video.segments import Segment, assign, labelled_segments
from rnktm_bench.generators.mocap.sources import MotionSource, UpAxes, builtin_source, find_source
from rnktm_bench.generators.renderers.opengl import require_opengl
from rnktm_bench.generators.scene.cameras import Camera
from rnktm_bench.loaders.rendered import RENDER_FILE, RenderedTake, Rendering, RenderSettings

log = logging.getLogger(__name__)

_FINISHED = ".finished"  # holds an empty file for each segment that is done, until all are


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
    """Render labelled multi-view video in a dataset's layout, or finish the same run.

    Each clip gets a `*.truth.npz` of skeletons, boxes and calibration. It needs the `render`
    extra and OpenGL, but no screen or GPU.

    Parameters
    ----------
    mocap : str, Path, MotionSource or None
        A folder, a zip or one file of BVH or ASF/AMC takes, labelled by their folders' names.
        None is the built-in motions.
    out : str or Path
        A new or empty folder, or that of a run with the same takes and settings.
    layout : str, default="folders"
        One of "folders", "ixmas", "ixmas-frames", "uwa3dii", "nucla", "nucla-frames",
        "nucla-skeletons", "ucf-sports", "ntu60", "ntu120", "stereo", "stereo-frames",
        "side-by-side" and "top-and-bottom". It sets the files' names and the frame rate.
    labels : str or Path, default=None
        A CSV file of take and label, and optionally subject, and start and end in seconds. Only
        its rows are rendered.
    actions : collection of str, default=None
        Render only these labels.
    limit : int, default=None
        Render only the first so many takes.
    cameras : sequence of Camera, default=None
        In place of the layout's, and as many, except for "folders", "ucf-sports" and
        "stereo-frames".
    size : (int, int), default=None
        Width and height in pixels, each 32 to 4,096. None is the layout's.
    up : str or mapping of str to str, default=None
        The files' axis that points up, such as "z" or "-y", or the axes of some takes by id.
        None tells it from the movement.
    seed : int, default=0
        Picks each subject's body, clothes and room.
    workers : int, default=None
        Processes to use; None is one for each core. The output does not depend on it.

    Returns
    -------
    Path
        `out`.

    Examples
    --------
    >>> from rnktm_bench import render
    >>> from rnktm_bench.loaders import ClipCSV
    >>> folder = render(None, "one-kick", actions=["kick"], limit=1, size=(64, 48))
    >>> clips = ClipCSV(folder / "clips.csv")
    >>> len(clips), clips.truth(0)["intrinsics"].shape
    (5, (3, 3))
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
    wanted = labelled_segments(source, labels, actions, chosen.fps)[:limit]
    backend = require_opengl()
    log.info("Source: %s; %d takes. Drawing with %s", source, len(wanted), backend)

    with claim_folder(out, RENDER_FILE):
        segments = assign(_readable(wanted, workers), chosen.classes, chosen.fits)
        plan = Rendering(
            complete=False,
            version=__version__,
            backend=backend,
            source=str(source),
            settings=settings,
            takes=tuple(map(_record, segments)),
        )
        if not (out / RENDER_FILE).exists():
            write_document(out / RENDER_FILE, plan)
        stored = read_document(out / RENDER_FILE, Rendering)
        resume.require_same_run(out, stored, plan, lambda run: {resume.TAKES: run.takes})
        if not stored.complete:
            (out / _FINISHED).mkdir(exist_ok=True)
            write = partial(_write, settings, out.absolute())
            jobs = {out / _FINISHED / str(job[0]): job for job in enumerate(segments)}
            resume.write_missing(write, jobs, workers, "Rendering")
            chosen.finish(segments, len(cameras), out)
            resume.mark_complete(out / RENDER_FILE, plan)
        shutil.rmtree(out / _FINISHED, ignore_errors=True)
    summary = f"Wrote {len(segments)} synthetic takes to {out} in the layout {layout}"
    log.info("%s%s", summary, source.summary_of_others())
    return out


def _readable(segments: list[Segment], workers: int | None) -> list[Segment]:
    measured = map_processes(_measure, segments, workers, "Reading takes")
    sound = [segment for segment in measured if isinstance(segment, Segment)]
    if not sound:
        raise InputError(f"no usable take ({measured[-1]})")
    for fault in measured:
        if isinstance(fault, str):
            log.warning("Skipped %s", fault)
    return sound


def _measure(segment: Segment) -> Segment | str:
    try:
        return replace(segment, frames=len(segment.motion()))
    except InputError as error:
        return str(error)


def _record(segment: Segment) -> RenderedTake:
    return RenderedTake(
        id=segment.take.id,
        fingerprint=segment.take.fingerprint(),
        action=segment.action,
        filed_under=segment.filed_under,
        subject=segment.subject,
        start=segment.start,
        frames=segment.frames,
    )


def _write(settings: RenderSettings, out: Path, job: tuple[int, Segment]) -> None:
    (number, segment), size = job, (settings.width, settings.height)
    cameras = [Camera(**camera) for camera in settings.cameras]
    recording = Recording(segment, cameras, size, settings.seed)
    for view in recording.views:
        RENDER_LAYOUTS[settings.layout].write(recording, view, out)
    (out / _FINISHED / str(number)).touch()
