import json

import numpy as np
import pandas as pd
import pytest
import soundfile

import pingfield
from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.io.netcdf import read_netcdf
from pingfield.mfp.simulation import noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes

TONES_HZ, PHONES_M = [120.0, 190.0], np.linspace(8, 68, 16)
SOURCE_M = 2137.0, 41.3
SEARCH = {"environment": "hudson_canyon", "ranges_m": "1000:3000:20", "depths_m": "1:80:1"}
OPTIONS = "--environment hudson_canyon --ranges 1000:3000:20 --depths 1:70:1".split()  # noqa: SIM905
IDEAL = {"water_depth_m": 73, "water": {"sound_speed_m_s": 1500}, "bottom": "rigid"}
INTERVAL = ["range_m", "range_low_m", "range_high_m", "depth_m", "depth_low_m", "depth_high_m"]


def field(changes=None, tilt_deg=0.0):
    ocean = read_environment("hudson_canyon").with_values(changes or {})
    modes = [solve_modes(ocean, tone_hz) for tone_hz in TONES_HZ]
    return np.array([pressure(tone, PHONES_M, *SOURCE_M, tilt_deg)[0, 0] for tone in modes])


def recording(snr_db=25, snapshots=1, **ocean):
    true = field(**ocean)
    spectrum = source_spectrum(true, snr_db, [0.75, -2.0])
    noisy = noisy_snapshots(true, spectrum, np.random.default_rng(0), snapshots)
    return {"frequency_hz": TONES_HZ, "depth_m": PHONES_M, "pressure": noisy}


def near(result, name, true):
    """Whether `true` is within twice the 90% interval of the best peak."""
    best, stem = result.isel(peak=0), name.removesuffix("_m")
    return abs(best[name] - true) < best[f"{stem}_high_m"] - best[f"{stem}_low_m"]


def test_source_ocean_and_level_are_recovered():
    ocean = {"changes": {"water_depth_m": 74.1}, "tilt_deg": 0.5}
    result = pingfield.locate(recording(35, **ocean), **SEARCH)
    tilt_m = 60 * np.tan(np.radians(0.5))
    truths = {"range_m": 2137, "depth_m": 41.3, "water_depth_m": 74.1, "array_tilt_m": tilt_m}
    assert all(near(result, name, true) for name, true in truths.items())
    assert result.range_high_m[0] - result.range_low_m[0] < 80
    level_db = 20 * np.log10(abs(source_spectrum(field(**ocean), 35, 0)))
    np.testing.assert_allclose(result.source_level_db, level_db, atol=0.4)
    assert result.p_value < 1e-20
    assert result.posterior.sum() == pytest.approx(1)
    assert result.notes == ""


def test_a_known_position_gives_the_source_phases():
    known = {"ranges_m": (2137, 2137, 1), "depths_m": (41.3, 41.3, 1), "exact_environment": True}
    result = pingfield.locate(recording(40), **SEARCH | known)
    np.testing.assert_allclose(result.source_phase_rad, [0.75, -2.0], atol=0.03)
    np.testing.assert_allclose(result.source_phase_certainty, 1)


def test_neither_the_grid_nor_the_tones_levels_matter():
    data = recording()
    fine = pingfield.locate(data, **SEARCH)
    data["pressure"] *= np.array([2.0**10, 1])[:, None, None]
    coarse = pingfield.locate(data, **SEARCH | {"ranges_m": "1000:3000:700", "depths_m": "1:80:30"})
    np.testing.assert_allclose(coarse[INTERVAL].to_dataarray(), fine[INTERVAL].to_dataarray())


def test_a_seabed_value_is_inferred():
    name = "sediments.0.sound_speed_m_s"
    data = recording(35, changes={name: 1590})
    result = pingfield.locate(
        data, **SEARCH, uncertain={name: (1520, 1640)}, exact_environment=True
    )
    assert result[name][0] == pytest.approx(1590, abs=3)
    assert "water_depth_m" not in result


def test_many_weak_snapshots_find_the_source():
    result = pingfield.locate(recording(-3, snapshots=300), **SEARCH)
    assert near(result, "range_m", 2137)
    assert result.probability[0] > 0.9
    assert result.notes == ""


def test_conjugated_data_are_pointed_out():
    data = recording()
    data["pressure"] = data["pressure"].conj()
    wrong = pingfield.locate(data, **SEARCH)
    assert wrong.fits_only_conjugated
    assert np.isnan(wrong.range_m).all()
    assert "conjugate switched" in wrong.notes
    right = pingfield.locate(data, **SEARCH, conjugate=True)
    assert near(right, "range_m", 2137)
    assert right.notes == ""


def test_a_source_beyond_the_search_is_pointed_out():
    result = pingfield.locate(recording(), **SEARCH | {"ranges_m": "1000:1500:20"})
    assert result.on_edge[0]
    assert result.outside_probability > 0.9
    assert result[[*INTERVAL, "source_level_db"]].isnull().to_dataarray().all()
    assert "may be beyond 1500 m" in result.notes
    result = pingfield.locate(recording(), **SEARCH | {"depths_m": "1:30:1"})
    assert near(result, "depth_m", 41.3)
    assert "edge of the search in depth_m=1:30" in result.notes


def test_the_command_prints_no_number_where_the_position_is_withheld(command, tmp_path):
    np.savez(tmp_path / "a.npz", **recording())
    options = "--ranges", "1000:1500:20", "--output", "out.csv", "--figure", "out.svg"
    done = command("locate", "a.npz", *OPTIONS, *options, cwd=tmp_path)
    assert done.stdout == "no position is given\n"
    table = pd.read_csv(tmp_path / "out.csv")
    assert (table.withheld.tolist(), table.range_m.isna().all()) == ([True], True)


def test_a_tone_may_be_cut_off_in_some_oceans():
    data = recording() | {"frequency_hz": [10.0, 190.0]}
    result = pingfield.locate(data, **SEARCH, uncertain={"water_depth_m": (60, 90)})
    assert np.isfinite(result.source_level_db).all()


def test_noise_has_rivals_and_is_not_significant():
    result = pingfield.locate(recording(-60), **SEARCH)
    assert result.sizes["peak"] > 1
    assert (np.diff(result.probability) <= 0).all()
    assert "may be no source" in result.notes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ranges_m": "3000:1000:20"}, "lower end first"),
        ({"ranges_m": "1000:3000"}, "expected FROM:TO:STEP"),
        ({"ranges_m": "1000:3000:0"}, "STEP positive"),
        ({"ranges_m": "1000:nan:1"}, "finite"),
        ({"ranges_m": "1:3:0.02"}, "ranges are in metres"),
        ({"ranges_m": "0:1e6:1e-6"}, "pass the limit"),
        ({"ranges_m": "0:2e7:1e6", "environment": IDEAL}, "narrow the search"),
        ({"ranges_m": "500:5000000:1000"}, "every mode has lost"),
        ({"depths_m": "90:100:1"}, "starts below the seabed"),
        ({"uncertain": {"water_depth": "70:75"}}, "did you mean 'water_depth_m'"),
        ({"uncertain": {"water_depth_m": "-2:2"}}, "uncertain: water_depth_m"),
        ({"uncertain": {"water_depth_m": "40:50"}}, "phone at 67.3 m is below the seabed"),
        ({"seed": -1}, "seed"),
    ],
)
def test_errors_name_the_cause(change, message):
    with pytest.raises(InputError, match=message):
        pingfield.locate(recording(), **SEARCH | change)


def test_the_workshop_case(shared, command, tmp_path):
    folder = shared / "measured"
    done = command(
        *("locate", folder / "sspmisa.in", "--environment", folder / "sspmisa.env", "--json"),
        *("--ranges", "5000:10000:500", "--depths", "0:100:10", "--output", tmp_path / "out.csv"),
    )
    best = json.loads(done.stdout)[0]
    assert best["range_low_m"] < 9300 < best["range_high_m"] < best["range_low_m"] + 150
    assert best["depth_low_m"] < 78 < best["depth_high_m"] < best["depth_low_m"] + 1.5
    assert best["p_value"] < 1e-10
    assert pd.read_csv(tmp_path / "out.csv").range_m[0] == pytest.approx(best["range_m"])


def test_the_command_on_sound(command, tmp_path):
    waves = np.exp(2j * np.pi * np.outer(np.arange(3000) / 1000, TONES_HZ))
    sound = (waves @ field()).real + 0.01 * np.random.default_rng(0).standard_normal((3000, 16))
    soundfile.write(tmp_path / "array.wav", sound[:, ::-1], 1000)
    done = command(
        *("locate", "array.wav", *OPTIONS, "--tones", "120,190", "--phone-depths", "68:8:4"),
        *("--output", "out.nc", "--figure", "out.png"),
        cwd=tmp_path,
    )
    assert "range_low_m" in done.stdout
    result = read_netcdf(tmp_path / "out.nc")
    assert near(result, "range_m", 2137)
    assert near(result, "depth_m", 41.3)
    np.testing.assert_allclose(result.source_level_db, 0, atol=1)
    assert (tmp_path / "out.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "data.nc"], "is an input too"),
        (["--uncertain", "water_depth_m"], "expected NAME=LOW:HIGH"),
        (["--tones", "1:2"], "--tones: expected numbers"),
    ],
)
def test_the_command_refuses_before_it_works(command, tmp_path, options, message):
    (tmp_path / "data.nc").write_text("kept")
    done = command("locate", "data.nc", *OPTIONS, *options, cwd=tmp_path)
    assert done.returncode != 0
    assert message in done.stderr
    assert (tmp_path / "data.nc").read_text() == "kept"


def test_phones_in_reverse_order_are_pointed_out():
    data = recording()
    result = pingfield.locate(data | {"pressure": data["pressure"][..., ::-1]}, **SEARCH)
    assert "reverse order" in result.notes


def test_a_source_just_under_a_rigid_surface_has_its_level():
    ocean = read_environment("hudson_canyon").model_copy(update={"surface": "rigid"})
    heard = [pressure(solve_modes(ocean, f), PHONES_M, 2137, 0.01)[0] for f in TONES_HZ]
    data = recording() | {"pressure": np.array(heard)}
    result = pingfield.locate(data, ocean, (2137, 2137, 1), (0.01, 0.01, 1), exact_environment=True)
    np.testing.assert_allclose(result.source_level_db, 0, atol=0.02)


def test_spans_of_shear_and_thickness_may_start_at_zero():
    spans = {"bottom.shear_speed_m_s": (0, 300), "sediments.0.thickness_m": (0, 25)}
    result = pingfield.locate(recording(), **SEARCH, uncertain=spans, exact_environment=True)
    assert near(result, "range_m", 2137)
