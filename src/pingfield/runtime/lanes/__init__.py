"""SIMD vectors for numba kernels: several real or complex numbers, one in each lane.

Loops over so few modes are too short for the compiler to vectorize, and it takes seconds to try.
An operation on lanes becomes a few of whatever vector instructions the processor has, at once.

`load` gives lanes, in the precision of its array. They take + − * /, > (1 or 0, by the real parts)
and the functions below, with lanes of the same width and precision and with plain numbers. A width
is a constant, and a power of two: any other is many times slower.

Each function's body says in NumPy what it means, and is what runs outside a kernel.
"""

import math
from itertools import zip_longest
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from pingfield.runtime.lanes.vectors import (
    INDEX,
    Parts,
    Vector,
    add,
    call,
    compiled,
    multiply,
    parts_of,
    real_of,
    result_type,
    shuffled,
)

Lanes = Any
Index = int | tuple[int, ...]


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no `load` straddles two. Not for kernels."""
    spare = np.zeros(math.prod(shape) + 16, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][: math.prod(shape)].reshape(shape)


def packed(values: np.ndarray) -> np.ndarray:
    """Each complex64, to 0.4%, as two bfloat16 in one float32. Not for kernels."""
    real, imaginary = (part.view(np.uint32) + 0x8000 >> 16 for part in (values.real, values.imag))
    return (real << 16 | imaginary).view(np.float32)


def _span(array: Any, index: Index, width: int) -> np.ndarray:
    if isinstance(index, tuple):
        return array[index[:-1]][index[-1] :][:width]
    if not 0 <= index <= array.size - width:
        raise IndexError(f"{width} values from {index} on are not within {array.size}")
    return array.reshape(-1)[index : index + width]


def _floats(builder: Any, place: Any, like: Any, parts: int) -> tuple[Any, Any, Any]:
    """For a masked load or store of `parts` floats a lane: address, alignment and mask."""
    (start, inside, _), vector = place, ir.VectorType(like.element, like.count * parts)
    inside = shuffled(builder, inside, inside, [n // parts for n in range(vector.count)])
    return builder.bitcast(start, vector.as_pointer()), INDEX(4), inside


def _load(builder: Any, place: Any, width: Parts) -> Parts:
    like, parts = width[0].type, place[2]
    vector = ir.VectorType(like.element, like.count * parts)
    flat = call(builder, "masked.load", *_floats(builder, place, like, parts), vector(None))
    return [shuffled(builder, flat, flat, range(i, vector.count, parts)) for i in range(parts)]


def _loaded(array: Any, _: Any, width: Any, parts: int = 0) -> Vector | None:
    kind = Vector(real_of(array.dtype), width.literal_value, parts or parts_of(array.dtype))
    return kind if array.layout == "C" else None


@compiled(_load, _loaded)
def load(array: Any, index: Index, width: int) -> Lanes:
    """`width` values of a contiguous array, from `index` on.

    With a tuple they lie along the last axis, and are zero past its end. A flat index is quicker,
    but a kernel does not check it: the array must have room.
    """
    values = _span(array, index, width)
    return np.pad(values, (0, width - len(values)))


def _load_split(builder: Any, place: Any, width: Parts) -> Parts:
    second = builder.gep(place[0], [INDEX(width[0].type.count)]), *place[1:]
    return _load(builder, place, width) + _load(builder, second, width)


@compiled(_load_split, lambda array, index, width: _loaded(array, index, width, 2))
def load_split(array: Any, index: int, width: int) -> Lanes:
    """Complex numbers from a real array, where their imaginary parts follow their real parts."""
    return load(array, index, width) + 1j * load(array, index + width, width)


def _load_packed(builder: Any, place: Any, width: Parts) -> Parts:
    (floats,) = _load(builder, place, width)
    bits = builder.bitcast(floats, ir.VectorType(INDEX, floats.type.count))
    halves = builder.and_(bits, bits.type(0xFFFF0000)), builder.shl(bits, bits.type(16))
    return [builder.bitcast(half, floats.type) for half in halves]


@compiled(_load_packed, lambda array, index, width: _loaded(array, index, width, 2))
def load_packed(array: Any, index: Index, width: int) -> Lanes:
    """Complex numbers that have been `packed`."""
    bits = load(array, index, width).view(np.uint32)
    return (bits & 0xFFFF0000).view(np.float32) + 1j * (bits << 16).view(np.float32)


def _store(builder: Any, place: Any, value: Parts) -> None:
    like, parts = value[0].type, place[2]
    order = np.arange(max(parts, len(value)) * like.count).reshape(parts, -1).T.ravel()
    flat = shuffled(builder, value[0], (*value, like(None))[1], order.tolist())
    floats = _floats(builder, place, like, len(order) // like.count)
    call(builder, "masked.store", flat, *floats, result=ir.VoidType())


def _stored(array: Any, _: Any, value: Vector) -> Any:
    return types.none if (array.layout, real_of(array.dtype)) == ("C", value.real) else None


@compiled(_store, _stored)
def store(array: Any, index: Index, value: Lanes) -> None:
    """The inverse of `load` or, for complex lanes and a real array, of `load_split`."""
    if np.iscomplexobj(value) and np.isrealobj(array):
        value = np.r_[value.real, value.imag]
    span = _span(array, index, len(value))
    span[:] = value[: len(span)]


@compiled(lambda _, x, n: x, lambda x, n: Vector(types.float32, n.literal_value, parts_of(x)))
def splat(number: complex, width: int) -> Lanes:
    """The same number in every lane, in single precision."""
    return np.ones(width, np.float32) * number


@compiled(multiply)
def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a b + c, by fused multiply-adds."""
    return a * b + c


def _where(builder: Any, mask: Parts, a: Parts, b: Parts) -> Parts:
    zero = mask[0].type(None)
    chosen = builder.fcmp_ordered("!=", mask[0], zero)
    return [builder.select(chosen, x, y) for x, y in zip_longest(a, b, fillvalue=zero)]


@compiled(_where)
def where(mask: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """`a` where the real `mask` is not zero, and elsewhere `b`."""
    return np.where(mask, a, b)


def _abs1(builder: Any, value: Parts) -> Parts:
    sizes = [call(builder, "fabs", part) for part in value]
    return add(builder, sizes[:1], sizes[1:])


@compiled(_abs1, lambda value: result_type(value, parts=1))
def abs1(value: Lanes) -> Lanes:
    """|Re| + |Im|, which is within √2 of the absolute value and much quicker."""
    return abs(value.real) + abs(value.imag)


def _abs2(builder: Any, value: Parts) -> Parts:
    return multiply(builder, value[:1], value[:1], [builder.fmul(y, y) for y in value[1:]])


@compiled(_abs2, lambda value: result_type(value, parts=1))
def abs2(value: Lanes) -> Lanes:
    """The square of the absolute value."""
    return abs(value) ** 2


def _sqrt(builder: Any, value: Parts) -> Parts:
    x, y = value
    size = builder.fadd(call(builder, "sqrt", *_abs2(builder, value)), call(builder, "fabs", x))
    large = call(builder, "sqrt", builder.fmul(builder.fadd(size, x.type(1e-300)), x.type(0.5)))
    small = builder.fdiv(y, builder.fadd(large, large))
    negative = builder.fcmp_ordered("<", x, x.type(None))
    left = call(builder, "fabs", small), call(builder, "copysign", large, y)
    return [builder.select(negative, *pair) for pair in zip(left, (large, small), strict=True)]


@compiled(_sqrt)
def sqrt(value: Lanes) -> Lanes:
    """The square root of complex lanes in double precision."""
    return np.sqrt(value)


def _any_above(builder: Any, value: Parts, limit: Parts) -> Any:
    above = builder.fcmp_ordered(">", value[0], limit[0])
    bits = builder.bitcast(above, ir.IntType(above.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


@compiled(_any_above, lambda *_: types.boolean)
def any_above(value: Lanes, limit: float) -> bool:
    """Whether any of these real lanes exceeds `limit`."""
    return bool((value > limit).any())


def _horizontal_sum(builder: Any, value: Parts) -> Parts:
    name, zero = "vector.reduce.fadd", value[0].type.element(-0.0)
    return [call(builder, name, zero, part, result=zero.type, fast=True) for part in value]


@compiled(_horizontal_sum, lambda value: types.complex64)
def horizontal_sum(value: Lanes) -> complex:
    """The sum of complex lanes in single precision."""
    return value.sum()


def _shifted(builder: Any, value: Parts) -> Parts:
    order = [width := value[0].type.count, *range(width - 1)]
    return [shuffled(builder, part, part.type(None), order) for part in value]


@compiled(_shifted)
def shifted(value: Lanes) -> Lanes:
    """Moved up by one lane, which multiplies a polynomial (constant first) by its variable."""
    return np.append(0, value[:-1])


def _single(builder: Any, part: Any) -> Any:
    return builder.fptrunc(part, ir.VectorType(ir.FloatType(), part.type.count))


def _series(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Horner's rule, from the highest power down."""
    value = x.type(coefficients[0])
    for coefficient in coefficients[1:]:
        value = call(builder, "fmuladd", value, x, x.type(coefficient))
    return value


def _rsqrt(builder: Any, value: Parts) -> Parts:
    x = _single(builder, value[0])
    return [builder.fdiv(x.type(1.0), call(builder, "sqrt", x, fast=True))]


@compiled(_rsqrt, lambda value: result_type(value, real=types.float32))
def rsqrt(value: Lanes) -> Lanes:
    """1/√value of real lanes, in single precision."""
    return value.astype(np.float32) ** -0.5


def _phasor(builder: Any, turns: Parts) -> Parts:
    x = _single(builder, builder.fsub(turns[0], call(builder, "rint", turns[0])))
    taylor = [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(12, -1, -1)]
    cosine, sine = (_series(builder, builder.fmul(x, x), taylor[odd::2]) for odd in (0, 1))
    half = [cosine, builder.fmul(sine, x)]
    return multiply(builder, half, half)


@compiled(_phasor, lambda turns: result_type(turns, parts=2, real=types.float32))
def phasor(turns: Lanes) -> Lanes:
    """exp(2πi·turns) in single precision, to 5e-7: the square of a Taylor series."""
    return np.exp(2j * np.pi * turns).astype(np.complex64)


def _exp(builder: Any, nepers: Parts) -> Parts:
    x = _single(builder, nepers[0])
    for name, limit in ("maxnum", -20.0), ("minnum", 20.0):
        x = call(builder, name, x, x.type(limit), fast=True)
    value = _series(builder, x, [16.0**-n / math.factorial(n) for n in range(4, -1, -1)])
    for _ in range(4):
        value = builder.fmul(value, value)
    return [value]


@compiled(_exp, lambda nepers: result_type(nepers, real=types.float32))
def exp(nepers: Lanes) -> Lanes:
    """exp(nepers) in single precision, to 1e-5 if nepers < 0. The limits avoid slow denormals."""
    return np.exp(nepers.clip(-20, 20)).astype(np.float32)
