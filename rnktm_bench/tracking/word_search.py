"""The exact nearest word, found without measuring the distance to most words.

Track shapes vary mostly along a few principal axes. In those axes the words are split into blocks
of neighbours, and a block is passed over if its bounding box, or each of its words in the leading
axes alone, is already farther than the best word so far.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.simd import LANES, Integer, Memory, Value, aligned, padded, vectorised
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.checks import FLOATS, require_array, require_finite
from rnktm_bench.tracking.tracks import TRACK_STEPS

_AXES = 2 * TRACK_STEPS
_BOX_AXES, _LEADING_AXES = 4, 8
_BLOCK = 2 * LANES
_GROUP = 64  # blocks, whose verdicts are the bits of one integer
_BLOCK_BITS = 0xFFF
_FAR = 1e9


class WordIndex(NamedTuple):
    """A codebook in its principal axes, in blocks of neighbouring words."""

    rotation: np.ndarray  # (axes, padded axes)
    boxes: np.ndarray  # (blocks / 8, box axes, low and high, 8)
    words: np.ndarray  # (blocks, axes, 16), rotated
    numbers: np.ndarray  # (blocks, 16): each one's place in the codebook


def index_words(words: np.ndarray) -> WordIndex:
    """Arrange words (words, 30) for `nearest_words`."""
    require_array("a codebook", words, ("words", _AXES), (*FLOATS, np.float16))
    require_finite("a codebook", words)
    if not len(words):
        raise InputError("a codebook must have at least one word")
    words = words.astype(np.float64)
    centred = words - words.mean(0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    rotated = words @ axes
    blocks = np.array(
        [np.resize(block, _BLOCK) for block in _split(rotated, np.arange(len(words)))]
    )

    rotation, members = aligned(_AXES, padded(_AXES)), aligned(len(blocks), _AXES, _BLOCK)
    rotation[:, :_AXES], rotation[:, _AXES:] = axes, 0
    members[:] = rotated[blocks].swapaxes(1, 2)
    boxes = np.full((-(-len(blocks) // _GROUP) * _GROUP, _BOX_AXES, 2), _FAR, np.float32)
    boxes[: len(blocks)] = np.stack([members.min(2), members.max(2)], 2)[:, :_BOX_AXES]
    by_lane = boxes.reshape(-1, LANES, _BOX_AXES, 2).transpose(0, 2, 3, 1).copy()
    return WordIndex(rotation, by_lane, members, blocks)


def _split(rotated: np.ndarray, numbers: np.ndarray) -> list[np.ndarray]:
    if len(numbers) <= _BLOCK:
        return [numbers]
    points = rotated[numbers, :_BOX_AXES]
    order = numbers[np.argsort(points[:, points.var(0).argmax()], kind="stable")]
    half = -(-len(numbers) // _BLOCK) // 2 * _BLOCK
    return _split(rotated, order[:half]) + _split(rotated, order[half:])


def nearest_words(shapes: np.ndarray, index: WordIndex) -> np.ndarray:
    """For each of the shapes (tracks, 30), its nearest word's place in the codebook."""
    shapes = np.ascontiguousarray(shapes, np.float32)
    require_array(f"shapes of {TRACK_STEPS} steps", shapes, ("tracks", _AXES), FLOATS)
    require_finite("shapes", shapes)
    return _nearest_words(shapes, index)


@kernel
def _nearest_words(shapes: np.ndarray, index: WordIndex) -> np.ndarray:
    """Distances are held as the bits of their squares, which sort as integers do."""
    rotation, boxes, words, numbers = index
    found = np.empty(len(shapes), np.intp)
    point, sums = np.empty(rotation.shape[1], np.float32), np.empty(_BLOCK, np.float32)
    bounds, least = np.empty(len(boxes) * LANES, np.int32), np.empty(LANES, np.int32)
    for row in range(len(shapes)):
        _rotate(shapes, row * _AXES, rotation, point)
        for first in range(0, len(bounds), LANES):
            _bound(boxes, first, point, bounds, least)
        winner = min(_lowest(least) & _BLOCK_BITS, len(words) - 1)
        _measure_leading(words, winner, point, sums, 0)
        best = _measure_rest(words, winner, point, sums)
        bounds[winner] = np.iinfo(np.int32).max
        for group in range(0, len(words), _GROUP):
            candidates = _below(bounds, group, best)
            while candidates:
                block = group + trailing_zeros(candidates)  # type: ignore[call-arg]
                candidates &= candidates - 1
                if block < len(words) and _measure_leading(words, block, point, sums, best):
                    distance = _measure_rest(words, block, point, sums)
                    if distance < best:
                        best, winner = distance, block
        found[row] = numbers[winner, best % _BLOCK]
    return found


@vectorised
def _rotate(shapes: Memory, at: Value, rotation: Memory, point: Memory) -> None:
    for lane in range(0, padded(_AXES), LANES):
        terms = [
            rotation.load(axis * padded(_AXES) + lane) * shapes[at + axis] for axis in range(_AXES)
        ]
        point.store(lane, _total(terms))


@vectorised
def _bound(boxes: Memory, first: Value, point: Memory, bounds: Memory, least: Memory) -> None:
    """The distance to eight boxes. `least` keeps the smallest, with its block in the low bits."""
    sides = [boxes.load(first * (2 * _BOX_AXES) + k * LANES) for k in range(2 * _BOX_AXES)]
    gaps = [sides[2 * k].max(point[k]).min(sides[2 * k + 1]) - point[k] for k in range(_BOX_AXES)]
    bits = _total([gap * gap for gap in gaps]).reinterpret()
    bounds.store(first, bits)
    tagged = (bits & ~_BLOCK_BITS) | (first.constants(range(LANES)).to_int() + first)
    least.store(0, (first > 0).select(least.load(0).min(tagged), tagged))


@vectorised
def _lowest(least: Memory) -> Integer:
    return least.load(0).fold(Value.min).first()


@vectorised
def _below(bounds: Memory, first: Value, best: Value) -> Integer:
    return _total([(bounds.load(first + k) < best).bits() << k for k in range(0, _GROUP, LANES)])


def _squares(words: Memory, block: Value, point: Memory, half: int, axes: range) -> list[Value]:
    gaps = (words.load(block * (_AXES * _BLOCK) + (k * _BLOCK + half)) - point[k] for k in axes)
    return [gap * gap for gap in gaps]


@vectorised
def _measure_leading(
    words: Memory, block: Value, point: Memory, sums: Memory, best: Value
) -> Integer:
    """Whether any word of the block could still be nearer than `best`."""
    halves = [_total(_squares(words, block, point, h, range(_LEADING_AXES))) for h in (0, LANES)]
    sums.store(0, halves[0])
    sums.store(LANES, halves[1])
    return (halves[0].min(halves[1]).reinterpret() < best).bits()


@vectorised
def _measure_rest(words: Memory, block: Value, point: Memory, sums: Memory) -> Integer:
    """The block's least distance, with its word's place in the low bits."""
    keys = []
    for half in (0, LANES):
        rest = _squares(words, block, point, half, range(_LEADING_AXES, _AXES))
        places = block.constants(range(half, half + LANES)).to_int()
        keys.append((_total([sums.load(half), *rest]).reinterpret() & -_BLOCK) | places)
    return keys[0].min(keys[1]).fold(Value.min).first()


def _total(terms: list[Value]) -> Value:
    """A long sum runs as two chains, so that neither waits on the other."""
    if len(terms) > 10:
        return sum(terms[2::2], terms[0]) + sum(terms[3::2], terms[1])
    return sum(terms[1:], terms[0])
