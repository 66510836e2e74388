"""The track, the ocean and the phones' gains together, off any grid: Gauss and Newton's method.

The track has a range, a range rate and a depth for each window, and in a restless sea some drifts.
Only neighbours are linked, so its curvature is banded, and the time taken grows in step with the
recording. All else is shared by the windows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import linalg

from pingfield.inference.model.projection import Projection
from pingfield.inference.model.windows import PARTS, Windows
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.unknowns import DEPTH, RANGE

# The range rate wanders by the top speed in this time. The variance of depth grows at this rate.
WANDER_S, DEPTH_M2_S = 2000, 0.01
# Changes from one window to the next are Student's, with this freedom, which allows for turns.
FREEDOM = 4
BLOCK_WINDOWS = 64
ARRIVED = 0.1
# The table of modes may be so wrong that the whole recording's fit loses this much.
TABLE_NEPERS = 0.1
# Where the ocean drifts, it may miss this share of the energy in each window.
DRIFT_ERROR = 3e-3
# Differences take this share of the model's steps, and this step of a phone's gain. Longer ones
# would give the ridge on which range and ocean trade off a curvature that it does not have.
STEP_SHARE, GAIN_STEP = 0.1, 0.004


@dataclass(frozen=True)
class Fit:
    """A `path` (window, own) of range, range rate, depth and any drifts, with the ocean and array
    of `point`.

    `gain_errors` is empty while the phones are taken to be alike. Otherwise it has the logarithm of
    each one's gain and then each one's phase, with Gaussian priors of the deviations
    `gain_deviations`.
    """

    path: np.ndarray
    point: np.ndarray
    gain_errors: np.ndarray = field(default_factory=lambda: np.empty(0))
    gain_deviations: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def shared(self) -> np.ndarray:
        """The values that all windows share: the ocean's and the array's, and then the gain
        errors."""
        return np.r_[self.point[2:], self.gain_errors]

    @property
    def typical(self) -> np.ndarray:
        """The point of a far part of the path."""
        return np.r_[np.quantile(self.path[:, 0], 0.8), np.median(self.path[:, 2]), self.point[2:]]

    @property
    def gains(self) -> np.ndarray:
        """Complex, (phone) or (1)."""
        return _gains(self.gain_errors)


@dataclass(frozen=True)
class Joint:
    """The posterior of a `Fit`, given the chance that a source is `present` in each window, and the
    replicas' `error` as `Windows.weights` takes it.

    `drifts` has the axes of a point that take a random walk, with the usual size of a step.
    """

    model: ForwardModel
    windows: Windows
    present: np.ndarray
    error: np.ndarray | float
    max_speed_m_s: float
    drifts: dict[int, float] = field(default_factory=dict)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, own), of a path."""
        bounds, signs = self.model.unknowns.bounds, np.array([[-1], [1]])
        drifts = signs * np.ptp(bounds[:, list(self.drifts)], axis=0)
        return np.c_[bounds[:, RANGE], signs * self.max_speed_m_s, bounds[:, DEPTH], drifts]

    @cached_property
    def links(self) -> np.ndarray:
        """(own, 2 own): takes two windows of a path to their changes, over the usual size."""
        step_s = self.windows.length_s
        turn_m_s = self.max_speed_m_s * np.sqrt(step_s / WANDER_S)
        motion = turn_m_s * step_s / 12**0.5, turn_m_s, (DEPTH_M2_S * step_s) ** 0.5
        sizes = np.array([*motion, *self.drifts.values()])[:, None]
        same, sailed = np.eye(len(sizes)), np.zeros((len(sizes), len(sizes)))
        sailed[0, 1] = step_s / 2
        return np.c_[-same - sailed, same - sailed] / sizes

    @cached_property
    def weights(self) -> np.ndarray:
        """Of what is `matched` (window, tone), in the log-likelihood."""
        return self.present[:, None] * self.windows.weights(self.error)[0]

    def points(self, fit: Fit) -> np.ndarray:
        """The point (window, axis) of each window's middle."""
        points = np.c_[fit.path[:, [0, 2]], np.tile(fit.point[2:], (len(fit.path), 1))]
        points[:, list(self.drifts)] += fit.path[:, 3:]
        return points

    @property
    def heard(self) -> float:
        """About what a right replica adds to the log-likelihood."""
        return float(np.vdot(self.weights, self.windows.snapshots * self.windows.snr))

    def changes(self, path: np.ndarray) -> np.ndarray:
        """(window − 1, own)"""
        return np.hstack([path[:-1], path[1:]]) @ self.links.T

    def moved(self, fit: Fit, by_path: np.ndarray, by_shared: np.ndarray) -> Fit:
        """Held to the bounds of the search, and to the top speed."""
        ocean, gain_errors = np.split(fit.shared + by_shared, [len(fit.point) - 2])
        point = np.r_[fit.point[:2], ocean].clip(*self.model.unknowns.bounds)
        return Fit((fit.path + by_path).clip(*self.bounds), point, gain_errors, fit.gain_deviations)

    def pull(self, fit: Fit) -> tuple[np.ndarray, np.ndarray]:
        """The slope of the shared values' log prior, and a matrix that stands for its curvature."""
        slope, stiffness = self.model.unknowns.pull(fit.point)
        firmness = fit.gain_deviations**-2
        return np.r_[slope[2:], -firmness * fit.gain_errors], np.diag(
            np.r_[stiffness[2:], firmness]
        )

    def refine(self, fit: Fit, error: float | None = None) -> None:
        """Solve the ocean of `fit` if, along its path, the tables miss more than this share of a
        replica's energy: by default, more than the data could show."""
        error = error or TABLE_NEPERS / (self.heard + 1)
        if self.drifts:
            self.model.refine(self.points(fit)[:BLOCK_WINDOWS], max(error, DRIFT_ERROR), 16)
        else:
            self.model.refine(fit.typical[None], error, 1)

    def matched(self, fit: Fit, anchor: np.ndarray | None = None) -> np.ndarray:
        """Σ|ĝᴴy|² (window, tone), with each part of a window at its own range."""
        total = np.empty(self.weights.shape)
        for block, index, fields in self.fields(fit.path[None], fit.point[None], anchor):
            tone = self.windows.tones[index][block]
            heard = np.vecdot(tone.replicas(fields * fit.gains), tone.vectors)
            total[block, index] = (abs(heard) ** 2).sum(1) @ self.windows.signs
        return total

    def log_likelihoods(self, fit: Fit) -> np.ndarray:
        """Of each window, against silence."""
        gains, tolls = self.windows.weights(self.error)
        return (gains * self.matched(fit)).sum(1) - tolls

    def height(self, fit: Fit, anchor: np.ndarray | None = None) -> float:
        """The log posterior, but for a constant."""
        motion = np.log1p(self.changes(fit.path) ** 2 / (FREEDOM + 1)).sum() * (FREEDOM + 1) / 2
        prior = self.model.unknowns.log_prior(fit.point)
        prior -= ((fit.gain_errors / fit.gain_deviations) ** 2).sum() / 2
        return float(np.vdot(self.weights, self.matched(fit, anchor)) - motion + prior)

    def climb(self, fit: Fit, steps: int, held: int | None = None) -> tuple[float, Fit]:
        """Take up to this many `steps` uphill, with one axis of the point perhaps `held`, and
        return the height too. Each window keeps its solved ocean throughout, since the seam between
        two would be a cliff."""
        anchor = self.model.nearest(self.points(fit))
        height = self.height(fit, anchor)
        for count in range(steps):
            # A path from the lattice moves in jerks, which must not be taken for turns.
            system = System(self, fit, self.derivatives(fit, anchor), turns=min(count, 1))
            pull, stiffness = self.pull(fit)
            if held is not None:
                stiffness[held - 2, held - 2] = np.finfo("f").max
            shared = np.linalg.solve(system.curvature + stiffness, system.slope + pull)
            shared = self.moved(fit, 0 * fit.path, shared).shared - fit.shared
            path, before = system.step - system.follows @ shared, height
            for share in 1, 0.4, 0.1:
                trial = self.moved(fit, share * path, share * shared)
                if (reached := self.height(trial, anchor)) > height:
                    fit, height = trial, reached
                    break
            if count and height < before + ARRIVED:
                break
        return height, fit

    def settled(self, fit: Fit) -> tuple[float, Fit]:
        """As `climb`, with the ocean solved anew for as long as the climb goes far."""
        for _ in range(3):
            self.refine(fit)
            before, (height, fit) = self.height(fit), self.climb(fit, 3)
            if height < before + 1:
                break
        return height, fit

    def derivatives(self, fit: Fit, anchor: np.ndarray | None = None) -> "Derivatives":
        """By finite differences of the replicas."""
        windows, steps = self.windows, STEP_SHARE * self.model.steps
        size, rate = fit.path.shape[1], 2 * steps[0] / windows.length_s
        steps = np.r_[steps[RANGE], rate, steps[DEPTH], steps[list(self.drifts)], steps[2:]]
        nudges = np.r_[np.zeros((1, len(steps))), np.diag(steps)]
        paths, points = fit.path + nudges[:, None, :size], np.tile(fit.point, (len(nudges), 1))
        points[:, 2:] += nudges[:, size:]
        others = _gains(fit.gain_errors + GAIN_STEP * np.eye(len(fit.gain_errors)))
        steps = np.r_[steps, np.full(len(fit.gain_errors), GAIN_STEP)]
        slopes = np.empty((*self.weights.shape, len(steps)))
        own, whole = np.zeros((len(slopes), size, len(steps))), np.zeros((len(steps), len(steps)))
        shares = windows.counts / np.maximum(windows.snapshots, 1)
        for block, index, fields in self.fields(paths, points, anchor):
            tone = windows.tones[index][block]
            if len(others):
                fields = np.concatenate([fields * fit.gains, fields[:, :, :1] * others], 2)
            times_csdm = partial(tone.times_csdm, signs=windows.signs)
            matched = Projection(tone.replicas(fields)[:, :, None], steps, times_csdm)
            weight = self.weights[block, index, None]
            slopes[block, index] = weight * matched.slope.sum(1)
            noise = (1 - windows.taken) * windows.snapshots[block]
            signal = weight * (matched.power.sum(1, keepdims=True) - noise)
            # No curvature may be negative, but their sum must not gain by that.
            kept = max(signal.sum(), 0) / (signal.clip(0).sum() + 1e-300)
            each = matched.information(kept * signal.clip(0) * shares[block]).sum(1)
            own[block] += each[:, :size]
            whole += each.sum(0)
        return Derivatives(slopes, own, whole[size:, size:])

    def fields(
        self, paths: np.ndarray, points: np.ndarray, anchor: np.ndarray | None
    ) -> Iterator[tuple[slice, int, np.ndarray]]:
        """Some windows, the number of a tone, and its fields (window, part, case, phone)."""
        if anchor is None:
            anchor = self.model.nearest(self.points(Fit(paths[0], points[0])))
        drifts = np.pad(paths[0, :, 3:], [(1, 1), (0, 0)], "reflect", reflect_type="odd")
        rates = (drifts[2:] - drifts[:-2]) / (2 * self.windows.length_s)
        for first in range(0, len(self.windows), BLOCK_WINDOWS):
            block = slice(first, first + BLOCK_WINDOWS)
            offsets_s, path = self.windows.offsets_s[block], paths[:, block, None]
            each = np.tile(points[:, None, None], (1, *offsets_s.shape, 1))
            each[..., RANGE] = np.maximum(path[..., 0] + path[..., 1] * offsets_s, 1)
            each[..., DEPTH], rates_m_s = path[..., 2], path[..., 1].repeat(PARTS)
            each[..., list(self.drifts)] += (
                path[..., 3:] + offsets_s[..., None] * rates[block, None]
            )
            anchors = np.tile(anchor[block].repeat(PARTS), len(points))
            fields = self.model.patterns(each.reshape(len(anchors), -1), anchors, rates_m_s)
            for index, tone in enumerate(fields):
                yield block, index, np.moveaxis(tone.reshape(*each.shape[:3], -1), 0, 2)


@dataclass(frozen=True)
class Derivatives:
    """Of the log-likelihood, on the axes of a path and then the shared ones: the
    `slopes` (window, tone, axis), and Fisher's curvature. That has each window's `own` rows
    (window, own, axis), and the sum (axis, axis) for the `shared` axes."""

    slopes: np.ndarray
    own: np.ndarray
    shared: np.ndarray

    def over(self, spread: float) -> Self:
        return replace(self, **{name: value / spread for name, value in vars(self).items()})


class System:
    """Newton's equations with the path solved for. It takes a `step` (window, own), less `follows`
    (window, own, axis) times any change of the shared values, whose likelihood then has this
    `slope` and `curvature`."""

    def __init__(
        self, joint: Joint, fit: Fit, found: Derivatives, turns: float = 1, firmness: float = 1
    ) -> None:
        """With no `turns` the motion is Gaussian. `firmness` scales its curvature."""
        (count, n), changes = fit.path.shape, joint.changes(fit.path)
        weights = (FREEDOM + 1) / (FREEDOM + 1 + turns * changes**2)
        pairs, pulls = firmness * joint.links.T * weights[:, None] @ joint.links, weights * changes
        # Each window's columns of the matrix, from its own diagonal downwards.
        columns, weak = np.zeros((count, 3 * n, n)), 12 / np.ptp(joint.bounds, axis=0) ** 2 / count
        columns[:, :n] = found.own[..., :n] + np.diag(weak)
        columns[:-1, : 2 * n] += pairs[..., :n]
        columns[1:, :n] += pairs[:, n:, n:]
        bands = columns[:, np.add.outer(range(n), range(2 * n)), np.arange(n)[:, None]]
        self._root = linalg.cholesky_banded(bands.reshape(-1, 2 * n).T, lower=True)
        slopes, cross = found.slopes.sum(1), found.own[..., n:]
        slopes[:-1, :n] -= pulls @ joint.links[:, :n]
        slopes[1:, :n] -= pulls @ joint.links[:, n:]
        sides = np.dstack([slopes[:, :n], cross])
        solved = linalg.cho_solve_banded((self._root, True), sides.reshape(n * count, -1))
        solved = solved.reshape(sides.shape)
        self.step, self.follows = solved[..., 0], solved[..., 1:]
        self.slope = slopes[:, n:].sum(0) - np.tensordot(self.step, cross)
        self.curvature = found.shared - np.tensordot(cross, self.follows, ((0, 1), (0, 1)))

    def scatter(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draws (draw, window, own) of the path's own error, were the shared values known."""
        white = rng.standard_normal((self.step.size, count))
        return linalg.lapack.dtbtrs(self._root, white, "L", "T")[0].T.reshape(
            count, *self.step.shape
        )


def _gains(gain_errors: np.ndarray) -> np.ndarray:
    """(..., phone) from `gain_errors` (..., 2 phone)."""
    sizes, phases = np.split(
        gain_errors if gain_errors.shape[-1] else np.zeros((*gain_errors.shape[:-1], 2)), 2, -1
    )
    return np.exp(sizes + 1j * phases).astype(np.complex64)
