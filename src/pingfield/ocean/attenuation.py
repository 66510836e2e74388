"""Loss, as the imaginary part of a wave speed."""

import math
from typing import Any

import numpy as np

from pingfield.errors import InputError
from pingfield.ocean.environment import MAX_DB_PER_WAVELENGTH, PowerLaw

DB_PER_NEPER = 20 / math.log(10)
DB_PER_WAVELENGTH_PER_TANGENT = 2 * math.pi * DB_PER_NEPER


def thorp_db_per_km(frequency_hz: Any) -> Any:
    """Thorp's absorption in sea water, in the form that KRAKEN uses."""
    f2 = (frequency_hz / 1000) ** 2
    return 3.3e-3 + 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + 3e-4 * f2


def complex_speed(
    speed_m_s: Any,
    db_per_wavelength: Any,
    law: PowerLaw | None,
    absorption: str,
    frequency_hz: float,
) -> Any:
    """c (1 + iη), where the loss tangent η is the attenuation in nepers per radian."""
    speed_m_s, db_per_wavelength = np.asarray(speed_m_s), np.asarray(db_per_wavelength)
    if law:
        db_per_wavelength = db_per_wavelength * law.factor(frequency_hz)
    if absorption == "thorp":
        wavelength_km = speed_m_s / frequency_hz / 1000
        db_per_wavelength = db_per_wavelength + thorp_db_per_km(frequency_hz) * wavelength_km
    if db_per_wavelength.max() > MAX_DB_PER_WAVELENGTH:
        raise InputError(
            f"at {frequency_hz:g} Hz a medium loses {db_per_wavelength.max():.3g} dB per "
            f"wavelength; the limit is {MAX_DB_PER_WAVELENGTH}"
        )
    return speed_m_s * (1 + 1j / DB_PER_WAVELENGTH_PER_TANGENT * db_per_wavelength)
