"""The reader of Acclaim skeletons (ASF) and motions (AMC), CMU's own format."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import (
    FIRST_ROTATION,
    MAX_JOINTS,
    Capture,
    all_usable,
    read_numbers,
)
from rnktm_bench.generators.mocap.scan import scan

_KINDS = {name: kind for kind, name in enumerate(("tx", "ty", "tz", "rx", "ry", "rz"))}
_STRETCH = "l"  # a channel that is passed over, since every body keeps its own proportions
_COMMENT = re.compile(r"#[^\r\n]*")


@dataclass
class Bone:
    """A bone turns about its start; its children start at its far end."""

    direction: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    length: float = 0.0
    axis_angles: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    axis_order: str = "xyz"
    freedoms: list[str] = field(default_factory=list)
    parent: str | None = None


@dataclass(frozen=True)
class Skeleton:
    """An ASF file's bones by name, and whether its angles are in degrees."""

    bones: dict[str, Bone]  # parents come before their children
    degrees: bool


def parse_asf(text: str) -> Skeleton:
    """The bones that the hierarchy joins to the root. An error names the line at fault."""
    bones = {"root": Bone()}
    children: dict[str, list[str]] = {}
    bone, is_named, section, degrees = bones["root"], True, "", True
    for number, (keyword, *rest) in _lines(_spaced(text)):
        if keyword.startswith(":"):
            section = keyword
        elif section == ":units" and keyword == "angle":
            degrees = rest[:1] != ["rad"]
        elif section == ":root":
            _set_property(bones["root"], keyword, rest, number)
        elif section == ":bonedata" and keyword == "begin":
            bone, is_named = Bone(), False
        elif section == ":bonedata" and keyword == "name":
            if is_named or " ".join(rest) in bones:
                raise InputError(f"line {number}: each bone needs a `begin` and a name of its own")
            bones[" ".join(rest)], is_named = bone, True
        elif section == ":bonedata":
            _set_property(bone, keyword, rest, number)
        elif section == ":hierarchy" and keyword not in ("begin", "end"):
            for name in (keyword, *rest):
                if name not in bones:
                    raise InputError(f"line {number}: the hierarchy names no such bone {name!r}")
            children.setdefault(keyword, []).extend(rest)
    if "root" not in children:
        raise InputError("not a complete ASF file: it has no :hierarchy from the root")
    if len(bones) > MAX_JOINTS:
        raise InputError(f"more than {MAX_JOINTS} bones")

    ordered = ["root"]
    for parent in ordered:
        for child in children.get(parent, []):
            if child in ordered:
                raise InputError(f"bone {child!r} has two places in the hierarchy")
            bones[child].parent = parent
            ordered.append(child)
    return Skeleton({name: bones[name] for name in ordered}, degrees)


def parse_amc(text: str, skeleton: Skeleton, fps: float) -> Capture:
    """Neither format stores a frame rate, so the caller supplies it."""
    text = _spaced(text)
    numbers, words, _ = scan(text if text.isascii() else text.lower())
    start = int(np.argmin(words)) if len(words) else 0  # the first number
    flags = words[:start].tolist()
    degrees = _hash(":degrees") in flags or (skeleton.degrees and _hash(":radians") not in flags)
    columns, values = _parse_frames(numbers[start:], words[start:], skeleton, text)

    names = list(skeleton.bones)
    parents, offsets, axes, channels = [], [], [], []
    for joint, (name, bone) in enumerate(skeleton.bones.items()):
        above = skeleton.bones[bone.parent] if bone.parent else Bone()
        parents.append(names.index(bone.parent) if bone.parent else -1)
        offsets.append(above.length * np.array(above.direction))
        axes.append(_axes(tuple(bone.axis_angles), bone.axis_order, skeleton.degrees))
        if name in columns:
            # The first listed rotation acts first, so it is the last factor.
            for column, freedom in reversed(list(enumerate(bone.freedoms, columns[name]))):
                if freedom != _STRETCH:
                    channels.append((joint, _KINDS[freedom], column))
    table = np.array(channels, np.int64).reshape(-1, 3)
    if not degrees:
        values[:, table[table[:, 1] >= FIRST_ROTATION, 2]] *= 180 / np.pi
    return Capture(names, parents, np.array(offsets), np.array(axes), table, values, fps)


@lru_cache(maxsize=4096)  # a subject's takes share a skeleton
def _axes(angles: tuple[float, ...], order: str, degrees: bool) -> np.ndarray:
    return Rotation.from_euler(order, [angles["xyz".index(a)] for a in order], degrees).as_matrix()


def _spaced(text: str) -> str:
    """The format treats commas and parentheses as white space."""
    return text.replace(",", " ").replace("(", " ").replace(")", " ")


def _lines(text: str) -> list[tuple[int, list[str]]]:
    rows = (line.split() for line in _COMMENT.sub("", text).lower().splitlines())
    return [(number, words) for number, words in enumerate(rows, 1) if words]


def _set_property(bone: Bone, keyword: str, words: list[str], line: int) -> None:
    if keyword == "direction":
        bone.direction = read_numbers(words, 3, line)
    elif keyword == "length":
        (bone.length,) = read_numbers(words, 1, line)
    elif keyword == "orientation":
        bone.axis_angles = read_numbers(words, 3, line)
    elif keyword == "axis":
        if not words or sorted(words[-1]) != ["x", "y", "z"]:
            raise InputError(f"line {line}: an axis must end with an order such as XYZ")
        bone.axis_order = words[-1]
        if words[:-1]:
            bone.axis_angles = read_numbers(words[:-1], 3, line)
    elif keyword in ("dof", "order"):
        if not set(words) <= {*_KINDS, _STRETCH}:
            raise InputError(f"line {line}: channels must be among {' '.join(_KINDS)} {_STRETCH}")
        bone.freedoms = words


@lru_cache(maxsize=4096)
def _hash(word: str) -> int:
    hashes = scan(word).words
    return int(hashes[0]) if len(hashes) else 0


def _parse_frames(
    numbers: np.ndarray, words: np.ndarray, skeleton: Skeleton, text: str
) -> tuple[dict[str, int], np.ndarray]:
    """Each bone's first column, and the values. Every frame repeats the first frame's layout."""
    unseen = {_hash(name): name for name in skeleton.bones}
    columns: dict[str, int] = {}
    value_slots: list[int] = []
    period = 1
    while period < len(words) and (name := unseen.pop(int(words[period]), None)):
        columns[name], count = len(value_slots), len(skeleton.bones[name].freedoms)
        value_slots += range(period + 1, period + 1 + count)
        period += 1 + count
    aligned = len(words) % period == 0 and (words.reshape(-1, period) == words[:period]).all()
    if value_slots and aligned:
        values = numbers.reshape(-1, period).take(value_slots, axis=1)
        if all_usable(values):
            return columns, values
    raise _first_fault(text, skeleton)


def _first_fault(text: str, skeleton: Skeleton) -> InputError:
    frames: list[tuple[int, list[str]]] = []
    for number, (first, *rest) in _lines(text):
        if first.isdecimal() and not rest:
            frames.append((number, []))
        elif frames and first not in skeleton.bones:
            return InputError(f"line {number}: the skeleton has no bone {first[:30]!r}")
        elif frames:
            read_numbers(rest, len(skeleton.bones[first].freedoms), number)
            frames[-1][1].append(first)
    for number, names in frames:
        if names != frames[0][1]:
            return InputError(f"line {number}: this frame does not list the first frame's bones")
    return InputError("not an AMC file: it has no numbered frames of bone values")
