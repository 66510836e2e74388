"""Whether the best fit is a source, the data are read the right way, and the result can stand."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from pingfield.inference.peaks import LEVEL, Peak
from pingfield.inference.sampler import CHAINS
from pingfield.inference.search import SIGNIFICANT, Search
from pingfield.inference.unknowns import RANGE

# A reading of the data beats another if its log evidence is higher by this much.
MARGIN = 4.0
# The evidence is rough where the ocean is wrong. A match that leaves this share overrules it.
CLOSER = 0.7
# Chains that never meet are worth one draw each, so a sample this small has not mixed.
LEAST_SIZE = 1.5 * CHAINS
# A range is clearly not another, or an end of the search, when they differ by this factor.
EDGE = 1.1
# A place with these odds against the best matches about as well. In simulated misfits the best was
# then wrong about half of the time, and seldom where the rival was weaker.
RIVAL = 1 / 3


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
    def of(cls, search: Search) -> Self:
        """Of a finished search. If it leaves more than noise, the data are also searched
        conjugated, and with the phones reversed. If the data are right, these show how well a wrong
        model can match by chance; if not, one of them may really fit.
        """
        p_value = float(np.exp(-search.significance()))
        if p_value <= SIGNIFICANT and not search.doubtful:
            return cls(p_value, True)
        readings = _misreadings(search)
        for other in readings.values():
            other.restart(0.5)
        leads = _leads(search, readings)
        if leads[name := max(leads, key=leads.__getitem__)] > MARGIN:
            readings[name].persist()
            leads = _leads(search, readings)
        lead, other = leads.pop(name), readings[name]
        near_m, far_m = search.model.unknowns.cores[:, RANGE] * [1 / EDGE, EDGE]
        if lead - max([0, *leads.values()]) > 2 * MARGIN:
            really_fits = (
                other.bartlett_mismatch()
                < (CLOSER if other.misfit else 1) * search.bartlett_mismatch()
            )
            really_fits &= near_m <= other.maxima.points[0, RANGE] <= far_m
            needed = 2 * search.significance() - np.log(SIGNIFICANT)
            if really_fits and other.significance() > needed:
                return cls(p_value, False, name)
        if p_value > SIGNIFICANT:  # Only noise is left, unless it has the look of a source.
            return cls(p_value, not search.misfit)
        # The few modes that are left far away match anything, which says nothing of a nearer fit.
        inside = near_m <= search.maxima.points[0, RANGE] <= far_m
        ranges_m = (near_m, far_m) if inside else (0, np.inf)
        by_chance = min(other.bartlett_mismatch(ranges_m) for other in readings.values())
        allowed = 1 / CLOSER if lead < -MARGIN else CLOSER
        return cls(p_value, search.bartlett_mismatch() < allowed * by_chance)


def objection(search: Search, points: np.ndarray, peaks: list[Peak], size: float) -> str:
    """Why a believed fit still gives no position, or "". `points` are the draws, worth `size`."""
    unknowns = search.model.unknowns
    near_m, far_m = unknowns.cores[:, RANGE]
    # Few modes reach far, so a nearer place mimics a source beyond all ranges that were tried.
    for side, outside in (
        (f"beyond {far_m:g}", points[:, RANGE] > far_m * EDGE),
        (f"nearer than {near_m:g}", points[:, RANGE] < near_m / EDGE),
    ):
        if outside.mean() > 1 - LEVEL:
            return (
                f"the source may be {side} m, with probability {outside.mean():.2f}, and the "
                "search cannot tell how much; widen it several times over"
            )
    # Some third place always matches two sources fairly well, and a misfit is all that shows it.
    if search.misfit and undecided(points, peaks, unknowns.environment.water_depth_m):
        return (
            "several places match about as well, and none as well as the noise allows. There may "
            "be more than one source, or the ocean or the array is not as stated"
        )
    return unsettled(search, size)


def undecided(points: np.ndarray, peaks: list[Peak], water_depth_m: float) -> bool:
    """Whether the first of the `peaks` has a close rival, or most of the draws are elsewhere.

    Peaks along the ridge on which range makes up for water depth count as one place.
    """
    places = np.array([peak.median[:2] for peak in peaks])[:, None]
    reach_m = (EDGE - 1) * np.array([peaks[0].median[RANGE], water_depth_m])
    around = (abs(points[:, :2] - places) < reach_m).all(-1)
    first, rival = around[0].mean(), (around & ~around[0]).mean(1).max()
    return bool(rival > RIVAL * first or first < 0.5)


def unsettled(search: Search, size: float) -> str:
    """Why draws that are worth `size` give no intervals, or ""."""
    if search.model.exhausted:
        return "the replicas were still too rough at the limit on solved oceans; narrow the priors"
    if size < LEAST_SIZE:
        return (
            f"the sampler did not settle (effective sample size {size:.0f}); add tones, or narrow "
            "the search or the priors"
        )
    return ""


def blanked(result: xr.Dataset, pattern: str) -> xr.Dataset:
    """With NaN in the variables whose whole names match the `pattern`."""
    names = [name for name in result if re.fullmatch(pattern, str(name))]
    return result.assign({name: result[name].where(False) for name in names})


def _leads(search: Search, readings: dict[str, Search]) -> dict[str, float]:
    """By how much the log evidence of each reading exceeds that of the data as given."""
    snapshots = min(one.effective_snapshots for one in (search, *readings.values()))
    given = search.evidence(snapshots)[0]
    return {name: other.evidence(snapshots)[0] - given for name, other in readings.items()}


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
