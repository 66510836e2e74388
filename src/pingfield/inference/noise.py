"""Noise as the sea makes it, fitted to the data themselves.

At each tone its covariance is proportional to N = diag(eᵛ) + Σₚ exp(aₚ) Cₚ. The phones' levels v
are the same at all tones. The parts C are surface noise; noise from afar, in the trapped modes
alone; stray sound, or modes with random phases, as a wrong ocean leaves of a source; and a measured
covariance, if there is one. v and a have Gaussian priors, so that few data leave the noise white.
"""

from dataclasses import dataclass, replace

import numpy as np

from pingfield.inference.forward import ForwardModel
from pingfield.inference.likelihood import score, score_slope, unit_vectors
from pingfield.inference.unknowns import DEPTH, RANGE
from pingfield.mfp.observation import Observation

# Standard deviations of v: for each phone alone, and for a smooth change along the array.
OWN_NEPERS, SMOOTH_NEPERS = 0.35, 0.6
# The mean of each a, its deviation for all tones together, and for each tone alone.
PARTS = np.array([(-4.0, 2.5, 0.7), (-4.0, 3.5, 0.7), (-9.0, 2.5, 0.7), (3.0, 3.0, 1.0)])
DISTANT, STRAY = 1, 2
# This share of stray sound is white, as are errors in the phones' gains and places.
STRAY_FLOOR = 0.03


@dataclass(frozen=True)
class Noise:
    """A fitted `covariance` (tone, phone, phone) of any scale, and the `shares` (part, tone) of its
    power. `state` holds v and a, in standard deviations of their priors.

    Whiten by `ambient`, in which white noise stands for stray sound. Whitening by that itself would
    favour the weakest modes, which a wrong ocean spoils most.
    """

    covariance: np.ndarray
    ambient: np.ndarray
    shares: np.ndarray
    state: np.ndarray

    @property
    def from_surface(self) -> np.ndarray:
        """The share (tone) of surface noise, from near and far."""
        return self.shares[:STRAY].sum(0)


class NoiseModel:
    """The noise that an array may hear in the ocean of `model`.

    Stray sound has the modes of a source at `point`, or else of one anywhere. `measured` (tone,
    phone, phone) may be rough, or of low rank: how far to trust it is fitted too.
    """

    def __init__(
        self,
        model: ForwardModel,
        point: np.ndarray | None = None,
        measured: np.ndarray | None = None,
    ) -> None:
        parts = [
            *model.surface_noise,
            _stray(model, point),
            *([] if measured is None else [measured]),
        ]
        tones, phones, _ = parts[0].shape
        powers = np.trace(parts, axis1=2, axis2=3).real / phones
        self._parts = parts / np.maximum(powers, 1e-300)[..., None, None] + 1e-6 * np.eye(phones)
        places_m = np.r_[model.unknowns.phones.across_m, model.unknowns.phones.depth_m[None]]
        along_m = places_m[np.ptp(places_m, axis=1).argmax()]
        angles = np.pi * (along_m - along_m.min()) / np.ptp(along_m)
        smooth = SMOOTH_NEPERS * np.cos(np.outer(angles, [1, 2, 3])) / [1, 2, 3]
        self._levels = np.c_[OWN_NEPERS * np.eye(phones), smooth]
        priors = PARTS[: len(parts)]
        self._means = priors[:, :1]
        self._shares = np.array(
            [np.c_[np.full(tones, common), own * np.eye(tones)] for _, common, own in priors]
        )
        self._size = phones + 3 + len(parts) * (tones + 1)

    def plain(self) -> Noise:
        """What is expected beforehand: nearly white noise, or nearly that which was measured."""
        return self.at(np.zeros(self._size))

    def at(self, state: np.ndarray, most_modal: float = np.inf) -> Noise:
        """The noise of a `state`, with no modal part stronger than `most_modal`."""
        levels, weights = self._weights(state)
        weights[: STRAY + 1] = np.minimum(weights[: STRAY + 1], most_modal)
        shares = weights / (levels.mean() + weights.sum(0))
        covariance = self._covariance(levels, weights)
        swap = weights[STRAY, :, None, None] * (np.eye(len(levels)) - self._parts[STRAY])
        return Noise(covariance, covariance + swap, shares, state)

    def fit(
        self,
        data: Observation,
        snapshots: float,
        replicas: np.ndarray | None = None,
        part: int = STRAY,
    ) -> Noise:
        """The most probable noise, beside a source with these `replicas` (tone, phone) or alone.

        The data count as this many `snapshots`. The modal parts compete, and this `part` leads.
        """
        arguments = unit_vectors(data), snapshots, replicas
        options = {"maxiter": 60, "ftol": 3e-3 / (snapshots * data.tones * data.phones)}
        start = np.zeros(self._size)
        start[data.phones + 3 + part * (data.tones + 1)] = (-2.75 - PARTS[part, 0]) / PARTS[part, 1]
        from scipy.optimize import minimize  # Slow to load, and every workflow reads this module.

        found = minimize(self._cost, start, arguments, "L-BFGS-B", True, options=options)
        # Whitening by levels that chance alone could give would only favour this source over its
        # rivals, so they are shrunk as James and Stein did.
        told, own = snapshots * data.tones * OWN_NEPERS**2, found.x[: data.phones]
        by_chance = data.phones * told / (1 + told) ** 2
        shrunk = np.r_[own * max(0, 1 - by_chance / (own @ own + 1e-9)), found.x[data.phones :]]
        return replace(self.at(found.x), ambient=self.at(shrunk).ambient)

    def log_probability(self, data: Observation, snapshots: float, noise: Noise) -> float:
        """Of this noise, and of the data as that noise alone."""
        return -self._cost(noise.state, unit_vectors(data), snapshots, None)[0]

    def _weights(self, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        phones, shares = np.split(state, [self._levels.shape[1]])
        exponents = self._means + np.matvec(self._shares, shares.reshape(len(self._means), -1))
        return np.exp((self._levels @ phones).clip(-8, 8)), np.exp(exponents.clip(-50, 50))

    def _covariance(self, levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.diag(levels) + (weights[..., None, None] * self._parts).sum(0)

    def _cost(
        self, state: np.ndarray, vectors: np.ndarray, snapshots: float, replicas: np.ndarray | None
    ) -> tuple[float, np.ndarray]:
        """Minus the log posterior, with the noise's power integrated out, and its gradient."""
        levels, weights = self._weights(state)
        covariance, phones = self._covariance(levels, weights), len(levels)
        inverse = np.linalg.inv(covariance)
        filtered = vectors @ inverse.mT
        energy = np.vecdot(vectors, filtered).real.sum(-1)
        spread = filtered.mT @ filtered.conj() / energy[:, None, None]
        cost = np.linalg.slogdet(covariance).logabsdet + phones * np.log(energy)
        slope = inverse - phones * spread  # The change of the cost is tr(slope · dN).
        if replicas is not None:
            a = np.matvec(inverse, replicas)
            length = np.sqrt(np.vecdot(replicas, a).real + 1e-300)[:, None]
            a, b = a / length, np.matvec(spread, replicas) / length
            power = np.vecdot(replicas / length, b).real
            mixed = a[:, :, None] * (power[:, None] * a / 2 - b).conj()[:, None]
            change = mixed + mixed.conj().mT + power[:, None, None] * spread
            cost -= (phones - 1) * score(power, snapshots, phones)
            slope -= (phones - 1) * score_slope(power, snapshots, phones)[:, None, None] * change
        by_phone = levels * slope.diagonal(0, 1, 2).real.sum(0)
        by_part = weights * np.vecdot(self._parts, slope).real.sum(-1)
        gradient = np.r_[by_phone @ self._levels, np.vecmat(by_part, self._shares).ravel()]
        return snapshots * cost.sum() + state @ state / 2, snapshots * gradient + state


def _stray(model: ForwardModel, point: np.ndarray | None) -> np.ndarray:
    """Half is from the source of `point`, and half from all depths at the nearest range."""
    point = model.centre if point is None else point
    water_m = model.unknowns.value("water_depth_m", point)
    depths_m = np.r_[
        point[DEPTH] + water_m * np.linspace(-0.05, 0.05, 3), np.linspace(0, water_m, 23)
    ]
    covariances = []
    for k, sources, phones in model.modal_factors(point, depths_m):
        ranges_m = point[RANGE], model.unknowns.cores[0, RANGE]
        powers = np.array([(abs(part) ** 2).sum(0) for part in np.split(sources, [3])], float)
        powers *= np.exp(2 * np.outer(ranges_m, k.imag - k.imag.max()))
        weights = (powers / (powers @ (abs(phones) ** 2).sum(0) + 1e-300)[:, None]).sum(0)
        covariances.append(phones * weights @ phones.conj().T)
    return np.array(covariances) + 2 * STRAY_FLOOR / len(phones) * np.eye(len(phones))
