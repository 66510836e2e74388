import json

import numpy as np
import pytest
import soundfile
import xarray as xr

import pingfield
from pingfield.errors import InputError
from pingfield.io.netcdf import read_netcdf
from pingfield.mfp.simulation import complex_normal
from pingfield.mfp.tow import Course
from pingfield.ocean import pressure, solve_modes

EXACT = {"exact_environment": True}
FLAGS = ["--environment=hudson_canyon", "--ranges=800:3000:20", "--depths=1:72:1"]
FLAGS += ["--tones=94,148,201", "--phone-depths=10:65:5", "--exact-environment"]


@pytest.fixture(scope="module")
def samples(site):
    return site.sound(snr_db=12, silent_s=(60, 90), ship=site.ship)


@pytest.fixture(scope="module")
def plain(site, samples):
    return pingfield.track(samples, **site.options, **EXACT)


def right(result, course):
    range_m, depth_m = course.at(result.time_s)
    return ((abs(result.range_m - range_m) < 100) & (abs(result.depth_m - depth_m) < 3)).to_numpy()


def held(result, course):
    """(range or depth, window with a position)"""
    given = result.dropna("time_s", subset=["range_m"])
    truths = zip(("range", "depth"), course.at(given.time_s), strict=True)
    return np.array([(given[f"{x}_low_m"] < m) & (m < given[f"{x}_high_m"]) for x, m in truths])


def test_a_tow_is_followed_in_an_unknown_ocean_past_a_ship_and_through_silence(site):
    truth = {"changes": {"water_depth_m": 74.2}, "tilt_deg": 2}
    sound, done = site.sound(snr_db=12, silent_s=(60, 90), ship=site.ship, **truth), []
    result = pingfield.track(sound, **site.options, progress=done.append)
    silent = ((result.time_s > 60) & (result.time_s < 90)).to_numpy()
    assert right(result, site.course)[~silent].all()
    assert (result.present == ~silent).all()
    assert result.range_m[silent].isnull().all()
    assert result.p_value[~silent].max() < 1e-4 < result.p_value[silent].min()
    rate_m_s = np.gradient(site.course.at(result.time_s)[0], 10)
    assert abs(result.range_rate_m_s - rate_m_s).max() < 1
    for name, true in ("water_depth", 74.2), ("array_tilt", 55 * np.tan(np.radians(2))):
        width = result[f"{name}_high_m"] - result[f"{name}_low_m"]
        assert abs(result[f"{name}_m"] - true) < width < 2
    assert result.range_posterior.sum("grid_range_m").data == pytest.approx(
        result.source_probability.data
    )
    assert result.notes == ""
    assert done == sorted(done)
    assert done[-1] == 1


def test_an_ocean_at_the_limit_of_its_prior_is_tracked_and_allowed_for(site):
    """The array hangs 5.5 m and 7 m higher than stated, and the search stops at 5 m."""
    sound = site.sound(snr_db=12)
    result, far = (
        pingfield.track(sound, **site.options | {"phone_depths_m": site.phones_m + wrong_m})
        for wrong_m in (5.5, 7)
    )
    assert "presses on array_offset_m" in result.notes
    assert right(result, site.course).all()
    assert held(result, site.course).mean() > 0.5
    assert "presses on array_offset_m" in far.notes
    assert far.range_m.isnull().all()


def test_the_oceans_uncertainty_is_in_the_intervals(site, samples, plain):
    uncertain = {"water_depth_m": (71, 75), "array_offset_m": (-2, 2)}
    wide = pingfield.track(samples, **site.options, **EXACT, uncertain=uncertain)
    widths = [(x.range_high_m - x.range_low_m).median() for x in (plain, wide)]
    assert widths[1] > 1.3 * widths[0]


def test_intervals_hold_and_the_track_beats_single_windows(site):
    holds, tracked, alone = [], [], []
    for seed in range(4):
        course = Course.passing(300, 2 + seed, 1500, 100, 20 + 10 * seed, heave_m=1)
        result = pingfield.track(site.sound(course, snr_db=-1, seed=seed), **site.options, **EXACT)
        holds += [*held(result, course).ravel()]
        tracked += [right(result, course)]
        alone += [
            right(result.assign(range_m=result.alone_range_m, depth_m=result.alone_depth_m), course)
        ]
    assert 0.8 < np.mean(holds) < 0.98
    assert np.mean(tracked) > 0.9 > 0.6 > np.mean(alone)


@pytest.mark.parametrize("ship_db", [-99, 20])
def test_no_track_is_invented_in_noise_or_on_a_ship(site, ship_db):
    noise = site.sound(
        snr_db=0, silent_s=(0, 999), surface_share=0.9, ship=site.ship, ship_db=ship_db
    )
    result = pingfield.track(noise, **site.options, **EXACT)
    assert result.range_m.isnull().all()
    assert result.notes == "no source was found in any window"


@pytest.mark.parametrize(("snr_db", "options"), [(20, EXACT), (3, {})])
def test_reversed_phones_give_advice_and_no_track(site, snr_db, options):
    result = pingfield.track(site.sound(snr_db=snr_db)[:, ::-1], **site.options, **options)
    assert "reverse order" in result.notes
    assert not result.fits
    assert result.range_m.isnull().all()


def test_any_form_of_the_same_sound_gives_the_same_track(site, samples, plain):
    coordinates = {"time_s": np.arange(len(samples)) / 500, "depth_m": ("phone", site.phones_m)}
    labelled = xr.DataArray(1e9 * samples.T, coordinates, ("phone", "time_s"))
    grids = {"ranges_m": np.arange(800, 3001, 20), "depths_m": "1:72:1", "tones_hz": "94,148,201"}
    result = pingfield.track(labelled, site.ocean, **grids, **EXACT)
    xr.testing.assert_allclose(result.range_m, plain.range_m, atol=0.5)


def test_a_dead_phone_a_dropout_and_a_single_window_are_survived(site, samples):
    damaged = samples.copy()
    damaged[:, 3], damaged[5000:10_000], damaged[61_000] = np.nan, 0, np.nan
    result = pingfield.track(damaged, **site.options, **EXACT)
    assert "left out phone 4" in result.notes
    assert np.flatnonzero(~right(result, site.course)).tolist() == [1, 6, 7, 8, 12]
    one = pingfield.track(samples, **site.options, **EXACT, start_s=20, stop_s=35)
    assert one.time_s == [25]
    assert right(one, site.course).all()


@pytest.fixture(scope="module")
def snapshots(site):
    """With a gap in the times, and the source off from 120 s."""
    time_s = np.r_[0.5:50, 80.5:160]
    ranges_m, rng = site.course.at(time_s)[0], np.random.default_rng(1)
    modes = [solve_modes(site.ocean, tone_hz) for tone_hz in site.tones_hz]
    fields = np.array([pressure(tone, site.phones_m, ranges_m, 41)[:, 0] for tone in modes])
    fields *= (
        complex_normal(rng, (3, len(time_s), 1)) * (time_s < 120)[:, None] / abs(fields).mean()
    )
    heard = fields + complex_normal(rng, fields.shape)
    return {
        "frequency_hz": site.tones_hz,
        "depth_m": site.phones_m,
        "time_s": time_s,
        "pressure": heard,
    }


def test_snapshots_with_times_are_tracked(site, snapshots):
    result = pingfield.track(snapshots, **site.search, **EXACT)
    assert result.time_s.data == pytest.approx(np.r_[5:50:10, 85:160:10])
    assert (right(result, site.course) == (result.time_s < 120)).all()
    assert (result.present == (result.time_s < 120)).all()
    assert len(pingfield.plot(result).axes) == 3
    wrong = snapshots | {"pressure": snapshots["pressure"].conj()}
    mended = pingfield.track(wrong, **site.search, **EXACT, conjugate=True)
    xr.testing.assert_allclose(mended.range_m, result.range_m)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_rate_hz": None}, "needs sample_rate_hz"),
        ({"phone_depths_m": [1, 2]}, "12 channels, but 2"),
        ({"tones_hz": [300]}, "not below half the sample rate"),
        ({"tones_hz": [249.9]}, "too near"),
        ({"window_s": 500}, "0 windows"),
        ({"window_s": 0.1}, "holds 50 samples"),
        ({"max_speed_m_s": 0}, "max_speed_m_s"),
        ({"environment": None}, "needs environment"),
        ({"conjugate": True}, "for complex snapshots"),
    ],
)
def test_bad_options_are_named(site, samples, change, message):
    with pytest.raises(InputError, match=message):
        pingfield.track(samples, **site.options | EXACT | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time_s": None}, "has no time_s"),
        ({"time_s": np.arange(5)}, "5 times, but 130 snapshots"),
        ({"time_s": np.zeros(130)}, "each at its own time"),
        ({"time_s": 1e6 * np.arange(130)}, "limit of 20000"),
        ({"x_m": np.arange(12.0)}, "vertical array"),
    ],
)
def test_bad_snapshots_are_named(site, snapshots, change, message):
    data = {key: value for key, value in (snapshots | change).items() if value is not None}
    with pytest.raises(InputError, match=message):
        pingfield.track(data, **site.search, **EXACT)


def test_the_command_gives_the_functions_track(command, samples, plain, tmp_path):
    soundfile.write(tmp_path / "tow.wav", samples, 500, "FLOAT")
    files = "--json", "--output", "tow.nc", "--figure", "tow.png"
    records = json.loads(command("track", "tow.wav", *FLAGS, *files, cwd=tmp_path).stdout)
    assert {"time_s", "range_low_m", "depth_high_m", "probability", "p_value"} <= set(records[0])
    assert records[7]["range_m"] is None
    assert records[0]["range_m"] == pytest.approx(plain.range_m[0].item(), abs=0.1)
    assert read_netcdf(tmp_path / "tow.nc").spectrogram_db.shape == plain.spectrogram_db.shape
    assert (tmp_path / "tow.png").stat().st_size > 10_000


def test_locate_names_track_when_the_source_moves(site, tmp_path):
    course = Course.passing(120, 5, 1000, -100, 30)
    soundfile.write(tmp_path / "tow.wav", site.sound(course, snr_db=20), 500, "FLOAT")
    options = {key: value for key, value in site.options.items() if key != "sample_rate_hz"}
    result = pingfield.locate(tmp_path / "tow.wav", **options, **EXACT)
    assert "moves" in result.notes
    assert "pingfield track" in result.notes
    assert "reverse" not in result.notes
    assert not result.fits


def test_unequal_phones_are_measured_and_do_not_move_the_track(site):
    sound, gains = site.sound(snr_db=20), np.random.default_rng(0).lognormal(0, 0.5, 12)
    good, poor = (pingfield.track(x, **site.options, **EXACT) for x in (sound, sound * gains))
    assert good.notes == ""
    found_db = float(poor.notes.removeprefix("the phones seem to differ by ").split()[0])
    assert found_db == pytest.approx(np.std(20 * np.log10(gains)), abs=0.3)
    assert held(poor, site.course).mean() > 0.8
    assert abs(poor.depth_m - good.depth_m).max() < 0.1


def test_a_weak_source_gets_no_position_in_its_silence_and_says_why(site):
    course, doubtful = Course.passing(400, 3, 1500, 100, 30), 0
    for seed in range(3):
        sound = site.sound(course, snr_db=-4, silent_s=(200, 260), seed=seed)
        result = pingfield.track(sound, **site.options, **EXACT)
        assert result.range_m.sel(time_s=slice(200, 260)).isnull().all()
        assert result.range_m.count() > 10
        withheld = (result.present & result.range_m.isnull()).sum().item()
        assert ("no position is given in" in result.notes) == bool(withheld)
        doubtful += withheld
    assert doubtful


def test_a_source_past_the_top_speed_gets_no_position(site):
    course = Course.passing(100, 8, 900, -100, 30)
    sound = site.sound(course, snr_db=12)
    result = pingfield.track(sound, **site.options, **EXACT, max_speed_m_s=5)
    assert result.range_m.isnull().all()
    assert "raise max_speed_m_s" in result.notes


@pytest.mark.parametrize(("snr_db", "duration_s"), [(10, 60), (100, 60), (40, 600)])
def test_a_source_that_is_louder_or_longer_is_never_lost(site, snr_db, duration_s):
    course = Course.passing(duration_s, 3, 1400, 30, 33, heave_m=1)
    sound = site.sound(course, {"water_depth_m": 73.6}, snr_db=snr_db)
    result = pingfield.track(sound, **site.options, **EXACT, uncertain={"water_depth_m": (72, 75)})
    assert right(result, course).all()
    assert result.notes == ""
