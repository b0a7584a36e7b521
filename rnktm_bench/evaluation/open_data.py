"""From the dataset that a protocol names to its data."""

from functools import partial
from pathlib import Path

from rnktm_bench.errors import InputError, choose
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.protocol_data import (
    Motions,
    ProtocolData,
    Skeletons,
    Videos,
    angle_corpus,
)
from rnktm_bench.evaluation.wild_data import WildVideos
from rnktm_bench.generators.corpus.reader import Corpus
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.datasets.own import own_layout
from rnktm_bench.loaders.registry import LAYOUTS, SKELETON_TRACKS, layout_name


def open_data(request: DataRequest, workers: int) -> ProtocolData:
    """The data that a protocol names."""
    protocol, data, actors, pattern, fps, backgrounds = request
    name = layout_name(protocol.dataset)
    known = [*LAYOUTS, *SKELETON_TRACKS, "ixmas-wild", "own", "synthetic"]
    choose("dataset", name, dict.fromkeys(known))
    if pattern and name != "own":
        raise InputError(f"--pattern is for your own clips, and {protocol.name} is on {name}")
    if backgrounds and name != "ixmas-wild":
        raise InputError(f"--backgrounds is for ixmas-wild, and {protocol.name} is on {name}")
    if name == "synthetic":
        if actors or fps is not None:
            raise InputError(f"{protocol.name} is on a corpus, and takes no --actors or --fps")
        return Motions(Corpus(data) if data else angle_corpus(workers))
    catalog = partial(Catalog, root=data, subjects=actors or None, fps=fps)
    if name == "ixmas-wild":
        return WildVideos(Videos(catalog(LAYOUTS["ixmas"]), False, workers), backgrounds, workers)
    if name in SKELETON_TRACKS:
        return Skeletons(catalog(SKELETON_TRACKS[name], needs="skeletons"), workers)
    if name in LAYOUTS:
        return Videos(catalog(LAYOUTS[name]), fps is not None, workers)
    if data is None:
        raise InputError(f"{protocol.name} needs your folder or CSV file as --data")
    return Videos(catalog(own_layout(Path(data), pattern)), fps is not None, workers)
