"""The exact posterior when the source spectrum is unknown, which is the paper's model (16).

Each tone of each snapshot has its own complex amplitude μ. With priors flat in μ and in ln σ,
both integrate out. σ² is the noise variance of each real and imaginary part.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal


@dataclass(frozen=True)
class SourceDraws:
    """Draws of the source `spectrum` (draw, tone, snapshot) and noise `variance` (draw, tone).

    The spectrum multiplies the replicas as they were given. Data without phase give none.
    """

    spectrum: np.ndarray | None
    variance: np.ndarray


def log_marginal(
    data: Observation, replicas: Replicas, *, variance_per_tone: bool = True
) -> np.ndarray:
    """ln p(data | cell) (..., *grid), up to a constant that depends on the data alone.

    The paper has one variance for all tones, which lets a loud tone drown the others.
    """
    power = replicas.power(data.compressed())
    return replicas.on_grid(log_marginal_of_power(power, data, variance_per_tone=variance_per_tone))


def log_marginal_of_power(
    power: np.ndarray, data: Observation, *, variance_per_tone: bool = True
) -> np.ndarray:
    """`log_marginal` (..., cell) from the `Replicas.power` (..., tone, cell) of the data.

    With ρ the share of the energy that a replica leaves unexplained, this is −J(L−1) Σᵢ ln ρᵢ,
    or −NJ(L−1) ln ρ for one variance. It is zero for a replica that explains nothing.
    """
    power, energy = pooled(power, data.energy[..., None], variance_per_tone)
    share = unexplained(power, energy)
    np.log(share, out=share)
    total = share.sum(-2) if variance_per_tone else share[..., 0, :]
    total *= -_freedom(data, variance_per_tone)
    return total


def raw_replica_log_prior(replicas: Replicas) -> np.ndarray:
    """What a prior flat in the amplitude of unnormalized replicas adds: −Σᵢ ln‖Gᵢ‖², (*grid).

    This holds for one snapshot. It favours cells where the field is weak, so it is for study only.
    """
    return replicas.on_grid(-2 * np.log(replicas.norm).sum(0))


def probabilities(log_weights: np.ndarray, grid_axes: int = 2) -> np.ndarray:
    """The posterior of each cell under a flat prior, normalized over the last `grid_axes` axes."""
    axes = tuple(range(-grid_axes, 0))
    weights = log_weights - log_weights.max(axes, keepdims=True)
    np.exp(weights, out=weights)
    weights *= 1 / weights.sum(axes, keepdims=True)
    return weights


def draw_cells(posterior: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Indices into the flattened `posterior` of one observation."""
    weights = posterior.ravel().astype(float)
    return rng.choice(weights.size, draws, p=weights / weights.sum())


def draw_source(
    data: Observation,
    replicas: Replicas,
    cells: ArrayLike,
    rng: np.random.Generator,
    *,
    variance_per_tone: bool = True,
) -> SourceDraws:
    """One exact draw of spectrum and variance at each of `cells`, for a single observation.

    With `cells` from `draw_cells`, these are independent draws from the joint posterior.
    """
    unit, norm = replicas.unit[:, np.asarray(cells)], replicas.norm[:, np.asarray(cells)]
    fit = np.moveaxis(unit.conj() @ data.vectors.mT, 0, 1)
    power = (np.abs(fit) ** 2).sum(-1).T
    power, energy = pooled(power, data.energy[:, None], variance_per_tone)
    residual = (energy * unexplained(power, energy)).T
    variance = residual / rng.chisquare(2 * _freedom(data, variance_per_tone), residual.shape)
    variance = np.broadcast_to(variance, fit.shape[:2])
    if not data.phased:
        return SourceDraws(None, variance)
    amplitude = fit + np.sqrt(variance)[..., None] * complex_normal(rng, fit.shape)
    return SourceDraws(amplitude / norm.T[..., None], variance)


def unexplained(power: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """1 − power/energy in the precision of `power`, kept above its rounding error."""
    share = power * (-1 / energy).astype(power.dtype)
    share += 1
    return np.maximum(share, 4 * np.finfo(power.dtype).eps, out=share)


def pooled(
    power: np.ndarray, energy: np.ndarray, variance_per_tone: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Sum over the tones (axis −2) that share a variance."""
    if variance_per_tone:
        return power, energy
    return power.sum(-2, keepdims=True), energy.sum(-2, keepdims=True)


def _freedom(data: Observation, variance_per_tone: bool) -> int:
    """The complex degrees of freedom of the residual that estimates each variance."""
    return data.snapshots * (data.phones - 1) * (1 if variance_per_tone else data.tones)
