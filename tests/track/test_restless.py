"""`track` while the array sways or an internal wave passes, and over a slope."""

import numpy as np
import pytest

import pingfield
from pingfield.inference.tracking.report import jumping_windows
from pingfield.mfp.simulation import complex_normal
from pingfield.mfp.tow import Course
from pingfield.ocean import pressure, solve_modes
from pingfield.studies.validation import _seas

PERIOD_S = 180


def snapshots(site, course, sway_m=0, wave_m=0, snr_db=12, seed=0):
    """One every 1.25 s, each from a flat ocean of its own."""
    time_s, rng = np.arange(0.6, course.time_s[-1], 1.25), np.random.default_rng(seed)
    swings, fields = np.sin(2 * np.pi * (time_s / PERIOD_S + rng.random())), []
    for swing, *place_m in zip(swings, *course.at(time_s), strict=True):
        ocean = _seas.displaced(site.ocean, wave_m * swing) if wave_m else site.ocean
        tilt_deg = np.degrees(np.arctan(sway_m * swing / np.ptp(site.phones_m)))
        solved = (solve_modes(ocean, tone_hz) for tone_hz in site.tones_hz)
        fields.append([pressure(x, site.phones_m, *place_m, tilt_deg)[0, 0] for x in solved])
    return recording(site, time_s, np.swapaxes(fields, 0, 1), snr_db, rng), swings


def recording(site, time_s, fields, snr_db, rng):
    fields = fields / np.linalg.norm(fields, axis=2).mean(1)[:, None, None]
    heard = fields * np.sqrt(2 * 10 ** (snr_db / 10)) + complex_normal(rng, fields.shape)
    arrays = {"frequency_hz": site.tones_hz, "depth_m": site.phones_m, "time_s": time_s}
    return arrays | {"pressure": heard}


def right(result, course):
    range_m, depth_m = course.at(result.time_s)
    return (abs(result.range_m - range_m) < 100) & (abs(result.depth_m - depth_m) < 3)


@pytest.mark.parametrize(
    ("name", "restless"), [("array_tilt_m", {"sway_m": 7}), ("thermocline_shift_m", {"wave_m": 6})]
)
def test_a_drift_is_followed_with_the_source(site, name, restless, monkeypatch):
    """Even if the data, scrambled, match better than any steady track does."""
    monkeypatch.setattr("pingfield.inference.tracking.follow.best_reading", lambda *_: "none")
    course = Course.passing(150, 3, 2000, 40, 35)
    data, swings = snapshots(site, course, **restless)
    result = pingfield.track(data, **site.search)
    assert right(result, course).sum() == result.range_m.count() >= 12
    true = np.interp(result.time_s, data["time_s"], swings)
    assert np.corrcoef(result[f"drifting_{name}"], true)[0, 1] > 0.95
    assert f"{name} drifts" in result.notes


@pytest.mark.parametrize(("stated", "far_m"), [(False, 120), (True, 120), (False, 95)])
def test_a_source_is_followed_down_a_slope(site, stated, far_m):
    """The gentler slope, of 0.14°, puts the source 7% too near if it is taken for flat."""
    seabed = {"range_m": [0, 9000], "depth_m": [73, far_m]}
    ocean = site.ocean.parse(vars(site.ocean) | {"water_depth_m": seabed})
    course, time_s = Course.passing(80, 5, 2000, -200, 35), np.arange(0.6, 80, 1.25)
    local = [pingfield.ocean.LocalModes(ocean, tone_hz) for tone_hz in site.tones_hz]
    fields = np.array([x.pressure(site.phones_m, course.at(time_s)[0], 35)[:, 0] for x in local])
    data = recording(site, time_s, fields, 15, np.random.default_rng(0))
    result = pingfield.track(data, **site.search | ({"environment": ocean} if stated else {}))
    assert right(result, course).all()


@pytest.mark.parametrize("snr_db", [30, 80])
def test_a_loud_source_over_a_flat_seabed_is_not_lost_to_a_slope(snr_db):
    bottom = {"sound_speed_m_s": 1620, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.2}
    water = {"water_depth_m": 45, "water": {"sound_speed_m_s": 1500}, "bottom": bottom}
    ocean, rng = pingfield.ocean.Environment.parse(water), np.random.default_rng(0)
    tones_hz, phones_m, time_s = [150, 260, 340], np.linspace(5, 40, 10), np.arange(1.25, 60, 2.5)
    local = [pingfield.ocean.LocalModes(ocean, tone_hz) for tone_hz in tones_hz]
    fields = np.array([x.pressure(phones_m, 2210 + 2 * time_s, 9)[:, 0] for x in local])
    noise = rng.normal(size=(*fields.shape, 2)) @ [1, 1j] * abs(fields).mean()
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "time_s": time_s}
    data["pressure"] = fields + noise * 10 ** (-snr_db / 20)
    result = pingfield.track(data, ocean, (500, 5000, 20), (1, 44, 1))
    np.testing.assert_allclose(result.range_m, 2210 + 2 * result.time_s, rtol=0.03)


def test_the_far_side_of_a_jump_is_withheld_unless_a_silence_parts_them():
    ranges_m, given = np.r_[np.full(20, 1000), np.full(5, 4000)], np.ones(25, bool)
    assert np.flatnonzero(jumping_windows(ranges_m, given, 10, 10)).tolist() == [20, 21, 22, 23, 24]
    assert jumping_windows(ranges_m[15:], given[15:], 10, 10).all()
    given[12:20] = False
    assert not jumping_windows(ranges_m, given, 10, 10).any()
