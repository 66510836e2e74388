"""The places that sound much the same over other slopes.

In water of one speed, range and depth both scale with the water's depth at the source, and in other
water they scale less. That ridge is too curved to climb along, and too level for a grid to weigh.
"""

from itertools import product

import numpy as np

from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.priors import SLOPE
from pingfield.inference.unknowns import RANGE, Unknowns

# A hop to another slope changes the water's depth at the source by about this share.
RISE = 0.08
# The shares (start, range or depth) of the full scaling that are tried.
SCALINGS = np.array(list(product(np.linspace(0.3, 1.1, 9), (0, 0.7))))


def steeper(unknowns: Unknowns, point: np.ndarray, range_m: float, rise: float) -> np.ndarray:
    """The change (axis) of `point` that deepens the water at `range_m` by the share `rise`."""
    change = np.degrees(rise * unknowns.value("water_depth_m", point) / range_m)
    return change * (np.array(unknowns.names) == SLOPE)


def mirages(likelihood: Likelihood, point: np.ndarray) -> np.ndarray:
    """The best match to `point` over a flat seabed, and over each of a few other slopes."""
    unknowns = likelihood.model.unknowns
    if SLOPE not in unknowns.names:
        return np.empty((0, len(point)))
    each = steeper(unknowns, point, point[RANGE], 1)
    rises = np.r_[-unknowns.value(SLOPE, point) / each.sum(), RISE * np.array([-2, -1, 1, 2])]
    rises = rises.clip(-0.5, 0.5)[:, None, None]
    starts = (point + rises * each).repeat(len(SCALINGS), 1)
    starts[..., :2] *= 1 + SCALINGS * rises / (1 - rises)
    starts = unknowns.clipped(starts)
    heights = likelihood.log_posterior(starts.reshape(-1, len(point))).reshape(len(rises), -1)
    return starts[np.arange(len(rises)), heights.argmax(1)]
