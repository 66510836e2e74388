"""Posterior covariance of a track, with the phones' gain errors."""

import numpy as np

from pingfield.inference.model.gains import tone_pulls
from pingfield.inference.model.joint import FREEDOM, Derivatives, Fit, Joint, System
from pingfield.inference.model.mixture import Mixture
from pingfield.inference.priors import Prior
from pingfield.inference.sampling.sampler import sample

# Each tone is cut into this many stretches of time, to see how well they agree on the ocean.
STRETCHES = 3
# Fisher's curvature of Student's changes, over that at their peak.
STUDENT_FIRMNESS = FREEDOM / (FREEDOM + 3)


class TrackPosterior:
    """The posterior around a `fit` that has been climbed.

    The likelihood is taken as Gaussian, but the ocean keeps its own priors. The width is
    scaled by how far the tones disagree, as in a sandwich estimate.
    """

    def __init__(self, joint: Joint, fit: Fit) -> None:
        self._joint, self._fit, found = joint, fit, joint.derivatives(fit)
        found = found.over(spread := _spread(found, joint.present))
        self._system = system = System(joint, fit, found, firmness=STUDENT_FIRMNESS)
        # An error of the replicas does not average out over the windows. So the shared values are
        # never trusted more than the joint allows, and less if the tones disagree on them.
        seen, expected = tone_pulls(system, found, joint.pull(fit)[1], STRETCHES, True)
        self._trust = min(1, spread, (expected + 1e-9) / (seen + 1e-9))

    def draws(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Changes (draw, axis) of the shared values, the change (draw, window, own) that each makes
        to the path, and the path's own scatter, of that shape."""
        system, changes = self._system, self._changes(count, rng)
        return changes, -np.inner(changes, system.follows), system.step + system.scatter(count, rng)

    def _changes(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The gain errors are Gaussian given the ocean, so only the ocean needs Markov chains."""
        point, (pull, stiffness) = self._fit.point, self._joint.pull(self._fit)
        slope, curvature = self._trust * self._system.slope, self._trust * self._system.curvature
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
            *_, chains = sample(log_density, guide, iter((16, 32)), rng)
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
