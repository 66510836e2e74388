"""The depth equation ψ″ = (k² − ω²/c²) ψ, solved once for all k on each step of a mesh.

A step's transfer matrix carries the state (ψ, ψ′/ρ) from its top to its base. Its entries are
entire functions of k², and a step is short enough for Taylor series in depth and in k² to give them
to rounding. So there is no discretization error, and no mesh for the user to choose.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import InputError
from pingfield.jit import kernel
from pingfield.ocean.profile import Profile

Complexes = NDArray[np.complex128]

MAX_STEPS = 250_000
POWERS = 10  # Terms in k².
_ORDERS = 32  # The most terms in depth.
_STEP_RAD = 2.0  # A step's phase is at most √2 times this: under π, as Sturm's count needs.
_STEP_CHANGE = 0.04  # The most that the sound speed changes in a step.


class Mesh(NamedTuple):
    """Steps in depth, good for every k² = `centre` + `radius` · u with |u| ≤ 1."""

    edges_m: NDArray[np.float64]
    """(steps + 1,)"""
    density: NDArray[np.float64]
    """(steps,)"""
    cubics: Complexes
    """(steps, 4): (c/ω) ** `power` as a cubic in the fraction of the step."""
    power: int
    centre: float
    radius: float
    transfer: Complexes
    """(steps, 4, POWERS): the matrices' entries, row by row, as polynomials in u."""


def build_mesh(
    profile: Profile, density: NDArray[np.float64], omega: float, centre: float, radius: float
) -> Mesh:
    """Divide each piece of `profile`, whose densities are `density`, into equal steps."""
    speeds = profile.samples()
    thickness = profile.edges_m[1:] - profile.edges_m[:-1]
    cubics = profile.cubics * thickness[:, None] ** np.arange(4) / omega**profile.power
    reach = np.maximum(abs((omega / speeds) ** 2 - centre).max(0), radius)
    change = abs(cubics) @ np.arange(4.0) / (abs(speeds / omega) ** profile.power).min(0)
    counts = np.ceil(np.maximum(thickness * reach**0.5 / _STEP_RAD, change / _STEP_CHANGE))
    if not counts.sum() <= MAX_STEPS:
        raise InputError(
            f"the waveguide is too many wavelengths deep ({counts.sum():.3g} steps; the limit is "
            f"{MAX_STEPS}); lower the frequency or narrow the phase-speed limits"
        )
    counts = counts.astype(np.int64)
    steps = counts.sum()
    mesh = Mesh(
        np.empty(steps + 1),
        density.repeat(counts),
        np.empty((steps, 4), complex),
        profile.power,
        centre,
        radius,
        np.empty((steps, 4, POWERS), complex),
    )
    _fill(mesh, profile.edges_m, cubics, counts)
    return mesh


@kernel
def _fill(mesh: Mesh, edges_m: NDArray[np.float64], cubics: Complexes, counts: NDArray) -> None:
    """Cut each piece's cubic into `counts` steps, then sum each step's series at its base."""
    step = 0
    for piece in range(len(counts)):
        c0, c1, c2, c3 = cubics[piece, 0], cubics[piece, 1], cubics[piece, 2], cubics[piece, 3]
        width = 1 / counts[piece]
        for part in range(counts[piece]):
            t = part * width
            mesh.edges_m[step] = edges_m[piece] + t * (edges_m[piece + 1] - edges_m[piece])
            mesh.cubics[step, 0] = c0 + t * (c1 + t * (c2 + t * c3))
            mesh.cubics[step, 1] = width * (c1 + t * (2 * c2 + 3 * t * c3))
            mesh.cubics[step, 2] = width * width * (c2 + 3 * t * c3)
            mesh.cubics[step, 3] = width * width * width * c3
            step += 1
    mesh.edges_m[step] = edges_m[-1]

    series = empty_series()
    for step in range(len(mesh.density)):
        orders = expand(mesh, step, series)
        scale = (mesh.edges_m[step + 1] - mesh.edges_m[step]) * mesh.density[step]
        for term in range(2 * POWERS):
            value = slope = 0j
            for n in range(orders - 1, -1, -1):
                value += series[n, term]
                slope += n * series[n, term]
            mesh.transfer[step, term % 2, term // 2] = value
            mesh.transfer[step, 2 + term % 2, term // 2] = slope * (1 / scale)


@kernel
def empty_series() -> Complexes:
    """Room for `expand`. Its last column is for the series of the equation's coefficient."""
    return np.empty((_ORDERS, 2 * POWERS + 1), np.complex128)


@kernel(fastmath={"contract"})
def expand(mesh: Mesh, step: int, series: Complexes) -> int:
    """Fill in ψ on one step as a Taylor series, and return how many orders matter.

    `series[n, 2 d + s]` multiplies tⁿ uᵈ, where t is the fraction of the step, in the solution that
    starts from the state (1, 0) for s = 0 and from (0, 1) for s = 1.
    """
    height = mesh.edges_m[step + 1] - mesh.edges_m[step]
    q = series[:, -1]
    terms = _expand_coefficient(mesh, step, height, q)
    x = mesh.radius * height * height
    scale = height * mesh.density[step]
    series[:, :-1] = 0
    series[0, 0], series[1, 1] = 1, scale
    negligible, quiet = 1e-15 * min(x, 1.0), 0
    for n in range(2, _ORDERS):
        size, factor = 0.0, 1 / (n * (n - 1))
        for d in range(min(n // 2 + 1, POWERS)):
            first = x * series[n - 2, 2 * d - 2] if d else 0j
            second = x * series[n - 2, 2 * d - 1] if d else 0j
            for j in range(min(terms, n - 1 - 2 * d)):
                first += q[j] * series[n - 2 - j, 2 * d]
                second += q[j] * series[n - 2 - j, 2 * d + 1]
            series[n, 2 * d], series[n, 2 * d + 1] = first * factor, second * factor
            size += magnitude(first) + magnitude(second) / scale
        quiet = quiet + 1 if size * factor < negligible else 0
        if quiet == 2 and n > terms:
            return n
    return _ORDERS


@kernel
def _expand_coefficient(mesh: Mesh, step: int, height: float, q: Complexes) -> int:
    """Fill `q` with the series of (centre − ω²/c²) · height², and return its length."""
    cubic, exponent = mesh.cubics[step], -2 / mesh.power
    inverse = 1 / cubic[0]
    q[0] = -height * height * (inverse * inverse if mesh.power == 1 else cubic[0])
    terms = 1
    for n in range(1, _ORDERS):  # The recurrence for a power of a series.
        total = 0j
        for j in range(1, min(n, 3) + 1):
            total += (exponent * j - (n - j)) * cubic[j] * q[n - j]
        q[n] = total * inverse * (1 / n)
        if magnitude(q[n]) > 1e-15 * magnitude(q[0]):
            terms = n + 1
        elif n >= terms + 2:
            break
    q[0] += mesh.centre * height * height
    return terms


@kernel
def magnitude(value: complex) -> float:
    """Within √2 of the absolute value, and much quicker."""
    return abs(value.real) + abs(value.imag)
