"""Levenberg and Marquardt's method, from many starts at once, to the peaks of the posterior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.inference.likelihood import Likelihood

# Each step tries these multiples of a start's damping, and keeps the best.
DAMPINGS = np.array([0.05, 1, 20])
# A start stops when a step gains less than this in log posterior, plus this share of the way that
# it has yet to go to match the best.
ARRIVED, PACE = 0.03, 0.05


@dataclass(frozen=True)
class Summits:
    """`points` (summit, axis), best first, with their log posterior `heights` (summit), and the
    `curvatures` (summit, axis, axis) of the Gaussians that fit there."""

    points: np.ndarray
    heights: np.ndarray
    curvatures: np.ndarray

    @property
    def log_masses(self) -> np.ndarray:
        """Laplace's approximation to the integral over each."""
        return self.heights - np.linalg.slogdet(self.curvatures / (2 * np.pi)).logabsdet / 2

    def distinct(self, most: int) -> Self:
        """Without those that lie within two standard deviations of a better one."""
        apart = self.points[None] - self.points[:, None]
        near = np.vecdot(apart @ self.curvatures, apart) < 4
        kept = np.flatnonzero(~np.triu(near, 1).any(0))[:most]
        return type(self)(self.points[kept], self.heights[kept], self.curvatures[kept])


def climb(likelihood: Likelihood, starts: np.ndarray, steps: int) -> Summits:
    """Take up to this many `steps` uphill from each of `starts` (start, axis)."""
    unknowns = likelihood.model.unknowns
    low, high = unknowns.bounds
    points = np.clip(starts, low, high)
    heights, dampings = likelihood.log_posterior(points), np.full(len(points), 0.02)
    curvatures, moving = np.empty((*points.shape, len(low))), np.arange(len(points))
    for _ in range(steps):
        here = points[moving]
        slope, curvatures[moving] = _derivatives(likelihood, here)
        # An unknown that presses on its bound stays there.
        free = ~(((here <= low) & (slope < 0)) | ((here >= high) & (slope > 0)))
        scales = free / np.sqrt(curvatures[moving].diagonal(0, 1, 2))
        scaled = curvatures[moving] * scales[:, None] * scales[..., None]
        tried = np.outer(DAMPINGS, dampings[moving])
        damped = scaled + tried[..., None, None] * np.eye(len(low))
        moves = scales * np.linalg.solve(damped, (scales * slope)[..., None])[..., 0]
        trials = np.clip(here + moves, low, high)
        reached = likelihood.log_posterior(trials.reshape(-1, len(low))).reshape(tried.shape)
        best = reached.argmax(0), np.arange(len(moving))
        gain = reached[best] - heights[moving]
        points[moving[gain > 0]] = trials[best][gain > 0]
        heights[moving] += gain.clip(0)
        dampings[moving] = np.where(gain > 0, tried[best], 20 * tried[-1]).clip(1e-9)
        enough = ARRIVED + PACE * (heights.max() - heights[moving])
        moving = moving[(gain > enough) | ((gain <= 0) & (tried[-1] < 1))]
        if not len(moving):
            break
    order = np.argsort(-heights)
    return Summits(points[order], heights[order], curvatures[order])


def _derivatives(likelihood: Likelihood, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the log posterior (point, axis), and Fisher's curvature."""
    model, data = likelihood.model, likelihood.data
    count, axes = points.shape
    nudged = points[:, None] + np.eye(axes + 1, axes, -1) * model.steps
    fields = model.patterns(nudged.reshape(-1, axes), model.nearest(points).repeat(axes + 1))
    replicas = likelihood.whitened(fields).reshape(data.tones, count, axes + 1, -1)
    here, there = replicas[:, :, 0], replicas[:, :, 1:]
    weighted = here * likelihood.shares[:, None]
    power = np.vecdot(here, weighted).real
    rate = 2 * likelihood.exponents[:, None] * likelihood.slopes(power)
    signal = np.maximum(power - (1 - power) / (data.phones - 1), 0)
    # Only the change across the replica counts, not that of its phase.
    there *= 1 / (np.vecdot(here[:, :, None], there)[..., None] + 1e-150)
    there -= here[:, :, None]
    changes = there.view(float)
    slope = (rate[..., None] * np.matvec(changes, weighted.view(float))).sum(0) / model.steps
    curvature = ((rate * signal)[..., None, None] * (changes @ changes.mT)).sum(0)
    pull, stiffness = model.unknowns.pull(points)
    curvature = curvature / np.outer(model.steps, model.steps) + stiffness[..., None] * np.eye(axes)
    return slope + pull, curvature
