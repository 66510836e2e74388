"""The Acoustics Toolbox's media and units of attenuation, as those of an `Environment`."""

from typing import Any

import numpy as np

from pingfield.ocean.attenuation import DB_PER_NEPER, DB_PER_WAVELENGTH_PER_TANGENT
from pingfield.ocean.environment import PowerLaw


def db_per_wavelength(
    value: float, unit: str, speed_m_s: float, frequency_hz: float, law: PowerLaw | None
) -> float:
    """An attenuation in the unit that a letter stands for, at the file's frequency."""
    wavelength_m = speed_m_s / frequency_hz
    if law and law.linear_above_hz:  # KRAKEN's value lies on the power law, even past the knee.
        value *= min(law.linear_above_hz / frequency_hz, 1) ** (law.exponent - 1)
    return {
        "W": value,
        "N": value * DB_PER_NEPER * wavelength_m,
        "M": value * wavelength_m,
        "m": value * wavelength_m,
        "F": value * speed_m_s / 1000,
        "Q": value and DB_PER_WAVELENGTH_PER_TANGENT / (2 * value),
        "L": value * DB_PER_WAVELENGTH_PER_TANGENT,
    }[unit]


def water_and_sediments(
    layers: list[dict[str, Any]], interpolation: str, notes: list[str]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Files may divide the water into several media, with no jump between them."""
    water, *below = layers
    while below and _continues(water, below[0]):
        if interpolation in ("pchip", "spline"):  # One curve would differ from two.
            notes.append(
                f"the medium below {water['thickness_m']:g} m looks like water, but counts as "
                "seabed in the water depth; the modes are not affected"
            )
            break
        layer = below.pop(0)
        water["depth_m"] += [water["thickness_m"] + depth for depth in layer["depth_m"][1:]]
        water["sound_speed_m_s"] += layer["sound_speed_m_s"][1:]
        water["thickness_m"] += layer["thickness_m"]
    return water, [_without_even_depths(sediment) for sediment in below]


def _continues(upper: dict[str, Any], lower: dict[str, Any]) -> bool:
    constants = "density_g_cm3", "attenuation_db_per_wavelength", "attenuation_law"
    return (
        all(upper[key] == lower[key] for key in constants)
        and len(upper["attenuation_db_per_wavelength"]) == 1
        and upper["sound_speed_m_s"][-1] == lower["sound_speed_m_s"][0]
    )


def _without_even_depths(sediment: dict[str, Any]) -> dict[str, Any]:
    """Evenly spaced points need no depths, and then stretch if the thickness is changed."""
    even = np.ptp(np.diff(sediment["depth_m"])) < 1e-9
    return sediment | {"depth_m": None} if even else sediment
