"""The posterior of a source's position, integrated over what is not known of the ocean.

Independent populations are tempered from independent nets and pooled by their evidence. Their
disagreement measures the effective sample size, and more are added until that is enough.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from pingfield.mfp.freedom import RESIDUAL_FLOOR, model_error_freedom, weak_signal_freedom
from pingfield.mfp.net import Net, unit_vectors
from pingfield.mfp.observation import Observation
from pingfield.mfp.search_space import SearchSpace
from pingfield.mfp.tempering import Population, largest_step, resample, temper

PARTICLES = 600
FEWEST_POPULATIONS, MOST_POPULATIONS = 4, 32
EFFECTIVE_SIZE = 300
# The replicas' own error may cost the log-likelihood this much, in the worst ocean.
REPLICA_ERROR = 0.05
# Data fit only when conjugated if that gains this much log-likelihood.
CONJUGATE_GAIN = 5.0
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
        self.space, self.data, self._rng = space, data, rng
        self._target = _Target(space, data, model_error)
        self._net = self._new_net()
        self._scores = self._scan(self._net, data)
        self._populations: list[Population] = []

    def p_value(self) -> float:
        """The chance that white noise alone matches as well anywhere in the search."""
        return self._net.p_value(self.data, self._scores, self._rng)

    def posterior(self, progress: Callable[[float], None] = lambda fraction: None) -> Posterior:
        """Sample until the effective size is `EFFECTIVE_SIZE`, or the effort is at its limit."""
        populations = [self._pilot()]
        target = replace(self._target, final=populations[0].exponents)
        for wanted in range(FEWEST_POPULATIONS, MOST_POPULATIONS + 1, FEWEST_POPULATIONS):
            while len(populations) < wanted:
                progress(len(populations) / wanted)
                net = self._new_net()
                populations.append(self._tempered(net, self._scan(net, self.data), target))
            if (size := _effective_size(populations)) >= EFFECTIVE_SIZE:
                break
        shares = softmax([population.log_evidence for population in populations])
        points = np.concatenate([population.points for population in populations])
        each = len(populations[0].points)
        best = max(populations, key=lambda population: population.log_likelihood.max()).best
        freedom = populations[0].exponents
        model_error = target.model_error_freedom(best) < target.white_freedom(best)
        return Posterior(points, np.repeat(shares / each, each), best, freedom, model_error, size)

    def fits_only_conjugated(self, posterior: Posterior) -> bool:
        """Whether the data fit clearly better with the opposite sign of the time factor."""
        data = replace(self.data, vectors=self.data.vectors.conj())
        scores = self._scan(self._net, data)
        hopeless = scores.max() < 0.8 * self._scores.max()
        if hopeless or self._net.p_value_bound(data, scores) > SIGNIFICANT:
            return False
        target = _Target(self.space, data, model_error=True)
        rival = self._tempered(self._net, scores, target)
        ours = self._target.scores(posterior.best[None])[0]
        return bool(rival.log_likelihood.max() - ours @ rival.exponents > CONJUGATE_GAIN)

    def _pilot(self) -> Population:
        return self._tempered(self._net, self._scores, self._target)

    def _new_net(self) -> Net:
        net = Net.draw(self.space, self._rng)
        nodes = net.points(self._rng.integers(net.size, size=64))
        self.space.refine(nodes, np.full(self.data.tones, 0.02 * self.data.tones))
        return net

    def _scan(self, net: Net, data: Observation) -> np.ndarray:
        return np.concatenate(list(net.scores(unit_vectors(data))))

    def _tempered(self, net: Net, scores: np.ndarray, target: "_Target") -> Population:
        exponent = (self.data.phones - 1) * largest_step(
            (self.data.phones - 1) * scores, min(PARTICLES, net.size / 2)
        )
        nodes, log_evidence = resample(exponent * scores, PARTICLES, self._rng)
        points = net.points(nodes)
        exponents = np.full(self.data.tones, exponent)
        start = Population(points, target.scores(points), exponents, log_evidence)
        return temper(start, target, self._rng)


@dataclass
class _Target:
    """The likelihood Πᵢ Rᵢ^(−eᵢ). Its exponents follow the best fit, unless `final` gives them."""

    space: SearchSpace
    data: Observation
    model_error: bool
    final: np.ndarray | None = None

    def __post_init__(self) -> None:
        self.bounds, self.resolution = self.space.bounds, self.space.resolution
        self.vectors = unit_vectors(self.data)

    def scores(self, points: np.ndarray) -> np.ndarray:
        return -np.log(1 + RESIDUAL_FLOOR - self.space.bartlett(points, self.vectors))

    def exponents(self, best: np.ndarray) -> np.ndarray:
        if self.final is not None:
            return self.final
        return np.minimum(self.white_freedom(best), self.model_error_freedom(best))

    def white_freedom(self, best: np.ndarray) -> np.ndarray:
        power = self.space.bartlett(best[None], self.vectors)[0]
        return weak_signal_freedom(power, self.data.snapshots, self.data.phones)

    def model_error_freedom(self, best: np.ndarray) -> np.ndarray:
        if not self.model_error:
            return np.full(self.data.tones, np.inf)
        return model_error_freedom(self.space, best, self.vectors, self.data.snapshots)

    def refine(self, points: np.ndarray, exponents: np.ndarray) -> bool:
        points = points[:48]
        signal_over_residual = np.expm1(self.scores(points)).mean(0).clip(1e-3)
        tolerance = REPLICA_ERROR / (exponents * signal_over_residual)
        return self.space.refine(points, np.maximum(tolerance, RESIDUAL_FLOOR))


def _effective_size(populations: list[Population]) -> float:
    """The number of independent draws that would give the quantiles of range and depth as well.

    The variance of the pooled distribution function is the jackknife's, over the populations.
    """
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    evidence = np.array([population.log_evidence for population in populations])
    positions = np.array([population.points[:, :2] for population in populations])
    count, each, _ = positions.shape
    weights = np.repeat(softmax(evidence), each)
    marks = np.quantile(positions.reshape(-1, 2), levels, 0, weights=weights, method="inverted_cdf")
    below = (positions[:, :, None] <= marks).mean(1)
    without_one = softmax(np.where(np.eye(count), -np.inf, evidence), axis=1)
    variance = (count - 1) * np.tensordot(without_one, below, 1).var(0)
    worst = (variance / (levels * (1 - levels))[:, None]).mean(0).max()
    return float(1 / max(worst, 1 / (count * each)))
