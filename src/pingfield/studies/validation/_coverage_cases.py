"""The cases of `mfp_coverage`: its parameters, and the recordings that `locate` is given.

In each realization the water depth is off by up to 2% (at most 3 m), the array's depth by up to 1 m
and its tilt by up to 1°, all uniformly, which is not the shape of the priors of `locate`. Each of
`errors` is then added in turn. The fields come from the solver, and `locate` is told none of this.
"""

from typing import Literal, Self, get_args

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.inference.plan import SearchPlan, uniform_prior
from pingfield.inference.priors import SEABED_CHANGE, Belief
from pingfield.inference.unknowns import Phones, Unknowns, with_seabed
from pingfield.io.environments import EnvironmentField
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.ocean import Bathymetry, surface_noise_covariance
from pingfield.ocean.noise import distant_noise_covariance
from pingfield.options.spans import Steps
from pingfield.settings import Several, assumed
from pingfield.streams import stream
from pingfield.studies.mfp._scenario import TWO_TONES_HZ
from pingfield.studies.mfp._search import Tones
from pingfield.studies.validation import _seas

COORDINATES = ["range", "depth"]
SEABEDS = {"slope": _seas.slope, "stated_slope": _seas.slope, "stated_ridge": _seas.ridge}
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


def bathymetry(case: str, depth_m: float, range_m: float, seed: int, index: int) -> Bathymetry:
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
        stated = bathymetry(case, parameters.environment.water_depth_m, point[0], seed, index)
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
