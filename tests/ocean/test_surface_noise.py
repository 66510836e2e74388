import numpy as np
import pytest
from scipy.special import hankel2

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.ocean import solve_modes, surface_noise_covariance

Z_M, X_M, Y_M = np.array([[10.0, 25, 25, 40], [0, 0, 12, -20], [0, 0, 5, 9]])


def test_it_is_the_sum_over_a_sheet_of_sources():
    water = {"sound_speed_m_s": [1510, 1490], "attenuation_db_per_wavelength": 0.3}
    ocean = read_environment({"water_depth_m": 50, "water": water, "bottom": "rigid"})
    modes = solve_modes(ocean, 60)
    radii, angles = np.arange(0.5, 2500)[:, None], np.arange(32) * np.pi / 16
    sources = (radii * np.exp(1j * angles))[..., None, None]
    along = hankel2(0, modes.k_per_m * abs(sources - (X_M + 1j * Y_M)[:, None]))
    heard = (along * modes.shapes(Z_M) * modes.shapes(0.25)).sum(-1)
    expected = np.einsum("r,rai,raj->ij", radii[:, 0], heard, heard.conj())
    expected /= expected.diagonal().mean()
    found = surface_noise_covariance(ocean, 60, Z_M, X_M, Y_M)
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("name", ["pekeris", "hudson_canyon", "elba"])
def test_it_is_a_covariance(name):
    places = np.random.default_rng(0).uniform(1, 70, (3, 12))
    found = surface_noise_covariance(read_environment(name), 170, *places)
    assert np.linalg.eigvalsh(found).min() > -1e-6
    assert np.trace(found) == pytest.approx(12)


@pytest.mark.parametrize(
    ("places", "message"),
    [(([5, 6], [1, 2, 3]), "for each phone"), (([],), "at least one"), ((0,), "hear no")],
)
def test_bad_places_are_refused(places, message):
    with pytest.raises(InputError, match=message):
        surface_noise_covariance(read_environment("pekeris"), 50, *places)
