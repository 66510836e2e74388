"""`pingfield.modes`: the normal modes of a waveguide, with their shapes and transmission loss."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pingfield.errors import InputError, option
from pingfield.io.environments import read_case
from pingfield.io.formats.kraken import Case
from pingfield.ocean import (
    Environment,
    pressure,
    solve_leaky_modes,
    solve_modes,
    solve_pressure,
    solve_whole_field,
    transmission_loss,
)
from pingfield.ocean.attenuation import DB_PER_NEPER
from pingfield.ocean.field import decibels
from pingfield.ocean.mode_sums import smoothed_power
from pingfield.options.function import takes
from pingfield.options.modes import ModesOptions
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import with_units

MAX_VALUES = 2**25
"""The most values in one variable of the result."""

_GRID_OPTIONS = {"source_depths_m", "ranges_m", "max_range_m", "depths_m"}
_GRID = ("source_depth_m", "range_m", "depth_m")


@takes(ModesOptions)
def modes(options: ModesOptions, progress: Progress) -> xr.Dataset:
    """Find the modes of a waveguide, and the sound field in it.

    Every trapped mode is listed, and the leaky ones if the environment's upper phase-speed limit
    asks for them. The field is the whole field, whichever modes are listed. In an ocean that
    changes with range, the source is at range 0, and the modes are those there.

    Returns:
        Along `frequency_hz` and `mode`: `k_real`, `k_imag`, `phase_speed_m_s`, `group_speed_m_s`
        and `attenuation_db_per_km`, which are NaN past a frequency's `mode_count`, and `leaky`.
        With the field: `water_depth_m`, `mode_shape`,
        the complex `pressure` of a source that gives 1 at 1 m,
        `coherent_loss_db` and `incoherent_loss_db`. The attribute `environment` holds the values
        used, as JSON, and `notes` has a line for each thing to beware of.
    """
    case = read_case(options.environment)
    frequencies = np.unique(options.frequency_hz or case.frequencies_hz)
    if not len(frequencies):
        raise InputError(
            f"give a frequency ({option('frequency_hz')}); only a .env file brings its own"
        )
    grid = None
    if options.field or options.model_fields_set & _GRID_OPTIONS:
        grid = field_grid(case, options)
        _check_size("the transmission loss", len(frequencies), *map(len, grid))

    ocean, wavenumbers, trapped, shapes, fields = case.environment, [], [], [], []
    local, speeds = ocean.at(0), []
    for frequency in frequencies:
        found = solve_modes(local, frequency), solve_leaky_modes(local, frequency)
        speeds.append(np.concatenate([part.group_speed_m_s if len(part) else [] for part in found]))
        wavenumbers.append(np.concatenate([part.k_per_m for part in found]))
        trapped.append(len(found[0]))
        _check_size(
            "the modes", len(frequencies), len(wavenumbers[-1]), len(grid[2]) if grid else 1
        )
        if grid:
            shapes.append(np.hstack([part.shapes(grid[2]) for part in found]))
            fields.append(_field(ocean, frequency, *grid))
        progress(len(wavenumbers) / len(frequencies))

    result = _wavenumbers(frequencies, wavenumbers, speeds, trapped)
    if grid:
        pressures, incoherent = map(np.array, zip(*fields, strict=True))
        dims = ("frequency_hz", *_GRID)
        result = result.assign_coords(dict(zip(_GRID, grid, strict=True))).assign(
            water_depth_m=("range_m", ocean.bathymetry.at(grid[1])),
            mode_shape=(("frequency_hz", "depth_m", "mode"), _padded(shapes)),
            pressure=(dims, pressures, {"units": "1"}),
            coherent_loss_db=(dims, decibels(abs(pressures) ** 2)),
            incoherent_loss_db=(dims, incoherent),
        )
        result["mode_shape"].attrs["units"] = "(g/cm3/m)^0.5"
    notes = [*case.notes, *_notes(local, frequencies[np.equal(trapped, 0)], bool(grid))]
    return with_units(result).assign_attrs(
        environment=ocean.model_dump_json(), notes="\n".join(notes)
    )


def field_grid(case: Case, options: ModesOptions) -> tuple[NDArray[np.float64], ...]:
    """The source depths, ranges and depths of the field: those given, or the defaults."""
    ocean, steps = case.environment, np.arange(1, 501)
    water_m, base_m = ocean.at(0).interfaces_m[[1, -1]]
    end_m = max(*ocean.bathymetry.range_m, *ocean.waters)
    if ocean.bathymetry.depth_m[-1]:  # Or else it ends on land.
        end_m = max(end_m, 100 * water_m)
    ranges = (options.max_range_m or end_m) * steps / 500
    deepest_m = ocean.bathymetry.between(0, max(options.ranges_m or ranges))[1].max()
    # KRAKEN moves a file's depths into its media.
    sources = np.clip(case.source_depths_m or water_m / 2, 0, base_m)
    depths = np.arange(1, 201) / 200 * deepest_m
    depths = np.clip(case.receiver_depths_m or depths, 0, max(base_m, deepest_m))
    axes = (
        options.source_depths_m or sources,
        options.ranges_m or ranges,
        options.depths_m or depths,
    )
    return tuple(map(np.unique, axes))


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
    if ocean.range_dependent:
        field = partial(solve_pressure, ocean, frequency_hz, depths, source_depths_m=sources)
        incoherent = decibels(smoothed_power(field, ranges, None, ranges[0]))
        return field(ranges).swapaxes(0, 1), incoherent.swapaxes(0, 1)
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
    frequencies: NDArray[np.float64],
    wavenumbers: list[NDArray],
    speeds: list[NDArray],
    trapped: list[int],
) -> xr.Dataset:
    k, dims = _padded(wavenumbers), ("frequency_hz", "mode")
    variables = {
        "k_real": (dims, k.real, {"units": "1/m"}),
        "k_imag": (dims, k.imag, {"units": "1/m"}),
        "phase_speed_m_s": (dims, 2 * np.pi * frequencies[:, None] / k.real),
        "group_speed_m_s": (dims, _padded(speeds).real),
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
