"""The phones' gain errors along a track, and the misfit that no gains can mend."""

from dataclasses import replace
from itertools import product

import numpy as np

from pingfield.inference.model.joint import Derivatives, Fit, Joint, System

# The deviations tried for the phones' gains, in nepers, and for their phases, in radians.
GAIN_DEVIATIONS = np.r_[0.005, 0.01, np.geomspace(0.02, 0.9, 12)]
# The phones are taken to be alike unless gain errors gain this much log evidence.
UNEQUAL_NEPERS = 3
# A track is in doubt if it explains less of the tones' energy than the first share, or surely
# misses the second.
GOOD_FIT, SUSPECT_MISFIT = 0.9, 0.02


def with_gain_errors(joint: Joint, fit: Fit) -> Fit:
    """The same fit, with the phones' gains and phases set free as far as the data call for it.

    A phone's gain error is the same in every window and at every tone. It does not average out as
    noise does, so it has to be one more unknown. The priors' sizes are those of the greatest
    evidence.
    """
    free = _freed(joint, fit, np.inf)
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


def misfit(joint: Joint, fit: Fit) -> float:
    """The share of the signal that would surely be gained if each tone had its own gain and phase
    at each phone. Noise averages out of this, and a wrong ocean does not."""
    free = _freed(joint, fit, GAIN_DEVIATIONS[-1])
    system = System(joint, free, found := joint.derivatives(free))
    seen, expected = tone_pulls(system, found, joint.pull(free)[1], 1, centred=False)
    tones = len(joint.windows.tones)
    sure = seen - expected - 5 * np.sqrt(2 * expected / tones)
    return max(sure, 0) * tones / 2 / (joint.heard + 1)


def doubtful(joint: Joint, fit: Fit) -> bool:
    """Whether the `fit` leaves more than noise."""
    return joint.explained(fit) < GOOD_FIT or misfit(joint, fit) > SUSPECT_MISFIT


def _freed(joint: Joint, fit: Fit, size: float) -> Fit:
    phones = len(joint.model.unknowns.phones.depth_m)
    gain_errors = fit.gain_errors if len(fit.gain_errors) else np.zeros(2 * phones)
    return replace(fit, gain_errors=gain_errors, gain_deviations=np.full(len(gain_errors), size))


def tone_pulls(
    system: System, found: Derivatives, stiffness: np.ndarray, stretches: int, centred: bool
) -> tuple[float, float]:
    """How hard the tones pull on the shared values in some `stretches` of time, as a sum of squares
    in deviations, and how hard noise would. If `centred`, their common pull is left out."""
    own, shared = np.split(found.slopes, [system.step.shape[1]], -1)
    each = shared - own @ system.follows
    pulls = np.concatenate([part.sum(0) for part in np.array_split(each, stretches)])
    pulls -= centred * pulls.mean(0)
    covariance = np.linalg.inv(system.curvature + stiffness)
    expected = np.trace(covariance @ system.curvature) * (1 - centred / len(pulls))
    return float(np.vdot(pulls @ covariance, pulls)), max(float(expected), 0)
