"""The field of a point source as a sum of terms, and its transmission loss."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.mode_sums import exact_sum, mode_sum, smoothed_power
from pingfield.ocean.modes import Modes
from pingfield.ocean.profile import Complexes
from pingfield.ocean.whole_field import WholeField, probe_depths_m, solve_whole_field

MAX_FIELD_VALUES = 2**28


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
        _check_nearest_range(modes, ranges.min() + offsets_m.min())
        if not tilt_deg:
            return exact_sum(k, ranges, sources, phones, dtype)
        each = zip(offsets_m, phones[:, None], strict=True)
        return np.dstack([exact_sum(k, ranges + more, sources, at, dtype) for more, at in each])
    if tilt_deg:
        phones = phones * np.exp(-1j * offsets_m[:, None] * k)
    sources = sources * np.sqrt(-2j * np.pi / k)
    field = mode_sum(lambda r: np.exp(r * (-1j * k)) * r**-0.5, ranges, sources, phones, dtype)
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
    rest of the field, averaged over a tenth of the range either way. Near the source, where the
    modes' phases are not yet random, it averages the whole field so.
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
    k = modes.k_per_m
    if not isinstance(modes, WholeField):
        return _incoherent_mode_sum(k, ranges, sources, phones, shares)
    _check_nearest_range(modes, ranges.min())
    trapped, ocean, nearest_m = modes.trapped, modes.environment, modes.nearest_m

    def summed(terms: Any) -> Callable[[NDArray], Complexes]:
        return lambda r: exact_sum(k[terms], r, sources[:, terms], phones[:, terms], complex)

    power = smoothed_power(summed(~trapped), ranges, shares, nearest_m)
    if not trapped.any():
        return power
    power += _incoherent_mode_sum(
        k[trapped], ranges, sources[:, trapped], phones[:, trapped], shares
    )
    # Until the steepest of their rays has crossed the water, the modes' phases are not yet random.
    water_k = 2 * np.pi * modes.frequency_hz / min(ocean.water.sound_speed_m_s)
    slope_squared = (water_k / k.real[trapped].min()) ** 2 - 1
    early = 1 / (1 + (ranges / ocean.water_depth_m) ** 4 * slope_squared**2)
    if (near := early > 1e-3).any():
        whole = smoothed_power(summed(slice(None)), ranges[near], shares, nearest_m)
        power[near] += early[near, None, None] * (whole - power[near])
    return power


def _incoherent_mode_sum(
    k: Complexes, ranges: NDArray, sources: Complexes, phones: Complexes, shares: NDArray | None
) -> NDArray[np.float64]:
    powers = abs(phones) ** 2 if shares is None else (shares @ abs(phones) ** 2)[None]
    excited: NDArray = abs(sources**2 * 2 * np.pi / k)
    return mode_sum(lambda r: np.exp(2 * k.imag * r) / r, ranges, excited, powers, float)


def _check_nearest_range(field: WholeField, range_m: float) -> None:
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
    check_size(len(ranges), len(sources), len(phones))
    shapes = modes.shapes(np.concatenate((sources, phones)))
    density = modes.environment.density_g_cm3(sources)[:, None]
    return ranges, shapes[: len(sources)] / density, shapes[len(sources) :]


def check_size(*shape: int) -> None:
    if np.prod(shape, dtype=float) > MAX_FIELD_VALUES:
        raise InputError(f"a field of {shape} values is past the limit of {MAX_FIELD_VALUES:.2g}")


def decibels(intensity: NDArray[np.float64]) -> NDArray[np.float64]:
    """The transmission loss of this intensity; infinite where there is none."""
    with np.errstate(divide="ignore"):
        return -10 * np.log10(intensity)
