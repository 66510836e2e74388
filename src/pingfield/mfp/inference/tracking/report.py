"""What `track` reports of its draws: intervals, surfaces, and what to beware of."""

from typing import Any

import numpy as np
import xarray as xr

from pingfield.mfp.inference.localization import interval_names
from pingfield.mfp.inference.peaks import crowded_ends, interval
from pingfield.mfp.inference.plan import SearchPlan
from pingfield.mfp.inference.tracking.oceans import GOOD_FIT
from pingfield.mfp.inference.unknowns import Unknowns

MAX_NODES = 1000


def positions(
    plan: SearchPlan,
    unknowns: Unknowns,
    paths: np.ndarray,
    on_track: np.ndarray,
    present: np.ndarray,
) -> xr.Dataset:
    """From draws of `paths` (draw, window, 3). A window has a position only if a source is more
    likely `present` than not."""
    places_m, shown = paths[..., ::2], np.where(present > 0.5, 1, np.nan)
    outside = shown * (places_m != places_m.clip(*unknowns.cores[:, :2])).any(-1).mean(0)
    columns = {
        key: shown * values
        for axis, name in ((0, "range_m"), (2, "depth_m"), (1, "range_rate_m_s"))
        for key, values in _summary(name, paths[..., axis]).items()
    }
    columns |= {
        "probability": shown * on_track,
        "outside_probability": outside,
        "on_edge": (outside > 0.1).astype(np.int8),
    }
    result = xr.Dataset({name: ("time_s", values) for name, values in columns.items()})
    for name, nodes_m, draws_m in zip(
        ("range", "depth"), plan.grid_m(unknowns), places_m.T, strict=True
    ):
        grid = f"grid_{name}_m"
        result[grid] = nodes_m = nodes_m[:: -(-len(nodes_m) // MAX_NODES)]
        result[f"{name}_posterior"] = ("time_s", grid), _shares(draws_m, nodes_m, present)
    return result


def ocean(unknowns: Unknowns, points: np.ndarray) -> dict[str, Any]:
    """Each uncertain value, with its interval and its draws."""
    variables: dict[str, Any] = {}
    for name, values in zip(unknowns.names[2:], points.T[2:], strict=True):
        variables |= {**_summary(name, values), f"draw_{name}": ("draw", values)}
    return variables


def notes(
    result: xr.Dataset, unknowns: Unknowns, points: np.ndarray, max_speed_m_s: float
) -> list[str]:
    """Of a track that is believed."""
    if not (heard := int(result.present.sum())):
        return ["no source was found in any window"]
    lines = []
    if (explained := float(result.explained_share)) < GOOD_FIT:
        lines.append(
            f"the track explains only {explained:.0%} of the tones' energy; the ocean or the array "
            "differs from the model, or some tones belong to another source"
        )
    if result.p_value[result.present == 1].median() > 0.05:
        lines.append(
            "the source is so weak that the track may be on a wrong peak, and its intervals too "
            "narrow; try more tones, a longer --window or a lower --max-speed"
        )
    if count := int((result.outside_probability > 0.5).sum()):
        lines.append(f"the source is beyond the search in {count} windows; widen the search")
    if (abs(result.range_rate_m_s) > 0.95 * max_speed_m_s).sum() > 0.1 * heard:
        lines.append(
            f"the track presses on the top speed of {max_speed_m_s:g} m/s; raise --max-speed"
        )
    ends = zip(
        unknowns.names, unknowns.bounds.T, crowded_ends(points, unknowns.bounds), strict=True
    )
    return lines + [
        f"the fit presses on {name}={low:g}:{high:g}; the truth may lie beyond it"
        for name, (low, high), crowded in list(ends)[2:]
        if crowded
    ]


def _summary(name: str, draws: np.ndarray) -> dict[str, np.ndarray]:
    (low, median, high), (low_name, high_name) = interval(draws), interval_names(name)
    return {name: median, low_name: low, high_name: high}


def _shares(draws_m: np.ndarray, nodes_m: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The chance (window, node) that a source is there, and nearest to that node."""
    nearest = ((nodes_m[1:] + nodes_m[:-1]) / 2).searchsorted(draws_m)
    counts = np.array([np.bincount(row, minlength=len(nodes_m)) for row in nearest], np.float32)
    return counts * (present[:, None] / draws_m.shape[1]).astype(np.float32)
