"""The search for the one ocean and array in which a track fits."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pingfield.inference.model.gains import with_gain_errors
from pingfield.inference.model.joint import Fit, Joint
from pingfield.inference.model.mismatch import SUSPECT_MISFIT, Mismatch, track_mismatch
from pingfield.inference.model.windows import Windows
from pingfield.inference.priors import SLOPE
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.hopping import PATIENCE, BasinHopping
from pingfield.inference.search.lattice import CELL_ERROR, Lattice, Smoothed
from pingfield.inference.unknowns import APART, RANGE

# Each restart scans this many oceans, and climbs from the best few.
OCEANS, CLIMBS = 32, 4
# For each unknown, a wrong peak that hides the right one can gain the first log evidence. With the
# second, its misfit would show.
WRONG_NEPERS, STRONG_NEPERS = 3.5, 80
# A wrong model cannot match data that have this many axes for each unknown.
OVERDETERMINED = 5
# A climb may change a track's ranges by this factor.
CORRIDOR = 1.25


class Candidate(NamedTuple):
    """A `fit` of the `joint`, the log `evidence` of its ocean, and what it has `missed`."""

    joint: Joint
    fit: Fit
    evidence: float
    missed: Mismatch


class TrackSearch(BasinHopping):
    """For the best track in some `windows`. It has `found` candidates, best first."""

    hops = OCEANS // 3
    _coarse: Lattice

    def __init__(
        self, model: ForwardModel, windows: Windows, max_speed_m_s: float, rng: np.random.Generator
    ) -> None:
        super().__init__(model, rng)
        self.windows, self._speed_m_s = windows, max_speed_m_s
        self.found: list[Candidate] = []
        self.wrong_nepers = WRONG_NEPERS * len(model.centre)
        """The log evidence that a wrong peak can gain by its choice of ocean."""

    @property
    def mismatch(self) -> float:
        """Never below what noise may hide, or the replicas themselves may miss."""
        return max(*self.found[0].missed, SUSPECT_MISFIT / 2)

    @property
    def significant(self) -> bool:
        return self.height > self.wrong_nepers

    @property
    def beyond_chance(self) -> bool:
        unknowns, axes = len(self.model.centre), self.windows.axes.sum()
        return self.height > STRONG_NEPERS * unknowns and axes > OVERDETERMINED * unknowns

    @property
    def lead_nepers(self) -> float:
        """The log odds of the best track against the best that mostly lies elsewhere."""
        joint, best, *_ = self.found[0]
        water_m = self.model.unknowns.environment.water_depth_m
        reach_m = APART * np.c_[best.path[:, 0], np.full(len(best.path), water_m)]
        for _, fit, evidence, _ in self.found:
            apart = (abs(fit.path - best.path)[:, ::2] > reach_m).any(1)
            if joint.present @ apart > joint.present.sum() / 2:
                return self.height - evidence
        return np.inf

    def misread(self, how: str) -> "TrackSearch":
        return TrackSearch(self.model, self.windows.misread(how), self._speed_m_s, self.rng)

    def patience(self) -> int:
        if self.found[0].missed.misfit:
            return PATIENCE
        return 1 if self.beyond_chance else PATIENCE - 1

    def restart(self, number: int = 0, effort: float = 1.0) -> None:
        """One in four goes beyond the ranges that were asked for, as does a search of one ocean."""
        unknowns, beyond = self.model.unknowns, number % 4 == 3 or len(self.model.centre) == 2
        self._coarse = self._lattice(1, (unknowns.bounds if beyond else unknowns.cores)[:, RANGE])
        super().restart(number, effort)

    def oceans(self) -> np.ndarray:
        """The stated one, that with a ladder of slopes, and then any."""
        unknowns, oceans = self.model.unknowns, self.model.unknowns.explore(OCEANS, self.rng)
        oceans[0] = self.model.centre
        if SLOPE in unknowns.names:
            axis, rungs = unknowns.names.index(SLOPE), oceans[1::2]
            # Even rungs come first, so that half a restart still has the whole span of slopes.
            numbers = np.r_[0 : len(rungs) : 2, 1 : len(rungs) : 2]
            shares = (numbers + self.rng.random()) / len(rungs)
            rungs[:], rungs[:, axis] = oceans[0], unknowns.priors[axis].quantile(shares, 0.2)
        return oceans

    def scan_and_climb(self, oceans: np.ndarray, effort: float) -> tuple[np.ndarray, float]:
        log_prior, lattice = self.model.unknowns.log_prior, self._coarse
        oceans[:, :2] = self.model.centre[:2]
        oceans = np.unique(oceans, axis=0)
        surfaces = partial(lattice.surfaces, self.windows)
        fits = log_prior(oceans) + [lattice.evidence(surfaces(point)) for point in oceans]
        best = oceans[np.argsort(-fits)[: int(np.ceil(CLIMBS * effort))]]
        climbed = [self._climbed(lattice.smooth(surfaces(point)), point) for point in best]
        new = self._settled(*max(climbed, key=lambda x: x[0].evidence + log_prior(x[1].point)))
        self.found = sorted([*self.found, new], key=lambda each: -each.evidence)
        self.height = self.found[0].evidence
        return new.fit.typical[None], new.evidence

    def best(self) -> Fit:
        """The best fit once the phones' gains are free. Errors in those draw a search to the wrong
        ocean, so all that it `found` compete again."""
        joint, best, *_ = self.found[0]
        if len((best := with_gain_errors(joint, best)).gain_errors):
            fits = (replace(best, path=x.fit.path, point=x.fit.point) for x in self.found)
            _, best = max((joint.climb(fit, 6) for fit in fits), key=lambda x: x[0])
        return best

    def _lattice(self, fine: int, ranges_m: np.ndarray) -> Lattice:
        span_m = ranges_m.min() / CORRIDOR, ranges_m.max() * CORRIDOR
        step_s = self.windows.length_s
        return Lattice(self.model, self.cells, (1, fine), step_s, self._speed_m_s, span_m)

    def _joint(self, smoothed: Smoothed) -> Joint:
        return Joint(self.model, self.windows, smoothed.present, CELL_ERROR, self._speed_m_s)

    def _climbed(self, smoothed: Smoothed, point: np.ndarray) -> tuple[Smoothed, Fit]:
        """The best ocean near this path, and then the best path in that ocean."""
        lattice = self._lattice(2, smoothed.path[smoothed.present >= smoothed.present.max() / 2, 0])
        _, fit = self._joint(smoothed).climb(Fit(smoothed.path, point), 3)
        smoothed = lattice.smooth(lattice.surfaces(self.windows, fit.point))
        return smoothed, replace(fit, path=smoothed.path)

    def _settled(self, smoothed: Smoothed, start: Fit) -> Candidate:
        """The lattice's evidence holds the likelihood of a path on its nodes, which is too rough to
        rank strong tracks. That of the fit takes its place."""
        joint = replace(self._joint(smoothed), error=self.windows.replica_error)
        log_prior = self.model.unknowns.log_prior
        _, fit = joint.settled(start)
        gain = joint.present @ (joint.log_likelihoods(fit) - smoothed.log_likelihoods)
        gain += log_prior(fit.point) - log_prior(self.model.centre)
        return Candidate(joint, fit, float(smoothed.evidence + gain), track_mismatch(joint, fit))
