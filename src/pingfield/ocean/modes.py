"""The trapped normal modes of an environment, with their exact complex wavenumbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.boundaries import FLUID, Boundaries, branch_point
from pingfield.ocean.column import Column
from pingfield.ocean.environment import Environment, HalfSpace
from pingfield.ocean.mesh import Mesh
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.regions import Region, boundaries_of, regions
from pingfield.ocean.roots import LostModeError, RootFinder
from pingfield.ocean.shapes import mode_shapes
from pingfield.ocean.shooting import characteristic, lossless_guesses

MAX_MODES = 10_000
MAX_MODE_STEPS = 5e8
JITTER = np.cos(np.arange(2 * MAX_MODES)) + 0j
"""Modes that nearly coincide get the same guess, and the search needs distinct ones."""
_NUDGE = 1e-7  # Of the frequency, for dk/dω.
_NO_LOSS = 1e-16  # Of k. A smaller imaginary part is rounding.


class Terms(Protocol):
    """Some of the terms of a field, known by their values of the unknown w."""

    @property
    def squared(self) -> Complexes:
        """k² (terms,)."""

    def shapes(self, depths_m: Floats) -> Complexes:
        """(depths, terms), at rising depths."""

    def only(self, chosen: NDArray) -> Self:
        """Some of the terms, by mask or by index."""


class ModeSet(NamedTuple):
    """Modes that share a form of the bottom condition, in order of falling Re k."""

    mesh: Mesh
    ends: Boundaries
    w: Complexes

    @property
    def squared(self) -> Complexes:
        """k² (modes,)."""
        return self.w * self.w + branch_point(self.ends)

    def shapes(self, depths_m: Floats) -> Complexes:
        """(depths, modes), at rising depths."""
        shapes = mode_shapes(self.mesh, self.ends, self.w, depths_m)
        # The mesh ends at the half-space, or above it where the modes have died away.
        end_m = self.mesh.edges_m[-1]
        if (below := depths_m.searchsorted(end_m * (1 + 1e-12), "right")) < len(depths_m):
            shapes[below:] *= np.exp((end_m - depths_m[below:, None]) * self.w)
        return shapes

    def only(self, chosen: NDArray) -> Self:
        """Some of the modes, by mask or by index."""
        return self._replace(w=self.w[chosen])


@dataclass(frozen=True, eq=False)
class Modes:
    """The trapped modes at one frequency, slowest first. Below cut-off there are none."""

    environment: Environment = field(repr=False)
    frequency_hz: float
    k_per_m: Complexes
    """Horizontal wavenumbers (modes,), with Im k ≤ 0."""
    _mode_sets: tuple[Terms, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.k_per_m)

    @property
    def deepest_m(self) -> float:
        """The greatest depth at which the shapes are known."""
        bottom = self.environment.bottom
        fluid = isinstance(bottom, HalfSpace) and not bottom.shear_speed_m_s
        return 1e6 if fluid else self.environment.interfaces_m[-1]

    @cached_property
    def group_speed_m_s(self) -> Floats:
        """dω / d Re k (modes,), the speed of each mode's energy.

        Each root is followed to a slightly lower frequency by one step of Schröder's iteration,
        which holds for modes that coincide too.
        """
        lower_hz, moved = self.frequency_hz * (1 - _NUDGE), []
        column = Column.of(self.environment, lower_hz)
        for mesh, ends, w in cast(tuple[ModeSet, ...], self._mode_sets):
            if ends.bottom >= FLUID:
                ends = boundaries_of(self.environment, lower_hz)._replace(bottom=ends.bottom)
            w = w * (1 - _NUDGE)
            value, slope, curvature = characteristic(mesh.for_column(column), ends, w)
            moved.append(
                ModeSet(mesh, ends, w - value * slope / (slope**2 - 2 * value * curvature))
            )
        k, lower = self.k_per_m, wavenumbers(tuple(moved))
        change_per_m = ((k * k - lower * lower) / (2 * k)).real  # k² is smooth at a cut-off.
        return 2 * np.pi * self.frequency_hz * _NUDGE / change_per_m

    def shapes(self, depths_m: ArrayLike) -> Complexes:
        """The modes (depths, modes), orthonormal without conjugation under the weight 1/ρ.

        Depths may reach into the sediments and into a fluid half-space.
        """
        depths, deepest_m = np.asarray(depths_m, float).ravel(), self.deepest_m
        order, shapes, start = depths.argsort(), np.empty((len(depths), len(self)), complex), 0
        depths = depths[order]
        for depth in depths[:: len(depths) - 1 or 1].tolist():  # The first and the last.
            if not 0 <= depth <= deepest_m * (1 + 1e-12):
                raise InputError(f"depth {depth:g} m is outside the fluid, 0 to {deepest_m:g} m")
        for mode_set in self._mode_sets:
            block = mode_set.shapes(depths)
            shapes[order, start : start + block.shape[1]] = block
            start += block.shape[1]
        return shapes


def solve_modes(environment: Environment, frequency_hz: float) -> Modes:
    """Every trapped mode. Raises `LostModeError` rather than return fewer than it counted.

    A mode is trapped if its phase speed ω/Re k lies within the environment's limits and below its
    `trapping_speed_m_s`, unless slow shear waves take more than 5.5 dB per wavelength from it.
    """
    column = Column.of(environment, frequency_hz)
    with frequency_in_errors(column.frequency_hz):
        boxes = regions(environment, column.frequency_hz, column.squared)
        mode_sets = tuple([_solve_region(region, column) for region in boxes])
    return Modes(environment, column.frequency_hz, wavenumbers(mode_sets), mode_sets)


@contextmanager
def frequency_in_errors(frequency_hz: float) -> Iterator[None]:
    """Put the frequency in the message of a solve that fails."""
    try:
        yield
    except (LostModeError, InputError) as error:
        raise type(error)(f"modes at {frequency_hz:g} Hz: {error}") from None


def wavenumbers(mode_sets: tuple[Terms, ...]) -> Complexes:
    """The k of all their terms, with Im k ≤ 0."""
    squared = np.concatenate([mode_set.squared for mode_set in mode_sets] or [np.empty(0, complex)])
    squared.imag[squared.imag >= 0.0] = -0.0
    k = np.sqrt(squared)
    k.imag[k.imag > -_NO_LOSS * k.real] = 0.0
    return k


def root_finder(mesh: Mesh, ends: Boundaries) -> RootFinder:
    """For the characteristic function on this mesh."""
    return RootFinder(
        partial(characteristic, mesh, ends), branch_point(ends), mesh.centre, mesh.radius
    )


def guesses(mesh: Mesh, ends: Boundaries, low: float, high: float, most: int) -> Floats:
    """Starting values of k², from `low` to `high`: the modes of the same waveguide without loss."""
    allowed = min(most, int(MAX_MODE_STEPS / len(mesh.transfer)))
    total, squared = lossless_guesses(mesh, ends, float(low), float(high), allowed)
    if total > allowed:
        raise InputError(
            f"about {total} modes on {len(mesh.transfer)} depth steps are past the limit of "
            f"{most} modes and {MAX_MODE_STEPS:g} for the product; lower the frequency or, for a "
            "list of modes, narrow the phase-speed limits"
        )
    return squared


def _solve_region(region: Region, column: Column) -> ModeSet:
    ends, box, most_loss = region
    # An elastic bottom carries waves of its own, even under an evanescent fluid.
    mesh = Mesh.over(column, box.corners_squared(), 1.01, truncate=ends.bottom <= FLUID)
    k = np.sqrt(guesses(mesh, ends, box.left**2, box.right**2, MAX_MODES))
    apart = 1e-3j * (box.right - box.left) / (len(k) + 1) ** 2 * JITTER[: len(k)]
    w = root_finder(mesh, ends).zeros(box, box.w(k + apart))
    k = np.sqrt(w * w + box.branch_point)
    order = k.argsort()[::-1]
    return ModeSet(mesh, ends, w[order[k.imag[order] >= -most_loss]])
