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


def read_tones(
    path: str | Path,
    tones_hz: np.ndarray,
    phones: int,
    snapshot_s: float | None = None,
    start_s: float = 0.0,
    stop_s: float | None = None,
) -> np.ndarray:
    """Pressure P (tone, snapshot, phone), such that the sound is Re P·exp(+iωt).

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
        if 16 * (len(tones_hz) * (len(starts) * phones + length) + length * phones) > MAX_BYTES:
            raise InputError(
                f"{path}: {len(starts)} snapshots of {length} samples pass the limit of "
                f"{MAX_BYTES // 2**20} MiB; change --snapshot-length, or use --start and --stop"
            )
        turns = np.arange(length) / length
        window = np.cos(2 * np.pi * np.outer(turns, range(len(WINDOW)))) @ WINDOW
        phases = np.outer(np.arange(length), -2j * np.pi * tones_hz / rate_hz)
        # As pairs of real columns, so that the samples need not be made complex.
        filters = (np.exp(phases) * (2 * window / np.sum(window))[:, None]).view(float)
        pressure = np.array([sound[:, start : start + length] @ filters for start in starts])
    delays = np.exp(np.outer(tones_hz / rate_hz, -2j * np.pi * starts))
    return np.moveaxis(pressure.view(complex), -1, 0) * delays[..., None]
