"""Numbers as the cells of a table, with a true minus sign."""

from typing import Any

import numpy as np
import xarray as xr

from pingfield.runtime.units import with_interval


def numbers(values: Any, decimals: int = 2) -> list[str]:
    return [f"{value:z.{decimals}f}".replace("-", "−") for value in np.ravel(values)]


def decibels(values: Any) -> list[str]:
    return [f"{value:g} dB".replace("-", "−") for value in np.ravel(values)]


def interval(data: xr.Dataset, name: str, decimals: int = 1) -> str:
    """An estimate and its interval, as in "1.0 (0.8 to 1.2)"."""
    return "{} ({} to {})".format(*numbers([data[key] for key in with_interval(name)], decimals))


def percent(data: xr.Dataset, name: str) -> str:
    """A proportion and its interval, as in "90% (86 to 93)"."""
    return "{}% ({} to {})".format(*numbers([100 * data[key] for key in with_interval(name)], 0))


def widest_interval(data: xr.Dataset, name: str, decimals: int) -> str:
    """Half the width of the widest of a variable's intervals."""
    return f"±{(data[f'{name}_high'] - data[f'{name}_low']).max() / 2:.{decimals}f}"
