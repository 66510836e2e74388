"""Claims M1 to M11, of Michalopoulou, Pole & Abdi (2019)."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import hypot, sqrt

import numpy as np
import xarray as xr

from pingfield.claims import published
from pingfield.claims.published import OUR_PROCESSOR, Probabilities
from pingfield.claims.verdicts import Claim, binomial_error, judge_number, verdict

PUBLISHED_TRIALS = 2000
ONE_POSTERIOR = (
    "As the text describes them, the coherent and incoherent posteriors are one function: stacking "
    "the tones changes neither the misfit nor the unknowns. The paper's lost equations may differ "
    "from its prose."
)
UNKNOWN = "No cause is known."
ASSUMED = "The waveguide, the grid and the definition of SNR are assumed."
NO_ADVANTAGE = (
    "The posterior and Bartlett rank the cells by the same correlations, and some chains stick in "
    "sidelobes. No cause is known for the published advantage."
)
STUCK = (
    "Chains from a random start stick in sidelobes at high SNR, where Bartlett does not. "
    "The paper does not say how its chains start."
)
STAND_IN = "The authors' recordings are not available; ours is a synthetic stand-in."


def judge(
    mfp_localization: xr.Dataset,
    mfp_four_tones: xr.Dataset,
    mfp_examples: xr.Dataset,
    mfp_sea_trial: xr.Dataset,
) -> list[Claim]:
    """A row for each published number and each claim in words that the datasets can judge."""
    return [
        *judge_studies(mfp_localization, mfp_four_tones),
        _narrower_posterior(),
        *_phase_modes(mfp_examples),
        *_recordings(mfp_sea_trial),
    ]


def judge_studies(two_tones: xr.Dataset, four_tones: xr.Dataset) -> list[Claim]:
    """The claims that rest on the Monte Carlo studies alone."""
    claims: list[Claim] = []
    for numbers in published.PROBABILITIES:
        study = two_tones if numbers.tones == 2 else four_tones
        for processor in numbers.values:
            with suppress(KeyError):
                claims.append(_probability(numbers, processor, study))
        if any(claim.id == f"{numbers.claim}-coherent" for claim in claims):
            claims.append(_gap(numbers))
    for in_words in _advantage, _reversal, _saturation, _perfect_detection:
        with suppress(KeyError):
            claims.append(in_words(two_tones))
    return claims


def _read(study: xr.Dataset, name: str, tones: int = 2, **where: object) -> xr.DataArray:
    """`study[name]` at `where`, by the assumed statistic. KeyError if the study lacks it."""
    values = study[name].sel(where)
    if "statistic" in values.dims:
        values = values.sel(statistic=study.detection_statistic)
    if study.tones != tones or values.isnull().any():
        raise KeyError(name)
    return values


def _probability(numbers: Probabilities, processor: str, study: xr.Dataset) -> Claim:
    theirs = numbers.values[processor]
    where = {"processor": OUR_PROCESSOR[processor], "snr_db": numbers.snr_db}
    their_error = binomial_error(theirs, PUBLISHED_TRIALS)
    if numbers.quantity == "pcl":
        ours = float(_read(study, "pcl", numbers.tones, **where))
        our_error = binomial_error(ours, study.realizations)
    else:
        ours, our_error = (
            float(_read(study, name, numbers.tones, pfa=numbers.pfa, **where))
            for name in ("pd", "pd_error")
        )
        # Their threshold rests on a few noise trials too; ours shows how much that adds.
        their_error = max(their_error, our_error * sqrt(study.realizations / PUBLISHED_TRIALS))
    name, error = f"{numbers.claim}-{processor}", hypot(their_error, our_error)
    claim = judge_number(
        name, f"{numbers}: {processor}", theirs, round(ours, 4), error=error, tolerance=0.005
    )
    why = _why_different(numbers, processor, study, 1.96 * error + 0.005)
    return replace(claim, explanation=why) if claim.verdict == "differs" else claim


def _why_different(
    numbers: Probabilities, processor: str, study: xr.Dataset, allowed: float
) -> str:
    if processor == "bartlett":
        return f"{UNKNOWN} {ASSUMED}"
    both = "Ours is one processor for both of the paper's, whose posteriors are the same."
    if numbers.quantity == "pd":
        return f"{both} {UNKNOWN} {ASSUMED} So is the detection statistic."
    with suppress(KeyError):
        exact = float(_read(study, "pcl", numbers.tones, processor="exact", snr_db=numbers.snr_db))
        if abs(exact - numbers.values[processor]) <= allowed:
            return f"{both} The exact posterior gives {exact:.3f}, so the sampler may be the cause."
        both += f" The exact posterior gives {exact:.3f}, so the sampler alone is not the cause."
    return f"{both} {UNKNOWN} {ASSUMED}"


def _gap(numbers: Probabilities) -> Claim:
    return Claim(
        f"{numbers.claim}-gap",
        f"{numbers}: coherent beats incoherent",
        round(numbers.values["coherent"] - numbers.values["incoherent"], 2),
        0.0,
        "differs",
        "The coherent processor does better than the incoherent",
        ONE_POSTERIOR,
    )


def _lead_over_bartlett(study: xr.Dataset, snr_db: object) -> xr.DataArray:
    gibbs, bartlett = (
        _read(study, "pcl", processor=p, snr_db=snr_db) for p in ("gibbs", "bartlett")
    )
    return gibbs - bartlett


def _advantage(study: xr.Dataset) -> Claim:
    lead = _lead_over_bartlett(study, [10, 11, 12, 13, 14])
    holds = ((lead > 0) & (lead <= 0.1)).all()
    return Claim(
        "M2-advantage",
        "Up to 14 dB the incoherent processor is a little above Bartlett",
        "a small advantage",
        f"a lead of {float(lead.min()):+.3f} to {float(lead.max()):+.3f}",
        verdict(holds),
        "PCL exceeds Bartlett's, by at most 0.1, at each SNR from 10 to 14 dB",
        "" if holds else NO_ADVANTAGE if lead.min() <= 0 else UNKNOWN,
    )


def _reversal(study: xr.Dataset) -> Claim:
    lead = float(_lead_over_bartlett(study, 15))
    return Claim(
        "M2-reversal",
        "At 15 dB Bartlett is above the incoherent processor",
        "Bartlett ahead",
        f"a lead of {lead:+.3f}",
        verdict(lead < 0),
        "PCL is below Bartlett's at 15 dB",
        "" if lead < 0 else UNKNOWN,
    )


def _saturation(study: xr.Dataset) -> Claim:
    pcl = _read(study, "pcl", processor=["bartlett", "gibbs"], snr_db=[16, 17])
    least, only_gibbs_fails = float(pcl.min()), pcl.sel(processor="bartlett").min() >= 0.95
    return Claim(
        "M2-saturation",
        "Above 15 dB every PCL is very close to 1",
        "close to 1",
        f"{least:.3f} or more",
        verdict(least >= 0.95),
        "Bartlett and the Gibbs sampler reach 0.95 at 16 and 17 dB",
        "" if least >= 0.95 else STUCK if only_gibbs_fails else UNKNOWN,
    )


def _perfect_detection(study: xr.Dataset) -> Claim:
    pd = float(_read(study, "pd", processor="gibbs", snr_db=17, pfa=0.003))
    return Claim(
        "M5",
        "Detection is perfect at 17 dB",
        "perfect",
        f"Pd {pd:.4f}",
        verdict(pd >= 0.995),
        "Pd at Pfa 0.003 rounds to 1.00",
        "" if pd >= 0.995 else UNKNOWN,
    )


def _narrower_posterior() -> Claim:
    return Claim(
        "M3",
        "At 14 dB the coherent posterior is narrower than the incoherent",
        "narrower",
        "the same posterior",
        "differs",
        "The coherent posterior has less spread",
        ONE_POSTERIOR + " Two chains on the same data can differ by chance.",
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
            f"The published mode is typical of {len(modes)} realizations, of which ours is the "
            f"median: it lies in their middle half ({lower:.2f} to {upper:.2f} rad), and at least "
            f"5% come as near the truth ({as_near:.0%} do)",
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
    for processor, theirs in published.SNAPSHOT_ESTIMATE_M.items():
        ours = trial.estimate_m.sel(model=OUR_PROCESSOR[processor]).to_numpy()
        yield Claim(
            f"M11-{processor}",
            f"The {processor} estimate from one recorded snapshot",
            _place(*theirs),
            _place(*ours),
            "unverifiable",
            "Needs the recordings",
            STAND_IN,
        )
