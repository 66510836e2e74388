"""The first step of the chain: each cell's level, and the clutter about it."""

from dataclasses import dataclass

import numpy as np

from pingfield.active.recording.chain import Chain
from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.level import fit_level
from pingfield.active.recording.zones import Zone, fit_zones


@dataclass(frozen=True)
class Background:
    """The `level` (ping, cell), the same with a margin for its doubt, and the clutter's `zones`."""

    level: np.ndarray
    guarded: np.ndarray
    zones: list[Zone]


def fit_background(power: np.ndarray, chain: Chain, rarity: float) -> Background:
    """The background of `power` (ping, cell), for false alarms in exp(−`rarity`) of the cells."""
    level, guarded = fit_level(power, chain.window, rarity)
    if chain.normalizer != "fitted":
        sliding = chain.windows.background(power / level)
        level, guarded = level * sliding, guarded * sliding
    if chain.clutter == "rayleigh":
        return Background(
            level, guarded, [Zone(np.arange(len(power)), 0, power.shape[1], Clutter.rayleigh())]
        )
    return Background(level, guarded, fit_zones(power / level, chain.window, chain.guard))
