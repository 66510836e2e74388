"""Which rows of a cast describe the water: not those from the air, the soak or the way back up."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pingfield.errors import InputError

AWASH_M = 0.5
"""Above this depth a sensor may be in the air."""
HEAVE_M = 2.0
"""An instrument that rises further than this is being hauled up."""
SOAK_M = 20.0
"""The deepest that an instrument is left to settle."""
JUMP_M_S = 10.0
"""More than the speed changes and changes back within `_NEAR_M`."""
_NEAR_M = 5.0
_LEAP_M = 1.1  # Rows that are averaged by the metre count as next to each other.
_NEIGHBOURS = 4


def in_water(depths_m: np.ndarray, speeds_m_s: np.ndarray) -> np.ndarray:
    """Not above the surface, nor just under it with a speed far from that of the water below."""
    below = (depths_m >= AWASH_M) & (depths_m < AWASH_M + HEAVE_M)
    wet = depths_m >= 0
    if below.any():
        wet &= (depths_m >= AWASH_M) | (abs(speeds_m_s - np.median(speeds_m_s[below])) < JUMP_M_S)
    return wet


def steady(depths_m: np.ndarray) -> np.ndarray:
    """Not a lone depth that leaps away and back, which would pass for the deepest point."""
    kept, steps = np.ones(len(depths_m), bool), np.diff(depths_m)
    if len(steps):
        leaps = abs(steps) > max(_NEAR_M, 20 * np.median(abs(steps)))
        kept[1:-1] = ~(leaps[1:] & leaps[:-1] & (steps[1:] * steps[:-1] < 0))
    return kept


def seems_logged(depths_m: np.ndarray) -> bool:
    """Whether rows follow an instrument's path, rather than being a list in some other order."""
    steps, span = np.diff(depths_m), np.ptp(depths_m)
    if len(restarts := np.flatnonzero(steps < -span / 2)):  # No winch does that, but two casts do.
        rows = np.diff([-1, *restarts, len(steps)])
        return bool(rows.min() >= 3 and np.sum(steps < -span / 10) == len(restarts))
    if np.count_nonzero(steps < 0) == 1:  # One row is out of place.
        return False
    turns = np.count_nonzero(np.diff(np.sign(steps[abs(steps) > span / 10])))
    return not turns or bool(3 * (turns + 1) < len(depths_m))


def downcast(depths_m: np.ndarray) -> np.ndarray:
    """The rows that reach new depths, from the end of the soak to the deepest point.

    Those are the ones that meet undisturbed water. If only the way up was logged, it is used.
    """
    deepest, span = int(depths_m.argmax()), np.ptp(depths_m)
    order = slice(None, None, -1 if np.ptp(depths_m[: deepest + 1]) < span / 2 else 1)
    path = depths_m[order]
    down, up = np.split(path, [len(path) - path[::-1].argmax()])
    reached = np.maximum.accumulate(down)
    far = max(_NEAR_M, span / 4)
    earlier = (reached - down > far) & (reached > min(SOAK_M, 0.75 * down[-1]))
    if earlier.any() or (up - np.minimum.accumulate(up) > far).any():
        raise InputError(
            "it goes down more than once; keep one cast in the file, or add a column named station"
        )
    hauled = np.flatnonzero((reached - down > HEAVE_M) & (down < _NEAR_M))[::-1]
    start = hauled[down[hauled].argmin()] if len(hauled) else 0
    down = down[start:]
    kept = np.zeros(len(path), bool)
    kept[start : start + len(down)] = down == np.maximum.accumulate(down)
    return kept[order]


def check_no_dropout(depths_m: np.ndarray, speeds_m_s: np.ndarray) -> None:
    """The sea may leap one way, at a thermocline. A leap both ways is a sensor's failure."""
    steps = np.diff(speeds_m_s)
    leaps = np.flatnonzero((abs(steps) > JUMP_M_S) & (np.diff(depths_m) < _LEAP_M))
    for turn in np.flatnonzero(np.diff(np.sign(steps[leaps])))[:1]:
        raise InputError(
            f"the speed leaps at {depths_m[leaps[turn] + 1]:.4g} m and back at "
            f"{depths_m[leaps[turn + 1]]:.4g} m, as when a sensor fails. Delete those rows; or, if "
            "they are right, write the profile into the environment"
        )


def unspiked(depths_m: np.ndarray, speeds_m_s: np.ndarray) -> np.ndarray:
    """Rows, in order of depth, near the median of close neighbours. A step is no spike."""
    kept, width = np.ones(len(depths_m), bool), 2 * _NEIGHBOURS + 1
    if len(depths_m) >= width:
        inner = slice(_NEIGHBOURS, -_NEIGHBOURS)
        parts = np.array_split(sliding_window_view(speeds_m_s, width), 16)  # To save memory.
        medians = np.concatenate([np.median(part, axis=1) for part in parts])
        sparse = depths_m[width - 1 :] - depths_m[: 1 - width] > 2 * _NEAR_M
        kept[inner] = sparse | (abs(speeds_m_s[inner] - medians) < JUMP_M_S)
    return kept
