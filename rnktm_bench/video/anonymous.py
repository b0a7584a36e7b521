"""Copies of clips with the same frames at the same times, and no title, comment or other track."""

import re
from contextlib import suppress
from fractions import Fraction
from io import BytesIO
from pathlib import Path

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from PIL import Image

from rnktm_bench.errors import is_disk_full
from rnktm_bench.video.decode import Video
from rnktm_bench.video.encode import write_picture
from rnktm_bench.video.footage import Footage
from rnktm_bench.video.frames import FrameFolder
from rnktm_bench.video.index import index_of
from rnktm_bench.video.streams import open_container, packets_of

# The codecs whose packets are kept, each with the filter that drops its free text.
_WITHOUT_TEXT = {
    "h264": "filter_units=remove_types=6",
    "hevc": "filter_units=remove_types=39|40",
    "av1": "filter_units=remove_types=5",
    "vp9": "null",
    "mpeg4": "null",
}
_ENCODER_NAME = re.compile(rb"(Lavc|XviD|DivX)[\w.]*\0")  # decoders go by it to mend old faults
_TICKS_A_FRAME = 1000
_TIME_TOLERANCE = 1e-3  # seconds

_JPEG_START, _JPEG_END, _JPEG_SCAN = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
_JPEG_NOTE = re.compile(rb"\xff[\xe0-\xef\xfe]")  # an application's segment, or a comment


def write_anonymous(footage: Footage, stem: Path) -> Path:
    """Write a video as `stem`.mp4, or a frame folder as `stem`, and return that path.

    What cannot be copied as it is coded is coded again without loss.
    """
    if isinstance(footage, FrameFolder):
        _write_pictures(footage, stem)
        return stem
    path = stem.with_suffix(".mp4")
    try:
        if _copy_packets(footage.path, path) and _are_alike(footage, Video(path)):
            return path
    except (av.FFmpegError, ValueError) as error:  # MP4 cannot hold them as they are
        if is_disk_full(error):
            raise
    _encode_losslessly(footage, path)
    return path


def _create(path: Path) -> OutputContainer:
    return av.open(f"file:{path}", "w", container_options={"fflags": "+bitexact"})


def _copy_packets(original: Path, path: Path) -> bool:
    index = index_of(original)
    with open_container(original) as source, _create(path) as container:
        stream = source.streams[index.stream]
        assert isinstance(stream, av.VideoStream)
        codec = stream.codec_context.codec.canonical_name
        if codec not in _WITHOUT_TEXT or index.stamps is None:
            return False
        start = int(index.stamps[0])
        copy = container.add_stream_from_template(stream, opaque=True)
        copy.metadata.clear()
        without_text = BitStreamFilterContext(_WITHOUT_TEXT[codec], stream, copy)
        copy.codec_context.codec_tag = "\0" * 4  # an AVI's is not valid in MP4
        if codec == "mpeg4" and _has_user_text(stream.codec_context.extradata or b""):
            return False
        for packet in packets_of(stream):
            if codec == "mpeg4" and _has_user_text(bytes(packet)):
                return False
            for kept in without_text.filter(packet):
                # A recording's clock tells when, and so what, was filmed.
                kept.pts = None if kept.pts is None else kept.pts - start
                kept.dts = None if kept.dts is None else kept.dts - start
                kept.stream = copy
                container.mux(kept)
    return True


def _has_user_text(mpeg4: bytes) -> bool:
    return not all(_ENCODER_NAME.match(text + b"\0") for text in mpeg4.split(b"\0\0\1\xb2")[1:])


def _are_alike(original: Footage, copy: Footage) -> bool:
    times = original.times()
    if len(copy.times()) != len(times) or abs(copy.times() - times).max() > _TIME_TOLERANCE:
        return False
    some = [0, len(times) // 2, len(times) - 1]
    return np.array_equal(original.read(some), copy.read(some))


def _encode_losslessly(footage: Footage, path: Path) -> None:
    rate = Fraction(footage.fps).limit_denominator(1001)
    tick = 1 / (rate * _TICKS_A_FRAME)
    with _create(path) as container:
        stream = container.add_stream("libx264rgb", rate, {"qp": "0", "preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width = footage.read([0]).shape[1:3]
        encoder.pix_fmt, encoder.time_base = "rgb24", tick
        for pixels, time in zip(footage.rgb_frames(), footage.times(), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base, frame.duration = round(time / tick), tick, _TICKS_A_FRAME
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_pictures(frames: FrameFolder, folder: Path) -> None:
    folder.mkdir()
    for number, (name, pixels) in enumerate(zip(frames.names, frames.rgb_frames(), strict=True)):
        if jpeg := _bare_jpeg(frames.path / name, pixels):
            (folder / f"{number:06}.jpg").write_bytes(jpeg)
        else:
            write_picture(folder / f"{number:06}.png", pixels)


def _bare_jpeg(path: Path, pixels: np.ndarray) -> bytes | None:
    """The file less its notes, if it is a JPEG that still shows these pixels without them."""
    content = path.read_bytes()
    kept, at = _JPEG_START, len(_JPEG_START)
    while content.startswith(_JPEG_START) and content[at : at + 1] == b"\xff":
        if content.startswith(_JPEG_SCAN, at):
            scans = content[at:].partition(_JPEG_END)[0]
            bare = kept + scans + _JPEG_END
            with suppress(OSError), Image.open(BytesIO(bare)) as image:
                shown = np.asarray(image.convert("RGB"))
                if np.array_equal(shown, pixels) and not _JPEG_NOTE.search(scans):
                    return bare
            break
        segment = content[at : at + 2 + int.from_bytes(content[at + 2 : at + 4])]
        kept += b"" if _JPEG_NOTE.match(segment) else segment
        at += len(segment)
    return None
