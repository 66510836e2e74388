"""The conditions at the surface and at the last interface, and the unknown that makes them smooth.

A half-space brings in the vertical wavenumber w = √(k² − branch), whose branch point a mode
approaches at cut-off. As functions of w the conditions have no singularity there, so w is the
unknown throughout. Over a rigid or pressure-release bottom the branch point is 0 and w is k.
"""

from typing import NamedTuple

import numpy as np

from pingfield.jit import inner

RIGID, PRESSURE_RELEASE, FLUID, SHEAR_RADIATES, SHEAR_TRAPPED = range(5)

Jet = tuple[complex, complex, complex]
"""A value with its first and second derivatives."""


class Boundaries(NamedTuple):
    """The kind of each boundary, and the half-space's density and squared wavenumbers."""

    surface: int
    bottom: int
    density: float = 1.0
    compressional: complex = 0j
    shear: complex = 0j


@inner
def branch(ends: Boundaries) -> complex:
    """The value of k² at which w is zero."""
    return ends.shear if ends.bottom == SHEAR_TRAPPED else ends.compressional


@inner
def surface_state(ends: Boundaries) -> tuple[float, float]:
    """A state (ψ, ψ′/ρ) that meets the condition at the surface."""
    return (1.0, 0.0) if ends.surface == RIGID else (0.0, 1.0)


@inner
def bottom_condition(ends: Boundaries, w: complex) -> tuple[Jet, Jet]:
    """Jets in w of a and b, where a ψ′/ρ + b ψ = 0 at the last interface."""
    zero, one = (0j, 0j, 0j), (1 + 0j, 0j, 0j)
    if ends.bottom == RIGID:
        return one, zero
    if ends.bottom == PRESSURE_RELEASE:
        return zero, one
    own, per_density = (w, 1 + 0j, 0j), 1 / ends.density
    if ends.bottom == FLUID:
        return one, combine(per_density, own, 0.0, zero)

    squared = (w * w + branch(ends), 2 * w, 2 + 0j)
    if ends.bottom == SHEAR_TRAPPED:
        root = np.sqrt(squared[0] - ends.compressional)
    else:
        root = 1j * np.sqrt(ends.shear - squared[0])
    slope = divide(w, root)
    other = (root, slope, divide(1 - slope * slope, root))
    # Rayleigh's function, (2k² − k_s²)² − 4 k² γ_p γ_s, over k_s⁴.
    per_shear = (divide(1 + 0j, ends.shear), 0j, 0j)
    ratio = multiply(squared, per_shear)
    first = combine(2.0, ratio, -1.0, one)
    second = multiply(ratio, multiply(per_shear, multiply(own, other)))
    rayleigh = combine(1.0, multiply(first, first), -4.0, second)
    return rayleigh, combine(per_density, other if ends.bottom == SHEAR_TRAPPED else own, 0.0, zero)


@inner
def multiply(f: Jet, g: Jet) -> Jet:
    """The jet of f g."""
    return f[0] * g[0], f[1] * g[0] + f[0] * g[1], f[2] * g[0] + 2 * f[1] * g[1] + f[0] * g[2]


@inner
def combine(a: float, f: Jet, b: float, g: Jet) -> Jet:
    """The jet of a f + b g."""
    return a * f[0] + b * g[0], a * f[1] + b * g[1], a * f[2] + b * g[2]


@inner
def divide(a: complex, b: complex) -> complex:
    """a / b, but NaN where b is zero: numba's complex division raises."""
    return a * b.conjugate() * (1 / (b.real * b.real + b.imag * b.imag))
