"""The search for the one ocean and array in which a track fits."""

from dataclasses import dataclass

import numpy as np

from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.grids import Cells
from pingfield.mfp.inference.tracking.joint import Fit, Joint
from pingfield.mfp.inference.tracking.lattice import CELL_ERROR, Lattice
from pingfield.mfp.inference.tracking.windows import Windows
from pingfield.progress import Progress

# Each look scans this many oceans, and climbs from the best few.
OCEANS, CLIMBS = 32, 4
# A look that gains little ends the search if this many climbs agree; so do this many in a row.
AGREED, PATIENCE = 3, 3
# A track that explains less of the tones' energy than this is in doubt.
GOOD_FIT = 0.9
# Choosing the ocean can gain this much log evidence from noise alone.
CHANCE_NEPERS = 10
# In the search, the table of modes may be this wrong, as a share of a replica's energy.
TABLE_ERROR = 0.03
# Each hop starts from this many oceans, drawn with the likelihood raised to this power.
RESTARTS, RIDGE_POWER, MAX_HOPS = 6, 0.01, 3


@dataclass(frozen=True)
class Candidate:
    """A `fit`, the log `evidence` of its ocean, and the share of the tones' energy `explained`."""

    fit: Fit
    evidence: float
    explained: float

    def agrees(self, other: "Candidate") -> bool:
        """Whether the other has much the same track, and fits nearly as well."""
        ours, theirs = self.fit.path[:, ::2], other.fit.path[:, ::2]
        near = np.median(abs(theirs - ours) - 0.04 * ours, 0) < 1
        return bool(near.all() and other.evidence > self.evidence - 0.03 * abs(self.evidence) - 3)

    def beats(self, other: "Candidate") -> bool:
        """Whether it explains clearly more, or leaves clearly less."""
        more = self.evidence > 1.2 * max(other.evidence, CHANCE_NEPERS)
        return more or (
            self.evidence > other.evidence and 1 - other.explained > 1.5 * (1.01 - self.explained)
        )


class OceanSearch:
    """The oceans that suit some `windows`, best first in `found`. It refines the `model`."""

    def __init__(
        self, model: ForwardModel, windows: Windows, max_speed_m_s: float, rng: np.random.Generator
    ) -> None:
        self.model, self.windows, self._speed_m_s, self._rng = model, windows, max_speed_m_s, rng
        cells = Cells.of(model)
        self._coarse, self._finer = (
            Lattice(model, cells, fine, windows.length_s, max_speed_m_s)
            for fine in ((1, 1), (1, 2))
        )
        self.found: list[Candidate] = []

    def run(self, looks: int, progress: Progress = lambda fraction: None) -> Candidate:
        """Look until several climbs have reached the best track, or looking stops paying."""
        if len(self.model.centre) == 2:
            return self._climbed(self.model.centre)
        before, failures = -np.inf, 0
        for look in range(looks):
            for count, point in enumerate(self._promising(), start=1):
                self.found.append(self._climbed(point))
                progress(1 - (2 - count / CLIMBS) / 2 ** (look + 1))
            self.found.sort(key=lambda candidate: -candidate.evidence)
            best = self.found[0]
            failures = 0 if best.evidence > 1.02 * before + 2 else failures + 1
            agreed = sum(best.agrees(other) for other in self.found) >= AGREED
            if failures >= PATIENCE or (failures and agreed and best.explained > GOOD_FIT):
                break
            before = best.evidence
        return self.found[0]

    def _promising(self) -> np.ndarray:
        """The best of some new oceans. After the first look, half are changes to the best yet."""
        unknowns, rng = self.model.unknowns, self._rng
        points = unknowns.explore(OCEANS, rng)
        if self.found:
            kept = rng.random(points[::2].shape) > 0.4
            best = [candidate.fit.point for candidate in self.found[:CLIMBS]]
            points[::2] = np.where(kept, np.resize(best, kept.shape), points[::2])
        else:
            points[0] = self.model.centre
        points[:, :2] = self.model.centre[:2]
        fits = [self._coarse.evidence(self._coarse.surfaces(self.windows, x)) for x in points]
        return points[np.argsort(-(fits + unknowns.log_prior(points)))[:CLIMBS]]

    def _climbed(self, point: np.ndarray) -> Candidate:
        """In turn, the best path in this ocean, and the best ocean near that path."""
        lattice, windows = self._finer, self.windows
        for steps in 4, 3:
            smoothed = lattice.smooth(lattice.surfaces(windows, point))
            joint = Joint(self.model, windows, smoothed.present, CELL_ERROR, self._speed_m_s)
            fit = joint.climb(Fit(smoothed.path, point), steps)
            point = fit.point
            joint.refine(fit, TABLE_ERROR)
        prior = self.model.unknowns.log_prior(np.array([point, self.model.centre]))
        evidence = lattice.evidence(lattice.surfaces(windows, point)) + prior[0] - prior[1]
        return Candidate(fit, evidence, windows.explained(joint.matched(fit), smoothed.present))


def summits(joint: Joint, fit: Fit, rng: np.random.Generator) -> list[tuple[float, Fit]]:
    """The heights and fits of the summits around `fit`, best first.

    Nearly the same track fits several oceans, such as seabeds in which different modes resonate. So
    the climb starts again from oceans far along the ridge, with the track moved to suit.
    """
    found = [settled(joint, fit, 2)]
    for _ in range(MAX_HOPS if len(fit.point) > 2 else 0):
        height, best = found[0]
        points, shifts, _ = joint.draws(best, RESTARTS, rng, RIDGE_POWER)
        starts = map(Fit, joint.within(best.path + shifts), points)
        tried = sorted((settled(joint, start, 1) for start in starts), key=lambda x: -x[0])
        found += [settled(joint, start, 2) for _, start in tried[:2]]
        found.sort(key=lambda x: -x[0])
        if found[0][0] < height + 2:
            break
    return found


def settled(joint: Joint, fit: Fit, rounds: int) -> tuple[float, Fit]:
    """In turn, solve the ocean of `fit` and climb. Also returns the height reached."""
    for _ in range(rounds):
        joint.refine(fit)
        fit = joint.climb(fit, 3)
    if rounds > 1:
        joint.refine(fit)
    return joint.height(fit), fit
