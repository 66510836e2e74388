"""Numbers as the cells of a table, with a true minus sign."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from pingfield.errors import InputError
from pingfield.runtime.units import split_unit, with_interval
from pingfield.settings import unknown

_CAPITALS = {
    word.lower(): word for word in ("SNR", "PCL", "Pd", "Pfa", "PMF", "CDF", "RMSE", "MFP")
}


class Estimate(NamedTuple):
    """A Monte Carlo result and its interval, as one cell."""

    value: float
    low: float
    high: float


def estimates(data: xr.Dataset, *names: str) -> Iterator[list[Any]]:
    """A table with a column for each variable, and a row for each point at which they vary."""
    for name in set(names) - data.keys():
        raise InputError(unknown("variable", name, [*map(str, data)]))
    data = data.squeeze()
    dims = list(dict.fromkeys(str(dim) for name in names for dim in data[name].dims))
    yield [*map(heading, [*dims, *names])]
    for index in product(*(range(data.sizes[dim]) for dim in dims)):
        at = data.isel(dict(zip(dims, index, strict=True)))
        found = ([at[key].item() for key in with_interval(name) if key in at] for name in names)
        cells = (Estimate(*each) if len(each) == 3 else each[0] for each in found)
        yield [*(at[dim].item() for dim in dims), *cells]


def heading(name: str) -> str:
    """A variable's name in words, with its unit: "Range RMSE (m)" for `range_rmse_m`."""
    quantity, unit = split_unit(name)
    unit = "samples" if quantity == "duration" and unit == "1" else unit
    return in_words(quantity) + ("" if unit == "1" else f" ({unit})")


def in_words(name: str) -> str:
    words = " ".join(_CAPITALS.get(word, word) for word in name.replace(".", "_").split("_"))
    return words[:1].upper() + words[1:]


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
