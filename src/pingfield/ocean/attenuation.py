"""Loss, as the imaginary part of a wave speed."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from pingfield.errors import InputError
from pingfield.ocean.environment import MAX_DB_PER_WAVELENGTH, FrancoisGarrison, PowerLaw

DB_PER_NEPER = 20 / math.log(10)
DB_PER_WAVELENGTH_PER_TANGENT = 2 * math.pi * DB_PER_NEPER


def thorp_db_per_km(frequency_hz: Any) -> Any:
    """Thorp's absorption in sea water, in the form that KRAKEN uses."""
    f2 = (frequency_hz / 1000) ** 2
    return 3.3e-3 + 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + 3e-4 * f2


def francois_garrison_db_per_km(frequency_hz: Any, water: FrancoisGarrison) -> Any:
    """Absorption by Francois and Garrison (1982), with f in kHz:

    α = A₁ f₁ f² / (f₁² + f²) + A₂ P₂ f₂ f² / (f₂² + f²) + A₃ P₃ f².

    The terms are the relaxations of boric acid and of magnesium sulphate, and viscosity.
    """
    t, s, z = water.temperature_c, water.salinity_psu, water.depth_m
    squared, speed_m_s = (frequency_hz / 1000) ** 2, 1412 + 3.21 * t + 1.19 * s + 0.0167 * z
    boric_khz = 2.8 * math.sqrt(s / 35) * 10 ** (4 - 1245 / (273 + t))
    boric = 8.86 / speed_m_s * 10 ** (0.78 * water.ph - 5)
    sulphate_khz = 8.17 * 10 ** (8 - 1990 / (273 + t)) / (1 + 0.0018 * (s - 35))
    sulphate = 21.44 * s / speed_m_s * (1 + 0.025 * t) * (1 - 1.37e-4 * z + 6.2e-9 * z**2)
    cold, warm = (4.937e-4, -2.59e-5, 9.11e-7, -1.5e-8), (3.964e-4, -1.146e-5, 1.45e-7, -6.5e-10)
    viscous = sum(a * t**n for n, a in enumerate(cold if t < 20 else warm))
    return squared * (
        boric * boric_khz / (boric_khz**2 + squared)
        + sulphate * sulphate_khz / (sulphate_khz**2 + squared)
        + viscous * (1 - 3.83e-5 * z + 4.9e-10 * z**2)
    )


def absorption_db_per_km(absorption: FrancoisGarrison | str, frequency_hz: float) -> float:
    """The volume absorption that an environment's `absorption` stands for."""
    if isinstance(absorption, FrancoisGarrison):
        return francois_garrison_db_per_km(frequency_hz, absorption)
    return thorp_db_per_km(frequency_hz) if absorption == "thorp" else 0.0


def complex_speeds(
    speeds_m_s: Sequence[float],
    db_per_wavelength: Sequence[float],
    law: PowerLaw | None,
    absorption: FrancoisGarrison | str,
    frequency_hz: float,
) -> list[complex]:
    """c (1 + iη), where the loss tangent η is the attenuation in nepers per radian.

    One attenuation may serve for all the speeds.
    """
    losses = db_per_wavelength
    if law or absorption != "none":
        factor = law.factor(frequency_hz) if law else 1.0
        per_speed = absorption_db_per_km(absorption, frequency_hz) / frequency_hz / 1000
        losses = [db * factor + c * per_speed for c, db in zip(speeds_m_s, cycle(losses))]
        if max(losses) > MAX_DB_PER_WAVELENGTH:
            raise InputError(
                f"at {frequency_hz:g} Hz a medium loses {max(losses):.3g} dB per "
                f"wavelength; the limit is {MAX_DB_PER_WAVELENGTH}"
            )
    per_db = 1 / DB_PER_WAVELENGTH_PER_TANGENT
    return [c + c * db * per_db * 1j for c, db in zip(speeds_m_s, cycle(losses))]
