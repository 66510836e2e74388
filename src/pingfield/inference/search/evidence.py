"""The evidence for the source that a search has found, and its p-value against noise alone."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from pingfield.inference.model.likelihood import Likelihood, score_slope
from pingfield.inference.model.noise import USUAL_ERROR, NoiseModel
from pingfield.inference.search.climb import climb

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


def over_arbitrary_field(search: "Search") -> float:
    """The log Bayes factor of the source over one whose whitened field is any unit vector.

    Both are by Laplace's method. With the shares λ of the data's principal axes and the slope f′ of
    the log-likelihood f, the second is Πₜₒₙₑₛ exp f(λ₀) Πᵢ i / (i + f′·(λ₀ − λᵢ)). The data are
    diagonally loaded, so that no match counts for more than one within the usual model error.
    """
    data, shares = search.data, search.likelihood.shares
    error = USUAL_ERROR * search.noise.snapshots * (shares[:, [0]] - shares[:, [1]])
    likelihood = search.likelihood.loaded(error / (1 + error))
    maxima = climb(likelihood, search.maxima.points, 2).distinct(len(search.maxima.points))
    first, others = np.split(likelihood.shares, [1], 1)
    falls = likelihood.exponent * score_slope(first, data.snapshots, data.phones) * (first - others)
    arbitrary = likelihood.scores(first).sum() - np.log1p(falls / np.arange(1, data.phones)).sum()
    return float(logsumexp(maxima.log_masses) - arbitrary)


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
