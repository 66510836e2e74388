"""The forward model: the replica of any point, at each tone.

Modes come from the nearest ocean solved so far, to first order, and `refine` solves more oceans
wherever that is not accurate enough for the posterior at hand.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np

from pingfield.inference.priors import SLOPE
from pingfield.inference.propagation.anchors import Anchors
from pingfield.inference.propagation.mode_table import LANES, Places
from pingfield.inference.propagation.solver import MAX_TABLE_BYTES, Solver
from pingfield.inference.propagation.transect import Transect, nearest_changes
from pingfield.inference.unknowns import DEPTH, RANGE, Unknowns
from pingfield.ocean import Modes
from pingfield.ocean.roots import LostModeError
from pingfield.streams import stream

MAX_ANCHORS = 512
# At first, oceans with about this many modes in all are solved across the priors.
PRIOR_MODES = 2500
# Refining stops after this many solves in a row whose replicas were right to this share of the
# tolerance.
PATIENCE, KEPT_ERROR = 5, 0.7
# An error this many times that foreseen has a cause which no slope shows, such as a new mode.
UNFORESEEN = 10
# Another transect is solved in an ocean that differs by this share of a prior's width.
FAR_WIDTHS = 0.2


class ForwardModel:
    """Replicas at `frequencies_hz` for any values of the `unknowns`.

    Making one solves oceans all over the priors. `fork` it for each recording that shares them.
    """

    def __init__(self, unknowns: Unknowns, frequencies_hz: Sequence[float] | np.ndarray) -> None:
        self.unknowns, self.frequencies_hz = unknowns, np.array(frequencies_hz, float)
        self.centre, self._solver = unknowns.cores.mean(0), Solver(unknowns, self.frequencies_hz)
        self._anchors, self._free = Anchors(unknowns), len(self.centre[unknowns.ocean])
        # The error that each solve found, over that which was foreseen.
        self._error_ratios: tuple[float, ...] = (1.0,)
        typical = self._solver.solve(self.centre)
        self._solver.check_size(typical)
        self._transects: tuple[Transect, ...] = ()
        if unknowns.range_dependent:
            self._transects = (Transect(self._solver, self.centre),)
        self._matching = self._transects[0].matching if self._transects else None
        table = self._solver.table(self.centre, typical, self._matching)
        self._anchors = self._anchors.with_table(self.centre, table)

        rng = stream(0, "forward model")
        probes = np.tile(self.centre, (16, 1))
        probes[:, :2] = rng.uniform(unknowns.cores[0, :2], unknowns.cores[1, :2], (len(probes), 2))
        probes = unknowns.clipped(probes)
        self.steps = self._small_steps(probes)
        """For each axis, a change that turns a replica by about 0.01 rad."""
        most = int(np.clip(PRIOR_MODES // (sum(map(len, typical)) + 1), 2, 12))
        spread = unknowns.explore(2 * most, rng)
        spread[:, :2] = np.resize(probes[:, :2], (len(spread), 2))
        self.refine(spread, 0.1, most)

    def fork(self) -> Self:
        """A model with the same solved oceans, which `refine` can extend on its own."""
        twin = copy.copy(self)
        twin.surface_noise = self.surface_noise
        return twin

    @property
    def exhausted(self) -> bool:
        """Whether no more oceans may be solved."""
        size = sum(table.bytes for table in self._anchors.tables)
        return len(self._anchors) >= MAX_ANCHORS or size > MAX_TABLE_BYTES

    @cached_property
    def surface_noise(self) -> np.ndarray:
        """The CSDMs (kind, tone, phone, phone) of surface noise in the most likely ocean: from near
        by, from afar, and from afar with equipartition. They are white where no mode is trapped."""
        return self._solver.surface_noise()

    def fields(self, points: np.ndarray) -> np.ndarray:
        """Replicas (tone, point, phone): the pressure of a source that gives 1 at 1 m."""
        anchors, ocean = self.nearest(points), self.unknowns.environment
        losses = np.array([table.least_loss for table in self._anchors.tables])
        levels = np.exp(np.maximum(losses[anchors].T * points[:, RANGE], -200))
        depths_m = points[:, DEPTH] / self.unknowns.source_water_m(points) * ocean.water_depth_m
        levels /= np.nan_to_num(ocean.density_g_cm3(depths_m), nan=ocean.water.density_g_cm3)
        return self.patterns(points, anchors) * (levels * np.sqrt(-2j * np.pi))[..., None]

    def patterns(
        self,
        points: np.ndarray,
        anchors: np.ndarray | None = None,
        rates_m_s: np.ndarray | None = None,
    ) -> np.ndarray:
        """As `fields`, but of any length and phase, and in single precision.

        `anchors` (point), from `nearest`, holds each point to one expansion, as differences need.
        `rates_m_s` (point) are the range rates of a source that moves.
        """
        anchors = self.nearest(points) if anchors is None else anchors
        places = self._places(points, points[:, DEPTH, None], anchors)
        places = places if rates_m_s is None else places._replace(rates_m_s=rates_m_s)
        shape = len(self.frequencies_hz), len(points), len(self.unknowns.phones.depth_m)
        fields = np.zeros(shape, np.complex64)
        for table, chosen in self._anchors.groups(anchors):
            table.add_fields(chosen, places, fields)
        return fields

    def exact_fields(self, points: np.ndarray) -> np.ndarray:
        """As `fields`, from the solvers and no table, all in the ocean of the first point. Where
        that changes with range, there are only the tables."""
        if self.unknowns.transect_at(points[0]).range_dependent:
            return self.fields(points)
        return self._solver.fields(self._solver.solve(points[0]), points)

    def modal_factors(
        self, point: np.ndarray, depths_m: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each tone: k (mode), S (depth, mode) and P (phone, mode) in the ocean of `point`.

        A source at one of `depths_m` and a range r has the replica Σₘ Sₘ Pₘ exp(−ikₘr), but for a
        factor. With phones side by side, or in an ocean that changes with range, that holds only
        near the range of `point`.
        """
        each = self.many_factors(point[None], depths_m[None])
        return [(k[0], sources[0], phones[0]) for k, sources, phones in each]

    def many_factors(
        self, points: np.ndarray, depths_m: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The `modal_factors` of many `points`, each with its own row of `depths_m`, along a first
        axis. Modes that carry furthest come first, and silent ones fill the ends of the rows."""
        anchors = self.nearest(points)
        places, groups = self._places(points, depths_m, anchors), self._anchors.groups(anchors)
        for tone in range(len(self.frequencies_hz)):
            count = max(table.counts[tone] for table, _ in groups)
            k = np.zeros((len(points), -(-count // LANES) * LANES), complex)
            shapes = np.zeros((*places.depths.shape, k.shape[1]), np.complex64)
            for table, chosen in groups:
                table.modes(tone, chosen, places, k, shapes)
            k[k == 0] = -1j
            sources, phones = shapes[:, : depths_m.shape[1]], shapes[:, depths_m.shape[1] :]
            yield k[:, :count], sources[..., :count], phones[..., :count]

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The solved ocean (point) from which each point is expanded."""
        return self._anchors.nearest(points)

    @property
    def predictable(self) -> bool:
        """Whether the `errors` have been near enough to those of every solve so far."""
        return max(self._error_ratios) < UNFORESEEN

    def errors(self, points: np.ndarray) -> np.ndarray:
        """What 1 − |ĜᴴĜ′|² (tone, point) the replicas are expected to have, without a solve."""
        return np.mean(self._error_ratios) * self._anchors.errors(points)

    def refine(
        self, points: np.ndarray, tolerance: np.ndarray | float, most: int, spare: float = 0.0
    ) -> int:
        """Solve oceans of `points`, and keep up to `most` whose replicas were wrong, until no more
        than a share `spare` are expected to be. Returns how many were kept.

        Wrong is 1 − |ĜᴴĜ′|² beyond `tolerance` (tone), on average. The point that would mend the
        most comes first. One is solved in any case, to try the `errors`; unless the model is
        `predictable`, only solves count.
        """
        before, right, limits = len(self._anchors), 0, np.reshape(tolerance, (-1, 1))
        untried = np.ones(len(points), bool)
        while self._free and untried.any() and right < PATIENCE and not self.exhausted:
            excess = untried * (self.errors(points) / limits).mean(0)
            mended = np.mean(excess > 1) <= spare
            enough = (mended and not untried.all()) or right * spare > 1
            if len(self._anchors) - before >= most or (enough and self.predictable):
                break
            if mended or right > 2:  # Try the most doubtful: of those said to be right, or of all.
                chosen = int(np.where(mended & (excess > 1) | ~untried, -1, excess).argmax())
            else:
                chosen = self._anchors.most_useful(points, excess)
            point, untried[chosen] = points[[chosen]], False
            with suppress(LostModeError):
                solved = self._solver.solve(point[0])
                error = self._flat_error(point, solved)
                self._error_ratios += (error.sum() / self._anchors.errors(point).sum(),)
                right = 0 if (error / limits).mean() > KEPT_ERROR else right + 1
                if not right:
                    table = self._solver.table(point[0], solved, self._matching)
                    self._anchors = self._anchors.with_table(point[0], table)
        return len(self._anchors) - before

    def recentre(self, point: np.ndarray) -> bool:
        """Solve a transect in the ocean of `point` too, if its path is far from flat and its ocean
        far from those of the transects so far. Returns whether it was."""
        transects = self._transects
        apart = min((each.distances(point[None]).item() for each in transects), default=0)
        if self.unknowns.flat_at(point) or apart < FAR_WIDTHS:
            return False
        self._transects += (Transect(self._solver, point, transects[0]),)
        return True

    def _flat_error(self, point: np.ndarray, solved: list[Modes]) -> np.ndarray:
        """The tables' own `mismatch` (tone, 1), in the flat ocean at the array."""
        flat, point, unknowns = copy.copy(self), point.copy(), self.unknowns
        flat._transects = ()
        point[:, DEPTH] *= unknowns.value("water_depth_m", point) / unknowns.source_water_m(point)
        point[:, DEPTH] = np.minimum(point[:, DEPTH], unknowns.value("water_depth_m", point))
        return mismatch(flat.patterns(point).astype(complex), self._solver.fields(solved, point))

    def _places(self, points: np.ndarray, sources_m: np.ndarray, anchors: np.ndarray) -> Places:
        """Those of the sources, at depths (point, source), and then those of the phones."""
        unknowns = self.unknowns
        changes = points - self._anchors.points[anchors]
        waters_m = unknowns.value("water_depth_m", points)
        if "water_depth_m" in unknowns.names:  # Wavenumbers are nearly linear in 1/depth².
            axis = unknowns.names.index("water_depth_m")
            ratio = 1 - changes[:, axis] / waters_m
            changes[:, axis] *= ratio * (1 + ratio) / 2
        terms = np.ones((len(points), 1 + self._free), np.float32)
        terms[:, 1:] = changes[:, unknowns.ocean]
        further_m, phones_m = unknowns.places_m(points)
        sources = (
            sources_m / (unknowns.source_water_m(points) if self._transects else waters_m)[:, None]
        )
        depths = np.concatenate((sources, phones_m / waters_m[:, None]), 1)
        if unknowns.range_dependent and not unknowns.stated.range_dependent:
            # In a wedge the modes lie on arcs about its apex. A stated one has coupled modes.
            bend = np.radians(unknowns.value(SLOPE, points)) / (2 * waters_m)
            further_m = further_m - bend[:, None] * phones_m**2
        further_m = np.concatenate((np.zeros(sources_m.shape), further_m), 1)
        along = nearest_changes(self._transects, points, sources)
        ranges_m = points[:, RANGE].astype(float)
        return Places(terms, ranges_m, 0 * ranges_m, depths, further_m, *along)

    def _small_steps(self, probes: np.ndarray) -> np.ndarray:
        widths, here = self.unknowns.widths, self.fields(probes)
        steps = 1e-4 * widths
        for _ in range(3):
            errors = [mismatch(here, self.fields(probes + row)).mean() for row in np.diag(steps)]
            steps = np.minimum(steps * 0.01 / np.sqrt(np.maximum(errors, 1e-8)), 0.02 * widths)
        return steps


def mismatch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """1 − |ĜᴴĜ′|² along the last axis."""
    return np.maximum(1 - abs(np.vecdot(unit(first), unit(second))) ** 2, 0)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis, unless zero."""
    return vectors * (np.vecdot(vectors, vectors).real[..., None] + 1e-300) ** -0.5
