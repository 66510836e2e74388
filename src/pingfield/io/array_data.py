"""What a vertical array recorded at some tones, from any of the files that `locate` reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import xarray as xr
from pydantic import Field, PositiveFloat, PositiveInt

from pingfield.errors import InputError
from pingfield.io.formats.audio import AUDIO_SUFFIXES
from pingfield.io.formats.containers import ARRAY_SUFFIXES, Array, in_memory, open_arrays, pick
from pingfield.io.formats.saga import read_saga
from pingfield.io.tones import read_tones
from pingfield.mfp.observation import Observation
from pingfield.settings import Settings, Several

ArraySource = str | Path | Mapping[str, Any] | xr.Dataset

MAX_TONES, MAX_PHONES, MAX_SNAPSHOTS = 256, 1024, 10**6
# A phone this much louder than nearly all others is faulty.
FAULT_DB = 20


class Reading(Settings):
    """How to read array data."""

    tones_hz: Annotated[Several[PositiveFloat], Field(max_length=MAX_TONES)] | None = None
    """The tones of a sound file; for other data, those to keep."""
    phone_depths_m: Several[float] | None = None
    """The depth of each channel, in place of the data's `depth_m`."""
    skip_phones: Several[PositiveInt] | None = None
    """Phones to leave out, counted from 1."""
    snapshots: Annotated[int, Field(ge=1, le=MAX_SNAPSHOTS)] | None = None
    """How many independent snapshots a covariance is the mean of."""
    phone_axis: Literal[2, 3] | None = None
    """The axis of `pressure`, counted from 1, that holds the phones, if its shape cannot tell."""
    snapshot_s: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The length of a snapshot in a sound file."""
    start_s: Annotated[float, Field(ge=0, le=1e9)] = 0.0
    """Where to start in a sound file."""
    stop_s: PositiveFloat | None = None
    """Where to stop in a sound file."""
    conjugate: bool = False
    """Conjugate data that have the time factor exp(−iωt)."""


@dataclass(frozen=True)
class ArrayData:
    """An `observation` at `frequency_hz` (tone) and `depth_m` (phone), and what was left out."""

    frequency_hz: np.ndarray
    depth_m: np.ndarray
    observation: Observation
    notes: tuple[str, ...]


def read_array_data(source: ArraySource, **options: Any) -> ArrayData:
    """Read a file, a mapping or a dataset; `options` are those of `Reading`.

    Arrays are `frequency_hz`, `depth_m`, and `pressure` (tone, [snapshot,] phone) or `covariance`
    (tone, phone, phone). A file with none of the known suffixes is taken to be SAGA's.
    """
    reading = Reading.parse(options)
    name = str(source) if isinstance(source, str | Path) else "the data"
    suffix = Path(name).suffix.lower()
    if suffix in AUDIO_SUFFIXES:
        if not (reading.tones_hz and reading.phone_depths_m):
            raise InputError(f"{name}: a sound file needs --tones and --phone-depths")
        _check_tones(tones_hz := np.array(reading.tones_hz), name)
        times_s = reading.snapshot_s, reading.start_s, reading.stop_s
        pressure = read_tones(name, tones_hz, len(reading.phone_depths_m), *times_s)
        source = {"frequency_hz": tones_hz, "pressure": pressure}
        reading = reading.model_copy(update={"phone_axis": 3})
    elif reading.snapshot_s or reading.start_s or reading.stop_s:
        raise InputError(f"{name}: --snapshot-length, --start and --stop are for sound files")
    elif suffix in ARRAY_SUFFIXES:
        with open_arrays(name) as arrays:
            return _from_arrays(arrays, reading, name)
    elif isinstance(source, str | Path):
        source = read_saga(source)
    return _from_arrays(_named_arrays(source, name), reading, name)


def _named_arrays(source: Any, name: str) -> dict[str, Array]:
    if isinstance(source, xr.Dataset):
        source = {**source.attrs, **source.variables}
    if not isinstance(source, Mapping):
        raise InputError("give a file, or a mapping with frequency_hz, depth_m and pressure")
    arrays = {}
    for key, given in source.items():
        array = in_memory(name, str(key), given)
        if array.dtype.kind in "iufc":
            arrays[str(key)] = replace(array, dims=getattr(given, "dims", ()))
    return arrays


def _from_arrays(arrays: Mapping[str, Array], reading: Reading, name: str) -> ArrayData:
    # The fields of a MATLAB struct go by their own names.
    arrays = {key.rpartition(".")[2].lower(): array for key, array in arrays.items()} | dict(arrays)
    frequency_hz = _vector(pick(arrays, "frequency_hz", name), name)
    tones = _chosen_tones(frequency_hz, reading.tones_hz, name)
    _check_tones(frequency_hz[tones], name)
    depth_m = np.array(reading.phone_depths_m or _vector(pick(arrays, "depth_m", name), name))
    if not 2 <= len(depth_m) <= MAX_PHONES:
        raise InputError(f"{name}: {len(depth_m)} phone depths; it takes from 2 to {MAX_PHONES}")
    shape = len(frequency_hz), len(depth_m)
    if phased := not {"pressure", "pressure_real"}.isdisjoint(arrays):
        if reading.snapshots:
            raise InputError(f"{name}: --snapshots is for a covariance; pressure holds its own")
        values = _pressure(arrays, shape, reading.phone_axis, name)
    elif not {"covariance", "covariance_real"}.isdisjoint(arrays):
        values = _covariance(arrays, shape, name)
    else:
        raise InputError(f"{name}: holds neither 'pressure' nor 'covariance'")
    values = values[tones].conj() if reading.conjugate else values[tones]
    try:
        phones, notes = _working_phones(values, phased, depth_m, reading.skip_phones or ())
        if phased:
            observation = _whole_snapshots(values[..., phones], notes)
        else:
            count = reading.snapshots or _stated_snapshots(arrays)
            observation = _independent_snapshots(values[:, phones][..., phones], count, notes)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return ArrayData(frequency_hz[tones], depth_m[phones], observation, tuple(notes))


def _vector(array: Array, name: str) -> np.ndarray:
    if array.dtype.kind == "c" or not 0 < array.size == max(array.shape, default=1):
        raise InputError(f"{name}: {array.name} must be a real vector (got shape {array.shape})")
    return array.read(2**20).astype(float).ravel()


def _check_tones(frequency_hz: np.ndarray, name: str) -> None:
    if len(frequency_hz) > MAX_TONES:
        raise InputError(
            f"{name}: {len(frequency_hz)} tones; keep {MAX_TONES} at most with --tones"
        )
    if not ((frequency_hz > 0) & (frequency_hz < np.inf)).all():
        raise InputError(f"{name}: frequencies must be positive and finite")
    values, counts = np.unique(frequency_hz, return_counts=True)
    if counts.max() > 1:
        raise InputError(f"{name}: the tone {values[counts.argmax()]:g} Hz is given twice")


def _chosen_tones(held_hz: np.ndarray, wanted_hz: tuple[float, ...] | None, name: str) -> Any:
    if wanted_hz is None:
        return slice(None)
    errors = abs(np.nan_to_num(held_hz) / np.array(wanted_hz)[:, None] - 1)
    if errors.min(1).max() > 0.01:
        held = np.array2string(held_hz, precision=2, threshold=20, max_line_width=999)
        missing_hz = wanted_hz[errors.min(1).argmax()]
        raise InputError(f"{name}: no tone within 1% of {missing_hz:g} Hz; it holds {held}")
    return np.unique(errors.argmin(1))


def _complex(arrays: Mapping[str, Array], key: str, name: str) -> np.ndarray:
    """An array stored as complex numbers or as `key_real` and `key_imag`.

    Where its dimensions have names, the tones come first and the phones last.
    """
    if key not in arrays:
        real, imag = (pick(arrays, f"{key}_{part}", name) for part in ("real", "imag"))
        if real.shape != imag.shape:
            raise InputError(f"{name}: {real.name} and {imag.name} differ in shape")
        values = real.read().astype(complex) + 1j * imag.read()
    elif arrays[key].dtype.kind == "c":
        values = arrays[key].read().astype(complex, copy=False)
    else:
        raise InputError(f"{name}: {key} is real; matched-field processing needs its phase too")
    axes = _named_axes(arrays, key)
    if key == "covariance":  # Its rows and columns keep their order.
        axes.pop("depth_m", None)
    places = {"frequency_hz": 0, "depth_m": -1}
    return np.moveaxis(values, list(axes.values()), [places[vector] for vector in axes])


def _named_axes(arrays: Mapping[str, Array], key: str) -> dict[str, int]:
    """The axes of an array that share their dimension with `frequency_hz` and with `depth_m`."""
    dims = (arrays.get(key) or arrays[f"{key}_real"]).dims
    axes = {
        vector: [axis for axis, dim in enumerate(dims) if dim in arrays[vector].dims]
        for vector in ("frequency_hz", "depth_m")
        if vector in arrays
    }
    if axes.get("frequency_hz") == axes.get("depth_m"):
        return {}
    return {vector: found[0] for vector, found in axes.items() if len(found) == 1}


def _pressure(
    arrays: Mapping[str, Array], shape: tuple[int, int], phone_axis: int | None, name: str
) -> np.ndarray:
    """As (tone, snapshot, phone)."""
    tones, phones = shape
    given = _complex(arrays, "pressure", name)
    values = given[None] if tones == 1 and given.ndim < 3 else given
    values = values[:, None] if values.ndim == 2 else values
    if values.ndim != 3 or len(values) != tones or phones not in values.shape[1:]:
        raise InputError(
            f"{name}: pressure has shape {given.shape}, but {tones} tones and {phones} phone "
            f"depths need ({tones}, {phones}) or ({tones}, snapshots, {phones})"
        )
    if values.shape[1] == values.shape[2]:
        phone_axis = phone_axis or (3 if "depth_m" in _named_axes(arrays, "pressure") else None)
        if phone_axis is None:
            raise InputError(
                f"{name}: pressure has {phones} snapshots and as many phones; "
                "say which axis holds the phones with --phone-axis 2 or 3"
            )
        return values.mT if phone_axis == 2 else values
    return values if values.shape[2] == phones else values.mT


def _covariance(arrays: Mapping[str, Array], shape: tuple[int, int], name: str) -> np.ndarray:
    tones, phones = shape
    given = _complex(arrays, "covariance", name)
    values = given[None] if given.ndim == 2 else given
    if values.shape != (tones, phones, phones):
        raise InputError(
            f"{name}: covariance has shape {given.shape}, but {tones} tones and {phones} phone "
            f"depths need ({tones}, {phones}, {phones})"
        )
    return values


def _stated_snapshots(arrays: Mapping[str, Array]) -> int:
    if "snapshots" not in arrays or arrays["snapshots"].size != 1:
        return 1
    return Reading.parse({"snapshots": arrays["snapshots"].read().item()}).snapshots or 1


def _working_phones(
    values: np.ndarray, phased: bool, depth_m: np.ndarray, skipped: tuple[int, ...]
) -> tuple[np.ndarray, list[str]]:
    """Which phones to use: not those skipped, silent, missing, or far louder than the rest."""
    if max(skipped, default=0) > len(depth_m):
        raise InputError(f"cannot skip phone {max(skipped)} of {len(depth_m)}")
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
    used = wanted & ~dead & ~loud
    if not ((depth_m[used] >= 0) & (depth_m[used] < np.inf)).all():
        raise InputError("phone depths must be finite, and count down from the surface")
    if len(set(depth_m[used])) < 2:
        raise InputError("it takes working phones at two depths or more")
    return used, notes


def _whole_snapshots(pressure: np.ndarray, notes: list[str]) -> Observation:
    """Leave out snapshots that have a gap or are silent."""
    whole = np.isfinite(pressure).all(axis=(0, 2)) & pressure.any(axis=2).all(axis=0)
    if not whole.any():
        raise InputError("every snapshot is silent or holds NaN")
    if not whole.all():
        notes.append(f"left out {np.sum(~whole)} of {len(whole)} snapshots, silent or with NaN")
    return Observation.from_snapshots(pressure[:, whole])


def _independent_snapshots(covariance: np.ndarray, stated: int, notes: list[str]) -> Observation:
    """A covariance of low rank is the mean of no more independent snapshots than that."""
    observation = Observation.from_covariance(covariance, stated)
    rank = observation.vectors.shape[-2]
    if rank >= min(stated, observation.phones / 2):
        return observation
    notes.append(f"the covariance has rank {rank}, so it counts as {rank} of {stated} snapshots")
    return Observation.from_covariance(covariance, rank)
