"""Tables of numbers in text, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.files import MAX_TEXT_BYTES, read_text

_MISSING = {"", "na", "n/a", "null", "none", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
_HAS_CONTENT = re.compile(r"""[\s,;|"']*([^\s,;|"'#%!`]|#N/A|#[A-Z/0]+!)|""\s*$""")
_UNIT = re.compile(r"[(\[].*[)\]]|k?m|m/s|ft|m?s|m?V|μ?Pa|dB|-")
# Accountants' negatives and grouped thousands: never to be taken for a column of text.
_MISWRITTEN = re.compile(r"\([\d.,]+\)|[\d.,]+-|[+-]?\d{1,3}(,\d{3})+\.\d*")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_NAME = re.compile(r"\w+( ?[(\[].*[)\]])?")
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d")
_MAX_TITLE_LINES = 1000
_EMPTY, _NUMBER, _TEXT, _BAD_NUMBER, _DECIMAL_COMMA, _AMBIGUOUS = range(6)


@dataclass(frozen=True)
class Table:
    """`values` is (row, column), real or complex. Empty cells and columns of text are NaN.

    `empty_lines` are the lines between the rows that hold only separators, and were left out.
    """

    names: tuple[str, ...]
    values: np.ndarray
    lines: np.ndarray
    empty_lines: tuple[int, ...]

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
    lines = unicodedata.normalize("NFKC", text).replace("−", "-").split("\n")
    kept = [index for index, line in enumerate(lines) if _HAS_CONTENT.match(line)]
    separator = _separator([lines[index] for index in kept[-20:]])
    first = _first_row([_split(lines[i], separator) for i in kept[:_MAX_TITLE_LINES]])
    if first is None:
        raise InputError(f"{path}: holds no rows of numbers")
    kept = kept[first:]
    _check_heading(path, lines, kept[0], separator)
    rows, numbers = [lines[index] for index in kept], np.array(kept) + 1
    try:
        values = np.loadtxt(rows, delimiter=separator, comments=None, ndmin=2)
        filled = np.ones(values.shape[1], bool)
    except ValueError:
        values, filled = _parse_cells(path, rows, numbers, separator)
    names = _header(lines[: kept[0]], separator, filled)
    skipped = np.setdiff1d(np.arange(kept[0], kept[-1]), kept, assume_unique=True).tolist()
    empty = tuple(i + 1 for i in skipped if re.fullmatch(r'[\s"]*[,;|][\s",;|]*|\t+', lines[i]))
    return Table(names, values[:, filled], numbers, empty)


def _separator(rows: list[str]) -> str | None:
    """The separator that most rows hold; None stands for any run of spaces and tabs."""
    words = rows[-1].split() if rows else []
    spaced = len(words) > 1 and all(_is_numeric(w) and w == w.strip(",") for w in words)
    has_empty_cells = any(re.search(r"^\t|\t\t|\t$", row) for row in rows)
    for mark in ";\t|,":
        if 2 * sum(mark in row for row in rows) > len(rows):
            return None if spaced and not has_empty_cells else mark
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
        return float(cell.replace(",", "."))
    except ValueError:
        cell = cell.lower()
    if cell in _MISSING:
        return np.nan
    cell = re.sub(r" *([+-]) *", r"\1", cell).replace(",", ".").replace("d", "e")
    try:
        if re.search(r"(\d\.?|nan|inf)[ij]\)?$", cell):
            return complex(re.sub(r"i(?=\)?$)", "j", cell))
        return float(cell)
    except ValueError:
        return None


def _is_numeric(cell: str) -> bool:
    return bool(cell and (_number(cell) is not None or _MISWRITTEN.fullmatch(cell)))


def _first_row(rows: list[list[str]]) -> int | None:
    """The first row from which on there are numbers wherever most later rows have them."""
    kinds = [{i for i, cell in enumerate(row) if _is_numeric(cell)} for row in rows]
    later = [kind for kind in kinds if kind][-20:]
    numeric = {i for i in set().union(*later) if 2 * sum(i in kind for kind in later) > len(later)}
    words = [
        {i for i, cell in enumerate(row) if cell} - kind
        for row, kind in zip(rows, kinds, strict=True)
    ]
    for index, row in enumerate(rows):
        found, stray = kinds[index] & numeric, words[index] & numeric
        if found and len(row) > max(numeric):
            # A word among numbers is damage, not a title, if it is outnumbered or under a header.
            under_header = index and numeric <= words[index - 1]
            last_above = index + 1 < len(rows) and not words[index + 1] & numeric
            if not stray or (last_above and (len(found) > len(stray) or under_header)):
                return index
    return None


def _check_heading(path: str | Path, lines: list[str], first: int, separator: str | None) -> None:
    """Refuse the heading of a lone column if it could as well be the first value, damaged."""
    if not first or len(_split(lines[first], separator)) > 1:
        return
    above, heading = (line.strip(' "') for line in ["", *lines[:first]][-2:])
    second_name = _NAME.fullmatch(above) and _HAS_CONTENT.match(heading)
    if _DECIMAL.match(heading) or (second_name and not _UNIT.fullmatch(heading)):
        raise InputError(
            f"{path}, line {first}: {heading[:40]!r} is not a number. Write NaN for a missing "
            "value; if it is the column's name, put # before the title above it"
        )


def _parse_cells(
    path: str | Path, rows: list[str], numbers: np.ndarray, separator: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values, cell by cell, and which columns hold anything."""
    first = _split(rows[0], separator)
    width, needed = len(first), max(i + 1 for i, cell in enumerate(first) if cell)
    values: list[complex | None] = []
    kinds = bytearray()
    for row, number in zip(rows, numbers, strict=True):
        cells = _split(row, separator)
        if len(cells) < needed or any(cells[width:]):
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells, where line {numbers[0]} has {width}"
            )
        for cell in cells[:width] + [""] * (width - len(cells)):
            values.append(value := _number(cell))
            if value is None:
                kinds.append(_BAD_NUMBER if _MISWRITTEN.fullmatch(cell) else _TEXT)
            elif "," not in cell:
                kinds.append(_NUMBER if cell else _EMPTY)
            else:
                kinds.append(_AMBIGUOUS if _GROUPED.fullmatch(cell) else _DECIMAL_COMMA)
    kind = np.array(kinds).reshape(-1, width)
    of_text = 2 * (kind == _TEXT).sum(axis=0) > (kind != _EMPTY).sum(axis=0)
    undecided = (kind == _AMBIGUOUS) & ~(kind == _DECIMAL_COMMA).any(axis=0)
    for faults, problem in (
        ((kind == _TEXT) | (kind == _BAD_NUMBER), "is not a number"),
        (undecided, "has a comma that could mark decimals or thousands; use a point, or none"),
    ):
        for index, column in np.argwhere(faults & ~of_text)[:1]:
            cell = _split(rows[index], separator)[column]
            raise InputError(f"{path}, line {numbers[index]}: {cell[:40]!r} {problem}")
    table = np.array(values, complex).reshape(-1, width)
    table[:, of_text] = np.nan
    return table if np.nan_to_num(table.imag).any() else table.real, (kind != _EMPTY).any(axis=0)


def _header(above: list[str], separator: str | None, filled: np.ndarray) -> tuple[str, ...]:
    """The names in the nearest line above the numbers that has one for each column.

    A row of units under the names is joined to them.
    """
    found: list[list[str]] = []
    for line in reversed(above[-_MAX_TITLE_LINES:]):
        line = line.lstrip("#%! ")
        cells = _split(line if separator else re.sub(r" +(?=[(\[])", "", line), separator)
        names = [cell for cell, used in zip(cells, filled, strict=False) if used]
        if len(names) == filled.sum() and any(re.search(r"\w|^-$", name) for name in names):
            found.append(names)
            if not any(map(_UNIT.fullmatch, names)):
                break
        elif found:
            break
    return tuple(" ".join(parts).strip() for parts in zip(*reversed(found), strict=True))
