import json

import numpy as np
import pandas as pd
import pytest

import pingfield
from pingfield.errors import InputError
from pingfield.figures.modes import draw_modes
from pingfield.io.environments import read_environment
from pingfield.io.netcdf import parameters_of, read_netcdf
from pingfield.ocean import solve_modes, transmission_loss

LEAKY = "'Leaky'\n50\n1\n'CVW'\n0 0 100\n0 1500 /\n100 /\n'A' 0\n100 1800 0 1.8 0.5 /\n"
LEAKY += "1400 9000\n10\n1\n36 /\n3\n10 90 /\n"


def test_the_function_pads_frequencies_with_fewer_modes():
    result = pingfield.modes("pekeris", [2, 50, 250], source_depths_m=36, depths_m=[20, 46])
    assert result.mode_count.values.tolist() == result.k_real.count("mode").values.tolist()
    assert result.mode_count.values.tolist() == [0, 4, 18]
    assert result.notes == "no mode is trapped at 2 Hz"
    found = solve_modes(read_environment("pekeris"), 50)
    loss = result.coherent_loss_db.sel(frequency_hz=50, source_depth_m=36, range_m=1000, depth_m=46)
    assert loss.item() == pytest.approx(transmission_loss(found, 46, 1000, 36).item())
    assert [loss.units, result.k_imag.units] == ["dB", "1/m"]
    assert len(draw_modes(result).axes) == 2 * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a frequency"),
        ({"frequency_hz": "high"}, "frequency_hz: expected numbers"),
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
    assert "leaky; only the trapped modes are given" in done.stderr
    records, expected = json.loads(done.stdout), solve_modes(read_environment("pekeris"), 50)
    assert [(r["frequency_hz"], r["mode"]) for r in records] == [(50, n) for n in (1, 2, 3, 4)]
    np.testing.assert_allclose([r["k_real"] + 1j * r["k_imag"] for r in records], expected.k_per_m)
    saved = read_netcdf(tmp_path / "a.nc")
    np.testing.assert_allclose(saved.mode_shape[0], expected.shapes([10, 50, 90]))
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
