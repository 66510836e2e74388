"""The whole field: trapped modes, leaky modes and branch-line integrals, as one mode sum."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pingfield.errors import InputError
from pingfield.ocean.attenuation import DB_PER_NEPER
from pingfield.ocean.boundaries import FLUID, branch_point
from pingfield.ocean.branch_cuts import BranchCut
from pingfield.ocean.column import Column
from pingfield.ocean.environment import MIN_THICKNESS_M, Environment, HalfSpace, Sediment
from pingfield.ocean.mesh import Mesh
from pingfield.ocean.mode_sums import exact_sum
from pingfield.ocean.modes import (
    MAX_MODES,
    Modes,
    ModeSet,
    Terms,
    frequency_in_errors,
    root_finder,
    wavenumbers,
)
from pingfield.ocean.regions import boundaries_of
from pingfield.ocean.riemann_sheets import TRUNCATION_NEPERS, riemann_sheets
from pingfield.ocean.roots import LostModeError

_LEAKY_NEPERS = 600 / DB_PER_NEPER  # A mode that loses more in one water depth is not listed.
# A leaky mode is followed to this many times the trapping speed, and its neighbours' loss.
_FOLLOWED_SPEED, _UNLIKE_LOSS = 1.15, 3
_CUT_OFF = 1e-11  # Of a mesh's radius. A smaller k² is mostly rounding.


@dataclass(frozen=True, eq=False)
class WholeField(Modes):
    """Terms whose sum is the exact field from `nearest_m` outwards. Use it wherever `Modes` serve.

    p = −iπ / ρ(zₛ) · Σ ψ(zₛ) ψ(z) H₀⁽²⁾(kr), with k from `k_per_m` and ψ from `shapes`. Where
    |k| r ≫ 1, that is the far-field sum of trapped modes, to within 1/(8kr).

    First come the modes, trapped and leaky. The rest are the points of a quadrature along each
    branch cut of the half-space. They mean nothing singly, so only coherent sums do, and their
    number changes from one ocean to the next: for slopes, see `nudged`.
    """

    nearest_m: float
    _base_m: float = field(repr=False)

    @property
    def deepest_m(self) -> float:
        """The greatest depth at which the shapes are known."""
        return self._base_m

    @property
    def group_speed_m_s(self) -> NDArray[np.float64]:
        """Its terms have none."""
        raise InputError("only modes have group speeds; use solve_modes")

    @property
    def poles(self) -> NDArray[np.bool_]:
        """Which terms are modes, trapped or not."""
        modes = sum(len(part.squared) for part in self._mode_sets if isinstance(part, ModeSet))
        return np.arange(len(self)) < modes

    @property
    def trapped(self) -> NDArray[np.bool_]:
        """Which terms are trapped modes."""
        k, omega = self.k_per_m, 2 * math.pi * self.frequency_hz
        slow = k.real > omega / self.environment.trapping_speed_m_s
        return slow & (-k.imag <= k.real) & self.poles

    def beyond(self, range_m: float, tolerance: float = 1e-3) -> Self:
        """Only the terms that matter in the water from this range on, to about `tolerance`."""
        range_m = max(range_m, self.nearest_m)
        sizes = abs(self.shapes(probe_depths_m(self.environment))) ** 2
        decay = self.k_per_m.imag - self.k_per_m.imag.max()
        needed = np.zeros(len(self), bool)
        for r in range_m * 4.0 ** np.arange(6):
            terms = sizes * np.exp(decay * r) / np.sqrt(abs(self.k_per_m) * r + 0.1)
            level = np.linalg.norm(terms, axis=1).clip(1e-300, 1 / np.sqrt(2 * np.pi) / r)
            shares = (terms / level[:, None]).max(0)
            order = shares.argsort()
            needed[order[shares[order].cumsum() > tolerance]] = True
        return replace(self.only(needed), nearest_m=range_m)

    def only(self, chosen: NDArray[np.bool_]) -> Self:
        """The terms for which `chosen` is true."""
        parts = self._mode_sets
        masks = np.split(chosen, np.cumsum([len(part.squared) for part in parts]))
        mode_sets = tuple(part.only(mask) for part, mask in zip(parts, masks, strict=False))
        return replace(self, k_per_m=self.k_per_m[chosen], _mode_sets=mode_sets)

    def nudged(self, environment: Environment) -> Self:
        """The same terms, one for one, in an ocean that hardly differs: for finite differences.

        A shape may change its sign. Raises `LostModeError` if there are no such terms, as when the
        nudge carries a mode across a cut.
        """
        below_m = self.deepest_m - self.environment.interfaces_m[-1]
        extended = with_half_space_to(environment, environment.interfaces_m[-1] + below_m)
        column = Column.of(extended, self.frequency_hz)
        mode_sets: list[Any] = []
        parts: tuple[Any, ...] = self._mode_sets
        for part in parts:
            disc = [part.mesh.centre - part.mesh.radius, part.mesh.centre + part.mesh.radius]
            ends = boundaries_of(environment, self.frequency_hz)._replace(bottom=part.ends.bottom)
            moved = part._replace(
                mesh=Mesh.over(column, disc, 1), ends=ends if ends.bottom >= FLUID else part.ends
            )
            mode_sets.append(_continued(part, moved) if isinstance(part, ModeSet) else moved)
        k, base_m = wavenumbers(tuple(mode_sets)), extended.interfaces_m[-1]
        new = type(self)(
            environment, self.frequency_hz, k, tuple(mode_sets), self.nearest_m, base_m
        )
        pairs = zip(parts, mode_sets, strict=True)
        if any(isinstance(part, BranchCut) and not part.valid_for(moved) for part, moved in pairs):
            _check_change(self, new)
        return new


def solve_whole_field(
    environment: Environment, frequency_hz: float, nearest_m: float, deepest_m: float = 0.0
) -> WholeField:
    """The field at every range from `nearest_m` on, good to about 1e-3, over any seabed.

    It is known in the water and the sediments, and in a fluid half-space down to `deepest_m`.
    The further `nearest_m`, the fewer the terms. The environment's phase-speed limits do not apply,
    except that the lower one can leave out the slow interface wave of a soft solid.
    """
    if not 0 < nearest_m < math.inf:
        raise InputError("ranges must be positive and finite")
    extended = with_half_space_to(environment, deepest_m)
    if nearest_m < (least_m := least_range_m(extended.interfaces_m[-1])):
        raise InputError(
            f"a range of {nearest_m:g} m is too near the source; in a waveguide this deep, "
            f"start at {1.05 * least_m:.2g} m or more"
        )
    column = Column.of(extended, frequency_hz)
    with frequency_in_errors(column.frequency_hz):
        found = riemann_sheets(extended, column, nearest_m)
        poles = tuple(sheet.poles() for sheet in found)
        k = wavenumbers(poles)
        if not found[0].has_cut and (abs(k * k) < _CUT_OFF * found[0].mesh.radius).any():
            raise InputError(
                "a mode is exactly at its cut-off, where a waveguide with no loss resonates and "
                "the field is infinite; change the frequency a little, or give the water some loss"
            )
        cuts = [BranchCut.along(sheet, k, nearest_m) for sheet in found if sheet.has_cut]
    mode_sets: tuple[Terms, ...] = (*poles, *cuts)
    k, base_m = wavenumbers(mode_sets), extended.interfaces_m[-1]
    return WholeField(environment, column.frequency_hz, k, mode_sets, float(nearest_m), base_m)


def solve_poles(
    environment: Environment, frequency_hz: float, nearest_m: float, lowest_k: float
) -> Modes:
    """The modes of `solve_whole_field`, trapped and leaky, down to about `lowest_k`."""
    column = Column.of(environment, frequency_hz)
    with frequency_in_errors(column.frequency_hz):
        sheets = riemann_sheets(environment, column, nearest_m, lowest_k)
        poles = tuple(sheet.poles() for sheet in sheets)
    return Modes(environment, column.frequency_hz, wavenumbers(poles), poles)


def solve_followed_modes(environment: Environment, frequency_hz: float) -> Modes:
    """Over a fluid half-space, the trapped and first leaky modes that keep their order as the depth
    changes.

    Modes of like loss repel each other. A leaky one of the sediment loses far more than its
    neighbours, and so passes through them. It is left out.
    """
    cut_off = 2 * math.pi * frequency_hz / environment.trapping_speed_m_s
    nearest_m = 3 * environment.water_depth_m
    found = solve_poles(environment, frequency_hz, nearest_m, cut_off / _FOLLOWED_SPEED)
    k, loss = found.k_per_m, np.pad(-found.k_per_m.imag, 1)
    kept = (k.real > cut_off) | (loss[1:-1] < _UNLIKE_LOSS * np.maximum(loss[:-2], loss[2:]))
    return replace(found, k_per_m=k[kept], _mode_sets=(found._mode_sets[0].only(kept),))


def solve_leaky_modes(environment: Environment, frequency_hz: float) -> Modes:
    """The modes within the phase-speed limits that are too fast to be trapped, slowest first.

    They lose sound to the half-space, and grow with depth in it. Without an upper limit, none.
    One that loses over 600 dB in a range of one water depth does not count.
    """
    column, omega = Column.of(environment, frequency_hz), 2 * math.pi * frequency_hz
    fastest = environment.max_phase_speed_m_s or 0
    if fastest <= environment.trapping_speed_m_s:
        return Modes(environment, column.frequency_hz, np.empty(0, complex), ())
    most_loss = _LEAKY_NEPERS / environment.water_depth_m
    with frequency_in_errors(column.frequency_hz):
        found = riemann_sheets(environment, column, TRUNCATION_NEPERS / most_loss, omega / fastest)
        poles = [sheet.poles() for sheet in found]
    slowest = max(environment.trapping_speed_m_s, environment.min_phase_speed_m_s or 0)
    mode_sets = []
    for mode_set in poles:
        k = wavenumbers((mode_set,))
        inside = (omega / fastest < k.real) & (k.real <= omega / slowest)
        inside &= -k.imag <= np.minimum(k.real, most_loss)
        mode_sets.append(mode_set.only(np.flatnonzero(inside)[np.argsort(-k.real[inside])]))
    return Modes(environment, column.frequency_hz, wavenumbers(tuple(mode_sets)), tuple(mode_sets))


def least_range_m(depth_m: float) -> float:
    """The nearest that a field may start. Modes that only die away are about π / depth apart."""
    return TRUNCATION_NEPERS * depth_m / math.pi / MAX_MODES


def probe_depths_m(environment: Environment) -> NDArray[np.float64]:
    """A few depths throughout the water, spaced so that no mode has a node at all of them."""
    return np.sort(np.arange(1, 17) * (5**0.5 - 1) / 2 % 1) * environment.water_depth_m


def with_half_space_to(environment: Environment, deepest_m: float) -> Environment:
    """The same ocean, with a fluid half-space down to `deepest_m` counted as a sediment."""
    bottom, thickness_m = environment.bottom, deepest_m - environment.interfaces_m[-1]
    if not (isinstance(bottom, HalfSpace) and not bottom.shear_speed_m_s and thickness_m > 0):
        return environment
    values = {key: value for key, value in bottom if not key.startswith("shear")}
    layer = Sediment.parse(values | {"thickness_m": max(thickness_m, MIN_THICKNESS_M)})
    return environment.model_copy(update={"sediments": (*environment.sediments, layer)})


def _check_change(before: WholeField, after: WholeField) -> None:
    """Compare the change in the field with that between two new solutions."""
    ranges_m = before.nearest_m * 3.0 ** np.arange(4)
    depths_m = probe_depths_m(before.environment)[2::4]

    def summed(terms: WholeField) -> NDArray[np.complex128]:
        shapes = terms.shapes(depths_m)
        return exact_sum(terms.k_per_m, ranges_m, shapes, shapes, complex) * ranges_m[:, None, None]

    first, second = (
        summed(solve_whole_field(each.environment, each.frequency_hz, each.nearest_m))
        for each in (before, after)
    )
    error, change, size = map(
        np.linalg.norm, (summed(after) - summed(before) - (second - first), second - first, first)
    )
    if not error <= 0.05 * change + 1e-6 * size:
        raise LostModeError("a mode meets a branch cut between one ocean and the next")


def _continued(before: ModeSet, moved: ModeSet) -> ModeSet:
    """`moved`, with the modes of `before` followed to their new roots, in the same order."""
    if not len(before.w):
        return moved
    start = np.sqrt(before.squared - branch_point(moved.ends))
    start *= np.copysign(1, (start * before.w.conj()).real)
    w = root_finder(moved.mesh, moved.ends).polish(start)
    if len(w) < len(start):
        raise LostModeError("the modes could not be followed from one ocean to the next")
    from scipy.optimize import linear_sum_assignment

    return moved._replace(w=w[linear_sum_assignment(abs(start[:, None] - w) ** 2)[1]])
