"""The exact modes of any point's ocean, and the table that gives those of the oceans around it."""

from contextlib import suppress

import numpy as np

from pingfield.errors import InputError
from pingfield.inference.mode_table import Audible, ModeTable, table_depths
from pingfield.inference.unknowns import DEPTH, RANGE, Unknowns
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

MAX_TABLE_BYTES = 2**30
# Slopes come from a step of this share of each prior's width.
NUDGE = 1e-4
# The whole field is used where trapped modes miss this much of it, or 0.25% of its power.
SHORTFALL = 0.05


class Solver:
    """Solves for all that a source within the `unknowns` could send to the phones at each tone."""

    def __init__(self, unknowns: Unknowns, frequencies_hz: np.ndarray) -> None:
        self.unknowns, self.frequencies_hz = unknowns, frequencies_hz
        self._centre = unknowns.cores.mean(0)
        waters_m = unknowns.value("water_depth_m", unknowns.bounds)
        deepest_m = max(unknowns.bounds[1, DEPTH], unknowns.places_m(unknowns.bounds)[1].max())
        self._deepest = min(deepest_m / waters_m[0], max(1.1, deepest_m / waters_m[1]))
        self._nearest_m = max(unknowns.cores[0, RANGE] - unknowns.phones.radius_m, waters_m[0] / 2)
        self._whole = [not self._trapped_suffice(tone_hz) for tone_hz in self.frequencies_hz]

    def solve(self, point: np.ndarray) -> list[Modes]:
        """The modes of each tone in the ocean of `point`."""
        environment = self._environment(point)
        deepest_m = self._deepest * environment.water_depth_m
        return [
            solve_whole_field(environment, tone_hz, self._nearest_m, deepest_m).beyond(0, 5e-3)
            if whole
            else solve_modes(environment, tone_hz)
            for tone_hz, whole in zip(self.frequencies_hz, self._whole, strict=True)
        ]

    def fields(self, solved: list[Modes], points: np.ndarray) -> np.ndarray:
        """The replicas (tone, point, phone) that are sums of these modes."""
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

    def table(self, point: np.ndarray, solved: list[Modes], first: bool = False) -> ModeTable:
        """Of the modes `solved` at `point`. The `first` must leave room for a few more."""
        unknowns, kept = self.unknowns, [Audible.of(modes, self._nearest_m) for modes in solved]
        inward = np.where(point > self._centre, -NUDGE, NUDGE)
        steps = np.diag(inward * unknowns.widths)[unknowns.ocean]
        if first:
            self._check_size(solved, [each.numbers for each in kept], len(steps))
        oceans = [self._environment(point + step) for step in steps]
        nudged = [[_nudged(modes, ocean) for modes in solved] for ocean in oceans]
        return ModeTable(list(zip(solved, *nudged, strict=True)), steps.sum(1), kept, self._deepest)

    def surface_noise(self) -> np.ndarray:
        """As `ForwardModel.surface_noise`."""
        environment, phones = self._environment(self._centre), self.unknowns.phones
        depths_m = np.minimum(phones.depth_m, environment.water_depth_m)
        noise = np.tile(np.eye(len(depths_m), dtype=complex), (len(self.frequencies_hz), 1, 1))
        for tone, tone_hz in enumerate(self.frequencies_hz):
            with suppress(InputError):
                noise[tone] = surface_noise_covariance(
                    environment, tone_hz, depths_m, *phones.across_m
                )
        return noise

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

    def _check_size(self, solved: list[Modes], kept: list[np.ndarray], free: int) -> None:
        rows = [len(table_depths(*pair, self._deepest)) for pair in zip(solved, kept, strict=True)]
        size = 4 * (2 + free) * np.dot(rows, [len(chosen) for chosen in kept])
        if size * (4 if free else 1) > MAX_TABLE_BYTES:
            raise InputError(
                f"{sum(map(len, kept))} modes and {free} unknowns of the ocean need "
                f"more than the limit of {MAX_TABLE_BYTES // 2**20} MiB; use fewer or lower tones"
            )


def _nudged(modes: Modes, environment: Environment) -> Modes:
    if isinstance(modes, WholeField):
        with suppress(LostModeError):  # Then there is no slope, and `refine` makes up for it.
            return modes.nudged(environment)
        return modes
    return solve_modes(environment, modes.frequency_hz)
