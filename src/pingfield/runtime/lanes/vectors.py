"""The numba type of lanes, their arithmetic, and how an operation on them becomes LLVM code."""

import operator
from collections.abc import Callable
from itertools import product, zip_longest
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Parts = list[Any]
"""An LLVM vector of real parts, and perhaps one of imaginary parts."""
INDEX = ir.IntType(32)
_CODE: list[Callable[..., Any]] = []  # Of every operation, for the key of a kernel's cache.


class Vector(types.Type):
    """`width` numbers, each of one or two `parts` of the type `real`."""

    def __init__(self, real: Any, width: int, parts: int) -> None:
        self.real, self.width, self.parts = real, width, parts
        super().__init__(f"Vector({real}, {width}, {parts})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        part = ir.VectorType(manager.lookup(kind.real).get_value_type(), kind.width)
        super().__init__(manager, kind, ir.ArrayType(part, kind.parts))


def result_type(*kinds: Any, parts: int = 0, real: Any = None) -> Vector | None:
    """The type of the lanes among `kinds`, complex if any of them is, but for what is stated."""
    like = next((kind for kind in kinds if isinstance(kind, Vector)), None)
    return like and Vector(real or like.real, like.width, parts or max(map(parts_of, kinds)))


def compiled(emit: Any, returns: Any = result_type, patterns: Any = None) -> Any:
    """In kernels, `emit` stands for a function, and `returns` gives its type from those given.

    `emit` gets a builder, one `_place` for an array and its index, and `Parts` for all else.
    """

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, result = signature.args, signature.return_type
        like = next(kind for kind in (*kinds, result) if isinstance(kind, Vector))
        given, places = list(zip(kinds, values, strict=True)), []
        if isinstance(kinds[0], types.Array):
            places = [_place(context, builder, like.width, *given.pop(0), *given.pop(0))]
        made = emit(builder, *places, *(_parts(context, builder, like, *pair) for pair in given))
        if isinstance(result, types.Complex):
            return cgutils.make_anonymous_struct(builder, made)
        return cgutils.pack_array(builder, made) if isinstance(result, Vector) else made

    def register(function: Any) -> Any:
        class Typing(AbstractTemplate):
            key, prefer_literal = function, not patterns  # A width is part of the type.

            def generic(self, kinds: Any, _: Any) -> Any:
                return (result := returns(*kinds)) and result(*kinds)

        infer_global(function, types.Function(Typing))
        for pattern in patterns or [[types.VarArg(types.Any)]]:
            lower_builtin(function, *pattern)(lower)
        _CODE.extend((lower, returns))
        getattr(function, "__dict__", {})["code"] = _CODE
        return function

    return register


def _parts(context: Any, builder: Any, like: Vector, kind: Any, value: Any) -> Parts:
    if isinstance(kind, Vector):
        return cgutils.unpack_tuple(builder, value)
    parts = cgutils.unpack_tuple(builder, value) if isinstance(kind, types.Complex) else [value]
    numbers = (context.cast(builder, part, real_of(kind), like.real) for part in parts)
    return [_splat(builder, number, like.width) for number in numbers]


def _place(
    context: Any, builder: Any, width: int, kind: Any, array: Any, index_kind: Any, index: Any
) -> tuple[Any, Any, int]:
    """An element's address, which lanes from there on may be touched, and its number of parts."""
    fields, parts = context.make_array(kind)(context, builder, array), parts_of(kind.dtype)
    if isinstance(index_kind, types.Integer):
        return builder.gep(fields.data, [index]), ir.VectorType(ir.IntType(1), width)(1), parts
    index, shape = (cgutils.unpack_tuple(builder, each) for each in (index, fields.shape))
    start = cgutils.get_item_pointer2(context, builder, fields.data, shape, None, "C", index)
    left = _splat(builder, builder.sub(shape[-1], index[-1]), width)
    return start, builder.icmp_signed("<", left.type(list(range(width))), left), parts


def _splat(builder: Any, value: Any, width: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INDEX(0))
    return shuffled(builder, one, one, [0] * width)


def parts_of(kind: Any) -> int:
    """2 for a complex number or complex lanes, else 1."""
    return getattr(kind, "parts", 1 + isinstance(kind, types.Complex))


def real_of(kind: Any) -> Any:
    """The type of a number's parts."""
    return getattr(kind, "underlying_float", kind)


def shuffled(builder: Any, first: Any, second: Any, order: Any) -> Any:
    """`np.r_[first, second][order]`."""
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(order))(list(order)))


def call(builder: Any, name: str, *values: Any, result: Any = None, fast: bool = False) -> Any:
    """One of LLVM's intrinsic functions, for the last vector of floats among `values`."""
    vectors = (value.type for value in values[::-1] if isinstance(value.type, ir.VectorType))
    vector = next(kind for kind in vectors if not isinstance(kind.element, ir.IntType))
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result or vector, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name + ".p0" * ("mask" in name))
    return builder.call(function, values, fastmath=("fast",) * fast)


def add(builder: Any, a: Parts, b: Parts) -> Parts:
    """a + b."""
    return [builder.fadd(x, y) if x and y else x or y for x, y in zip_longest(a, b)]


def _subtract(builder: Any, a: Parts, b: Parts) -> Parts:
    pairs = zip_longest(a, b)
    return [builder.fsub(x, y) if x and y else x or builder.fneg(y) for x, y in pairs]


def multiply(builder: Any, a: Parts, b: Parts, plus: Any = ()) -> Parts:
    """a b + `plus`."""
    sums = dict(enumerate(plus))
    for (i, x), (j, y) in product(enumerate(a), enumerate(b)):
        x, so_far = builder.fneg(x) if i and j else x, sums.get(i ^ j)
        sums[i ^ j] = call(builder, "fmuladd", x, y, so_far) if so_far else builder.fmul(x, y)
    return list(sums.values())


def _divide(builder: Any, a: Parts, b: Parts) -> Parts:
    if len(b) > 1:
        conjugate = [b[0], builder.fneg(b[1])]
        a, b = multiply(builder, a, conjugate), multiply(builder, b, conjugate)
    return [builder.fdiv(part, b[0]) for part in a]


def _greater(builder: Any, a: Parts, b: Parts) -> Parts:
    return [builder.uitofp(builder.fcmp_ordered(">", a[0], b[0]), a[0].type)]


_PAIRS = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
compiled(add, result_type, _PAIRS)(operator.add)
compiled(add, result_type, _PAIRS)(operator.iadd)
compiled(_subtract, result_type, _PAIRS)(operator.sub)
compiled(multiply, result_type, _PAIRS)(operator.mul)
compiled(_divide, result_type, _PAIRS)(operator.truediv)
compiled(_greater, lambda *kinds: result_type(*kinds, parts=1), _PAIRS)(operator.gt)
