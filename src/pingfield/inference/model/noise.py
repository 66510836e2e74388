"""Noise as the sea makes it, and model error, both fitted to the data themselves.

At each tone their covariance is proportional to N = diag(eᵛ) + Σₚ exp(aₚ) Cₚ. The phones' levels v
are the same at all tones. The parts C are surface noise; noise from afar, in the trapped modes
alone; model error Φ diag|a|² Φᴴ, or a source's modes with random phases; and a measured
covariance, if there is one. v and a have Gaussian priors, so that few data leave the noise white.
"""

from dataclasses import dataclass, replace

import numpy as np

from pingfield.inference.model.likelihood import score, score_slope, unit_vectors
from pingfield.inference.propagation.forward import ForwardModel, unit
from pingfield.inference.unknowns import RANGE
from pingfield.mfp.observation import Observation

# Standard deviations of v: for each phone alone, and for a smooth change along the array.
OWN_NEPERS, SMOOTH_NEPERS = 0.35, 0.6
# The mean of each a, its deviation for all tones together, and for each tone alone.
PARTS = np.array([(-4.0, 2.5, 0.7), (-4.0, 3.5, 0.7), (-9.0, 2.5, 0.7), (3.0, 3.0, 1.0)])
DISTANT, MODEL_ERROR = 1, 2
# Beside a source, model error is expected to have this share ε of its power.
USUAL_ERROR = 0.003
# Where the ocean changes along the path, propagation models differ by about this share. A fit hides
# that error in the unknowns, so ln ε has only this deviation.
PATH_ERROR, PATH_NEPERS = 0.02, 0.5
# The modal parts are a misfit if they gain this much log-likelihood, which white noise seldom gives
# them, and hold this share of the noise. So is a shift of so many times the noise's variance.
MISFIT_NEPERS, MISFIT_SHARE = 6, 0.2
# This share of the model error is white, as are errors in the phones' gains and places.
WHITE_ERROR = 0.03
# A flaw in the fitted covariance counts this many times, since the fit has hidden part of it.
FLAW_MARGIN = 2
# The sea's own noise differs from Kuperman and Ingenito's by this share, however long one listens.
SURFACE_FLAW = 0.15


@dataclass(frozen=True)
class Noise:
    """A fitted `covariance` (tone, phone, phone) of any scale, and the `shares` (part, tone) of its
    power. In `ambient`, white noise stands for the model error. `state` holds v and a, in standard
    deviations of their priors. The data are worth this many `snapshots` of such noise. They show
    a `misfit` if they hold clearly more in the modes than white noise and surface noise would.
    """

    covariance: np.ndarray
    ambient: np.ndarray
    shares: np.ndarray
    state: np.ndarray
    snapshots: float = 1
    misfit: bool = False

    @property
    def from_surface(self) -> np.ndarray:
        """The share (tone) of surface noise, from near and far."""
        return self.shares[:MODEL_ERROR].sum(0)

    @property
    def modal_share(self) -> float:
        """The mean share of noise from afar and model error, where a missed source would count."""
        return float(self.shares[DISTANT : MODEL_ERROR + 1].sum(0).mean())


class NoiseModel:
    """The noise that an array may hear in the ocean of `model`.

    Model error has the modes of the ocean of `point`, with the `snr` (tone) at a phone. With no
    `point`, its place is taken by noise from afar: that of the CSDMs `afar` (tone, phone, phone),
    or with equipartition. `measured` (tone, phone, phone) may be rough, or of low rank: how far to
    trust it is fitted too.
    """

    def __init__(
        self,
        model: ForwardModel,
        point: np.ndarray | None = None,
        measured: np.ndarray | None = None,
        snr: np.ndarray | float = 0,
        afar: np.ndarray | None = None,
    ) -> None:
        *parts, mixed = model.surface_noise
        modal = mixed if point is None else _random_modes(model, point)
        white = WHITE_ERROR * _trace(modal)[:, None, None] / modal.shape[1]
        parts.append(modal + white * np.eye(modal.shape[1]) if afar is None else afar)
        parts += [] if measured is None else [measured]
        tones, phones, _ = parts[0].shape
        powers = _trace(np.array(parts)) / phones
        self._parts = parts / np.maximum(powers, 1e-300)[..., None, None] + 1e-6 * np.eye(phones)
        places_m = np.r_[model.unknowns.phones.across_m, model.unknowns.phones.depth_m[None]]
        along_m = places_m[np.ptp(places_m, axis=1).argmax()]
        angles = np.pi * (along_m - along_m.min()) / np.ptp(along_m)
        smooth = SMOOTH_NEPERS * np.cos(np.outer(angles, [1, 2, 3])) / [1, 2, 3]
        self._levels = np.c_[OWN_NEPERS * np.eye(phones), smooth]
        priors = PARTS[: len(parts)].copy()
        priors[MODEL_ERROR] = PARTS[DISTANT if point is None else MODEL_ERROR]
        unknowns, error = model.unknowns, USUAL_ERROR
        self._varying = bool(np.any(snr)) and point is not None and not unknowns.flat_at(point)
        if self._varying:
            error, priors[MODEL_ERROR, 1] = PATH_ERROR, PATH_NEPERS
        self._means = priors[:, :1].repeat(tones, 1)
        self._means[MODEL_ERROR] = np.log(np.exp(self._means[MODEL_ERROR]) + error * snr)
        self._shares = np.array(
            [np.c_[np.full(tones, common), own * np.eye(tones)] for _, common, own in priors]
        )
        self._size = phones + 3 + len(parts) * (tones + 1)

    def plain(self) -> Noise:
        """White noise, or nearly that which was measured."""
        return self.at(np.zeros(self._size), 0)

    def at(self, state: np.ndarray, most_modal: float = np.inf) -> Noise:
        """The noise of a `state`, with no modal part stronger than `most_modal`."""
        levels, weights = self._weights(state)
        weights[: MODEL_ERROR + 1] = np.minimum(weights[: MODEL_ERROR + 1], most_modal)
        shares = weights / (levels.mean() + weights.sum(0))
        ambient = self._white_for(slice(MODEL_ERROR, MODEL_ERROR + 1), levels, weights)
        return Noise(self._covariance(levels, weights), ambient, shares, state)

    def fit(self, data: Observation, snapshots: float, replicas: np.ndarray | None = None) -> Noise:
        """The most probable noise, beside a source with these `replicas` (tone, phone) or alone.

        The data count as this many `snapshots`. The modal parts compete, and each has a local
        maximum in which it takes the source too. So each leads one climb.
        """
        arguments = unit_vectors(data), snapshots, replicas
        options = {"maxiter": 60, "ftol": 3e-3 / (snapshots * data.tones * data.phones)}
        starts = np.zeros((2, self._size))
        for start, part in zip(starts, (DISTANT, MODEL_ERROR), strict=True):
            common = data.phones + 3 + part * (data.tones + 1)
            start[common] = max(-2.75 - self._means[part].mean(), 0) / self._shares[part, 0, 0]
        from scipy.optimize import minimize  # Slow to load, and every workflow reads this module.

        found = (
            minimize(self._cost, x, arguments, "L-BFGS-B", True, options=options) for x in starts
        )
        return self.at(min(found, key=lambda each: each.fun).x)

    def weighed(self, data: Observation, replicas: np.ndarray | None = None) -> Noise:
        """The `fit` to as many snapshots as the data turn out to be worth."""
        snapshots: float = data.snapshots
        for _ in range(2):
            noise, assumed = self.fit(data, snapshots, replicas), snapshots
            flaws, shift = self._residual_variances(data, noise, replicas)
            excess = FLAW_MARGIN * max(flaws - 1 / data.snapshots, shift - 1 / data.snapshots, 0)
            excess += SURFACE_FLAW**2 * noise.from_surface.mean()
            excess += self._varying * noise.shares[MODEL_ERROR].mean()
            snapshots = max(1.0, 1 / (1 / data.snapshots + excess))
            if snapshots > assumed / 2:
                break
        arguments = unit_vectors(data), snapshots, replicas
        plain = self._white_for(slice(DISTANT, MODEL_ERROR + 1), *self._weights(noise.state))
        gain = _cost(plain, *arguments)[0] - _cost(noise.covariance, *arguments)[0]
        misfit = data.snapshots * gain > MISFIT_NEPERS and noise.modal_share > MISFIT_SHARE
        misfit |= shift * data.snapshots > MISFIT_NEPERS
        return replace(noise, snapshots=snapshots, misfit=misfit)

    def log_probability(
        self, data: Observation, snapshots: float, noise: Noise | None = None
    ) -> float:
        """Of the data as noise alone, integrated over a by Laplace's method, near this `noise` or
        else the most probable."""
        noise = noise or self.fit(data, snapshots)
        parts = self._weights(noise.state)[1][..., None, None] * self._parts
        whitened = np.linalg.solve(noise.covariance, parts)
        whitened -= _trace(whitened)[..., None, None] * np.eye(data.phones) / data.phones
        fisher = snapshots * np.einsum("ptij,qtji->pqt", whitened, whitened).real
        fisher = np.einsum("pqt,pta,qtb->paqb", fisher, self._shares, self._shares)
        fisher = fisher.reshape(-1, np.prod(fisher.shape[2:]))
        occam = np.linalg.slogdet(np.eye(len(fisher)) + fisher).logabsdet / 2
        return -self._cost(noise.state, unit_vectors(data), snapshots, None)[0] - occam

    def _residual_variances(
        self, data: Observation, noise: Noise, replicas: np.ndarray | None
    ) -> tuple[float, float]:
        """The variance of the whitened CSDM's entries across the `replicas`, and of those that link
        them to the rest. Both are 1/J in this `noise`.

        A flaw in the noise's covariance raises the first, and model error the second, since both
        are the same in every snapshot. Entries are weighted by the model error's covariance.
        """
        whitening = np.linalg.inv(np.linalg.cholesky(noise.covariance))
        identity = np.eye(data.phones)
        vectors, weights = unit_vectors(data) @ whitening.mT, np.tile(identity, (data.tones, 1, 1))
        csdm, along = vectors.mT @ vectors.conj(), np.zeros((data.tones, data.phones, 1))
        if replicas is not None:
            along = unit(np.matvec(whitening, replicas))[..., None]
            across = (identity - along @ along.conj().mT) @ whitening
            weights = across @ self._parts[MODEL_ERROR] @ across.conj().mT
        weights /= _trace(weights)[:, None, None]
        levels, links = _trace(weights @ csdm) + 1e-30, csdm @ along
        flaws = weights @ csdm / levels[:, None, None] - weights
        variance = _trace(flaws @ flaws).sum() / ((1 - _trace(weights @ weights)).sum() + 1e-9)
        powers = _trace(along.conj().mT @ links) + 1e-30
        shifts = _trace(links.conj().mT @ weights @ links) / (levels * powers)
        return float(variance), float(shifts.mean())

    def _weights(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        phones, shares = np.split(state, [self._levels.shape[1]])
        exponents = self._means + np.matvec(self._shares, shares.reshape(len(self._means), -1))
        return np.exp((self._levels @ phones).clip(-8, 8)), np.exp(exponents.clip(-50, 50))

    def _covariance(self, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.diag(levels) + (weights[..., None, None] * self._parts).sum(0)

    def _white_for(self, parts: slice, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The covariance with white noise in place of some `parts`."""
        swap = weights[parts, :, None, None] * (np.eye(len(levels)) - self._parts[parts])
        return self._covariance(levels, weights) + swap.sum(0)

    def _cost(
        self, state: np.ndarray, vectors: np.ndarray, snapshots: float, replicas: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        """Minus the log posterior, with the noise's power integrated out, and its gradient."""
        levels, weights = self._weights(state)
        cost, slope = _cost(self._covariance(levels, weights), vectors, snapshots, replicas)
        by_phone = levels * slope.diagonal(0, 1, 2).real.sum(0)
        by_part = weights * np.vecdot(self._parts, slope).real.sum(-1)
        gradient = np.r_[by_phone @ self._levels, np.vecmat(by_part, self._shares).ravel()]
        return snapshots * cost + state @ state / 2, snapshots * gradient + state


def _cost(
    covariance: np.ndarray, vectors: np.ndarray, snapshots: float, replicas: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """Minus the log-likelihood of a snapshot in noise N of this `covariance`, and the matrices
    (tone, phone, phone) with which it changes by tr(slope · dN)."""
    inverse, phones = np.linalg.inv(covariance), covariance.shape[-1]
    filtered = vectors @ inverse.mT
    energy = np.vecdot(vectors, filtered).real.sum(-1)
    spread = filtered.mT @ filtered.conj() / energy[:, None, None]
    cost = np.linalg.slogdet(covariance).logabsdet + phones * np.log(energy)
    slope = inverse - phones * spread
    if replicas is not None:
        a = np.matvec(inverse, replicas)
        length = np.sqrt(np.vecdot(replicas, a).real + 1e-300)[:, None]
        a, b = a / length, np.matvec(spread, replicas) / length
        power = np.vecdot(replicas / length, b).real
        mixed = a[:, :, None] * (power[:, None] * a / 2 - b).conj()[:, None]
        change = mixed + mixed.conj().mT + power[:, None, None] * spread
        cost -= (phones - 1) * score(power, snapshots, phones)
        slope -= (phones - 1) * score_slope(power, snapshots, phones)[:, None, None] * change
    return float(cost.sum()), slope


def _trace(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.trace(matrices).real


def stripped_modes(model: ForwardModel, point: np.ndarray, range_m: float) -> np.ndarray:
    """The CSDMs (tone, phone, phone) of noise that had the same power in every trapped mode, this
    far away in the ocean of `point`."""
    cut_offs = 2 * np.pi * model.frequencies_hz / model.unknowns.environment.trapping_speed_m_s
    factors = zip(model.modal_factors(point, np.zeros(1)), cut_offs, strict=True)
    return np.array(
        [
            phones
            * (k.real > cut_off)
            * np.exp(2 * range_m * (k.imag - k.imag.max()))
            @ phones.conj().T
            for (k, _, phones), cut_off in factors
        ]
    )


def _random_modes(model: ForwardModel, point: np.ndarray) -> np.ndarray:
    """Of a source at any depth: half at the range of `point`, and half at the nearest range.

    With only the point's own modes, the error could take the source, and free the replica to match
    the rest.
    """
    depths_m, covariances = np.linspace(0, model.unknowns.value("water_depth_m", point), 23), []
    for k, sources, phones in model.modal_factors(point, depths_m):
        nepers = np.outer([point[RANGE], model.unknowns.cores[0, RANGE]], k.imag - k.imag.max())
        powers = (abs(sources) ** 2).sum(0) * np.exp(2 * nepers)
        weights = (powers / (powers @ (abs(phones) ** 2).sum(0) + 1e-300)[:, None]).mean(0)
        covariances.append(phones * weights @ phones.conj().T)
    return np.array(covariances)
