"""The profile likelihood of the seabed's slope along a track.

A slope scales range and depth as a mirage does. The ridge on which they make up for each other is
long and curved, and it has a local maximum wherever a steep mode slips by a cycle.
"""

import numpy as np

from pingfield.inference.model.joint import Fit, Joint, System
from pingfield.inference.priors import SLOPE
from pingfield.inference.unknowns import RANGE

# Each step changes the water's depth at the source by this share. On each side the profile ends
# after so many steps, or when it has fallen this far.
STEP_RISE, MOST_STEPS, FALL_NEPERS = 0.02, 16, 20


def slope_profile(joint: Joint, fit: Fit) -> list[tuple[float, Fit]]:
    """The heights and fits at this slope and at others, each climbed from its neighbour."""
    unknowns, found = joint.model.unknowns, [(joint.height(fit), fit)]
    if SLOPE not in unknowns.names:
        return found
    axis, depth_m = unknowns.names.index(SLOPE), unknowns.source_water_m(fit.typical)
    (low, high), step = unknowns.bounds[:, axis], STEP_RISE * depth_m / fit.typical[RANGE]
    for step_deg in np.degrees([-step, step]):
        height, fit = found[0]
        for _ in range(MOST_STEPS):
            fallen = height < max(each for each, _ in found) - FALL_NEPERS
            if fallen or not low < fit.point[axis] + step_deg < high:
                break
            system = System(joint, fit, joint.derivatives(fit))
            along = np.linalg.inv(system.curvature + joint.pull(fit)[1])[axis - 2]
            along *= step_deg / along[axis - 2]
            height, fit = joint.climb(joint.moved(fit, -system.follows @ along, along), 4, axis)
            found.append((height, fit))
    return found
