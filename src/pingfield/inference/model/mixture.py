"""A mixture of Student distributions, which stands in for the posterior when moves are proposed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import gammaln

FREEDOM = 6


@dataclass(frozen=True)
class Mixture:
    """Components with `weights` that sum to one, `means` (component, axis), and scale matrices
    whose Cholesky factors are `roots` (component, axis, axis)."""

    weights: np.ndarray
    means: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Self:
        return cls(weights / weights.sum(), means, np.linalg.cholesky(covariances))

    @classmethod
    def fit(
        cls, points: np.ndarray, components: int, typical: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """By expectation and maximization. Each component is drawn a little towards the covariance
        `typical`, which keeps it sound however few distinct points it has."""
        count, axes = points.shape
        means = points[rng.choice(count, components, replace=False)]
        mixture = cls.of(np.ones(components), means, np.tile(typical, (components, 1, 1)))
        for _ in range(4):
            shares = mixture.shares(points)[1].T
            totals = shares.sum(1) + 1e-9
            means = shares @ points / totals[:, None]
            apart = points - means[:, None]
            scatter = (apart * shares[..., None]).mT @ apart + 2 * axes * typical
            covariances = scatter / (totals + 2 * axes)[:, None, None]
            mixture = cls.of(totals, means, covariances * (FREEDOM - 1) / FREEDOM)
        return mixture

    def joined(self, other: Self, share: float) -> Self:
        """With a `share` of another mixture."""
        weights = np.r_[(1 - share) * self.weights, share * other.weights]
        return type(self)(weights, np.r_[self.means, other.means], np.r_[self.roots, other.roots])

    def shares(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log density (point), each component's share of it (point, component), and the
        squared distances (point, component) from their means."""
        whitening, origins, constants = self._prepared
        count, axes = points.shape
        whitened = ((points - self.means[0]) @ whitening - origins).reshape(count, -1, axes)
        distances = np.einsum("pca,pca->pc", whitened, whitened)
        each = constants - (FREEDOM + axes) / 2 * np.log1p(distances / FREEDOM)
        largest = each.max(1, keepdims=True)
        each = np.exp(np.maximum(each - largest, -100))
        total = each.sum(1, keepdims=True)
        return (largest + np.log(total))[:, 0], each / total, distances

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        chosen = rng.choice(len(self.weights), count, p=self.weights)
        sizes = np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (count, 1)))
        return self.means[chosen] + sizes * self.scatter(chosen, rng)

    def scatter(self, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A Gaussian step (point, axis) with the scale matrix of each `chosen` component."""
        return np.matvec(self.roots[chosen], rng.standard_normal((len(chosen), len(self.means.T))))

    @cached_property
    def _prepared(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        axes, inverses = self.means.shape[1], np.linalg.inv(self.roots)
        scale = gammaln((FREEDOM + axes) / 2) - gammaln(FREEDOM / 2)
        scale -= axes / 2 * np.log(FREEDOM * np.pi) + np.log(self.roots.diagonal(0, 1, 2)).sum(1)
        origins = np.matvec(inverses, self.means - self.means[0]).ravel()
        return inverses.reshape(-1, axes).T, origins, np.log(self.weights + 1e-300) + scale
