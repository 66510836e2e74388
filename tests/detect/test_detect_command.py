import json

import numpy as np
import pandas as pd
import pytest

from pingfield.io.netcdf import parameters_of, read_netcdf


@pytest.fixture
def pings(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 1000, 2)) @ [1, 1j]
    values[2, 400:405] += 12
    np.savez(tmp_path / "pings.npz", y=values, fs=500)
    return tmp_path / "pings.npz"


def test_json_netcdf_and_a_figure(command, pings, tmp_path):
    output, figure = tmp_path / "echoes.nc", tmp_path / "echoes.png"
    done = command("detect", pings, "--json", "--output", output, "--figure", figure)
    [echo] = json.loads(done.stdout)
    assert (echo["ping"], echo["start_s"], echo["stop_s"]) == (2, 0.8, 0.81)
    saved = read_netcdf(output)
    assert saved.peak_snr_db.item() == echo["peak_snr_db"]
    assert saved.range_m.units == "m"
    assert parameters_of(saved)["recording"] == str(pings)
    assert figure.stat().st_size > 10_000


def test_no_echoes_is_an_empty_table(command, pings, tmp_path):
    done = command("detect", pings, "--channel", 0, "--output", tmp_path / "echoes.csv")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "note: no echoes\n")
    assert pd.read_csv(tmp_path / "echoes.csv").shape == (0, 6)


def test_an_input_is_never_overwritten(command, tmp_path):
    (tmp_path / "ping.csv").write_text("1\n2\n")
    done = command("detect", tmp_path / "ping.csv", "--output", tmp_path / "ping.csv")
    assert done.returncode
    assert (tmp_path / "ping.csv").read_text() == "1\n2\n"


def test_a_users_detector_is_named_by_its_file(command, pings, tmp_path):
    (tmp_path / "mine.py").write_text("def amplitude(x):\n    return x**0.5\n")
    line = "--detector", f"{tmp_path / 'mine.py'}:amplitude", "--pfa", 0.02, "--channel", 2
    done = command("detect", pings, *line, "--output", tmp_path / "echoes.nc")
    saved = read_netcdf(tmp_path / "echoes.nc")
    assert (done.returncode, saved.detector, saved.start_s.item()) == (0, "amplitude", 0.8)
    assert saved.threshold**2 == pytest.approx(2 * np.log(1000 / 0.02), rel=0.03)
