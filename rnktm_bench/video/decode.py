"""Reading video files with PyAV, decoding no more than the wanted frames need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, dropwhile
from multiprocessing import parent_process
from pathlib import Path

import av
import numpy as np
from av.codec.context import Flags
from av.container import InputContainer

from rnktm_bench._support.storage import file_fingerprint
from rnktm_bench.errors import InputError
from rnktm_bench.video.display import Display, Geometry
from rnktm_bench.video.footage import Footage, check_size
from rnktm_bench.video.index import LONGEST_REORDER, Index, index_of
from rnktm_bench.video.streams import as_input_error, frames_of, open_container, packets_of


@dataclass(frozen=True)
class Video(Footage):
    """A video file. Its frames come as a player shows them, and all of one size."""

    path: Path
    threads: int = 0  # that decode it; 0 is one a core
    least_side: int | None = None  # frames are shrunk by the largest whole factor that leaves this

    @classmethod
    def open(cls, path: str | Path) -> Video:
        """The video at `path`, once it is known to be readable."""
        video = cls(Path(path))
        video.times()
        return video

    @property
    def fps(self) -> float:
        return self._index.fps

    @property
    def pixel_aspect(self) -> float:
        return self._index.pixel_aspect

    def times(self) -> np.ndarray:
        return self._index.times

    def fingerprint(self) -> str:
        with as_input_error(self.path):
            return file_fingerprint(self.path)

    def reduced(self, side: int) -> Footage:
        return replace(self, least_side=side)

    @cached_property
    def _index(self) -> Index:
        return index_of(self.path)

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        index, frames = self._index, self._pictures(numbers)
        with as_input_error(self.path):
            # Whichever frames are wanted, the stream's first one decides how they are shown.
            if index.first_frame is None:
                frames = self._pictures(np.union1d([0], numbers).astype(int))
                index.first_frame = Geometry.of(first := next(frames))
                frames = chain([first], frames) if 0 in numbers[:1] else frames
            stored = index.first_frame, index.pixel_aspect, index.cropping
            display = Display(*stored, self.least_side)
            check_size(self.path, *display.size)
            yield from map(display.pixels, frames)

    def _pictures(self, numbers: np.ndarray) -> Iterator[av.VideoFrame]:
        """By seeking while that gives exactly the wanted frames, and then from the start."""
        stamps, done = self._index.stamps, 0
        if stamps is not None and len(numbers):
            with self._stream() as stream, suppress(av.FFmpegError):
                for frame in _seek_each(stream, stamps, self._index.keyframes, numbers):
                    yield frame
                    done += 1
        if done == len(numbers):
            return
        with self._stream() as stream:
            frames = frames_of(packets_of(stream), stream.codec_context)
            stamped = enumerate(frames) if stamps is None else ((f.pts or 0, f) for f in frames)
            wanted = numbers if stamps is None else stamps[numbers]
            for frame in _on_screen(stamped, wanted[done:]):
                yield frame
                done += 1
        if done < len(numbers):
            raise InputError(f"{self.path}: has no frames that can be decoded")

    @contextmanager
    def _stream(self) -> Iterator[av.VideoStream]:
        with open_container(self.path, self._index.needs_probe) as container:
            stream = container.streams[self._index.stream]
            assert isinstance(stream, av.VideoStream)
            stream.codec_context.reorder_depth = self._index.reorder_depth
            stream.codec_context.flags |= Flags.unaligned  # or a left margin is not cropped
            # Worker processes already fill the cores.
            stream.codec_context.thread_count = 1 if parent_process() else self.threads
            yield stream


def _seek_each(
    stream: av.VideoStream, stamps: np.ndarray, keyframes: np.ndarray, numbers: np.ndarray
) -> Iterator[av.VideoFrame]:
    """The wanted frames, each decoded from the keyframe before it. Stops if one does not come."""
    assert isinstance(stream.container, InputContainer)
    starts = keyframes[np.searchsorted(keyframes, numbers, side="right") - 1]
    breaks = np.flatnonzero(starts[1:] > numbers[:-1] + 1) + 1
    for run, start in zip(np.split(numbers, breaks), starts[np.r_[0, breaks]], strict=True):
        packets: Iterator[av.Packet] = packets_of(stream)
        if start:
            # Some formats seek by decoding time, so aim early and pass over the surplus.
            stream.container.seek(int(stamps[max(start - LONGEST_REORDER, 0)]), stream=stream)
            packets = dropwhile(lambda p, key=stamps[start]: p.pts != key, packets)  # type: ignore[misc]
        wanted, codec = stamps[run].tolist(), stream.codec_context
        frames = frames_of(_sparingly(packets, set(wanted), codec), codec)
        for stamp in wanted:
            frame = next((f for f in frames if f.pts is not None and f.pts >= stamp), None)
            if frame is None or frame.pts != stamp:
                return
            yield frame


def _sparingly(
    packets: Iterable[av.Packet], stamps: set[int], codec: av.VideoCodecContext
) -> Iterator[av.Packet]:
    """The packets, with the codec set to skip whatever these timestamps do not depend on."""
    # In other codecs, such as HEVC, a picture marked as no reference can still be one.
    may_skip = codec.name == "h264"
    for packet in packets:
        if may_skip:
            codec.skip_frame = "DEFAULT" if packet.pts in stamps else "NONREF"
        yield packet


def _on_screen(
    frames: Iterator[tuple[int, av.VideoFrame]], stamps: np.ndarray
) -> Iterator[av.VideoFrame]:
    """The frame that a player would be showing at each timestamp."""
    shown = coming = next(frames, None)
    for stamp in stamps:
        while coming and coming[0] <= stamp:
            shown, coming = coming, next(frames, None)
        if shown:
            yield shown[1]
