"""Waveguides, their normal modes, and the sound field.

The time factor is exp(+iωt), so an outgoing wave is exp(−ikr), Im k ≤ 0, and a source in free
space gives exp(−ikR)/R. Depth is positive downwards from the surface.
"""

from pingfield.ocean.environment import Environment
from pingfield.ocean.field import depth_averaged_loss, pressure, transmission_loss
from pingfield.ocean.modes import Modes, solve_modes
from pingfield.ocean.noise import surface_noise_covariance

__all__ = [
    "Environment",
    "Modes",
    "depth_averaged_loss",
    "pressure",
    "solve_modes",
    "surface_noise_covariance",
    "transmission_loss",
]
