"""Mode shapes by two-sided shooting, matched where the mode is large, and then orthonormalized."""

import numpy as np
from numpy.typing import NDArray

from pingfield.ocean.boundaries import FLUID, Boundaries, bottom_condition, branch_point
from pingfield.ocean.mesh import IDENTITY, POWERS, Mesh
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.roots import LostModeError
from pingfield.ocean.shooting import LANES, entry, propagated, rescaled, surface_state
from pingfield.runtime.jit import kernel
from pingfield.runtime.lanes import abs1, fma, load, sqrt, store, where

# Gaps between modes' k², relative to the largest k².
_CLOSE = 1e-7  # Rounding mixes such shapes a little, so they are orthogonalized.
_COINCIDENT = 1e-11  # Rounding could give such modes one shape, so their k² is offset a little.
_OFFSET = 3e-13
_NONE = np.empty(0, complex)
_PSI, _FLUX, _SCALE, _INTEGRAL = range(0, 4 * LANES, LANES)


def mode_shapes(mesh: Mesh, ends: Boundaries, w: Complexes, depths_m: Floats) -> Complexes:
    """(depths, modes), at rising depths, of modes in order of Re k."""
    steps, matrices = mesh.down_to(depths_m)
    shapes = shoot(mesh, ends, w, steps, matrices)
    squared, largest = w * w, mesh.centre + mesh.radius
    gaps = abs(squared[1:] - squared[:-1])
    if len(close := (gaps <= _CLOSE * largest).nonzero()[0]):
        for run in np.split(close, np.flatnonzero(np.diff(close) > 1) + 1):
            offset = 1j * _OFFSET * largest * (gaps[run].min() < _COINCIDENT * largest)
            group = slice(run[0], run[-1] + 2)
            for mode, state in enumerate(_orthonormal(mesh, ends, w[group], offset), run[0]):
                first_rows = matrices[:, :2] @ _powers(mesh, ends, w[mode])
                shapes[:, mode] = (first_rows * state[steps]).sum(1)
    return shapes


def shoot(
    mesh: Mesh,
    ends: Boundaries,
    w: Complexes,
    edges: NDArray[np.int64],
    matrices: Complexes,
    dw: Complexes = _NONE,
    deflated: Complexes = _NONE,
) -> Complexes:
    """(edges, terms): the first rows of `matrices` times the terms' states at these edges.

    A term is the normalized field of a point source at its k, which at a mode is that mode. The
    source goes where the Green's function, less its `deflated` part at each edge, is largest. Both
    shots then run towards the mode's peak, which is the direction in which they are stable.

    With `dw`, the terms are instead the points of a quadrature along a branch cut.
    """
    shapes = np.empty((len(edges), len(w)), complex)
    work = np.empty((2, len(mesh.edges_m), 4 * LANES), complex)
    disc = mesh.transfer, mesh.centre, mesh.radius
    _shoot(*disc, ends, w, dw, deflated, edges, matrices, work, shapes)
    return shapes


@kernel(_nrt=False)
def _shoot(
    transfer: Complexes,
    centre: float,
    radius: float,
    ends: Boundaries,
    ws: Complexes,
    dw: Complexes,
    deflated: Complexes,
    edges: NDArray[np.int64],
    matrices: Complexes,
    work: Complexes,
    shapes: Complexes,
) -> None:
    last, sides = len(transfer), 1 if len(dw) else 2
    for start in range(0, len(ws), LANES):
        w = load(ws, (start,), LANES)
        u, zero = fma(w, w, branch_point(ends) - centre) * (1 / radius), w * 0.0
        a, b = bottom_condition(ends, w)
        psi, flux = surface_state(ends, zero)
        largest = abs1(zero) - 1.0
        source, down, up = abs1(zero) + last, zero, zero
        for side in range(sides):  # Downwards, then upwards.
            if side:
                per_u = radius / 2 / w
                psi, flux = (a[0], a[1] * per_u, zero), (b[0], b[1] * per_u, zero)
            for i in range(last + 1):
                edge = last - i if side else i
                if i:
                    psi, flux = propagated(transfer, edge + side - 1, side, u, psi, flux)
                psi, flux, scale = rescaled(psi, flux)
                # ∫ ψ²/ρ dz over all that lies behind is a Wronskian with the derivative in k².
                behind = (psi[0] * flux[1] - flux[0] * psi[1]) * (1 / radius)
                store(work, (side, edge, _PSI), psi[0])
                store(work, (side, edge, _FLUX), flux[0] * (1 - 2 * side))
                store(work, (side, edge, _SCALE), scale)
                store(work, (side, edge, _INTEGRAL), behind)
                if side:
                    other = load(work, (0, edge, _PSI), LANES)
                    wronskian = fma(load(work, (0, edge, _FLUX), LANES), psi[0], other * flux[0])
                    known = deflated[edge] if len(deflated) else 0j
                    green = abs1(other * psi[0] - wronskian * known)
                    green = green / (abs1(wronskian) + 1e-18)
                    better, ratio = green > largest, other / psi[0]
                    norm = fma(behind, ratio * ratio, load(work, (0, edge, _INTEGRAL), LANES))
                    largest, source = where(better, green, largest), where(better, edge, source)
                    down, up = where(better, norm, down), where(better, ratio, up)

        # Each shot's factor at the source.
        if len(dw):
            c, d = bottom_condition(ends, zero - w)
            both = (a[0] * flux[0] + b[0] * psi[0]) * (c[0] * flux[0] + d[0] * psi[0])
            jump = (a[0] * d[0] - c[0] * b[0]) / both
            down = sqrt(jump * w * load(dw, (start,), LANES) * (-1j / np.pi))
        else:
            down = 1.0 / sqrt(down)
        for side in range(sides):  # From the source back to each end, into the first shot's place.
            factor = at_source = down * up if side else down
            for i in range(last + 1):
                edge = i if side else last - i
                factor = where(abs1(source - edge), factor, at_source)
                for part in (_PSI, _FLUX):
                    own = load(work, (side, edge, part), LANES) * factor
                    kept = where((edge > source) - side, load(work, (0, edge, part), LANES), own)
                    store(work, (0, edge, part), kept)
                factor = factor * load(work, (side, edge, _SCALE), LANES)

        for i in range(len(edges)):
            shape = entry(matrices, i, 0, u)[0] * load(work, (0, edges[i], _PSI), LANES)
            slope = load(work, (0, edges[i], _FLUX), LANES)
            store(shapes, (i, start), fma(entry(matrices, i, 1, u)[0], slope, shape))


def _orthonormal(mesh: Mesh, ends: Boundaries, w: Complexes, offset: complex) -> list[Complexes]:
    """The states (edges, 2) of modes that nearly coincide.

    Coincident modes are shot at k² + `offset`, where the Green's function holds them all. Taking
    out the part that the earlier ones explain moves each one's source to another duct.
    """
    edges = np.arange(len(mesh.edges_m)).repeat(2)
    both_rows = np.tile([IDENTITY, IDENTITY[[2, 3, 0, 1]]], (len(mesh.edges_m), 1, 1))
    found: list[tuple[complex, Complexes]] = []
    for mode in w:
        shot, deflated = mode * np.sqrt([1 + offset / mode**2]), _NONE
        if offset and found:
            deflated = np.sum([psi[:, 0] ** 2 / (shot**2 - at**2) for at, psi in found], axis=0)
        state = shoot(mesh, ends, shot, edges, both_rows, deflated=deflated).reshape(-1, 2)
        removed = 0.0
        for earlier in found:
            overlap = _overlap(mesh, ends, *earlier, mode, state)
            state, removed = state - overlap * earlier[1], removed + abs(overlap)
        norm = np.sqrt(_overlap(mesh, ends, mode, state, mode, state))
        if not removed < 1e3 * abs(norm):
            raise LostModeError("two modes that nearly coincide could not be told apart")
        found.append((mode, state / norm))
    return [state for _, state in found]


def _overlap(
    mesh: Mesh, ends: Boundaries, w1: complex, first: Complexes, w2: complex, second: Complexes
) -> complex:
    """∫ ψ₁ψ₂/ρ dz, the half-space included.

    On each step it equals a Wronskian with the divided difference between the two matrices.
    """
    divided = np.convolve(_powers(mesh, ends, w1), _powers(mesh, ends, w2))[: POWERS - 1]
    between = mesh.transfer.reshape(-1, 2, 2, POWERS)[..., 1:] @ divided / mesh.radius
    psi, flux = (between * first[:-1, None]).sum(2).T
    total = second[1:, 0] @ flux - second[1:, 1] @ psi
    if ends.bottom >= FLUID:
        a, b = bottom_condition(ends, (w1 + w2) / 2)
        total += first[-1, 0] * second[-1, 0] * (b[1] * a[0] - b[0] * a[1]) / a[0] ** 2 / (w1 + w2)
    return total


def _powers(mesh: Mesh, ends: Boundaries, w: complex) -> Complexes:
    return ((w * w + branch_point(ends) - mesh.centre) / mesh.radius) ** np.arange(POWERS)
