"""Shooting from the surface to the bottom, for many wavenumbers side by side."""

import numpy as np
from numpy.typing import NDArray

from pingfield.jit import inner, kernel
from pingfield.ocean.boundaries import (
    PRESSURE_RELEASE,
    SHEAR_TRAPPED,
    Boundaries,
    Jet,
    bottom_condition,
    branch,
    combine,
    multiply,
    surface_state,
)
from pingfield.ocean.lanes import LANES, fused, get, padded, put, scaled
from pingfield.ocean.mesh import POWERS, Complexes, Mesh

_ZERO = (0j, 0j, 0j)


@inner
def mesh_variable(mesh: Mesh, ends: Boundaries, w: complex) -> complex:
    """The u of the mesh's polynomials."""
    return (w * w + branch(ends) - mesh.centre) * (1 / mesh.radius)


@kernel
def characteristic(mesh: Mesh, ends: Boundaries, w: Complexes) -> Complexes:
    """The function of w that vanishes at the modes, and two derivatives: (3, len(w)).

    Each column carries an arbitrary positive factor, which keeps it from overflowing.
    """
    jets = np.empty((3, len(w)), np.complex128)
    lanes = np.empty(14 * LANES)
    for start in range(0, len(w), LANES):
        block = w[start : start + LANES]
        lanes[:] = 0
        for lane in range(len(block)):
            put(lanes, 6, lane, mesh_variable(mesh, ends, block[lane]))
            lanes[lane], lanes[6 * LANES + lane] = surface_state(ends)  # Rows 0 and 3.
        for step in range(len(mesh.transfer)):
            _advance(mesh.transfer[step].ravel(), lanes, padded(len(block)))
        for lane in range(len(block)):
            a, b = bottom_condition(ends, block[lane])
            psi = _jet_in_w(lanes, 0, lane, block[lane], mesh.radius)
            flux = _jet_in_w(lanes, 3, lane, block[lane], mesh.radius)
            jet = combine(1.0, multiply(a, flux), 1.0, multiply(b, psi))
            jets[0, start + lane], jets[1, start + lane], jets[2, start + lane] = jet
    return jets


@inner(fastmath=True)
def _advance(matrix: Complexes, lanes: NDArray[np.float64], count: int) -> None:
    """One step. Rows 0-2 hold ψ's Taylor coefficients in u, rows 3-5 those of ψ′/ρ, row 6 u."""
    for lane in range(count):
        u = get(lanes, 6, lane)
        psi = get(lanes, 0, lane), get(lanes, 1, lane), get(lanes, 2, lane)
        flux = get(lanes, 3, lane), get(lanes, 4, lane), get(lanes, 5, lane)
        top = _plus_entry_times(matrix, 0, u, psi, _plus_entry_times(matrix, 1, u, flux, _ZERO))
        low = _plus_entry_times(matrix, 2, u, psi, _plus_entry_times(matrix, 3, u, flux, _ZERO))
        size = abs(top[0].real) + abs(top[0].imag) + abs(low[0].real) + abs(low[0].imag)
        scale = 1 / (size + 1e-100)
        _put_jet(lanes, 0, lane, top, scale)
        _put_jet(lanes, 3, lane, low, scale)


@inner(fastmath=True, forceinline=True)
def _plus_entry_times(matrix: Complexes, entry: int, u: complex, g: Jet, h: Jet) -> Jet:
    """Taylor coefficients in u of a matrix entry times `g`, plus `h`."""
    f0, f1, f2 = matrix[entry * POWERS + POWERS - 1], 0j, 0j
    for d in range(POWERS - 2, -1, -1):
        f0, f1, f2 = fused(f0, u, matrix[entry * POWERS + d]), fused(f1, u, f0), fused(f2, u, f1)
    return (
        fused(f0, g[0], h[0]),
        fused(f1, g[0], fused(f0, g[1], h[1])),
        fused(f2, g[0], fused(f1, g[1], fused(f0, g[2], h[2]))),
    )


@inner(forceinline=True)
def _put_jet(lanes: NDArray[np.float64], row: int, lane: int, jet: Jet, scale: float) -> None:
    put(lanes, row, lane, scaled(jet[0], scale))
    put(lanes, row + 1, lane, scaled(jet[1], scale))
    put(lanes, row + 2, lane, scaled(jet[2], scale))


@inner
def _jet_in_w(lanes: NDArray[np.float64], row: int, lane: int, w: complex, radius: float) -> Jet:
    first = get(lanes, row + 1, lane) * (2 / radius)
    second = get(lanes, row + 2, lane) * (8 / (radius * radius))
    return get(lanes, row, lane), first * w, first + second * w * w


@kernel
def lossless_guesses(
    mesh: Mesh, ends: Boundaries, low: float, high: float, most: int
) -> tuple[int, NDArray[np.float64]]:
    """Without loss, how many modes have k² from `low` to `high`, and roughly, by bisection, where.

    If there are more than `most`, they are only counted.
    """
    limits = np.empty(2)
    limits[0], limits[1] = low, high
    counts = _modes_above(mesh, ends, limits)
    first, counted = counts[1], max(counts[0] - counts[1], 0)
    total = counted if counted <= most else 0
    middle, reach = np.empty(total), (high - low) / 2
    for mode in range(total):
        middle[mode] = low + reach
    while reach * 30 * total * total > high - low:  # The first modes are 1/total² apart.
        reach /= 2
        counts = _modes_above(mesh, ends, middle)
        for mode in range(total):
            middle[mode] += reach if counts[mode] > first + mode else -reach
    return counted, middle


@inner
def _modes_above(mesh: Mesh, ends: Boundaries, squared: NDArray[np.float64]) -> NDArray[np.int64]:
    """Sturm's count: a mode for each zero of ψ, and one if ψ has passed the bottom's condition."""
    counts = np.empty(len(squared), np.int64)
    lanes = np.empty(4 * LANES)
    lanes[:] = 0
    for start in range(0, len(squared), LANES):
        block = squared[start : start + LANES]
        for lane in range(len(block)):
            lanes[lane], lanes[LANES + lane] = surface_state(ends)
            lanes[2 * LANES + lane] = (block[lane] - mesh.centre) / mesh.radius
            lanes[3 * LANES + lane] = 0
        for step in range(len(mesh.transfer)):
            _advance_real(mesh.transfer[step].ravel(), lanes, padded(len(block)))
        for lane in range(len(block)):
            count = int(lanes[3 * LANES + lane])
            if ends.bottom != PRESSURE_RELEASE:
                a, b = bottom_condition(ends, np.sqrt(block[lane] - branch(ends).real + 0j))
                psi, flux = lanes[lane], lanes[LANES + lane]
                count += (psi * (a[0] * flux + b[0] * psi) * a[0].conjugate()).real < 0
                count += ends.bottom == SHEAR_TRAPPED and a[0].real > 0  # The Rayleigh wave.
            counts[start + lane] = count
    return counts


@inner(fastmath=True)
def _advance_real(matrix: Complexes, lanes: NDArray[np.float64], count: int) -> None:
    """One step. The rows hold ψ, ψ′/ρ, u, and the zeros of ψ so far."""
    for lane in range(count):
        psi, flux, u = lanes[lane], lanes[LANES + lane], lanes[2 * LANES + lane]
        a = b = c = d = 0.0
        for n in range(POWERS - 3, -1, -1):  # A guess can do without the last terms.
            a, b = a * u + matrix[n].real, b * u + matrix[POWERS + n].real
            c, d = c * u + matrix[2 * POWERS + n].real, d * u + matrix[3 * POWERS + n].real
        top, low = a * psi + b * flux, c * psi + d * flux
        scale = 1 / (abs(top) + abs(low) + 1e-100)
        lanes[lane], lanes[LANES + lane] = top * scale, low * scale
        lanes[3 * LANES + lane] += (top < 0) != (psi < 0)
