"""Front ends fitted to a recording, so that its background comes out as independent cells.

The thresholds assume that. A correlation of only 0.25 between neighbours, which a tone's
reverberation has at one cell per pulse length, gives several times too many false alarms.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.active.recording.cells import BLOCK_SAMPLES, FULL_COVERAGE, Cells
from pingfield.active.recording.matching import MISMATCH, band_of
from pingfield.active.recording.medians import nan_median
from pingfield.active.recording.sidelobes import Sidelobes
from pingfield.errors import InputError, option

_MEASURED_CELLS = 2**13
_MEASURED_SAMPLES = 2**22
_PLACES = 16
_HIGHEST_ORDER = 16
_SEGMENT = 64
_ECHO_CONTRAST = 2.0  # A segment with this many times its background's power holds an echo.
_CONTRAST = 30.0  # Of a tone over the bins around it, and of an echo's skirts over the ping.
_LIMIT = 9.0  # A cell so far over its background may be an echo, and is left out.
_MOST_TONES = 8


def _filled_band(cells: Cells) -> tuple[float, float | None]:
    """The centre and width in Hz of the band that the cells fill: that of their background.

    The sidelobes of a loud echo lie at the band's edges, and would pass for a narrow background.
    So an echo that has such skirts gives the band itself, if the two disagree. A click has none.
    """
    runs, rate_hz = _excerpts(cells, 2 * _MEASURED_CELLS)[0], cells.front.cell_rate_hz
    runs = _without_tones(runs)
    centre_hz, width_hz = _background_band(runs, cells.front)
    if width_hz == rate_hz:
        return centre_hz, width_hz
    power = np.nan_to_num(abs(runs) ** 2)
    run, peak = np.unravel_index(power.argmax(), power.shape)
    echo_centre_hz, echo_hz = band_of(np.nan_to_num(runs[run]), rate_hz)
    beside = peak + np.outer([-1, 1], np.arange(4, 16) * rate_hz / echo_hz).astype(int)
    skirts = np.median(power[run].take(beside, mode="wrap"), axis=1).min()
    agree = width_hz and 1 / MISMATCH < echo_hz / width_hz < 1.1
    if not agree and skirts > _CONTRAST * nan_median(abs(runs[run]) ** 2):
        return (echo_centre_hz, echo_hz) if 1.1 * echo_hz < rate_hz else (0.0, rate_hz)
    return centre_hz, width_hz


def _background_band(runs: np.ndarray, front: FrontEnd) -> tuple[float, float | None]:
    """The width is the cell rate over Σ|ρ|², and None if the correlation ρ does not die away."""
    segment, centre_hz, rate_hz, lobes = _SEGMENT, 0.0, front.cell_rate_hz, Sidelobes(front)
    while True:  # Levelling shortens the correlation, unless the segments are much longer.
        segments = _levelled(runs, segment, lobes)
        if 2 * segments.size < np.isfinite(runs).sum():  # The echoes fill the same band.
            segments = _levelled(runs, segment, None)
        if not len(segments):
            return centre_hz, None if segment > _SEGMENT else rate_hz
        size = segments.shape[1]
        sums = fft.ifft((np.abs(fft.fft(segments, 2 * size)) ** 2).sum(axis=0))[: size // 4]
        pairs = len(segments) * (size - np.arange(len(sums)))
        correlation = sums / pairs / (sums[0] / pairs[0])
        if abs(correlation[1]) > 0.1 + 3 / np.sqrt(pairs[1]):
            centre_hz = float(np.angle(correlation[1]) / (2 * np.pi) * rate_hz)
        spacing = 2 * np.sum(np.abs(correlation) ** 2) - 1
        spacing /= 1 + 2 * np.sum(1 / pairs[1:])  # What chance alone adds.
        if spacing < 1 + 8 * np.linalg.norm(1 / pairs[1:]):  # Within four deviations of white.
            return centre_hz, rate_hz
        if 16 * spacing <= size:
            return centre_hz, float(rate_hz / max(spacing, 1))
        if segment >= runs.shape[1]:
            return centre_hz, None
        segment *= 2


def decimated(cells: Cells, bandwidth_hz: float | None) -> Cells:
    """Matched-filter output, given as `cells` at the full sample rate, at its own bandwidth."""
    rate_hz = cells.front.sample_rate_hz
    fastest_hz = rate_hz / _repeats(cells)
    probe = replace(cells, bank=(replace(cells.front, bandwidth_hz=fastest_hz),))
    centre_hz, filled_hz = _filled_band(probe)
    if filled_hz is None:
        if bandwidth_hz is None:
            raise InputError(
                "the samples stay correlated for too long to tell their bandwidth, as in a "
                f"very short ping; give {option('bandwidth_hz')}"
            )
        centre_hz, filled_hz = 0.0, bandwidth_hz
    if bandwidth_hz is None:
        bandwidth_hz = fastest_hz if fastest_hz < 1.1 * filled_hz else filled_hz
    elif rate_hz >= bandwidth_hz > MISMATCH * filled_hz:
        bandwidth_hz = filled_hz
    narrow = filled_hz > MISMATCH * bandwidth_hz
    front = FrontEnd(np.ones(1), rate_hz, bandwidth_hz, centre_hz, narrow=narrow)
    return replace(cells, bank=(front,))


def whitened(cells: Cells) -> Cells:
    """The cells behind a whitener for each channel."""
    return replace(cells, bank=tuple(map(_whitened, cells.bank, _excerpts(cells, _MEASURED_CELLS))))


def _whitened(front: FrontEnd, runs: np.ndarray) -> FrontEnd:
    """`front`, followed by the prediction-error filter of the background in its `runs` of cells.

    The Bayesian information criterion picks its order, so white cells get none. It keeps the
    background's power.
    """
    segments = _levelled(runs, _SEGMENT, Sidelobes(front))
    if not len(segments):
        return front
    highest = min(_HIGHEST_ORDER, segments.shape[1] // 4)
    lagged = sliding_window_view(segments, highest + 1, axis=1).reshape(-1, highest + 1)
    count, parts = len(lagged), lagged.view(float)
    sums = parts.T @ parts / count  # Of real and imaginary parts, which is far quicker.
    covariance = sums[::2, ::2] + sums[1::2, 1::2] + 1j * (sums[1::2, ::2] - sums[::2, 1::2])
    covariance += 1e-6 * np.eye(highest + 1)
    # Row k of the inverse of Cholesky's factor is the filter of order k, reversed.
    factor = np.linalg.cholesky(covariance)
    errors = factor.diagonal().real ** 2
    unexplained = errors / covariance.diagonal().real  # Each order predicts other cells.
    order = np.argmin(count * np.log(unexplained) + np.arange(highest + 1) * np.log(count))
    if not order:
        return front
    return replace(front, whitener=np.linalg.inv(factor)[order, order::-1] * errors[0] ** 0.5)


def _repeats(cells: Cells) -> int:
    """How often each sample is repeated, as by a resampler that holds its last value."""
    start = cells.samples[0:1, 0:_MEASURED_CELLS][0]
    changes = np.flatnonzero(start[1:] != start[:-1])
    return int(np.median(np.diff(changes))) if len(changes) > _SEGMENT else 1


def _excerpts(cells: Cells, wanted: int) -> np.ndarray:
    """Cells (channel, run, cell) from all over the recording, NaN where they are not whole."""
    spacing = cells.front.spacing
    wanted = int(min(wanted, max(_MEASURED_SAMPLES / max(spacing, len(cells.bank)), 2048)))
    length = cells.count if cells.count <= wanted else wanted // 4
    along = np.linspace(0, cells.count - length, min(cells.count // length, _PLACES)).astype(int)
    rows = max(min(wanted // _PLACES // length, int(BLOCK_SAMPLES / spacing / length)), 1)
    groups = -(-cells.rows // rows)
    # Multiples of the golden ratio spread evenly, however many of them turn out to be needed.
    spread = (np.arange(16 * _PLACES) * 0.6180339887 % 1 * groups * len(along)).astype(int)
    runs, whole = [], 0
    for place in dict.fromkeys(spread.tolist()):
        ping, start = place // len(along) * rows, along[place % len(along)]
        values, coverage, _ = cells.read(slice(ping, ping + rows), start, start + length)
        runs.append(np.where(coverage >= FULL_COVERAGE, values, np.nan))
        whole += int(np.count_nonzero(coverage >= FULL_COVERAGE))
        if whole >= wanted:
            break
    return np.concatenate(runs, axis=1)


def _without_tones(runs: np.ndarray) -> np.ndarray:
    """`runs` less any offset and steady tones, which would pass for a narrow band."""
    present = np.isfinite(runs)
    runs, cell = np.where(present, runs, 0), np.arange(runs.shape[1])
    for _ in range(_MOST_TONES):
        spectra = fft.fft(runs)
        density = (np.abs(spectra) ** 2).sum(axis=0)
        peak = density.argmax()
        around = density.take(peak + np.arange(-16, 17), mode="wrap")
        if density[peak] <= _CONTRAST * np.median(around):
            break
        # Jacobsen's interpolation gives the frequency between the bins.
        below, at, above = spectra.take(peak + np.arange(-1, 2), axis=1, mode="wrap").T
        bend = 2 * at - below - above
        shift = (np.vdot(bend, below - above) / np.vdot(bend, bend)).real
        tone = present * np.exp(2j * np.pi * (peak + shift) / len(cell) * cell)
        rest = runs - tone * (np.vecdot(tone, runs) / present.sum(axis=1).clip(1))[:, None]
        if np.count_nonzero(abs(rest) < abs(runs)) < present.sum() / 2:  # An echo, not a tone.
            break
        runs = rest
    return np.where(present, runs, np.nan)


def _levelled(runs: np.ndarray, segment: int, lobes: Sidelobes | None) -> np.ndarray:
    """Whole segments (segment, cell) of background, each of unit power.

    Those at or beside an echo are left out: in a short ping its spectrum would bend the estimate.
    Given the `lobes`, point echoes and their sidelobes are only zeroed, so a crowd leaves some.
    """
    used = np.flatnonzero(np.isfinite(runs).any(axis=0))
    if len(used) < 16:
        return np.empty((0, segment), complex)
    runs = runs[:, used[0] : used[-1] + 1]
    segment = min(segment, runs.shape[1])
    segments = runs[:, : runs.shape[1] // segment * segment].reshape(len(runs), -1, segment)
    power = np.abs(segments) ** 2
    background = nan_median(power) / np.log(2)
    if lobes:
        flat, around = power.reshape(len(runs), -1), background.repeat(segment, axis=1)
        peaks = flat > _LIMIT * around
        leak = lobes.leak(flat, flat > _CONTRAST * around, around)
        left_out = (peaks | (leak > around)).reshape(power.shape)
        left_out |= left_out.mean(axis=-1, keepdims=True) > 0.5
        segments = np.where(left_out, 0, segments)
    level = (np.abs(segments) ** 2).mean(axis=-1)
    beside = np.full_like(background, np.nan)
    beside[:, 1:] = background[:, :-1]
    beside[:, :-1] = np.fmax(beside[:, :-1], background[:, 1:])
    loud = level > _ECHO_CONTRAST * np.fmin(background, beside)
    quiet = (level > 0) & ~loud
    quiet[:, 1:] &= ~loud[:, :-1]
    quiet[:, :-1] &= ~loud[:, 1:]
    kept = quiet if quiet.any() else level > 0
    return segments[kept] / np.sqrt(level[kept, None])
