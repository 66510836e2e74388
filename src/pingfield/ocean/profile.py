"""Sound speed against depth, as one piecewise polynomial from the surface to the last interface."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Interpolation = Literal["linear", "n2_linear", "pchip", "spline"]


class Profile(NamedTuple):
    """Pieces on each of which speed ** `power` is a cubic in the depth below the piece's top."""

    edges_m: NDArray[np.float64]
    """(pieces + 1,)"""
    cubics: NDArray[np.complex128]
    """(pieces, 4), the constant term first."""
    power: int

    @classmethod
    def through(
        cls,
        interfaces_m: NDArray[np.float64],
        depths_m: Sequence[Sequence[float] | None],
        speeds_m_s: Sequence[Any],
        interpolation: Interpolation,
    ) -> Self:
        """Interpolate each layer's points, holding the end values out to its interfaces."""
        power = -2 if interpolation == "n2_linear" else 1
        tops, cubics = [], []
        for layer, (given, speeds) in enumerate(zip(depths_m, speeds_m_s, strict=True)):
            top, base = interfaces_m[layer : layer + 2]
            values = np.asarray(speeds, complex) ** power
            depths = np.array(given) if given else np.linspace(0, base - top, len(values))
            edges = np.concatenate(([top], top + depths))
            pieces = np.zeros((len(edges), 4), complex)
            pieces[0, 0], pieces[1:, 0] = values[0], values
            _fill_slopes(pieces[1:-1], depths, values, interpolation)
            inside = edges < base - 1e-10
            inside[0] = depths[0] > 0
            tops.append(edges[inside])
            cubics.append(pieces[inside])
        return cls(np.concatenate([*tops, interfaces_m[-1:]]), np.concatenate(cubics), power)

    def at(self, depths_m: ArrayLike) -> NDArray[np.complex128]:
        """The speed at each depth. An interface belongs to the layer above it."""
        depths = np.clip(depths_m, 0, self.edges_m[-1])
        piece = np.searchsorted(self.edges_m[1:], depths)
        return self._speeds(self.cubics[piece].T, depths - self.edges_m[piece])

    def samples(self) -> NDArray[np.complex128]:
        """Speeds (points, pieces) from top to base of each piece: enough to show its extremes."""
        points = 33 if self.cubics[:, 2:].any() else 2
        fractions = np.arange(points)[:, None] / (points - 1)
        return self._speeds(self.cubics.T, fractions * (self.edges_m[1:] - self.edges_m[:-1]))

    def _speeds(self, terms: NDArray[np.complex128], below_m: Any) -> NDArray[np.complex128]:
        values = terms[0] + below_m * (terms[1] + below_m * (terms[2] + below_m * terms[3]))
        return values if self.power == 1 else values ** (1 / self.power)


def _fill_slopes(
    pieces: NDArray[np.complex128],
    depths: NDArray[np.float64],
    values: NDArray[np.complex128],
    interpolation: Interpolation,
) -> None:
    if interpolation in ("linear", "n2_linear") or len(values) < 3:
        pieces[:, 1] = (values[1:] - values[:-1]) / (depths[1:] - depths[:-1])
        return
    from scipy.interpolate import CubicSpline, PchipInterpolator

    curve = CubicSpline if interpolation == "spline" else PchipInterpolator
    pieces[:] = (curve(depths, values.real).c + 1j * curve(depths, values.imag).c)[::-1].T
