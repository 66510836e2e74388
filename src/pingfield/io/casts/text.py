"""Casts in text: Sea-Bird `.cnv`, Sippican `.edf`, Kongsberg `.asvp`, and any table."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.casts.columns import Log, quantity_of
from pingfield.io.files import read_lines
from pingfield.io.formats.cells import number
from pingfield.io.formats.labelled import in_memory
from pingfield.io.formats.quantities import name_and_unit, split_label
from pingfield.io.formats.tables import read_table

Lines = Iterator[tuple[int, str]]

_MAX_HEADER_LINES = 20_000
_CNV_WIDTH = 11
# Degrees, or degrees and minutes. Gravity does not depend on the hemisphere.
_LATITUDE = re.compile(
    r"(?:\* NMEA )?Latitude\s*[=:]\s*-?(\d+(?:\.\d+)?)(?: +(\d+(?:[.,]\d*)?) *[NS]|[\s,;]*$)", re.I
)


def read_cnv(path: Path) -> Log:
    """Under `# name 0 = depSM: Depth [salt water, m]` and so on, fields of 11 characters."""
    header = _header(lines := read_lines(path), r"\*END\*", "the line *END*")
    pairs = (line[1:].partition("=") for line in header if line.startswith("#"))
    stated = {key.strip(): value.strip() for key, _, value in pairs}
    if stated.get("file_type", "ascii") != "ascii":
        raise InputError("a binary file; in SBE Data Processing, translate it to ASCII")
    names = [value.partition(":") for key, value in stated.items() if key.startswith("name ")]
    log = _rows(path, lines, header, [code for code, *_ in names], stated.get("nvalues"))
    bad_flag, seen = number(stated.get("bad_flag", "-9.99e-29")) or -9.99e-29, set()
    scans = (np.isclose(c[:], bad_flag, 1e-6, 0) for c in log.columns if c.name == "flag")
    bad_scans = next(scans, False)  # Loop Edit marks whole scans there.
    for at, (code, _, heading) in enumerate(names):
        values = log.columns[at][:]
        values[np.isclose(values, bad_flag, 1e-6, 0) | bad_scans] = 0 if code == "flag" else np.nan
        # A sensor or a method may follow, as in "Pressure, Digiquartz [db]".
        described, unit = split_label(heading)
        name = re.sub("^pressure", "sea_pressure", name_and_unit(described.partition(",")[0])[0])
        attrs = {"standard_name": name, "units": unit and unit.rpartition(",")[2]}
        log.columns[at] = replace(log.columns[at], attrs=attrs)
        # Not a difference between sensors, the ship's NMEA depth, or a quantity's second column.
        if re.search("diff|nmea", described, re.I) or quantity_of(log.columns[at]) in seen:
            attrs["standard_name"] = "other"
        seen.add(quantity_of(log.columns[at]))
    return log


def read_edf(path: Path) -> Log:
    """The columns are named on one line, between dashes, or each on a line `Field1 : name`."""
    last = r"// *Data$|(?!//)(.* - )?Depth \(\w+\) +- "
    header = _header(lines := read_lines(path), last, "the line '// Data', or 'Depth (m) - ...'")
    fields = (re.match(r"Field\d+\s*:(.*)", line) for line in header)
    log = _rows(path, lines, header, [f[1] for f in fields if f] or header[-1].split(" - "))
    for line in header:
        if found := re.search(r"(?:assumed salinity|^Salinity)\s*:\s*([\d.,]+)", line):
            log.notes.append(f"the speeds written in it assume a salinity of {found[1]}")
    return log


def read_asvp(path: Path) -> Log:
    """Depths and speeds, under `( SoundVelocity version id time latitude ... count )`."""
    header = _header(lines := read_lines(path), r"\(\s*SoundVelocity", "the line ( SoundVelocity")
    log = _rows(path, lines, header, ["depth", "speed"], header[-1].strip("() \t").split()[-1])
    if log.columns[0][-1] == 12_000:
        log.notes.append("it ends at 12,000 m, so its deep part was added for an echo sounder")
    return replace(log, in_time_order=False)


def read_any_table(path: Path) -> Log:
    """WHP-Exchange's too. Without a header, just two columns are taken for depth and speed."""
    table = read_table(path)
    if np.iscomplexobj(table.values):
        raise InputError("a cast cannot hold complex numbers")
    count = table.values.shape[1]
    names = table.names or (("depth", "sound speed") if count == 2 else ("",) * count)
    columns = [in_memory(path, *column) for column in zip(names, table.values.T, strict=True)]
    for at in table.text_columns:
        columns[at] = replace(columns[at], dtype=np.dtype(str), fetch=partial(table.words, at))
    return Log(columns, lambda: table.lines, _latitude(table.remarks))


def _header(lines: Lines, last: str, what: str) -> list[str]:
    """The lines down to the first that matches `last`."""
    header = []
    for _, line in islice(lines, _MAX_HEADER_LINES):
        header.append(line.strip())
        if re.match(last, header[-1]):
            return header
    raise InputError(f"such a file must have {what}")


def _rows(
    path: Path, lines: Lines, header: list[str], names: list[str], stated: str | None = None
) -> Log:
    """A field that is no number, as a probe's hexadecimal frame, is NaN. Sea-Bird's may touch."""
    values, numbers, count = array("d"), array("i"), len(names)
    for at, line in lines:
        if not (cells := line.split()):
            continue
        if len(cells) < count and len(line.rstrip()) == count * _CNV_WIDTH:
            cells = re.findall("." * _CNV_WIDTH, line)[:count]
        if len(cells) != count:
            raise InputError(
                f"line {at}: expected the {count} numbers that the header names, but found "
                f"{line.strip()[:60]!r}"
            )
        values.extend(value if isinstance(value, float) else np.nan for value in map(number, cells))
        numbers.append(at)
    if not numbers:
        raise InputError("holds no rows of numbers")
    by_column = zip(names, np.asarray(values).reshape(-1, count).T, strict=True)
    columns = [in_memory(path, name.strip(), column) for name, column in by_column]
    wrong = stated and stated.isdecimal() and float(stated) != len(numbers)
    notes = [f"it has {len(numbers)} rows, where its header states {stated}"] if wrong else []
    return Log(columns, partial(np.asarray, numbers), _latitude(header), True, notes)


def _latitude(header: list[str]) -> float | None:
    for found in filter(None, (_LATITUDE.match(line.replace('"', "")) for line in header)):
        return float(found[1]) + float((found[2] or "0").replace(",", ".")) / 60
    return None
