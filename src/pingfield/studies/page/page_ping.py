"""One simulated ping, from the raw time series to the echoes of AH-Page and SST-Page."""

from typing import Any, cast

import numpy as np
import xarray as xr

from pingfield.active.detectors import SstPage
from pingfield.active.normalizers import normalized
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.environment import draw_environment
from pingfield.io.netcdf import parameters_of
from pingfield.ocean import Environment
from pingfield.settings import assumed
from pingfield.streams import stream
from pingfield.studies.page._figures import (
    ABOVE,
    DETECTORS,
    TRACE,
    bias_name,
    mark_thresholds,
    thresholds_text,
)
from pingfield.studies.page._stand_in import SST_PAGE, TWO_WAY_SPEED_M_S, Scene

CHUNK = 1
CHECKED = ("loss_db",)
_TIME = "Time (s)"
_SITE = "Stand-in for the authors' site"
_LOSS_MODELS = {
    "normal_modes": "normal modes, with the intensity averaged over the target's depth",
    "marsh_schulkin": "Marsh and Schulkin's formula",
}
_DETAIL_MARGIN_S = 0.2


class Parameters(Scene):
    spike_snr_db: float = assumed(14.0, ge=-100, le=100)
    """SNR of each clutter spike."""

    @property
    def realizations(self) -> int:
        return 1


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    """The raw time series."""
    echoes = parameters.echoes(parameters.spike_snr_db)
    recordings = [parameters.simulator.record(stream(seed, "ping", i), echoes) for i in indices]
    return xr.Dataset(
        {"recording": (("realization", "sample"), recordings)}, {"realization": indices}
    )


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """The front end, the normalizer and the detectors."""
    detectors, (recording,) = parameters.detectors(), realizations.recording.values
    power, background = parameters.estimate(parameters.simulator.receive(recording))
    x, loss_db = normalized(power, background), parameters.loss_db()
    expected_db = parameters.equation.snr_db(loss_db.sum(axis=0), background)

    reports = [detector.detect(x, expected_db) for detector in detectors.values()]
    scores = [parameters.score(echoes, pings=1) for echoes in reports]
    spikes, reflector, others = map(np.concatenate, zip(*scores, strict=True))
    in_echo = np.zeros((len(detectors), len(x)), np.int8)
    for state, echoes in zip(in_echo, reports, strict=True):
        for start, stop in echoes[["start", "stop"]]:
            state[start : stop + 1] = 1

    sst, series = cast(SstPage, detectors[SST_PAGE]), ("detector", "time_s")
    return xr.Dataset(
        {
            "spikes_reported": ("detector", spikes.sum(axis=1)),
            "reflector_reported": ("detector", reflector.astype(int)),
            "other_echoes": ("detector", others),
            "statistic": (series, [each.statistic(x, expected_db) for each in detectors.values()]),
            "in_echo": (series, in_echo),
            "output_db": ("time_s", 10 * np.log10(power)),
            "background_db": ("time_s", 10 * np.log10(background)),
            "normalized_db": ("time_s", 10 * np.log10(x / 2)),
            "expected_snr_db": ("time_s", expected_db),
            "tuned_snr_db": ("time_s", sst.tuned_snr_db(expected_db)),
            "loss_db": (("leg", "time_s"), loss_db),
        },
    ).expand_dims(realization=realizations.realization)


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """The ping's results, with the truth and the thresholds."""
    simulator, detectors = parameters.simulator, parameters.detectors()
    sst, rate_hz = cast(SstPage, detectors[SST_PAGE]), simulator.front_end.cell_rate_hz
    cells = parameters.reflector.cells(rate_hz)
    return xr.Dataset(
        outcomes.squeeze("realization", drop=True).data_vars,
        coords={
            "detector": list(detectors),
            "time_s": parameters.times_s,
            "range_km": ("time_s", TWO_WAY_SPEED_M_S * parameters.times_s / 1000),
            "leg": ["transmitter", "receiver"],
            "depth_m": ("leg", [parameters.transmitter_depth_m, parameters.receiver_depth_m]),
        },
        attrs={
            "threshold": sst.threshold,
            "end_threshold": sst.end_threshold,
            "floor_db": sst.design_snr_db,
            "spike_time_s": parameters.spike_time_s,
            "reflector_span_s": (np.array([cells.start, cells.stop]) - 0.5) / rate_hz,
            "frequency_hz": simulator.pulse.centre_hz,
            "environment": parameters.environment.model_dump_json(),
        },
    )


@figure("page/fig10")
def whole_ping(page_ping: xr.Dataset) -> style.Figure:
    """(a) The matched filter's output with the normalizer's estimate of the background. (b) Their
    ratio. The ping is simulated: decaying reverberation, clutter spikes at short
    range and a time-spread reflector, put through the front end as a raw time series."""
    fig, lower = _normalization(page_ping)
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig11")
def site(page_ping: xr.Dataset) -> style.Figure:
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
def transmission_loss(page_ping: xr.Dataset) -> style.Figure:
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
def design_snr(page_ping: xr.Dataset) -> style.Figure:
    """The SNR that tunes the SST test: the sonar equation (14), with the reverberation level from
    the normalizer, held above a floor."""
    fig, axes = style.panels()
    time_s = page_ping.time_s
    axes.plot(time_s, page_ping.expected_snr_db, **(TRACE | {"color": style.GREY}))
    axes.plot(time_s, page_ping.tuned_snr_db, **(TRACE | {"linewidth": 1.1}))
    axes.legend(["Sonar equation", f"Design SNR, floor {page_ping.floor_db:g} dB"])
    axes.set(xlabel=_TIME, ylabel="SNR (dB)", xlim=0)
    used = "Source level {source_level_db:g} dB; target strength {target_strength_db:g} dB."
    style.state_values(fig, used.format(**parameters_of(page_ping)))
    style.label_stand_in(fig)
    return fig


@figure("page/fig14")
def ah_page(page_ping: xr.Dataset) -> style.Figure:
    """AH-Page at a constant design SNR: (a) its statistic, and (b) the echoes that it reports,
    from estimated start to estimated stop. Symbols mark the true spikes and reflector."""
    fig, lower = _detection(page_ping, "ah_page")
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig15")
def sst_page(page_ping: xr.Dataset) -> style.Figure:
    """SST-Page on the same ping, with the same thresholds. Its bias follows the design SNR of
    Figure 13, so an early spike must be stronger to be reported."""
    fig, lower = _detection(page_ping, "sst_page")
    _mark_truth(lower, page_ping)
    return fig


@figure("page/fig16")
def reflector(page_ping: xr.Dataset) -> style.Figure:
    """Figure 10 around the reflector, whose true extent is shaded."""
    return _normalization(_around_reflector(page_ping), detail=True)[0]


@figure("page/fig17")
def reflector_segmented(page_ping: xr.Dataset) -> style.Figure:
    """Figure 15 around the reflector, whose true extent is shaded. A fade within the echo splits
    it only if it takes the statistic down to h₀."""
    return _detection(_around_reflector(page_ping), "sst_page", detail=True)[0]


def _normalization(ping: xr.Dataset, detail: bool = False) -> tuple[style.Figure, style.Axes]:
    fig, upper, lower = _pair(ping, detail, [1, 1])
    trace: dict[str, Any] = TRACE | ({"linewidth": 0.8} if detail else {})
    upper.plot(ping.time_s, ping.output_db, label="Matched filter", **trace)
    upper.plot(ping.time_s, ping.background_db, "k--", label="Estimated background")
    upper.set(ylabel="Level (dB re 1 µPa)", ylim=float(ping.background_db.min()) - 15)
    upper.legend(ncols=2, **ABOVE)
    lower.plot(ping.time_s, ping.normalized_db, **trace)
    lower.set(ylabel="Normalized (dB)", ylim=(-10, max(10, float(ping.normalized_db.max())) + 3))
    style.lettered((upper, lower))
    used = "Spikes of {spike_snr_db:g} dB; reflector of {reflector[snr_db]:g} dB."
    style.state_values(fig, used.format(**parameters_of(ping)))
    return fig, lower


def _detection(
    ping: xr.Dataset, detector: str, detail: bool = False
) -> tuple[style.Figure, style.Axes]:
    fig, upper, lower = _pair(ping, detail, [5, 2])
    result = ping.sel(detector=detector)
    upper.plot(ping.time_s, result.statistic, linewidth=0.8, **style.line(0))
    mark_thresholds(upper, ping)
    upper.set_ylabel("Statistic $W$")
    lower.plot(ping.time_s, result.in_echo, "k-", drawstyle="steps-mid", linewidth=0.7)
    lower.set_yticks([0, 1], ["Noise", "Echo"])
    lower.set(ylabel="State", ylim=(-0.15, 1.3))
    style.lettered((upper, lower), [DETECTORS[detector]])
    used = parameters_of(ping)
    tuning = f"{'Floor' if detector == 'sst_page' else 'Design SNR'} {ping.floor_db:g} dB"
    style.state_values(
        fig, f"{tuning}; {bias_name(used)}; Pfa {used['pfa']:g}; {thresholds_text(ping)}."
    )
    return fig, lower


def _pair(
    ping: xr.Dataset, detail: bool, heights: list[int]
) -> tuple[style.Figure, style.Axes, style.Axes]:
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


def _mark_truth(axes: style.Axes, ping: xr.Dataset) -> None:
    truth: dict[str, Any] = {
        "True spike": ping.spike_time_s,
        "True reflector": np.mean(ping.reflector_span_s),
    }
    for series, (label, times_s) in enumerate(truth.items(), 1):
        top, look = axes.get_xaxis_transform(), style.marker(series)
        axes.plot(times_s, np.ones_like(times_s), label=label, transform=top, clip_on=False, **look)
    handles = axes.get_lines()[-2:]
    axes.figure.legend(handles=handles, ncols=2, loc="outside lower center", handletextpad=0)
