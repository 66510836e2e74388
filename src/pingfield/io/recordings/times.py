"""The times of samples, checked over their whole length."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.labelled import Array
from pingfield.io.formats.quantities import convert

LATEST_START_S = 1000
"""No echo comes this late, so times that start later are those of a clock."""

RATE_TOLERANCE = 1e-3
_LATEST_CLOCK_S = 1e11  # Three thousand years; but 1973 in milliseconds.
_SONAR_RATES_HZ = 5, 5e6  # Times without a unit that give another may be in milliseconds or days.
_BLOCK = 2**18


@dataclass(frozen=True)
class Times:
    """Even steps. The first sample comes `delay` steps after the transmission, if they tell.

    rate_hz: None if the values only count the samples, or are too coarse.
    doubt: why the rate must also be stated.
    error: the share of the rate by which their rounding leaves it in doubt.
    """

    delay: float | None
    rate_hz: float | None
    error: float = 0.0
    doubt: str = ""

    def agree(self, rate_hz: float | None) -> bool:
        """Whether they have this rate, as far as both are known."""
        ratio = self.rate_hz / rate_hz if self.rate_hz and rate_hz else 1
        return abs(ratio - 1) <= RATE_TOLERANCE + self.error


def read_times(array: Array, sound_speed_m_s: float | None = None) -> Times:
    """From a vector of times; or of ranges, given the sound speed. Uneven steps are refused."""
    unit, _, origin = (array.unit or "").partition(" since ")
    first, last = (_part(array, at, at + 1)[0] for at in (0, array.size - 1))
    span = float(last.item() - first.item())
    step = span / (array.size - 1)
    if not 0 < step < np.inf:
        raise _uneven(
            array, 0 if np.isnan(first) else array.size - 1, "is missing or has not risen"
        )
    resolution, off_line = _check_steps(array, first, step, np.abs([first, last]).max())
    if not unit and step == 1 and not sound_speed_m_s:
        return Times(None if first in (0, 1) else float(first), None)
    if not unit and first > _LATEST_CLOCK_S:
        return Times(None, None, doubt="is too large to be in seconds, and states no unit")
    if sound_speed_m_s:
        step_s = 2 * float(convert(step, unit, "m", array.name)) / sound_speed_m_s
    else:
        step_s = float(convert(step, unit, "s", array.name))
    delay = None if re.match(r"\s*\d", origin) else float(first) / step
    if resolution > max(step, 1e-6 * span):
        return Times(delay, None, doubt="is rounded too coarsely to give the rate")
    # The roundest rate that the times allow: 500 Hz, where they give 500.00002.
    error = 2 * off_line / span + 1e-14
    rates_hz = (float(f"{1 / step_s:.{digits}e}") for digits in range(17))
    rate_hz = next(hz for hz in rates_hz if abs(hz * step_s - 1) <= error)
    if unit or _SONAR_RATES_HZ[0] <= rate_hz <= _SONAR_RATES_HZ[1]:
        return Times(delay, rate_hz, error)
    return Times(delay, rate_hz, error, f"states no unit, and gives an unlikely {rate_hz:g} Hz")


def seconds(array: Array, step: int = 1) -> np.ndarray:
    """Every `step`th of some times, which need not be even. Dates count from the earliest."""
    if not array.is_vector:
        raise InputError(f"{array.name} must be a real vector (got shape {array.shape})")
    unit, dated, _ = (array.unit or "").partition(" since ")
    values = array[(slice(None, None, step),) * array.ndim].ravel()
    return convert(values - np.nanmin(values) if dated else values, unit, "s", array.name)


def _check_steps(
    array: Array, first: np.generic, step: float, largest: float
) -> tuple[float, float]:
    """How coarsely the values are rounded, if that shows, and how far they stray from a line."""
    shortest = np.inf
    for _, values in _blocks(array, first):
        steps = np.diff(values)
        shortest = steps.min(where=steps > 0, initial=shortest)
    # Values that are rounded to more than a step stand still, and then move by that much.
    resolution = shortest if shortest > 1.5 * step else 0
    if isinstance(largest, np.floating):
        resolution = max(resolution, float(np.spacing(largest)))
    slack = max(step / 2, 1.01 * resolution)
    worst, worst_at = 0.0, 0
    for start, values in _blocks(array, first):
        for at in np.flatnonzero(~(abs(np.diff(values) - step) <= slack))[:1]:
            raise _uneven(array, start + at + 1, "jumps")
        off = abs(values - step * np.arange(start, start + len(values)))
        worst, worst_at = max((worst, worst_at), (float(off.max()), start + int(off.argmax())))
    if worst > slack:
        raise _uneven(array, worst_at, "changes its step")
    return resolution, worst


def _blocks(array: Array, first: np.generic) -> Iterator[tuple[int, np.ndarray]]:
    """Overlapping by one value, and less the first, which keeps every digit of a clock."""
    for start in range(0, array.size - 1, _BLOCK):
        values = _part(array, start, start + _BLOCK + 1)
        wide = np.int64 if values.dtype.kind in "iu" else float
        yield start, (values.astype(wide) - first.astype(wide)).astype(float)


def _part(array: Array, start: int, stop: int) -> np.ndarray:
    return array[tuple(slice(start, stop) if size > 1 else 0 for size in array.shape)]


def _uneven(array: Array, at: int, fault: str) -> InputError:
    lines = array.attrs.get("lines")
    place = f"line {lines()[at]}" if callable(lines) else f"value {at} of {array.name}"
    return InputError(
        f"{place}: the time {fault}; samples must be evenly spaced, with NaN for missing ones"
    )
