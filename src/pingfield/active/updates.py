"""Distributions of g(x), the increment that one sample adds to the Page (CUSUM) statistic.

SciPy is imported where it is used: the analysis of noise, and so `pingfield design`, needs none.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from pingfield.active.bias import noncentrality


class Update(Protocol):
    """A continuous distribution, smooth within its support. A frozen SciPy one will do."""

    def sf(self, g: np.ndarray) -> np.ndarray:
        """The chance of an update above `g`."""

    def cdf(self, g: np.ndarray) -> np.ndarray:
        """The chance of an update below `g`."""

    def support(self) -> tuple[float, float]:
        """The least and the greatest update."""


def power_sf(x: ArrayLike, snr_db: ArrayLike | None) -> np.ndarray:
    """The chance that ideally normalized power exceeds `x`, in an echo or (None) in noise."""
    x = np.maximum(x, 0.0)
    if snr_db is None:
        return np.exp(-x / 2)
    from scipy.special import chndtr, i0e

    # Marcum's Q with its arguments swapped gives two positive terms, where 1 − CDF would cancel.
    delta = noncentrality(snr_db)
    bessel_term = np.exp(-((np.sqrt(x) - np.sqrt(delta)) ** 2) / 2) * i0e(np.sqrt(x * delta))
    return np.minimum(chndtr(delta, 2, x) + bessel_term, 1.0)


def power_cdf(x: ArrayLike, snr_db: ArrayLike | None) -> np.ndarray:
    """The complement of `power_sf`, accurate where that is nearly 1."""
    from scipy.special import chndtr

    return chndtr(np.maximum(x, 0.0), 2, 0.0 if snr_db is None else noncentrality(snr_db))


@dataclass(frozen=True)
class Linear:
    """g = x − bias (11), in an echo of `snr_db` or (None) in noise."""

    bias: float
    snr_db: float | None = None

    def sf(self, g: np.ndarray) -> np.ndarray:
        return power_sf(g + self.bias, self.snr_db)

    def cdf(self, g: np.ndarray) -> np.ndarray:
        return power_cdf(g + self.bias, self.snr_db)

    def support(self) -> tuple[float, float]:
        return -self.bias, np.inf


@dataclass(frozen=True)
class LogLikelihood:
    """g = ln I₀(√(δx)) − δ/2 for the design SNR's δ, in an echo of `snr_db` or (None) in noise."""

    design_snr_db: float
    snr_db: float | None = None

    def sf(self, g: np.ndarray) -> np.ndarray:
        return power_sf(self._power(g), self.snr_db)

    def cdf(self, g: np.ndarray) -> np.ndarray:
        return power_cdf(self._power(g), self.snr_db)

    def support(self) -> tuple[float, float]:
        return -float(noncentrality(self.design_snr_db)) / 2, np.inf

    def _power(self, g: np.ndarray) -> np.ndarray:
        """The x that gives `g`, by Newton's method for z in ln I₀(z) = g + δ/2."""
        from scipy.special import i0e, i1e

        delta = noncentrality(self.design_snr_db)
        target = np.maximum(g + delta / 2, 1e-12)
        z = np.sqrt(target * (target + 4))  # Right for small and for large z.
        for _ in range(4):
            scaled = i0e(z)
            z = z - (z + np.log(scaled) - target) * scaled / i1e(z)
        return np.where(g > -delta / 2, z**2 / delta, 0.0)


@dataclass(frozen=True)
class Gaussian:
    """g = x − bias for Gaussian x of unit variance."""

    bias: float
    mean: float = 0.0

    def sf(self, g: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        return ndtr(self.mean - self.bias - g)

    def cdf(self, g: np.ndarray) -> np.ndarray:
        return self.sf(2 * (self.mean - self.bias) - g)

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf


@dataclass(frozen=True)
class Negated:
    """−g, which drives the search for the end of an echo."""

    update: Update

    def sf(self, g: np.ndarray) -> np.ndarray:
        return self.update.cdf(-g)

    def cdf(self, g: np.ndarray) -> np.ndarray:
        return self.update.sf(-g)

    def support(self) -> tuple[float, float]:
        low, high = self.update.support()
        return -high, -low
