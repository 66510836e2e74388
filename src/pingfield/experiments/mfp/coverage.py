"""How often the intervals of `locate` hold the truth, and its p-values on noise alone.

Each case draws an ocean and an array from the stated spans and a source from the search, and
solves that ocean exactly. It is located twice: integrated over the spans, and with the nominal
ocean taken as exact.
"""

from typing import Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.experiments._intervals import proportion
from pingfield.experiments.mfp._scenario import TWO_TONES_HZ, Tones
from pingfield.io.environments import EnvironmentField
from pingfield.mfp.inference.peaks import find_peaks
from pingfield.mfp.inference.plan import SearchPlan, Steps
from pingfield.mfp.inference.sampler import Search
from pingfield.mfp.inference.space import SearchSpace, exact_field
from pingfield.mfp.observation import Observation
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.settings import assumed
from pingfield.streams import stream

TARGET = "extras"
CHUNK = 50
POSTERIORS, COORDINATES = ["integrated", "fixed"], ["range", "depth"]
LEVELS = np.arange(1, 10) / 10
P_VALUES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5])


class Parameters(SearchPlan):
    realizations: int = Field(300, ge=1, le=20_000)
    """Simulated cases."""
    array_snr_db: float = Field(20, ge=-30, le=60)
    """‖μG‖²/2σ² at each tone of each snapshot."""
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
        if self.ranges_m[0] < self.environment.water_depth_m:
            raise ValueError("ranges_m must start at least one water depth from the array")
        self.spans(self.environment, self.phone_depths_m)
        return self

    @property
    def phone_depths_m(self) -> np.ndarray:
        return np.linspace(self.shallowest_phone_m, self.deepest_phone_m, self.phones)

    def search_space(self, posterior: str = "integrated") -> SearchSpace:
        plan = self.fixed() if posterior == "fixed" else self
        return plan.space(self.environment, self.frequencies_hz, self.phone_depths_m)


def simulate(parameters: Parameters, seed: int, indices: range) -> xr.Dataset:
    space = parameters.search_space()
    truths, signals, noises = [], [], []
    for index in indices:
        rng = stream(seed, "coverage case", index)
        truths.append(rng.uniform(*space.bounds))
        field = exact_field(space, truths[-1])
        phases_rad = rng.uniform(-np.pi, np.pi, len(field))
        spectrum = source_spectrum(field, parameters.array_snr_db, phases_rad)
        signals.append(noisy_snapshots(field, spectrum, rng, parameters.snapshots))
        noises.append(complex_normal(rng, signals[-1].shape))
    dims = "realization", "tone", "snapshot", "phone"
    return xr.Dataset(
        {
            "truth": (("realization", "axis"), truths),
            "pressure": (dims, signals),
            "noise": (dims, noises),
        },
        {"realization": list(indices)},
    )


def process(parameters: Parameters, seed: int, realizations: xr.Dataset) -> xr.Dataset:
    cases = [
        _outcome(
            parameters, stream(seed, "coverage search", int(index)), case.squeeze("realization")
        )
        for index, case in realizations.groupby("realization")
    ]
    dims = "realization", "posterior", "coordinate"
    columns = {name: np.array([case[name] for case in cases]) for name in cases[0]}
    return xr.Dataset(
        {name: (dims[: values.ndim], values) for name, values in columns.items()},
        {
            "realization": realizations.realization,
            "posterior": POSTERIORS,
            "coordinate": COORDINATES,
        },
    )


def _outcome(parameters: Parameters, rng: np.random.Generator, case: xr.Dataset) -> dict:
    truth_m = case.truth.to_numpy()[:2]
    data, noise = (Observation.from_snapshots(case[name]) for name in ("pressure", "noise"))
    spaces = [parameters.search_space(name) for name in POSTERIORS]
    search = Search(spaces[0], noise, rng, model_error=True)
    outcome: dict = {"p_value": search.p_value(search.pilot.best)}
    for name, space in zip(POSTERIORS, spaces, strict=True):
        posterior = Search(space, data, rng, model_error=name == "integrated").posterior()
        peak = find_peaks(posterior, space)[0]
        for key, value in {
            "held": ((peak.low[:2] <= truth_m) & (truth_m <= peak.high[:2])).astype(int),
            "width_m": (peak.high - peak.low)[:2],
            "error_m": peak.median[:2] - truth_m,
            "share_below": posterior.weights @ (posterior.points[:, :2] < truth_m),
            "effective_size": posterior.effective_size,
        }.items():
            outcome.setdefault(key, []).append(value)
    return outcome


def summarize(parameters: Parameters, seed: int, outcomes: xr.Dataset) -> xr.Dataset:
    cases = outcomes.sizes["realization"]
    levels = xr.DataArray(LEVELS, {"level": LEVELS})
    p_values = xr.DataArray(P_VALUES, {"significance": P_VALUES})
    inside = abs(outcomes.share_below - 0.5) <= levels / 2
    return xr.Dataset(
        {
            **proportion("coverage", outcomes.held.sum("realization"), cases),
            **proportion("coverage_at_level", inside.sum("realization"), cases),
            **proportion("pfa", (outcomes.p_value <= p_values).sum("realization"), cases),
            "median_width_m": outcomes.width_m.median("realization"),
            "median_error_m": abs(outcomes.error_m).median("realization"),
            "least_effective_size": outcomes.effective_size.min("realization"),
        },
        attrs={"realizations": cases, "array_snr_db": parameters.array_snr_db},
    )
