import csv
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rnktm_bench._support.tabular import inert
from rnktm_bench.cli.options import FPS, Device, Workers


def predict(
    model: Annotated[Path, Argument(help="A folder that `fit` wrote.")],
    videos: Annotated[list[Path], Argument(help="Videos, frame folders, or folders of them.")],
    format: Annotated[Literal["text", "csv"], Option()] = "text",
    fps: FPS = None,
    workers: Workers = None,
    device: Device = None,
) -> None:
    """Label videos from any camera, each with a score from 0 to 1."""
    from tabulate import tabulate

    from rnktm_bench import predict
    from rnktm_bench.video.scan import refuse_faulty

    predictions = predict(model, videos, fps=fps, workers=workers, device=device)
    header = ["path", "label", "score"]
    rows = [
        [str(p.path), p.label or f"({p.status})", f"{p.score:.3f}" if p.label else ""]
        for p in predictions
        if p.status != "unreadable"
    ]
    if format == "csv":
        cells = ([inert(cell) for cell in row] for row in [header, *rows])
        csv.writer(sys.stdout, lineterminator="\n").writerows(cells)
    elif rows:
        print(tabulate(rows, header, disable_numparse=True))
    faults = [p.reason for p in predictions if p.status == "unreadable"]
    refuse_faulty(faults, len(predictions), "read")
