"""The samples of a recording as (row, sample), read on demand."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pingfield.errors import InputError, option
from pingfield.io.formats.labelled import Array
from pingfield.io.recordings.metadata import Power


@dataclass(frozen=True, eq=False)
class Recording:
    """Samples (row, sample), read on demand as `recording[rows, samples]` with two slices.

    A row is one ping of one beam: `ping, beam = divmod(row, recording.beams)`.

    axes: those of `array` that hold the pings, the beams and the samples; None for one it lacks.
    fixed: the index along any other axis, if not 0.
    bearings_deg: of each beam, in the file's order; None without beams.
    power: how the file stores samples that are power alone. They are handed over as linear power.
    sound_speed_m_s: the caller's, or else the file's, or else 1500.
    sample_rate_hz: as the file states it.
    start_s: the time of each ping's first sample. It is 0 unless the file says otherwise.
    notes: what was assumed of the file, to be shown with the result.
    """

    array: Array
    axes: tuple[int | None, int | None, int]
    fixed: Mapping[int, int]
    bearings_deg: np.ndarray | None = field(repr=False)
    power: Power | None
    sound_speed_m_s: float
    sample_rate_hz: float | None
    start_s: float
    notes: tuple[str, ...]

    @property
    def name(self) -> str:
        return str(self.array.path)

    @property
    def beams(self) -> int:
        """Rows in each ping."""
        return self._size(self.axes[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self._size(self.axes[0]) * self.beams, self._size(self.axes[2])

    @property
    def real(self) -> bool:
        return self.array.dtype.kind != "c"

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        rows, samples = np.arange(*key[0].indices(self.shape[0])), key[1]
        if not len(rows):
            return self[:1, samples][:0]
        if self.axes[1] is None:
            block = self._read(key[0], 0, samples)
        else:
            runs = np.split(rows, np.flatnonzero(np.diff(rows // self.beams)) + 1)
            ends = (np.divmod(run[[0, -1]], self.beams) for run in runs)
            block = np.concatenate(
                [self._read(p[0], slice(b[0], b[1] + 1, key[0].step), samples) for p, b in ends]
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
        return 1 if axis is None else self.array.shape[axis]

    def _read(self, ping: int | slice, beam: int | slice, samples: slice) -> np.ndarray:
        wanted = dict(zip(self.axes, (ping, beam, samples), strict=True))
        block = self.array[
            tuple(wanted.get(axis, self.fixed.get(axis, 0)) for axis in range(self.array.ndim))
        ]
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
