"""A localization from start to finish: peaks, intervals, the source, and what to beware of."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from pingfield.inference.checks.controls import Verdict
from pingfield.inference.checks.withholding import Findings, misread, objection, prior_notes
from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.model.noise import MISFIT_SHARE
from pingfield.inference.plan import SearchPlan
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.sampling.peaks import Peak, find_peaks, interval
from pingfield.inference.sampling.posterior import RUNS, Posterior, flatten, posterior_of
from pingfield.inference.search.evidence import over_arbitrary_field
from pingfield.inference.search.grids import grid_power
from pingfield.inference.search.one_source import Search
from pingfield.inference.search.two_sources import separated
from pingfield.inference.unknowns import KNOWN_M, POSITION, Unknowns
from pingfield.mfp.observation import Observation
from pingfield.runtime.progress import Progress
from pingfield.runtime.units import split_unit, with_units

DRAWS = 2000
TWO_SOURCES = (
    "there are two sources of these tones, and `source` numbers their peaks; the levels, the draws "
    "and the posterior's map are those of the first"
)


def localize(
    model: ForwardModel,
    data: Observation,
    plan: SearchPlan,
    rng: np.random.Generator,
    *,
    measured_noise: np.ndarray | None = None,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """The dataset that `pingfield.locate` documents. The `model` is left as it is."""
    searched = partial(
        Search, rng=rng, measured_noise=measured_noise, model_error=not plan.exact_environment
    )
    search = searched(model, data).find()
    results: list[xr.Dataset] = []
    progress(0.3)
    single = Verdict.of(search)
    unexplained = single.misfit or search.noise.modal_share > MISFIT_SHARE
    read_rightly = single.reading in ("given", "none")
    pair = separated(search, data) if unexplained and read_rightly else []
    for alone, point in pair[::-1]:
        own = searched(search.model, alone, guess=point).find()
        if not (verdict := Verdict.of(own)).believed:
            break
        results.insert(0, _located(own, verdict, alone, plan, progress, data))
    if len(results) < 2 or not all(result.fits for result in results):
        return _located(search, single, data, plan, progress, data)
    first, second = results[0], results[1].assign(source=results[1].source + 1)
    by_peak = [name for name in first if "peak" in first[name].dims]
    peaks = xr.concat([first[by_peak], second[by_peak]], "peak")
    peaks["peak"] = np.arange(1, peaks.sizes["peak"] + 1)
    notes = dict.fromkeys([TWO_SOURCES, *first.notes.splitlines(), *second.notes.splitlines()])
    return first.drop_dims("peak").assign(peaks).assign_attrs(notes="\n".join(notes))


def _located(
    search: Search,
    verdict: Verdict,
    data: Observation,
    plan: SearchPlan,
    progress: Progress,
    whole: Observation,
) -> xr.Dataset:
    """The result for the one source of `data`, with the Bartlett map of the `whole` data."""
    model, unknowns, rng = search.model, search.model.unknowns, search.rng
    if not verdict.believed:
        flatten(search)
    # Where there may be no source, the posterior is wide, and rough replicas serve.
    runs = RUNS if verdict.believed else tuple((sweeps, 0) for sweeps, _ in RUNS[:3])
    posterior = posterior_of(search, runs=runs, progress=lambda done: progress((1 + done) / 2))
    points = posterior.points
    peaks = find_peaks(points, search.cells.place(points), _beams(model, points))
    draws = rng.permutation(points)[:DRAWS]
    outside = abs(points[:, :2] - points[:, :2].clip(*plan.limits_m)) > KNOWN_M
    grid_m = plan.grid_m(unknowns, posterior.best)
    plain, size = Likelihood(search.model, data), posterior.chains.effective_sizes[:2].min()
    found = Findings(model, points, verdict.reading, size, peaks, verdict.misfit, search.points[0])
    if verdict.believed:
        against = objection(replace(found, log_bayes_factor=over_arbitrary_field(search)))
    else:  # Where noise alone could match as well, the widest of intervals are an honest answer.
        against = misread(found)
    notes, believed = [against] if against else verdict.notes, verdict.believed and not against
    if believed:
        notes += _outside_notes(plan, outside) + prior_notes(unknowns, points)
    from_surface = search.noise.from_surface if search.significant else search.surface_share_alone
    result = xr.Dataset(
        {
            **_peak_variables(unknowns, peaks, outside),
            "p_value": verdict.p_value,
            "outside_probability": outside.any(1).mean(),
            "fits": np.int8(believed),
            "withheld": np.int8(bool(against)),
            "fits_only_conjugated": np.int8(verdict.reading == "conjugated"),
            "effective_sample_size": size,
            "degrees_of_freedom": (
                "frequency_hz",
                np.full(data.tones, search.likelihood.exponent),
            ),
            "surface_noise_share": ("frequency_hz", from_surface),
            **_source_variables(plain, posterior, draws, rng),
            **_surfaces(Likelihood(model, whole), posterior.best, points, grid_m),
            **{f"draw_{name}": ("draw", draws[:, i]) for i, name in enumerate(unknowns.names)},
        },
        {
            "peak": np.arange(1, len(peaks) + 1),
            "frequency_hz": model.frequencies_hz,
            "grid_range_m": grid_m[0],
            "grid_depth_m": grid_m[1],
        },
        {"snapshots": data.snapshots, "phones": data.phones, "notes": "\n".join(notes)},
    )
    for axis, name in enumerate(unknowns.names):
        limits = unknowns.cores if name in POSITION else unknowns.bounds
        result[f"draw_{name}"].attrs["prior"] = limits[:, axis]
    return with_units(result)


def interval_names(name: str) -> tuple[str, str]:
    """The names of an interval's ends, such as `range_low_m` and `range_high_m` for `range_m`."""
    quantity = split_unit(name)[0]
    low, high = (f"{quantity}_{end}{name.removeprefix(quantity)}" for end in ("low", "high"))
    return low, high


def uncertain_names(result: xr.Dataset) -> list[str]:
    """The values of the ocean and the array that a localization has integrated over."""
    drawn = [str(name).removeprefix("draw_") for name in result if str(name).startswith("draw_")]
    return [name for name in drawn if name not in POSITION]


def _beams(model: ForwardModel, points: np.ndarray) -> np.ndarray:
    """The bearing of each point in beamwidths, or zero for a vertical array."""
    wavelengths = 2 * model.unknowns.phones.radius_m * model.frequencies_hz.max() / 1500
    return np.radians(model.unknowns.value("bearing_deg", points)) * wavelengths


def _outside_notes(plan: SearchPlan, outside: np.ndarray) -> list[str]:
    return [
        f"the source is beyond the edge of the search in {name}={low:g}:{high:g}, with probability "
        f"{chance:.2f}; widen the search"
        for name, (low, high), chance in zip(
            POSITION, plan.limits_m.T, outside.mean(0), strict=False
        )
        if chance > 0.1
    ]


def _peak_variables(unknowns: Unknowns, peaks: list[Peak], outside: np.ndarray) -> dict[str, Any]:
    columns = {}
    for axis, name in enumerate(unknowns.names):
        low, high = interval_names(name)
        columns[name] = [peak.median[axis] for peak in peaks]
        columns[low] = [peak.low[axis] for peak in peaks]
        columns[high] = [peak.high[axis] for peak in peaks]
    columns["source"] = [1] * len(peaks)
    columns["probability"] = [peak.probability for peak in peaks]
    columns["on_edge"] = [np.int8(outside[peak.own].any(1).mean() > 0.1) for peak in peaks]
    return {name: ("peak", values) for name, values in columns.items()}


def _source_variables(
    plain: Likelihood, posterior: Posterior, draws: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """The level of each tone at 1 m; with phase, the spectrum that the best fit implies.

    Both come from the whitened data, so that a ship or surface noise adds little to them.
    """
    data, basis = plain.data, posterior.likelihood.basis
    points = np.vstack([posterior.best, draws[:500]])
    fields, vectors = plain.model.fields(points) @ basis.mT, data.vectors @ basis.mT
    gain = np.maximum(np.linalg.norm(fields, axis=-1).T, 1e-150)
    energy = np.vecdot(vectors, vectors).real.sum(-1)
    covariance = vectors.mT @ vectors.conj() / energy[:, None, None]
    power = np.vecdot(fields, fields @ covariance.mT).real.T / gain**2
    noise = np.maximum(1 - power, 0) / (data.phones - 1)
    error = np.sqrt(noise / (2 * data.snapshots)) * rng.standard_normal(power.shape)
    amplitude = abs(np.sqrt(np.maximum(power - noise, 0)) + error) + 1e-150
    level_db = 20 * np.log10(amplitude / gain) + 10 * np.log10(energy / data.snapshots)
    low, median, high = interval(level_db)
    variables: dict[str, Any] = {
        "tone_bartlett": ("frequency_hz", plain.power(points[:1])[0]),
        "source_level_db": ("frequency_hz", median),
        "source_level_low_db": ("frequency_hz", low),
        "source_level_high_db": ("frequency_hz", high),
    }
    if data.phased:
        spectrum = np.vecdot(fields[:, :1], vectors) / gain[0, :, None] ** 2
        turns = np.exp(1j * np.angle(np.vecdot(fields, vectors[:, :1])))
        variables |= {
            "source_spectrum": (("frequency_hz", "snapshot"), spectrum),
            "source_phase_rad": ("frequency_hz", np.angle(spectrum[:, 0])),
            "source_phase_certainty": ("frequency_hz", abs(turns.mean(1))),
        }
    return variables


def _surfaces(
    plain: Likelihood, best: np.ndarray, points: np.ndarray, grid_m: tuple[np.ndarray, np.ndarray]
) -> dict[str, Any]:
    """Mean Bartlett power in the best ocean, and the probability nearest to each node."""
    bartlett = grid_power(plain, best, *grid_m).mean(0)
    edges = [[-np.inf, *(nodes[1:] + nodes[:-1]) / 2, np.inf] for nodes in grid_m]
    counts, _ = np.histogramdd(points[:, :2], edges)
    dims = "grid_range_m", "grid_depth_m"
    return {"bartlett": (dims, bartlett), "posterior": (dims, counts / len(points))}
