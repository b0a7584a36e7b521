"""A corpus, or a dataset's features, as a folder that Hugging Face `datasets` opens."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.storage import atomic_folder
from rnktm_bench.data.cache import histogram_of
from rnktm_bench.errors import InputError, require_extra
from rnktm_bench.generators.corpus.reader import Corpus, is_corpus
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.registry import locate
from rnktm_bench.methods.rnktm.network import RNKTM
from rnktm_bench.reports.hub import Columns, Config, Ragged, code, write_hub_folder
from rnktm_bench.tracking.profile import RECOGNITION

_CLIPS_AT_ONCE = 256
_CMU_CREDIT = (
    "If the takes are CMU's: the data is from mocap.cs.cmu.edu, which was created with funding "
    "from NSF EIA-0196217, and may not be resold."
)


def export(
    source: str | Path,
    out: str | Path,
    *,
    data: str | Path | None = None,
    protocol: str | None = None,
    pattern: str | None = None,
    model: str | Path | None = None,
    workers: int | None = None,
) -> Path:
    """Write a corpus, or a dataset's R-NKTM features, as a folder that `datasets` opens.

    The folder has Parquet files, the codebook, and a card that describes the columns. A corpus
    gives the configurations "histograms", "tracks" and "joints". A dataset gives "features": each
    clip's id, label, view, subject, histogram (words,) and descriptor. It needs the `export` extra.

    Parameters
    ----------
    source : str or Path
        A corpus, a name from `rnktm-bench list datasets`, or your own folder or CSV file.
    out : str or Path
        A new or empty folder.
    data : str or Path, default=None
        The folder of a dataset that is given by name. None is a folder of that name here, or
        else datasets/NAME in the user data folder or RNKTM_BENCH_HOME.
    protocol : str, default=None
        What makes a dataset's "train" and "test": a named split, or views as in "0,1|2". None is
        its first named split; without one, each view is a split, as "view0".
    pattern : str, default=None
        How your own folders are named, as for `ClipFolder`. None is "{label}/*".
    model : str or Path, default=None
        A folder that `train` wrote for R-NKTM. None is the shipped model.
    workers : int, default=None
        How many processes track a dataset's videos; None is one a core.

    Returns
    -------
    Path
        `out`, for `datasets.load_dataset`.

    Examples
    --------
    >>> from rnktm_bench import export
    >>> folder = export("corpus", "corpus-parquet")
    >>> sorted(path.name for path in folder.iterdir())
    ['README.md', 'codebook.safetensors', 'histograms', 'joints', 'tracks']
    """
    require_extra("pyarrow", "export", "export needs pyarrow")
    with atomic_folder(Path(out)) as folder:
        if is_corpus(Path(source)):
            if data or protocol or pattern or model:
                raise InputError(f"{source}: a corpus is exported as it is, with no other options")
            _export_corpus(Corpus(source), folder)
        else:
            network = RNKTM.pretrained() if model is None else RNKTM.load(model)
            open_catalog = partial(Catalog, *locate(source, data, pattern))
            _export_features(open_catalog, protocol, network, workers, folder)
    return Path(out)


def _export_corpus(corpus: Corpus, folder: Path) -> None:
    manifest, views = corpus.manifest, range(len(corpus.cameras))

    def facts(sequence: int, rows: int) -> Columns:
        entry = corpus.sequences[sequence]
        values = {"id": entry.id, "sequence": sequence, "subject": entry.performer}
        values |= {"action": entry.label} if entry.label else {}
        return {name: [value] * rows for name, value in values.items()}

    def per_view(sequence: int) -> Columns:
        angles = {key: [getattr(c, key) for c in corpus.cameras] for key in ("azimuth", "zenith")}
        return facts(sequence, len(views)) | {"view": list(views), **angles}

    def histograms(sequence: int) -> Columns:
        counts = corpus.histograms_of([(sequence, view) for view in views])
        return per_view(sequence) | {"histogram": counts}

    def tracks(sequence: int) -> Columns:
        stored = [corpus.tracks(sequence, view) for view in views]
        points, starts = Ragged(t.points for t in stored), Ragged(t.start for t in stored)
        return per_view(sequence) | {"points": points, "start": starts}

    def joints(sequence: int) -> Columns:
        arrays = {"joints": corpus.joints(sequence), "projections": corpus.projections(sequence)}
        return facts(sequence, 1) | {name: Ragged([array]) for name, array in arrays.items()}

    def config(build: Callable[[int], Columns]) -> Config:
        splits: dict[str, list[int]] = {}
        for number, entry in enumerate(corpus.sequences):
            splits.setdefault(entry.split, []).append(number)
        label = f"Exporting {build.__name__}"
        return {s: map(build, with_progress(n, label, len(n))) for s, n in sorted(splits.items())}

    settings = manifest.settings.model_dump_json(exclude={"cameras"})
    credit = "" if manifest.source.kind == "built-in" else _CMU_CREDIT
    write_hub_folder(
        folder,
        "A multi-view trajectory corpus",
        {build.__name__: config(build) for build in (histograms, tracks, joints)},
        [
            f"Synthetic data: {len(corpus)} motions, each performed by a virtual body before "
            f"{len(views)} virtual cameras at {manifest.fps:g} frames a second. The source of the "
            f"motions is {code(manifest.source.name)} ({manifest.source.kind}), the corpus's "
            f"fingerprint {code(corpus.fingerprint())} and its settings {code(settings)}.",
            "- `histograms`: for each sequence and view, how many tracks fall on each word of "
            "`codebook.safetensors`. `sequence` is the dummy label.\n"
            "- `tracks`: the stored sample of those tracks, as `points` (tracks, 16, 2) in pixels "
            "from the picture's centre, and the frame of each `start`.\n"
            "- `joints`: for each sequence, `joints` (frames, 17, 3) in metres with Y up, and the "
            f"cameras' `projections` (views, 3, 4). The joints are {', '.join(manifest.joints)}.",
            "The tracks are projected from a mesh, so they have none of the noise of optical flow. "
            f"The bodies are MakeHuman's (CC0). The motions keep their own terms. {credit}",
        ],
    )
    corpus.codebook.save(folder)


def _export_features(
    open_catalog: Callable[..., Catalog],
    protocol: str | None,
    model: RNKTM,
    workers: int | None,
    folder: Path,
) -> None:
    whole = open_catalog()
    if protocol or whole.layout.splits:
        parts = {split: open_catalog(split=split, protocol=protocol) for split in ("train", "test")}
        protocol = protocol or next(iter(whole.layout.splits))
    else:
        views = sorted({clip.view for clip in whole.clips})
        names = {number: name for name, number in whole.views.items()}
        parts = {f"view{view}": open_catalog(views=names[view]) for view in views}

    def batches(catalog: Catalog) -> Iterator[Columns]:
        count = partial(histogram_of, model.codebook)
        for start in range(0, len(catalog), _CLIPS_AT_ONCE):
            indices = range(len(catalog))[start : start + _CLIPS_AT_ONCE]
            footage = list(map(catalog.footage, indices))
            doing = f"Encoding clips {start + 1} to {indices.stop} of {len(catalog)}"
            counts = np.array(map_processes(count, footage, workers, doing))
            clips = [catalog.clips[index].model_dump() for index in indices]
            columns: Columns = {name: [clip[name] for clip in clips] for name in clips[0]}
            yield columns | {"histogram": counts, "features": model.encode_histograms(counts)}

    config: Config = {split: batches(catalog) for split, catalog in parts.items()}
    data, layout = whole.summary(), whole.layout
    split_by = f"the protocol {code(protocol)}" if protocol else "view"
    missing = data.missing_clips
    incomplete = f" The copy is incomplete: {missing} clips are missing." if missing else ""
    credit = f" Credit: {layout.credit}." if layout.credit and data.origin == "real" else ""
    write_hub_folder(
        folder,
        f"R-NKTM features of {layout.title}",
        {"features": config},
        [
            f"Computed from {data.origin} video ({data.variant}): {len(whole)} clips with the "
            f"fingerprint {code(data.fingerprint)}, split by {split_by}.{incomplete}",
            "- `histogram`: how many of a clip's dense trajectories fall on each word of "
            f"`codebook.safetensors`, under the profile {code(RECOGNITION.name)}.\n"
            f"- `features`: the descriptor that the model {code(model.fingerprint())} makes of "
            "that. It was trained on motion capture alone.",
            "The features describe motion only and assume a fixed camera. They derive from the "
            f"videos, whose terms apply: read those before publishing.{credit}",
        ],
        classes=data.classes,
    )
    model.codebook.save(folder)
