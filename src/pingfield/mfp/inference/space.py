"""The box that is searched, and the replica of any point in it.

A point is (range, depth, array offset, array tilt, *ocean values). Only the last need new modes.
Those come from the nearest ocean solved so far, to first order, and `refine` solves more oceans
wherever that is not accurate enough for the posterior at hand.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.inference.mode_table import ModeTable
from pingfield.ocean import Environment, Modes, pressure, solve_modes

Span = tuple[float, float]

ARRAY_VALUES = ("array_offset_m", "array_tilt_m")
RANGE, DEPTH, OFFSET, TILT, OCEAN = 0, 1, 2, 3, slice(4, None)
MAX_ANCHORS = 512
MAX_TABLE_BYTES = 2**30
# Modes weaker than this share of the strongest amplitude have no say in the resolution.
AUDIBLE = 3e-3
# Slopes come from a step of this share of each value's span.
NUDGE = 1e-3


class SearchSpace:
    """Sources within `ranges_m` and `depths_m`, heard by an array in an ocean.

    `uncertain` gives the span of any of the environment's named values, of `array_offset_m` (how
    much deeper the phones are) and of `array_tilt_m` (how much further from the source the top
    phone is than the bottom one).
    """

    def __init__(
        self,
        environment: Environment,
        frequencies_hz: Sequence[float],
        phone_depths_m: np.ndarray,
        ranges_m: Span,
        depths_m: Span,
        uncertain: Mapping[str, Span],
    ) -> None:
        ocean = {name: span for name, span in uncertain.items() if name not in ARRAY_VALUES}
        fixed = {name: low for name, (low, high) in ocean.items() if low == high}
        spans = {"range_m": ranges_m, "depth_m": depths_m}
        spans |= {name: uncertain.get(name, (0.0, 0.0)) for name in ARRAY_VALUES}
        spans |= {name: span for name, span in ocean.items() if name not in fixed}
        self.names = list(spans)
        self.bounds = np.array(list(spans.values()), float).T
        self.frequencies_hz, self.phone_depths_m = frequencies_hz, phone_depths_m
        self._environment = _without_slow_waves(environment).with_values(fixed)
        self._water_density = self._environment.density_g_cm3(np.zeros(1))[0]
        middle_m = (phone_depths_m.min() + phone_depths_m.max()) / 2
        self._lean = (middle_m - phone_depths_m) / np.ptp(phone_depths_m)

        centre = self.bounds.mean(0)
        typical = self._solve(centre)
        audible = [_audible(modes, ranges_m[0]) for modes in typical]
        steepest = [_steepest_per_m(*pair) for pair in zip(typical, audible, strict=True)]
        self._tables = self._empty_tables(typical, steepest)
        self._anchors = np.empty((0, len(centre[OCEAN])))
        self._add_anchor(centre, typical)
        self.resolution = self._resolution(audible, max(steepest))
        self._curvatures: list[np.ndarray] = []
        self._proven = np.full(len(typical), np.inf)
        self.exhausted = False

    def environment_at(self, point: np.ndarray) -> Environment:
        values = dict(zip(self.names[OCEAN], point[OCEAN].tolist(), strict=True))
        return self._environment.with_values(values)

    def fields(self, points: np.ndarray) -> np.ndarray:
        """Replicas (tone, point, phone), as the pressure of a unit source in water."""
        anchors, terms = self._expansion(points)
        sources_m, phones_m = np.ascontiguousarray(points[:, :2]), self._phones_m(points)
        sums = np.array([t.fields(anchors, terms, sources_m, phones_m) for t in self._tables])
        sums *= np.sqrt(-2j * np.pi) / self._water_density
        return sums

    def bartlett(self, points: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Σ|Ĝᴴv|² (point, tone) over `vectors` (tone, vector, phone)."""
        fields = self.fields(points)
        products = fields @ vectors.conj().mT
        lengths = np.maximum(np.vecdot(fields, fields).real, np.finfo(float).tiny)
        return (np.vecdot(products, products).real / lengths).T

    def modal_factors(
        self, point: np.ndarray, tone: int, depths_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """k (mode), S (depth, mode) and P (phone, mode) for the ocean and array of `point`.

        The replica of a source at range r and one of `depths_m` is Σₘ Sₘ Pₘ exp(−ikₘr).
        """
        (anchor,), (terms,) = self._expansion(point[None])
        further_m, phones_m = self._phones_m(point[None])[0]
        k, shapes = self._tables[tone].modes(anchor, terms, np.concatenate([depths_m, phones_m]))
        sources, phones = np.split(shapes, [len(depths_m)])
        return k, sources, phones * np.exp(-1j * np.outer(further_m, k.real))

    def refine(self, points: np.ndarray, tolerance: np.ndarray) -> bool:
        """Solve the oceans of the most remote `points` until one's replicas were already right.

        Right is 1 − |ĜᴴĜ′|² within `tolerance` (tone). None is solved if earlier trials, at about
        this tolerance, show that there is no need. Returns whether any was.
        """
        before = len(self._anchors)
        while (distances := self._distances(points).min(1)).max() > 0:
            # A first-order expansion errs in power as the fourth power of the distance.
            reach = distances.max() ** 2
            known = len(self._curvatures) > 3 and (4 * tolerance > self._proven).all()
            if known and np.sum(np.max(self._curvatures, 0) * reach / tolerance) < 1:
                break
            if len(self._anchors) >= self._most_anchors:
                self.exhausted = True
                break
            remotest = points[distances.argmax()]
            # Other sources in the same ocean, lest one be right by chance.
            probes = points.copy()
            probes[:, OCEAN] = remotest[OCEAN]
            guessed = self.fields(probes)
            self._add_anchor(remotest, self._solve(remotest))
            error = _mismatch(guessed, self.fields(probes)).mean(1)
            self._curvatures.append(error / reach)
            if (error / tolerance).sum() < 1:
                self._proven = np.minimum(self._proven, tolerance)
                break
        return len(self._anchors) > before

    def _solve(self, point: np.ndarray) -> list[Modes]:
        environment = self.environment_at(point)
        return [solve_modes(environment, frequency_hz) for frequency_hz in self.frequencies_hz]

    def _empty_tables(self, typical: list[Modes], steepest: list[float]) -> list[ModeTable]:
        high = self.bounds[1]
        deepest_m = max(high[DEPTH], self.phone_depths_m.max() + high[OFFSET])
        # Another seabed may trap steeper modes; allow for 30° at least.
        steepest = np.maximum(steepest, np.pi * np.array(self.frequencies_hz) / 1500).tolist()
        tables = [ModeTable(k, deepest_m, 1 + len(high[OCEAN])) for k in steepest]
        size = sum(t.bytes_per_anchor(len(m)) for t, m in zip(tables, typical, strict=True))
        self._most_anchors = min(MAX_ANCHORS, MAX_TABLE_BYTES // size)
        if self._most_anchors < (4 if len(high[OCEAN]) else 1):
            raise InputError(
                f"{sum(map(len, typical))} modes down to {deepest_m:g} m need more than the limit "
                f"of {MAX_TABLE_BYTES // 2**20} MiB; use fewer or lower tones, or shallower depths"
            )
        return tables

    def _add_anchor(self, point: np.ndarray, modes: list[Modes]) -> None:
        inward = np.where(point > self.bounds.mean(0), -1, 1)
        steps = np.diag(NUDGE * np.ptp(self.bounds, axis=0) * inward)[OCEAN]
        nudged = [self._solve(point + step) for step in steps]
        for tone, table in enumerate(self._tables):
            table.add(modes[tone], [other[tone] for other in nudged], steps.sum(1))
        self._anchors = np.vstack([self._anchors, point[OCEAN]])

    def _resolution(self, audible: list[np.ndarray], vertical: float) -> np.ndarray:
        """The change of each coordinate that spreads the phases of the modes, or phones, over π."""
        slopes = [t.wavenumbers(0)[:, a] for t, a in zip(self._tables, audible, strict=True)]
        spread = np.max([np.ptp(k.real, axis=1) + np.ptp(k.imag, axis=1) for k in slopes], axis=0)
        fastest = max(k[0, 0].real for k in slopes)
        ocean = spread[1:] * self.bounds[:, RANGE].mean()
        rad_per_unit = np.array([spread[0], 2 * vertical, 2 * vertical, fastest, *ocean])
        return np.pi / np.maximum(rad_per_unit, 1 / np.maximum(np.ptp(self.bounds, axis=0), 1e-9))

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """Squared distances (point, anchor) between oceans."""
        total = np.zeros((len(points), len(self._anchors)))
        for values, anchors, unit in zip(
            points.T[OCEAN], self._anchors.T, self.resolution[OCEAN], strict=True
        ):
            total += np.subtract.outer(values / unit, anchors / unit) ** 2
        return total

    def _expansion(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        anchors = self._distances(points).argmin(1)
        terms = np.ones((len(points), 1 + self._anchors.shape[1]))
        terms[:, 1:] = points[:, OCEAN] - self._anchors[anchors]
        return anchors, terms

    def _phones_m(self, points: np.ndarray) -> np.ndarray:
        further_m = np.outer(points[:, TILT], self._lean)
        return np.stack([further_m, points[:, OFFSET, None] + self.phone_depths_m], axis=1)


def exact_field(space: SearchSpace, point: np.ndarray) -> np.ndarray:
    """The pressure (tone, phone) of a unit source at `point`, from the solver and no table."""
    environment = space.environment_at(point)
    tilt_deg = np.degrees(np.arctan(point[TILT] / np.ptp(space.phone_depths_m)))
    places_m = np.maximum(space.phone_depths_m + point[OFFSET], 0), point[RANGE], point[DEPTH]
    modes = [solve_modes(environment, frequency_hz) for frequency_hz in space.frequencies_hz]
    return np.array([pressure(tone, *places_m, tilt_deg)[0, 0] for tone in modes])


def _without_slow_waves(environment: Environment) -> Environment:
    """Leave out the interface wave of a soft seabed, unless the environment sets its own limit.

    At half the speed of sound it fades by 47 dB in each of its wavelengths above the seabed. It is
    costly to find, and the search would have to resolve it.
    """
    slowest_m_s = min(min(layer.sound_speed_m_s) for layer in environment.layers)
    limit_m_s = environment.min_phase_speed_m_s or slowest_m_s / 2
    return environment.model_copy(update={"min_phase_speed_m_s": limit_m_s})


def _audible(modes: Modes, nearest_m: float) -> np.ndarray:
    """Which modes carry sound through the water as far as `nearest_m`, unlike a buried one."""
    if len(modes) == 0:
        raise InputError(
            f"no mode is trapped at {modes.frequency_hz:g} Hz in this environment, with its "
            "uncertain values at the middle of their spans"
        )
    water_m = modes.environment.water_depth_m
    in_water = (abs(modes.shapes(water_m * np.linspace(0, 1, 200) ** 0.9)) ** 2).mean(0)
    nepers = np.log(in_water + 1e-300) + modes.k_per_m.imag * max(nearest_m, water_m)
    return nepers > nepers.max() + np.log(AUDIBLE)


def _steepest_per_m(modes: Modes, audible: np.ndarray) -> float:
    """About the greatest vertical wavenumber."""
    k = modes.k_per_m.real[audible]
    return float(np.sqrt(k[0] ** 2 - k[-1] ** 2) + np.pi / modes.environment.water_depth_m)


def _mismatch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.vecdot(first, first).real * np.vecdot(second, second).real
    return (lengths - abs(np.vecdot(first, second)) ** 2) / np.maximum(lengths, 1e-300)
