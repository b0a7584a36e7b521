"""The Python call behind `fit`."""

import logging
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rnktm_bench import __version__
from rnktm_bench._support.paths import names_in
from rnktm_bench._support.storage import atomic_folder, fingerprint, require_same
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.errors import InputError
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.datasets.own import own_layout
from rnktm_bench.methods.base import Models, new_context
from rnktm_bench.methods.registry import DEFAULT_FOR_OWN_CLIPS
from rnktm_bench.methods.settings import Settings
from rnktm_bench.methods.svm import DescriptorSVM
from rnktm_bench.recognition.describe import Objection, describe, start_method
from rnktm_bench.recognition.recogniser import (
    Recogniser,
    RecogniserCard,
    is_recogniser,
    network_folder,
    network_folders,
)
from rnktm_bench.tracking.feature import CACHE_VERSION
from rnktm_bench.video.files import USUAL_FPS, rate_for
from rnktm_bench.video.frames import FrameFolder
from rnktm_bench.video.scan import refuse_faulty

log = logging.getLogger(__name__)

# A few examples are too few to choose these by. They suit 1 to 9 a class of IXMAS's development
# actors, tested on another actor and camera, where an SVM does no better.
_RIDGE, _SHARPNESS = 0.25, 5.0


def fit(
    folder: str | Path,
    out: str | Path,
    *,
    method: str | None = None,
    settings: Settings = None,
    model: Models = (),
    pattern: str | None = None,
    fps: float | None = None,
    workers: int | None = None,
    device: str | None = None,
) -> dict[str, int]:
    """Learn actions from a few example videos of each, filmed from any one camera.

    Parameters
    ----------
    folder : str or Path
        Has a folder of videos for each class. Or a CSV file with the columns path and label.
    out : str or Path
        A new folder, or an earlier fit, in which case only videos that it has not seen are read.
    method : str, optional
        Whose descriptor to use; `rnktm-bench fit --help` names them. By default the earlier
        fit's, or else motion-lift.
    settings : dict, optional
        The method's, as for `evaluate`. By default the earlier fit's.
    model, pattern, workers, device
        As for `evaluate`.
    fps : float, optional
        Frames a second of frame folders. By default, 25.

    Returns
    -------
    dict
        How many videos of each class were used.

    Examples
    --------
    >>> counts = fit("examples", "actions")
    >>> (answer,) = predict("actions", "clip.avi")
    >>> answer.label in counts
    True
    """
    folder, out = Path(folder), Path(out)
    catalog = _examples(folder, pattern, fps)
    earlier = Recogniser.load(out) if is_recogniser(out) else None
    name = (method or (earlier.card.method if earlier else DEFAULT_FOR_OWN_CLIPS)).lower()
    if earlier and not settings and name == earlier.card.method:
        settings = {name: earlier.card.settings}
    # An earlier fit keeps its networks, so only its classifier's one file is replaced.
    with nullcontext(out) if earlier else atomic_folder(out) as target:
        context = new_context(0, workers, device, model or network_folders(out))
        recogniser, counts = _fit(catalog, *start_method(name, settings, context), earlier, out)
        recogniser.save(target)
        for network in () if earlier else context.networks.values():
            network.save(network_folder(target, network.name))
    return counts


def _examples(folder: Path, pattern: str | None, fps: float | None) -> Catalog:
    if not folder.exists():
        raise InputError(f"{folder}: no such folder; it should hold one of videos for each class")
    catalog = Catalog(own_layout(folder, pattern), folder, fps=fps)
    paths = [Path(entry.path) for entry in catalog.entries]
    if folder.is_dir() and not pattern:
        filled = {parent.resolve() for parent in {path.parent for path in paths}}
        filled |= {above for parent in filled for above in parent.parents}
        for part in (folder / name for name in names_in(folder)):
            if part.is_dir() and not is_recogniser(part) and part.resolve() not in filled:
                raise InputError(f"{part}: this class has no videos")
    rate_for(paths, fps)
    if len(catalog.classes) < 2:
        raise InputError(f"{folder}: has only the class {catalog.classes[0]!r}; fit needs two")
    return catalog


def _fit(
    catalog: Catalog,
    method: DescriptorSVM,
    settings: dict[str, Any],
    earlier: Recogniser | None,
    out: Path,
) -> tuple[Recogniser, dict[str, int]]:
    videos, labels, faults = _distinct_videos(catalog)
    facts: dict[str, Any] = {"method": method.entry.name, "networks": method.networks_fingerprint()}
    extraction = fingerprint(__version__, CACHE_VERSION, method.features, *settings.items())
    known: dict[str, np.ndarray] = {}
    if earlier:
        related = _shares_a_video(earlier, videos) or not videos
        require_same(out, dict(earlier.card) | {"videos": related}, facts | {"videos": True})
        if earlier.card.extraction == extraction:
            known = dict(zip(earlier.card.examples, earlier.descriptors, strict=True))
    new = [key for key in videos if key not in known]
    log.info("Reading %d new of %d videos", len(new), len(videos))
    for key, outcome in zip(new, describe(method, [videos[key] for key in new]), strict=True):
        if not isinstance(outcome, Objection):
            known[key] = outcome
        elif outcome.status == "unreadable":
            faults.append(outcome.reason)
        else:
            log.warning("Left out %s", outcome.reason)
    refuse_faulty(sorted(faults), len(catalog), "read")
    used = [key for key in videos if key in known]
    counts = Counter(labels[key] for key in used)
    if empty := [name for label, name in enumerate(catalog.classes) if not counts[label]]:
        raise InputError(f"{catalog.root}: no video of the class {empty[0]!r} can be used")

    descriptors = np.array([known[key] for key in used], np.float32)
    weights, biases = _ridge(descriptors, np.array([labels[key] for key in used]))
    card = RecogniserCard(
        **facts,
        settings=settings,
        extraction=extraction,
        follows_actor=True,
        classes=catalog.classes,
        examples=tuple(used),
    )
    by_name = {name: counts[label] for label, name in enumerate(catalog.classes)}
    return Recogniser(card, weights, biases, descriptors), by_name


def _shares_a_video(earlier: Recogniser, videos: dict[str, CachedVideo]) -> bool:
    """A frame folder that was fitted at the assumed rate counts, so that the rate can be mended."""
    assumed = (
        replace(video.footage, rate=USUAL_FPS).fingerprint()
        for video in videos.values()
        if isinstance(video.footage, FrameFolder)
    )
    return not set(earlier.card.examples).isdisjoint(chain(videos, assumed))


def _ridge(descriptors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One-against-all. Classes weigh alike, however many examples each has."""
    counts = np.bincount(labels)
    shares = 1 / (len(counts) * counts[labels])
    mean, roots = shares @ descriptors, np.sqrt(len(labels) * shares)[:, None]
    x, y = roots * (descriptors - mean), roots * 2 * np.eye(len(counts))[labels]
    if len(x) < x.shape[1]:
        weights = x.T @ np.linalg.solve(x @ x.T + _RIDGE * np.eye(len(x)), y)
    else:
        weights = np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y)
    weights = (_SHARPNESS * weights.T).astype(np.float32)
    return weights, -weights @ mean


def _distinct_videos(catalog: Catalog) -> tuple[dict[str, CachedVideo], dict[str, int], list[str]]:
    """Each video and its label, by the fingerprint of its contents; and why any has none."""
    videos: dict[str, CachedVideo] = {}
    labels: dict[str, int] = {}
    faults = []
    for index, entry in enumerate(catalog.entries):
        try:
            video = CachedVideo(catalog.footage(index))
            if video.fingerprint in videos:
                video.footage.times()  # empty files are all alike, but each is to be named
        except InputError as error:
            faults.append(str(error))
            continue
        first = videos.setdefault(video.fingerprint, video)
        label = catalog.classes.index(entry.label)
        if labels.setdefault(video.fingerprint, label) != label:
            raise InputError(f"{entry.path}: the same as {first.footage.path}, of another class")
    return videos, labels, faults
