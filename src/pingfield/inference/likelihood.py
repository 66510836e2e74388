"""The likelihood of a recording, and how many degrees of freedom its residual really has.

For one snapshot it is the exact marginal Πᵢ (1 − Bᵢ)^−(L−1), with Bᵢ the Bartlett power of tone i
on L phones, once data and replica are whitened. It is written exp Σᵢ eᵢ·scoreᵢ, so that the
exponents e can be lowered for model error.
"""

import copy
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import betainc, betaincc, betaln, gammaln, logsumexp, xlogy

from pingfield.inference.anchors import TABLE_ERROR
from pingfield.inference.forward import ForwardModel, unit
from pingfield.inference.unknowns import DEPTH, RANGE
from pingfield.mfp.observation import Observation

# No replica is trusted to explain more than all but this share of the energy.
RESIDUAL_FLOOR = 1e-6
# Misfit counts as model error when noise leaves as much, at any tone, less often than this.
MISFIT_LEVEL = 0.01
# The modes' span is taken to this share of their energy on the array.
SPAN_SHARE = 0.99
# A flaw in the noise counts this many times, since the fit has hidden part of it.
FLAW_MARGIN = 2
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
        self.white_freedom = data.snapshots * (data.phones - 1)
        self.exponents = np.full(data.tones, float(self.white_freedom))
        self.floor = 0.0

    def with_exponents(self, exponents: np.ndarray | float, floor: float = 0.0) -> Self:
        """A `floor` is added to each residual, so that no one tone can gain much by chance."""
        twin = copy.copy(self)
        twin.exponents, twin.floor = np.full(self.data.tones, exponents, float), floor
        return twin

    def without(self, point: np.ndarray) -> "Likelihood":
        """That of a further source, with the one at `point` nulled."""
        replicas = unit(self.model.fields(point[None]))
        loud = 1e4 * abs(self._noise).max() * replicas.mT @ replicas.conj()
        nulled = Likelihood(self.model, self.data, self._noise + loud)
        return nulled.with_exponents(self.exponents, self.floor)

    def only(self, tones: np.ndarray) -> Self:
        """That of some `tones`, by number."""
        part = copy.copy(self)
        part.model, part.data = (
            self.model.only(tones),
            replace(self.data, vectors=self.data.vectors[tones]),
        )
        part.shares, part.basis, part.exponents = (
            values[tones] for values in (self.shares, self.basis, self.exponents)
        )
        return part

    def scores(self, power: np.ndarray) -> np.ndarray:
        """The `score` of these data, with the `floor`."""
        return score(self._trusted(power), self.data.snapshots, self.data.phones)

    def slopes(self, power: np.ndarray) -> np.ndarray:
        """The derivative of `scores`."""
        slopes = score_slope(self._trusted(power), self.data.snapshots, self.data.phones)
        return slopes / (1 + self.floor)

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

    def of_power(self, power: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio (...) of `power` (..., tone) against noise alone."""
        return self.scores(power) @ self.exponents

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """(point), which is −∞ for a source that is not `possible`."""
        unknowns, each = self.model.unknowns, points[:, self.columns]
        total = self.joined(unknowns.log_priors(each)).sum(1)
        return np.where(unknowns.possible(each).all(1), total, -np.inf)

    def log_posterior(self, points: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio plus the log prior, (point)."""
        total = self.log_prior(points)
        allowed = np.isfinite(total)
        total[allowed] += self.of_power(self.power(points[allowed]))
        return total

    def joined(self, values: np.ndarray) -> np.ndarray:
        """Values (..., source, axis) of each source's point, on the axes of the joint one."""
        return values.reshape(*values.shape[:-2], -1)[
            ..., np.unique(self.columns, return_index=True)[1]
        ]

    def derivatives(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient (point, axis) of the `log_posterior`, and Fisher's curvature.

        By variable projection: only the change D of the replicas G that lies across their span
        counts. With the CSDM K and the amplitudes' filter A = G(GᴴG)⁻¹, the power has the slope
        2 Re DᴴKA, and the curvature 2 Re DᴴD AᴴKA.
        """
        model, each = self.model, points[:, self.columns]
        _, sources, axes = each.shape
        nudged = each[:, :, None] + np.eye(axes + 1, axes, -1) * model.steps
        anchors = model.nearest(each[:, 0]).repeat(sources * (axes + 1))
        replicas = self.whitened(model.patterns(nudged.reshape(-1, axes), anchors))
        replicas = replicas.reshape(self.data.tones, *nudged.shape[:3], -1)
        here, there = replicas[..., 0, :], replicas[..., 1:, :]
        filters = np.linalg.inv(here @ here.conj().mT + 1e-9 * np.eye(sources)) @ here
        there *= 1 / (np.vecdot(here[..., None, :], there)[..., None] + 1e-150)
        there = there.reshape(*here.shape[:2], sources * axes, -1)
        changes = (there - there @ filters.conj().mT @ here) / np.tile(model.steps, sources)[
            :, None
        ]
        weighted = filters * self.shares[:, None, None]
        power = np.vecdot(here, weighted).real.sum(-1)
        rate = 2 * self.exponents[:, None] * self.slopes(power)
        # Noise adds to the amplitudes, but not to the curvature.
        signal = 1 - (1 - power) / (self.data.phones - 1) * sources / (power + 1e-150)
        amplitudes = (rate * signal.clip(0))[..., None, None] * (weighted @ filters.conj().mT)
        slope = (rate[..., None] * np.vecdot(changes, weighted.repeat(axes, 2)).real).sum(0)
        curvature = changes.conj() @ changes.mT * amplitudes.repeat(axes, 2).repeat(axes, 3)
        onto = np.eye(points.shape[1])[self.columns.ravel()]
        pull, stiffness = map(self.joined, model.unknowns.pull(each))
        stiffness = stiffness[..., None] * np.eye(points.shape[1])
        return slope @ onto + pull, onto.T @ curvature.real.sum(0) @ onto + stiffness

    def minus_log_p(self, points: np.ndarray, snapshots: float) -> np.ndarray:
        """−ln of the chance (point) that noise matches a given replica as well.

        With S sources each tone's power is Beta(JS, J(L−S)), and Fisher's rule joins the tones.
        """
        power = np.minimum(self.power(points), 1 - RESIDUAL_FLOOR)
        spanned = snapshots * len(self.columns)
        each = log_beta_cdf(snapshots * self.data.phones - spanned, spanned, 1 - power)
        total, orders = -each.sum(1, keepdims=True), np.arange(self.data.tones)
        return total[:, 0] - logsumexp(xlogy(orders, total) - gammaln(orders + 1), axis=1)

    def allowing_for_error(self, best: np.ndarray) -> Self:
        """This likelihood, or a wider one if more is left at the point `best` than noise explains.

        A wrong ocean gives the modes wrong amplitudes, the same in every snapshot. So its error
        lies in the span of the modes, just as the change of a replica with position does. If the
        best vector in that span explains E more than the replica, in D dimensions, the error has
        variance E/D, and the residual R has R·D/E degrees of freedom. In noise it has n = J(L−1),
        less for a weak signal, and E/R is about Beta(D, n − D).

        One wrong ocean spoils all T tones. So each is expected to have about the typical E, which
        becomes the `floor`; and as their errors are not independent, the tones count as √T.
        """
        data, spans = self.data, [inside for inside, _ in self._in_span(best)]
        power = np.maximum([inside[0, 0].real for inside in spans], RESIDUAL_FLOOR)
        residual = 1 - power + RESIDUAL_FLOOR
        share = np.clip(([np.linalg.norm(one, 2) for one in spans] - power) / residual, 1e-9, 1)
        slope = score_slope(power, data.snapshots, data.phones) * residual + 1e-9
        dimensions, white = np.array([len(one) - 1 for one in spans]), self.white_freedom * slope
        told = (dimensions > 0) & (dimensions < white)
        chances = betaincc(dimensions[told], (white - dimensions)[told], share[told])
        if not (chances < MISFIT_LEVEL / data.tones).any():
            return self
        exponents = np.minimum(np.maximum(dimensions, 1) / (share * slope), self.white_freedom)
        exponents /= 1 + (1 - exponents / self.white_freedom) * (np.sqrt(data.tones) - 1)
        floor = float(np.exp(np.log(share * residual)[told].mean()))
        exponents *= 1 + floor / ((1 - share) * residual + floor)
        return self.with_exponents(np.minimum(exponents, self.white_freedom), floor)

    def effective_snapshots(self, best: np.ndarray | None = None) -> float:
        """How many snapshots of the assumed noise would leave a residual as uneven as this one.

        Many snapshots show up every flaw in that noise, which must not pass for a source. The
        residual is all the data, or what lies beside the replica of `best`: in the modes' span, if
        that has room. Each entry of its covariance should be within 1/√J of the identity's.
        """
        residuals = [(np.diag(shares), np.ones(len(shares))) for shares in self.shares]
        if best is not None:
            spans = [(inside[1:, 1:], sizes) for inside, sizes in self._in_span(best)]
            replicas = self.whitened(self.model.fields(best[None]))
            beside = np.linalg.svd(replicas).Vh[:, 1:]
            rest = beside.conj() * self.shares[:, None] @ beside.mT
            residuals = [pair for pair in spans if len(pair[1]) > 1]
            residuals = residuals or [(each, np.ones(len(each))) for each in rest]
        variances = []
        for covariance, sizes in residuals:
            weights = sizes**2 / (sizes @ sizes)
            flaws = covariance / (weights @ covariance.diagonal().real + 1e-30) - np.eye(len(sizes))
            variances.append((weights @ abs(flaws) ** 2 @ weights, 1 - weights @ weights))
        seen, entries = np.sum(variances, 0)
        excess = max(seen / (entries or 1) - 1 / self.data.snapshots, 0)
        return max(1.0, 1 / (1 / self.data.snapshots + FLAW_MARGIN * excess))

    def _trusted(self, power: np.ndarray) -> np.ndarray:
        noise = (self.data.snapshots - 1) / (self.data.snapshots * self.data.phones - 1)
        return noise + (power - noise) / (1 + self.floor)

    def _in_span(self, best: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each tone's covariance, on the replica of `best` and the other axes that its modes span,
        and how strong the modes are on those others."""
        covariances = []
        replicas = self.whitened(self.model.fields(best[None]))[:, 0]
        for tone, (k, (source,), phones) in enumerate(
            self.model.modal_factors(best, best[[DEPTH]])
        ):
            modes = self.basis[tone] @ phones * np.exp((k.imag - k.imag.max()) * best[RANGE])
            modes *= np.hypot(abs(source), abs(source).mean())
            others = modes - np.outer(replicas[tone], replicas[tone].conj() @ modes)
            axes, sizes, _ = np.linalg.svd(others, full_matrices=False)
            energy_left = np.cumsum(sizes[::-1] ** 2)[::-1]
            heard = energy_left > (1 - SPAN_SHARE) * np.vdot(modes, modes).real
            span = np.c_[replicas[tone], axes[:, heard]]
            covariances.append((span.conj().T * self.shares[tone] @ span, sizes[heard]))
        return covariances
