"""From windows to a track: search the oceans, fit the best to the whole recording, and report."""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.special import expit

from pingfield.inference.checks.controls import best_reading
from pingfield.inference.model.gains import with_gain_errors
from pingfield.inference.model.joint import Fit, Joint
from pingfield.inference.model.mismatch import track_mismatch
from pingfield.inference.model.windows import Windows, spans
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.sampling.track_posterior import draw_tracks
from pingfield.inference.search.drifts import with_drifts
from pingfield.inference.search.grids import Cells
from pingfield.inference.search.lattice import Lattice
from pingfield.inference.search.ridge import highest_on_ridge
from pingfield.inference.search.tracks import TrackSearch
from pingfield.inference.tracking.doppler import listen
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.tracking.report import Draws, report
from pingfield.inference.tracking.spectra import Sound
from pingfield.runtime.progress import Progress

# The oceans are searched on the loudest stretch of this many windows.
SEARCHED_WINDOWS = 60
DRAWS = 400
# Choosing the ocean can gain this much log evidence from noise alone.
CHANCE_NEPERS = 10
# The track's own peak reaches this many cells in range and in depth.
PEAK_CELLS = 2.5, 1.0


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
    speed_m_s = plan.max_speed_m_s
    search = TrackSearch(model, _loudest(windows), speed_m_s, rng)
    fit = search.find(progress=lambda done: progress(0.5 * done)).best()
    model, cells = search.model, search.cells
    model.recentre(fit.typical)

    # A first pass over the whole recording settles the ocean, the phones and the source's level.
    lattice = Lattice(model, cells, (2, 2), windows.length_s, speed_m_s)
    smoothed = lattice.smooth(lattice.surfaces(windows, fit.point))
    joint = Joint(model, windows, smoothed.present, windows.replica_error, speed_m_s)
    _, fit = joint.climb(replace(fit, path=smoothed.path), 3)
    if track_mismatch(joint, fit).misfit:
        coarse = Lattice(model, cells, (1, 1), windows.length_s, speed_m_s)
        joint, fit = with_drifts(joint, fit, coarse)
    fit = with_gain_errors(joint, fit)
    missed = track_mismatch(joint, fit)
    # At one tone, free gains can make any place match.
    doubtful = windows.modal_noise or (len(windows.tones) == 1 and len(fit.gain_errors) > 0)
    reading = best_reading(search, doubtful, missed)
    # The controls are steady, so their chance matches say nothing against a good fit with drifts.
    if reading == "none" and joint.drifts and not (doubtful or missed.misfit):
        reading = "given"
    windows = windows.expecting(joint.matched(fit), joint.present)
    progress(0.8)

    # A second, in the fitted ocean, gives the track and the chance of other places.
    del smoothed  # It is large, as are the surfaces.
    if joint.drifts:
        each = enumerate(joint.points(fit))
        surfaces = np.vstack([lattice.surfaces(windows[n : n + 1], x, fit.gains) for n, x in each])
    else:
        surfaces = lattice.surfaces(windows, fit.point, fit.gains)
    alone, smoothed = lattice.best_nodes(surfaces), lattice.smooth(surfaces)
    places = lattice.draw(surfaces, DRAWS, rng)
    del surfaces
    present = smoothed.present * expit(smoothed.evidence - CHANCE_NEPERS) * windows.counts.any(1)
    joint = replace(joint, windows=windows, present=smoothed.present)
    _, fit = joint.settled(replace(fit, path=np.c_[smoothed.path, fit.path[:, 3:]]))
    fit = highest_on_ridge(joint, fit, rng)
    points, paths, on_track = _draws(joint, fit, places, cells, rng)
    on_track *= expit(smoothed.evidence - search.wrong_nepers)
    if not (joint.drifts or len(fit.gain_errors)):  # The search's tracks had neither.
        on_track *= expit(search.lead_nepers * len(windows) / len(search.windows))
    drifts = {model.unknowns.names[axis]: joint.points(fit)[:, axis] for axis in joint.drifts}
    missed = track_mismatch(joint, fit)
    posterior = Draws(points, paths, on_track, present, missed, fit.gains, drifts)
    progress(1)
    result = report(posterior, plan, model, windows.length_s, reading).assign(
        p_value=("time_s", np.exp(-smoothed.support.clip(0))),
        alone_range_m=("time_s", alone[:, 0]),
        alone_depth_m=("time_s", alone[:, 1]),
    )
    result = result.assign_coords(time_s=windows.time_s, frequency_hz=model.frequencies_hz)
    return result.assign_attrs(window_s=windows.length_s)


def _loudest(windows: Windows) -> Windows:
    loudness = np.log1p(windows.excess.clip(0)).sum(1) + (windows.snapshots[:, 0] > 0)
    first = np.convolve(loudness, np.ones(min(SEARCHED_WINDOWS, len(windows))), "valid").argmax()
    return windows[first : first + SEARCHED_WINDOWS]


def _draws(
    joint: Joint,
    fit: Fit,
    places: np.ndarray,
    cells: Cells,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points (draw, axis) and paths (draw, window, 3), and the share (window) of them that lies on
    the track's own peak.

    That peak may be far narrower than a cell, so its draws come from around the `fit`. The
    lattice's `places` (draw, window, 2) say how likely the peak is, and where the rivals are.
    """
    oceans, paths = draw_tracks(joint, fit, DRAWS, rng)
    points = np.c_[np.tile(fit.point[:2], (DRAWS, 1)), oceans]
    points[:, list(joint.drifts)] += paths[..., 3:].mean(1)
    paths = paths[..., :3]

    drawn = cells.place(places.reshape(-1, 2)).reshape(places.shape)
    rival = (abs(drawn - cells.place(fit.path[:, [0, 2]])) > PEAK_CELLS).any(-1)
    paths[rival, ::2] += (places - fit.path[:, [0, 2]])[rival]
    bounds = joint.model.unknowns.bounds
    return points.clip(*bounds), paths.clip(*joint.bounds[:, :3]), 1 - rival.mean(0)
