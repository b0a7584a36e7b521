"""Splitting the megabytes of a take's frames into numbers, in one compiled pass."""

from typing import Any, NamedTuple

import numpy as np

from rnktm_bench._support.compiled import bare_kernel

_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])
_MOST_DIGITS = 18  # that an integer holds; later ones are below a float's precision
_TOKENS_AT_ONCE = 1 << 16
_SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _E, _LF, _CR = b" #+-.0e\n\r"


class Tokens(NamedTuple):
    """What stands between white space. `#` starts a comment."""

    numbers: np.ndarray  # NaN for a word
    words: np.ndarray  # a hash of each word, whatever its case, and 0 for a number
    begins_line: np.ndarray


def scan(text: str) -> Tokens:
    """Every token of the text, in order."""
    characters = np.frombuffer(f"{text}\n".encode(errors="replace"), np.uint8)
    parts, at = [], 0
    while at < len(characters):
        room = min(_TOKENS_AT_ONCE, len(characters) - at)
        part = np.empty(room), np.empty(room, np.uint32), np.empty(room, np.bool_)
        at, count = _scan(characters, at, *part)
        parts.append([column[:count] for column in part])
    return Tokens(*(np.concatenate(c) if len(c) > 1 else c[0] for c in zip(*parts, strict=True)))


@bare_kernel
def _scan(
    text: np.ndarray, start: int, numbers: np.ndarray, words: np.ndarray, begins_line: np.ndarray
) -> tuple[Any, int]:
    """Fill the arrays; return where it stopped and how many it filled. The text ends a line."""
    one = np.uint64(1)
    at, end, new_line = np.uint64(start), np.uint64(len(text)), start == 0
    for count in range(len(numbers)):
        while text[at] <= _SPACE or text[at] == _HASH:
            if text[at] == _HASH:
                while text[at] != _LF and text[at] != _CR:
                    at += one
            new_line |= (text[at] == _LF) | (text[at] == _CR)
            at += one
            if at == end:
                return len(text), count
        begins_line[count], new_line, first = new_line, False, at

        negative = text[at] == _MINUS
        at += np.uint64(negative | (text[at] == _PLUS))
        mantissa = digits = power = 0
        while np.uint8(text[at] - _ZERO) < 10:
            if mantissa < 10 ** (_MOST_DIGITS - 1):
                mantissa = 10 * mantissa + (text[at] - _ZERO)
            else:
                power += 1
            at, digits = at + one, digits + 1
        if text[at] == _POINT:
            at += one
            while np.uint8(text[at] - _ZERO) < 10:
                if mantissa < 10 ** (_MOST_DIGITS - 1):
                    mantissa, power = 10 * mantissa + (text[at] - _ZERO), power - 1
                at, digits = at + one, digits + 1
        if text[at] | 32 == _E and digits:
            sign = -1 if text[at + one] == _MINUS else 1
            at += one + np.uint64((text[at + one] == _MINUS) | (text[at + one] == _PLUS))
            exponent = digits = 0
            while np.uint8(text[at] - _ZERO) < 10:
                exponent = min(10 * exponent + (text[at] - _ZERO), 9999)
                at, digits = at + one, digits + 1
            power += sign * exponent

        if digits and (text[at] <= _SPACE or text[at] == _HASH):
            scale = _POWERS_OF_TEN[min(abs(power), 308)]
            value = mantissa / scale if power < 0 else mantissa * scale
            numbers[count], words[count] = value * (1 - 2 * negative), 0
        else:
            at, word = first, np.uint32(2166136261)
            while text[at] > _SPACE and text[at] != _HASH:
                letter = text[at] + 32 * (np.uint8(text[at] - ord("A")) < 26)
                at, word = at + one, np.uint32((word ^ letter) * 16777619)
            numbers[count], words[count] = np.nan, word | 1
    return np.int64(at), len(numbers)
