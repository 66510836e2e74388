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
from pingfield.jit import inner, kernel
from pingfield.ocean.lanes import LANES, fused, get, padded, put, scaled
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
    profile: Profile,
    samples: Complexes,
    density: Floats,
    omega: float,
    centre: float,
    radius: float,
    may_stop: bool,
) -> Mesh:
    """A mesh over `profile`, whose pieces have these `samples` of speed and this `density`.

    With `may_stop`, it ends where every mode has died away and none can live further down.
    """
    speeds = samples / omega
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
    _fill(mesh, np.arange(len(step)), edges_m[1:])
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
def _fill(mesh: Mesh, slices: NDArray[np.int64], bases_m: Floats) -> None:
    own = _slice_matrices(mesh, slices, bases_m)
    for i in range(len(slices)):
        _from_top_of_step(mesh, i, own[i], mesh.so_far[i])
        for entry in range(4):
            for d in range(POWERS):
                mesh.transfer[mesh.step[i], entry, d] = mesh.so_far[i, entry, d]


@kernel
def first_rows(mesh: Mesh, depths_m: Floats) -> tuple[NDArray[np.int64], Complexes]:
    """The step of each rising depth, and the matrix row (2, POWERS) that gives ψ from its top."""
    slices, i = np.empty(len(depths_m), np.int64), 0
    for depth in range(len(depths_m)):
        while depths_m[depth] > mesh.edges_m[i + 1] and i + 1 < len(mesh.step):
            i += 1
        slices[depth] = i
    own = _slice_matrices(mesh, slices, depths_m)
    steps, rows = (
        np.empty(len(slices), np.int64),
        np.empty((len(depths_m), 2, POWERS), np.complex128),
    )
    for depth in range(len(depths_m)):
        _from_top_of_step(mesh, slices[depth], own[depth], rows[depth])
        steps[depth] = mesh.step[slices[depth]]
    return steps, rows


@inner(fastmath={"contract"})
def _from_top_of_step(mesh: Mesh, i: int, own: Complexes, matrix: Complexes) -> None:
    """Fill the rows of `matrix` with `own`, times the matrix of the step's slices above `i`."""
    follows, above = i > 0 and mesh.step[i - 1] == mesh.step[i], mesh.so_far[i - 1]
    for row in range(0, len(matrix), 2):
        for d in range(POWERS):
            left, right = (0j, 0j) if follows else (own[row, d], own[row + 1, d])
            for e in range(d + 1 if follows else 0):
                a, b, rest = own[row, e], own[row + 1, e], np.uint64(d - e)
                left += fused(a, above[0, rest], b * above[2, rest])
                right += fused(a, above[1, rest], b * above[3, rest])
            matrix[row, d], matrix[row + 1, d] = left, right


@inner
def _slice_matrices(mesh: Mesh, slices: NDArray[np.int64], depths_m: Floats) -> Complexes:
    """Matrices (slices, 4, POWERS) from the top of each of `slices` down to a depth within it.

    Over that height, as t goes from 0 to 1, ψ″ = (q + x u) ψ. Slices are taken side by side.
    """
    matrices = np.empty((len(slices), 4, POWERS), np.complex128)
    series, q = np.empty((2, _ORDERS, 2 * LANES)), np.empty((_ORDERS, 2 * LANES))
    x, scales, sums = np.empty(LANES), np.empty(LANES), np.empty(4 * LANES)
    for start in range(0, len(slices), LANES):
        count, terms = min(len(slices) - start, LANES), 1
        q[:], x[:] = 0, 1
        for lane in range(count):
            i = slices[start + lane]
            height = min(depths_m[start + lane], mesh.edges_m[i + 1]) - mesh.edges_m[i]
            x[lane], scales[lane] = mesh.radius * height * height, height * mesh.density[i]
            terms = max(terms, _expand_coefficient(mesh, i, height, q, lane))
        for s in range(2):
            orders = 0
            for d in range(POWERS):
                orders = _sum_series(q[:terms], x, series, s, d, orders, padded(count), sums)
                for lane in range(count):
                    value, slope, scale = get(sums, 0, lane), get(sums, 1, lane), scales[lane]
                    matrices[start + lane, s, d] = value * scale if s else value
                    matrices[start + lane, 2 + s, d] = slope if s or not scale else slope / scale
    return matrices


@inner(fastmath={"contract"})
def _sum_series(
    q: Floats, x: Floats, series: Floats, s: int, d: int, orders: int, count: int, sums: Floats
) -> int:
    """Fill `sums` with the coefficient of uᵈ in ψ and in dψ/dt at t = 1.

    ψ starts as tˢ. `series[d % 2, n]` multiplies tⁿ uᵈ, and is built from the `orders` terms of
    the power before. Returns how many terms matter now.
    """
    own, before, first = series[d % 2], series[1 - d % 2], 2 * d + s
    sums[:], quiet = 0, 0
    for n in range(first, _ORDERS):
        row, factor = own[n], 1 / max(n * (n - 1), 1)
        fed, source = d > 0 and n - 2 < orders, before[n - 2]
        for lane in range(count):
            put(row, 0, lane, scaled(get(source, 0, lane), x[lane]) if fed else (n == s) + 0j)
        for j in range(min(len(q), n - 1 - first)):
            weight, source = q[j], own[n - 2 - j]
            for lane in range(count):
                put(
                    row,
                    0,
                    lane,
                    fused(get(weight, 0, lane), get(source, 0, lane), get(row, 0, lane)),
                )
        matters = 0
        for lane in range(count):
            term = scaled(get(row, 0, lane), factor)
            put(row, 0, lane, term)
            put(sums, 0, lane, get(sums, 0, lane) + term)
            put(sums, 1, lane, get(sums, 1, lane) + scaled(term, n))
            matters += magnitude(term) > 1e-15 * min(x[lane], 1.0)
        quiet = 0 if matters else quiet + 1
        if quiet >= 3 and (d > 0 or n > len(q) + s):
            return n + 1
    return _ORDERS


@inner
def _expand_coefficient(mesh: Mesh, i: int, height: float, q: Floats, lane: int) -> int:
    """Fill a lane of `q` with the series of (centre − ω²/c²) · height², and return its length."""
    cubic, exponent = mesh.cubics[i], -2 / mesh.power
    t, inverse = height / (mesh.edges_m[i + 1] - mesh.edges_m[i]), 1 / cubic[0]
    c1, c2, c3 = cubic[1] * t, cubic[2] * (t * t), cubic[3] * (t * t * t)
    lead = -height * height * (inverse * inverse if mesh.power == 1 else cubic[0])
    put(q[0], 0, lane, lead + mesh.centre * height * height)
    q1, q2, q3, terms = lead, 0j, 0j, 1
    for n in range(1, _ORDERS):  # The recurrence for a power of a series.
        total = (exponent + 1 - n) * c1 * q1 + (2 * exponent + 2 - n) * c2 * q2
        q1, q2, q3 = (total + (3 * exponent + 3 - n) * c3 * q3) * inverse * (1 / n), q1, q2
        put(q[n], 0, lane, q1)
        if magnitude(q1) > 1e-15 * magnitude(lead):
            terms = n + 1
        elif n >= terms + 2:
            break
    return terms


@inner
def magnitude(value: complex) -> float:
    """Within √2 of the absolute value, and much quicker."""
    return abs(value.real) + abs(value.imag)
