"""`pingfield invert`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pingfield.cli import array_options as array
from pingfield.cli.destinations import check_destination, check_destinations, write_output
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records
from pingfield.runtime.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

COLUMNS = ["estimate", "low", "high", "posterior_median", "effective_sample_size"]


def invert(
    file: array.ArrayFile,
    environment: array.EnvironmentOption,
    priors: Annotated[
        Path,
        option(
            "--priors FILE", "YAML with a line such as 'range_m: [4000, 6000]' for each unknown."
        ),
    ],
    fitted: Annotated[
        Path | None, option("--fitted FILE", "Write the best ocean as .yaml, for locate and modes.")
    ] = None,
    tones_hz: array.Tones = None,
    phone_depths_m: array.PhoneDepths = None,
    skip_phones: array.SkipPhones = None,
    snapshots: array.Snapshots = None,
    phone_axis: array.PhoneAxis = None,
    conjugate: array.Conjugate = False,
    snapshot_s: array.SnapshotLength = None,
    start_s: array.Start = 0.0,
    stop_s: array.Stop = None,
    seed: array.SeedOption = 0,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the seabed, the water's profile and the array's shape from a source of tones."""
    reading = array.reading(locals())
    check_destinations(output, figure, environment, file, priors)
    check_destination(fitted, (".yaml", ".yml"), environment, file, priors)
    from pingfield.api.invert import fitted_environment, invert
    from pingfield.io.environments import write_environment

    with progress_bar("Inverting") as progress:
        result = invert(file, environment, priors, seed=seed, progress=progress, **reading)
    table = _table(result)
    print_records(table.to_dict("records"), as_json)
    for line in result.attrs["notes"].splitlines():
        note(line)
    if output:
        given: dict[str, Any] = {"data": file, "environment": environment, "priors": priors}
        write_output(output, result, table, given | reading, seed)
    if figure:
        from pingfield.figures import style
        from pingfield.figures.invert import draw_inversion

        style.save(draw_inversion(result), figure)
    if fitted:
        write_environment(fitted_environment(result), fitted)


def _table(result: "xr.Dataset") -> "pd.DataFrame":
    """A row for each prior, and one for the mismatch."""
    table = result[COLUMNS].to_dataframe()[COLUMNS].round({"effective_sample_size": 0})
    ends = (result[f"mismatch{end}"].item() for end in ("", "_low", "_high", "_median"))
    table.loc["mismatch"] = [*ends, float("nan")]
    return table.reset_index()
