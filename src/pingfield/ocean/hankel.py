"""The Hankel function, which gives each term of the field its dependence on range."""

import numpy as np

from pingfield.ocean.profile import Complexes, Floats

_FAR = 10.0  # From this |kr| on, the series below is good to 3e-8.
_ORDERS = np.arange(10)
_SERIES = np.cumprod([1, *(1j * (2 * n - 1) ** 2 / (8 * n) for n in _ORDERS[1:])])


def outgoing(k: Complexes, ranges_m: Floats) -> Complexes:
    """−iπ H₀⁽²⁾(kr) (ranges, terms), for `ranges_m` (ranges, 1).

    The asymptotic series in 1/(kr) is a matrix product, many times quicker than SciPy's function.
    """
    by_term = np.vander(1 / k, len(_SERIES), increasing=True) * np.sqrt(-2j * np.pi / k)[:, None]
    values = ranges_m ** (-0.5 - _ORDERS) @ (by_term * _SERIES).T
    values *= np.exp(ranges_m * (-1j * k))
    rows, terms = np.nonzero(ranges_m * abs(k) < _FAR)
    if len(rows):
        from scipy.special import hankel2

        values[rows, terms] = -1j * np.pi * hankel2(0, ranges_m[rows, 0] * k[terms])
    return values
