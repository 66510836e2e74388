"""`pingfield sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from pingfield.cli.options import CoresOption, OutOption, option


def sweep(
    file: Annotated[Path, typer.Argument(help="A sweep file, or the name of a shipped one.")],
    snakemake_args: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE-ARGS]")
    ] = None,
    out: OutOption = Path("results"),
    cores: CoresOption = None,
    batches: Annotated[
        int | None,
        option("--batches N", "Jobs that share the points; as many as cores by default."),
    ] = None,
) -> None:
    """Run an experiment over a grid of its parameters: netCDF, a tidy CSV and a plot."""
    from pingfield.api.sweep import sweep

    data = sweep(file, out=out, cores=cores, batches=batches, snakemake_args=snakemake_args or [])
    print(f"{data.attrs['new_points']} of the {data.attrs['points']} points are new")
    if data:
        print(f"The results are {data.attrs['file']}, with .csv, .pdf and .png beside it")
