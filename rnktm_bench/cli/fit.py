from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rnktm_bench.cli.options import FPS, Device, Networks, Pattern, Workers
from rnktm_bench.methods.registry import DESCRIPTOR_METHODS


def fit(
    folder: Annotated[
        Path, Argument(help="Holds a folder of videos for each class; or a CSV file of them.")
    ],
    out: Annotated[Path, Option(help="A new folder, or an earlier fit to bring up to date.")],
    method: Annotated[
        str | None, Option(help=f"{', '.join(DESCRIPTOR_METHODS)}.  [default: motion-lift]")
    ] = None,
    model: Networks = None,
    pattern: Pattern = None,
    fps: FPS = None,
    workers: Workers = None,
    device: Device = None,
) -> None:
    """Learn actions from a few example videos of each, from any one camera."""
    from rnktm_bench import fit

    counts = fit(
        folder,
        out,
        method=method,
        model=model,
        pattern=pattern,
        fps=fps,
        workers=workers,
        device=device,
    )
    print(f"Wrote {out}: {', '.join(f'{name} ({count})' for name, count in counts.items())}")
