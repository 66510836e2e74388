"""How often the intervals of `locate` hold the truth, and its p-values with and without a source.

In each realization the water depth is off by up to 2% (at most 3 m), the array's depth by up to 1 m
and its tilt by up to 1°, all uniformly, which is not the shape of the priors of `locate`. Each of
`errors` is then added in turn. The fields come from the solver, and `locate` is told none of this.
"""

from typing import Literal, Self, get_args

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.api.locate import locate
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import percent
from pingfield.inference.plan import SearchPlan, uniform_prior
from pingfield.inference.priors import SEABED_CHANGE, Belief
from pingfield.inference.search.evidence import SIGNIFICANT
from pingfield.inference.unknowns import Phones, Unknowns, with_seabed
from pingfield.io.environments import EnvironmentField
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.ocean import Bathymetry, surface_noise_covariance
from pingfield.ocean.noise import distant_noise_covariance
from pingfield.options.spans import Steps
from pingfield.settings import Several, assumed
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.mfp._scenario import TWO_TONES_HZ
from pingfield.studies.mfp._search import Tones
from pingfield.studies.validation import _seas

CHUNK = 6
COORDINATES = ["range", "depth"]
LEVELS = np.arange(1, 10) / 10
P_VALUES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5])
# A position is right within this share of its range, and this many metres of its depth.
RIGHT = 0.04, 3.0
# The outcome of a case that is not run. One that is withheld has only the first three.
NO_POSITION = dict.fromkeys(
    ["p_value", "fits", "withheld", "effective_size", "right", "wrong", "doubled"], np.nan
) | {name: np.full(2, np.nan) for name in ("held", "width_m", "error_m", "share_below")}
SEABEDS = {"slope": _seas.slope, "stated_slope": _seas.slope, "stated_ridge": _seas.ridge}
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
Error = Literal[
    "seabed",
    "thermocline",
    "displacement",
    "tilt",
    "slope",
    "stated_slope",
    "stated_ridge",
    "second_source",
]
Noise = Literal["surface", "distant", "uneven"]


class Parameters(SearchPlan):
    realizations: int = Field(300, ge=1, le=20_000)
    """Simulated cases with the usual errors, with the ocean taken as exact, and of white noise."""
    other_realizations: int = Field(200, ge=1, le=20_000)
    """How many of those are also run in each of the other kinds."""
    slow_realizations: int = Field(48, ge=1, le=20_000)
    """The most for a stated seabed, two sources, or noise from afar, which take far longer."""
    array_snr_db: float = Field(20, ge=-30, le=60)
    """The least ‖μG‖²/2σ² at each tone of each snapshot."""
    snr_spread_db: float = Field(10, ge=0, le=60)
    """The SNR of a case is higher than that by up to this much."""
    weak_snr_db: float = Field(14, ge=-30, le=60)
    """The SNR of the source whose detection is counted."""
    errors: Several[Error] | None = get_args(Error)
    """What else is wrong, one at a time and in either direction."""
    seabed_error_m_s: float = Field(30, ge=0, le=200)
    """The error of every speed in the seabed."""
    thermocline_error_m_s: float = Field(2, ge=0, le=50)
    """The error of the water's speeds that are not near its fastest or slowest."""
    displacement_m: float = Field(3, ge=0, le=20)
    """The thermocline is displaced by a third of this or more."""
    tilt_error_deg: float = Field(5, ge=0, le=30)
    """The array's lean."""
    noises: Several[Noise] | None = get_args(Noise)
    """The kinds of noise that are tried with no source, beside white noise."""
    surface_share: float = Field(0.9, ge=0, lt=1)
    """The part of surface noise, or of noise from afar, that is not white."""
    uneven_db: float = Field(10, ge=0, le=40)
    """The span of uneven noise: a ramp along the array, or in half the cases in random order."""
    snapshots: int = Field(1, ge=1, le=1000)
    """Snapshots in each case."""
    environment: EnvironmentField = assumed("hudson_canyon")
    """The nominal ocean."""
    frequencies_hz: Tones = TWO_TONES_HZ
    """The source's tones."""
    phones: int = Field(24, ge=2, le=256)
    """Equally spaced phones on the vertical array."""
    shallowest_phone_m: float = Field(14.95, gt=0)
    """Nominal depth of the top phone."""
    deepest_phone_m: float = Field(72.45, gt=0)
    """Nominal depth of the bottom phone."""
    ranges_m: Steps = (500, 5000, 20)
    """From, to, and a step that plays no part."""
    depths_m: Steps = (2, 70, 2)
    """From, to, and a step that plays no part."""

    @model_validator(mode="after")
    def _check_set_up(self) -> Self:
        if self.shallowest_phone_m >= self.deepest_phone_m:
            raise ValueError("shallowest_phone_m must be less than deepest_phone_m")
        self.environment.require_flat("this study")
        if self.ranges_m[0] < self.environment.water_depth_m:
            raise ValueError("ranges_m must start at least one water depth from the array")
        if "seabed" in (self.errors or ()) and SEABED_CHANGE not in self.all_defaults().beliefs:
            raise ValueError("errors: this environment has no seabed whose speed could be wrong")
        if SEABEDS.keys() & set(self.errors or ()) and not self.environment.can_slope:
            raise ValueError("errors: a slope or a ridge needs a fluid half-space; leave them out")
        self.unknowns(self.environment, self.array)
        return self

    @property
    def array(self) -> Phones:
        return Phones.at(np.linspace(self.shallowest_phone_m, self.deepest_phone_m, self.phones))

    @property
    def cases(self) -> tuple[list[str], list[str]]:
        """Those with a source, and those of noise alone."""
        sources = ["none", *dict.fromkeys(self.errors or ()), "fixed", "weak"]
        return sources, ["white", *dict.fromkeys(self.noises or ())]

    def count(self, case: str) -> int:
        """The realizations in which this kind of case is run, which are the first."""
        if case in ("none", "fixed", "white"):
            return self.realizations
        slow = case in ("stated_slope", "stated_ridge", "second_source", "distant")
        most = min(self.realizations, self.other_realizations)
        return min(most, self.slow_realizations) if slow else most

    def all_defaults(self) -> Unknowns:
        plan = self.model_copy(update={"uncertain": {}, "exact_environment": False})
        return plan.unknowns(self.environment, self.array)


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    (sources, noises), usual = parameters.cases, _usual_errors(parameters)
    shape = len(parameters.frequencies_hz), parameters.snapshots, parameters.phones
    recordings = np.full((len(indices), len(sources + noises), *shape), np.nan, complex)
    truths = np.full((*recordings.shape[:2], 2, 2), np.nan)
    for index, heard, truth in zip(indices, recordings, truths, strict=True):
        rng = stream(seed, "coverage case", index)
        point = usual.draw(1, rng)[0]
        snr_db = parameters.array_snr_db + parameters.snr_spread_db * rng.random()
        truth[:, 0] = point[:2]
        for number, case in enumerate(sources + noises):
            if index < parameters.count(case):
                heard[number] = (
                    _source(parameters, usual, point, truth[number], case, snr_db, seed, index)
                    if case in sources
                    else _noise(parameters, usual, point, case, seed, index)
                )
    return xr.Dataset(
        {
            "truth_m": (("realization", "case", "source", "coordinate"), truths),
            "pressure": (("realization", "case", "tone", "snapshot", "phone"), recordings),
        },
        {"realization": list(indices), "case": [*sources, *noises], "coordinate": COORDINATES},
    )


def _usual_errors(parameters: Parameters) -> Unknowns:
    environment, phones = parameters.environment, parameters.array
    margin_m = min(0.02 * environment.water_depth_m, 3.0)
    degree_m = np.ptp(phones.depth_m) * np.tan(np.radians(1))
    spans = {
        "water_depth_m": environment.water_depth_m + np.array([-margin_m, margin_m]),
        "array_offset_m": (-1, 1),
        "array_tilt_m": (-degree_m, degree_m),
    }
    searched = parameters.unknowns(environment, phones)
    beliefs: dict[str, Belief] = {
        name: uniform_prior(name, (low, high))
        for name, (low, high) in [
            *zip(searched.names, searched.cores.T[:2], strict=False),
            *({} if parameters.exact_environment else spans).items(),
        ]
    }
    given = {name: searched.beliefs[name] for name in parameters.uncertain}
    return Unknowns(environment, phones, beliefs | given)


def _seabed(case: str, depth_m: float, range_m: float, seed: int, index: int) -> Bathymetry:
    return SEABEDS[case](depth_m, range_m, stream(seed, "coverage bathymetry", index))


def _source(
    parameters: Parameters,
    usual: Unknowns,
    point: np.ndarray,
    truth_m: np.ndarray,
    case: str,
    snr_db: float,
    seed: int,
    index: int,
) -> np.ndarray:
    """The snapshots. A second source, and one that a slope lifts, is written into `truth_m`."""
    rng = stream(seed, f"coverage {case.replace('fixed', 'none')}", index)
    offset_m, tilt_m = (usual.value(f"array_{name}_m", point) for name in ("offset", "tilt"))
    sign, ocean, phones = rng.choice([-1, 1]), usual.environment_at(point), usual.phones
    tilt_deg = np.degrees(np.arctan(tilt_m / np.ptp(phones.depth_m)))
    levels_db = [parameters.weak_snr_db if case == "weak" else snr_db]
    if case == "tilt":
        tilt_deg = sign * parameters.tilt_error_deg
    elif case == "seabed":
        ocean = with_seabed(ocean, sign * parameters.seabed_error_m_s, 1)
    elif case == "thermocline":
        ocean = _seas.warmed(ocean, sign * parameters.thermocline_error_m_s)
    elif case == "displacement":
        ocean = _seas.displaced(ocean, sign * rng.uniform(1 / 3, 1) * parameters.displacement_m)
    elif case == "second_source":
        truth_m[1] = usual.draw(1, rng)[0, :2]
        levels_db.append(snr_db - rng.uniform(0, 6))
    elif case in SEABEDS:
        stated = _seabed(case, parameters.environment.water_depth_m, point[0], seed, index)
        depths_m = np.add(stated.depth_m, ocean.water_depth_m - stated.depth_m[0])
        seabed = Bathymetry(range_m=stated.range_m, depth_m=depths_m)
        truth_m[0, 1] *= min(1, seabed.at(point[0]) / ocean.water_depth_m)
        ocean = ocean.model_copy(update={"water_depth_m": seabed})
    phones_m, tones_hz = np.maximum(phones.depth_m + offset_m, 0), parameters.frequencies_hz
    heard = np.zeros((len(tones_hz), parameters.phones), complex)
    for source_m, level_db in zip(truth_m, levels_db, strict=False):
        field = np.array([_seas.field(ocean, f, phones_m, source_m, tilt_deg) for f in tones_hz])
        phases = rng.uniform(-np.pi, np.pi, len(field))
        heard += field * source_spectrum(field, level_db, phases)[:, None]
    return noisy_snapshots(heard, np.ones(len(heard)), rng, parameters.snapshots)


def _noise(
    parameters: Parameters, usual: Unknowns, point: np.ndarray, case: str, seed: int, index: int
) -> np.ndarray:
    rng, tones_hz = stream(seed, f"coverage {case}", index), parameters.frequencies_hz
    white = complex_normal(rng, (len(tones_hz), parameters.snapshots, parameters.phones))
    if case == "uneven":
        levels_db = np.linspace(0, rng.choice([-1, 1]) * parameters.uneven_db, parameters.phones)
        return white * 10 ** ((rng.permutation(levels_db) if index % 2 else levels_db) / 20)
    if case in ("surface", "distant"):
        covariance = surface_noise_covariance if case == "surface" else distant_noise_covariance
        environment, share = usual.environment_at(point), parameters.surface_share
        depths_m = usual.places_m(point[None])[1][0].clip(0, environment.water_depth_m)
        modal = np.array([covariance(environment, f, depths_m) for f in tones_hz])
        return white @ np.linalg.cholesky(share * modal + (1 - share) * np.eye(len(depths_m))).mT
    return white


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
                seabed = _seabed(case, ocean.water_depth_m, truth_m[0, 0], seed, int(index))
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
