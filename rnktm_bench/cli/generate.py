from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from rnktm_bench.cli.options import (
    NETWORK_NAMES,
    Scheduler,
    Seed,
    Set,
    Workers,
    given,
    network_settings,
)
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.registry import DEFAULT_NETWORK, NETWORKS, load

Up = Annotated[
    list[str] | None,
    Option(
        metavar="[TAKE=]AXIS",
        help="The files' axis that points up: x, y, z, -x, -y or -z. Repeatable with TAKE=.  "
        "[default: told from the movement]",
    ),
]


def generate(
    mocap: Annotated[
        Path | None,
        Option(help="BVH or ASF/AMC: a folder, a zip or a file. Else CMU, or built-in motions."),
    ] = None,
    out: Annotated[Path, Option(help="A new folder, or one to resume.")] = Path("corpus"),
    limit: Annotated[int | None, Option(help="Read only the first N takes.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    download: Annotated[bool, Option("--download", help="Fetch CMU (1.1 GB) first.")] = False,
    seed: Seed = 0,
    model: Annotated[
        str, Option("--for", help=f"The network that will train on it: {NETWORK_NAMES}.")
    ] = DEFAULT_NETWORK,
    clips: Annotated[
        int | None, Option(help="How many, if it trains on clips.  [default: see `list settings`]")
    ] = None,
    cameras: Annotated[
        Path | None, Option(help="A JSON list of cameras, in place of the paper's 108.")
    ] = None,
    codebook: Annotated[
        str | None, Option(help="Reuse the codebook of this model or corpus, or 'pretrained'.")
    ] = None,
    words: Annotated[int | None, Option(help="Size of a new codebook.  [default: 2000]")] = None,
    visibility: Annotated[
        Literal["z-buffer", "hidden-point-removal"],
        Option(help="The second is the paper's, and far slower."),
    ] = "z-buffer",
    track_budget: Annotated[
        int | None, Option(help="Most tracks for a sequence and view.  [default: 2000]")
    ] = None,
    all_tracks: Annotated[
        bool, Option("--all-tracks", help="Store every counted track, not 128 a view.")
    ] = False,
    exclude: Annotated[Path | None, Option(help="A file of take ids to leave out.")] = None,
    fps: Annotated[
        list[str] | None, Option(metavar="TAKE=RATE", help="A take's true rate. Repeatable.")
    ] = None,
    up: Up = None,
    assignments: Set = None,
) -> None:
    """Build a multi-view trajectory corpus from motion capture."""
    from rnktm_bench._support.parallel import on_cluster
    from rnktm_bench._support.paths import SHIPPED_CODEBOOK
    from rnktm_bench.generators.mocap import cmu
    from rnktm_bench.generators.mocap.sources import find_source, read_take_ids
    from rnktm_bench.generators.scene.cameras import read_cameras
    from rnktm_bench.tracking.codebook import Codebook

    if download and mocap:
        raise InputError("--download fetches CMU as the source, so it cannot go with --mocap")
    if codebook and words:
        raise InputError("--words sizes a new codebook, so it cannot go with --codebook")
    network = choose("network", model, NETWORKS)
    options: dict[str, Any] = {
        "seed": seed or None,
        "clips": clips,
        "words": words,
        "track_budget": track_budget,
        "visibility": None if visibility == "z-buffer" else visibility,
        "cameras": cameras and read_cameras(cameras),
        "stored_tracks": "none" if all_tracks else None,
    }
    settings, reused = network_settings(model, network.data, options, assignments), None
    if codebook:
        if not hasattr(settings, "words"):
            raise InputError(f"{model} counts no words, so it takes no --codebook")
        reused = Codebook.load(SHIPPED_CODEBOOK if codebook == "pretrained" else Path(codebook))
    if download:
        cmu.download()
    source = find_source(mocap, dict(map(_frame_rate, fps or [])))
    excluded = exclude and read_take_ids(exclude)
    shared = given(limit=limit, exclude=excluded, up=up_axes(up), codebook=reused, workers=workers)
    with on_cluster(scheduler):
        load(network.generate)(source, out, settings=settings, **shared)


def up_axes(texts: list[str] | None) -> str | dict[str, str] | None:
    """What `--up` gave: one axis, or one for each of some takes."""
    if not texts:
        return None
    axes = {take: axis for take, _, axis in (text.rpartition("=") for text in texts)}
    if "" in axes and len(texts) > 1:
        raise InputError("--up takes one axis for all takes, or TAKE=AXIS for each of some")
    return axes.get("", axes)


def _frame_rate(text: str) -> tuple[str, float]:
    take, _, rate = text.rpartition("=")
    if not (take and rate.replace(".", "", 1).isdecimal() and float(rate) > 0):
        raise InputError(f"--fps {text}: expected a take and its rate, such as 79_01=60")
    return take, float(rate)
