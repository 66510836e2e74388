"""The Page test's gain over the matched filter when the ocean spreads the echo."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers, widest_interval
from pingfield.runtime.methods import Method
from pingfield.settings import Several
from pingfield.studies.page._comparison import Comparison
from pingfield.studies.page._echo_trials import Trials, cells_needed
from pingfield.studies.page._figures import DETECTORS, draw_band, plain_ticks
from pingfield.studies.page._same_pfa import crossing
from pingfield.studies.page._waveguide import Channel, Geometry

TARGET = "extras"
QUICK_PRESET = {
    "page_gain": {
        "pings": 100,
        "false_alarms": 30,
        "bandwidth_hz": [50, 200],
        "range_m": [2e3, 1e4],
    }
}


class Parameters(Comparison, Geometry):
    detectors: Several[Method] = Field(
        ("matched_filter", "page", {"method": "page", "design_snr_db": 0}),
        min_length=2,
        max_length=6,
    )
    """As in `page_comparison`. Each gain is over the first."""
    range_m: Several[Annotated[float, Field(ge=1, le=1e6)]] = Field(
        (1000, 2000, 5000, 10_000, 20_000), max_length=50
    )
    """Ranges of the target."""
    bandwidth_hz: Several[Annotated[float, Field(gt=0, le=1e5)]] = Field(
        (20, 100, 500), max_length=7
    )
    """Widths of the sweep, in place of the pulse's own."""
    window_s: float = Field(2.0, gt=0, le=100)
    """The time around the target in which the Pfa holds. A longer echo raises it."""
    pings: int = Field(500, ge=1, le=10_000_000)
    """Pings with an echo, which all cases share."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """`required_snr_db` is the echo's whole energy over a cell's background, for a Pd of a half."""
    parts = []
    for bandwidth_hz in parameters.bandwidth_hz:
        pulse = dict(parameters.pulse, bandwidth_hz=bandwidth_hz)
        geometry = parameters.parse(dict(parameters, pulse=pulse))
        data, echoes = Channel(geometry).echoes()
        cells = cells_needed(geometry, echoes)
        snr_db = np.arange(5, 15 + 10 * np.log10(cells))  # Up to 15 dB in each cell.
        gains = 10 ** ((snr_db - data.echo_level_db.values[:, None]) / 20)
        scaled = [echo * gain for echo, row in zip(echoes, gains, strict=True) for gain in row]
        samples = max(round(parameters.window_s * bandwidth_hz), cells)
        found = Trials(parameters, geometry, seed, samples).ranks(scaled).pd("pd", parameters.pfa)
        cases = {"range_m": data.range_m.values, "snr_db": snr_db}
        pd = xr.Dataset(found).coarsen(case=len(snr_db)).construct(case=tuple(cases))
        required = crossing("required_snr_db", pd.assign_coords(cases), 0.5)
        parts.append(
            data[["echo_spread_s"]].assign(required).expand_dims(bandwidth_hz=[bandwidth_hz])
        )
    data = xr.concat(parts, "bandwidth_hz").transpose("detector", ...)
    gain_db = data.required_snr_db.isel(detector=0, drop=True) - data.required_snr_db
    # The two intervals are added as if independent, which overstates them.
    error_db = (data.required_snr_db_high - data.required_snr_db_low) / 2
    error_db = np.hypot(error_db, error_db.isel(detector=0, drop=True))
    return data.assign(
        gain_db=gain_db, gain_db_low=gain_db - error_db, gain_db_high=gain_db + error_db
    ).assign_attrs(pfa=parameters.pfa, design_snr_db=parameters.design_snr_db)


def _name(data: xr.Dataset, label: str) -> str:
    if label == "page":
        return f"Page, design SNR {data.design_snr_db:g} dB"
    if label.startswith("page(design_snr_db=") and "," not in label:
        return f"Page, design SNR {label.partition('=')[2][:-1]} dB"
    return DETECTORS.get(label, label)


@figure("extras/page_gain")
def gain(page_gain: xr.Dataset) -> style.Figure:
    """How many dB weaker an echo may be than the first detector needs, for a Pd of a half at equal
    Pfa, in Rayleigh background. The simulated waveguide alone spreads the echo of a point target.
    Bands are 95% intervals."""
    data = page_gain.sortby("range_m")
    data, labels = data.assign_coords(range_km=data.range_m / 1000), data.detector.values
    fig, panels = style.panels(1, len(labels) - 1, wide=True, sharey=True, squeeze=False)
    for axes, label in zip(panels[0], labels[1:], strict=True):
        for series, bandwidth_hz in enumerate(data.bandwidth_hz.values):
            case = data.sel(detector=label, bandwidth_hz=bandwidth_hz)
            draw_band(axes, case, "range_km", "gain_db", series)
            axes.lines[-1].set_label(f"{bandwidth_hz:g} Hz")
        axes.axhline(0, color=style.GREY, linewidth=0.6, linestyle="-", zorder=1)
        axes.set(xscale="log", xlabel="Range (km)")
        plain_ticks(axes.xaxis, (1, 2, 5))
    panels[0, 0].set_ylabel(f"Gain over {_name(data, labels[0]).lower()} (dB)")
    style.lettered(panels[0], [_name(data, label) for label in labels[1:]])
    style.legend_below(fig, title="Bandwidth")
    return fig


@table("gain", reads=["gain_db"])
def gains(page_gain: xr.Dataset) -> Rows:
    ranges = (f"{range_m / 1000:g} km" for range_m in page_gain.range_m.values)
    yield "Detector", "Bandwidth", *ranges, "Widest 95% interval"
    for label in page_gain.detector.values[1:]:
        for bandwidth_hz in page_gain.bandwidth_hz.values:
            row = page_gain.sel(detector=label, bandwidth_hz=bandwidth_hz)
            cells = *numbers(row.gain_db, 1), widest_interval(row, "gain_db", 1)
            yield label, f"{bandwidth_hz:g} Hz", *cells
