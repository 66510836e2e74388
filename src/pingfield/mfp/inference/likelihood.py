"""The likelihood of a recording, and how many degrees of freedom its residual really has.

For one snapshot in white noise it is the exact marginal Πᵢ (1 − Bᵢ)^−(L−1), with Bᵢ the Bartlett
power of tone i on L phones. It is written exp Σᵢ eᵢ·scoreᵢ, so that the exponents e can be
tempered, and lowered for model error.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincc

from pingfield.mfp.inference.space import DEPTH, RANGE, SearchSpace
from pingfield.mfp.observation import Observation

# No replica is trusted to explain more than all but this share of the energy.
RESIDUAL_FLOOR = 1e-6
# The replicas' own error may cost the log-likelihood this much, in the worst ocean.
REPLICA_ERROR = 0.05
# Misfit counts as model error when white noise leaves as much, at any tone, less often than this.
MISFIT_LEVEL = 0.01
# The modes' span is taken to this share of their energy on the array.
SPAN_SHARE = 0.99


def unit_vectors(data: Observation) -> np.ndarray:
    """Vectors (..., tone, vector, phone) with the data's covariance, scaled to unit trace."""
    return data.compressed() / np.sqrt(data.energy)[..., None, None]


@dataclass
class Likelihood:
    """A target for `tempering`. With `model_error`, its exponents follow the best fit so far,
    until `settled` holds them."""

    space: SearchSpace
    data: Observation
    model_error: bool
    settled: np.ndarray | None = None
    vectors: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.bounds, self.resolution = self.space.bounds, self.space.resolution
        self.vectors = unit_vectors(self.data)
        self.white_freedom = self.data.snapshots * (self.data.phones - 1)
        self._weakness = (self.data.snapshots - 1) / self.white_freedom

    def score(self, power: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio of Bartlett `power` B, over J(L−1).

        A free amplitude in each of J snapshots would also fit noise, and make a weak signal look
        far more certain than it is. Amplitudes that share one unknown variance add the factor
        B^−(J−1), for B above what noise gives.
        """
        if self.data.snapshots == 1:
            return -np.log(np.maximum(1 - power, 0) + RESIDUAL_FLOOR)
        noise = self._weakness / (1 + self._weakness)
        power = np.clip(power, noise, 1)
        residual = (1 - power + RESIDUAL_FLOOR) / (1 - noise)
        return -np.log(residual) - self._weakness * np.log(power / noise)

    def scores(self, points: np.ndarray) -> np.ndarray:
        return self.score(self.space.bartlett(points, self.vectors))

    def exponents(self, best: np.ndarray) -> np.ndarray:
        if self.settled is not None:
            return self.settled
        if not self.model_error:
            return np.full(self.data.tones, float(self.white_freedom))
        return np.array([self._freedom(best, tone) for tone in range(self.data.tones)])

    def refine(self, points: np.ndarray, exponents: np.ndarray) -> bool:
        points = points[:48]
        signal_over_residual = np.expm1(self.scores(points)).mean(0).clip(1e-3)
        tolerance = REPLICA_ERROR / (exponents * signal_over_residual)
        return self.space.refine(points, np.maximum(tolerance, RESIDUAL_FLOOR))

    def _freedom(self, best: np.ndarray, tone: int) -> float:
        """One tone's exponent, given the misfit at the point `best`.

        A wrong ocean gives the modes wrong amplitudes, the same in every snapshot. So its error
        lies in the span of the modes, just as the change of a replica with position does. If the
        best vector in that span explains E more than the replica, in D dimensions, the error has
        variance E/D, and the residual R has R·D/E degrees of freedom. In white noise it has
        n = J(L−1), less for a weak signal, and E/R is about Beta(D, n − D).
        """
        k, (source,), phones = self.space.modal_factors(best, tone, best[[DEPTH]])
        arriving = phones * np.exp(-1j * k * best[RANGE])
        basis = _span(arriving @ source, arriving)
        inside = self.vectors[tone] @ basis.conj()
        power = max(np.vdot(inside[:, 0], inside[:, 0]).real, RESIDUAL_FLOOR)
        share = (np.linalg.norm(inside, 2) ** 2 - power) / (1 - power + RESIDUAL_FLOOR)
        slope = 1 - self._weakness * (1 - power) / power
        white, dimensions = self.white_freedom * slope, basis.shape[1] - 1
        if not 0 < dimensions < white:
            return self.white_freedom
        chance = betaincc(dimensions, white - dimensions, np.clip(share, 0, 1)) * self.data.tones
        return dimensions / (share * slope) if chance < MISFIT_LEVEL else self.white_freedom


def _span(replica: np.ndarray, modes: np.ndarray) -> np.ndarray:
    """Orthonormal columns: the replica, and then what else `modes` (phone, mode) can make."""
    unit = np.linalg.qr(replica[:, None]).Q
    axes, sizes, _ = np.linalg.svd(modes - unit @ (unit.conj().T @ modes), full_matrices=False)
    energy_left = np.cumsum(sizes[::-1] ** 2)[::-1]
    return np.hstack([unit, axes[:, energy_left > (1 - SPAN_SHARE) * np.vdot(modes, modes).real]])
