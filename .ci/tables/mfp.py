"""The tables on the matched-field paper."""

import numpy as np
import xarray as xr
from cells import Rows, decibels, numbers, table

from pingfield.claims import published
from pingfield.claims.mfp import judge_variant
from pingfield.figures.mfp.tone_levels import miss


@table("pcl", "pd")
def added_and_multiplied(mfp_localization: xr.Dataset, mfp_four_tones: xr.Dataset) -> Rows:
    theirs = "Paper: incoherent", "Ours: multiplied", "Paper: coherent", "Ours: added"
    yield "Claim", "Measure", *theirs
    for at in published.PROBABILITIES:
        data = (mfp_localization if at.tones == 2 else mfp_four_tones).sel(statistic="ratio")
        ours = data[at.quantity].sel({"snr_db": at.snr_db} | ({"pfa": at.pfa} if at.pfa else {}))
        pairs = [
            (at.values[who], ours.sel(processor=published.OUR_PROCESSOR[who]))
            for who in ("incoherent", "coherent")
        ]
        yield at.claim, str(at), *numbers(pairs)


@table("pcl")
def over_snr(mfp_localization: xr.Dataset) -> Rows:
    yield "PCL with two tones", *decibels(mfp_localization.snr_db)
    for processor, name in {
        "bartlett": "Multiplied (Bartlett)",
        "gibbs": "Added (Gibbs sampler)",
        "exact": "Added (exact posterior)",
    }.items():
        yield name, *numbers(mfp_localization.pcl.sel(processor=processor))


@table("pcl", "pd")
def spread(mfp_tone_levels: xr.Dataset) -> Rows:
    data = mfp_tone_levels.sel(tone_spread_db=[-10, 0, 5, 7.5, 10, 12.5, 15])
    yield "Spread", *decibels(data.tone_spread_db)
    for tones, in_words in (2, "two"), (4, "four"):
        theirs = (each for each in published.PROBABILITIES if each.tones == tones)
        misses = [miss(data, each, processor) for each in theirs for processor in each.values]
        rms = np.sqrt(np.mean(np.square(misses), 0))
        cells = numbers(rms)
        cells[rms.argmin()] = f"**{cells[rms.argmin()]}**"
        yield f"The {len(misses)} values for {in_words} tones", *cells


@table("fitted_spread_db", "fitted_pcl", "fitted_pd")
def seabeds(mfp_tone_levels: xr.Dataset) -> Rows:
    data, rows = mfp_tone_levels, published.PROBABILITIES
    misses = [miss(data, each, who, "fitted_{}") for each in rows for who in each.values]
    yield "Change in the seabed's speed", *(f"{v} m/s" for v in numbers(data.seabed_change_m_s, 0))
    yield "Fitted spread (dB)", *numbers(data.fitted_spread_db, 1)
    yield f"Miss of all {len(misses)} values", *numbers(np.sqrt(np.mean(np.square(misses), 0)))


@table("pcl", "pd")
def sensitivity(mfp_sensitivity: xr.Dataset) -> Rows:
    at_10_db = "PCL at 10 dB, multiplied", "PCL at 10 dB, added"
    counts = "Of the 13 values, agree", "Of the 6 gaps, appear"
    yield "Assumption", *at_10_db, "Gap in PCL at 14 dB", *counts
    for variant, name in {
        "as_assumed": "As assumed",
        "other_snr_definition": "SNR as ‖μG‖²/σ²",
        "slower_seabed": "Seabed 50 m/s slower",
        "faster_seabed": "Seabed 50 m/s faster",
        "coarser_grid": "Grid of 40 m × 4 m",
        "finer_grid": "Grid of 10 m × 2 m",
        "narrower_search": "Search from 1 to 3 km only",
    }.items():
        claims = {claim.id: claim for claim in judge_variant(mfp_sensitivity, variant)}
        held = [claim for claim in claims.values() if claim.verdict != "differs"]
        yield (
            name,
            *numbers([claims[key].ours for key in ("M1-bartlett", "M1-coherent", "M8-gap")]),
            str(sum(claim.interval is not None for claim in held)),
            str(sum(claim.id.endswith("-gap") for claim in held)),
        )


@table("pcl", "pd")
def gap(mfp_gap: xr.Dataset) -> Rows:
    yield "Processor", *(f"{what}, {case}" for what in ("PCL", "Pd") for case in _settings(mfp_gap))
    for processor, name in {
        "exact": "Exact posterior",
        "gibbs_from_truth": "Chain started at the true phases",
        "exact_peak": "The likeliest grid point as the estimate",
        "exact_per_tone": "A noise level for each tone",
        "exact_raw": "Raw replicas",
        "known_spectrum": "Known spectrum, free delay",
        "known_spectrum_no_delay": "Known spectrum, no delay",
    }.items():
        row = mfp_gap.sel(processor=processor, statistic="ratio")
        yield name, *numbers([row.pcl, row.pd])


@table("stuck", "pcl")
def mixing(mfp_mixing: xr.Dataset) -> Rows:
    stuck, short = mfp_mixing.stuck.sel(snr_db=[10, 14, 17, 20]), mfp_mixing.iterations
    yield "Chains", *(f"Stuck at {snr}" for snr in decibels(stuck.snr_db)), "PCL at 17 dB"
    for sampler, name in {
        "gibbs": f"Random start, {short} iterations",
        "gibbs_longer": f"Random start, {short * mfp_mixing.lengthening:,} iterations",
        "gibbs_from_peak": f"From the peak, {short} iterations",
    }.items():
        pcl = mfp_mixing.pcl.sel(processor=sampler, snr_db=17)
        yield name, *numbers([*stuck.sel(sampler=sampler), pcl])


@table("pcl")
def off_grid(mfp_off_grid: xr.Dataset) -> Rows:
    pcl = mfp_off_grid.pcl.sel(depth_offset_m=0, range_offset_m=[0, 2, 10]).transpose("cases", ...)
    places = [f"{m:g} m off" if m else "on the point" for m in pcl.range_offset_m.values]
    yield "PCL", *(f"{case}, {place}" for case in _settings(pcl) for place in places)
    for processor, name in {
        "bartlett": "Bartlett (15)",
        "first_phone": "First-phone phase (21)",
        "estimated_phase": "Estimated phase",
        "mvdr": "MVDR",
        "gibbs": "Gibbs",
        "exact": "Exact",
        "known_spectrum": "Known spectrum, free delay",
        "known_spectrum_no_delay": "Known spectrum, no delay",
    }.items():
        yield name, *numbers(pcl.sel(processor=processor))


def _settings(data: xr.Dataset | xr.DataArray) -> list[str]:
    return [f"{case.tones.item()} tones, {case.snr_db:g} dB" for case in data.cases]
