"""Whether a file is as long as its container says. FFmpeg reads a shorter one without a word."""

from pathlib import Path
from typing import BinaryIO

_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_RIFF_SLACK = 16  # some writers count the header too
_MOST_CHUNKS = 100_000


def is_cut_short(path: Path) -> bool:
    """Of AVI, MP4, QuickTime, Matroska and WebM. A live recording declares no length."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(256)
        if start.startswith(b"RIFF"):
            return _riff_end(file) > size + _RIFF_SLACK
        if start.startswith(_MATROSKA):
            return _segment_end(start) > size
        return start[4:8] in (b"ftyp", b"moov") and _media_end(file, size) > size


def _riff_end(file: BinaryIO) -> int:
    end = 0
    for _ in range(_MOST_CHUNKS):
        file.seek(end)
        header = file.read(8)
        if header[:4] != b"RIFF" or header[4:] == b"\xff" * 4:
            break
        end += 8 + int.from_bytes(header[4:], "little")
    return end


def _segment_end(start: bytes) -> int:
    before, _, rest = start.partition(_SEGMENT)
    width = 9 - int.from_bytes(rest[:1]).bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if width > 8 or length == unknown else len(before) + 4 + width + length


def _media_end(file: BinaryIO, size: int) -> int:
    """Where the last box of media ends. Phones append data of their own after it."""
    at = end = 0
    for _ in range(_MOST_CHUNKS):
        file.seek(min(at, size))
        header = file.read(16)
        length = int.from_bytes(header[8:] if header[:4] == b"\0\0\0\1" else header[:4])
        if len(header) < 8 or length < 8:
            break
        at += length
        end = at if header[4:8] in (b"mdat", b"moof", b"moov") else end
    return end
