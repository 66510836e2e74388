"""The exact posterior when the tones' relative amplitudes and phases are known.

The source is μᵢ = μ·sᵢ·exp(−2πi fᵢτ). Each snapshot has its own μ, and all share the delay τ and
the noise variance. τ is uniform over one period of the tones' common spacing. Without it, the
phases between tones match only where the source lies exactly on a grid node.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import SourceDraws, complex_normal, draw_cells, probabilities
from pingfield.mfp.processors import stacked_terms
from pingfield.mfp.replicas import Replicas

MAX_HARMONIC = 1000
# Only data almost free of noise ask for more delays than this.
MAX_NODES = 2**17
BLOCK = 2**16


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
        self._harmonics = harmonics(frequencies_hz) if free_delay else np.zeros(data.tones, int)
        self._freedom = data.snapshots * (data.tones * data.phones - 1)
        pairs = list(combinations(range(data.tones), 2))
        self._lags = np.array([self._harmonics[i] - self._harmonics[k] for i, k in pairs], int)

        terms = np.moveaxis(stacked_terms(data, replicas, spectrum), (-3, -2), (0, 1))
        terms *= (data.energy.sum(-1) ** -0.5).astype(replicas.norm.dtype)[..., None]
        self._shape = terms.shape[2:]
        terms = terms.reshape(*terms.shape[:2], -1)
        self._floor = 16 * np.finfo(terms.dtype).eps
        # ρ's coefficients of 1, each pair's cosine and each pair's sine: (1 + 2·pair, batch·cell).
        self._series = np.empty((1 + 2 * len(pairs), terms.shape[-1]), replicas.norm.dtype)
        self._series[0] = 1 - (np.abs(terms) ** 2).sum((0, 1))
        self._least, self._curvature = self._series[0].copy(), np.zeros_like(self._series[0])
        for pair, (i, k) in enumerate(pairs):
            cross = 2 * (terms[i] * terms[k].conj()).sum(0)
            self._series[1 + pair], self._series[1 + len(pairs) + pair] = -cross.real, cross.imag
            swing = np.abs(cross)
            self._least -= swing
            self._curvature += swing * int(self._lags[pair]) ** 2
        np.maximum(self._least, self._floor, out=self._least)

    def log_marginal(self) -> np.ndarray:
        """ln of the mean of ρ^(−J(NL−1)) over the delay, (..., *grid), to about 1e-4."""
        result = np.empty_like(self._least)
        nodes = self._nodes(slice(None))
        for count in np.flatnonzero(np.bincount(nodes)):
            for cells, share in self._shares(np.flatnonzero(nodes == count), count):
                np.log(share, out=share)
                least = share.min(0)
                share -= least
                share *= -self._freedom
                result[cells] = np.log(np.exp(share, out=share).mean(0)) - self._freedom * least
        return self._replicas.on_grid(result.reshape(self._shape))

    def explained_energy(self) -> np.ndarray:
        """Σ‖X‖² − S at the most likely cell and delay, (...)."""
        bounds = self._least.reshape(-1, self._shape[-1])
        count = 1 + 64 * np.abs(self._lags).max(initial=0)
        best = np.empty(len(bounds))
        for item, bound in enumerate(bounds):
            first = item * len(bound)
            _, share = next(self._shares(first + bound.argmin(keepdims=True), count))
            best[item] = share.min()
            for _, share in self._shares(first + np.flatnonzero(bound < best[item]), count):
                best[item] = min(best[item], share.min())
        return (1 - best.reshape(self._shape[:-1])) * self._data.energy.sum(-1)

    def draw_source(self, cells: ArrayLike, rng: np.random.Generator) -> SourceDraws:
        """One draw of spectrum and variance at each of `cells`, for a single observation."""
        cells = np.asarray(cells)
        angles = np.empty(len(cells))
        for cell in np.unique(cells)[:, None]:
            count = 8 * self._nodes(cell)[0]
            _, share = next(self._shares(cell, count))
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

    def _nodes(self, cells: np.ndarray | slice) -> np.ndarray:
        """How many equally spaced delays resolve the sharpest peak that each cell could have."""
        sharpness = (self._freedom + 8) * self._curvature[cells] / self._least[cells]
        needed = 4.5 * np.sqrt(sharpness) + max(1, 2 * int(np.abs(self._lags).max(initial=0)))
        rounded_up = np.exp2(np.ceil(2 * np.log2(needed)) / 2)
        return np.ceil(np.minimum(rounded_up, MAX_NODES)).astype(int)

    def _shares(self, cells: np.ndarray, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of `cells`, each with its ρ (delay, cell) at `count` equally spaced delays."""
        angles = np.outer(np.arange(count) * (2 * np.pi / count), self._lags)
        basis = np.hstack([np.ones((count, 1)), np.cos(angles), np.sin(angles)])
        basis = basis.astype(self._series.dtype)
        step = max(1, BLOCK // count)
        for first in range(0, len(cells), step):
            block = cells[first : first + step]
            share = basis @ self._series.take(block, axis=1)
            yield block, np.maximum(share, self._floor, out=share)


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
