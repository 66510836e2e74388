"""The boundary conditions at the surface and the bottom, as analytic functions of one unknown.

A half-space brings in the vertical wavenumber w = √(k² − branch), whose branch point a mode
approaches at cut-off. As functions of w the conditions have no singularity there, so w is the
unknown throughout. Over a rigid or pressure-release bottom the branch point is 0 and w is k.
"""

from typing import NamedTuple

from pingfield.runtime.jit import inner
from pingfield.runtime.lanes import Lanes, fma, sqrt

RIGID, PRESSURE_RELEASE, FLUID, SHEAR_RADIATES, SHEAR_TRAPPED = range(5)

Taylor = tuple[Lanes, Lanes, Lanes]
"""The first three Taylor coefficients: a value, its slope, and half its second derivative."""


class Boundaries(NamedTuple):
    """The kind of each boundary, and the half-space's density and squared wavenumbers."""

    surface: int
    bottom: int
    density: float = 1.0
    compressional: complex = 0j
    shear: complex = 0j


@inner(_nrt=False)
def branch_point(ends: Boundaries) -> complex:
    """The value of k² at which w is zero."""
    return ends.shear if ends.bottom == SHEAR_TRAPPED else ends.compressional


@inner(_nrt=False)
def bottom_condition(ends: Boundaries, w: Lanes) -> tuple[Taylor, Taylor]:
    """The Taylor coefficients in w of a and b, where a ψ′/ρ + b ψ = 0 at the last interface."""
    kind, per_density, zero = ends.bottom, 1 / ends.density, w * 0.0
    nothing, one = (zero, zero, zero), (zero + 1.0, zero, zero)
    if kind == RIGID:
        return one, nothing
    if kind == PRESSURE_RELEASE:
        return nothing, one
    own = w * per_density, zero + per_density, zero
    if kind == FLUID:
        return one, own

    # The other wave's vertical wavenumber.
    squared, trapped = fma(w, w, branch_point(ends)), kind == SHEAR_TRAPPED
    other = sqrt(squared - ends.compressional) if trapped else sqrt(ends.shear - squared) * 1j
    slope = w / other
    curvature = (0.5 - slope * slope * 0.5) / other
    # Rayleigh's function over k_s⁴ is 1 + 4 k² (k² − k_s² − γ_p γ_s) / k_s⁴.
    scale = (zero + 4.0) / (ends.shear * ends.shear)
    rest = squared - ends.shear - w * other, w + w - other - w * slope, 1.0 - slope - w * curvature
    rayleigh = plus_product(one, (squared * scale, (w + w) * scale, scale), rest)
    return rayleigh, (
        other * per_density,
        slope * per_density,
        curvature * per_density,
    ) if trapped else own


@inner(_nrt=False, forceinline=True)
def plus_product(h: Taylor, f: Taylor, g: Taylor) -> Taylor:
    """The Taylor coefficients of h + f g."""
    (f0, f1, f2), (g0, g1, g2), (h0, h1, h2) = f, g, h
    return (
        fma(f0, g0, h0),
        fma(f1, g0, fma(f0, g1, h1)),
        fma(f2, g0, fma(f1, g1, fma(f0, g2, h2))),
    )
