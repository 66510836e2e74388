"""Several real or complex numbers that a kernel treats as one, in the processor's vector registers.

In a kernel, `load` gives such lanes. They take + − * / and > (which gives 1 or 0), with each other
and with plain numbers, and the functions below. Each operation becomes a few instructions at once,
so it needs no loop for the compiler to vectorize, and no function for it to compile first.

Each function's body says in NumPy what it means, and is what runs outside a kernel.
"""

import operator
from collections.abc import Callable
from itertools import product, zip_longest
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

LANES = 8

Lanes = Any
_Parts = list[Any]  # A vector of real parts, and perhaps one of imaginary parts.
_INDEX = ir.IntType(32)
_ANY = [[types.VarArg(types.Any)]]
_CODE: list[Callable[..., Any]] = []  # Of every operation, for the key of a kernel's cache.


class _Type(types.Type):
    def __init__(self, width: int, parts: int) -> None:
        self.width, self.parts = width, parts
        super().__init__(f"Lanes({width}, {parts})")


@register_model(_Type)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Type) -> None:
        vector = ir.VectorType(ir.DoubleType(), kind.width)
        super().__init__(manager, kind, ir.ArrayType(vector, kind.parts))


def _compiled(emit: Any, returns: Any, patterns: Any = _ANY) -> Any:
    """In kernels, `emit` stands for a function, and `returns` gives its type from those given."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, result = signature.args, signature.return_type
        width = next(kind.width for kind in (result, *kinds) if isinstance(kind, _Type))
        each = zip(kinds, values, strict=True)
        made = emit(builder, *(_opened(context, builder, width, *pair) for pair in each))
        return cgutils.pack_array(builder, made) if isinstance(result, _Type) else made

    def register(function: Any) -> Any:
        class Typing(AbstractTemplate):
            key, prefer_literal = function, function.__name__ == "load"

            def generic(self, kinds: Any, _: Any) -> Any:
                return (result := returns(*kinds)) and result(*kinds)

        infer_global(function, types.Function(Typing))
        for pattern in patterns:
            lower_builtin(function, *pattern)(lower)
        _CODE.extend((lower, returns))
        getattr(function, "__dict__", {})["code"] = _CODE
        return function

    return register


def _opened(context: Any, builder: Any, width: int, kind: Any, value: Any) -> Any:
    """Lanes or a number as `_Parts`, an array as its fields, and an index as a list."""
    if isinstance(kind, types.Array):
        return kind, context.make_array(kind)(context, builder, value)
    if not isinstance(kind, types.Number):
        return cgutils.unpack_tuple(builder, value)
    if isinstance(kind, types.Complex):
        return [_spread(builder, part, width) for part in cgutils.unpack_tuple(builder, value)]
    return [_spread(builder, context.cast(builder, value, kind, types.float64), width)]


def _widest(*kinds: Any, parts: int = 0) -> _Type | None:
    both = any(isinstance(kind, types.Complex) or getattr(kind, "parts", 1) > 1 for kind in kinds)
    return next((_Type(k.width, parts or 1 + both) for k in kinds if isinstance(k, _Type)), None)


def _real(*kinds: Any) -> _Type | None:
    return _widest(*kinds, parts=1)


def _shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(order))(list(order)))


def _spread(builder: Any, value: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _shuffled(builder, one, one, [0] * width)


def _call(builder: Any, name: str, *values: Any, result: Any = None) -> Any:
    """One of LLVM's intrinsic functions, whose name gets the width of the first vector for {}."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    kind = ir.FunctionType(result or vector, [value.type for value in values])
    name = "llvm." + name.format(f"v{vector.count}f64")
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _sum(builder: Any, a: _Parts, b: _Parts) -> _Parts:
    return [builder.fadd(x, y) if x and y else x or y for x, y in zip_longest(a, b)]


def _difference(builder: Any, a: _Parts, b: _Parts) -> _Parts:
    return _sum(builder, a, [builder.fneg(part) for part in b])


def _product(builder: Any, a: _Parts, b: _Parts, plus: Any = ()) -> _Parts:
    sums = dict(enumerate(plus))
    for (i, x), (j, y) in product(enumerate(a), enumerate(b)):
        x, so_far = builder.fneg(x) if i and j else x, sums.get(i ^ j)
        sums[i ^ j] = _call(builder, "fmuladd.{}", x, y, so_far) if so_far else builder.fmul(x, y)
    return list(sums.values())


def _quotient(builder: Any, a: _Parts, b: _Parts) -> _Parts:
    if len(b) > 1:
        conjugate = [b[0], builder.fneg(b[1])]
        a, b = _product(builder, a, conjugate), _product(builder, b, conjugate)
    return [builder.fdiv(part, b[0]) for part in a]


def _greater(builder: Any, a: _Parts, b: _Parts) -> _Parts:
    """Of the real parts."""
    return [builder.uitofp(builder.fcmp_ordered(">", a[0], b[0]), a[0].type)]


def _chosen(builder: Any, mask: _Parts, a: _Parts, b: _Parts) -> _Parts:
    zero = mask[0].type(None)
    chosen = builder.fcmp_ordered("!=", mask[0], zero)
    return [builder.select(chosen, x, y) for x, y in zip_longest(a, b, fillvalue=zero)]


def _magnitude(builder: Any, value: _Parts) -> _Parts:
    sizes = [_call(builder, "fabs.{}", part) for part in value]
    return _sum(builder, sizes[:1], sizes[1:])


def _root(builder: Any, value: _Parts) -> _Parts:
    x, y = value
    (size,) = _product(builder, [x], [x], [builder.fmul(y, y)])
    size = builder.fadd(_call(builder, "sqrt.{}", size), _call(builder, "fabs.{}", x))
    large = _call(builder, "sqrt.{}", builder.fmul(builder.fadd(size, x.type(1e-300)), x.type(0.5)))
    small = builder.fdiv(y, builder.fadd(large, large))
    left = [_call(builder, "fabs.{}", small), _call(builder, "copysign.{}", large, y)]
    return _chosen(builder, _greater(builder, [x.type(None)], [x]), left, [large, small])


def _any_above(builder: Any, value: _Parts, limit: _Parts) -> Any:
    above = builder.fcmp_ordered(">", value[0], limit[0])
    bits = builder.bitcast(above, ir.IntType(above.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _raised(builder: Any, value: _Parts) -> _Parts:
    order = [width := value[0].type.count, *range(width - 1)]
    return [_shuffled(builder, part, part.type(None), order) for part in value]


def _place(builder: Any, array: Any, index: Any, width: int) -> tuple[Any, Any, Any]:
    """For a masked load or store: the address, its alignment, and which floats are in the row."""
    kind, fields = array
    parts = 1 + isinstance(kind.dtype, types.Complex)
    shape, strides = (cgutils.unpack_tuple(builder, x) for x in (fields.shape, fields.strides))
    start = cgutils.get_item_pointer2(None, builder, fields.data, shape, strides, "C", index)
    left = _spread(builder, builder.sub(shape[-1], index[-1]), width * parts)
    inside = builder.icmp_signed("<", left.type([n // parts for n in range(width * parts)]), left)
    vector = ir.VectorType(ir.DoubleType(), width * parts)
    return builder.bitcast(start, vector.as_pointer()), _INDEX(8), inside


def _loaded(builder: Any, array: Any, index: Any, width_given: _Parts) -> _Parts:
    width = width_given[0].type.count
    place = _place(builder, array, index, width)
    vector = ir.VectorType(ir.DoubleType(), floats := place[2].type.count)
    flat = _call(builder, "masked.load.{}.p0", *place, vector(None), result=vector)
    parts = floats // width
    return [_shuffled(builder, flat, flat, range(part, floats, parts)) for part in range(parts)]


def _stored(builder: Any, array: Any, index: Any, value: _Parts) -> Any:
    width = value[0].type.count
    place = _place(builder, array, index, width)
    parts, imaginary = place[2].type.count // width, (*value, value[0].type(None))[1]
    order = [lane + part * width for lane in range(width) for part in range(parts)]
    flat = _shuffled(builder, value[0], imaginary, order)
    _call(builder, "masked.store.{}.p0", flat, *place, result=ir.VoidType())


def _type_loaded(array: Any, _: Any, width: Any) -> _Type | None:
    if array.layout == "C" and array.dtype in (types.float64, types.complex128):
        return _Type(width.literal_value, 1 + (array.dtype == types.complex128))
    return None


_PAIRS = (_Type, _Type), (_Type, types.Number), (types.Number, _Type)
_compiled(_sum, _widest, _PAIRS)(operator.add)
_compiled(_difference, _widest, _PAIRS)(operator.sub)
_compiled(_product, _widest, _PAIRS)(operator.mul)
_compiled(_quotient, _widest, _PAIRS)(operator.truediv)
_compiled(_greater, _real, _PAIRS)(operator.gt)


@_compiled(_loaded, _type_loaded)
def load(array: Any, index: tuple[int, ...], width: int) -> Lanes:
    """`width` values along the last axis, from `index` on. Past the axis's end they are zero.

    The width is a constant, and a power of two: any other is many times slower.
    """
    return np.append(array[index[:-1]][index[-1] :], np.zeros(width))[:width]


@_compiled(_stored, lambda array, *_: types.none if array.layout == "C" else None)
def store(array: Any, index: tuple[int, ...], value: Lanes) -> None:
    """The inverse of `load`."""
    row = array[index[:-1]][index[-1] :][: len(value)]
    row[:] = value[: len(row)]


@_compiled(_product, _widest)
def fused(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """a b + c, in the fewest instructions."""
    return a * b + c


@_compiled(_chosen, _widest)
def where(mask: Lanes, a: Lanes, b: Lanes) -> Lanes:
    """`a` where `mask` is not zero, and elsewhere `b`."""
    return np.where(mask, a, b)


@_compiled(_magnitude, _real)
def magnitude(value: Lanes) -> Lanes:
    """Within √2 of the absolute value, and much quicker."""
    return abs(value.real) + abs(value.imag)


@_compiled(_root, _widest)
def root(value: Lanes) -> Lanes:
    """The square root of complex lanes."""
    return np.sqrt(value)


@_compiled(_any_above, lambda *_: types.boolean)
def any_above(value: Lanes, limit: float) -> bool:
    """Whether any of these real lanes exceeds `limit`."""
    return bool((value > limit).any())


@_compiled(_raised, _widest)
def raised(value: Lanes) -> Lanes:
    """The lanes, read as a polynomial with its constant first, times its variable."""
    return np.append(0, value[:-1])
