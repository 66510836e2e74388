"""Sound speed against depth, as one piecewise polynomial from the surface to the last interface."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Complexes = NDArray[np.complex128]
Floats = NDArray[np.float64]
Interpolation = Literal["linear", "n2_linear", "pchip", "spline"]

_ALONG_CURVE = np.linspace(0, 1, 33)[:, None]


class Profile(NamedTuple):
    """Pieces on each of which speed ** `power` is a cubic in the depth below the piece's top."""

    edges_m: Floats
    """(pieces + 1,)"""
    cubics: Complexes
    """(pieces, 4), the constant term first."""
    power: int

    @classmethod
    def through(
        cls,
        interfaces_m: Sequence[float],
        depths_m: Sequence[Sequence[float] | None],
        speeds_m_s: Sequence[Sequence[complex]],
        interpolation: Interpolation,
    ) -> Self:
        """Interpolate each layer's points, holding the end values out to its interfaces.

        Most layers have a few points, for which lists are quicker than arrays.
        """
        power = -2 if interpolation == "n2_linear" else 1
        edges: list[float] = []
        terms: list[complex] = []
        for layer, (depths, values) in enumerate(zip(depths_m, speeds_m_s, strict=True)):
            top, base, points = interfaces_m[layer], interfaces_m[layer + 1], len(values)
            depths = depths or [(base - top) * n / (points - 1 or 1) for n in range(points)]
            values = values if power == 1 else [value**power for value in values]
            if depths[0] > 0:
                edges.append(top)
                terms += values[0], 0j, 0j, 0j
            inside = bisect_left(depths, base - top - 1e-10)
            edges += [top + depth for depth in depths[:inside]]
            terms += _pieces(depths, values, interpolation)[: 4 * inside]
        edges.append(interfaces_m[-1])
        return cls(np.array(edges), np.array(terms, complex).reshape(-1, 4), power)

    def at(self, depths_m: ArrayLike) -> Complexes:
        """The speed at each depth. An interface belongs to the layer above it."""
        depths = np.clip(depths_m, 0, self.edges_m[-1])
        piece = np.searchsorted(self.edges_m[1:], depths)
        return self._speeds(self.cubics[piece].T, depths - self.edges_m[piece])

    def samples(self) -> Complexes:
        """Speeds (points, pieces) from top to base of each piece: enough to show its extremes."""
        terms, thickness = self.cubics.T, self.edges_m[1:] - self.edges_m[:-1]
        if np.count_nonzero(terms[2:]):
            return self._speeds(terms, _ALONG_CURVE * thickness)
        ends = np.array((terms[0], terms[0] + terms[1] * thickness))
        return ends if self.power == 1 else ends ** (1 / self.power)

    def _speeds(self, terms: Complexes, below_m: Any) -> Complexes:
        values = terms[0] + below_m * (terms[1] + below_m * (terms[2] + below_m * terms[3]))
        return values if self.power == 1 else values ** (1 / self.power)


def _pieces(
    depths: Sequence[float], values: Sequence[complex], interpolation: Interpolation
) -> list[complex]:
    """The four terms of the cubic below each point, end to end. The last is a constant."""
    terms = [0j] * (4 * len(values))
    terms[::4] = values
    if interpolation in ("linear", "n2_linear") or len(values) < 3:
        pairs = zip(values, values[1:], depths, depths[1:], strict=False)
        terms[1:-4:4] = [(lower - upper) / (base - top) for upper, lower, top, base in pairs]
        return terms
    from scipy.interpolate import CubicSpline, PchipInterpolator

    curve = CubicSpline if interpolation == "spline" else PchipInterpolator
    cubics = curve(depths, np.real(values)).c + 1j * curve(depths, np.imag(values)).c
    terms[:-4] = cubics[::-1].T.ravel().tolist()
    return terms
