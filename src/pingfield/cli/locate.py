"""`pingfield locate`."""

from typing import TYPE_CHECKING

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import Output
from pingfield.cli.printing import print_notes, print_records, table_of
from pingfield.options.array import LocateOptions

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

POSITION = ("range_m", "depth_m", "range_low_m", "range_high_m", "depth_low_m", "depth_high_m")


@command(LocateOptions, Output)
def locate(given: Given, shell: Output) -> None:
    shell.check(given)
    result = pingfield.locate(**given)
    peaks, tones = table_of(result, ("peak",), ()), table_of(result, ("frequency_hz",))
    if shell.as_json:
        print_records([peak | tones.to_dict("list") for peak in peaks.to_dict("records")], True)
    elif result.withheld:
        print("no position is given")
    else:
        _print_tables(result, peaks, tones)
    print_notes(result)
    shell.save(result, peaks, LocateOptions.defaults() | given)
    shell.draw(result)


def print_uncertain(result: "xr.Dataset") -> None:
    """Print a blank line and a table of each uncertain value's median and interval, if any."""
    from pingfield.inference.localization import interval_names, uncertain_names

    records = []
    for name in uncertain_names(result):
        median, low, high = (round(result[key].item(), 3) for key in (name, *interval_names(name)))
        records.append({"uncertain": name, "median": median, "low": low, "high": high})
    if records:
        print()
        print_records(records, False, digits=5)


def _print_tables(result: "xr.Dataset", peaks: "pd.DataFrame", tones: "pd.DataFrame") -> None:
    best = peaks.iloc[0]
    shown = (
        peaks[["peak", *["source"] * (peaks.source.nunique() - 1), *POSITION]]
        .round(2)
        .assign(probability=peaks.probability.round(3), p_value=f"{best.p_value:.2g}")
        .assign(outside=round(best.outside_probability, 3))
    )
    print_records(shown.to_dict("records"), False, digits=8)
    print_uncertain(result.isel(peak=0))
    print()
    shown = tones.drop(columns=["degrees_of_freedom", "surface_noise_share"]).round(3)
    print_records(shown.to_dict("records"), False, digits=5)
