"""A localization from start to finish: peaks, intervals, the source, and what to beware of."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from pingfield.mfp.inference.grids import bartlett_blocks
from pingfield.mfp.inference.likelihood import unit_vectors
from pingfield.mfp.inference.peaks import Peak, find_peaks, interval
from pingfield.mfp.inference.sampler import EFFECTIVE_SIZE, SIGNIFICANT, Posterior, Search
from pingfield.mfp.inference.space import DEPTH, RANGE, SearchSpace
from pingfield.mfp.inference.tempering import resample
from pingfield.mfp.observation import Observation
from pingfield.units import split_unit, with_units

DRAWS = 2000
CONJUGATED = (
    "the data fit better when conjugated, so their time factor is probably exp(−iωt) and this "
    "position wrong; run again with --conjugate switched"
)
REVERSED = (
    "the data fit better with the phones in reverse order, so this position is probably wrong; "
    "check which end of the array comes first, and --phone-depths"
)


def localize(
    space: SearchSpace,
    data: Observation,
    grid_m: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
    *,
    model_error: bool = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> xr.Dataset:
    """The dataset that `pingfield.locate` documents, with surfaces on the ranges and depths of
    `grid_m`. No other result depends on that grid."""
    search = Search(space, data, rng, model_error=model_error)
    posterior = search.posterior(progress)
    p_value = search.p_value(posterior.best)
    conjugated = search.fits_only_as(data.vectors.conj(), posterior.best)
    peaks = find_peaks(posterior, space)
    draws = posterior.points[resample(np.log(posterior.weights + 1e-300), DRAWS, rng)[0]]
    source = _source_variables(space, data, posterior.best, draws, rng)
    surfaces = _surfaces(space, data, posterior, grid_m)
    notes = _notes(space, posterior, peaks[0], p_value)
    if conjugated:
        notes.insert(0, CONJUGATED)
    elif search.fits_only_as(data.vectors[..., ::-1], posterior.best):
        notes.insert(0, REVERSED)
    result = xr.Dataset(
        {
            **_peak_variables(space, peaks),
            "p_value": p_value,
            "fits_only_conjugated": np.int8(conjugated),
            "effective_sample_size": posterior.effective_size,
            "degrees_of_freedom": ("frequency_hz", posterior.freedom),
            **source,
            **surfaces,
            **{f"draw_{name}": ("draw", draws[:, axis]) for axis, name in _reported(space)},
        },
        {
            "peak": np.arange(1, len(peaks) + 1),
            "frequency_hz": np.array(space.frequencies_hz, float),
            "grid_range_m": grid_m[0],
            "grid_depth_m": grid_m[1],
        },
        {"snapshots": data.snapshots, "phones": data.phones, "notes": "\n".join(notes)},
    )
    for axis, name in _reported(space):
        result[f"draw_{name}"].attrs["prior"] = space.bounds[:, axis]
    return with_units(result)


def interval_names(name: str) -> tuple[str, str]:
    """The names of an interval's ends, such as `range_low_m` and `range_high_m` for `range_m`."""
    quantity = split_unit(name)[0]
    low, high = (f"{quantity}_{end}{name.removeprefix(quantity)}" for end in ("low", "high"))
    return low, high


def uncertain_names(result: xr.Dataset) -> list[str]:
    """The values of the ocean and the array that a localization has integrated over."""
    drawn = [str(name).removeprefix("draw_") for name in result if str(name).startswith("draw_")]
    return [name for name in drawn if name not in ("range_m", "depth_m")]


def _reported(space: SearchSpace) -> list[tuple[int, str]]:
    """The axis and name of range, depth and each value that is uncertain."""
    free = np.ptp(space.bounds, axis=0) > 0
    return [(axis, name) for axis, name in enumerate(space.names) if axis <= DEPTH or free[axis]]


def _peak_variables(space: SearchSpace, peaks: list[Peak]) -> dict[str, Any]:
    columns = {}
    for axis, name in _reported(space):
        low, high = interval_names(name)
        columns[name] = [peak.median[axis] for peak in peaks]
        columns[low] = [peak.low[axis] for peak in peaks]
        columns[high] = [peak.high[axis] for peak in peaks]
    columns["probability"] = [peak.probability for peak in peaks]
    columns["on_edge"] = [np.int8(peak.on_edge[: DEPTH + 1].any()) for peak in peaks]
    return {name: ("peak", values) for name, values in columns.items()}


def _source_variables(
    space: SearchSpace,
    data: Observation,
    best: np.ndarray,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The level of each tone at 1 m; with phase, the spectrum that the best fit implies."""
    points = np.vstack([best, draws])
    fields = space.fields(points)
    gain = np.maximum(np.linalg.norm(fields, axis=-1).T, 1e-150)
    power = space.bartlett(points, unit_vectors(data))
    noise = np.maximum(1 - power, 0) / (data.phones - 1)
    error = np.sqrt(noise / (2 * data.snapshots)) * rng.standard_normal(power.shape)
    amplitude = abs(np.sqrt(np.maximum(power - noise, 0)) + error) + 1e-150
    level_db = 20 * np.log10(amplitude / gain) + 10 * np.log10(data.energy / data.snapshots)
    low, median, high = interval(level_db, np.ones(len(points)))
    variables: dict[str, Any] = {
        "tone_bartlett": ("frequency_hz", power[0]),
        "source_level_db": ("frequency_hz", median),
        "source_level_low_db": ("frequency_hz", low),
        "source_level_high_db": ("frequency_hz", high),
    }
    if data.phased:
        spectrum = np.vecdot(fields[:, :1], data.vectors) / gain[0, :, None] ** 2
        turns = np.exp(1j * np.angle(np.vecdot(fields, data.vectors[:, :1])))
        variables |= {
            "source_spectrum": (("frequency_hz", "snapshot"), spectrum),
            "source_phase_rad": ("frequency_hz", np.angle(spectrum[:, 0])),
            "source_phase_certainty": ("frequency_hz", abs(turns.mean(1))),
        }
    return variables


def _surfaces(
    space: SearchSpace, data: Observation, posterior: Posterior, grid_m: tuple[np.ndarray, ...]
) -> dict[str, Any]:
    """Mean Bartlett power in the best ocean, and the probability nearest to each node."""
    ranges_m, depths_m = grid_m
    blocks = bartlett_blocks(space, posterior.best, ranges_m, depths_m, unit_vectors(data))
    bartlett = np.concatenate([block.mean(0) for block in blocks])
    edges = [[-np.inf, *(nodes[1:] + nodes[:-1]) / 2, np.inf] for nodes in grid_m]
    mass, _ = np.histogramdd(posterior.points[:, :2], edges, weights=posterior.weights)
    dims = "grid_range_m", "grid_depth_m"
    return {"bartlett": (dims, bartlett.reshape(mass.shape)), "posterior": (dims, mass)}


def _notes(space: SearchSpace, posterior: Posterior, peak: Peak, p_value: float) -> list[str]:
    notes = []
    if p_value > SIGNIFICANT:
        notes.append(f"noise alone could match as well (p = {p_value:.2g}); there may be no source")
    for axis in np.flatnonzero(peak.on_edge):
        low, high = space.bounds[:, axis]
        where = (
            "the peak is on the edge of the search in" if axis <= DEPTH else "the fit presses on"
        )
        notes.append(f"{where} {space.names[axis]}={low:g}:{high:g}; the truth may lie beyond it")
    if peak.median[RANGE] < 5 * space.environment_at(peak.median).water_depth_m:
        notes.append("within five water depths, trapped modes miss part of the field")
    if posterior.model_error.any():
        tones = ", ".join(f"{hz:g}" for hz in np.array(space.frequencies_hz)[posterior.model_error])
        notes.append(
            f"at {tones} Hz the misfit is more than noise, and the intervals are widened for it; "
            "the ocean or the array differs from the model, or the source is outside the search"
        )
    if posterior.effective_size < EFFECTIVE_SIZE:
        notes.append(
            f"the effective sample size is only {posterior.effective_size:.0f}, so intervals and "
            "probabilities are rough; narrow the search or the uncertain ranges"
        )
    if space.exhausted:
        notes.append(
            "the limit on solved oceans was reached before the replicas were accurate enough; "
            "narrow the uncertain ranges"
        )
    return notes
