"""Blanking of impulses, such as snapping shrimp and other sonars' pings, before the matched filter.

An echo lasts as long as the pulse, so whatever is much shorter is interference. The matched filter
would spread it over a pulse length, where it would pass for an extended echo.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import ceil

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.special import gammainccinv

from pingfield.active.frontend import Frames, FrontEnd
from pingfield.active.recording.medians import nan_median, side_medians
from pingfield.runtime.jit import kernel

_SHORTEST_PULSE = 5  # Cells. A shorter pulse's echo is itself an impulse.
_BLOCKS = 8  # In a pulse length.
_PICKS = 15  # The samples that stand for a block.
_SAMPLE_CHANCE, _BAND_CHANCE = 1e-7, 1e-5  # That Gaussian noise is blanked, in each test.
_MOST_CHANCE = 1e-3  # The same among impulses. More would blank much of a weak, extended echo.
_LOUD = 3.0  # Half a pulse length that stands so far over its surroundings is part of an echo,
_BEATS = 16.0  # in which several paths may beat to so many times their median power.
_SPANS = np.array([0.5, 2, 6, 16])  # In cells, of the impulses that are sought in the band.
_FEW_VALUES = 40  # In a pulse length.
_AMBIENT_CELLS = 100  # The fewest that give the power beside an impulse, on each side.
_CHANGE = 0.05  # Nepers, summed over the cells. An impulse that adds less does no harm.
_FLOOR = 5.0  # Times the cells' geometric mean. Changes in the fades below it count for little.
_COMPACT = 0.3  # Times the root of a pulse's cells. What fills fewer cells is an echo.
_RINGING = 6  # Cells, of the filter that cuts out the band.


@dataclass(frozen=True, eq=False)
class Blanker:
    """Blanks first in the samples, where an impulse is sharpest, and then in the pulse's band.

    The second finds what the noise outside the band hides.
    """

    front: FrontEnd

    @cached_property
    def applies(self) -> bool:
        """Whether the pulse is long enough, and has no short parts that would be blanked."""
        if self._length < _SHORTEST_PULSE * self.front.spacing:
            return False
        energy = np.cumsum(abs(self.front.replica) ** 2)
        first, last = np.searchsorted(energy, np.array([0.1, 0.9]) * energy[-1])
        return bool(last - first < 1.2 * self._length)

    def cells(
        self, fronts: Sequence[FrontEnd], samples: np.ndarray, start: int, stop: int
    ) -> tuple[Iterator[np.ndarray], float]:
        """Each front end's cells of `samples` (row, sample), and the share of those blanked.

        The beats of an extended echo can pass for impulses. To blank them raises its sidelobes,
        where to blank an impulse lowers the cells around it. So it stands only where the sum of
        their logarithms falls, and by more than if the removed energy lay in a few cells.
        """
        if not self.applies:
            return map(Frames(fronts, samples, start, stop).cells, fronts), 0.0
        frames, share = self._frames(fronts, samples, start, stop)
        if not share:
            return map(frames.cells, fronts), 0.0
        both = frames, Frames(fronts, samples, start, stop)
        at_rest = [each.cells(self.front) for each in both]
        blanked, plain = (abs(cells) ** 2 + np.finfo(float).tiny for cells in at_rest)
        pulse = self._length / self.front.spacing
        length, compact = max(round(pulse), _FEW_VALUES), _COMPACT * pulse**0.5
        floor = _FLOOR * np.exp(uniform_filter1d(np.log(blanked), max(length, _AMBIENT_CELLS)))
        terms = np.log((floor + blanked) / (floor + plain)), abs(np.subtract(*at_rest)) ** 2 / floor
        change, removed = length * uniform_filter1d(terms, length)
        price = compact * np.log1p(removed.clip(0) / compact)
        lower, higher = change + price < -_CHANGE, change > _CHANGE
        share *= lower.sum() / max(lower.sum() + higher.sum(), 1)
        pairs = (at_rest if f is self.front else [each.cells(f) for each in both] for f in fronts)
        return (np.where(lower, *pair) for pair in pairs), share

    def _frames(
        self, fronts: Sequence[FrontEnd], samples: np.ndarray, start: int, stop: int
    ) -> tuple[Frames, float]:
        """Without anything that may be an impulse. Missing samples are zero."""
        spacing, real = self.front.spacing, self.front.real
        if spacing <= 2 and not real:  # The samples hold little but the band.
            found = self._in_cells(samples, samples, spacing)
            frames = Frames(fronts, np.where(found, 0, samples), start, stop)
            return frames, _beyond_chance(found, spacing)
        dof, reach = np.array([0.5 if real else 1]), ceil(spacing / 8)
        length, spans = self._length, np.ones(1)
        found = _impulses(samples, samples, length, spacing, spans, dof, reach, _SAMPLE_CHANCE)
        samples = np.where(found, 0, samples) if found.any() else samples
        frames = Frames(fronts, samples, start, stop, ceil(_RINGING * spacing))
        return frames, _beyond_chance(found, 0, _SAMPLE_CHANCE * reach) + self._blank_band(frames)

    def _blank_band(self, frames: Frames) -> float:
        """Take the impulses out of the spectra, as seen at two samples to a cell."""
        front, size = self.front, frames.windows.shape[-1]
        half = round(size / front.spacing)
        centre = round(front.centre_hz / front.sample_rate_hz * size)
        bins = np.arange(centre - half, centre + half)
        bins = bins[(bins >= 0) & (bins <= size // 2)] if front.real else bins
        # The gain is 1 in the band, and falls as a raised cosine on each side of it.
        gain = np.sin(np.pi * (1 - abs(bins - centre) / half).clip(max=0.5)) ** 2
        band = frames.spectrum.take(bins, axis=-1, mode="wrap").reshape(-1, len(bins))
        band *= gain
        band = fft.ifft(band, 2 * half, overwrite_x=True)
        found = self._in_cells(band, frames.windows, 2)
        found[:, : 2 * _RINGING] = found[:, -2 * _RINGING :] = False
        if len(hit := np.flatnonzero(found.any(axis=1))):
            impulses = fft.fft(band[hit] * found[hit])[:, : len(bins)]
            frames.spectrum.reshape(len(band), -1)[hit[:, None], bins % size] -= impulses
        return _beyond_chance(found, 2)

    def _in_cells(self, band: np.ndarray, samples: np.ndarray, spacing: float) -> np.ndarray:
        """The impulses of any length in `band`, which has `spacing` values to a cell."""
        cells = self._length / self.front.spacing
        spans = np.unique(np.ceil(_SPANS[cells / 4 >= _SPANS] * spacing))
        dof, reach = (spans / spacing).clip(1), ceil(spacing)
        seek = partial(_impulses, band, samples, cells * spacing, spacing, spans, dof, reach)
        found = seek(_BAND_CHANCE)
        # Among impulses, a weaker peak is as likely to be one more as to be noise or an echo's
        # beat. Only a short pulse fails to spread it too thin for an alarm.
        if cells >= _FEW_VALUES or not _beyond_chance(found, spacing):
            return found
        rate = np.mean(found[:, 1:] > found[:, :-1])
        return seek(np.clip(rate, _BAND_CHANCE, _MOST_CHANCE), among=True)

    @cached_property
    def _length(self) -> float:
        """Of the pulse in samples, less any taper and silence."""
        return self.front.pulse_gain * (2 if self.front.real else 1)


def _beyond_chance(found: np.ndarray, spacing: float, chance: float = _BAND_CHANCE) -> float:
    """The share of values that are `found`, or 0 if noise alone could give as many."""
    count = np.count_nonzero(found)
    return count / found.size if count > 50 * chance * found.size + 4 * spacing else 0.0


def _impulses(
    values: np.ndarray,
    samples: np.ndarray,
    length: float,
    spacing: float,
    spans: np.ndarray,
    dof: np.ndarray,
    reach: int,
    chance: float,
    among: bool = False,
) -> np.ndarray:
    """Where `values` (row, value) lie within `reach` of an impulse, for a pulse of this `length`.

    An impulse is a run of one of the `spans` whose mean power noise, in which it holds `dof`
    exponential variables, reaches with this `chance`. The `samples` cover the same time, and are
    zero if missing. `among` other impulses, a rise of the power is less likely to be an echo.
    """
    width, count = max(int(length / _BLOCKS), 1), values.shape[1]
    # Multiples of the golden ratio do not fall in step with a tone.
    picks = np.arange(width) if width <= _PICKS else np.arange(_PICKS) * 0.6180339887 % 1 * width
    starts = np.arange(0, count, width)
    medians = nan_median(abs(values.take(starts[:, None] + picks.astype(int), 1, mode="clip"))) ** 2
    middles = (starts + width // 2).clip(max=count - 1) * samples.shape[-1] // count
    medians[(samples[..., middles] == 0).reshape(len(values), -1)] = np.nan
    blocks = max(2 * _BLOCKS, int(_AMBIENT_CELLS * spacing / width)) | 1
    local, ambient = _higher_side(medians, 5), _higher_side(np.fmax(medians, 0), blocks)
    doubt = min(1 + _FEW_VALUES / length, 2 + among)  # A median of few values is often too high.
    reference = np.where(
        local > _LOUD * (1 + among) * ambient, _BEATS * local, np.maximum(ambient, local / doubt)
    )
    scales = gammainccinv(dof[0], 0.5) / dof[0] / np.where(reference > 0, reference, np.inf)
    limits, found = spans * gammainccinv(dof, chance) / dof, np.zeros(values.shape, bool)
    _mark_values(values, scales, width, limits[0], reach, found)
    if len(spans) > 1:
        sums = np.zeros(count + 1)
        _mark_runs(values, scales, width, spans[1:].astype(int), limits[1:], reach, sums, found)
    return found


def _higher_side(medians: np.ndarray, size: int) -> np.ndarray:
    """The greater median of `size` blocks to each side. A block stands in for a missing side."""
    before, _, after = side_medians(medians, size)
    return np.maximum(*(np.where(side >= 0, side, medians) for side in (before, after)))


@kernel
def _mark_values(
    values: np.ndarray, scales: np.ndarray, width: int, limit: float, reach: int, found: np.ndarray
) -> None:
    for row in range(len(values)):
        for block in range(scales.shape[1]):
            part = values[row, block * width :][:width]
            highest, over = limit / scales[row, block], 0
            for at in range(part.size):  # Counting first is several times as fast.
                over += part[at].real ** 2 + part[at].imag ** 2 > highest
            for at in range(part.size if over else 0):
                if part[at].real ** 2 + part[at].imag ** 2 > highest:
                    place = block * width + at
                    found[row, max(place - reach, 0) : place + reach + 1] = True


@kernel
def _mark_runs(
    values: np.ndarray,
    scales: np.ndarray,
    width: int,
    spans: np.ndarray,
    limits: np.ndarray,
    reach: int,
    sums: np.ndarray,
    found: np.ndarray,
) -> None:
    """What is found already is left out, so that a short impulse is not blanked as a long one."""
    for row in range(len(values)):
        marks, changed = found[row], True
        for test in range(spans.size):
            total, span = 0.0, spans[test]
            for block in range(scales.shape[1] if changed else 0):
                for at in range(block * width, min((block + 1) * width, marks.size)):
                    power = values[row, at].real ** 2 + values[row, at].imag ** 2
                    total += 0.0 if marks[at] else power * scales[row, block]
                    sums[at + 1] = total
            changed, ends = False, sums[span:]
            for at in range(ends.size):
                if ends[at] - sums[at] > limits[test]:
                    marks[max(at - reach, 0) : at + span + reach], changed = True, True
