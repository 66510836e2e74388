"""The steady lines in a sound, which may wander as Doppler shifts do."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy import ndimage

from pingfield.inference.tracking.spectra import (
    SNAPSHOTS,
    Sound,
    Spectrogram,
    mean_power,
    whitening,
)
from pingfield.runtime.units import with_units

TOP_HZ = 5000
# The background is measured over this many bins, or twice as many as there are phones.
BAND_BINS = 64
# In standard deviations of the background: each window costs a line `TOLL`, gains it `MOST` at
# most, and counts as hearing it above `HEARD`. Moving by a bin costs `MOVE`.
TOLL, MOST, HEARD, MOVE = 1.3, 6.0, 3.0, 1.0
LEAST_SCORE, MAX_LINES = 12.0, 256
# Beside a line this much stronger, a weak one may be its leak, or rounding.
LEAK_DB = 60


def steady_lines(sound: Sound, progress: Callable[[float], None]) -> xr.Dataset:
    """Along `line`: `frequency_hz`, which is midway between `frequency_low_hz` and
    `frequency_high_hz`, `above_background_db`, and the `share_heard` of the windows.

    Viterbi's method keeps the best path into each bin, and with it that path's sums.
    """
    top_hz = min(sound.rate_hz / 2, TOP_HZ)
    picture, bins = Spectrogram(sound, top_hz), np.arange(int(top_hz / sound.bin_hz) + 1)
    # The score, the windows heard, their summed excess in dB, and the lowest and highest bin.
    paths = np.tile([[0], [0], [0], [np.inf], [-np.inf]], len(bins))
    for spectrum in sound.spectra(progress):
        picture.add(spectrum)
        power = mean_power(spectrum[..., : len(bins)]).astype(float)
        floor = power.max() * 10 ** (-LEAK_DB / 10) + 1e-100
        level_db = 10 * np.log10(power + floor)
        excess_db = level_db - ndimage.median_filter(level_db, BAND_BINS + 1, mode="mirror")
        height = _heights(spectrum[..., : len(bins)], floor)
        origins = (bins + np.array([[0], [-1], [1]])).clip(0, bins[-1])
        best = (paths[0, origins] - [[0], [MOVE], [MOVE]]).argmax(0)
        paths = paths[:, origins[best, bins]]
        maximum = height == ndimage.maximum_filter1d(height, 9)
        heard = (height > HEARD) & maximum
        paths[0] += np.where(maximum, height, np.minimum(height, TOLL)).clip(0, MOST) - TOLL
        paths[0] -= MOVE * (best > 0)
        paths[1:3] += heard, heard * excess_db
        paths[3:, heard] = np.fmin(paths[3], bins)[heard], np.fmax(paths[4], bins)[heard]
    least = min(LEAST_SCORE, 0.7 * (MOST - TOLL) * len(sound.starts_s))
    steady = paths[
        :, (paths[0] > least) & (paths[1] > 0) & (paths[3] > 4) & (paths[4] < bins[-1] - 4)
    ]
    kept: list[np.ndarray] = []
    for path in steady.T[np.argsort(-steady[0])]:
        if len(kept) < MAX_LINES and all(path[3] > x[4] + 2 or path[4] < x[3] - 2 for x in kept):
            kept.append(path)
    _, heard, total_db, low, high = np.reshape(sorted(kept, key=lambda x: x[3]), (-1, 5)).T
    columns = {
        "frequency_hz": (low + high) / 2 * sound.bin_hz,
        "frequency_low_hz": low * sound.bin_hz,
        "frequency_high_hz": high * sound.bin_hz,
        "above_background_db": total_db / heard,
        "share_heard": heard / len(sound.starts_s),
    }
    result = xr.Dataset(
        {name: ("line", values) for name, values in columns.items()},
        {"time_s": sound.time_s, "band_hz": picture.frequency_hz},
        {"window_s": sound.window_s},
    )
    return with_units(result.assign(spectrogram_db=(("time_s", "band_hz"), picture.level_db)))


def _heights(spectrum: np.ndarray, floor: float) -> np.ndarray:
    """How far each bin stands out, in standard deviations, once the band around it is whitened.
    Thus a line shows even under a ship, if it comes from elsewhere."""
    phones, _, bins = spectrum.shape
    band = min(max(BAND_BINS, 2 * phones), bins)
    energy = np.empty(bins)
    for first in range(0, bins, band // 2):
        start = np.clip(first - band // 4, 0, bins - band)
        near = spectrum[..., start : start + band].T.astype(complex)
        whitened = near[first - start :][: band // 2] @ whitening(near, floor).T
        energy[first : first + band // 2] = np.vecdot(whitened, whitened).real.mean(1)
    excess = energy - ndimage.median_filter(energy, BAND_BINS + 1, mode="mirror")
    return excess / np.sqrt(np.maximum(energy - excess, 1) / SNAPSHOTS)
