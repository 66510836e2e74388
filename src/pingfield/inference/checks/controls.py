"""Whether the best fit is a source: against noise, and against the same data scrambled."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pingfield.inference.checks.withholding import EDGE, Reading
from pingfield.inference.model.noise import MISFIT_SHARE, MODEL_ERROR
from pingfield.inference.search.evidence import SIGNIFICANT, evidence, minus_log_p
from pingfield.inference.search.one_source import Search
from pingfield.inference.unknowns import RANGE

# Data that are read the wrong way can match well, but seldom with a p-value below this.
BEYOND_CHANCE = 1e-10
# A reading of the data beats another if its log evidence is higher by this much.
MARGIN = 4.0
# The evidence is rough where the ocean is wrong. A match that leaves this share overrules it.
CLOSER = 0.7
MISFIT = (
    "the misfit is more than noise, and the intervals allow for it unless the environment is taken "
    "as exact; the ocean or the array differs from the model, or other sound comes from afar"
)


@dataclass(frozen=True)
class Verdict:
    """The `p_value` against noise, the `reading` of the data that the model fits, and whether the
    best fit leaves a `misfit`."""

    p_value: float
    reading: Reading
    misfit: bool

    @classmethod
    def of(cls, search: Search) -> Self:
        """Of a finished search."""
        significance = minus_log_p(search)
        clear = significance > -np.log(BEYOND_CHANCE) and not search.doubtful
        reading = "given" if clear else _best_reading(search, significance)
        return cls(float(np.exp(-significance)), reading, search.noise.misfit)

    @property
    def believed(self) -> bool:
        return self.reading == "given" and self.p_value <= SIGNIFICANT

    @property
    def notes(self) -> list[str]:
        """What stands against a fit that is not withheld."""
        if self.p_value > SIGNIFICANT:
            chance = f"{self.p_value:.2g}"
            return [f"noise alone could match as well (p = {chance}); there may be no source"]
        return [MISFIT] if self.misfit else []


def _best_reading(search: Search, significance: float) -> Reading:
    """Search the data conjugated, and with the phones reversed. If the data are right, these show
    how well a wrong model can match by chance; if not, one of them may really fit."""
    controls = _controls(search)
    for other in controls.values():
        other.restart(0.5)
    leads = _leads(search, controls)
    if leads[name := max(leads, key=leads.__getitem__)] > MARGIN:
        controls[name].find()
        leads = _leads(search, controls)
    lead, other, mismatch = leads[name], controls[name], search.bartlett_mismatch()
    if (
        lead > MARGIN
        and other.bartlett_mismatch() < (CLOSER if other.noise.misfit else 1) * mismatch
        and minus_log_p(other) > significance - np.log(SIGNIFICANT)
    ):
        return name
    if significance < -np.log(SIGNIFICANT):  # Only noise is left, unless it looks like a source.
        return "none" if search.noise.shares[MODEL_ERROR].mean() > MISFIT_SHARE else "given"
    if not search.doubtful:
        return "given"
    # The few modes that are left far away match anything, which says nothing of a nearer fit.
    near_m, far_m = search.model.unknowns.cores[:, RANGE] * [1 / EDGE, EDGE]
    inside = near_m <= search.maxima.points[0, RANGE] <= far_m
    ranges_m = (near_m, far_m) if inside else (0, np.inf)
    by_chance = min(other.bartlett_mismatch(ranges_m) for other in controls.values())
    leading = lead < -MARGIN * (2 if search.noise.misfit else 1)
    return "given" if mismatch < by_chance * (1 / CLOSER if leading else CLOSER) else "none"


def _leads(search: Search, controls: dict[Reading, Search]) -> dict[Reading, float]:
    """By how much the log evidence of each reading exceeds that of the data as given."""
    snapshots = min(one.noise.snapshots for one in (search, *controls.values()))
    given = evidence(search, snapshots)[0]
    return {name: evidence(other, snapshots)[0] - given for name, other in controls.items()}


def _controls(search: Search) -> dict[Reading, Search]:
    """Reversing a horizontal array only mirrors the bearing, so that is not tried."""
    data, noise, phones = search.data, search.measured_noise, search.model.unknowns.phones
    readings: dict[Reading, tuple] = {
        "conjugated": (data.vectors.conj(), None if noise is None else noise.conj())
    }
    if np.ptp(phones.depth_m) > phones.radius_m:
        flipped = None if noise is None else noise[:, ::-1, ::-1]
        readings["reversed"] = data.vectors[..., ::-1], flipped
    return {
        name: Search(
            search.start, replace(data, vectors=vectors), search.rng, measured_noise=measured
        )
        for name, (vectors, measured) in readings.items()
    }
