"""Loss, as the imaginary part of a wave speed."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from pingfield.errors import InputError
from pingfield.ocean.environment import MAX_DB_PER_WAVELENGTH, PowerLaw

DB_PER_NEPER = 20 / math.log(10)
DB_PER_WAVELENGTH_PER_TANGENT = 2 * math.pi * DB_PER_NEPER


def thorp_db_per_km(frequency_hz: Any) -> Any:
    """Thorp's absorption in sea water, in the form that KRAKEN uses."""
    f2 = (frequency_hz / 1000) ** 2
    return 3.3e-3 + 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + 3e-4 * f2


def complex_speeds(
    speeds_m_s: Sequence[float],
    db_per_wavelength: Sequence[float],
    law: PowerLaw | None,
    absorption: str,
    frequency_hz: float,
) -> list[complex]:
    """c (1 + iη), where the loss tangent η is the attenuation in nepers per radian.

    One attenuation may serve for all the speeds.
    """
    losses = db_per_wavelength
    if law or absorption == "thorp":
        factor = law.factor(frequency_hz) if law else 1.0
        per_speed = thorp_db_per_km(frequency_hz) / frequency_hz / 1000 * (absorption == "thorp")
        losses = [db * factor + c * per_speed for c, db in zip(speeds_m_s, cycle(losses))]
        if max(losses) > MAX_DB_PER_WAVELENGTH:
            raise InputError(
                f"at {frequency_hz:g} Hz a medium loses {max(losses):.3g} dB per "
                f"wavelength; the limit is {MAX_DB_PER_WAVELENGTH}"
            )
    per_db = 1 / DB_PER_WAVELENGTH_PER_TANGENT
    return [c + c * db * per_db * 1j for c, db in zip(speeds_m_s, cycle(losses))]
