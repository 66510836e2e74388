"""K-distributed clutter: Rayleigh speckle whose mean power, the texture, is gamma-distributed.

Cells are independent, and their normalized power has a mean of 2. A lower shape is spikier, and a
shape of None stands for Rayleigh.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, logsumexp

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.contract import rayleigh

_AMPLITUDE_STEP, _AMPLITUDES = 0.05, 4000  # Of the table for `as_rayleigh`.


def clutter(rng: np.random.Generator, size: tuple[int, int], k_shape: float | None) -> NDArray:
    """Normalized power without echoes, shape `size`."""
    speckle = rayleigh(rng, size)
    return speckle if k_shape is None else speckle * rng.gamma(k_shape, 1 / k_shape, size)


def as_rayleigh(x: NDArray, k_shape: float | None) -> NDArray:
    """For each power x in clutter, the power that is exceeded as often in Rayleigh noise."""
    if k_shape is None:
        return x
    values, slopes = _table(k_shape)
    place = np.sqrt(x) / _AMPLITUDE_STEP
    node = np.minimum(place, len(slopes) - 1).astype(int)  # The far tail is straight in amplitude.
    return values[node] + slopes[node] * (place - node)


@lru_cache(maxsize=16)
def _table(k_shape: float) -> tuple[NDArray, NDArray]:
    """−2 ln P(power > x) at evenly spaced amplitudes, and its steps.

    The chance is the mean of exp(−x / 2τ) over the texture τ. It is summed over ln τ around the
    integrand's peak, because its closed form, a Bessel function, overflows at large shapes.
    """
    z = (_AMPLITUDE_STEP * np.arange(1, _AMPLITUDES)[:, None]) ** 2 / NOISE_MEAN
    peak = (1 + np.sqrt(1 + 4 * z / k_shape)) / 2
    reach = np.minimum(12 / np.sqrt(k_shape * peak + z / peak), 30)
    offsets, step = np.linspace(-1, 1, 121, retstep=True)
    texture = peak * np.exp(reach * offsets)
    terms = k_shape * (np.log(k_shape * texture) - texture) - z / texture + np.log(reach * step)
    values = np.append(0, -NOISE_MEAN * (logsumexp(terms, axis=-1) - gammaln(k_shape)))
    return values, np.diff(values)
