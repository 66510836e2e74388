"""The seabed's mean reverberation, from the modes and Lambert's law, after Ellis (1995)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from pingfield.errors import InputError
from pingfield.ocean.arrivals import MAX_HALF_WAVES
from pingfield.ocean.environment import Environment
from pingfield.ocean.modes import solve_modes
from pingfield.ocean.profile import Floats
from pingfield.ocean.whole_field import solve_poles

_TIMES_PER_DECADE = 32  # The level is smooth, so it is interpolated between so many.
NEAREST_DEPTHS = 2
"""The least range, in water depths. Nearer, a few paths come in turn, which no mean describes."""
_FAINT = 4  # A mode may be left out that has decayed as far, so many times as far away.


def reverberation(
    environment: Environment,
    frequency_hz: float,
    times_s: ArrayLike,
    source_depth_m: float,
    receiver_depth_m: float,
    lambert_db: float = -27,
    leaky: bool = False,
) -> Floats:
    """The level in dB at each time, for each second of a pulse of unit intensity at 1 m.

    The sonar is monostatic in range. Each trapped mode meets the seabed as a plane wave,
    of grazing angle θ and amplitude A, and scatters into each other by μ sin θ sin θ′. With the
    group speeds u, a pair is heard from the range r = t / (1/uₘ + 1/uₙ), and their powers add:

    I(t) = μ Σₘₙ (2π r²/t) Pₘ(zₛ) Pₙ(z) / ρ(zₛ)² ρ², where ρ is the water's density and
    P(z) = 2π |ψ(z) A|² sin θ exp(2 Im k r) / (|k| r).

    `leaky` adds the paths that are too steep to be trapped, which count within about fifteen water
    depths. The times must then start at a range of two.
    """
    environment.require_flat("reverberation")
    times = np.asarray(times_s, float)
    if not (times.size and 0 < times.min() <= times.max() < np.inf and np.isfinite(lambert_db)):
        raise InputError("the times must be positive, and they and lambert_db finite")
    depth_m = environment.water_depth_m
    speed_m_s = environment.sound_speed_m_s(depth_m)
    if frequency_hz > (most_hz := MAX_HALF_WAVES * speed_m_s / 2 / environment.interfaces_m[-1]):
        raise InputError(
            f"{frequency_hz:g} Hz is too high for modes; the limit is {most_hz:.0f} Hz"
        )
    if leaky and times.min() < (first_s := earliest_s(environment)):
        raise InputError(
            f"at {times.min():g} s the seabed's first echoes still come one by one; start at "
            f"{1.01 * first_s:.3g} s or later"
        )
    modes = (
        solve_poles(environment, frequency_hz, _FAINT * times.min() * speed_m_s / 2, 0)
        if leaky
        else solve_modes(environment.model_copy(update={"max_phase_speed_m_s": None}), frequency_hz)
    )
    water_k = 2 * np.pi * frequency_hz / speed_m_s
    step_m = min(float(1e-4 / water_k), depth_m)
    source, receiver, seabed, above = modes.shapes(
        [source_depth_m, receiver_depth_m, depth_m, depth_m - step_m]
    )
    k, speeds = modes.k_per_m, modes.group_speed_m_s if len(modes) else np.empty(0)
    # Any other turns above the seabed, clings to it, or does not travel.
    reach = (-k.imag < k.real) & (k.real < water_k) & (speeds > 0)
    # Over a seabed that traps nothing, a few single paths are heard at any range.
    if not (reach & (k.real * environment.trapping_speed_m_s > water_k * speed_m_s)).any():
        raise InputError(
            f"no mode that is trapped at {frequency_hz:g} Hz meets the seabed at an angle, so "
            "the modes give no reverberation"
        )
    k, slowness = k[reach], 1 / speeds[reach]
    # No mode is resolved to less than a quarter of a vertical wavelength in the water.
    vertical_k = np.sqrt(water_k**2 - k.real**2).clip(np.pi / 2 / depth_m)
    slopes = (seabed - above)[reach] / step_m
    squared = (abs(seabed[reach]) ** 2 + abs(slopes / vertical_k) ** 2) / 4  # A², as in WKB.
    incident = 2 * np.pi * squared * vertical_k / water_k / abs(k)
    densities = environment.density_g_cm3([source_depth_m, 0]).prod()
    weights = np.outer(incident * abs(source[reach]) ** 2, incident * abs(receiver[reach]) ** 2)
    rates = 2 * np.add.outer(k.imag, k.imag) / np.add.outer(slowness, slowness)

    count = 2 + int(_TIMES_PER_DECADE * np.log10(times.max() / times.min()))
    nodes_s = (
        np.unique(times) if times.size <= count else np.geomspace(times.min(), times.max(), count)
    )
    nepers = [logsumexp(rates * time_s, b=weights) for time_s in nodes_s]
    spreading = 2 * np.pi / times / densities**2
    return (
        lambert_db + 10 * np.log10(spreading) + 10 / np.log(10) * np.interp(times, nodes_s, nepers)
    )


def earliest_s(environment: Environment) -> float:
    """The first time for which `reverberation` is given with `leaky` modes."""
    depth_m = environment.water_depth_m
    return float(2 * NEAREST_DEPTHS * depth_m / environment.sound_speed_m_s(depth_m))
