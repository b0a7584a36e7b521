"""Telling videos and frame folders from other files, by name."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rnktm_bench._support.paths import names_in, walk
from rnktm_bench.errors import InputError
from rnktm_bench.video.series import in_playing_order

if TYPE_CHECKING:
    from rnktm_bench.video.footage import Footage

log = logging.getLogger(__name__)

USUAL_FPS = 25.0  # of a frame folder whose rate nobody has given

_VIDEOS = (
    *(".264", ".265", ".3g2", ".3gp", ".3gpp", ".amv", ".apng", ".asf", ".avc", ".avi", ".dav"),
    *(".dif", ".divx", ".dv", ".dvr-ms", ".f4v", ".flv", ".gif", ".gxf", ".h261", ".h263"),
    *(".h264", ".h265", ".hevc", ".ismv", ".ivf", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v"),
    *(".mj2", ".mjpeg", ".mjpg", ".mk3d", ".mkv", ".mod", ".mov", ".mp2v", ".mp4", ".mpe"),
    *(".mpeg", ".mpg", ".mpv", ".mts", ".mxf", ".nut", ".obu", ".ogm", ".ogv", ".qt", ".rm"),
    *(".rmvb", ".swf", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv", ".wtv", ".y4m"),
)
PICTURES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


def videos_among(names: Iterable[str]) -> list[str]:
    """The names that have a video's extension."""
    return ending_in(_VIDEOS, names)


def ending_in(endings: str | tuple[str, ...], names: Iterable[str]) -> list[str]:
    """The names that, in lower case, have one of these endings."""
    return [name for name in names if name.lower().endswith(endings)]


def footage_below(root: Path, passed_over: list[Path] | None = None) -> Iterator[Path]:
    """Each video and frame folder. Every other file is added to `passed_over`."""
    for folder, subfolders, files in walk(root):
        videos, pictures = videos_among(files), ending_in(PICTURES, files)
        yield from (folder / name for name in videos)
        is_frames = not videos and _are_frames(pictures, subfolders)
        if is_frames:
            yield folder
        if passed_over is not None:
            used = set(pictures if is_frames else videos)
            passed_over += [folder / name for name in files if name not in used]


def _are_frames(pictures: list[str], subfolders: list[str]) -> bool:
    """Beside folders, a lone picture or one named after a folder is only a thumbnail."""
    if not subfolders:
        return bool(pictures)
    stems = {name.rpartition(".")[0] for name in pictures} - set(subfolders)
    return sum(any(map(str.isdigit, stem)) for stem in stems) > 1


def bare_name(path: Path, root: Path) -> str:
    """The path of a video or frame folder from `root`, less a video's extension."""
    name = path.relative_to(root).as_posix()
    return name.removesuffix(path.suffix) if videos_among([name]) else name


def say_assumed_rate(fps: float) -> None:
    """Log the frames a second at which frame folders are played, as the user gave no rate."""
    log.warning("Frame folders are taken to run at %g fps; give --fps or fps= if they do not", fps)


def rate_for(paths: Iterable[Path], fps: float | None) -> float:
    """`fps` if it is given. Or else the usual rate, which is said if any path is a frame folder."""
    if fps is not None:
        _check_rate(fps)
        return fps
    if any(path.is_dir() for path in paths):
        say_assumed_rate(USUAL_FPS)
    return USUAL_FPS


def _check_rate(fps: float) -> None:
    if not 0 < fps < float("inf"):
        raise InputError(f"fps must be above 0, not {fps}")


def open_footage(
    path: str | Path,
    fps: float = USUAL_FPS,
    endings: str | tuple[str, ...] = PICTURES,
    span: slice = slice(None),
    threads: int = 0,
) -> Footage:
    """A video file, or the pictures of a folder in numerical order at `fps` frames a second.

    Only the pictures whose names have these `endings` count, and of those only the `span`.
    """
    from rnktm_bench.video.decode import Video
    from rnktm_bench.video.frames import FrameFolder

    path = Path(path)
    _check_rate(fps)
    if path.is_dir():
        names = in_playing_order(path, ending_in(endings, names_in(path)))
        return FrameFolder(path, names[span], float(fps))
    return Video(path, threads)
