"""Mode shapes: shot from both ends to meet where the mode is large, then made orthonormal."""

import numpy as np
from numpy.typing import NDArray

from pingfield.jit import inner, kernel
from pingfield.ocean.boundaries import (
    FLUID,
    Boundaries,
    bottom_condition,
    divide,
    surface_state,
)
from pingfield.ocean.lanes import LANES, fused, get, padded, put, scaled
from pingfield.ocean.mesh import POWERS, Complexes, Floats, Mesh, magnitude
from pingfield.ocean.roots import LostModeError
from pingfield.ocean.shooting import mesh_variable

# Gaps between modes' k², relative to the largest k².
_CLOSE = 1e-7  # Rounding mixes such shapes a little, so they are orthogonalized.
_COINCIDENT = 1e-11  # Rounding could give such modes one shape, so they are shot a little aside.
_ASIDE = 3e-13


@kernel
def shapes_at(
    mesh: Mesh, ends: Boundaries, w: Complexes, steps: NDArray, rows: Complexes
) -> Complexes:
    """Shapes (depths, modes) of modes in order of Re k, at the depths of these `first_rows`."""
    shapes = np.empty((len(steps), len(w)), np.complex128)
    terms = _side_by_side(mesh.transfer)
    start, largest = 0, mesh.centre + mesh.radius
    while start < len(w):
        stop, aside = start + 1, 0j
        while stop < len(w):
            gap = abs((w[stop] - w[stop - 1]) * (w[stop] + w[stop - 1])) / largest
            if gap > _CLOSE:
                break
            if gap < _COINCIDENT:
                aside = 1j * _ASIDE * largest
            stop += 1
        states = _orthonormal_states(mesh, terms, ends, w[start:stop], aside)
        for mode in range(start, stop):
            u, state = mesh_variable(mesh, ends, w[mode]), states[mode - start]
            for depth, step in enumerate(steps):
                first = second = 0j
                for d in range(POWERS - 1, -1, -1):
                    first = fused(first, u, rows[depth, 0, d])
                    second = fused(second, u, rows[depth, 1, d])
                shapes[depth, mode] = first * state[step, 0] + second * state[step, 1]
        start = stop
    return shapes


@inner
def _orthonormal_states(
    mesh: Mesh, terms: Floats, ends: Boundaries, w: Complexes, aside: complex
) -> Complexes:
    """States (modes, edges, 2) of one mode, or of several that nearly coincide.

    Coincident modes are shot at k² + `aside`, where the Green's function holds them all. Taking
    out the part that the earlier ones explain moves each one's source to another duct.
    """
    states = np.empty((len(w), len(mesh.transfer) + 1, 2), np.complex128)
    explained = np.empty(len(mesh.transfer) + 1, np.complex128)
    explained[:] = 0
    for mode in range(len(w)):
        shot = np.sqrt(w[mode] * w[mode] + aside) if aside else w[mode]
        for edge in range(len(explained) if aside else 0):
            explained[edge] = 0
            for earlier in range(mode):
                gap = w[earlier] * w[earlier] - shot * shot
                explained[edge] -= divide(states[earlier, edge, 0] * states[earlier, edge, 0], gap)
        state = states[mode]
        matrices = _matrices(mesh, terms, ends, shot, shot)
        _shoot(matrices, ends, shot, explained, state)
        removed = 0.0
        for earlier in range(mode):
            between = _matrices(mesh, terms, ends, w[earlier], w[mode])
            overlap = _overlap(between, ends, w[earlier], states[earlier], w[mode], state)
            removed += magnitude(overlap)
            for edge in range(len(state)):
                state[edge, 0] -= overlap * states[earlier, edge, 0]
                state[edge, 1] -= overlap * states[earlier, edge, 1]
        if aside:
            matrices = _matrices(mesh, terms, ends, w[mode], w[mode])
        scale = divide(1 + 0j, np.sqrt(_overlap(matrices, ends, w[mode], state, w[mode], state)))
        if not magnitude(scale) * removed < 1e3:
            raise LostModeError("two modes that nearly coincide could not be told apart")
        for edge in range(len(state)):
            state[edge, 0] *= scale
            state[edge, 1] *= scale
    return states


@inner
def _side_by_side(transfer: Complexes) -> Floats:
    """The steps' polynomials in blocks: for each entry, a row for each power of u."""
    terms = np.empty((len(transfer) // LANES + 1, 8 * POWERS * LANES))
    terms[:] = 0
    for step in range(len(transfer)):
        rows = terms[step // LANES]
        for entry in range(4):
            for n in range(POWERS):
                put(rows, entry * POWERS + n, step % LANES, transfer[step, entry, n])
    return terms


@inner(fastmath={"contract"})
def _matrices(mesh: Mesh, terms: Floats, ends: Boundaries, w1: complex, w2: complex) -> Floats:
    """Each step's matrix at `w2` in rows 0-3, and its divided difference in k² in rows 4-7."""
    u1, u2 = mesh_variable(mesh, ends, w1), mesh_variable(mesh, ends, w2)
    matrices, per_radius = np.empty((len(terms), 16 * LANES)), 1 / mesh.radius
    for block in range(len(terms)):
        for entry in range(4):
            first = 2 * entry * LANES
            rows, out = terms[block, first * POWERS :], matrices[block, first:]
            for lane in range(padded(min(len(mesh.transfer) - block * LANES, LANES))):
                value, change = get(rows, POWERS - 1, lane), 0j
                for n in range(POWERS - 2, -1, -1):
                    value, change = fused(value, u2, get(rows, n, lane)), fused(change, u1, value)
                put(out, 0, lane, value)
                put(out, 4, lane, scaled(change, per_radius))
    return matrices


@inner(forceinline=True)
def _entries(matrices: Floats, row: int, step: int) -> tuple[complex, complex, complex, complex]:
    rows, lane = matrices[step // LANES], step % LANES
    a, b = get(rows, row, lane), get(rows, row + 1, lane)
    return a, b, get(rows, row + 2, lane), get(rows, row + 3, lane)


@inner(fastmath={"contract"})
def _shoot(
    matrices: Floats, ends: Boundaries, w: complex, explained: Complexes, down: Complexes
) -> None:
    """Fill `down` with the field of a point source at this k, which at a mode is that mode.

    The source goes where the Green's function, less its `explained` part, is largest. Both shots
    then run towards the mode's peak, which is the direction in which they are stable.
    """
    steps, weights = len(down) - 1, bottom_condition(ends, w)
    up, shrink = np.empty((steps + 1, 2), np.complex128), np.empty((steps, 2))
    down[0, 0], down[0, 1] = surface_state(ends)
    _store(up, steps, weights[0][0], -weights[1][0])
    for step in range(steps):  # Both shots in one loop, so that the processor overlaps them.
        (a, b, c, d), psi, flux = _entries(matrices, 0, step), down[step, 0], down[step, 1]
        shrink[step, 0] = _store(down, step + 1, a * psi + b * flux, c * psi + d * flux)
        back = steps - 1 - step
        (a, b, c, d), psi, flux = _entries(matrices, 0, back), up[back + 1, 0], up[back + 1, 1]
        shrink[back, 1] = _store(up, back, d * psi - b * flux, a * flux - c * psi)

    source, largest = 0, -1.0
    for edge in range(steps + 1):
        wronskian = down[edge, 1] * up[edge, 0] - down[edge, 0] * up[edge, 1]
        residue = down[edge, 0] * up[edge, 0] - explained[edge] * wronskian
        size = magnitude(residue) / (magnitude(wronskian) + 1e-18)
        if size > largest:
            source, largest = edge, size
    scale = 1 + 0j
    for edge in range(source - 1, -1, -1):
        scale *= shrink[edge, 0]
        down[edge, 0], down[edge, 1] = down[edge, 0] * scale, down[edge, 1] * scale
    scale = divide(down[source, 0], up[source, 0])
    for edge in range(source + 1, steps + 1):
        scale *= shrink[edge - 1, 1]
        down[edge, 0], down[edge, 1] = up[edge, 0] * scale, up[edge, 1] * scale


@inner(forceinline=True)
def _store(states: Complexes, edge: int, psi: complex, flux: complex) -> float:
    scale = 1 / (magnitude(psi) + magnitude(flux))
    states[edge, 0], states[edge, 1] = scaled(psi, scale), scaled(flux, scale)
    return scale


@inner(fastmath={"contract"})
def _overlap(
    between: Floats, ends: Boundaries, w1: complex, first: Complexes, w2: complex, second: Complexes
) -> complex:
    """∫ ψ₁ψ₂/ρ dz, the half-space included.

    On each step it equals a Wronskian with the divided difference `between` the two matrices.
    """
    total = 0j
    for step in range(len(first) - 1):
        (a, b, c, d), psi, flux = _entries(between, 4, step), first[step, 0], first[step, 1]
        if magnitude(psi) + magnitude(flux) > 1e-20:
            total += second[step + 1, 0] * (c * psi + d * flux)
            total -= second[step + 1, 1] * (a * psi + b * flux)
    if ends.bottom >= FLUID:
        a, b = bottom_condition(ends, (w1 + w2) * 0.5)
        admittance_change = divide(b[1] * a[0] - b[0] * a[1], a[0] * a[0] * (w1 + w2))
        total += first[-1, 0] * second[-1, 0] * admittance_change
    return total
