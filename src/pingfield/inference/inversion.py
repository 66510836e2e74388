"""An inversion from start to finish: the best fit, its posterior, and the ocean that they imply."""

import numpy as np
import xarray as xr

from pingfield.inference.checks.controls import Verdict
from pingfield.inference.checks.withholding import (
    Findings,
    blanked,
    misread,
    objection,
    prior_notes,
)
from pingfield.inference.localization import DRAWS
from pingfield.inference.model.likelihood import Likelihood, unit_vectors
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.inference.sampling.peaks import interval
from pingfield.inference.sampling.posterior import EFFECTIVE_SIZE, flatten, posterior_of
from pingfield.inference.search.one_source import Search
from pingfield.inference.unknowns import Unknowns
from pingfield.mfp.observation import Observation
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import split_unit, with_units

# The sweeps of each run of the chains, and the oceans that may be solved after it.
RUNS = ((24, 24), (32, 24), (48, 24), (96, 24), (192, 24), (384, 24), (768, 0))
PROFILE_POINTS, PROFILE_DRAWS = 400, 300
INTERVALS = "(?!prior)(.*_)?(low|high|median)(_m_s)?"


def invert_ocean(
    model: ForwardModel,
    data: Observation,
    rng: np.random.Generator,
    *,
    measured_noise: np.ndarray | None = None,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """The dataset that `pingfield.invert` documents."""
    search, unknowns = Search(model, data, rng, measured_noise=measured_noise), model.unknowns
    verdict = Verdict.of(search.find(least=3).polish())
    progress(0.4)
    if not verdict.believed:
        flatten(search)
    posterior = posterior_of(
        search, slice(None), 1.5 * EFFECTIVE_SIZE, RUNS, lambda done: progress(0.4 + 0.5 * done)
    )
    points, sizes = posterior.points, posterior.chains.effective_sizes
    draws = rng.permutation(points)[:DRAWS]
    noise = None if measured_noise is None else search.noises.plain().ambient
    # The best fit is that of the data alone, so they count many times over against the priors.
    fit = Likelihood(search.model, data, noise).counting(30)
    starts = np.r_[posterior.best[None], draws[:24], search.distinct_places()[:24]]
    best = search.settled(fit, starts, 8).points[0]
    replicas = unit(search.model.exact_fields(best[None]))
    power = (abs(np.vecdot(replicas, unit_vectors(data))) ** 2).sum(1)

    names = list(unknowns.beliefs)
    values, estimates, limits = (
        np.stack([unknowns.value(name, rows) for name in names], -1)
        for rows in (draws, best, unknowns.bounds)
    )
    low, median, high = interval(values)
    mismatches = _mismatch(Likelihood(search.model, data).power(draws))
    size_of = dict(zip(unknowns.names, sizes, strict=True))
    wrong = misread(Findings(search.model, points, verdict.reading))
    notes = ([wrong] if wrong else verdict.notes) + prior_notes(unknowns, points)
    if rough := objection(Findings(search.model, points, effective_size=sizes.min())):
        notes.append(f"no intervals are given, since {rough}")
    environment = unknowns.transect_at(best).model_copy(
        update={"description": f"The best fit of an inversion. {unknowns.environment.description}"}
    )
    result = xr.Dataset(
        {
            "estimate": ("name", estimates),
            "posterior_median": ("name", median),
            "low": ("name", np.minimum(low, estimates)),
            "high": ("name", np.maximum(high, estimates)),
            "prior_low": ("name", limits[0]),
            "prior_high": ("name", limits[1]),
            "effective_sample_size": ("name", [size_of.get(name, np.nan) for name in names]),
            "draws": (("draw", "name"), values),
            "mismatch": _mismatch(power),
            "mismatch_low": min(interval(mismatches)[0], _mismatch(power)),
            "mismatch_high": max(interval(mismatches)[2], _mismatch(power)),
            "mismatch_median": np.median(mismatches),
            "p_value": verdict.p_value,
            "fits": np.int8(verdict.believed),
            "withheld": np.int8(bool(wrong)),
            "tone_bartlett": ("frequency_hz", power),
            "degrees_of_freedom": (
                "frequency_hz",
                np.full(data.tones, search.likelihood.exponent),
            ),
            **_profiles(unknowns, best, draws[:PROFILE_DRAWS]),
        },
        {
            "name": names,
            "unit": ("name", [_unit(name) for name in names]),
            "frequency_hz": model.frequencies_hz,
        },
        {
            "snapshots": data.snapshots,
            "phones": data.phones,
            "notes": "\n".join(notes),
            "environment": environment.model_dump_json(exclude_defaults=True),
        },
    )
    return with_units(blanked(result, INTERVALS) if rough else result)


def _mismatch(power: np.ndarray) -> np.ndarray:
    """The geometric mean over the tones of 1 − Bartlett power."""
    return np.exp(np.log(np.maximum(1 - power, 1e-16)).mean(-1))


def _unit(name: str) -> str:
    stem, _, point = name.rpartition(".")
    return split_unit(stem if point.isdecimal() else name)[1]


def _profiles(unknowns: Unknowns, best: np.ndarray, draws: np.ndarray) -> dict[str, tuple]:
    """Sound speed against depth below the surface, and below the seabed."""
    oceans = [unknowns.environment, *map(unknowns.environment_at, [best, *draws])]
    water_m = max(ocean.water_depth_m for ocean in oceans)
    thickest_m = max(ocean.interfaces_m[-1] - ocean.water_depth_m for ocean in oceans)
    shares = (np.arange(PROFILE_POINTS) + 0.5) / PROFILE_POINTS
    in_water_m, in_seabed_m = shares * water_m, shares * (1.25 * thickest_m or 0.1 * water_m)
    speeds = {
        "water": [one.sound_speed_m_s(in_water_m.clip(0, one.water_depth_m)) for one in oceans],
        "seabed": [one.sound_speed_m_s(one.water_depth_m + in_seabed_m) for one in oceans],
    }
    variables: dict[str, tuple] = {}
    for part, depths_m in ("water", in_water_m), ("seabed", in_seabed_m):
        start, fitted, *drawn = speeds[part]
        low, _, high = interval(np.array(drawn))
        axis = f"depth_in_{part}_m"
        variables[axis] = axis, depths_m
        for end, row in {"": fitted, "_low": low, "_high": high, "_start": start}.items():
            variables[f"{part}_speed{end}_m_s"] = axis, row
    return variables
