"""A video of a clip or a corpus entry with its tracks drawn on. It needs no OpenGL."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from rnktm_bench._support.storage import staged_path
from rnktm_bench.data.cache import tracks_of
from rnktm_bench.errors import InputError
from rnktm_bench.generators.corpus.reader import Corpus, is_corpus
from rnktm_bench.generators.mocap.motion import PARENTS
from rnktm_bench.generators.scene.cameras import project
from rnktm_bench.loaders.catalog import Catalog
from rnktm_bench.loaders.registry import LAYOUTS, layout_name, locate
from rnktm_bench.loaders.selection import pick
from rnktm_bench.tracking.camera import moved, translation
from rnktm_bench.tracking.profile import RECOGNITION
from rnktm_bench.tracking.tracks import TRACK_FPS, TRACK_STEPS, Tracks
from rnktm_bench.video.encode import check_video_name, write_video
from rnktm_bench.video.files import open_footage, rate_for, say_assumed_rate
from rnktm_bench.video.footage import Footage
from rnktm_bench.video.frames import FrameFolder

_SHORTER_SIDE = 480
_LONGER_SIDE = 1920
_MOST_TRAILS = 600  # in one frame; more would hide the picture
_TRAIL, _HEAD, _BONE = (86, 180, 233), (255, 120, 0), (200, 200, 200)
_BOX = (240, 228, 66)
_SUBPIXEL_BITS = 4


def preview(
    source: str | Path,
    out: str | Path,
    *,
    clip: str | int | None = None,
    view: int | None = None,
    data: str | Path | None = None,
    fps: float | None = None,
) -> Path:
    """Write a video of a clip with the followed actor's box, and up to 600 tracks at a time.

    A corpus's sequence is shown as a skeleton with its stored tracks.

    Parameters
    ----------
    source : str or Path
        A video, a folder of frames, a corpus, a CSV file of clips, or a dataset's name.
    out : str or Path
        The file to write: .mp4, .gif or .avi.
    clip : str or int, default=None
        An id or a position in the dataset or corpus. None is the first.
    view : int, default=None
        A corpus's camera. None is the first whose zenith is nearest to 80 degrees.
    data : str or Path, default=None
        The dataset's folder, if it is not in the usual place.
    fps : float, default=None
        The frames a second of a folder of frames.

    Returns
    -------
    Path
        `out`.

    Examples
    --------
    >>> from rnktm_bench import preview
    >>> preview("clip.avi", "tracks.mp4").name
    'tracks.mp4'
    >>> preview("corpus", "skeleton.mp4", clip=0, view=1).name
    'skeleton.mp4'
    """
    out, path = Path(out), Path(source)
    check_video_name(out)
    if is_corpus(path):
        frames = _corpus_frames(Corpus(path), clip, view)
    elif view is not None:
        raise InputError(f"{source}: not a corpus, so each clip has only one view")
    else:
        footage = _footage(source, clip, data, fps)
        if out.exists() and out.samefile(footage.path):
            raise InputError(f"{out}: is the clip itself; choose another name")
        frames = _video_frames(footage)
    with staged_path(out) as partial:
        write_video(partial, frames, TRACK_FPS)
    return out


def _footage(
    source: str | Path, clip: str | int | None, data: str | Path | None, fps: float | None
) -> Footage:
    if clip is None and layout_name(str(source)) not in LAYOUTS and Path(source).suffix != ".csv":
        footage = open_footage(source, rate_for([Path(source)], fps))
        footage.times()
        return footage
    catalog = Catalog(*locate(source, data), fps=fps)
    footage = catalog.footage(_position("clip", clip, [entry.id for entry in catalog.entries]))
    if fps is None and isinstance(footage, FrameFolder):
        say_assumed_rate(footage.rate)
    return footage


def _position(kind: str, wanted: str | int | None, ids: list[str]) -> int:
    number = str(wanted or 0)
    if wanted not in ids and number.isdecimal() and int(number) < len(ids):
        return int(number)
    return ids.index(pick(kind, wanted, ids).pop())


def _video_frames(footage: Footage) -> Iterator[np.ndarray]:
    tracks = tracks_of(footage)
    _, height, width, _ = footage.read([0]).shape
    zoom = _zoom(width, height)
    size = (max(2, round(width * zoom)), max(2, round(height * zoom)))
    scale = zoom / RECOGNITION.zoom(height, width)
    smoothing = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    frames = (
        cv2.resize(f, size, interpolation=smoothing)
        for f in footage.reduced(min(size)).rgb_frames(TRACK_FPS)
    )
    # For each tracked frame, the matrix from the tracks' pixels to its own, and the actor's box.
    followed: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    for view in RECOGNITION.views(footage):
        if window := view.window:
            cameras = window.cameras @ translation(*-window.shift)
            for number, camera, box in zip(
                window.frames, cameras, window.seen_boxes(), strict=False
            ):
                followed[number] = camera, box
    stride = RECOGNITION.tracking_at(footage.fps)[0] / TRACK_FPS
    for number, (frame, trails) in enumerate(zip(frames, _trails(tracks), strict=False)):
        camera, box = followed.get(round(number * stride), (np.eye(3), None))
        if box is not None:
            _lines(frame, [box[[[0, 1], [2, 1], [2, 3], [0, 3], [0, 1]]] * scale], _BOX, 2)
        yield _with_trails(frame, (moved(trails, camera) + 0.5) * scale - 0.5)


def _corpus_frames(
    corpus: Corpus, clip: str | int | None, view: int | None
) -> Iterator[np.ndarray]:
    sequence = _position("sequence", clip, [entry.id for entry in corpus.sequences])
    level = min(range(len(corpus.cameras)), key=lambda v: abs(corpus.cameras[v].zenith - 80))
    views = list(map(str, range(len(corpus.cameras))))
    view = _position("view", level if view is None else view, views)
    joints = project(corpus.joints(sequence), corpus.projections(sequence)[view])
    tracks = corpus.tracks(sequence, view)
    corner, far = joints.min((0, 1)) - 20, joints.max((0, 1)) + 20
    zoom = _zoom(*(far - corner))
    width, height = np.maximum((far - corner) * zoom, 2).astype(int)

    def figure(pose: np.ndarray) -> np.ndarray:
        frame = np.full((height, width, 3), 24, np.uint8)
        _lines(frame, [pose[[joint, parent]] for joint, parent in enumerate(PARENTS)][1:], _BONE, 3)
        return frame

    figures = map(figure, (joints - corner) * zoom)
    trails = _trails(Tracks((tracks.points - corner) * zoom, tracks.start))
    return map(_with_trails, figures, trails, strict=False)


def _zoom(width: float, height: float) -> float:
    return min(_SHORTER_SIDE / min(width, height), _LONGER_SIDE / max(width, height))


def _trails(tracks: Tracks) -> Iterator[np.ndarray]:
    """For each frame, the tracks under way (tracks, 16, 2), which stop where they now are."""
    tracks = tracks[np.argsort(tracks.start, kind="stable")]
    lives = np.convolve(np.bincount(tracks.start, minlength=1), np.ones(TRACK_STEPS + 1))
    tracks = tracks[:: max(1, int(np.ceil(lives.max() / _MOST_TRAILS)))]
    for number in count():
        live = tracks[slice(*np.searchsorted(tracks.start, [number - TRACK_STEPS, number + 1]))]
        reached = np.minimum(np.arange(TRACK_STEPS + 1), number - live.start[:, None])
        yield np.take_along_axis(live.points, reached[..., None], 1)


def _with_trails(frame: np.ndarray, trails: np.ndarray) -> np.ndarray:
    _lines(frame, list(trails), _TRAIL, 1)
    _lines(frame, list(trails[:, [-1, -1]]), _HEAD, 3)
    return frame


def _lines(frame: np.ndarray, lines: list[np.ndarray], colour: tuple[int, ...], width: int) -> None:
    fixed = [np.rint(line * 2**_SUBPIXEL_BITS).astype(np.int32) for line in lines]
    cv2.polylines(frame, fixed, False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)
