"""What the commands print: records on standard output, and notes on standard error."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_BOOLEANS = ("present", "on_edge", "fits", "withheld", "fits_only_conjugated")


def print_records(records: Sequence[Mapping[str, Any]], as_json: bool, digits: int = 6) -> None:
    """Print records of plain Python values as a table, or as JSON with null for NaN and inf."""
    if as_json:
        print(json.dumps([{k: _finite(v) for k, v in record.items()} for record in records]))
    elif records:
        rows = [list(records[0]), *([_cell(v, digits) for v in r.values()] for r in records)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        print("\n".join("  ".join(map(str.rjust, row, widths)) for row in rows))


def table_of(result: "xr.Dataset", *shapes: tuple[str, ...]) -> "pd.DataFrame":
    """The variables that have any of these dimensions. A scalar is repeated in each row."""
    table = result[[name for name in result if result[name].dims in shapes]].to_dataframe()
    return table.astype({name: bool for name in _BOOLEANS if name in table}).reset_index()


def with_decimals(table: "pd.DataFrame", places: Mapping[str, int]) -> "pd.DataFrame":
    """The table, with those of these columns that it has as text with so many decimal places."""
    formats = {name: f"{{:.{count}f}}" for name, count in places.items() if name in table}
    return table.assign(**{name: table[name].map(form.format) for name, form in formats.items()})


def print_notes(result: "xr.Dataset") -> None:
    for line in result.attrs["notes"].splitlines():
        note(line)


def note(message: str) -> None:
    """Tell the user something beside the result."""
    print(f"note: {message}", file=sys.stderr)


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: Any, digits: int) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)
