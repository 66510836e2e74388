"""The exact posterior when the tones' relative amplitudes and phases are known.

The source is μᵢ = μ·sᵢ·exp(−2πi fᵢτ). Each snapshot has its own μ, and all share the delay τ and
the noise variance. τ is uniform over one period of the tones' common spacing. Without it, the
phases between tones match only where the source lies exactly on a grid node.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import SourceDraws, draw_cells, probabilities
from pingfield.mfp.processors import stacked_terms
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal
from pingfield.runtime.jit import kernel

MAX_HARMONIC = 1000
# Only data almost free of noise ask for more delays than this.
MAX_NODES = 2**17
BLOCK = 2**17
NEGLIGIBLE = 1e-8


class KnownSpectrum:
    """The model fitted to `data`, for a source `spectrum` (..., tone) known up to a factor.

    At each cell, the share ρ of the energy that the stacked replica leaves unexplained is a
    trigonometric polynomial in the angle θ = 2π·spacing·τ.
    """

    def __init__(
        self,
        data: Observation,
        replicas: Replicas,
        spectrum: ArrayLike,
        frequencies_hz: ArrayLike,
        *,
        free_delay: bool = True,
    ) -> None:
        if np.shape(frequencies_hz) != (data.tones,):
            raise InputError(f"expected a frequency for each of {data.tones} tones")
        self._data, self._replicas, self._spectrum = data, replicas, np.asarray(spectrum, complex)
        self._harmonics = _harmonics(tuple(np.ravel(frequencies_hz) * free_delay))
        self._freedom = data.snapshots * (data.tones * data.phones - 1)
        self._lags = np.array([i - k for i, k in combinations(self._harmonics, 2)], int)

        terms = stacked_terms(data, replicas, spectrum)
        self._shape = *terms.shape[:-3], terms.shape[-1]
        self._floor = 16 * np.finfo(terms.dtype).eps
        scale = np.broadcast_to(1 / data.energy.sum(-1), self._shape[:-1])
        self._series, self._least, self._curvature = _fourier_series(
            np.ascontiguousarray(terms.reshape(-1, *terms.shape[-3:])),
            scale.astype(replicas.norm.dtype).ravel(),
            self._lags,
        )
        np.maximum(self._least, self._floor, out=self._least)

    def log_marginal(self) -> np.ndarray:
        """ln of the mean of ρ^(−J(NL−1)) over the delay, (..., *grid), to about 1e-4.

        It is −inf at cells whose bound shows them to be `NEGLIGIBLE` beside the best.
        """
        bounds = self._least.reshape(-1, self._shape[-1])
        promising = self._log_means(bounds.argmin(1) + np.arange(len(bounds)) * bounds.shape[1])
        largest_share = np.exp(-(promising + np.log(NEGLIGIBLE)) / self._freedom)
        cells = np.flatnonzero(bounds <= largest_share[:, None].astype(bounds.dtype) + self._floor)
        result = np.full_like(self._least, -np.inf)
        result[cells] = self._log_means(cells)
        return self._replicas.on_grid(result.reshape(self._shape))

    def explained_energy(self) -> np.ndarray:
        """Σ‖X‖² − S at the most likely cell and delay, (...)."""
        bounds = self._least.reshape(-1, self._shape[-1])
        items, cells = bounds.shape
        best = self._least_residuals(bounds.argmin(1) + np.arange(items) * cells)
        candidates = np.flatnonzero(bounds < best[:, None])
        np.minimum.at(best, candidates // cells, self._least_residuals(candidates))
        return (1 - best.reshape(self._shape[:-1])) * self._data.energy.sum(-1)

    def draw_source(self, cells: ArrayLike, rng: np.random.Generator) -> SourceDraws:
        """One draw of spectrum and variance at each of `cells`, for a single observation."""
        cells = np.asarray(cells)
        angles = np.empty(len(cells))
        for cell in np.unique(cells)[:, None]:
            count = 8 * self._nodes(cell)[0]
            share = np.maximum(next(self._residuals(cell, count)), self._floor)
            weights = probabilities(-self._freedom * np.log(share))
            here = np.flatnonzero(cells == cell)
            nodes = draw_cells(weights, len(here), rng) + rng.uniform(-0.5, 0.5, len(here))
            angles[here] = 2 * np.pi * nodes / count
        shape = self._spectrum * np.exp(-1j * np.outer(angles, self._harmonics))
        gain = shape * self._replicas.norm[:, cells].T
        length = np.linalg.norm(gain, axis=1, keepdims=True)
        tone_fit = self._replicas.unit[:, cells].conj() @ self._data.vectors.mT
        fit = np.einsum("dt,tds->ds", gain.conj() / length, tone_fit)
        energy = self._data.energy.sum()
        residual = np.maximum(energy - (np.abs(fit) ** 2).sum(1), self._floor * energy)
        variance = (residual / rng.chisquare(2 * self._freedom, len(cells)))[:, None]
        factor = (fit + np.sqrt(variance) * complex_normal(rng, fit.shape)) / length
        return SourceDraws(
            shape[..., None] * factor[:, None], np.broadcast_to(variance, shape.shape)
        )

    def _log_means(self, cells: np.ndarray) -> np.ndarray:
        result, nodes = np.empty(len(cells), self._least.dtype), self._nodes(cells)
        for count in np.flatnonzero(np.bincount(nodes)):
            alike = np.flatnonzero(nodes == count)
            blocks = self._residuals(cells[alike], int(count))
            least, mean = np.hstack([_mean_power(b, self._freedom, self._floor) for b in blocks])
            result[alike] = np.log(mean) - self._freedom * np.log(least)
        return result

    def _least_residuals(self, cells: np.ndarray) -> np.ndarray:
        count = 1 + 64 * int(np.abs(self._lags).max(initial=0))
        return np.concatenate([[], *(block.min(0) for block in self._residuals(cells, count))])

    def _nodes(self, cells: np.ndarray) -> np.ndarray:
        """How many equally spaced delays resolve the sharpest peak that each cell could have."""
        sharpness = (self._freedom + 8) * self._curvature[cells] / self._least[cells]
        needed = 4.5 * np.sqrt(sharpness) + max(1, 2 * int(np.abs(self._lags).max(initial=0)))
        rounded_up = np.exp2(np.ceil(2 * np.log2(needed)) / 2)
        return np.ceil(np.minimum(rounded_up, MAX_NODES)).astype(int)

    def _residuals(self, cells: np.ndarray, count: int) -> Iterator[np.ndarray]:
        """ρ (delay, cell) at `count` equally spaced delays, a block of `cells` at a time."""
        basis, step = _basis(tuple(self._lags), count, self._series.dtype), max(1, BLOCK // count)
        for first in range(0, len(cells), step):
            yield basis @ self._series.take(cells[first : first + step], axis=1)


@lru_cache(maxsize=32)
def _basis(lags: tuple[int, ...], count: int, dtype: np.dtype) -> np.ndarray:
    angles = np.outer(np.arange(count) * (2 * np.pi / count), lags)
    return np.hstack([np.ones((count, 1)), np.cos(angles), np.sin(angles)]).astype(dtype)


@kernel(fastmath=True)
def _fourier_series(
    terms: np.ndarray, scale: np.ndarray, lags: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ρ's coefficients of 1, each pair's cosine and each pair's sine, (1 + 2·pair, item·cell); a
    bound below ρ; and one above its curvature. `terms` is (item, tone, vector, cell).
    """
    (items, tones, vectors, cells), pairs = terms.shape, len(lags)
    series = np.zeros((1 + 2 * pairs, items, cells), scale.dtype)
    swings, curvature = np.zeros_like(series[0]), np.zeros_like(series[0])
    for item in range(items):
        constant, factor, pair = series[0, item], scale[item], 0
        constant[:] = 1
        for i in range(tones):
            for term in terms[item, i]:
                for cell in range(cells):
                    constant[cell] -= factor * (term[cell] * term[cell].conjugate()).real
            for k in range(i + 1, tones):
                cosine, sine = series[1 + pair, item], series[1 + pairs + pair, item]
                for vector in range(vectors):
                    one, other = terms[item, i, vector], terms[item, k, vector]
                    for cell in range(cells):
                        cross = one[cell] * other[cell].conjugate()
                        cosine[cell] -= (factor + factor) * cross.real
                        sine[cell] += (factor + factor) * cross.imag
                lag_squared = scale.dtype.type(lags[pair] ** 2)
                for cell in range(cells):
                    swing = np.sqrt(cosine[cell] * cosine[cell] + sine[cell] * sine[cell])
                    swings[item, cell] += swing
                    curvature[item, cell] += swing * lag_squared
                pair += 1
    return series.reshape(len(series), -1), (series[0] - swings).ravel(), curvature.ravel()


@kernel(fastmath=True)
def _mean_power(shares: np.ndarray, exponent: int, floor: float) -> np.ndarray:
    """Each column's least value, and its mean of (least/share)^exponent, as (2, column).

    Repeated squaring, a row at a time, vectorizes; a logarithm and an exponential would not.
    """
    rows, columns = shares.shape
    result, work = np.zeros((2, columns), shares.dtype), np.empty((2, columns), shares.dtype)
    least, total, ratio, power = result[0], result[1], work[0], work[1]
    least[:] = 1
    for row in range(rows):
        for column in range(columns):
            share = shares[row, column]
            share = shares[row, column] = share if share > floor else floor
            least[column] = share if share < least[column] else least[column]
    top_bit = int(np.log2(exponent))
    for row in range(rows):
        for column in range(columns):
            power[column] = ratio[column] = least[column] / shares[row, column]
        for bit in range(top_bit - 1, -1, -1):
            if exponent >> bit & 1:
                for column in range(columns):
                    power[column] *= power[column] * ratio[column]
            else:
                for column in range(columns):
                    power[column] *= power[column]
        for column in range(columns):
            total[column] += power[column]
    total /= rows
    return result


def harmonics(frequencies_hz: ArrayLike) -> np.ndarray:
    """Each tone's distance from the lowest, in units of their greatest common spacing."""
    frequencies_hz = np.asarray(frequencies_hz, float)
    distances = frequencies_hz - frequencies_hz.min()
    if not distances.any():
        return np.zeros(len(distances), int)
    candidates = np.outer(np.arange(1, MAX_HARMONIC + 1), distances / distances.max())
    whole = np.abs(candidates - candidates.round()).max(1) < 1e-3
    if not whole.any():
        raise InputError(
            f"the tones have no common spacing above 1/{MAX_HARMONIC} of their span, so a free "
            "delay would free their phases: use the model with an unknown spectrum"
        )
    return candidates[whole.argmax()].round().astype(int)


_harmonics = lru_cache(maxsize=32)(harmonics)
