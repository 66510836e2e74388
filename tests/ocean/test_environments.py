import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.io.environments import EnvironmentField, read_environment, write_environment
from pingfield.settings import Settings

SHELF = read_environment("hudson_canyon")


def test_reading_an_environment_does_not_load_the_compiler():
    code = "import sys, pingfield.io.environments; from pingfield.ocean import Environment"
    subprocess.run([sys.executable, "-c", f"{code}; sys.exit('numba' in sys.modules)"], check=True)


def test_the_seabed_moves_with_the_water_depth():
    shallow, deep = (SHELF.with_values({"water_depth_m": depth}) for depth in (22.5, 80))
    np.testing.assert_allclose(shallow.sound_speed_m_s([22.5, 32.5, 43]), [1498.5, 1630, 1750])
    np.testing.assert_allclose(deep.sound_speed_m_s([54, 79, 90]), [1487.5, 1488, 1630])
    np.testing.assert_allclose(deep.density_g_cm3([80, 81, 101]), [1, 1.8, 2])


@pytest.mark.parametrize(
    ("interpolation", "expected"),
    [
        ("linear", 1505),
        ("n2_linear", ((1500**-2 + 1510**-2) / 2) ** -0.5),
        ("spline", 1500 + 10 * 0.5**3),  # It reproduces the cubic through these points.
        ("pchip", 1505 - 17.5 / 8),  # Its slopes are 0 and the harmonic mean of 10 and 70.
    ],
)
def test_interpolation(interpolation, expected):
    water = {"depth_m": [0, 1, 2, 3], "sound_speed_m_s": [1500, 1510, 1580, 1770]}
    ocean = read_environment(dict(SHELF, water=water, interpolation=interpolation))
    assert ocean.sound_speed_m_s(0.5) == pytest.approx(expected, abs=1e-9)


def test_each_named_value_can_be_changed():
    ocean = read_environment("page_site")
    for name, value in ocean.named_values().items():
        assert ocean.with_values({name: value + 0.5}).named_values()[name] == value + 0.5
    assert ocean.with_values({"max_phase_speed_m_s": 1600}).max_phase_speed_m_s == 1600
    speed = "sediments.0.sound_speed_m_s"
    assert ocean.with_values({speed: 1500}).sediments[0].sound_speed_m_s == (1500, 1600)
    both = ocean.with_values({f"{speed}.1": 1700, speed: 1500})
    assert both.sediments[0].sound_speed_m_s == (1500, 1700)


def test_water_without_depths_stretches_to_the_seabed():
    ocean = read_environment(dict(SHELF, water={"sound_speed_m_s": [1480, 1460]}))
    moved = ocean.with_values({"water_depth_m": 120, "water.sound_speed_m_s": 1490})
    np.testing.assert_allclose(moved.sound_speed_m_s([0, 60, 120]), [1490, 1480, 1470])
    assert ocean.with_values({"water.sound_speed_m_s.0": 1490}).water.sound_speed_m_s[1] == 1460


@given(st.text(), st.floats(1e-6, 1e4), st.sampled_from(["elba", "page_site", "pekeris"]))
def test_a_written_environment_reads_back_equal(tmp_path_factory, text, depth_m, name):
    ocean = read_environment(dict(read_environment(name), description=text, water_depth_m=depth_m))
    write_environment(ocean, path := tmp_path_factory.mktemp("written") / "ocean.yaml")
    assert read_environment(path) == ocean


@pytest.mark.parametrize(
    "name", ["sediments", "sediments.0", "sediments.-1.thickness_m", "surface", "water_depth_m.0"]
)
def test_only_numbers_have_names(name):
    with pytest.raises(InputError, match="unknown environment value"):
        SHELF.with_values({name: 1})


def test_a_bad_change_names_the_value():
    with pytest.raises(InputError, match=r"did you mean 'bottom\.density_g_cm3'"):
        SHELF.with_values({"bottom.density": 2})
    with pytest.raises(InputError, match="numbered from 0 to 1"):
        SHELF.with_values({"sediments.0.sound_speed_m_s.2": 1600})
    with pytest.raises(InputError, match=r"sediments\.0\.thickness_m"):
        SHELF.with_values({"sediments.0.thickness_m": -1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bottom": {"sound_speed_m_s": 1700, "density_g_cm3": 1800}}, "bottom.density_g_cm3"),
        ({"bottom": dict(SHELF.bottom, shear_speed_m_s=1700)}, "shear_speed_m_s must be"),
        ({"bottom": "hard"}, "'rigid'"),
        ({"water": {"sound_speed_m_s": 1.5}}, "water.sound_speed_m_s"),
        ({"water": {"depth_m": [0, 9], "sound_speed_m_s": 1500}}, "depth_m has 2 values"),
        ({"water": {"depth_m": [9, 0], "sound_speed_m_s": [1500, 1500]}}, "must increase"),
        ({"sediments": [dict(SHELF.sediments[0], depth_m=[73, 93])]}, "must start at 0"),
        ({"water_depth_ft": 3}, "did you mean 'water_depth_m'"),
        ({"min_phase_speed_m_s": 1600, "max_phase_speed_m_s": 1500}, "must be below"),
    ],
)
def test_impossible_environments_name_the_key(change, message):
    with pytest.raises(InputError, match=message):
        read_environment(dict(SHELF) | change)


def test_a_parameter_keeps_the_values_and_not_the_files(tmp_path):
    class Parameters(Settings):
        environment: EnvironmentField = "pekeris"

    (tmp_path / "cast.csv").write_text("depth,speed\n2,1510\n40,1490\n")
    (tmp_path / "site.yaml").write_text("water_depth_m: 50\nwater: cast.csv\nbottom: rigid\n")
    parameters = Parameters.parse({"environment": str(tmp_path / "site.yaml")})
    np.testing.assert_allclose(
        parameters.environment.sound_speed_m_s([0, 21, 50]), [1510, 1500, 1490]
    )
    dumped = parameters.model_dump(mode="json")
    assert dumped["environment"]["water"]["depth_m"] == [2, 40]
    assert Parameters.parse(dumped) == parameters
    assert Parameters().environment.water_depth_m == 100
    with pytest.raises(InputError, match=r"environment: .*shipped environments are .*elba"):
        Parameters.parse({"environment": "hudson"})
