"""`pingfield modes`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pingfield.cli.destinations import FigureOption, OutputOption, check_destinations
from pingfield.cli.output import JsonOption, note, print_records, progress_bar
from pingfield.errors import InputError

COLUMNS = ["frequency_hz", "mode", "k_real", "k_imag", "phase_speed_m_s", "attenuation_db_per_km"]


def _metres(text: str) -> Any:
    return typer.Option(metavar="M", help=text, rich_help_panel="Field in a figure or .nc file")


def modes(
    environment: Annotated[
        str, typer.Argument(metavar="ENV", help="A YAML or KRAKEN .env file, or a shipped name.")
    ],
    frequency: Annotated[
        list[float] | None,
        typer.Option(metavar="HZ", help="Repeatable. By default, those in the .env file."),
    ] = None,
    source_depth: Annotated[
        float | None, _metres("By default, the .env file's or half the water depth.")
    ] = None,
    receiver_depth: Annotated[
        float | None, _metres("Of the figure's loss curve; by default, the source's.")
    ] = None,
    max_range: Annotated[float | None, _metres("By default, 100 times the water depth.")] = None,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the trapped normal modes of a waveguide; draw their shapes and transmission loss."""
    netcdf = bool(output and output.suffix.lower() == ".nc")
    if not (netcdf or figure) and (source_depth, max_range) != (None, None):
        raise InputError("--source-depth and --max-range need --figure or --output FILE.nc")
    if receiver_depth is not None and not figure:
        raise InputError("--receiver-depth needs --figure")
    from pingfield.api.modes import modes
    from pingfield.io.environments import input_files

    check_destinations(output, figure, input_files(environment))
    ranges_m = None if max_range is None else [max_range * n / 500 for n in range(1, 501)]
    solve = partial(modes, environment, frequency or None)
    solve_field = partial(solve, field=True, source_depths_m=source_depth, ranges_m=ranges_m)
    with progress_bar("Solving") as progress:
        result = (solve_field if netcdf else solve)(progress=progress)
    values = json.loads(result.attrs["environment"])
    if figure:
        _draw(solve_field, values["water_depth_m"], receiver_depth, figure)
    table = result[COLUMNS[2:]].to_dataframe().dropna().reset_index()[COLUMNS]
    if output and netcdf:
        from pingfield.io.netcdf import write_netcdf

        write_netcdf(result, output, parameters={"environment": values})
    elif output:
        from pingfield.io.tables import write_csv

        write_csv(table, output)
    print_records(table.to_dict("records"), as_json, digits=10)
    for line in result.attrs["notes"].splitlines():
        note(line)


def _draw(solve: Callable[..., Any], water_m: float, receiver_m: float | None, path: Path) -> None:
    """Solve again at depths that suit a picture, whichever receivers the file lists."""
    from pingfield.figures import style
    from pingfield.figures.modes import draw_modes

    if receiver_m is None:
        receiver_m = float(solve(depths_m=0, ranges_m=1)["source_depth_m"][0])
    depths_m = [receiver_m, *(max(water_m, receiver_m) * n / 500 for n in range(501))]
    style.save(draw_modes(solve(depths_m=depths_m), receiver_m), path)
