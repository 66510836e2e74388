"""The options that say where a result goes. The files are checked before any long work."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pingfield
from pingfield.errors import InputError
from pingfield.options.base import Options, Shell

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

File = Annotated[Path | None, Shell("FILE", type=Path)]


class Printing(Options):
    as_json: Annotated[bool, Shell(name="json")] = False
    """Print only a JSON list of records."""


class Output(Printing):
    output: File = None
    """Write the result as .nc or .csv."""
    figure: File = None
    """Draw it as .pdf, .png or .svg."""

    def check(self, given: Mapping[str, Any]) -> None:
        check_destination(self.output, (".nc", ".csv"), given)
        check_destination(self.figure, (".pdf", ".png", ".svg"), given)

    def save(
        self, result: "xr.Dataset", table: "pd.DataFrame", parameters: Mapping[str, Any]
    ) -> None:
        """Write the table as CSV or the whole result as netCDF, as the suffix asks."""
        if self.output and self.output.suffix.lower() == ".csv":
            from pingfield.io.csv import write_csv

            write_csv(table, self.output)
        elif self.output:
            from pingfield.io.netcdf import write_netcdf

            others = {name: value for name, value in parameters.items() if name != "seed"}
            write_netcdf(result, self.output, parameters=others, seed=parameters.get("seed"))

    def draw(self, result: "xr.Dataset") -> None:
        if self.figure:
            pingfield.plot(result, self.figure)


def check_destination(
    path: Path | None, suffixes: tuple[str, ...], given: Mapping[str, Any]
) -> None:
    """Refuse a wrong suffix, a place that cannot be written, or a file that is `given` as input."""
    if path is None:
        return
    sources: list[Any] = [value for value in given.values() if isinstance(value, Path)]
    if given.get("environment"):
        from pingfield.io.environments import input_files

        sources += input_files(given["environment"])
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name must end in {' or '.join(suffixes)}")
    if path.exists() and any(s and s.exists() and path.samefile(s) for s in sources):
        raise InputError(f"{path}: is an input too; choose another name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write a file there")
