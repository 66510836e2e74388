"""From windows to a track: search the oceans, fit the best to the whole recording, and report."""

import numpy as np
import xarray as xr
from pydantic import Field
from scipy.special import expit, softmax

from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.grids import Cells
from pingfield.mfp.inference.localization import ADVICE
from pingfield.mfp.inference.plan import SearchPlan
from pingfield.mfp.inference.tracking import report
from pingfield.mfp.inference.tracking.doppler import listen
from pingfield.mfp.inference.tracking.joint import Fit, Joint
from pingfield.mfp.inference.tracking.lattice import Lattice, Smoothed
from pingfield.mfp.inference.tracking.oceans import (
    CHANCE_NEPERS,
    GOOD_FIT,
    Candidate,
    OceanSearch,
    settled,
    summits,
)
from pingfield.mfp.inference.tracking.spectra import Sound
from pingfield.mfp.inference.tracking.windows import Windows, spans
from pingfield.progress import Progress

# The oceans are searched on the loudest stretch of this many windows.
SEARCHED_WINDOWS, LOOKS = 60, 8
# This share of a replica's energy is taken to be wrong, even in the best ocean.
REPLICA_ERROR = 0.03
MISREAD = {
    "conjugated": "the data fit only when conjugated, so their time factor is probably exp(−iωt); "
    "run again with --conjugate switched",
    "reversed": "the data fit only with the phones in reverse order; check which end of the array "
    "comes first, and --phone-depths",
}
DRAWS = 400
# The track's own peak reaches this many cells in range and in depth.
PEAK_CELLS = 2.5, 1.0


class TrackPlan(SearchPlan):
    """The extent of a search, what is uncertain, and how fast the source may go."""

    max_speed_m_s: float = Field(10, gt=0, le=50)
    """The top speed that the tracker allows."""


def follow_sound(
    model: ForwardModel,
    sound: Sound,
    plan: TrackPlan,
    rng: np.random.Generator,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """As `follow`, with the frequencies followed and a spectrogram."""
    tones_hz, speed_m_s = model.frequencies_hz, plan.max_speed_m_s
    heard = listen(sound, tones_hz, spans(model), speed_m_s, lambda done: progress(0.2 * done))
    result = follow(model, heard.windows, plan, rng, lambda done: progress(0.2 + 0.8 * done))
    return result.assign(
        heard_hz=(("time_s", "frequency_hz"), heard.frequency_hz),
        band_hz=heard.spectrogram.frequency_hz,
        spectrogram_db=(("time_s", "band_hz"), heard.spectrogram.level_db),
    )


def follow(
    model: ForwardModel,
    windows: Windows,
    plan: TrackPlan,
    rng: np.random.Generator,
    progress: Progress = lambda fraction: None,
) -> xr.Dataset:
    """The dataset that `pingfield.track` documents. The `model` is left as it is."""
    model, cells, max_speed_m_s = model.fork(), Cells.of(model), plan.max_speed_m_s
    search = OceanSearch(model, _loudest(windows), max_speed_m_s, rng)
    best = search.run(LOOKS, lambda done: progress(0.5 * done))
    objection = _objection(search, best, max_speed_m_s, rng)
    lattice, fit = Lattice(model, cells, (2, 2), windows.length_s, max_speed_m_s), best.fit
    for first in True, False:
        smoothed = lattice.smooth(lattice.surfaces(windows, fit.point))
        present = (
            smoothed.present * expit(smoothed.evidence - CHANCE_NEPERS) * windows.counts.any(1)
        )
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
    columns = {
        "source_probability": present,
        "present": (present > 0.5).astype(np.int8),
        "p_value": np.exp(-smoothed.support.clip(0)),
        "alone_range_m": smoothed.alone[:, 0],
        "alone_depth_m": smoothed.alone[:, 1],
    }
    result = report.positions(
        plan, model.unknowns, joint.within(paths), on_track, present * (not objection)
    )
    result = result.assign(
        {name: ("time_s", values) for name, values in columns.items()}
        | report.ocean(model.unknowns, points)
        | {"fits": np.int8(not objection), "explained_share": windows.explained(matched, present)}
    )
    notes = (
        [objection] if objection else report.notes(result, model.unknowns, points, max_speed_m_s)
    )
    result = result.assign_coords(time_s=windows.time_s, frequency_hz=model.frequencies_hz)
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
        for how in MISREAD
    }
    worse, better = sorted(others, key=lambda how: others[how].evidence)
    if others[better].beats(best) and others[better].beats(others[worse]):
        return MISREAD[better]
    return "" if best.beats(others[better]) else ADVICE[""]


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
