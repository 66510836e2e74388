"""Tows, picked from many random ones, on which `track` easily errs."""

import numpy as np
import pytest

import pingfield
from pingfield.inference.model.windows import from_snapshots
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.search.tracks import TrackSearch
from pingfield.inference.tracking.plan import TrackPlan
from pingfield.inference.unknowns import Phones, with_seabed
from pingfield.mfp.simulation import complex_normal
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


@pytest.mark.parametrize(("seed", "snr_db", "fault"), [(1, -2, ""), (7, 12, "seabed")])
def test_the_search_goes_on_past_a_wrong_track(site, seed, snr_db, fault):
    _, right, wrong = tracked(site, seed, snr_db, fault)
    assert (right >= 14, wrong) == (True, 0)


def test_unequal_phones_do_not_keep_a_track_in_the_wrong_ocean(site):
    """The true range ends at 3017 m."""
    last = tracked(site, 5, fault="gains")[0].isel(time_s=-1)
    assert last.range_low_m < 3017 < last.range_high_m


@pytest.mark.parametrize(("water_m", "level", "windows"), [(74.4, 0, 0), (73, 4, 30)])
def test_noise_in_every_mode_is_no_track_and_hides_none(site, water_m, level, windows):
    """The noise is 20 dB above the phones' own, and no model has it exactly."""
    time_s, rng = np.arange(0.6, 300, 1.25), np.random.default_rng(0)
    phones_m = np.linspace(6, 70, 24)
    ocean = site.ocean.with_values({"water_depth_m": water_m})
    local = [pingfield.ocean.LocalModes(ocean, tone_hz) for tone_hz in site.tones_hz]
    shapes = [x.modes.shapes(phones_m) for x in local]
    modal = np.array([complex_normal(rng, (len(time_s), x.shape[1])) @ x.T for x in shapes])
    fields = np.array([x.pressure(phones_m, 1500 + 3 * time_s, 35)[:, 0] for x in local])
    heard = 10 * modal / modal.std() + complex_normal(rng, modal.shape)
    data = {"frequency_hz": site.tones_hz, "depth_m": phones_m, "time_s": time_s}
    data["pressure"] = heard + level * fields / abs(fields).mean()
    # In such noise an unknown slope would leave the range uncertain by 4%.
    flat = {"seabed_slope_deg": (0, 0)} if level else {}
    result = pingfield.track(data, **site.search, uncertain=flat)
    assert (abs(result.range_m - 1500 - 3 * result.time_s) < 100).sum() == windows
    assert result.range_m.count() == windows
    assert ("no position fits" in result.notes) == (not windows)


@pytest.mark.parametrize(("seed", "snr_db"), [(4, -1), (1, 6)])
def test_a_weak_source_in_far_deeper_water_gives_no_wrong_track(site, seed, snr_db):
    """The first matches no better than when scrambled, and the second only just shows a misfit."""
    start_m, rate_m_s, depth_m = np.random.default_rng(seed).uniform([1200, -4, 10], [4000, 4, 45])
    time_s = np.array([0, 120.0])
    course = Course(time_s, start_m + rate_m_s * time_s, np.full(2, depth_m))
    ship = {"ship": Course.passing(120, 5, 2500, 40, 6), "ship_db": 6, "seed": seed}
    sound = site.sound(course, {"water_depth_m": 85 + 3 * seed}, snr_db=snr_db, **ship)
    result = pingfield.track(sound, **site.options | {"ranges_m": (500, 5000, 20)})
    assert "no position fits" in result.notes


def test_what_is_left_of_a_loud_ship_is_no_misfit_however_long_the_tow(site):
    phones_m, course = np.linspace(10, 65, 21), Course.passing(2400, 3, 1500, 100, 41)
    ship = {"ship": Course.passing(2400, 5, 2000, 1200, 6), "ship_db": 12}
    options = {"sample_rate_hz": 500, "snr_db": 3, "seed": 1}
    sound = simulate_tow(site.ocean, site.tones_hz, phones_m, course, **options, **ship)
    search = site.options | {"phone_depths_m": phones_m, "exact_environment": True}
    result = pingfield.track(sound, **search)
    assert result.explained_share > 0.995
    assert result.range_m.count() > 220


def test_a_weak_source_on_reversed_phones_gets_advice(site):
    assert "reverse order" in tracked(site, 5, 1, "reversed")[0].notes


@pytest.mark.parametrize("seed", [2, 5])
def test_choosing_the_ocean_makes_no_source_of_noise(site, seed):
    result = tracked(site, seed, fault="silent")[0]
    assert not result.present.any()
    assert not result.fits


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
    for spread_deg in 0, 1.2:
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
    assert widths_m[1] > 2 * widths_m[0]


def test_the_height_of_a_strong_track_does_not_depend_on_where_the_nodes_fall(site):
    time_s, heights = np.arange(0.6, 60, 1.25), []
    local = [pingfield.ocean.LocalModes(site.ocean, tone_hz) for tone_hz in site.tones_hz]
    fields = np.array([x.pressure(site.phones_m, 2000 + 0 * time_s, 35)[:, 0] for x in local])
    heard = 3 * fields / abs(fields).mean() + complex_normal(np.random.default_rng(0), fields.shape)
    windows = from_snapshots(heard, time_s, 10, np.tile(np.eye(12), (3, 1, 1)))
    for near_m in 800, 830, 860, 890:
        plan = TrackPlan(ranges_m=(near_m, 3000, 20), depths_m=(1, 72, 1), exact_environment=True)
        model = ForwardModel(plan.unknowns(site.ocean, Phones.at(site.phones_m)), site.tones_hz)
        heights.append(TrackSearch(model, windows, 10, np.random.default_rng(0)).find().height)
    assert np.ptp(heights) < 0.01 * max(heights)
