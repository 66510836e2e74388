"""Stretches of background that stand far over both of their sides, such as a school or a wreck.

They outlast the window, so the level follows them and no echo is reported.
"""

import numpy as np

STRETCH = np.dtype(
    [(name, np.int64) for name in ("ping", "beam", "start", "stop")]
    + [("level", np.float64), ("excess", np.float64)]
)
"""Its first value and the one after its last, its mean level, and that over its higher side."""

_PROMINENCE = 10**0.8  # Enough for one of 10 dB, whose level is fitted with an error.
_EDGE = 10**0.5


def find_stretches(level: np.ndarray, window: int) -> np.ndarray:
    """The stretches in `level` (ping, value), in which NaN is missing.

    A side's level is the lowest that it reaches. A ping's start is too uncertain to be a side. A
    stretch that begins in the last `window` values needs none after it.
    """
    sides = level.copy()
    sides[:, : window // 4] = np.nan
    before = np.fmin.accumulate(sides, axis=1)
    after = np.fmin.accumulate(sides[:, ::-1], axis=1)[:, ::-1]
    after[:, -window:] = np.fmin(after[:, -window:], sides[:, -window:][:, :1])
    excess, found = level / np.maximum(before, after), []
    for ping in np.flatnonzero((excess > _PROMINENCE).any(axis=1)):
        present = np.flatnonzero(excess[ping] > 0)
        ends = np.flatnonzero(np.diff(excess[ping, present] > _EDGE, prepend=False, append=False))
        for first, last in ends.reshape(-1, 2):
            inside = present[first:last]
            if 8 * len(inside) >= window and excess[ping, inside].max() > _PROMINENCE:
                means = level[ping, inside].mean(), excess[ping, inside].mean()
                found.append((ping, 0, inside[0], inside[-1] + 1, *means))
    return np.array(found, STRETCH)
