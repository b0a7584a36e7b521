from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rnktm_bench.cli.options import Scheduler, Seed, Workers, given
from rnktm_bench.errors import InputError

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
        Literal["r-nktm", "nktm", "motion-lift"],
        Option(
            "--for", help="NKTM's has cylinder bodies and 18 cameras; motion-lift's, short clips."
        ),
    ] = "r-nktm",
    clips: Annotated[
        int | None, Option(help="How many, for motion-lift.  [default: 10240]")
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
) -> None:
    """Build a multi-view trajectory corpus from motion capture."""
    from rnktm_bench._support.parallel import on_cluster
    from rnktm_bench._support.paths import SHIPPED_CODEBOOK
    from rnktm_bench.generators.corpus.generate import generate
    from rnktm_bench.generators.corpus.manifest import CYLINDER_CORPUS, CorpusSettings
    from rnktm_bench.generators.mocap import cmu
    from rnktm_bench.generators.mocap.sources import find_source, read_take_ids
    from rnktm_bench.generators.scene.cameras import read_cameras
    from rnktm_bench.methods.motion_lift.clip_set import ClipSettings
    from rnktm_bench.methods.motion_lift.generate import generate_clips
    from rnktm_bench.tracking.codebook import Codebook

    if download and mocap:
        raise InputError("--download fetches CMU as the source, so it cannot go with --mocap")
    if codebook and words:
        raise InputError("--words sizes a new codebook, so it cannot go with --codebook")
    for_corpus = (
        cameras or codebook or words or track_budget or all_tracks or visibility != "z-buffer"
    )
    if for_corpus if model == "motion-lift" else clips is not None:
        raise InputError(
            "--clips is for motion-lift alone, which takes no options for cameras, words or tracks"
        )
    clip_settings = ClipSettings(**given(seed=seed, clips=clips))
    options = given(seed=seed, visibility=visibility, words=words, track_budget=track_budget)
    if cameras:
        options["cameras"] = read_cameras(cameras)
    if all_tracks:
        options["stored_tracks"] = None
    settings = CorpusSettings(**(dict(CYLINDER_CORPUS) if model == "nktm" else {}) | options)
    reused = None
    if codebook:
        reused = Codebook.load(SHIPPED_CODEBOOK if codebook == "pretrained" else Path(codebook))
    if download:
        cmu.download()
    source = find_source(mocap, dict(map(_frame_rate, fps or [])))
    excluded = exclude and read_take_ids(exclude)
    shared = given(limit=limit, exclude=excluded, up=up_axes(up), workers=workers)
    with on_cluster(scheduler):
        if model == "motion-lift":
            generate_clips(source, out, settings=clip_settings, **shared)
        else:
            generate(source, out, settings=settings, codebook=reused, **shared)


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
