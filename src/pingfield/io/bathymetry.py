"""The seabed's depth against range, from a table or from the Acoustics Toolbox's `.bty` file."""

import re
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.fortran import Records
from pingfield.io.formats.quantities import convert, name_and_unit
from pingfield.io.formats.tables import read_table
from pingfield.ocean.environment import MAX_PROFILE_POINTS, Bathymetry

MAX_BYTES = 16 * 2**20
_HEADINGS = {"range": "r|x|.*(range|dist).*", "depth": "z|h|.*(depth|bathy).*"}


def read_bathymetry(path: str | Path) -> Bathymetry:
    """A `.bty` file, or any other as a table of range and depth. Negative ranges are cut off."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file of bathymetry")
    ranges, depths = _bty(path) if path.suffix.lower() == ".bty" else _table(path)
    if depths.min() < 0:
        raise InputError(
            f"{path}: a depth is {depths.min():g} m; depths are positive downwards, and land is 0"
        )
    if ranges[0] < 0 < ranges[-1] and (np.diff(ranges) >= 0).all():
        depths = np.r_[np.interp(0, ranges, depths), depths[ranges > 0]]
        ranges = np.r_[0, ranges[ranges > 0]]
    return Bathymetry.parse({"range_m": ranges, "depth_m": depths}, str(path))


def _bty(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Option C only smooths the normals that reflect BELLHOP's rays, so its depths are as for L."""
    records = Records(path, MAX_BYTES)
    kind = records.words("the interpolation, such as 'L'", 1)[0].upper()
    if kind in ("LL", "CL"):
        raise records.error("a seabed whose properties change with range is not supported")
    if kind not in ("L", "C", "LS", "CS"):
        raise records.expected("the interpolation of a two-dimensional bathymetry, 'L' or 'C'")
    count = records.count("points", MAX_PROFILE_POINTS)
    points = []
    for _ in range(count):
        points.append(records.numbers("a range in km and a depth in m", [None, None]))
        if re.match(r"\S*\d,\d+\s+[-+]?\d|[^\s,]+\s+\d+,\d", records.text):
            raise records.error("write numbers with a decimal point, not a comma")
    if any(records.has_two_numbers() for _ in records):
        raise records.error(f"there are more points than the {count} that the file states")
    ranges_km, depths_m = np.transpose(points)
    return 1000 * ranges_km, depths_m


def _table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The columns by their headings and units; without headings, range and depth in metres."""
    table = read_table(path, MAX_BYTES)
    if not table.names and table.values.shape[1] != 2:
        raise InputError(f"{path}: give two columns, or the headings range and depth")
    labels, columns = [name_and_unit(label) for label in table.names or _HEADINGS], []
    for quantity, heading in _HEADINGS.items():
        found = [n for n, (name, _) in enumerate(labels) if re.fullmatch(heading, name)]
        if len(found) != 1:
            raise InputError(
                f"{path}: one column must be headed {quantity}; these are {', '.join(table.names)}"
            )
        values = table.values[:, found[0]]
        if (bad := ~np.isfinite(values) | np.iscomplex(values)).any():
            line = table.lines[bad.argmax()]
            raise InputError(f"{path}, line {line}: the {quantity} is not a number")
        columns.append(convert(values.real, labels[found[0]][1], "m", f"{path}: {quantity}"))
    return columns[0], columns[1]
