"""The files of `--output` and `--figure`: their names are checked before any long work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pingfield.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def check_destinations(
    output: Path | None, figure: Path | None, environment: str | None, *inputs: Path | None
) -> None:
    """Check the files of `--output` and `--figure`."""
    check_destination(output, (".nc", ".csv"), environment, *inputs)
    check_destination(figure, (".pdf", ".png", ".svg"), environment, *inputs)


def check_destination(
    path: Path | None, suffixes: tuple[str, ...], environment: str | None, *inputs: Path | None
) -> None:
    """Refuse a wrong suffix, a place that cannot be written, or a file that is also an input."""
    if path is None:
        return
    sources = list(inputs)
    if environment:
        from pingfield.io.environments import input_files

        sources += input_files(environment)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.exists() and any(s and s.exists() and path.samefile(s) for s in sources):
        raise InputError(f"{path}: is an input too; choose another name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write a file there")


def write_output(
    path: Path,
    result: "xr.Dataset",
    table: "pd.DataFrame",
    parameters: Mapping[str, Any],
    seed: int | None = None,
) -> None:
    """Write the table as CSV or the whole result as netCDF, as the suffix asks."""
    from pingfield.io.csv import write_csv
    from pingfield.io.netcdf import write_netcdf

    if path.suffix.lower() == ".csv":
        write_csv(table, path)
    else:
        write_netcdf(result, path, parameters=parameters, seed=seed)
