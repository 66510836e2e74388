"""Sixteen real or complex numbers that a kernel handles as one value.

Loops over so few modes are too short for the compiler to vectorize, and it takes seconds to try.
Written with these values they compile quickly, to whatever vector instructions the processor has.
They take + − * and, if real, / min max. A plain number stands for sixteen of itself, in the
precision of the other operand. The functions here can be called from kernels only.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 16
_FAST = ("reassoc", "contract", "nsz")
Parts = list[Any]
"""The LLVM vectors of a value: its real part, and its imaginary part if it has one."""


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no `load` straddles two."""
    spare = np.zeros(math.prod(shape) + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][: math.prod(shape)].reshape(shape)


def packed(values: np.ndarray) -> np.ndarray:
    """Each complex64, to 0.4%, in the bits of one float32: the upper halves of its two parts."""
    real, imaginary = (part.view(np.uint32) + 0x8000 >> 16 for part in (values.real, values.imag))
    return (real << 16 | imaginary).view(np.float32)


class _Vector(types.Type):
    def __init__(self, real: Any, parts: int) -> None:
        self.real, self.parts = real, parts
        super().__init__(f"Vector({real}, {parts})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        part = ir.VectorType(manager.lookup(vector.real).get_value_type(), LANES)
        super().__init__(manager, vector, ir.ArrayType(part, vector.parts))


def _primitive(result: Callable[..., Any], key: Any = None) -> Callable[..., Any]:
    """Let kernels call a function that writes LLVM code, or call it by the operator `key`.

    `result` gives its type from those of the arguments. It gets a builder, then `Parts` for each
    value, and one pointer for an array and the flat index that follows it.
    """

    def register(write: Callable[..., Any]) -> Any:
        class Typing(AbstractTemplate):
            def generic(self, given: Any, keywords: Any) -> Any:
                ours = not key or any(isinstance(kind, _Vector) for kind in given)
                return result(*given)(*given) if ours else None

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            parts = write(builder, *_unpacked(context, builder, signature.args, values))
            whole = context.get_constant_null(signature.return_type)
            for index, part in enumerate(parts):
                whole = builder.insert_value(whole, part, index)
            return whole

        Typing.key = key or write
        infer_global(Typing.key, types.Function(Typing))
        pairs = (_Vector, types.Number), (types.Number, _Vector), (_Vector, _Vector)
        for kinds in pairs if key else [[types.VarArg(types.Any)]]:
            lower_builtin(Typing.key, *kinds)(lower)
        vars(write)["code"] = _unpacked, _partwise, _product, _extreme  # For the cache's key.
        return write

    return register


def _unpacked(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    real = next((kind.real for kind in kinds if isinstance(kind, _Vector)), types.float32)
    given, unpacked = zip(kinds, values, strict=True), []
    for kind, value in given:
        if isinstance(kind, types.Array):
            data = context.make_array(kind)(context, builder, value).data
            unpacked.append(builder.gep(data, [next(given)[1]]))
        elif isinstance(kind, _Vector):
            unpacked.append([builder.extract_value(value, part) for part in range(kind.parts)])
        else:
            parts = [value]
            if isinstance(kind, types.Complex):
                kind, parts = (
                    kind.underlying_float,
                    [builder.extract_value(value, i) for i in (0, 1)],
                )
            unpacked.append([_spread(builder, context.cast(builder, x, kind, real)) for x in parts])
    return unpacked


def _spread(builder: Any, number: Any) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, 1)(None), number, ir.IntType(32)(0))
    return _shuffled(builder, one, one, [0] * LANES)


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(order))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """One of LLVM's own functions, of which the last argument is a vector."""
    name = f"llvm.{name}.v{LANES}{values[-1].type.element.intrinsic_name}"
    kind = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, fastmath=("fast",))


def _series(builder: Any, x: Any, coefficients: list[float]) -> Any:
    """By Horner's rule, from the highest power down."""
    value = x.type(coefficients[0])
    for coefficient in coefficients[1:]:
        value = builder.fadd(builder.fmul(value, x, flags=_FAST), x.type(coefficient), flags=_FAST)
    return value


def _widest(*kinds: Any) -> _Vector:
    vectors = [kind for kind in kinds if isinstance(kind, _Vector)]
    complex_number = any(isinstance(kind, types.Complex) for kind in kinds)
    return _Vector(vectors[0].real, max(1 + complex_number, *(one.parts for one in vectors)))


def _partwise(name: str, builder: Any, a: Parts, b: Parts) -> Parts:
    return [getattr(builder, name)(x, y, flags=_FAST) for x, y in zip(a, b, strict=True)]


def _product(builder: Any, a: Parts, b: Parts) -> Parts:
    terms = [builder.fmul(x, y, flags=_FAST) for x in a for y in b]
    if len(terms) < 4:
        return terms
    return [builder.fsub(*terms[::3], flags=_FAST), builder.fadd(*terms[1:3], flags=_FAST)]


def _extreme(name: str, builder: Any, a: Parts, b: Parts) -> Parts:
    return [_call(builder, name, a[0].type, *a, *b)]


for _key, _write in {
    operator.add: partial(_partwise, "fadd"),
    operator.iadd: partial(_partwise, "fadd"),
    operator.sub: partial(_partwise, "fsub"),
    operator.truediv: partial(_partwise, "fdiv"),
    operator.mul: _product,
    min: partial(_extreme, "minnum"),
    max: partial(_extreme, "maxnum"),
}.items():
    _primitive(_widest, _key)(_write)


@_primitive(lambda number: _Vector(types.float32, 1 + isinstance(number, types.Complex)))
def filled(builder: Any, number: Parts) -> Parts:
    """Sixteen of a number, in single precision."""
    return number


@_primitive(lambda real, imaginary: _Vector(real.real, 2))
def joined(builder: Any, real: Parts, imaginary: Parts) -> Parts:
    """Complex numbers, from their parts."""
    return real + imaginary


@_primitive(lambda array, index: _Vector(array.dtype, 1))
def load(builder: Any, start: Any) -> Parts:
    """`load(array, index)`: from that flat index of a contiguous real array on."""
    vectors = builder.bitcast(start, ir.VectorType(start.type.pointee, LANES).as_pointer())
    return [builder.load(vectors, align=4)]


@_primitive(lambda array, index: _Vector(array.dtype, 2))
def load_complex(builder: Any, start: Any) -> Parts:
    """As `load`, of sixteen real parts and the sixteen imaginary parts that follow them."""
    return load(builder, start) + load(builder, builder.gep(start, [ir.IntType(32)(LANES)]))


@_primitive(lambda array, index: _Vector(types.float32, 2))
def load_packed(builder: Any, start: Any) -> Parts:
    """As `load`, of complex numbers that have been `packed`."""
    (floats,) = load(builder, start)
    bits = builder.bitcast(floats, ir.VectorType(ir.IntType(32), LANES))
    halves = builder.and_(bits, bits.type(0xFFFF0000)), builder.shl(bits, bits.type(16))
    return [builder.bitcast(half, floats.type) for half in halves]


@_primitive(lambda array, index, value: types.none)
def store(builder: Any, start: Any, value: Parts) -> Parts:
    """`store(array, index, value)`: the inverse of either load, or into a complex array."""
    order = np.arange(len(value) * LANES)
    if isinstance(start.type.pointee, ir.LiteralStructType):
        order = order.reshape(2, -1).T.ravel()
    both = _shuffled(builder, value[0], value[-1], order.tolist())
    builder.store(both, builder.bitcast(start, both.type.as_pointer()), align=4)
    return []


@_primitive(lambda value: types.complex64)
def total(builder: Any, value: Parts) -> Parts:
    """The sum of sixteen complex numbers in single precision."""
    zero = ir.FloatType()(-0.0)
    return [_call(builder, "vector.reduce.fadd", zero.type, zero, part) for part in value]


@_primitive(lambda value: _Vector(value.real, 1))
def energy(builder: Any, value: Parts) -> Parts:
    """|value|² of complex numbers."""
    return [builder.fadd(*_partwise("fmul", builder, value, value), flags=_FAST)]


@_primitive(lambda value: _Vector(types.float32, 1))
def inverse_root(builder: Any, value: Parts) -> Parts:
    """1/√value, in single precision."""
    single = builder.fptrunc(value[0], ir.VectorType(ir.FloatType(), LANES))
    return [builder.fdiv(single.type(1.0), _call(builder, "sqrt", single.type, single))]


@_primitive(lambda turns: _Vector(types.float32, 2))
def phasor(builder: Any, turns: Parts) -> Parts:
    """exp(2πi·turns) to 5e-7, from turns in double precision: the square of a Taylor series."""
    rest = builder.fsub(turns[0], _call(builder, "rint", turns[0].type, turns[0]))
    x = builder.fptrunc(rest, ir.VectorType(ir.FloatType(), LANES))
    taylor = [(-1) ** (n // 2) * math.pi**n / math.factorial(n) for n in range(12, -1, -1)]
    cosine, sine = (_series(builder, builder.fmul(x, x), taylor[odd::2]) for odd in (0, 1))
    half = [cosine, builder.fmul(sine, x)]
    return _product(builder, half, half)


@_primitive(lambda nepers: _Vector(types.float32, 1))
def gain(builder: Any, nepers: Parts) -> Parts:
    """exp(nepers) to 1e-5 of exp(0), from double precision. It stays within exp(±20), since
    denormal numbers are slow."""
    x = builder.fptrunc(nepers[0], ir.VectorType(ir.FloatType(), LANES))
    for name, limit in ("maxnum", -20.0), ("minnum", 20.0):
        x = _call(builder, name, x.type, x, x.type(limit))
    value = _series(builder, x, [16.0**-n / math.factorial(n) for n in range(4, -1, -1)])
    for _ in range(4):
        value = builder.fmul(value, value)
    return [value]
