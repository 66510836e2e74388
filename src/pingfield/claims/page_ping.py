"""The claims about segmentation (P1) and about the authors' recorded ping (P10)."""

import xarray as xr

from pingfield.claims.verdicts import Claim, verdict
from pingfield.runtime.units import with_interval


def judge(page_segmentation: xr.Dataset, page_ping: xr.Dataset) -> list[Claim]:
    return [*_estimates_improve(page_segmentation), _recorded_ping(page_ping)]


def _estimates_improve(trials: xr.Dataset) -> list[Claim]:
    """No row if fewer than two levels were found often enough to compare."""
    trials = trials.drop_duplicates("signal_level").sortby("signal_level")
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
            test="Over many trials, both mean absolute errors are lower at the highest level than "
            "at the lowest, and never rise from one level to the next, judged by 95% intervals.",
        )
    ]


def _recorded_ping(ping: xr.Dataset) -> Claim:
    return Claim(
        id="P10",
        claim="On the recorded ping AH-Page reports two clutter spikes and the reflector, and "
        "SST-Page the reflector alone",
        published="AH-Page: 2 spikes, reflector; SST-Page: 0 spikes, reflector",
        ours=f"on the stand-in, AH-Page: {_reported(ping.sel(detector='ah_page'))}; "
        f"SST-Page: {_reported(ping.sel(detector='sst_page'))}",
        verdict="unverifiable",
        test="None: the authors' recording is not available.",
        explanation="A simulated ping stands in. Its spikes and reflector have assumed strengths, "
        "and these decide the outcome; the extra study page_suppression shows how.",
    )


def _reported(result: xr.Dataset) -> str:
    spikes, others = int(result.spikes_reported), int(result.other_echoes)
    parts = [
        f"{spikes} spike{'' if spikes == 1 else 's'}",
        "reflector" if result.reflector_reported else "no reflector",
    ]
    return ", ".join([*parts, f"{others} other"] if others else parts)
