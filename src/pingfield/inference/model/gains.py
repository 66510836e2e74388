"""The phones' gain errors along a track."""

from dataclasses import replace
from itertools import product

import numpy as np

from pingfield.inference.model.joint import Fit, Joint, System

# The deviations tried for the phones' gains, in nepers, and for their phases, in radians.
GAIN_DEVIATIONS = np.r_[0.005, 0.01, np.geomspace(0.02, 0.9, 12)]
# The phones are taken to be alike unless gain errors gain this much log evidence.
UNEQUAL_NEPERS = 3


def with_gain_errors(joint: Joint, fit: Fit) -> Fit:
    """The same fit, with the phones' gains and phases set free as far as the data call for it.

    A phone's gain error is the same in every window and at every tone. It does not average out as
    noise does, so it has to be one more unknown. The priors' sizes are those of the greatest
    evidence.
    """
    count = 2 * len(joint.model.unknowns.phones.depth_m)
    gain_errors = fit.gain_errors if len(fit.gain_errors) else np.zeros(count)
    free = Fit(fit.path, fit.point, gain_errors, np.full(count, np.inf))
    system, (pull, stiffness) = System(joint, free, joint.derivatives(free)), joint.pull(free)
    ocean = np.zeros(len(fit.point) - 2)
    slope = system.slope + pull + system.curvature @ np.r_[ocean, free.gain_errors]
    tried, evidence = np.repeat(list(product(GAIN_DEVIATIONS, repeat=2)), len(free.gains), 1), []
    for sizes in tried:
        matrix = system.curvature + stiffness + np.diag(np.r_[ocean, sizes**-2])
        fits = slope @ np.linalg.solve(matrix, slope) - np.linalg.slogdet(matrix).logabsdet
        evidence.append(fits / 2 - np.log(sizes).sum())
    if max(evidence) < evidence[0] + UNEQUAL_NEPERS:
        return Fit(fit.path, fit.point)
    return replace(free, gain_deviations=tried[np.argmax(evidence)])
