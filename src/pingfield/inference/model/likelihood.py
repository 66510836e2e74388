"""The likelihood of a recording, in noise of a given covariance.

For one snapshot it is the exact marginal Πᵢ (1 − Bᵢ)^−(L−1), with Bᵢ the Bartlett power of tone i
on L phones, once data and replicas are whitened. For J it is exp[J(L−1) Σᵢ `score`(Bᵢ)].
"""

import copy
from typing import Self

import numpy as np
from scipy.special import betainc, betaln, gammaln, logsumexp, xlogy

from pingfield.inference.model.projection import Projection
from pingfield.inference.propagation.anchors import TABLE_ERROR
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.mfp.observation import Observation

# No replica is trusted to explain more than all but this share of the energy.
RESIDUAL_FLOOR = 1e-6
# Diagonal loading never lowers a tone's array SNR in one snapshot below this.
LEAST_LOADED_SNR = 10
BLOCK_POINTS = 1024


def unit_vectors(data: Observation) -> np.ndarray:
    """Vectors (..., tone, vector, phone) with the data's covariance, scaled to unit trace."""
    return data.compressed() / np.sqrt(data.energy)[..., None, None]


def diagonally_loaded(data: Observation, noise: np.ndarray) -> Observation:
    """The data, with more of the `noise` (tone, phone, phone) in their covariance where the array
    SNR of all snapshots together would pass 1/`TABLE_ERROR`.

    Beyond that the residual would be the replicas' own error, which is no noise and does not
    average out. So any louder source is treated as one at that limit.
    """
    root, vectors = np.linalg.cholesky(noise), data.compressed()
    powers = np.linalg.svdvals(vectors @ np.linalg.inv(root).mT) ** 2
    level = powers[:, 1:].sum(1) / (data.phones - 1)
    most_snr = max(1 / (TABLE_ERROR * data.snapshots), LEAST_LOADED_SNR)
    loads = np.maximum((powers[:, 0] - level) / most_snr - level, 0)
    added = np.sqrt(loads)[:, None, None] * root.mT
    return Observation(np.hstack([vectors, added]), data.snapshots, False) if loads.any() else data


def score(power: np.ndarray, snapshots: float, phones: int) -> np.ndarray:
    """The log-likelihood ratio of Bartlett `power` B, over J(L−1).

    A free amplitude in each of J snapshots would also fit noise, and make a weak signal look far
    more certain than it is. Amplitudes that share one unknown variance add the factor B^−(J−1),
    for B above what noise gives.
    """
    if snapshots == 1:
        return -np.log(np.maximum(1 - power, 0) + RESIDUAL_FLOOR)
    weakness = (snapshots - 1) / (snapshots * (phones - 1))
    noise = weakness / (1 + weakness)
    power = np.clip(power, noise, 1)
    return -np.log((1 - power + RESIDUAL_FLOOR) / (1 - noise)) - weakness * np.log(power / noise)


def score_slope(power: np.ndarray, snapshots: float, phones: int) -> np.ndarray:
    """The derivative of `score`."""
    weakness = (snapshots - 1) / (snapshots * (phones - 1))
    slope = 1 / (np.maximum(1 - power, 0) + RESIDUAL_FLOOR) - weakness / (power + 1e-300)
    return np.maximum(slope, 0)


def log_beta_cdf(a: float, b: float, x: np.ndarray) -> np.ndarray:
    """ln Iₓ(a, b), the regularized incomplete beta function, however small that is.

    Far below the mean it is xᵃ(1 − x)ᵇ / (a B(a, b)) over a continued fraction (DLMF 8.17.22),
    which needs few terms there.
    """
    plain = betainc(a, b, x)
    far = plain < 1e-100
    logs, x, fraction = np.log(np.where(far, 1, plain)), x[far], 1.0
    for m in range(8, -1, -1):
        fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1) * fraction)
        if m:
            fraction = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m) * fraction)
    logs[far] = a * np.log(x) + b * np.log1p(-x) - betaln(a, b) - np.log(a * fraction)
    return logs


class Likelihood:
    """Of `data` in noise of the covariance `noise` (tone, phone, phone), or else in white noise.

    `basis` (tone, axis, phone) whitens a replica and turns it onto the principal axes of the
    whitened data, which have the `shares` (tone, axis) of their energy, largest first. The
    `columns` (source, axis) of a point give each source's own point of the `model`.
    """

    def __init__(
        self, model: ForwardModel, data: Observation, noise: np.ndarray | None = None
    ) -> None:
        self.model, self.data = model, data
        self.columns = np.arange(len(model.centre))[None]
        self._noise = np.eye(data.phones) if noise is None else noise
        whitening = np.linalg.inv(np.linalg.cholesky(self._noise))
        vectors = unit_vectors(data) @ whitening.mT
        values, axes = np.linalg.eigh(vectors.mT @ vectors.conj())
        self.shares = values[:, ::-1].clip(0) / values.clip(0).sum(1, keepdims=True)
        self.basis = axes[..., ::-1].conj().mT @ whitening
        self.exponent = float(data.snapshots * (data.phones - 1))

    def counting(self, snapshots: float) -> Self:
        """With the data counted as this many `snapshots`."""
        twin = copy.copy(self)
        twin.exponent = snapshots * (self.data.phones - 1)
        return twin

    def loaded(self, share: np.ndarray | float) -> Self:
        """With this `share` (tone, 1) of the whitened data's energy spread evenly over the axes, so
        that no one tone can outweigh the rest."""
        twin = copy.copy(self)
        twin.shares = (1 - share) * self.shares + share / self.data.phones
        return twin

    def without(self, point: np.ndarray) -> "Likelihood":
        """That of a further source, with the one at `point` nulled."""
        replicas = unit(self.model.fields(point[None]))
        loud = 1e4 * abs(self._noise).max() * replicas.mT @ replicas.conj()
        return Likelihood(self.model, self.data, self._noise + loud)

    def scores(self, power: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio of each tone's `power` against noise alone."""
        return self.exponent * score(power, self.data.snapshots, self.data.phones)

    def whitened(self, fields: np.ndarray) -> np.ndarray:
        """Unit replicas (tone, point, axis) in the `basis`, from `fields` (tone, point, phone)."""
        return unit((fields @ self.basis.mT.astype(fields.dtype)).astype(complex))

    def power(self, points: np.ndarray) -> np.ndarray:
        """The whitened Bartlett power (point, tone)."""
        powers = np.empty((len(points), self.data.tones))
        # Single precision serves, since what is summed is the residual and not its complement.
        turn, weights = (
            self.basis.mT.astype(np.complex64),
            np.ones((*self.shares.shape, 2, 2), np.float32),
        )
        weights[..., 0] = 1 - self.shares[..., None]
        weights = weights.reshape(len(turn), -1, 2)
        for start in range(0, len(points), BLOCK_POINTS):
            block = slice(start, start + BLOCK_POINTS)
            parts = (self.model.patterns(points[block]) @ turn).view(np.float32)
            left, whole = (np.square(parts, out=parts) @ weights).T.astype(float) + 1e-36
            powers[block] = 1 - left / whole
        return powers

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """(point), which is −∞ for a source that is not `possible`."""
        unknowns, each = self.model.unknowns, points[:, self.columns]
        total = self.joined(unknowns.log_priors(each)).sum(1)
        return np.where(unknowns.possible(each).all(1), total, -np.inf)

    def log_posterior(self, points: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio plus the log prior, (point)."""
        total = self.log_prior(points)
        allowed = np.isfinite(total)
        total[allowed] += self.scores(self.power(points[allowed])).sum(1)
        return total

    def joined(self, values: np.ndarray) -> np.ndarray:
        """Values (..., source, axis) of each source's point, on the axes of the joint one."""
        return values.reshape(*values.shape[:-2], -1)[
            ..., np.unique(self.columns, return_index=True)[1]
        ]

    def derivatives(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (point, axis) of the `log_posterior`, and Fisher's curvature."""
        model, each = self.model, points[:, self.columns]
        _, sources, axes = each.shape
        nudged = each[:, :, None] + np.eye(axes + 1, axes, -1) * model.steps
        anchors = model.nearest(each[:, 0]).repeat(sources * (axes + 1))
        replicas = self.whitened(model.patterns(nudged.reshape(-1, axes), anchors))
        replicas = replicas.reshape(self.data.tones, *nudged.shape[:3], -1)
        matched = Projection(replicas, model.steps, lambda x: x * self.shares[:, None, None])
        power, phones = matched.power, self.data.phones
        rate = self.exponent * score_slope(power, self.data.snapshots, phones)
        signal = (power - sources * (1 - power) / (phones - 1)).clip(0)
        slope, curvature = rate[..., None] * matched.slope, matched.information(rate * signal)
        onto = np.eye(points.shape[1])[self.columns.ravel()]
        pull, stiffness = map(self.joined, model.unknowns.pull(each))
        stiffness = stiffness[..., None] * np.eye(points.shape[1])
        return slope.sum(0) @ onto + pull, onto.T @ curvature.sum(0) @ onto + stiffness

    def minus_log_p(self, points: np.ndarray, snapshots: float) -> np.ndarray:
        """−ln of the chance (point) that noise matches a given replica as well.

        With S sources each tone's power is Beta(JS, J(L−S)), and Fisher's rule joins the tones.
        """
        power = np.minimum(self.power(points), 1 - RESIDUAL_FLOOR)
        spanned = snapshots * len(self.columns)
        each = log_beta_cdf(snapshots * self.data.phones - spanned, spanned, 1 - power)
        total, orders = -each.sum(1, keepdims=True), np.arange(self.data.tones)
        return total[:, 0] - logsumexp(xlogy(orders, total) - gammaln(orders + 1), axis=1)
