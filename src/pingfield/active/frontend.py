"""The front end (1–4): baseband, matched filter and decimate, all in one pass of FFTs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import ceil
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import ndtr

from pingfield.active.pulses import Pulse
from pingfield.errors import InputError

MAX_SPACING = 2**18
"""The most samples to a cell."""

# An edge of the passband is a Gaussian's integral. It is complete this many deviations away.
_EDGE_DEVIATIONS = 6


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Turns samples into cells: the matched filter's output, once per reciprocal bandwidth.

    Cell k answers to an echo that starts at k / `cell_rate_hz`. With a replica of unit energy,
    white noise keeps its power.

    replica: the pulse at `sample_rate_hz`, in the same band as the samples.
    bandwidth_hz: the rate of cells wanted; any ratio to the sample rate will do.
    centre_hz: the frequency in the samples that goes to zero.
    real: whether the samples are real. Only their positive frequencies are then used.
    narrow: cut the band to `bandwidth_hz`, as a wider replica needs if no echo is to fall between
        two cells.
    whitener: the taps of a causal filter for the cells.
    """

    replica: np.ndarray
    sample_rate_hz: float
    bandwidth_hz: float
    centre_hz: float = 0.0
    real: bool = False
    narrow: bool = False
    whitener: np.ndarray = field(default_factory=lambda: np.ones(1))
    _responses: dict[tuple[int, int], tuple[int, np.ndarray]] = field(
        default_factory=dict, init=False, repr=False
    )

    def __post_init__(self) -> None:
        if self.bandwidth_hz > self.sample_rate_hz * (1 + 1e-9):
            raise InputError(
                f"a bandwidth of {self.bandwidth_hz:g} Hz is more than the sample rate, "
                f"{self.sample_rate_hz:g} Hz"
            )
        if self.sample_rate_hz > MAX_SPACING * self.bandwidth_hz:
            raise InputError(
                f"a bandwidth of {self.bandwidth_hz:g} Hz is below the limit of 1/{MAX_SPACING} "
                "of the sample rate; decimate the recording first"
            )
        low_hz, high_hz = (self.centre_hz + side * self.bandwidth_hz for side in (-0.45, 0.45))
        if self.real and not 0 < low_hz < high_hz < self.sample_rate_hz / 2:
            raise InputError(
                f"a band {self.bandwidth_hz:g} Hz wide around {self.centre_hz:g} Hz does not fit "
                f"between 0 and {self.sample_rate_hz / 2:g} Hz, half the sample rate"
            )

    @classmethod
    def for_pulse(cls, pulse: Pulse, sample_rate_hz: float, real: bool = False) -> Self:
        """The front end for real samples around the pulse's centre, or complex ones around 0 Hz."""
        replica = pulse.replica(sample_rate_hz, baseband=not real)
        return cls(replica, sample_rate_hz, pulse.band_hz, pulse.centre_hz if real else 0.0, real)

    @cached_property
    def ratio(self) -> tuple[int, int]:
        """So many cells for so many samples. Both numbers make fast FFTs."""
        return _fast_ratio(self.sample_rate_hz / self.bandwidth_hz)

    @property
    def spacing(self) -> float:
        """Samples from one cell to the next."""
        return self.ratio[1] / self.ratio[0]

    @property
    def cell_rate_hz(self) -> float:
        """The bandwidth, to within 0.2%."""
        return self.sample_rate_hz / self.spacing

    @property
    def margin(self) -> int:
        """How many samples a cell depends on, before and after those under the replica."""
        ringing = self.sample_rate_hz / self._passband[2] if self._passband else 0
        return ceil(ringing + (len(self.whitener) - 1) * self.spacing)

    @property
    def pulse_gain(self) -> float:
        """An echo's peak power in the cells over its mean square in the samples.

        That is the pulse's length in samples. A real echo loses half, its negative frequencies.
        """
        power = np.abs(self.replica) ** 2
        return power.sum() ** 2 / (power**2).sum() / (2 if self.real else 1)

    def cell_count(self, samples: int) -> int:
        """The number of cells that start within a ping of so many samples."""
        return (samples - 1) * self.ratio[0] // self.ratio[1] + 1

    def __call__(self, samples: Any, start: int = 0, stop: int | None = None) -> np.ndarray:
        """Cells `start` to `stop`, (..., cell), of finite samples (..., sample).

        Only the samples that they depend on are read, so a long recording can stay on disk and go
        through in blocks. Samples outside the ping count as zero.
        """
        stop = self.cell_count(samples.shape[-1]) if stop is None else stop
        return Frames([self], samples, start, stop).cells(self)

    def _filter(self, spectrum: np.ndarray, size: int, margin: int) -> np.ndarray:
        """Filter the spectra of windows of `size` periods. Folding them is sampling the output."""
        lowest, response = self._response(size, margin)
        bins, width = size * self.ratio[0], spectrum.shape[-1]
        folded = np.zeros((*spectrum.shape[:-1], bins), complex)
        done = 0
        while done < len(response):
            source, target = (lowest + done) % width, (lowest + done) % bins
            run = min(len(response) - done, width - source, bins - target)
            part = spectrum[..., source : source + run] * response[done : done + run]
            folded[..., target : target + run] += part
            done += run
        return fft.ifft(folded, overwrite_x=True)

    def _response(self, size: int, margin: int) -> tuple[int, np.ndarray]:
        """The first bin in the passband, which may be negative, and the gains from there on."""
        if (size, margin) not in self._responses:
            length = size * self.ratio[1]
            bin_hz = self.sample_rate_hz / length
            bins, gain = np.arange(length), np.ones(1)
            if self._passband:
                low_hz, high_hz, edge_hz = self._passband
                reach_hz = _EDGE_DEVIATIONS * edge_hz
                limits = (low_hz - reach_hz) / bin_hz, (high_hz + reach_hz) / bin_hz
                bins = np.arange(ceil(limits[0]), ceil(limits[1]))
                bins = bins[(bins >= 0) & (bins <= length // 2)] if self.real else bins
                gain = ndtr((bins * bin_hz - low_hz) / edge_hz)
                gain -= ndtr((bins * bin_hz - high_hz) / edge_hz)
            matched = fft.fft(np.pad(self.replica, (margin, 0)), length)[bins % length].conj()
            if len(self.whitener) > 1:
                delay = np.exp(-2j * np.pi * (bins * bin_hz - self.centre_hz) / self.cell_rate_hz)
                gain = gain * np.polyval(self.whitener[::-1], delay)
            else:
                gain = gain * self.whitener[0]
            self._responses[size, margin] = bins[0], matched * (gain / self.spacing)
        return self._responses[size, margin]

    @cached_property
    def _passband(self) -> tuple[float, float, float] | None:
        """The low-pass filter's lower edge, upper edge and the edges' deviation, in Hz.

        Smooth edges keep its ringing short, so that blocks join and strong echoes stay put.
        """
        rate_hz, band_hz, centre_hz = self.sample_rate_hz, self.cell_rate_hz, self.centre_hz
        spare = len(self.replica) > 1 and self.spacing > 32  # Most bins hold none of the pulse.
        if self.ratio == (1, 1) or (self.ratio[0] == 1 and not (self.real or self.narrow or spare)):
            return None
        if self.narrow:  # Half the power passes at each edge, so white noise stays white.
            edge_hz = band_hz / 32
            half_hz = band_hz / 2 + 0.545 * edge_hz
        else:
            room_hz = min(centre_hz, rate_hz / 2 - centre_hz) if self.real else rate_hz / 2
            room_hz = min(room_hz, 8 * band_hz)
            edge_hz = max((room_hz - band_hz / 2) / (2 * _EDGE_DEVIATIONS), band_hz / 256)
            half_hz = room_hz - _EDGE_DEVIATIONS * edge_hz
        return centre_hz - half_hz, centre_hz + half_hz, edge_hz


@lru_cache(maxsize=64)
def _fast_ratio(spacing: float) -> tuple[int, int]:
    def rank(pair: tuple[int, int]) -> tuple[bool, float]:
        error = abs(pair[1] / pair[0] / spacing - 1)
        return error > 1e-9 or pair[1] > 4096, max(error, 2e-3)

    pairs = [
        (cells, nearest(round(cells * spacing)))
        for cells in sorted({fft.next_fast_len(count) for count in range(1, 129)})
        for nearest in (fft.next_fast_len, fft.prev_fast_len)
    ]
    return min(pairs, key=rank)


class Frames:
    """The `spectrum` (..., frame, bin) of the `windows` of samples behind cells `start` to `stop`.

    This is the first half of overlap-save. It serves all `fronts`, which have the same rates and
    length of replica. No cell depends on the `spare` samples at each end of a window.
    """

    def __init__(
        self, fronts: Sequence[FrontEnd], samples: Any, start: int, stop: int, spare: int = 0
    ) -> None:
        front, self._margin = fronts[0], max(each.margin for each in fronts) + spare
        cells, per = front.ratio
        # Lengths are counted in periods of the ratio.
        first, periods = start // cells, -(-stop // cells) - start // cells
        overlap = ceil((len(front.replica) - 1 + 2 * self._margin) / per)
        self._size = fft.next_fast_len(min(periods + overlap, max(6 * overlap, 8192 // per)))
        self._hop, self._span = self._size - overlap, (start, stop)
        frames, offset = -(-periods // self._hop), first * per - self._margin
        block = _padded(samples, offset, offset + (frames * self._hop + overlap) * per)
        windows = sliding_window_view(block, self._size * per, axis=-1)
        self.windows, self._real = windows[..., :: self._hop * per, :], front.real

    @cached_property
    def spectrum(self) -> np.ndarray:
        return fft.rfft(self.windows) if self._real else fft.fft(self.windows)

    def cells(self, front: FrontEnd) -> np.ndarray:
        """The cells (..., cell) of one of the front ends."""
        (start, stop), (cells, per) = self._span, front.ratio
        if self._hop == self._size and per == 1:  # There is nothing to filter.
            output = self.windows * front.replica.conj().astype(complex)
        else:
            output = front._filter(self.spectrum, self._size, self._margin)
        output = output[..., : self._hop * cells].reshape(*self.windows.shape[:-2], -1)
        output = output[..., start % cells :][..., : stop - start]
        if front.centre_hz:
            output *= tone(-front.centre_hz / front.cell_rate_hz, start, stop)
        return output


def tone(cycles: float, start: int, stop: int) -> np.ndarray:
    """exp(2πi `cycles` n) for n from `start` to `stop`, as products, which are far quicker."""
    coarse, fine = np.arange(start, stop, 128), np.arange(128)
    products = np.outer(np.exp(2j * np.pi * cycles * coarse), np.exp(2j * np.pi * cycles * fine))
    return products.ravel()[: stop - start]


def _padded(samples: Any, start: int, stop: int) -> np.ndarray:
    """`samples[..., start:stop]` in double precision, with zeros beyond both ends."""
    inside = np.asarray(samples[..., max(start, 0) : max(stop, 0)])
    block = np.zeros((*inside.shape[:-1], stop - start), np.result_type(inside, float))
    block[..., max(-start, 0) :][..., : inside.shape[-1]] = inside
    return block
