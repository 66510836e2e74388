"""The parts of the complex plane in which zeros are counted, and how each is cut in two."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pingfield.ocean.mesh import Complexes

_OFF_CENTRE = 0.4721  # Symmetry puts zeros on the centre.


@dataclass(frozen=True)
class Box:
    """A rectangle of the k plane, less any part where |Im k| > Re k and nothing propagates.

    It lies on the sheet where w = √(k² − `branch`) has a positive real part.
    """

    left: float
    right: float
    bottom: float
    top: float
    branch: complex

    @property
    def corners(self) -> Complexes:
        """Anticlockwise from the lower left, and the first again."""
        across = np.array([self.left, self.right, self.right, self.left, self.left])
        return across + 1j * np.array([self.bottom, self.bottom, self.top, self.top, self.bottom])

    @staticmethod
    def clip(k: Complexes) -> Complexes:
        """`k`, moved up or down to where |Im k| ≤ Re k."""
        return k.real + 1j * np.maximum(np.minimum(k.imag, k.real), -k.real)

    def w(self, k: Complexes) -> Complexes:
        """The unknown at points of this plane."""
        k = self.clip(k)
        return np.sqrt(k * k - self.branch)

    def holds(self, w: Complexes) -> NDArray[np.bool_]:
        """Whether each `w` is inside."""
        k = np.sqrt(w * w + self.branch)
        across = (self.left < k.real) & (k.real <= self.right) & (abs(k.imag) <= k.real)
        return (w.real > 0) & across & (self.bottom < k.imag) & (k.imag <= self.top)

    def spread(self, count: int) -> Complexes:
        """Values of w evenly along the middle of the box."""
        across = self.left + (np.arange(count) + 0.5) / count * (self.right - self.left)
        return self.w(across.astype(complex) + 0.5j * (self.bottom + self.top))

    def halves(self) -> tuple[Self, Self]:
        """Cut across the longer side."""
        if self.right - self.left > self.top - self.bottom:
            cut = self.left + _OFF_CENTRE * (self.right - self.left)
            return replace(self, right=cut), replace(self, left=cut)
        cut = self.bottom + _OFF_CENTRE * (self.top - self.bottom)
        return replace(self, top=cut), replace(self, bottom=cut)

    def nudged(self, squared: float) -> Self:
        """The box with its sides moved in by at least this much of k²."""
        shift = squared / self.left
        return replace(self, left=self.left + shift, right=self.right - shift)


@dataclass(frozen=True, eq=False)
class Polygon:
    """A polygon of the w plane itself, which holds both sheets. It need not be convex."""

    corners: Complexes
    """Anticlockwise, and the first again."""

    def w(self, points: Complexes) -> Complexes:
        """The unknown at points of this plane."""
        return points

    def holds(self, w: Complexes) -> NDArray[np.bool_]:
        """Whether each `w` is inside: a ray from it to the right crosses an odd number of edges."""
        to = self.corners - w[:, None]
        above, anticlockwise = to.imag > 0, (to[:, :-1].conj() * to[:, 1:]).imag > 0
        crossed = (above[:, :-1] != above[:, 1:]) & (anticlockwise == above[:, 1:])
        return crossed.sum(1) % 2 == 1

    def spread(self, count: int) -> Complexes:
        """Values of w evenly around the edge, which is never far from a zero inside."""
        along = np.r_[0, abs(np.diff(self.corners)).cumsum()]
        return np.interp((np.arange(count) + _OFF_CENTRE) / count * along[-1], along, self.corners)

    def halves(self) -> tuple[Self, Self]:
        """Cut across the longer of its width and its height."""
        along = max(self.corners.real, self.corners.imag, key=np.ptp)
        past = along - (along.min() + _OFF_CENTRE * np.ptp(along))
        return self._where_positive(-past), self._where_positive(past)

    def nudged(self, squared: float) -> Self:
        """The polygon, moved by about this much of k²."""
        return replace(self, corners=self.corners + squared / abs(self.corners).max())

    def _where_positive(self, heights: NDArray[np.float64]) -> Self:
        """The part where a linear function, which has these values at the corners, is positive."""
        kept = []
        for a, b, at_a, at_b in zip(
            self.corners, self.corners[1:], heights, heights[1:], strict=False
        ):
            if at_a > 0:
                kept.append(a)
            if (at_a > 0) != (at_b > 0):
                kept.append(a + (b - a) * at_a / (at_a - at_b))
        return replace(self, corners=np.array([*kept, kept[0]]))


Outline = Box | Polygon
