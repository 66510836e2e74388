"""From windows to a track: search the oceans, fit the best to the whole recording, and report."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, softmax

from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.grids import Cells
from pingfield.mfp.inference.localization import ADVICE, interval_names
from pingfield.mfp.inference.peaks import crowded_ends, interval
from pingfield.mfp.inference.tracking.joint import Fit, Joint
from pingfield.mfp.inference.tracking.lattice import Lattice, Smoothed
from pingfield.mfp.inference.tracking.oceans import (
    CHANCE_NEPERS,
    GOOD_FIT,
    Candidate,
    OceanSearch,
    Progress,
    settled,
    summits,
)
from pingfield.mfp.inference.tracking.windows import Windows
from pingfield.mfp.inference.unknowns import Unknowns

# The oceans are searched on the loudest stretch of this many windows.
SEARCHED_WINDOWS, LOOKS = 60, 6
# This share of a replica's energy is taken to be wrong, even in the best ocean.
REPLICA_ERROR = 0.03
# One reading of the data beats another if its log evidence is this many times as large.
LEAD = 1.2
DRAWS, MAX_NODES = 400, 1000
# The track's own peak reaches this many cells in range and in depth.
PEAK_CELLS = 2.5, 1.0


def follow(
    model: ForwardModel,
    windows: Windows,
    grid_m: tuple[np.ndarray, np.ndarray],
    max_speed_m_s: float,
    rng: np.random.Generator,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """The dataset that `pingfield.track` documents, with surfaces on the ranges and depths of
    `grid_m`. No other result depends on that grid, and `model` is left as it is."""
    model, cells = model.fork(), Cells.of(model)
    search = OceanSearch(model, _loudest(windows), max_speed_m_s, rng)
    best = search.run(LOOKS, lambda done: progress(0.5 * done))
    objection = _objection(search, best, max_speed_m_s, rng)
    lattice, fit = Lattice(model, cells, (2, 2), windows.length_s, max_speed_m_s), best.fit
    for first in True, False:
        surfaces = lattice.surfaces(windows, fit.point)
        alone = (surfaces + np.log(lattice.prior)).reshape(len(windows), -1).argmax(1)
        smoothed = lattice.smooth(surfaces)
        present = smoothed.present * expit(smoothed.evidence - CHANCE_NEPERS)
        joint = Joint(model, windows, smoothed.present, REPLICA_ERROR / windows.axes, max_speed_m_s)
        _, fit = settled(joint, Fit(smoothed.path, fit.point), 1 if first else 2)
        if first:
            found = (
                summits(joint, fit, rng) if present.max() > 0.5 and not objection else [(0.0, fit)]
            )
            fit = found[0][1]
        matched = joint.matched(fit)
        windows = windows.expecting(matched, present)
        progress(0.9 if first else 1)
    points, shifts, scatter = joint.draws(fit, DRAWS, rng)
    by_point, by_path = _to_other_summits(found, points.std(0), rng)
    points, shifts = (points + by_point).clip(*model.unknowns.bounds), shifts + by_path
    paths, on_track = _with_rivals(fit, shifts, scatter, smoothed, lattice, cells, rng)
    paths[..., 1] = paths[..., 1].clip(-max_speed_m_s, max_speed_m_s)
    paths[..., ::2] = paths[..., ::2].clip(0)
    unknowns, heard = model.unknowns, present > 0.5
    outside = (paths[..., ::2] != paths[..., ::2].clip(*unknowns.cores[:, :2])).any(-1).mean(0)
    across, down = np.unravel_index(alone, lattice.prior.shape)
    shown = np.where(heard & (not objection), 1, np.nan)
    columns = {
        **{
            key: shown * values
            for axis, name in ((0, "range_m"), (2, "depth_m"), (1, "range_rate_m_s"))
            for key, values in _summary(name, paths[..., axis]).items()
        },
        "probability": shown * on_track,
        "outside_probability": shown * outside,
        "on_edge": (shown * outside > 0.1).astype(np.int8),
        "source_probability": present,
        "present": heard.astype(np.int8),
        "p_value": np.exp(-smoothed.support.clip(0, 690)),
        "alone_range_m": lattice.ranges_m[across],
        "alone_depth_m": lattice.depths_m[down],
    }
    ocean: dict[str, Any] = {}
    for name, values in zip(unknowns.names[2:], points.T[2:], strict=True):
        ocean |= {**_summary(name, values), f"draw_{name}": ("draw", values)}
    explained = windows.explained(matched, present)
    notes = (
        [objection] if objection else _notes(unknowns, columns, points, explained, max_speed_m_s)
    )
    ranges_m, depths_m = (nodes[:: -(-len(nodes) // MAX_NODES)] for nodes in grid_m)
    weight = present * (not objection)
    result = xr.Dataset(
        {
            **{name: ("time_s", values) for name, values in columns.items()},
            **ocean,
            "fits": np.int8(not objection),
            "explained_share": explained,
            "range_posterior": (
                ("time_s", "grid_range_m"),
                _shares(paths[..., 0], ranges_m, weight),
            ),
            "depth_posterior": (
                ("time_s", "grid_depth_m"),
                _shares(paths[..., 2], depths_m, weight),
            ),
        },
        {"time_s": windows.time_s, "grid_range_m": ranges_m, "grid_depth_m": depths_m},
    )
    return result.assign_attrs(window_s=windows.length_s, notes="\n".join(notes))


def _loudest(windows: Windows) -> Windows:
    loudness = np.log1p(windows.excess.clip(0)).sum(1) + (windows.snapshots[:, 0] > 0)
    first = np.convolve(loudness, np.ones(min(SEARCHED_WINDOWS, len(windows))), "valid").argmax()
    return windows[first : first + SEARCHED_WINDOWS]


def _objection(
    search: OceanSearch, best: Candidate, max_speed_m_s: float, rng: np.random.Generator
) -> str:
    """Why a poor fit is not to be believed, if it is not. The data are searched again conjugated,
    and with the phones reversed: that shows how well a wrong model fits, unless one is right."""
    if best.explained > GOOD_FIT:
        return ""
    others = {
        how: OceanSearch(search.model.fork(), search.windows.misread(how), max_speed_m_s, rng).run(
            1
        )
        for how in ("conjugated", "reversed")
    }
    worse, better = sorted(others, key=lambda how: others[how].evidence)
    if others[better].evidence > LEAD * max(best.evidence, others[worse].evidence, CHANCE_NEPERS):
        return ADVICE[better].replace(" and this position wrong", "")
    return "" if best.evidence > LEAD * others[better].evidence else ADVICE[""]


def _to_other_summits(
    found: list[tuple[float, Fit]], deviations: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Changes of the point (draw, axis) and of the path (draw, window, 3) that take each draw from
    the best summit to any, in proportion to its height. `deviations` (axis) tell them apart."""
    heights = np.array([height for height, _ in found])
    points, paths = np.array([x.point for _, x in found]), np.array([x.path for _, x in found])
    same = (abs(points - points[:, None]) <= 2 * deviations)[..., 2:].all(-1)
    heights[np.triu(same, 1).any(0)] = -np.inf
    chosen = rng.choice(len(found), DRAWS, p=softmax(heights))
    return (points - points[0])[chosen], (paths - paths[0])[chosen]


def _with_rivals(
    fit: Fit,
    shifts: np.ndarray,
    scatter: np.ndarray,
    smoothed: Smoothed,
    lattice: Lattice,
    cells: Cells,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Draws (draw, window, 3), and the share (window) that lies on the track's own peak.

    The lattice says how likely each peak is, and where the rivals are. The track's own peak may be
    far narrower than a cell, so its draws come from the fit.
    """
    paths, on_track = fit.path + scatter, np.empty(len(fit.path))
    for window, place in enumerate(smoothed.places):
        total = place.cumsum(dtype=float)
        nodes = total.searchsorted(total[-1] * (np.arange(DRAWS) + rng.random()) / DRAWS)
        indices = zip(np.unravel_index(nodes, place.shape), lattice.edges_m, strict=True)
        drawn = np.transpose([rng.uniform(edges[i], edges[i + 1]) for i, edges in indices])
        apart = cells.place(drawn) - cells.place(fit.path[None, window, ::2])
        rival = (abs(apart) > PEAK_CELLS).any(1)
        paths[rival, window, ::2], on_track[window] = drawn[rival], 1 - rival.mean()
    paths += shifts
    return paths, on_track


def _summary(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    (low, median, high), (low_name, high_name) = interval(draws), interval_names(name)
    return {name: median, low_name: low, high_name: high}


def _shares(draws_m: np.ndarray, nodes_m: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The chance (window, node) that a source is there, and nearest to that node."""
    nearest = ((nodes_m[1:] + nodes_m[:-1]) / 2).searchsorted(draws_m.T)
    counts = np.array([np.bincount(row, minlength=len(nodes_m)) for row in nearest], np.float32)
    return counts * (present[:, None] / len(draws_m)).astype(np.float32)


def _notes(
    unknowns: Unknowns,
    columns: dict[str, np.ndarray],
    points: np.ndarray,
    explained: float,
    max_speed_m_s: float,
) -> list[str]:
    if not (heard := columns["present"].sum()):
        return ["no source was found in any window"]
    notes = []
    if explained < GOOD_FIT:
        notes.append(
            f"the track explains only {explained:.0%} of the tones' energy; the ocean or the array "
            "differs from the model, or some tones belong to another source"
        )
    if count := np.sum(columns["outside_probability"] > 0.5):
        notes.append(f"the source is beyond the search in {count} windows; widen the search")
    if np.sum(abs(columns["range_rate_m_s"]) > 0.97 * max_speed_m_s) > 0.1 * heard:
        notes.append(
            f"the track presses on the top speed of {max_speed_m_s:g} m/s; raise --max-speed"
        )
    pressed = crowded_ends(points, unknowns.bounds)
    return notes + [
        f"the fit presses on {name}={low:g}:{high:g}; the truth may lie beyond it"
        for name, (low, high), crowded in [
            *zip(unknowns.names, unknowns.bounds.T, pressed, strict=True)
        ][2:]
        if crowded
    ]
