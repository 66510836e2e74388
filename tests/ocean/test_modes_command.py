import json

import numpy as np
import pandas as pd
import pytest

import pingfield
from pingfield.errors import InputError
from pingfield.figures.modes import draw_modes
from pingfield.io.environments import read_environment
from pingfield.io.netcdf import parameters_of, read_netcdf
from pingfield.ocean import solve_modes

LEAKY = "'Leaky'\n50\n1\n'CVW'\n0 0 100\n0 1500 /\n100 /\n'A' 0\n100 1800 0 1.8 0.5 /\n"
LEAKY += "1400 9000\n10\n1\n36 /\n3\n10 90 /\n"


def test_the_function_pads_frequencies_with_fewer_modes():
    result = pingfield.modes("pekeris", [2, 50, 250], source_depths_m=36, depths_m=[20, 46])
    assert result.mode_count.values.tolist() == result.k_real.count("mode").values.tolist()
    assert result.mode_count.values.tolist() == [0, 4, 18]
    assert result.notes == "no mode is trapped at 2 Hz"
    loss = result.coherent_loss_db
    assert np.isfinite(loss).all()
    assert np.isfinite(result.incoherent_loss_db).all()
    assert [loss.units, result.k_imag.units] == ["dB", "1/m"]
    assert len(draw_modes(result).axes) == 3 * 4


@pytest.mark.parametrize(("name", "frequency_hz"), [("mud", 250), ("sand", 50)])
def test_the_field_is_whole_by_default(name, frequency_hz, reference):
    table = pd.read_csv(reference / f"field/{name}.csv")
    grid = {"depths_m": table.depth_m, "ranges_m": table.range_m, "source_depths_m": 36}
    result = pingfield.modes(reference / f"field/{name}.yaml", frequency_hz, **grid)
    expected = table.p_real + 1j * table.p_imag
    np.testing.assert_allclose(result.pressure.values.ravel(), expected, rtol=2e-3)
    found_db = result.coherent_loss_db.values.ravel()
    np.testing.assert_allclose(found_db, -20 * np.log10(abs(expected)), atol=0.02)


def test_phase_speed_limits_shorten_the_list_and_not_the_field():
    ocean, grid = read_environment("pekeris"), {"depths_m": [50, 130], "ranges_m": [30, 3000]}
    limited = pingfield.modes(dict(ocean, max_phase_speed_m_s=1560), 50, **grid)
    assert limited.mode_count.item() == 2
    assert "the field holds them all" in limited.notes
    np.testing.assert_allclose(limited.pressure, pingfield.modes(ocean, 50, **grid).pressure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a frequency"),
        ({"frequency_hz": "high"}, "frequency_hz: .* valid number"),
        ({"frequency_hz": 50, "ranges_m": np.arange(1, 10**6)}, "past the limit"),
    ],
)
def test_the_function_refuses_bad_requests(options, message):
    with pytest.raises(InputError, match=message):
        pingfield.modes("pekeris", **options)


def test_json_netcdf_and_figure_of_a_file_that_asks_for_leaky_modes(command, tmp_path):
    (tmp_path / "a.env").write_text(LEAKY)
    files = "--output", "a.nc", "--figure", "a.png"
    done = command("modes", "a.env", "--json", *files, cwd=tmp_path)
    records, expected = json.loads(done.stdout), solve_modes(read_environment("pekeris"), 50)
    assert [(r["mode"], r["leaky"]) for r in records] == [(n, n > 4) for n in range(1, 8)]
    k = [r["k_real"] + 1j * r["k_imag"] for r in records]
    np.testing.assert_allclose(k[:4], expected.k_per_m)
    saved = read_netcdf(tmp_path / "a.nc")
    np.testing.assert_allclose(saved.mode_shape[0, :, :4], expected.shapes([10, 50, 90]))
    assert saved.leaky.sum() == 3
    assert read_environment(parameters_of(saved)["environment"]).description == "Leaky"
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_table_and_csv(command, tmp_path):
    options = "--frequency", 50, "--frequency", 175, "--output", tmp_path / "a.csv"
    lines = command("modes", "hudson_canyon", *options).stdout.splitlines()
    table = pd.read_csv(tmp_path / "a.csv")
    assert lines[0].split() == list(table)
    assert len(lines) - 1 == len(table) == 13
    assert table.k_real[:3].tolist() == pytest.approx([0.2082, 0.1985, 0.1825], abs=1e-4)


def test_a_bad_file_is_one_line_and_a_failure(command, tmp_path):
    (tmp_path / "a.env").write_text(LEAKY.replace("'A' 0", "'A' 2"))
    done = command("modes", "a.env", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr == "error: a.env, line 8: interface roughness (2 m) is not supported\n"


def test_the_output_does_not_replace_a_cast(command, tmp_path):
    (tmp_path / "cast.csv").write_text(cast := "0,1500\n50,1490\n")
    (tmp_path / "site.yaml").write_text("water_depth_m: 50\nwater: cast.csv\nbottom: rigid\n")
    done = command("modes", "site.yaml", "--frequency", 50, "--output", "cast.csv", cwd=tmp_path)
    assert "is an input too" in done.stderr
    assert (tmp_path / "cast.csv").read_text() == cast


@pytest.mark.parametrize(
    ("name", "frequency_hz"), [("hudson_canyon", 375), ("page_site", 200), ("pekeris", 50)]
)
def test_group_speeds_are_the_slope_of_frequency_against_wavenumber(name, frequency_hz):
    ocean = dict(read_environment(name), max_phase_speed_m_s=2500, absorption="thorp")
    result = pingfield.modes(ocean, frequency_hz + np.array([-0.001, 0, 0.001]))
    assert result.leaky.any()
    expected = 2 * np.pi * 0.002 / (result.k_real[2] - result.k_real[0])
    np.testing.assert_allclose(result.group_speed_m_s[1], expected, rtol=1e-4)


def test_in_an_ideal_waveguide_group_speed_times_phase_speed_is_c_squared():
    ideal = {"water_depth_m": 100, "water": {"sound_speed_m_s": 1500}, "bottom": "rigid"}
    result = pingfield.modes(ideal, 5000)
    np.testing.assert_allclose(result.group_speed_m_s * result.phase_speed_m_s, 1500**2, rtol=2e-4)
