"""Every zero of the characteristic function within an outline: count them, then find each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import PingfieldError
from pingfield.jit import inner, kernel
from pingfield.ocean.boundaries import divide
from pingfield.ocean.mesh import Complexes, magnitude
from pingfield.ocean.outlines import Outline

_ROUNDING = 1e-14  # Of k², relative to the largest in the outline.
_MAX_ITERATIONS = 100
_MAX_SPLITS = 80
_FIRST_CHORDS = 48
_SECOND_LOOKS = 3  # Among the guesses, before the outline is halved.


class LostModeError(PingfieldError):
    """The modes found do not add up to the number counted."""


@dataclass(frozen=True)
class ZeroFinder:
    """A function of w = √(k² − `branch`) that can be trusted where |k² − `centre`| ≤ `radius`.

    `jets(w)` gives its value and two derivatives, (3, len(w)), each column up to a positive factor.
    """

    jets: Callable[[Complexes], Complexes]
    branch: complex
    centre: float
    radius: float

    def zeros(self, outline: Outline, guesses_w: Complexes) -> Complexes:
        """The w of every zero within `outline`, however good or bad the guesses."""
        found = self.polish(guesses_w, np.empty(0, complex))
        try:
            return self._all_inside(outline, found, guesses_w)
        except LostModeError:  # A zero within rounding of an edge is neither in nor out.
            return self._all_inside(outline.nudged(10 * self._rounding), found, guesses_w)

    def _all_inside(self, outline: Outline, found: Complexes, guesses_w: Complexes) -> Complexes:
        count, inside = self._count(outline), found[outline.holds(found)]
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
            pull = np.nan_to_num(abs(bend / value - (slope / value) ** 2 + known))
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
            in_first = self._count(first)
            found = self._complete(first, in_first, found, splits - 1)
            found = self._complete(second, count - in_first, found, splits - 1)
        if (have := outline.holds(found).sum()) != count:
            raise LostModeError(f"counted {count} {self._near(outline)}, but found {have}")
        return found

    def _near(self, outline: Outline) -> str:
        return f"near k = {np.sqrt(outline.w(outline.corners)[0] ** 2 + self.branch).real:.9g} /m"

    def _count(self, outline: Outline) -> int:
        """The argument principle: the turns of the function's phase along the outline."""
        corners, turned_rad = outline.corners, 0.0
        starts, stops, shortest = corners[:-1], corners[1:], 1e-15 * abs(corners).max()
        parts = max(_FIRST_CHORDS // len(starts), 3)
        while len(starts):
            points = starts[:, None] + (stops - starts)[:, None] * (np.arange(parts + 1) / parts)
            w = outline.w(points.ravel())
            turns, sure = _turns(w, self.jets(w), parts)
            starts, stops, parts = points[:, :-1].ravel(), points[:, 1:].ravel(), 4
            sure |= abs(stops - starts) < shortest
            turned_rad += turns[sure].sum()
            starts, stops = starts[~sure], stops[~sure]
            if len(starts) > 100_000 or not np.isfinite(turned_rad):
                raise LostModeError(f"could not count them {self._near(outline)}")
        return round(turned_rad / (2 * np.pi))

    def polish(self, guesses_w: Complexes, found: Complexes) -> Complexes:
        """`found`, and the other zeros that iteration reaches from the guesses."""
        w = np.concatenate((found, guesses_w))
        moving = np.arange(len(found), len(w))
        offset = self.branch - self.centre
        for _ in range(_MAX_ITERATIONS):
            if not len(moving):
                break
            moving = _iterate(w, moving, self.jets(w[moving]), offset, self.radius, self._rounding)
        w[moving] = np.nan
        return self._without_surplus(np.sort(w[~np.isnan(w)]))

    def _without_surplus(self, w: Complexes) -> Complexes:
        """Where estimates coincide, keep only as many as the function has zeros there."""
        close = np.flatnonzero(abs(w[1:] ** 2 - w[:-1] ** 2) < 30 * self._rounding)
        if not len(close):
            return w
        probes = np.sqrt(w[close] ** 2 + 300j * self._rounding) * np.copysign(1, w[close].real)
        jets, keep = self.jets(probes), np.ones(len(w), bool)
        for i, probe, slope in zip(close, probes, jets[1] / jets[0], strict=True):
            surplus = (probe - w[i]) * (np.sum(1 / (probe - w[keep])) - slope)
            keep[i] = surplus.real < 0.5
        return w[keep]


@kernel
def _turns(w: Complexes, jets: Complexes, parts: int) -> tuple[Any, Any]:
    """The change of phase along paths of `parts` chords each, and which changes are beyond doubt.

    The derivatives of log f predict the change, and so settle its multiple of 2π. A zero near a
    chord shows in them, and in a failed prediction.
    """
    chords = len(w) // (parts + 1) * parts
    turns, sure = np.empty(chords), np.empty(chords, np.bool_)
    for chord in range(chords):
        i = chord + chord // parts
        length = w[i + 1] - w[i]
        slope0, bend0 = _log_derivatives(jets, i)
        slope1, bend1 = _log_derivatives(jets, i + 1)
        bend0, bend1 = bend0 * length * length, bend1 * length * length
        predicted = ((slope0 + slope1) * length).imag / 2 + (bend0 - bend1).imag / 12
        change = jets[0, i + 1] * jets[0, i].conjugate()
        seen = np.arctan2(change.imag, change.real)
        whole = 2 * np.pi * np.rint((predicted - seen) / (2 * np.pi))
        smooth = abs((slope1 - slope0) * length) < 1.5 and abs(bend0) < 1.5 and abs(bend1) < 1.5
        sure[chord] = smooth and abs(seen + whole - predicted) < 0.02
        turns[chord] = seen + whole if sure[chord] else seen
    return turns, sure


@inner
def _log_derivatives(jets: Complexes, i: int) -> tuple[complex, complex]:
    slope = divide(jets[1, i], jets[0, i])
    return slope, divide(jets[2, i], jets[0, i]) - slope * slope


@kernel
def _iterate(
    w: Complexes, moving: NDArray, jets: Complexes, offset: complex, radius: float, rounding: float
) -> NDArray:
    """Move each of `w[moving]` one step, and return those that have yet to settle.

    The step is Ostrowski's, 1/√(−(log f)″), which ignores the exponential growth of f through
    evanescent layers. All the other estimates are divided out of f, so no two reach the same zero.
    An estimate that strays out of the trusted disc becomes NaN.
    """
    unsettled = 0
    for column in range(len(moving)):
        i = moving[column]
        if jets[0, column] == 0:
            continue
        slope, bend = _log_derivatives(jets, column)
        crowding = 0.0
        for j in range(len(w)):
            pull = divide(1 + 0j, w[i] - w[j])
            if magnitude(pull) < np.inf:  # Neither itself nor a stray.
                slope, bend = slope - pull, bend + pull * pull
                crowding = max(crowding, magnitude(pull))
        step = divide(1 + 0j, np.sqrt(-bend))
        step = step if (step * slope).real > 0 else -step
        w[i] -= step
        converged = magnitude(step * slope - 1) < 2e-4 and magnitude(step) * crowding < 2e-4
        if not abs(w[i] * w[i] + offset) <= radius:
            w[i] = np.nan
        elif not converged and magnitude(step) * (2 * abs(w[i]) + rounding**0.5) > rounding:
            moving[unsettled] = i
            unsettled += 1
    return moving[:unsettled]
