"""A scene as a sonar records it: real samples of a sweep's reverberation, with interference."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft

from pingfield.active.pulses import Pulse

CELL_RATE_HZ = 500.0
_SAMPLES = 8  # In a cell.
_RATE_HZ = _SAMPLES * CELL_RATE_HZ
_NOISE = 0.4  # White noise over the reverberation's power. In the band it is 10 dB weaker.
_SNAP_DB, _SNAP_S = (20, 40), 5e-4  # A snap's peak over the reverberation, and its decay time.
_OTHER_PING_S = 5e-3


@dataclass(frozen=True)
class Sonar:
    """Sends a linear sweep at 1 kHz. `parts` are those of a `Scene`, of which it reads these:

    pulse: the time–bandwidth product. Without one, the scene's cells are the recording.
    shrimp: snaps a second, at random times and of random strength.
    sonar: another sonar's tone in the band, once a second, in dB over the reverberation.
    gain: the receiver's gain changes by so many dB, twice, at random times.
    """

    parts: dict[str, float]

    @cached_property
    def options(self) -> dict[str, Any]:
        """What `pingfield.detect` is told."""
        if "pulse" not in self.parts:
            return {"sample_rate_hz": CELL_RATE_HZ}
        return {"sample_rate_hz": _RATE_HZ, "replica": self._replica.real}

    def record(
        self, rng: np.random.Generator, cells: np.ndarray, echoes: np.ndarray | None = None
    ) -> np.ndarray:
        """The samples (ping, sample) from scatterers `cells`, and `echoes` of the same shape.

        With a pulse, the echoes of each ping lie the same random part of a cell later.
        """
        if "pulse" not in self.parts:
            return cells if echoes is None else cells + echoes
        pings, length = len(cells), len(self._replica)
        count = cells.shape[1] * _SAMPLES + length
        lead = -(-length // _SAMPLES)  # Scatterers go on before the first cell and after the last.
        spectrum = np.zeros((pings, fft.next_fast_len(count + 2 * _SAMPLES * lead)), np.complex64)
        padded = np.pad(cells, ((0, 0), (lead, lead)), mode="wrap")
        spectrum[:, : padded.shape[1] * _SAMPLES : _SAMPLES] = padded
        if echoes is not None:
            spectrum, (ping, cell) = spectrum.astype(complex), np.nonzero(echoes)
            delays = rng.integers(_SAMPLES, size=pings)[ping] - _SAMPLES // 2
            spectrum[ping, (lead + cell) * _SAMPLES + delays] += echoes[ping, cell]
        spectrum = fft.fft(spectrum, overwrite_x=True)
        spectrum *= fft.fft(self._replica, spectrum.shape[1])
        samples = fft.ifft(spectrum, overwrite_x=True)[:, lead * _SAMPLES :][:, :count].real
        samples = samples + _NOISE**0.5 * rng.standard_normal(samples.shape, np.float32)
        return self._disturbed(rng, samples)

    def matched(self, samples: np.ndarray) -> np.ndarray:
        """The cells of a plain matched filter."""
        if "pulse" not in self.parts:
            return samples
        size = _SAMPLES * fft.next_fast_len(-(-samples.shape[1] // _SAMPLES))
        spectrum = fft.fft(samples, size) * fft.fft(self._replica, size).conj()
        cells = fft.ifft(spectrum.reshape(len(samples), _SAMPLES, -1).sum(axis=1))
        return cells[:, : (samples.shape[1] - len(self._replica)) // _SAMPLES]

    def _disturbed(self, rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
        (pings, count), parts = samples.shape, self.parts
        if "shrimp" in parts:
            snaps = rng.poisson(parts["shrimp"] * samples.size / _RATE_HZ)
            decay = np.exp(-np.arange(5 * _SNAP_S * _RATE_HZ) / (_SNAP_S * _RATE_HZ))
            peaks = 10 ** (rng.uniform(*_SNAP_DB, (snaps, 1)) / 20)
            _add(
                samples,
                rng.integers(samples.size, size=snaps),
                peaks * decay * rng.normal(size=(snaps, len(decay))),
            )
        if "sonar" in parts:
            starts = np.arange(0, samples.size, int(_RATE_HZ) + 37)  # Not in step with our pings.
            times_s = np.arange(_OTHER_PING_S * _RATE_HZ) / _RATE_HZ
            cycles = rng.uniform(800, 1200) * times_s + rng.random((len(starts), 1))
            _add(
                samples,
                starts + rng.integers(int(_RATE_HZ)),
                2**0.5 * 10 ** (parts["sonar"] / 20) * np.cos(2 * np.pi * cycles),
            )
        if "gain" in parts:
            for middle in 0.3, 0.7:
                after = np.arange(count) > count * (middle + rng.uniform(-0.1, 0.1, (pings, 1)))
                samples[after] *= 10 ** (parts["gain"] / 20)
        return samples

    @cached_property
    def _replica(self) -> np.ndarray:
        """Complex, and so scaled that scatterers of unit power give samples of unit power."""
        duration_s = self.parts["pulse"] / CELL_RATE_HZ
        pulse = Pulse(duration_s=duration_s, bandwidth_hz=CELL_RATE_HZ, centre_hz=_RATE_HZ / 4)
        return pulse.replica(_RATE_HZ) * (2 * _SAMPLES) ** 0.5


def _add(samples: np.ndarray, starts: np.ndarray, waves: np.ndarray) -> None:
    """Add `waves` (wave, sample) to the pings, which lie end to end."""
    places = (starts[:, None] + np.arange(waves.shape[1])) % samples.size
    np.add.at(samples, np.divmod(places, samples.shape[1]), waves)
