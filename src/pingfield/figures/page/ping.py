"""Figure 3, the worked example, and Figures 10 to 17, which follow one ping."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.environment import draw_environment
from pingfield.figures.page._labels import DETECTORS, bias_name
from pingfield.io.netcdf import parameters_of
from pingfield.ocean import Environment

_TIME = "Time (s)"
_TRACE: dict[str, Any] = {"color": style.COLOURS[0], "linestyle": "-", "linewidth": 0.4}
_ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "borderaxespad": 0,
    "columnspacing": 1,
    "handlelength": 1.8,
}
_SITE = "Stand-in for the authors' site"
_LOSS_MODELS = {
    "normal_modes": "normal modes, with the intensity averaged over the target's depth",
    "marsh_schulkin": "Marsh and Schulkin's formula",
}
_DETAIL_MARGIN_S = 0.2
_EVENTS: dict[str, dict[str, Any]] = {
    "start": {"marker": ">", "color": style.COLOURS[2], "markersize": 4.5},
    "alarm": {"marker": "o", "color": "k", "markersize": 6, "fillstyle": "none"},
    "stop": {"marker": "<", "color": style.COLOURS[1], "markersize": 4.5},
}


@figure("page/fig03")
def worked_example(page_segmentation: xr.Dataset) -> Figure:
    """(a) A short, strong signal and a long, weak one (black), in Gaussian noise. (b) The AH-Page
    statistic jumps to h₀ + h₁ at an alarm, and back to zero when it falls to h₀. An echo starts
    after the last zero and stops at the last touch of the cap; shading marks the true signals.
    (c) The mean absolute errors of both estimates over many trials of the longer signal, with 95%
    intervals."""
    data = page_segmentation
    fig, (top, middle, bottom) = style.panels(3, height_in=5.2, height_ratios=[2, 4, 3])
    top.plot(data["sample"], data.observed, **(_TRACE | {"color": style.GREY}))
    top.plot(data["sample"], data.signal, "k-", drawstyle="steps-mid", linewidth=0.8)
    top.set(ylabel="Data", xlim=data["sample"].values[[0, -1]])
    top.tick_params(labelbottom=False)

    middle.sharex(top)
    shade = {"transform": middle.get_xaxis_transform(), "color": "0.9", "linewidth": 0}
    middle.fill_between(data["sample"], 0, 1, where=data.signal > 0, **shade)
    middle.plot(data["sample"], data.statistic, **(_TRACE | {"linewidth": 0.8}))
    _mark_thresholds(middle, data)
    for event, look in _EVENTS.items():
        at = data.statistic[data[f"is_{event}"] == 1]
        middle.plot(at["sample"], at, label=event.capitalize(), linestyle="none", **look)
    middle.set(xlabel="Sample", ylabel="Statistic $W$")
    middle.legend(ncols=3, handletextpad=0, **_ABOVE)

    for series, edge in enumerate(("start", "stop")):
        look = _EVENTS[edge] | {"label": edge.capitalize(), "linestyle": style.DASHES[series]}
        style.points(bottom, data.signal_level, data, f"{edge}_error", series, **look)
    bottom.set(xlabel="Signal level (noise deviations)", ylabel="Mean error (samples)", ylim=0)
    bottom.legend()
    style.lettered((top, middle, bottom))
    used = "Design level {design_level:g}; {segmentation_trials:,} trials"
    style.state_values(fig, f"{used.format(**parameters_of(data))}; {_thresholds(data)}.")
    return fig


@figure("page/fig10")
def whole_ping(page_ping: xr.Dataset) -> Figure:
    """(a) The matched filter's output with the normalizer's estimate of the background. (b) Their
    ratio. The ping is simulated: decaying reverberation, clutter spikes at short
    range and a time-spread reflector, put through the front end as a raw time series."""
    fig, lower = _normalization(page_ping)
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig11")
def site(page_ping: xr.Dataset) -> Figure:
    """The waveguide behind the transmission loss. The paper gives the depths, the thickness of the
    sediment and the shear values; the profile and the rest of the seabed are assumed."""
    fig, axes = style.panels(height_in=3.2)
    draw_environment(axes, Environment.model_validate_json(page_ping.environment))
    for series, leg in enumerate(page_ping.leg.values, 1):
        place = 0.35 + 0.25 * series, float(page_ping.depth_m.sel(leg=leg))
        axes.plot(*place, transform=axes.get_yaxis_transform(), **style.marker(series))
        label = f"{leg.capitalize()}\n{place[1]:g} m"
        look = {"textcoords": "offset points", "ha": "center", "va": "top", "fontsize": 7}
        axes.annotate(label, place, (0, -5), xycoords=("axes fraction", "data"), **look)
    style.label_stand_in(fig, _SITE)
    return fig


@figure("page/fig12")
def transmission_loss(page_ping: xr.Dataset) -> Figure:
    """(a) One-way transmission loss from the transmitter to a target and from there to the
    receiver. (b) The difference, which comes from the depths of the two instruments."""
    fig, (upper, lower) = style.panels(2, sharex=True, height_in=3.5, height_ratios=[3, 1])
    for series, leg in enumerate(page_ping.leg.values):
        loss_db = page_ping.loss_db.sel(leg=leg)
        label = f"{leg.capitalize()} at {float(loss_db.depth_m):g} m"
        upper.plot(page_ping.range_km, loss_db, label=label, **style.line(series))
    upper.set(ylabel="Transmission loss (dB re 1 m)")
    upper.invert_yaxis()
    upper.legend(title=f"{page_ping.frequency_hz:g} Hz")
    lower.plot(page_ping.range_km, page_ping.loss_db.diff("leg").squeeze("leg"), "k-")
    lower.set(xlabel="Range (km)", ylabel="Receiver's\nexcess (dB)", xlim=0)
    style.lettered((upper, lower))
    style.label_stand_in(fig, _SITE)
    model = _LOSS_MODELS[parameters_of(page_ping)["propagation"]]
    style.state_values(fig, f"At {page_ping.frequency_hz:g} Hz, from {model}.")
    return fig


@figure("page/fig13")
def design_snr(page_ping: xr.Dataset) -> Figure:
    """The SNR that tunes the SST test: the sonar equation (14), with the reverberation level from
    the normalizer, held above a floor."""
    fig, axes = style.panels()
    time_s = page_ping.time_s
    axes.plot(time_s, page_ping.expected_snr_db, **(_TRACE | {"color": style.GREY}))
    axes.plot(time_s, page_ping.tuned_snr_db, **(_TRACE | {"linewidth": 1.1}))
    axes.legend(["Sonar equation", f"Design SNR, floor {page_ping.floor_db:g} dB"])
    axes.set(xlabel=_TIME, ylabel="SNR (dB)", xlim=0)
    used = "Source level {source_level_db:g} dB; target strength {target_strength_db:g} dB."
    style.state_values(fig, used.format(**parameters_of(page_ping)))
    style.label_stand_in(fig)
    return fig


@figure("page/fig14")
def ah_page(page_ping: xr.Dataset) -> Figure:
    """AH-Page at a constant design SNR: (a) its statistic, and (b) the echoes that it reports,
    from estimated start to estimated stop. Symbols mark the true spikes and reflector."""
    fig, lower = _detection(page_ping, "ah_page")
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig15")
def sst_page(page_ping: xr.Dataset) -> Figure:
    """SST-Page on the same ping, with the same thresholds. Its bias follows the design SNR of
    Figure 13, so an early spike must be stronger to be reported."""
    fig, lower = _detection(page_ping, "sst_page")
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig16")
def reflector(page_ping: xr.Dataset) -> Figure:
    """Figure 10 around the reflector, whose true extent is shaded."""
    return _normalization(_around_reflector(page_ping), detail=True)[0]


@figure("page/fig17")
def reflector_segmented(page_ping: xr.Dataset) -> Figure:
    """Figure 15 around the reflector, whose true extent is shaded. A fade within the echo splits
    it only if it takes the statistic down to h₀."""
    return _detection(_around_reflector(page_ping), "sst_page", detail=True)[0]


def _normalization(ping: xr.Dataset, detail: bool = False) -> tuple[Figure, Axes]:
    fig, upper, lower = _pair(ping, detail, [1, 1])
    trace: dict[str, Any] = _TRACE | ({"linewidth": 0.8} if detail else {})
    upper.plot(ping.time_s, ping.output_db, label="Matched filter", **trace)
    upper.plot(ping.time_s, ping.background_db, "k--", label="Estimated background")
    upper.set(ylabel="Level (dB re 1 µPa)", ylim=float(ping.background_db.min()) - 15)
    upper.legend(ncols=2, **_ABOVE)
    lower.plot(ping.time_s, ping.normalized_db, **trace)
    lower.set(ylabel="Normalized (dB)", ylim=(-10, max(10, float(ping.normalized_db.max())) + 3))
    style.lettered((upper, lower))
    used = "Spikes of {spike_snr_db:g} dB; reflector of {reflector[snr_db]:g} dB."
    style.state_values(fig, used.format(**parameters_of(ping)))
    return fig, lower


def _detection(ping: xr.Dataset, detector: str, detail: bool = False) -> tuple[Figure, Axes]:
    fig, upper, lower = _pair(ping, detail, [5, 2])
    result = ping.sel(detector=detector)
    upper.plot(ping.time_s, result.statistic, linewidth=0.8, **style.line(0))
    _mark_thresholds(upper, ping)
    upper.set_ylabel("Statistic $W$")
    lower.plot(ping.time_s, result.in_echo, "k-", drawstyle="steps-mid", linewidth=0.7)
    lower.set_yticks([0, 1], ["Noise", "Echo"])
    lower.set(ylabel="State", ylim=(-0.15, 1.3))
    style.lettered((upper, lower), [DETECTORS[detector]])
    used = parameters_of(ping)
    tuning = f"{'Floor' if detector == 'sst_page' else 'Design SNR'} {ping.floor_db:g} dB"
    style.state_values(
        fig, f"{tuning}; {bias_name(used)}; Pfa {used['pfa']:g}; {_thresholds(ping)}."
    )
    return fig, lower


def _pair(ping: xr.Dataset, detail: bool, heights: list[int]) -> tuple[Figure, Axes, Axes]:
    """Two panels over time."""
    fig, (upper, lower) = style.panels(2, sharex=True, height_in=3.6, height_ratios=heights)
    style.label_stand_in(fig)
    lower.set(xlabel=_TIME, xlim=(ping.time_s[0] if detail else 0, ping.time_s[-1]))
    if detail:
        for axes in (upper, lower):
            axes.axvspan(*ping.reflector_span_s, color="0.9", linewidth=0)
    return fig, upper, lower


def _around_reflector(ping: xr.Dataset) -> xr.Dataset:
    start_s, stop_s = ping.reflector_span_s
    margin_s = max(_DETAIL_MARGIN_S, 10 * float(ping.time_s[1] - ping.time_s[0]))
    return ping.sel(time_s=slice(start_s - margin_s, stop_s + margin_s))


def _mark_truth(axes: Axes, ping: xr.Dataset) -> None:
    truth: dict[str, Any] = {
        "True spike": ping.spike_time_s,
        "True reflector": np.mean(ping.reflector_span_s),
    }
    for series, (label, times_s) in enumerate(truth.items(), 1):
        top, look = axes.get_xaxis_transform(), style.marker(series)
        axes.plot(times_s, np.ones_like(times_s), label=label, transform=top, clip_on=False, **look)
    handles = axes.get_lines()[-2:]
    axes.figure.legend(handles=handles, ncols=2, loc="outside lower center", handletextpad=0)


def _thresholds(data: xr.Dataset) -> str:
    return f"h₀ = {data.threshold:.3g} and h₁ = {data.end_threshold:.3g}"


def _mark_thresholds(axes: Axes, data: xr.Dataset) -> None:
    levels = [data.threshold, data.threshold + data.end_threshold]
    for level in levels:
        axes.axhline(level, color=style.GREY, linestyle=":", linewidth=0.7, zorder=1)
    right = axes.secondary_yaxis("right")
    right.set_yticks(levels, ["$h_0$", "$h_0+h_1$"])
    right.spines["right"].set_visible(False)
