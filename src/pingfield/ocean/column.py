"""The water and the sediments at one frequency, ready to be meshed."""

import math
from typing import NamedTuple

from pingfield.errors import InputError
from pingfield.ocean.attenuation import complex_speed
from pingfield.ocean.environment import MAX_FREQUENCY_HZ, MIN_SPEED_M_S, Environment
from pingfield.ocean.mesh import Complexes, Floats, Mesh, build_mesh
from pingfield.ocean.profile import Profile


class Column(NamedTuple):
    """The fluid layers of an environment at one frequency."""

    frequency_hz: float
    profile: Profile
    density: Floats
    """Of each piece of the profile."""
    speeds: Complexes
    """The profile's samples."""
    squared: Complexes
    """ω²/c² at those."""

    @classmethod
    def of(cls, environment: Environment, frequency_hz: float) -> "Column":
        """With the loss of each medium in its speed."""
        frequency_hz = float(frequency_hz)
        if not 1e-3 <= frequency_hz <= MAX_FREQUENCY_HZ:
            raise InputError(f"the frequency must be 0.001 to 1e7 Hz, not {frequency_hz:g}")
        lossy = [
            complex_speed(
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
        if speeds.real.min() < MIN_SPEED_M_S / 2:
            raise InputError(
                f"the spline through the sound speeds swings to {speeds.real.min():.0f} m/s; "
                "use pchip or linear interpolation"
            )
        density = environment.density_g_cm3(profile.edges_m[1:])
        return cls(
            frequency_hz, profile, density, speeds, (2 * math.pi * frequency_hz / speeds) ** 2
        )

    def mesh(self, squared: Complexes, margin: float, may_stop: bool = False) -> Mesh:
        """A mesh for a disc of k² that is `margin` times as wide as these values need."""
        centre = float(squared.real.max() + squared.real.min()) / 2
        radius = max(margin * float(abs(squared - centre).max()), 1e-6 * centre)
        omega = 2 * math.pi * self.frequency_hz
        return build_mesh(self.profile, self.speeds, self.density, omega, centre, radius, may_stop)
