"""The conventional processors. Each gives an ambiguity surface (..., *grid) between 0 and 1.

Equation numbers are those of Michalopoulou, Pole & Abdi (2019). Powers are summed over snapshots.
K is the cross-spectral density matrix (CSDM), and Ĝ a replica of unit length.
"""

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import unexplained
from pingfield.mfp.replicas import Replicas


def tone_bartlett(data: Observation, replicas: Replicas) -> np.ndarray:
    """Bartlett (2) at each tone, ĜᴴKĜ / tr K, as (..., tone, *grid)."""
    return replicas.on_grid(_tone_share(data, replicas))


def bartlett(data: Observation, replicas: Replicas) -> np.ndarray:
    """Incoherent Bartlett (15): the product of (2) over the tones."""
    return replicas.on_grid(_tone_share(data, replicas).prod(-2))


def known_spectrum_bartlett(
    data: Observation, replicas: Replicas, spectrum: ArrayLike
) -> np.ndarray:
    """Coherent Bartlett (20) on stacked vectors, for a known source `spectrum` (..., tone)."""
    power = _stacked_power(stacked_terms(data, replicas, spectrum))
    return replicas.on_grid(power / data.energy.sum(-1)[..., None])


def first_phone_bartlett(data: Observation, replicas: Replicas) -> np.ndarray:
    """Coherent Bartlett (21): each tone is scaled to unit length and zero phase at phone 1.

    Of a CSDM for each tone, it takes the principal eigenvector.
    """
    vectors = data.vectors
    if not data.phased:
        vectors = np.linalg.svd(vectors, full_matrices=False).Vh[..., :1, :]
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    vectors = vectors * _phasor(vectors[..., :1]).conj() / np.where(length > 0, length, 1)
    terms = replicas.correlate(vectors) * _phasor(replicas.unit[:, None, :, 0])
    return replicas.on_grid(_stacked_power(terms) / (data.tones**2 * vectors.shape[-2]))


def estimated_phase_bartlett(data: Observation, replicas: Replicas) -> np.ndarray:
    """Coherent Bartlett with each tone's source phase estimated: (Σᵢ √(ĜᵢᴴKᵢĜᵢ))² / (N Σ tr Kᵢ).

    For one snapshot the numerator is (Σᵢ|ĜᵢᴴXᵢ|)².
    """
    amplitude = np.sqrt(replicas.power(data.compressed())).sum(-2)
    return replicas.on_grid(amplitude**2 / (data.tones * data.energy.sum(-1)[..., None]))


def mvdr(data: Observation, replicas: Replicas, loading: float = 0.01) -> np.ndarray:
    """Minimum-variance (MVDR, or Capon) processor 1/(ĜᴴK⁻¹Ĝ), multiplied over the tones.

    K has unit trace, and `loading` times its mean eigenvalue is added to its diagonal, so that
    it can be inverted when there are fewer snapshots than phones.
    """
    if not 0 < loading < np.inf:
        raise InputError(f"the diagonal loading must be positive (got {loading})")
    _, sizes, axes = np.linalg.svd(data.vectors, full_matrices=False)
    values, load = sizes[..., None] ** 2 / data.energy[..., None, None], loading / data.phones
    if axes.shape[-2] == data.phones:
        inverse = replicas.power(axes / np.sqrt(values + load))
    else:  # Every other eigenvalue is zero, so the data's few directions are enough.
        inverse = unexplained(replicas.power(axes * np.sqrt(values / (values + load))), np.ones(1))
        inverse /= load
    inverse *= 1 + load
    return replicas.on_grid((1 / np.where(replicas.norm > 0, inverse, np.inf)).prod(-2))


def stacked_terms(data: Observation, replicas: Replicas, spectrum: ArrayLike) -> np.ndarray:
    """Each tone's term (..., tone, vector, cell) of ÛᴴY, where U stacks sᵢGᵢ (19, 22)."""
    spectrum = np.asarray(spectrum, complex)
    if spectrum.shape[-1:] != (data.tones,) or not np.isfinite(spectrum).all():
        raise InputError(f"the spectrum must have a finite value for each of {data.tones} tones")
    if not spectrum.any(-1).all():
        raise InputError("the spectrum is zero at every tone")
    spectrum = spectrum / np.abs(spectrum).max(-1, keepdims=True)
    spectrum = spectrum.astype(replicas.unit.dtype)
    length = np.sqrt(np.abs(spectrum) ** 2 @ replicas.norm**2)
    gains = replicas.norm / np.where(length > 0, length, 1)[..., None, :]
    weights = spectrum.conj()[..., None] * gains
    return replicas.correlate(data.with_phase("a known spectrum")) * weights[..., None, :]


def _tone_share(data: Observation, replicas: Replicas) -> np.ndarray:
    power = replicas.power(data.compressed())
    return power * (1 / data.energy[..., None]).astype(power.dtype)


def _stacked_power(terms: np.ndarray) -> np.ndarray:
    return (np.abs(terms.sum(-3)) ** 2).sum(-2)


def _phasor(values: np.ndarray) -> np.ndarray:
    size = np.abs(values)
    return np.where(size > 0, values * (1 / np.where(size > 0, size, 1)), 1)
