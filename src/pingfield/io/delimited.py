"""Tables of numbers in text, as people and spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.files import MAX_TEXT_BYTES, read_text

_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
_HAS_CONTENT = re.compile(r"""[\s,;|"']*(?:[^\s,;|"'#%!]|#N/A)|""\s*$""")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MAX_TITLE_LINES = 1000


@dataclass(frozen=True)
class Table:
    """`values` is (row, column), real or complex. Empty cells and columns of text are NaN."""

    names: tuple[str, ...]
    values: np.ndarray
    lines: np.ndarray

    def line(self, row: int) -> int:
        """The number of the file's line that holds `row`."""
        return int(self.lines[row])


def read_table(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> Table:
    """Read a table, with or without a header, past any titles, comments and empty rows.

    Cells are separated by commas, semicolons, tabs, bars or spaces. Where the separator is not a
    comma, the decimal mark may be one.
    """
    text = read_text(path, max_bytes)
    if "\0" in text:
        raise InputError(f"{path}: not text in UTF-8; save it as CSV UTF-8")
    lines = text.replace("−", "-").replace("\xa0", " ").split("\n")
    kept = [index for index, line in enumerate(lines) if _HAS_CONTENT.match(line)]
    separator = _separator([lines[index] for index in kept[-20:]])
    first = _first_row([_split(lines[i], separator) for i in kept[:_MAX_TITLE_LINES]])
    if first is None:
        raise InputError(f"{path}: holds no rows of numbers")
    kept = kept[first:]
    rows, numbers = [lines[index] for index in kept], np.array(kept) + 1
    try:
        values = np.loadtxt(rows, delimiter=separator, comments=None, ndmin=2)
        filled = np.ones(values.shape[1], bool)
    except ValueError:
        values, filled = _parse_cells(path, rows, numbers, separator)
    names = _header(lines[: kept[0]], separator, filled)
    return Table(names, values[:, filled], numbers)


def _separator(rows: list[str]) -> str | None:
    """The separator that most rows hold; None stands for spaces."""
    for mark in ";\t|,":
        if 2 * sum(mark in row.strip(" ") for row in rows) > len(rows):
            spaced = all(
                re.fullmatch(r"\s*([^\s,]+(,\d\S*)?\s+)+[^\s,]+(,\d\S*)?\s*", r) for r in rows
            )
            numeric = (
                all(_number(cell) is not None for cell in rows[-1].split()) if spaced else False
            )
            return None if mark in ",\t" and numeric and "\t\t" not in "".join(rows) else mark
    return None


def _split(line: str, separator: str | None) -> list[str]:
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    line = line if separator else " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _number(cell: str) -> complex | None:
    """The value of a cell, also as MATLAB and Fortran write it, or None if it is text."""
    try:
        return float(cell)
    except ValueError:
        cell = cell.lower()
    if cell in _MISSING:
        return np.nan
    cell = re.sub(r" *([+-]) *", r"\1", cell).replace(",", ".").replace("d", "e")
    try:
        return complex(re.sub(r"i(?=\)?$)", "j", cell)) if re.search(r"\d|nan", cell) else None
    except ValueError:
        return None


def _first_row(rows: list[list[str]]) -> int | None:
    """The first row from which on there are numbers wherever most later rows have them."""
    kinds = [
        {i for i, cell in enumerate(row) if cell and _number(cell) is not None} for row in rows
    ]
    later = [kind for kind in kinds if kind][-20:]
    numeric = {i for i in set().union(*later) if 2 * sum(i in kind for kind in later) > len(later)}
    for index, (row, kind) in enumerate(zip(rows, kinds, strict=True)):
        words = {i for i, cell in enumerate(row) if cell} - kind
        if kind & numeric and not words & numeric and len(row) > max(numeric):
            return index
    return None


def _parse_cells(
    path: str | Path, rows: list[str], numbers: np.ndarray, separator: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values, cell by cell, and which columns hold anything."""
    cells = [_split(row, separator) for row in rows]
    width = max(i + 1 for row in islice(cells, 1) for i, cell in enumerate(row) if cell)
    for row, number in zip(cells, numbers, strict=True):
        if len(row) < width or any(row[len(cells[0]) :]):
            raise InputError(
                f"{path}, line {number}: {len(row)} cells, where line {numbers[0]} has "
                f"{len(cells[0])}"
            )
    columns, filled = [], []
    for column in islice(zip_longest(*cells, fillvalue=""), len(cells[0])):
        values = [_number(cell) for cell in column]
        commas = [row for row, cell in enumerate(column) if "," in cell and values[row] is not None]
        if commas and all(_GROUPED.fullmatch(column[row]) for row in commas):
            raise InputError(
                f"{path}, line {numbers[commas[0]]}: the comma in {column[commas[0]]!r} could mark "
                "decimals or thousands; write numbers with a decimal point and no grouping"
            )
        if 2 * values.count(None) > sum(map(bool, column)):
            values = [np.nan] * len(values)
        elif None in values:
            row = values.index(None)
            raise InputError(f"{path}, line {numbers[row]}: {column[row]!r} is not a number")
        columns.append(values)
        filled.append(any(column))
    table = np.array(columns).T
    return table if np.nan_to_num(table.imag).any() else table.real, np.array(filled)


def _header(above: list[str], separator: str | None, filled: np.ndarray) -> tuple[str, ...]:
    """The names in the nearest line above the numbers that has one for each column.

    A row of units under the names is joined to them.
    """
    found: list[list[str]] = []
    for line in reversed(above[-_MAX_TITLE_LINES:]):
        line = line.lstrip("#%! ")
        cells = _split(line if separator else re.sub(r" +(?=[(\[])", "", line), separator)
        names = [cell for cell, used in zip(cells, filled, strict=False) if used]
        if len(names) == filled.sum() and any(re.search(r"\w", name) for name in names):
            found.append(names)
            if not all(re.fullmatch(r"[(\[].*[)\]]|k?m|m/s|ft|s|V|Pa|", name) for name in names):
                break
        elif found:
            break
    return tuple(" ".join(parts).strip() for parts in zip(*reversed(found), strict=True))
