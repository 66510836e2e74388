"""`pingfield track`."""

from typing import TYPE_CHECKING

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.locate import POSITION, print_uncertain
from pingfield.cli.output import Output
from pingfield.cli.printing import print_notes, print_records, table_of, with_decimals
from pingfield.options.array import TrackOptions

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@command(TrackOptions, Output)
def track(given: Given, shell: Output) -> None:
    shell.check(given)
    result = pingfield.track(**given)
    lines = "line" in result.dims
    table = table_of(result, ("line",)) if lines else table_of(result, ("time_s",), ())
    table = table.drop(columns="line", errors="ignore")
    if shell.as_json:
        print_records(table.to_dict("records"), True)
    elif lines:
        print_records(table.round(2).to_dict("records"), False)
    else:
        _print_tables(result, table)
    print_notes(result)
    shell.save(result, table, TrackOptions.defaults() | given)
    shell.draw(result)


def _print_tables(result: "xr.Dataset", table: "pd.DataFrame") -> None:
    places = dict.fromkeys(POSITION, 1) | {"range_rate_m_s": 2, "source_probability": 3}
    shown = with_decimals(table[["time_s", *places]].round({"time_s": 3}), places)
    print_records(shown.replace("nan", "-").to_dict("records"), False, digits=14)
    if table.range_m.notna().any():
        print_uncertain(result)
