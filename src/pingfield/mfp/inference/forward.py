"""The forward model: the replica of any point, at each tone.

Modes come from the nearest ocean solved so far, to first order, and `refine` solves more oceans
wherever that is not accurate enough for the posterior at hand.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Self

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.inference.mode_table import ModeTable
from pingfield.mfp.inference.unknowns import DEPTH, RANGE, Unknowns
from pingfield.ocean import (
    Environment,
    Modes,
    WholeField,
    solve_modes,
    solve_whole_field,
    surface_noise_covariance,
    trapped_modes_suffice,
)
from pingfield.ocean.roots import LostModeError
from pingfield.streams import stream

MAX_ANCHORS = 512
MAX_TABLE_BYTES = 2**30
# At first, oceans with about this many modes in all are solved across the priors.
PRIOR_MODES = 2500
# Terms weaker than this share of the strongest amplitude are left out.
AUDIBLE = 5e-4
# Slopes come from a step of this share of each prior's width.
NUDGE = 1e-4
# The whole field is used where trapped modes miss this much of it, or 0.25% of its power.
SHORTFALL = 0.05


class ForwardModel:
    """Replicas at `frequencies_hz` for any values of the `unknowns`.

    Making one solves oceans all over the priors. `fork` it for each recording that shares them.
    """

    def __init__(self, unknowns: Unknowns, frequencies_hz: Sequence[float] | np.ndarray) -> None:
        self.unknowns, self.frequencies_hz = unknowns, np.array(frequencies_hz, float)
        self.centre = unknowns.cores.mean(0)
        waters_m = unknowns.value("water_depth_m", unknowns.bounds)
        deepest_m = max(unknowns.bounds[1, DEPTH], unknowns.places_m(unknowns.bounds)[1].max())
        self._deepest = min(deepest_m / waters_m[0], max(1.1, deepest_m / waters_m[1]))
        self._nearest_m = max(unknowns.cores[0, RANGE] - unknowns.phones.radius_m, waters_m[0] / 2)
        self._whole = [not self._trapped_suffice(tone_hz) for tone_hz in self.frequencies_hz]
        self._tables = [ModeTable(self._deepest) for _ in self.frequencies_hz]
        self._anchors = np.empty((0, len(self.centre)))
        self._units = unknowns.widths[unknowns.ocean]
        typical = self._solve(self.centre)
        self._add_anchor(self.centre, typical)

        rng = stream(0, "forward model")
        probes = np.tile(self.centre, (16, 1))
        probes[:, :2] = rng.uniform(unknowns.cores[0, :2], unknowns.cores[1, :2], (len(probes), 2))
        self._units = self._linear_reach(probes)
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
        twin._tables = [copy.copy(table) for table in self._tables]
        return twin

    def only(self, tones: np.ndarray) -> Self:
        """A view of some `tones`, by number, for replicas alone: it must not be refined."""
        view = copy.copy(self)
        view.frequencies_hz, view._tables = (
            self.frequencies_hz[tones],
            [self._tables[t] for t in tones],
        )
        return view

    @property
    def exhausted(self) -> bool:
        """Whether no more oceans may be solved."""
        size = sum(table.bytes for table in self._tables)
        return len(self._anchors) >= MAX_ANCHORS or size > MAX_TABLE_BYTES

    @cached_property
    def surface_noise(self) -> np.ndarray:
        """The covariance (tone, phone, phone) of surface noise in the most likely ocean. It is
        white at a tone that has no trapped mode to carry it."""
        environment, phones = self._environment(self.centre), self.unknowns.phones
        depths_m = np.minimum(phones.depth_m, environment.water_depth_m)
        noise = np.tile(np.eye(len(depths_m), dtype=complex), (len(self._tables), 1, 1))
        for tone, tone_hz in enumerate(self.frequencies_hz):
            with suppress(InputError):
                noise[tone] = surface_noise_covariance(
                    environment, tone_hz, depths_m, *phones.across_m
                )
        return noise

    def fields(self, points: np.ndarray, anchors: np.ndarray | None = None) -> np.ndarray:
        """Replicas (tone, point, phone): the pressure of a source in water that gives 1 at 1 m.

        `anchors` (point), from `nearest`, holds each point to one expansion, as differences need.
        """
        anchors, terms, waters_m = self._expansion(points, anchors)
        further_m, depths_m = self.unknowns.places_m(points)
        sources = np.stack([points[:, RANGE], points[:, DEPTH] / waters_m], axis=1)
        phones = np.stack([further_m, depths_m / waters_m[:, None]], axis=1)
        sums = np.array([table.fields(anchors, terms, sources, phones) for table in self._tables])
        sums *= np.sqrt(-2j * np.pi) / self.unknowns.environment.water.density_g_cm3
        return sums

    def exact_fields(self, points: np.ndarray) -> np.ndarray:
        """As `fields`, from the solver and no table, all in the ocean of the first point."""
        return self._summed(self._solve(points[0]), points)

    def modal_factors(
        self, point: np.ndarray, depths_m: np.ndarray, anchor: np.ndarray | None = None
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each tone: k (mode), S (depth, mode) and P (phone, mode) in the ocean of `point`.

        A source at one of `depths_m` and a range r has the replica Σₘ Sₘ Pₘ exp(−ikₘr), but for a
        factor. With phones side by side, that holds only near the range of `point`.
        """
        (solved,), (terms,), (water_m,) = self._expansion(point[None], anchor)
        (further_m,), (phones_m,) = self.unknowns.places_m(point[None])
        depths, factors = np.concatenate([depths_m, phones_m]) / water_m, []
        for table in self._tables:
            k, shapes = table.modes(solved, terms, depths)
            phones = shapes[len(depths_m) :] * turned(np.outer(further_m, -k.real))
            factors.append((k, shapes[: len(depths_m)], phones))
        return factors

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The solved ocean (point) from which each point is expanded."""
        here, there = (
            (rows - self.centre)[:, self.unknowns.ocean] / self._units
            for rows in (points, self._anchors)
        )
        return (here @ there.T - np.vecdot(there, there) / 2).argmax(1)

    def refine(self, points: np.ndarray, tolerance: np.ndarray | float, most: int) -> int:
        """Solve the oceans of `points` in turn, and keep up to `most` whose replicas were wrong.

        Wrong is 1 − |ĜᴴĜ′|² beyond `tolerance` (tone), on average. It stops after five in a row
        that are right, and returns how many were kept.
        """
        before, right = len(self._anchors), 0
        for point in points[:, None] if len(self._units) else ():
            if len(self._anchors) - before >= most or right == 5 or self.exhausted:
                break
            with suppress(LostModeError):
                solved = self._solve(point[0])
                error = mismatch(self.fields(point), self._summed(solved, point))[:, 0]
                right = 0 if (error / tolerance).mean() > 1 else right + 1
                if not right:
                    self._add_anchor(point[0], solved)
        return len(self._anchors) - before

    def _environment(self, point: np.ndarray) -> Environment:
        """Without the interface wave of a soft seabed, unless the environment sets its own limit.

        At half the speed of sound it fades by 47 dB in each of its wavelengths above the seabed. It
        is costly to find, and the search would have to resolve it.
        """
        environment = self.unknowns.environment_at(point)
        slowest_m_s = min(min(layer.sound_speed_m_s) for layer in environment.layers)
        limit_m_s = environment.min_phase_speed_m_s or slowest_m_s / 2
        return environment.model_copy(update={"min_phase_speed_m_s": limit_m_s})

    def _trapped_suffice(self, tone_hz: float) -> bool:
        """In the oceans at both ends of the priors' cores.

        An environment may ask to leave out the steeper of its trapped modes. That is obeyed, unless
        the direct path from the nearest range could be steeper still.
        """
        stated = self.unknowns.environment
        if (limit_m_s := stated.max_phase_speed_m_s or np.inf) < stated.trapping_speed_m_s:
            slant = np.hypot(1, stated.water_depth_m / self._nearest_m)
            if slant * min(stated.water.sound_speed_m_s) < limit_m_s:
                return True
        return all(
            trapped_modes_suffice(
                solve_modes(self._environment(point), tone_hz), self._nearest_m, None, SHORTFALL
            )
            for point in np.unique(self.unknowns.cores, axis=0)
        )

    def _solve(self, point: np.ndarray) -> list[Modes]:
        environment = self._environment(point)
        deepest_m = self._deepest * environment.water_depth_m
        return [
            solve_whole_field(environment, tone_hz, self._nearest_m, deepest_m).beyond(0, 5e-3)
            if whole
            else solve_modes(environment, tone_hz)
            for tone_hz, whole in zip(self.frequencies_hz, self._whole, strict=True)
        ]

    def _summed(self, solved: list[Modes], points: np.ndarray) -> np.ndarray:
        further_m, phones_m = self.unknowns.places_m(points)
        ranges_m = np.maximum(points[:, [RANGE]] + further_m, 1)[..., None]
        depths_m, fields = np.c_[points[:, DEPTH], phones_m], []
        for modes in solved:
            shapes = modes.shapes(depths_m.clip(0, modes.deepest_m)).reshape(*depths_m.shape, -1)
            phase = modes.k_per_m * ranges_m
            fields.append(
                (shapes[:, :1] * shapes[:, 1:] * np.exp(-1j * phase) / phase**0.5).sum(-1)
            )
        density = self.unknowns.environment.water.density_g_cm3
        return np.array(fields) * np.sqrt(-2j * np.pi) / density

    def _add_anchor(self, point: np.ndarray, solved: list[Modes]) -> None:
        unknowns = self.unknowns
        kept = [_audible(modes, self._nearest_m) for modes in solved]
        if not len(self._anchors):
            self._check_size(solved, kept)
        inward = np.where(point > self.centre, -NUDGE, NUDGE)
        steps = np.diag(inward * unknowns.widths)[unknowns.ocean]
        oceans = [self._environment(point + step) for step in steps]
        nudged = [[_nudged(modes, ocean) for ocean in oceans] for modes in solved]
        for tone, table in enumerate(self._tables):
            table.add(solved[tone], kept[tone], nudged[tone], steps.sum(1))
        self._anchors = np.vstack([self._anchors, point])

    def _check_size(self, solved: list[Modes], kept: list[np.ndarray]) -> None:
        rows = [self._tables[0].rows(*pair)[0] for pair in zip(solved, kept, strict=True)]
        size = 8 * (1 + len(self._units)) * np.dot(rows, [len(chosen) for chosen in kept])
        if size * (4 if len(self._units) else 1) > MAX_TABLE_BYTES:
            raise InputError(
                f"{sum(map(len, kept))} modes and {len(self._units)} unknowns of the ocean need "
                f"more than the limit of {MAX_TABLE_BYTES // 2**20} MiB; use fewer or lower tones"
            )

    def _expansion(
        self, points: np.ndarray, anchors: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        unknowns = self.unknowns
        anchors = self.nearest(points) if anchors is None else anchors
        changes, waters_m = points - self._anchors[anchors], unknowns.value("water_depth_m", points)
        if "water_depth_m" in unknowns.names:  # Wavenumbers are nearly linear in 1/depth².
            axis = unknowns.names.index("water_depth_m")
            ratio = 1 - changes[:, axis] / waters_m
            changes[:, axis] *= ratio * (1 + ratio) / 2
        terms = np.ones((len(points), 1 + len(self._units)))
        terms[:, 1:] = changes[:, unknowns.ocean]
        return anchors, terms, waters_m

    def _linear_reach(self, probes: np.ndarray) -> np.ndarray:
        """Changes of the ocean's unknowns that the expansion gets about equally wrong. Its error
        in power grows as their fourth power."""
        unknowns, reach = self.unknowns, []
        for step in np.diag(unknowns.widths / 4)[unknowns.ocean]:
            moved = np.minimum(probes + step, unknowns.bounds[1])
            error = mismatch(self.fields(moved), self.exact_fields(moved)).mean()
            reach.append(step.sum() / (error + 1e-6) ** 0.25)
        return np.array(reach)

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


def turned(angles_rad: np.ndarray) -> np.ndarray:
    """exp(i·angles) in single precision, which is many times quicker."""
    angles = (angles_rad - 2 * np.pi * np.rint(angles_rad / (2 * np.pi))).astype(np.float32)
    return np.cos(angles) + 1j * np.sin(angles)


def _nudged(modes: Modes, environment: Environment) -> Modes:
    if isinstance(modes, WholeField):
        return modes.nudged(environment)
    return solve_modes(environment, modes.frequency_hz)


def _audible(modes: Modes, nearest_m: float) -> np.ndarray:
    """The numbers of the modes that carry sound through the water as far as `nearest_m`."""
    water_m = modes.environment.water_depth_m
    in_water = (abs(modes.shapes(water_m * np.linspace(0, 1, 24) ** 0.9)) ** 2).mean(0)
    nepers = np.log(in_water + 1e-300) + modes.k_per_m.imag * nearest_m
    return np.flatnonzero(nepers > nepers.max(initial=-np.inf) + np.log(AUDIBLE))
