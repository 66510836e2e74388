"""`pingfield invert`."""

from typing import TYPE_CHECKING

import pingfield
from pingfield.cli.flags import Given, command
from pingfield.cli.output import File, Output, check_destination
from pingfield.cli.printing import print_notes, print_records
from pingfield.options.array import InvertOptions

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

COLUMNS = ["estimate", "low", "high", "posterior_median", "effective_sample_size"]


class InvertOutput(Output):
    fitted: File = None
    """Write the best ocean as .yaml, for `locate` and `modes`."""


@command(InvertOptions, InvertOutput)
def invert(given: Given, shell: InvertOutput) -> None:
    shell.check(given)
    check_destination(shell.fitted, (".yaml", ".yml"), given)
    result = pingfield.invert(**given)
    table = _table(result)
    print_records(table.to_dict("records"), shell.as_json)
    print_notes(result)
    shell.save(result, table, InvertOptions.defaults() | given)
    shell.draw(result)
    if shell.fitted:
        from pingfield.api.invert import fitted_environment
        from pingfield.io.environments import write_environment

        write_environment(fitted_environment(result), shell.fitted)


def _table(result: "xr.Dataset") -> "pd.DataFrame":
    """A row for each prior, and one for the mismatch."""
    table = result[COLUMNS].to_dataframe()[COLUMNS].round({"effective_sample_size": 0})
    ends = (result[f"mismatch{end}"].item() for end in ("", "_low", "_high", "_median"))
    table.loc["mismatch"] = [*ends, float("nan")]
    return table.reset_index()
