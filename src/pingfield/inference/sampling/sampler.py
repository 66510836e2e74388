"""Markov chains over a posterior with many narrow peaks.

A mixture that is fitted to the posterior proposes two kinds of move: a jump to anywhere, which
weighs the peaks against each other, and a Crank–Nicolson step within one component. Both leave the
mixture itself unchanged, so the better it fits, the longer the steps that are accepted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from pingfield.inference.model.mixture import FREEDOM, Mixture

LogDensity = Callable[[np.ndarray], np.ndarray]

CHAINS = 128
JUMP_SHARE = 0.3
COMPONENTS = 8
KEPT_SWEEPS, FITTED_POINTS = 64, 2000


@dataclass(frozen=True)
class Chains:
    """`points` (sweep, chain, axis) and their log densities `heights` (sweep, chain)."""

    points: np.ndarray
    heights: np.ndarray

    @property
    def draws(self) -> np.ndarray:
        """(draw, axis)"""
        return self.points.reshape(-1, self.points.shape[-1])

    @cached_property
    def effective_sizes(self) -> np.ndarray:
        """For each axis, how many independent draws would give its mean rank as well.

        It comes from the scatter of the chains' means, so chains that never meet count once each.
        """
        sweeps, chains, _ = self.points.shape
        order, ranks = self.draws.T.copy().argsort(), np.arange(sweeps * chains, dtype=float)
        means = np.array([np.bincount(row % chains, ranks) for row in order]) / sweeps
        sizes = chains * ranks.var() / (means.var(1, ddof=1) + 1e-300)
        return np.minimum(sizes, sweeps * chains)


def sample(
    log_density: LogDensity, guide: Mixture, sweeps: Iterator[int], rng: np.random.Generator
) -> Iterator[Chains]:
    """Run the chains for each number of `sweeps` in turn, and yield that run.

    They start from `guide`, whose first component has the shape of the best peak. The proposals are
    refitted between runs, when the caller may also improve `log_density`.
    """
    tried = guide.draw(16 * CHAINS, rng)
    tried[: len(guide.means)] = guide.means
    weights = softmax(log_density(tried) - guide.shares(tried)[0])
    # No one lucky draw may start most of the chains.
    weights = np.minimum(weights, np.sort(weights)[-CHAINS // 8] + 1e-300)
    points = tried[rng.choice(len(tried), CHAINS, p=weights / weights.sum())]
    mixture, stride, typical = guide, 0.3, guide.roots[0] @ guide.roots[0].T
    for count in sweeps:
        chains, stride = _run(log_density, mixture, points, stride, count, rng)
        yield chains
        points, recent = chains.points[-1], chains.draws[len(chains.draws) // 4 :]
        recent = recent[rng.integers(len(recent), size=FITTED_POINTS)]
        mixture = Mixture.fit(recent, COMPONENTS, typical, rng).joined(guide, 0.15)


def _run(
    log_density: LogDensity,
    mixture: Mixture,
    points: np.ndarray,
    stride: float,
    sweeps: int,
    rng: np.random.Generator,
) -> tuple[Chains, float]:
    """Also returns a better `stride`, which is the typical step as a share of a component."""
    count, axes = points.shape
    points, heights, rows = points.copy(), log_density(points), np.arange(count)
    guessed, shares, distances = mixture.shares(points)
    kept, stepped, shape = [], 0, (sweeps, count)
    jumps, picks = rng.random(shape) < JUMP_SHARE, rng.random((*shape, 1))
    steps = np.where(jumps, 1, np.minimum(stride * 3 ** rng.uniform(-1, 1, shape), 1))
    # A Student variable is a Gaussian one of random size, which is drawn given the point.
    sizes = steps / np.sqrt(rng.chisquare(FREEDOM + axes * ~jumps))
    stays, bars = np.sqrt(1 - steps**2)[..., None], -rng.standard_exponential(shape)
    for sweep, jumping in enumerate(jumps):
        odds = np.where(jumping[:, None], mixture.weights, shares).cumsum(1)
        chosen = np.minimum((odds < picks[sweep]).sum(1), len(mixture.weights) - 1)
        size = sizes[sweep] * np.sqrt(FREEDOM + ~jumping * distances[rows, chosen])
        means = mixture.means[chosen]
        tried = means + stays[sweep] * (points - means)
        tried += size[:, None] * mixture.scatter(chosen, rng)
        reached, there = log_density(tried), mixture.shares(tried)
        taken = np.flatnonzero(reached - there[0] - heights + guessed > bars[sweep])
        for old, new in zip(
            (points, heights, guessed, shares, distances), (tried, reached, *there), strict=True
        ):
            old[taken] = new[taken]
        stepped += int(np.count_nonzero(~jumping[taken]))
        if (sweeps - 1 - sweep) % -(-sweeps // KEPT_SWEEPS) == 0:
            kept.append((points.copy(), heights.copy()))
    accepted = stepped / (sweeps * count * (1 - JUMP_SHARE))
    chains = Chains(*map(np.array, zip(*kept, strict=True)))
    return chains, min(stride * np.exp(3 * (accepted - 0.35)), 1.0)
