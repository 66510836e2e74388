"""The one netCDF writer, and its reader."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pingfield import __version__
from pingfield.errors import InputError
from pingfield.io.files import atomic
from pingfield.runtime.units import with_units

FORMAT_VERSION = 1


def write_netcdf(
    data: xr.Dataset, path: str | Path, *, parameters: Mapping[str, Any], seed: int | None = None
) -> None:
    """Write `data` atomically, with units, its `parameters` as JSON, the seed and the versions."""
    data = with_units(data).drop_encoding()
    # netCDF4 corrupts complex64 written beside complex128, so there is one complex type.
    widened = {name: v.astype(np.complex128) for name, v in data.items() if v.dtype == np.complex64}
    data = data.assign(widened).assign_attrs(
        parameters=json.dumps(parameters, default=str),
        pingfield_version=__version__,
        format_version=FORMAT_VERSION,
        **({} if seed is None else {"seed": seed}),
    )
    with atomic(path) as partial:
        try:
            data.to_netcdf(partial, engine="netcdf4", auto_complex=True)
        except RuntimeError as error:  # netCDF4 raises this when a write fails midway.
            raise OSError(error) from error


def read_netcdf(path: str | Path) -> xr.Dataset:
    """Load a file that `write_netcdf` wrote."""
    data = xr.load_dataset(path, engine="netcdf4", auto_complex=True, decode_timedelta=False)
    if data.attrs.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer pingfield; upgrade to read it")
    return data


def parameters_of(data: xr.Dataset) -> dict[str, Any]:
    """The parameters stored with a dataset."""
    return json.loads(data.attrs["parameters"])
