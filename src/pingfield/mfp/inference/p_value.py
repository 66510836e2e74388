"""The p-value of the likelihood ratio, maximized over the whole search, under white noise."""

import numpy as np
from scipy.special import betaincc, gammaincc

from pingfield.mfp.inference.grids import Grids
from pingfield.mfp.inference.likelihood import Likelihood, unit_vectors
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import complex_normal

# Noise is simulated in these batches, until enough of it has scored as high as the data.
NOISE_BATCHES, EXCEEDANCES = (20, 60, 119), 10
LEAST_SIMULATED = 1 / (sum(NOISE_BATCHES) + 1)
LATTICES = 10


def simulated_p_value(
    likelihood: Likelihood, grids: Grids, highest: float, rng: np.random.Generator
) -> float:
    """How often noise scores `highest` somewhere on the grids: Besag and Clifford's (1991) test."""
    higher: list[bool] = []
    for batch in NOISE_BATCHES:
        blocks = grids.scores(white_noise(likelihood.data, batch, rng), likelihood.score)
        higher.extend(np.max([block.max(-1) for block in blocks], axis=0) >= highest)
        if sum(higher) >= EXCEEDANCES:
            return EXCEEDANCES / float(np.flatnonzero(higher)[EXCEEDANCES - 1] + 1)
    return float(sum(higher) + 1) / (len(higher) + 1)


def p_value_bound(likelihood: Likelihood, best: np.ndarray) -> float:
    """An upper bound, by Bonferroni's inequality over the nodes of ever finer lattices.

    It holds for any node, so only the one nearest to `best` on each lattice is tried. There each
    tone's Bartlett power is Beta(J, J(L−1)), and Fisher's rule joins the tones; for one snapshot
    that is the likelihood ratio itself.
    """
    space, data = likelihood.space, likelihood.data
    low, spans = space.bounds[0], np.ptp(space.bounds, axis=0)
    counts = np.maximum(np.ceil(np.outer(2.0 ** np.arange(LATTICES), spans / space.resolution)), 1)
    steps = spans / counts
    cells = np.minimum((best - low) // np.maximum(steps, 1e-300), counts - 1)
    power = space.bartlett(low + (cells + 0.5) * steps, likelihood.vectors)
    each = betaincc(data.snapshots, likelihood.white_freedom, np.minimum(power, 1 - 1e-12))
    surprise = -np.log(np.maximum(each, np.finfo(float).tiny)).sum(1)
    chances = np.maximum(gammaincc(data.tones, surprise), 1e-300)
    return float(min(1, LATTICES * (counts.prod(1) * chances).min()))


def white_noise(like: Observation, batch: int, rng: np.random.Generator) -> np.ndarray:
    """A batch of `unit_vectors` of noise, drawn as the triangular factor of a Wishart matrix."""
    rows = np.arange(min(like.snapshots, like.phones))
    factor = np.triu(complex_normal(rng, (batch, like.tones, len(rows), like.phones)))
    freedom = 2 * (like.snapshots - rows)
    factor[..., rows, rows] = np.sqrt(rng.chisquare(freedom, factor.shape[:-1]))
    return unit_vectors(Observation(factor, like.snapshots, phased=False))
