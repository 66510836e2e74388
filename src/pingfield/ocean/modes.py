"""The trapped normal modes of an environment, with their exact complex wavenumbers."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.ocean import boundaries
from pingfield.ocean.attenuation import complex_speed
from pingfield.ocean.boundaries import Boundaries
from pingfield.ocean.environment import MAX_FREQUENCY_HZ, Environment, HalfSpace
from pingfield.ocean.mesh import Complexes, Mesh, build_mesh
from pingfield.ocean.profile import Profile
from pingfield.ocean.roots import Box, LostModeError, Search
from pingfield.ocean.shapes import shapes_at
from pingfield.ocean.shooting import characteristic, lossless_guesses

MAX_MODES = 10_000
MAX_MODE_STEPS = 5e8
_KINDS = {"rigid": boundaries.RIGID, "pressure_release": boundaries.PRESSURE_RELEASE}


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
        order, below_m = depths.argsort(), np.maximum(depths - base_m, 0)
        shapes, start = np.empty((len(depths), len(self)), complex), 0
        for mesh, ends, w in self._families:
            columns, start = slice(start, start + len(w)), start + len(w)
            shapes[order, columns] = shapes_at(mesh, ends, w, np.minimum(depths[order], base_m))
            if fluid and below_m.any():
                shapes[:, columns] *= np.exp(-below_m[:, None] * w)
        return shapes


def solve_modes(environment: Environment, frequency_hz: float) -> Modes:
    """Every trapped mode. Raises `LostModeError` rather than return fewer than it counted.

    A mode is trapped if its phase speed ω/Re k lies within the environment's limits and below the
    half-space's compressional speed, or below its shear speed where that exceeds the water's.
    """
    frequency_hz = float(frequency_hz)
    if not 1e-3 <= frequency_hz <= MAX_FREQUENCY_HZ:
        raise InputError(f"the frequency must be 0.001 to 1e7 Hz, not {frequency_hz:g}")
    omega, thorp = 2 * math.pi * frequency_hz, environment.absorption == "thorp"
    profile = environment.profile(
        [
            complex_speed(
                x.sound_speed_m_s,
                x.attenuation_db_per_wavelength,
                x.attenuation_law,
                frequency_hz,
                thorp,
            )
            for x in environment.layers
        ]
    )
    families, wavenumbers = [], [np.empty(0, complex)]
    for ends, box in _regions(environment, profile, frequency_hz):
        corners = Box.clip(box.corners) ** 2
        centre = float(corners.real.max() + corners.real.min()) / 2
        density = environment.density_g_cm3(profile.edges_m[1:])
        mesh = build_mesh(profile, density, omega, centre, 1.01 * abs(corners - centre).max())
        branch = boundaries.branch(ends)
        guesses = np.sqrt(lossless_guesses(mesh, ends, box.left**2, box.right**2))
        guesses = guesses + 1e-3j * (box.right - box.left) / (len(guesses) + 1) ** 2 * np.cos(
            np.arange(len(guesses))
        )
        search = Search(partial(characteristic, mesh, ends), branch, mesh.centre, mesh.radius)
        w = search.zeros(box, guesses)
        k = np.sqrt(w * w + branch)
        order = np.argsort(-k.real)
        families.append(_Family(mesh, ends, w[order]))
        wavenumbers.append(k[order])
    k = np.concatenate(wavenumbers)
    return Modes(environment, frequency_hz, k.real + 1j * np.minimum(k.imag, 0), tuple(families))


def _regions(
    environment: Environment, profile: Profile, frequency_hz: float
) -> Iterator[tuple[Boundaries, Box]]:
    omega, bottom = 2 * math.pi * frequency_hz, environment.bottom
    squared = (omega / profile.samples()) ** 2
    highest, loss = float(squared.real.max()), float(abs(squared.imag).max())
    surface = _KINDS[environment.surface]
    low = max(omega / (environment.max_phase_speed_m_s or math.inf), 1e-5 * highest**0.5)
    limit = omega / (environment.min_phase_speed_m_s or 1e-300)

    def box(ends, left, right, peak, leak=0.0):
        left, right = max(left, low), min(right, limit)
        peak = cmath.sqrt(complex(peak, loss)).real
        if left < min(right, peak):
            right = min(right, peak + 0.1 * (peak - left))
            margin = 0.15 * (right - left)
            depth = min(loss / (2 * left), (loss / 2) ** 0.5)
            yield ends, Box(left, right, -depth - max(margin, leak), margin)

    if not isinstance(bottom, HalfSpace):
        yield from box(Boundaries(surface, _KINDS[bottom]), 0, math.inf, highest)
        return
    speeds = complex_speed(
        (bottom.sound_speed_m_s, bottom.shear_speed_m_s or 1.0),
        (bottom.attenuation_db_per_wavelength, bottom.shear_attenuation_db_per_wavelength),
        bottom.attenuation_law,
        frequency_hz,
        environment.absorption == "thorp",
    )
    kp, ks = (omega / speeds).tolist()
    loss = max(loss, -(kp * kp).imag)
    ends = Boundaries(surface, boundaries.FLUID, bottom.density_g_cm3, kp * kp, ks * ks)
    if not bottom.shear_speed_m_s:
        yield from box(ends, omega / bottom.sound_speed_m_s, math.inf, highest)
        return
    slow = bottom.shear_speed_m_s < min(environment.water.sound_speed_m_s)
    heavy = max(x.density_g_cm3 for x in environment.layers) / bottom.density_g_cm3
    peak = highest + 0.6 * abs(ks) ** 2 * (2 + heavy) / (1 - abs(kp / ks) ** 2)
    yield from box(
        ends._replace(bottom=boundaries.SHEAR_TRAPPED),
        ks.real * (1 + 1e-13) if slow else omega / bottom.shear_speed_m_s,
        math.inf,
        peak,
        -2 * ks.imag / ks.real * peak**0.5,
    )
    if slow:
        yield from box(
            ends._replace(bottom=boundaries.SHEAR_RADIATES),
            omega / bottom.sound_speed_m_s,
            ks.real * (1 - 1e-13),
            peak,
            0.1 * highest**0.5,
        )
