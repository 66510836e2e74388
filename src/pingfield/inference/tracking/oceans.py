"""The search for the one ocean and array in which a track fits."""

from dataclasses import dataclass, replace

import numpy as np

from pingfield.inference.checks.withholding import SUSPECT_MISFIT
from pingfield.inference.priors import SLOPE
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.grids import Cells
from pingfield.inference.search.mirages import RISE, SCALINGS, steeper
from pingfield.inference.search.restarts import PATIENCE, persist
from pingfield.inference.tracking.joint import Fit, Joint
from pingfield.inference.tracking.lattice import CELL_ERROR, Lattice
from pingfield.inference.tracking.posterior import TrackPosterior, misfit
from pingfield.inference.tracking.windows import REPLICA_ERROR, Windows
from pingfield.runtime.progress import Progress

# Each restart scans this many oceans, and climbs from the best few.
OCEANS, CLIMBS = 32, 4
# A track is agreed on once this many climbs have reached it.
AGREED = 3
# A track that explains less of the tones' energy than this is in doubt.
GOOD_FIT = 0.9
# Choosing the ocean can gain this much log evidence from noise alone.
CHANCE_NEPERS = 10
# A rival is a track whose log evidence is this near the best.
RIVAL_NEPERS = 10
# In the search, the table of modes may be this wrong, as a share of a replica's energy.
TABLE_ERROR = 0.03
# A climb may change a track's ranges by this factor. Hiding it cuts out this share of them.
CORRIDOR, HIDDEN = 1.25, 0.08
# Hops along the ridge start from oceans that fit worse by about this share, on each axis.
RIDGE_LOSS, MAX_HOPS = 0.03, 3


@dataclass(frozen=True)
class Candidate:
    """A `fit`, the chance (window) that a source is `present`, the log `evidence` of its ocean, and
    the share of the tones' energy `explained`."""

    fit: Fit
    present: np.ndarray
    evidence: float
    explained: float

    def follows(self, path: np.ndarray) -> bool:
        """Whether that is much the same track."""
        ours = self.fit.path[:, ::2]
        return bool((np.quantile(abs(path[:, ::2] - ours) - 0.04 * ours, 0.7, 0) < 1.5).all())

    def beats(self, other: "Candidate") -> bool:
        """Whether it explains clearly more, or leaves clearly less."""
        more = self.evidence > 1.1 * max(other.evidence, CHANCE_NEPERS)
        return more or (
            self.evidence > other.evidence and 1 - other.explained > 1.5 * (1.01 - self.explained)
        )


class OceanSearch:
    """The oceans that suit some `windows`, best first in `found`. It refines the `model`."""

    def __init__(
        self, model: ForwardModel, windows: Windows, max_speed_m_s: float, rng: np.random.Generator
    ) -> None:
        self.model, self.windows, self._speed_m_s, self._rng = model, windows, max_speed_m_s, rng
        self.cells = Cells.of(model)
        self.found: list[Candidate] = []
        self._restarts = 0

    def run(self, progress: Progress = lambda fraction: None) -> Candidate:
        """Restart until several climbs have reached the best track, or restarting stops paying."""
        if len(self.model.centre) == 2:
            return self.restart()

        def restart() -> float:
            progress(1 - 0.5**self._restarts)
            return self.restart().evidence

        persist(restart, self._patience, 1, -np.inf)
        if SLOPE in self.model.unknowns.names and (best := self.found[0]).evidence > CHANCE_NEPERS:
            joint = replace(self._joint(best.present), error=REPLICA_ERROR / self.windows.axes)
            fit = _over_slopes(joint, best.fit)
            explained = self.windows.explained(joint.matched(fit), joint.present)
            self.found[0] = replace(best, fit=fit, explained=explained)
        return self.found[0]

    def restart(self) -> Candidate:
        """Climb from the best of some new oceans, and return the best so far. One restart in three
        goes beyond the ranges that were asked for."""
        unknowns, restart = self.model.unknowns, self._restarts
        if len(self.model.centre) == 2:
            self._climb(self._lattice(2, unknowns.bounds[:, 0]), self.model.centre)
            return self.found[0]
        lattice = self._lattice(1, (unknowns.bounds if restart % 3 == 1 else unknowns.cores)[:, 0])
        for point in self._promising(lattice, restart):
            self._climb(lattice, point)
        self._restarts += 1
        return self.found[0]

    def doubtful(self) -> bool:
        """Whether the best track leaves more than noise."""
        best = self.found[0]
        joint = self._joint(best.present)
        return best.explained < GOOD_FIT or misfit(joint, best.fit) > SUSPECT_MISFIT

    def _joint(self, present: np.ndarray) -> Joint:
        return Joint(self.model, self.windows, present, CELL_ERROR, self._speed_m_s)

    def _patience(self) -> int:
        """How many restarts in a row must gain little."""
        if self.doubtful():
            return PATIENCE
        if (best := self.found[0]).evidence < CHANCE_NEPERS / 2:
            return 2
        near = (other for other in self.found if other.evidence > best.evidence - RIVAL_NEPERS)
        return 1 + (not self._agreed()) + any(not best.follows(other.fit.path) for other in near)

    def _agreed(self) -> bool:
        """Whether several climbs have reached the best track, and it fits well."""
        if len(self.found) < AGREED or (best := self.found[0]).explained < GOOD_FIT:
            return False
        least = best.evidence - 0.03 * abs(best.evidence) - 3
        return sum(x.evidence > least and best.follows(x.fit.path) for x in self.found) >= AGREED

    def _lattice(self, fine: int, ranges_m: np.ndarray) -> Lattice:
        span_m = ranges_m.min() / CORRIDOR, ranges_m.max() * CORRIDOR
        step_s = self.windows.length_s
        return Lattice(self.model, self.cells, (1, fine), step_s, self._speed_m_s, span_m)

    def _surfaces(self, lattice: Lattice, point: np.ndarray) -> np.ndarray:
        """A track that is agreed on is hidden, so that the search turns to its rivals."""
        surfaces = lattice.surfaces(self.windows, point)
        if self._agreed():
            range_m, _, depth_m = self.found[0].fit.path.T[..., None]
            across = abs(lattice.ranges_m - range_m) < HIDDEN * range_m
            down = abs(lattice.depths_m - depth_m) < np.diff(self.cells.depths_m[:2])
            surfaces[across[..., None] & down[:, None]] = surfaces.min()
        return surfaces

    def _promising(self, lattice: Lattice, restart: int) -> np.ndarray:
        """The best of some new oceans. In the second restart, half are changes to the best yet.
        Later ones try one value at a time far out in its prior, on the arrays that fitted best."""
        unknowns, rng = self.model.unknowns, self._rng
        best = [candidate.fit.point for candidate in self.found[:CLIMBS]]
        if far := restart > 1 and restart % 3 != 1:
            points = unknowns.draw(2 * OCEANS, rng, 6)
            array = slice(unknowns.ocean.start)
            points[::2, array] = np.resize(best, points[::2].shape)[:, array]
            for axis, rows in enumerate(np.array_split(points, points.shape[1] - 2), start=2):
                shares = (np.arange(len(rows)) + rng.random()) / len(rows)
                rows[:, axis] = unknowns.priors[axis].quantile(shares, 0.25)
        else:
            points = unknowns.explore(OCEANS, rng)
            if restart:
                kept = rng.random(points[::2].shape) > 0.4
                points[::2] = np.where(kept, np.resize(best, kept.shape), points[::2])
            else:
                points[0] = self.model.centre
        points[:, :2] = self.model.centre[:2]
        if far:
            self.model.refine(points, 3 * TABLE_ERROR, 2 * CLIMBS)
        fits = [lattice.evidence(self._surfaces(lattice, x)) for x in points]
        return points[np.argsort(-(fits + unknowns.log_prior(points)))[:CLIMBS]]

    def _climb(self, lattice: Lattice, point: np.ndarray) -> None:
        """In turn, the best path in this ocean, and the best ocean near that path. A track that
        lags far behind is climbed only once."""
        windows, log_prior = self.windows, self.model.unknowns.log_prior
        smoothed = lattice.smooth(self._surfaces(lattice, point))
        lattice = self._lattice(2, smoothed.path[smoothed.present >= smoothed.present.max() / 2, 0])
        for first in True, False:
            joint = self._joint(smoothed.present)
            _, fit = joint.climb(Fit(smoothed.path, point), 3)
            smoothed = lattice.smooth(lattice.surfaces(windows, point := fit.point))
            if self.found and smoothed.evidence < 0.8 * self.found[0].evidence - RIVAL_NEPERS:
                break
            if first:
                joint.refine(fit, TABLE_ERROR)
        evidence = smoothed.evidence + log_prior(point) - log_prior(self.model.centre)
        explained = windows.explained(joint.matched(fit), joint.present)
        self.found.append(Candidate(fit, joint.present, float(evidence), explained))
        self.found.sort(key=lambda candidate: -candidate.evidence)


def maxima(joint: Joint, fit: Fit, rng: np.random.Generator) -> list[tuple[float, Fit]]:
    """The heights and fits of the distinct maxima around `fit`, best first.

    Nearly the same track fits several oceans, such as seabeds in which different modes resonate. So
    the climb starts again from oceans far along the ridge.
    """
    found = [joint.settled(fit)]
    for _ in range(MAX_HOPS if len(fit.point) > 2 else 0):
        height, posterior = found[0][0], TrackPosterior(joint, found[0][1])

        def is_new(
            fit: Fit, known: list[tuple[float, Fit]], posterior: TrackPosterior = posterior
        ) -> bool:
            return all(
                (abs(fit.shared - x.shared) > 2 * posterior.deviations).any() for _, x in known
            )

        # The better the data, the more maxima they tell apart.
        nepers = max(height, 400)
        starts = posterior.along_ridge(0.5 / RIDGE_LOSS / nepers, int(np.log2(nepers / 100)), rng)
        for start in starts:
            joint.refine(start, TABLE_ERROR)
            reached, end = joint.climb(start, 3)
            if reached > (0.98 * height - RIVAL_NEPERS if is_new(end, found) else height + 1):
                found.append(joint.settled(end))
        found.sort(key=lambda x: -x[0])
        found = [x for index, x in enumerate(found) if is_new(x[1], found[:index])]
        if found[0][0] < height + 2:
            break
    return found


def _over_slopes(joint: Joint, fit: Fit) -> Fit:
    """The best of the `mirages` of a track, from hops to other slopes for as long as they gain."""
    unknowns, (height, fit) = joint.model.unknowns, joint.climb(fit, 2)
    first = height
    for rise in RISE, -RISE:
        for _ in range(MAX_HOPS):
            far_m = fit.path[:, 0].max()
            change = steeper(unknowns, fit.point, far_m, rise)
            growth = 1 / (1 - rise * fit.path[:, :1] / far_m) - 1
            starts = [
                joint.moved(fit, fit.path * growth * [across, 2 * across, down], change[2:])
                for across, down in SCALINGS
            ]
            reached, end = joint.climb(max(starts, key=joint.height), 3)
            if reached < height + 1:
                break
            height, fit = reached, end
        if height > first:
            break
    return fit
