"""`pingfield modes`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from pingfield.cli.destinations import check_destinations, write_output
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records
from pingfield.errors import InputError
from pingfield.runtime.progress import progress_bar

COLUMNS = ["k_real", "k_imag", "phase_speed_m_s", "attenuation_db_per_km", "leaky"]
_FIELD = "Field in a figure or .nc file"


def modes(
    environment: Annotated[
        str, typer.Argument(metavar="ENV", help="A YAML or KRAKEN .env file, or a shipped name.")
    ],
    frequency_hz: Annotated[
        list[float] | None,
        option("--frequency HZ", "Repeatable. By default, those in the .env file."),
    ] = None,
    source_depths_m: Annotated[
        float | None, option("--source-depth M", "By default, the file's or mid-water.", _FIELD)
    ] = None,
    receiver_depth: Annotated[
        float | None,
        option("--receiver-depth M", "Of the loss curve; the source's by default.", _FIELD),
    ] = None,
    max_range_m: Annotated[
        float | None, option("--max-range M", "By default, 100 times the water depth.", _FIELD)
    ] = None,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the normal modes of a waveguide; draw their shapes and the transmission loss."""
    netcdf = bool(output and output.suffix.lower() == ".nc")
    if not (netcdf or figure) and (source_depths_m, max_range_m) != (None, None):
        raise InputError("--source-depth and --max-range need --figure or --output FILE.nc")
    if receiver_depth is not None and not figure:
        raise InputError("--receiver-depth needs --figure")
    if not 0 <= (receiver_depth or 0) < float("inf"):
        raise InputError(f"--receiver-depth: must be 0 or more, and finite (got {receiver_depth})")
    from pingfield.api.modes import field_grid, modes
    from pingfield.io.environments import read_case

    check_destinations(output, figure, environment)
    solve = partial(modes, environment, frequency_hz or None)
    solve_field = partial(
        solve, field=True, source_depths_m=source_depths_m, max_range_m=max_range_m
    )
    with progress_bar("Solving") as progress:
        result = (solve_field if netcdf else solve)(progress=progress)
    values = json.loads(result.attrs["environment"])
    if figure:
        if receiver_depth is None:
            receiver_depth = field_grid(read_case(environment), source_depths_m, None, None)[0][0]
        _draw(solve_field, values["water_depth_m"], receiver_depth, figure)
    table = result[COLUMNS].to_dataframe(["frequency_hz", "mode"]).dropna().reset_index()
    if output:
        write_output(output, result, table, {"environment": values})
    print_records(table.to_dict("records"), as_json, digits=10)
    for line in result.attrs["notes"].splitlines():
        note(line)


def _draw(solve: Callable[..., Any], water_m: float, receiver_m: float, path: Path) -> None:
    """Solve again at depths that suit a picture, whichever receivers the file lists."""
    from pingfield.figures import style
    from pingfield.figures.modes import draw_modes

    depths_m = [receiver_m, *(max(water_m, receiver_m) * n / 500 for n in range(501))]
    style.save(draw_modes(solve(depths_m=depths_m), receiver_m), path)
