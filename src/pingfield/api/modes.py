"""`pingfield.modes`: the normal modes of a waveguide, with their shapes and transmission loss."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from pingfield.errors import InputError, option
from pingfield.io.environments import EnvironmentSource, read_case
from pingfield.io.formats.kraken import Case
from pingfield.ocean import (
    Environment,
    pressure,
    solve_leaky_modes,
    solve_modes,
    solve_whole_field,
    transmission_loss,
)
from pingfield.ocean.attenuation import DB_PER_NEPER
from pingfield.ocean.field import decibels
from pingfield.runtime.units import with_units

MAX_VALUES = 2**25
"""The most values in one variable of the result."""

_GRID = ("source_depth_m", "range_m", "depth_m")


def modes(
    environment: EnvironmentSource,
    frequency_hz: ArrayLike | None = None,
    *,
    field: bool = False,
    depths_m: ArrayLike | None = None,
    source_depths_m: ArrayLike | None = None,
    ranges_m: ArrayLike | None = None,
    max_range_m: float | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> xr.Dataset:
    """Find the modes of a range-independent waveguide, and the sound field in it.

    Every trapped mode is listed, and the leaky ones if the environment's upper phase-speed limit
    asks for them. The field is the whole field, whichever modes are listed.

    Args:
        environment: A YAML or KRAKEN `.env` file, a shipped name, a mapping or an `Environment`.
        frequency_hz: One frequency or several. A `.env` file has its own.
        field: Add the shapes, the pressure and the loss. Any of the next four does so too.
        depths_m: Of the shapes and the receivers; by default the file's, or 200 in the water.
        source_depths_m: By default the file's, or half the water depth.
        ranges_m: By default 500, out to 100 times the water depth.
        max_range_m: In place of `ranges_m`, where those 500 end.
        progress: Called with the fraction done.

    Returns:
        Along `frequency_hz` and `mode`: `k_real`, `k_imag`, `phase_speed_m_s` and
        `attenuation_db_per_km`, which are NaN past a frequency's `mode_count`, and `leaky`. With
        the field: `mode_shape`, the complex `pressure` of a source that gives 1 at 1 m,
        `coherent_loss_db` and `incoherent_loss_db`. The attribute `environment` holds the values
        used, as JSON, and `notes` has a line for each thing to beware of.
    """
    case = read_case(environment)
    if frequency_hz is None and not case.frequencies_hz:
        raise InputError(
            f"give a frequency ({option('frequency_hz')}); only a .env file brings its own"
        )
    frequencies = _axis(frequency_hz, case.frequencies_hz, "frequency_hz", positive=True)
    if max_range_m is not None:
        if ranges_m is not None:
            raise InputError("give ranges_m or max_range_m, not both")
        ranges_m = (
            _axis(max_range_m, (), "max_range_m", positive=True)[-1] * np.arange(1, 501) / 500
        )
    grid = None
    if field or any(given is not None for given in (depths_m, source_depths_m, ranges_m)):
        grid = field_grid(case, source_depths_m, ranges_m, depths_m)
        _check_size("the transmission loss", len(frequencies), *map(len, grid))

    ocean, wavenumbers, trapped, shapes, fields = case.environment, [], [], [], []
    for frequency in frequencies:
        found = solve_modes(ocean, frequency), solve_leaky_modes(ocean, frequency)
        wavenumbers.append(np.concatenate([part.k_per_m for part in found]))
        trapped.append(len(found[0]))
        _check_size(
            "the modes", len(frequencies), len(wavenumbers[-1]), len(grid[2]) if grid else 1
        )
        if grid:
            shapes.append(np.hstack([part.shapes(grid[2]) for part in found]))
            fields.append(_field(ocean, frequency, *grid))
        progress(len(wavenumbers) / len(frequencies))

    result = _wavenumbers(frequencies, wavenumbers, trapped)
    if grid:
        pressures, incoherent = map(np.array, zip(*fields, strict=True))
        dims = ("frequency_hz", *_GRID)
        result = result.assign_coords(dict(zip(_GRID, grid, strict=True))).assign(
            mode_shape=(("frequency_hz", "depth_m", "mode"), _padded(shapes)),
            pressure=(dims, pressures, {"units": "1"}),
            coherent_loss_db=(dims, decibels(abs(pressures) ** 2)),
            incoherent_loss_db=(dims, incoherent),
        )
        result["mode_shape"].attrs["units"] = "(g/cm3/m)^0.5"
    notes = [*case.notes, *_notes(ocean, frequencies[np.equal(trapped, 0)], bool(grid))]
    return with_units(result).assign_attrs(
        environment=ocean.model_dump_json(), notes="\n".join(notes)
    )


def _axis(
    given: ArrayLike | None, default: ArrayLike, name: str, positive: bool = False
) -> NDArray[np.float64]:
    """The distinct values, in rising order."""
    try:
        values = np.unique(np.asarray(default if given is None else given, float))
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected numbers, not {str(given)[:60]!r}") from None
    if not len(values):
        raise InputError(f"{name}: give at least one value")
    if not (np.isfinite(values).all() and values[0] >= 0) or (positive and not values[0]):
        least = "positive" if positive else "0 or more,"
        raise InputError(f"{name}: must be {least} and finite (got {str(given)[:60]})")
    return values


def field_grid(
    case: Case, sources_m: ArrayLike | None, ranges_m: ArrayLike | None, depths_m: ArrayLike | None
) -> tuple[NDArray[np.float64], ...]:
    """The source depths, ranges and depths of the field: those given, or the defaults."""
    water_m, base_m = case.environment.interfaces_m[[1, -1]]
    # KRAKEN moves a file's depths into its media.
    sources = np.clip(case.source_depths_m or water_m / 2, 0, base_m)
    depths = np.clip(case.receiver_depths_m or np.arange(1, 201) / 200 * water_m, 0, base_m)
    return (
        _axis(sources_m, sources, "source_depths_m"),
        _axis(ranges_m, np.arange(1, 501) / 5 * water_m, "ranges_m", positive=True),
        _axis(depths_m, depths, "depths_m"),
    )


def _check_size(what: str, *shape: int) -> None:
    if math.prod(shape) > MAX_VALUES:
        raise InputError(
            f"{what} would take {' × '.join(map(str, shape))} values, past the limit of "
            f"{MAX_VALUES}; ask for fewer frequencies, depths or ranges"
        )


def _field(
    ocean: Environment, frequency_hz: float, sources: NDArray, ranges: NDArray, depths: NDArray
) -> tuple[NDArray, NDArray]:
    """The pressure and the incoherent loss, as (sources, ranges, depths)."""
    whole = solve_whole_field(ocean, frequency_hz, ranges[0], max(sources[-1], depths[-1]))
    incoherent = transmission_loss(whole, depths, ranges, sources, coherent=False)
    return pressure(whole, depths, ranges, sources).swapaxes(0, 1), incoherent.swapaxes(0, 1)


def _padded(parts: Sequence[NDArray]) -> NDArray[np.complex128]:
    """Stack arrays whose last axis, the modes, differs in length."""
    most = max(part.shape[-1] for part in parts)
    stack = np.full((len(parts), *parts[0].shape[:-1], most), complex(np.nan, np.nan))
    for row, part in zip(stack, parts, strict=True):
        row[..., : part.shape[-1]] = part
    return stack


def _wavenumbers(
    frequencies: NDArray[np.float64], wavenumbers: list[NDArray], trapped: list[int]
) -> xr.Dataset:
    k, dims = _padded(wavenumbers), ("frequency_hz", "mode")
    variables = {
        "k_real": (dims, k.real, {"units": "1/m"}),
        "k_imag": (dims, k.imag, {"units": "1/m"}),
        "phase_speed_m_s": (dims, 2 * np.pi * frequencies[:, None] / k.real),
        "attenuation_db_per_km": (dims, 1000 * DB_PER_NEPER * abs(k.imag)),
        "leaky": (dims, (np.arange(k.shape[1]) >= np.c_[trapped]) & ~np.isnan(k)),
        "mode_count": ("frequency_hz", [len(row) for row in wavenumbers]),
    }
    return xr.Dataset(variables, {"frequency_hz": frequencies, "mode": np.arange(k.shape[1]) + 1})


def _notes(environment: Environment, without_modes_hz: NDArray, field: bool) -> list[str]:
    notes, fastest = [], environment.max_phase_speed_m_s or np.inf
    slowest = environment.min_phase_speed_m_s or 0
    if field and (
        fastest < environment.trapping_speed_m_s or slowest > min(environment.water.sound_speed_m_s)
    ):
        notes.append("the phase-speed limits shorten the list of modes; the field holds them all")
    if len(without_modes_hz):
        listed = ", ".join(f"{frequency:g}" for frequency in without_modes_hz[:10])
        notes.append(f"no mode is trapped at {listed}{', ...' * (len(without_modes_hz) > 10)} Hz")
    return notes
