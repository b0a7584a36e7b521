"""Tracks of videos, cached by the video's content and the profile."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.features.profile import RECOGNITION, VideoProfile
from rnktm_bench.features.tracks import Tracks
from rnktm_bench.parallel import map_processes
from rnktm_bench.paths import cache_dir
from rnktm_bench.storage import file_fingerprint, fingerprint, read_arrays, write_arrays

# Raise this whenever the same video and profile would give other tracks.
CACHE_VERSION = 1


def cached_tracks(
    videos: Sequence[Path], profile: VideoProfile = RECOGNITION, workers: int | None = None
) -> list[Tracks]:
    """The tracks of each video. Each is stored as soon as it is done, so a killed run resumes."""
    folder = cache_dir() / "tracks" / fingerprint(CACHE_VERSION, profile)
    entries = [folder / f"{file_fingerprint(video)}.safetensors" for video in videos]
    found = {}
    for entry in entries:
        with suppress(OSError, InputError, TypeError):  # a damaged entry is made again
            found[entry] = Tracks(**read_arrays(entry))
    missing = {e: video for e, video in zip(entries, videos, strict=True) if e not in found}
    job = partial(_track_and_store, profile=profile)
    made = map_processes(job, list(missing.items()), workers, "Tracking videos")
    found.update(zip(missing, made, strict=True))
    return [found[entry] for entry in entries]


def _track_and_store(job: tuple[Path, Path], profile: VideoProfile) -> Tracks:
    entry, video = job
    tracks = profile.tracks(video)
    write_arrays(entry, {"points": tracks.points, "start": tracks.start})
    return tracks
