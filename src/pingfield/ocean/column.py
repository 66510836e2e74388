"""The water and the sediments at one frequency, ready to be meshed."""

import math
from typing import Any, NamedTuple

import numpy as np

from pingfield.errors import InputError
from pingfield.ocean.attenuation import complex_speeds
from pingfield.ocean.environment import MAX_FREQUENCY_HZ, MIN_SPEED_M_S, Environment
from pingfield.ocean.profile import Complexes, Floats, Profile

_LATEST: list[Any] = [None, None, None]  # The last arguments of `_media`, and its result.


class Column(NamedTuple):
    """The fluid layers of an environment at one frequency."""

    frequency_hz: float
    omega: float
    profile: Profile
    density: Floats
    """Of each piece of the profile."""
    jumps_m: list[float]
    """The depths at which the density changes."""
    squared: Complexes
    """ω²/c² at the profile's samples."""

    @classmethod
    def of(cls, environment: Environment, frequency_hz: float) -> "Column":
        """With the loss of each medium in its speed."""
        frequency_hz = float(frequency_hz)
        if not 1e-3 <= frequency_hz <= MAX_FREQUENCY_HZ:
            raise InputError(f"the frequency must be 0.001 to 1e7 Hz, not {frequency_hz:g}")
        laws = [layer.attenuation_law for layer in environment.layers]
        loss_hz = frequency_hz if environment.absorption != "none" or any(laws) else 0.0
        ocean, at_hz, media = _LATEST
        if ocean is not environment or at_hz != loss_hz:
            media = _media(environment, loss_hz)
            _LATEST[:] = environment, loss_hz, media
        profile, density, jumps_m, slowness_squared = media
        omega = 2 * math.pi * frequency_hz
        return cls(frequency_hz, omega, profile, density, jumps_m, omega**2 * slowness_squared)


def _media(
    environment: Environment, frequency_hz: float
) -> tuple[Profile, Floats, list[float], Complexes]:
    """What an ocean's tones share. The frequency is 0 unless loss per wavelength varies with it."""
    lossy = [
        complex_speeds(
            layer.sound_speed_m_s,
            layer.attenuation_db_per_wavelength,
            layer.attenuation_law,
            environment.absorption,
            frequency_hz,
        )
        for layer in environment.layers
    ]
    profile = environment.profile(lossy)
    speeds = profile.samples()
    if environment.interpolation == "spline" and speeds.real.min() < MIN_SPEED_M_S / 2:
        raise InputError(
            f"the spline through the sound speeds swings to {speeds.real.min():.0f} m/s; "
            "use pchip or linear interpolation"
        )
    layers, between_m = environment.layers, environment.interfaces_m[1:-1]
    densities = [layer.density_g_cm3 for layer in layers]
    density = np.array(densities)[between_m.searchsorted(profile.edges_m[1:])]
    pairs = zip(between_m.tolist(), densities, densities[1:], strict=False)
    jumps_m = [depth for depth, above, below in pairs if above != below]
    return profile, density, jumps_m, 1 / (speeds * speeds)
