"""Where in the complex k plane the trapped modes of an environment can lie."""

import cmath
import math
from typing import NamedTuple

from pingfield.ocean import boundaries
from pingfield.ocean.attenuation import complex_speeds
from pingfield.ocean.boundaries import Boundaries
from pingfield.ocean.contours import Box
from pingfield.ocean.environment import Environment, HalfSpace
from pingfield.ocean.profile import Complexes

_KINDS = {"rigid": boundaries.RIGID, "pressure_release": boundaries.PRESSURE_RELEASE}
_LEAST_K = 1e-5  # Of the largest k. Nearer to zero, rounding decides whether a mode propagates.
_SHEAR_LEAK = 0.1  # A mode that loses more |Im k| / k than this to shear waves is not trapped.


class Region(NamedTuple):
    """A box that no branch cut enters, and the boundary conditions as they hold within it."""

    ends: Boundaries
    box: Box
    most_loss: float
    """A mode in the box is trapped if its |Im k| is no greater."""


class _Span(NamedTuple):
    ends: Boundaries
    left: float
    right: float
    highest: float  # A bound on Re k².
    leak: float = 0.0  # A bound on what shear waves add to |Im k|.


def regions(environment: Environment, frequency_hz: float, squared: Complexes) -> list[Region]:
    """Boxes, from right to left, that hold the trapped modes. `squared` samples ω²/c² in depth.

    In fluids, the Rayleigh quotient puts Re k² below the largest Re ω²/c², and Im k² within the
    range of Im ω²/c². The boxes reach further, because zeros are easily counted from a distance.
    """
    omega, highest = 2 * math.pi * frequency_hz, float(squared.real.max())
    lowest_k = omega / (environment.max_phase_speed_m_s or math.inf)
    highest_k = omega / (environment.min_phase_speed_m_s or 1e-100)
    found = []
    for span in _spans(environment, frequency_hz, highest):
        loss = max(float(abs(squared.imag).max()), -span.ends.compressional.imag)
        peak = cmath.sqrt(complex(span.highest, loss)).real
        left = max(span.left, lowest_k, _LEAST_K * peak)
        right = min(span.right, highest_k, peak + 0.1 * (peak - left))
        if left < right:
            margin, absorbed = 0.15 * (right - left), min(loss / (2 * left), math.sqrt(loss / 2))
            depth = absorbed + max(margin, span.leak)
            box = Box(left, right, -depth, margin, boundaries.branch_point(span.ends))
            radiates = span.ends.bottom == boundaries.SHEAR_RADIATES
            found.append(Region(span.ends, box, absorbed + span.leak if radiates else math.inf))
    return found


def boundaries_of(environment: Environment, frequency_hz: float) -> Boundaries:
    """The two ends. Those of a solid are as they hold to the left of its shear branch point."""
    surface, bottom = _KINDS[environment.surface], environment.bottom
    if not isinstance(bottom, HalfSpace):
        return Boundaries(surface, _KINDS[bottom])
    speeds = complex_speeds(
        (bottom.sound_speed_m_s, bottom.shear_speed_m_s or 1.0),
        (bottom.attenuation_db_per_wavelength, bottom.shear_attenuation_db_per_wavelength),
        bottom.attenuation_law,
        environment.absorption,
        frequency_hz,
    )
    k_p, k_s = (2 * math.pi * frequency_hz / speed for speed in speeds)
    kind = boundaries.SHEAR_RADIATES if bottom.shear_speed_m_s else boundaries.FLUID
    return Boundaries(surface, kind, bottom.density_g_cm3, k_p**2, k_s**2)


def interface_bound(environment: Environment, solid: Boundaries, highest: float) -> float:
    """A bound on Re k² over a solid, given the bound `highest` of the fluids.

    The interface wave is slower than any medium, the more so under a heavy fluid.
    """
    loading = max(layer.density_g_cm3 for layer in environment.layers) / solid.density
    softness = abs(solid.shear) / (1 - abs(solid.compressional / solid.shear))
    return highest + 0.6 * (2 + loading) * softness


def _spans(environment: Environment, frequency_hz: float, highest: float) -> list[_Span]:
    ends = boundaries_of(environment, frequency_hz)
    cutoff = 2 * math.pi * frequency_hz / environment.trapping_speed_m_s
    if ends.bottom <= boundaries.FLUID:
        return [_Span(ends, cutoff, math.inf, highest)]

    k_p, k_s = cmath.sqrt(ends.compressional), cmath.sqrt(ends.shear)
    interface = interface_bound(environment, ends, highest)
    leak = -2 * math.sqrt(interface) * min(k_s.imag / k_s.real, k_p.imag / k_p.real)
    trapped = _Span(
        ends._replace(bottom=boundaries.SHEAR_TRAPPED), cutoff, math.inf, interface, leak
    )
    if environment.trapping_speed_m_s == getattr(environment.bottom, "shear_speed_m_s", None):
        return [trapped]
    # Slow shear waves radiate from the modes to the left of their branch point.
    return [
        trapped._replace(left=k_s.real * (1 + 1e-13)),
        _Span(ends, cutoff, k_s.real * (1 - 1e-13), interface, _SHEAR_LEAK * highest**0.5),
    ]
