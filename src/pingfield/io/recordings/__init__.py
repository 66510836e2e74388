"""The one reader of time series: pings, replicas and an array's sound, from a file or an object."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pingfield.errors import InputError, listed, option
from pingfield.io.formats.containers import SUFFIXES, open_arrays, source_name
from pingfield.io.formats.labelled import Array, Labelled, joined, naming, pick
from pingfield.io.names import complex_pair
from pingfield.io.recordings import metadata
from pingfield.io.recordings.columns import from_pandas, from_text
from pingfield.io.recordings.metadata import Power
from pingfield.io.recordings.samples import Pings, Recording
from pingfield.io.recordings.times import read_times, seconds

__all__ = ["SOUND_SPEED_M_S", "Pings", "Recording", "as_recording", "open_recording", "open_source"]

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_SAMPLES = 10**11
SOUND_SPEED_M_S = 1500.0

Role = Literal["recording", "replica", "array"]


def open_source(
    source: Any, name: str, variable: str | None = None
) -> AbstractContextManager[dict[str, Array]]:
    """As `open_arrays`, but also of tables. `variable` is the column that will be picked."""
    suffix = Path(name).suffix.lower()
    with naming(name):
        if hasattr(source, "iloc") and source.index.nlevels == 1:
            return nullcontext(from_pandas(source, name, variable))
        if suffix in SUFFIXES or not isinstance(source, str | os.PathLike):
            return open_arrays(source, name)
        if suffix not in TEXT_SUFFIXES:
            raise InputError(f"the name must end in one of {', '.join(SUFFIXES + TEXT_SUFFIXES)}")
        return nullcontext(from_text(name, variable))


@contextmanager
def open_recording(
    source: Any,
    variable: str | None = None,
    *,
    role: Role = "recording",
    filtered: bool = False,
    **layout: Any,
) -> Iterator[Recording]:
    """Open a file, or wrap an array, a mapping, or an object of xarray's or pandas'.

    variable: the array or column to read; "a,b" names a real and an imaginary part.
    role: decides between the arrays of a file that holds a recording and its replica.
    filtered: the caller has no pulse, and will take the samples for a matched filter's output.
    layout: the keywords of `as_recording`.
    """
    name = source_name(source, role)
    with open_source(source, name, variable) as arrays:
        with naming(name):
            found = Labelled(_chosen(arrays, variable, role), arrays.values())
            if filtered and not (variable or layout.get("power")):
                metadata.check_no_replica(found)
            recording = as_recording(found, role, **layout)
        yield recording


def as_recording(
    found: Labelled,
    role: Role,
    iq: bool = False,
    channel: int | None = None,
    transpose: bool = False,
    power: Power | None = None,
    sample_rate_hz: float | None = None,
    sound_speed_m_s: float | None = None,
) -> Recording:
    """Give each axis its role, and the samples their times.

    Axes without names are ([ping,] [beam,] sample), but the longest is that of an array's samples.

    iq: the axis of length two holds the real and imaginary parts.
    channel: the one channel, or else beam, or else row to read, counted from 0.
    transpose: the samples run along the first axis.
    power: the samples are power alone, "linear" or "db", whatever their name and unit say.
    sample_rate_hz, sound_speed_m_s: the user's, if given. They settle any doubt in the file.
    """
    data = found.data
    if data.size < 2:
        raise InputError("holds no series of numbers")
    if data.size > MAX_SAMPLES:
        raise InputError(f"{data.size:.3g} samples are more than the limit, {MAX_SAMPLES:.0e}")
    if iq:
        pairs = [axis for axis, size in enumerate(data.shape) if size == 2]
        if data.dtype.kind == "c" or not pairs or data.size == 2:
            raise InputError(f"{option('iq')} needs two channels of real numbers")
        data = found.data = joined(data.take(pairs[-1], 0), data.take(pairs[-1], 1))
    if power and data.dtype.kind == "c":
        raise InputError(f"the samples are complex, so they are not power; drop {option('power')}")
    if role == "recording":
        power = power or metadata.power_of(data)
        sound_speed_m_s = sound_speed_m_s or metadata.sound_speed_m_s(found)
    speed_m_s = sound_speed_m_s or SOUND_SPEED_M_S
    stated_hz = metadata.rate_hz(found, sample_rate_hz)
    axes = [axis for axis, size in enumerate(data.shape) if size > 1]
    likeliest = sorted(axes, key=data.shape.__getitem__) if role == "array" else axes
    sample = axes[0] if transpose else _sample_axis(found, likeliest, sample_rate_hz or stated_hz)
    axes.remove(sample)
    beam, bearings_deg = _beams(found, axes) if role != "array" else (None, None)
    fixed = {}
    if channel is not None:
        usual = [beam] if beam is not None and len(axes) < 3 else axes[:: -1 if transpose else 1]
        fixed = dict.fromkeys((found.axes("channel_axis", axes) or usual)[:1], channel)
        if channel >= (count := max((data.shape[axis] for axis in fixed), default=1)):
            raise InputError(f"no channel {channel}; they count from 0 to {count - 1}")
        if beam in fixed and bearings_deg is not None:
            beam, bearings_deg = None, bearings_deg[[channel]]
    if len(pings := [axis for axis in axes if axis not in (beam, *fixed)]) > 1:
        raise InputError(
            f"has the shape {data.shape}, not (ping, sample). Add a vector bearing_deg with a "
            f"bearing for each beam, or pick one channel with {option('channel')}"
        )
    timing = metadata.timing(found, sample, stated_hz, sample_rate_hz, speed_m_s, role)
    roles = pings[0] if pings else None, beam, sample
    return Recording(data, roles, fixed, bearings_deg, power, speed_m_s, *timing)


def _chosen(arrays: Mapping[str, Array], variable: str | None, role: Role) -> Array:
    """The array, or the pair of real and imaginary parts, that was named or alone can be meant."""
    if variable:
        return joined(*(pick(arrays, key.strip()) for key in variable.split(",", 1)))
    found = [a for a in arrays.values() if a.size > 1 and not metadata.describes(a)]
    found = [a for a in found if a.means("replica") == (role == "replica")] or found
    names = [array.name for array in sorted(found, key=lambda array: -array.size)]
    if not names:
        raise InputError("holds no array of numbers")
    if len(names) > 1 and not complex_pair(names):
        choice = option("replica_variable" if role == "replica" else "variable")
        raise InputError(f"pick one of {listed(names)} with {choice}")
    return joined(*(arrays[name] for name in complex_pair(names) or names))


def _sample_axis(found: Labelled, axes: list[int], rate_hz: float | None) -> int:
    """The axis that names or times show to hold the samples; otherwise the last but for rows."""
    for axis in found.axes("sample_axis", axes) + found.axes("range_axis", axes):
        return axis
    *others, last = [axis for axis in axes if not found.axes("row_axis", [axis])] or axes
    for axis in found.axes("time_axis", axes):
        if rate_hz and (vector := found.coordinate(axis, "time")) and vector.unit:
            # Steps of time in which a whole row fits are those between pings.
            step_s = np.ptp(seconds(vector, steps := vector.size - 1)) / steps
            return last if step_s * rate_hz > found.data.shape[last] - 1 else axis
        return axis
    for axis in [] if found.coordinate(last, "time", "range") else others:
        if vector := found.coordinate(axis, "time"):
            with suppress(InputError):  # Uneven times are those of the pings.
                if (times := read_times(vector)).rate_hz and times.agree(rate_hz):
                    return axis
    return last


def _beams(found: Labelled, axes: list[int]) -> tuple[int | None, np.ndarray | None]:
    """The axis of the beams, and their bearings. A lone beam has a bearing, but needs no axis."""
    for axis in axes[::-1]:
        if (vector := found.coordinate(axis, "bearing")) and not found.axes("ping_axis", [axis]):
            if not np.isfinite(bearings_deg := vector.vector("degree")).all():
                raise InputError(f"{vector.name} holds NaN or infinity")
            return axis, bearings_deg
    return None, next((v.vector("degree") for v in found.find("bearing") if v.size == 1), None)
