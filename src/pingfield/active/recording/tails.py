"""The distribution of clutter about its level: an average over families, weighted by the data.

A distribution is held as its `surprise`, −ln of the chance that a cell is stronger, on a grid of
ln(power / median). The surprise of Rayleigh reverberation is its power over its mean.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import gammaln, kve, log_ndtr

STEP = 0.125
GRID = STEP * np.arange(-16, 113)
"""ln(power / median), from −9 to 61 dB."""

_SHAPES = 100
_LOWEST = 8  # The bins up to here count as one: the weakest cells say little about the tail.
_NUDGE = 0.02  # Nepers, for derivatives with respect to the scale.


def _k(power: np.ndarray, shape: np.ndarray) -> np.ndarray:
    root = 2 * np.sqrt(shape * power)
    return root + gammaln(shape) - shape * np.log(root / 2) - np.log(2 * kve(shape, root))


def _lognormal_texture(power: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    nodes = np.linspace(-6, 12, 73)[:, None, None]
    terms = -(nodes**2) / 2 - power * np.exp(-deviation * nodes)
    top = terms.max(axis=0)
    return np.log(np.exp(-(nodes**2) / 2).sum() / np.exp(terms - top).sum(axis=0)) - top


@dataclass(frozen=True)
class Family:
    """`surprise(power, shape)`, its shapes from the mildest to the spikiest, and its prior odds."""

    surprise: Callable[[np.ndarray, np.ndarray], np.ndarray]
    shapes: np.ndarray
    prior: float


FAMILIES = {
    "Rayleigh": Family(lambda power, _: power[None], np.array([np.nan]), 0.25),
    "K": Family(_k, np.geomspace(40, 0.15, _SHAPES), 0.25),
    "Weibull": Family(lambda p, shape: p ** (shape / 2), np.linspace(1.9, 0.5, _SHAPES), 0.04),
    "lognormal": Family(
        lambda p, shape: -log_ndtr(-np.log(p) / shape), np.geomspace(0.3, 3.5, _SHAPES), 0.03
    ),
    "lognormal texture": Family(_lognormal_texture, np.geomspace(0.25, 2.5, _SHAPES), 0.12),
    "Pareto": Family(
        lambda p, shape: shape * np.log1p(p / shape), np.geomspace(15, 1, _SHAPES), 0.01
    ),
}
"""The shapes are those of the amplitude for Weibull, and deviations of ln(power) if lognormal."""


@dataclass(frozen=True)
class Tail:
    """The predictive `surprise` on `GRID`, and the likeliest family with its shape."""

    surprise: np.ndarray
    family: str
    shape: float


RAYLEIGH = Tail(np.log(2) * np.exp(GRID), "Rayleigh", np.nan)


def fit_tail(counts: np.ndarray, top: int) -> Tail:
    """The tail, from `counts[k]` independent cells between `GRID[k - 1]` and `GRID[k]`.

    Cells beyond `GRID[top]` have no say, not even by their number, since they may be echoes.
    The result is the posterior predictive, so it is heavier where the counts leave more doubt.
    """
    names, shapes, log_prior, logs, slopes, log_chances, log_below = _library()
    counts = np.append(counts[: _LOWEST + 1].sum(), counts[_LOWEST + 1 : top + 1])
    lower, at, upper = (
        log_chances[..., : len(counts)] @ counts
        + counts[0] * (log_below[..., _LOWEST] - log_chances[..., 0])
        - counts.sum() * log_below[..., top]
    )
    # Each candidate's scale is integrated out, by Laplace's method.
    gradient = (upper - lower) / (2 * _NUDGE)
    curvature = np.maximum((2 * at - lower - upper) / _NUDGE**2, 1)
    shift = (gradient / curvature).clip(-0.5, 0.5)
    posterior = log_prior + at + (gradient - curvature * shift / 2) * shift - np.log(curvature) / 2
    weights = np.exp(posterior - posterior.max())
    likely = np.flatnonzero(weights > 1e-4)
    weights = weights[likely] / weights[likely].sum()
    each = np.exp(logs[likely] + shift[likely, None] * slopes[likely])
    least = each.min(axis=0)
    surprise = least - np.log(weights @ np.exp(np.maximum(least - each, -50)))
    family = np.bincount(names[likely], weights).argmax()
    members = names[likely] == family
    shape = np.average(shapes[likely][members], weights=weights[members])
    return Tail(surprise, list(FAMILIES)[family], float(shape))


@cache
def _library() -> tuple[np.ndarray, ...]:
    """For each candidate: its family, shape and log prior; ln(surprise) on `GRID` and its slope;
    and at three scales the log chance of each bin from `_LOWEST` on, and of all bins up to each."""
    wide = STEP * np.arange(-48, 120)
    names, shapes, priors, rows = [], [], [], []
    for number, family in enumerate(FAMILIES.values()):
        table = family.surprise(np.exp(wide), family.shapes[:, None])
        for shape, row in zip(family.shapes, np.log(table.clip(1e-12)), strict=True):
            names.append(number)
            shapes.append(shape)
            priors.append(family.prior / len(family.shapes))
            rows.append(np.interp(GRID + np.interp(np.log(np.log(2)), row, wide), wide, row))
    logs = np.array(rows)
    slopes = np.gradient(logs, STEP, axis=1)
    nudges = _NUDGE * np.array([-1, 0, 1])[:, None, None]
    bends = np.gradient(slopes, STEP, axis=1)
    surprise = np.exp(logs + nudges * slopes + nudges**2 / 2 * bends)
    gaps = np.diff(surprise, prepend=0)
    log_chances = gaps - surprise + np.log(-np.expm1(-gaps.clip(1e-12)))
    log_below = np.log(-np.expm1(-surprise))
    log_chances = np.ascontiguousarray(log_chances[..., _LOWEST:])
    return np.array(names), np.array(shapes), np.log(priors), logs, slopes, log_chances, log_below
