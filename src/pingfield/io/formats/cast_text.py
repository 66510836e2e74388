"""Casts in text: Sea-Bird `.cnv`, Sippican `.edf`, Kongsberg `.asvp`, and any table."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.files import read_lines
from pingfield.io.formats.cast_columns import BAD_FLAGS, Column, Log, quantity_named
from pingfield.io.formats.quantities import name_and_unit, split_label
from pingfield.io.formats.tables import read_table

Lines = Iterator[tuple[int, str]]

_MAX_HEADER_LINES = 20_000
_CNV_WIDTH = 11
_FLAGS = re.compile(r"flag|quality|(?<![a-z])q[acfv](?![a-z])", re.I)
_LATITUDE = re.compile(r"(?:\* NMEA )?Latitude\s*[=:]\s*(\d+) +(\d+(?:[.,]\d*)?) *[NS]")


def read_cnv(path: Path) -> Log:
    """Under `# name 0 = depSM: Depth [salt water, m]` and so on, fields of 11 characters."""
    lines = read_lines(path)
    header, _ = _header(path, lines, r"\*END\*", "the line *END*")
    pairs = (line[1:].partition("=") for line in header if line.startswith("#"))
    stated = {key.strip(): value.strip() for key, _, value in pairs}
    if stated.get("file_type", "ascii") != "ascii":
        raise InputError(f"{path}: a binary file; in SBE Data Processing, translate it to ASCII")
    names = [value.partition(":") for key, value in stated.items() if key.startswith("name ")]
    values, numbers = _rows(path, lines, len(names), _CNV_WIDTH)
    bad = np.isclose(values, _number(stated.get("bad_flag", "")) or -9.99e-29, 1e-6, 0)
    values[bad] = np.nan
    columns: list[Column] = []
    for (code, _, heading), column in zip(names, values.T, strict=True):
        if code == "flag":  # Loop Edit marks whole scans here.
            values[np.isnan(column)] = np.nan
        # Not the sensor or the method: "Pressure, Digiquartz [db]", "Depth [salt water, m]".
        name, unit = split_label(heading)
        found = Column(
            code, column, quantity_named(name.partition(",")[0]), unit and unit.rpartition(",")[2]
        )
        # The same quantity may follow from a second sensor, by another formula or in another unit.
        again = any(found.quantity == earlier.quantity for earlier in columns)
        columns.append(replace(found, quantity=None) if again else found)
    notes = _miscount(stated.get("nvalues", ""), len(values))
    return Log(columns, numbers, None, _latitude(header), True, notes)


def read_edf(path: Path) -> Log:
    """The columns are named on one line, between dashes, or each on a line `Field1 : name`."""
    lines = read_lines(path)
    header, first_row = _header(path, lines, r"[-+]?\d[-+\d.,\s]*$", "a row of numbers")
    fields = (re.match(r"Field\d+\s*:(.*)", line) for line in header)
    names = [found[1] for found in fields if found] or "".join(header[-1:]).split(" - ")
    values, numbers = _rows(path, chain([first_row], lines), len(names))
    columns = [Column.headed(name.strip(), v) for name, v in zip(names, values.T, strict=True)]
    assumed = (re.search(r"(?:assumed salinity|^Salinity)\s*:\s*([\d.,]+)", h) for h in header)
    notes = [
        f"the speeds written in it assume a salinity of {found[1]}" for found in assumed if found
    ]
    return Log(columns, numbers, None, _latitude(header), True, notes)


def read_asvp(path: Path) -> Log:
    """Depths and speeds, under `( SoundVelocity version id time latitude ... count )`."""
    lines = read_lines(path)
    _, (_, header) = _header(path, lines, r"\(\s*SoundVelocity", "the line ( SoundVelocity ... )")
    values, numbers = _rows(path, lines, 2)
    columns = [Column("depth", values[:, 0], "depth"), Column("speed", values[:, 1], "sound_speed")]
    notes = _miscount(header.strip("() \t").split()[-1], len(values))
    if values[-1, 0] == 12_000:
        notes.append("it ends at 12,000 m, so its deep part was added for an echo sounder")
    return Log(columns, numbers, notes=notes)


def read_cast_table(path: Path) -> Log:
    """Any table. Without a header, just two columns are taken for depth and sound speed."""
    table = read_table(path)
    if np.iscomplexobj(table.values):
        raise InputError(f"{path}: a cast cannot hold complex numbers")
    count = table.values.shape[1]
    names = table.names or (("depth", "sound speed") if count == 2 else ("",) * count)
    columns = [Column.headed(name, v) for name, v in zip(names, table.values.T, strict=True)]
    owners = {f"{name_and_unit(column.name)[0]}_qc": column for column in columns}
    owners |= {f"{split_label(column.name)[0].lower()}_qc": column for column in columns}
    for number, flags in enumerate(columns):
        if (owner := owners.get(name_and_unit(flags.name)[0])) and number not in table.text_columns:
            owner.values[np.isin(flags.values, BAD_FLAGS)] = np.nan
        elif _FLAGS.search(flags.name) and len(np.unique(table.words(number))) > 1:
            raise InputError(
                f"{path}: the flags under {flags.name[:60]!r} differ from row to row, and their "
                "meaning is not known. Delete the bad rows and that column; or, if 3, 4 and 9 mark "
                "the bad values of a column such as temp, call it temp_qc"
            )
    return Log(columns, table.lines, table.words)


def _header(path: Path, lines: Lines, end: str, what: str) -> tuple[list[str], tuple[int, str]]:
    """The lines above the first that matches `end`, less blank ones; and that line."""
    header: list[str] = []
    for number, line in islice(lines, _MAX_HEADER_LINES):
        if re.match(end, line := line.strip()):
            return header, (number, line)
        header += filter(None, [line])
    raise InputError(f"{path}: a {path.suffix} file must have {what}")


def _rows(path: Path, lines: Lines, count: int, width: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Values (row, column) and the line of each row. Fields of a fixed `width` may touch."""
    values, numbers = array("d"), array("i")
    for number, line in lines:
        if not (cells := line.replace(",", ".").split()):
            continue
        if len(cells) < count and len(line.rstrip()) == count * width:
            cells = [line[start : start + width] for start in range(0, count * width, width)]
        try:
            values.extend(map(float, cells))
        except ValueError:
            cells = []
        if not cells or len(cells) != count:
            raise InputError(
                f"{path}, line {number}: expected the {count} numbers that the header names, "
                f"but found {line.strip()[:60]!r}"
            )
        numbers.append(number)
    if not numbers:
        raise InputError(f"{path}: holds no rows of numbers")
    return np.asarray(values).reshape(-1, count), np.asarray(numbers)


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _miscount(stated: str, rows: int) -> list[str]:
    wrong = stated.isdecimal() and _number(stated) != rows
    return [f"it has {rows} rows, where its header states {stated}"] if wrong else []


def _latitude(header: list[str]) -> float | None:
    """Without its sign, which gravity does not depend on."""
    for found in filter(None, map(_LATITUDE.match, header)):
        return float(found[1]) + float(found[2].replace(",", ".")) / 60
    return None
