"""The depth-separated wave equation ψ″ = (k² − ω²/c²) ψ, solved for all k on each mesh step.

A step's transfer (propagator) matrix carries the state (ψ, ψ′/ρ) from its top to its base. Its
entries are entire functions of k², and a step is short enough for Taylor series in depth and in k²
to give them to rounding. So there is no discretization error, and no mesh for the user to choose.

The series in depth are taken on slices, within which the profile is smooth. A step may span many
thin slices, as in a dense cast, which then cost nothing afterwards.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import InputError
from pingfield.ocean.column import Column
from pingfield.ocean.profile import Complexes, Floats
from pingfield.runtime.jit import inner, kernel
from pingfield.runtime.lanes import Lanes, abs1, any_above, fma, load, shifted, store

MAX_STEPS = 250_000
POWERS = 10  # Terms in k².
IDENTITY = np.eye(2, dtype=complex).reshape(4, 1) * (np.arange(POWERS) == 0)
_WIDTH = 16  # Lanes that hold a polynomial.
_ORDERS = 40  # The most terms in depth.
_STEP_RAD = 2.0  # A step's phase is at most √2 times this: under π, as Sturm's count needs.
_SLICE_CHANGE = 0.04  # The most that the sound speed changes in a slice.
_EVANESCENT_NEPERS = 30.0  # A mode that has decayed by this much is zero.


class Mesh(NamedTuple):
    """Steps in depth, good for every k² = `centre` + `radius` · u with |u| ≤ 1."""

    column: Column
    centre: float
    radius: float
    edges_m: Floats
    """(steps + 1,)"""
    transfer: Complexes
    """(steps, 4, POWERS): the matrices' entries, row by row, as polynomials in u."""

    @classmethod
    def over(
        cls, column: Column, squared: list[complex], margin: float, truncate: bool = False
    ) -> Self:
        """For a disc of k² that is `margin` times as wide as these values need.

        With `truncate`, it ends where every mode is evanescent and negligible from there down.
        """
        across = [value.real for value in squared]
        centre = float(max(across) + min(across)) / 2
        radius = float(max(margin * max([abs(x - centre) for x in squared]), 1e-6 * centre))
        pieces_m = column.profile.edges_m
        if truncate and column.squared[0, -1].real < centre - radius:
            pieces_m = _truncated(pieces_m, centre - radius - column.squared.real.max(0))
        vertical_k = np.sqrt(np.maximum.reduce(abs(column.squared - centre), initial=radius))
        phases = np.zeros(len(pieces_m))
        np.add.accumulate((pieces_m[1:] - pieces_m[:-1]) * vertical_k, out=phases[1:])
        if not (steps := (total := phases.item(-1)) / _STEP_RAD) <= MAX_STEPS:
            raise InputError(
                f"the waveguide needs {steps:.3g} steps in depth, past the limit of {MAX_STEPS}; "
                "lower the frequency or narrow the phase-speed limits"
            )
        steps, end_m = math.ceil(steps), pieces_m.item(-1)
        tops_m = np.interp(np.arange(steps) * (total / steps), phases, pieces_m)
        edges_m = np.concatenate((tops_m, [*(z for z in column.jumps_m if z < end_m), end_m]))
        edges_m.sort()
        return cls(
            column, centre, radius, edges_m, _matrices(column, centre, radius, edges_m, edges_m[1:])
        )

    def for_column(self, column: Column) -> Self:
        """The same steps at a frequency that hardly differs."""
        transfer = _matrices(column, self.centre, self.radius, self.edges_m, self.edges_m[1:])
        return self._replace(column=column, transfer=transfer)

    def down_to(self, depths_m: Floats) -> tuple[NDArray[np.int64], Complexes]:
        """The step of each rising depth, and the matrix from the top of that step to the depth."""
        steps = self.edges_m[1:-1].searchsorted(depths_m)
        bases_m = np.minimum(depths_m, self.edges_m[-1])
        return steps, _matrices(self.column, self.centre, self.radius, self.edges_m[steps], bases_m)


def _truncated(edges_m: Floats, decay_squared: Floats) -> Floats:
    """The pieces, cut off where the modes end, given the least squared decay rate in each."""
    nepers, oscillating = 0.0, (decay_squared <= 0).nonzero()[0]
    for piece in range(oscillating[-1] + 1 if len(oscillating) else 0, len(decay_squared)):
        rate = math.sqrt(decay_squared[piece])
        if (end_m := edges_m[piece] + (_EVANESCENT_NEPERS - nepers) / rate) < edges_m[piece + 1]:
            return np.minimum(edges_m, end_m)
        nepers += rate * (edges_m[piece + 1] - edges_m[piece])
    return edges_m


def _matrices(
    column: Column, centre: float, radius: float, tops_m: Floats, bases_m: Floats
) -> Complexes:
    matrices = np.empty((len(bases_m), 4, POWERS), complex)
    disc = column.omega**2, centre, radius
    _propagators(*column.profile, column.density, *disc, tops_m, bases_m, IDENTITY, matrices)
    return matrices


@kernel(_nrt=False)
def _propagators(
    edges_m: Floats,
    cubics: Complexes,
    power: int,
    density: Floats,
    omega_squared: float,
    centre: float,
    radius: float,
    tops_m: Floats,
    bases_m: Floats,
    identity: Complexes,
    matrices: Complexes,
) -> None:
    """Fill `matrices` from each of the rising `tops_m` to its base, a slice at a time."""
    for j in range(2):  # The columns.
        first, second = load(identity, (j, 0), _WIDTH), load(identity, (2 + j, 0), _WIDTH)
        psi, flux, piece, top_m, t = first, second, 0, 0.0, 0.0  # t: the depth within the piece.
        for i in range(len(bases_m)):
            if tops_m[i] != top_m:
                psi, flux, top_m = first, second, tops_m[i]
                while edges_m[piece + 1] < top_m:
                    piece += 1
                t = top_m - edges_m[piece]
            while True:
                above_m, below_m = edges_m[piece], edges_m[piece + 1]
                last = bases_m[i] <= below_m
                end = (bases_m[i] if last else below_m) - above_m
                if t < end:
                    c1, c2, c3, h = cubics[piece, 1], cubics[piece, 2], cubics[piece, 3], end - t
                    c0 = cubics[piece, 0] + t * (c1 + t * (c2 + t * c3))
                    per_c0 = divide(1 + 0j, c0)
                    c1 = (c1 + t * (2 * c2 + 3 * t * c3)) * per_c0
                    c2, c3 = (c2 + 3 * t * c3) * per_c0, c3 * per_c0
                    s1, s2, s3, t = size(c1), 2 * size(c2), 3 * size(c3), end
                    while h * (s1 + h * (s2 + h * s3)) > _SLICE_CHANGE and h > 1e-9 * end:
                        h /= 2
                        t -= h
                    hh, length = h * h, h * density[piece]
                    lead = omega_squared * hh * (per_c0 * per_c0 if power == 1 else c0)
                    changes = c1 * -h, c2 * -hh, c3 * (-h * hh)
                    psi, slope = _across_slice(
                        psi, flux * length, centre * hh, radius * hh, lead, changes, power, length
                    )
                    flux = slope * (1 / length)
                elif last:
                    break
                else:
                    piece, t = piece + 1, 0.0
            store(matrices, (i, j, 0), psi)
            store(matrices, (i, 2 + j, 0), flux)


@inner(_nrt=False)
def _across_slice(
    psi: Lanes,
    slope: Lanes,
    centre: float,
    x: float,
    lead: complex,
    changes: tuple[complex, complex, complex],
    power: int,
    length: float,
) -> tuple[Lanes, Lanes]:
    """ψ and dψ/dt at t = 1 from those at 0, where ψ″ = (centre + x u) ψ − lead · g.

    With c = 1 − Σ changes · tⁿ, g is ψ/c², or ψ c if the profile's power is −2. Its series
    comes from that of ψ by two long divisions, of which y is the first.
    """
    c1, c2, c3 = changes
    tilt, c1 = (0j, c1) if power == 1 else (-c1, 0j)
    general = tilt != 0 or c2 != 0 or c3 != 0  # A linear profile needs half the work.
    least = 1e-15 * (x if x < 1 else 1.0) * (length if length < 1 else 1.0)
    before = y1 = y2 = y3 = g1 = g2 = g3 = psi * 0.0
    term, following, psi = psi, slope, psi + slope
    for n in range(2, _ORDERS):
        dy = y1 * c1
        dg = fma(g1, c1, dy)
        if general:
            more = fma(y2, c2, fma(y3, c3, before * tilt))
            dy, dg = dy + more, fma(g2, c2, fma(g3, c3, dg + more))
            before, y2, y3, g2, g3 = term, y1, y2, g1, g2
        y1, g1 = term + dy, term + dg
        curvature = fma(dg, -lead, fma(term, centre - lead, shifted(term) * x))
        term, following = following, curvature * (1 / (n * (n - 1)))
        psi, slope = psi + following, fma(following, n, slope)
        if not any_above(abs1(term) + abs1(following), least):
            break
    return psi, slope


@inner(_nrt=False)
def size(value: complex) -> float:
    """`abs1`, of one number."""
    return abs(value.real) + abs(value.imag)


@inner(_nrt=False)
def divide(a: complex, b: complex) -> complex:
    """a / b, but NaN where b is zero: numba's complex division raises."""
    return a * b.conjugate() * (1 / (b.real * b.real + b.imag * b.imag))
