"""A source's field on an array whose phones may be displaced, and its slopes in range and depth."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from pingfield.errors import InputError
from pingfield.ocean import (
    Environment,
    LocalModes,
    solve_modes,
    solve_pressure,
    trapped_modes_suffice,
)

Propagation = Literal["auto", "trapped", "whole"]
# Derivatives are central differences over this share of a wavelength in water.
NUDGE = 2e-4
# Trapped modes serve unless they miss this much of the field, or a quarter of its power.
SHORTFALL = 0.5


def needs_whole_field(
    propagation: Propagation, ocean: Environment, tones_hz: Sequence[float], ranges_m: np.ndarray
) -> bool:
    """With "auto", whether the trapped modes at the array fail in the far half of `ranges_m`."""
    if propagation != "auto" or ocean.max_phase_speed_m_s:
        return propagation == "whole"
    far_m = ranges_m.mean(), ranges_m.max()
    modes = (solve_modes(ocean.at(0), tone_hz) for tone_hz in tones_hz)
    return not all(trapped_modes_suffice(each, *far_m, SHORTFALL) for each in modes)


class Channel:
    """One ocean, and phones at `phones_m` that are `further_m` beyond range 0 from the source.

    The field is the `whole` one, or else that of the trapped modes. Those couple if the ocean is
    rough out to `farthest_m`, as they do for replicas that reach so far.
    """

    def __init__(
        self,
        ocean: Environment,
        further_m: np.ndarray,
        phones_m: np.ndarray,
        tones_hz: Sequence[float],
        farthest_m: float,
        whole: bool,
    ) -> None:
        self.ocean, self._further_m, self._tones_hz = ocean, further_m, tones_hz
        self._nudge_m = NUDGE * 1500 / max(tones_hz)
        self._deepest_m = solve_modes(ocean.at(0), min(tones_hz)).deepest_m
        self._phones_m = phones_m.clip(0, self._deepest_m)
        self._local = [] if whole else [LocalModes(ocean, tone_hz) for tone_hz in tones_hz]
        self._coupled = [ocean.range_dependent and m.is_rough(farthest_m) for m in self._local]
        # A source and an interferer that stay where they are need one solve each.
        self.field_and_slopes = lru_cache(maxsize=2)(self._field_and_slopes)

    def _field_and_slopes(self, range_m: float, depth_m: float) -> tuple[np.ndarray, np.ndarray]:
        """A source's field (tone, phone), and its derivatives (tone, 2, phone)."""
        if range_m + self._further_m.min() <= self._nudge_m:
            raise InputError(f"the array reaches the source at {range_m:g} m")
        nudges_m = self._nudge_m * np.array([-1, 0, 1])
        depths_m = (depth_m + nudges_m).clip(0, self._deepest_m)
        solve, tones = self._trapped if self._local else self._whole, range(len(self._tones_hz))
        fields = np.array([solve(tone, range_m + nudges_m, depths_m) for tone in tones])
        if not fields[:, 1, 1].any(-1).all():
            raise InputError(f"a tone is not heard from {range_m:g} m and a depth of {depth_m:g} m")
        in_range = (fields[:, 2, 1] - fields[:, 0, 1]) / (2 * self._nudge_m)
        in_depth = (fields[:, 1, 2] - fields[:, 1, 0]) / np.ptp(depths_m)
        return fields[:, 1, 1], np.stack([in_range, in_depth], 1)

    def _trapped(self, tone: int, ranges_m: np.ndarray, depths_m: np.ndarray) -> np.ndarray:
        """(range, depth, phone)"""
        local = self._local[tone]
        shapes = local.modes.shapes(self._phones_m)
        shapes *= np.exp(-1j * np.outer(self._further_m, local.modes.k_per_m))
        field = local.amplitudes(ranges_m, depths_m, coupled=self._coupled[tone]) @ shapes.T
        return field / np.sqrt(1 + self._further_m / ranges_m[:, None, None])

    def _whole(self, tone: int, ranges_m: np.ndarray, depths_m: np.ndarray) -> np.ndarray:
        """The same from `whole_field`, in which each phone has its own range."""
        each_m, which = np.unique(ranges_m[:, None] + self._further_m, return_inverse=True)
        field = whole_field(self.ocean, self._tones_hz[tone], self._phones_m, each_m, depths_m)
        return field[which, :, np.arange(len(self._phones_m))].mT


def whole_field(
    ocean: Environment,
    frequency_hz: float,
    phones_m: np.ndarray,
    ranges_m: np.ndarray,
    depths_m: np.ndarray,
) -> np.ndarray:
    """Pressure (range, depth, phone) on phones at range 0, by reciprocity from sources there."""
    field = solve_pressure(ocean, frequency_hz, depths_m, ranges_m, phones_m).mT
    start = ocean.at(0)
    # The sediments follow the seabed.
    under_m = depths_m - ocean.bathymetry.at(ranges_m)[:, None] + start.water_depth_m
    return field * start.density_g_cm3(phones_m) / start.density_g_cm3(under_m)[..., None]
