"""From a sound to whitened windows: follow each tone, and measure the noise right beside it.

The first pass looks for what stands out of the noise near each tone, in any direction. The second
takes the snapshots there. No ocean is needed for either.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pingfield.errors import InputError, option
from pingfield.inference.model.joint import WANDER_S
from pingfield.inference.model.windows import PARTS, Tone, Windows
from pingfield.inference.search.lattice import smoothed_states
from pingfield.inference.tracking.spectra import SNAPSHOTS, Sound, Spectrogram, whitening

SOUND_SPEED_M_S = 1500
# A tone may be this far from where it is said to be, besides its Doppler shift.
MISTUNED_HZ = 0.5
# Noise comes from at least this many bins, this far apart, and this far from any line. They are as
# near as can be, since a ship's pattern on the array changes within a few hertz.
NOISE_BINS, APART, CLEAR = 12, 3, 7
# Overlap leaves those bins worth this many independent snapshots each.
INDEPENDENT = 0.73 * SNAPSHOTS
# Even so, whitening leaves more of a ship at the tone than it does on average. These bins show how
# much, and what they match above noise is taken off. They are a little way down the ship's hump.
CONTROLS, HUMP = (-3, 3), 1.2
# The controls bring noise of their own, which makes that of a match this many times as strong.
NOISIER = 1.15
# White noise of this share of the power at a tone stands for the tone's own leak.
LEAK = 1e-3


@dataclass(frozen=True)
class Heard:
    """The `windows`, the `frequency_hz` (window, tone) followed, and a `spectrogram`."""

    windows: Windows
    frequency_hz: np.ndarray
    spectrogram: Spectrogram


def listen(
    sound: Sound,
    tones_hz: np.ndarray,
    bases: list[np.ndarray],
    max_speed_m_s: float,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Heard:
    """`bases` are the tones' spans. The sound is read twice, a window at a time."""
    picture, tuned = Spectrogram(sound, 1.15 * tones_hz.max()), tones_hz / sound.bin_hz
    wanted = [max(NOISE_BINS, round(0.55 * len(basis))) for basis in bases]
    reach = tuned * max_speed_m_s / SOUND_SPEED_M_S + MISTUNED_HZ / sound.bin_hz
    halves = (reach + CLEAR + APART * np.array(wanted)).astype(int)
    bands = [
        np.arange(max(middle - half, CLEAR), min(middle + half, sound.size // 2 - CLEAR) + 1)
        for middle, half in zip(tuned.round().astype(int), halves, strict=True)
    ]
    for tone_hz, middle, band in zip(tones_hz, tuned, bands, strict=True):
        if not (len(band) and band[0] <= middle <= band[-1]):
            raise InputError(
                f"{tone_hz:g} Hz is too near 0 Hz or half the sample rate for windows of "
                f"{sound.window_s:g} s; leave it out, or raise {option('window_s')}"
            )
    heights = [np.empty((len(sound.starts_s), len(band)), np.float32) for band in bands]
    for window, spectrum in enumerate(sound.spectra(lambda done: progress(done / 2))):
        picture.add(spectrum)
        for basis, band, height in zip(bases, bands, heights, strict=True):
            height[window] = _standing_out(_reduced(spectrum, basis, band))
    followed = _follow(heights, bands, tuned, sound, max_speed_m_s)
    beside = [
        _clear_bins(heights[tone], bands[tone], followed, tone, wanted[tone], tones_hz[tone])
        for tone in range(len(tuned))
    ]
    count, signs = len(followed), np.r_[1, np.full(len(CONTROLS), -HUMP / len(CONTROLS))]
    shapes = [((count, len(x), len(x)), (count, SNAPSHOTS, len(signs), len(x))) for x in bases]
    whitenings, vectors = ([np.empty(pair[i], np.complex64) for pair in shapes] for i in (0, 1))
    for window, spectrum in enumerate(sound.spectra(lambda done: progress((1 + done) / 2))):
        for tone, basis in enumerate(bases):
            bins = followed[window, tone] + np.r_[0, CONTROLS, beside[tone]]
            reduced = _reduced(spectrum, basis, bins.clip(0, sound.size // 2))
            near, noise = np.split(reduced, [len(signs)], 1)
            inverse = whitening(noise, LEAK * np.mean(abs(near[:, 0]) ** 2))
            # A covariance from K snapshots leaves new noise (K/(K − D))² times too strong.
            vectors[tone][window] = (
                near @ inverse.T * (1 - len(basis) / INDEPENDENT / noise.shape[1])
            )
            whitenings[tone][window] = inverse / abs(inverse).max()
    tones = []
    for basis, inverses, y in zip(bases, whitenings, vectors, strict=True):
        y /= np.sqrt(NOISIER)
        energy = np.vecdot(y, y).real.mean(1)
        excess = energy[:, 0] - energy[:, 1:].mean(1)
        tones.append(Tone(basis, inverses, y.reshape(count, PARTS, -1, len(basis)), excess))
    offsets_s = np.tile(sound.offsets_s.reshape(PARTS, -1).mean(1), (count, 1))
    counts = np.outer(vectors[0].any((1, 2, 3)), np.full(PARTS, SNAPSHOTS // PARTS))
    signs = np.tile(signs, SNAPSHOTS // PARTS)
    taken = 1 - (1 - HUMP) / NOISIER
    windows = Windows(sound.time_s, sound.window_s, offsets_s, counts, tones, signs, taken)
    return Heard(windows, followed * sound.bin_hz, picture)


def _reduced(spectrum: np.ndarray, basis: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """(snapshot, bin, axis)"""
    return np.tensordot(spectrum[..., bins].astype(complex), basis, (0, 1))


def _standing_out(band: np.ndarray) -> np.ndarray:
    """The whitened energy of each bin above that near by, in standard deviations of noise."""
    whitened = band @ whitening(band, 0).T
    energy = np.vecdot(whitened, whitened).real.mean(0)
    return (energy - np.median(energy)) * np.sqrt(SNAPSHOTS / band.shape[-1])


def _follow(
    heights: list[np.ndarray],
    bands: list[np.ndarray],
    tuned: np.ndarray,
    sound: Sound,
    max_speed_m_s: float,
) -> np.ndarray:
    """The bin (window, tone) of each tone. All share one range rate, but each may be mistuned."""
    steps = int(np.clip(3 * tuned.max() * max_speed_m_s / SOUND_SPEED_M_S, 10, 100))
    rates_m_s = np.linspace(-max_speed_m_s, max_speed_m_s, 2 * steps + 1)
    shifted = np.outer(tuned, 1 - rates_m_s / SOUND_SPEED_M_S)
    change = np.subtract.outer(rates_m_s, rates_m_s) / max_speed_m_s
    moves = (1 + change**2 * WANDER_S / sound.window_s / 2) ** -2.5
    most = MISTUNED_HZ / sound.bin_hz
    tried, mistuned = np.linspace(-most, most, 2 * int(2 * most) + 3), np.zeros(len(tuned))
    windows = np.arange(len(heights[0]))[:, None]

    def at(tone: int, bins: np.ndarray) -> np.ndarray:
        index = (bins - bands[tone][0]).round().astype(int).clip(0, len(bands[tone]) - 1)
        return heights[tone][windows, index]

    # A weak tone raises its height by about `lift`, which is learned with the path.
    lifts = np.full(len(tuned), 0.3)
    for _ in range(3):
        fits = np.array([lift * at(t, shifted[t] + mistuned[t]) for t, lift in enumerate(lifts)])
        path = smoothed_states(fits.sum(0), moves / moves.sum(1, keepdims=True)) @ shifted.T
        for tone in range(len(tuned)):
            sums = at(tone, path[:, [tone]] + tried).sum(0)
            # A tone stays where it is said to be, unless it is clearly elsewhere.
            best = (sums - 3 * np.sqrt(len(windows)) * (abs(tried) > 1e-9)).argmax()
            mistuned[tone], lifts[tone] = tried[best], np.clip(sums[best] / len(windows), 0.2, 1)
    return (path + mistuned).round().astype(int)


def _clear_bins(
    heights: np.ndarray,
    band: np.ndarray,
    followed: np.ndarray,
    tone: int,
    wanted: int,
    tone_hz: float,
) -> np.ndarray:
    """The nearest bins that hold no line, counted from the tone's. A line of the same source, named
    or not, would be taken for noise and whiten the tone away."""
    offsets = np.arange(-len(band), len(band) + 1)
    index = followed[:, [tone]] + offsets - band[0]
    inside = ((index >= 0) & (index < len(band))).mean(0) > 0.9
    mean = np.take_along_axis(heights, index.clip(0, len(band) - 1), 1).mean(0)
    lines = mean - ndimage.median_filter(mean, 15) > max(0.5, 4 / np.sqrt(len(heights)))
    lines &= (mean == ndimage.maximum_filter1d(mean, 5)) & (abs(offsets) > 2)
    taken = np.r_[offsets[lines], (followed - followed[:, [tone]]).mean(0).round()]
    clear = offsets[inside & (abs(offsets[:, None] - taken).min(1) >= CLEAR)]
    bins: list[int] = []
    for offset in clear[np.argsort(abs(clear), kind="stable")]:
        if len(bins) < wanted and all(abs(offset - other) >= APART for other in bins):
            bins.append(offset)
    if len(bins) < 0.6 * wanted:
        raise InputError(
            f"other lines leave no room to measure the noise beside {tone_hz:g} Hz; "
            f"leave it out, or raise {option('window_s')}"
        )
    return np.sort(bins)
