"""Why rows of the matched-field paper agree or differ. The report states each cause once."""

from dataclasses import replace

import xarray as xr

from pingfield import studies
from pingfield.claims.verdicts import Claim
from pingfield.io.netcdf import parameters_of
from pingfield.studies.mfp._scenario import FITTED_SPREAD_DB

ONE_POSTERIOR = (
    "As the text describes them, the coherent and incoherent processors have one posterior: "
    "stacking the tones changes neither the misfit nor the unknowns. So the published gap between "
    "them cannot come from that model, though the lost equations may differ from the prose."
)
ADDED_OR_MULTIPLIED = (
    "That posterior adds the tones' matched energies. Bartlett (15) multiplies their surfaces, "
    "which gives a weak tone as much say as a strong one. We set the published coherent values "
    "beside the first, and the incoherent beside the second, which is not the paper's Bayesian "
    "processor."
)
FITTED = (
    f"One value is fitted: the tones' levels fall by {FITTED_SPREAD_DB:g} dB from the lowest to "
    "the highest, so that under the paper preset Bartlett has its published probability of correct "
    "localization (PCL) at 10 dB. That form was found with all the published values in view, so "
    "the agreement is not a blind prediction."
)
ONE_BARTLETT = (
    "The paper puts its incoherent processor a little above Bartlett. Neither of ours lies there: "
    "multiplying the tones is Bartlett itself, and unequal tones put the posterior far above it."
)
FOUR_TONES = (
    "With four tones ours do better than the paper's. Their levels follow the rule that was fitted "
    "on two tones, and the paper gives none."
)
LOST_STATISTIC = (
    "Ours detects more often. The paper's detection statistic is lost from its text, and ours "
    "stands in for it; whether that is the cause is not known."
)
WEAK_TONE = "With unequal tones, the weak one holds Bartlett back until a higher SNR."
EQUAL_TONES = "With tones of equal level, adding them and multiplying them do about equally well."
STUCK = "Chains from a random start stick in sidelobes at high SNR, where Bartlett does not."
UNKNOWN = "No cause is known. The waveguide, the grid and the tones' levels are assumed."
STAND_IN = "The authors' recordings are not available; ours is a synthetic stand-in."

# What the rows with each cause are about, for the findings.
IN_BRIEF = {
    ONE_BARTLETT: "an incoherent processor that lies just above Bartlett",
    FOUR_TONES: "four-tone values, where ours are higher",
    LOST_STATISTIC: "two-tone detection probabilities, where ours are higher",
    WEAK_TONE: "Bartlett's PCL near 1 above 15 dB",
    EQUAL_TONES: "the differences between processors, which tones of equal level do not give",
    STUCK: "the sampler's PCL near 1 above 15 dB",
    UNKNOWN: "rows for which no cause is known",
}
CHANGED_IN_BRIEF = "rows of a study that departs from the paper preset"

# Each cause was found under the paper preset, and these two with some keys changed.
_FOUND_WITH = {EQUAL_TONES: {"tone_spread_db"}, STUCK: {"tone_spread_db", "chain_start"}}
# These choose what is computed, and how closely, without changing the problem.
_HARMLESS = {
    "processors",
    "baseline",
    "diagonal_loading",
    "detection",
    "pfa",
    "snr_db",
    "realizations",
}


def as_far_as_known(claims: list[Claim], study: xr.Dataset) -> list[Claim]:
    """Where a row differs under settings for which its cause is not known, name those instead."""
    if "parameters" not in study.attrs:
        return claims
    preset = studies.load(study.attrs["experiment"]).model().model_dump(mode="json")
    changed = {key for key, value in parameters_of(study).items() if value != preset.get(key)}
    changed -= _HARMLESS
    why = f"This run changes {', '.join(sorted(changed))}. No cause is known for those settings."
    return [
        replace(claim, explanation=why)
        if claim.verdict == "differs" and changed - _FOUND_WITH.get(claim.explanation, set())
        else claim
        for claim in claims
    ]


def has_fitted_levels(study: xr.Dataset) -> bool:
    """Whether a study ran with the fitted spread, under the SNR definition of the fit."""
    return study.tone_spread_db == FITTED_SPREAD_DB and study.snr_definition == "usual"
