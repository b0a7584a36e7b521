"""From videos to their descriptors, or to the reason why one has none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from rnktm_bench._support.parallel import map_processes
from rnktm_bench._support.progress import with_progress
from rnktm_bench._support.threads import thread_mapper
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip
from rnktm_bench.errors import InputError, choose
from rnktm_bench.methods.base import Context
from rnktm_bench.methods.lookup import find_methods
from rnktm_bench.methods.registry import FIT_METHODS
from rnktm_bench.methods.settings import Settings
from rnktm_bench.methods.svm import DescriptorSVM, SVMSettings
from rnktm_bench.tracking.feature import Feature
from rnktm_bench.tracking.profile import RECOGNITION, VideoProfile
from rnktm_bench.tracking.stillness import is_still
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS

SHORTEST_SECONDS, LONGEST_MINUTES = 0.5, 10

_MOST_VIDEOS_FOR_THREADS = 200  # processes are quicker, but take a second or two to start

Status = Literal["labelled", "no motion", "too short", "unreadable"]


@dataclass(frozen=True)
class Objection:
    """Why a video gets no label."""

    status: Status
    reason: str  # names the file


def start_method(
    name: str, settings: Settings, context: Context
) -> tuple[DescriptorSVM, dict[str, Any]]:
    """A method that `fit` can use, and those of its settings that are not the defaults."""
    choose("method for fit", name, FIT_METHODS)
    (choice,) = find_methods(name, settings)
    if unused := choice.changed.keys() & SVMSettings.model_fields:
        raise InputError(f"{name}.{min(unused)} is for an SVM, and fit has a ridge classifier")
    method = choice.start(context)
    assert isinstance(method, DescriptorSVM)
    return method, choice.changed


def describe(method: DescriptorSVM, videos: Sequence[CachedVideo]) -> list[np.ndarray | Objection]:
    """For each video, its descriptor (width,) or why it has none."""
    extract, doing = partial(_extract, method.features), "Reading videos"
    shares_a_device = any(feature.needs_one_process for feature in method.features)
    if len(videos) > _MOST_VIDEOS_FOR_THREADS and not shares_a_device:
        objections = map_processes(extract, videos, method.workers, doing)
    else:
        with thread_mapper(method.workers) as mapper:
            objections = list(with_progress(mapper(extract, videos), doing, len(videos)))
    usable = [Clip(video) for video, no in zip(videos, objections, strict=True) if not no]
    descriptors = iter(method.describe(usable) if usable else ())
    return [objection or next(descriptors) for objection in objections]


def _extract(features: Sequence[Feature], video: CachedVideo) -> Objection | None:
    footage = video.footage
    try:
        seconds = round(footage.times()[-1] + 1 / footage.fps, 2)
        if seconds > 60 * LONGEST_MINUTES:
            raise InputError(
                f"{footage.path}: longer than the limit of {LONGEST_MINUTES} minutes; "
                "cut out one action"
            )
        too_short = Objection("too short", f"{footage.path}: too short, at {seconds:g} seconds")
        no_motion = Objection("no motion", f"{footage.path}: has no motion")
        if seconds < SHORTEST_SECONDS or len(footage.times()) < 2:
            return too_short
        # A small or dark actor changes the whole picture too little, but the survey finds them.
        if is_still(footage) and not any(view.window for view in RECOGNITION.views(footage)):
            return no_motion
        for feature in features:
            arrays = video.read(feature)
            if isinstance(feature, VideoProfile) and not len(arrays["start"]):
                return too_short if seconds * TRACK_FPS < TRACK_STEPS + 2 else no_motion
    except InputError as error:
        return Objection("unreadable", str(error))
    return None
