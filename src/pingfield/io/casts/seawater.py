"""Depth and sound speed from what a CTD measures, by TEOS-10 (the gsw library)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_USUAL_SALINITY_G_KG = 35.165


def depth_and_speed(given: Mapping[Any, np.ndarray], latitude_deg: float) -> list[np.ndarray]:
    """From depth or pressure, and from speed or a temperature and salinity or conductivity."""
    if "depth" in given and "sound_speed" in given:
        return [given["depth"], given["sound_speed"]]
    import gsw

    if "depth" in given:
        depths = given["depth"]
        pressures = gsw.p_from_z(-depths, latitude_deg)
    else:
        pressures = given["pressure"]
        depths = -gsw.z_from_p(pressures, latitude_deg)
    if "sound_speed" in given:
        return [depths, given["sound_speed"]]
    temperatures = given.get("temperature", given.get("potential_temperature"))
    practical = given.get("salinity")
    if practical is None:
        practical = gsw.SP_from_C(given["conductivity"], temperatures, pressures)
    # Regional anomalies of composition, which this leaves out, are worth under 0.05 m/s.
    salinities = gsw.SR_from_SP(practical)
    if "temperature" not in given:
        temperatures = gsw.pt_from_t(salinities, temperatures, 0, pressures)
    return [depths, gsw.sound_speed_t_exact(salinities, temperatures, pressures)]


def isothermal_speeds(depths_m: np.ndarray, first_m_s: float, latitude_deg: float) -> np.ndarray:
    """Speeds in uniform water, where only pressure changes them from that at the first depth."""
    import gsw

    pressures, trials = gsw.p_from_z(-depths_m, latitude_deg), np.arange(-2.0, 41)
    at_first = gsw.sound_speed_t_exact(_USUAL_SALINITY_G_KG, trials, pressures[0])
    temperature = np.interp(first_m_s, at_first, trials)
    speeds = gsw.sound_speed_t_exact(_USUAL_SALINITY_G_KG, temperature, pressures)
    return first_m_s + (speeds - speeds[0])
