"""Basin hopping along the ridge on which a slope, the ocean and a track's ranges trade off.

The ridge has a local maximum wherever a weak, steep mode slips by a cycle. Those are too close for
the lattice to tell apart, and too many for one climb to pass.
"""

import numpy as np

from pingfield.inference.model.joint import Fit, Joint, System
from pingfield.inference.search.hopping import PATIENCE

# Each round has this many hops, drawn from the posterior with the likelihood to this power.
HOPS, POWER = 8, 0.01


def highest_on_ridge(joint: Joint, fit: Fit, rng: np.random.Generator) -> Fit:
    """The best fit near this one. Over a flat seabed it is the same."""
    if joint.model.unknowns.flat_at(fit.typical):
        return fit
    for _ in range(PATIENCE):
        system, (pull, stiffness) = System(joint, fit, joint.derivatives(fit)), joint.pull(fit)
        root = np.linalg.inv(np.linalg.cholesky(POWER * system.curvature + stiffness))
        hops = (root @ (POWER * system.slope + pull) + rng.normal(size=(HOPS, len(root)))) @ root
        starts = (joint.moved(fit, -system.follows @ hop, hop) for hop in hops)
        height, best = max((joint.climb(start, 4) for start in starts), key=lambda x: x[0])
        if height < joint.height(fit) + 1:
            break
        fit = best
    return fit
