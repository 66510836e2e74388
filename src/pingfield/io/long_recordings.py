"""A long recording of an array: a sound, read a window at a time, or snapshots with times."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError, option
from pingfield.inference.tracking.spectra import Sound
from pingfield.inference.tracking.windows import MAX_WINDOWS
from pingfield.io.array_data import (
    check_places,
    check_tones,
    chosen_tones,
    working_phones,
)
from pingfield.io.formats.audio import AUDIO_SUFFIXES, open_audio
from pingfield.io.formats.containers import open_arrays
from pingfield.io.formats.labelled import Array, nearest
from pingfield.io.formats.quantities import convert
from pingfield.io.formats.spectra import Spectra
from pingfield.io.formats.times import read_times
from pingfield.mfp.observation import eigenpairs
from pingfield.options.array import LongReading

_TIME = "times?|t"
# Faulty phones are looked for in this many windows, spread over the recording.
PROBED_WINDOWS = 12


@dataclass(frozen=True)
class Snapshots:
    """`pressure` (tone, snapshot, phone) at the rising `time_s`, and any `noise_covariance`."""

    pressure: np.ndarray
    time_s: np.ndarray
    noise_covariance: np.ndarray | None


@dataclass(frozen=True)
class LongRecording:
    """The `data` of the working phones, at `depth_m`. A sound may come with no tones or depths."""

    data: Sound | Snapshots
    frequency_hz: np.ndarray
    depth_m: np.ndarray
    notes: list[str]


@contextmanager
def open_long_recording(source: Any, reading: LongReading) -> Iterator[LongRecording]:
    """A sound file; or arrays, in a file or in memory, that hold either a real time series with a
    channel for each phone, or `pressure` (tone, snapshot, phone) with `time_s`."""
    name = str(source) if isinstance(source, str | os.PathLike) else "the data"
    if Path(name).suffix.lower() in AUDIO_SUFFIXES:
        with open_audio(name) as sound:
            yield _from_series(sound, {}, reading, name)
        return
    with open_arrays(source, name) as arrays:
        if any(a.dtype.kind == "c" or a.quantity.endswith("_imag") for a in arrays.values()):
            yield _from_spectra(Spectra(name, arrays), reading, name)
            return
        series = [a for a in arrays.values() if a.ndim == 2 and not (a.is_vector or a.auxiliary)]
        if len(series) != 1:
            raise InputError(
                f"{name}: must hold one time series (sample, phone), or complex pressure "
                f"(tone, snapshot, phone); it holds {', '.join(islice(arrays, 20)) or 'no numbers'}"
            )
        yield _from_series(series[0], arrays, reading, name)


def _from_series(
    series: Array, arrays: Mapping[str, Array], reading: LongReading, name: str
) -> LongRecording:
    def beside(quantity: str) -> Array | None:
        return next((a for a in nearest(arrays.values(), quantity, series) if a.is_vector), None)

    by_row = series.dims[:1] == ("channel",) or series.shape[0] < series.shape[1]
    channels, samples = series.shape if by_row else series.shape[::-1]
    rate_hz = _rate_hz(series, beside("sample_rate|fs"), beside(_TIME), reading, name)
    stop_s = min(samples / rate_hz, reading.stop_s or np.inf)
    count = int((stop_s - reading.start_s) / reading.window_s + 1e-9)
    if not 1 <= count <= MAX_WINDOWS:
        raise InputError(
            f"{name}: {max(stop_s - reading.start_s, 0):g} s of sound make {max(count, 0)} windows "
            f"of {reading.window_s:g} s; it takes from 1 to {MAX_WINDOWS}. "
            f"Change {option('window_s')}, {option('start_s')} or {option('stop_s')}"
        )
    if reading.conjugate:
        raise InputError(
            f"{name}: {option('conjugate')} is for complex snapshots, and this is a time series"
        )

    def read(first: int, last: int) -> np.ndarray:
        return series[:, first:last] if by_row else series[first:last].T

    starts_s = reading.start_s + reading.window_s * np.arange(count)
    sound = Sound(read, rate_hz, channels, starts_s, reading.window_s)
    if not reading.tones_hz:
        return LongRecording(sound, np.empty(0), np.empty(0), [])
    check_tones(tones_hz := np.array(reading.tones_hz), name)
    if tones_hz.max() >= rate_hz / 2:
        raise InputError(
            f"{name}: {tones_hz.max():g} Hz is not below half the sample rate of {rate_hz:g} Hz"
        )
    stated = beside("(phone_)?depths?")
    depth_m = np.array(reading.phone_depths_m or (stated.vector("m") if stated else ()))
    if len(depth_m) != channels:
        raise InputError(
            f"{name}: {channels} channels, but {len(depth_m)} {option('phone_depths_m')}"
        )
    _check_vertical([a.vector("m") for a in map(beside, "xy") if a and a.size == channels], name)
    # A phone's NaN must not silence the window here, and the tones may be shifted by some bins.
    probe = replace(
        sound, read=lambda first, last: np.nan_to_num(read(first, last), posinf=0, neginf=0)
    )
    probe = replace(probe, starts_s=starts_s[:: -(-count // PROBED_WINDOWS)])
    bins = ((tones_hz / sound.bin_hz).astype(int)[:, None] + np.arange(-8, 9, 2)).clip(
        0, sound.size // 2
    )
    heard = np.array([x[:, :, bins].reshape(channels, -1) for x in probe.spectra()])
    if not heard.any():
        raise InputError(f"{name}: the sound is silent or NaN")
    values = heard.astype(complex).swapaxes(1, 2).reshape(1, -1, channels)
    phones, notes = _phones(values, depth_m, reading, name)
    sound = replace(sound, read=lambda first, last: read(first, last)[phones], phones=phones.sum())
    return LongRecording(sound, tones_hz, depth_m[phones], notes)


def _rate_hz(
    series: Array, rate: Array | None, times: Array | None, reading: LongReading, name: str
) -> float:
    stated_hz = rate.vector("Hz")[0] if rate else series.attrs.get("sample_rate_hz")
    if times and times.size == max(series.shape) and not (found := read_times(times)).doubt:
        stated_hz = stated_hz or found.rate_hz
    rate_hz = reading.sample_rate_hz or stated_hz
    if not (rate_hz and 0 < rate_hz < np.inf):
        raise InputError(f"{name}: a time series needs {option('sample_rate_hz')}")
    if stated_hz and abs(rate_hz / stated_hz - 1) > 1e-3:
        raise InputError(f"{name}: states a sample rate of {stated_hz:g} Hz, not {rate_hz:g} Hz")
    return float(rate_hz)


def _from_spectra(spectra: Spectra, reading: LongReading, name: str) -> LongRecording:
    if not spectra.holds("pressure"):
        raise InputError(f"{name}: a covariance has no times; give pressure with time_s")
    if reading.sample_rate_hz:
        raise InputError(
            f"{name}: {option('sample_rate_hz')} is for a time series, and these are snapshots"
        )
    frequency_hz = spectra.frequency_hz()
    tones = chosen_tones(frequency_hz, reading.tones_hz, name)
    check_tones(frequency_hz[tones], name)
    depth_m = np.array(reading.phone_depths_m or spectra.depth_m())
    shape = len(frequency_hz), len(depth_m)
    pressure = spectra.pressure(*shape, reading.phone_axis)[tones]
    time_s, noise = _seconds(spectra.times(_TIME), name), spectra.noise_covariance(*shape)
    if len(time_s) != pressure.shape[1]:
        raise InputError(f"{name}: {len(time_s)} times, but {pressure.shape[1]} snapshots")
    _check_vertical([spectra.place_m(axis, len(depth_m)) for axis in "xy"], name)
    phones, notes = _phones(pressure, depth_m, reading, name)
    pressure = pressure[..., phones]
    whole = np.isfinite(pressure).all((0, 2)) & pressure.any(2).all(0) & np.isfinite(time_s)
    if not whole.all():
        notes.append(f"left out {np.sum(~whole)} of {len(whole)} snapshots, silent or with NaN")
    whole &= (time_s >= (reading.start_s or -np.inf)) & (time_s <= (reading.stop_s or np.inf))
    order = np.flatnonzero(whole)[np.argsort(time_s[whole])]
    if len(order) < 2 or not np.diff(time_s[order]).all():
        raise InputError(f"{name}: a track takes two snapshots or more, each at its own time")
    if noise is not None:
        eigenpairs(noise := noise[tones][:, phones][..., phones], f"{name}: noise_covariance")
    if reading.conjugate:
        pressure, noise = pressure.conj(), None if noise is None else noise.conj()
    if unused := spectra.unused(len(depth_m)):
        notes.append(f"{name} also holds {', '.join(unused[:20])}, which had no part in the result")
    snapshots = Snapshots(pressure[:, order], time_s[order], noise)
    return LongRecording(snapshots, frequency_hz[tones], depth_m[phones], notes)


def _seconds(times: Array, name: str) -> np.ndarray:
    """Dates count from the earliest."""
    if not times.is_vector:
        raise InputError(f"{name}: {times.name} must be a real vector (got shape {times.shape})")
    unit, dated, _ = (times.unit or "").partition(" since ")
    values = times.read().ravel()
    values = values - np.nanmin(values) if dated else values
    return np.asarray(convert(values.astype(float), unit or None, "s", f"{name}: {times.name}"))


def _phones(
    values: np.ndarray, depth_m: np.ndarray, reading: LongReading, name: str
) -> tuple[np.ndarray, list[str]]:
    try:
        phones, notes = working_phones(values, True, depth_m, reading.skip_phones or ())
        check_places(depth_m[phones], None, None)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return phones, notes


def _check_vertical(places_m: list[Any], name: str) -> None:
    if any(place is not None and np.ptp(place) > 0.01 for place in places_m):
        raise InputError(
            f"{name}: x_m or y_m differ between phones, but track follows no bearing, and so needs "
            "a vertical array; use locate on each stretch"
        )
