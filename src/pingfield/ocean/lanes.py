"""Complex numbers side by side in flat rows of a fixed length, where the compiler can use SIMD."""

import numpy as np
from numpy.typing import NDArray

from pingfield.jit import inner

LANES = 64


@inner(forceinline=True)
def get(rows: NDArray[np.float64], row: int, lane: int) -> complex:
    """A complex row is a row of real parts, then one of imaginary parts."""
    return complex(rows[2 * row * LANES + lane], rows[(2 * row + 1) * LANES + lane])


@inner(forceinline=True)
def put(rows: NDArray[np.float64], row: int, lane: int, value: complex) -> None:
    """The inverse of `get`."""
    rows[2 * row * LANES + lane], rows[(2 * row + 1) * LANES + lane] = value.real, value.imag


@inner(forceinline=True)
def padded(count: int) -> int:
    """The lanes to work on for `count` values, in whole vector registers."""
    return (count + 7) // 8 * 8


@inner(fastmath=True, forceinline=True)
def fused(a: complex, b: complex, c: complex) -> complex:
    """a b + c in four fused operations, which numba's complex product does not use."""
    return complex(
        c.real + a.real * b.real - a.imag * b.imag, c.imag + a.real * b.imag + a.imag * b.real
    )


@inner(forceinline=True)
def scaled(value: complex, factor: float) -> complex:
    """The product, which numba would form with a complex `factor`."""
    return complex(value.real * factor, value.imag * factor)
