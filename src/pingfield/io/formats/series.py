"""What the names in a recording's file mean: which array holds the samples, on which axes, when."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from pingfield.errors import InputError, option
from pingfield.io.formats.labelled import Array, attributes, nearest, pick
from pingfield.io.formats.quantities import convertible
from pingfield.io.formats.times import LATEST_START_S, Times, mean_step_s, read_times

Power = Literal["linear", "db"]

# Patterns for the whole of `Array.quantity`.
RATE = "f_?s|sampl(e|ing)_?(rate|freq|frequency)"
SOUND_SPEED = "sound_?(speed|velocity)"
START = "t_?0|t_?start|start_?time"
TIME = "t|times?|seconds|time_?stamps?|date_?time|fast_time"
RANGE = "ranges?|echo_range"
BEARING = "bearings?|azimuth|beam_angle"
DESCRIPTION = "|".join([RATE, SOUND_SPEED, START, TIME, RANGE, BEARING])
REPLICA = "replica|pulse"

# These may describe the recorder or, in a simulation, the target.
SHIFT = "delay|(time|range)_offset|start_(range|sample)|(range|sample)_start"
_DECIMATION = "(.*_)?(decim|down_?sampl).*"
_REAL = re.compile(r"(.*[\W_])?(real|re|r|i|in_?phase)([\W_].*)?", re.I)
_IMAGINARY = re.compile(r"(.*[\W_])?(imag|imaginary|im|i|q|quadrature)([\W_].*)?", re.I)
# Beside samples or ranges, a dimension of time is that of the pings.
_SAMPLE_DIMENSIONS = ".*sample.*|bins?|cells?", f"({RANGE})(_.*)?"
_ROW_DIMENSION = ".*(ping|beam|bearing|channel|phone).*"
_RATE_TOLERANCE = 1e-3


def choose(name: str, arrays: Mapping[str, Array], variable: str | None, role: str) -> list[Array]:
    """The array, or its real and imaginary parts, that was named or that alone can be meant."""
    if variable:
        keys = variable.split(",", 1)
    else:
        keys = [
            key
            for key, array in arrays.items()
            if array.size > 1 and not (array.auxiliary or describes(array))
        ]
        replicas = {key for key in keys if re.fullmatch(REPLICA, arrays[key].quantity)}
        keys = [key for key in keys if (key in replicas) == (role == "replica")] or keys
        keys = complex_pair(keys) or keys
        if not keys:
            raise InputError(f"{name}: holds no array of numbers")
        if len(keys) > 1 and not complex_pair(keys):
            choice = option("replica_variable" if role == "replica" else "variable")
            raise InputError(f"{name}: pick one of {', '.join(keys[:20])} with {choice}")
    parts = [pick(arrays, key.strip(), name) for key in keys]
    forms = {(part.shape, part.dims, part.unit) for part in parts}
    if len(parts) == 2 and (len(forms) > 1 or "c" in (part.dtype.kind for part in parts)):
        raise InputError(f"{name}: {' and '.join(keys)} must be real, of one shape and one unit")
    return parts


def beside(arrays: Mapping[str, Array], samples: Array) -> dict[str, Array]:
    """Less the other recordings' groups, which hold an array of the same name."""
    leaf = samples.name.rpartition(".")[2]
    groups = (key.removesuffix(leaf) for key in arrays if key.endswith(f".{leaf}"))
    others = tuple(group for group in groups if not samples.name.startswith(group))
    return {key: array for key, array in arrays.items() if not key.startswith(others)}


def check_no_replica(arrays: Mapping[str, Array], samples: Array) -> None:
    """Samples that lie beside their replica may not have been through the matched filter."""
    for replica in nearest((a for a in arrays.values() if a.size > 1), REPLICA, samples):
        raise InputError(
            f"{samples.path}: also holds {replica.name}; give the file as {option('replica')} too, "
            "or, if the samples are already matched-filtered, "
            f"{option('variable', value=samples.name)}"
        )


def describes(array: Array) -> bool:
    """Whether it holds the times, rate or the like of the samples."""
    return bool(re.fullmatch(DESCRIPTION, array.quantity))


def complex_pair(names: Sequence[str]) -> list[str]:
    """Two names such as "Q" and "I", with the real part first; otherwise none."""
    for pair in (list(names), list(names)[::-1]):
        if len(pair) == 2 and _REAL.fullmatch(pair[0]) and _IMAGINARY.fullmatch(pair[1]):
            return pair
    return []


def power_of(array: Array) -> Power | None:
    """Whether the unit or the name of real samples says that they are power, and in which form."""
    unit = array.unit or ""
    if re.match("db|decibel", unit, re.I) and not re.match("dbar", unit, re.I):
        return "db"
    named = re.fullmatch("(.*_)?(power|intensity)(_linear)?", array.quantity)
    return "linear" if named or re.fullmatch(r"[mμu]?W|[^\W\d]+(\^|\*\*)?[2²]", unit) else None


def rate_hz(arrays: Mapping[str, Array], samples: Array) -> float | None:
    """The sample rate that the file states."""
    found = _about(arrays, samples, RATE)
    return _one_value(
        found, "Hz", (1e-9, np.inf), "one positive value", f"give {option('sample_rate_hz')}"
    )


def check_no_decimation(arrays: Mapping[str, Array], samples: Array) -> None:
    """A rate beside a decimation may be that of before it or after."""
    for factor in _about(arrays, samples, _DECIMATION):
        if factor.size < samples.size and (factor.read().real > 1).any():
            raise InputError(
                f"{samples.path}: the rate that it states may be from before {factor.name} or "
                f"after; give that of the samples as stored with {option('sample_rate_hz')}"
            )


def sound_speed_m_s(arrays: Mapping[str, Array], samples: Array) -> float | None:
    """The sound speed that the file states. A vector named c may be anything."""
    found = _about(arrays, samples, SOUND_SPEED)
    found = found or [array for array in _about(arrays, samples, "c") if array.size == 1]
    return _one_value(
        found, "m/s", (100, 10_000), "one speed of sound", f"give {option('sound_speed_m_s')}"
    )


def start_s(arrays: Mapping[str, Array], samples: Array, by_times_s: float | None) -> float | None:
    """The time of the first sample, if the file states it. A clock's says nothing of the echoes."""
    found = [
        array
        for array in _about(arrays, samples, START)
        if " since " not in (array.unit or "") and not array.vector("s").min() > LATEST_START_S
    ]
    remedy = "save each ping on its own"
    stated_s = _one_value(found, "s", (-LATEST_START_S, np.inf), "one time for all pings", remedy)
    if stated_s is None and by_times_s is None:
        for shift in _about(arrays, samples, f"(.*_)?({SHIFT})"):
            if shift.read().any():
                raise InputError(
                    f"{samples.path}: {shift.name} could shift every echo. Add t0, the time in "
                    "seconds from the transmission to the first sample, even if it is 0"
                )
    if stated_s and by_times_s is not None and not np.isclose(stated_s, by_times_s, 1e-3):
        raise InputError(
            f"{samples.path}: {found[0].name} puts the first sample at {stated_s:g} s, but its own "
            f"time is {by_times_s:g} s; keep the one that counts from the transmission"
        )
    return stated_s if by_times_s is None else by_times_s


def places(arrays: Mapping[str, Array], samples: Array, axis: int) -> tuple[Array | None, bool]:
    """The vector that places the samples, and whether it holds ranges rather than times.

    Failing a known name, it is the coordinate of their dimension, whatever that is called.
    """
    for quantity in TIME, RANGE:
        if vector := coordinate(arrays, samples, quantity, axis):
            return vector, quantity == RANGE
    own = arrays.get(samples.dims[axis]) if samples.dims else None
    if own is None or own is samples or not own.auxiliary or own.shape != (samples.shape[axis],):
        return None, False
    return own, bool(own.unit and convertible(own.unit, "m"))


def _about(arrays: Mapping[str, Array], samples: Array, quantity: str) -> list[Array]:
    own = attributes(samples.path, samples.name, samples.attrs)
    return nearest([*arrays.values(), *own], quantity, samples)


def _one_value(
    found: list[Array], unit: str, limits: tuple[float, float], what: str, remedy: str
) -> float | None:
    try:
        values = np.unique([value for array in found for value in np.unique(array.vector(unit))])
    except InputError as error:
        raise InputError(f"{error}; {remedy}") from None
    if not len(values):
        return None
    if not (limits[0] < values[0] < limits[1] and np.ptp(values) <= 1e-6 * abs(values[0])):
        raise InputError(
            f"{found[0].path}: {' and '.join(array.name for array in found[:4])} must give {what}, "
            f"not {', '.join(f'{value:g}' for value in values[:4])} {unit}; {remedy}"
        )
    return float(values[0])


def dimension(samples: Array, axes: Sequence[int], pattern: str) -> int | None:
    """The first of the axes whose name matches."""
    names = [name.rpartition(".")[2] for name in samples.dims] or [""] * samples.ndim
    return next((axis for axis in axes if re.fullmatch(pattern, names[axis], re.I)), None)


def coordinate(
    arrays: Mapping[str, Array], samples: Array, quantity: str, axis: int
) -> Array | None:
    """The vector of a quantity along an axis: that of its dimension, or else of its length."""
    name = samples.dims[axis] if samples.dims else None
    along = [
        array
        for array in arrays.values()
        if array.is_vector
        and array.size == samples.shape[axis]
        and (array.along == name or not (name and array.along in samples.dims))
    ]
    return next(iter(nearest(along, quantity, samples)), None)


def sample_axis(
    arrays: Mapping[str, Array], samples: Array, axes: Sequence[int], rate_hz: float | None
) -> int:
    """The axis that names or times show to hold the samples; otherwise the last but for rows."""
    for pattern in _SAMPLE_DIMENSIONS:
        if (axis := dimension(samples, axes, pattern)) is not None:
            return axis
    free = [axis for axis in axes if dimension(samples, [axis], _ROW_DIMENSION) is None] or axes
    if (axis := dimension(samples, axes, f"({TIME})(_.*)?")) is not None:
        vector = coordinate(arrays, samples, TIME, axis)
        # Steps of time in which a whole row fits are those between pings.
        fits = rate_hz and vector and mean_step_s(vector) * rate_hz > samples.shape[free[-1]] - 1
        return free[-1] if fits else axis
    if not coordinate(arrays, samples, f"{TIME}|{RANGE}", free[-1]):
        for axis in free[:-1]:
            if vector := coordinate(arrays, samples, TIME, axis):
                with suppress(InputError):  # Uneven times are those of the pings.
                    times = read_times(vector)
                    if times.rate_hz and agree(times, rate_hz):
                        return axis
    return free[-1]


def agree(times: Times, rate_hz: float | None) -> bool:
    """Whether times have this rate, as far as both are known."""
    if not (times.rate_hz and rate_hz):
        return True
    return abs(times.rate_hz / rate_hz - 1) <= _RATE_TOLERANCE + times.error
