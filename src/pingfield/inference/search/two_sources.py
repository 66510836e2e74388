"""Two sources of the same tones in one ocean: find both, and take each out of the other's data."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.model.noise import NoiseModel, stripped_modes
from pingfield.inference.propagation.forward import unit
from pingfield.inference.search.climb import climb
from pingfield.inference.search.evidence import evidence
from pingfield.inference.search.grids import scan
from pingfield.inference.search.one_source import SCAN_LOADING, Search
from pingfield.inference.unknowns import POSITION, RANGE
from pingfield.mfp.observation import Observation

# This many peaks of the ambiguity surface are paired, in each of so many ordinary oceans.
PEAKS, PAIRED_OCEANS = 120, 32
# Each round nulls this many sources in turn, and scans for another in so many oceans near each.
NULLED, OCEANS = (12, 4), 6
# A pair must have this many times the evidence of one source, and of none: "very strong" on
# Kass and Raftery's scale.
LEAST_BAYES_FACTOR = 150
# At sea, model error can pass for a second source with less than this share of the first's power.
WEAKEST_SECOND = 0.1
# Noise from afar may have come this many water depths.
AFAR = 50, 150, 450


class PairLikelihood(Likelihood):
    """The power is that in the span of two replicas. A point has the second source's range, depth
    and any bearing after the axes of the first."""

    def __init__(self, single: Likelihood) -> None:
        vars(self).update(vars(single))
        names = self.model.unknowns.names
        self.own = [axis for axis, name in enumerate(names) if name in (*POSITION, "bearing_deg")]
        self.columns = np.tile(np.arange(len(names)), (2, 1))
        self.columns[1, self.own] = len(names) + np.arange(len(self.own))

    def replicas(self, points: np.ndarray) -> np.ndarray:
        """Whitened, (tone, point, source, axis)."""
        fields = self.model.patterns(points[:, self.columns].reshape(2 * len(points), -1))
        return self.whitened(fields).reshape(len(fields), len(points), 2, -1)

    def power(self, points: np.ndarray) -> np.ndarray:
        first, second = np.moveaxis(self.replicas(points), 2, 0)
        second = unit(second - first * np.vecdot(first, second)[..., None])
        return np.matvec(abs(first) ** 2 + abs(second) ** 2, self.shares).T


def separated(search: Search, data: Observation) -> list[tuple[Observation, np.ndarray]]:
    """For each of two sources, the strongest first: the `data` less the other, and its point.

    The list is empty unless the pair's evidence is far above that of noise alone, and that of the
    one source of the `search`. Any of the three may have model error beside it.
    """
    if data.phones < 4:
        return []
    model, noises, heard = search.model, search.noises, search.data
    (both, pair), snapshots = _best_pair(search), search.noise.snapshots
    fields = unit(model.fields(sources := pair[both.columns]))
    filters = both.basis.mT @ np.linalg.pinv(fields @ both.basis.mT)

    def less(data: Observation, source: int) -> Observation:
        taken = data.vectors @ filters[..., [source]] * fields[:, [source]]
        return replace(data, vectors=data.vectors - taken)

    noise = noises.fit(less(heard, 1), snapshots, fields[:, 0])
    both = PairLikelihood(Likelihood(model, heard, noise.covariance))
    peak = climb(both.counting(snapshots), pair[None], 2)
    volume = peak.log_masses - peak.heights + both.log_prior(peak.points)
    of_pair = both.minus_log_p(peak.points, snapshots) + volume + np.log(2)  # Either is first.
    of_pair += noises.log_probability(heard, snapshots, noise) - np.log(LEAST_BAYES_FACTOR)
    if of_pair < max(evidence(search, snapshots)) or of_pair < _from_afar(search):
        return []
    shares = (abs(data.vectors @ filters) ** 2).sum(1) / data.energy[:, None]
    loud, weak = np.argsort(-shares.sum(0))
    if search.model_error and np.median(shares[:, weak] / shares[:, loud]) < WEAKEST_SECOND:
        return []
    return [(less(data, weak), sources[loud]), (less(data, loud), sources[weak])]


def _from_afar(search: Search) -> float:
    """The log probability of the data as noise that has lost its steep modes, of which two replicas
    can span most. It is in the best ocean, which costs half a neper for each fitted value."""
    model, data, best, each = search.model, search.data, search.maxima.points[0], []
    for range_m in np.multiply(AFAR, model.unknowns.environment.water_depth_m):
        afar = stripped_modes(model, best, range_m)
        noises = NoiseModel(model, None, search.measured_noise, afar=afar)
        each.append(noises.log_probability(data, search.noise.snapshots))
    return float(logsumexp(each, b=1 / len(AFAR)) - len(best[2:]) / 2)


def _best_pair(search: Search) -> tuple[PairLikelihood, np.ndarray]:
    """Climb from pairs of peaks. Then null one source, scan for another, and climb again."""
    single, rng, unknowns = search.scanned, search.rng, search.model.unknowns
    both = PairLikelihood(single)

    def climbed(starts: np.ndarray) -> np.ndarray:
        return climb(both, climb(both, starts, 3).distinct(24).points, 8).distinct(6).points

    # One source bends the ocean to match two, so the starts come from ordinary oceans.
    ordinary = unknowns.draw(PAIRED_OCEANS, rng, 4)
    points = climbed(np.vstack([_paired_peaks(search, both, ocean) for ocean in ordinary]))
    alone = np.r_[scan(single, search.cells, ordinary, 4, rng), search.distinct_places()[:2]]
    for count in NULLED:
        nulled = np.r_[alone, points[:, both.columns[::-1]].reshape(-1, len(unknowns.names))]
        for point in nulled[:count]:
            fresh = unknowns.draw(OCEANS, rng, 4)
            oceans = point + rng.random((OCEANS, 1)) ** 2 * (fresh - point)
            oceans[:, both.own] = np.c_[np.tile(point[:2], (OCEANS, 1)), fresh[:, both.own[2:]]]
            rest = single.without(point).counting(search.noise.snapshots).loaded(SCAN_LOADING)
            others = scan(rest, search.cells, oceans, 4, rng)
            points = np.r_[points, np.c_[np.tile(point, (len(others), 1)), others[:, both.own]]]
        points, alone = climbed(points), alone[:0]
    for _ in range(2):
        search.model.refine(points[0, both.columns], 1e-3, 1)
        points = climb(both, points[:3], 8).points
    return both, points[0]


def _paired_peaks(search: Search, both: PairLikelihood, ocean: np.ndarray) -> np.ndarray:
    """The best few pairs of peaks in one `ocean`. Either source alone may rank below many
    sidelobes of the mixture.

    Unit replicas with the overlap ρ span the power (K₁₁ + K₂₂ − 2 Re ρ*K₁₂) / (1 − |ρ|²).
    """
    single = search.scanned
    peaks = scan(single, search.cells, np.tile(ocean, (3, 1)), PEAKS, search.rng)
    peaks = peaks[peaks[:, RANGE] <= max(search.model.unknowns.cores[1, RANGE], peaks[0, RANGE])]
    replicas = single.whitened(search.model.patterns(peaks))
    overlaps = replicas @ replicas.conj().mT
    csdm = replicas * single.shares[:, None] @ replicas.conj().mT
    own = csdm.diagonal(0, 1, 2).real
    power = own[:, None] + own[..., None] - 2 * (overlaps.conj() * csdm).real
    heights = np.triu(single.scores(power / (1.01 - abs(overlaps) ** 2)).sum(0), 1)
    first, second = np.divmod(np.argsort(-heights.ravel())[:2], len(peaks))
    return np.c_[peaks[first], peaks[second][:, both.own]]
