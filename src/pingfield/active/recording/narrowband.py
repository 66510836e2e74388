"""Cells that fill only a part of the pulse's band, and so are correlated where no whitener knows.

A change of gain or noise within a pulse length reaches only the part of a sweep that comes after
it. The same holds for a weak ping of another sonar. An echo fills the whole band.
"""

import numpy as np

_BLOCK, _BLOCKS = 8, 5  # The correlation is that of so many blocks of cells.
_CLIPPED = 8.0  # No x counts for more in it.
_CHANCE = 0.11  # Of |ρ|², which so few white cells seldom exceed.
_SLOPE, _HIGHEST = 8.0, 4.0  # Of the margin, against |ρ|².
_CERTAIN = 40.0  # An x that no sum of weaker cells explains.


def lower(x: np.ndarray, cells: np.ndarray, coverage: np.ndarray) -> None:
    """Lower normalized power x (ping, cell) where neighbouring complex `cells` are correlated.

    Sums of their powers scatter more. Where the `coverage` is low, x is lowered enough already.
    """
    present = x > 0
    power = np.fmin(x, _CLIPPED) * present
    limited = cells * np.sqrt(power / np.where(present, cells.real**2 + cells.imag**2, 1))
    starts, half = np.arange(0, cells.shape[1] - 1, _BLOCK), _BLOCKS // 2 + 1
    terms = limited[:, 1:] * limited[:, :-1].conj(), power
    sums = np.array([np.add.reduceat(each, starts, axis=1) for each in terms])
    sums = np.cumsum(np.pad(sums, ((0, 0), (0, 0), (half, half))), axis=2)
    lagged, total = sums[..., _BLOCKS:] - sums[..., :-_BLOCKS]
    squared = abs(lagged) ** 2 / total.real.clip(1) ** 2
    margin = (1 + _SLOPE * (squared - _CHANCE)).clip(1, _HIGHEST).repeat(_BLOCK, axis=1)
    np.divide(x, np.fmax(margin[:, : x.shape[1]] * coverage**2, 1), out=x, where=x < _CERTAIN)
