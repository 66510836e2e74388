"""`pingfield track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pingfield.cli import array_options as array
from pingfield.cli.destinations import check_destinations, write_output
from pingfield.cli.locate import POSITION
from pingfield.cli.options import FigureOption, JsonOption, OutputOption, option
from pingfield.cli.output import note, print_records
from pingfield.runtime.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_OWN_PARAMETERS = ("file", "seed", "output", "figure", "as_json")


def track(
    file: Annotated[
        Path, typer.Argument(help="A multichannel WAV or time series, or snapshots with time_s.")
    ],
    environment: Annotated[
        str | None, option("--environment ENV", "A YAML or KRAKEN .env file, or a shipped name.")
    ] = None,
    ranges_m: Annotated[str | None, option("--ranges FROM:TO:STEP", "To search, in m.")] = None,
    depths_m: Annotated[str | None, option("--depths FROM:TO:STEP", "To search, in m.")] = None,
    max_speed_m_s: Annotated[float, option("--max-speed M/S", "The source's top speed.")] = 10.0,
    window_s: Annotated[float, option("--window S", "From one position to the next.")] = 10.0,
    uncertain: Annotated[
        list[str] | None,
        option("--uncertain NAME=LOW:HIGH", "A uniform prior, as for locate. Repeatable."),
    ] = None,
    exact_environment: Annotated[
        bool, option("--exact-environment", "Take all but the --uncertain values as exact.")
    ] = False,
    tones_hz: Annotated[
        str | None,
        option(
            "--tones HZ,...", "The tones as sent. Without them, a sound's lines are listed.", "Data"
        ),
    ] = None,
    phone_depths_m: array.PhoneDepths = None,
    skip_phones: array.SkipPhones = None,
    sample_rate_hz: Annotated[
        float | None, option("--sample-rate HZ", "Unless the file states it.", "Data")
    ] = None,
    start_s: Annotated[float, option("--start S", "Where to start.", "Data")] = 0.0,
    stop_s: Annotated[float | None, option("--stop S", "Where to stop.", "Data")] = None,
    phone_axis: array.PhoneAxis = None,
    conjugate: array.Conjugate = False,
    seed: array.SeedOption = 0,
    output: OutputOption = None,
    figure: FigureOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow a moving source of tones through a whole recording, learning the ocean on the way."""
    options = {name: value for name, value in locals().items() if name not in _OWN_PARAMETERS}
    options["uncertain"] = uncertain
    check_destinations(output, figure, environment, file)
    from pingfield.api.track import track

    with progress_bar("Tracking") as progress:
        result = track(file, **options, seed=seed, progress=progress)
    table = _table(result)
    if as_json:
        print_records(table.to_dict("records"), True)
    elif "line" in result.dims:
        print_records(table.round(2).to_dict("records"), False)
    else:
        _print_tables(result, table)
    for line in result.attrs["notes"].splitlines():
        note(line)
    if output:
        write_output(output, result, table, {"data": file, **options}, seed)
    if figure:
        from pingfield.figures import style
        from pingfield.figures.track import draw_track

        style.save(draw_track(result), figure)


def _table(result: "xr.Dataset") -> "pd.DataFrame":
    """A row for each line, or for each window. What holds for the whole track goes with each."""
    shapes = [("line",)] if "line" in result.dims else [("time_s",), ()]
    table = result[[name for name in result if result[name].dims in shapes]].to_dataframe()
    flags = {name: bool for name in ("present", "fits", "on_edge") if name in table}
    return table.astype(flags).reset_index(drop="line" in result.dims)


def _print_tables(result: "xr.Dataset", table: "pd.DataFrame") -> None:
    from pingfield.inference.localization import interval_names, uncertain_names

    places = dict.fromkeys(POSITION, 1) | {"range_rate_m_s": 2, "source_probability": 3}
    text = {name: table[name].map(f"{{:.{count}f}}".format) for name, count in places.items()}
    shown = table[["time_s"]].round(3).assign(**text).replace("nan", "-")
    print_records(shown.to_dict("records"), False, digits=14)
    ocean = []
    for name in uncertain_names(result) if table.range_m.notna().any() else ():
        median, low, high = (round(result[key].item(), 3) for key in (name, *interval_names(name)))
        ocean.append({"uncertain": name, "median": median, "low": low, "high": high})
    if ocean:
        print()
        print_records(ocean, False, digits=5)
