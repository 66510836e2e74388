"""Any matched-field processors on the same realizations, in any ocean and under any mismatch."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import estimates
from pingfield.runtime import method_cache, methods
from pingfield.runtime.methods import Method
from pingfield.settings import Several, unknown
from pingfield.studies.mfp import _monte_carlo
from pingfield.studies.mfp._errors import position_errors
from pingfield.studies.mfp._figures import LABELS, PCL, label, processor_style
from pingfield.studies.mfp._locate import Locate
from pingfield.studies.mfp._monte_carlo import Scoring, process, simulate
from pingfield.studies.mfp._processors import BUILT_IN
from pingfield.studies.mfp._search import Search, check_size
from pingfield.studies.mfp._simulation import Simulation
from pingfield.studies.page._figures import counted

__all__ = ["CHUNK", "Parameters", "process", "simulate", "summarize"]
TARGET = "extras"
CHUNK = 250
QUICK_PRESET = {"mfp_comparison": {"realizations": 100}}

TRAINING_REALIZATIONS, TRAINING_SNRS_DB = 5000, (5, 10, 15, 20, 25, 30)
# Training cannot change what the processors are told.
_TOLD = {"environment", "propagation", "frequencies_hz", "phone_depths_m", "ranges_m", "depths_m"}
_NAMES = LABELS | {"bartlett": "Bartlett", "exact": "Exact posterior", "gibbs": "Gibbs sampler"}
_LEVELS = {"snr_db": "Array SNR (dB)", "source_level_db": "Source level (dB re 1 µPa m)"}
_SHOWN_PFA = 0.01
_DISTURBANCES = {
    "phone_gain_sd_db",
    "phone_phase_sd_deg",
    "surface_noise_share",
    "interferer_snr_db",
}


class Parameters(Scoring, Simulation):
    """A test bench with neutral defaults: no value in it is fitted to a paper."""

    built_in: ClassVar[Mapping[str, Any]] = BUILT_IN | {"locate": Locate}

    processors: Several[Method] = Field(("bartlett", "exact"), max_length=20)
    """Built-in names, `file.py:name`, or `{method: NAME, OPTION: VALUE}`."""
    training: dict[str, Any] = {}  # noqa: RUF012
    """Keys that change the trials for `fit`: 5000 at 5 to 30 dB, with any source anywhere, in the
    assumed ocean, under the random part of `mismatch`."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        self.check_trials(CHUNK)
        estimates = len(self.levels_db[1]) * len(self.processors) * self.realizations
        check_size(f"{self.levels_db[0]} × processors × realizations", estimates, 3 * 10**6)
        if self.training or any(
            methods.learns(m, self.built_in, "processor") for m in self.processors
        ):
            lessons = self.training_setup()
            size = lessons.realizations * lessons.snapshots * len(self.frequencies_hz)
            name = "training.realizations × snapshots × frequencies_hz × phones"
            check_size(name, size * len(self.phones_m), 4 * 10**7)
        return self

    def training_setup(self) -> Simulation:
        """It knows neither the true ocean, nor a fixed error, nor any source's place."""
        known = [
            key for key in Simulation.model_fields if key not in {*_TOLD, *Search.model_fields}
        ]
        for key in self.training.keys() - known:
            raise InputError(f"training: {unknown('key', key, known)}")
        values = {key: getattr(self, key) for key in (*_TOLD, *known)}
        values |= dict.fromkeys(["true_environment", "source_range_m", "source_depth_m"])
        values |= dict.fromkeys(["interferer_range_m", "interferer_depth_m"])
        values["mismatch"] = {k: v for k, v in self.mismatch.items() if not isinstance(v, float)}
        if "source_level_db" in self.training:
            values["snr_db"] = None
        else:
            values |= {"snr_db": TRAINING_SNRS_DB, "source_level_db": None, "noise_level_db": None}
        values["realizations"] = TRAINING_REALIZATIONS
        return Simulation.parse(values | self.training, "training")

    def trained(self, method: Method, untrained: Any, seed: int) -> Any:
        lessons = self.training_setup()
        problem = lessons.model_dump(mode="json"), seed
        return method_cache.trained(method, problem, untrained, partial(lessons.examples, seed))


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """PCL and Pd as in the paper's study, and the errors in range and depth with their bounds."""
    data = _monte_carlo.scores(parameters, seed, outcomes)
    data.update(position_errors(outcomes, parameters.paired_with, seed))
    data.update({name: outcomes[name] for name in outcomes if str(name).startswith("true_")})
    data["mean_snr_db"] = 10 * np.log10(outcomes.received_snr.mean("realization")).drop_attrs()
    if parameters.detection:
        data = data.sel(statistic=parameters.detection_statistic, drop=True)
    stated = {"range_tolerance_m", "depth_tolerance_m", "snapshots"}
    return data.assign_attrs(
        parameters.model_dump(include=stated), departures=_departures(parameters)
    )


def _departures(parameters: Parameters) -> str:
    """For captions: how the data differ from the processors' model, and the processors' options."""
    assumed, true = parameters.environment.model_dump(), parameters.truth.model_dump()
    parts = [
        f"true {key}" + (f" {value:g}" if isinstance(value, float) else " differs")
        for key, value in true.items()
        if value != assumed.get(key)
    ]
    parts += [f"mismatch in {', '.join(parameters.mismatch)}"] * bool(parameters.mismatch)
    given = parameters.model_dump(include=_DISTURBANCES, exclude_defaults=True)
    parts += [f"{key} {value:g}" for key, value in given.items()]
    for method, name in zip(parameters.processors, parameters.labels, strict=True):
        parts += [
            f"{name} with {k} {v}" for k, v in methods.options_of(method).items() if "(" not in name
        ]
    return "; ".join(parts)


@figure("extras/mfp_comparison")
def comparison(mfp_comparison: xr.Dataset) -> style.Figure:
    """Processors on the same realizations: the probabilities of correct localization (PCL) and of
    detection (Pd), and each one's lead over the baseline, trial by trial. Bars are 95% intervals.
    """
    data, rows = mfp_comparison, {"pcl": (PCL, "PCL")}
    if "pd" in data and (resolved := data.pfa[data.pd.notnull().all(data.pd.dims[:-1])]).size:
        data = data.sel(pfa=resolved[abs(np.log(resolved / _SHOWN_PFA)).argmin("pfa")])
        rows["pd"] = f"Pd at Pfa {float(data.pfa):g}", "Pd"
    columns = 1 + ("pcl_difference" in data)
    height_in = 0.5 + 2.3 * len(rows)
    fig, grid = style.panels(
        len(rows), columns, wide=columns > 1, height_in=height_in, squeeze=False
    )
    for (values, *leads), (name, (text, brief)) in zip(grid, rows.items(), strict=True):
        _draw(values, data, name, text)
        values.set_ylim(-0.02, 1.02)
        for axes in leads:
            _draw(axes, data, f"{name}_difference", f"{brief} minus that of {_name(data.baseline)}")
    return _finished(fig, data)


@figure("extras/mfp_comparison_errors")
def errors(mfp_comparison: xr.Dataset) -> style.Figure:
    """Errors in range (left) and depth (right). From the top: the RMS error, beside the Cramér–Rao
    bound for a known ocean; its paired difference from the baseline's; the bias; and the error's
    distribution at one level. Bars and bands are 95% intervals. An estimate that is held to the
    grid has an error of its own, and a source on a node can beat the bound.
    """
    data, level = mfp_comparison, _level(mfp_comparison)
    difference = f"RMS error minus that\nof {_name(data.attrs.get('baseline', ''))}"
    rows = {"rmse_m": "RMS error", "rmse_difference_m": difference, "bias_m": "Bias"}
    rows = {name: text for name, text in rows.items() if f"range_{name}" in data}
    fig, grid = style.panels(len(rows) + 1, 2, wide=True, height_in=2.3 + 1.8 * len(rows))
    middle = data.isel({level: abs(data.pcl.mean("processor") - 0.75).argmin(level)})
    for (*upper, lowest), axis in zip(grid.T, ("range", "depth"), strict=True):
        for axes, (name, text) in zip(upper, rows.items(), strict=True):
            _draw(axes, data, f"{axis}_{name}", f"{text} (m)")
        bound = data[f"{axis}_bound_m"].sortby(level)
        rule: dict[str, Any] = {"color": style.GREY, "linestyle": "-", "marker": "_"}
        upper[0].plot(bound[level], bound, label="Cramér–Rao bound", **rule)
        if np.isfinite(bound).any():
            upper[0].set_yscale("log")
        for processor in (names := data.processor.to_numpy()):
            case, look = middle.sel(processor=processor), processor_style(processor, names)
            size, low, high = (case[f"{axis}_error_m{end}"] for end in ("", "_low", "_high"))
            lowest.plot(size, case["quantile"], markevery=3, **look)
            lowest.fill_betweenx(case["quantile"], low, high, color=look["color"], alpha=0.13, lw=0)
        lowest.set_xscale("symlog", linthresh=data.attrs[f"{axis}_tolerance_m"] / 20 or 1)
        lowest.set(xlabel=f"Absolute error at {float(middle[level]):g} dB (m)", xlim=0)
        lowest.set(ylabel="Cumulative probability", ylim=(0, 1))
    return _finished(fig, data, ["Range", "Depth"] * len(grid))


@table("scores", reads=["pcl", "range_rmse_m", "depth_rmse_m"])
def scores(mfp_comparison: xr.Dataset) -> Rows:
    """Each processor's PCL and RMS errors, with 95% intervals."""
    return estimates(mfp_comparison, "pcl", "range_rmse_m", "depth_rmse_m")


def _level(data: xr.Dataset) -> str:
    return next(key for key in _LEVELS if key in data.dims)


def _name(processor: str) -> str:
    name, bracket, options = processor.partition("(")
    return f"{_NAMES.get(name, label(name))}{' ' * len(bracket)}{bracket}{options}"


def _draw(axes: style.Axes, data: xr.Dataset, name: str, text: str) -> None:
    level, names = _level(data), data.processor.to_numpy().tolist()
    step_db = np.diff(np.sort(data[level])).min(initial=1)
    for number, processor in enumerate(names):
        # Side by side, so that no bar hides another.
        shift_db = 0.3 * step_db * ((number + 0.5) / len(names) - 0.5)
        case = data.sel(processor=processor).sortby(level)
        look = processor_style(processor, names)
        style.points(axes, case[level] + shift_db, case, name, label=_name(processor), **look)
    axes.set(xlabel=_LEVELS[level], ylabel=text)


def _finished(fig: style.Figure, data: xr.Dataset, titles: Any = ()) -> style.Figure:
    style.lettered(fig.axes, titles)
    style.legend_below(fig, 4 if fig.get_figwidth() > 1.5 * style.COLUMN_IN else 2)
    correct = (
        f"within {data.range_tolerance_m:g} m in range and {data.depth_tolerance_m:g} m in depth"
    )
    sizes = f"{counted(data.tones, 'tone')}, {counted(data.snapshots, 'snapshot')}"
    parts = f"{sizes}, {data.realizations} realizations", f"correct is {correct}", data.departures
    style.state_values(fig, f"Values: {'; '.join(filter(None, parts))}.")
    return fig
