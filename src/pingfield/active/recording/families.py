"""The distributions of clutter. Each gives its cumulative hazard, −ln P(power > p)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import digamma, gammaln, i0e, kve, log_ndtr, zeta

_SHAPES = 100
_NOISE = 0.1  # Its power, at which the median of its sum with scatterers stays within the grid.


def _k(power: np.ndarray, shape: np.ndarray) -> np.ndarray:
    root = 2 * np.sqrt(shape * power)
    return root + gammaln(shape) - shape * np.log(root / 2) - np.log(2 * kve(shape, root))


def _lognormal(power: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return -log_ndtr(-np.log(power) / deviation)


def _pareto(power: np.ndarray, shape: np.ndarray) -> np.ndarray:
    return shape * np.log1p(power / shape)


def _in_noise(
    hazard: Callable[..., np.ndarray], power: np.ndarray, shape: np.ndarray, ratio: np.ndarray
) -> np.ndarray:
    """Scatterers with this `hazard`, scaled to `ratio` times the Gaussian noise that they lie in.

    It is a mean over Rice distributions, with one for each value of the geometric grid `power`.
    """
    amplitude = np.sqrt(power / _NOISE)
    rice = i0e(2 * np.outer(amplitude, amplitude)) * power
    rice *= np.exp(-(np.subtract.outer(amplitude, amplitude) ** 2))
    stronger = np.exp(-hazard(amplitude[1:] * amplitude[:-1] / ratio, shape))
    chances = -np.diff(stronger, prepend=1, append=0) @ (rice / rice.sum(axis=1, keepdims=True))
    return -np.log(np.cumsum(chances[:, ::-1], axis=1)[:, ::-1] - chances / 2 + 1e-300)


def _compound(power: np.ndarray, textures: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    """Exponential power whose mean is one of the `textures` (node, ...)."""
    terms = log_density - power / textures
    top = terms.max(axis=0)
    return np.log(np.exp(log_density).sum(axis=0) / np.exp(terms - top).sum(axis=0)) - top


def _lognormal_texture(power: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    nodes = np.linspace(-6, 12, 73)[:, None, None]
    return _compound(power, np.exp(deviation * nodes), -(nodes**2) / 2)


def _generalized_k(
    power: np.ndarray, deviation: np.ndarray, shape: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """The texture is `noise` plus a power of a gamma variable, whose log has this `deviation`."""
    nodes = np.linspace(-6, 6, 41)[:, None, None]
    logs = nodes * zeta(2, shape) ** 0.5
    log_density = shape * logs - np.exp(digamma(shape)) * np.expm1(logs)
    return _compound(power, noise + np.exp(deviation * nodes), log_density)


def _mixture(power: np.ndarray, share: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    return -np.logaddexp(np.log1p(-share) - power, np.log(share) - power / ratio)


def _partly_k(power: np.ndarray, shape: np.ndarray, share: np.ndarray) -> np.ndarray:
    return -np.logaddexp(np.log1p(-share) - power, np.log(share) - _k(power, shape))


@dataclass(frozen=True)
class Family:
    """`hazard(power, *shapes)`, each shape's values for its candidates, and its prior odds.

    A candidate that differs from the others only in rare cells cannot be ruled out by few cells,
    and would set the threshold of every short ping. With fewer than it has `needed`, its odds fall.
    """

    hazard: Callable[..., np.ndarray]
    shapes: Sequence[np.ndarray]
    prior: float
    needed: float | np.ndarray = 1


def _with_noise(hazard: Callable, shapes: np.ndarray, prior: float, needed: float) -> Family:
    candidates = np.meshgrid(shapes, np.geomspace(1, 24, 12))
    return Family(partial(_in_noise, hazard), candidates, prior, needed)


_shapes = partial(np.geomspace, num=_SHAPES)
_PARTS = np.meshgrid(np.geomspace(0.3, 4, 9), np.geomspace(0.03, 0.7, 9))
_LEVELS = np.meshgrid(np.geomspace(0.015, 0.3, 14), np.geomspace(2.5, 11, 14))
_TEXTURES = np.meshgrid(np.geomspace(0.6, 3, 32), [2, 5, 40], [0, 0.7, 3])
FAMILIES = {
    "Rayleigh": Family(lambda power, _: power[None], [np.array([np.nan])], 45),
    "K": Family(_k, [_shapes(40, 0.15)], 25),
    "Weibull": Family(lambda p, shape: p ** (shape / 2), [np.linspace(1.9, 0.5, _SHAPES)], 4),
    "lognormal": Family(_lognormal, [_shapes(0.3, 3.5)], 3),
    "lognormal texture": Family(_lognormal_texture, [_shapes(0.25, 1.2)], 6, 600),
    "generalized K": Family(_generalized_k, _TEXTURES, 2, 1e4),
    "Pareto": Family(_pareto, [_shapes(10, 2.5)], 0.3, 600),
    "partly K": Family(_partly_k, _PARTS, 2, 500 / _PARTS[1]),
    "Rayleigh mixture": Family(_mixture, _LEVELS, 15, 50 / _LEVELS[0]),
    "K in noise": _with_noise(_k, np.geomspace(3, 0.15, 20), 3, 1e4),
    "lognormal in noise": _with_noise(_lognormal, np.geomspace(0.6, 2.5, 30), 12, 2500),
    "Pareto in noise": _with_noise(_pareto, np.geomspace(8, 2.5, 12), 1, 2e4),
}
"""The shape is the amplitude's for Weibull, and the deviation of ln(power) or ln(texture) if
lognormal or generalized K. "partly K" is K in a share of the cells, its second shape. A mixture's
shapes are the share of stronger cells and their mean power. A pulse's sidelobes act as noise."""
