"""A long sound, transformed one window at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from pingfield.errors import InputError, option

# Each window holds this many snapshots, with Hann's taper, which overlap by half.
SNAPSHOTS = 8
MAX_WINDOW_VALUES = 2**26


@dataclass(frozen=True)
class Sound:
    """`read(first, last)` gives those samples as (phone, sample). Each window lasts `window_s`, and
    begins at one of `starts_s`, counted from the first sample."""

    read: Callable[[int, int], np.ndarray]
    rate_hz: float
    phones: int
    starts_s: np.ndarray
    window_s: float

    def __post_init__(self) -> None:
        if self.hop < 16 or self.window_s * self.rate_hz * self.phones > MAX_WINDOW_VALUES:
            raise InputError(
                f"a window of {self.window_s:g} s holds {self.window_s * self.rate_hz:.0f} samples "
                f"of each phone; it takes from 144 to {MAX_WINDOW_VALUES // self.phones}. "
                f"Change {option('window_s')}"
            )

    @property
    def hop(self) -> int:
        """Samples from one snapshot to the next."""
        return int(self.window_s * self.rate_hz) // (SNAPSHOTS + 1)

    @property
    def time_s(self) -> np.ndarray:
        """The middle of each window."""
        return self.starts_s + self.window_s / 2

    @property
    def offsets_s(self) -> np.ndarray:
        """The middle of each snapshot, counted from that of its window."""
        return (np.arange(SNAPSHOTS) + 1) * self.hop / self.rate_hz - self.window_s / 2

    @cached_property
    def size(self) -> int:
        """Of the transform. Bins are half as far apart as the snapshots resolve."""
        return fft.next_fast_len(4 * self.hop, real=True)

    @property
    def bin_hz(self) -> float:
        return self.rate_hz / self.size

    @cached_property
    def taper(self) -> np.ndarray:
        """Scaled so that Re P·exp(iωt) transforms to P."""
        turns = (np.arange(2 * self.hop) + 0.5) / (2 * self.hop)
        return (np.sin(np.pi * turns) ** 2 * 2 / self.hop).astype(np.float32)

    def spectra(self, progress: Callable[[float], None] = lambda _: None) -> Iterator[np.ndarray]:
        """(phone, snapshot, bin) for each window. One that holds NaN counts as silent."""
        for index, start_s in enumerate(self.starts_s):
            first = int(start_s * self.rate_hz)
            samples = self.read(first, first + (SNAPSHOTS + 1) * self.hop).astype(np.float32, "C")
            if not np.isfinite(samples).all():
                samples[:] = 0
            snapshots = np.lib.stride_tricks.sliding_window_view(samples, 2 * self.hop, 1)
            yield fft.rfft(snapshots[:, :: self.hop] * self.taper, self.size)
            progress((index + 1) / len(self.starts_s))


def whitening(noise: np.ndarray, floor: float) -> np.ndarray:
    """The inverse root of the sample covariance of `noise` (..., axis), plus a white `floor`."""
    rows = noise.reshape(-1, noise.shape[-1])
    covariance = rows.T @ rows.conj() / len(rows)
    floor += 1e-7 * covariance.trace().real + 1e-100
    return np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(covariance))))


def mean_power(spectrum: np.ndarray) -> np.ndarray:
    """(bin), over the phones and snapshots of one window."""
    return (spectrum.real**2 + spectrum.imag**2).mean((0, 1))


class Spectrogram:
    """The mean power of each window up to `top_hz`, in at most about 2000 bands."""

    def __init__(self, sound: Sound, top_hz: float) -> None:
        bins = min(int(top_hz / sound.bin_hz), sound.size // 2) + 1
        self._edges = np.arange(0, bins, bins // 2048 + 1)
        self.frequency_hz = (self._edges[1:] + self._edges[:-1] - 1) / 2 * sound.bin_hz
        self._rows: list[np.ndarray] = []

    def add(self, spectrum: np.ndarray) -> None:
        """A band has the power of its strongest bin, so that no line fades."""
        power = mean_power(spectrum[..., : self._edges[-1]]) / 2
        self._rows.append(np.maximum.reduceat(power, self._edges[:-1]))

    @property
    def level_db(self) -> np.ndarray:
        """(window, band): the level that a tone would need, re the square of the samples' unit."""
        power = np.array(self._rows)
        return 10 * np.log10(np.where(power > 0, power, np.nan))
