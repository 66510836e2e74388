"""The Riemann sheets of the k² plane, and every pole of the field on them, trapped or leaky.

Each wave speed of a half-space has a branch point, and a branch cut from it. Here the cut runs
downwards, as Pekeris's does, so that terms decay fastest with range. That exposes the leaky modes
to its left. Of each sheet only a rectangle around the branch point is kept, slit along the cut. Its
image in the w plane is an ordinary polygon, on which the characteristic function is analytic.
"""

import cmath
import math
from typing import NamedTuple, Self

import numpy as np

from pingfield.ocean.boundaries import FLUID, SHEAR_TRAPPED, Boundaries, branch_point
from pingfield.ocean.column import Column
from pingfield.ocean.contours import Polygon
from pingfield.ocean.environment import Environment
from pingfield.ocean.mesh import Mesh
from pingfield.ocean.modes import JITTER, MAX_MODES, ModeSet, guesses, root_finder
from pingfield.ocean.profile import Complexes
from pingfield.ocean.regions import boundaries_of, interface_bound
from pingfield.ocean.shooting import characteristic

TRUNCATION_NEPERS = 14.0
"""A term that has decayed by this much at the nearest range is left out."""

_MAX_POLES = 2 * MAX_MODES  # About half are trapped over sand.
_MAX_GAIN = 300.0  # The most by which terms may outgrow the field that they sum to.
_LEFT_AT_END = 3e-4  # The same, where the cut ends.
_MAX_CANCELLATION = 1e7  # In the characteristic function, where modes are still to be counted.
_SLANTS_RAD = np.pi / 2 * 0.6 ** np.arange(24)  # Of a cut below the horizontal; the steepest first.
_ALONG_CUT = np.concatenate((0.5 ** np.arange(9, 3, -1), np.arange(1, 9) / 8))
_INDENT = 1e-7  # Of the largest w. A zero at the branch point itself carries no sound.


class RiemannSheet(NamedTuple):
    """Re k² from `left` to `right`, and Im k² from `bottom` to `top`."""

    mesh: Mesh
    ends: Boundaries
    left: float
    right: float
    bottom: float
    top: float
    slant_rad: float = _SLANTS_RAD[0]
    """The cut leaves the rectangle in this direction from its start, below the leftward one."""

    @property
    def has_cut(self) -> bool:
        """A rigid or pressure-release bottom has none."""
        return self.ends.bottom >= FLUID

    @property
    def cut(self) -> Complexes:
        """The w of the cut's start, its bend if any, and its end, on the side of the leaky modes.

        It starts straight downwards. If it has a slant, it then keeps to one value of Re w, the
        rate at which waves grow with depth in the half-space.
        """
        start = branch_point(self.ends)
        to_left, to_bottom = start.real - self.left, start.imag - self.bottom
        length = min(to_left / math.cos(self.slant_rad), to_bottom / math.sin(self.slant_rad))
        end = 1j * math.sqrt(length) * cmath.exp(0.5j * self.slant_rad)
        return np.array(
            [0, end] if self.slant_rad == _SLANTS_RAD[0] else [0, end.real * (1 - 1j), end]
        )

    def w(self, squared: Complexes) -> Complexes:
        """The unknown at these values of k²."""
        turn = cmath.exp(0.5j * self.slant_rad) if self.has_cut else cmath.exp(-0.25j * math.pi)
        return turn * np.sqrt((squared - branch_point(self.ends)) / turn**2)

    def conditioned(self, nearest_m: float, water_loss: float) -> Self:
        """The sheet with the steepest cut along which sums do not cancel.

        Under a seabed that hardly reflects, the terms of a steep cut grow as 1/|R|, where R is the
        reflection coefficient, and the modes beside it are lost to rounding. A flatter cut takes
        more terms, but they stay small.
        """
        for slant_rad in _SLANTS_RAD:
            sheet = self._replace(slant_rad=slant_rad)
            cut = sheet.cut
            w = (cut[:-1, None] + np.diff(cut)[:, None] * _ALONG_CUT).ravel()
            both = characteristic(self.mesh, self.ends, np.concatenate((w, -w)))[0]
            leaky, proper = abs(both).reshape(2, -1)
            squared = w * w + branch_point(self.ends)
            if self.ends.bottom > FLUID:  # Near the source, a solid's cuts cancel at any slant.
                leaky *= 1 + 8 * abs(squared / self.ends.shear)
            decay = np.exp(np.minimum(water_loss - abs(np.sqrt(squared).imag), 0) * nearest_m)
            decay[-1] *= _MAX_GAIN / _LEFT_AT_END
            if np.all(proper * np.maximum(decay / _MAX_GAIN, 1 / _MAX_CANCELLATION) < leaky):
                break
        return sheet

    def poles(self) -> ModeSet:
        """Every mode on the sheet."""
        squared = guesses(self.mesh, self.ends, self.left, self.right, _MAX_POLES)
        gap = (self.right - self.left) / (len(squared) + 1) ** 2
        apart = 1e-3j * gap * (1.5 + JITTER[: len(squared)])
        w = root_finder(self.mesh, self.ends).zeros(self._contour(), self.w(squared + apart))
        across = (w * w + branch_point(self.ends)).real
        order = np.argsort(-across)
        # The polygon bulges past the rectangle, and so into that of a neighbour.
        own = (self.left <= across[order]) & (across[order] < self.right)
        return ModeSet(self.mesh, self.ends, w[order[own]])

    def _contour(self) -> Polygon:
        """Each corner is twice as far from the branch point, so that edges follow the sides."""
        start = branch_point(self.ends)
        reach = max(self.right - self.left, self.top - self.bottom)
        least = min(start.real - self.left, self.right - start.real, start.imag - self.bottom)
        least = max(min(least, abs(self.top - start.imag)), 1e-9 * reach)
        offsets = least * 2.0 ** np.arange(math.log2(reach / least) + 2)
        offsets = np.concatenate((-offsets, [0], offsets))
        x = (start.real + offsets).clip(self.left, self.right)
        y = (start.imag + offsets).clip(self.bottom, self.top)
        sides = x + 1j * self.bottom, x + 1j * self.top, self.left + 1j * y, self.right + 1j * y
        rim = np.unique(np.concatenate(sides))
        if not self.has_cut:
            corners = self.w(rim[np.argsort(np.angle(rim - rim.mean()))])
        else:
            cut, w = self.cut, self.w(rim)
            end = cut[-1]
            w = w[abs((w / end).imag) > 1e-9]  # The cut's two sides come last, in their order.
            indent = _INDENT * abs(w).max() * cut[1] / abs(cut[1]) * np.array([1, -1j, -1])
            around = w[np.argsort(np.angle(1j * w / end))]
            corners = np.concatenate((-cut[1:], around, cut[:0:-1], indent))
        return Polygon(np.append(corners, corners[0]))


def riemann_sheets(
    environment: Environment, column: Column, nearest_m: float, lowest_k: float = 0.0
) -> list[RiemannSheet]:
    """By falling k, the sheets with every term that matters beyond `nearest_m`, to `lowest_k`."""
    ends, highest = boundaries_of(environment, column.frequency_hz), column.squared.real.max()
    # The least attenuated term sets the scale, and it loses no more than the water or the cut.
    water_loss = abs(np.sqrt(column.squared[0, 0]).imag)
    loss = abs(cmath.sqrt(ends.compressional).imag)
    if ends.bottom < FLUID:
        # Below cut-off, the first mode dies away too.
        loss = abs(
            np.sqrt(column.squared - (2 * np.pi / environment.water_depth_m) ** 2).imag
        ).max()
    decay = max(water_loss, loss) + TRUNCATION_NEPERS / nearest_m

    def sheet(ends: Boundaries, left: float, right: float) -> RiemannSheet:
        depth = 2 * decay * math.sqrt(right + decay**2)
        top = 0.15 * (right - left)
        if ends.bottom < FLUID:  # Any w serves. This one has its branch point out of the way.
            depth = min(depth, top - column.squared.imag.min())
            ends = ends._replace(compressional=complex((left + right) / 2, 2 * top))
        elif ends.bottom == SHEAR_TRAPPED:
            depth -= ends.shear.imag
        corners = [complex(left, -depth), complex(right, top)]
        return RiemannSheet(Mesh.over(column, corners, 1.15), ends, left, right, -depth, top)

    fluids = max(highest, ends.compressional.real)
    left = min(lowest_k**2, ends.compressional.real if ends.bottom >= FLUID else 0) - decay**2
    right = fluids + 0.1 * (fluids - left)
    if ends.bottom <= FLUID:
        found = [sheet(ends, left, right)]
    else:
        between = min((ends.compressional.real + ends.shear.real) / 2, right)
        found = [sheet(ends, left, between)]
        slowest = environment.min_phase_speed_m_s or 1e-100
        if between < right or (2 * math.pi * column.frequency_hz / slowest) ** 2 > ends.shear.real:
            shear = ends._replace(bottom=SHEAR_TRAPPED)
            found.insert(
                0, sheet(shear, between, 1.1 * interface_bound(environment, ends, highest))
            )
    if found[-1].has_cut:
        found[-1] = found[-1].conditioned(nearest_m, water_loss)
    return found
