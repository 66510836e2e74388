"""Draws from the posterior of a search, with more oceans solved wherever the chains go."""

from dataclasses import dataclass

import numpy as np

from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.sampling.sampler import KEPT_SWEEPS, Chains, sample
from pingfield.inference.search.climb import climb
from pingfield.inference.search.one_source import Search, tolerance
from pingfield.runtime.progress import Progress

EFFECTIVE_SIZE = 300
# The sweeps of each run of the chains, and the oceans that may be solved after it.
RUNS = ((16, 16), (24, 16), (64, 8), (128, 8), (256, 4), (512, 0))
# This share of the chains may have replicas beyond the tolerance. A position hardly feels it,
# unless the fit is poor. The ocean's own values do.
SPARE_FOR_POSITION, SPARE = 0.4, 0.15


@dataclass(frozen=True)
class Posterior:
    """The last run of the `chains`, the `likelihood` that they followed, and the `best` point."""

    chains: Chains
    likelihood: Likelihood
    best: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """The draws (draw, axis), with each bearing within 180° of the best."""
        points, names = self.chains.draws.copy(), self.likelihood.model.unknowns.names
        if "bearing_deg" in names:
            axis = names.index("bearing_deg")
            points[:, axis] -= 360 * np.rint((points[:, axis] - self.best[axis]) / 360)
        return points


def posterior_of(
    search: Search,
    axes: slice = slice(2),
    effective_size: float = EFFECTIVE_SIZE,
    runs: tuple[tuple[int, int], ...] = RUNS,
    progress: Progress = lambda fraction: None,
) -> Posterior:
    """Sample until these `axes` have the `effective_size`, or the `runs` are used up."""
    likelihood, model, top = search.likelihood, search.model, search.maxima.points[:1]
    spare = SPARE_FOR_POSITION if axes == slice(2) and not search.noise.misfit else SPARE
    sweeps = iter(count for count, _ in runs)
    sampling = sample(likelihood.log_posterior, search.proposal(), sweeps, search.rng)
    for run, (chains, (count, most)) in enumerate(zip(sampling, runs, strict=True)):
        progress((run + 1) / len(runs))
        if count >= KEPT_SWEEPS and chains.effective_sizes[axes].min() >= effective_size:
            break
        model.refine(chains.points[-1], tolerance(likelihood, top[0]), most, spare)
    starts = np.r_[top, chains.draws[[chains.heights.argmax()]]]
    return Posterior(chains, likelihood, climb(likelihood, starts, 4).points[0])


def flatten(search: Search) -> None:
    """Count the data for so little that the best maximum stands out no more than one of noise."""
    likelihood, data = search.likelihood, search.data
    gain = likelihood.scores(likelihood.power(search.maxima.points[:1])).sum()
    factor = min(1, (np.log(search.cells.count) + data.tones) / max(gain, 1))
    search.likelihood = likelihood.counting(factor * likelihood.exponent / (data.phones - 1))
    search.maxima = climb(search.likelihood, search.maxima.points, 1)
