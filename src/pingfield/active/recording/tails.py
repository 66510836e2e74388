"""The distribution of clutter about its level: an average over families, weighted by the data.

A distribution is held as its `surprise`, −ln of the chance that a cell is stronger, on a grid of
ln(power). The surprise of Rayleigh reverberation is its power over its mean.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import gammaln, kve, log_ndtr

from pingfield.runtime.jit import kernel

STEP = 0.125
GRID = STEP * np.arange(-16, 113)
"""ln(power / anchor), from −9 to 61 dB. The anchor is the power whose surprise is stated."""

_WIDE = STEP * np.arange(-72, 136)  # Holds that grid for every candidate and anchor.
_ANCHOR = 16  # The anchor's place in `GRID`.
_SHAPES = 100
_FITTED_CELLS = 2500  # The fit begins where this many cells or more lie above,
_LOWEST_ANCHOR = 0.5  # or else a little below the median.
# A fit to that many ends where one cell would raise an alarm. One to ten times as many can end
# sooner, and must, since a weak target in every ping would otherwise shape it.
HIGHEST_SURPRISE, COMMON_SURPRISE = 12.5, 8.0
_NUDGE = 0.02  # Nepers, for derivatives with respect to the scale.


def _k(power: np.ndarray, shape: np.ndarray) -> np.ndarray:
    root = 2 * np.sqrt(shape * power)
    return root + gammaln(shape) - shape * np.log(root / 2) - np.log(2 * kve(shape, root))


def _lognormal_texture(power: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    nodes = np.linspace(-6, 12, 73)[:, None, None]
    terms = -(nodes**2) / 2 - power * np.exp(-deviation * nodes)
    top = terms.max(axis=0)
    return np.log(np.exp(-(nodes**2) / 2).sum() / np.exp(terms - top).sum(axis=0)) - top


def _mixture(power: np.ndarray, share: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    return -np.logaddexp(np.log1p(-share) - power, np.log(share) - power / ratio)


def _partly_k(power: np.ndarray, shape: np.ndarray, share: np.ndarray) -> np.ndarray:
    return -np.logaddexp(np.log1p(-share) - power, np.log(share) - _k(power, shape))


@dataclass(frozen=True)
class Family:
    """`surprise(power, *shapes)`, each shape's values for its candidates, and its prior odds."""

    surprise: Callable[..., np.ndarray]
    shapes: Sequence[np.ndarray]
    prior: float


_shapes = partial(np.geomspace, num=_SHAPES)
FAMILIES = {
    "Rayleigh": Family(lambda power, _: power[None], [np.array([np.nan])], 45),
    "K": Family(_k, [_shapes(40, 0.15)], 25),
    "Weibull": Family(lambda p, shape: p ** (shape / 2), [np.linspace(1.9, 0.5, _SHAPES)], 4),
    "lognormal": Family(lambda p, shape: -log_ndtr(-np.log(p) / shape), [_shapes(0.3, 3.5)], 3),
    "lognormal texture": Family(_lognormal_texture, [_shapes(0.25, 2.5)], 12),
    "Pareto": Family(lambda p, shape: shape * np.log1p(p / shape), [_shapes(10, 1)], 1),
    "partly K": Family(
        _partly_k, np.meshgrid(np.geomspace(0.3, 4, 9), np.geomspace(0.03, 0.7, 9)), 2
    ),
    # In a few cells a mixture looks like echoes, so it needs the evidence of many.
    "Rayleigh mixture": Family(
        _mixture, np.meshgrid(np.geomspace(0.015, 0.3, 14), np.geomspace(2.5, 12, 14)), 0.3
    ),
}
"""The shape is the amplitude's for Weibull, and the deviation of ln(power) or ln(texture) if
lognormal. "partly K" is K in a share of the cells, its second shape. A mixture's shapes are the
share of stronger cells and their mean power."""


@dataclass(frozen=True)
class Tail:
    """The predictive `surprise` at ln(power) = `origin` + `GRID`, and the likeliest family."""

    origin: float
    surprise: np.ndarray
    family: str
    shape: float

    def surprise_at(self, logs: np.ndarray) -> np.ndarray:
        """The surprise of cells with these `logs` of power."""
        values = np.empty(logs.shape)
        _look_up(logs.ravel(), self.origin + GRID[0], self.surprise, values.ravel())
        return values

    def power_at(self, surprise: float) -> float:
        """The power that has this surprise."""
        return float(np.exp(self.origin + np.interp(surprise, self.surprise, GRID)))


RAYLEIGH = Tail(0.0, np.exp(GRID), "Rayleigh", np.nan)


def fit_tail(logs: np.ndarray, weight: float = 1.0) -> Tail:
    """The tail of cells with these `logs` of power, each worth `weight` independent ones.

    NaN is missing. The strongest cells have no say, not even by their number, since they may be
    echoes. The result is the posterior predictive: it is heavier where the cells leave more doubt.
    """
    logs = np.sort(logs[logs == logs].astype(np.float32))
    if not len(logs):
        return RAYLEIGH
    body = _fitted(logs, weight, _LOWEST_ANCHOR, _fitted(logs, weight, _LOWEST_ANCHOR, None))
    # The more cells there are, the further up the fit can begin, and the less it rests on a family.
    anchor = np.floor(np.log(len(logs) / _FITTED_CELLS))
    if anchor < _LOWEST_ANCHOR:
        return body
    # A tail alone fits several families as well as each other, so the name is that of the whole.
    return replace(_fitted(logs, weight, anchor, body), family=body.family, shape=body.shape)


def _fitted(logs: np.ndarray, weight: float, anchor: float, rough: Tail | None) -> Tail:
    """The tail of sorted `logs` above the surprise `anchor`.

    A `rough` fit, or else Rayleigh's tail, says where the strongest cells begin.
    """
    count, decades = len(logs), np.log10(len(logs) / _FITTED_CELLS)
    highest = np.interp(decades, [0, 1], [HIGHEST_SURPRISE, COMMON_SURPRISE])
    if rough:  # Echoes would pull the anchor up.
        count = int(np.searchsorted(logs, np.float32(np.log(rough.power_at(highest)))))
    origin = float(logs[int(-np.expm1(-anchor) * count)])
    surprise = rough.surprise_at(origin + GRID) if rough else anchor * np.exp(GRID)
    # Beyond the common cells it stops short of the two strongest, so no lone echo hides itself.
    second = np.searchsorted(GRID, logs[-2:][0] - origin) - 1
    top = np.clip(second, *np.searchsorted(surprise, [COMMON_SURPRISE, highest]))
    top = int(np.clip(top, _ANCHOR + 2, len(GRID) - 1))
    below = np.searchsorted(logs, (origin + GRID[_ANCHOR : top + 1]).astype(np.float32))
    return Tail(origin, *_predictive(weight * np.diff(below, prepend=0), top, anchor))


def _predictive(counts: np.ndarray, top: int, anchor: float) -> tuple[np.ndarray, str, float]:
    """From the `counts` of cells below the anchor, and in each step of `GRID` up to `top`."""
    names, shapes, log_prior, logs, slopes, log_chances, log_below = _library(anchor)
    lower, at, upper = log_chances[..., : len(counts)] @ counts - counts.sum() * log_below[..., top]
    # Each candidate's scale is integrated out, by Laplace's method. The anchor all but fixes it, so
    # a large shift or gain is only the parabola's error.
    gradient = (upper - lower) / (2 * _NUDGE)
    curvature = np.maximum((2 * at - lower - upper) / _NUDGE**2, 1 + counts[1:].sum() / 10)
    deviations = (gradient / np.sqrt(curvature)).clip(-3, 3)
    shift = (deviations / np.sqrt(curvature)).clip(-0.5, 0.5)
    posterior = log_prior + at + (deviations**2 - np.log(curvature)) / 2
    weights = np.exp(posterior - posterior.max())
    likely = np.flatnonzero(weights > 1e-4)
    weights = weights[likely] / weights[likely].sum()
    each = np.exp(logs[likely] + shift[likely, None] * slopes[likely])
    least = each.min(axis=0)
    surprise = least - np.log(weights @ np.exp(np.maximum(least - each, -50)))
    family = np.bincount(names[likely], weights).argmax()
    members = names[likely] == family
    shape = np.average(shapes[likely][members], weights=weights[members])
    return surprise, list(FAMILIES)[family], float(shape)


@kernel
def _look_up(logs: np.ndarray, first: float, table: np.ndarray, values: np.ndarray) -> None:
    """`table` between its entries. It falls to zero before them, and goes on after them."""
    for i in range(logs.size):
        place = (logs[i] - first) / STEP
        inside = place if place > 0 else 0.0
        at = np.uint32(inside if inside < table.size - 2 else table.size - 2)
        value = table[at] + (inside - at) * (table[at + 1] - table[at])
        values[i] = value / (1 + (inside - place) * STEP)


@cache
def _library(anchor: float) -> tuple[np.ndarray, ...]:
    """For each candidate: its family, shape and log prior; ln(surprise) on `GRID` and its slope;
    and at three scales the log chance of each bin from the anchor on, and of all up to each."""
    names, shapes, priors, rows = [], [], [], []
    for number, (name, family) in enumerate(FAMILIES.items()):
        if name == "partly K" and anchor == _LOWEST_ANCHOR:  # Few cells cannot rule it out.
            continue
        table = _table(name)
        for shape, row in zip(family.shapes[0].flat, table, strict=True):
            names.append(number)
            shapes.append(shape)
            priors.append(family.prior / len(table))
            rows.append(np.interp(GRID + np.interp(np.log(anchor), row, _WIDE), _WIDE, row))
    logs = np.array(rows)
    slopes = np.gradient(logs, STEP, axis=1)
    nudges = _NUDGE * np.array([-1, 0, 1])[:, None, None]
    bends = np.gradient(slopes, STEP, axis=1)
    surprise = np.exp(logs + nudges * slopes + nudges**2 / 2 * bends)
    gaps = np.diff(surprise, prepend=0)
    log_chances = gaps - surprise + np.log(-np.expm1(-gaps.clip(1e-12)))
    log_below = np.log(-np.expm1(-surprise))
    log_chances = np.ascontiguousarray(log_chances[..., _ANCHOR:])
    log_chances[..., 0] = log_below[..., _ANCHOR]
    return np.array(names), np.array(shapes), np.log(priors), logs, slopes, log_chances, log_below


@cache
def _table(name: str) -> np.ndarray:
    """ln(surprise) (candidate, power) of a family."""
    shapes = (each.reshape(-1, 1) for each in FAMILIES[name].shapes)
    return np.log(FAMILIES[name].surprise(np.exp(_WIDE), *shapes).clip(1e-12))
