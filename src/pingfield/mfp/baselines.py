"""Two processors beyond the paper that a new method is usually compared with."""

from typing import Annotated

import numpy as np
from pydantic import Field

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas

Count = Annotated[int, Field(ge=1)]
# A cell whose power falls under this share of the largest leaves the dictionary.
PRUNED = 1e-4
# Of a tone's mean power on a phone. It keeps the covariance invertible in single precision.
LEAST_NOISE = 1e-4


def matched_mode(
    data: Observation,
    replicas: Replicas,
    modes: Count | None = None,
    cutoff: Annotated[float, Field(gt=0, lt=1)] = 0.1,
) -> np.ndarray:
    """Matched-mode processing: Bartlett on modal amplitudes, multiplied over the tones.

    The mode filter W is the pseudo-inverse of the modes' shapes at the phones, without singular
    values under `cutoff` times the largest. Its first `modes` rows are kept, by default all. At
    each tone the surface is |(WG)ᴴWX|² / ‖WG‖²‖WX‖², with both powers summed over the snapshots.
    """
    if replicas.modes is None or replicas.phone_depths_m is None:
        raise InputError("matched_mode needs the modes: make the replicas with Replicas.of")
    if not all(map(len, replicas.modes)):
        raise InputError("matched_mode needs a trapped mode at every tone")
    shapes = [each.shapes(replicas.phone_depths_m) for each in replicas.modes]
    filters = np.zeros((data.tones, data.phones, data.phones), complex)
    for tone, matrix in enumerate(shapes):
        # The triangular factor has the same WᴴW, and no more rows than there are phones.
        rows = np.asarray(np.linalg.qr(np.linalg.pinv(matrix, cutoff)[:modes], "r"))
        filters[tone, : len(rows)] = rows
    amplitudes = data.compressed() @ filters.mT
    amplitudes /= np.linalg.norm(amplitudes, axis=(-2, -1), keepdims=True)
    lengths = replicas.power(filters.conj())
    power = replicas.power(amplitudes @ filters.conj()) / np.where(lengths > 0, lengths, np.inf)
    return replicas.on_grid(power.prod(-2))


def sparse_bayesian_learning(
    data: Observation,
    replicas: Replicas,
    sources: Count = 1,
    iterations: Count = 200,
    tolerance: Annotated[float, Field(ge=0)] = 1e-3,
) -> np.ndarray:
    """Multi-frequency sparse Bayesian learning (SBL): each cell's share γ of the data's power.

    Each tone's CSDM K is scaled to unit trace, and modelled as Σ = σ²I + Σ_cells γ ĜĜᴴ, with one γ
    for all tones. From the Bartlett power, the evidence is raised by the fixed-point rule
    γ ← γ Σᵢ ĜᵢᴴΣᵢ⁻¹KᵢΣᵢ⁻¹Ĝᵢ / Σᵢ ĜᵢᴴΣᵢ⁻¹Ĝᵢ, until γ changes by less than `tolerance` of its sum.
    σ² is the power that the replicas of the `sources` strongest peaks leave, per dimension left.
    """
    if sources >= data.phones:
        raise InputError(f"sbl: sources ({sources}) must be fewer than the {data.phones} phones")
    vectors = data.compressed() / np.sqrt(data.energy)[..., None, None]
    powers = replicas.power(vectors).mean(-2)
    for index in np.ndindex(data.batch):
        _learn(powers[index], vectors[index], replicas.unit, sources, iterations, tolerance)
    return replicas.on_grid(powers)


def _learn(
    powers: np.ndarray,
    vectors: np.ndarray,
    unit: np.ndarray,
    sources: int,
    iterations: int,
    tolerance: float,
) -> None:
    """Iterate `powers` (cell,) in place, for the `vectors` (tone, vector, phone) of one item."""
    cells, power = np.arange(len(powers)), powers / powers.sum()
    for _ in range(iterations):
        if not (kept := power > PRUNED * power.max()).all():
            cells, power, unit = cells[kept], power[kept], unit[:, kept]
        noise = _noise_variance(vectors, unit, power, sources)
        model = (unit.mT * power) @ unit.conj() + noise[:, None, None] * np.eye(unit.shape[-1])
        whitener = np.linalg.inv(np.linalg.cholesky(model)).mT
        white = unit @ whitener.astype(unit.dtype)
        fits = white @ (vectors @ whitener).conj().mT.astype(unit.dtype)
        before = power
        power = power * np.vecdot(fits, fits).real.sum(0) / np.vecdot(white, white).real.sum(0)
        if abs(power - before).sum() < tolerance * before.sum():
            break
    powers[:] = 0
    powers[cells] = power


def _noise_variance(
    vectors: np.ndarray, unit: np.ndarray, power: np.ndarray, sources: int
) -> np.ndarray:
    """σ² (tone,). Each further peak is the cell with the most power outside the earlier ones."""
    basis = unit[:, [power.argmax()]].mT
    for _ in range(sources - 1):
        outside = 1 - (abs(unit @ basis.conj()) ** 2).sum(-1).mean(0)
        basis = np.linalg.qr(np.dstack([basis, unit[:, (power * outside).argmax()]])).Q
    left = 1 - (abs(vectors @ basis.conj()) ** 2).sum((-2, -1))
    phones = unit.shape[-1]
    return np.maximum(left / (phones - sources), LEAST_NOISE / phones)
