"""Contacts: the echoes of one target, in neighbouring beams and any Doppler channel, as one."""

import numpy as np

from pingfield.runtime.jit import inner, kernel


def contacts(echoes: np.ndarray, bearings_deg: np.ndarray | None, slip: float = 0.0) -> np.ndarray:
    """The strongest of each group of `echoes` that meet in time, in order of ping and time.

    Beams without bearings have no neighbours. `slip` is the delay in cells from one Doppler
    channel to the next.
    """
    aligned = echoes["start"] - slip * echoes["channel"]
    order = np.lexsort((aligned, echoes["ping"]))
    echoes, starts = echoes[order], aligned[order]
    stops = starts + echoes["stop"] - echoes["start"] + 1
    if bearings_deg is None:
        near = np.eye(echoes["beam"].max(initial=0) + 1, dtype=bool)
    else:
        near = _neighbours(bearings_deg)
    groups, lanes = np.arange(len(echoes)), [echoes[name].copy() for name in ("beam", "channel")]
    if np.any(lanes):
        _join(echoes["ping"].copy(), *lanes, starts, stops, near, groups)
    by_strength = np.argsort(-echoes["power"], kind="stable")
    strongest = echoes[by_strength[np.unique(groups[by_strength], return_index=True)[1]]]
    return strongest[np.lexsort((strongest["beam"], strongest["peak_at"], strongest["ping"]))]


def _neighbours(bearings_deg: np.ndarray) -> np.ndarray:
    """Whether two beams are the same or adjacent, across north too."""
    apart = abs((bearings_deg[:, None] - bearings_deg + 180) % 360 - 180)
    nearest = np.where(apart > 0, apart, 360).min(axis=1)
    return apart <= 1.5 * np.maximum.outer(nearest, nearest)


@kernel
def _join(
    pings: np.ndarray,
    beams: np.ndarray,
    channels: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    near: np.ndarray,
    parents: np.ndarray,
) -> None:
    """Give each group's echoes one parent, by union–find. They come in order of ping and start."""
    for one in range(len(pings)):
        for other in range(one + 1, len(pings)):
            if pings[other] != pings[one] or starts[other] > stops[one]:
                break
            same_lane = beams[one] == beams[other] and channels[one] == channels[other]
            if near[beams[one], beams[other]] and not same_lane:
                parents[_root(parents, other)] = _root(parents, one)
    for one in range(len(pings)):
        parents[one] = _root(parents, one)


@inner
def _root(parents: np.ndarray, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at
