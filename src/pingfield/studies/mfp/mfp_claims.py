"""Claims M1 to M11, of Michalopoulou, Pole & Abdi (2019)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import hypot, sqrt

import numpy as np
import xarray as xr

from pingfield.claims.verdicts import Claim, Verdict, binomial_error, judge_number, verdict
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._departures import changed_keys, is_fitted
from pingfield.studies.mfp._published import OUR_PROCESSOR, Probabilities
from pingfield.studies.mfp._scenario import FITTED_SPREAD_DB

OURS_IN_WORDS = {"bartlett": "tones multiplied", "gibbs": "tones added"}
ROWS = {
    "bartlett": "Bartlett",
    "coherent": "coherent (ours: the posterior)",
    "incoherent": "incoherent (ours: Bartlett)",
}

# Why rows agree or differ. The report states each cause once.
ONE_POSTERIOR = (
    "As the text describes them, the coherent and incoherent processors have one posterior: "
    "stacking the tones changes neither the misfit nor the unknowns. So the published gap between "
    "them cannot come from that model, though the lost equations may differ from the prose."
)
ADDED_OR_MULTIPLIED = (
    "That posterior adds the tones' matched energies. Bartlett (15) multiplies their surfaces, "
    "which gives a weak tone as much say as a strong one. We set the published coherent values "
    "beside the first, and the incoherent beside the second, which is not the paper's Bayesian "
    "processor. The claims in words, M2 and M3, are about that Bayesian processor, so there ours "
    "is the posterior."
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


def judge(
    mfp_localization: xr.Dataset,
    mfp_four_tones: xr.Dataset,
    mfp_examples: xr.Dataset,
    mfp_sea_trial: xr.Dataset,
) -> list[Claim]:
    """A row for each published number and each claim in words that the datasets can judge."""
    claims = [
        *judge_studies(mfp_localization, mfp_four_tones),
        _narrower_posterior(),
        *_phase_modes(mfp_examples),
        *_recordings(mfp_sea_trial),
    ]
    return sorted(claims, key=lambda claim: int(re.findall(r"\d+", claim.id)[0]))


def judge_studies(two_tones: xr.Dataset, four_tones: xr.Dataset) -> list[Claim]:
    """The claims that rest on the Monte Carlo studies alone."""
    claims: list[Claim] = []
    for numbers in published.PROBABILITIES:
        study, rows = two_tones if numbers.tones == 2 else four_tones, []
        for processor in numbers.values:
            with suppress(KeyError):
                rows.append(_probability(numbers, processor, study))
        with suppress(KeyError):
            rows.append(_gap(numbers, study))
        claims += as_far_as_known(rows, study)
    for in_words in _advantage, _reversal, _saturation, _perfect_detection:
        with suppress(KeyError):
            claims += as_far_as_known([in_words(two_tones)], two_tones)
    return claims


def _read(study: xr.Dataset, name: str, tones: int = 2, **where: object) -> xr.DataArray:
    """`study[name]` at `where`, by the assumed statistic. KeyError if the study lacks it."""
    values = study[name].sel(where)
    if "statistic" in values.dims:
        values = values.sel(statistic=study.detection_statistic)
    if study.tones != tones or values.isnull().any():
        raise KeyError(name)
    return values


def _ours(numbers: Probabilities, processor: str, study: xr.Dataset) -> tuple[float, float]:
    """Our value for one of the paper's processors, and its standard error."""
    where = {"processor": OUR_PROCESSOR[processor], "snr_db": numbers.snr_db}
    if numbers.quantity == "pcl":
        pcl = float(_read(study, "pcl", numbers.tones, **where))
        return pcl, binomial_error(pcl, study.realizations)
    pd, error = (
        _read(study, k, numbers.tones, pfa=numbers.pfa, **where) for k in ("pd", "pd_error")
    )
    return float(pd), float(error)


def _probability(numbers: Probabilities, processor: str, study: xr.Dataset) -> Claim:
    theirs, (ours, our_error) = numbers.values[processor], _ours(numbers, processor, study)
    their_error = binomial_error(theirs, published.TRIALS)
    if numbers.quantity == "pd":
        # Their threshold rests on a few noise trials too; ours shows how much that adds.
        their_error = max(their_error, our_error * sqrt(study.realizations / published.TRIALS))
    claim = judge_number(
        f"{numbers.claim}-{processor}",
        f"{numbers}: {ROWS[processor]}",
        theirs,
        round(ours, 4),
        error=hypot(their_error, our_error),
        tolerance=published.ROUNDING,
    )
    agreed: Verdict = "reproduced"
    why = ""
    if processor == "incoherent":
        agreed, why = "explained", ADDED_OR_MULTIPLIED
    elif processor == "bartlett" and has_fitted_levels(study):
        agreed, why = "fitted", FITTED
    if claim.verdict == "differs":
        agreed, why = "differs", _why_different(numbers, processor, ours)
    return replace(claim, verdict=agreed, explanation=why)


def _why_different(numbers: Probabilities, processor: str, ours: float) -> str:
    higher = ours > numbers.values[processor]
    if processor == "bartlett":
        return UNKNOWN
    if numbers.tones == 4:
        return FOUR_TONES if higher else UNKNOWN
    if numbers.quantity == "pd":
        return LOST_STATISTIC if higher else UNKNOWN
    beside_bartlett = processor == "incoherent" and "bartlett" in numbers.values and not higher
    return ONE_BARTLETT if beside_bartlett else UNKNOWN


def _gap(numbers: Probabilities, study: xr.Dataset) -> Claim:
    (added, one_error), (multiplied, other_error) = (
        _ours(numbers, processor, study) for processor in ("coherent", "incoherent")
    )
    least = 1.96 * hypot(one_error, other_error)
    holds = added - multiplied > least
    why_not = UNKNOWN if study.tone_spread_db else EQUAL_TONES
    return Claim(
        f"{numbers.claim}-gap",
        f"{numbers}: coherent beats incoherent (only the gap's sign is judged)",
        round(numbers.values["coherent"] - numbers.values["incoherent"], 2),
        round(added - multiplied, 4),
        "explained" if holds else "differs",
        f"Holds if the posterior beats Bartlett by more than {least:.3f}, the 95% interval of "
        "their difference",
        ADDED_OR_MULTIPLIED if holds else why_not,
    )


def _lead_over_bartlett(study: xr.Dataset, snr_db: object) -> xr.DataArray:
    gibbs, bartlett = (
        _read(study, "pcl", processor=p, snr_db=snr_db) for p in ("gibbs", "bartlett")
    )
    return gibbs - bartlett


def _why_not_near(lead: float, study: xr.Dataset) -> str:
    if not study.tone_spread_db and lead <= 0.1:
        return EQUAL_TONES
    return ONE_BARTLETT if lead > 0.1 and study.tone_spread_db else UNKNOWN


def _advantage(study: xr.Dataset) -> Claim:
    lead = _lead_over_bartlett(study, [10, 11, 12, 13, 14])
    holds = ((lead > 0) & (lead <= 0.1)).all()
    return Claim(
        "M2-advantage",
        "Up to 14 dB the incoherent processor (ours: the posterior) is a little above Bartlett",
        "a small advantage",
        f"the posterior leads by {float(lead.min()):+.3f} to {float(lead.max()):+.3f}",
        verdict(holds),
        "Holds if the posterior's PCL exceeds Bartlett's, by at most 0.1, from 10 to 14 dB",
        "" if holds else _why_not_near(float(lead.max()), study),
    )


def _reversal(study: xr.Dataset) -> Claim:
    lead = float(_lead_over_bartlett(study, 15))
    return Claim(
        "M2-reversal",
        "At 15 dB Bartlett is above the incoherent processor (ours: the posterior)",
        "Bartlett ahead",
        f"the posterior leads by {lead:+.3f}",
        verdict(lead < 0),
        "Holds if the posterior's PCL is below Bartlett's at 15 dB",
        "" if lead < 0 else _why_not_near(lead, study),
    )


def _saturation(study: xr.Dataset) -> Claim:
    pcl = _read(study, "pcl", processor=["bartlett", "gibbs"], snr_db=[16, 17])
    least, (bartlett_fails, gibbs_fails) = float(pcl.min()), pcl.min("snr_db") < 0.95
    why = UNKNOWN if least < 0.95 else ""
    if bartlett_fails and not gibbs_fails and study.tone_spread_db:
        why = WEAK_TONE
    elif gibbs_fails and not bartlett_fails and study.chain_start == "random":
        why = STUCK
    return Claim(
        "M2-saturation",
        "Above 15 dB every PCL is very close to 1",
        "close to 1",
        f"{least:.3f} or more",
        verdict(least >= 0.95),
        "Holds if Bartlett and the Gibbs sampler reach 0.95 at 16 and 17 dB",
        why,
    )


def _perfect_detection(study: xr.Dataset) -> Claim:
    pd = float(_read(study, "pd", processor="gibbs", snr_db=17, pfa=0.003))
    return Claim(
        "M5",
        "Detection is perfect at 17 dB",
        "perfect",
        f"Pd {pd:.4f}",
        verdict(pd >= 0.995),
        "Holds if Pd at Pfa 0.003 rounds to 1.00",
        "" if pd >= 0.995 else UNKNOWN,
    )


def _narrower_posterior() -> Claim:
    return Claim(
        "M3",
        "At 14 dB the coherent posterior is narrower than the incoherent",
        "narrower",
        "the same posterior",
        "differs",
        "Holds if the coherent posterior has less spread",
        ONE_POSTERIOR,
    )


def _phase_modes(examples: xr.Dataset) -> Iterator[Claim]:
    for truth, theirs in published.PHASE_MODE_RAD.items():
        if truth not in examples.true_phase_rad or examples.snr_db.sel(example="high") != 14:
            continue
        modes = examples.phase_mode_rad.sel(true_phase_rad=truth).to_numpy()
        errors = np.angle(np.exp(1j * (modes - truth)))
        lower, median, upper = truth + np.quantile(errors, [0.25, 0.5, 0.75])
        as_near = np.mean(np.abs(errors) <= abs(theirs - truth) + 0.05)
        holds = lower <= theirs <= upper and as_near >= 0.05
        yield Claim(
            f"M4-{truth:g}",
            f"The mode of the phase posterior, for a true phase of {truth:g} rad",
            theirs,
            round(float(median), 3),
            verdict(holds),
            f"Holds if the published mode is typical of {len(modes)} realizations, of which ours "
            f"is the median: if it lies in their middle half ({lower:.2f} to {upper:.2f} rad), and "
            f"at least 5% come as near the truth ({as_near:.0%} do)",
            "" if holds else UNKNOWN,
        )


def _place(range_m: float, depth_m: float) -> str:
    return f"{range_m / 1000:.2f} km, {depth_m:g} m"


def _recordings(trial: xr.Dataset) -> Iterator[Claim]:
    found = (trial.pcl * trial.positions).round().astype(int).to_series()
    others = found.drop("mvdr")
    span = "–".join(map(str, sorted({others.min(), others.max()})))
    yield Claim(
        "M11-positions",
        "In the recordings every processor but MVDR finds most positions",
        "{} of {}".format(*published.POSITIONS_FOUND),
        f"{span} of {trial.positions}; MVDR {found['mvdr']}",
        "unverifiable",
        "Needs the recordings",
        STAND_IN,
    )
    estimates_m = {
        "gibbs": trial.estimate_m.sel(model="gibbs"),
        "bartlett": trial.bartlett_estimate_m,
    }
    for processor, theirs in published.SNAPSHOT_ESTIMATE_M.items():
        ours = OUR_PROCESSOR[processor]
        yield Claim(
            f"M11-{processor}",
            f"The {processor} estimate from one recorded snapshot",
            _place(*theirs),
            f"{_place(*estimates_m[ours].to_numpy())} ({OURS_IN_WORDS[ours]})",
            "unverifiable",
            "Needs the recordings",
            STAND_IN,
        )


def as_far_as_known(claims: list[Claim], study: xr.Dataset) -> list[Claim]:
    """Where a row differs under settings for which its cause is not known, name those instead."""
    changed = changed_keys(study)
    why = f"This run changes {', '.join(sorted(changed))}. No cause is known for those settings."
    return [
        replace(claim, explanation=why)
        if claim.verdict == "differs" and changed - _FOUND_WITH.get(claim.explanation, set())
        else claim
        for claim in claims
    ]


def has_fitted_levels(study: xr.Dataset) -> bool:
    """Whether a study ran with the fitted spread, under the SNR definition of the fit."""
    return is_fitted(study) and study.snr_definition == "usual"


def summarize_claims(claims: Sequence[Claim], datasets: Mapping[str, xr.Dataset]) -> list[str]:
    """Why the published gap cannot be the text's, what gives one like it, and what does not fit."""
    study, found = datasets["mfp_localization"], [ONE_POSTERIOR]
    if any(claim.verdict == "explained" for claim in claims):
        found.append(ADDED_OR_MULTIPLIED)
    checked = [claim for claim in claims if claim.verdict != "unverifiable"]

    def share(row: str) -> str:
        rows = [claim for claim in checked if claim.id.endswith(f"-{row}")]
        return f"{sum(claim.verdict != 'differs' for claim in rows)} of {len(rows)}"

    if any(claim.id.endswith("-gap") for claim in claims):
        found.append(
            f"With tones of {'unequal' if study.tone_spread_db else 'equal'} level, adding beats "
            f"multiplying in {share('gap')} published comparisons. Adding matches "
            f"{share('coherent')} coherent values, and multiplying {share('incoherent')} "
            "incoherent ones."
        )
    if has_fitted_levels(study):
        found.append(FITTED)
    differing = [c for c in claims if c.verdict == "differs" and c.explanation not in found]
    in_brief = (IN_BRIEF.get(c.explanation, CHANGED_IN_BRIEF) for c in differing)
    if misfits := dict.fromkeys(in_brief):
        found.append(f"What does not fit: {'; '.join(misfits)}.")
    return found
