"""The branch-line integral, as a quadrature whose terms have the form of modes.

Across a cut only the bottom condition a ψ′/ρ + b ψ = 0 changes. So the Green's function jumps by
u(z) u(zₛ) (a₊b₋ − a₋b₊) / (f₊f₋), where u is shot from the surface, f is the characteristic
function, and the signs are those of w. That is a product of one shape at the two depths.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import leggauss

from pingfield.errors import InputError
from pingfield.ocean.boundaries import Boundaries, branch_point
from pingfield.ocean.mesh import IDENTITY, Mesh
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.riemann_sheets import RiemannSheet
from pingfield.ocean.shapes import shoot
from pingfield.ocean.shooting import characteristic

_TOLERANCE = 1e-4  # Of a panel's error, relative to the field.
_MAX_NODES = 40_000
_PROBES = 6
_FARTHEST = 1e5  # Times the nearest range or the depth.
# Along a bent cut the integrand oscillates many times as it decays, which suits a higher order.
_RULES = {2: np.add(leggauss(6), [[1], [0]]) / 2, 3: np.add(leggauss(16), [[1], [0]]) / 2}
_FIRST_EDGES = np.array([0, 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1])


class BranchCut(NamedTuple):
    """Points w along a cut, and the part `dw` of it that each stands for."""

    mesh: Mesh
    ends: Boundaries
    w: Complexes
    dw: Complexes

    @classmethod
    def along(cls, sheet: RiemannSheet, poles_k: Complexes, nearest_m: float) -> "BranchCut":
        """Adaptive Gauss–Legendre quadrature: each panel is halved until the field converges."""
        mesh, ends, path = sheet.mesh, sheet.ends, sheet.cut
        depth_m, (nodes, weights) = mesh.edges_m[-1], _RULES[len(path)]
        octaves = np.log2(_FARTHEST * max(depth_m / nearest_m, 1))
        ranges_m = nearest_m * 2 ** np.arange(0, octaves, 1.5 if len(path) == 2 else 0.5)
        probes = np.unique(np.ceil(np.arange(1, _PROBES + 1) / _PROBES * len(mesh.transfer)))
        at_probes = probes.astype(np.int64), np.tile(IDENTITY, (len(probes), 1, 1))

        def rule(starts: Complexes, widths: Complexes) -> BranchCut:
            w = starts[:, None] + widths[:, None] * nodes
            return cls(mesh, ends, w.ravel(), (widths[:, None] * weights).ravel())

        def fields(starts: Complexes, widths: Complexes) -> Complexes:
            """(panels, probes, ranges): each panel's part of r p, with both depths at the probe."""
            cut = rule(starts, widths)
            shapes = shoot(mesh, ends, cut.w, *at_probes, cut.dw).reshape(
                len(probes), len(starts), -1
            )
            along = _approximate_hankel(np.sqrt(cut.squared), ranges_m).reshape(
                len(starts), len(nodes), -1
            )
            return (shapes * shapes).swapaxes(0, 1) @ along

        # Where the modes dominate, the branch-line integral needs less accuracy.
        modes = 0.1 / depth_m * np.linalg.norm(_approximate_hankel(poles_k, ranges_m), axis=0)
        edges = path[:-1, None] + np.diff(path)[:, None] * _FIRST_EDGES
        starts, widths = edges[:, :-1].ravel(), np.diff(edges).ravel()
        whole, settled = fields(starts, widths), 0.0
        kept: list[tuple[Complexes, Complexes]] = []
        while len(starts):
            if len(nodes) * (len(starts) + sum(len(part) for part, _ in kept)) > _MAX_NODES:
                raise InputError(
                    f"under a seabed that hardly reflects, the field needs over {_MAX_NODES} "
                    "terms; lower the frequency or start further from the source"
                )
            parts = np.concatenate((starts, starts + widths / 2)), np.tile(widths / 2, 2)
            halves = fields(*parts)
            better = halves[: len(starts)] + halves[len(starts) :]
            scale = np.minimum(abs(settled + better.sum(0)) + modes + 1e-9, 1)
            good = (abs(better - whole) <= _TOLERANCE * scale).all((1, 2))
            good |= abs(widths) < 1e-12 * abs(path[-1])  # A mode lies on the cut.
            kept.append((starts[good], widths[good]))
            settled += better[good].sum(0)
            again = np.tile(~good, 2)
            starts, widths, whole = parts[0][again], parts[1][again], halves[again]
        return rule(*np.concatenate(kept, axis=1))

    @property
    def squared(self) -> Complexes:
        """k² (terms,)."""
        return self.w * self.w + branch_point(self.ends)

    def shapes(self, depths_m: Floats) -> Complexes:
        """(depths, terms), at rising depths."""
        return shoot(self.mesh, self.ends, self.w, *self.mesh.down_to(depths_m), self.dw)

    def valid_for(self, moved: Self) -> bool:
        """Whether these points are as good for an ocean that hardly differs.

        They may not be if the cut is bent, so that terms cancel, or if the nearest mode moves by
        much of its distance, as the slope of log f shows.
        """
        if len(self.w) and np.ptp(np.angle(self.w)) > 1e-6:
            return False
        w = np.concatenate(([0], self.w, -self.w))
        (f, df, _), (g, dg, _) = (characteristic(cut.mesh, cut.ends, w) for cut in (self, moved))
        return bool((abs(dg * f - df * g) <= 0.1 * abs(df * g)).all())

    def only(self, chosen: np.ndarray) -> Self:
        """Some of the terms, by mask or by index."""
        return self._replace(w=self.w[chosen], dw=self.dw[chosen])


def _approximate_hankel(k: Complexes, ranges_m: Floats) -> Complexes:
    """(terms, ranges): approximately r π H₀(kr), for the error estimate."""
    phase: Any = k[:, None] * ranges_m
    return np.exp(-1j * phase) * ranges_m * np.sqrt(2 * np.pi / (abs(phase) + 0.1))
