"""The tail of the background, fitted to cells that are a mixture of background and echoes.

A distribution is held as its cumulative hazard H(p) = −ln P(power > p), on a grid of ln(power).
For Rayleigh reverberation H is the power over its mean.

The cells are counted in bands of level. Band b holds a Poisson number of background cells with the
mean μ_b, which follows from a candidate: a family, a shape and a scale. Echoes may add any number
to each band from some weakest one up, which lies 10 dB or more over the median. So the strong cells
can rule a heavy tail out, by being too few, but many strong cells need not be a heavy tail.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from pingfield.active.recording.families import FAMILIES
from pingfield.runtime.jit import kernel

STEP = 0.125
GRID = STEP * np.arange(-16, 113)
"""ln(power / median), from −9 to 61 dB."""

_EDGES = slice(1, None, 3)  # Of the bands, in `GRID`. They are 1.6 dB wide.
_BODY = 12  # The bands that hold no echoes. They end 9.8 dB over the median.
_WEAKEST_ECHO = GRID[_EDGES][_BODY - 1]
_MODEL_ERROR = 0.03  # No family is expected to give a band's count to better than this share.
_ECHO_ODDS = 10.0  # The log odds against a crowd of echoes, beforehand.
# Echoes are not unusual while they are few. They cost in full from these shares of the cells on:
_CROWD, _FULL_BAND = 5e-3, 1e-3  # of all strong bands together, and of each.
_USUAL_CELLS = 2500  # A shorter ping may hold as many echoes as one of these.
_NUDGE = 0.04  # Nepers, for derivatives with respect to the scale.


@dataclass(frozen=True)
class Tail:
    """The predictive `hazard` at ln(power) = `origin` + `GRID`, and the likeliest family."""

    origin: float
    hazard: np.ndarray
    family: str
    shape: float

    def hazard_at(self, logs: np.ndarray) -> np.ndarray:
        """H of cells with these `logs` of power."""
        values = np.empty(logs.shape)
        _look_up(logs.ravel(), self.origin + GRID[0], self.hazard, values.ravel())
        return values

    def power_at(self, hazard: float) -> float:
        """The power at which H has this value."""
        return float(np.exp(self.origin + np.interp(hazard, self.hazard, GRID)))

    def elasticity(self, hazard: float) -> float:
        """d ln H / d ln p there: 1 for Rayleigh, and less for a heavier tail."""
        return STEP / np.log(self.power_at(hazard) / self.power_at(hazard * np.exp(-STEP)))

    @cached_property
    def mean(self) -> float:
        """The mean power, ∫ exp(−H) dp."""
        power, above = np.exp(self.origin + GRID), np.exp(-self.hazard)
        return float(power[0] * (1 + above[0]) / 2 + np.trapezoid(above * power, GRID))


RAYLEIGH = Tail(0.0, np.exp(GRID), "Rayleigh", np.nan)


def fit_tail(logs: np.ndarray, weight: float = 1.0) -> Tail:
    """The background's tail in cells with these `logs` of power, each worth `weight` of one.

    NaN is missing. The result is the posterior predictive for the strongest cell, given the others,
    so it is heavier where they leave more doubt.
    """
    logs = np.sort(logs[logs == logs].astype(np.float32))[:-1]
    if not len(logs):
        return RAYLEIGH
    median = logs[len(logs) // 2]
    origin = float(logs[np.searchsorted(logs, median + np.float32(_WEAKEST_ECHO)) // 2])
    below = np.searchsorted(logs, (origin + GRID[_EDGES]).astype(np.float32))
    counts = weight * np.diff(below, prepend=0, append=len(logs))
    library = _library()
    posterior, shifts, totals = _fit_body(counts[:_BODY], library)
    posterior += library.log_prior + 2 * np.log(counts.sum() / library.needed).clip(max=0)
    kept = np.flatnonzero(posterior > posterior.max() - 20)
    shifts = shifts[kept, None]
    hazards = np.exp(library.logs[kept, _EDGES] + shifts * library.slopes[kept, _EDGES])
    strong = counts[_BODY:], max(counts.sum(), _USUAL_CELLS)
    posterior = posterior[kept] + _fit_strong(*strong, totals[kept], hazards[:, _BODY - 1 :])

    weights = np.exp(posterior - posterior.max())
    likely = weights > 1e-4
    kept, weights = kept[likely], weights[likely] / weights[likely].sum()
    each = np.exp(library.logs[kept] + shifts[likely] * library.slopes[kept])
    least = each.min(axis=0)
    hazard = least - np.log(weights @ np.exp(np.maximum(least - each, -50)))
    family = np.bincount(library.families[kept], weights).argmax()
    members = library.families[kept] == family
    shape = np.average(library.shapes[kept][members], weights=weights[members])
    return Tail(origin, hazard, list(FAMILIES)[family], float(shape))


def _fit_body(counts: np.ndarray, library: "_Library") -> tuple[np.ndarray, ...]:
    """Each candidate's log-likelihood, shift of scale and number of cells, from the weak bands.

    The scale is integrated out by Laplace's method. The median all but fixes it, so a shift of many
    deviations is only the parabola's error.
    """
    weights = 1 / (1 + _MODEL_ERROR**2 * counts)
    total, shares = weights @ counts, library.chances @ weights
    lower, at, upper = library.log_chances @ (weights * counts) - total * np.log(shares)
    curvature = np.maximum((2 * at - lower - upper) / _NUDGE**2, 1 + total / 100)
    deviations = ((upper - lower) / (2 * _NUDGE) / np.sqrt(curvature)).clip(-5, 5)
    shifts = (deviations / np.sqrt(curvature)).clip(-0.5, 0.5)
    return at + (deviations**2 - np.log(curvature)) / 2, shifts, total / shares[1]


def _fit_strong(
    counts: np.ndarray, cells: float, totals: np.ndarray, hazards: np.ndarray
) -> np.ndarray:
    """Each candidate's log-likelihood in the bands that may hold echoes.

    `hazards` is (candidate, band), at their lower edges. A band costs half its Poisson deviance. If
    it holds echoes, an excess costs only the information criterion's price for their number.
    """
    top = np.flatnonzero(counts).max(initial=-1) + 2
    counts, above = counts[:top], totals[:, None] * np.exp(-hazards[:, :top].clip(max=200))
    means = -np.diff(above, append=0).clip(max=-1e-80)
    weights = 1 / (1 + _MODEL_ERROR**2 * counts)
    misfits = weights * (xlogy(counts, counts) - counts * (1 + np.log(means)) + means)
    shares = counts / cells
    prices = np.log1p(weights * counts) / 2 * (shares / _FULL_BAND).clip(max=1)
    gains = np.where(counts > means, misfits, 0) - prices
    entry = _ECHO_ODDS * (np.cumsum(shares[::-1]) / _CROWD).clip(max=1)
    best = (np.cumsum(gains[:, ::-1], axis=1) - entry).max(axis=1)
    return best - misfits.sum(axis=1)


@kernel
def _look_up(logs: np.ndarray, first: float, table: np.ndarray, values: np.ndarray) -> None:
    """`table` between its entries. It falls to zero before them, and goes on after them."""
    for i in range(logs.size):
        place = (logs[i] - first) / STEP
        inside = place if place > 0 else 0.0
        at = np.uint32(inside if inside < table.size - 2 else table.size - 2)
        value = table[at] + (inside - at) * (table[at + 1] - table[at])
        values[i] = value / (1 + (inside - place) * STEP)


class _Library(NamedTuple):
    """All candidates, each at the scale at which its median is found as in `fit_tail`.

    `logs` is ln H (candidate, grid), with its `slopes`. `chances` (scale, candidate, band) are
    those of the weak bands, at that scale and a `_NUDGE` to each side.
    """

    families: np.ndarray
    shapes: np.ndarray
    log_prior: np.ndarray
    needed: np.ndarray
    logs: np.ndarray
    slopes: np.ndarray
    chances: np.ndarray
    log_chances: np.ndarray


@cache
def _library() -> _Library:
    wide = STEP * np.arange(-72, 136)  # Holds `GRID` for every candidate.
    candidates, rows = [], []
    for number, family in enumerate(FAMILIES.values()):
        columns = [each.reshape(-1, 1) for each in family.shapes]
        table = np.log(family.hazard(np.exp(wide), *columns).clip(1e-12))
        needed = np.broadcast_to(family.needed, family.shapes[0].shape)
        for shape, cells, row in zip(columns[0].flat, needed.flat, table, strict=True):
            candidates.append((number, shape, family.prior / len(table), cells))
            median = np.interp(np.log(np.log(2)), row, wide)
            body = -np.expm1(-np.exp(np.interp(median + _WEAKEST_ECHO, wide, row)))
            origin = np.interp(np.log(-np.log1p(-body / 2)), row, wide)
            rows.append(np.interp(GRID + origin, wide, row))
    families, shapes, priors, needed = map(np.array, zip(*candidates, strict=True))
    logs = np.array(rows)
    slopes = np.gradient(logs, STEP, axis=1)
    nudges = _NUDGE * np.array([-1, 0, 1])[:, None, None]
    bends = np.gradient(slopes, STEP, axis=1)
    hazards = np.exp(logs + nudges * slopes + nudges**2 / 2 * bends)[..., _EDGES][..., :_BODY]
    gaps = np.diff(hazards, prepend=0)
    log_chances = gaps - hazards + np.log(-np.expm1(-gaps))
    return _Library(
        families, shapes, np.log(priors), needed, logs, slopes, np.exp(log_chances), log_chances
    )
