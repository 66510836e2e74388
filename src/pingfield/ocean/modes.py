"""The trapped normal modes of an environment, with their exact complex wavenumbers."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.attenuation import complex_speed
from pingfield.ocean.boundaries import FLUID, Boundaries, branch
from pingfield.ocean.environment import MAX_FREQUENCY_HZ, MIN_SPEED_M_S, Environment, HalfSpace
from pingfield.ocean.mesh import Complexes, Mesh, build_mesh
from pingfield.ocean.profile import Profile
from pingfield.ocean.regions import Region, regions
from pingfield.ocean.roots import Box, LostModeError, ZeroFinder
from pingfield.ocean.shapes import shapes_at
from pingfield.ocean.shooting import characteristic, lossless_count, lossless_guesses

MAX_MODES = 10_000
MAX_MODE_STEPS = 5e8
_NO_LOSS = 1e-16  # Of k. A smaller imaginary part is rounding.


class _Family(NamedTuple):
    """Modes that share a form of the bottom condition, as their values of its unknown w."""

    mesh: Mesh
    ends: Boundaries
    w: Complexes


@dataclass(frozen=True, eq=False)
class Modes:
    """The trapped modes at one frequency, slowest first. Below cut-off there are none."""

    environment: Environment = field(repr=False)
    frequency_hz: float
    k_per_m: Complexes
    """Horizontal wavenumbers (modes,), with Im k ≤ 0."""
    _families: tuple[_Family, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.k_per_m)

    def shapes(self, depths_m: ArrayLike) -> Complexes:
        """The modes (depths, modes), orthonormal without conjugation under the weight 1/ρ.

        Depths may reach into the sediments and into a fluid half-space.
        """
        depths = np.asarray(depths_m, float).ravel()
        base_m, bottom = self.environment.interfaces_m[-1], self.environment.bottom
        fluid = isinstance(bottom, HalfSpace) and not bottom.shear_speed_m_s
        deepest_m = 1e6 if fluid else base_m * (1 + 1e-12)
        for depth in depths[~((depths >= 0) & (depths <= deepest_m))][:1]:
            raise InputError(f"depth {depth:g} m is outside the fluid, 0 to {deepest_m:g} m")
        order, blocks = depths.argsort(), [np.empty((len(depths), 0), complex)]
        for mesh, ends, w in self._families:
            block = np.empty((len(depths), len(w)), complex)
            block[order] = shapes_at(mesh, ends, w, depths[order])
            if mesh.edges_m[-1] < base_m * (1 - 1e-12):  # It ends where the modes have died away.
                block[depths > mesh.edges_m[-1]] = 0
            elif fluid and (below := depths > base_m).any():
                block[below] *= np.exp((base_m - depths[below, None]) * w)
            blocks.append(block)
        return np.concatenate(blocks, axis=1)


def solve_modes(environment: Environment, frequency_hz: float) -> Modes:
    """Every trapped mode. Raises `LostModeError` rather than return fewer than it counted.

    A mode is trapped if its phase speed ω/Re k lies within the environment's limits and below its
    `trapping_speed_m_s`.
    """
    frequency_hz = float(frequency_hz)
    if not 1e-3 <= frequency_hz <= MAX_FREQUENCY_HZ:
        raise InputError(f"the frequency must be 0.001 to 1e7 Hz, not {frequency_hz:g}")
    profile = _lossy_profile(environment, frequency_hz)
    omega, speeds = 2 * math.pi * frequency_hz, profile.samples()
    if speeds.real.min() < MIN_SPEED_M_S / 2:
        raise InputError(
            f"the spline through the sound speeds swings to {speeds.real.min():.0f} m/s; "
            "use pchip or linear interpolation"
        )
    density = environment.density_g_cm3(profile.edges_m[1:])
    try:
        families = tuple(
            _solve_region(region, profile, density, omega)
            for region in regions(environment, frequency_hz, (omega / speeds) ** 2)
        )
    except (LostModeError, InputError) as error:
        raise type(error)(f"modes at {frequency_hz:g} Hz: {error}") from None
    k = np.sqrt(np.concatenate([[], *(w * w + branch(ends) for _, ends, w in families)]) + 0j)
    k.imag[k.imag > -_NO_LOSS * k.real] = 0
    return Modes(environment, frequency_hz, k, families)


def _lossy_profile(environment: Environment, frequency_hz: float) -> Profile:
    speeds = [
        complex_speed(
            layer.sound_speed_m_s,
            layer.attenuation_db_per_wavelength,
            layer.attenuation_law,
            environment.absorption,
            frequency_hz,
        )
        for layer in environment.layers
    ]
    return environment.profile(speeds)


def _solve_region(region: Region, profile: Profile, density: NDArray, omega: float) -> _Family:
    ends, box = region
    corners = Box.clip(box.corners) ** 2
    centre = float(corners.real.max() + corners.real.min()) / 2
    radius = max(1.01 * float(abs(corners - centre).max()), 1e-6 * centre)
    # An elastic bottom carries waves of its own, however silent the fluid above it.
    mesh = build_mesh(profile, density, omega, centre, radius, may_stop=ends.bottom <= FLUID)
    low, high = box.left**2, box.right**2
    first, total = lossless_count(mesh, ends, low, high)
    if total > MAX_MODES or total * len(mesh.transfer) > MAX_MODE_STEPS:
        raise InputError(
            f"about {total} modes on {len(mesh.transfer)} depth steps are past the limit of "
            f"{MAX_MODES} modes and {MAX_MODE_STEPS:g} for the product; lower the frequency or "
            "narrow the phase-speed limits"
        )
    guesses = np.sqrt(lossless_guesses(mesh, ends, low, high, first, total))
    # Modes that nearly coincide get the same guess, and the search needs distinct ones.
    apart = 1e-3j * (box.right - box.left) / (total + 1) ** 2 * np.cos(np.arange(total))
    finder = ZeroFinder(partial(characteristic, mesh, ends), branch(ends), centre, radius)
    w = finder.zeros(box, guesses + apart)
    return _Family(mesh, ends, w[np.argsort(-np.sqrt(w * w + finder.branch).real)])
