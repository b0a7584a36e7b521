"""Reading video with PyAV, one frame at a time."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from rnktm_bench.errors import InputError

MAX_PIXELS = 8192 * 4352
_RATE_OF_UNTIMED_STREAMS = 25


@dataclass(frozen=True)
class Video:
    """A video file. Its frames come upright, whatever rotation the file records."""

    path: Path
    fps: float  # the average rate
    frame_count: int | None  # from the header, so only good for showing progress

    @classmethod
    def open(cls, path: str | Path) -> "Video":
        with _stream(Path(path)) as stream:
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path}: frames are larger than the limit of 8K")
            rate = stream.average_rate or stream.guessed_rate or _RATE_OF_UNTIMED_STREAMS
            return cls(Path(path), float(rate), stream.frames or None)

    def rgb_frames(self, fps: float | None = None) -> Iterator[np.ndarray]:
        """Frames (height, width, 3): all of them, or the nearest to each tick of a steady rate."""
        with _stream(self.path) as stream:
            frames = self._decode(stream)
            # PyAV's shared converter has threads, which a forked DataLoader worker would wait
            # on for ever.
            converter = VideoReformatter()
            width = height = 0
            for frame in frames if fps is None else self._at_rate(frames, fps):
                # A stream may change size midway; every frame gets the size of the first.
                width, height = width or frame.width, height or frame.height
                pixels = converter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
                yield np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))

    def grey_frames(self, fps: float | None = None) -> Iterator[np.ndarray]:
        for frame in self.rgb_frames(fps):
            yield cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY)

    def _decode(self, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        assert isinstance(stream.container, av.container.InputContainer)
        count = 0
        for packet in stream.container.demux(stream):
            if packet.is_corrupt:
                raise InputError(f"{self.path}: cut short or damaged after {count} frames")
            for frame in packet.decode():
                assert isinstance(frame, av.VideoFrame)
                if stream.container.format.name == "avi":
                    frame.pts = frame.dts  # AVI has no display times, and the guesses are unordered
                count += 1
                yield frame
        if not count:
            raise InputError(f"{self.path}: has no frames that can be decoded")

    def _at_rate(self, frames: Iterator[av.VideoFrame], fps: float) -> Iterator[av.VideoFrame]:
        earlier = next(frames)
        origin = earlier_time = earlier.time or 0.0
        tick = 0
        for frame in frames:
            # Raw streams have no timestamps, and joined recordings can step back in time.
            timed = frame.time is not None and frame.time > earlier_time
            time = frame.time if timed else earlier_time + 1 / self.fps
            # A pause of over a second holds no motion, however many times its frame is repeated.
            origin += max(0.0, time - earlier_time - 1)
            while tick < math.ceil(((earlier_time + time) / 2 - origin) * fps):
                tick += 1
                yield earlier
            earlier, earlier_time = frame, time
        if tick < (earlier_time - origin) * fps + 0.5:
            yield earlier


@contextmanager
def _stream(path: Path) -> Iterator[av.VideoStream]:
    try:
        # A file object, so that no name is ever taken for a URL or a pattern.
        with path.open("rb") as file, av.open(file, metadata_errors="replace") as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{path}: has no video stream that can be decoded")
            yield container.streams.video[0]
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: cannot be read as video ({error.strerror})") from None
