"""The background of a block of cells: its level, and the clutter about that level.

Echoes must not raise either. A greatest-of order-statistic CFAR, which no crowd of them misleads,
finds the peaks. They and their sidelobes are left out of the level, which the CFAR's own one caps.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.ndimage import uniform_filter1d

from pingfield.active.recording.chain import Chain
from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.level import bin_width, fit_level
from pingfield.active.recording.medians import nan_median, side_medians
from pingfield.active.recording.sidelobes import Sidelobes
from pingfield.active.recording.zones import Zone, fit_zones

_REFERENCE_BINS = 5  # On each side of the CFAR.
_PEAK = 14.0  # Its threshold.
_QUARTILES = 2.1  # The median over the lower quartile: 2.4 if Rayleigh, and 5 in K 0.5.
_HIGHEST = 3.0  # How far the level may lie over the CFAR's.
_CROWDED = 0.6  # Where sidelobes cover this share of a window, half the CFAR's level is the most.
_SHADOW = 10.0  # Where the cells lie so far under the level, it has failed to follow them.
_SPARE = 1.1  # A margin so small also covers the error of the tail's family.
_FEWEST = 0.25  # If a smaller share of the cells is clear of sidelobes, it is no fair sample.


@dataclass(frozen=True)
class Background:
    """The `level` (ping, cell), the same `guarded` by a margin for its doubt, and the clutter.

    absorbed: the highest level that both the margin and the cells bear out, in which a long echo
        may hide. It is NaN in missing cells, and where it may be no more than sidelobes.
    """

    level: np.ndarray
    guarded: np.ndarray
    absorbed: np.ndarray
    zones: list[Zone]

    @classmethod
    def fit(
        cls, power: np.ndarray, whole: np.ndarray, chain: Chain, rarity: float, lobes: Sidelobes
    ) -> Self:
        """Fit `power` (ping, cell), for false alarms whose chance in a cell is exp(−`rarity`).

        NaN marks missing cells. The tail is fitted to those that the replica covers `whole`.
        """
        own, around, cfar = _cfar_level(power, width := bin_width(chain.window))
        # A crowd's sidelobes would pass for spikiness, and a pulse smooths the clutter anyway.
        peaks = power > _PEAK * (1 if lobes.known else _spikiness(power, around)) * cfar
        leak = lobes.leak(power, peaks, own if lobes.known else cfar)
        if lobes.known:
            under = leak > 2 * np.minimum(own, cfar)
        else:
            under = lobes.covered(power, peaks, cfar, leak)
        present = power > 0
        crowded = uniform_filter1d((under - _CROWDED) * present, chain.window) > 1e-9

        # A change that lasts to the ping's end may go on after it. So may a rise, unless it is
        # no longer than the sidelobes of an echo that is cut off there.
        last = np.arange(len(power)), power.shape[1] - 1 - present[:, ::-1].argmax(axis=1)
        rises = around[last] * 4 > np.fmax.reduce(cfar[:, -chain.window :], axis=1)
        beyond = (chain.window - rises * lobes.known * lobes.reach).clip(0)
        level, guarded = fit_level(power, peaks | under, chain.window, beyond, rarity)
        highest = np.where(crowded, 0.5, _HIGHEST) * cfar
        # No CFAR can follow the decay at a ping's start.
        highest[:, :width] = np.fmax(highest[:, :width], _PEAK * power[:, :width])
        level = np.minimum(np.where(level > 0, level, cfar), highest)
        guarded = np.fmax(np.fmin(guarded, highest), level)
        absorbed = np.fmax(level, np.minimum(guarded, around))
        absorbed[~present | peaks | (2 * leak > absorbed)] = np.nan
        if chain.normalizer != "fitted":
            sliding = chain.windows.background(power / level)
            level, guarded = level * sliding, guarded * sliding

        clear = whole & ~crowded & ~lobes.covered(power, peaks, level, leak) & present
        clear &= _SHADOW * around > level
        if lobes.known:
            clear &= ~(under & (leak > 4 * level))
        if chain.clutter == "rayleigh" or clear.sum() < _FEWEST * present.sum():
            everywhere = Zone(np.arange(len(power)), 0, power.shape[1], Clutter.rayleigh())
            return cls(level, guarded, absorbed, [everywhere])
        zones = fit_zones(np.where(clear, power / level, np.nan), chain.window, chain.guard)
        for zone in zones:
            # The level was fitted without the strongest cells. A heavy tail needs less margin.
            part, tail = np.s_[zone.pings, zone.start : zone.stop], zone.clutter.tail
            margin = guarded[part] / level[part]
            needed = _SPARE * margin ** (tail.elasticity(rarity) / zone.clutter.weight)
            level[part] *= tail.mean
            absorbed[part] *= tail.mean
            guarded[part] = level[part] * np.minimum(margin, needed)
        zones = [replace(zone, clutter=zone.clutter.of_unit_mean) for zone in zones]
        return cls(level, guarded, absorbed, zones)


def _spikiness(power: np.ndarray, level: np.ndarray) -> float:
    """From 1 up, the more the spikier the clutter. Only weak cells count, which are no echoes."""
    stride = power.size // 4096 | 1
    ratios = np.sort(power.ravel()[::stride] / level.ravel()[::stride])
    count = np.count_nonzero(ratios > 0)
    return max(ratios[count // 2] / ratios[count // 4] / _QUARTILES, 1) ** 2 if count else 1.0


def _cfar_level(power: np.ndarray, width: int) -> np.ndarray:
    """Each cell's level by the medians of its own bin, of those around, and of the higher side."""
    bins = np.full((len(power), -(-power.shape[1] // width) * width), np.nan)
    bins[:, : power.shape[1]] = power
    own = nan_median(bins.reshape(len(power), -1, width)) / np.log(2)
    before, around, after = side_medians(own, _REFERENCE_BINS)
    cfar = np.fmax(np.where(np.isnan(before), 4 * own, before), after)
    return np.array([own, around, cfar]).repeat(width, axis=2)[..., : power.shape[1]]
