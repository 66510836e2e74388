"""Closed contours for the argument principle, and how each is bisected."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pingfield.ocean.profile import Complexes

_OFF_CENTRE = 0.4721  # Symmetry puts zeros on the centre.
_FIRST_CHORDS = 48


def _around_box() -> Complexes:
    """Weights (points, 4) of a box's sides. Most points lie to the left, where modes are near."""
    along, down = (np.arange(8) / 8) ** 1.3, np.linspace(1, -1, 15)
    x = np.r_[along, 1, 1, along[:0:-1], 0 * down]
    y = np.r_[0 * along, 0, np.ones(8), (1 + down * abs(down) ** 0.5) / 2]
    return np.c_[1 - x, x, 1j * (1 - y), 1j * y]


_AROUND_BOX = _around_box()


class Box(NamedTuple):
    """A rectangle of the k plane, less any part where |Im k| > Re k and nothing propagates.

    It lies on the Riemann sheet where w = √(k² − `branch_point`) has a positive real part.
    """

    left: float
    right: float
    bottom: float
    top: float
    branch_point: complex

    def boundary(self) -> Complexes:
        """Points anticlockwise from the lower left corner, and the first again."""
        return _AROUND_BOX.dot(self[:4])

    def corners_squared(self) -> list[complex]:
        """k² at the corners of what is left of the rectangle."""
        sides = self.left, self.right
        return [complex(x, y) ** 2 for x in sides for y in (max(self.bottom, -x), min(self.top, x))]

    def w(self, k: Complexes) -> Complexes:
        """The unknown at points of this plane, once they are moved to where |Im k| ≤ Re k."""
        if max(self.top, -self.bottom) > self.left:
            k = k.real + 1j * k.imag.clip(-k.real, k.real)
        return np.sqrt(k * k - self.branch_point)

    def contains(self, w: Complexes) -> NDArray[np.bool_]:
        """Whether each `w` is inside."""
        k = np.sqrt(w * w + self.branch_point)
        x, y = k.real, k.imag
        inside = (self.left < x) & (x <= self.right) & (self.bottom < y) & (y <= self.top)
        if max(self.top, -self.bottom) > self.left:
            inside &= abs(y) <= x
        return inside & (w.real > 0.0)

    def starting_points(self, count: int) -> Complexes:
        """Values of w evenly along the middle of the box."""
        across = self.left + (np.arange(count) + 0.5) / count * (self.right - self.left)
        return self.w(across.astype(complex) + 0.5j * (self.bottom + self.top))

    def bisected(self) -> tuple[Self, Self]:
        """Cut across the longer side."""
        if self.right - self.left > self.top - self.bottom:
            cut = self.left + _OFF_CENTRE * (self.right - self.left)
            return self._replace(right=cut), self._replace(left=cut)
        cut = self.bottom + _OFF_CENTRE * (self.top - self.bottom)
        return self._replace(top=cut), self._replace(bottom=cut)

    def perturbed(self, squared: float) -> Self:
        """The box with its sides moved in by at least this much of k²."""
        shift = squared / self.left
        return self._replace(left=self.left + shift, right=self.right - shift)


class Polygon(NamedTuple):
    """A polygon of the w plane itself, which holds both Riemann sheets. It need not be convex."""

    corners: Complexes
    """Anticlockwise, and the first again."""

    def boundary(self) -> Complexes:
        """The corners, with points between them."""
        edges = len(self.corners) - 1
        parts = max(_FIRST_CHORDS // edges, 3)
        return np.interp(np.arange(edges * parts + 1) / parts, np.arange(edges + 1), self.corners)

    def w(self, points: Complexes) -> Complexes:
        """The unknown at points of this plane."""
        return points

    def contains(self, w: Complexes) -> NDArray[np.bool_]:
        """Whether each `w` is inside: a ray from it to the right crosses an odd number of edges."""
        to = self.corners - w[:, None]
        above, anticlockwise = to.imag > 0, (to[:, :-1].conj() * to[:, 1:]).imag > 0
        crossed = (above[:, :-1] != above[:, 1:]) & (anticlockwise == above[:, 1:])
        return crossed.sum(1) % 2 == 1

    def starting_points(self, count: int) -> Complexes:
        """Values of w evenly around the edge, which is never far from a zero inside."""
        along = np.r_[0, abs(np.diff(self.corners)).cumsum()]
        return np.interp((np.arange(count) + _OFF_CENTRE) / count * along[-1], along, self.corners)

    def bisected(self) -> tuple[Self, Self]:
        """Cut across the longer of its width and its height."""
        along = max(self.corners.real, self.corners.imag, key=np.ptp)
        past = along - (along.min() + _OFF_CENTRE * np.ptp(along))
        return self._where_positive(-past), self._where_positive(past)

    def perturbed(self, squared: float) -> Self:
        """The polygon, moved by about this much of k²."""
        return self._replace(corners=self.corners + squared / abs(self.corners).max())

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
        return self._replace(corners=np.array([*kept, kept[0]]))


Contour = Box | Polygon
