"""Tracks of videos, cached by the video's content and the profile."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.features.codebook import Codebook
from rnktm_bench.features.profile import RECOGNITION, VideoProfile
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.parallel import map_processes
from rnktm_bench.paths import cache_dir
from rnktm_bench.storage import fingerprint, read_arrays, write_arrays
from rnktm_bench.video.footage import Footage

# Raise this whenever the same video and profile would give other tracks.
CACHE_VERSION = 2


def tracks_of(footage: Footage, profile: VideoProfile = RECOGNITION) -> Tracks:
    """The tracks of one video, from the cache if it has them."""
    entry = _entry(footage, profile)
    found = _load(entry)
    return _track_and_store((entry, footage), profile) if found is None else found


def histogram_of(codebook: Codebook, footage: Footage) -> np.ndarray:
    return codebook.histogram(tracks_of(footage)).astype(np.int32)


def cached_tracks(
    videos: Sequence[Footage], profile: VideoProfile = RECOGNITION, workers: int | None = None
) -> list[Tracks]:
    """The tracks of each video. Each is stored as soon as it is done, so a killed run resumes."""
    entries = [_entry(video, profile) for video in videos]
    found = {entry: tracks for entry in entries if (tracks := _load(entry)) is not None}
    missing = {e: video for e, video in zip(entries, videos, strict=True) if e not in found}
    job = partial(_track_and_store, profile=profile)
    made = map_processes(job, list(missing.items()), workers, "Tracking videos")
    found.update(zip(missing, made, strict=True))
    return [found[entry] for entry in entries]


def _entry(footage: Footage, profile: VideoProfile) -> Path:
    folder = cache_dir().absolute() / "tracks" / fingerprint(CACHE_VERSION, profile)
    return folder / f"{footage.fingerprint()}.safetensors"


def _load(entry: Path) -> Tracks | None:
    try:
        return Tracks(**read_arrays(entry))
    except (OSError, InputError, TypeError):  # a damaged entry is made again
        return None


def _track_and_store(job: tuple[Path, Footage], profile: VideoProfile) -> Tracks:
    entry, footage = job
    tracks = profile.tracks(footage)
    write_arrays(entry, {"points": tracks.points, "start": tracks.start})
    return tracks
