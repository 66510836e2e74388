"""The bias that keeps the Page statistic near zero in noise, from a design SNR."""

from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError

NOISE_MEAN = 2.0
"""The mean of normalized power in noise, which is also its degrees of freedom ν."""

BiasRule = Literal["optimal", "dyson"] | float
"""The asymptotically optimal bias (12), Dyson's (13), or a number to use as it is."""


def noncentrality(snr_db: ArrayLike) -> np.ndarray:
    """δ of the normalized power of an echo: twice its SNR (9)."""
    return 2 * 10 ** (np.asarray(snr_db, dtype=float) / 10)


@overload
def page_bias(design_snr_db: float, rule: BiasRule = "optimal") -> float: ...
@overload
def page_bias(design_snr_db: np.ndarray, rule: BiasRule = "optimal") -> np.ndarray: ...
def page_bias(design_snr_db: float | np.ndarray, rule: BiasRule = "optimal") -> float | np.ndarray:
    """ν(1 + ν/δ) ln(1 + δ/ν) if "optimal" (12), or ν + δ/2 if "dyson" (13), for each design SNR."""
    snr = noncentrality(design_snr_db) / NOISE_MEAN
    if rule == "optimal":
        bias = NOISE_MEAN * (1 + 1 / snr) * np.log1p(snr)
    elif rule == "dyson":
        bias = NOISE_MEAN + snr
    elif isinstance(rule, str) or not NOISE_MEAN < rule < np.inf:
        raise InputError(
            f"the bias must be 'optimal', 'dyson' or a number above {NOISE_MEAN:g}, "
            f"the mean of normalized noise (got {rule!r})"
        )
    else:
        bias = np.full_like(snr, rule)
    return bias if bias.ndim else float(bias)
