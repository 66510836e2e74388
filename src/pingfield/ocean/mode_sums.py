"""Mode sums: Σ (a function of range) × (a shape at the source) × (a shape at the phone)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pingfield.ocean.hankel import outgoing
from pingfield.ocean.profile import Complexes

_BLOCK = 2**21  # The most values in a factor of one matrix product.
_NEGLIGIBLE = 1e-7  # Of the largest term.
_SMOOTHING = 0.1  # The part of the range, either way, over which steep paths are averaged.


def exact_sum(
    k: Complexes, ranges: NDArray, sources: Complexes, phones: Complexes, dtype: Any
) -> NDArray[Any]:
    """−iπ Σ H₀⁽²⁾(kr) · source · phone. Each band of ranges takes only its significant terms."""
    field = np.empty((len(ranges), len(sources), len(phones)), dtype)
    levels = np.log(abs(sources).max(0) * abs(phones).max(0) + 1e-300)
    bands = np.log2(ranges / ranges.max()) // 2
    for band in np.unique(bands):
        rows = bands == band
        near, far = (levels + k.imag * r for r in (ranges[rows].min(), ranges[rows].max()))
        significant = near > far.max(initial=-np.inf) + np.log(_NEGLIGIBLE)
        factors = sources[:, significant], phones[:, significant]
        field[rows] = mode_sum(partial(outgoing, k[significant]), ranges[rows], *factors, dtype)
    return field


def mode_sum(
    along: Callable[[NDArray], NDArray],
    ranges: NDArray,
    sources: NDArray,
    phones: NDArray,
    dtype: Any,
) -> NDArray[Any]:
    """Σ along(r) · source · phone over modes: (ranges, sources, phones)."""
    modes = phones.shape[1]
    field = np.empty((len(ranges), len(sources) * len(phones)), dtype)
    sources, phones = sources.astype(dtype), phones.astype(dtype)
    rows, group = max(_BLOCK // max(modes, 1), 1), max(_BLOCK // max(phones.size, 1), 1)
    for row in range(0, len(ranges), rows):
        factor = along(ranges[row : row + rows, None]).astype(dtype)
        for start in range(0, len(sources), group):
            pairs = sources[start : start + group, None] * phones
            pairs = pairs.reshape(len(pairs) * len(phones), modes)
            columns = slice(start * len(phones), start * len(phones) + len(pairs))
            np.matmul(factor, pairs.T, out=field[row : row + rows, columns])
    return field.reshape(len(ranges), len(sources), len(phones))


def smoothed_power(
    field: Callable[[NDArray], Complexes], ranges: NDArray, shares: NDArray | None, nearest_m: float
) -> NDArray[np.float64]:
    """The power of `field(ranges)`, averaged around each range as if it spread spherically."""
    from scipy.sparse import csr_array

    samples = 16 if shares is None else 4  # On each side. An average over depth is smooth already.
    step = _SMOOTHING / samples
    places = np.log(ranges / nearest_m) / step
    around = np.floor(places)[:, None] + np.arange(-samples, samples + 2)
    grid, which = np.unique(around.clip(0), return_inverse=True)
    weights = np.minimum(samples + 1 - abs(around - places[:, None]), 1) / (2 * samples + 1)
    grid_m = nearest_m * np.exp(grid * step)
    power = abs(field(grid_m)) ** 2
    power = power if shares is None else (power @ shares)[..., None]
    weights *= (grid_m[which] / ranges[:, None]) ** 2
    rows = np.arange(len(ranges) + 1) * which.shape[1]
    window = csr_array((weights.ravel(), which.ravel(), rows), (len(ranges), len(grid)))
    return (window @ power.reshape(len(grid), -1)).reshape(len(ranges), *power.shape[1:])
