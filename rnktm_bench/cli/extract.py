import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from rnktm_bench.cli.options import Scheduler, Workers, given
from rnktm_bench.errors import InputError


def _flag(short: str, long: str, text: str, default: object) -> Any:
    return Option(short, long, metavar="N", help=f"{text}  [default: {default}]")


def _with_flags(message: str, context: Context) -> str:
    """Call each setting that a message names by its flags, as the user typed one of those."""
    flags = {option.name: "/".join(option.opts) for option in context.command.params}
    return re.sub(r"^\w+(?=:)|(?<=`)\w+(?=`)", lambda name: flags[name[0]], message)


def extract(
    context: Context,
    videos: Annotated[list[Path], Argument(help="Videos, frame folders, or folders of them.")],
    out: Annotated[
        Path | None,
        Option(help="An .npz or .txt file, or a folder for several.  [default: print the text]"),
    ] = None,
    descriptors: Annotated[
        Literal["shape", "all"], Option(help="'all' adds HOG, HOF and MBH.")
    ] = "all",
    format: Annotated[Literal["npz", "text"], Option(help="Of the files in a folder.")] = "npz",
    first: Annotated[int | None, _flag("-S", "--first", "First frame.", 0)] = None,
    last: Annotated[int | None, _flag("-E", "--last", "Last frame, included.", "the end")] = None,
    steps: Annotated[int | None, _flag("-L", "--steps", "Length of a track.", 15)] = None,
    grid_step: Annotated[int | None, _flag("-W", "--grid-step", "Pixels between seeds.", 5)] = None,
    patch: Annotated[int | None, _flag("-N", "--patch", "Side of a patch.", 32)] = None,
    spatial_cells: Annotated[
        int | None, _flag("-s", "--spatial-cells", "Cells along a patch's side.", 2)
    ] = None,
    temporal_cells: Annotated[
        int | None, _flag("-t", "--temporal-cells", "Cells along a track.", 3)
    ] = None,
    max_levels: Annotated[int | None, _flag("-A", "--max-levels", "Most scales.", 8)] = None,
    seed_every: Annotated[
        int | None, _flag("-I", "--seed-every", "Frames between seedings.", 1)
    ] = None,
    improved: Annotated[
        bool, Option("--improved", help="Take out the camera's motion, as Wang and Schmid do.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Extract dense trajectories as Wang's release 1.2 does, with its flags and its text."""
    import cv2

    from rnktm_bench._support.parallel import on_cluster
    from rnktm_bench.tracking.extract import Extraction
    from rnktm_bench.tracking.extract_files import extract_to_file, extract_to_folder, write_text
    from rnktm_bench.tracking.settings import TrackerSettings

    cv2.setNumThreads(1)  # --workers alone decides how many cores are used
    cells = given(spatial_cells=spatial_cells, temporal_cells=temporal_cells)
    sampling = given(grid_step=grid_step, max_levels=max_levels, seed_every=seed_every)
    try:
        settings = TrackerSettings(
            **given(steps=steps, patch=patch), **cells, **sampling, improved=improved
        )
    except InputError as error:
        raise InputError(_with_flags(str(error), context)) from None
    options = given(settings=settings, first=first, last=last, workers=workers)
    if out and (out.is_dir() or not out.suffix):
        with on_cluster(scheduler):
            files = extract_to_folder(videos, out, descriptors, format=format, **options)
        print(f"Wrote {len(files)} files to {out}")
    elif len(videos) > 1 or scheduler:
        raise InputError("several videos, or a cluster, need a folder as --out")
    elif out:
        count = extract_to_file(videos[0], out, descriptors, **options)
        print(f"Wrote {count} trajectories to {out}")
    else:
        write_text(Extraction(videos[0], descriptors, **options), sys.stdout.buffer)
