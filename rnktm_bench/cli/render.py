import re
from pathlib import Path
from typing import Annotated

from typer import Option

from rnktm_bench.cli.generate import Up, up_axes
from rnktm_bench.cli.options import Seed, Workers
from rnktm_bench.errors import InputError


def render(
    mocap: Annotated[
        Path | None,
        Option(help="BVH or ASF/AMC: a folder, a zip or a file.  [default: built-in motions]"),
    ] = None,
    out: Annotated[Path, Option(help="A new folder, or one to resume.")] = Path("rendered"),
    layout: Annotated[
        str,
        Option(
            help="folders, ixmas, ixmas-frames, uwa3dii, nucla, nucla-frames, nucla-skeletons, "
            "ucf-sports, ntu60, ntu120, stereo, stereo-frames, side-by-side or top-and-bottom."
        ),
    ] = "folders",
    labels: Annotated[
        Path | None, Option(help="A CSV file of take, label and optionally subject, start, end.")
    ] = None,
    actions: Annotated[str, Option(help="Only these labels, with commas between.")] = "",
    limit: Annotated[int | None, Option(help="Render only the first N takes.")] = None,
    cameras: Annotated[
        Path | None, Option(help="A JSON list of cameras, in place of the layout's.")
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WIDTHxHEIGHT", help="[default: depends on the layout]")
    ] = None,
    up: Up = None,
    seed: Seed = 0,
    workers: Workers = None,
) -> None:
    """Render labelled multi-view video from motion capture, in a dataset's layout."""
    from rnktm_bench.generators.labelled_video.render import render
    from rnktm_bench.generators.scene.cameras import read_cameras

    render(
        mocap,
        out,
        layout=layout.lower(),
        labels=labels,
        actions=actions.split(",") if actions else None,
        limit=limit,
        cameras=read_cameras(cameras) if cameras else None,
        size=_size(size) if size else None,
        up=up_axes(up),
        seed=seed,
        workers=workers,
    )


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*[xX,]\s*(\d+)\s*", text)
    if not match:
        raise InputError(f"--size {text}: expected a width and a height, such as 320x240")
    return int(match[1]), int(match[2])
