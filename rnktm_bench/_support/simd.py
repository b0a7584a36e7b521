"""Vector arithmetic for Numba kernels, eight lanes at a time.

A function marked `@vectorised` is run once, while the kernel that calls it is being compiled. Its
arguments stand for the kernel's values, and what it does with them is recorded as LLVM vector
instructions, which LLVM fits to the processor. So its loops and lists are plain Python and cost
nothing when the kernel runs, but it cannot branch on a `Value`, and no index is checked.
"""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8

_FLOAT, _INT, _INDEX = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLOAT_FLAGS = ("contract", "nsz")  # may fuse a product and a sum, and may not reorder

type Operand = Value | float


def _arithmetic(on_floats: str, on_integers: str, swap: bool = False) -> Callable[..., Value]:
    def apply(self: Value, other: Operand) -> Value:
        left, right = self._with(other)[:: -1 if swap else 1]
        if self.is_float:
            return self._new(getattr(self.builder, on_floats)(left, right, flags=_FLOAT_FLAGS))
        return self._new(getattr(self.builder, on_integers)(left, right))

    return apply


def _comparison(symbol: str) -> Callable[..., Value]:
    def apply(self: Value, other: Operand) -> Value:
        if self.is_float:
            return self._new(self.builder.fcmp_ordered(symbol, *self._with(other), flags=("nsz",)))
        return self._new(self.builder.icmp_signed(symbol, *self._with(other)))

    return apply


class Value:
    """A number, or eight of them. The other operand takes on the type of the left one."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.is_vector = isinstance(raw.type, ir.VectorType)
        self.element = raw.type.element if self.is_vector else raw.type
        self.is_float = not isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swap=True)
    __and__, __or__, __xor__ = (_arithmetic("", name) for name in ("and_", "or_", "xor"))
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    differs_from = _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known until the kernel runs; use `select`")

    def __abs__(self) -> Value:
        return self._call("fabs", self.raw)

    def sqrt(self) -> Value:
        return self._call("sqrt", self.raw)

    def select(self, chosen: Value, otherwise: Operand) -> Value:
        """`chosen` in the lanes where this comparison holds."""
        return self._new(self.builder.select(self.raw, *chosen._with(otherwise)))

    def min(self, other: Operand) -> Value:
        return self._call("minnum" if self.is_float else "smin", *self._with(other))

    def max(self, other: Operand) -> Value:
        return self._call("maxnum" if self.is_float else "smax", *self._with(other))

    def to_int(self) -> Value:
        """Rounded towards zero. The number must be in range."""
        return self._new(self.builder.fptosi(self.raw, self._shaped(_INT)))

    def to_float(self) -> Value:
        if self.is_float:
            return self
        return self._new(self.builder.sitofp(self.raw, self._shaped(_FLOAT)))

    def widened(self) -> Value:
        return self._new(self.builder.sext(self.raw, _INDEX)) if self.element == _INT else self

    def reinterpret(self) -> Value:
        """The same bits as integers if they were floats, and the other way round."""
        return self._new(
            self.builder.bitcast(self.raw, self._shaped(_INT if self.is_float else _FLOAT))
        )

    def bits(self) -> Value:
        """A comparison's lanes as the bits of one integer."""
        return self._new(
            self.builder.zext(self.builder.bitcast(self.raw, ir.IntType(LANES)), _INDEX)
        )

    def constants(self, numbers: Sequence[float]) -> Value:
        """Eight given floats."""
        return self._new(ir.Constant(ir.VectorType(_FLOAT, LANES), list(map(float, numbers))))

    def spread(self) -> Value:
        """This number in every lane."""
        raw = self.builder.trunc(self.raw, _INT) if self.element == _INDEX else self.raw
        one = self.builder.insert_element(ir.VectorType(raw.type, LANES)(None), raw, _INT(0))
        return self._new(_shuffle(self.builder, one, one, [0] * LANES))

    def first(self) -> Value:
        return self._new(self.builder.extract_element(self.raw, _INT(0)))

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined, in every lane."""
        value = self
        for distance in (4, 2, 1):
            order = [lane ^ distance for lane in range(LANES)]
            value = combine(value, self._new(_shuffle(self.builder, value.raw, value.raw, order)))
        return value

    def _new(self, raw: Any) -> Value:
        return Value(self.builder, raw)

    def _shaped(self, element: Any) -> Any:
        return ir.VectorType(element, LANES) if self.is_vector else element

    def _call(self, name: str, *operands: Any) -> Value:
        kind = operands[0].type
        vector = f"v{LANES}" if isinstance(kind, ir.VectorType) else ""
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(kind, [kind] * len(operands)),
            f"llvm.{name}.{vector}{self.element.intrinsic_name}",
        )
        # Without leave to ignore NaN, a minimum takes three instructions.
        flags = ("nnan", "nsz") if self.is_float and len(operands) == 2 else ()
        return self._new(self.builder.call(function, operands, fastmath=flags))

    def _with(self, other: Operand) -> tuple[Any, Any]:
        if not isinstance(other, Value):
            other = self._new(self.element(float(other) if self.is_float else int(other)))
        elif self.is_float:
            other = other.to_float()
        elif self.element == _INDEX and other.element == _INT and not other.is_vector:
            other = other.widened()
        if self.is_vector == other.is_vector:
            return self.raw, other.raw
        return (self.raw, other.spread().raw) if self.is_vector else (self.spread().raw, other.raw)


class Memory:
    """A contiguous array of any shape, addressed by the number of elements from its start."""

    def __init__(self, builder: Any, data: Any, element: Any) -> None:
        self.builder, self.data, self.element = builder, data, element

    def __add__(self, at: Value | int) -> Memory:
        """The part from this element on."""
        return Memory(self.builder, self._address(at), self.element)

    def __getitem__(self, at: Value | int) -> Value:
        return Value(self.builder, self.builder.load(self._address(at)))

    def load(self, at: Value | int) -> Value:
        """Eight elements in a row. Bytes become floats."""
        raw = self._run(at, LANES)
        if self.element == ir.IntType(8):
            raw = self.builder.uitofp(raw, ir.VectorType(_FLOAT, LANES))
        return Value(self.builder, raw)

    def store(self, at: Value | int, value: Value) -> None:
        self._write(at, value.raw)

    def pick(self, places: Value) -> Value:
        """The element at each lane's place."""
        picked = ir.VectorType(self.element, LANES)(None)
        for lane in map(_INT, range(LANES)):
            place = Value(self.builder, self.builder.extract_element(places.raw, lane))
            picked = self.builder.insert_element(picked, self[place].raw, lane)
        return Value(self.builder, picked)

    def gather(self, starts: Sequence[Value | int], length: int) -> list[Value]:
        """The 2 or 4 elements from each of eight places: all the first ones, then the second..."""
        runs = [self._run(start, length) for start in starts]
        if length == 2:
            runs = [_shuffle(self.builder, runs[i], runs[i + 1], range(4)) for i in (0, 2, 4, 6)]
            low, high = (_shuffle(self.builder, runs[i], runs[i + 2], range(8)) for i in (0, 1))
            picks = [[first + k for k in (0, 2, 8, 10, 4, 6, 12, 14)] for first in (0, 1)]
            return [Value(self.builder, _shuffle(self.builder, low, high, pick)) for pick in picks]
        halves = [_shuffle(self.builder, runs[i], runs[i + 4], range(8)) for i in range(4)]
        return [Value(self.builder, raw) for raw in _transpose_halves(self.builder, halves)]

    def scatter(self, starts: Sequence[Value | int], values: Sequence[Value]) -> None:
        """The reverse of gathering four."""
        for i, halves in enumerate(_transpose_halves(self.builder, [v.raw for v in values])):
            for half in (0, 4):
                run = _shuffle(self.builder, halves, halves, range(half, half + 4))
                self._write(starts[i + half], run)

    def _address(self, at: Value | int) -> Any:
        index = at.raw if isinstance(at, Value) else _INDEX(at)
        return self.builder.gep(self.data, [index], inbounds=True)

    def _run(self, at: Value | int, length: int) -> Any:
        pointer = ir.VectorType(self.element, length).as_pointer()
        return self.builder.load(self.builder.bitcast(self._address(at), pointer), align=1)

    def _write(self, at: Value | int, raw: Any) -> None:
        self.builder.store(raw, self.builder.bitcast(self._address(at), raw.type.as_pointer()), 1)


def vectorised(body: Callable[..., Value | None]) -> Any:
    """Arrays arrive as `Memory`, numbers as `Value` and tuples as lists.

    It may return an `Integer` or a `Float`.
    """
    annotation = body.__annotations__["return"]
    returns = annotation.__metadata__[0] if annotation else types.void

    def wrap(context: Any, builder: Any, kind: Any, raw: Any) -> Any:
        if hasattr(kind, "types"):
            parts = zip(kind.types, cgutils.unpack_tuple(builder, raw), strict=True)
            return [wrap(context, builder, *part) for part in parts]
        if isinstance(kind, types.Array):
            if kind.layout != "C":
                raise TypeError(f"{body.__name__} was given an array that is not contiguous")
            data = context.make_array(kind)(context, builder, raw).data
            return Memory(builder, data, context.get_data_type(kind.dtype))
        usual = types.float32 if isinstance(kind, types.Float) else types.int64
        return Value(builder, context.cast(builder, raw, kind, usual))

    def record(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        result = body(*wrap(context, builder, signature.args[0], packed[0]))
        return context.get_dummy_value() if result is None else result.widened().raw

    @intrinsic
    def call(typing_context: Any, *kinds: Any) -> tuple[Any, Any]:
        return returns(types.StarArgTuple.from_types(kinds)), record

    return call


Integer = Annotated[Value, types.int64]
Float = Annotated[Value, types.float32]


def padded(count: int) -> int:
    """The next whole number of vectors."""
    return -(-count // LANES) * LANES


def aligned(*shape: int) -> np.ndarray:
    """Uninitialised float32 that starts a cache line, and may be read a vector past either end."""
    size = math.prod(shape)
    block = np.empty(size + 4 * LANES, np.float32)
    start = LANES + -(block.__array_interface__["data"][0] // 4 + LANES) % 16
    return block[start : start + size].reshape(shape)


def _shuffle(builder: Any, left: Any, right: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT, len(picks))(list(picks)))


def _transpose_halves(builder: Any, rows: Sequence[Any]) -> list[Any]:
    """The 4 x 4 transpose of the first four lanes of four vectors, and of their last four."""

    def mix(left: Any, right: Any, picks: tuple[int, ...]) -> Any:
        return _shuffle(builder, left, right, [*picks, *(pick + 4 for pick in picks)])

    pairs = [
        [mix(rows[i], rows[i + 1], picks) for i in (0, 2)]
        for picks in ((0, 8, 1, 9), (2, 10, 3, 11))
    ]
    return [mix(a, b, picks) for a, b in pairs for picks in ((0, 1, 8, 9), (2, 3, 10, 11))]
