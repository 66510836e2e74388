"""`pingfield locate`."""

from typing import TYPE_CHECKING, Any

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import Output
from pingfield.cli.printing import print_notes, print_records
from pingfield.options.array import LocateOptions

if TYPE_CHECKING:
    import xarray as xr

POSITION = ("range_m", "depth_m", "range_low_m", "range_high_m", "depth_low_m", "depth_high_m")
BOOLEANS = ("on_edge", "fits", "withheld", "fits_only_conjugated")


@command(LocateOptions, Output)
def locate(given: Given, shell: Output) -> None:
    shell.check(given)
    result = pingfield.locate(**given)
    (_print_json if shell.as_json else _print_tables)(result)
    print_notes(result)
    shell.save(result, _table(result, "peak"), LocateOptions.defaults() | given)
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


def _table(result: "xr.Dataset", dimension: str) -> Any:
    """A row for each peak or each tone. What holds for the whole search goes with each peak."""
    shapes = [(dimension,), ()] if dimension == "peak" else [(dimension,)]
    table = result[[name for name in result if result[name].dims in shapes]].to_dataframe()
    return table.astype({name: bool for name in BOOLEANS if name in table}).reset_index()


def _print_json(result: "xr.Dataset") -> None:
    tones = _table(result, "frequency_hz").to_dict("list")
    print_records([peak | tones for peak in _table(result, "peak").to_dict("records")], True)


def _print_tables(result: "xr.Dataset") -> None:
    if result.withheld:
        print("no position is given")
        return
    peaks = _table(result, "peak")
    best = peaks.iloc[0]
    peaks = (
        peaks[["peak", *POSITION]]
        .round(2)
        .assign(probability=peaks.probability.round(3), p_value=f"{best.p_value:.2g}")
        .assign(outside=round(best.outside_probability, 3))
    )
    print_records(peaks.to_dict("records"), False, digits=8)
    print_uncertain(result.isel(peak=0))
    tones = _table(result, "frequency_hz").drop(
        columns=["degrees_of_freedom", "surface_noise_share"]
    )
    print()
    print_records(tones.round(3).to_dict("records"), False, digits=5)
