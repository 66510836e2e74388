"""The search of one recording for one source, with the noise fitted beside the best maximum."""

from functools import partial
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from pingfield.inference.model.likelihood import RESIDUAL_FLOOR, Likelihood, diagonally_loaded
from pingfield.inference.model.mixture import Mixture
from pingfield.inference.model.noise import MODEL_ERROR, NoiseModel
from pingfield.inference.priors import SLOPE, Span
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.climb import Maxima, climb
from pingfield.inference.search.grids import Cells, layers, scan
from pingfield.inference.search.mirages import mirages
from pingfield.inference.search.restarts import PATIENCE, persist
from pingfield.inference.unknowns import RANGE
from pingfield.mfp.observation import Observation

STARTS, MAXIMA = 96, 24
# The replicas' own error may cost each tone's log-likelihood this much.
REPLICA_ERROR = 0.3
# The scans load the data's diagonal by this share, since a first match is never closer.
SCAN_LOADING = 1 / 6


class Search:
    """The local maxima of one recording's posterior, as far as they have been found.

    `measured_noise` (tone, phone, phone) is a covariance of noise alone. `model_error` allows for
    an ocean that the unknowns cannot describe. The search refines its own fork of the `model`, and
    tries the point `guess` beside its own.
    """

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
        self.start, self.cells = model, Cells.of(model)
        self.model = model = model.fork()
        self.rng, self.measured_noise, self.model_error = rng, measured_noise, model_error
        self.noises = NoiseModel(model, None, measured_noise)
        self.data = data = diagonally_loaded(data, self.noises.plain().ambient)
        self.noise = noise = self.noises.weighed(data)
        self.surface_share_alone = noise.shares[: MODEL_ERROR + 1].sum(0)
        """The share (tone) of the sound that comes from the surface, if there is no source."""
        # A strong source passes for modal noise, and must not be whitened away before it is found.
        ambient = self.noises.at(noise.state, noise.snapshots / 4).ambient
        self._first = Likelihood(model, data, ambient).counting(noise.snapshots)
        self.scanned = self._first.loaded(SCAN_LOADING)
        self._found, self._highest = np.empty((0, len(model.centre))), -np.inf
        self._guess = self._found if guess is None else guess[None]
        self._ever_found = self._found

    def find(self, least: int = 1) -> Self:
        """Search at least this many times, and then while the fit is in doubt."""
        if not len(self._found):
            self.restart()
            self._recentre()
        persist(self.restart, self._patience, least - 1, self._highest)
        unknowns, best = self.model.unknowns, self.maxima.points[0]
        if self.noise.misfit and unknowns.may_be_flat and not unknowns.flat_at(best):
            # A slope strips the steep modes as a soft seabed does, and draws the search from it.
            level = Search(self.start, self.data, self.rng, measured_noise=self.measured_noise)
            persist(partial(level.restart, flat=True), lambda: PATIENCE, 1, -np.inf)
            if level._highest > self._highest:
                self.model.refine(level._found[:1], tolerance(self.scanned, level._found[0]), 1)
                self._guess = level._found[:1]
                self.restart()
        self._recentre()
        # A fit that counts few snapshots leans on the priors, and its residual keeps them few.
        counted = 1.0
        while self.noise.snapshots > 1.2 * counted:
            counted = self.noise.snapshots
            self._refit()
        return self

    def restart(self, effort: float = 1.0, *, flat: bool = False) -> float:
        """Search from new grids, perhaps of `flat` seabeds alone; after the first time, also from
        changes to the best points so far.

        Returns the log posterior of the best, as `scanned`.
        """
        scanned, old, cells, rng = self.scanned, self._found, self.cells, self.rng
        if len(old) and self.noise.misfit:
            self.model.refine(self.model.unknowns.explore(12, rng), 0.3, 6)
        draws = layers(scanned, cells, effort, rng)
        if flat:
            draws[:, self.model.unknowns.names.index(SLOPE)] = 0
        if len(old):
            draws[::2] = self._changed(draws[::2])
        starts = scan(scanned, cells, draws, int(STARTS * effort), rng)
        starts = np.r_[starts, self._changed(draws[1::2][: STARTS // 3])] if len(old) else starts
        maxima = climb(scanned, starts, 3).distinct(STARTS // 3)
        # The best peaks may be sidelobes in about the right ocean, so their oceans are scanned too.
        maxima = climb(scanned, np.r_[maxima.points, old, self._guess], 3).distinct(MAXIMA)
        starts = scan(scanned, cells, maxima.points[:4].repeat(3, 0), STARTS // 6, rng)
        maxima = self.settled(scanned, np.r_[maxima.points, starts], 3)
        self._found = starts = maxima.points
        self._ever_found, self._highest = np.r_[self._ever_found, starts], maxima.heights[0]
        for _ in range(2):
            self._fit_noise(starts[0])
            others = np.r_[self._found[:4], mirages(self.likelihood, starts[0])]
            self.maxima = self.settled(self.likelihood, np.r_[starts, others], 2)
            before, starts = self.likelihood.log_posterior(starts[:1])[0], self.maxima.points
            if self.maxima.heights[0] < before + 2 and not self.noise.misfit:
                break
        return float(self._highest)

    @property
    def doubtful(self) -> bool:
        """Whether what the best fit leaves could be a source that has not been matched, or it lies
        beyond the ranges asked for, where few modes are left and they match anything well."""
        far = self.maxima.points[0, RANGE] > self.model.unknowns.cores[1, RANGE]
        return bool(self.noise.misfit or self._modal or far)

    @property
    def best_match(self) -> np.ndarray:
        """The best point (axis) if there were no model error."""
        return self._found[0]

    def bartlett_mismatch(self, ranges_m: Span = (0, np.inf)) -> float:
        """1 − the Bartlett power over that of the data's principal eigenvector, on average over the
        tones, of the best match in `ranges_m`, or of the best of all if none was found there."""
        points = self._ever_found
        inside = points[:, RANGE].clip(*ranges_m) == points[:, RANGE]
        best = np.lexsort([self.scanned.log_posterior(points), inside])[-1:]
        return float(1 - np.mean(self._first.power(points[best]) / self._first.shares[:, 0]))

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
        return peaks.joined(wide, 0.5 if logsumexp(masses) < 5 + 2 * self.data.tones else 0.03)

    @property
    def _modal(self) -> bool:
        return bool(self.noise.from_surface.mean() > 0.3)

    def _patience(self) -> int:
        """Where far-flung maxima fit a clear source about as well, there may be more of them."""
        heights, places = self.maxima.heights, self.cells.place(self.maxima.points)
        apart = (abs(places - places[0]) > [8, 2]).any(1)
        contested = heights[0] > 30 and (heights[apart] > heights[0] - 12).any()
        patience = PATIENCE if self.noise.misfit or contested else self._modal
        # With no other ocean to try, one pass is thorough.
        return patience if len(self.model.centre) > 2 else min(patience, 1)

    def _changed(self, fresh: np.ndarray) -> np.ndarray:
        """Some of the best points so far, in oceans and arrays moved towards `fresh` ones. A third
        of their values go all the way."""
        found, count = self.distinct_places(), len(fresh)
        points = found[(self.rng.geometric(0.25, count) - 1) % len(found)]
        fresh = np.c_[points[:, :2], fresh[:, 2:]]
        points += self.rng.uniform(0, 0.4, (count, 1)) * (fresh - points)
        return np.where(self.rng.random(points.shape) < 1 / 3, fresh, points)

    def _recentre(self) -> None:
        if self.model.recentre(self.maxima.points[0]):
            self._refit()

    def _refit(self) -> None:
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
