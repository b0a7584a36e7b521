from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rnktm_bench.cli.options import Workers


def extract(
    video: Annotated[Path, Argument(help="Any video that FFmpeg decodes.")],
    out: Annotated[Path, Option(help="The .npz file to write.")],
    descriptors: Annotated[
        Literal["shape", "all"], Option(help="'all' adds HOG, HOF and MBH.")
    ] = "all",
    workers: Workers = None,
) -> None:
    """Extract dense trajectories as Wang's release 1.2 does."""
    import cv2

    from rnktm_bench.features.extract import extract_to_file

    cv2.setNumThreads(1)  # --workers alone decides how many cores are used
    count = extract_to_file(video, out, descriptors, workers=workers)
    print(f"Wrote {count} trajectories to {out}")
