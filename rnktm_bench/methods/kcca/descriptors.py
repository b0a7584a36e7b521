"""The descriptor that `kcca` has for each track, and its pairs from two views."""

from collections.abc import Sequence

import numpy as np

from rnktm_bench._support.storage import seeded
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.clip import Clip, Pair, derive
from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.methods.kcca.alignment import align_tracks
from rnktm_bench.methods.kcca.settings import KCCASettings
from rnktm_bench.tracking.appearance import MomentDescriptors, TrackDescriptors
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.tracks import Tracks

OF_CLIPS: Feature = TrackDescriptors()
OF_PAIRS: Feature = MomentDescriptors()
MOST_PAIRS = 30_000

_HISTOGRAMS = {"shape": (), "motion": ("hof",), "motion+appearance": ("hof", "hog")}


def descriptors_of(clip: Clip, settings: KCCASettings, most: int) -> np.ndarray:
    """Descriptors (tracks, width) of at most so many of its tracks."""
    arrays = _read(clip, OF_CLIPS)
    rows = seeded("kcca tracks").permutation(len(arrays["start"]))[:most]
    return _joined(arrays, rows, settings)


def aligned_descriptors(
    pairs: Sequence[Pair], settings: KCCASettings, workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Of the source and the target view, row by row, from every pair alike and in order."""
    most = -(-MOST_PAIRS // len(pairs))

    def match(pair: Pair) -> list[np.ndarray]:
        views = [_read(clip, OF_PAIRS) for clip in pair]
        (matches,) = derive(pair[:1], ("matches", pair[1]), lambda _: [_matches(*views)])
        rows = seeded("kcca pairs").permutation(matches)[:most].T
        return [_joined(view, own, settings) for view, own in zip(views, rows, strict=True)]

    with thread_mapper(workers) as mapper:
        source, target = map(np.concatenate, zip(*mapper(match, pairs), strict=True))
    if not len(source):
        raise InputError(
            f"the two views show no common motion in any of the {len(pairs)} stereo pairs; "
            "are the cameras in step?"
        )
    return source, target


def _read(clip: Clip, feature: Feature) -> Arrays:
    """Projected tracks have only their shapes, which is all that `kcca` then uses."""
    return clip.feature(feature) if "frames" in clip.parts else vars(clip.tracks())


def _matches(left: Arrays, right: Arrays) -> np.ndarray:
    first, second = (Tracks(view["points"], view["start"]) for view in (left, right))
    levels = (left["level"], right["level"]) if "level" in left and "level" in right else None
    return align_tracks(first, second, levels).astype(np.int32)


def _joined(arrays: Arrays, rows: np.ndarray, settings: KCCASettings) -> np.ndarray:
    """Each part has length 1."""
    shapes = Tracks(arrays["points"], arrays["start"])[rows].shapes()
    parts = [shapes, *(arrays[name][rows] for name in _HISTOGRAMS[settings.descriptors])]
    joined = np.hstack([unit(part.astype(np.float32)) for part in parts])
    # An intersection would lose the steps' signs. Once centred, it is blind to a shift.
    return joined + 1 if settings.kernel == "ghi" else joined
