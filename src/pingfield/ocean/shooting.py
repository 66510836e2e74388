"""Shooting from the surface to the bottom, for many wavenumbers side by side."""

import numpy as np
from numpy.typing import NDArray

from pingfield.jit import kernel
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
from pingfield.ocean.mesh import POWERS, Complexes, Mesh

_LANES = 64  # Wavenumbers shot together. Rows of a fixed length let the compiler use SIMD.


@kernel
def mesh_variable(mesh: Mesh, ends: Boundaries, w: complex) -> complex:
    """The u of the mesh's polynomials."""
    return (w * w + branch(ends) - mesh.centre) * (1 / mesh.radius)


@kernel
def characteristic(mesh: Mesh, ends: Boundaries, w: Complexes) -> Complexes:
    """The function of w that vanishes at the modes, and two derivatives: (3, len(w)).

    Each column carries an arbitrary positive factor, which keeps it from overflowing.
    """
    jets = np.empty((3, len(w)), np.complex128)
    lanes = np.zeros(14 * _LANES)
    for start in range(0, len(w), _LANES):
        block = w[start : start + _LANES]
        lanes[:] = 0
        for lane in range(len(block)):
            _put(lanes, 6, lane, mesh_variable(mesh, ends, block[lane]))
            lanes[lane], lanes[6 * _LANES + lane] = surface_state(ends)  # Rows 0 and 3.
        for step in range(len(mesh.transfer)):
            _advance(mesh.transfer[step].ravel(), lanes, (len(block) + 7) // 8 * 8)
        for lane in range(len(block)):
            a, b = bottom_condition(ends, block[lane])
            psi = _jet_in_w(lanes, 0, lane, block[lane], mesh.radius)
            flux = _jet_in_w(lanes, 3, lane, block[lane], mesh.radius)
            jet = combine(1.0, multiply(a, flux), 1.0, multiply(b, psi))
            jets[0, start + lane], jets[1, start + lane], jets[2, start + lane] = jet
    return jets


@kernel(fastmath=True)
def _advance(matrix: Complexes, lanes: NDArray[np.float64], count: int) -> None:
    """One step. Rows 0-2 hold ψ's Taylor coefficients in u, rows 3-5 those of ψ′/ρ, row 6 u."""
    for lane in range(count):
        u = _get(lanes, 6, lane)
        psi = _get(lanes, 0, lane), _get(lanes, 1, lane), _get(lanes, 2, lane)
        flux = _get(lanes, 3, lane), _get(lanes, 4, lane), _get(lanes, 5, lane)
        a0, a1, a2 = _entry_times(matrix, 0, u, psi)
        b0, b1, b2 = _entry_times(matrix, 1, u, flux)
        c0, c1, c2 = _entry_times(matrix, 2, u, psi)
        d0, d1, d2 = _entry_times(matrix, 3, u, flux)
        top, low = a0 + b0, c0 + d0
        scale = 1 / (abs(top.real) + abs(top.imag) + abs(low.real) + abs(low.imag) + 1e-100)
        _put(lanes, 0, lane, top * scale)
        _put(lanes, 1, lane, (a1 + b1) * scale)
        _put(lanes, 2, lane, (a2 + b2) * scale)
        _put(lanes, 3, lane, low * scale)
        _put(lanes, 4, lane, (c1 + d1) * scale)
        _put(lanes, 5, lane, (c2 + d2) * scale)


@kernel(fastmath=True, forceinline=True)
def _entry_times(matrix: Complexes, entry: int, u: complex, g: Jet) -> Jet:
    """Taylor coefficients in u of a matrix entry times `g`."""
    f0, f1, f2 = matrix[entry * POWERS + POWERS - 1], 0j, 0j
    for d in range(POWERS - 2, -1, -1):
        f0, f1, f2 = f0 * u + matrix[entry * POWERS + d], f1 * u + f0, f2 * u + f1
    return f0 * g[0], f1 * g[0] + f0 * g[1], f2 * g[0] + f1 * g[1] + f0 * g[2]


@kernel(forceinline=True)
def _get(lanes: NDArray[np.float64], row: int, lane: int) -> complex:
    """A complex row is a row of real parts, then one of imaginary parts."""
    return complex(lanes[2 * row * _LANES + lane], lanes[(2 * row + 1) * _LANES + lane])


@kernel(forceinline=True)
def _put(lanes: NDArray[np.float64], row: int, lane: int, value: complex) -> None:
    lanes[2 * row * _LANES + lane], lanes[(2 * row + 1) * _LANES + lane] = value.real, value.imag


@kernel
def _jet_in_w(lanes: NDArray[np.float64], row: int, lane: int, w: complex, radius: float) -> Jet:
    first = _get(lanes, row + 1, lane) * (2 / radius)
    second = _get(lanes, row + 2, lane) * (8 / (radius * radius))
    return _get(lanes, row, lane), first * w, first + second * w * w


def lossless_count(mesh: Mesh, ends: Boundaries, low: float, high: float) -> tuple[int, int]:
    """Without loss, how many modes have k² above `high`, and how many from `low` to `high`."""
    above_low, above_high = _modes_above(mesh, ends, np.array([low, high])).tolist()
    return above_high, max(above_low - above_high, 0)


@kernel
def lossless_guesses(
    mesh: Mesh, ends: Boundaries, low: float, high: float, first: int, total: int
) -> NDArray[np.float64]:
    """Roughly, k² of the modes that `lossless_count` counted, each found by bisection."""
    middle, reach = np.empty(total), (high - low) / 2
    for mode in range(total):
        middle[mode] = low + reach
    while reach * 30 * total * total > high - low:  # The first modes are 1/total² apart.
        reach /= 2
        counts = _modes_above(mesh, ends, middle)
        for mode in range(total):
            middle[mode] += reach if counts[mode] > first + mode else -reach
    return middle


@kernel
def _modes_above(mesh: Mesh, ends: Boundaries, squared: NDArray[np.float64]) -> NDArray[np.int64]:
    """Sturm's count: a mode for each zero of ψ, and one if ψ has passed the bottom's condition."""
    counts = np.empty(len(squared), np.int64)
    lanes = np.zeros(4 * _LANES)
    for start in range(0, len(squared), _LANES):
        block = squared[start : start + _LANES]
        for lane in range(len(block)):
            lanes[lane], lanes[_LANES + lane] = surface_state(ends)
            lanes[2 * _LANES + lane] = (block[lane] - mesh.centre) / mesh.radius
            lanes[3 * _LANES + lane] = 0
        for step in range(len(mesh.transfer)):
            _advance_real(mesh.transfer[step].ravel(), lanes, (len(block) + 7) // 8 * 8)
        for lane in range(len(block)):
            count = int(lanes[3 * _LANES + lane])
            if ends.bottom != PRESSURE_RELEASE:
                a, b = bottom_condition(ends, np.sqrt(block[lane] - branch(ends).real + 0j))
                psi, flux = lanes[lane], lanes[_LANES + lane]
                count += (psi * (a[0] * flux + b[0] * psi) * a[0].conjugate()).real < 0
                count += ends.bottom == SHEAR_TRAPPED and a[0].real > 0  # The Rayleigh wave.
            counts[start + lane] = count
    return counts


@kernel(fastmath=True)
def _advance_real(matrix: Complexes, lanes: NDArray[np.float64], count: int) -> None:
    """One step. The rows hold ψ, ψ′/ρ, u, and the zeros of ψ so far."""
    for lane in range(count):
        psi, flux, u = lanes[lane], lanes[_LANES + lane], lanes[2 * _LANES + lane]
        a = b = c = d = 0.0
        for n in range(POWERS - 3, -1, -1):  # A guess can do without the last terms.
            a, b = a * u + matrix[n].real, b * u + matrix[POWERS + n].real
            c, d = c * u + matrix[2 * POWERS + n].real, d * u + matrix[3 * POWERS + n].real
        top, low = a * psi + b * flux, c * psi + d * flux
        scale = 1 / (abs(top) + abs(low) + 1e-100)
        lanes[lane], lanes[_LANES + lane] = top * scale, low * scale
        lanes[3 * _LANES + lane] += (top < 0) != (psi < 0)
