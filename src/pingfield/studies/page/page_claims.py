"""Claims P1 to P10, of Abraham & Willett (2002).

P2 to P9 rest on the computed curves, not on the simulated points. A claim is left out if the config
lacks the values that it is about.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from pingfield.claims.verdicts import Claim, tally, verdict
from pingfield.runtime.units import with_interval

SLACK = 3e-4
"""Two probabilities, each computed to 1e-4, count as equal within this share."""

DESIGN_SNR_DB = 10
DURATION = 5


def judge_segmentation(page_segmentation: xr.Dataset) -> list[Claim]:
    """No row if fewer than two levels were found often enough to compare."""
    trials = page_segmentation.drop_duplicates("signal_level").sortby("signal_level")
    trials = trials.dropna("signal_level", subset=["start_error"])
    if trials.sizes["signal_level"] < 2:
        return []
    holds, changes = True, []
    for edge in ("start", "stop"):
        mean, low, high = (trials[key].values for key in with_interval(f"{edge}_error"))
        holds &= bool(high[-1] < low[0] and (low[1:] <= high[:-1]).all())
        changes.append(f"{edge} error {mean[0]:.1f} to {mean[-1]:.1f}")
    weakest, strongest = trials.signal_level.values[[0, -1]]
    return [
        Claim(
            id="P1",
            claim="The estimates of an echo's start and stop improve with SNR",
            published="they improve (one example)",
            ours=f"{' and '.join(changes)} samples, from level {weakest:g} to {strongest:g}",
            verdict=verdict(holds),
            test="Holds if, over many trials, both mean absolute errors are lower at the highest "
            "level than at the lowest, and never rise between levels, judged by 95% intervals.",
        )
    ]


def judge_theory(
    page_thresholds: xr.Dataset,
    page_stopping: xr.Dataset,
    page_detection: xr.Dataset,
    page_range: xr.Dataset,
) -> list[Claim]:
    thresholds, stopping, detection, over_range = (
        data.drop_duplicates(...).sortby(list(data.dims))
        for data in (page_thresholds, page_stopping, page_detection, page_range)
    )
    claims = [
        _averaging_tends_to_ideal(thresholds),
        _only_the_rate_matters(thresholds),
        _weakest_signal_bounds(stopping),
        _quiet_at_short_range(stopping),
        _page_beats_matched_filter(detection),
        _high_design_hinders(detection),
        _short_range_inhibited(over_range),
        _latent_detections_matter(detection),
    ]
    return [claim for claim in claims if claim]


def judge_recorded_ping(page_ping: xr.Dataset) -> Claim:
    return Claim(
        id="P10",
        claim="On the recorded ping AH-Page reports two clutter spikes and the reflector, and "
        "SST-Page the reflector alone",
        published="AH-Page: 2 spikes, reflector; SST-Page: 0 spikes, reflector",
        ours=f"on the stand-in, AH-Page: {_reported(page_ping.sel(detector='ah_page'))}; "
        f"SST-Page: {_reported(page_ping.sel(detector='sst_page'))}",
        verdict="unverifiable",
        test="None: the authors' recording is not available.",
        explanation="A simulated ping stands in. Its spikes and reflector have assumed strengths, "
        "and these decide the outcome; the extra study page_suppression shows how.",
    )


judge = judge_segmentation, judge_theory, judge_recorded_ping


def summarize_claims(claims: Sequence[Claim], datasets: Mapping[str, xr.Dataset]) -> list[str]:
    """The count, the paper's two main results if they hold, and what cannot be checked."""
    main = [c for c in claims if c.id in ("P6", "P8") and c.verdict == "reproduced"]
    recorded = "Its result on a recorded ping cannot be checked without that recording."
    return [
        *tally(claims),
        *(f"{claim.claim}: {claim.ours}." for claim in main),
        *(recorded for claim in claims if claim.id == "P10"),
    ]


def _has(data: xr.Dataset, **wanted: float | list[float]) -> bool:
    return all(np.isin(values, data[name]).all() for name, values in wanted.items())


def _averaging_tends_to_ideal(data: xr.Dataset) -> Claim | None:
    if data.sizes["cells"] < 2:
        return None
    excess = data.cell_averaging_threshold / data.matched_filter_threshold - 1
    worst = excess.max(["samples", "pfa"])
    return Claim(
        id="P2",
        claim="The cell-averaging threshold (23) tends to the ideal one (22) as M grows",
        published="it tends to it",
        ours=f"at most {float(worst[0]):.0%} above it at M = {int(data.cells[0])}, "
        f"{float(worst[-1]):.0%} at M = {int(data.cells[-1])}",
        verdict=verdict((excess > 0).all() and ((excess * data.cells).diff("cells") <= 0).all()),
        test="Holds if the excess is positive and falls at least as 1/M, at each Pfa and length.",
    )


def _only_the_rate_matters(data: xr.Dataset) -> Claim | None:
    names = ["matched_filter_threshold", "page_threshold"]
    table = data[names].to_dataframe().query("pfa <= 0.1").reset_index()
    alike = table.groupby(np.log10(table.pfa / table.samples).round(6))[names]
    if table.empty or alike.size().max() < 2:
        return None
    of_filter, of_page = (alike.max() / alike.min() - 1).max()
    return Claim(
        id="P3",
        claim="The threshold depends, nearly, on Pfa(n)/n alone",
        published="approximately equivalent",
        ours=f"equal within {of_filter:.1%} (matched filter) and {of_page:.1%} (Page)",
        verdict=verdict(max(of_filter, of_page) < 0.02),
        test="Holds if, for Pfa up to 0.1, thresholds with the same Pfa/n agree within 2%.",
        explanation="The paper's exponents are lost from its text; this is the likely reading.",
    )


def _weakest_signal_bounds(data: xr.Dataset) -> Claim:
    page, sst = (data.cdf.sel(detector=name) for name in ("page", "sst_page"))
    return Claim(
        id="P4",
        claim="The Page test for the weakest signal bounds the SST test's Pfa",
        published="an upper bound",
        ours=f"SST {float(sst[0, -1]):.3g} against Page {float(page[0, -1]):.3g} in a whole ping",
        verdict=verdict((sst <= page * (1 + SLACK)).all()),
        test="Holds if, at one threshold, SST's CDF is at most the Page test's at every sample.",
    )


def _quiet_at_short_range(data: xr.Dataset) -> Claim | None:
    early = data[["pmf", "cdf"]].sel(sample=slice(data.floor_sample - 1)).to_dataarray()
    if not early.size:
        return None
    others = early.sel(detector=["matched_filter", "page"]).min("detector")
    sst = early.sel(detector="sst_page")
    share = float((sst / others).sel(variable="cdf")[0, -1])
    return Claim(
        id="P5",
        claim="At short range SST has a lower PMF and CDF than Page and the matched filter",
        published="lower",
        ours=f"its CDF at sample {int(early.sample[-1])} is {share:.2f} of the lower of theirs",
        verdict=verdict((sst < others).all()),
        test="Holds if both are below either detector's at each sample before the design's floor.",
    )


def _page_beats_matched_filter(data: xr.Dataset) -> Claim | None:
    if not _has(data, design_snr_db=DESIGN_SNR_DB, snr_db=DESIGN_SNR_DB, duration=[1, 3]):
        return None
    matched = data.sel(design_snr_db=DESIGN_SNR_DB, snr_db=DESIGN_SNR_DB)
    page, of_filter = matched.pd, matched.matched_filter_pd
    wins = (page > of_filter) | (page > 1 - SLACK)
    at = [f"{float(pd.loc[k]):.2f}" for k in (1, 3) for pd in (page, of_filter)]
    return Claim(
        id="P6",
        claim="At 10 dB Page beats the matched filter, except for extremely short echoes",
        published="better, except at one or two samples",
        ours=f"Pd {at[0]} against {at[1]} at one sample, {at[2]} against {at[3]} at three",
        verdict=verdict(wins.loc[3:].all() and page.loc[1] < of_filter.loc[1]),
        test="Holds if Page loses at one sample, and from three on wins or has a Pd of 1.",
    )


def _high_design_hinders(data: xr.Dataset) -> Claim | None:
    if not _has(data, duration=DURATION):
        return None
    pd = data.pd.sel(duration=DURATION, design_snr_db=slice(DESIGN_SNR_DB, None))
    pd = pd.where(pd.snr_db < DESIGN_SNR_DB, drop=True)
    if pd.sizes["design_snr_db"] < 2 or not pd.size:
        return None
    worst = pd.isel(snr_db=(pd[0] - pd[-1]).argmax("snr_db"))
    low_db, high_db = pd.design_snr_db.to_numpy()[[0, -1]]
    return Claim(
        id="P7",
        claim="A high design SNR hinders the detection of weak echoes",
        published="hindered",
        ours=f"Pd at {float(worst.snr_db):g} dB falls from {float(worst[0]):.2f} to "
        f"{float(worst[-1]):.2f} as the design goes from {low_db:g} to {high_db:g} dB",
        verdict=verdict((pd.diff("design_snr_db") < 0).all()),
        test="Holds if, for five samples at each SNR below 10 dB, Pd falls at every step up in "
        "design SNR from 10 dB.",
    )


def _short_range_inhibited(data: xr.Dataset) -> Claim | None:
    near, far = data.isel(range_m=0), data.isel(range_m=-1)
    weak = data.snr_db <= data.design_snr_db
    if weak.all() or not weak.any() or near.tuned_snr_db <= far.tuned_snr_db:
        return None
    inhibited = (near.pd < far.pd / 2) & (near.pd < near.matched_filter_pd)
    changes = [
        f"{float(far.pd[i]):.2f} to {float(near.pd[i]):.2g} at {float(data.snr_db[i]):g} dB"
        for i in (int(weak.sum()) - 1, -1)
    ]
    return Claim(
        id="P8",
        claim="SST inhibits detection at short range, except for strong echoes",
        published="inhibited, except for strong signals",
        ours=f"from far to {float(near.range_m):g} m, Pd goes from {' and from '.join(changes)}",
        verdict=verdict(inhibited[weak].all() and near.pd[-1] > 0.9),
        test="Holds if, at the shortest range, each echo up to the floor's SNR has under half its "
        "Pd at the longest, and less than the matched filter's, while the strongest keeps a "
        "Pd above 0.9.",
    )


def _latent_detections_matter(data: xr.Dataset) -> Claim | None:
    if not _has(data, design_snr_db=DESIGN_SNR_DB, snr_db=[3, 10], duration=[1, 2, DURATION]):
        return None
    gain = (data.pd / data.pd_from_zero - 1).sel(design_snr_db=DESIGN_SNR_DB)
    weak, strong = gain.sel(snr_db=3), float(gain.sel(snr_db=10, duration=DURATION))
    shares = ", ".join(f"{float(weak.loc[k]):.0%}" for k in (1, 2, DURATION))
    return Claim(
        id="P9",
        claim="The steady state and latent detections matter for weak, short echoes",
        published="important",
        ours=f"they add {shares} to Pd at 3 dB for 1, 2 and 5 samples, "
        f"and {strong:.2%} at 10 dB for 5",
        verdict=verdict((weak.loc[[1, 2]] > 0.1).all() and strong < 0.01),
        test="Holds if they add over 10% to the Pd of one or two samples at 3 dB, and under 1% to "
        "that of five samples at 10 dB.",
    )


def _reported(result: xr.Dataset) -> str:
    spikes, others = int(result.spikes_reported), int(result.other_echoes)
    parts = [
        f"{spikes} spike{'' if spikes == 1 else 's'}",
        "reflector" if result.reflector_reported else "no reflector",
    ]
    return ", ".join([*parts, f"{others} other"] if others else parts)
