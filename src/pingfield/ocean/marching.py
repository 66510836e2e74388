"""The steps of the parabolic equation: rational functions of a spectral-element operator.

A function f of an operator X is Σⱼ cⱼ (X − zⱼ)⁻¹. Each pole zⱼ takes one SIMD lane, so a step costs
one banded solve. The same solve, with other residues cⱼ, gives the field anywhere within the step.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from pingfield.ocean.profile import Complexes, Floats
from pingfield.runtime.jit import inner, kernel
from pingfield.runtime.lanes import fma, load, load_split, store

ORDER = 8
POLES = 8
_LAST = legendre.Legendre.basis(ORDER)
_POINTS = np.r_[-1, _LAST.deriv().roots().real, 1]
NODES = (_POINTS + 1) / 2
"""Gauss–Lobatto points on an element from 0 to 1."""
WEIGHTS = 1 / (ORDER * (ORDER + 1) * _LAST(_POINTS) ** 2)
_GAPS = NODES[:, None] - NODES + np.eye(ORDER + 1)
_BARYCENTRIC = 1 / _GAPS.prod(1)
_SLOPES = _BARYCENTRIC / _BARYCENTRIC[:, None] / _GAPS  # φⱼ′ at node i.
_SLOPES -= np.diag(_SLOPES.sum(1))
_STIFFNESS = _SLOPES.T @ (WEIGHTS[:, None] * _SLOPES)  # ∫φᵢ′φⱼ′
_MOVED = np.array([(WEIGHTS * w)[:, None] * _SLOPES for w in (1 - NODES, NODES)])
_MOVING = (_MOVED - _MOVED.mT) / 2
"""½∫w (φᵢφⱼ′ − φᵢ′φⱼ), for a unit displacement w of an element's top and of its base."""
_LANES = 2 * POLES  # The floats that hold a complex number for each pole.
_ROW = _LANES * (ORDER + 1)
_SMOOTHING = 0.1  # Radians of the reference wave.
_FIXED = 1e30  # On the diagonal, this holds a node at zero.


def rational(points: Complexes, values: Complexes) -> Complexes:
    """The poles and residues (2, poles) of the Nevanlinna–Pick interpolant through these values.

    The function must be at most 1 under the real axis, where the points lie. So is the interpolant,
    which makes a march stable. Where the function has modulus 1 on the axis, the interpolant also
    fits at the points' mirror images, and is as accurate as Padé's.
    """
    pick = (1 - np.outer(values, values.conj())) / (points[:, None] - points.conj())
    weights = np.linalg.solve(pick, values)
    poles = np.linalg.eigvals(np.diag(points.conj()) - weights * values.conj())
    return np.array([poles, np.linalg.solve(1 / (points[:, None] - poles), values)], complex)


class Sections(NamedTuple):
    """The mesh and the media at several ranges."""

    edges_m: Complexes
    """(sections, elements + 1), complex in the absorbing layer."""
    per_density: Floats
    """(elements,)"""
    mass: Complexes
    """∫φᵢ/ρ dz (sections, nodes)."""
    water: NDArray
    """∫φᵢ (k²/k₀² − 1) over unit elements (sections, the water's elements, i)."""
    seabed: Complexes
    """The same (the other elements, i), which every section shares."""
    rigid: bool
    """Whether the surface is."""


class Receivers(NamedTuple):
    """Where the field is wanted, in order of range."""

    firsts: NDArray[np.intp]
    """(steps + 1,) the index of each step's first range."""
    residues: Complexes
    """(ranges, poles) from the start of each range's step."""
    depths_m: Floats
    """(ranges, depths)"""


@kernel
def basis(edges_m: Complexes, depth_m: float, values: Floats) -> int:
    """Put the basis functions at a depth in `values`, and return the first one's node."""
    element, last = 0, len(edges_m) - 2
    while element < last:
        middle = (element + last) // 2
        above = depth_m <= edges_m[middle + 1].real
        element, last = (element, middle) if above else (middle + 1, last)
    x = (depth_m - edges_m[element].real) / (edges_m[element + 1] - edges_m[element]).real
    before = after = 1.0
    for i in range(ORDER + 1):
        values[i] = _BARYCENTRIC[i] * before
        before *= x - NODES[i]
    for i in range(ORDER, -1, -1):
        values[i] *= after
        after *= x - NODES[i]
    return element * ORDER


@kernel
def march(
    fields: Complexes,
    sections: Sections,
    order: NDArray[np.intp],
    rules: Complexes,
    kinds: NDArray[np.intp],
    k_per_m: float,
    receivers: Receivers,
    result: Complexes,
) -> None:
    """Advance `fields` (sources, nodes) in place, and fill `result` (ranges, sources, depths).

    Step n carries a field from section `order[n]` to `order[n + 1]` by the last of `rules`
    (rules, 2, poles), which is exp(−ix), and then propagates it there by `rules[kinds[n]]`.
    """
    edges, mass = sections.edges_m, sections.mass
    nodes, elements = fields.shape[1], len(sections.per_density)
    lu, terms = np.empty((nodes + elements) * _ROW), np.empty(nodes * _LANES)
    local = np.empty((elements, ORDER + 1, ORDER + 1), np.complex128)
    values, nodal = np.empty(ORDER + 1), np.empty(ORDER + 1, np.complex128)
    middle, weighted = np.empty(nodes, np.complex128), np.empty(nodes, np.complex128)
    smoothing, none = np.empty(elements), np.zeros(elements)
    for step in range(len(kinds)):
        old, new, rule = order[step], order[step + 1], rules[kinds[step]]
        if edges[old, 1] != edges[new, 1]:
            _displacement(sections, old, new, _SMOOTHING / k_per_m, local, middle, smoothing)
            _factorize(local, middle, smoothing, rules[-1, 0], lu)
            for field in fields:
                _rescale(field, mass[old], middle)
                _weigh(field, middle, smoothing, weighted)
                _solve(lu, weighted, terms)
                _combine(terms, rules[-1, 1], field)
                _rescale(field, middle, mass[new])
        if not step or old != new or kinds[step] != kinds[step - 1]:
            _operator(sections, new, k_per_m, local)
            _factorize(local, mass[new], none, rule[0], lu)
        for source, field in enumerate(fields):
            _weigh(field, mass[new], none[:0], weighted)
            _solve(lu, weighted, terms)
            _combine(terms, rule[1], field)
            for row in range(receivers.firsts[step], receivers.firsts[step + 1]):
                known = -1
                for column, depth_m in enumerate(receivers.depths_m[row]):
                    first, total = basis(edges[new], depth_m, values), 0j
                    if first != known:
                        _combine(terms[first * _LANES :], receivers.residues[row], nodal)
                    for i in range(ORDER + 1):
                        total += values[i] * nodal[i]
                    result[row, source, column], known = total, first


@inner(_nrt=False)
def _operator(sections: Sections, at: int, k_per_m: float, local: Complexes) -> None:
    """Fill the elements' matrices of K²/k₀² − 1."""
    edges, water, wet = sections.edges_m[at], sections.water[at], sections.water.shape[1]
    for e in range(len(local)):
        size = edges[e + 1] - edges[e]
        weight, bending = (
            size * sections.per_density[e],
            sections.per_density[e] / k_per_m**2 / size,
        )
        for i in range(ORDER + 1):
            for j in range(ORDER + 1):
                local[e, i, j] = -bending * _STIFFNESS[i, j]
            local[e, i, i] += weight * (water[e, i] if e < wet else sections.seabed[e - wet, i])
    local[0, 0, 0] += 0 if sections.rigid else _FIXED


@inner(_nrt=False)
def _displacement(
    sections: Sections,
    old: int,
    new: int,
    length_m: float,
    local: Complexes,
    mass: Complexes,
    smoothing: Floats,
) -> None:
    """Fill the matrices of x, for which exp(−ix) leaves a field in place while the mesh moves.

    A jump in density that moves at once sheds evanescent waves, which the steps damp. A true slope
    sheds none. So x is smoothed over `length_m`, which bounds their energy however thin the
    elements are, and that energy is given back.
    """
    edges, per_density = sections.edges_m, sections.per_density
    for i in range(len(mass)):
        mass[i] = (sections.mass[old, i] + sections.mass[new, i]) / 2
    for e in range(len(local)):
        top = (edges[new, e] - edges[old, e]).real
        base = (edges[new, e + 1] - edges[old, e + 1]).real
        smoothing[e] = per_density[e] * length_m**2 / abs(edges[new, e + 1] - edges[new, e])
        for i in range(ORDER + 1):
            for j in range(ORDER + 1):
                moved = top * _MOVING[0, i, j] + base * _MOVING[1, i, j]
                local[e, i, j] = complex(0, per_density[e] * moved)
        if e and per_density[e - 1] != per_density[e]:
            above, below = per_density[e - 1], per_density[e]
            inertia = np.hypot(mass[e * ORDER].real, length_m * (above + below))
            local[e, 0, 0] += 1j * ((top * (above - below)) ** 2 / 8 / inertia)
    local[0, 0, 0] += 0 if sections.rigid else _FIXED


@inner(_nrt=False, fastmath={"reassoc", "contract"})
def _weigh(field: Complexes, mass: Complexes, smoothing: Floats, result: Complexes) -> None:
    """N · field, where N is the mass plus each element's stiffness times its `smoothing`."""
    for i in range(len(field)):
        result[i] = mass[i] * field[i]
    for e in range(len(smoothing)):
        for i in range(ORDER + 1):
            real = imaginary = 0.0
            for j in range(ORDER + 1):
                value = field[np.uintp(e * ORDER + j)]
                real += _STIFFNESS[i, j] * value.real
                imaginary += _STIFFNESS[i, j] * value.imag
            result[e * ORDER + i] += complex(smoothing[e] * real, smoothing[e] * imaginary)


@inner(_nrt=False)
def _rescale(field: Complexes, before: Complexes, after: Complexes) -> None:
    """Keep √mass · field, and so the energy. The masses are equal wherever they are complex."""
    for i in range(len(field)):
        field[i] *= np.sqrt(before[i].real / after[i].real)


@inner(_nrt=False, fastmath={"reassoc", "contract"})
def _combine(terms: Floats, residues: Complexes, result: Complexes) -> None:
    """Σⱼ cⱼ · termⱼ at each node."""
    for node in range(len(result)):
        total, at = 0j, np.uintp(node * _LANES)
        for pole in range(POLES):
            real, imaginary = terms[at + np.uintp(pole)], terms[at + np.uintp(POLES + pole)]
            total += complex(real, imaginary) * residues[pole]
        result[node] = total


@inner(_nrt=False)
def _factorize(
    local: Complexes, mass: Complexes, smoothing: Floats, poles: Complexes, lu: Floats
) -> None:
    """Crout's LU of S − zN for each pole z, with S from the `local` matrices and N as in `_weigh`.

    The poles are off the real axis, so it needs no pivoting. Each element has a square of `lu`,
    which holds L, the reciprocals of the pivots, and −U.
    """
    z = load(poles, 0, POLES)
    zero = corner = z * 0.0
    for e in range(len(local)):
        top = e * (ORDER + 1) * _ROW
        for i in range(ORDER + 1):
            node, row, scale = e * ORDER + i, top + i * _ROW, zero
            for j in range(ORDER + 1):
                entry = fma(z, -smoothing[e] * _STIFFNESS[i, j], local[e, i, j])
                for n in range(min(i, j)):
                    upper = load_split(lu, top + n * _ROW + j * _LANES, POLES)
                    entry = fma(load_split(lu, row + n * _LANES, POLES), upper, entry)
                if i == j == ORDER:
                    corner = entry
                elif i == j:
                    entry = entry - z * mass[node]
                    entry = 1.0 / (entry if i else entry + corner)
                    scale = zero - entry
                elif i < j:
                    entry = entry * scale
                store(lu, row + j * _LANES, entry)


@inner(_nrt=False)
def _solve(lu: Floats, field: Complexes, terms: Floats) -> None:
    """terms = (LU)⁻¹ field, as lanes for each node. The last node is held at zero."""
    zero = carried = load_split(lu, 0, POLES) * 0.0
    for e in range(len(field) // ORDER):
        first = e * ORDER
        for i in range(ORDER + 1):
            row, total = (first + e + i) * _ROW, zero if i else carried
            for n in range(i):
                known = load_split(terms, (first + n) * _LANES, POLES)
                total = fma(load_split(lu, row + n * _LANES, POLES), known, total)
            carried, node = total, first + i
            value = (field[node] - total) * load_split(lu, row + i * _LANES, POLES)
            store(terms, node * _LANES, value)
    store(terms, (len(field) - 1) * _LANES, zero)
    for node in range(len(field) - 2, -1, -1):
        e, i = node // ORDER, node % ORDER
        total = load_split(terms, node * _LANES, POLES)
        for j in range(ORDER, i, -1):
            known = load_split(terms, (node - i + j) * _LANES, POLES)
            total = fma(load_split(lu, (node + e) * _ROW + j * _LANES, POLES), known, total)
        store(terms, node * _LANES, total)
