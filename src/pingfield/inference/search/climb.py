"""Levenberg and Marquardt's method, from many starts at once, to the peaks of the posterior."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.inference.model.likelihood import Likelihood

# Each step tries these multiples of a start's damping, and keeps the best.
DAMPINGS = np.array([0.05, 1, 20])
# A start stops when a step gains less than this in log posterior, plus this share of the way that
# it has yet to go to match the best.
ARRIVED, PACE = 0.03, 0.05


@dataclass(frozen=True)
class Maxima:
    """`points` (maximum, axis), best first, with their log posterior `heights` (maximum), and the
    `curvatures` (maximum, axis, axis) of the Gaussians that fit there."""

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


def climb(likelihood: Likelihood, starts: np.ndarray, steps: int) -> Maxima:
    """Take up to this many `steps` uphill from each of `starts` (start, axis)."""
    unknowns, columns = likelihood.model.unknowns, likelihood.columns
    low, high = likelihood.joined(unknowns.bounds[:, None].repeat(len(columns), 1))
    points = likelihood.joined(unknowns.clipped(starts[:, columns]))
    heights, dampings = likelihood.log_posterior(points), np.full(len(points), 0.02)
    curvatures, moving = np.empty((*points.shape, len(low))), np.arange(len(points))
    for _ in range(steps):
        here = points[moving]
        slope, curvatures[moving] = likelihood.derivatives(here)
        # An unknown that presses on its bound stays there.
        free = ~(((here <= low) & (slope < 0)) | ((here >= high) & (slope > 0)))
        scales = free / np.sqrt(curvatures[moving].diagonal(0, 1, 2))
        scaled = curvatures[moving] * scales[:, None] * scales[..., None]
        tried = np.outer(DAMPINGS, dampings[moving])
        damped = scaled + tried[..., None, None] * np.eye(len(low))
        moves = scales * np.linalg.solve(damped, (scales * slope)[..., None])[..., 0]
        trials = likelihood.joined(unknowns.clipped((here + moves)[..., columns]))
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
    return Maxima(points[order], heights[order], curvatures[order])
