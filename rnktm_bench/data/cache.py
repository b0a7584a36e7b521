"""Features of videos, cached by the video's content and the feature's settings."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench._support.paths import cache_dir, explaining_cache_errors, require_writable
from rnktm_bench._support.storage import fingerprint, read_arrays, write_arrays
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.tracking.feature import CACHE_VERSION, Arrays, Feature
from rnktm_bench.tracking.profile import RECOGNITION, VideoProfile
from rnktm_bench.tracking.tracks import Tracks
from rnktm_bench.video.footage import Footage


class CachedVideo:
    """Footage with its features, which are kept in `cache` or else in the user's cache folder."""

    def __init__(self, footage: Footage, cache: Path | None = None) -> None:
        self.footage, self.folder = footage, (cache or cache_dir()).absolute()

    def read(self, feature: Feature) -> Arrays:
        """From the cache, where it is first put if it is not there."""
        try:
            return read_arrays(self.entry(feature))
        except OSError, InputError:  # a damaged entry is made again
            return self.store(feature)

    def store(self, feature: Feature) -> Arrays:
        """Compute it, and keep it."""
        entry = self.entry(feature)
        require_writable(entry.parent)  # before the long part, not after
        arrays = feature.compute(self.footage)
        with explaining_cache_errors():
            write_arrays(entry, arrays)
        return arrays

    def entry(self, feature: Feature) -> Path:
        """Its file in the cache, which need not exist."""
        folder = self.folder / feature.kind / fingerprint(CACHE_VERSION, feature)
        return folder / f"{self.fingerprint}.safetensors"

    @cached_property
    def fingerprint(self) -> str:
        return self.footage.fingerprint()


def fill_cache(feature: Feature, videos: Sequence[CachedVideo], workers: int | None) -> None:
    """Each video is stored as soon as it is done, so a killed run resumes."""
    entries = {video.entry(feature): video for video in videos}
    with explaining_cache_errors():
        missing = {entry: video for entry, video in entries.items() if not entry.exists()}
    workers = 1 if feature.needs_one_process else workers
    description = f"Extracting {feature.kind}"
    map_processes(partial(_store, feature), list(missing.values()), workers, description)
    require_written(missing)


def tracks_of(footage: Footage, profile: VideoProfile = RECOGNITION) -> Tracks:
    """The tracks of one video, from the cache if it has them."""
    return Tracks(**CachedVideo(footage).read(profile))


def histogram_of(codebook: Codebook, footage: Footage) -> np.ndarray:
    """How many of a video's tracks fall on each word: (words,) int32."""
    return codebook.histogram(tracks_of(footage)).astype(np.int32)


def _store(feature: Feature, video: CachedVideo) -> None:
    video.store(feature)
