"""Beyond the paper: any detectors side by side, at the same Pfa."""

from itertools import islice, product
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.page._labels import (
    DETECTORS,
    FLUCTUATIONS,
    PD,
    PFA,
    clutter_name,
    counted,
)
from pingfield.studies.page.comparison import CASES, with_cases

_MOST_ROWS = 4


@figure("extras/page_comparison")
def comparison(page_comparison: xr.Dataset) -> Figure:
    """Detectors on the same simulated pings, each with the threshold that gives the same
    false-alarm probability (Pfa). From the left: the detection probability (Pd) against the echo's
    SNR; its gain over that of the first detector, ping by ping; and the ROC at one SNR, with the
    Pfa of the other panels marked. Bands are 95% intervals, and include the uncertainty of the
    thresholds."""
    data = with_cases(page_comparison).sortby("snr_db")
    cases = list(islice(product(*(range(data.sizes[key]) for key in CASES)), _MOST_ROWS))
    fig = Figure(figsize=(style.PAGE_IN, 0.4 + 2.2 * len(cases)))
    parts, panels, titles = fig.subfigures(len(cases), squeeze=False)[:, 0], [], []
    names = [DETECTORS.get(name, name) for name in data.detector.values]
    for part, places in zip(parts, cases, strict=True):
        case = data.isel(dict(zip(CASES, places, strict=True)))
        middle = case.isel(snr_db=abs(case.pd.mean("detector") - 0.5).argmin("snr_db"))
        pd, gain, roc = row = part.subplots(1, 3)
        for series in range(len(names)):
            _band(pd, case.isel(detector=series), "snr_db", "pd", series)
            _band(gain, case.isel(detector=series), "snr_db", "pd_difference", series)
            _band(roc, middle.isel(detector=series), "roc_pfa", "roc_pd", series)
        roc.axvline(data.pfa, color=style.GREY, linewidth=0.6, linestyle="-", zorder=1)
        pd.set(xlabel="Echo SNR (dB)", ylabel=PD, ylim=(-0.03, 1.03))
        gain.set(xlabel="Echo SNR (dB)", ylabel="Gain in Pd")
        roc.set(xlabel=PFA, ylabel=PD, xscale="log", ylim=(-0.03, 1.03))
        part.suptitle(_describe(case), fontsize=8)
        panels += list(row)
        titles += [f"Pfa {data.pfa:g}", f"Baseline: {names[0]}", f"SNR {float(middle.snr_db):g} dB"]
    style.lettered(panels, titles)
    fig.legend(panels[0].get_lines(), names, loc="outside lower center", ncols=5)
    total = data.pd.size // (data.sizes["detector"] * data.sizes["snr_db"])
    left_out = f" The first {len(cases)} of {total} cases are shown." * (total > len(cases))
    style.state_values(
        fig, f"Pfa {data.pfa:g} in {data.samples:,} samples; {data.pings:,} echoes.{left_out}"
    )
    return fig


def _describe(case: xr.Dataset) -> str:
    echo = f"{counted(int(case.duration), 'sample')}, {FLUCTUATIONS[case.fluctuation.item()]}"
    return f"Echo of {echo}. Background: {clutter_name(float(case.k_shape))}."


def _band(axes: Axes, data: xr.Dataset, along: str, name: str, series: int) -> None:
    look: dict[str, Any] = style.marker(series) | style.line(series) | {"markersize": 2.6}
    axes.plot(data[along], data[name], **look)
    low, high = data[f"{name}_low"], data[f"{name}_high"]
    if len(low) > 1:
        axes.fill_between(data[along], low, high, color=look["color"], alpha=0.2, linewidth=0)
    else:
        axes.vlines(data[along], low, high, color=look["color"], linewidth=0.7)
