"""Sound-speed casts in CSV files."""

import re
from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.tables import Table, read_table
from pingfield.ocean.environment import Water

MAX_BYTES = 16 * 2**20
SPEEDS_M_S = (1300, 1800)
"""Wider than any natural water, and narrow enough to catch other units and fill values."""

_DEPTH = re.compile(r"dep|^z(?![a-z])", re.IGNORECASE)
_SOUND = re.compile(r"sound|svel|^(c|cp|svp?|sv[cdw]m|ssp?|sos)(?![a-z])", re.IGNORECASE)
_SPEED = re.compile(r"speed|(?<![a-z])vel|celerity", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"(?<![a-z])(ft|feet|f(ath)?o?ms?|km|cm|yd|d?bar|db)(?![a-z])", re.I)


def read_cast(path: str | Path) -> Water:
    """The water column in a table of depths (m) and sound speeds (m/s).

    The header names the two columns among any others; without a header there must be just these
    two. Rows may come in any order. Speeds at one depth are averaged, and gaps are skipped.
    """
    table = read_table(path, MAX_BYTES)
    pairs = table.values[:, _columns(table, path)]
    if np.iscomplexobj(pairs):
        raise InputError(f"{path}: a cast cannot hold complex numbers")
    rows = np.flatnonzero(~np.isnan(pairs).any(1))
    if not len(rows):
        raise InputError(f"{path}: no row has both a depth and a sound speed")
    depths, speeds = pairs[rows].T
    for bad in np.flatnonzero((depths < 0) | (speeds < SPEEDS_M_S[0]) | (speeds > SPEEDS_M_S[1])):
        raise InputError(
            f"{path}, line {table.line(rows[bad])}: expected a depth below the surface in m and a "
            f"sound speed in m/s, but found {depths[bad]:g} and {speeds[bad]:g}"
        )
    depths, which, counts = np.unique(depths, return_inverse=True, return_counts=True)
    means = np.bincount(which, speeds) / counts
    return Water.parse({"depth_m": depths, "sound_speed_m_s": means}, str(path))


def _columns(table: Table, path: str | Path) -> list[int]:
    if not table.names and table.values.shape[1] == 2:
        return [0, 1]
    depths, speeds, sounds = (
        [column for column, name in enumerate(table.names) if pattern.search(name)]
        for pattern in (_DEPTH, _SPEED, _SOUND)
    )
    speeds = sounds or speeds
    if len(depths) != 1 or len(speeds) != 1:
        raise InputError(
            f"{path}: expected one column named depth_m and one named sound_speed_m_s, but found "
            f"{', '.join(table.names)[:200] or 'no header'}"
        )
    for name in table.names[depths[0]], table.names[speeds[0]]:
        if _OTHER_UNIT.search(name):
            raise InputError(f"{path}: convert the column {name!r} to m or m/s")
    return depths + speeds
