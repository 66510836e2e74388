"""Tables of numbers in text, as people and spreadsheets save them, read a block at a time."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.files import MAX_TEXT_BYTES, open_text
from pingfield.io.formats.cells import BLOCK_CHARACTERS, Cells, is_numeric, split
from pingfield.io.formats.quantities import BARE_UNIT

# END_DATA closes a table of WHP-Exchange's.
_HAS_CONTENT = re.compile(r"""[\s,;|"']*(?!END_DATA)([^\s,;|"'#%!`]|#N/A|#[A-Z/0]+!)|""\s*$""")
_UNIT = re.compile(rf"[(\[].*[)\]]|{BARE_UNIT}|m?V|μ?Pa|dB|-|(?i:d(eci)?bars?|psu|degrees?_\w+)")
_NAME = re.compile(r"\w+( ?[(\[].*[)\]])?")
_DECIMAL = re.compile(r"[+-]?\d*[.,]\d")
_POINT_GROUPS = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})?)")
_MAX_TITLE_LINES = 1000
_SEPARATORS_ONLY = re.compile(r'[\s"]*[,;|][\s",;|]*|\t+\n?')
_WHOLE_CELLS = re.compile(r".*[^\s,;|](?=[\s;|])|.*(?=,)|.*")
_GLANCE = 4096  # The characters of a line that are enough to tell the layout.
_ROW, _OTHER, _BLANK, _EMPTY_CELLS = range(4)


@dataclass(frozen=True)
class Table:
    """`values` is (row, column), real or complex. Empty cells and columns of text are NaN.

    empty_lines: the first few lines that were left out but could be rows of empty cells. They hold
        only separators, or in a lone column nothing.
    empty_columns: the columns, from 1, that lie between others but were left out as empty.
    text_columns: the first word in each column of text.
    clocks: for those with times of day, as in "2024-05-01 12:00:00.25", seconds since midnight.
    remarks: the lines above the numbers, and the first comments among them.
    """

    names: tuple[str, ...]
    values: np.ndarray
    empty_lines: tuple[int, ...]
    empty_columns: tuple[int, ...]
    text_columns: Mapping[int, str]
    clocks: Mapping[int, np.ndarray]
    remarks: list[str]
    _kinds: np.ndarray = field(repr=False)
    _path: Path
    _separator: str | None
    _filled: np.ndarray

    @cached_property
    def lines(self) -> np.ndarray:
        """The number of the file's line that holds each row."""
        return np.flatnonzero(self._kinds == _ROW) + 1

    def words(self, column: int, rows: slice) -> np.ndarray:
        """The start of each cell in a column as text, for which the file is read again."""
        at = np.flatnonzero(self._filled)[column]
        with open_text(self._path) as file:
            lines = map(_plain, compress(file, self._kinds == _ROW))
            cells = (split(line, self._separator)[at : at + 1] for line in lines)
            return np.array(["".join(cell)[:40] for cell in cells])[rows]


def read_table(path: str | Path, max_bytes: int = MAX_TEXT_BYTES) -> Table:
    """Read a table, with or without a header, past any titles, comments and empty rows.

    Cells are separated by commas, semicolons, tabs, bars or spaces. Where the separator is not a
    comma, the decimal mark may be one.
    """
    with open_text(Path(path), max_bytes) as file:
        lines = [*map(_plain, file.readlines(BLOCK_CHARACTERS)), *map(_plain, islice(file, 2))]
        separator, first = _layout(path, lines)
        above, lines = [line.rstrip("\n") for line in lines[:first]], lines[first:]
        cells, kinds = Cells(path, separator, lines[0], first + 1), bytearray([_OTHER] * first)
        remarks = above.copy()
        while lines:
            _add(cells, lines, kinds, remarks)
            lines = file.readlines(BLOCK_CHARACTERS)
    values, filled, text = cells.finish()
    names = _header(above, separator, filled)
    # Empty rows right under a header could be the first samples.
    while names and first and not above[first - 1].strip(' \t",;|'):
        first -= 1
        kinds[first] = _EMPTY_CELLS if above[first].strip() else _BLANK
    kept = {column: int(filled[:column].sum()) for column in text}
    return Table(
        names,
        values if filled.all() else values[:, filled],
        _empty_lines(kinds, lone_column=filled.sum() == 1),
        tuple(np.flatnonzero(~np.trim_zeros(filled)) + filled.argmax() + 1),
        {kept[column]: word for column, word in text.items()},
        {kept[column]: np.frombuffer(seconds) for column, seconds in cells.clocks.items()},
        remarks,
        np.frombuffer(kinds, np.uint8),
        Path(path),
        separator,
        filled,
    )


def _plain(line: str) -> str:
    return line if line.isascii() else unicodedata.normalize("NFKC", line).replace("−", "-")


def _layout(path: str | Path, lines: list[str]) -> tuple[str | None, int]:
    """The separator, and the index of the first row of numbers, from the start of the file."""
    if any("\0" in line for line in lines):
        raise InputError(f"{path}: not text in UTF-8; save it as CSV UTF-8")
    lines = [
        _WHOLE_CELLS.findall(line, 0, _GLANCE)[0] if len(line) > _GLANCE else line.rstrip("\n")
        for line in lines
    ]
    kept = [index for index, line in enumerate(lines) if _HAS_CONTENT.match(line)]
    separator = _separator([lines[index] for index in kept[-20:]])
    rows = [split(lines[index], separator) for index in kept[:_MAX_TITLE_LINES]]
    if (first := _first_row(rows)) is None:
        raise InputError(f"{path}: holds no rows of numbers")
    for index, row in zip(kept, rows[: first + 1], strict=False):
        if lines[index].count('"') % 2 and any(map(is_numeric, row)):
            raise InputError(f"{path}, line {index + 1}: a line break inside a cell")
    if separator == ";":
        _check_points(path, rows[first:])
    _check_heading(path, lines, kept[first], separator)
    return separator, kept[first]


def _add(cells: Cells, lines: list[str], kinds: bytearray, remarks: list[str]) -> None:
    """Sort some lines into `cells` and `remarks`, and add the kind of each line to `kinds`."""
    if cells.add_plain(lines):
        kinds += bytes([_ROW]) * len(lines)
        return
    rows = {}
    for line in map(_plain, lines):
        if _HAS_CONTENT.match(line):
            kinds.append(_ROW)
            rows[len(kinds)] = line
        elif _SEPARATORS_ONLY.fullmatch(line):
            kinds.append(_EMPTY_CELLS)
        else:
            kinds.append(_OTHER if line.strip() else _BLANK)
            remarks += [line] * (kinds[-1] == _OTHER and len(remarks) < _MAX_TITLE_LINES)
    if rows and not cells.add_plain(list(rows.values())):
        for number, row in rows.items():
            cells.add(row, number)


def _empty_lines(kinds: bytearray, lone_column: bool) -> tuple[int, ...]:
    first, last = kinds.find(_ROW), kinds.rfind(_ROW)
    double_spaced = 2 * kinds.count(bytes([_ROW, _BLANK]), first, last) == last - first > 2
    wanted = [_EMPTY_CELLS, _BLANK] if lone_column and not double_spaced else [_EMPTY_CELLS]
    found = re.compile(b"[%s]" % bytes(wanted)).finditer(kinds, 0, last)
    return tuple(line.end() for line in islice(found, 100))


def _separator(rows: list[str]) -> str | None:
    """The separator that most rows hold; None stands for any run of spaces and tabs."""
    words = rows[-1].split() if rows else []
    spaced = len(words) > 1 and all(is_numeric(w) and w == w.strip(",") for w in words)
    has_empty_cells = any(re.search(r"^\t|\t\t|\t$", row) for row in rows)
    for mark in ";\t|,":
        if 2 * sum(mark in row for row in rows) > len(rows):
            return None if spaced and not has_empty_cells else mark
    return None


def _first_row(rows: list[list[str]]) -> int | None:
    """The first row from which on there are numbers wherever most later rows have them."""
    kinds = [{i for i, cell in enumerate(row) if is_numeric(cell)} for row in rows]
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
    if not first or len(split(lines[first], separator)) > 1:
        return
    above, heading = (line.strip(' "') for line in ["", *lines[:first]][-2:])
    second_name = _NAME.fullmatch(above) and _HAS_CONTENT.match(heading)
    if _DECIMAL.match(heading) or (second_name and not _UNIT.fullmatch(heading)):
        raise InputError(
            f"{path}, line {first}: {heading[:40]!r} is not a number. Write NaN for a missing "
            "value; if it is the column's name, put # before the title above it"
        )


def _check_points(path: str | Path, rows: list[list[str]]) -> None:
    """Semicolons go with a locale in which a column of 126 and 1.304 holds whole numbers."""
    if all(_POINT_GROUPS.fullmatch(cell) for row in rows for cell in row if is_numeric(cell)):
        for column in zip(*rows, strict=False):
            if len(kinds := {"." in cell: cell for cell in column if is_numeric(cell)}) == 2:
                raise InputError(
                    f"{path}: the point in {kinds[True]} could mark decimals or thousands; "
                    "save it with commas between cells, and no marks for thousands"
                )


def _header(above: list[str], separator: str | None, filled: np.ndarray) -> tuple[str, ...]:
    """The names in the nearest line above the numbers that has one for each column.

    A row of units under the names is joined to them, in brackets.
    """
    found: list[list[str]] = []
    for line in reversed(above[-_MAX_TITLE_LINES:]):
        line = line.lstrip("#%! ")
        cells = split(line if separator else re.sub(r" +(?=[(\[])", "", line), separator)
        if not separator and len(tabbed := split(line.strip(), "\t")) == len(filled) > 1:
            cells = tabbed  # Between tabs, a name may have several words.
        names = [cell for cell, used in zip(cells, filled, strict=False) if used]
        if len(names) == filled.sum() and any(re.search(r"\w|^-$", name) for name in names):
            if found:
                units = (unit.strip("()[]-") for unit in found[0])
                return tuple(f"{n} ({u})" if u else n for n, u in zip(names, units, strict=True))
            found.append(names)
            if not any(map(_UNIT.fullmatch, names)):
                break
        elif found:
            break
    return tuple(found[0]) if found else ()
