"""How often the intervals of `locate` hold the truth, and how often its p-values are small."""

import numpy as np
import xarray as xr

from pingfield.api.locate import locate
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import percent
from pingfield.inference.plan import SearchPlan
from pingfield.inference.search.one_source import SIGNIFICANT
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.validation import _coverage_cases
from pingfield.studies.validation._coverage_cases import COORDINATES, Parameters, bathymetry

CHUNK = 6
LEVELS = np.arange(1, 10) / 10
P_VALUES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
# A position is right within this share of its range, and this many metres of its depth.
RIGHT = 0.04, 3.0
# The outcome of a case that is not run. One that is withheld has only the first three.
NO_POSITION = dict.fromkeys(
    ["p_value", "fits", "withheld", "effective_size", "right", "wrong", "doubled"], np.nan
) | {name: np.full(2, np.nan) for name in ("held", "width_m", "error_m", "share_below")}
QUICK_PRESET = {
    "mfp_coverage": {
        "realizations": 2,
        "frequencies_hz": [175],
        "ranges_m": [1000, 3000, 20],
        "errors": "tilt",
        "noises": "uneven",
    }
}
# Each kind of error, in the table and, for those that it shows, in the figure.
ERROR_ROWS = {
    "none": "Usual errors",
    "seabed": "And the seabed ±30 m/s",
    "thermocline": "And the thermocline ±2 m/s",
    "displacement": "And the thermocline displaced by 1 to 3 m",
    "tilt": "And a tilt of ±5°",
    "slope": "And an unstated slope of 0.1° to 1°",
    "stated_slope": "And the same slope, stated",
    "stated_ridge": "And a stated ridge",
    "second_source": "And a second source, up to 6 dB weaker",
}
ERROR_LABELS = {
    "none": "Usual errors",
    "seabed": "+ seabed",
    "displacement": "+ displaced thermocline",
    "slope": "+ unstated slope",
}
NOISE_ROWS = {
    "white": "White noise",
    "surface": "Surface noise",
    "distant": "Noise from afar",
    "uneven": "Noise uneven by 10 dB",
}
simulate = _coverage_cases.simulate


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    """Give each case to `locate`, and score its answer."""
    array = {"frequency_hz": parameters.frequencies_hz, "depth_m": parameters.array.depth_m}
    outcomes = []
    for index in realizations.realization.to_numpy():
        given, cases = realizations.sel(realization=index), []
        for case, heard, truth_m in zip(
            *(given[name].to_numpy() for name in ("case", "pressure", "truth_m")), strict=True
        ):
            if index >= parameters.count(case):
                cases.append(NO_POSITION)
                continue
            plan, ocean = (
                parameters.fixed() if case == "fixed" else parameters,
                parameters.environment,
            )
            if case.startswith("stated"):
                seabed = bathymetry(case, ocean.water_depth_m, truth_m[0, 0], seed, int(index))
                ocean = ocean.model_copy(update={"water_depth_m": seabed})
            result = locate(
                array | {"pressure": heard},
                ocean,
                phone_axis=3,
                seed=int(stream(seed, f"coverage search {case}", int(index)).integers(2**62)),
                **{key: getattr(plan, key) for key in SearchPlan.model_fields},
            )
            cases.append(_outcome(result, truth_m[np.isfinite(truth_m[:, 0])]))
        outcomes.append(cases)
    columns = {
        name: np.array([[case[name] for case in cases] for cases in outcomes], float)
        for name in NO_POSITION
    }
    dims = "realization", "case", "coordinate"
    variables = {name: (dims[: values.ndim], values) for name, values in columns.items()}
    return xr.Dataset(variables, realizations.coords)


def _outcome(result: xr.Dataset, truths_m: np.ndarray) -> dict:
    """A case is `right` if each source (source, coordinate) is given, and `wrong` if a place is
    given where there is none. The intervals are those of the first source given."""
    verdict = {name: result[name].item() for name in ("p_value", "fits", "withheld")}
    if result.withheld:
        return NO_POSITION | verdict
    firsts = np.unique(result.get("source", [1]), return_index=True)[1]
    low, median, high = (
        np.transpose([result[f"{axis}{end}_m"][firsts] for axis in COORDINATES])
        for end in ("_low", "", "_high")
    )
    errors = abs(median[:, None] - truths_m) / [[RIGHT[0] * r, RIGHT[1]] for r, _ in truths_m]
    near, truth_m = errors.max(2) <= 1, truths_m[errors[0].max(1).argmin()]
    return verdict | {
        "effective_size": result.effective_sample_size.item(),
        "right": verdict["fits"] and near.any(0).all(),
        "wrong": verdict["fits"] and not near.any(1).all(),
        "doubled": len(firsts) > len(truths_m),
        "held": (low[0] <= truth_m) & (truth_m <= high[0]),
        "width_m": high[0] - low[0],
        "error_m": median[0] - truth_m,
        "share_below": (np.c_[result.draw_range_m, result.draw_depth_m] < truth_m).mean(0),
    }


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    """Coverage is a share of the positions that `locate` gives; the others, of all the cases."""
    sources, noises = parameters.cases
    outcomes = outcomes.assign(cases=outcomes.p_value.count("realization"))
    levels = xr.DataArray(LEVELS, {"level": LEVELS})
    p_values = xr.DataArray(P_VALUES, {"significance": P_VALUES})

    def intervals(cases: xr.Dataset, suffix: str = "") -> dict[str, xr.DataArray]:
        inside, count = abs(cases.share_below - 0.5) <= levels / 2, cases.cases
        given = cases.held.count("realization")
        return {
            **proportion(f"coverage{suffix}", cases.held.sum("realization"), given),
            **proportion(f"coverage_at_level{suffix}", inside.sum("realization"), given),
            **{
                key: share
                for name in ("fits", "withheld", "right", "wrong", "doubled")
                for key, share in proportion(
                    name + suffix, cases[name].sum("realization"), count
                ).items()
            },
            f"median_width{suffix}_m": cases.width_m.median("realization"),
            f"median_error{suffix}_m": abs(cases.error_m).median("realization"),
            f"least_effective_size{suffix}": cases.effective_size.min("realization"),
        }

    both = outcomes.sel(case=["none", "fixed"]).rename(case="posterior")
    noise, weak = (
        outcomes.sel(case=noises).rename(case="noise"),
        outcomes.sel(case="weak", drop=True),
    )
    alarms = (noise.p_value <= p_values).sum("realization")
    detections = (weak.p_value <= SIGNIFICANT).sum("realization")
    return xr.Dataset(
        {
            **intervals(both.assign_coords(posterior=["integrated", "fixed"])),
            **intervals(outcomes.sel(case=sources[:-2]).rename(case="error"), "_by_error"),
            **proportion("pfa", alarms.sel(noise="white", drop=True), parameters.realizations),
            **proportion("pfa_by_noise", alarms, noise.cases),
            **proportion("pd", detections, weak.cases),
        },
        attrs={
            "realizations": parameters.realizations,
            "fewest_realizations": min(map(parameters.count, [*noises, "weak"])),
            "array_snr_db": parameters.array_snr_db,
            "snr_spread_db": parameters.snr_spread_db,
        },
    )


@figure("extras/coverage")
def coverage(mfp_coverage: xr.Dataset) -> style.Figure:
    """Can the error bars of `locate` be believed? Each simulated case has its own water depth,
    array depth and tilt, and a source off the grid; in some the seabed or the thermocline is far
    off too, or the seabed slopes. (a, b) How often central intervals of the posterior hold the true
    range and depth; a calibrated posterior follows the diagonal. (c) How often noise alone gives a
    p-value at or below a level; that of an honest p-value is no higher than the diagonal. Bars are
    95% intervals."""
    drawn, (*positions, noise) = style.panels(1, 3, wide=True, height_in=3.0)
    for axes, letter, coordinate in zip(positions, "ab", ("range", "depth"), strict=True):
        axes.axline((0, 0), slope=1, color=style.GREY, linewidth=0.7, label="Calibrated")
        data = mfp_coverage.sel(coordinate=coordinate)
        for series, error in enumerate(key for key in ERROR_LABELS if key in data.error):
            levels, one = data.level + 0.015 * (series - 1.5), data.sel(error=error)
            style.points(
                axes, levels, one, "coverage_at_level_by_error", series, label=ERROR_LABELS[error]
            )
        fixed, label = data.sel(posterior="fixed"), "Usual errors, ocean taken as exact"
        style.points(axes, data.level, fixed, "coverage_at_level", 4, label=label)
        axes.set(xlim=(0, 1), ylim=(0, 1), title=f"({letter}) Source {coordinate}")
        axes.set(xlabel="Probability in the interval", ylabel="Share of cases held")
    noise.plot([0, 0.22], [0, 0.22], "-", color=style.GREY, linewidth=0.7)
    small = mfp_coverage.sel(significance=[0.01, 0.05, 0.1, 0.2])
    for series, kind in enumerate(small.noise.to_numpy()):
        levels = small.significance + 0.005 * (series - 1.5)
        look = {"label": kind.capitalize(), "fillstyle": "none", "clip_on": False}
        style.points(noise, levels, small.sel(noise=kind), "pfa_by_noise", series, **look)
    noise.set(xlim=(0, 0.22), ylim=(0, 1.5 * noise.get_ylim()[1]), title="(c) Noise alone")
    noise.set(xlabel="Significance level", ylabel="Share of cases called a source")
    noise.legend(loc="upper left")
    drawn.legend(*positions[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    counts = {mfp_coverage.attrs[key] for key in ("realizations", "fewest_realizations")}
    cases, low_db = " to ".join(map(str, sorted(counts))), mfp_coverage.attrs["array_snr_db"]
    snr = f"{low_db:g} to {low_db + mfp_coverage.attrs['snr_spread_db']:g} dB"
    style.label_stand_in(
        drawn, f"{cases} simulated cases of each kind, at {snr} array SNR per tone"
    )
    return drawn


SHARES = "coverage", "right", "wrong", "withheld"


@table("coverage", reads=[name + by for name in SHARES for by in ("", "_by_error")])
def intervals(mfp_coverage: xr.Dataset) -> Rows:
    yield "Case", "Intervals that hold the range", "The depth", "Right", "Wrong", "Withheld"
    cases = [(label, {"error": key}, "_by_error") for key, label in ERROR_ROWS.items()]
    cases.append(("Usual errors, with `--exact-environment`", {"posterior": "fixed"}, ""))
    for label, where, by in cases:
        at = mfp_coverage.sel(where)
        held = (percent(at.sel(coordinate=axis), f"coverage{by}") for axis in ("range", "depth"))
        yield label, *held, *(percent(at, name + by) for name in SHARES[1:])


@table("p_values", reads=["pfa_by_noise", "pd"])
def p_values(mfp_coverage: xr.Dataset) -> Rows:
    yield "Data", "p ≤ 0.01", "p ≤ 0.05"
    for noise, label in NOISE_ROWS.items():
        at = mfp_coverage.sel(noise=noise)
        yield label, *(percent(at.sel(significance=p), "pfa_by_noise") for p in (0.01, 0.05))
    yield "A source at 14 dB", percent(mfp_coverage, "pd"), ""
