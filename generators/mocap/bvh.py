"""The BVH reader."""

import re
from collections.abc import Iterator

import numpy as np

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import (
    FIRST_ROTATION,
    MAX_JOINTS,
    Capture,
    all_usable,
    read_numbers,
)
from rnktm_bench.generators.mocap.scan import scan

_KINDS = {
    f"{axis}{action}": 3 * a + i
    for a, action in enumerate(("position", "rotation"))
    for i, axis in enumerate("xyz")
}
_MOTION = re.compile(r"(?:^|[\r\n])[ \t]*motion[ \t]*(?=[\r\n]|$)", re.I)
_TIMING = re.compile(
    r"\s+frames\s*:\s*(\d{1,15})\s+frame\s*time\s*:\s*(\S+)[ \t]*(?![^\r\n])", re.I
)


def parse_bvh(text: str) -> Capture:
    """A whole file, at the rate that it states. An error names the line at fault."""
    motion = _MOTION.search(text)
    if motion is None:
        raise InputError("not a complete BVH file: it has no MOTION section")
    *hierarchy, _ = text[: motion.end()].splitlines()
    names, parents, offsets, channels = _parse_hierarchy(hierarchy)

    timing = _TIMING.match(text, motion.end())
    if not timing:
        line = len(hierarchy) + 1
        raise InputError(f"line {line}: MOTION must be followed by Frames: and Frame Time:")
    line = len(hierarchy) + len(timing[0].splitlines())
    (frame_time,) = read_numbers([timing[2]], 1, line)
    if frame_time <= 0:
        raise InputError(f"line {line}: the frame time must be above zero")

    values = _parse_rows(text[timing.end() :], line, len(channels))
    # Some exporters count one frame too many.
    if len(values) < int(timing[1]) - 1:
        raise InputError(f"cut short: the header says {timing[1]} frames, found {len(values)}")
    capture = Capture(
        names,
        parents,
        np.array(offsets),
        np.tile(np.eye(3), (len(names), 1, 1)),
        np.array(sorted(channels, key=lambda channel: channel[0]), np.int64).reshape(-1, 3),
        values,
        1 / frame_time,
    )
    _settle_inner_positions(capture)
    return capture


def _settle_inner_positions(capture: Capture) -> None:
    """Make the position channels and the offsets of inner joints agree, in place.

    Some exporters write the whole offset in the channels, and others only what is added to it.
    """
    joints, kinds, _ = capture.channels.T
    inner = (kinds < FIRST_ROTATION) & (np.array(capture.parents)[joints] >= 0)
    if not inner.any():
        return
    joints, axes, columns = capture.channels[inner].T
    usual = np.zeros_like(capture.offsets)
    usual[joints, axes] = np.median(capture.values[:, columns], axis=0)
    sizes, lengths = (np.linalg.norm(v, axis=1)[joints] for v in (usual, capture.offsets))
    all_add = (sizes <= 0.25 * lengths).mean() > 0.5
    missing = np.where(all_add | (sizes <= 1e-3 * lengths), capture.offsets[joints, axes], 0)
    capture.values[:, columns] += missing
    capture.offsets[joints, axes] = usual[joints, axes] + missing


def _parse_hierarchy(
    lines: list[str],
) -> tuple[list[str], list[int], list[list[float]], list[tuple[int, int, int]]]:
    names: list[str] = []
    parents: list[int] = []
    offsets: list[list[float]] = []
    channels: list[tuple[int, int, int]] = []
    open_joints: list[int] = []
    for number, words in _statements(lines):
        keyword = words[0].lower()
        if keyword in ("root", "joint", "end"):
            if len(names) == MAX_JOINTS:
                raise InputError(f"more than {MAX_JOINTS} joints")
            names.append("" if keyword == "end" else " ".join(words[1:]))
            parents.append(open_joints[-1] if open_joints else -1)
            offsets.append([0.0, 0.0, 0.0])
        elif not names:
            continue  # HIERARCHY, and any title or comment above it
        elif keyword == "{":
            open_joints.append(len(names) - 1)
        elif not open_joints:
            raise InputError(f"line {number}: {words[0][:30]!r} is outside every joint")
        elif keyword == "}":
            open_joints.pop()
        elif keyword == "offset":
            offsets[open_joints[-1]] = read_numbers(words[1:], 3, number)
        elif keyword == "channels":
            kinds = [word.lower() for word in words[2:]]
            if words[1:2] != [str(len(kinds))] or not set(kinds) <= set(_KINDS):
                raise InputError(f"line {number}: CHANNELS needs a count and as many channel names")
            for kind in kinds:
                channels.append((open_joints[-1], _KINDS[kind], len(channels)))
        else:
            raise InputError(f"line {number}: unexpected {words[0][:30]!r} in the hierarchy")
    if open_joints:
        raise InputError("the hierarchy has a '{' that is never closed")
    if not channels:
        raise InputError("the hierarchy has no channels")
    return names, parents, offsets, channels


def _statements(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and words, with each brace as a statement of its own."""
    for number, line in enumerate(lines, 1):
        has_brace = len(line := line.strip()) > 1 and ("{" in line or "}" in line)
        for part in re.split(r"([{}])", line) if has_brace else (line,):
            words = part.split()
            if words and not words[0].startswith("#"):
                yield number, words


def _parse_rows(text: str, first_line: int, width: int) -> np.ndarray:
    numbers, _, begins_line = scan(text)
    if not len(numbers):
        raise InputError("cut short: it has no frames")
    rows, left_over = divmod(len(numbers), width)
    in_step = not left_over and begins_line[::width].all() and np.count_nonzero(begins_line) == rows
    if in_step and all_usable(numbers):
        return numbers.reshape(rows, width)
    # Something is wrong, so there is time to go line by line and say where.
    numbered = enumerate((line.partition("#")[0].split() for line in text.splitlines()), first_line)
    return np.array([read_numbers(words, width, line) for line, words in numbered if words])
