from pathlib import Path

import numpy as np
import pytest

from pingfield.errors import InputError
from pingfield.io.environments import read_environment, write_environment
from pingfield.ocean import solve_modes
from pingfield.ocean.attenuation import DB_PER_NEPER, francois_garrison_db_per_km
from pingfield.ocean.environment import FrancoisGarrison

WATER = {"temperature_c": 12, "salinity_psu": 34, "ph": 8, "depth_m": 30}
DUCT = {"water_depth_m": 60, "water": {"sound_speed_m_s": 1500}, "bottom": "rigid"}


@pytest.mark.parametrize(
    ("t", "s", "ph", "km"),
    [(4, 34, 7.7, 1), (22, 40, 8.2, 0.2), (-1.5, 30, 8.2, 0), (10, 35, 8, 3)],
)
def test_francois_garrison_agrees_with_ainslie_and_mccolm(t, s, ph, km):
    """Their simpler formula (1998) keeps within about 10% of it, from 100 Hz to 1 MHz."""
    f = np.geomspace(0.1, 1000, 30)
    f1, f2 = 0.78 * np.sqrt(s / 35) * np.exp(t / 26), 42 * np.exp(t / 17)
    expected = f**2 * (
        0.106 * f1 / (f1**2 + f**2) * np.exp((ph - 8) / 0.56)
        + 0.52 * (1 + t / 43) * s / 35 * f2 / (f2**2 + f**2) * np.exp(-km / 6)
        + 0.00049 * np.exp(-t / 27 - km / 17)
    )
    water = FrancoisGarrison(temperature_c=t, salinity_psu=s, ph=ph, depth_m=1000 * km)
    np.testing.assert_allclose(francois_garrison_db_per_km(1000 * f, water), expected, rtol=0.1)


def test_a_mode_that_runs_level_loses_what_the_water_absorbs():
    ocean = read_environment(DUCT | {"absorption": WATER})
    loss_db_per_km = -1000 * DB_PER_NEPER * solve_modes(ocean, 1000).k_per_m[0].imag
    assert loss_db_per_km == pytest.approx(
        francois_garrison_db_per_km(1000, ocean.absorption), 1e-4
    )


def test_the_toolbox_and_yaml_state_it_alike(tmp_path):
    ocean = read_environment(Path(__file__).parents[1] / "io/casts/garrison.env")
    assert ocean.absorption == FrancoisGarrison(**WATER)
    k = solve_modes(ocean, 200).k_per_m
    assert (len(k), k[0].real) == (7, pytest.approx(0.83634, abs=1e-5))
    for each in ocean, read_environment(DUCT | {"absorption": "francois_garrison"}):
        write_environment(each, tmp_path / "a.yaml")
        assert read_environment(tmp_path / "a.yaml") == each
    with pytest.raises(InputError, match="did you mean 'francois_garrison'"):
        read_environment(DUCT | {"absorption": "Francois-Garrison"})
