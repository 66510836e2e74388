"""Posterior covariance of a track, with the phones' gain errors."""

from dataclasses import replace
from itertools import product

import numpy as np

from pingfield.inference.model.mixture import Mixture
from pingfield.inference.priors import Prior
from pingfield.inference.sampling.sampler import sample
from pingfield.inference.tracking.joint import FREEDOM, Derivatives, Fit, Joint, System

# Each tone is cut into this many stretches of time, to see how well they agree on the ocean.
STRETCHES = 3
# The deviations tried for the phones' gains, in nepers, and for their phases, in radians.
GAIN_DEVIATIONS = np.r_[0.005, 0.01, np.geomspace(0.02, 0.9, 12)]
# The phones are taken to be alike unless gain errors gain this much log evidence.
UNEQUAL_NEPERS = 3
# Fisher's curvature of Student's changes, over that at their peak.
STUDENT_FIRMNESS = FREEDOM / (FREEDOM + 3)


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
    seen, expected = _pulls(system, found, joint.pull(free)[1], 1, centred=False)
    tones = len(joint.windows.tones)
    sure = seen - expected - 5 * np.sqrt(2 * expected / tones)
    return max(sure, 0) * tones / 2 / (joint.heard + 1)


def _freed(joint: Joint, fit: Fit, size: float) -> Fit:
    gain_errors = (
        fit.gain_errors
        if len(fit.gain_errors)
        else np.zeros(2 * joint.windows.tones[0].basis.shape[1])
    )
    return replace(fit, gain_errors=gain_errors, gain_deviations=np.full(len(gain_errors), size))


class TrackPosterior:
    """The posterior around a `fit` that has been climbed.

    The likelihood is taken as Gaussian, but the ocean keeps its own priors. The width is not taken
    on trust, but scaled by how far the tones disagree, as in a sandwich estimate.
    """

    def __init__(self, joint: Joint, fit: Fit) -> None:
        self._joint, self._fit, found = joint, fit, joint.derivatives(fit)
        found = found.over(spread := _spread(found, joint.present))
        self._system = system = System(joint, fit, found, firmness=STUDENT_FIRMNESS)
        # An error of the replicas does not average out over the windows. So the shared values are
        # never trusted more than the joint allows, and less if the tones disagree on them.
        seen, expected = _pulls(system, found, stiffness := joint.pull(fit)[1], STRETCHES, True)
        self._trust = min(1, spread, (expected + 1e-9) / (seen + 1e-9))
        covariance = np.linalg.inv(self._trust * system.curvature + stiffness)
        self.deviations = np.sqrt(covariance.diagonal())
        """Of the shared values, roughly."""

    def draws(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Changes (draw, axis) of the shared values, the change (draw, window, own) that each makes
        to the path, and the path's own scatter, of that shape."""
        system, changes = self._system, self._changes(self._trust, (16, 32), count, rng)
        return changes, -np.inner(changes, system.follows), system.step + system.scatter(count, rng)

    def along_ridge(self, power: float, count: int, rng: np.random.Generator) -> list[Fit]:
        """Oceans drawn with the likelihood raised to a `power`, and the track moved to suit."""
        changes = self._changes(power, (8,), count, rng)
        changes[:, len(self._fit.point) - 2 :] = 0
        return [self._joint.moved(self._fit, -self._system.follows @ x, x) for x in changes]

    def _changes(
        self, power: float, sweeps: tuple[int, ...], count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The gain errors are Gaussian given the ocean, so only the ocean needs Markov chains."""
        point, (pull, stiffness) = self._fit.point, self._joint.pull(self._fit)
        slope, curvature = power * self._system.slope, power * self._system.curvature
        ocean, gain_errors = slice(len(point) - 2), slice(len(point) - 2, None)
        given = np.linalg.inv((curvature + stiffness)[gain_errors, gain_errors])
        step, follows = given @ (slope + pull)[gain_errors], given @ curvature[gain_errors, ocean]
        slope = slope[ocean] - curvature[ocean, gain_errors] @ step
        curvature = curvature[ocean, ocean] - curvature[ocean, gain_errors] @ follows

        def log_density(changes: np.ndarray) -> np.ndarray:
            prior = _log_prior(self._joint.model.unknowns.priors[2:], point[2:] + changes)
            return changes @ slope - np.vecdot(changes @ curvature, changes) / 2 + prior

        changes = np.zeros((count, 0))
        if len(slope):
            covariance = np.linalg.inv(curvature + stiffness[ocean, ocean])
            guide = Mixture.of(np.ones(1), 0 * slope[None], (covariance + covariance.T)[None] / 2)
            *_, chains = sample(log_density, guide, iter(sweeps), rng)
            changes = rng.choice(chains.draws, count)
        scatter = rng.standard_normal((count, len(step))) @ np.linalg.cholesky(given).T
        return np.c_[changes, step - changes @ follows.T + scatter]


def _log_prior(priors: list[Prior], values: np.ndarray) -> np.ndarray:
    """Of `values` (draw, axis), but for a constant. A tail goes on past the limit at which the
    search stops, so that the track's intervals allow for an ocean beyond it."""
    total = np.zeros(len(values))
    for prior, x in zip(priors, values.T, strict=True):
        allowed = np.isfinite(prior.scale) | ((prior.low <= x) & (x <= prior.high))
        total += np.where(allowed, np.log(prior.shape(x)), -np.inf)
    return total


def _spread(found: Derivatives, present: np.ndarray) -> float:
    """The variance of the tones' slopes in range and depth, over what the curvature implies."""
    tones, implied = found.slopes.shape[1], found.own[:, [0, 2], [0, 2]]
    scale = np.median(implied[present >= present.max() / 2], 0) + implied + 1e-300
    seen = ((found.slopes[..., [0, 2]] ** 2).sum(1) / scale).sum()
    # The fit has taken up to one tone's worth of it. Where there are few slopes, 1 stands in.
    return float((seen + 2) / ((implied / scale).sum() * tones / (tones + 1) + 2))


def _pulls(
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
