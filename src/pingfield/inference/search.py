"""From a recording to its posterior: scan grids, climb to the peaks, fit the noise, and sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp, softmax

from pingfield.inference.climb import Maxima, climb
from pingfield.inference.forward import ForwardModel
from pingfield.inference.grids import Cells, layers, scan
from pingfield.inference.likelihood import RESIDUAL_FLOOR, Likelihood, diagonally_loaded
from pingfield.inference.mixture import Mixture
from pingfield.inference.noise import DISTANT, STRAY, NoiseModel
from pingfield.inference.priors import Span
from pingfield.inference.sampler import KEPT_SWEEPS, Chains, sample
from pingfield.inference.unknowns import RANGE
from pingfield.mfp.observation import Observation

Progress = Callable[[float], None]

STARTS, MAXIMA = 96, 24
# A misfit is given up after this many restarts, or this many in a row that gain little.
MAX_RESTARTS, PATIENCE = 9, 5
EFFECTIVE_SIZE = 300
SIGNIFICANT = 0.01
# The replicas' own error may cost each tone's log-likelihood this much.
REPLICA_ERROR = 0.3
# This share of the chains, half of them moved as far again, may have a greater error. A position
# hardly feels it, unless the fit is poor. The ocean's own values do.
SPARE_FOR_POSITION, SPARE = 0.4, 0.15
# The sea's own noise differs from Kuperman and Ingenito's by this share, however long one listens.
SURFACE_FLAW = 0.15
# A first match is never this close, and one tone that is must not outweigh the rest.
FIRST_FLOOR = 0.2
# The data outweigh the priors when their log-likelihood counts this many times.
DATA_ALONE = 30
# The noise is fitted again if climbing in it has gained more log posterior than this.
SAME_FIT = 2.0
# The sweeps of each run of the chains, and the oceans that may be solved after it.
RUNS = ((16, 16), (24, 16), (64, 8), (128, 8), (256, 4), (512, 0))


@dataclass(frozen=True)
class Posterior:
    """The last run of the `chains`, the `likelihood` that they followed, and the `best` point."""

    chains: Chains
    likelihood: Likelihood
    best: np.ndarray


class Search:
    """The peaks of one recording's posterior, as far as they have been found.

    `measured_noise` (tone, phone, phone) is a covariance of noise alone. `model_error` allows for
    an ocean that the unknowns cannot describe. The search refines its own fork of the `model`, and
    tries the point `guess` beside its own.
    """

    maxima: Maxima
    effective_snapshots: float
    """How many snapshots of the fitted `noise` the data are worth."""
    likelihood: Likelihood
    """Whitened by the `noise` that fits beside the best maximum, with exponents for its misfit."""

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
        self.rng, self.measured_noise, self._model_error = rng, measured_noise, model_error
        self.noises = NoiseModel(model, None, measured_noise)
        self.data = data = diagonally_loaded(data, self.noises.plain().ambient)
        self.noise = self.noises.fit(data, data.snapshots)
        self.effective_snapshots = Likelihood(
            model, data, self.noise.covariance
        ).effective_snapshots()
        if self.effective_snapshots < data.snapshots / 2:
            self.noise = self.noises.fit(data, self.effective_snapshots)
        # A strong source passes for modal noise, and must not be whitened away before it is found.
        first = Likelihood(
            model, data, self.noises.at(self.noise.state, self.effective_snapshots / 4).ambient
        )
        self.scanned = first.with_exponents(
            self.effective_snapshots * (data.phones - 1), FIRST_FLOOR
        )
        self._found, self._highest = np.empty((0, len(model.centre))), -np.inf
        self._guess = self._found if guess is None else guess[None]
        self._ever_found, self._restarts = self._found, 0

    def restart(self, effort: float = 1.0) -> float:
        """Search from new grids; after the first time, also from changes to the best points so far.

        Returns how much the best fit has gained.
        """
        first, old, cells = self.scanned, self._found, self.cells
        scanned, self._restarts = first, self._restarts + 1
        if len(old) and self.misfit:
            self.model.refine(self.model.unknowns.explore(12, self.rng), 0.3, 6)
            # Low tones have wider peaks and fewer modes, so that many more oceans can be tried.
            if self._restarts % 2 == 0 and self.data.tones > 3:
                rising = np.argsort(self.model.frequencies_hz)
                scanned = first.only(rising[: (len(rising) + 1) // 2])
                cells, effort = Cells.of(scanned.model), 2.5 * effort
        draws = layers(scanned, cells, effort, self.rng)
        if len(old):
            draws[::2] = self._changed(draws[::2])
        starts = scan(scanned, cells, draws, int(STARTS * effort), self.rng)
        starts = starts if scanned is first else climb(scanned, starts, 4).points
        starts = np.r_[starts, self._changed(draws[1::2][: STARTS // 3])] if len(old) else starts
        maxima = climb(first, starts, 3).distinct(STARTS // 3)
        # The best peaks may be sidelobes in about the right ocean, so their oceans are scanned too.
        maxima = climb(first, np.r_[maxima.points, old, self._guess], 3).distinct(MAXIMA)
        starts = scan(first, self.cells, maxima.points[:4].repeat(3, 0), STARTS // 6, self.rng)
        maxima = self._settled(first, np.r_[maxima.points, starts], 3)
        self._found = starts = maxima.points
        self._ever_found = np.r_[self._ever_found, starts]
        # A prior's narrow core can hold a climb back from a higher peak in its tail, and so feign a
        # misfit. So the best also climb to where the data alone lead.
        plain = first.with_exponents(DATA_ALONE * first.white_freedom)
        starts = np.r_[climb(plain, starts[:3], 8).points, starts]
        for _ in range(2):
            self._fit_noise(starts[0])
            self.maxima = self._settled(self.likelihood, np.r_[starts, self._found[:4]], 2)
            before, starts = self.likelihood.log_posterior(starts[:1])[0], self.maxima.points
            if abs(self.maxima.heights[0] - before) < SAME_FIT and not self.misfit:
                break
        before, self._highest = self._highest, max(self._highest, maxima.heights[0])
        return float(self._highest - before)

    def find(self, least: int = 1) -> Self:
        """Search at least this many times, and then `persist`."""
        self.restart()
        self._recentre()
        self.persist(least - 1)
        self._recentre()
        return self

    def persist(self, least: int = 0) -> None:
        """Restart this many times, and while the fit is in doubt, until it stops paying."""
        failures = 0
        for count in range(MAX_RESTARTS):
            patience = PATIENCE if self.misfit else 3 if self._contested else self._modal
            if len(self.model.centre) == 2:  # With no other ocean to try, one pass is thorough.
                patience = min(patience, 1)
            if count >= least and failures >= patience:
                break
            failures = 0 if self.restart() > max(2, 0.03 * self._highest) else failures + 1

    @property
    def misfit(self) -> bool:
        """Whether the best fit leaves more in the modes than the sea's noise would."""
        return self._widened or bool(self.noise.shares[STRAY].mean() > 0.2)

    @property
    def doubtful(self) -> bool:
        """Whether what the best fit leaves could be a source that has not been matched, or it lies
        beyond the ranges asked for, where few modes are left and they match anything well."""
        far = self.maxima.points[0, RANGE] > self.model.unknowns.cores[1, RANGE]
        return bool(self.misfit or self._modal or far)

    @property
    def _modal(self) -> bool:
        return bool(self.noise.from_surface.mean() > 0.3)

    def bartlett_mismatch(self, ranges_m: Span = (0, np.inf)) -> float:
        """1 − the Bartlett power, on average over the tones, of the best match in `ranges_m`, or of
        the best of all if none was found there."""
        points = self._ever_found
        inside = points[:, RANGE].clip(*ranges_m) == points[:, RANGE]
        best = np.lexsort([self.scanned.log_posterior(points), inside])[-1:]
        return float(1 - self.scanned.power(points[best]).mean())

    @property
    def _contested(self) -> bool:
        """Whether far-flung maxima fit a clear source about as well: then there may be more."""
        heights, places = self.maxima.heights, self.cells.place(self.maxima.points)
        apart = (abs(places - places[0]) > [8, 2]).any(1)
        return bool(heights[0] > 30 and (heights[apart] > heights[0] - 12).any())

    def evidence(self, snapshots: float) -> tuple[float, float]:
        """How probable the data are, in logarithms, with a source and as noise alone.

        They count as this many `snapshots`. The first is the probability of the fitted noise, times
        the prior mean H of the inverse of each point's own p-value, by importance sampling.
        """
        model, data, noises = self.model, self.data, self.noises
        # Fewer snapshots than the maxima were climbed with make each of them wider.
        guide = self._guide(min(1, snapshots * (data.phones - 1) / self.likelihood.exponents.max()))
        beside = noises.fit(data, snapshots, model.fields(self.maxima.points[:1])[:, 0])
        points = guide.draw(1500, self.rng)
        weights = self.likelihood.log_prior(points) - guide.shares(points)[0]
        allowed = np.isfinite(weights)
        whitened = Likelihood(model, data, beside.covariance)
        weights[allowed] += whitened.minus_log_p(points[allowed], snapshots)
        noise = noises.log_probability(data, snapshots, beside)
        fits = [noises.fit(data, snapshots, None, part) for part in (DISTANT, STRAY)]
        alone = max(noises.log_probability(data, snapshots, fit) for fit in fits)
        return float(noise + logsumexp(weights) - np.log(len(points))), max(noise, alone)

    def significance(self) -> float:
        """−ln of the p-value: the chance that noise alone matches as well anywhere in the search.

        In noise, the ratio of the two `evidence`s exceeds h with a chance of about 1/(h − ln n),
        where n is the number of independent points. This is Wilson's harmonic mean p-value.
        """
        log_ratio = np.subtract(*self.evidence(self.effective_snapshots))
        background = np.log(self.cells.count) + len(self.model.centre) / 2
        if log_ratio < np.log(background + 1):
            return 0.0
        return float(log_ratio + np.log1p(-background * np.exp(-log_ratio)))

    def flatten(self) -> None:
        """Lower the exponents until the best maximum stands out no more than one of noise would."""
        likelihood = self.likelihood
        gain = likelihood.of_power(likelihood.power(self.maxima.points[:1]))[0]
        factor = min(1, (np.log(self.cells.count) + self.data.tones) / max(gain, 1))
        self.likelihood = likelihood.with_exponents(factor * likelihood.exponents, likelihood.floor)
        self.maxima = climb(self.likelihood, self.maxima.points, 1)

    def posterior(
        self,
        axes: slice = slice(2),
        effective_size: float = EFFECTIVE_SIZE,
        runs: tuple[tuple[int, int], ...] = RUNS,
        progress: Progress = lambda fraction: None,
    ) -> Posterior:
        """Sample until these `axes` have the `effective_size`, or the `runs` are used up."""
        likelihood, sweeps = self.likelihood, iter(count for count, _ in runs)
        spare = SPARE_FOR_POSITION if axes == slice(2) and not self.misfit else SPARE
        sampling = sample(likelihood.log_posterior, self._guide(), sweeps, self.rng)
        for run, (chains, (count, most)) in enumerate(zip(sampling, runs, strict=True)):
            progress((run + 1) / len(runs))
            if count >= KEPT_SWEEPS and chains.effective_sizes[axes].min() >= effective_size:
                break
            # Chains avoid oceans whose replicas are wrong, so look a little beyond them as well.
            points, earlier = (chains.points[sweep].copy() for sweep in (-1, 0))
            points[::2] += (points - earlier)[::2]
            points = self.model.unknowns.clipped(points)
            tolerance = self._tolerance(likelihood, self.maxima.points[0])
            self.model.refine(points, tolerance, most, spare)
        starts = np.r_[self.maxima.points[:1], chains.draws[[chains.heights.argmax()]]]
        return Posterior(chains, likelihood, climb(likelihood, starts, 4).points[0])

    def polished(self, likelihood: Likelihood, starts: np.ndarray, rounds: int) -> np.ndarray:
        """The best point that can be reached from `starts`, or from any found before."""
        return self._settled(likelihood, np.r_[starts, self._found], rounds).points[0]

    def distinct_places(self) -> np.ndarray:
        """The best point found in each neighbourhood, best first, but with those beyond the ranges
        asked for last."""
        found = self._ever_found[np.argsort(-self.scanned.log_posterior(self._ever_found))]
        firsts = np.unique(self.cells.place(found) // [8, 3], axis=0, return_index=True)[1]
        found, far_m = found[np.sort(firsts)], self.model.unknowns.cores[1, RANGE]
        return found[np.argsort(found[:, RANGE] > far_m, kind="stable")]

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
            self.maxima = self._settled(self.likelihood, self.maxima.points, 1)
            self._fit_noise(self.maxima.points[0])

    def _fit_noise(self, best: np.ndarray) -> None:
        model, data = self.model, self.data
        self.noises, self.effective_snapshots = (
            NoiseModel(model, best, self.measured_noise),
            data.snapshots,
        )
        replicas = model.fields(best[None])[:, 0]
        for _ in range(2):
            assumed, self.noise = (
                self.effective_snapshots,
                self.noises.fit(data, self.effective_snapshots, replicas),
            )
            seen = Likelihood(model, data, self.noise.covariance).effective_snapshots(best)
            unseen = SURFACE_FLAW**2 * self.noise.from_surface.mean()
            self.effective_snapshots = max(1, 1 / (1 / seen + unseen))
            if self.effective_snapshots > assumed / 2:
                break
        self.likelihood = Likelihood(model, data, self.noise.ambient)
        wider = self.likelihood.allowing_for_error(best)
        self._widened = wider is not self.likelihood
        if self._model_error:
            self.likelihood = wider

    def _settled(self, likelihood: Likelihood, starts: np.ndarray, rounds: int) -> Maxima:
        """Climb, solve the oceans of the maxima that could be the best, and climb again."""
        maxima = climb(likelihood, starts, 5).distinct(MAXIMA)
        for _ in range(rounds):
            rivals, behind = maxima.points[:4], maxima.heights[0] - maxima.heights[:4]
            tolerance = self._tolerance(likelihood, rivals[0])
            # The further behind a maximum is, the more wrong its replica must be to matter. A
            # search that has had to restart takes no such chance.
            matters = (self.model.errors(rivals).T / tolerance).mean(1) > 1 + behind
            matters |= self._restarts > 2 or not self.model.predictable
            rivals = rivals[matters & (behind < 8)]
            if not self.model.refine(rivals, tolerance, 2):
                break
            maxima = climb(likelihood, maxima.points, 4).distinct(MAXIMA)
        return maxima

    def _tolerance(self, likelihood: Likelihood, best: np.ndarray) -> np.ndarray:
        power = likelihood.power(best[None])[0].clip(1e-3, 1)
        residual = (1 - power + likelihood.floor) / power
        return REPLICA_ERROR * residual / likelihood.exponents + 2 * RESIDUAL_FLOOR

    def _guide(self, power: float = 1.0) -> Mixture:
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
