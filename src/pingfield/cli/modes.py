"""`pingfield modes`."""

import json
from pathlib import Path

from pydantic import Field

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import Output
from pingfield.cli.printing import print_notes, print_records
from pingfield.errors import InputError
from pingfield.options.modes import FieldOptions, ModesOptions

COLUMNS = [
    "k_real",
    "k_imag",
    "phase_speed_m_s",
    "group_speed_m_s",
    "attenuation_db_per_km",
    "leaky",
]


class ModesOutput(Output):
    panel = FieldOptions.panel

    receiver_depth_m: float | None = Field(None, ge=0)
    """The depth of the figure's loss curve; by default the source's."""


@command(ModesOptions, ModesOutput)
def modes(given: Given, shell: ModesOutput) -> None:
    netcdf = bool(shell.output and shell.output.suffix.lower() == ".nc")
    listed = {name: given[name] for name in given.keys() - FieldOptions.model_fields.keys()}
    if listed != given and not (netcdf or shell.figure):
        raise InputError("--source-depth and --max-range need --figure or --output FILE.nc")
    if shell.receiver_depth_m is not None and not shell.figure:
        raise InputError("--receiver-depth needs --figure")
    shell.check(given)
    result = pingfield.modes(**(given if netcdf else listed), field=netcdf)
    ocean = json.loads(result.attrs["environment"])
    if shell.figure:
        _draw(given, shell.receiver_depth_m, shell.figure)
    table = result[COLUMNS].to_dataframe(["frequency_hz", "mode"]).dropna().reset_index()
    shell.save(result, table, {"environment": ocean})
    print_records(table.to_dict("records"), shell.as_json, digits=10)
    print_notes(result)


def _draw(given: Given, receiver_m: float | None, path: Path) -> None:
    """Solve again at depths that suit a picture, whichever receivers the file lists."""
    from pingfield.api.modes import field_grid
    from pingfield.figures import style
    from pingfield.figures.modes import draw_modes
    from pingfield.io.environments import read_case

    case = read_case(given["environment"])
    sources_m, ranges_m, _ = field_grid(case, ModesOptions(**given))
    receiver_m = sources_m[0] if receiver_m is None else receiver_m
    deepest_m = max(receiver_m, *case.environment.bathymetry.between(0, ranges_m[-1])[1])
    depths_m = [receiver_m, *(deepest_m * n / 500 for n in range(501))]
    style.save(draw_modes(pingfield.modes(**given, depths_m=depths_m), receiver_m), path)
