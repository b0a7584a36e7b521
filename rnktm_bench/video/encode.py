"""Writing video files and pictures."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from rnktm_bench._support.storage import atomic_path
from rnktm_bench.errors import InputError

# Without this, x264 on AVX-512 gives other pixels on every run, at some widths.
_REPEATABLE = "cpu-independent=1"
# The codec, pixel format and options for each kind of file.
_ENCODINGS = {
    ".mp4": ("libx264", "yuv420p", {"crf": "16", "preset": "veryfast", "x264-params": _REPEATABLE}),
    ".avi": ("mpeg4", "yuv420p", {"qmin": "2", "qmax": "2"}),
    ".gif": ("gif", "rgb8", {}),
}
_RAW_GREY = ("rawvideo", "gray", dict[str, str]())


def check_video_name(path: Path) -> None:
    """Refuse a path whose extension `write_video` does not know."""
    if path.suffix.lower() not in _ENCODINGS:
        raise InputError(f"{path}: the output must end in one of {', '.join(_ENCODINGS)}")


def write_video(
    path: Path,
    frames: Iterable[np.ndarray],
    fps: float,
    raw_grey: bool = False,
    crf: int | None = None,
) -> None:
    """Write RGB frames (height, width, 3), or grey ones. A higher `crf` compresses .mp4 more."""
    check_video_name(path)
    codec, pixel_format, options = _RAW_GREY if raw_grey else _ENCODINGS[path.suffix.lower()]
    if crf is not None:
        options = options | {"crf": str(crf)}
    frames = iter(frames)
    first, converter = next(frames), VideoReformatter()
    height, width = (side - side % 2 for side in first.shape[:2])  # as yuv420p needs
    # FFmpeg writes the file itself, as it would garble a Python file's error for a full disk.
    with atomic_path(path) as partial, av.open(f"file:{partial}", "w") as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = height, width, pixel_format
        encoder.thread_count = 1  # the bytes would depend on their number
        for pixels in chain([first], frames):
            cropped = np.ascontiguousarray(pixels[:height, :width])
            frame = av.VideoFrame.from_ndarray(cropped, "rgb24" if cropped.ndim == 3 else "gray")
            container.mux(stream.encode(converter.reformat(frame, format=pixel_format, threads=1)))
        container.mux(stream.encode())


def write_picture(path: Path, pixels: np.ndarray) -> None:
    """Write uint8 grey or RGB pixels, in the format that the extension names."""
    with atomic_path(path) as partial:
        Image.fromarray(pixels).save(partial, quality=92, compress_level=1)
