"""Waveguides, their normal modes, and the sound field.

The time factor is exp(+iωt), so an outgoing wave is exp(−ikr), Im k ≤ 0, and a source in free
space gives exp(−ikR)/R. Depth is positive downwards from the surface.

`solve_modes` gives the trapped modes, which are the field far from a source over a fast seabed.
`solve_whole_field` gives terms of the same form whose sum is right at short range and over mud too.
`trapped_modes_suffice` tells which is needed, and `pressure` and the losses take either.

Where the ocean changes with range, `solve_pressure` gives the whole field, and `LocalModes` cheap
replicas. `impulse_response` and `reverberation` are for pulses.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pingfield.ocean.arrivals import ImpulseResponse, impulse_response
    from pingfield.ocean.environment import Bathymetry, Environment
    from pingfield.ocean.field import (
        depth_averaged_loss,
        pressure,
        transmission_loss,
        trapped_modes_suffice,
    )
    from pingfield.ocean.local_modes import LocalModes
    from pingfield.ocean.modes import Modes, solve_modes
    from pingfield.ocean.noise import surface_noise_covariance
    from pingfield.ocean.parabolic import solve_pressure
    from pingfield.ocean.scattering import reverberation
    from pingfield.ocean.whole_field import WholeField, solve_leaky_modes, solve_whole_field

__all__ = [
    "Bathymetry",
    "Environment",
    "ImpulseResponse",
    "LocalModes",
    "Modes",
    "WholeField",
    "depth_averaged_loss",
    "impulse_response",
    "pressure",
    "reverberation",
    "solve_leaky_modes",
    "solve_modes",
    "solve_pressure",
    "solve_whole_field",
    "surface_noise_covariance",
    "transmission_loss",
    "trapped_modes_suffice",
]
_PARTS = (
    "environment",
    "modes",
    "whole_field",
    "field",
    "noise",
    "local_modes",
    "parabolic",
    "arrivals",
    "scattering",
)


def __getattr__(name: str) -> Any:
    """Import the solver on first use, so that reading an environment does not load numba."""
    if name in __all__:
        for part in _PARTS:
            if found := getattr(import_module(f"{__name__}.{part}"), name, None):
                return globals().setdefault(name, found)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
