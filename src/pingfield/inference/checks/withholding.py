"""The named checks. Each gives its reason to withhold a result, or "", for all three commands."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from pingfield.errors import option
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.sampling.peaks import LEVEL, Peak
from pingfield.inference.sampling.sampler import CHAINS
from pingfield.inference.unknowns import APART, KNOWN_M, RANGE, Unknowns

Reading = Literal["given", "conjugated", "reversed", "none"]
# A position must have this many times the evidence of an arbitrary field.
LEAST_BAYES_FACTOR = 20


@dataclass(frozen=True)
class Findings:
    """What the checks judge. A command gives what it has, and the defaults pass.

    `points` (draw, axis) are drawn in the `model`, and worth `effective_size` independent ones. The
    model fits this `reading` of the data, and may leave a `misfit`. One position has `peaks`, a
    `best_match` without model error, and a `log_bayes_factor` over an arbitrary field. A track
    has `speed_shares` (window) of the top speed.
    """

    model: ForwardModel
    points: np.ndarray
    reading: Reading = "given"
    effective_size: float = np.inf
    peaks: Sequence[Peak] = ()
    misfit: bool = False
    best_match: np.ndarray | None = None
    log_bayes_factor: float = np.inf
    speed_shares: Sequence[float] | np.ndarray = ()


def misread(found: Findings) -> str:
    """The data fit only conjugated, or with the phones reversed, or no better than they do so."""
    return {
        "given": "",
        "conjugated": "the data fit only when conjugated, so their time factor is probably "
        f"exp(−iωt); run again with {option('conjugate')} switched",
        "reversed": "the data fit only with the phones in reverse order; check which end of the "
        f"array comes first, and {option('phone_depths_m')}",
        "none": "no position fits: the data match no better than they do when scrambled. The ocean "
        "or the array is not as stated, the source is too weak or far outside the search, or "
        "there are several sources or none",
    }[found.reading]


def beyond_search(found: Findings) -> str:
    """Few modes reach far, so a nearer place mimics a source beyond all ranges that were tried."""
    (near_m, far_m), ranges_m = found.model.unknowns.cores[:, RANGE], found.points[:, RANGE]
    for side, outside in (
        (f"beyond {far_m:g}", ranges_m > far_m * (1 + APART)),
        (f"nearer than {near_m:g}", ranges_m < near_m / (1 + APART)),
    ):
        if found.peaks and outside.mean() > 1 - LEVEL:
            return (
                f"the source may be {side} m, with probability {outside.mean():.2f}, and the "
                "search cannot tell how much; widen it several times over"
            )
    return ""


def ambiguous(found: Findings) -> str:
    """Some third place always matches two sources fairly well, and a misfit is all that shows it.

    Peaks along the ridge on which range makes up for water depth count as one place. In simulated
    misfits, the best was wrong about half of the time where a rival had a third of its probability.
    A large model error discounts the strong modes, and the weak ones can favour another
    place. The `best_match` must therefore agree, and twice as closely.
    """
    if not (found.misfit and found.peaks):
        return ""
    places = np.array([peak.median[:2] for peak in found.peaks])[:, None]
    sizes_m = np.array([places[0, 0, RANGE], found.model.unknowns.environment.water_depth_m])
    reach_m = APART * sizes_m
    around = (abs(found.points[:, :2] - places) < reach_m).all(-1)
    first, rival = around[0].mean(), (around & ~around[0]).mean(1).max()
    match = places[0, 0] if found.best_match is None else found.best_match[:2]
    if rival <= first / 3 and first >= 0.5 and (abs(match - places[0]) < reach_m / 2).all():
        return ""
    return (
        "several places match about as well, and none as well as the noise allows. There may be "
        "more than one source, or the ocean or the array is not as stated"
    )


def underdetermined(found: Findings) -> str:
    """With few phones and tones, some place and ocean match nearly any field."""
    if found.log_bayes_factor >= np.log(LEAST_BAYES_FACTOR):
        return ""
    return (
        "an arbitrary field on the phones is about as probable as any position. Check their order "
        "and the environment, or add tones"
    )


def too_fast(found: Findings) -> str:
    """A track that presses on the top speed could not go where the data lead."""
    if np.sum(np.greater(found.speed_shares, 0.95)) <= 0.1 * len(found.speed_shares):
        return ""
    return f"the track presses on the top speed; raise {option('max_speed_m_s')}"


def poor_fit(found: Findings) -> str:
    """A track has a misfit, in an ocean that the priors hold back."""
    limits = pressed(found.model.unknowns, found.points)
    if found.peaks or not (found.misfit and limits):
        return ""
    return (
        f"{limits[0]}, and leaves more than noise; check the environment, or widen "
        f"{option('uncertain')}"
    )


def rough_replicas(found: Findings) -> str:
    """No more oceans may be solved."""
    if not found.model.exhausted:
        return ""
    return "the replicas were still too rough at the limit on solved oceans; narrow the priors"


def unmixed(found: Findings) -> str:
    """Chains that never meet are worth one draw each."""
    if found.effective_size >= 1.5 * CHAINS:
        return ""
    return (
        f"the sampler did not settle (effective sample size {found.effective_size:.0f}); add "
        "tones, or narrow the search or the priors"
    )


CHECKS: tuple[Callable[[Findings], str], ...] = (
    misread,
    beyond_search,
    ambiguous,
    underdetermined,
    too_fast,
    poor_fit,
    rough_replicas,
    unmixed,
)


def objection(found: Findings) -> str:
    """The reason that the first of the `CHECKS` to fail gives, or ""."""
    return next(filter(None, (check(found) for check in CHECKS)), "")


def pressed(unknowns: Unknowns, points: np.ndarray) -> list[str]:
    """Each unknown of which a third of the draws lie in a thin rim of its prior.

    Nothing lies beyond zero or a full circle, and a place beyond the search counts as outside it.
    """
    bounds = unknowns.bounds
    crowded = (abs(points[:, None] - bounds) < np.ptp(bounds, axis=0) / 30).mean(0) > 1 / 3
    # A Gaussian whose peak is at a limit, or past it, has its mean within 1.3 deviations of it.
    crowded &= (abs(points.mean(0) - bounds) <= 1.5 * points.std(0)) & (bounds != 0)
    crowded &= (unknowns.widths > 2 * KNOWN_M) & (np.ptp(bounds, axis=0) != 360)
    crowded[:, :2] &= (bounds == unknowns.cores).all(0)[:2]
    return [
        f"the fit presses on {name}={low:g}:{high:g}"
        for name, (low, high), ends in zip(unknowns.names, bounds.T, crowded.T, strict=True)
        if ends.any()
    ]


def prior_notes(unknowns: Unknowns, points: np.ndarray) -> list[str]:
    """A caution for each prior that is `pressed`."""
    return [f"{line}; the truth may lie beyond it" for line in pressed(unknowns, points)]


def blanked(result: xr.Dataset, pattern: str) -> xr.Dataset:
    """With NaN in the variables whose whole names match the `pattern`."""
    names = [name for name in result if re.fullmatch(pattern, str(name))]
    return result.assign({name: result[name].where(False) for name in names})
