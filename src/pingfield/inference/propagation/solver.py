"""The exact modes of any point's ocean, and the table that gives those of the oceans around it."""

from contextlib import suppress
from functools import partial

import numpy as np

from pingfield.errors import InputError
from pingfield.inference.propagation.mode_table import Audible, Matching, ModeTable, table_depths
from pingfield.inference.unknowns import DEEPEST_SOURCE, DEPTH, RANGE, Unknowns
from pingfield.ocean import (
    Environment,
    Modes,
    WholeField,
    solve_modes,
    solve_whole_field,
    surface_noise_covariance,
    trapped_modes_suffice,
)
from pingfield.ocean.attenuation import DB_PER_NEPER
from pingfield.ocean.noise import distant_noise_covariance
from pingfield.ocean.roots import LostModeError

MAX_TABLE_BYTES, MOST_LOSS_DB = 2**30, 200
# Slopes come from a step of this share of each prior's width.
NUDGE = 1e-4
# The whole field is used where trapped modes miss this much of it, or 0.25% of its power, in the
# ocean at any of these quantiles of the priors.
SHORTFALL, TRIED_QUANTILES = 0.05, np.linspace(0.1, 0.9, 5)


class Solver:
    """Solves for all that a source within the `unknowns` could send to the phones at each tone."""

    def __init__(self, unknowns: Unknowns, frequencies_hz: np.ndarray) -> None:
        self.unknowns, self.frequencies_hz = unknowns, frequencies_hz
        self._centre = unknowns.cores.mean(0)
        waters_m = unknowns.value("water_depth_m", unknowns.bounds)
        lowest_m = unknowns.places_m(unknowns.bounds)[1].max()
        self._deepest = max(DEEPEST_SOURCE, min(lowest_m / waters_m[0], 2))
        self._nearest_m = max(unknowns.cores[0, RANGE] - unknowns.phones.radius_m, waters_m[0] / 2)
        self._whole = [not self._trapped_suffice(tone_hz) for tone_hz in self.frequencies_hz]

    def solve(self, point: np.ndarray) -> list[Modes]:
        """The modes of each tone in the ocean of `point`."""
        environment = self.environment(point)
        deepest_m = self._deepest * environment.water_depth_m
        return [
            solve_whole_field(environment, tone_hz, self._nearest_m, deepest_m).beyond(0, 5e-3)
            if whole
            else solve_modes(environment, tone_hz)
            for tone_hz, whole in zip(self.frequencies_hz, self._whole, strict=True)
        ]

    def fields(self, solved: list[Modes], points: np.ndarray) -> np.ndarray:
        """The replicas (tone, point, phone) that are sums of these modes of a flat ocean."""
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

    def nudged(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points with one of the ocean's unknowns changed a little in each, and the changes."""
        inward = np.where(point > self._centre, -NUDGE, NUDGE)
        steps = np.diag(inward * self.unknowns.widths)[self.unknowns.ocean]
        return point + steps, steps.sum(1)

    def table(self, point: np.ndarray, solved: list[Modes], matching: Matching | None) -> ModeTable:
        """Of the modes `solved` at `point`."""
        kept, (points, nudges) = (
            [Audible.of(x, self._nearest_m) for x in solved],
            self.nudged(point),
        )
        oceans = [self.environment(each) for each in points]
        nudged = [[_nudged(modes, ocean) for modes in solved] for ocean in oceans]
        tones = list(zip(solved, *nudged, strict=True))
        return ModeTable(tones, nudges, kept, self._deepest, matching)

    def surface_noise(self) -> np.ndarray:
        """As `ForwardModel.surface_noise`."""
        environment, phones = self.environment(self._centre), self.unknowns.phones
        depths_m = np.minimum(phones.depth_m, environment.water_depth_m)
        noise = np.tile(np.eye(len(depths_m), dtype=complex), (3, len(self.frequencies_hz), 1, 1))
        distant = (partial(distant_noise_covariance, equipartition=x) for x in (False, True))
        for kind, covariance in enumerate((partial(surface_noise_covariance), *distant)):
            for tone, tone_hz in enumerate(self.frequencies_hz):
                with suppress(InputError):
                    noise[kind, tone] = covariance(environment, tone_hz, depths_m, *phones.across_m)
        return noise

    def environment(self, point: np.ndarray, *station: float) -> Environment:
        """Without the interface wave of a soft seabed, unless the environment sets its own limit.

        At half the speed of sound it fades by 47 dB in each of its wavelengths above the seabed. It
        is costly to find, and the search would have to resolve it.
        """
        environment = self.unknowns.environment_at(point, *station)
        slowest_m_s = min(min(layer.sound_speed_m_s) for layer in environment.layers)
        limit_m_s = environment.min_phase_speed_m_s or slowest_m_s / 2
        return environment.model_copy(update={"min_phase_speed_m_s": limit_m_s})

    def _trapped_suffice(self, tone_hz: float) -> bool:
        """In oceans from across the priors, since a mode may be just cut off in some.

        An environment may ask to leave out the steeper of its trapped modes. That is obeyed, unless
        the direct path from the nearest range could be steeper still.
        """
        stated = self.unknowns.environment
        if (limit_m_s := stated.max_phase_speed_m_s or np.inf) < stated.trapping_speed_m_s:
            slant = np.hypot(1, stated.water_depth_m / self._nearest_m)
            if slant * min(stated.water.sound_speed_m_s) < limit_m_s:
                return True
        oceans = np.transpose([prior.quantile(TRIED_QUANTILES) for prior in self.unknowns.priors])
        return all(
            trapped_modes_suffice(
                solve_modes(self.environment(point), tone_hz), self._nearest_m, None, SHORTFALL
            )
            for point in np.unique(np.r_[self.unknowns.cores, oceans], axis=0)
        )

    def check_size(self, solved: list[Modes]) -> None:
        """Refuse a search far beyond the reach of these modes, or a table of them that would leave
        no room for a few more."""
        far_m, losses = (
            self.unknowns.cores[1, RANGE],
            np.concatenate([x.k_per_m.imag for x in solved]),
        )
        if len(losses) and (loss_db := -DB_PER_NEPER * losses.max() * far_m) > MOST_LOSS_DB:
            raise InputError(
                f"the search ends at {far_m:g} m, where every mode has lost {loss_db:.0f} dB or "
                f"more; end it within {far_m * MOST_LOSS_DB / loss_db:.0f} m"
            )
        kept = [Audible.of(modes, self._nearest_m).numbers for modes in solved]
        free = len(self._centre[self.unknowns.ocean])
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
