"""Snapshots of tones, from a recording with a channel for each phone."""

from collections.abc import Iterator

import numpy as np

from pingfield.errors import InputError, option
from pingfield.io.formats.labelled import MAX_BYTES
from pingfield.io.recordings import Recording
from pingfield.options.array import Reading

# Blackman and Harris's window: past four bins a loud tone leaks at −92 dB, and snapshots that
# overlap by half are still independent (their correlation is 0.04).
WINDOW = (0.35875, -0.48829, 0.14128, -0.01168)
MAIN_LOBE_BINS = 4
# Noise is measured this many bins, or hertz if that is more, to either side of each tone.
BESIDE = np.array([-11, -9, -7, -5, 5, 7, 9, 11])
# A ship's field changes within those few hertz, so it is also measured this many times closer in.
CLOSER = 4
# Not so beside a tone that is this many times as loud as the noise: there it has its own skirts.
LOUD = 10
# Below this share of a tone's power, what lies beside it may be only its own leak.
LEAK = 1e-7


def read_tones(
    sound: Recording, rate_hz: float, tones_hz: np.ndarray, reading: Reading
) -> tuple[np.ndarray, np.ndarray]:
    """Pressure P (tone, snapshot, phone), such that the sound is Re P·exp(+iωt), and the covariance
    (tone, phone, phone) of the noise beside each tone, such as a ship's.

    Time t counts from the file's first sample. A snapshot lasts `snapshot_s`; by default that is
    1 s, or longer where the tones need it to be told apart.
    """
    phones, samples = sound.shape
    start_s, stop_s, snapshot_s = reading.start_s, reading.stop_s, reading.snapshot_s
    first, last = round(start_s * rate_hz), round(min(samples, (stop_s or np.inf) * rate_hz))
    if first >= last:
        raise InputError(f"no sound after {start_s:g} s and before {last / rate_hz:g} s")
    # A tone must also clear its own images, about 0 Hz and half the sample rate.
    lines_hz = np.sort([*tones_hz, -tones_hz.min(), rate_hz - tones_hz.max()])
    shortest_s = MAIN_LOBE_BINS / np.diff(lines_hz).min()
    length = min(round((snapshot_s or max(1, shortest_s)) * rate_hz), last - first)
    if length + 1 < shortest_s * rate_hz:
        raise InputError(
            f"snapshots of {length / rate_hz:g} s cannot tell these tones apart; "
            f"that takes {shortest_s:.3g} s"
        )
    starts = np.arange(first, last - length + 1, length // 2)

    def span_of(closer: int) -> int:
        return min(max(length, round(closer * min(length, rate_hz))), last - first)

    kept = len(tones_hz) * (len(starts) + phones) * phones
    if 16 * (kept + span_of(CLOSER) * (len(BESIDE) * len(tones_hz) + phones)) > MAX_BYTES:
        raise InputError(
            f"{len(starts)} snapshots of {length} samples pass the limit of "
            f"{MAX_BYTES // 2**20} MiB; change {option('snapshot_s')}, or use "
            f"{option('start_s', 'stop_s')}"
        )

    def noise_beside(closer: int) -> np.ndarray:
        """From longer snapshots, scaled to the band of the usual ones."""
        span = span_of(closer)
        bin_hz = rate_hz / span
        beside_hz = tones_hz[:, None] + BESIDE * max(bin_hz, 1 / closer)
        clear = abs(beside_hz[..., None] - lines_hz).min(-1) >= MAIN_LOBE_BINS * bin_hz
        clear &= (beside_hz > 0) & (beside_hz < rate_hz / 2)
        count = -(-(last - first - span) // (span // 2)) + 1
        steps = np.linspace(first, last - span, count).astype(int)
        noise = np.zeros((len(tones_hz), phones, phones), complex)
        for bins in _transforms(sound, steps, span, beside_hz / rate_hz):
            beside = np.nan_to_num(bins * clear[:, None], posinf=0, neginf=0)
            noise += beside @ beside.conj().mT
        return noise * span / (length * count * np.maximum(clear.sum(1), 1))[:, None, None]

    pressure = np.empty((len(tones_hz), len(starts), phones), complex)
    for index, bins in enumerate(_transforms(sound, starts, length, tones_hz / rate_hz)):
        pressure[:, index] = bins[..., 0]
    power = np.nan_to_num(abs(pressure) ** 2, posinf=0).mean((1, 2))
    noise = noise_beside(1)
    if (faint := phones * power < LOUD * np.trace(noise, 0, 1, 2).real).any():
        noise[faint] = (noise + noise_beside(CLOSER))[faint] / 2
    delays = np.exp(np.outer(tones_hz / rate_hz, -2j * np.pi * starts))
    return pressure * delays[..., None], noise + LEAK * power[:, None, None] * np.eye(phones)


def _transforms(
    sound: Recording, starts: np.ndarray, length: int, cycles_per_sample: np.ndarray
) -> Iterator[np.ndarray]:
    """(tone, phone, bin) of each snapshot, at the frequencies (tone, [bin])."""
    filters = _filters(cycles_per_sample.ravel(), length)
    for start in starts:
        bins = (sound[:, start : start + length] @ filters).view(complex)
        yield bins.reshape(len(bins), len(cycles_per_sample), -1).swapaxes(0, 1)


def _filters(cycles_per_sample: np.ndarray, length: int) -> np.ndarray:
    """Windowed transforms as pairs of real columns, so that the samples can stay real."""
    turns = np.arange(length) / length
    window = np.cos(2 * np.pi * np.outer(turns, range(len(WINDOW)))) @ WINDOW
    phases = np.outer(np.arange(length), -2j * np.pi * cycles_per_sample)
    return (np.exp(phases) * (2 * window / np.sum(window))[:, None]).view(float)
