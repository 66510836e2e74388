import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import pingfield
from pingfield import studies
from pingfield.errors import InputError
from pingfield.figures.sweep import draw_sweep
from pingfield.io.environments import read_environment
from pingfield.io.files import read_yaml
from pingfield.io.netcdf import read_netcdf
from pingfield.pipeline.sweeps.definition import AxisRange, load_sweep
from pingfield.pipeline.sweeps.grid import Column, join
from pingfield.runtime.resources import ROOT


def detection(**axes):
    return {"experiment": "page_detection", "base": {"snr_db": 4, "pings": 0}, "axes": axes}


def stored_points(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("*.point")}


def test_a_sweep_equals_its_experiment_and_reuses_its_points(tmp_path):
    pingfield.sweep(detection(design_snr_db=[6, 10], duration=[2, 5]), out=tmp_path, cores=2)
    before = stored_points(tmp_path)
    wider = detection(design_snr_db={"from": 6, "to": 14, "step": 4}, duration=[2, 5])
    assert pingfield.sweep(wider, out=tmp_path, snakemake_args=["--dry-run"]).new_points == 2
    data = pingfield.sweep(wider, out=tmp_path, cores=1, batches=2)  # Through Snakemake.
    after = stored_points(tmp_path)
    assert (len(before), len(after)) == (4, 6)
    assert before.items() <= after.items()

    experiment = studies.load("page_detection")
    whole = {"snr_db": 4, "pings": 0, "design_snr_db": [6, 10, 14], "duration": [2, 5]}
    direct = experiment.run(experiment.model.parse(whole), seed=1)
    xr.testing.assert_allclose(data.pd, direct.pd.transpose(*data.pd.dims), rtol=1e-4)
    xr.testing.assert_equal(read_netcdf(tmp_path / "sweeps/page_detection.nc"), data)
    table = pd.read_csv(tmp_path / "sweeps/page_detection.csv")
    np.testing.assert_allclose(table.pd, data.pd.values.ravel())


def test_nested_and_categorical_axes_through_the_command(tmp_path, command):
    folder = tmp_path / "my sweeps"
    folder.mkdir()
    (folder / "seabeds.yaml").write_text(
        "experiment: mfp_localization\npreset: quick\n"
        "base: {processors: exact, detection: false, realizations: 20, snr_db: 30,\n"
        "  tone_spread_db: 0}\n"
        "axes:\n  snr_definition: [usual, per_part]\n"
        "  environment:\n    bottom: {sound_speed_m_s: [1.75e3, 1900]}\n"
    )
    assert command("sweep", "seabeds.yaml", "--out", "o u t", cwd=folder).returncode == 0
    table = pd.read_csv(folder / "o u t/sweeps/seabeds.csv")
    assert table["environment.bottom.sound_speed_m_s"].tolist() == [1750, 1900] * 2
    assert table.snr_definition.tolist() == ["usual"] * 2 + ["per_part"] * 2
    assert (table.pcl == 1).all()
    np.testing.assert_allclose(table.pcl_low, 0.025 ** (1 / 20))
    assert (folder / "o u t/sweeps/seabeds.png").exists()


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"duration": [2, -1]}, "at duration=-1: page_detection: duration"),
        ({"durration": [2]}, "did you mean 'duration'"),
        ({"duration": [2, 2]}, "listed twice"),
        ({"duration": []}, "no values"),
        ({"pfa": {"from": 0, "to": 0.1, "count": 3, "scale": "log"}}, "axes.pfa: a log range"),
        ({"pfa": {"from": 0.1, "to": 0.2}}, "either step or count"),
        ({"snr_db": {"from": 0, "to": 1, "step": 1e-300}}, "limit of 100,000"),
        ({"seed": range(1000), "duration": range(1, 1000)}, "999,000 points"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(tmp_path, axes, message):
    with pytest.raises(InputError, match=message):
        pingfield.sweep(detection(**axes), out=tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("path", sorted((ROOT / "config/sweeps").iterdir()), ids=lambda p: p.stem)
def test_the_shipped_sweeps_are_valid(path):
    plan = load_sweep(read_yaml(path), path.parent)
    different = {point.fingerprint for point in plan.points}
    assert len(different) == np.prod([len(values) for values in plan.labels.values()])


@given(st.integers(-50, 50), st.integers(0, 40), st.integers(1, 9))
def test_a_range_holds_the_decimals_that_a_user_would_type(first, steps, step):
    tenths = range(first, first + steps * step + 1, step)
    span = AxisRange.parse({"from": first / 10, "to": tenths[-1] / 10, "step": step / 10})
    assert span.values(whole=False) == [value / 10 for value in tenths]


def test_points_on_different_grids_are_padded():
    columns = [Column(("x_m",), np.array(xs), {}) for xs in ([1.0, 3.0], [1.0, 2.0])]
    points = [{"p": column, "x_m": column._replace(is_coord=True)} for column in columns]
    points[1]["only_here"] = Column((), np.array(5.0), {})
    data = join(points, {"kind": ["a", "b"]}, None)
    np.testing.assert_array_equal(data.p, [[1, np.nan, 3], [1, 2, np.nan]])
    np.testing.assert_array_equal(data.only_here, [np.nan, 5])


@pytest.mark.parametrize("shape", [(1,), (5,), (12, 11), (4, 3, 2), (3, 3, 8, 2)])
def test_every_shape_of_sweep_can_be_drawn(shape):
    coords = {f"axis{n}_db": np.arange(size) for n, size in enumerate(shape)}
    data = xr.Dataset({"pd": (list(coords), np.random.default_rng(0).random(shape))}, coords)
    figure = draw_sweep(data)
    figure.draw_without_rendering()
    assert figure.axes[0].get_xlabel() == f"Axis{np.argmax(shape)} (dB)"


def bottom_speeds(base, axes):
    content = {"experiment": "mfp_comparison", "preset": "quick", "base": base, "axes": axes}
    oceans = [point.parameters.environment for point in load_sweep(content, ROOT).points]
    return sorted((ocean.water_depth_m, ocean.bottom.sound_speed_m_s) for ocean in oceans)


def test_a_nested_key_wins_over_its_parent_in_any_order():
    key, oceans = (
        "environment.bottom.sound_speed_m_s",
        {"environment": ["hudson_canyon", "pekeris"]},
    )
    expected = [(73, 1600), (73, 2400), (100, 1600), (100, 2400)]
    assert bottom_speeds({}, {key: [1600, 2400]} | oceans) == expected
    assert bottom_speeds({}, oceans | {key: [1600, 2400]}) == expected
    assert bottom_speeds({key: 1600}, oceans) == [(73, 1600), (100, 1600)]


def test_a_number_moves_a_profile_as_with_values_does():
    key = "sediments.0.sound_speed_m_s"
    content = {"experiment": "mfp_comparison", "axes": {f"environment.{key}": [1600]}}
    ocean = load_sweep(content, ROOT).points[0].parameters.environment
    assert ocean == read_environment("hudson_canyon").with_values({key: 1600})
    assert len(set(ocean.sediments[0].sound_speed_m_s)) > 1
