"""Tows, picked from many random ones, on which `track` easily errs."""

import numpy as np
import pytest

import pingfield
from pingfield import studies
from pingfield.inference.unknowns import with_seabed
from pingfield.mfp.tow import Course, simulate_tow


def tracked(site, seed, snr_db=12, fault=""):
    """The result, and the counts of windows with a right position and with a wrong one."""
    rng = np.random.default_rng(seed)
    course = Course.passing(160, *rng.uniform([1, 900, 30, 10], [5, 3500, 130, 60]), 1)
    water_m, tilt_deg, offset_m = rng.uniform([71.6, -1.5, -1], [74.4, 1.5, 1])
    ocean = site.ocean.with_values({"water_depth_m": water_m})
    if fault == "seabed":
        ocean = with_seabed(ocean, rng.choice([-1, 1]) * rng.uniform(50, 100), 1)
        tilt_deg = rng.uniform(-6, 6)
    options = {"sample_rate_hz": 500, "snr_db": snr_db, "tilt_deg": tilt_deg, "seed": seed}
    options |= {"silent_s": (0, 999)} if fault == "silent" else {}
    sound = simulate_tow(ocean, site.tones_hz, site.phones_m + offset_m, course, **options)
    sound = sound[:, ::-1] if fault == "reversed" else sound
    sound = sound * rng.lognormal(0, 0.3, 12) if fault == "gains" else sound
    result = pingfield.track(sound, **site.options | {"ranges_m": (500, 5000, 20)})
    range_m, depth_m = course.at(result.time_s)
    near = abs(result.range_m - range_m) < np.maximum(100, 0.04 * range_m)
    right = int((near & (abs(result.depth_m - depth_m) < 3)).sum())
    return result, right, int(result.range_m.count()) - right


def test_a_weak_track_that_may_be_wrong_is_withheld(site):
    assert tracked(site, 2, -3)[2] == 0


@pytest.mark.parametrize(("seed", "snr_db", "fault"), [(1, -2, ""), (7, 12, "seabed"), (5, 12, "gains")])
def test_the_search_goes_on_past_a_wrong_track(site, seed, snr_db, fault):
    _, right, wrong = tracked(site, seed, snr_db, fault)
    assert (right >= 14, wrong) == (True, 0)


def test_a_wrong_track_that_many_oceans_agree_on_does_not_hide_the_right_one():
    study = studies.load("mfp_tracking")
    given = study.model.parse({"snr_db": -2, "speed_m_s": 5, "duration_s": 200})
    counts = study.call("process", given, 5, study.call("simulate", given, 5, range(1, 2)))
    assert counts.right.sel(estimate="track") > 8


def test_a_weak_source_on_reversed_phones_gets_advice(site):
    assert "reverse order" in tracked(site, 5, 1, "reversed")[0].notes


@pytest.mark.parametrize("seed", [2, 5])
def test_choosing_the_ocean_makes_no_source_of_noise(site, seed):
    assert not tracked(site, seed, fault="silent")[0].present.any()


@pytest.mark.parametrize("uncertain", [{}, {"water_depth_m": (72, 74)}])
def test_intervals_widen_where_the_tones_disagree(site, uncertain):
    """Each tone has come through its own depth of water."""
    widths_m, time_s = [], np.arange(0.6, 80, 1.25)
    for spread_m in 0, 0.4:
        oceans = [site.ocean.with_values({"water_depth_m": 73 + n * spread_m}) for n in (-1, 1, 0)]
        each = map(pingfield.ocean.LocalModes, oceans, site.tones_hz)
        fields = np.array([x.pressure(site.phones_m, 2000 + 3 * time_s, 35)[:, 0] for x in each])
        noise = np.random.default_rng(0).normal(size=(*fields.shape, 2)) @ [1, 1j]
        data = {"frequency_hz": site.tones_hz, "depth_m": site.phones_m, "time_s": time_s}
        data["pressure"] = fields + abs(fields).mean() * noise / 4
        result = pingfield.track(data, **site.search, exact_environment=True, uncertain=uncertain)
        widths_m.append((result.range_high_m - result.range_low_m).median().item())
    assert widths_m[1] > 1.25 * widths_m[0]


def test_a_source_beyond_the_ranges_is_followed_and_pointed_out(site):
    course = Course.passing(60, 3, 5200, 20, 41)
    result = pingfield.track(site.sound(course, snr_db=15), **site.options)
    assert abs(result.range_m / 5200 - 1).max() < 0.04
    assert "beyond the search" in result.notes


def test_a_strong_track_of_many_tones_needs_no_controls(site, monkeypatch):
    monkeypatch.setattr("pingfield.inference.search.tracks.TrackSearch.misread", None)
    sound = site.sound(Course.passing(60, 3, 1500, 20, 41), snr_db=15)
    assert pingfield.track(sound, **site.options, exact_environment=True).range_m.count() == 6


def test_the_interval_of_a_shared_value_widens_where_the_tones_disagree_on_it(site):
    """Each tone finds the array at its own tilt, which hardly moves the track."""
    widths_m, time_s = [], np.arange(0.6, 80, 1.25)
    solved = [pingfield.ocean.solve_modes(site.ocean, tone_hz) for tone_hz in site.tones_hz]
    for spread_deg in 0, 0.4:
        fields = np.array(
            [
                pingfield.ocean.pressure(x, site.phones_m, 2000 + 3 * time_s, 35, n * spread_deg)
                for x, n in zip(solved, (0, 1, -0.6), strict=True)
            ]
        )[:, :, 0]
        noise = np.random.default_rng(0).normal(size=(*fields.shape, 2)) @ [1, 1j]
        data = {"frequency_hz": site.tones_hz, "depth_m": site.phones_m, "time_s": time_s}
        data["pressure"] = fields + abs(fields).mean() * noise / 4
        tilt = {"exact_environment": True, "uncertain": {"array_tilt_m": (-2, 2)}}
        result = pingfield.track(data, **site.search, **tilt)
        widths_m.append((result.array_tilt_high_m - result.array_tilt_low_m).item())
    print(widths_m)
    assert widths_m[1] > 2 * widths_m[0]
