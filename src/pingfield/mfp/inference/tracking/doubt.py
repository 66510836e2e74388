"""How far a fit may be from the truth: the phones' flaws, and draws from the posterior."""

from dataclasses import replace
from itertools import product

import numpy as np

from pingfield.mfp.inference.mixture import Mixture
from pingfield.mfp.inference.sampler import sample
from pingfield.mfp.inference.tracking.joint import FREEDOM, Derivatives, Fit, Joint, System

# Each tone is cut into this many stretches of time, to see how well they agree on the ocean.
STRETCHES = 3
# The ocean's slope is averaged over this many draws of the path, and their mirror images.
PAIRS = 3
# The deviations tried for the phones' gains, in nepers, and for their phases, in radians.
FLAW_SIZES = np.r_[0.005, 0.01, np.geomspace(0.02, 0.9, 12)]
# The phones are taken to be alike unless flaws gain this much log evidence.
FLAWED_NEPERS = 3
# Fisher's curvature of Student's changes, over that at their peak.
STUDENT_FIRMNESS = FREEDOM / (FREEDOM + 3)


def with_flaws(joint: Joint, fit: Fit) -> Fit:
    """The same fit, with the phones' gains and phases set free as far as the data call for it.

    A phone's flaw is the same in every window and at every tone. It does not average out as noise
    does, so it has to be one more unknown. The priors' sizes are those of the greatest evidence.
    """
    phones = len(joint.model.unknowns.phones.depth_m)
    flaws = fit.flaws if len(fit.flaws) else np.zeros(2 * phones)
    free = replace(fit, flaws=flaws, flaw_sizes=np.full(2 * phones, np.inf))
    system, (pull, stiffness) = System(joint, free, joint.derivatives(free)), joint.pull(free)
    ocean = np.zeros(len(fit.point) - 2)
    slope = system.slope + pull + system.curvature @ np.r_[ocean, flaws]
    tried, evidence = np.repeat(list(product(FLAW_SIZES, repeat=2)), phones, 1), []
    for sizes in tried:
        matrix = system.curvature + stiffness + np.diag(np.r_[ocean, sizes**-2])
        fits = slope @ np.linalg.solve(matrix, slope) - np.linalg.slogdet(matrix).logabsdet
        evidence.append(fits / 2 - np.log(sizes).sum())
    if max(evidence) < evidence[0] + FLAWED_NEPERS:
        return Fit(fit.path, fit.point)
    return replace(free, flaw_sizes=tried[np.argmax(evidence)])


class Doubt:
    """The posterior around a `fit` that has been climbed.

    The likelihood is taken as Gaussian, but the ocean keeps its own priors. The width is not taken
    on trust, but scaled by how far the tones disagree, as in a sandwich estimate.
    """

    def __init__(self, joint: Joint, fit: Fit) -> None:
        self._joint, self._fit, found = joint, fit, joint.derivatives(fit)
        self._spread = _spread(found, joint.present)
        found = found.over(self._spread)
        self._system = system = System(joint, fit, found, firmness=STUDENT_FIRMNESS)
        self._trust = 1 / _disagreement(system, found, stiffness := joint.pull(fit)[1])
        covariance = np.linalg.inv(self._trust * system.curvature + stiffness)
        self.deviations = np.sqrt(covariance.diagonal())
        """Of the shared values, roughly."""

    def draws(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Changes (draw, axis) of the shared values, the change (draw, window, 3) that each makes
        to the path, and the path's own scatter, of that shape."""
        system, scatter = self._system, self._system.scatter(count, rng)
        slope, firmness = (
            self._marginal(scatter[:PAIRS]) if len(system.slope) else (system.slope, 1)
        )
        trust = self._trust * firmness
        slope, curvature = trust * slope, trust * firmness * system.curvature
        changes = _shared(self._joint, self._fit, slope, curvature, (16, 32), count, rng)
        return changes, -np.inner(changes, system.follows), scatter + system.step

    def along_ridge(self, power: float, count: int, rng: np.random.Generator) -> list[Fit]:
        """Oceans drawn with the likelihood raised to a `power`, and the track moved to suit."""
        system = self._system
        slope, curvature = power * system.slope, power * system.curvature
        changes = _shared(self._joint, self._fit, slope, curvature, (8,), count, rng)
        changes[:, len(self._fit.point) - 2 :] = 0
        return [self._joint.moved(self._fit, -system.follows @ x, x) for x in changes]

    def _marginal(self, scatter: np.ndarray) -> tuple[np.ndarray, float]:
        """The shared values' slope with the path integrated out, and the share of Fisher's
        curvature that they really have along the ridge on which ocean and range trade off.

        The best path fits some noise in each window, and that biases the best ocean. Averaging the
        slope over the path's `scatter` undoes it. This is done two deviations to either side.
        """
        joint, fit, system = self._joint, self._fit, self._system
        curvature = system.curvature + (stiffness := joint.pull(fit)[1])
        along = np.linalg.solve(curvature, system.follows[:, 0].mean(0))
        along *= 2 / np.sqrt(along @ curvature @ along + 1e-300)
        ends, pulls = [], []
        for change in -along, along:
            joint.refine(end := joint.moved(fit, system.step - system.follows @ change, change))
            paths = end.path + np.r_[scatter, -scatter]
            found = [joint.derivatives(replace(end, path=path)) for path in paths]
            mean = replace(found[-1], slopes=np.mean([each.slopes for each in found], 0))
            pulls.append(System(joint, end, mean.over(self._spread)).slope)
            ends.append(end.shared - fit.shared)
        step = ends[1] - ends[0]
        bend = step @ (pulls[0] - pulls[1] + stiffness @ step) + 1e-9
        slope = np.mean(pulls, 0) + system.curvature @ np.mean(ends, 0)
        return slope, float(np.clip(bend / (step @ curvature @ step + 1e-9), 0.5, 1))


def _shared(
    joint: Joint,
    fit: Fit,
    slope: np.ndarray,
    curvature: np.ndarray,
    sweeps: tuple[int, ...],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Changes (draw, axis) of the shared values, whose likelihood has this slope and curvature.
    The flaws are Gaussian given the ocean, so only the ocean needs Markov chains."""
    pull, stiffness = joint.pull(fit)
    ocean, flaws = slice(len(fit.point) - 2), slice(len(fit.point) - 2, None)
    root = np.linalg.cholesky(np.linalg.inv((curvature + stiffness)[flaws, flaws]))
    step, follows = (root @ root.T @ x for x in ((slope + pull)[flaws], curvature[flaws, ocean]))
    slope = slope[ocean] - curvature[ocean, flaws] @ step
    curvature = curvature[ocean, ocean] - curvature[ocean, flaws] @ follows

    def log_density(changes: np.ndarray) -> np.ndarray:
        prior = joint.model.unknowns.log_prior(fit.point + np.pad(changes, ((0, 0), (2, 0))))
        return changes @ slope - np.vecdot(changes @ curvature, changes) / 2 + prior

    changes = np.zeros((count, 0))
    if len(slope):
        covariance = np.linalg.inv(curvature + stiffness[ocean, ocean])
        guide = Mixture.of(np.ones(1), 0 * slope[None], (covariance + covariance.T)[None] / 2)
        *_, chains = sample(log_density, guide, iter(sweeps), rng)
        changes = rng.choice(chains.draws, count)
    white = rng.standard_normal((count, len(step)))
    return np.c_[changes, step - changes @ follows.T + white @ root.T]


def _spread(found: Derivatives, present: np.ndarray) -> float:
    """The variance of the tones' slopes in range and depth, over what the curvature implies."""
    tones, implied = found.slopes.shape[1], found.own[:, [0, 2], [0, 2]]
    scale = np.median(implied[present >= present.max() / 2], 0) + implied + 1e-300
    seen = ((found.slopes[..., [0, 2]] ** 2).sum(1) / scale).sum()
    # The fit has taken up to one tone's worth of it. Where there are few slopes, 1 stands in.
    return float((seen + 2) / ((implied / scale).sum() * tones / (tones + 1) + 2))


def _disagreement(system: System, found: Derivatives, stiffness: np.ndarray) -> float:
    """How much more the tones, in stretches of time, disagree on the shared values than noise would
    make them. A flaw of the model does not average out over the windows, and shows here."""
    each = found.slopes[..., 3:] - found.slopes[..., :3] @ system.follows
    pulls = np.concatenate([part.sum(0) for part in np.array_split(each, STRETCHES)])
    pulls -= pulls.mean(0)
    covariance = np.linalg.inv(system.curvature + stiffness)
    expected = np.trace(covariance @ system.curvature) * (1 - 1 / len(pulls))
    return max(1.0, float(np.vdot(pulls @ covariance, pulls) / (expected + 1e-9)))
