"""The posterior of a track, its ocean and the phones' gain errors."""

import numpy as np
from scipy.special import softmax

from pingfield.inference.model.joint import FREEDOM, Derivatives, Fit, Joint, System
from pingfield.inference.model.mixture import Mixture
from pingfield.inference.model.noise import PATH_ERROR
from pingfield.inference.priors import SLOPE, Prior
from pingfield.inference.sampling.sampler import sample
from pingfield.inference.sampling.slopes import slope_profile

# Each tone is cut into this many stretches of time, to see how well they agree on the ocean.
STRETCHES = 3
# Where the ocean changes along the path, the replicas' error lies in about this many modes. It does
# not average out, so it limits the signal that counts, however loud and long the tow.
PATH_MODES = 4
# Fisher's curvature of Student's changes, over that at their peak.
STUDENT_FIRMNESS = FREEDOM / (FREEDOM + 3)


class Expansion:
    """The likelihood to this `power`, as a Gaussian about a `fit` of this `height`. The tones'
    slopes have this `spread`.

    The path and the gain errors are Gaussian given the ocean, so they are integrated out.
    """

    def __init__(self, joint: Joint, fit: Fit, height: float, spread: float, power: float) -> None:
        self.fit, (pull, stiffness) = fit, joint.pull(fit)
        self._system = System(joint, fit, joint.derivatives(fit).over(spread), 1, STUDENT_FIRMNESS)
        slope, curvature = (
            power * spread * x for x in (self._system.slope, self._system.curvature)
        )
        ocean, gains = slice(len(fit.point) - 2), slice(len(fit.point) - 2, None)
        self._given = given = np.linalg.inv((curvature + stiffness)[gains, gains])
        self._step, self._follows = given @ (slope + pull)[gains], given @ curvature[gains, ocean]
        self._level = power * (height - joint.model.unknowns.log_prior(fit.point))
        self._slope = slope[ocean] - curvature[ocean, gains] @ self._step
        self._curvature = curvature[ocean, ocean] - curvature[ocean, gains] @ self._follows
        covariance = np.linalg.inv(self._curvature + stiffness[ocean, ocean])
        self.covariance = (covariance + covariance.T) / 2

    def log_likelihood(self, oceans: np.ndarray) -> np.ndarray:
        """Of the values (draw, axis) of the ocean and the array."""
        changes = oceans - self.fit.point[2:]
        return self._level + np.vecdot(self._slope - changes @ self._curvature / 2, changes)

    def paths(self, oceans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A draw (draw, window, own) in each of the `oceans`."""
        system, changes = self._system, oceans - self.fit.point[2:]
        scatter = rng.standard_normal((len(oceans), len(self._step)))
        gains = self._step - changes @ self._follows.T + scatter @ np.linalg.cholesky(self._given).T
        shifts = -np.inner(np.c_[changes, gains], system.follows)
        return self.fit.path + system.step + shifts + system.scatter(len(oceans), rng)


def draw_tracks(
    joint: Joint, fit: Fit, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Values (draw, axis) of the ocean and the array, and paths (draw, window, own).

    The likelihood is that of the nearest `Expansion` along the `slope_profile` of a `fit` that has
    been climbed. It counts less where the tones disagree, as in a sandwich estimate.
    """
    unknowns, found = joint.model.unknowns, joint.derivatives(fit)
    found = found.over(spread := _spread(found, joint.present))
    system = System(joint, fit, found, firmness=STUDENT_FIRMNESS)
    # An error of the replicas does not average out over the windows. So the shared values are never
    # trusted more than the joint allows, and less if the tones disagree on them.
    power = min(1, spread, _agreement(system, found, joint.pull(fit)[1])) / spread
    if not unknowns.flat_at(fit.typical):
        heard = np.vdot(joint.weights, joint.matched(fit))
        power = min(power, PATH_MODES * len(joint.windows.tones) / (PATH_ERROR * heard))
    profile = sorted(slope_profile(joint, fit), key=lambda each: -each[0])
    parts = [Expansion(joint, each, height, spread, power) for height, each in profile]
    centres = np.array([part.fit.point[2:] for part in parts])

    def in_parts(oceans: np.ndarray) -> list[tuple[Expansion, np.ndarray]]:
        slopes = np.array([name == SLOPE for name in unknowns.names[2:]])
        nearest = abs((oceans @ slopes)[:, None] - centres @ slopes).argmin(1)
        return [(parts[number], nearest == number) for number in np.unique(nearest)]

    def log_density(oceans: np.ndarray) -> np.ndarray:
        total = _log_prior(unknowns.priors[2:], oceans)
        for part, own in in_parts(oceans):
            total[own] += part.log_likelihood(oceans[own])
        return total

    oceans, paths = np.zeros((count, 0)), np.empty((count, *fit.path.shape))
    if centres.size:
        covariances = np.array([part.covariance for part in parts])
        guide = Mixture.of(softmax(log_density(centres) / 2), centres, covariances)
        *_, chains = sample(log_density, guide, iter((16, 32)), rng)
        oceans = rng.choice(chains.draws, count)
    for part, own in in_parts(oceans):
        paths[own] = part.paths(oceans[own], rng)
    return oceans, paths


def _log_prior(priors: list[Prior], values: np.ndarray) -> np.ndarray:
    """Of `values` (draw, axis), but for a constant. A tail goes on past the limit at which the
    search stops, so that the track's intervals allow for an ocean beyond it."""
    total = np.zeros(len(values))
    for prior, x in zip(priors, values.T, strict=True):
        allowed = np.isfinite(prior.scale) | ((prior.low <= x) & (x <= prior.high))
        total += np.where(allowed, np.log(prior.shape(x)), -np.inf)
    return total


def _agreement(system: System, found: Derivatives, stiffness: np.ndarray) -> float:
    """How far noise would scatter the pulls on the shared values, of each tone in each stretch of
    time, over how far they are seen to scatter. Both are sums of squares in deviations."""
    own, shared = np.split(found.slopes, [system.step.shape[1]], -1)
    each = shared - own @ system.follows
    pulls = np.concatenate([part.sum(0) for part in np.array_split(each, STRETCHES)])
    pulls -= pulls.mean(0)
    covariance = np.linalg.inv(system.curvature + stiffness)
    expected = np.trace(covariance @ system.curvature) * (1 - 1 / len(pulls))
    return float((max(expected, 0) + 1e-9) / (np.vdot(pulls @ covariance, pulls) + 1e-9))


def _spread(found: Derivatives, present: np.ndarray) -> float:
    """The variance of the tones' slopes in range and depth, over what the curvature implies."""
    tones, implied = found.slopes.shape[1], found.own[:, [0, 2], [0, 2]]
    scale = np.median(implied[present >= present.max() / 2], 0) + implied + 1e-300
    seen = ((found.slopes[..., [0, 2]] ** 2).sum(1) / scale).sum()
    # The fit has taken up to one tone's worth of it. Where there are few slopes, 1 stands in.
    return float((seen + 2) / ((implied / scale).sum() * tones / (tones + 1) + 2))
