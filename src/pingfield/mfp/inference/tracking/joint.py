"""The track and the ocean together, off any grid: Gauss and Newton's method, and draws around it.

The track has a range, a range rate and a depth for each window. Only neighbours are linked, so its
curvature is banded, and the time taken grows in step with the recording.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.mixture import Mixture
from pingfield.mfp.inference.sampler import sample
from pingfield.mfp.inference.tracking.doppler import WANDER_S
from pingfield.mfp.inference.tracking.lattice import DEPTH_M2_S
from pingfield.mfp.inference.tracking.moving import fields_along
from pingfield.mfp.inference.tracking.windows import Windows

# Changes from one window to the next are Student's, with this freedom, which allows for turns.
FREEDOM = 4
BLOCK_WINDOWS = 64
# Each tone is cut into this many stretches of time, to see how well they agree on the ocean.
STRETCHES = 3
ARRIVED = 0.1
# The ocean's slope is averaged over this many draws of the path, and their mirror images.
PAIRS = 3
# The table of modes may be this wrong, as a share of a replica's energy.
FINAL_ERROR = 1e-4


@dataclass(frozen=True)
class Fit:
    """A `path` (window, 3) of range, range rate and depth, with the ocean and array of `point`."""

    path: np.ndarray
    point: np.ndarray

    def moved(self, by_path: np.ndarray, by_ocean: np.ndarray) -> Self:
        return type(self)(self.path + by_path, self.point + np.r_[0, 0, by_ocean])


class Joint:
    """The posterior of a `Fit`, given the chance that a source is `present` in each window, and the
    replicas' `error` as `Windows.weights` takes it."""

    def __init__(
        self,
        model: ForwardModel,
        windows: Windows,
        present: np.ndarray,
        error: np.ndarray | float,
        max_speed_m_s: float,
    ) -> None:
        self.model, self.windows, self.present = model, windows, present
        self._gains = present[:, None] * windows.weights(error)[0]
        low, high = model.unknowns.bounds
        self._bounds = np.array(
            [[low[0], -max_speed_m_s, low[1]], [high[0], max_speed_m_s, high[1]]]
        )
        step_s, count = windows.length_s, len(windows)
        turn_m_s = max_speed_m_s * np.sqrt(step_s / WANDER_S)
        sizes = np.array(
            [[turn_m_s * step_s / 12**0.5], [turn_m_s], [(DEPTH_M2_S * step_s) ** 0.5]]
        )
        sailed = np.array([[0, step_s / 2, 0], [0, 0, 0], [0, 0, 0]])
        # Each row is a change from one window to the next, in units of its usual size.
        self._links = sparse.csr_matrix(
            sparse.kron(sparse.eye(count - 1, count, 1), (np.eye(3) - sailed) / sizes)
            - sparse.kron(sparse.eye(count - 1, count), (np.eye(3) + sailed) / sizes)
        )

    def within(self, paths: np.ndarray) -> np.ndarray:
        """Held to the bounds of the search, and to the top speed."""
        return paths.clip(*self._bounds)

    def refine(self, fit: Fit, error: float = FINAL_ERROR) -> None:
        """Solve the ocean of `fit`, if the tables are more wrong than this along its path."""
        point = np.r_[np.quantile(fit.path[:, 0], 0.8), np.median(fit.path[:, 2]), fit.point[2:]]
        self.model.refine(point[None], np.full(len(self.windows.tones), error), 1)

    def matched(self, fit: Fit, anchor: np.ndarray | None = None) -> np.ndarray:
        """Σ|ĝᴴy|² (window, tone), with each part of a window at its own range."""
        anchor = self.model.nearest(fit.point[None]) if anchor is None else anchor
        total = np.empty(self._gains.shape)
        for block, index, vectors, replicas in self._replicas(
            fit.path[None], fit.point[None], anchor
        ):
            total[block, index] = (abs(np.vecdot(replicas, vectors)) ** 2).sum(
                1
            ) @ self.windows.signs
        return total

    def height(self, fit: Fit, anchor: np.ndarray | None = None) -> float:
        """The log posterior, but for a constant."""
        motion = (
            np.log1p((self._links @ fit.path.ravel()) ** 2 / (FREEDOM + 1)).sum()
            * (FREEDOM + 1)
            / 2
        )
        data = np.vdot(self._gains, self.matched(fit, anchor))
        return float(data - motion + self.model.unknowns.log_prior(fit.point))

    def climb(self, fit: Fit, steps: int) -> Fit:
        """Take up to this many `steps` uphill. The modes come from one solved ocean throughout,
        since the seam between two would be a cliff."""
        unknowns, anchor = self.model.unknowns, self.model.nearest(fit.point[None])
        height = self.height(fit, anchor)
        for count in range(steps):
            slopes, curvatures = self._derivatives(fit, anchor)
            # A path from the lattice moves in jerks, which must not be taken for turns.
            system = _System(self, fit, slopes.sum(1), curvatures, turns=min(count, 1))
            pull, stiffness = (x[2:] for x in unknowns.pull(fit.point))
            ocean = np.linalg.solve(system.curvature + np.diag(stiffness), system.slope + pull)
            ocean = np.clip(fit.point[2:] + ocean, *unknowns.bounds[:, 2:]) - fit.point[2:]
            path = (system.step - system.follows @ ocean).reshape(-1, 3)
            before = height
            for share in 1, 0.4, 0.1:
                trial = fit.moved(share * path, share * ocean)
                point = trial.point.clip(*unknowns.bounds)
                trial = Fit(self.within(trial.path), point)
                if (reached := self.height(trial, anchor)) > height:
                    fit, height = trial, reached
                    break
            if count and height < before + ARRIVED:
                break
        return fit

    def draws(
        self, fit: Fit, count: int, rng: np.random.Generator, power: float = 1.0
    ) -> tuple[np.ndarray, ...]:
        """From the posterior around `fit`: points (draw, axis) for the ocean and array, the change
        (draw, window, 3) that each makes to the path, and the path's own scatter, of that shape.

        The likelihood is taken as Gaussian, but the ocean keeps its own priors. Its width is not
        taken on trust, but scaled by how far the tones disagree, as in a sandwich estimate.
        A `power` below 1 widens it for the ocean.
        """
        unknowns = self.model.unknowns
        slopes, curvatures = self._derivatives(fit, self.model.nearest(fit.point[None]))
        spread = self._disagreement(slopes, curvatures)
        system = _System(self, fit, slopes.sum(1) / spread, curvatures / spread)
        scatter = linalg.solve_banded(
            (0, 5), system.root, rng.standard_normal((fit.path.size, count))
        )
        scatter = scatter.T.reshape(count, -1, 3)
        points = np.tile(fit.point, (count, 1))
        if len(system.slope):
            stiffness = np.diag(unknowns.pull(fit.point)[1][2:])
            trust = power / system.disagreement(slopes / spread, stiffness)
            slope, curvature = system.slope, system.curvature
            if power == 1:
                slope, firmness = self._marginal(fit, system, spread, stiffness, scatter[:PAIRS])
                slope, curvature = firmness * slope, firmness**2 * curvature

            def log_density(oceans: np.ndarray) -> np.ndarray:
                change = oceans - fit.point[2:]
                fits = change @ slope - np.vecdot(change @ curvature, change) / 2
                places = np.tile(fit.point[:2], (len(oceans), 1))
                return trust * fits + unknowns.log_prior(np.c_[places, oceans])

            covariance = np.linalg.inv(trust * curvature + stiffness)
            guide = Mixture.of(
                np.ones(1), fit.point[None, 2:], (covariance + covariance.T)[None] / 2
            )
            *_, chains = sample(log_density, guide, iter((16, 32)), rng)
            points[:, 2:] = rng.choice(chains.draws, count)
        shifts = (fit.point - points)[:, 2:] @ system.follows.T
        return points, shifts.reshape(count, -1, 3), scatter + system.step.reshape(-1, 3)

    def _marginal(
        self, fit: Fit, system: "_System", spread: float, stiffness: np.ndarray, scatter: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The ocean's slope with the path integrated out, and the share of Fisher's curvature that
        it really has along the ridge on which ocean and range trade off.

        The best path fits some noise in each window, and that biases the best ocean. Averaging the
        slope over the path's `scatter` undoes it. This is done two deviations to either side.
        """
        curvature = system.curvature + stiffness
        along = np.linalg.solve(curvature, system.follows[::3].mean(0))
        along *= 2 / np.sqrt(along @ curvature @ along + 1e-300)
        ends, pulls = [], []
        for change in -along, along:
            end = fit.moved((system.step - system.follows @ change).reshape(-1, 3), change)
            end = Fit(self.within(end.path), end.point.clip(*self.model.unknowns.bounds))
            self.refine(end, FINAL_ERROR / 10)
            anchor, slopes = self.model.nearest(end.point[None]), 0.0
            for path in end.path + np.r_[scatter, -scatter]:
                more, curvatures = self._derivatives(Fit(path, end.point), anchor)
                slopes += more.sum(1) / (2 * len(scatter) * spread)
            pulls.append(_System(self, end, np.asarray(slopes), curvatures / spread).slope)
            ends.append(end.point[2:] - fit.point[2:])
        step = ends[1] - ends[0]
        found = step @ (pulls[0] - pulls[1] + stiffness @ step) + 1e-9
        slope = np.mean(pulls, 0) + system.curvature @ np.mean(ends, 0)
        return slope, float(np.clip(found / (step @ curvature @ step + 1e-9), 0.5, 1))

    def _disagreement(self, slopes: np.ndarray, curvatures: np.ndarray) -> float:
        """The variance of the tones' slopes in range and depth, over what the curvature implies."""
        tones = slopes.shape[1]
        implied = curvatures[:, [0, 2], [0, 2]]
        scale = np.median(implied[self.present >= self.present.max() / 2], 0) + implied + 1e-300
        found = ((slopes[..., [0, 2]] ** 2).sum(1) / scale).sum()
        # The fit has taken up to one tone's worth of it. Where there are few slopes, 1 stands in.
        return float((found + 2) / ((implied / scale).sum() * tones / (tones + 1) + 2))

    def _replicas(
        self, paths: np.ndarray, points: np.ndarray, anchor: np.ndarray
    ) -> Iterator[tuple[slice, int, np.ndarray, np.ndarray]]:
        """Some windows, a tone, its vectors, and its unit replicas (window, part, case, axis)."""
        for first in range(0, len(self.windows), BLOCK_WINDOWS):
            windows = self.windows[block := slice(first, first + BLOCK_WINDOWS)]
            fields = fields_along(self.model, paths[:, block], points, windows.offsets_s, anchor)
            for index, (tone, field) in enumerate(zip(windows.tones, fields, strict=True)):
                yield block, index, tone.vectors, tone.replicas(field)

    def _derivatives(self, fit: Fit, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the log-likelihood: slopes (window, tone, axis) and Fisher's curvature (window, axis,
        axis). The axes are range, range rate, depth, and then those of the ocean and array."""
        windows, steps = self.windows, self.model.steps
        steps = np.insert(steps, 1, 2 * steps[0] / windows.length_s)
        nudges = np.r_[np.zeros((1, len(steps))), np.diag(steps)]
        paths, points = fit.path + nudges[:, None, :3], fit.point + np.delete(nudges, 1, 1)
        slopes = np.empty((*self._gains.shape, len(steps)))
        curvatures = np.zeros((len(slopes), len(steps), len(steps)))
        shares = windows.counts / np.maximum(windows.snapshots, 1)
        for block, index, vectors, replicas in self._replicas(paths, points, anchor):
            here, there = replicas[:, :, :1], replicas[:, :, 1:]
            # Only the change across the replica counts, not that of its phase.
            changes = (there * (1 / (np.vecdot(here, there)[..., None] + 1e-15)) - here).view(
                np.float32
            )
            heard, gain = np.vecdot(here, vectors), 2 * self._gains[block, index, None]
            pulled = ((windows.signs * heard.conj())[..., None] * vectors).sum(2).view(float)
            slopes[block, index] = gain * np.matvec(changes, pulled).sum(1)
            noise = (1 - windows.taken) * windows.snapshots[block]
            signal = gain * ((abs(heard) ** 2).sum(1) @ windows.signs[:, None] - noise)
            # No curvature may be negative, but their sum must not gain by that.
            kept = max(signal.sum(), 0) / (signal.clip(0).sum() + 1e-300)
            weights = kept * signal.clip(0) * shares[block]
            changes = changes.astype(float)  # What the path leaves of the ocean's part is small.
            curvatures[block] += (weights[..., None, None] * (changes @ changes.mT)).sum(1)
        return slopes / steps, curvatures / np.outer(steps, steps)


class _System:
    """Newton's equations with the path solved for: it takes a `step`, less `follows` times any
    change of the ocean, whose likelihood then has this `slope` and `curvature`. `root` is the
    banded Cholesky factor of the path's own curvature."""

    def __init__(
        self,
        joint: Joint,
        fit: Fit,
        slopes: np.ndarray,
        curvatures: np.ndarray,
        turns: float = 1.0,
    ) -> None:
        links, count = joint._links, len(slopes)
        changes = links @ fit.path.ravel()
        weights = (FREEDOM + 1) / (FREEDOM + 1 + turns * changes**2)
        within_bounds = np.diag(12 / np.ptp(joint._bounds, axis=0) ** 2)
        own = curvatures[:, :3, :3] + within_bounds / count, np.arange(count), np.arange(count + 1)
        matrix = links.T @ sparse.diags(weights) @ links + sparse.bsr_matrix(own)
        bands = np.zeros((6, 3 * count))
        for above in range(min(6, 3 * count)):
            bands[5 - above, above:] = matrix.diagonal(above)
        self.root = linalg.cholesky_banded(bands)
        cross = curvatures[:, :3, 3:].reshape(3 * count, len(fit.point) - 2)
        slope = slopes[:, :3].ravel() - links.T @ (weights * changes)
        solved = linalg.cho_solve_banded((self.root, False), np.c_[slope, cross])
        self.step, self.follows = solved[:, 0], solved[:, 1:]
        self.slope = slopes[:, 3:].sum(0) - cross.T @ self.step
        self.curvature = curvatures[:, 3:, 3:].sum(0) - cross.T @ self.follows

    def disagreement(self, slopes: np.ndarray, stiffness: np.ndarray) -> float:
        """How much more the tones, in stretches of time, disagree on the ocean than noise would
        make them. A flaw of the model does not average out over the windows, and shows here."""
        follows = self.follows.reshape(len(slopes), 3, -1)
        each = slopes[..., 3:] - slopes[..., :3] @ follows
        pulls = np.concatenate([part.sum(0) for part in np.array_split(each, STRETCHES)])
        pulls -= pulls.mean(0)
        covariance = np.linalg.inv(self.curvature + stiffness)
        expected = np.trace(covariance @ self.curvature) * (1 - 1 / len(pulls))
        return max(1.0, float(np.vdot(pulls @ covariance, pulls) / (expected + 1e-9)))
