"""How many frames each clip has, and which clips are copies of each other, however stored."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.data.cache import CachedVideo, fill_cache
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.video.footage import Footage


@dataclass(frozen=True)
class Contents:
    """What reading the clips showed. Clips are named by their indices in the catalog."""

    frame_counts: list[int]
    copies: dict[int, int]  # for each clip that is there twice or more, the first of them
    known_copies: list[int]  # those that the dataset comes with; they are not among `copies`
    fingerprints: list[str]  # of the videos' bytes, which the cache has had to read


class FrameHash(Feature):
    """The number of frames, and a hash of the pixels of the first or of all."""

    kind: ClassVar[str] = "frame-hashes"
    whole: bool

    def compute(self, footage: Footage) -> Arrays:
        count, digest = len(footage.times()), hashlib.sha256()
        for frame in footage.frames_at(range(count if self.whole else 1)):
            digest.update(np.ascontiguousarray(frame).data)
        return {"frames": np.array(count), "hash": np.frombuffer(digest.digest(), np.uint8)}


def contents_of(
    catalog: Catalog, pixels: bool, workers: int | None, indices: Sequence[int] | None = None
) -> Contents:
    """Of the videos, or without `pixels` of the skeletons; of every clip, or of these `indices`."""
    indices = range(len(catalog)) if indices is None else indices
    videos = {}
    if pixels:
        videos = {index: CachedVideo(catalog.footage(index)) for index in indices}
        marks = _hashes(videos, False, workers)
        # Only clips that are as long and start alike are decoded to the end.
        marks |= _hashes({index: videos[index] for index in _repeats(marks)}, True, workers)
    else:
        skeletons = zip(indices, map(catalog.skeleton, indices), strict=True)
        marks = {index: (len(joints), fingerprint(joints)) for index, joints in skeletons}
    repeats = [index for index, first in _repeats(marks).items() if index != first]
    known = [index for index in repeats if catalog.layout.is_known_copy(catalog.entries[index])]
    others = {index: marks[index] for index in sorted(marks.keys() - known)}
    counts = [count for count, _ in marks.values()]
    return Contents(counts, _repeats(others), known, [v.fingerprint for v in videos.values()])


def _hashes(
    videos: Mapping[int, CachedVideo], whole: bool, workers: int | None
) -> dict[int, tuple[int, str]]:
    feature = FrameHash(whole=whole)
    fill_cache(feature, list(videos.values()), workers)
    read = ((index, video.read(feature)) for index, video in videos.items())
    return {index: (arrays["frames"].item(), fingerprint(arrays["hash"])) for index, arrays in read}


def _repeats(marks: Mapping[int, Hashable]) -> dict[int, int]:
    counts, firsts = Counter(marks.values()), dict[Hashable, int]()
    return {i: firsts.setdefault(mark, i) for i, mark in marks.items() if counts[mark] > 1}
