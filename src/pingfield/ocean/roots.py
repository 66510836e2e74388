"""Every zero of the characteristic function within a contour.

The argument principle counts them, and Ostrowski's iteration with deflation finds each.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pingfield.errors import PingfieldError
from pingfield.ocean.contours import Contour
from pingfield.ocean.mesh import divide, size
from pingfield.ocean.profile import Complexes
from pingfield.runtime.jit import inner, kernel

_ROUNDING = 1e-14  # Of k², relative to the largest in the contour.
_MAX_ITERATIONS = 100
_MAX_SPLITS = 80
_PARTS = 4  # Into which an unresolved chord is cut.
_RESTARTS = 3  # Among the guesses, before the contour is bisected.


class LostModeError(PingfieldError):
    """The modes found do not add up to the number counted."""


class RootFinder(NamedTuple):
    """A function of w = √(k² − `branch_point`) that is valid where |k² − `centre`| ≤ `radius`.

    `taylor(w)` gives three Taylor coefficients, (3, len(w)), each column up to a positive factor.
    """

    taylor: Callable[[Complexes], Complexes]
    branch_point: complex
    centre: float
    radius: float

    def zeros(self, contour: Contour, guesses_w: Complexes) -> Complexes:
        """The w of every zero within `contour`, however good or bad the guesses."""
        found = self.polish(guesses_w)
        try:
            return self._all_inside(contour, found, guesses_w)
        except LostModeError:  # A zero within rounding of an edge is neither in nor out.
            return self._all_inside(contour.perturbed(10 * self._rounding), found, guesses_w)

    def _all_inside(self, contour: Contour, found: Complexes, guesses_w: Complexes) -> Complexes:
        inside = found[contour.contains(found)]
        count = len(inside) + self._count_missing(contour, found)
        for _ in range(_RESTARTS if len(guesses_w) else 0):
            if len(inside) >= count:
                break
            found = self.polish(
                self._near_missing_zeros(guesses_w, found)[: 2 * (count - len(inside)) + 6], found
            )
            inside = found[contour.contains(found)]
        if len(inside) == count:
            return inside
        found = self._subdivide(contour, count, found, _MAX_SPLITS)
        return found[contour.contains(found)]

    def _near_missing_zeros(self, w: Complexes, found: Complexes) -> Complexes:
        """Those of a row of points that lie nearest to zeros not yet found, the nearest first.

        With the known zeros divided out of f, (log f)″ is −1/d² at a distance d from another.
        """
        value, slope, curvature = self.taylor(w)
        blocks = np.array_split(w, len(w) // 256 + 1)
        with np.errstate(all="ignore"):
            known = np.concatenate([(1 / (part[:, None] - found) ** 2).sum(1) for part in blocks])
            reciprocal = np.nan_to_num(abs(2 * curvature / value - (slope / value) ** 2 + known))
        peaks = np.flatnonzero(
            (reciprocal >= np.r_[0, reciprocal[:-1]]) & (reciprocal >= np.r_[reciprocal[1:], 0])
        )
        return w[peaks[np.argsort(-reciprocal[peaks])]]

    @property
    def _rounding(self) -> float:
        return _ROUNDING * (abs(self.centre) + self.radius)

    def _subdivide(self, contour: Contour, count: int, found: Complexes, splits: int) -> Complexes:
        """Add to `found` until `contour` holds `count` zeros, bisecting it to isolate them."""
        missing = count - int(contour.contains(found).sum())
        if missing > 0:
            found = self.polish(contour.starting_points(missing), found)
        if contour.contains(found).sum() < count and splits:
            first, second = contour.bisected()
            in_first = first.contains(found).sum() + self._count_missing(first, found)
            found = self._subdivide(first, in_first, found, splits - 1)
            found = self._subdivide(second, count - in_first, found, splits - 1)
        if (have := contour.contains(found).sum()) != count:
            raise LostModeError(f"counted {count} {self._location(contour)}, but found {have}")
        return found

    def _location(self, contour: Contour) -> str:
        k = np.sqrt(contour.w(contour.boundary())[0] ** 2 + self.branch_point)
        return f"near k = {k.real:.9g} /m"

    def _count_missing(self, contour: Contour, found: Complexes) -> int:
        """How many zeros inside are not among `found`, by the argument principle.

        That is the winding number of f along the contour. With the known zeros divided out
        (deflated), the function is smooth, so a few points give it.
        """
        points, turned_rad = contour.boundary(), 0.0
        path, shortest = (
            len(points),
            1e-15 * max(abs(points.item(0)), abs(points.item(len(points) // 2))),
        )
        while len(points):
            w, finer = contour.w(points), np.empty((_PARTS + 1) * len(points), complex)
            turns_rad, used = _phase_change(points, path, w, self.taylor(w), found, shortest, finer)
            points, path, turned_rad = finer[:used], _PARTS + 1, turned_rad + turns_rad
            if used > 500_000 or not math.isfinite(turned_rad):
                raise LostModeError(f"could not count them {self._location(contour)}")
        return round(turned_rad / (2 * math.pi))

    def polish(self, guesses_w: Complexes, found: Complexes | None = None) -> Complexes:
        """`found`, and the other zeros that iteration reaches from the guesses."""
        w = guesses_w.copy() if found is None else np.concatenate((guesses_w, found))
        moving, disc = (
            len(guesses_w),
            (self.branch_point - self.centre, self.radius, self._rounding),
        )
        for _ in range(_MAX_ITERATIONS):
            if not moving:
                break
            moving = _ostrowski_step(w, self.taylor(w[:moving]), *disc)
        w = w[moving:]
        w.sort()
        return self._without_duplicates(w[: w.searchsorted(np.inf)])  # NaN comes last.

    def _without_duplicates(self, w: Complexes) -> Complexes:
        """Where estimates coincide, keep only as many as the function has zeros there."""
        squared = w * w
        close = (abs(squared[1:] - squared[:-1]) < 30 * self._rounding).nonzero()[0]
        if not len(close):
            return w
        probes = np.sqrt(w[close] ** 2 + 300j * self._rounding) * np.copysign(1, w[close].real)
        taylor, keep = self.taylor(probes), np.ones(len(w), bool)
        for i, probe, slope in zip(close, probes, taylor[1] / taylor[0], strict=True):
            surplus = (probe - w[i]) * (np.sum(1 / (probe - w[keep])) - slope)
            keep[i] = surplus.real < 0.5
        return w[keep]


@kernel(_nrt=False)
def _phase_change(
    points: Complexes,
    path: int,
    w: Complexes,
    taylor: Complexes,
    found: Complexes,
    shortest: float,
    finer: Complexes,
) -> tuple[float, int]:
    """The change of phase along the chords that are resolved, of paths of `path` points each.

    The derivatives of log f predict the change, and so settle its multiple of 2π. A zero near a
    chord shows in them, and in a failed prediction. Each such chord becomes a path in `finer`, and
    the number of their points is returned too.
    """
    turned, used, value, slope, curvature = 0.0, 0, 0j, 0j, 0j
    for i in range(len(w)):
        value0, slope0, curvature0 = value, slope, curvature
        value, slope, curvature, _ = _deflated(taylor, i, w[i], found)
        if i % path:
            length, start, change = w[i] - w[i - 1], points[i - 1], value * value0.conjugate()
            curvature0, curvature1 = curvature0 * length * length, curvature * length * length
            predicted = ((slope0 + slope) * length).imag / 2 + (curvature0 - curvature1).imag / 12
            seen = math.atan2(change.imag, change.real)
            turn = seen + 2 * math.pi * np.rint((predicted - seen) / (2 * math.pi))
            smooth = _abs2((slope - slope0) * length) < 2.25 and _abs2(curvature0) < 2.25 > _abs2(
                curvature1
            )
            if smooth and abs(turn - predicted) < 0.02:
                turned += turn
            elif size(points[i] - start) < shortest:
                turned += seen
            else:
                for part in range(_PARTS + 1):
                    finer[used] = start + (points[i] - start) * (part / _PARTS)
                    used += 1
    return turned, used


@inner(_nrt=False)
def _deflated(
    taylor: Complexes, i: int, here: complex, zeros: Complexes
) -> tuple[complex, complex, complex, float]:
    """With `zeros` divided out: f up to a positive factor, and two derivatives of its logarithm.

    Last comes the inverse of the distance to the nearest of them.
    """
    value, proximity = taylor[0, i], 0.0
    inverse = divide(1 + 0j, value)
    slope = taylor[1, i] * inverse
    curvature = 2 * taylor[2, i] * inverse - slope * slope
    for j in range(len(zeros)):
        reciprocal = divide(1 + 0j, here - zeros[j])
        strength = size(reciprocal)
        if strength < np.inf:  # Neither this point itself nor a discarded estimate.
            value, slope, curvature = (
                value * reciprocal,
                slope - reciprocal,
                curvature + reciprocal * reciprocal,
            )
            proximity = strength if strength > proximity else proximity
            if j % 8 == 0:
                value *= 1 / size(value)
    return value * (1 / size(value)), slope, curvature, proximity


@inner(_nrt=False)
def _abs2(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel(_nrt=False)
def _ostrowski_step(
    w: Complexes, taylor: Complexes, offset: complex, radius: float, rounding: float
) -> int:
    """Move each `w` that has a column of `taylor`. Put the unconverged first, and count them.

    The step is Ostrowski's, 1/√(−(log f)″), which ignores the exponential growth of f through
    evanescent layers. All the other estimates are divided out of f, so no two reach the same zero.
    An estimate that leaves the disc of validity becomes NaN.
    """
    unsettled = 0
    for i in range(taylor.shape[1]):
        if taylor[0, i] == 0:
            continue
        here = w[i]
        _, slope, curvature, proximity = _deflated(taylor, i, here, w)
        # Either root of −curvature, by bisecting its angle; then the one nearer to the slope.
        length = math.sqrt(_abs2(curvature))
        root = length - curvature if curvature.real < 0 else 1j * (length + curvature)
        step = divide(math.sqrt(_abs2(root) / length) + 0j, root)
        step = step if (step * slope).real > 0 else -step
        w[i] = here = here - step
        converged = size(step * slope - 1) < 2e-4 and size(step) * proximity < 2e-4
        if not _abs2(here * here + offset) <= radius * radius:
            w[i] = np.nan
        elif not converged and size(step) * (2 * size(here) + math.sqrt(rounding)) > rounding:
            w[i], w[unsettled] = w[unsettled], here
            unsettled += 1
    return unsettled
