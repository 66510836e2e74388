"""The paper's MCMC, a Gibbs sampler (11–13, 17), for location, source spectrum and noise variance.

One sampler serves the paper's "incoherent" (16) and "coherent" (28) processors, because stacking
the tones leaves the density unchanged. A chain from a random start can stick in a sidelobe. For an
answer rather than a reproduction, use the exact marginal in `pingfield.mfp.posterior`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.rejection_sampling import draw_cell, envelope_edges
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal
from pingfield.runtime.jit import kernel
from pingfield.runtime.units import with_units

Start = Literal["random", "peak"] | np.ndarray


@dataclass(frozen=True)
class Chains:
    """Draws (chain, draw) of the flat `cell` in `grid`, `variance` and `spectrum` (..., tone).

    The spectrum is the first snapshot's, and multiplies the replicas as they were given. The
    variance is that of each part.
    """

    cell: np.ndarray
    spectrum: np.ndarray
    variance: np.ndarray
    grid: tuple[int, ...]

    @property
    def posterior(self) -> np.ndarray:
        """The share of all draws in each cell, (*grid)."""
        visits = np.bincount(self.cell.ravel(), minlength=prod(self.grid))
        return visits.reshape(self.grid) / self.cell.size

    def to_dataset(self, axes: Mapping[str, ArrayLike], frequencies_hz: ArrayLike) -> xr.Dataset:
        """Labelled draws, with the rank-normalized `r_hat` and bulk `ess` of each parameter.

        `axes` names the grid's axes in order, as in {"range_m": ..., "depth_m": ...}. R-hat needs
        two chains or more; it is NaN for a parameter that never moves.
        """
        from arviz_stats.base import array_stats

        frequencies_hz = np.asarray(frequencies_hz, float)
        indices = np.unravel_index(self.cell, self.grid)
        position = {name: np.asarray(axes[name])[i] for name, i in zip(axes, indices, strict=True)}
        scalars = position | {"variance": self.variance}
        monitored = dict(scalars)
        for frequency, values in zip(
            frequencies_hz, np.moveaxis(self.spectrum, -1, 0), strict=True
        ):
            monitored[f"spectrum real part, {frequency:g} Hz"] = values.real
            monitored[f"spectrum imaginary part, {frequency:g} Hz"] = values.imag
        stacked = np.array(list(monitored.values()), float)
        with np.errstate(divide="ignore", invalid="ignore"):
            r_hat, ess = array_stats.rhat(stacked), array_stats.ess(stacked)
        draws = xr.Dataset(
            {name: (("chain", "draw"), values) for name, values in scalars.items()},
            {"frequency_hz": frequencies_hz, "parameter": list(monitored)},
        )
        return with_units(
            draws.assign(
                spectrum=(("chain", "draw", "frequency_hz"), self.spectrum),
                r_hat=("parameter", r_hat),
                ess=("parameter", ess),
            )
        )


def sample(
    data: Observation,
    replicas: Replicas,
    rng: np.random.Generator,
    *,
    iterations: int = 2000,
    burn_in: int = 500,
    chains: int = 4,
    start: Start = "peak",
    raw_replicas: bool = False,
) -> Chains:
    """Run `chains` chains on one observation, and drop the first `burn_in` draws of each.

    A chain starts as if all the data were noise, with the amplitudes at the posterior's "peak",
    amplitudes ‖Xᵢ‖ of "random" phase, or given received amplitudes, each tone's snapshots in turn.
    The prior is flat in the received amplitude; with `raw_replicas` it is flat in the source's,
    which favours weak fields.
    """
    if data.batch or data.vectors.shape[-2] != data.snapshots:
        raise InputError(
            "the Gibbs sampler takes the snapshots of one observation; "
            "the exact posterior also takes a batch or a covariance"
        )
    if not 0 <= burn_in < iterations or chains < 1:
        raise InputError("the sampler needs one chain or more, and 0 ≤ burn_in < iterations")
    if raw_replicas and not replicas.norm.all():
        raise InputError("with raw replicas, every cell must have a field at every tone")
    # Each snapshot of a tone has its own amplitude, so it counts as one more tone.
    vectors, tones = data.with_phase("the Gibbs sampler"), data.tones * data.snapshots
    fit = replicas.correlate(vectors).reshape(tones, -1)
    order = _strongest_first((fit.real**2 + fit.imag**2).sum(0))
    fit, gain = fit.take(order, axis=1), np.ones(tones)
    features = np.concatenate([fit.real, fit.imag], dtype=float)
    if raw_replicas:
        norm = replicas.norm.take(order, axis=1).repeat(data.snapshots, 0).astype(float)
        features = np.concatenate([features * np.tile(norm, (2, 1)), norm**2])
        gain = np.sqrt((norm**2).mean(1))
    edges = envelope_edges(len(order))
    reach = _amplitude_bounds(fit[:, edges[:-1]])

    energy, runs = np.vecdot(vectors, vectors).real.ravel(), []
    for _ in range(chains):
        amplitudes = _starting_amplitudes(start, fit[:, 0], energy, rng) / gain
        normals = complex_normal(rng, (iterations, tones))
        chi_squares = rng.chisquare(2 * tones * data.phones, iterations)
        noise = energy.sum(), energy.mean() / (2 * data.phones)
        runs.append(_run(features, edges, reach, *noise, amplitudes, normals, chi_squares, rng))
    rank, spectrum, variance = (np.array(draws)[:, burn_in:] for draws in zip(*runs, strict=True))
    cell, spectrum = order[rank], spectrum[..., :: data.snapshots]
    if not raw_replicas:
        with np.errstate(divide="ignore", invalid="ignore"):  # A cell may have no field.
            spectrum = spectrum * (1 / replicas.norm.take(cell, axis=1)).transpose(1, 2, 0)
    return Chains(cell, spectrum, variance, replicas.grid)


def _strongest_first(power: np.ndarray) -> np.ndarray:
    """The cells by falling power, in single precision. Positive floats sort as their bits do, so
    each cell's number is packed in the low half of its key, which is ten times as fast as a stable
    `argsort`.
    """
    keys = (power / power.dtype.type(2.0 ** np.frexp(power.max())[1])).astype(np.float32)
    keys = keys.view(np.int32).astype(np.int64) << 32 | np.arange(len(power))
    keys.sort()
    return keys[::-1] & 0xFFFFFFFF


def _amplitude_bounds(fit: np.ndarray) -> np.ndarray:
    """√Σᵢ|ĜᵢᴴXᵢ|², raised by more than the rounding that may have put cells out of order."""
    return np.linalg.norm(fit.astype(complex), axis=0) * (1 + 16 * 2.0**-23)


def _starting_amplitudes(
    start: Start, at_peak: np.ndarray, energy: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    if isinstance(start, str) and start == "random":
        return np.sqrt(energy) * np.exp(2j * np.pi * rng.random(len(energy)))
    if isinstance(start, str) and start == "peak":
        return at_peak.astype(complex)
    if np.shape(start) != energy.shape or not np.isfinite(start).all():
        raise InputError("start must be 'random', 'peak' or a finite amplitude for each tone")
    return np.asarray(start, complex)


@kernel(fastmath=True)
def _run(
    features: np.ndarray,
    edges: np.ndarray,
    reach: np.ndarray,
    energy: float,
    variance: float,
    amplitudes: np.ndarray,
    normals: np.ndarray,
    chi_squares: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One chain. A cell's features are Re GᵢᴴXᵢ, Im GᵢᴴXᵢ and, for raw replicas, ‖Gᵢ‖²."""
    iterations, tones = normals.shape
    raw = len(features) == 3 * tones
    ranks = np.empty(iterations, np.int64)
    spectra = np.empty((iterations, tones), np.complex128)
    variances = np.empty(iterations)
    slopes = np.empty(3 * tones)
    bounds, masses, weights = np.empty(len(reach)), np.empty(len(reach)), np.empty(edges[-1])
    for step in range(iterations):
        # Location (13): −S/2σ² is linear in the features, and bounded through the Bartlett power.
        precision, strength = 1 / variance, 0.0
        for tone in range(tones):
            power = amplitudes[tone].real ** 2 + amplitudes[tone].imag ** 2
            slopes[tone] = precision * amplitudes[tone].real
            slopes[tones + tone] = precision * amplitudes[tone].imag
            slopes[2 * tones + tone] = -0.5 * precision * power
            strength += power
        linear, square = (0.0, 0.5 * precision) if raw else (precision * np.sqrt(strength), 0.0)
        for stair in range(len(reach)):
            bounds[stair] = (linear + square * reach[stair]) * reach[stair]
        rank = draw_cell(features, slopes, edges, bounds, weights, masses, rng)

        # Spectrum (11), and with it the misfit S.
        misfit, excess = energy, 0.0
        for tone in range(tones):
            fit = complex(features[tone, rank], features[tones + tone, rank])
            inverse_gain = 1 / features[2 * tones + tone, rank] if raw else 1.0
            normal = normals[step, tone]
            amplitudes[tone] = fit * inverse_gain + np.sqrt(variance * inverse_gain) * normal
            spectra[step, tone] = amplitudes[tone]
            misfit -= (fit.real**2 + fit.imag**2) * inverse_gain
            excess += variance * (normal.real**2 + normal.imag**2)

        # Variance (12, 17). Data without noise leave only rounding in the misfit.
        variance = (max(misfit, 1e-13 * energy) + excess) / chi_squares[step]
        ranks[step], variances[step] = rank, variance
    return ranks, spectra, variances
