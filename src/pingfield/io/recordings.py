"""Active-sonar recordings and replicas, from any supported file, as (ping, sample)."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.audio import AUDIO_SUFFIXES, open_audio
from pingfield.io.formats.containers import ARRAY_SUFFIXES, Array, in_memory, open_arrays, pick
from pingfield.io.formats.tables import Table, read_table

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_SAMPLES = 10**11

_RATE = re.compile(r"(.*\.)?(f_?s|sampl(e|ing)_?(rate|freq|frequency))(_hz)?", re.I)
_TIME = re.compile(
    r"(.*\.)?(t|times?|seconds)"
    r"([ _]?[(\[](?P<bracketed>.*?)[)\]].*|[ _](?P<unit>[muμ]?s|sec|seconds)( .*)?)?",
    re.I,
)
_REPLICA = re.compile(r"(.*\.)?(replica|pulse)", re.I)
_REAL = re.compile(r"(.*[\W_])?(real|re|r|i|in_?phase)([\W_].*)?", re.I)
_IMAGINARY = re.compile(r"(.*[\W_])?(imag|imaginary|im|i|q|quadrature)([\W_].*)?", re.I)
_SECONDS = {"s": 1, "sec": 1, "second": 1, "seconds": 1, "ms": 1e-3, "milliseconds": 1e-3}
_SECONDS |= {"us": 1e-6, "μs": 1e-6, "microseconds": 1e-6}


@dataclass(frozen=True)
class Recording:
    """Samples (ping, sample), read on demand as `recording[pings, samples]` with two slices.

    parts: the array, or its real and imaginary parts. Axes of length one are ignored.
    fixed: an axis, and the index on it of each part.
    """

    name: str
    parts: tuple[Array, ...]
    sample_rate_hz: float | None = None
    transposed: bool = False
    fixed: tuple[int, tuple[int, ...]] | None = None

    @property
    def axes(self) -> list[int]:
        """The axes of the file's array that hold pings, if any does, and samples."""
        taken = self.fixed[0] if self.fixed else None
        return [i for i, size in enumerate(self.parts[0].shape) if size != 1 and i != taken]

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = tuple(self.parts[0].shape[axis] for axis in self.axes)
        return (1, *sizes) if len(sizes) == 1 else sizes[:: -1 if self.transposed else 1]

    @property
    def real(self) -> bool:
        return len(self.parts) == 1 and self.parts[0].dtype.kind != "c"

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        transposed = self.transposed and len(self.axes) == 2
        wanted = dict(zip(self.axes[::-1], key if transposed else key[::-1], strict=False))
        blocks = []
        for number, part in enumerate(self.parts):
            fixed = {self.fixed[0]: self.fixed[1][number]} if self.fixed else {}
            blocks.append(part[tuple((wanted | fixed).get(axis, 0) for axis in range(part.ndim))])
        block = blocks[0] if len(blocks) == 1 else blocks[0] + 1j * blocks[1]
        return block.T if transposed else np.atleast_2d(block)


@dataclass(frozen=True)
class Pings:
    """One long row of samples, cut into pings every `interval` samples, which need not be whole."""

    row: Recording
    interval: float

    @property
    def shape(self) -> tuple[int, int]:
        return -int((1 - self.row.shape[1]) // self.interval), int(self.interval)

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        pings, samples = (range(size)[part] for size, part in zip(self.shape, key, strict=True))
        starts = np.round(np.array(pings) * self.interval).astype(int) + samples.start
        span = self.row[:, starts[0] : starts[-1] + len(samples)][0]
        block = np.full((len(pings), len(samples)), np.nan, np.result_type(span, float))
        for ping, start in zip(block, starts - starts[0], strict=True):
            present = span[start : start + len(samples)]
            ping[: len(present)] = present
        return block


@contextmanager
def open_recording(
    source: Any,
    variable: str | None = None,
    *,
    iq: bool = False,
    channel: int | None = None,
    transpose: bool = False,
    role: str = "recording",
) -> Iterator[Recording]:
    """Open a file, or wrap an array. In two dimensions a row, or a sound's channel, is a ping.

    variable: the array or column to read; "a,b" names a real and an imaginary part.
    iq: the axis of length two holds the real and imaginary parts.
    channel: the one row to read, counted from 0.
    transpose: a column is a ping.
    role: "recording" or "replica", which decides between the arrays of a file that holds both.
    """
    with ExitStack() as stack:
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        suffix = Path(name or "").suffix.lower()
        if variable and suffix not in ARRAY_SUFFIXES + TEXT_SUFFIXES:
            raise InputError(f"{name or role}: has no named variables, such as {variable!r}")
        if name is None:
            recording = _from_memory(source, role)
        elif suffix in AUDIO_SUFFIXES:
            sound = stack.enter_context(open_audio(name))
            recording = Recording(name, (sound,), sound.attrs["sample_rate_hz"])
        elif suffix in ARRAY_SUFFIXES:
            recording = _from_arrays(name, stack.enter_context(open_arrays(name)), variable, role)
        elif suffix in TEXT_SUFFIXES:
            recording = _from_table(name, variable)
        else:
            known = ", ".join(AUDIO_SUFFIXES + ARRAY_SUFFIXES + TEXT_SUFFIXES)
            raise InputError(f"{name}: the name of a {role} must end in one of {known}")
        yield _arranged(recording, iq, channel, transpose)


def _arranged(recording: Recording, iq: bool, channel: int | None, transpose: bool) -> Recording:
    name, array, axes = recording.name, recording.parts[0], recording.axes
    if array.size < 2:
        raise InputError(f"{name}: holds no series of numbers")
    if array.size > MAX_SAMPLES:
        raise InputError(
            f"{name}: {array.size:.3g} samples are more than the limit, {MAX_SAMPLES:.0e}"
        )
    if iq:
        pairs = [axis for axis in axes if array.shape[axis] == 2]
        if not (recording.real and pairs and len(axes) > 1 and channel is None):
            raise InputError(f"{name}: --iq needs two channels of real numbers, and no --channel")
        recording = replace(recording, parts=(array, array), fixed=(pairs[-1], (0, 1)))
    elif channel is not None and (channel or len(axes) > 1):
        axis = axes[-1 if transpose or recording.transposed else 0]
        count = array.shape[axis] if len(axes) > 1 else 1
        if channel >= count:
            raise InputError(f"{name}: no channel {channel}; they count from 0 to {count - 1}")
        recording = replace(recording, fixed=(axis, (channel,) * len(recording.parts)))
    if len(recording.axes) > 2:
        raise InputError(
            f"{name}: has the shape {array.shape}, not (ping, sample); pick one index of the "
            "first axis with --channel"
        )
    return replace(recording, transposed=recording.transposed or transpose)


def _from_memory(source: Any, role: str) -> Recording:
    try:
        values = np.asanyarray(source)
    except ValueError:
        raise InputError(f"the pings of a {role} must be equally long; pad them with NaN") from None
    if values.dtype.kind not in "iufc":
        raise InputError(f"a {role} must be a file's name or an array of numbers")
    if np.ma.is_masked(values):
        values = np.where(np.ma.getmaskarray(values), np.nan, values)
    dims = tuple(map(str, getattr(source, "dims", ())))
    return Recording(role, (in_memory(role, role, values),), transposed=_time_is_first(dims))


def _from_arrays(
    name: str, arrays: Mapping[str, Array], variable: str | None, role: str
) -> Recording:
    parts = _choose(name, arrays, variable, role)
    rates = [a.read().item() for key, a in arrays.items() if _RATE.fullmatch(key) and a.size == 1]
    rates += [value for key, value in parts[0].attrs.items() if _RATE.fullmatch(key)]
    rates = [rate for rate in rates if np.isscalar(rate) and np.asarray(rate).dtype.kind in "iuf"]
    rate_hz = float(rates[0]) if len(set(rates)) == 1 else None
    recording = Recording(name, parts, rate_hz, _time_is_first(parts[0].dims))
    for key, array in arrays.items():
        if (time := _TIME.fullmatch(key)) and not rates and recording.shape[-1:] == (array.size,):
            unit = str(array.attrs.get("units", _unit(time))).partition(" ")[0]
            start = Recording(name, (array,))[:, : 2**16][0]
            recording = replace(recording, sample_rate_hz=_rate_hz(start, unit))
    return recording


def _choose(
    name: str, arrays: Mapping[str, Array], variable: str | None, role: str
) -> tuple[Array, ...]:
    """The array, or its real and imaginary parts, that was named or that alone can be meant."""
    if variable:
        keys = variable.split(",", 1)
    else:
        keys = [
            key
            for key, array in arrays.items()
            if array.size > 1 and not _TIME.fullmatch(key) and array.dims != (key,)
        ]
        keys = [k for k in keys if bool(_REPLICA.fullmatch(k)) == (role == "replica")] or keys
        keys = _complex_pair(keys) or keys
        if not keys:
            raise InputError(f"{name}: holds no array of numbers")
        if len(keys) > 1 and not _complex_pair(keys):
            option = "--replica-variable" if role == "replica" else "--variable"
            raise InputError(f"{name}: pick one of {', '.join(keys[:20])} with {option}")
    parts = tuple(pick(arrays, key.strip(), name) for key in keys)
    if len(parts) == 2 and (
        parts[0].shape != parts[1].shape or "c" in (p.dtype.kind for p in parts)
    ):
        raise InputError(f"{name}: {' and '.join(keys)} must be real arrays of one shape")
    return parts


def _from_table(name: str, variable: str | None) -> Recording:
    """Under a header or beside a column of times, a column is a ping. Otherwise a row is."""
    table = read_table(name)
    values, names = table.values, list(table.names)
    if not names and len(values) > 1 and _counts(values[0, np.isnan(values[0, :1]).sum() :]):
        values = values[1:]  # Numbered columns, as pandas writes them.
    timed, rate_hz = _times(name, table, values)
    labels = names or [""] * values.shape[1]
    keep = [
        column
        for column, label in enumerate(labels)
        if column != timed
        and not (len(labels) > 1 and (label or not column) and _counts(values[:, column]))
        and not (label and np.isnan(values[:, column]).all())
    ]
    upright = len(values) > len(keep)
    if upright and timed is None and table.empty_lines:
        raise InputError(
            f"{name}, line {table.empty_lines[0]}: an empty row could be a missing sample or "
            "nothing; write NaN in it, or delete it"
        )
    if variable or _complex_pair([labels[column] for column in keep]):
        columns = {labels[i]: in_memory(name, labels[i], values[:, i]) for i in keep if labels[i]}
        return Recording(name, _choose(name, columns, variable, "recording"), rate_hz)
    by_column = timed is not None or (bool(names) and upright)
    return Recording(name, (in_memory(name, "table", values[:, keep]),), rate_hz, by_column)


def _times(name: str, table: Table, values: np.ndarray) -> tuple[int | None, float | None]:
    """The column of times, if there is one, and the sample rate if they are exact enough."""
    for column, label in enumerate(table.names):
        if time := _TIME.fullmatch(label):
            rate_hz = _rate_hz(values[:, column], _unit(time))
            steps = np.diff(values[:, column].real)
            if rate_hz is None and len(steps) and np.median(steps) > 0:
                for row in np.flatnonzero((steps > 1.5 * np.median(steps)) | (steps < 0))[:1]:
                    raise InputError(
                        f"{name}, line {table.line(row + 1)}: the time jumps; samples must be "
                        "evenly spaced, with NaN for those that are missing"
                    )
            return column, rate_hz
    if not table.names and len(values) > 8 and values.shape[1] > 1 and not _counts(values[:, 0]):
        rate_hz = _rate_hz(values[:, 0], "s")
        return 0 if rate_hz else None, rate_hz
    return None, None


def _complex_pair(names: Sequence[str]) -> list[str]:
    """Two names such as "Q" and "I", with the real part first; otherwise none."""
    for pair in (list(names), list(names)[::-1]):
        if len(pair) == 2 and _REAL.fullmatch(pair[0]) and _IMAGINARY.fullmatch(pair[1]):
            return pair
    return []


def _time_is_first(dims: Sequence[str]) -> bool:
    if len(dims) < 2:
        return False
    return bool(
        re.search("ping|beam|channel", dims[-1], re.I) or re.search("sample", dims[0], re.I)
    )


def _unit(time: re.Match[str]) -> str:
    return time["bracketed"] or time["unit"] or "s"


def _counts(values: np.ndarray) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _rate_hz(times: np.ndarray, unit: str) -> float | None:
    """The rate of times that are evenly spaced, apart from rounding."""
    times = times.real.astype(float)
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    even = 0 < step < np.inf and np.all(
        abs(times - times[0] - step * np.arange(len(times))) < step / 2
    )
    return 1 / (step * _SECONDS[unit.lower()]) if even and unit.lower() in _SECONDS else None
