"""The field of a point source as a sum of terms, and its transmission loss."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.hankel import outgoing
from pingfield.ocean.mesh import Complexes
from pingfield.ocean.modes import Modes
from pingfield.ocean.whole_field import WholeField, probe_depths_m, solve_whole_field

MAX_FIELD_VALUES = 2**28
_BLOCK = 2**21  # The most values in a factor of one matrix product.
_INAUDIBLE = 1e-7  # Of the loudest term.
_SMOOTHING = 0.1  # The part of the range, either way, over which steep paths are averaged.


def pressure(
    modes: Modes,
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    tilt_deg: float = 0.0,
    dtype: DTypeLike = np.complex128,
) -> NDArray[Any]:
    """Complex pressure (ranges, source depths, phones) of a source that gives 1 at 1 m.

    Of a `WholeField` it is exact. Of trapped `Modes` it is their sum in the far-field form,
    p = √(2π/r) exp(−iπ/4) / ρ(zₛ) · Σ ψ(zₛ) ψ(z) exp(−ikr) / √k

    A tilted array leans about its mid-depth, where range is measured; a positive tilt leans its top
    away from the source. The phones keep the depths given.
    """
    if not abs(tilt_deg) <= 80:
        raise InputError(f"the tilt must be within ±80°, not {tilt_deg:g}")
    ranges, sources, phones = _factors(modes, phone_depths_m, ranges_m, source_depths_m)
    k, offsets_m = modes.k_per_m, np.zeros(1)
    if tilt_deg:
        depths = np.ravel(phone_depths_m)
        offsets_m = ((depths.min() + depths.max()) / 2 - depths) * np.tan(np.radians(tilt_deg))
        if ranges.min() + offsets_m.min() <= 0:
            raise InputError(f"the tilted array reaches the source at {ranges.min():g} m")
    if isinstance(modes, WholeField):
        _check_reach(modes, ranges.min() + offsets_m.min())
        if not tilt_deg:
            return _exact_sum(k, ranges, sources, phones, dtype)
        each = zip(offsets_m, phones[:, None], strict=True)
        return np.dstack([_exact_sum(k, ranges + more, sources, at, dtype) for more, at in each])
    if tilt_deg:
        phones = phones * np.exp(-1j * offsets_m[:, None] * k)
    sources = sources * np.sqrt(-2j * np.pi / k)
    field = _mode_sum(lambda r: np.exp(r * (-1j * k)) * r**-0.5, ranges, sources, phones, dtype)
    if tilt_deg:
        field *= ((1 + offsets_m / ranges[:, None]) ** -0.5).astype(dtype)[:, None]
    return field


def trapped_modes_suffice(
    modes: Modes, nearest_m: float, farthest_m: float | None = None, tolerance: float = 0.01
) -> bool:
    """Whether these trapped modes give the field in the water from `nearest_m` on.

    They do if they are within `tolerance` of the whole field (relative L2 over source and phone
    depths) at each of several ranges up to `farthest_m`, by default ten times the nearest. The test
    costs one `solve_whole_field`, so make it for a few typical oceans and not for each of many.
    """
    if not len(modes):
        return False
    whole = solve_whole_field(modes.environment, modes.frequency_hz, nearest_m)
    depths_m = probe_depths_m(modes.environment)
    grid = depths_m, np.geomspace(nearest_m, farthest_m or 10 * nearest_m, 8), depths_m
    exact = pressure(whole, *grid)
    errors = np.linalg.norm(pressure(modes, *grid) - exact, axis=(1, 2))
    return bool(np.all(errors <= tolerance * np.linalg.norm(exact, axis=(1, 2))))


def transmission_loss(
    modes: Modes,
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    coherent: bool = True,
) -> NDArray[np.float64]:
    """Loss in dB re 1 m (ranges, source depths, phones).

    Incoherent loss adds the trapped modes' powers. To those, a `WholeField` adds the power of the
    rest of the field, averaged over a tenth of the range either way.
    """
    return decibels(_intensity(modes, phone_depths_m, ranges_m, source_depths_m, coherent))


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
        if isinstance(modes, WholeField):  # Among so many terms, a sample of depths serves.
            points = min(points, 1024)
        depths_m = (np.arange(points) + 0.5) / points * modes.environment.water_depth_m
    shares = np.ones(np.size(depths_m)) if weights is None else np.asarray(weights, float).ravel()
    if len(shares) != np.size(depths_m) or not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
        raise InputError("give one weight for each depth: none negative, and not all zero")
    shares = shares / shares.sum()
    if coherent:
        return decibels(_intensity(modes, depths_m, ranges_m, source_depths_m, True) @ shares)
    return decibels(_incoherent(modes, depths_m, ranges_m, source_depths_m, shares)[..., 0])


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
    k, rest = modes.k_per_m, np.zeros(())
    if isinstance(modes, WholeField):
        _check_reach(modes, ranges.min())
        trapped = modes.trapped
        steep = sources[:, ~trapped], phones[:, ~trapped]
        rest = _smoothed_power(k[~trapped], ranges, *steep, shares, modes.nearest_m)
        k, sources, phones = k[trapped], sources[:, trapped], phones[:, trapped]
    powers = abs(phones) ** 2 if shares is None else (shares @ abs(phones) ** 2)[None]
    excited: NDArray = abs(sources**2 * 2 * np.pi / k)
    return rest + _mode_sum(lambda r: np.exp(2 * k.imag * r) / r, ranges, excited, powers, float)


def _smoothed_power(
    k: Complexes,
    ranges: NDArray,
    sources: Complexes,
    phones: Complexes,
    shares: NDArray | None,
    nearest_m: float,
) -> NDArray[np.float64]:
    """The power of a sum of terms, averaged around each range as if it spread spherically."""
    from scipy.sparse import csr_array

    samples = 16 if shares is None else 4  # On each side. An average over depth is smooth already.
    step = _SMOOTHING / samples
    places = np.log(ranges / nearest_m) / step
    around = np.floor(places)[:, None] + np.arange(-samples, samples + 2)
    grid, which = np.unique(around.clip(0), return_inverse=True)
    weights = np.minimum(samples + 1 - abs(around - places[:, None]), 1) / (2 * samples + 1)
    grid_m = nearest_m * np.exp(grid * step)
    power = abs(_exact_sum(k, grid_m, sources, phones, complex)) ** 2
    power = power if shares is None else (power @ shares)[..., None]
    weights *= (grid_m[which] / ranges[:, None]) ** 2
    rows = np.arange(len(ranges) + 1) * which.shape[1]
    window = csr_array((weights.ravel(), which.ravel(), rows), (len(ranges), len(grid)))
    return (window @ power.reshape(len(grid), -1)).reshape(len(ranges), *power.shape[1:])


def _check_reach(field: WholeField, range_m: float) -> None:
    if range_m < field.nearest_m * (1 - 1e-9):
        raise InputError(f"the field was solved from {field.nearest_m:g} m on, not {range_m:g} m")


def _factors(
    modes: Modes, phones_m: ArrayLike, ranges_m: ArrayLike, sources_m: ArrayLike
) -> tuple[NDArray[np.float64], Complexes, Complexes]:
    """The checked ranges, ψ/ρ at the sources (sources, modes) and ψ at the phones."""
    if not len(modes) and not isinstance(modes, WholeField):
        raise InputError(f"no mode is trapped at {modes.frequency_hz:g} Hz in this environment")
    ranges, sources, phones = (
        np.asarray(x, float).ravel() for x in (ranges_m, sources_m, phones_m)
    )
    if not (len(ranges) and len(sources) and len(phones)):
        raise InputError("give at least one range, one source depth and one phone depth")
    if not 0 < ranges.min() <= ranges.max() < np.inf:
        raise InputError("ranges must be positive and finite")
    _check_size(len(ranges), len(sources), len(phones))
    shapes = modes.shapes(np.concatenate((sources, phones)))
    density = modes.environment.density_g_cm3(sources)[:, None]
    return ranges, shapes[: len(sources)] / density, shapes[len(sources) :]


def _check_size(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MAX_FIELD_VALUES:
        raise InputError(f"a field of {shape} values is past the limit of {MAX_FIELD_VALUES:.2g}")


def _exact_sum(
    k: Complexes, ranges: NDArray, sources: Complexes, phones: Complexes, dtype: Any
) -> NDArray[Any]:
    """−iπ Σ H₀⁽²⁾(kr) · source · phone. Each band of ranges takes only the terms heard in it."""
    field = np.empty((len(ranges), len(sources), len(phones)), dtype)
    levels = np.log(abs(sources).max(0) * abs(phones).max(0) + 1e-300)
    bands = np.log2(ranges / ranges.max()) // 2
    for band in np.unique(bands):
        rows = bands == band
        near, far = (levels + k.imag * r for r in (ranges[rows].min(), ranges[rows].max()))
        heard = near > far.max(initial=-np.inf) + np.log(_INAUDIBLE)
        factors = sources[:, heard], phones[:, heard]
        field[rows] = _mode_sum(partial(outgoing, k[heard]), ranges[rows], *factors, dtype)
    return field


def _mode_sum(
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


def decibels(intensity: NDArray[np.float64]) -> NDArray[np.float64]:
    """The loss that leaves this intensity; infinite where there is none."""
    with np.errstate(divide="ignore"):
        return -10 * np.log10(intensity)
