"""What a file states of its samples: their rate and start, the sound speed, and their kind."""

import re
from typing import Literal

import numpy as np

from pingfield.errors import InputError, listed, option
from pingfield.io.formats.labelled import Array, Labelled
from pingfield.io.formats.quantities import convertible
from pingfield.io.recordings.times import LATEST_START_S, RATE_TOLERANCE, read_times

Power = Literal["linear", "db"]


def describes(array: Array) -> bool:
    """Whether it holds the times, rate or the like, and so is not the samples."""
    return array.auxiliary or array.means(
        "rate", "sound_speed", "start", "time", "range", "bearing"
    )


def power_of(array: Array) -> Power | None:
    """Whether the unit or the name of real samples says that they are power, and in which form."""
    if array.dtype.kind == "c":
        return None
    if re.match("db(?!ar)|decibel", unit := array.unit or "", re.I):
        return "db"
    squared = re.fullmatch(r"[mμu]?W|[^\W\d]+(\^|\*\*)?[2²]", unit)
    return "linear" if squared or array.means("power") else None


def check_no_replica(found: Labelled) -> None:
    """Samples that lie beside their replica may not have been through the matched filter."""
    for replica in found.find("replica"):
        if replica.size > 1 and not power_of(found.data):
            raise InputError(
                f"also holds {replica.name}; give the file as {option('replica')} too, or, if the "
                f"samples are already matched-filtered, {option('variable', value=found.data.name)}"
            )


def rate_hz(found: Labelled, given_hz: float | None) -> float | None:
    """The sample rate that the file states. Beside a given one, a faulty one counts as none."""
    remedy = f"give {option('sample_rate_hz')}"
    try:
        return _one_value(found.find("rate"), "Hz", (1e-9, np.inf), "one positive value", remedy)
    except InputError:
        if given_hz:
            return None
        raise


def sound_speed_m_s(found: Labelled) -> float | None:
    """The sound speed that the file states. A vector named c may be anything."""
    arrays = found.find("sound_speed") or [array for array in found.find("c") if array.size == 1]
    remedy = f"give {option('sound_speed_m_s')}"
    return _one_value(arrays, "m/s", (100, 10_000), "one speed of sound", remedy)


def timing(
    found: Labelled,
    axis: int,
    stated_hz: float | None,
    given_hz: float | None,
    speed_m_s: float,
    role: str,
) -> tuple[float | None, float, tuple[str, ...]]:
    """The file's rate, the time of its first sample and notes, from all that it says of them."""
    vector, ranges = _places(found, axis)
    times = vector and read_times(vector, speed_m_s if ranges else None)
    settle, notes, by_times_s = f"give {option('sample_rate_hz')}", [], None
    if stated_hz and not (given_hz or (times and times.rate_hz)):
        for factor in found.find("decimation"):
            if factor.size < found.data.size and (factor.read().real > 1).any():
                raise InputError(
                    f"the rate that it states may be from before {factor.name} or after; {settle}, "
                    "for the samples as stored"
                )
    if vector and times:
        if times.doubt and not (given_hz or stated_hz or role == "replica"):
            raise InputError(f"{vector.name} {times.doubt}; {settle}")
        if not (given_hz or times.agree(stated_hz)):
            raise InputError(
                f"states a rate of {stated_hz:g} Hz, but {vector.name} gives {times.rate_hz:g} Hz; "
                f"give {option('sound_speed_m_s') if ranges else 'its unit'}, or {settle}"
            )
        if times.rate_hz and not (vector.unit or given_hz or stated_hz):
            unit, other = ("metres", "range_km") if ranges else ("seconds", "time_ms")
            notes.append(
                f"{vector.name} states no unit, so it was read in {unit}, which gives a rate of "
                f"{times.rate_hz:g} Hz; for another unit, give it a name such as {other}"
            )
        stated_hz = stated_hz or times.rate_hz
        if times.delay is not None:
            by_times_s = times.delay / (given_hz or stated_hz or np.inf)
    elif not given_hz:
        shape = found.data.shape
        for each in found.find("time", "range"):
            misfit = role == "recording" and each.is_vector and each.size not in (1, *shape)
            if misfit or each.shape == shape:
                raise InputError(
                    f"{each.name} has {each.size} values, which fits no axis of {found.data.name}, "
                    f"{shape}. It must be one vector for all pings; to do without it, {settle}"
                )
    if given_hz and stated_hz and abs(stated_hz / given_hz - 1) > RATE_TOLERANCE:
        notes.append(
            f"the file states {stated_hz:g} Hz; {option('sample_rate_hz')} was used instead"
        )
    return stated_hz, _start_s(found, by_times_s) if role == "recording" else 0.0, tuple(notes)


def _places(found: Labelled, axis: int) -> tuple[Array | None, bool]:
    """The vector that places the samples, and whether it holds ranges rather than times.

    Failing a known name, it is the coordinate of their dimension, whatever that is called.
    """
    if vector := found.coordinate(axis, "time") or found.coordinate(axis, "range"):
        return vector, vector.means("range")
    dimension, shape = found.data.dims[axis : axis + 1], found.data.shape[axis : axis + 1]
    for own in found.others:
        if own.auxiliary and (own.name,) == dimension and own.shape == shape:
            return own, bool(own.unit and convertible(own.unit, "m"))
    return None, False


def _start_s(found: Labelled, by_times_s: float | None) -> float:
    """The time from the transmission to the first sample. A clock's says nothing of the echoes."""
    arrays = [
        array
        for array in found.find("start")
        if " since " not in (array.unit or "") and not array.vector("s").min() > LATEST_START_S
    ]
    remedy = "save each ping on its own"
    stated_s = _one_value(arrays, "s", (-LATEST_START_S, np.inf), "one time for all pings", remedy)
    if by_times_s is not None and abs(by_times_s) <= LATEST_START_S:
        if stated_s and not np.isclose(stated_s, by_times_s, 1e-3):
            raise InputError(
                f"{arrays[0].name} puts the first sample at {stated_s:g} s, but its own time is "
                f"{by_times_s:g} s; keep the one that counts from the transmission"
            )
        return by_times_s
    for shift in found.find("shift"):  # It may describe the recorder or a simulated target.
        if stated_s is None and shift.read().any():
            raise InputError(
                f"{shift.name} could shift every echo. Add t0, the time in seconds from the "
                "transmission to the first sample, even if it is 0"
            )
    return stated_s or 0.0


def _one_value(
    arrays: list[Array], unit: str, limits: tuple[float, float], what: str, remedy: str
) -> float | None:
    if not arrays:
        return None
    try:
        values = np.unique(np.concatenate([array.vector(unit) for array in arrays]))
    except InputError as error:
        raise InputError(f"{error}; {remedy}") from None
    if not (limits[0] < values[0] < limits[1] and np.ptp(values) <= 1e-6 * abs(values[0])):
        names, held = listed(a.name for a in arrays), listed((f"{v:g}" for v in values), 4)
        raise InputError(f"{names} must give {what}, not {held} {unit}; {remedy}")
    return float(values[0])
