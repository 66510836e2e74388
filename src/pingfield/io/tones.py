"""Snapshots of tones, from a recording with a channel for each phone."""

from pathlib import Path

import numpy as np

from pingfield.errors import InputError
from pingfield.io.formats.audio import open_audio
from pingfield.io.formats.containers import MAX_BYTES

# Blackman and Harris's window: past four bins a loud tone leaks at −92 dB, and snapshots that
# overlap by half are still independent (their correlation is 0.04).
WINDOW = (0.35875, -0.48829, 0.14128, -0.01168)
MAIN_LOBE_BINS = 4
# Noise is measured this many bins, or hertz if that is more, to either side of each tone.
BESIDE = np.array([-11, -9, -7, -5, 5, 7, 9, 11])
# Below this share of a tone's power, what lies beside it may be only its own leak.
LEAK = 1e-7


def read_tones(
    path: str | Path,
    tones_hz: np.ndarray,
    phones: int,
    snapshot_s: float | None = None,
    start_s: float = 0.0,
    stop_s: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Pressure P (tone, snapshot, phone), such that the sound is Re P·exp(+iωt), and the covariance
    (tone, phone, phone) of the noise beside each tone, such as a ship's.

    Time t counts from the file's first sample. A snapshot lasts `snapshot_s`; by default that is
    1 s, or longer where the tones need it to be told apart.
    """
    with open_audio(path) as sound:
        rate_hz, (channels, samples) = sound.attrs["sample_rate_hz"], sound.shape
        if channels != phones:
            raise InputError(f"{path}: {channels} channels, but {phones} phone depths")
        if tones_hz.max() >= rate_hz / 2:
            raise InputError(
                f"{path}: {tones_hz.max():g} Hz is not below half the sample rate of {rate_hz:g} Hz"
            )
        first, last = round(start_s * rate_hz), round(min(samples, (stop_s or np.inf) * rate_hz))
        if first >= last:
            raise InputError(
                f"{path}: no sound after {start_s:g} s and before {last / rate_hz:g} s"
            )
        # A tone must also clear its own images, about 0 Hz and half the sample rate.
        lines_hz = np.sort([*tones_hz, -tones_hz.min(), rate_hz - tones_hz.max()])
        shortest_s = MAIN_LOBE_BINS / np.diff(lines_hz).min()
        length = min(round((snapshot_s or max(1, shortest_s)) * rate_hz), last - first)
        if length + 1 < shortest_s * rate_hz:
            raise InputError(
                f"{path}: snapshots of {length / rate_hz:g} s cannot tell these tones apart; "
                f"that takes {shortest_s:.3g} s"
            )
        starts = np.arange(first, last - length + 1, length // 2)
        if (
            16 * (len(tones_hz) * ((len(starts) + phones) * phones + 9 * length) + length * phones)
            > MAX_BYTES
        ):
            raise InputError(
                f"{path}: {len(starts)} snapshots of {length} samples pass the limit of "
                f"{MAX_BYTES // 2**20} MiB; change --snapshot-length, or use --start and --stop"
            )
        bin_hz = rate_hz / length
        beside_hz = tones_hz[:, None] + BESIDE * max(bin_hz, 1)
        clear = abs(beside_hz[..., None] - lines_hz).min(-1) >= MAIN_LOBE_BINS * bin_hz
        clear &= (beside_hz > 0) & (beside_hz < rate_hz / 2)
        filters = _filters(np.c_[tones_hz, beside_hz].ravel() / rate_hz, length)
        pressure = np.empty((len(tones_hz), len(starts), phones), complex)
        noise = np.zeros((len(tones_hz), phones, phones), complex)
        for index, start in enumerate(starts):
            bins = (sound[:, start : start + length] @ filters).view(complex)
            bins = bins.reshape(phones, len(tones_hz), -1).swapaxes(0, 1)
            pressure[:, index] = bins[..., 0]
            beside = np.nan_to_num(bins[..., 1:] * clear[:, None], posinf=0, neginf=0)
            noise += beside @ beside.conj().mT
    noise /= len(starts) * np.maximum(clear.sum(1), 1)[:, None, None]
    power = np.nan_to_num(abs(pressure) ** 2, posinf=0).mean((1, 2))
    delays = np.exp(np.outer(tones_hz / rate_hz, -2j * np.pi * starts))
    return pressure * delays[..., None], noise + LEAK * power[:, None, None] * np.eye(phones)


def _filters(cycles_per_sample: np.ndarray, length: int) -> np.ndarray:
    """Windowed transforms as pairs of real columns, so that the samples can stay real."""
    turns = np.arange(length) / length
    window = np.cos(2 * np.pi * np.outer(turns, range(len(WINDOW)))) @ WINDOW
    phases = np.outer(np.arange(length), -2j * np.pi * cycles_per_sample)
    return (np.exp(phases) * (2 * window / np.sum(window))[:, None]).view(float)
