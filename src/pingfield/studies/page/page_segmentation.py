"""AH-Page on constant signals in Gaussian noise: one example, and its errors over many trials."""

from typing import Annotated, Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field, model_validator

from pingfield.active import page_theory
from pingfield.active.detectors import AhPage
from pingfield.active.updates import Gaussian
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.io.netcdf import parameters_of
from pingfield.settings import Probability, Settings, Several, assumed
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.page._figures import ABOVE, TRACE, mark_thresholds, thresholds_text

EXAMPLE = ((100, 10, 2.0), (200, 50, 1.0))
"""The start, duration and level of the two signals in the paper's Figure 3."""
SAMPLES = 350
TRIAL_START, TRIAL_DURATION = EXAMPLE[1][:2]
QUICK_PRESET = {"page_segmentation": {"segmentation_trials": 1000}}
_EVENTS: dict[str, dict[str, Any]] = {
    "start": {"marker": ">", "color": style.COLOURS[2], "markersize": 4.5},
    "alarm": {"marker": "o", "color": "k", "markersize": 6, "fillstyle": "none"},
    "stop": {"marker": "<", "color": style.COLOURS[1], "markersize": 4.5},
}


class Parameters(Settings):
    signal_level: Several[Annotated[float, Field(gt=0, le=100)]] = Field(
        (0.75, 1, 1.5, 2, 3), max_length=100
    )
    """The trials' signal, in deviations of the noise. The paper shows 1 and 2."""
    segmentation_trials: int = Field(4000, ge=2, le=100_000)
    """Trials, which all levels share."""
    design_level: float = assumed(1.0, ge=0.1, le=4)
    """The weaker signal's level, to which the test is tuned. The bias is half of it."""
    example_pfa: Probability = assumed(0.01)
    """The Pfa over the example's length, which sets h₀."""
    false_ending: float = assumed(0.01, ge=1e-12, le=0.9)
    """Chance that a steady echo at the design SNR is cut short, which sets h₁."""

    @model_validator(mode="after")
    def _has_thresholds(self) -> Self:
        self.detector()
        return self

    def detector(self) -> AhPage:
        bias = self.design_level / 2
        noise, signal = Gaussian(bias), Gaussian(bias, self.design_level)
        return AhPage(
            bias=bias,
            threshold=page_theory.threshold(self.example_pfa, SAMPLES, noise),
            end_threshold=page_theory.end_threshold(self.false_ending, TRIAL_DURATION, signal),
        )


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    detector = parameters.detector()
    shape = parameters.segmentation_trials, SAMPLES
    noise = stream(seed, "segmentation trials").normal(size=shape)
    rows = [_errors(detector, noise, level) for level in parameters.signal_level]
    errors = {name: ("signal_level", [row[name] for row in rows]) for name in rows[0]}

    signal = sum(_signal(*each) for each in EXAMPLE)
    data = signal + stream(seed, "segmentation example").normal(size=SAMPLES)
    echoes = detector.detect(data)
    example = {"signal": signal, "observed": data, "statistic": detector.statistic(data)} | {
        f"is_{event}": np.isin(np.arange(SAMPLES), echoes[event]).astype(np.int8)
        for event in ("start", "stop", "alarm")
    }
    return xr.Dataset(
        errors | {name: ("sample", values) for name, values in example.items()},
        coords={"signal_level": list(parameters.signal_level), "sample": np.arange(SAMPLES)},
        attrs=detector.model_dump(include={"threshold", "end_threshold"}),
    )


def _signal(start: int, duration: int, level: float) -> NDArray:
    return level * np.isin(np.arange(SAMPLES), start + np.arange(duration))


def _errors(detector: AhPage, noise: NDArray, level: float) -> dict[str, float]:
    """Mean absolute errors in samples, with 95% intervals, over the trials that find the signal.

    Where the signal is reported in pieces, the first start and the last stop count.
    """
    echoes = detector.detect(noise + _signal(TRIAL_START, TRIAL_DURATION, level))
    last = TRIAL_START + TRIAL_DURATION - 1
    echoes = echoes[(echoes["start"] <= last) & (echoes["stop"] >= TRIAL_START)]
    _, first, pieces = np.unique(echoes["ping"], return_index=True, return_counts=True)
    misses = {
        "start_error": abs(echoes["start"][first] - TRIAL_START),
        "stop_error": abs(echoes["stop"][first + pieces - 1] - last),
    }
    row: dict[str, float] = {}
    for name, miss in misses.items():
        mean, spread = (miss.mean(), miss.std(ddof=1)) if len(miss) > 1 else (np.nan, np.nan)
        margin = 1.96 * spread / np.sqrt(len(miss))
        row |= {name: mean, f"{name}_low": max(mean - margin, 0), f"{name}_high": mean + margin}
    found = proportion("share_found", xr.DataArray(len(first)), len(noise))
    return row | {name: float(share) for name, share in found.items()}


@figure("page/fig03")
def worked_example(page_segmentation: xr.Dataset) -> style.Figure:
    """(a) A short, strong signal and a long, weak one (black), in Gaussian noise. (b) The AH-Page
    statistic jumps to h₀ + h₁ at an alarm, and back to zero when it falls to h₀. An echo starts
    after the last zero and stops at the last touch of the cap; shading marks the true signals.
    (c) The mean absolute errors of both estimates over many trials of the longer signal, with 95%
    intervals."""
    data = page_segmentation
    fig, (top, middle, bottom) = style.panels(3, height_in=5.2, height_ratios=[2, 4, 3])
    top.plot(data["sample"], data.observed, **(TRACE | {"color": style.GREY}))
    top.plot(data["sample"], data.signal, "k-", drawstyle="steps-mid", linewidth=0.8)
    top.set(ylabel="Data", xlim=data["sample"].values[[0, -1]])
    top.tick_params(labelbottom=False)

    middle.sharex(top)
    shade = {"transform": middle.get_xaxis_transform(), "color": "0.9", "linewidth": 0}
    middle.fill_between(data["sample"], 0, 1, where=data.signal > 0, **shade)
    middle.plot(data["sample"], data.statistic, **(TRACE | {"linewidth": 0.8}))
    mark_thresholds(middle, data)
    for event, look in _EVENTS.items():
        at = data.statistic[data[f"is_{event}"] == 1]
        middle.plot(at["sample"], at, label=event.capitalize(), linestyle="none", **look)
    middle.set(xlabel="Sample", ylabel="Statistic $W$")
    middle.legend(ncols=3, handletextpad=0, **ABOVE)

    for series, edge in enumerate(("start", "stop")):
        look = _EVENTS[edge] | {"label": edge.capitalize(), "linestyle": style.DASHES[series]}
        style.points(bottom, data.signal_level, data, f"{edge}_error", series, **look)
    bottom.set(xlabel="Signal level (noise deviations)", ylabel="Mean error (samples)", ylim=0)
    bottom.legend()
    style.lettered((top, middle, bottom))
    used = "Design level {design_level:g}; {segmentation_trials:,} trials"
    style.state_values(fig, f"{used.format(**parameters_of(data))}; {thresholds_text(data)}.")
    return fig
