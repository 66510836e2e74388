"""A tow down a steep slope, where the ridge of range against the ocean has many local maxima."""

import numpy as np

import pingfield
from pingfield.mfp.simulation import complex_normal
from pingfield.ocean import Environment, LocalModes

SILT = {"thickness_m": 16, "sound_speed_m_s": [1545, 1620], "density_g_cm3": 1.55}
SAND = {"sound_speed_m_s": 1720, "density_g_cm3": 1.9, "attenuation_db_per_wavelength": 0.4}
FLAT = {
    "water_depth_m": 102,
    "water": {"depth_m": [0, 22, 52, 260], "sound_speed_m_s": [1512, 1512, 1488, 1491]},
    "sediments": [SILT | {"attenuation_db_per_wavelength": 0.2}],
    "bottom": SAND,
}


def test_the_intervals_hold_the_range_down_a_steep_slope():
    rng, time_s = np.random.default_rng(2), np.arange(0.5, 120)
    tones_hz, phones_m = [111, 205, 232], np.linspace(15, 88, 22)
    start_m, depth_m, water_m = rng.uniform([3000, 15, 100], [4000, 60, 104])
    seabed = {"range_m": [0, 5000], "depth_m": [water_m, water_m + 70]}
    ocean, ranges_m = Environment.parse(FLAT | {"water_depth_m": seabed}), start_m + 2 * time_s
    heard = np.array([LocalModes(ocean, f).pressure(phones_m, ranges_m, depth_m) for f in tones_hz])
    heard = 2 * heard[:, :, 0] / abs(heard).mean() + complex_normal(rng, heard[:, :, 0].shape)
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "time_s": time_s, "pressure": heard}
    result = pingfield.track(data, FLAT, (500, 6000, 20), (1, 101, 1))
    true_m = start_m + 2 * result.time_s
    assert ((result.range_low_m < true_m) & (true_m < result.range_high_m)).all()
    np.testing.assert_allclose(result.range_m, true_m, rtol=0.015)
