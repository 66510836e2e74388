"""The cells of a table's rows, gathered as numbers at eight bytes each."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import nan
from pathlib import Path

import numpy as np

from pingfield.errors import InputError

BLOCK_CHARACTERS = 2**18
"""About how much text is taken apart at once."""

_MISSING = {"", "na", "n/a", "null", "none", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
# Accountants' negatives and grouped thousands: never to be taken for a column of text.
_MISWRITTEN = re.compile(r"\([\d.,]+\)|[\d.,]+-|[+-]?\d{1,3}(,\d{3})+\.\d*")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")


class Cells:
    """Rows, added one by one or in blocks, that are as wide as `first`, which is on `line`."""

    def __init__(self, path: str | Path, separator: str | None, first: str, line: int) -> None:
        self._path, self._separator, self._first_line = path, separator, line
        self._numbers, self._complex = array("d"), False
        # Each character adds four bytes to this, which is enough even for single digits.
        self._max_bytes = 2**22
        self._empty, self._words = Counter[int](), Counter[int]()
        self._faults: dict[int, tuple[int, str]] = {}  # A column's first cell that is no number.
        self._decimal_comma = False
        self._grouped: dict[int, tuple[int, str]] = {}
        self.clocks: dict[int, array[float]] = {}
        self._width = self._needed = 0
        for cells in self._pieces(first):
            for column, cell in enumerate(cells, self._width):
                self._needed = column + 1 if cell else self._needed
                if ":" in cell and _CLOCK.search(cell):
                    self.clocks[column], self._faults[column] = array("d"), (line, cell)
            self._width += len(cells)

    def add_plain(self, rows: list[str]) -> bool:
        """Add lines at NumPy's speed, if each of them is a row of plain numbers."""
        if self._complex or self.clocks or len(max(rows, key=len)) > BLOCK_CHARACTERS:
            return False
        if self._decimal_comma and self._separator != ",":
            rows = [row.replace(",", ".") for row in rows]
        with suppress(ValueError):
            if rows[0].strip():
                values = np.loadtxt(rows, delimiter=self._separator, comments=None, ndmin=2)
                if values.shape == (len(rows), self._width):
                    self._numbers.frombytes(values.tobytes())
                    self._max_bytes += 4 * sum(map(len, rows))
                    return True
        return False

    def add(self, row: str, line: int) -> None:
        """Add a row of any kind."""
        count, too_many = 0, False
        self._max_bytes += 4 * len(row)
        for cells in self._pieces(row):
            room = max(self._width - count, 0)
            self._add_cells(cells[:room], count, line)
            count, too_many = count + len(cells), too_many or any(cells[room:])
        if count < self._needed or too_many:
            raise InputError(
                f"{self._path}, line {line}: {count} cells, where line {self._first_line} has "
                f"{self._width}"
            )
        if count < self._width:
            self._add_cells([""] * (self._width - count), count, line)

    def finish(self) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        """The values (row, column); which columns hold anything; and a cell of each of text."""
        values = np.frombuffer(self._numbers, complex if self._complex else float)
        values = values.reshape(-1, self._width)
        text = {n for n, words in self._words.items() if 2 * words > len(values) - self._empty[n]}
        text |= self.clocks.keys()
        doubts = {} if self._decimal_comma else self._grouped
        for faults, problem in (
            (self._faults, "is not a number"),
            (doubts, "has a comma that could mark decimals or thousands; use a point, or none"),
        ):
            for line, cell in sorted(faults[column] for column in faults.keys() - text)[:1]:
                raise InputError(f"{self._path}, line {line}: {cell[:40]!r} {problem}")
        values[:, list(text)] = nan
        filled = np.ones(self._width, bool)
        filled[[column for column, count in self._empty.items() if count == len(values)]] = False
        return values, filled, {column: self._faults[column][1] for column in text}

    def _pieces(self, row: str) -> Iterator[list[str]]:
        """The cells of a row, some at a time if it is long."""
        start = at = 0
        while (at := row.find(self._separator or " ", at + BLOCK_CHARACTERS)) > 0:
            if row.count('"', start, at) % 2 == 0:
                yield split(row[start:at], self._separator)
                start = at + 1
        yield split(row[start:], self._separator)

    def _add_cells(self, cells: list[str], first: int, line: int) -> None:
        self._check_room(len(self._numbers), line)
        for column, cell in enumerate(cells, first):
            found = nan if column in self.clocks else number(cell)
            value = nan if found is None else found
            if column in self.clocks:
                self.clocks[column].append(_seconds(cell))
            elif found is None:
                self._words[column] += not _MISWRITTEN.fullmatch(cell)
                self._faults.setdefault(column, (line, cell))
            elif not cell:
                self._empty[column] += 1
            elif "," in cell and not self._decimal_comma:
                self._decimal_comma = not _GROUPED.fullmatch(cell)
                self._grouped.setdefault(column, (line, cell))
            if value.imag and not self._complex:
                self._check_room(5 * len(self._numbers), line)
                widened = np.frombuffer(self._numbers).astype(complex)
                self._numbers, self._complex = array("d", widened.tobytes()), True
            self._numbers.append(value.real)
            if self._complex:
                self._numbers.append(value.imag)

    def _check_room(self, numbers: int, line: int) -> None:
        if 8 * numbers > self._max_bytes:
            raise InputError(
                f"{self._path}, line {line}: so many cells are empty, or real among complex ones, "
                "that they would fill the memory; delete the empty columns, or save as .npz"
            )


def split(line: str, separator: str | None) -> list[str]:
    """The cells of a line. No separator stands for any run of spaces and tabs."""
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    line = line if separator else " ".join(line.split())
    try:
        cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    except csv.Error:  # A quotation mark that is never closed.
        return [line]
    return [cell.strip() for cell in cells]


def number(cell: str) -> complex | None:
    """The value of a cell, also as MATLAB and Fortran write it, or None if it is text."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        cell = cell.lower()
    if cell in _MISSING:
        return nan
    cell = re.sub(r" *([+-]) *", r"\1", cell) if " " in cell else cell
    cell = cell.replace(",", ".").replace("d", "e")
    try:
        if re.search(r"(\d\.?|nan|inf)[ij]\)?$", cell[-6:]):
            return complex(cell[:-2] + cell[-2:].replace("i", "j"))
        return float(cell)
    except ValueError:
        return None


def is_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number."""
    return bool(cell and (number(cell) is not None or _MISWRITTEN.fullmatch(cell)))


def _seconds(cell: str) -> float:
    """Since midnight."""
    if not (clock := _CLOCK.search(cell)):
        return nan
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
