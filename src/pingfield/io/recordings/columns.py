"""The samples in a table, from a text file or from pandas, as labelled arrays."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pingfield.errors import InputError, listed, option
from pingfield.io.formats.labelled import Array, in_memory, numeric, unreadable
from pingfield.io.formats.tables import Table, read_table
from pingfield.io.names import NAMES, complex_pair
from pingfield.io.recordings.metadata import describes, power_of

_WITH_UNIT = re.compile(r"[+-]?[\d.,]*\d ?[^\W\d]{1,7}")
_SERIAL = re.compile(r"[\W_]|\d|(?<![a-z])[a-z]$")
# A name that would move the echoes, and a number that is not 0, a date or a time of day.
_STATED = re.compile(
    "(?<![a-z])({start}|{shift}|{sound_speed})".format_map(NAMES)
    .replace("(.*_)?", "")
    .replace("_", "[_ ]")
    + r"(_\w+| ?[(\[].{,20}?[)\]])?\W+(?!\d+([:/-]|\.\d+\.)\d)[0.,]*[1-9]",
    re.I,
)
_TURN = "if these are times, turn the table so that they are a column named time_s"
_DAY_S = 86_400
_FEWEST_TIMES = 9  # Fewer samples could rise by chance.


def from_text(path: str, variable: str | None) -> dict[str, Array]:
    """The arrays in a text file. `variable` is the column that will be picked, if any."""
    table, stated = read_table(path), {}
    for found in _STATED.finditer(" and ".join(table.remarks)):
        name = found[1].lower().replace(" ", "_")
        why = "is in a title or a comment, which is not read; delete it, or make it a column"
        stated[name] = unreadable(path, name, (), why)
    return stated | _in_table(path, table, variable)


def _in_table(path: str, table: Table, variable: str | None) -> dict[str, Array]:
    values, skipped = table.values, 0
    top = (
        values[0, np.isnan(values[0, :1]).sum() :]
        if len(values) > 1 and not table.names
        else values[:0]
    )
    if _counts(top):
        if values.shape[1] < 4 and not (values[1:100].real % 1 > 0).any():
            raise InputError(
                f"line {table.lines[0]}: this row could number the columns or hold "
                "samples; give the columns a row of names"
            )
        values, skipped = values[1:], 1  # Numbered columns, as pandas writes them.
    elif _rises(top):
        raise InputError(f"line {table.lines[0]}: this row only rises; {_TURN}")
    text = list(table.text_columns)
    for column, word in table.text_columns.items():
        if _WITH_UNIT.fullmatch(word) and not (variable and column):
            raise InputError(f"{word[:40]!r} is not a number; put its unit in the header")
    if len(values) <= values.shape[1]:
        _check_no_column_is_lost(table)
    if not table.names and len(values) <= values.shape[1]:
        values = np.delete(values, text, axis=1) if text else values
        return {"table": in_memory(path, "table", values[:, int(_counts(values[:, 0])) :])}
    kept = [column for column in range(values.shape[1]) if column not in text]
    labels = [table.names[column] if table.names else "" for column in kept]
    arrays = _arrays(path, labels, [values[:, column] for column in kept], variable)
    clocks = [n for n, clock in table.clocks.items() if clock[skipped] != clock[-1]]
    if clocks and len(values) > len(kept) and not any(map(_places_samples, arrays.values())):
        seconds = table.clocks[clocks[0]][skipped:]
        for midnight in np.flatnonzero(np.diff(seconds) < -0.9 * _DAY_S)[:1]:
            seconds[midnight + 1 :] += _DAY_S
        columns = [seconds, *(values[:, column] for column in kept)]
        elapsed = table.text_columns[clocks[0]].startswith("0 days")  # As pandas writes durations.
        arrays = _arrays(
            path, ["time_s" if elapsed else "time (s since 00:00)", *labels], columns, variable
        )
    timed = [key for key, array in arrays.items() if _places_samples(array)]
    if table.empty_lines and not timed and len(values) > len(kept):
        raise InputError(
            f"line {table.empty_lines[0]}: an empty row could be a missing sample or "
            "nothing; write NaN in it, or delete it"
        )
    for key in timed:
        lines = {"lines": lambda: table.lines[skipped:]}
        arrays[key] = replace(arrays[key], attrs={**arrays[key].attrs, **lines})
    return arrays


def from_pandas(table: Any, name: str, variable: str | None) -> dict[str, Array]:
    """The arrays in a DataFrame or Series. An index of times counts as a column."""
    table = table.to_frame() if table.ndim == 1 else table
    labels = [label if isinstance(label, str) else "" for label in table.columns]
    if table.columns.dtype.kind in "fmM":
        raise InputError(f"its header holds numbers; {_TURN}")
    index = in_memory(name, str(table.index.name), _plain(table.index))
    timed = describes(index) or index.dtype.kind in "fmM"
    if not (timed or any(labels) or len(labels) == 1):
        return numeric([in_memory(name, "table", table.to_numpy())])
    columns = [_plain(column) for _, column in table.items()]
    # Without a column of times, numbered rows show where some were dropped.
    numbered = index.dtype.kind == "i" and len(table) > len(labels) and 1 in np.diff(index[:9])
    has_times = any(map(_places_samples, map(partial(in_memory, name), labels, columns)))
    if timed or (numbered and not has_times):
        labels.insert(0, index.name if describes(index) else "time")
        columns.insert(0, index[:])
    return _arrays(name, labels, columns, variable)


def _check_no_column_is_lost(table: Table) -> None:
    """Where rows are pings, to leave out a column between others would shift the later samples."""
    numbers = np.ones(table.values.shape[1], bool)
    numbers[list(table.text_columns)] = False
    among_numbers = np.flatnonzero(~np.trim_zeros(numbers)) + numbers.argmax() + 1
    for column in (*table.empty_columns, *among_numbers):
        raise InputError(
            f"column {column} holds no number, and could be a missing sample or nothing; "
            "write NaN in it, or delete it"
        )


def _plain(column: Any) -> np.ndarray:
    """Without time zones, and with NaN for pandas' own missing value."""
    if column.dtype.kind in "mM":
        return column.to_numpy(f"{column.dtype.kind}8[ns]")
    if column.dtype.kind in "iuf" and column.hasnans:
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def _arrays(
    path: str, labels: Sequence[str], columns: Sequence[np.ndarray], variable: str | None
) -> dict[str, Array]:
    """Under a header or beside a column of times, a column is a ping. Otherwise a row is."""
    about: dict[str, Array] = {}
    pings: list[Array] = []
    upright = len(columns) > 0 and len(columns[0]) > len(columns)
    for number, (label, values) in enumerate(zip(labels, columns, strict=True)):
        if values.dtype.kind not in "iufcmM" or (label and upright and np.isnan(values).all()):
            continue
        if values.dtype.kind == "c" and not values.imag.any():
            values = values.real
        column = in_memory(path, label, values, ("sample",))
        may_be_axis = len(columns) > 1 and ((label and upright) or not number)
        if describes(column):
            about |= numeric([column])
        elif values.dtype.kind in "mM":
            about |= numeric([replace(column, name="time")])
        elif may_be_axis and _counts(values):
            continue
        elif column.stem == "ping" and _rises(values):
            raise InputError("its pings lie end to end; give each a column of its own")
        elif may_be_axis and upright and _rises(values) and not variable:
            if label and np.median(np.diff(values[:99])) != 1:  # Else it numbers the samples.
                raise InputError(
                    f"the column {label!r} only rises, so it is no ping. If it holds "
                    f"times, call it time_s; otherwise pick the samples with {option('variable')}"
                )
            about.setdefault("time", replace(column, name="time"))
        else:
            pings.append(column)
    names = [ping.name for ping in pings]
    if variable or complex_pair(names) or not pings:
        return about | {ping.name: ping for ping in pings if ping.name}
    if len({_SERIAL.sub("", name.lower()) for name in names if name}) > 1:
        raise InputError(
            f"pick one of {listed(names)} with {option('variable')}. If they are "
            "all pings, name them alike, as in ping1, ping2"
        )
    numbers = [int("0" + re.sub(r"\D", "", name)) for name in names]
    if sorted(numbers) == [*range(min(numbers), min(numbers) + len(names))]:
        pings = [pings[at] for at in np.argsort(numbers)]
    by_column = any(map(_places_samples, about.values())) or (upright and any(labels))
    name = names[0] if power_of(pings[0]) else "table"
    return about | {name: _side_by_side(path, name, pings, by_column)}


def _side_by_side(path: str, name: str, columns: list[Array], by_column: bool) -> Array:
    """As (row, column), as a rule without a copy of the whole."""

    def fetch(key: tuple[Any, Any]) -> np.ndarray:
        rows, chosen = key
        if isinstance(chosen, slice):
            return np.stack([column[rows] for column in columns[chosen]], axis=-1, dtype=dtype)
        return columns[chosen][rows].astype(dtype)

    dtype = np.result_type(*{column.dtype for column in columns})
    dims = ("sample", "ping") if by_column else ()
    if len(columns) > columns[0].size:  # Too many to gather anew for each slice.
        return in_memory(path, name, fetch(np.s_[:, :]), dims)
    return Array(path, name, (columns[0].size, len(columns)), dtype, fetch, dims)


def _places_samples(array: Array) -> bool:
    return array.means("time", "range")


def _counts(values: np.ndarray) -> bool:
    starts = len(values) > 1 and values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1
    return starts and bool((np.diff(values) == 1).all())


def _rises(values: np.ndarray) -> bool:
    if len(values) < _FEWEST_TIMES or values.dtype.kind == "c":
        return False
    return bool(values[-1] > values[0] and not (values[1:] < values[:-1]).any())
