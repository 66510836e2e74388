"""A net over the whole search: the first look for a source, and the test against noise alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincc, gammaincc

from pingfield.errors import InputError
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import complex_normal, unexplained
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.search_space import SearchSpace

MAX_GRID_NODES = 2**23
# A net has this many grids, or fewer where that would pass `MAX_GRID_NODES` in all.
GRIDS = 16
BLOCK_VALUES = 2**18
# Noise is simulated in these batches, until enough of it has scored as high as the data.
NOISE_BATCHES, EXCEEDANCES = (20, 60, 119), 10


@dataclass(frozen=True)
class Net:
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

    def scores(self, vectors: np.ndarray) -> Iterator[np.ndarray]:
        """The ratio statistic −Σᵢ ln(1 − Bartlettᵢ), in blocks (..., node) of the nodes."""
        for corner in self.corners:
            ranges_m, depths_m = (
                corner[axis] + self.steps_m[axis] * np.arange(self.shape[axis]) for axis in (0, 1)
            )
            for power in bartlett_blocks(self.space, corner, ranges_m, depths_m, vectors):
                yield -np.log(unexplained(power, np.ones(1))).sum(-2)

    def p_value(self, data: Observation, scores: np.ndarray, rng: np.random.Generator) -> float:
        """The chance that white noise scores as high anywhere on the net as the data's `scores`.

        It is simulated, by Besag and Clifford's sequential test, or bounded from above where it is
        too small for that.
        """
        if (bound := self.p_value_bound(data, scores)) < 1 / (sum(NOISE_BATCHES) + 1):
            return bound
        higher: list[bool] = []
        for batch in NOISE_BATCHES:
            peaks = [block.max(-1) for block in self.scores(_white_noise(data, batch, rng))]
            higher.extend(np.max(peaks, axis=0) >= scores.max())
            if sum(higher) >= EXCEEDANCES:
                return EXCEEDANCES / float(np.flatnonzero(higher)[EXCEEDANCES - 1] + 1)
        return float(sum(higher) + 1) / (len(higher) + 1)

    def p_value_bound(self, data: Observation, scores: np.ndarray) -> float:
        """Bonferroni's bound. At one node each tone's Bartlett power is Beta(J, J(L−1)), and
        Fisher's rule joins the tones; for one snapshot that is the ratio statistic itself."""
        power = self.space.bartlett(self.points(scores.argmax()[None]), unit_vectors(data))
        each = betaincc(data.snapshots, data.snapshots * (data.phones - 1), np.minimum(power, 1))
        surprise = -np.log(np.maximum(each, np.finfo(float).tiny)).sum()
        return float(min(1, self.size * gammaincc(data.tones, surprise)))


def unit_vectors(data: Observation) -> np.ndarray:
    """Vectors (..., tone, vector, phone) with the data's covariance, scaled to unit trace."""
    return data.compressed() / np.sqrt(data.energy)[..., None, None]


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
        tones.append((k, sources, mixing.astype(np.complex64), projected.compressed()))
    widest = max(vectors[..., 0, 0].size, *(len(mixing) for _, _, mixing, _ in tones))
    step = max(32, BLOCK_VALUES // (len(depths_m) * widest))
    for first in range(0, len(ranges_m), step):
        block_m = ranges_m[first : first + step]
        powers = [_replicas(block_m, *modes).power(projected) for *modes, projected in tones]
        yield np.concatenate(powers, axis=-2)


def _replicas(
    ranges_m: np.ndarray, k: np.ndarray, sources: np.ndarray, mixing: np.ndarray
) -> Replicas:
    exponent = np.outer(ranges_m, -1j * (k - 1j * k.imag.max(initial=-1.0)))
    # Dead modes are dropped, because denormal numbers are slow.
    travel = np.where(exponent.real > -20, np.exp(exponent), 0).astype(np.complex64)
    weights = (sources[:, None] * mixing).reshape(len(sources) * len(mixing), len(k))
    field = travel @ weights.T
    return Replicas.from_field(field.reshape(1, len(ranges_m), len(sources), len(mixing)))


def _white_noise(like: Observation, batch: int, rng: np.random.Generator) -> np.ndarray:
    """`unit_vectors` of noise, drawn as the triangular factor of a Wishart matrix."""
    rows = np.arange(min(like.snapshots, like.phones))
    factor = np.triu(complex_normal(rng, (batch, like.tones, len(rows), like.phones)))
    freedom = 2 * (like.snapshots - rows)
    factor[..., rows, rows] = np.sqrt(rng.chisquare(freedom, factor.shape[:-1]))
    return unit_vectors(Observation(factor, like.snapshots, phased=False))
