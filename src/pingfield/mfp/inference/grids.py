"""Grids over the whole search, which are the first look for a source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.inference.space import SearchSpace
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas

MAX_GRID_NODES = 2**23
# There are this many grids, or fewer where that would pass `MAX_GRID_NODES` in all.
GRIDS = 16
BLOCK_VALUES = 2**18
DEAD_NEPERS = -10.0


@dataclass(frozen=True)
class Grids:
    """Range–depth grids as fine as the field varies, each in its own ocean and shifted at random.

    Every node is a draw from the prior. `corners` (grid, axis) are the first node of each grid.
    """

    space: SearchSpace
    corners: np.ndarray
    steps_m: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def draw(cls, space: SearchSpace, rng: np.random.Generator) -> Self:
        spans = np.ptp(space.bounds, axis=0)
        counts = np.maximum(np.ceil(spans[:2] / space.resolution[:2]), 1)
        if counts.prod() > MAX_GRID_NODES:
            raise InputError(
                f"these tones resolve {counts[0]:.3g} ranges by {counts[1]:.3g} depths, past the "
                f"limit of {MAX_GRID_NODES} cells; narrow the search or use lower tones"
            )
        grids = int(np.clip(MAX_GRID_NODES // counts.prod(), 2, GRIDS))
        strata = rng.permuted(np.tile(np.arange(grids), (len(spans), 1)), axis=1).T
        spans[:2] /= counts
        corners = space.bounds[0] + spans * (strata + rng.random(strata.shape)) / grids
        return cls(space, corners, spans[:2], (int(counts[0]), int(counts[1])))

    @property
    def size(self) -> int:
        return len(self.corners) * self.shape[0] * self.shape[1]

    def points(self, nodes: np.ndarray) -> np.ndarray:
        grid, *place = np.unravel_index(nodes, (len(self.corners), *self.shape))
        points = self.corners[grid]
        points[:, :2] += np.transpose(place) * self.steps_m
        return np.minimum(points, self.space.bounds[1])

    def scores(
        self, vectors: np.ndarray, score: Callable[[np.ndarray], np.ndarray]
    ) -> Iterator[np.ndarray]:
        """The `score` of Bartlett power, summed over tones, in blocks (..., node) of the nodes."""
        for corner in self.corners:
            ranges_m, depths_m = (
                corner[axis] + self.steps_m[axis] * np.arange(self.shape[axis]) for axis in (0, 1)
            )
            for power in bartlett_blocks(self.space, corner, ranges_m, depths_m, vectors):
                yield score(power).sum(-2)


def bartlett_blocks(
    space: SearchSpace,
    point: np.ndarray,
    ranges_m: np.ndarray,
    depths_m: np.ndarray,
    vectors: np.ndarray,
) -> Iterator[np.ndarray]:
    """Bartlett power (..., tone, cell) of `unit_vectors`, in blocks of a flat range–depth grid.

    The ocean and the array are those of `point`. The work is done in an orthonormal basis of the
    modes on the array, which has fewer dimensions than there are phones whenever modes are few.
    """
    tones = []
    for tone in range(vectors.shape[-3]):
        k, sources, phones = space.modal_factors(point, tone, depths_m)
        basis, mixing = np.linalg.qr(phones)
        projected = Observation(vectors[..., [tone], :, :] @ basis.conj(), 1, phased=False)
        weights = sources.astype(np.complex64)[:, None] * mixing.astype(np.complex64)
        tones.append((k, weights, projected.compressed()))
    widest = max(vectors[..., 0, 0].size, *(weights.shape[1] for _, weights, _ in tones))
    step = max(64, BLOCK_VALUES // (len(depths_m) * widest))
    for first in range(0, len(ranges_m), step):
        block_m = ranges_m[first : first + step]
        powers = [_replicas(block_m, k, weights).power(seen) for k, weights, seen in tones]
        yield np.concatenate(powers, axis=-2)


def _replicas(ranges_m: np.ndarray, k: np.ndarray, weights: np.ndarray) -> Replicas:
    """Σₘ `weights` (depth, dimension, mode) · exp(−ikₘr), without the modes that have died."""
    decay = np.outer(ranges_m, k.imag - k.imag.max(initial=-1.0))
    alive = np.flatnonzero(decay[0] > DEAD_NEPERS).max(initial=-1) + 1
    phase = (np.outer(ranges_m, -k.real[:alive]) % (2 * np.pi)).astype(np.float32)
    # The floor keeps denormal numbers, which are slow, out of the product.
    size = np.exp(np.maximum(decay[:, :alive], 2 * DEAD_NEPERS), dtype=np.float32)
    travel = size * (np.cos(phase) + 1j * np.sin(phase))
    depths, dimensions, modes = weights.shape
    field = travel @ weights.reshape(depths * dimensions, modes)[:, :alive].T
    return Replicas.from_field(field.reshape(1, len(ranges_m), depths, dimensions))
