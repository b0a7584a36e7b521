from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rnktm_bench.cli.options import FPS, Device, Networks, Pattern, Set, Workers
from rnktm_bench.methods.registry import DEFAULT_FOR_OWN_CLIPS, FIT_METHODS


def fit(
    folder: Annotated[
        Path, Argument(help="Holds a folder of videos for each class; or a CSV file of them.")
    ],
    out: Annotated[Path, Option(help="A new folder, or an earlier fit to bring up to date.")],
    method: Annotated[
        str | None, Option(help=f"{', '.join(FIT_METHODS)}.  [default: {DEFAULT_FOR_OWN_CLIPS}]")
    ] = None,
    assignments: Set = None,
    model: Networks = None,
    pattern: Pattern = None,
    fps: FPS = None,
    workers: Workers = None,
    device: Device = None,
) -> None:
    """Learn actions from a few example videos of each, from any one camera."""
    from rnktm_bench import fit
    from rnktm_bench.methods.settings import parse_settings

    counts = fit(
        folder,
        out,
        method=method,
        settings=parse_settings(assignments),
        model=model,
        pattern=pattern,
        fps=fps,
        workers=workers,
        device=device,
    )
    print(f"Wrote {out}: {', '.join(f'{name} ({count})' for name, count in counts.items())}")
