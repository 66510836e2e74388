"""The search of one recording for one source, with the noise fitted beside the best maximum."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from pingfield.inference.model.likelihood import RESIDUAL_FLOOR, Likelihood, diagonally_loaded
from pingfield.inference.model.mixture import Mixture
from pingfield.inference.model.noise import MODEL_ERROR, NoiseModel
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.climb import Maxima, climb
from pingfield.inference.search.evidence import p_value
from pingfield.inference.search.grids import layers, scan
from pingfield.inference.search.hopping import PATIENCE, BasinHopping
from pingfield.inference.unknowns import RANGE
from pingfield.mfp.observation import Observation
from pingfield.runtime.progress import Progress

STARTS, MAXIMA = 96, 24
# Noise seldom has a p-value below the first, or data that are read the wrong way below the second.
SIGNIFICANT, BEYOND_CHANCE = 0.01, 1e-10
# The replicas' own error may cost each tone's log-likelihood this much.
REPLICA_ERROR = 0.3
# The scans load the data's diagonal by this share, since a first match is never closer.
SCAN_LOADING = 1 / 6


class Search(BasinHopping):
    """The local maxima of one recording's posterior, as far as they have been found.

    `measured_noise` (tone, phone, phone) is a covariance of noise alone. `model_error` allows for
    an ocean that the unknowns cannot describe. The search refines its own fork of the `model`, and
    tries the point `guess` beside its own.
    """

    hops = 32
    maxima: Maxima
    likelihood: Likelihood
    """In the `noise` that fits beside the best maximum."""

    def __init__(
        self,
        model: ForwardModel,
        data: Observation,
        rng: np.random.Generator,
        *,
        measured_noise: np.ndarray | None = None,
        model_error: bool = True,
        guess: np.ndarray | None = None,
    ) -> None:
        super().__init__(model, rng)
        model, self.measured_noise, self.model_error = self.model, measured_noise, model_error
        self.noises = NoiseModel(model, None, measured_noise)
        self.data = data = diagonally_loaded(data, self.noises.plain().ambient)
        self.noise = noise = self.noises.weighed(data)
        self.surface_share_alone = noise.shares[: MODEL_ERROR + 1].sum(0)
        """The share (tone) of the sound that comes from the surface, if there is no source."""
        # A strong source passes for modal noise, and must not be whitened away before it is found.
        ambient = self.noises.at(noise.state, noise.snapshots / 4).ambient
        self._first = Likelihood(model, data, ambient).counting(noise.snapshots)
        self.scanned = self._first.loaded(SCAN_LOADING)
        self.points = np.empty((0, len(model.centre)))
        """The maxima (maximum, axis) of the likelihood that is `scanned`, best first."""
        self._guess = self.points if guess is None else guess[None]
        self._ever_found = self.points

    def oceans(self) -> np.ndarray:
        return layers(self.scanned, self.cells, self.rng)

    def scan_and_climb(self, oceans: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        scanned, count = self.scanned, int(STARTS * effort)
        starts = scan(scanned, self.cells, oceans, count, self.rng)
        starts = climb(scanned, starts, 3).distinct(count // 3).points
        maxima = self.settled(scanned, np.r_[starts, self._guess], 3)
        self._ever_found = np.r_[self._ever_found, maxima.points]
        best = climb(scanned, np.r_[self.points, maxima.points], 1).distinct(MAXIMA)
        self.points, self.height = best.points, best.heights[0]
        return maxima.points, maxima.heights[0]

    def restart(self, number: int = 0, effort: float = 1.0) -> None:
        """And then fit the noise beside the best point, and climb to the `maxima` in it."""
        super().restart(number, effort)
        self.model.recentre(self.points[0])
        self._fit_noise(self.points[0])
        self.maxima = self.settled(self.likelihood, self.points, 2)

    def find(self, least: int = 1, progress: Progress = lambda fraction: None) -> Self:
        super().find(least, progress)
        self._settle_noise()
        return self

    def polish(self) -> Self:
        """If there is a misfit, climb from oceans close to the best. The scans' diagonal loading
        hides the difference between peaks that both match well."""
        if self.noise.misfit:
            unknowns, best = self.model.unknowns, self.points[0]
            near = best + unknowns.widths / 10 * self.rng.normal(size=(STARTS, len(best)))
            near[:, :2] = best[:2]
            starts = np.r_[self.maxima.points, unknowns.clipped(near)]
            self.maxima = self.settled(self.likelihood, starts, 2)
            self._settle_noise()
        return self

    @property
    def mismatch(self) -> float:
        """1 − the Bartlett power over that of the data's principal eigenvector."""
        return float(1 - np.mean(self._first.power(self.points[:1]) / self._first.shares[:, 0]))

    @cached_property
    def p_value(self) -> float:
        """Against noise alone, once the search has ended."""
        return p_value(self)

    @property
    def significant(self) -> bool:
        return self.p_value <= SIGNIFICANT

    @property
    def beyond_chance(self) -> bool:
        return self.p_value < BEYOND_CHANCE

    def misread(self, how: str) -> "Search":
        vectors, noise = self.data.vectors, self.measured_noise
        vectors = vectors.conj() if how == "conjugated" else vectors[..., ::-1]
        if noise is not None:
            noise = noise.conj() if how == "conjugated" else noise[:, ::-1, ::-1]
        data = replace(self.data, vectors=vectors)
        return Search(self.start, data, self.rng, measured_noise=noise)

    def distinct_places(self) -> np.ndarray:
        """The best point found in each neighbourhood, best first, but with those beyond the ranges
        asked for last."""
        found = self._ever_found[np.argsort(-self.scanned.log_posterior(self._ever_found))]
        firsts = np.unique(self.cells.place(found) // [8, 3], axis=0, return_index=True)[1]
        found, far_m = found[np.sort(firsts)], self.model.unknowns.cores[1, RANGE]
        return found[np.argsort(found[:, RANGE] > far_m, kind="stable")]

    def settled(self, likelihood: Likelihood, starts: np.ndarray, rounds: int) -> Maxima:
        """Climb, solve the oceans of the maxima that could be the best, and climb again."""
        maxima = climb(likelihood, starts, 5).distinct(MAXIMA)
        for _ in range(rounds):
            rivals = maxima.points[:4][maxima.heights[:4] > maxima.heights[0] - 8]
            if not self.model.refine(rivals, tolerance(likelihood, rivals[0]), 2):
                break
            maxima = climb(likelihood, maxima.points, 4).distinct(MAXIMA)
        return maxima

    def proposal(self, power: float = 1.0) -> Mixture:
        """A Student distribution on each maximum, as wide as the likelihood to this `power` makes
        it, and a wide one for all that lies between."""
        maxima, unknowns = self.maxima, self.model.unknowns
        masses = maxima.log_masses
        weights = softmax(masses) + softmax(masses / 3) / 2
        kept = weights > min(2e-3, weights[0] / 2)
        prior = unknowns.pull(maxima.points[kept])[1][..., None] * np.eye(len(unknowns.names))
        covariances = np.linalg.inv(power * maxima.curvatures[kept] + (1 - power) * prior)
        peaks = Mixture.of(weights[kept], maxima.points[kept], (covariances + covariances.mT) / 2)
        wide = Mixture.of(
            np.ones(1), self.model.centre[None], np.diag(unknowns.widths**2 / 8)[None]
        )
        return peaks.joined(wide, 0.1)

    def patience(self) -> int:
        """Where far-flung maxima fit a clear source about as well, there may be more of them."""
        heights, places = self.maxima.heights, self.cells.place(self.maxima.points)
        apart = (abs(places - places[0]) > [8, 2]).any(1)
        contested = heights[0] > 30 and (heights[apart] > heights[0] - 12).any()
        return PATIENCE if self.noise.misfit or contested else 0

    def _settle_noise(self) -> None:
        """Fit it beside the best of the `maxima`. A fit that counts few snapshots leans on the
        priors, and its residual keeps them few, so repeat for as long as they grow."""
        counted = 0.0
        while self.noise.snapshots > 1.2 * counted:
            counted = self.noise.snapshots
            self.maxima = self.settled(self.likelihood, self.maxima.points, 1)
            self._fit_noise(self.maxima.points[0])

    def _fit_noise(self, best: np.ndarray) -> None:
        model, data = self.model, self.data
        power = self._first.power(best[None])[0]
        snr = power.clip(0) / (1 - power + RESIDUAL_FLOOR)
        self.noises = NoiseModel(model, best, self.measured_noise, snr)
        self.noise = noise = self.noises.weighed(data, model.fields(best[None])[:, 0])
        self.likelihood = (
            Likelihood(model, data, noise.covariance).counting(noise.snapshots)
            if self.model_error
            else Likelihood(model, data, noise.ambient)
        )


def tolerance(likelihood: Likelihood, best: np.ndarray) -> np.ndarray:
    """How wrong (tone) the replicas near the point `best` may be, as 1 − |ĜᴴĜ′|²."""
    power = likelihood.power(best[None])[0].clip(1e-3, 1)
    return REPLICA_ERROR * (1 - power) / power / likelihood.exponent + 2 * RESIDUAL_FLOOR
