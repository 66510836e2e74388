"""Units, read from the ends of names: `range_m` is in metres, and so is `range_m_low`."""

from typing import TypeVar

import xarray as xr

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)

# The first ending that matches counts.
UNITS_BY_ENDING = {
    "_db_per_wavelength": "dB/wavelength",
    "_db_per_km": "dB/km",
    "_g_cm3": "g/cm3",
    "_per_m": "1/m",
    "_m_s": "m/s",
    "_rad": "rad",
    "_deg": "degree",
    "_db": "dB",
    "_hz": "Hz",
    "_km": "km",
    "_m": "m",
    "_s": "s",
}


def split_unit(name: str) -> tuple[str, str]:
    """The quantity and the unit in `name`; the unit is "1" where there is none."""
    name = name.removesuffix("_low").removesuffix("_high")
    for ending, unit in UNITS_BY_ENDING.items():
        if name.endswith(ending):
            return name.removesuffix(ending), unit
    return name, "1"


def with_interval(name: str) -> list[str]:
    """The names of a Monte Carlo estimate, and of the low and high ends of its interval."""
    return [name, f"{name}_low", f"{name}_high"]


def with_units(data: Labelled) -> Labelled:
    """A shallow copy in which each numeric variable and coordinate has a `units` attribute."""
    data = data.copy(deep=False)
    if isinstance(data, xr.Dataset):
        variables = dict(data.variables)
    else:
        variables = {data.name: data.variable, **data.coords.variables}
    for name, variable in variables.items():
        if variable.dtype.kind in "iufc":
            variable.attrs = {"units": split_unit(str(name))[1], **variable.attrs}
    return data
