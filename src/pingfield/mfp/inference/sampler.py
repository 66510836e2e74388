"""The posterior of a source's position, integrated over what is not known of the ocean.

Independent populations are tempered from independent grids and pooled by their evidence. Their
disagreement measures the effective sample size, and more are added until that is enough.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from pingfield.mfp.inference.grids import Grids
from pingfield.mfp.inference.likelihood import Likelihood
from pingfield.mfp.inference.p_value import LEAST_SIMULATED, p_value_bound, simulated_p_value
from pingfield.mfp.inference.space import SearchSpace
from pingfield.mfp.inference.tempering import Population, largest_step, resample, temper
from pingfield.mfp.observation import Observation

Progress = Callable[[float], None]

PARTICLES = 600
# Each round adds this many populations, which are moved this many times as much as usual.
ROUNDS = ((4, 1), (4, 2), (4, 4), (8, 4))
EFFECTIVE_SIZE = 300
# Another reading of the data, such as their conjugate, must gain this much log-likelihood.
MISREAD_GAIN = 5.0
SIGNIFICANT = 0.01


@dataclass(frozen=True)
class Posterior:
    """Draws `points` (draw, axis) of a search space, with `weights` (draw) that sum to one.

    `best` is the point of greatest likelihood. `freedom` (tone) holds the likelihood's exponents,
    and `model_error` (tone) says where a misfit beyond noise has lowered them.
    """

    points: np.ndarray
    weights: np.ndarray
    best: np.ndarray
    freedom: np.ndarray
    model_error: np.ndarray
    effective_size: float


class Search:
    """One recording in one search space. `model_error` allows for an ocean outside that space."""

    def __init__(
        self, space: SearchSpace, data: Observation, rng: np.random.Generator, *, model_error: bool
    ) -> None:
        self._likelihood, self._rng = Likelihood(space, data, model_error), rng
        self._grids = self._new_grids()
        self._scores = _scan(self._grids, self._likelihood)

    @cached_property
    def pilot(self) -> Population:
        """The first population, whose best fit settles the exponents for the others."""
        return self._tempered(self._likelihood, self._grids, self._scores)

    def posterior(self, progress: Progress = lambda fraction: None) -> Posterior:
        """Sample until the effective size is `EFFECTIVE_SIZE`, or the effort is at its limit."""
        posterior = self._pooled([self.pilot], self.pilot.exponents, progress)
        exponents = self._likelihood.exponents(posterior.best)
        if (exponents > 2 * posterior.freedom).any():  # The pilot's misfit was its own.
            return self._pooled([], exponents, progress)
        return posterior

    def p_value(self, best: np.ndarray) -> float:
        """The chance that white noise alone matches as well anywhere in the search.

        It is simulated, or bounded from above at the point `best` where it is too small for that.
        """
        if (bound := p_value_bound(self._likelihood, best)) < LEAST_SIMULATED:
            return bound
        return simulated_p_value(self._likelihood, self._grids, self._scores.max(), self._rng)

    def fits_only_as(self, vectors: np.ndarray, best: np.ndarray) -> bool:
        """Whether another reading of the data gives a source, and clearly beats the fit `best`."""
        given = self._likelihood
        other = Likelihood(given.space, replace(given.data, vectors=vectors), model_error=True)
        scores = _scan(self._grids, other)
        if scores.max() < 0.8 * self._scores.max():
            return False
        rival = self._tempered(other, self._grids, scores)
        gain = rival.log_likelihood.max() - given.scores(best[None])[0] @ rival.exponents
        return bool(gain > MISREAD_GAIN and p_value_bound(other, rival.best) < SIGNIFICANT)

    def _pooled(
        self, populations: list[Population], exponents: np.ndarray, progress: Progress
    ) -> Posterior:
        likelihood, wanted = replace(self._likelihood, settled=exponents), 0
        for count, effort in ROUNDS:
            wanted += count
            while len(populations) < wanted:
                progress(len(populations) / wanted)
                grids = self._new_grids()
                populations.append(
                    self._tempered(likelihood, grids, _scan(grids, likelihood), effort)
                )
            if (size := _effective_size(populations)) >= EFFECTIVE_SIZE:
                break
        shares = softmax([population.log_evidence for population in populations])
        points = np.concatenate([population.points for population in populations])
        each = len(populations[0].points)
        best = max(populations, key=lambda population: population.log_likelihood.max()).best
        lowered = exponents < likelihood.white_freedom
        return Posterior(points, np.repeat(shares / each, each), best, exponents, lowered, size)

    def _new_grids(self) -> Grids:
        """Grids whose replicas are right to about 2% of their power."""
        space, tones = self._likelihood.space, self._likelihood.data.tones
        grids = Grids.draw(space, self._rng)
        nodes = grids.points(self._rng.integers(grids.size, size=64))
        space.refine(nodes, np.full(tones, 0.02 * tones))
        return grids

    def _tempered(
        self, likelihood: Likelihood, grids: Grids, scores: np.ndarray, effort: int = 1
    ) -> Population:
        """Start from the grids, at the greatest exponent that leaves enough nodes effective."""
        white = likelihood.white_freedom
        exponent = white * largest_step(white * scores, min(PARTICLES, grids.size / 2))
        nodes, log_evidence = resample(exponent * scores, PARTICLES, self._rng)
        points, exponents = grids.points(nodes), np.full(likelihood.data.tones, exponent)
        start = Population(points, likelihood.scores(points), exponents, log_evidence)
        return temper(start, likelihood, effort, self._rng)


def _scan(grids: Grids, likelihood: Likelihood) -> np.ndarray:
    return np.concatenate(list(grids.scores(likelihood.vectors, likelihood.score)))


def _effective_size(populations: list[Population]) -> float:
    """The number of independent draws that would give quantiles as well: those of range, of depth,
    or of the likelihood, whichever is worst.

    The variance of the pooled distribution function is the jackknife's, over the populations.
    """
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    evidence = np.array([population.log_evidence for population in populations])
    positions = np.array([np.c_[one.points[:, :2], one.log_likelihood] for one in populations])
    count, each, _ = positions.shape
    weights = np.repeat(softmax(evidence), each)
    marks = np.quantile(positions.reshape(-1, 3), levels, 0, weights=weights, method="inverted_cdf")
    below = (positions[:, :, None] <= marks).mean(1)
    without_one = softmax(np.where(np.eye(count), -np.inf, evidence), axis=1)
    variance = (count - 1) * np.tensordot(without_one, below, 1).var(0)
    worst = (variance / (levels * (1 - levels))[:, None]).mean(0).max()
    return float(1 / max(worst, 1 / (count * each)))
