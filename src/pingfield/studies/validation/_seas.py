"""Seas that differ from what `locate` and `track` are told, made with the ocean's solvers alone."""

from functools import lru_cache

import numpy as np

from pingfield.ocean import (
    Bathymetry,
    Environment,
    pressure,
    solve_pressure,
    solve_whole_field,
)

# Several cases of a realization share its ocean.
_solved = lru_cache(64)(solve_whole_field)


def with_profile(ocean: Environment, depths_m: np.ndarray, speeds_m_s: np.ndarray) -> Environment:
    water = {"depth_m": tuple(depths_m.tolist()), "sound_speed_m_s": tuple(speeds_m_s.tolist())}
    water["attenuation_db_per_wavelength"] = ocean.water.attenuation_db_per_wavelength[:1]
    return ocean.model_copy(update={"water": ocean.water.model_copy(update=water)})


def warmed(ocean: Environment, change_m_s: float) -> Environment:
    """With a change to the water's speeds that are not near its fastest or slowest."""
    depths_m = np.linspace(0, ocean.water_depth_m, 74)
    speeds = ocean.sound_speed_m_s(depths_m)
    between = np.minimum(speeds - speeds.min(), speeds.max() - speeds) / (np.ptp(speeds) or 1)
    return with_profile(ocean, depths_m, speeds + change_m_s * np.clip(10 * between - 0.4, 0, 1))


def displaced(ocean: Environment, down_m: float) -> Environment:
    """As by an internal wave: most at the steepest point of the profile, and not at either end."""
    depths_m = np.linspace(0, ocean.water_depth_m, 74)
    speeds = ocean.sound_speed_m_s(depths_m)
    steepest = 1 + int(abs(np.gradient(speeds))[1:-1].argmax())
    mode = np.sin(np.interp(depths_m, depths_m[[0, steepest, -1]], [0, np.pi / 2, np.pi]))
    return with_profile(ocean, depths_m, np.interp(depths_m - down_m * mode, depths_m, speeds))


def slope(depth_m: float, range_m: float, rng: np.random.Generator) -> Bathymetry:
    """Of 0.1° to 1°, up or down, but such that the depth at most halves or doubles by `range_m`."""
    sign = rng.choice([-1, 1])
    most = min(np.tan(np.radians(1)), (1 if sign > 0 else 0.5) * depth_m / range_m)
    rise = sign * np.exp(rng.uniform(*np.log(sorted([np.tan(np.radians(0.1)), most]))))
    end_m = min(10 * range_m, (1.5 if sign > 0 else 0.7) * depth_m / abs(rise))
    return Bathymetry(range_m=(0, end_m), depth_m=(depth_m, depth_m + rise * end_m))


def ridge(depth_m: float, range_m: float, rng: np.random.Generator) -> Bathymetry:
    """Over half of the way to `range_m`, and 15 to 30% of the depth high, with flanks under 6°."""
    ranges_m = range_m * (rng.uniform(0.1, 0.4) + np.array([0, 0.22, 0.28, 0.5]))
    top_m = depth_m - min(depth_m * rng.uniform(0.15, 0.3), 0.022 * range_m)
    return Bathymetry(range_m=(0, *ranges_m), depth_m=(depth_m, depth_m, top_m, top_m, depth_m))


def field(
    ocean: Environment, tone_hz: float, phones_m: np.ndarray, source_m: np.ndarray, tilt_deg: float
) -> np.ndarray:
    """The pressure (phone) of a source at a range and depth; over a slope, from the PE."""
    range_m, depth_m = source_m
    if not ocean.range_dependent:
        solved = _solved(ocean, tone_hz, range_m / 2, max(phones_m.max(), depth_m))
        return pressure(solved, phones_m, range_m, depth_m, tilt_deg)[0, 0]
    lean_m = ((phones_m.min() + phones_m.max()) / 2 - phones_m) * np.tan(np.radians(tilt_deg))
    ranges_m, depths_m = ocean.bathymetry.between(0, range_m)[:, ::-1]
    mirrored = Bathymetry(range_m=range_m - ranges_m, depth_m=depths_m)
    ocean = ocean.model_copy(update={"water_depth_m": mirrored})
    return solve_pressure(ocean, tone_hz, phones_m[:, None], range_m + lean_m, depth_m).ravel()
