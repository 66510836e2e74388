"""Synthetic array data (1, 14): a field times a source spectrum, in white Gaussian noise."""

import numpy as np
from numpy.typing import ArrayLike


def complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Circular complex Gaussian numbers, whose real and imaginary parts each have variance 1."""
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0]


def source_spectrum(field: np.ndarray, snr_db: ArrayLike, phases_rad: ArrayLike) -> np.ndarray:
    """μ (..., tone) that gives `field` (..., tone, phone) the array SNR ‖μG‖²/2σ², with σ² = 1.

    `snr_db` and `phases_rad` broadcast against (..., tone).
    """
    amplitude = np.sqrt(2 * 10 ** (np.asarray(snr_db) / 10)) / np.linalg.norm(field, axis=-1)
    return amplitude * np.exp(1j * np.asarray(phases_rad))


def tone_levels_db(frequencies_hz: ArrayLike, spread_db: float) -> np.ndarray:
    """Each tone's level above the mean power of all, (tone,).

    It falls linearly with log frequency, by `spread_db` from the lowest tone to the highest.
    """
    octaves = np.log2(np.asarray(frequencies_hz, float))
    levels_db = -spread_db * (octaves - octaves.min()) / (np.ptp(octaves) or 1)
    return levels_db - 10 * np.log10(np.mean(10 ** (levels_db / 10)))


def noisy_snapshots(
    field: np.ndarray, spectrum: np.ndarray, rng: np.random.Generator, snapshots: int = 1
) -> np.ndarray:
    """Pressure (..., tone, snapshot, phone), with noise of unit variance in each part."""
    signal = (spectrum[..., None] * field)[..., None, :]
    return signal + complex_normal(rng, (*signal.shape[:-2], snapshots, signal.shape[-1]))
