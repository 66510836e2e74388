"""The evidence for the source that a search has found, and its p-value against noise alone."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.model.noise import NoiseModel

if TYPE_CHECKING:
    from pingfield.inference.search.one_source import Search


def evidence(search: "Search", snapshots: float) -> tuple[float, float]:
    """How probable the data are, in logarithms, with a source and as noise alone.

    They count as this many `snapshots`. The first is the probability of the fitted noise, times
    the prior mean H of the inverse of each point's own p-value, by importance sampling.
    """
    model, data, noises, likelihood = search.model, search.data, search.noises, search.likelihood
    # Fewer snapshots than the maxima were climbed with make each of them wider.
    proposal = search.proposal(min(1, snapshots * (data.phones - 1) / likelihood.exponent))
    beside = noises.fit(data, snapshots, model.fields(search.maxima.points[:1])[:, 0])
    points = proposal.draw(1500, search.rng)
    weights = likelihood.log_prior(points) - proposal.shares(points)[0]
    allowed = np.isfinite(weights)
    whitened = Likelihood(model, data, beside.covariance)
    weights[allowed] += whitened.minus_log_p(points[allowed], snapshots)
    noise = noises.log_probability(data, snapshots, beside)
    alone = (
        NoiseModel(model, point, search.measured_noise).log_probability(data, snapshots)
        for point in (None, search.maxima.points[0])
    )
    return float(noise + logsumexp(weights) - np.log(len(points))), max(noise, *alone)


def p_value(search: "Search") -> float:
    """The chance that noise alone matches as well anywhere in the search.

    In noise, the ratio of the two `evidence`s exceeds h with a chance of about 1/(h − ln n),
    where n is the number of independent points. This is Wilson's harmonic mean p-value.
    """
    log_ratio = np.subtract(*evidence(search, search.noise.snapshots))
    background = np.log(search.cells.count) + len(search.model.centre) / 2
    if log_ratio < np.log(background + 1):
        return 1.0
    return float(np.exp(-log_ratio) / (1 - background * np.exp(-log_ratio)))
