"""What an array recorded at some tones, from any of the files that `locate` reads."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from pingfield.errors import InputError, listed, option
from pingfield.io.formats.audio import AUDIO_SUFFIXES
from pingfield.io.formats.containers import SUFFIXES, open_arrays, source_name
from pingfield.io.formats.labelled import naming
from pingfield.io.formats.saga import MAX_PHONES, read_saga
from pingfield.io.recordings import Recording, open_recording
from pingfield.io.spectra import Spectra
from pingfield.io.tones import read_tones
from pingfield.mfp.observation import Observation, eigenpairs
from pingfield.options.array import DataOptions, Reading
from pingfield.options.limits import MAX_TONES

ArraySource = str | Path | Mapping[str, Any] | xr.Dataset | xr.DataArray

# A phone this much louder than nearly all others is faulty.
FAULT_DB = 20


@dataclass(frozen=True)
class ArrayData:
    """An `observation` at `frequency_hz` (tone) and `depth_m` (phone), and what was left out.

    x_m, y_m: each phone's place in the horizontal plane; each is None if the data do not give it.
    noise_covariance: (tone, phone, phone), Hermitian, of the same tones and phones; or None.
    """

    frequency_hz: np.ndarray
    depth_m: np.ndarray
    observation: Observation
    notes: tuple[str, ...]
    x_m: np.ndarray | None = None
    y_m: np.ndarray | None = None
    noise_covariance: np.ndarray | None = None


def read_array_data(source: ArraySource, **options: Any) -> ArrayData:
    """Read a file, a mapping or a dataset; `options` are those of `Reading`.

    Arrays are `frequency_hz`, `depth_m`, and `pressure` (tone, [snapshot,] phone) or `covariance`
    (tone, phone, phone); optionally `x_m`, `y_m` and `noise_covariance`. A file with none of the
    known suffixes is taken to be SAGA's.
    """
    reading, name = Reading.parse(options), source_name(source)
    suffix = Path(name).suffix.lower()
    with naming(name):
        if suffix in AUDIO_SUFFIXES:
            if not (reading.tones_hz and reading.phone_depths_m):
                raise InputError(f"a sound file needs {option('tones_hz', 'phone_depths_m')}")
            with open_recording(source, role="array") as sound:
                rate_hz, tones_hz = sound.sample_rate_hz or 0, np.array(reading.tones_hz)
                check_sound(sound, rate_hz, tones_hz, len(reading.phone_depths_m))
                pressure, noise = read_tones(sound, rate_hz, tones_hz, reading)
            source = {"frequency_hz": tones_hz, "pressure": pressure, "noise_covariance": noise}
            reading = reading.model_copy(update={"phone_axis": 3})
        elif reading.snapshot_s or reading.start_s or reading.stop_s:
            raise InputError(f"{option('snapshot_s', 'start_s', 'stop_s')} are for sound files")
        elif isinstance(source, str | Path) and suffix not in SUFFIXES:
            source = read_saga(source)
        with open_arrays(source, name) as arrays:
            spectra = Spectra(arrays.values())
            if spectra.phased and reading.snapshots:
                raise InputError(f"{option('snapshots')} is for a covariance; pressure has its own")
            frequency_hz, depth_m, values, notes, *rest = select(spectra, reading)
            if spectra.phased:
                observation = Observation.from_snapshots(values[:, whole_snapshots(values, notes)])
            else:
                count = reading.snapshots or Reading.parse(spectra.snapshots()).snapshots or 1
                observation = _independent_snapshots(values, count, notes)
    return ArrayData(frequency_hz, depth_m, observation, tuple(notes), *rest)


def select(spectra: Spectra, reading: DataOptions) -> tuple[Any, ...]:
    """The fields of `ArrayData` for the chosen tones and working phones, with the raw values."""
    frequency_hz = spectra.required("frequency", "frequency_hz").vector("Hz")
    tones = _chosen_tones(frequency_hz, reading.tones_hz)
    _check_tones(frequency_hz[tones])
    given_m = reading.phone_depths_m
    depth_m = np.array(given_m or spectra.required("phone_depth", "depth_m").vector("m"))
    if not 2 <= len(depth_m) <= MAX_PHONES:
        raise InputError(f"{len(depth_m)} phone depths; it takes from 2 to {MAX_PHONES}")
    shape = len(frequency_hz), len(depth_m)
    if spectra.phased:
        values = spectra.pressure(*shape, reading.phone_axis)[tones]
    else:
        values = spectra.covariance(spectra.data, *shape)[tones]
    phones, notes = working_phones(values, spectra.phased, depth_m, reading.skip_phones or ())
    values = values[..., phones] if spectra.phased else values[:, phones][..., phones]
    places_m = [spectra.place_m(axis, len(depth_m)) for axis in "xy"]
    x_m, y_m = (None if place is None else place[phones] for place in places_m)
    check_places(depth_m[phones], x_m, y_m)
    if (noise := spectra.noise_covariance(*shape)) is not None:
        eigenpairs(noise := noise[tones][:, phones][..., phones], "noise_covariance")
    if reading.conjugate:
        values, noise = values.conj(), None if noise is None else noise.conj()
    if unused := listed(spectra.unused(len(depth_m))):
        notes.append(f"{spectra.data.path} also holds {unused}, which had no part in the result")
    return frequency_hz[tones], depth_m[phones], values, notes, x_m, y_m, noise


def check_sound(sound: Recording, rate_hz: float, tones_hz: np.ndarray, phones: int) -> None:
    """Refuse a time series that cannot be of these tones and phones."""
    _check_tones(tones_hz)
    if sound.shape[0] != phones:
        raise InputError(f"{sound.shape[0]} channels, but {phones} phone depths")
    if tones_hz.max() >= rate_hz / 2:
        raise InputError(f"{tones_hz.max():g} Hz is not below half the sample rate, {rate_hz:g} Hz")


def _check_tones(frequency_hz: np.ndarray) -> None:
    if (count := len(frequency_hz)) > MAX_TONES:
        raise InputError(f"{count} tones; keep {MAX_TONES} at most with {option('tones_hz')}")
    if not ((frequency_hz > 0) & (frequency_hz < np.inf)).all():
        raise InputError("frequencies must be positive and finite")
    values, counts = np.unique(frequency_hz, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"the tone {values[counts.argmax()]:g} Hz is given twice")


def _chosen_tones(held_hz: np.ndarray, wanted_hz: tuple[float, ...] | None) -> Any:
    if wanted_hz is None:
        return slice(None)
    errors = abs(np.nan_to_num(held_hz) / np.array(wanted_hz)[:, None] - 1)
    if errors.min(1).max() > 0.01:
        held, missing = listed(f"{hz:g}" for hz in held_hz), wanted_hz[errors.min(1).argmax()]
        raise InputError(f"no tone within 1% of {missing:g} Hz, among {held}", field="tones_hz")
    return np.unique(errors.argmin(1))


def working_phones(
    values: np.ndarray, phased: bool, depth_m: np.ndarray, skipped: tuple[int, ...]
) -> tuple[np.ndarray, list[str]]:
    """Which phones to use: not those skipped, silent, missing, or far louder than the rest."""
    if max(skipped, default=0) > len(depth_m):
        raise InputError(f"cannot skip phone {max(skipped)} of {len(depth_m)}", field="skip_phones")
    with np.errstate(over="ignore"):
        powers = abs(values) ** 2 if phased else abs(values.diagonal(0, 1, 2))[:, None]
    power = np.where(np.isfinite(powers), powers, 0).sum(1)
    if not power.any(axis=1).all():
        raise InputError("some tone is zero, NaN or infinite on every phone")
    wanted = ~np.isin(np.arange(len(depth_m)) + 1, skipped)
    # An exact zero at one tone is a gap; so is NaN in most of the snapshots that others have.
    present = np.isfinite(powers).all(0).sum(0)
    dead = ~power.all(0) | (2 * present < present.max())
    usual = np.quantile(power, 0.8, axis=1, keepdims=True, method="lower")
    loud = (power > 10 ** (FAULT_DB / 10) * usual).all(0) & (usual > 0).all() & (len(depth_m) > 7)
    notes = [
        f"left out phone {phone + 1} at {depth_m[phone]:g} m, which is "
        + ("silent or NaN" if dead[phone] else f"over {FAULT_DB} dB louder than the rest")
        for phone in np.flatnonzero(wanted & (dead | loud))
    ]
    return wanted & ~dead & ~loud, notes


def check_places(depth_m: np.ndarray, *horizontal_m: np.ndarray | None) -> None:
    """Refuse phones that make no array."""
    if not ((depth_m >= 0) & (depth_m < np.inf)).all():
        raise InputError("phone depths must be finite, and count down from the surface")
    places_m = np.column_stack([axis for axis in (depth_m, *horizontal_m) if axis is not None])
    if not np.isfinite(places_m).all():
        raise InputError("x_m and y_m must be finite")
    if len(np.unique(places_m, axis=0)) < 2:
        raise InputError("it takes working phones at two depths or more, or at two x_m or y_m")


def whole_snapshots(pressure: np.ndarray, notes: list[str]) -> np.ndarray:
    """Which snapshots have no gap and are not silent."""
    whole = np.isfinite(pressure).all(axis=(0, 2)) & pressure.any(axis=2).all(axis=0)
    if not whole.any():
        raise InputError("every snapshot is silent or holds NaN")
    if not whole.all():
        notes.append(f"left out {np.sum(~whole)} of {len(whole)} snapshots, silent or with NaN")
    return whole


def _independent_snapshots(covariance: np.ndarray, stated: int, notes: list[str]) -> Observation:
    """A covariance of low rank is the mean of no more independent snapshots than that."""
    observation = Observation.from_covariance(covariance, stated)
    rank = observation.vectors.shape[-2]
    if rank >= min(stated, observation.phones / 2):
        return observation
    notes.append(f"the covariance has rank {rank}, so it counts as {rank} of {stated} snapshots")
    return Observation.from_covariance(covariance, rank)
