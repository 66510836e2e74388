"""Active-sonar recordings and replicas, from any supported file or object, as (row, sample)."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pingfield.errors import InputError, option
from pingfield.io.formats import series
from pingfield.io.formats.audio import AUDIO_SUFFIXES, open_audio
from pingfield.io.formats.columns import from_pandas, from_text
from pingfield.io.formats.containers import ARRAY_SUFFIXES, open_arrays
from pingfield.io.formats.labelled import Array, nearest
from pingfield.io.formats.series import Power
from pingfield.io.formats.times import LATEST_START_S, read_times

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
MAX_SAMPLES = 10**11
SOUND_SPEED_M_S = 1500.0

Arrays = Mapping[str, Array]


@dataclass(frozen=True, eq=False)
class Recording:
    """Samples (row, sample), read on demand as `recording[rows, samples]` with two slices.

    A row is one ping of one beam: `ping, beam = divmod(row, recording.beams)`.

    parts: the array, or its real and imaginary parts, each with the indices that are fixed in it.
    axes: those of the array that hold the pings, the beams and the samples; None for one it lacks.
    sample_rate_hz: as the file states it.
    start_s: the time of each ping's first sample. It is 0 unless the file says otherwise.
    bearings_deg: of each beam, in the file's order; None without beams.
    power: how the file stores samples that are power alone. They are handed over as linear power.
    sound_speed_m_s: the caller's, or else the file's, or else 1500.
    notes: what was assumed of the file, to be shown with the result.
    """

    name: str
    parts: tuple[tuple[Array, Mapping[int, int]], ...]
    axes: tuple[int | None, int | None, int]
    sample_rate_hz: float | None = None
    start_s: float = 0.0
    bearings_deg: np.ndarray | None = field(default=None, repr=False)
    power: Power | None = None
    sound_speed_m_s: float = SOUND_SPEED_M_S
    notes: tuple[str, ...] = ()

    @property
    def beams(self) -> int:
        """Rows in each ping."""
        return self._size(self.axes[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self._size(self.axes[0]) * self.beams, self._size(self.axes[2])

    @property
    def real(self) -> bool:
        return len(self.parts) == 1 and self.parts[0][0].dtype.kind != "c"

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        rows, samples = np.arange(*key[0].indices(self.shape[0])), key[1]
        if not len(rows):
            return self[:1, samples][:0]
        if self.axes[1] is None:
            block = self._read(key[0], 0, samples)
        else:
            pings, beams = np.divmod(rows, self.beams)
            cuts = [0, *np.flatnonzero(np.diff(pings)) + 1], [*np.flatnonzero(np.diff(pings)), -1]
            block = np.concatenate(
                [
                    self._read(pings[a], slice(beams[a], beams[b] + 1, key[0].step), samples)
                    for a, b in zip(*cuts, strict=True)
                ]
            )
        if self.power == "db":
            with np.errstate(over="ignore"):
                return np.exp(block.astype(float) * (np.log(10) / 10))
        if self.power and (block < 0).any():
            raise InputError(
                f"{self.name}: power cannot be negative; if in dB, give "
                f"{option('power', value='db')}"
            )
        return block

    def _size(self, axis: int | None) -> int:
        return 1 if axis is None else self.parts[0][0].shape[axis]

    def _read(self, ping: int | slice, beam: int | slice, samples: slice) -> np.ndarray:
        wanted = dict(zip(self.axes, (ping, beam, samples), strict=True))
        blocks = [
            part[tuple(fixed.get(axis, wanted.get(axis, 0)) for axis in range(part.ndim))]
            for part, fixed in self.parts
        ]
        block = blocks[0] if len(blocks) == 1 else blocks[0] + 1j * blocks[1]
        row_axis = self.axes[0 if isinstance(ping, slice) else 1]
        return block[None] if row_axis is None else block.T if row_axis > self.axes[2] else block


@dataclass(frozen=True)
class Pings:
    """A continuous recording, cut into pings every `interval` samples, which need not be whole.

    Its channels or beams are the `beams` of each ping: `ping, beam = divmod(row, pings.beams)`.
    """

    recording: Recording
    interval: float

    def __post_init__(self) -> None:
        if self.recording.shape[0] > self.recording.beams > 1:
            raise InputError(
                f"{self.recording.name}: is cut into pings; drop {option('ping_interval_s')}"
            )

    @property
    def beams(self) -> int:
        """Rows in each ping."""
        return self.recording.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        pings = -int((1 - self.recording.shape[1]) // self.interval)
        return pings * self.beams, int(self.interval)

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        rows, samples = (range(size)[part] for size, part in zip(self.shape, key, strict=True))
        pings, beams = np.divmod(np.array(rows), self.beams)
        starts = np.round(pings * self.interval).astype(int) + samples.start
        block = np.full(
            (len(rows), len(samples)), np.nan, float if self.recording.real else complex
        )
        # One read for all, unless most of it would lie between the samples that are wanted.
        dense = (np.ptp(beams) + 1) * (np.ptp(starts) + len(samples)) <= 4 * block.size
        cuts = np.flatnonzero(np.diff(pings) * (not dense)) + 1
        for run in np.split(np.arange(len(rows)), cuts):
            low, first = beams[run].min(), starts[run[0]]
            span = self.recording[
                low : beams[run].max() + 1, first : starts[run[-1]] + len(samples)
            ]
            for row in run:
                present = span[beams[row] - low, starts[row] - first :][: len(samples)]
                block[row, : len(present)] = present
        return block


@contextmanager
def open_recording(
    source: Any,
    variable: str | None = None,
    *,
    iq: bool = False,
    channel: int | None = None,
    transpose: bool = False,
    power: Power | None = None,
    sample_rate_hz: float | None = None,
    sound_speed_m_s: float | None = None,
    filtered: bool = False,
    role: str = "recording",
) -> Iterator[Recording]:
    """Open a file, or wrap an array, a mapping, or an object of xarray's or pandas'.

    Axes without names are ([ping,] [beam,] sample). Beams need a vector such as `bearing_deg`.

    variable: the array or column to read; "a,b" names a real and an imaginary part.
    iq: the axis of length two holds the real and imaginary parts.
    channel: the one channel, or else beam, or else row to read, counted from 0.
    transpose: the samples run along the first axis.
    power: the samples are power alone, "linear" or "db", whatever their name and unit say.
    sample_rate_hz, sound_speed_m_s: the user's, if given. They settle any doubt in the file.
    filtered: the caller has no pulse, and will take the samples for a matched filter's output.
    role: "recording" or "replica", which decides between the arrays of a file that holds both.
    """
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else role
    with ExitStack() as stack:
        arrays = _open(source, name, variable, role, stack)
        parts = series.choose(name, arrays, variable, role)
        samples, arrays = parts[0], series.beside(arrays, parts[0])
        try:
            stated_hz = series.rate_hz(arrays, samples)
        except InputError:
            if not sample_rate_hz:
                raise
            stated_hz = None
        rate_hz = sample_rate_hz or stated_hz
        recording = _arranged(name, arrays, parts, iq, channel, transpose, rate_hz)
        if power and not recording.real:
            raise InputError(
                f"{name}: the samples are complex, so they are not power; drop {option('power')}"
            )
        if role == "recording":
            speed = sound_speed_m_s or series.sound_speed_m_s(arrays, samples)
            power = power or (series.power_of(samples) if recording.real else None)
            if filtered and not (variable or power):
                series.check_no_replica(arrays, samples)
            recording = replace(recording, power=power, sound_speed_m_s=speed or SOUND_SPEED_M_S)
        yield _timed(recording, arrays, stated_hz, sample_rate_hz, role)


def _open(source: Any, name: str, variable: str | None, role: str, stack: ExitStack) -> Arrays:
    suffix = Path(name).suffix.lower()
    if hasattr(source, "iloc") and source.index.nlevels == 1:
        return from_pandas(source, name, variable)
    if suffix in ARRAY_SUFFIXES or not isinstance(source, str | os.PathLike):
        return stack.enter_context(open_arrays(source, name))
    if suffix in TEXT_SUFFIXES:
        return from_text(name, variable)
    if suffix not in AUDIO_SUFFIXES:
        known = ", ".join(AUDIO_SUFFIXES + ARRAY_SUFFIXES + TEXT_SUFFIXES)
        raise InputError(f"{name}: the name of a {role} must end in one of {known}")
    if variable:
        raise InputError(f"{name}: has no named variables, such as {variable!r}")
    return {"sound": stack.enter_context(open_audio(name))}


def _arranged(
    name: str,
    arrays: Arrays,
    parts: list[Array],
    iq: bool,
    channel: int | None,
    transpose: bool,
    rate_hz: float | None,
) -> Recording:
    """Give each axis its role. Those of length one have none."""
    array = parts[0]
    if array.size < 2:
        raise InputError(f"{name}: holds no series of numbers")
    if array.size > MAX_SAMPLES:
        raise InputError(
            f"{name}: {array.size:.3g} samples are more than the limit, {MAX_SAMPLES:.0e}"
        )
    axes = [axis for axis, size in enumerate(array.shape) if size > 1]
    fixed: list[dict[int, int]] = [{} for _ in parts]
    if iq:
        pairs = [axis for axis in axes if array.shape[axis] == 2]
        if len(parts) > 1 or array.dtype.kind == "c" or not pairs or len(axes) < 2:
            raise InputError(f"{name}: {option('iq')} needs two channels of real numbers")
        parts, fixed = [array, array], [{pairs[-1]: 0}, {pairs[-1]: 1}]
        axes.remove(pairs[-1])
    sample = axes[0] if transpose else series.sample_axis(arrays, array, axes, rate_hz)
    axes.remove(sample)
    beam, bearings_deg = _beams(arrays, array, axes)
    if channel is not None:
        axis = series.dimension(array, axes, ".*(channel|phone).*")
        if axis is None and axes:
            axis = beam if beam is not None and len(axes) < 3 else axes[-1 if transpose else 0]
        if channel >= (count := 1 if axis is None else array.shape[axis]):
            raise InputError(f"{name}: no channel {channel}; they count from 0 to {count - 1}")
        if axis is not None:
            fixed = [indices | {axis: channel} for indices in fixed]
            axes.remove(axis)
        if axis == beam and bearings_deg is not None:
            beam, bearings_deg = None, bearings_deg[[channel]]
    pings = [axis for axis in axes if axis != beam]
    if len(pings) > 1:
        raise InputError(
            f"{name}: has the shape {array.shape}, not (ping, sample). Add a vector bearing_deg "
            f"with a bearing for each beam, or pick one channel with {option('channel')}"
        )
    roles = pings[0] if pings else None, beam, sample
    return Recording(name, tuple(zip(parts, fixed, strict=True)), roles, bearings_deg=bearings_deg)


def _beams(arrays: Arrays, array: Array, axes: list[int]) -> tuple[int | None, np.ndarray | None]:
    """The axis of the beams, and their bearings. A lone beam has a bearing, but needs no axis."""
    for axis in axes[::-1]:
        vector = series.coordinate(arrays, array, series.BEARING, axis)
        if vector and series.dimension(array, [axis], "ping.*") is None:
            if not np.isfinite(bearings_deg := vector.vector("degree")).all():
                raise InputError(f"{array.path}: {vector.name} holds NaN or infinity")
            return axis, bearings_deg
    lone = [
        vector for vector in nearest(arrays.values(), series.BEARING, array) if vector.size == 1
    ]
    return None, lone[0].vector("degree") if lone else None


def _timed(
    recording: Recording, arrays: Arrays, stated_hz: float | None, given_hz: float | None, role: str
) -> Recording:
    """With the rate and the start that the times of the samples give, or else their ranges."""
    samples, by_times_s = recording.parts[0][0], None
    vector, ranges = series.places(arrays, samples, recording.axes[2])
    times = vector and read_times(vector, recording.sound_speed_m_s if ranges else None)
    if stated_hz and not (given_hz or (times and times.rate_hz)):
        series.check_no_decimation(arrays, samples)
    if vector and times:
        if times.doubt and not (given_hz or stated_hz or role == "replica"):
            raise InputError(
                f"{recording.name}: {vector.name} {times.doubt}; give {option('sample_rate_hz')}"
            )
        if not (given_hz or series.agree(times, stated_hz)):
            raise InputError(
                f"{recording.name}: states a rate of {stated_hz:g} Hz, but {vector.name} gives "
                f"{times.rate_hz:g} Hz; give "
                f"{option('sound_speed_m_s') if ranges else 'its unit'}, or "
                f"{option('sample_rate_hz')}"
            )
        if times.rate_hz and not (vector.unit or given_hz or stated_hz):
            unit, other = ("metres", "range_km") if ranges else ("seconds", "time_ms")
            note = (
                f"{vector.name} states no unit, so it was read in {unit}, which gives a rate of "
                f"{times.rate_hz:g} Hz; for another unit, give it a name such as {other}"
            )
            recording = replace(recording, notes=(note,))
        stated_hz = stated_hz or times.rate_hz
        if times.delay is not None:
            start_s = times.delay / (given_hz or stated_hz or np.inf)
            by_times_s = start_s if abs(start_s) <= LATEST_START_S else None
    elif not given_hz:
        for each in nearest(arrays.values(), f"{series.TIME}|{series.RANGE}", samples):
            if each.shape == samples.shape:
                raise InputError(
                    f"{recording.name}: {each.name} must be one vector for all pings. To count "
                    f"from each ping's first sample instead, give {option('sample_rate_hz')}"
                )
            if role == "recording" and each.is_vector and each.size not in (1, *samples.shape):
                raise InputError(
                    f"{recording.name}: {each.name} has {each.size} values, which fits no axis of "
                    f"{samples.name}, {samples.shape}. To do without it, give "
                    f"{option('sample_rate_hz')}"
                )
    if role == "recording":
        recording = replace(recording, start_s=series.start_s(arrays, samples, by_times_s) or 0.0)
    return replace(recording, sample_rate_hz=stated_hz)
