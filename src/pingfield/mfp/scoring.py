"""Point estimates from surfaces and from draws, and the kernel densities behind them."""

import numpy as np
from numpy.typing import ArrayLike

DENSITY_POINTS = 512
PHASES_RAD = np.linspace(-np.pi, np.pi, DENSITY_POINTS, endpoint=False)


def peak(surface: np.ndarray) -> np.ndarray:
    """The indices (..., 2) of the largest value of each surface (..., range, depth)."""
    flat = surface.reshape(*surface.shape[:-2], -1).argmax(-1)
    return np.stack(np.unravel_index(flat, surface.shape[-2:]), -1)


def marginal_modes(posterior: np.ndarray) -> np.ndarray:
    """The paper's estimate: the indices (..., 2) of the modes of range and of depth."""
    return np.stack([posterior.sum(-1).argmax(-1), posterior.sum(-2).argmax(-1)], -1)


def density(draws: ArrayLike, points: np.ndarray) -> np.ndarray:
    """A Gaussian kernel density of `draws` at equally spaced `points`, by Silverman's rule."""
    draws = np.ravel(draws)
    return _smoothed(draws, points, _bandwidth(draws), "constant")


def phase_density(phases_rad: ArrayLike) -> np.ndarray:
    """A kernel density on the circle, at `PHASES_RAD`."""
    phasors = np.exp(1j * np.ravel(phases_rad))
    width = _bandwidth(np.angle(phasors * phasors.mean().conj()))
    first_edge = PHASES_RAD[0] - np.pi / DENSITY_POINTS
    wrapped = (np.ravel(phases_rad) - first_edge) % (2 * np.pi) + first_edge
    return _smoothed(wrapped, PHASES_RAD, width, "wrap")


def density_mode(draws: ArrayLike) -> float:
    """The mode of a kernel density, which is the paper's estimate of the noise variance."""
    draws = np.asarray(draws)
    points = np.linspace(draws.min(), draws.max(), DENSITY_POINTS)
    return float(points[density(draws, points).argmax()])


def phase_mode(phases_rad: ArrayLike) -> float:
    """The mode of `phase_density`, in [−π, π)."""
    return float(PHASES_RAD[phase_density(phases_rad).argmax()])


def _bandwidth(draws: np.ndarray) -> float:
    lower, upper = np.sort(draws)[[len(draws) // 4, 3 * len(draws) // 4]]
    return 0.9 * min(draws.std(), (upper - lower) / 1.34) * len(draws) ** -0.2


def _smoothed(draws: np.ndarray, points: np.ndarray, width: float, ends: str) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d  # Slow to import, and few jobs need it.

    step = points[1] - points[0]
    counts, _ = np.histogram(draws, len(points), (points[0] - step / 2, points[-1] + step / 2))
    return gaussian_filter1d(counts / (len(draws) * step), max(width / step, 0.1), mode=ends)
