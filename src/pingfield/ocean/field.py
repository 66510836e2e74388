"""The field of a point source as a sum of trapped modes, and its transmission loss."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.mesh import Complexes
from pingfield.ocean.modes import Modes

MAX_FIELD_VALUES = 2**28
_BLOCK = 2**21  # The most values in a factor of one matrix product.


def pressure(
    modes: Modes,
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    tilt_deg: float = 0.0,
    dtype: DTypeLike = np.complex128,
) -> NDArray[Any]:
    """Complex pressure (ranges, source depths, phones) of a source that gives 1 at 1 m.

    p = √(2π/r) exp(−iπ/4) / ρ(zₛ) · Σ ψ(zₛ) ψ(z) exp(−ikr) / √k

    A tilted array leans about its mid-depth, where range is measured; a positive tilt leans its top
    away from the source. The phones keep the depths given.
    """
    if not abs(tilt_deg) <= 80:
        raise InputError(f"the tilt must be within ±80°, not {tilt_deg:g}")
    ranges, sources, phones = _factors(modes, phone_depths_m, ranges_m, source_depths_m)
    k = modes.k_per_m
    if tilt_deg:
        depths = np.ravel(phone_depths_m)
        offsets_m = ((depths.min() + depths.max()) / 2 - depths) * np.tan(np.radians(tilt_deg))
        if ranges.min() + offsets_m.min() <= 0:
            raise InputError(f"the tilted array reaches the source at {ranges.min():g} m")
        phones = phones * np.exp(-1j * offsets_m[:, None] * k)
    field = _mode_sum(-1j * k, ranges, sources * np.sqrt(-2j * np.pi / k), phones, 0.5, dtype)
    if tilt_deg:
        field *= ((1 + offsets_m / ranges[:, None]) ** -0.5).astype(dtype)[:, None]
    return field


def transmission_loss(
    modes: Modes,
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    coherent: bool = True,
) -> NDArray[np.float64]:
    """Loss in dB re 1 m (ranges, source depths, phones). Incoherent loss adds the modes' powers."""
    return _decibels(_intensity(modes, phone_depths_m, ranges_m, source_depths_m, coherent))


def depth_averaged_loss(
    modes: Modes,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    depths_m: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    coherent: bool = False,
) -> NDArray[np.float64]:
    """Loss in dB re 1 m (ranges, source depths) of the intensity averaged over receiver depth.

    The average is over the whole water column, or over `depths_m` with optional `weights`.
    """
    if depths_m is None:
        if weights is not None:
            raise InputError("weights need the depths_m that they belong to")
        points = 8 * len(modes) + 64  # A mode has at most len(modes) half-waves in the water.
        depths_m = (np.arange(points) + 0.5) / points * modes.environment.water_depth_m
    shares = np.ones(np.size(depths_m)) if weights is None else np.asarray(weights, float).ravel()
    if len(shares) != np.size(depths_m) or not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
        raise InputError("give one weight for each depth: none negative, and not all zero")
    shares = shares / shares.sum()
    if coherent:
        return _decibels(_intensity(modes, depths_m, ranges_m, source_depths_m, True) @ shares)
    return _decibels(_incoherent(modes, depths_m, ranges_m, source_depths_m, shares)[..., 0])


def _intensity(
    modes: Modes, phones_m: ArrayLike, ranges_m: ArrayLike, sources_m: ArrayLike, coherent: bool
) -> NDArray[np.float64]:
    if coherent:
        return abs(pressure(modes, phones_m, ranges_m, sources_m)) ** 2
    return _incoherent(modes, phones_m, ranges_m, sources_m)


def _incoherent(
    modes: Modes,
    phones_m: ArrayLike,
    ranges_m: ArrayLike,
    sources_m: ArrayLike,
    shares: NDArray[np.float64] | None = None,
) -> NDArray[np.float64]:
    ranges, sources, phones = _factors(modes, phones_m, ranges_m, sources_m)
    k, powers = modes.k_per_m, abs(phones) ** 2
    powers = powers if shares is None else (shares @ powers)[None]
    return _mode_sum(2 * k.imag, ranges, abs(sources**2 * 2 * np.pi / k), powers, 1, float)


def _factors(
    modes: Modes, phones_m: ArrayLike, ranges_m: ArrayLike, sources_m: ArrayLike
) -> tuple[NDArray[np.float64], Complexes, Complexes]:
    """The checked ranges, ψ/ρ at the sources (sources, modes) and ψ at the phones."""
    if not len(modes):
        raise InputError(f"no mode is trapped at {modes.frequency_hz:g} Hz in this environment")
    ranges, sources, phones = (
        np.asarray(x, float).ravel() for x in (ranges_m, sources_m, phones_m)
    )
    if not (len(ranges) and len(sources) and len(phones)):
        raise InputError("give at least one range, one source depth and one phone depth")
    if not 0 < ranges.min() <= ranges.max() < np.inf:
        raise InputError("ranges must be positive and finite")
    shapes = modes.shapes(np.concatenate((sources, phones)))
    density = modes.environment.density_g_cm3(sources)[:, None]
    return ranges, shapes[: len(sources)] / density, shapes[len(sources) :]


def _mode_sum(
    rates: NDArray, ranges: NDArray, sources: NDArray, phones: NDArray, spreading: float, dtype: Any
) -> NDArray[Any]:
    """Σ exp(rate · r) · source · phone / r ** spreading over modes: (ranges, sources, phones)."""
    shape = len(ranges), len(sources), len(phones)
    if np.prod(shape, dtype=float) > MAX_FIELD_VALUES:
        raise InputError(f"a field of {shape} values is past the limit of {MAX_FIELD_VALUES:.2g}")
    field = np.empty((shape[0], shape[1] * shape[2]), dtype)
    sources, phones = sources.astype(dtype), phones.astype(dtype)
    rows, group = max(_BLOCK // len(rates), 1), max(_BLOCK // phones.size, 1)
    for row in range(0, len(ranges), rows):
        r = ranges[row : row + rows, None]
        along = (np.exp(r * rates) * r**-spreading).astype(dtype)
        for start in range(0, len(sources), group):
            pairs = (sources[start : start + group, None] * phones).reshape(-1, len(rates))
            columns = slice(start * len(phones), start * len(phones) + len(pairs))
            np.matmul(along, pairs.T, out=field[row : row + rows, columns])
    return field.reshape(shape)


def _decibels(intensity: NDArray[np.float64]) -> NDArray[np.float64]:
    with np.errstate(divide="ignore"):
        return -10 * np.log10(intensity)
