"""Sequential Monte Carlo for a sharp posterior with many peaks, under a flat prior on a box.

The log-likelihood is Σᵢ eᵢ·scoreᵢ over tones. A population starts from a very large sample of the
prior, and is reweighted, resampled and moved while the exponents e rise to their final values. The
first two coordinates of a point are range and depth, in which the peaks lie apart.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Each rise of the exponents keeps this share of the population effective.
KEPT_SHARE = 0.5
MAX_STAGES = 60
# A bout of moves lasts until the points have been accepted this often on average.
MOVES, MAX_SWEEPS, MAX_BOUTS = 2.5, 20, 8
# The result pools the population at this many moments, one accepted move apart.
MOMENTS = 4
STRETCHED_SHARE = 0.3


class Target(Protocol):
    """A posterior to be sampled."""

    @property
    def bounds(self) -> np.ndarray:
        """The prior's box, (2, axis)."""

    @property
    def resolution(self) -> np.ndarray:
        """About half the width of a peak at low SNR, (axis)."""

    def scores(self, points: np.ndarray) -> np.ndarray:
        """The score (point, tone) of `points` (point, axis)."""

    def exponents(self, best: np.ndarray) -> np.ndarray:
        """The final exponents (tone), given the best point so far."""

    def refine(self, points: np.ndarray, exponents: np.ndarray) -> bool:
        """Make `scores` accurate enough for these points and exponents. Did they change?"""


@dataclass(frozen=True)
class Population:
    """Equally weighted `points` (point, axis), their `scores` (point, tone), the `exponents` that
    they follow, and the logarithm of the likelihood's mean over the prior."""

    points: np.ndarray
    scores: np.ndarray
    exponents: np.ndarray
    log_evidence: float

    @property
    def log_likelihood(self) -> np.ndarray:
        return self.scores @ self.exponents

    @property
    def best(self) -> np.ndarray:
        return self.points[self.log_likelihood.argmax()]


def temper(start: Population, target: Target, effort: int, rng: np.random.Generator) -> Population:
    """Carry a population to the target's exponents, with `effort` times the usual moves."""
    population = start
    for _ in range(MAX_STAGES):
        if target.refine(population.points, population.exponents):
            scores = target.scores(population.points)
            population = _reweighted(population, scores, population.exponents, rng)
        population = _settled(population, target, effort, rng)
        rise = target.exponents(population.best) - population.exponents
        step = largest_step(population.scores @ rise, KEPT_SHARE * len(population.points))
        exponents = population.exponents + step * rise
        population = _reweighted(population, population.scores, exponents, rng)
        if step == 1:
            break
    moments = [_settled(population, target, effort, rng)]
    while len(moments) < MOMENTS:
        moments.append(_moved(moments[-1], target, 1, rng))
    return Population(
        np.concatenate([moment.points for moment in moments]),
        np.concatenate([moment.scores for moment in moments]),
        population.exponents,
        population.log_evidence,
    )


def largest_step(log_weights: np.ndarray, effective_size: float) -> float:
    """The largest s ≤ 1 for which weights exp(s·`log_weights`) have this effective size."""
    relative = log_weights - log_weights.max()

    def enough(step: float) -> bool:
        weights = np.exp(np.maximum(step * relative, -30))
        return weights.sum() ** 2 >= effective_size * (weights @ weights)

    if enough(1.0):
        return 1.0
    low, high = 0.1 / max(1.0, -float(relative.min())), 1.0
    while high > 1.05 * low:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if enough(middle) else (low, middle)
    return low


def resample(
    log_weights: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Indices by systematic resampling, in random order, and the logarithm of the mean weight."""
    largest = log_weights.max()
    cumulative = np.cumsum(np.exp(np.maximum(log_weights - largest, -60)), dtype=float)
    marks = (np.arange(count) + rng.random()) * (cumulative[-1] / count)
    chosen = np.searchsorted(cumulative[:-1], marks)
    return rng.permutation(chosen), float(largest + np.log(cumulative[-1] / len(cumulative)))


def _reweighted(
    old: Population, scores: np.ndarray, exponents: np.ndarray, rng: np.random.Generator
) -> Population:
    chosen, gain = resample(scores @ exponents - old.log_likelihood, len(scores), rng)
    return Population(old.points[chosen], scores[chosen], exponents, old.log_evidence + gain)


def _settled(old: Population, target: Target, effort: int, rng: np.random.Generator) -> Population:
    """Move `effort` times, and then for as long as the population is still climbing."""
    for bout in range(1, MAX_BOUTS * effort + 1):
        new = _moved(old, target, MOVES, rng)
        climb, old = new.log_likelihood - old.log_likelihood, new
        if bout >= effort and climb.mean() <= 1.5 * climb.std() / np.sqrt(len(climb)):
            break
    return old


def _moved(old: Population, target: Target, moves: float, rng: np.random.Generator) -> Population:
    """Metropolis sweeps, in which each half of the population in turn guides the other."""
    points, scores = old.points.copy(), old.scores.copy()
    halves = np.array_split(np.arange(len(points)), 2)
    accepted = 0
    for _ in range(MAX_SWEEPS):
        for movers, guides in (halves, halves[::-1]):
            proposals, log_ratio = _proposals(points[movers], points[guides], target, rng)
            allowed = np.isfinite(log_ratio)
            movers, proposals = movers[allowed], proposals[allowed]
            proposed = target.scores(proposals)
            gain = (proposed - scores[movers]) @ old.exponents + log_ratio[allowed]
            taken = gain > -rng.standard_exponential(len(movers))
            points[movers[taken]], scores[movers[taken]] = proposals[taken], proposed[taken]
            accepted += int(taken.sum())
        if accepted >= moves * len(points):
            break
    return Population(points, scores, old.exponents, old.log_evidence)


def _proposals(
    points: np.ndarray, guides: np.ndarray, target: Target, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Proposals, and the logarithm of their Hastings ratio.

    Most add the difference of two guides, which has the shape of their peak. The rest stretch the
    distance from one guide, which suits a peak that narrows over many scales. Range and depth are
    cut into tiles of a random size; a point takes its guides from its own and may not leave it.
    """
    low, high = target.bounds
    size = target.resolution[:2] * 2 ** rng.uniform([2, 1.5], [5, 3.5])
    corner = low[:2] - size * rng.random(2)

    def tile(of: np.ndarray) -> np.ndarray:
        return np.floor((of[:, :2] - corner) / size) @ np.array([2.0**24, 1.0])

    own, theirs = tile(points), tile(guides)
    order = np.argsort(theirs)
    first, last = (np.searchsorted(theirs, own, side, order) for side in ("left", "right"))
    pair = (first + rng.random((2, len(own))) * (last - first)).astype(int)
    ahead, behind = guides[order[np.minimum(pair, len(order) - 1)]]
    steps = (ahead - behind) * 2 ** rng.uniform(-2.0, 0.2, (len(own), 1))
    stretched = (rng.random(len(own)) < STRETCHED_SHARE) & (last > first)
    log_stretch = np.where(stretched, rng.uniform(-0.7, 0.7, len(own)), 0)
    steps[stretched] = ((points - ahead) * np.expm1(log_stretch)[:, None])[stretched]
    # Where the guides are missing or alike, step at random, at any of many scales.
    stuck = ~steps.any(axis=1) & ~stretched
    scales = np.minimum(target.resolution, high - low) * 10 ** rng.uniform(-2.5, 0, (len(own), 1))
    steps[stuck] = scales[stuck] * rng.standard_normal((stuck.sum(), len(low)))
    proposals = points + steps
    inside = ((proposals >= low) & (proposals <= high)).all(axis=1)
    allowed = inside & (tile(proposals) == own)
    return proposals, np.where(allowed, np.count_nonzero(high - low) * log_stretch, -np.inf)
