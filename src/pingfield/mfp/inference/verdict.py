"""Whether the best fit is a source at all, and whether the data have been read the right way."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pingfield.mfp.inference.search import SIGNIFICANT, Search

# A reading of the data beats another if its log evidence is higher by this much.
MARGIN = 4.0
# The evidence is rough where the ocean is wrong. A match that leaves this share as much wins too.
CLOSER = 0.7


@dataclass(frozen=True)
class Verdict:
    """The `p_value` against noise; whether the model `fits` better than it fits scrambled data;
    and the `better_reading` of the data, "conjugated" or "reversed", if there is one."""

    p_value: float
    fits: bool
    better_reading: str = ""

    @property
    def believed(self) -> bool:
        return self.fits and self.p_value <= SIGNIFICANT

    @classmethod
    def of(cls, search: Search, looks: int = 1) -> Self:
        """Search until the best fit leaves only noise, or all ordinary causes have been tried.

        Then search the data conjugated, and with the phones reversed. If the data are right, these
        show how well a wrong model can match by chance; if not, one of them may really fit.
        """
        p_value = search.find(looks)
        if p_value <= SIGNIFICANT and not search.doubtful:
            return cls(p_value, True)
        readings = _misreadings(search)
        for other in readings.values():
            other.look(0.5)
        leads = _leads(search, readings)
        if leads[name := max(leads, key=leads.__getitem__)] > MARGIN:
            readings[name].persist()
            leads = _leads(search, readings)
        lead, other = leads.pop(name), readings[name]
        if lead - max([0, *leads.values()]) > 2 * MARGIN:
            really_fits = other.shortfall < (CLOSER if other.misfit else 1) * search.shortfall
            if really_fits and other.significance() > -np.log(SIGNIFICANT) - 2 * np.log(p_value):
                return cls(p_value, False, name)
        if p_value > SIGNIFICANT:  # Only noise is left, unless it has the look of a source.
            return cls(p_value, not search.misfit)
        by_chance = min(other.shortfall for other in readings.values())
        return cls(p_value, lead < -MARGIN or search.shortfall < CLOSER * by_chance)


def _leads(search: Search, readings: dict[str, Search]) -> dict[str, float]:
    """By how much the log evidence of each reading exceeds that of the data as given."""
    worth = min(one.worth for one in (search, *readings.values()))
    given = search.evidence(worth)[0]
    return {name: other.evidence(worth)[0] - given for name, other in readings.items()}


def _misreadings(search: Search) -> dict[str, Search]:
    """Reversing a horizontal array only mirrors the bearing, so that is not tried."""
    data, noise = search.data, search.measured_noise
    readings = {"conjugated": (data.vectors.conj(), None if noise is None else noise.conj())}
    if np.ptp(search.model.unknowns.phones.depth_m) > search.model.unknowns.phones.radius_m:
        flipped = None if noise is None else noise[:, ::-1, ::-1]
        readings["reversed"] = data.vectors[..., ::-1], flipped
    return {
        name: Search(
            search.start, replace(data, vectors=vectors), search.rng, measured_noise=measured
        )
        for name, (vectors, measured) in readings.items()
    }
