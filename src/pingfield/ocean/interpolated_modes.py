"""The field across a band, from modes that are solved at a few frequencies."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pingfield.ocean.environment import Environment
from pingfield.ocean.field import pressure
from pingfield.ocean.hankel import outgoing
from pingfield.ocean.modes import Modes, solve_modes
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.whole_field import solve_poles, solve_whole_field

_TOLERANCE = 0.005  # Of the field, for the branch cuts and for the interpolation.
_NEGLIGIBLE = 1e-3  # Of the field, for one mode.
_MARGIN, _MARGIN_NEPERS = 0.005, 2  # In phase speed and in loss, past the modes that matter.
_CHECKS = (np.arange(4) + 0.382) / 4  # Where in the band the whole field is solved.
_POWERS = np.arange(4)
_TO_POWERS = np.linalg.inv(np.vander(_POWERS, increasing=True))  # From a cubic's values.
_LEAST_LOSS = 0.8  # Of that at the two nodes, so that a wild cubic wakes no damped mode.
_ERROR = 0.06  # A cubic's, in fourth differences: 0.02 if the curve is smooth, and 0.15 at a jump.


class InterpolatedModes:
    """Cubics in frequency through each mode's k² and ψ(zₛ) ψ(z), trapped or leaky.

    They serve the ranges that are `far`: where the modes' sum is the whole field at a few tones.
    The nodes are evenly spaced, and modes are matched between them by their order. Where two cross,
    the fourth differences show it, and those frequencies are left out.
    """

    def __init__(
        self,
        environment: Environment,
        band_hz: tuple[float, float],
        phones_m: Floats,
        ranges_m: Floats,
        sources_m: Floats,
    ) -> None:
        self.environment, self.band_hz, self.intervals = environment, band_hz, 8
        self.phones_m, self.sources_m, self._solved = phones_m, sources_m, cache(self._solve)
        self.ranges_m, self.far = ranges_m, np.zeros(len(ranges_m), bool)
        if environment.range_dependent:
            return
        deepest_m, places = max(*phones_m, *sources_m, 0), (phones_m, ranges_m, sources_m)
        checks_hz = band_hz[0] + np.ptp(band_hz) * _CHECKS
        wholes = [solve_whole_field(environment, f, ranges_m.min(), deepest_m) for f in checks_hz]
        poles = [whole.only(whole.poles) for whole in wholes]
        exact = np.array([pressure(whole, *places) for whole in wholes])
        missing = exact - [pressure(each, *places) for each in poles]
        error, size = ((abs(each) ** 2).sum((0, 2, 3)) for each in (missing, exact))
        self.far = error < _TOLERANCE**2 * size
        if not self.far.any():
            return

        # Only modes as slow and as little damped as some that matter at those tones are solved.
        self.nearest_m, self.slowness, self.damping = ranges_m[self.far].min(), np.inf, 0.0
        for each in poles:
            k, sizes = each.k_per_m, np.linalg.norm(self._pairs(each), axis=0)
            sizes *= np.exp((k.imag - k.imag.max(initial=-np.inf)) * self.nearest_m)
            k = k[sizes > _NEGLIGIBLE * np.linalg.norm(sizes)]
            self.slowness = (k.real / (2 * np.pi * each.frequency_hz)).min(initial=self.slowness)
            self.damping = (-k.imag).max(initial=self.damping)

    def transfer(self, frequencies_hz: Floats, fade_s: Floats | None = None) -> Complexes:
        """(ranges, sources, phones, tones) at rising frequencies, or NaN where modes do not serve.

        A mode fades out as its group delay passes between the two rows of `fade_s` (2, ranges).
        """
        shape = len(self.ranges_m), len(self.sources_m), len(self.phones_m), len(frequencies_hz)
        field, ranges_m = np.full(shape, np.nan, complex), self.ranges_m[self.far, None]
        if not len(ranges_m):
            return field
        # The nodes are doubled for as long as that costs less than solving the tones left out,
        # and until they are a quarter of the tones.
        while True:
            table, counts = self._table()
            rough = self._rough(table, counts)
            if min(rough.any(0).mean(), 1 / 4) * len(frequencies_hz) <= self.intervals:
                break
            self.intervals *= 2
        step_hz = np.ptp(self.band_hz) / self.intervals
        places = (frequencies_hz - self.band_hz[0]) / step_hz
        size = 2**20 // (max(table.shape[1], 1) * max(len(ranges_m), table.shape[2])) + 1
        edges = places.searchsorted(range(self.intervals + 1))
        for interval, (start, stop) in enumerate(pairwise(edges)):
            first = max(interval - 1, 0)
            terms = table[first : first + len(_POWERS), : counts[interval, 0]]
            ends = np.sqrt(terms[interval - first :][:2, :, 0])
            least_loss = _LEAST_LOSS * abs(ends.imag).min(0)
            for tones in (slice(n, min(n + size, stop)) for n in range(start, stop, size)):
                x = (places[tones, None] - first) ** _POWERS
                values = np.tensordot(x @ _TO_POWERS, terms, 1)
                k = np.sqrt(values[..., 0])
                k.imag = -np.maximum(abs(k.imag), least_loss)
                along = outgoing(k.ravel(), ranges_m).reshape(len(ranges_m), *k.shape)
                if fade_s is not None:
                    slopes = (x[:, :-1] * _POWERS[1:]) @ _TO_POWERS[1:] @ terms[..., 0].real
                    slowness = slopes / (2 * np.pi * step_hz) / (2 * k.real + 1e-100)
                    begin, end = fade_s[:, self.far, None, None]
                    late = (ranges_m[..., None] * slowness - begin) / (end - begin)
                    along *= np.cos(np.pi / 2 * late.clip(0, 1)) ** 2
                found = np.moveaxis(along.swapaxes(0, 1) @ values[..., 1:], 0, -1)
                found[rough[:, interval]] = np.nan
                field[self.far, ..., tones] = found.reshape(-1, *shape[1:3], len(x))
        return field

    def _rough(self, table: Complexes, counts: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether the error (far ranges, intervals) is past the tolerance, adding modes' powers."""
        rough, ranges_m = [], self.ranges_m[self.far, None]
        for interval in range(self.intervals):
            first, (used, new) = max(interval - 1, 0), counts[interval]
            errors = _ERROR * abs(np.diff(table[first : first + 6, :new], 4, axis=0)).max(0)
            # A mode that only the upper node has is left out: all of it is error.
            errors[used:, 0], errors[used:, 1:] = 0, abs(table[interval + 1, used:new, 1:])
            ends = table[interval : interval + 2, :new].copy()
            ends[0, used:] = ends[1, used:]
            k, sizes = np.sqrt(ends[..., 0]), (abs(ends[..., 1:]) ** 2).sum(2).max(0, initial=0)
            k_errors, loss = errors[:, 0] / (2 * abs(k[1])), abs(k.imag).min(0)
            loss -= loss.min(initial=np.inf)
            powers, phases = np.exp(-2 * loss * ranges_m), np.minimum(k_errors * ranges_m, 2)
            error = powers * (sizes * phases**2 + (errors[:, 1:] ** 2).sum(1))
            rough.append(error.sum(1) > _TOLERANCE**2 * (powers @ sizes))
        return np.transpose(rough)

    def _pairs(self, modes: Modes) -> Complexes:
        """ψ(zₛ) ψ(z) / ρ(zₛ) (sources × phones, modes)."""
        shapes = modes.shapes(np.r_[self.sources_m, self.phones_m])
        at_sources, at_phones = np.split(shapes, [len(self.sources_m)])
        at_sources /= self.environment.density_g_cm3(self.sources_m)[:, None]
        return np.vstack(list(at_sources[:, None] * at_phones))

    def _solve(self, frequency_hz: float) -> Complexes:
        """(modes, 1 + sources × phones): k², then `_pairs`. Both are smooth in frequency."""
        if self.slowness * self.environment.trapping_speed_m_s > 1 + _MARGIN:
            unlimited = self.environment.model_copy(update={"max_phase_speed_m_s": None})
            modes = solve_modes(unlimited, frequency_hz)
        else:
            lowest_k = 2 * np.pi * frequency_hz * self.slowness * (1 - _MARGIN)
            modes = solve_poles(self.environment, frequency_hz, self.nearest_m, lowest_k)
        k = modes.k_per_m
        rows = np.vstack([k * k, self._pairs(modes)]).T
        rows = rows[(-k.imag - self.damping) * self.nearest_m < _MARGIN_NEPERS]
        return rows[np.argsort(-rows[:, 0].real)]

    def _table(self) -> tuple[Complexes, NDArray[np.intp]]:
        """(nodes, modes, 1 + sources × phones), and (intervals, 2) counts of the modes that each
        interval uses, and that its upper node has.

        The nodes run on past the band, for the last intervals' cubics. Below the first node at
        which a mode matters, its last cubic goes on.
        """
        shares = np.arange(self.intervals + 4) / self.intervals
        rows = [
            self._solved(node_hz) for node_hz in self.band_hz[0] + np.ptp(self.band_hz) * shares
        ]
        counts = np.minimum.accumulate([len(row) for row in rows[::-1]])[::-1]
        table = np.zeros((len(rows) + len(_POWERS), counts[-1], rows[0].shape[1]), complex)
        for node in reversed(range(len(rows))):
            table[node] = np.tensordot([4, -6, 4, -1], table[node + 1 : node + 5], 1)
            table[node, : counts[node]] = rows[node][: counts[node]]
        # Between perfect reflectors a mode matters from its very cut-off, so it starts early.
        used = counts[1:] if isinstance(self.environment.bottom, str) else counts[:-1]
        return table, np.c_[used, counts[1:]]
