"""A long recording of an array: a sound, read a window at a time, or snapshots with times."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pingfield.errors import InputError, listed, option
from pingfield.inference.model.windows import MAX_WINDOWS
from pingfield.inference.tracking.spectra import Sound
from pingfield.io import array_data
from pingfield.io.formats.containers import source_name
from pingfield.io.formats.labelled import Labelled, naming
from pingfield.io.recordings import as_recording, open_source
from pingfield.io.recordings.metadata import describes
from pingfield.io.recordings.times import seconds
from pingfield.io.spectra import Spectra
from pingfield.options.array import LongReading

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
    with open_source(source, name := source_name(source)) as arrays:
        with naming(name):
            found = [array for array in arrays.values() if not describes(array)]
            series = [array for array in found if array.ndim == 2 and not array.is_vector] or found
            if any(a.dtype.kind == "c" or (a.ndim > 1 and a.means("imaginary")) for a in found):
                recording = _from_spectra(Spectra(arrays.values()), reading)
            elif len(series) == 1:
                recording = _from_series(Labelled(series[0], arrays.values()), reading)
            else:
                raise InputError(
                    "must hold one time series (sample, phone), or complex pressure (tone, "
                    f"snapshot, phone); it holds {listed(arrays) or 'no numbers'}"
                )
        yield recording


def _from_series(found: Labelled, reading: LongReading) -> LongRecording:
    series = as_recording(found, "array", sample_rate_hz=reading.sample_rate_hz)
    if not (rate_hz := reading.sample_rate_hz or series.sample_rate_hz):
        raise InputError(f"a time series needs {option('sample_rate_hz')}")
    channels, samples = series.shape
    stop_s = min(samples / rate_hz, reading.stop_s or np.inf)
    count = int((stop_s - reading.start_s) / reading.window_s + 1e-9)
    if not 1 <= count <= MAX_WINDOWS:
        raise InputError(
            f"{max(stop_s - reading.start_s, 0):g} s of sound make {max(count, 0)} windows "
            f"of {reading.window_s:g} s; it takes from 1 to {MAX_WINDOWS}. "
            f"Change {option('window_s')}, {option('start_s')} or {option('stop_s')}"
        )
    if reading.conjugate:
        raise InputError(
            f"{option('conjugate')} is for complex snapshots, and this is a time series"
        )

    def read(first: int, last: int) -> np.ndarray:
        return series[:, first:last]

    starts_s = reading.start_s + reading.window_s * np.arange(count)
    sound = Sound(read, rate_hz, channels, starts_s, reading.window_s)
    if not reading.tones_hz:
        return LongRecording(sound, np.empty(0), np.empty(0), [*series.notes])
    tones_hz, stated = np.array(reading.tones_hz), found.find("phone_depth")
    depth_m = np.array(reading.phone_depths_m or (stated[0].vector("m") if stated else ()))
    array_data.check_sound(series, rate_hz, tones_hz, len(depth_m))
    _check_vertical(*(a.vector("m") for a in found.find("x", "y") if a.size == channels))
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
        raise InputError("the sound is silent or NaN")
    values = heard.astype(complex).swapaxes(1, 2).reshape(1, -1, channels)
    phones, notes = array_data.working_phones(values, True, depth_m, reading.skip_phones or ())
    array_data.check_places(depth_m[phones])
    sound = replace(sound, read=lambda first, last: read(first, last)[phones], phones=phones.sum())
    return LongRecording(sound, tones_hz, depth_m[phones], [*series.notes, *notes])


def _from_spectra(spectra: Spectra, reading: LongReading) -> LongRecording:
    if not spectra.phased:
        raise InputError("a covariance has no times; give pressure with time_s")
    if reading.sample_rate_hz:
        raise InputError(f"{option('sample_rate_hz')} is for a time series, not for snapshots")
    time_s = seconds(spectra.required("time", "time_s"))
    frequency_hz, depth_m, pressure, notes, x_m, y_m, noise = array_data.select(spectra, reading)
    if len(time_s) != pressure.shape[1]:
        raise InputError(f"{len(time_s)} times, but {pressure.shape[1]} snapshots")
    _check_vertical(x_m, y_m)
    whole = array_data.whole_snapshots(pressure * np.isfinite(time_s)[:, None], notes)
    whole &= (time_s >= (reading.start_s or -np.inf)) & (time_s <= (reading.stop_s or np.inf))
    order = np.flatnonzero(whole)[np.argsort(time_s[whole])]
    if len(order) < 2 or not np.diff(time_s[order]).all():
        raise InputError("a track takes two snapshots or more, each at its own time")
    snapshots = Snapshots(pressure[:, order], time_s[order], noise)
    return LongRecording(snapshots, frequency_hz, depth_m, notes)


def _check_vertical(*places_m: np.ndarray | None) -> None:
    if any(place is not None and np.ptp(place) > 0.01 for place in places_m):
        raise InputError(
            "x_m or y_m differ between phones, but track follows no bearing, and so needs a "
            "vertical array; use locate on each stretch"
        )
