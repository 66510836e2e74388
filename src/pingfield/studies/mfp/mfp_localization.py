"""The processors over SNR: localization (Table I, Figure 2) and detection (Figures 7 to 11)."""

from collections.abc import Callable
from functools import wraps
from textwrap import fill
from typing import Any

import xarray as xr

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, numbers
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._departures import fitted
from pingfield.studies.mfp._figures import (
    PCL,
    draw_processors,
    draw_published,
    label,
    processor_style,
    state_setting,
)
from pingfield.studies.mfp._monte_carlo import CHUNK, MonteCarlo, process, simulate, summarize
from pingfield.studies.mfp._processors import PROCESSORS
from pingfield.studies.mfp._scenario import COARSE_GRID, FOUR_TONES_HZ, SHORT_CHAINS

__all__ = ["CHUNK", "Parameters", "process", "simulate", "summarize"]
PARAMETER_SETS = {"mfp_four_tones": {"frequencies_hz": FOUR_TONES_HZ, "snr_db": (9.0,)}}
# 340 realizations is the fewest that resolve the paper's Pfa of 0.003.
QUICK_PRESET = {
    "mfp_localization": {"realizations": 340, **SHORT_CHAINS, **COARSE_GRID},
    "mfp_four_tones": {"realizations": 100, **SHORT_CHAINS, **COARSE_GRID},
}
PFA = "Probability of false alarm"
STATISTICS = {"numerator": "Numerator, Σ‖X‖² − Ŝ", "ratio": "Log-likelihood ratio"}
HYPOTHESES = {"noise_alone": "H₀: noise alone", "with_source": "H₁: source present"}


class Parameters(MonteCarlo):
    """The paper's main study."""


def _needs_detection(draw: Callable[..., style.Figure]) -> Callable[..., style.Figure]:
    """Draw a notice in place of the figure if the study was run without detection."""

    @wraps(draw)
    def guarded(*results: xr.Dataset, **named: xr.Dataset) -> style.Figure:
        if all("pd" in data for data in (*results, *named.values())):
            return draw(*results, **named)
        fig, axes = style.panels(height_in=0.6)
        axes.set_axis_off()
        axes.text(0.5, 0.5, "Not computed: set detection to true", ha="center", va="center")
        return fig

    return guarded


@figure("mfp/fig02")
def localization(mfp_localization: xr.Dataset) -> style.Figure:
    """(a) The probability of correct localization (PCL) against SNR, with 95% intervals. The
    paper's posterior adds the tones' matched energies; Bartlett multiplies their surfaces.
    (b) The difference between processors on the same realizations.
    """
    data = mfp_localization
    fig, row = style.panels(1, 2, wide=True, height_in=3.2)
    draw_processors(row[0], data, "pcl", "snr_db")
    if _compares(row[1], data, "PCL"):
        draw_processors(row[1], data, "pcl_difference", "snr_db")
        row[1].set_xlabel("SNR (dB)")
    for reported in published.probabilities("pcl", data.tones):
        draw_published(row[0], reported.snr_db, reported)
        _draw_published_gap(row[1], data, reported.snr_db, reported)
    row[0].set(xlabel="SNR (dB)", ylabel=PCL, ylim=(0, 1.02))
    style.lettered(row, ["Localization", "Paired difference"])
    style.legend_below(fig, 4)
    state_setting(fig, data)
    return fig


@figure("mfp/fig07")
@_needs_detection
def roc(mfp_localization: xr.Dataset) -> style.Figure:
    """(a) ROC curves, with 95% bands that resample both hypotheses. A posterior detects by its
    likelihood at the best estimates, and any other processor by the peak of its own surface.
    (b) The difference between processors on the same realizations.
    """
    return _roc_with_difference(_nearest(mfp_localization, 14))


@figure("mfp/fig08")
@_needs_detection
def densities(mfp_localization: xr.Dataset) -> style.Figure:
    """Kernel densities of each detector's statistic under both hypotheses. The less they overlap,
    the better it detects.
    """
    case = _nearest(mfp_localization, 14)
    detectors = _detectors(case)
    columns = min(len(detectors), 3)
    rows = -(-len(detectors) // columns)
    fig, grid = style.panels(rows, columns, wide=True, height_in=0.4 + 2.1 * rows, squeeze=False)
    shown = grid.ravel()[: len(detectors)]
    for axes, processor in zip(shown, detectors, strict=True):
        chosen = case.sel(processor=processor)
        noise, source = ((chosen.level, chosen[f"density_{name}"]) for name in HYPOTHESES)
        axes.fill_between(*noise, fc="0.85", ec="0.4", lw=0.6, label=HYPOTHESES["noise_alone"])
        axes.plot(*source, color="black", linestyle="-", label=HYPOTHESES["with_source"])
        by_likelihood = processor in PROCESSORS and PROCESSORS[processor].likelihood
        statistic = STATISTICS[case.detection_statistic] if by_likelihood else "Peak of the surface"
        axes.set(xlabel=statistic, ylabel="Density", ylim=0)
    for axes in grid.ravel()[len(detectors) :]:
        axes.remove()
    style.lettered(shown, [fill(text, 30) for text in detectors.values()])
    style.legend_below(fig, 2)
    state_setting(fig, case, float(case.snr_db))
    return fig


@figure("mfp/fig09")
@_needs_detection
def weaker_roc(mfp_localization: xr.Dataset) -> style.Figure:
    """ROC curves and their paired differences as in Figure 7, for the paper's second SNR."""
    return _roc_with_difference(_nearest(mfp_localization, 13))


@figure("mfp/fig10")
@_needs_detection
def lroc(mfp_localization: xr.Dataset) -> style.Figure:
    """LROC curves, with 95% bands: a detection counts only if the location is right too. Each
    curve ends at the probability of correct localization.
    """
    case = _nearest(mfp_localization, 14)
    fig, axes = style.panels(height_in=3.4)
    _draw_lroc(axes, case)
    axes.set_title(f"{case.tones} tones, {float(case.snr_db):g} dB")
    style.legend_below(fig, 2)
    state_setting(fig, case, float(case.snr_db))
    return fig


@figure("mfp/fig11")
@_needs_detection
def four_tones(mfp_four_tones: xr.Dataset) -> style.Figure:
    """ROC and LROC curves for the second set of tones, with 95% bands."""
    case = _nearest(mfp_four_tones, 9)
    fig, row = style.panels(1, 2, wide=True, height_in=3.2)
    _draw_roc(row[0], case, {name: label(name) for name in case.processor.to_numpy()})
    _draw_lroc(row[1], case)
    setting = f"{case.tones} tones, {float(case.snr_db):g} dB"
    style.lettered(row, [f"ROC, {setting}", f"LROC, {setting}"])
    style.legend_below(fig, 3)
    state_setting(fig, case, float(case.snr_db))
    return fig


@table("added_and_multiplied", reads=["pcl", "pd"])
def added_and_multiplied(mfp_localization: xr.Dataset, mfp_four_tones: xr.Dataset) -> Rows:
    theirs = "Paper: incoherent", "Ours: multiplied", "Paper: coherent", "Ours: added"
    yield fitted("Claim"), "Measure", *theirs
    for at in published.PROBABILITIES:
        data = (mfp_localization if at.tones == 2 else mfp_four_tones).sel(statistic="ratio")
        ours = data[at.quantity].sel({"snr_db": at.snr_db} | ({"pfa": at.pfa} if at.pfa else {}))
        pairs = [
            (at.values[who], ours.sel(processor=published.OUR_PROCESSOR[who]))
            for who in ("incoherent", "coherent")
        ]
        yield at.claim, str(at), *numbers(pairs)


@table("over_snr", reads=["pcl"])
def over_snr(mfp_localization: xr.Dataset) -> Rows:
    yield fitted("PCL with two tones"), *decibels(mfp_localization.snr_db)
    for processor, name in {
        "bartlett": "Multiplied (Bartlett)",
        "gibbs": "Added (Gibbs sampler)",
        "exact": "Added (exact posterior)",
    }.items():
        yield name, *numbers(mfp_localization.pcl.sel(processor=processor))


def _nearest(data: xr.Dataset, snr_db: float) -> xr.Dataset:
    ordered = data.sortby(["snr_db", "pfa"]).sel(statistic=data.detection_statistic)
    return ordered.sel(snr_db=snr_db, method="nearest")


def _detectors(case: xr.Dataset) -> dict[str, str]:
    """A label for each processor, but one for the sampler and the exact posterior, which share
    their statistic.
    """
    labels = {name: label(name) for name in case.processor.to_numpy().tolist()}
    if {"gibbs", "exact"} <= labels.keys():
        del labels["exact"]
        labels["gibbs"] = "Tones added"
    return labels


def _compares(axes: style.Axes, data: xr.Dataset, quantity: str) -> bool:
    """Label the panel of paired differences, or say that there are none."""
    if "pcl_difference" not in data:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "It takes two processors", ha="center", transform=axes.transAxes)
        return False
    axes.set_ylabel(f"{quantity} minus that of\n{label(data.baseline)}")
    return True


def _draw_published_gap(
    axes: style.Axes, data: xr.Dataset, x: float, reported: published.Probabilities
) -> None:
    if "pcl_difference" in data and data.baseline == published.OUR_PROCESSOR["incoherent"]:
        gap = reported.values["coherent"] - reported.values["incoherent"]
        style.published(axes, x, gap, 3, mew=0.8, label="Published coherent − incoherent")


def _roc_with_difference(case: xr.Dataset) -> style.Figure:
    fig, row = style.panels(1, 2, wide=True, height_in=3.1)
    _draw_roc(row[0], case, _detectors(case))
    if _compares(row[1], case, "Pd"):
        _draw_bands(row[1], case, "pd_difference", _detectors(case))
    for reported in published.probabilities("pd", case.tones, float(case.snr_db)):
        _draw_published_gap(row[1], case, reported.pfa or 1, reported)
    style.lettered(
        row, [f"ROC, {case.tones} tones, {float(case.snr_db):g} dB", "Paired difference"]
    )
    style.legend_below(fig, 3)
    state_setting(fig, case, float(case.snr_db))
    return fig


def _draw_roc(axes: style.Axes, case: xr.Dataset, labels: dict[str, str]) -> None:
    _draw_bands(axes, case, "pd", labels)
    for reported in published.probabilities("pd", case.tones, float(case.snr_db)):
        draw_published(axes, reported.pfa or 1, reported)
    axes.set_ylabel("Probability of detection (Pd)")


def _draw_lroc(axes: style.Axes, case: xr.Dataset) -> None:
    _draw_bands(axes, case, "located_pd", {name: label(name) for name in case.processor.to_numpy()})
    for reported in published.probabilities("pcl", case.tones, float(case.snr_db)):
        draw_published(axes, 1, reported)
    axes.set_ylabel("Pd with correct localization")


def _draw_bands(axes: style.Axes, case: xr.Dataset, name: str, labels: dict[str, str]) -> None:
    for number, (processor, text) in enumerate(labels.items()):
        curve = case.sel(processor=processor)
        line: dict[str, Any] = processor_style(processor, case.processor.to_numpy())
        line["markevery"] = number % 4, 4  # In turn, so that curves that coincide all show.
        axes.plot(curve.pfa, curve[name], label=text, **line)
        limits = curve[f"{name}_low"], curve[f"{name}_high"]
        axes.fill_between(curve.pfa, *limits, color=line["color"], alpha=0.13, linewidth=0)
    axes.set(xlabel=PFA, xscale="log")
