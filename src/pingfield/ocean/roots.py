"""Every zero of the characteristic function within an outline: count them, then find each."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pingfield.errors import PingfieldError
from pingfield.ocean.mesh import divide, size
from pingfield.ocean.outlines import Outline
from pingfield.ocean.profile import Complexes
from pingfield.runtime.jit import inner, kernel

_ROUNDING = 1e-14  # Of k², relative to the largest in the outline.
_MAX_ITERATIONS = 100
_MAX_SPLITS = 80
_PARTS = 4  # Into which a doubtful chord is cut.
_SECOND_LOOKS = 3  # Among the guesses, before the outline is halved.


class LostModeError(PingfieldError):
    """The modes found do not add up to the number counted."""


class ZeroFinder(NamedTuple):
    """A function of w = √(k² − `branch`) that can be trusted where |k² − `centre`| ≤ `radius`.

    `jets(w)` gives three Taylor coefficients, (3, len(w)), each column up to a positive factor.
    """

    jets: Callable[[Complexes], Complexes]
    branch: complex
    centre: float
    radius: float

    def zeros(self, outline: Outline, guesses_w: Complexes) -> Complexes:
        """The w of every zero within `outline`, however good or bad the guesses."""
        found = self.polish(guesses_w)
        try:
            return self._all_inside(outline, found, guesses_w)
        except LostModeError:  # A zero within rounding of an edge is neither in nor out.
            return self._all_inside(outline.nudged(10 * self._rounding), found, guesses_w)

    def _all_inside(self, outline: Outline, found: Complexes, guesses_w: Complexes) -> Complexes:
        inside = found[outline.holds(found)]
        count = len(inside) + self._others(outline, found)
        for _ in range(_SECOND_LOOKS if len(guesses_w) else 0):
            if len(inside) >= count:
                break
            found = self.polish(
                self._unexplained(guesses_w, found)[: 2 * (count - len(inside)) + 6], found
            )
            inside = found[outline.holds(found)]
        if len(inside) == count:
            return inside
        found = self._complete(outline, count, found, _MAX_SPLITS)
        return found[outline.holds(found)]

    def _unexplained(self, w: Complexes, found: Complexes) -> Complexes:
        """Those of a row of points that lie nearest to zeros not yet found, the nearest first.

        With the known zeros divided out of f, (log f)″ is −1/d² at a distance d from another.
        """
        value, slope, bend = self.jets(w)
        blocks = np.array_split(w, len(w) // 256 + 1)
        with np.errstate(all="ignore"):
            known = np.concatenate([(1 / (part[:, None] - found) ** 2).sum(1) for part in blocks])
            pull = np.nan_to_num(abs(2 * bend / value - (slope / value) ** 2 + known))
        peaks = np.flatnonzero((pull >= np.r_[0, pull[:-1]]) & (pull >= np.r_[pull[1:], 0]))
        return w[peaks[np.argsort(-pull[peaks])]]

    @property
    def _rounding(self) -> float:
        return _ROUNDING * (abs(self.centre) + self.radius)

    def _complete(self, outline: Outline, count: int, found: Complexes, splits: int) -> Complexes:
        """Add to `found` until `outline` holds `count` zeros, halving it to corner them."""
        missing = count - int(outline.holds(found).sum())
        if missing > 0:
            found = self.polish(outline.spread(missing), found)
        if outline.holds(found).sum() < count and splits:
            first, second = outline.halves()
            in_first = first.holds(found).sum() + self._others(first, found)
            found = self._complete(first, in_first, found, splits - 1)
            found = self._complete(second, count - in_first, found, splits - 1)
        if (have := outline.holds(found).sum()) != count:
            raise LostModeError(f"counted {count} {self._near(outline)}, but found {have}")
        return found

    def _near(self, outline: Outline) -> str:
        return f"near k = {np.sqrt(outline.w(outline.rim())[0] ** 2 + self.branch).real:.9g} /m"

    def _others(self, outline: Outline, found: Complexes) -> int:
        """How many zeros inside are not among `found`, by the argument principle.

        That is the turns of the phase along the outline. With the known zeros divided out, the
        function is smooth, so a few points show them.
        """
        points, turned_rad = outline.rim(), 0.0
        path, shortest = (
            len(points),
            1e-15 * max(abs(points.item(0)), abs(points.item(len(points) // 2))),
        )
        while len(points):
            w, finer = outline.w(points), np.empty((_PARTS + 1) * len(points), complex)
            turns_rad, used = _turns(points, path, w, self.jets(w), found, shortest, finer)
            points, path, turned_rad = finer[:used], _PARTS + 1, turned_rad + turns_rad
            if used > 500_000 or not math.isfinite(turned_rad):
                raise LostModeError(f"could not count them {self._near(outline)}")
        return round(turned_rad / (2 * math.pi))

    def polish(self, guesses_w: Complexes, found: Complexes | None = None) -> Complexes:
        """`found`, and the other zeros that iteration reaches from the guesses."""
        w = guesses_w.copy() if found is None else np.concatenate((guesses_w, found))
        moving, disc = len(guesses_w), (self.branch - self.centre, self.radius, self._rounding)
        for _ in range(_MAX_ITERATIONS):
            if not moving:
                break
            moving = _iterate(w, self.jets(w[:moving]), *disc)
        w = w[moving:]
        w.sort()
        return self._without_surplus(w[: w.searchsorted(np.inf)])  # NaN comes last.

    def _without_surplus(self, w: Complexes) -> Complexes:
        """Where estimates coincide, keep only as many as the function has zeros there."""
        squared = w * w
        close = (abs(squared[1:] - squared[:-1]) < 30 * self._rounding).nonzero()[0]
        if not len(close):
            return w
        probes = np.sqrt(w[close] ** 2 + 300j * self._rounding) * np.copysign(1, w[close].real)
        jets, keep = self.jets(probes), np.ones(len(w), bool)
        for i, probe, slope in zip(close, probes, jets[1] / jets[0], strict=True):
            surplus = (probe - w[i]) * (np.sum(1 / (probe - w[keep])) - slope)
            keep[i] = surplus.real < 0.5
        return w[keep]


@kernel(_nrt=False)
def _turns(
    points: Complexes,
    path: int,
    w: Complexes,
    jets: Complexes,
    found: Complexes,
    shortest: float,
    finer: Complexes,
) -> tuple[float, int]:
    """The change of phase along the chords that are beyond doubt, of paths of `path` points each.

    The derivatives of log f predict the change, and so settle its multiple of 2π. A zero near a
    chord shows in them, and in a failed prediction. Each such chord becomes a path in `finer`, and
    the number of their points is returned too.
    """
    turned, used, value, slope, bend = 0.0, 0, 0j, 0j, 0j
    for i in range(len(w)):
        value0, slope0, bend0 = value, slope, bend
        value, slope, bend, _ = _deflated(jets, i, w[i], found)
        if i % path:
            length, start, change = w[i] - w[i - 1], points[i - 1], value * value0.conjugate()
            bend0, bend1 = bend0 * length * length, bend * length * length
            predicted = ((slope0 + slope) * length).imag / 2 + (bend0 - bend1).imag / 12
            seen = math.atan2(change.imag, change.real)
            turn = seen + 2 * math.pi * np.rint((predicted - seen) / (2 * math.pi))
            smooth = _power((slope - slope0) * length) < 2.25 and _power(bend0) < 2.25 > _power(
                bend1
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
    jets: Complexes, i: int, here: complex, zeros: Complexes
) -> tuple[complex, complex, complex, float]:
    """With `zeros` divided out: f up to a positive factor, and two derivatives of its logarithm.

    Last comes the inverse of the distance to the nearest of them.
    """
    value, crowding = jets[0, i], 0.0
    inverse = divide(1 + 0j, value)
    slope = jets[1, i] * inverse
    bend = 2 * jets[2, i] * inverse - slope * slope
    for j in range(len(zeros)):
        pull = divide(1 + 0j, here - zeros[j])
        strength = size(pull)
        if strength < np.inf:  # Neither this point itself nor a stray.
            value, slope, bend = value * pull, slope - pull, bend + pull * pull
            crowding = strength if strength > crowding else crowding
            if j % 8 == 0:
                value *= 1 / size(value)
    return value * (1 / size(value)), slope, bend, crowding


@inner(_nrt=False)
def _power(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@kernel(_nrt=False)
def _iterate(w: Complexes, jets: Complexes, offset: complex, radius: float, rounding: float) -> int:
    """Move each `w` that has jets by one step. Put those yet to settle first, and count them.

    The step is Ostrowski's, 1/√(−(log f)″), which ignores the exponential growth of f through
    evanescent layers. All the other estimates are divided out of f, so no two reach the same zero.
    An estimate that strays out of the trusted disc becomes NaN.
    """
    unsettled = 0
    for i in range(jets.shape[1]):
        if jets[0, i] == 0:
            continue
        here = w[i]
        _, slope, bend, crowding = _deflated(jets, i, here, w)
        # Either root of −bend, as the bisector of its angle, and then the one nearer to the slope.
        length = math.sqrt(_power(bend))
        root = length - bend if bend.real < 0 else 1j * (length + bend)
        step = divide(math.sqrt(_power(root) / length) + 0j, root)
        step = step if (step * slope).real > 0 else -step
        w[i] = here = here - step
        converged = size(step * slope - 1) < 2e-4 and size(step) * crowding < 2e-4
        if not _power(here * here + offset) <= radius * radius:
            w[i] = np.nan
        elif not converged and size(step) * (2 * size(here) + math.sqrt(rounding)) > rounding:
            w[i], w[unsettled] = w[unsettled], here
            unsettled += 1
    return unsettled
