"""Figures 2 and 7 to 11: localization and detection over many realizations."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.claims import published
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.mfp._series import (
    LABELS,
    PCL,
    draw_processors,
    draw_published,
    legend_below,
    lettered,
    look,
)

PFA = "Probability of false alarm"
STATISTICS = {"numerator": "Numerator, Σ‖X‖² − Ŝ", "ratio": "Log-likelihood ratio"}
# These share the paper's detection statistics, so one ROC serves them all.
UNKNOWN_SPECTRUM = ("gibbs", "exact", "bartlett")


def _needs_detection(draw: Callable[..., Figure]) -> Callable[..., Figure]:
    """Draw a notice in place of the figure if the study was run without detection."""

    @wraps(draw)
    def guarded(*studies: xr.Dataset, **named: xr.Dataset) -> Figure:
        if all("pd" in study for study in (*studies, *named.values())):
            return draw(*studies, **named)
        fig, axes = style.panels(height_in=0.6)
        axes.set_axis_off()
        axes.text(0.5, 0.5, "Not computed: set detection to true", ha="center", va="center")
        return fig

    return guarded


@figure("mfp/fig02")
def localization(mfp_localization: xr.Dataset) -> Figure:
    """The probability of correct localization against SNR, with 95% intervals. The Gibbs sampler
    stands for both the paper's incoherent and its coherent processor. Where it falls below the
    exact posterior, chains have stuck in sidelobes.
    """
    fig, axes = style.panels(height_in=3.4)
    draw_processors(axes, mfp_localization, "pcl", "snr_db")
    for numbers in published.probabilities("pcl", mfp_localization.tones):
        draw_published(axes, numbers.snr_db, numbers)
    axes.set(xlabel="SNR (dB)", ylabel=PCL, ylim=(0, 1.02))
    legend_below(fig, 2)
    return fig


@figure("mfp/fig07")
@_needs_detection
def roc(mfp_localization: xr.Dataset) -> Figure:
    """ROC curves at the SNR nearest 14 dB, with 95% bands that resample both hypotheses. The
    paper's processors share one detector, whose statistic is taken at the maximum-likelihood
    estimates. The numerator needs the noise level to be known; the ratio does not.
    """
    return _roc_with_zoom(mfp_localization, 14)


@figure("mfp/fig08")
@_needs_detection
def densities(mfp_localization: xr.Dataset) -> Figure:
    """Kernel densities of both detection statistics, in noise alone and with the source at the SNR
    nearest 14 dB. The noise has unit variance in each of its real and imaginary parts.
    """
    case = _nearest(mfp_localization, 14)
    fig, row = style.panels(1, 2, wide=True)
    for axes, statistic in zip(row, STATISTICS, strict=True):
        for processor, label in _detectors(case).items():
            chosen = case.sel(processor=processor, statistic=statistic)
            curve = look(processor) | {"marker": ""}
            axes.plot(chosen.level, chosen.density_with_source, label=label, **curve)
            axes.plot(chosen.level, chosen.density_noise_alone, **curve)
        shade = {"color": "0.88", "linewidth": 0, "label": "Noise alone"}
        axes.fill_between(chosen.level, chosen.density_noise_alone, **shade)
        axes.set(xlabel=STATISTICS[statistic], ylabel="Density", xlim=0, ylim=0)
    lettered(row, [f"{name.capitalize()}, {float(case.snr_db):g} dB" for name in STATISTICS])
    legend_below(fig, 3)
    return fig


@figure("mfp/fig09")
@_needs_detection
def weaker_roc(mfp_localization: xr.Dataset) -> Figure:
    """The same ROC curves at the SNR nearest 13 dB."""
    return _roc_with_zoom(mfp_localization, 13)


@figure("mfp/fig10")
@_needs_detection
def lroc(mfp_localization: xr.Dataset) -> Figure:
    """LROC curves at the SNR nearest 14 dB, with 95% bands: a detection counts only if the
    location is right too. Each curve ends at the probability of correct localization.
    """
    case = _nearest(mfp_localization, 14)
    fig, axes = style.panels(height_in=3.4)
    _draw_lroc(axes, case)
    axes.set_title(f"{float(case.snr_db):g} dB, {case.detection_statistic} statistic")
    legend_below(fig, 2)
    return fig


@figure("mfp/fig11")
@_needs_detection
def four_tones(mfp_four_tones: xr.Dataset) -> Figure:
    """ROC and LROC curves for the second set of tones, at the SNR nearest 9 dB, with 95% bands."""
    case = _nearest(mfp_four_tones, 9)
    fig, row = style.panels(1, 2, wide=True, height_in=3.2)
    _draw_roc(row[0], case)
    _draw_lroc(row[1], case)
    row[0].set(xscale="log", ylim=(0, 1.02))
    row[1].set_ylim(bottom=0)
    setting = f"{case.tones} tones, {float(case.snr_db):g} dB"
    lettered(row, [f"ROC, {setting}", f"LROC, {case.detection_statistic} statistic"])
    for axes in row:
        axes.legend(loc="lower right")
    return fig


def _nearest(study: xr.Dataset, snr_db: float) -> xr.Dataset:
    return study.sortby(["snr_db", "pfa"]).sel(snr_db=snr_db, method="nearest")


def _detectors(case: xr.Dataset) -> dict[str, str]:
    """A label for each processor that has an ROC of its own."""
    names = case.processor.to_numpy()
    shared = [name for name in UNKNOWN_SPECTRUM if name in names][:1]
    others = {name: LABELS[name] for name in names if name not in UNKNOWN_SPECTRUM}
    return dict.fromkeys(shared, "Paper's model") | others


def _roc_with_zoom(study: xr.Dataset, snr_db: float) -> Figure:
    case = _nearest(study, snr_db)
    fig, (whole, zoom) = style.panels(1, 2, wide=True, height_in=3.0)
    _draw_roc(whole, case)
    _draw_roc(zoom, case)
    whole.set(xlim=(-0.02, 1), ylim=(0, 1.02))
    zoom.set_xscale("log")
    zoom.set_xlim(right=max(0.1, 2 * float(case.pfa[0])))
    lettered([whole, zoom], [f"{float(case.snr_db):g} dB", "The upper left corner"])
    legend_below(fig, 3)
    return fig


def _draw_roc(axes: Axes, case: xr.Dataset) -> None:
    for processor, label in _detectors(case).items():
        for statistic, symbol in zip(STATISTICS, ["", "."], strict=True):
            curve = case.sel(processor=processor, statistic=statistic)
            _draw_band(axes, curve, "pd", f"{label}, {statistic}", symbol)
    for numbers in published.probabilities("pd", case.tones, float(case.snr_db)):
        draw_published(axes, numbers.pfa or 1, numbers)
    axes.set(xlabel=PFA, ylabel="Probability of detection")


def _draw_lroc(axes: Axes, case: xr.Dataset) -> None:
    for processor in case.processor.to_numpy():
        curve = case.sel(processor=processor, statistic=case.detection_statistic)
        _draw_band(axes, curve, "located_pd", LABELS[processor])
    for numbers in published.probabilities("pcl", case.tones, float(case.snr_db)):
        draw_published(axes, 1, numbers)
    axes.set(xlabel=PFA, xscale="log", ylabel="Pd with correct localization")


def _draw_band(axes: Axes, curve: xr.Dataset, name: str, label: str, symbol: str = "") -> None:
    line: dict[str, Any] = look(curve.processor.item()) | {"marker": symbol, "markersize": 5}
    axes.plot(curve.pfa, curve[name], label=label, **line)
    limits = curve[f"{name}_low"], curve[f"{name}_high"]
    axes.fill_between(curve.pfa, *limits, color=line["color"], alpha=0.13, linewidth=0)
