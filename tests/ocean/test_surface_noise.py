import numpy as np
import pytest
from scipy.special import j0, j1

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.ocean import Environment, surface_noise_covariance

Z_M, X_M, Y_M = np.array([[10.0, 25, 25, 40], [0, 0, 12, -20], [0, 0, 5, 9]])


def integral(ocean, frequency_hz, z, x, y):
    """Plane waves on the real axis, for uniform water over a fluid half-space."""
    water, seabed = (
        2 * np.pi * frequency_hz / np.squeeze(part.sound_speed_m_s)
        / (1 + 1j * np.squeeze(part.attenuation_db_per_wavelength) / 54.575)
        for part in (ocean.water, ocean.bottom)
    )  # fmt: skip
    edges = np.r_[np.linspace(0, 1.1, 20_000), np.geomspace(1.101, 300, 2000)] * water.real
    k = (edges[1:] + edges[:-1]) / 2
    q, below = (-1j * np.sqrt(k * k - part**2) for part in (water, seabed))
    ratio = below / q / ocean.bottom.density_g_cm3
    echo, depth_m = (1 - ratio) / (1 + ratio), ocean.water_depth_m
    heard = np.exp(-1j * q * z[:, None]) + echo * np.exp(-1j * q * (2 * depth_m - z[:, None]))
    heard /= 1 + echo * np.exp(-2j * q * depth_m)
    across = j0(np.hypot(x - x[:, None], y - y[:, None])[..., None] * k) * k * np.diff(edges)
    covariance = np.einsum("ik,jk,ijk->ij", heard, heard.conj(), across)
    return covariance / covariance.diagonal().mean()


def ocean_over(speed, density, loss, depth_m=50, water_loss=0.01):
    keys = "sound_speed_m_s", "density_g_cm3", "attenuation_db_per_wavelength"
    water = dict(zip(keys, (1500, 1, water_loss), strict=True))
    bottom = dict(zip(keys, (speed, density, loss), strict=True))
    return read_environment({"water_depth_m": depth_m, "water": water, "bottom": bottom})


@pytest.mark.parametrize("bottom", [(1800, 1.8, 0.5), (1470, 1.5, 0.1)])
@pytest.mark.parametrize("frequency_hz", [5, 60, 400])
def test_it_is_the_wavenumber_integral_over_sand_and_mud(bottom, frequency_hz):
    given = ocean_over(*bottom), frequency_hz, Z_M, X_M, Y_M
    np.testing.assert_allclose(surface_noise_covariance(*given), integral(*given), atol=5e-3)


def test_a_phone_just_under_the_surface_hears_the_sources_above_it():
    given = ocean_over(1800, 1.8, 0.5), 400, np.array([0.16, 1, 25]), np.zeros(3), np.zeros(3)
    np.testing.assert_allclose(surface_noise_covariance(*given), integral(*given), atol=2e-3)


def test_with_no_seabed_it_is_cron_and_shermans():
    """Dipoles over an endless sea. The second phone is under the first, the third beside it."""
    ocean, gap = ocean_over(1500, 1, 0, water_loss=0), 2 * np.pi * 300 / 1500 * 2
    found = surface_noise_covariance(ocean, 300, [40, 42, 40], [0, 0, 2])
    vertical = 2 * (np.exp(1j * gap) * (1 - 1j * gap) - 1) / gap**2
    np.testing.assert_allclose(found[0], [1, vertical, 2 * j1(gap) / gap], atol=5e-3)


@pytest.mark.parametrize("name", ["pekeris", "hudson_canyon", "elba"])
def test_it_is_a_covariance(name):
    places = np.random.default_rng(0).uniform(5, 70, (3, 12))
    found = surface_noise_covariance(read_environment(name), 170, *places)
    assert np.linalg.eigvalsh(found).min() > -1e-6
    assert np.trace(found) == pytest.approx(12)


@pytest.mark.parametrize(
    ("places", "message"),
    [
        (([5, 6], [1, 2, 3]), "for each phone"),
        (([],), "at least one"),
        ((-1,), "above the surface"),
        (([0.1, 20],), "start at 0.12 m"),
    ],
)
def test_bad_places_are_refused(places, message):
    with pytest.raises(InputError, match=message):
        surface_noise_covariance(read_environment("pekeris"), 50, *places)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_lossless_duct_has_the_surface_noise_of_a_nearly_lossless_one():
    def covariance(loss):
        water = {"sound_speed_m_s": 1500, "attenuation_db_per_wavelength": loss}
        duct = Environment.parse({"water_depth_m": 60, "water": water, "bottom": "rigid"})
        return surface_noise_covariance(duct, 80, [15, 30, 50])

    np.testing.assert_allclose(covariance(0), covariance(1e-4), atol=0.01)
