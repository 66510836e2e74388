"""The shooting method, from the surface to the bottom, for several wavenumbers at once."""

import math

import numpy as np

from pingfield.ocean.boundaries import (
    PRESSURE_RELEASE,
    RIGID,
    SHEAR_TRAPPED,
    Boundaries,
    Taylor,
    bottom_condition,
    branch_point,
    plus_product,
)
from pingfield.ocean.mesh import POWERS, Mesh
from pingfield.ocean.profile import Complexes, Floats
from pingfield.runtime.jit import inner, kernel
from pingfield.runtime.lanes import Lanes, abs1, fma, load, sqrt, store

LANES = 8  # Wavenumbers that are shot at once.
_RESCALE = 8  # Steps. No state can overflow in so few.


def characteristic(mesh: Mesh, ends: Boundaries, w: Complexes) -> Complexes:
    """Taylor coefficients (3, len(w)) of the characteristic function, whose zeros are the modes.

    Each column carries an arbitrary positive factor, which keeps it from overflowing.
    """
    taylor = np.empty((3, len(w)), complex)
    _characteristic(mesh.transfer, mesh.centre, mesh.radius, ends, w, taylor)
    return taylor


@kernel(_nrt=False)
def _characteristic(
    transfer: Complexes,
    centre: float,
    radius: float,
    ends: Boundaries,
    ws: Complexes,
    taylor: Complexes,
) -> None:
    for start in range(0, len(ws), LANES):
        w = load(ws, (start,), LANES)
        u, zero = fma(w, w, branch_point(ends) - centre) * (1 / radius), w * 0.0
        psi, flux = surface_state(ends, zero)
        for step in range(len(transfer)):
            psi, flux = propagated(transfer, step, 0, u, psi, flux)
            if (len(transfer) - step) % _RESCALE == 1:
                psi, flux, _ = rescaled(psi, flux)
        (a, b), du = bottom_condition(ends, w), w * (2 / radius)  # From u to w.
        psi = psi[0], psi[1] * du, fma(psi[2], du * du, psi[1] * (1 / radius))
        flux = flux[0], flux[1] * du, fma(flux[2], du * du, flux[1] * (1 / radius))
        value, slope, curvature = plus_product(plus_product((zero, zero, zero), a, flux), b, psi)
        store(taylor, (0, start), value)
        store(taylor, (1, start), slope)
        store(taylor, (2, start), curvature)


@inner(_nrt=False, forceinline=True)
def surface_state(ends: Boundaries, zero: Lanes) -> tuple[Taylor, Taylor]:
    """Taylor coefficients of a ψ and a ψ′/ρ that meet the condition at the surface."""
    rigid = ends.surface == RIGID
    return (zero + 1.0 * rigid, zero, zero), (zero + (1.0 - rigid), zero, zero)


@inner(_nrt=False, forceinline=True)
def propagated(
    transfer: Complexes, step: int, upwards: int, u: Lanes, psi: Taylor, flux: Taylor
) -> tuple[Taylor, Taylor]:
    """The state's Taylor coefficients in u, one step on. Upwards, the state is (ψ, −ψ′/ρ)."""
    zero, first = u * 0.0, 3 * upwards
    top = plus_product((zero, zero, zero), entry(transfer, step, first, u), psi)
    top = plus_product(top, entry(transfer, step, 1, u), flux)
    low = plus_product((zero, zero, zero), entry(transfer, step, 2, u), psi)
    return top, plus_product(low, entry(transfer, step, 3 - first, u), flux)


@inner(_nrt=False, forceinline=True)
def entry(matrices: Complexes, which: int, number: int, u: Lanes) -> Taylor:
    """The Taylor coefficients in u of one of the four entries of a matrix."""
    f1 = f2 = u * 0.0
    f0 = f1 + matrices[which, number, POWERS - 1]
    for n in range(POWERS - 2, -1, -1):
        term = matrices[which, number, n]
        f0, f1, f2 = fma(f0, u, term), fma(f1, u, f0), fma(f2, u, f1)
    return f0, f1, f2


@inner(_nrt=False, forceinline=True)
def rescaled(psi: Taylor, flux: Taylor) -> tuple[Taylor, Taylor, Lanes]:
    """The state at a size of 1, and the factor that took it there."""
    (p0, p1, p2), (f0, f1, f2) = psi, flux
    scale = 1.0 / (abs1(p0) + abs1(f0) + 1e-100)
    return (p0 * scale, p1 * scale, p2 * scale), (f0 * scale, f1 * scale, f2 * scale), scale


def lossless_guesses(
    mesh: Mesh, ends: Boundaries, low: float, high: float, most: int
) -> tuple[int, Floats]:
    """Without loss, how many modes have k² from `low` to `high`, and roughly, by bisection, where.

    If there are more than `most`, they are only counted.
    """
    counts, disc = np.zeros(2), (mesh.transfer, mesh.centre, mesh.radius, ends)
    _bisect(*disc, np.array((low, high)), counts, 0.0, 1)
    last, first = counts.tolist()
    counted = max(int(last - first), 0)
    squared = np.empty(counted if counted <= most else 0)
    squared.fill((low + high) / 2)
    rounds = math.ceil(math.log2(15 * counted**2 + 1))  # The first modes are 1/counted² apart.
    _bisect(*disc, squared, np.arange(first, first + len(squared)), (high - low) / 2, rounds)
    return counted, squared


@kernel(_nrt=False)
def _bisect(
    transfer: Complexes,
    centre: float,
    radius: float,
    ends: Boundaries,
    squared: Floats,
    counts: Floats,
    reach: float,
    rounds: int,
) -> None:
    """Move each k², by up to `reach`, to where the number of modes above it passes its count.

    `counts` is left with the last numbers seen. They are Sturm counts: a mode for each zero of ψ,
    and one if ψ has passed the bottom's condition.
    """
    for start in range(0, len(squared), LANES):
        middle, wanted = load(squared, (start,), LANES), load(counts, (start,), LANES)
        count, move = wanted, reach
        for _ in range(rounds):
            u = (middle - centre) * (1 / radius)
            count = zero = u * 0.0
            psi = zero + 1.0 * (ends.surface == RIGID)
            flux = 1.0 - psi
            for step in range(len(transfer)):
                a = b = c = d = zero
                for n in range(POWERS - 3, -1, -1):  # A guess can do without the last terms.
                    a = fma(a, u, transfer[step, 0, n].real)
                    b = fma(b, u, transfer[step, 1, n].real)
                    c = fma(c, u, transfer[step, 2, n].real)
                    d = fma(d, u, transfer[step, 3, n].real)
                below, flux = fma(a, psi, b * flux), fma(c, psi, d * flux)
                count, psi = count + abs1(1.0 * (zero > below) - (zero > psi)), below
                if step % _RESCALE == 0:
                    scale = 1.0 / (abs1(psi) + abs1(flux) + 1e-100)
                    psi, flux = psi * scale, flux * scale
            if ends.bottom != PRESSURE_RELEASE:
                of_flux, of_psi = bottom_condition(
                    ends, sqrt(middle - (branch_point(ends).real + 0j))
                )
                count = count + (zero > psi * (flux + of_psi[0] / of_flux[0] * psi))
                if ends.bottom == SHEAR_TRAPPED:  # The Rayleigh wave.
                    count = count + (of_flux[0] > zero)
            middle, move = fma((count > wanted) - 0.5, move, middle), move / 2
        store(squared, (start,), middle)
        store(counts, (start,), count)
