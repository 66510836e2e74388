"""CSV output."""

import csv
import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

import pandas as pd

from pingfield.io.files import write_text

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$)")


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = table.select_dtypes(exclude=["number", "bool"])
    write_text(table.assign(**text.map(_as_text)).to_csv(index=False, lineterminator="\n"), path)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """The same for rows of cells, whose headings need not differ."""
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
