"""Pd against range, where a waveguide sets the echo's level and spread, and the reverberation."""

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active.bias import NOISE_MEAN
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import estimates
from pingfield.streams import stream
from pingfield.studies.page._comparison import Comparison
from pingfield.studies.page._design import KShape, Samples
from pingfield.studies.page._echo_trials import Trials, cells_needed
from pingfield.studies.page._figures import DETECTORS, PD, TRACE, draw_band
from pingfield.studies.page._same_pfa import crossing
from pingfield.studies.page._waveguide import Channel, Geometry

TARGET = "extras"
CHECKED = "pd", "reverberation_level_db"
QUICK_PRESET = {
    "page_waveguide": {"pings": 200, "false_alarms": 50, "range_m": [2000, 5000, 7000, 12_000]}
}


class Parameters(Comparison, Geometry):
    source_level_db: float = Field(205.0, ge=0, le=300)
    """Source level, dB re 1 µPa at 1 m, at the top of the pulse's envelope."""
    target_strength_db: float = Field(25.0, ge=-100, le=100)
    """Of the whole target, dB re 1 m²."""
    noise_level_db: float = Field(80.0, ge=-100, le=300)
    """Spectrum level of white Gaussian noise, dB re 1 µPa²/Hz, less any array gain."""
    lambert_db: float = Field(-27.0, ge=-200, le=0)
    """The seabed's Lambert coefficient μ. For a beam, add 10 log of its share of all bearings."""
    k_shape: KShape | None = None
    """Shape of K-distributed reverberation, or null for Rayleigh."""
    samples: Samples = 1000
    """Cells around the target in which the Pfa holds. A longer echo raises it."""
    record: bool = False
    """Add `recording`, a ping for each range, and its `replica`, for `pingfield detect`."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    channel, source_db = Channel(parameters), parameters.source_level_db
    data, echoes = channel.echoes()
    target_db = source_db + parameters.target_strength_db
    intensity = channel.reverberation(data.echo_delay_s.values, parameters.lambert_db)
    reverberation = 10 ** (source_db / 10) * intensity * channel.resolution_s
    noise_db = parameters.noise_level_db + channel.noise_gain_db
    background = reverberation + 10 ** (noise_db / 10)
    data = data.assign(
        echo_level_db=data.echo_level_db + target_db,
        echo_peak_db=data.echo_peak_db + target_db,
        reverberation_level_db=("range_m", 10 * np.log10(reverberation.clip(1e-300))),
        output_noise_level_db=noise_db,
    )
    echoes = [
        e * (10 ** (target_db / 10) / b) ** 0.5 for e, b in zip(echoes, background, strict=True)
    ]
    samples = max(parameters.samples, cells_needed(parameters, echoes))

    trials = Trials(parameters, parameters, seed, samples, parameters.k_shape)
    ranks = trials.ranks(echoes, shares := reverberation / background)
    found = ranks.pd("pd", parameters.pfa) | ranks.pd_difference("pd_difference", parameters.pfa)
    data = xr.Dataset(found).rename(case="range_m").transpose("detector", ...).merge(data)
    data = data.assign(crossing("detection_range_m", data, 0.5, "range_m", rising=False))

    # The echo that is shown is one that is only just certain to be found.
    row = int(abs(data.pd.max("detector") - 0.99).argmin("range_m"))
    x = next(trials.backgrounds("shown", 1, shares[row]))
    x = trials.with_echo(x, echoes[row], stream(seed, "shown echo"))
    delays_s = (
        np.arange(samples) - (samples - echoes[row].shape[1]) // 2
    ) / parameters.pulse.band_hz
    received_db = 10 * np.log10(x[0] / NOISE_MEAN * background[row] + 1e-300)
    data = data.assign(received_db=xr.DataArray(received_db, {"offset_s": delays_s}))
    if parameters.record:
        keys = "source_level_db", "target_strength_db", "noise_level_db", "lambert_db"
        levels_db = [getattr(parameters, key) for key in keys]
        data = data.merge(
            channel.recording(stream(seed, "recording"), levels_db, parameters.k_shape)
        )
    shown_m = parameters.range_m[row]
    return data.assign_attrs(pfa=parameters.pfa, samples=samples, shown_range_m=shown_m)


@figure("extras/page_waveguide")
def levels_and_pd(page_waveguide: xr.Dataset) -> style.Figure:
    """A simulated sonar in a waveguide. (a) Levels at the matched filter's output. The echo's
    energy is the peak that it would have without spreading. (b) One received echo, with the mean
    background as a line. (c) The detection probability at equal Pfa, with 95% intervals. Ticks on
    the axis mark where it falls to a half."""
    data = page_waveguide.sortby("range_m")
    data = data.assign_coords(range_km=data.range_m / 1000)
    fig, (levels, echo, pd) = style.panels(1, 3, wide=True, height_in=2.9)
    curves = {
        "Echo's energy": data.echo_level_db,
        "Echo's peak": data.echo_peak_db,
        "Reverberation": data.reverberation_level_db,
        "Noise": data.output_noise_level_db.broadcast_like(data.range_m),
    }
    for series, (label, level_db) in enumerate(curves.items()):
        dots = "." if len(level_db) < 3 else ""
        levels.plot(data.range_km, level_db, **style.line(series), marker=dots, label=label)
    levels.set(xlabel="Range (km)", ylabel="Level (dB re 1 µPa)")
    levels.legend(loc="upper right")

    at = data.sel(range_m=data.shown_range_m)
    mean_db = 10 * np.log10(
        10 ** (at.reverberation_level_db / 10) + 10 ** (at.output_noise_level_db / 10)
    )
    echo.plot(data.offset_s, data.received_db, **TRACE)
    echo.axhline(float(mean_db), color="k", linewidth=0.7, linestyle="-")
    echo.set(xlabel="Time from the echo's start (s)", ylabel="Level (dB re 1 µPa)")
    echo.set_ylim(bottom=float(mean_db) - 10)

    for series, name in enumerate(data.detector.values):
        found = data.isel(detector=series)
        draw_band(pd, found, "range_km", "pd", series)
        pd.lines[-1].set_label(DETECTORS.get(name, name))
        pd.plot(found.detection_range_m / 1000, 0, "|", color=style.line(series)["color"], ms=9)
    pd.set(xlabel="Range (km)", ylabel=PD, ylim=(-0.03, 1.03))
    fig.legend(*pd.get_legend_handles_labels(), loc="outside lower right", ncols=4)
    spread = f"{float(at.range_km):g} km, rms spread {1000 * float(at.echo_spread_s):.0f} ms"
    style.lettered((levels, echo, pd), ("Levels", spread, f"Pfa {data.pfa:g}"))
    style.state_values(fig, f"Pfa {data.pfa:g} in {data.samples:,} samples.")
    return fig


@table("detection_range", reads=["detection_range_m"])
def detection_range(page_waveguide: xr.Dataset) -> Rows:
    return estimates(page_waveguide, "detection_range_m")
