"""Reading video files with PyAV, decoding no more than the wanted frames need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import dropwhile
from multiprocessing import parent_process
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from rnktm_bench.errors import InputError
from rnktm_bench.storage import file_fingerprint
from rnktm_bench.video.containers import is_cut_short
from rnktm_bench.video.footage import Footage, check_size

_RATE_OF_UNTIMED_STREAMS = 25
_LONGEST_REORDER = 16  # frames between a picture's place in the file and on the screen


@dataclass(frozen=True)
class _Index:
    """What the packets say about the frames. Headers are not trusted for counts or times."""

    fps: float
    times: np.ndarray
    # Each frame's timestamp. None where they do not identify frames, which are then counted.
    stamps: np.ndarray | None
    keyframes: np.ndarray


@dataclass(frozen=True)
class Video(Footage):
    """A video file. Its frames come upright, whatever rotation the file records."""

    path: Path
    threads: int = 0  # that decode it; 0 is one a core
    least_side: int | None = None  # frames are shrunk by the largest whole factor that leaves this

    @classmethod
    def open(cls, path: str | Path) -> "Video":
        """The video at `path`, once it is known to be readable."""
        video = cls(Path(path))
        video.times()
        return video

    @property
    def fps(self) -> float:
        return self._index.fps

    def times(self) -> np.ndarray:
        return self._index.times

    def fingerprint(self) -> str:
        return file_fingerprint(self.path)

    def reduced(self, side: int) -> Footage:
        return replace(self, least_side=side)

    @cached_property
    def _index(self) -> _Index:
        with _as_input_error(self.path):
            status = self.path.stat()
        return _read_index(self.path, (status.st_ino, status.st_ctime_ns, status.st_size))

    def _decode(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        # PyAV's shared converter has threads, which a forked DataLoader worker would wait on
        # for ever.
        converter = VideoReformatter()
        size: list[int] = []
        for frame in self._pictures(numbers):
            # A stream may change size midway; every frame gets the size of the first.
            if not size:
                shorter = min(frame.width, frame.height)
                factor = max(1, shorter // (self.least_side or shorter))
                size = [round(frame.width / factor), round(frame.height / factor)]
            pixels = converter.reformat(
                frame,
                size[0],
                size[1],
                "rgb24",
                interpolation="AREA" if factor > 1 else None,
                threads=1,
            ).to_ndarray()
            turns = round(frame.rotation / 90)
            yield np.ascontiguousarray(np.rot90(pixels, turns) if turns else pixels)

    def _pictures(self, numbers: np.ndarray) -> Iterator[av.VideoFrame]:
        """By seeking while that gives exactly the wanted frames, and then from the start."""
        stamps, done = self._index.stamps, 0
        if stamps is not None:
            with _stream(self.path, self.threads) as stream, suppress(av.FFmpegError):
                for frame in _seek_each(stream, stamps, self._index.keyframes, numbers):
                    yield frame
                    done += 1
        if done == len(numbers):
            return
        with _stream(self.path, self.threads) as stream:
            frames = (frame for packet in _packets(stream) for frame in _decoded(packet))
            stamped = enumerate(frames) if stamps is None else ((f.pts or 0, f) for f in frames)
            for frame in _on_screen(
                stamped, (numbers if stamps is None else stamps[numbers])[done:]
            ):
                yield frame
                done += 1
        if done < len(numbers):
            raise InputError(f"{self.path}: has no frames that can be decoded")


@lru_cache(maxsize=64)
def _read_index(path: Path, version: object) -> _Index:
    with _stream(path) as stream:
        check_size(path, stream.codec_context.width, stream.codec_context.height)
        fps = float(stream.average_rate or stream.guessed_rate or _RATE_OF_UNTIMED_STREAMS)
        tick = float(stream.time_base or 1 / fps)
        # AVI stores no display times, so its packets name their frames only if none is reordered.
        named = not (stream.container.format.name == "avi" and stream.codec_context.has_b_frames)
        rows: list[tuple[int | None, int | None, bool, bool]] = []
        for packet in _packets(stream):
            if packet.is_corrupt:
                raise InputError(f"{path}: cut short or damaged after {len(rows)} frames")
            if packet.size:
                rows.append((packet.pts, packet.dts, packet.is_keyframe, packet.is_discard))
    if is_cut_short(path):
        raise InputError(f"{path}: cut short after {len(rows)} frames")
    # Packets before the first keyframe cannot be decoded, and discarded ones were trimmed off.
    table = np.array(rows, float).reshape(-1, 4)
    table = table[table[:, 2].argmax() :] if rows else table
    pts, dts, is_key, _ = table[(table[:, 3] == 0) & ~(table[:, 0] < table[:1, 0])].T
    if not len(pts):
        raise InputError(f"{path}: has no frames that can be decoded")

    order = np.argsort(pts)
    in_place = abs(order - np.arange(len(order))).max() <= _LONGEST_REORDER
    if named and in_place and not np.isnan(pts).any() and (np.diff(pts[order]) > 0).all():
        stamps = pts[order].astype(np.int64)
        keyframes = np.union1d([0], np.flatnonzero(is_key[order]))
        return _Index(fps, (stamps - stamps[0]) * tick, stamps, keyframes)
    # Raw streams have no timestamps, and joined recordings can step back in time.
    steps = np.diff(dts) * tick
    return _Index(fps, np.cumsum([0, *np.where(steps > 0, steps, 1 / fps)]), None, np.zeros(1, int))


def _seek_each(
    stream: av.VideoStream, stamps: np.ndarray, keyframes: np.ndarray, numbers: np.ndarray
) -> Iterator[av.VideoFrame]:
    """The wanted frames, each decoded from the keyframe before it. Stops if one does not come."""
    assert isinstance(stream.container, InputContainer)
    starts = keyframes[np.searchsorted(keyframes, numbers, side="right") - 1]
    breaks = np.flatnonzero(starts[1:] > numbers[:-1] + 1) + 1
    for run, start in zip(np.split(numbers, breaks), starts[np.r_[0, breaks]], strict=True):
        packets: Iterator[av.Packet] = _packets(stream)
        if start:
            # Some formats seek by decoding time, so aim early and pass over the surplus.
            stream.container.seek(int(stamps[max(start - _LONGEST_REORDER, 0)]), stream=stream)
            packets = dropwhile(lambda p, key=stamps[start]: p.pts != key, packets)  # type: ignore[misc]
        wanted = stamps[run].tolist()
        frames = _decode_only(packets, set(wanted), stream.codec_context)
        for stamp in wanted:
            frame = next((f for f in frames if f.pts is not None and f.pts >= stamp), None)
            if frame is None or frame.pts != stamp:
                return
            yield frame


def _decode_only(
    packets: Iterable[av.Packet], stamps: set[int], codec: av.VideoCodecContext
) -> Iterator[av.VideoFrame]:
    """The frames with these timestamps, and whichever others they depend on."""
    # In other codecs, such as HEVC, a picture marked as no reference can still be one.
    may_skip = codec.name == "h264"
    for packet in packets:
        if may_skip:
            codec.skip_frame = "DEFAULT" if packet.pts in stamps else "NONREF"
        yield from _decoded(packet)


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


def _packets(stream: av.VideoStream) -> Iterator[av.Packet]:
    assert isinstance(stream.container, InputContainer)
    is_avi = stream.container.format.name == "avi"
    for packet in stream.container.demux(stream):
        if is_avi:
            packet.pts = packet.dts
        yield packet


def _decoded(packet: av.Packet) -> list[av.VideoFrame]:
    return [frame for frame in packet.decode() if isinstance(frame, av.VideoFrame)]


@contextmanager
def _stream(path: Path, threads: int = 1) -> Iterator[av.VideoStream]:
    # A file object, so that no name is ever taken for a URL or a pattern.
    with (
        _as_input_error(path),
        path.open("rb") as file,
        av.open(file) as container,
    ):
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise InputError(f"{path}: has no video stream that can be decoded")
        # Worker processes already fill the cores.
        container.streams.video[0].codec_context.thread_count = 1 if parent_process() else threads
        yield container.streams.video[0]


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{path}: cannot be read as video ({error.strerror})") from None
