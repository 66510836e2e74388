"""What `track` reports of its draws: the positions that it can stand behind, and why not others."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from pingfield.errors import option
from pingfield.inference.checks.withholding import Findings, Reading, objection, prior_notes
from pingfield.inference.localization import interval_names
from pingfield.inference.model.mismatch import Mismatch
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.sampling.peaks import interval
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.unknowns import KNOWN_M, Unknowns

MAX_NODES = 1000
# A window is given a position if a source sounds in it with at least this chance, and is on the
# track's own peak with at least this. Less can let a weak track run through a silence.
SURELY_PRESENT, SURELY_ON_TRACK = 0.995, 0.9


@dataclass(frozen=True)
class Draws:
    """Draws of `points` (draw, axis) and `paths` (draw, window, 3). For each window, the share that
    is `on_track`, and the chance that a source is `present`. The track's `mismatch`, the phones'
    complex `gains`, and the values (window) of any unknowns that `drift`."""

    points: np.ndarray
    paths: np.ndarray
    on_track: np.ndarray
    present: np.ndarray
    mismatch: Mismatch
    gains: np.ndarray
    drift: dict[str, np.ndarray]


def report(
    found: Draws, plan: TrackPlan, model: ForwardModel, window_s: float, reading: Reading
) -> xr.Dataset:
    """A check that fails withholds every position. The ocean is withheld if they all are."""
    unknowns = model.unknowns
    present, places_m = found.present > 0.5, found.paths[..., ::2]
    reading = "given" if reading == "none" and not present.any() else reading
    given = (found.present > SURELY_PRESENT) & (found.on_track > SURELY_ON_TRACK)
    jumping = jumping_windows(
        np.median(found.paths[..., 0], 0), given, window_s, plan.max_speed_m_s
    )
    given &= ~jumping
    speeds = abs(np.median(found.paths[..., 1], 0)[given]) / plan.max_speed_m_s
    against = objection(
        Findings(model, found.points, reading, misfit=found.mismatch.misfit, speed_shares=speeds)
    )
    given &= not against
    shown = np.where(given, 1, np.nan)
    outside = shown * (places_m != places_m.clip(plan.limits_m[0], plan.limits_m[1] + KNOWN_M)).any(
        -1
    ).mean(0)
    columns = {
        key: shown * values
        for axis, name in ((0, "range_m"), (2, "depth_m"), (1, "range_rate_m_s"))
        for key, values in _summary(name, found.paths[..., axis]).items()
    }
    columns |= {f"drifting_{name}": values for name, values in found.drift.items()}
    columns |= {
        "probability": np.where(present & (not against), found.on_track, np.nan),
        "outside_probability": outside,
        "on_edge": (outside > 0.1).astype(np.int8),
        "source_probability": found.present,
        "present": present.astype(np.int8),
    }
    result = xr.Dataset({name: ("time_s", values) for name, values in columns.items()})
    for name, nodes_m, draws_m in zip(
        ("range", "depth"),
        plan.grid_m(unknowns, np.median(found.points, 0)),
        places_m.T,
        strict=True,
    ):
        grid = f"grid_{name}_m"
        result[grid] = nodes_m = nodes_m[:: -(-len(nodes_m) // MAX_NODES)]
        shares = _shares(draws_m, nodes_m, found.present * (not against))
        result[f"{name}_posterior"] = ("time_s", grid), shares
    points = found.points if given.any() else np.nan * found.points
    for name, values in zip(unknowns.names[2:], points.T[2:], strict=True):
        result = result.assign({**_summary(name, values), f"draw_{name}": ("draw", values)})
    notes = [f"no position is given; {against}"] if against else _withheld(found, given, jumping)
    if given.any():
        notes += _cautions(found, unknowns, outside)
    if given.any() or reading == "none":
        notes += prior_notes(unknowns, found.points)
    result = result.assign(fits=np.int8(given.any()), explained_share=1 - found.mismatch.least)
    return result.assign_attrs(notes="\n".join(notes))


def jumping_windows(
    ranges_m: np.ndarray, given: np.ndarray, window_s: float, speed_m_s: float
) -> np.ndarray:
    """The windows `given` that a jump sets apart from most of the others. Only a source that has
    been silent for a minute may come back elsewhere."""
    windows, jumping = np.flatnonzero(given), np.zeros(len(given), bool)
    for run in np.split(windows, 1 + np.flatnonzero(np.diff(windows) * window_s > 60 + window_s)):
        jumps = abs(np.diff(ranges_m[run])) > 1.5 * speed_m_s * window_s * np.diff(run)
        for piece in np.split(run, 1 + np.flatnonzero(jumps)):
            jumping[piece] = len(piece) < 2 / 3 * len(run)
    return jumping


def _withheld(found: Draws, given: np.ndarray, jumping: np.ndarray) -> list[str]:
    if not (present := found.present > 0.5).any():
        return ["no source was found in any window"]
    unsure = present & (found.present <= SURELY_PRESENT)
    reasons = {
        "the source is too weak to be sure that it sounds": unsure,
        "the source is too weak to rule out other places": present & ~unsure & ~given & ~jumping,
        "the track jumps further than the source could go": jumping,
    }
    return [
        f"no position is given in {where.sum()} of {len(where)} windows, where {reason}; "
        f"try more tones, a longer {option('window_s')} or a lower {option('max_speed_m_s')}"
        for reason, where in reasons.items()
        if where.any()
    ]


def _cautions(found: Draws, unknowns: Unknowns, outside: np.ndarray) -> list[str]:
    lines = []
    gain_db, phase_deg = np.std(20 * np.log10(abs(found.gains))), np.angle(found.gains, True).std()
    if gain_db > 1 or phase_deg > 7:
        lines.append(
            f"the phones seem to differ by {gain_db:.1f} dB in gain and {phase_deg:.0f}° in phase; "
            "the track allows for that"
        )
    lines += [
        f"{name} drifts from {values.min():.1f} to {values.max():.1f}; the track allows for that"
        for name, values in found.drift.items()
        if np.ptp(values) > 1
    ]
    if found.mismatch.misfit:
        lines.append(
            f"the track misses {found.mismatch.share:.0%} of the tones' energy; the ocean or the "
            "array differs from the model, or some tones belong to another source"
        )
    if count := int((outside > 0.5).sum()):
        lines.append(f"the source is beyond the search in {count} windows; widen the search")
    return lines


def _summary(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    (low, median, high), (low_name, high_name) = interval(draws), interval_names(name)
    return {name: median, low_name: low, high_name: high}


def _shares(draws_m: np.ndarray, nodes_m: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The chance (window, node) that a source is there, and nearest to that node."""
    nearest = ((nodes_m[1:] + nodes_m[:-1]) / 2).searchsorted(draws_m)
    counts = np.array([np.bincount(row, minlength=len(nodes_m)) for row in nearest], np.float32)
    return counts * (present[:, None] / draws_m.shape[1]).astype(np.float32)
