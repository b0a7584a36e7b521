"""Opening a video file with PyAV, and taking packets and frames from it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from rnktm_bench._support.threads import stop_if_cancelled
from rnktm_bench.errors import InputError


@contextmanager
def open_container(path: Path, probe: bool = True) -> Iterator[InputContainer]:
    """Without `probe`, FFmpeg decodes no trial frames, and so knows only what the headers say."""
    options = {} if probe else {"codec_whitelist": "none"}
    # A file object, so that no name is ever taken for a URL or a pattern.
    with (
        as_input_error(path),
        path.open("rb") as file,
        av.open(file, "r", container_options=options) as container,
    ):
        yield container


@contextmanager
def as_input_error(path: Path) -> Iterator[None]:
    """Name the file in whatever FFmpeg or the system raises."""
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: cannot be read as video ({error.strerror})") from None


def packets_of(*streams: av.VideoStream) -> Iterator[av.Packet]:
    """Those that hold a picture. An empty one only keeps the last picture on screen."""
    container = streams[0].container
    assert isinstance(container, InputContainer)
    is_avi = container.format.name == "avi"
    for packet in container.demux(streams):
        stop_if_cancelled()
        if is_avi:
            packet.pts = packet.dts
        if packet.size:
            yield packet


def frames_of(packets: Iterable[av.Packet], codec: av.VideoCodecContext) -> Iterator[av.VideoFrame]:
    """In the order in which they are shown, ending with those that the decoder held back."""
    for packet in packets:
        yield from codec.decode(packet)
    yield from codec.decode(None)
