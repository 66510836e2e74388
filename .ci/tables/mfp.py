"""The tables on the matched-field paper."""

import numpy as np
import xarray as xr
from cells import Rows, decibels, numbers, table

from pingfield.claims import published
from pingfield.claims.mfp import judge_variant
from pingfield.figures.mfp.tone_levels import miss


@table("pcl", "pd")
def added_and_multiplied(mfp_localization: xr.Dataset, mfp_four_tones: xr.Dataset) -> Rows:
    settings = sorted({(each.tones, each.snr_db) for each in published.PROBABILITIES})

    def value(who: str, at: published.Probabilities, ours: bool) -> float | None:
        if not ours:
            return at.values.get(who)
        data = (mfp_localization if at.tones == 2 else mfp_four_tones).sel(statistic="ratio")
        where = {"processor": who, "snr_db": at.snr_db} | ({"pfa": at.pfa} if at.pfa else {})
        return data[at.quantity].sel(where).item()

    def cell(who: str, ours: bool, tones: int, snr_db: float) -> str:
        return " ".join(
            f"{sign}{found:.2f}"
            for quantity, sign in (("pcl", ""), ("pd", "/ "))
            for at in published.probabilities(quantity, tones, snr_db)
            if (found := value(who, at, ours)) is not None
        )

    yield "PCL / Pd", *(f"{tones} tones, {snr_db} dB" for tones, snr_db in settings)
    for name, who, ours in [
        ("*Published, Bartlett*", "bartlett", False),
        ("*Published, incoherent*", "incoherent", False),
        ("Tones multiplied (Bartlett)", "bartlett", True),
        ("*Published, coherent*", "coherent", False),
        ("Tones added (the posterior, by Gibbs sampling)", "gibbs", True),
    ]:
        yield name, *(cell(who, ours, *setting) for setting in settings)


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


@table("pcl", "pd")
def sensitivity(mfp_sensitivity: xr.Dataset) -> Rows:
    counts = "Of the 13 values, agree", "Of the 6 gaps, appear"
    yield "Assumption", "PCL at 10 dB, multiplied / added", "Gap in PCL at 14 dB", *counts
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
            " / ".join(numbers([claims["M1-bartlett"].ours, claims["M1-coherent"].ours])),
            *numbers(claims["M8-gap"].ours),
            str(sum(claim.interval is not None for claim in held)),
            str(sum(claim.id.endswith("-gap") for claim in held)),
        )


@table("pcl", "pd")
def gap(mfp_gap: xr.Dataset) -> Rows:
    yield "PCL / Pd", *_settings(mfp_gap)
    for processor, name in {
        "exact": "Exact posterior",
        "gibbs_from_truth": "Chain started at the true phases",
        "exact_peak": "Joint maximum as the estimate",
        "exact_per_tone": "A variance per tone",
        "exact_raw": "Raw replicas",
        "known_spectrum": "Known spectrum, free delay",
        "known_spectrum_no_delay": "Known spectrum, no delay",
    }.items():
        row = mfp_gap.sel(processor=processor, statistic="ratio")
        yield name, *map(" / ".join, zip(numbers(row.pcl), numbers(row.pd), strict=True))


@table("stuck")
def mixing(mfp_mixing: xr.Dataset) -> Rows:
    stuck, short = mfp_mixing.stuck.sel(snr_db=[10, 14, 17, 20]), mfp_mixing.iterations
    yield "Share of chains that are stuck", *decibels(stuck.snr_db)
    for sampler, name in {
        "gibbs": f"Random start, {short} iterations",
        "gibbs_longer": f"Random start, {short * mfp_mixing.lengthening:,} iterations",
        "gibbs_from_peak": f"From the peak, {short} iterations",
    }.items():
        yield name, *numbers(stuck.sel(sampler=sampler))


@table("pcl")
def off_grid(mfp_off_grid: xr.Dataset) -> Rows:
    pcl = mfp_off_grid.pcl.sel(depth_offset_m=0, range_offset_m=[0, 10]).transpose("cases", ...)
    yield "PCL, on a node → 10 m from it", *_settings(pcl)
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
        yield name, *(" → ".join(numbers(case)) for case in pcl.sel(processor=processor))


def _settings(data: xr.Dataset | xr.DataArray) -> list[str]:
    return [f"{case.tones.item()} tones, {case.snr_db:g} dB" for case in data.cases]
