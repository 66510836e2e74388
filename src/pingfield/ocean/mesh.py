"""The depth equation ψ″ = (k² − ω²/c²) ψ, solved once for all k on each step of a mesh.

A step's transfer matrix carries the state (ψ, ψ′/ρ) from its top to its base. Its entries are
entire functions of k², and a step is short enough for Taylor series in depth and in k² to give them
to rounding. So there is no discretization error, and no mesh for the user to choose.

The series in depth are taken on slices, within which the profile is smooth. Thin slices, as in a
dense cast, are multiplied together into one step, so that they cost nothing afterwards.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import InputError
from pingfield.jit import kernel
from pingfield.ocean.profile import Profile

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]

MAX_SLICES = 250_000
POWERS = 10  # Terms in k².
_ORDERS = 32  # The most terms in depth.
_STEP_RAD = 2.0  # A step's phase is at most √2 times this: under π, as Sturm's count needs.
_SLICE_CHANGE = 0.04  # The most that the sound speed changes in a slice.
_SILENT_NEPERS = 30.0  # A mode that has decayed by this much is zero.


class Mesh(NamedTuple):
    """Steps in depth, good for every k² = `centre` + `radius` · u with |u| ≤ 1."""

    centre: float
    radius: float
    transfer: Complexes
    """(steps, 4, POWERS): the matrices' entries, row by row, as polynomials in u."""
    edges_m: Floats
    """(slices + 1,)"""
    density: Floats
    """(slices,)"""
    cubics: Complexes
    """(slices, 4): (c/ω) ** `power` as a cubic in the fraction of the slice."""
    power: int
    step: NDArray[np.int64]
    """(slices,): the step that each slice is part of."""
    so_far: Complexes
    """(slices, 4, POWERS): the matrix from the top of the step to the base of the slice."""


def build_mesh(
    profile: Profile, density: Floats, omega: float, centre: float, radius: float, may_stop: bool
) -> Mesh:
    """A mesh over `profile`, whose pieces have the densities `density`.

    With `may_stop`, it ends where every mode has died away and none can live further down.
    """
    speeds = profile.samples() / omega
    squared, thickness = 1 / (speeds * speeds), profile.edges_m[1:] - profile.edges_m[:-1]
    if may_stop:
        thickness = _until_silent(thickness, centre - radius - squared.real.max(0))
    cubics = profile.cubics * (thickness[:, None] ** np.arange(4) / omega**profile.power)
    vertical_k = np.sqrt(np.maximum(abs(squared - centre).max(0), radius))
    change = abs(cubics) @ np.arange(4.0) / (abs(speeds) ** profile.power).min(0)
    counts = np.ceil(np.maximum(thickness * vertical_k / _STEP_RAD, change / _SLICE_CHANGE))
    if not (slices := counts.sum()) <= MAX_SLICES:
        raise InputError(
            f"the waveguide needs {slices:.3g} slices in depth, past the limit of {MAX_SLICES}; "
            "lower the frequency or narrow the phase-speed limits"
        )
    counts = counts.astype(np.int64)
    edges_m, cubics, step = _cut(profile.edges_m, thickness, cubics, density, vertical_k, counts)
    transfer, so_far = (np.empty((n, 4, POWERS), complex) for n in (step[-1] + 1, len(step)))
    density = density.repeat(counts)
    mesh = Mesh(centre, radius, transfer, edges_m, density, cubics, profile.power, step, so_far)
    _fill(mesh)
    return mesh


def _until_silent(thickness: Floats, decay_squared: Floats) -> Floats:
    """How much of each piece the modes reach, given the least squared decay rate in each."""
    if decay_squared[-1] <= 0:
        return thickness
    first = np.flatnonzero(decay_squared <= 0).max(initial=-1) + 1
    rates = np.sqrt(decay_squared[first:])
    nepers = rates * thickness[first:]
    left_m = (_SILENT_NEPERS - (nepers.cumsum() - nepers)) / rates
    return np.concatenate((thickness[:first], left_m.clip(0, thickness[first:])))


@kernel
def _cut(
    tops_m: Floats,
    thickness: Floats,
    cubics: Complexes,
    density: Floats,
    vertical_k: Floats,
    counts: NDArray[np.int64],
) -> tuple[Floats, Complexes, NDArray[np.int64]]:
    """Cut each piece into `counts` slices. Return their edges, their cubics and their steps."""
    slices = 0
    for count in counts:
        slices += count
    edges_m, steps = np.empty(slices + 1), np.empty(slices, np.int64)
    parts = np.empty((slices, 4), np.complex128)
    i, step, step_top_m, step_density, step_k = 0, -1, 0.0, 0.0, 0.0
    for piece in range(len(counts)):
        c0, c1, c2, c3 = cubics[piece, 0], cubics[piece, 1], cubics[piece, 2], cubics[piece, 3]
        width = 1 / counts[piece]
        for part in range(counts[piece]):
            t = part * width
            edges_m[i] = tops_m[piece] + t * thickness[piece]
            edges_m[i + 1] = tops_m[piece] + (t + width) * thickness[piece]
            parts[i, 0] = c0 + t * (c1 + t * (c2 + t * c3))
            parts[i, 1] = width * (c1 + t * (2 * c2 + 3 * t * c3))
            parts[i, 2] = width * width * (c2 + 3 * t * c3)
            parts[i, 3] = width * width * width * c3
            step_k = max(step_k, vertical_k[piece])
            if (edges_m[i + 1] - step_top_m) * step_k > _STEP_RAD or density[piece] != step_density:
                step += 1
                step_top_m, step_density, step_k = edges_m[i], density[piece], vertical_k[piece]
            steps[i] = step
            i += 1
    return edges_m, parts, steps


@kernel
def _fill(mesh: Mesh) -> None:
    series = _empty_series()
    for i in range(len(mesh.step)):
        _matrix_to(mesh, i, 1.0, series, _expand(mesh, i, series), mesh.so_far[i])
        for entry in range(4):
            for d in range(POWERS):
                mesh.transfer[mesh.step[i], entry, d] = mesh.so_far[i, entry, d]


@kernel
def first_rows(mesh: Mesh, depths_m: Floats) -> tuple[NDArray[np.int64], Complexes]:
    """The step of each rising depth, and the matrix row (2, POWERS) that gives ψ from its top."""
    steps = np.empty(len(depths_m), np.int64)
    rows = np.empty((len(depths_m), 2, POWERS), np.complex128)
    series, orders, i = _empty_series(), np.int64(0), np.int64(0)  # Literals would compile twice.
    for depth in range(len(depths_m)):
        while depths_m[depth] > mesh.edges_m[i + 1] and i + 1 < len(mesh.step):
            i, orders = i + 1, np.int64(0)
        if not orders:
            orders = _expand(mesh, i, series)
        steps[depth] = mesh.step[i]
        t = (depths_m[depth] - mesh.edges_m[i]) / (mesh.edges_m[i + 1] - mesh.edges_m[i])
        _matrix_to(mesh, i, min(t, 1.0), series, orders, rows[depth])
    return steps, rows


@kernel(fastmath={"contract"})
def _matrix_to(
    mesh: Mesh, i: int, t: float, series: Complexes, orders: int, matrix: Complexes
) -> None:
    """The matrix from the top of the step to the fraction `t` of slice `i`.

    `matrix` has room for the first row, or, where `t` is 1, for both.
    """
    per_scale = 1 / ((mesh.edges_m[i + 1] - mesh.edges_m[i]) * mesh.density[i])
    follows = i > 0 and mesh.step[i - 1] == mesh.step[i]
    for entry in range(len(matrix)):
        for d in range(POWERS):
            matrix[entry, d] = 0
    lead = 1.0
    for d in range(min((orders + 1) // 2, POWERS)):
        for s in range(2):
            value, slope, power = 0j, 0j, lead
            for n in range(2 * d, orders):
                term = series[n, 2 * d + s]
                value += complex(term.real * power, term.imag * power)
                slope += complex(term.real * n, term.imag * n)
                power *= t
            for row in range(len(matrix) // 2):
                own = slope * per_scale if row else value
                if not follows:
                    matrix[2 * row + s, d] = own
                    continue
                for e in range(POWERS - d):
                    matrix[2 * row, d + e] += own * mesh.so_far[i - 1, 2 * s, e]
                    matrix[2 * row + 1, d + e] += own * mesh.so_far[i - 1, 2 * s + 1, e]
        lead *= t * t


@kernel
def _empty_series() -> Complexes:
    """Room for `_expand`. Its last column is for the series of the equation's coefficient."""
    return np.empty((_ORDERS, 2 * POWERS + 1), np.complex128)


@kernel(fastmath={"contract"})
def _expand(mesh: Mesh, i: int, series: Complexes) -> int:
    """Fill in ψ on slice `i` as a Taylor series, and return how many orders matter.

    `series[n, 2 d + s]` multiplies tⁿ uᵈ, where t is the fraction of the slice, in the solution
    that starts from the state (1, 0) for s = 0 and from (0, 1) for s = 1. Only n ≥ 2 d is filled.
    """
    height = mesh.edges_m[i + 1] - mesh.edges_m[i]
    q = series[:, -1]
    terms = _expand_coefficient(mesh, i, height, q)
    x = mesh.radius * height * height
    scale = height * mesh.density[i]
    series[0, 0], series[0, 1], series[1, 0], series[1, 1] = 1, 0, 0, scale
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
def _expand_coefficient(mesh: Mesh, i: int, height: float, q: Complexes) -> int:
    """Fill `q` with the series of (centre − ω²/c²) · height², and return its length."""
    cubic, exponent = mesh.cubics[i], -2 / mesh.power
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
