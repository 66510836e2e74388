"""Array data at each tone, as snapshots or as a cross-spectral density matrix (CSDM)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError

# Share of the largest eigenvalue by which a matrix printed to a few digits may fail to be one.
ROUNDING = 1e-3


@dataclass(frozen=True)
class Observation:
    """Array data, as `vectors` (..., tone, vector, phone) with Σ v vᴴ = J·K at each tone.

    J is `snapshots`, K their CSDM (sample covariance), and leading axes are a batch. `phased` says
    that the vectors keep the phase between tones, which a CSDM for each tone has lost.
    """

    vectors: np.ndarray
    snapshots: int
    phased: bool

    @classmethod
    def from_snapshots(cls, pressure: ArrayLike) -> Self:
        """From complex pressure (..., tone, snapshot, phone)."""
        pressure = _checked(pressure, "pressure", "(..., tone, snapshot, phone)")
        return cls(pressure, pressure.shape[-2], phased=True)

    @classmethod
    def from_covariance(cls, covariance: ArrayLike, snapshots: int = 1) -> Self:
        """From the CSDM, the mean of x xᴴ over `snapshots` snapshots, (..., tone, phone, phone)."""
        covariance = _checked(covariance, "covariance", "(..., tone, phone, phone)")
        if snapshots < 1:
            raise InputError(f"snapshots must be at least 1 (got {snapshots})")
        values, axes = eigenpairs(covariance, "covariance")
        values = np.where(values > 1e-13 * values[..., -1:], values, 0)
        rank = max(1, np.count_nonzero(values, axis=-1).max())
        vectors = axes[..., -rank:] * np.sqrt(snapshots * values[..., None, -rank:])
        return cls(vectors.mT, snapshots, phased=False)

    @classmethod
    def from_stacked_covariance(cls, covariance: ArrayLike, tones: int, snapshots: int = 1) -> Self:
        """From the covariance (..., tones × phones, tones × phones) of stacked vectors (18)."""
        stacked = cls.from_covariance(np.expand_dims(covariance, -3), snapshots).vectors
        if tones < 1 or stacked.shape[-1] % tones:
            raise InputError(f"{stacked.shape[-1]} rows cannot be split among {tones} tones")
        vectors = stacked.reshape(*stacked.shape[:-3], stacked.shape[-2], tones, -1)
        return cls(vectors.swapaxes(-3, -2), snapshots, phased=True)

    @property
    def batch(self) -> tuple[int, ...]:
        return self.vectors.shape[:-3]

    @property
    def tones(self) -> int:
        return self.vectors.shape[-3]

    @property
    def phones(self) -> int:
        return self.vectors.shape[-1]

    @property
    def energy(self) -> np.ndarray:
        """Σ‖x‖² over the snapshots, (..., tone)."""
        return np.vecdot(self.vectors, self.vectors).real.sum(-1)

    def compressed(self) -> np.ndarray:
        """No more vectors than phones, with the same covariance at each tone."""
        many = self.vectors.shape[-2] > self.phones
        return np.asarray(np.linalg.qr(self.vectors, "r")) if many else self.vectors

    def with_phase(self, purpose: str) -> np.ndarray:
        """The vectors, for a `purpose` that needs the phase between tones."""
        if not self.phased:
            raise InputError(
                f"{purpose} needs the phase between tones: give snapshots or a stacked covariance"
            )
        return self.vectors


def eigenpairs(covariance: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Ascending eigenvalues and their vectors, or an error if this is no covariance matrix."""
    if covariance.ndim < 2 or covariance.shape[-1] != covariance.shape[-2]:
        raise InputError(f"{name} must be square (got shape {covariance.shape})")
    if not np.isfinite(covariance).all():
        raise InputError(f"{name} holds NaN or infinity")
    hermitian = (covariance + covariance.conj().mT) / 2
    values, axes = np.linalg.eigh(hermitian)
    slack = ROUNDING * np.abs(covariance).max(axis=(-2, -1)) * np.sqrt(covariance.shape[-1])
    if (np.abs(covariance - hermitian).max(axis=(-2, -1)) > slack).any():
        raise InputError(f"{name} is not Hermitian")
    if (values[..., 0] < -ROUNDING * values[..., -1]).any():
        raise InputError(f"{name} has a negative eigenvalue")
    return values, axes


def _checked(values: ArrayLike, name: str, layout: str) -> np.ndarray:
    values = np.asarray(values, dtype=np.complex128)
    if values.ndim < 3 or values.size == 0 or values.shape[-1] < 2:
        raise InputError(f"{name} must be {layout}, two phones or more (got shape {values.shape})")
    if not np.isfinite(values).all():
        raise InputError(f"{name} holds NaN or infinity")
    if not values.any(axis=(-2, -1)).all():
        raise InputError(f"{name} is zero on every phone at some tone")
    return values
