"""The whole field against closed forms, and against a wavenumber integral that seeks no modes."""

import numpy as np
import pytest
from numpy.polynomial.legendre import leggauss
from scipy.special import hankel2, jv

from pingfield.api import _detect_tuning as tuning
from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.ocean import (
    Environment,
    depth_averaged_loss,
    pressure,
    solve_leaky_modes,
    solve_modes,
    solve_whole_field,
    transmission_loss,
    trapped_modes_suffice,
)
from pingfield.ocean.roots import LostModeError

BANDS_M = (20, 100), (100, 500), (500, 2000), (2000, 5000)
PHONES_M = np.array([5.0, 25, 55, 75, 100])


def medium(speed, density, loss=0.0, shear=0.0, shear_loss=0.0, **more):
    keys = "sound_speed_m_s", "density_g_cm3", "attenuation_db_per_wavelength"
    solid = {"shear_speed_m_s": shear, "shear_attenuation_db_per_wavelength": shear_loss}
    return dict(zip(keys, (speed, density, loss), strict=True)) | (solid if shear else {}) | more


def ocean_over(bottom, *sediments, depth_m=100, loss=0.0, **more):
    fields = {"water_depth_m": depth_m, "water": medium(1500, 1, loss), "sediments": sediments}
    return Environment.parse(fields | {"bottom": bottom} | more)


MUD, SAND = ocean_over(medium(1470, 1.5, 0.1)), ocean_over(medium(1800, 1.8, 0.5))


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def integral(ocean, frequency_hz, phones_m, ranges_m, source_m):
    """(ranges, phones) in the water, for uniform layers: plane waves, by Brekhovskikh's impedances.

    The path passes above the poles. The direct wave is added in closed form.
    """

    def wavenumber(speed, loss):
        return 2 * np.pi * frequency_hz / (np.squeeze(speed) * (1 + 1j * np.squeeze(loss) / 54.575))

    own = [wavenumber(x.sound_speed_m_s, x.attenuation_db_per_wavelength) for x in ocean.layers]
    depth_m, bottom, lift = ocean.water_depth_m, ocean.bottom, 3 / max(ranges_m)
    last = 1.3 * max(np.real(own)) + 16 / min(source_m, depth_m - source_m)
    edges = np.arange(0, last, min(2 * lift, 1 / ocean.interfaces_m[-1]))
    edges = np.r_[0, lift * (1 + 1j) * 0.5 ** np.arange(8, -1, -1), edges[edges > lift] + 1j * lift]
    x, weights = leggauss(8)
    half = np.diff(edges)[:, None] / 2
    k, dk = (edges[:-1, None] + half * (1 + x)).ravel(), (half * weights).ravel()

    def vertical(medium_k):
        return -1j * np.sqrt(k * k - medium_k**2)

    if isinstance(bottom, str):
        below = np.full_like(k, 1e30 if bottom == "rigid" else 0)
    else:
        k_p = wavenumber(bottom.sound_speed_m_s, bottom.attenuation_db_per_wavelength)
        below = bottom.density_g_cm3 / vertical(k_p)
        if bottom.shear_speed_m_s:
            k_s = wavenumber(bottom.shear_speed_m_s, bottom.shear_attenuation_db_per_wavelength)
            sine_squared = (2 * k * vertical(k_s) / k_s**2) ** 2  # Of twice the shear wave's angle.
            below = below * (1 - sine_squared) + bottom.density_g_cm3 / vertical(k_s) * sine_squared
    layers = zip(ocean.layers, own, np.diff(ocean.interfaces_m), strict=True)
    for layer, layer_k, thickness_m in reversed(list(layers)):
        q = vertical(layer_k)
        impedance = layer.density_g_cm3 / q
        seabed = (below - impedance) / (below + impedance)
        echo = seabed * np.exp(-2j * q * thickness_m)
        below = impedance * (1 + echo) / (1 - echo)
    top, z = 1 if ocean.surface == "rigid" else -1, np.array(phones_m)[:, None]
    paths = top * np.exp(-1j * q * (z + source_m))
    paths += seabed * np.exp(-1j * q * (2 * depth_m - z - source_m))
    for gap_m in (z - source_m, source_m - z):
        paths += top * seabed * np.exp(-1j * q * (2 * depth_m + gap_m))
    spectrum = paths / (1 - top * echo) / (1j * q) * k * dk
    direct_m = np.hypot.outer(ranges_m, z[:, 0] - source_m)
    return jv(0, np.outer(ranges_m, k)) @ spectrum.T + np.exp(-1j * own[0] * direct_m) / direct_m


def random_ocean(seed):
    """Mud, sand and rock, seabeds that hardly reflect, heavy loss, and every kind of boundary."""
    rng = np.random.default_rng(seed)
    depth_m = rng.uniform(10, 200)

    def layer(**more):
        speed = rng.choice([1500, rng.uniform(1400, 1560), rng.uniform(1500, 2500)])
        density = rng.choice([1, rng.uniform(1, 2.5), rng.uniform(1, 2.5)])
        return medium(speed, density, rng.choice([0, 0.3, 1, 5]) * rng.random(), **more)

    speed = rng.uniform(1600, 5500)
    shear = rng.uniform(0.05, 0.65) * speed
    solid = medium(speed, rng.uniform(1.5, 3), 0.2, shear, rng.choice([0, 0.2, 2]))
    bottom = [layer(), layer(), layer(), solid, solid, "rigid", "pressure_release"][rng.integers(7)]
    sediments = [layer(thickness_m=rng.uniform(0.01, 1) * depth_m) for _ in range(rng.integers(3))]
    surface = rng.choice(["pressure_release"] * 4 + ["rigid"]).item()
    loss = rng.choice([0, 0.01])
    ocean = ocean_over(bottom, *sediments, depth_m=depth_m, loss=loss, surface=surface)
    return ocean, 1500 / depth_m * 10 ** rng.uniform(-1, 1.5), depth_m * 10 ** rng.uniform(-1.5, 1)


def error_in_random_ocean(seed):
    ocean, frequency_hz, nearest_m = random_ocean(seed)
    depth_m = ocean.water_depth_m
    grid = PHONES_M / 100 * depth_m, nearest_m * np.array([1, 2, 8]), 0.63 * depth_m
    found = pressure(solve_whole_field(ocean, frequency_hz, nearest_m), *grid)[:, 0]
    expected = integral(ocean, frequency_hz, *grid)
    floor = 1e-3 / grid[1]  # Further below the direct wave, the integral is not to be trusted.
    return max(abs(found - expected).max(1) / (abs(expected).max(1) + floor))


@pytest.mark.parametrize("name", ["mud", "mud_on_sand", "sand", "silt", "summer_mud"])
def test_the_reference_fields_in_every_band_of_range(name, reference):
    stem = reference / "field" / name
    table = np.loadtxt(stem.with_suffix(".csv"), delimiter=",", skiprows=1)
    ranges_m, phones_m = np.unique(table[:, 2]), np.unique(table[:, 3])
    expected = (table[:, 4] + 1j * table[:, 5]).reshape(len(ranges_m), -1)
    whole = solve_whole_field(read_environment(stem.with_suffix(".yaml")), table[0, 0], 20)
    found = pressure(whole, phones_m, ranges_m, table[0, 1])[:, 0]
    for near_m, far_m in BANDS_M:
        band = (near_m <= ranges_m) & (ranges_m <= far_m)
        assert error(found[band], expected[band]) < 1e-3


@pytest.mark.parametrize("bottom", [(1800, 1.9, 0.3, 400, 1), (4000, 2.5, 0.1, 2200, 0.2)])
def test_a_solid_in_every_band_of_range(bottom):
    ocean = ocean_over(medium(*bottom), medium(1550, 1.6, 0.2, thickness_m=5))
    ranges_m = np.concatenate([np.geomspace(*band, 3) for band in BANDS_M])
    found = pressure(solve_whole_field(ocean, 60, 20), PHONES_M, ranges_m, 64)
    expected = integral(ocean, 60, PHONES_M, ranges_m, 64)
    assert max(map(error, found.reshape(4, -1), expected.reshape(4, -1))) < 1e-3


@pytest.mark.parametrize("seed", [*range(40), 137, 450, 1405])
def test_random_oceans(seed):
    assert error_in_random_ocean(seed) < 1e-3


@pytest.mark.parametrize(("surface", "sign"), [("pressure_release", -1), ("rigid", 1)])
@pytest.mark.parametrize("frequency_hz", [5, 400])
def test_a_seabed_like_the_water_leaves_lloyds_mirror(surface, sign, frequency_hz):
    ocean, phones_m = ocean_over(medium(1500, 1), surface=surface), np.array([5, 36, 90, 160])
    ranges_m = np.geomspace(10, 1e5, 9)
    direct, mirrored = (np.hypot.outer(ranges_m, phones_m - source) for source in (36, -36))
    phase = -2j * np.pi * frequency_hz / 1500
    expected = np.exp(phase * direct) / direct + sign * np.exp(phase * mirrored) / mirrored
    found = pressure(solve_whole_field(ocean, frequency_hz, 10, 160), phones_m, ranges_m, 36)
    assert max(map(error, found[:, 0], expected)) < 2e-3


@pytest.mark.parametrize(("nearest_m", "message"), [(0, "positive"), (0.01, "start at 0.047 m")])
def test_a_range_too_near_the_source_is_refused(nearest_m, message):
    with pytest.raises(InputError, match=message):
        solve_whole_field(MUD, 100, nearest_m)


def test_a_tilted_array_has_each_phone_at_its_own_range():
    whole = solve_whole_field(MUD, 100, 30)
    tilted = pressure(whole, PHONES_M, 50, [20, 36], tilt_deg=10)
    for phone, depth_m in enumerate(PHONES_M):
        alone = pressure(whole, depth_m, 50 + (52.5 - depth_m) * np.tan(np.radians(10)), [20, 36])
        np.testing.assert_allclose(tilted[..., phone], alone[..., 0], rtol=1e-6)
    with pytest.raises(InputError, match="solved from 30 m on"):
        pressure(whole, PHONES_M, 32, 36, tilt_deg=10)


@pytest.mark.parametrize("ocean", [MUD, SAND])
def test_fewer_terms_serve_further_out(ocean):
    whole, grid = solve_whole_field(ocean, 250, 20), (PHONES_M, [1000, 3000, 20_000], 36)
    far = whole.beyond(1000)
    assert len(far) < len(whole) / 2
    assert max(map(error, pressure(far, *grid), pressure(whole, *grid))) < 2e-3


@pytest.mark.parametrize("ocean", [MUD, ocean_over(medium(1800, 1.9, 0.3, 400, 1))])
def test_nudged_terms_give_the_slope_of_the_field(ocean):
    speed = ocean.bottom.sound_speed_m_s + 0.01
    other = ocean.with_values({"water_depth_m": 100.001, "bottom.sound_speed_m_s": speed})
    whole, grid = solve_whole_field(ocean, 100, 100), (PHONES_M[:-1], [100, 900], 36)
    nudged = whole.nudged(other)
    np.testing.assert_allclose(nudged.k_per_m, whole.k_per_m, rtol=0.02)
    change = integral(other, 100, *grid) - integral(ocean, 100, *grid)
    assert error((pressure(nudged, *grid) - pressure(whole, *grid))[:, 0], change) < 0.01


@pytest.mark.parametrize("density", [1, 2])
def test_a_nudge_that_brings_in_a_mode_is_refused_and_the_opposite_one_is_right(density):
    """Under a rigid surface, a seabed of the water's speed has a mode exactly at its cut-off."""
    ocean, grid = (
        ocean_over(medium(1500, density), surface="rigid"),
        (PHONES_M[:-1], [300, 900], 36),
    )
    slower, faster = (ocean.with_values({"bottom.sound_speed_m_s": c}) for c in (1499.99, 1500.01))
    whole = solve_whole_field(ocean, 100, 300)
    with pytest.raises(LostModeError, match="branch cut"):
        whole.nudged(faster)
    change = integral(slower, 100, *grid) - integral(ocean, 100, *grid)
    found = pressure(whole.nudged(slower), *grid) - pressure(whole, *grid)
    assert error(found[:, 0], change) < 0.1


def test_a_seabed_that_hardly_reflects_can_still_be_nudged():
    ocean, grid = ocean_over(medium(1490, 1, 0.1)), (PHONES_M[:-1], [200, 900], 36)
    other, whole = ocean.with_values({"water_depth_m": 100.01}), solve_whole_field(ocean, 100, 200)
    change = integral(other, 100, *grid) - integral(ocean, 100, *grid)
    found = pressure(whole.nudged(other), *grid) - pressure(whole, *grid)
    assert error(found[:, 0], change) < 0.05


def test_a_lossless_duct_is_refused_at_a_cut_off_and_right_beside_it():
    duct, grid = ocean_over("pressure_release"), (PHONES_M[:-1], [50, 200], 36)
    with pytest.raises(InputError, match="at 75 Hz: a mode is exactly at its cut-off"):
        solve_whole_field(duct, 75, 50)
    vertical = np.arange(1, 60) * np.pi / 100
    k = np.sqrt((2 * np.pi * 75.00001 / 1500) ** 2 - vertical**2 + 0j).conj()
    shapes = np.sin(np.outer(vertical, grid[0])) * np.sin(36 * vertical)[:, None] / 50
    expected = -1j * np.pi * hankel2(0, np.outer(grid[1], k)) @ shapes
    assert error(pressure(solve_whole_field(duct, 75.00001, 50), *grid)[:, 0], expected) < 1e-4


def test_trapped_modes_suffice_only_far_out_over_a_fast_seabed():
    sand = solve_modes(SAND, 50)
    assert trapped_modes_suffice(sand, 5000)
    assert not trapped_modes_suffice(sand, 200)
    assert not trapped_modes_suffice(solve_modes(MUD, 250), 5000)


def test_incoherent_loss_is_the_mean_power_near_and_the_modes_far():
    for ocean, range_m in (MUD, 60), (MUD, 1500), (SAND, 60), (SAND, 400):
        around_m = range_m * np.exp(np.linspace(-0.1, 0.1, 21))
        power = abs(integral(ocean, 250, np.arange(0.5, 100), around_m, 36)) ** 2
        found = depth_averaged_loss(solve_whole_field(ocean, 250, 20), range_m, 36).item()
        assert found == pytest.approx(-10 * np.log10(power.mean()), abs=0.5)
    around_m = 20 * np.exp(np.linspace(-0.1, 0.1, 21))
    power = np.mean(abs(integral(SAND, 250, PHONES_M, around_m, 36)) ** 2, 0)
    found = transmission_loss(solve_whole_field(SAND, 250, 10), PHONES_M, 20, 36, coherent=False)
    np.testing.assert_allclose(found[0, 0], -10 * np.log10(power), atol=0.5)
    both = solve_whole_field(SAND, 250, 20), solve_modes(SAND, 250)
    losses = [transmission_loss(each, PHONES_M, 9000, 36, coherent=False) for each in both]
    np.testing.assert_allclose(*losses, atol=0.01)


@pytest.mark.parametrize("ocean", [MUD, SAND])
def test_sst_expects_the_true_loss(ocean):
    sonar = {"source_level_db": 200, "target_strength_db": 0, "calibration_db": 0}
    options = tuning.DetectOptions(
        recording=None, environment=ocean, centre_frequency_hz=250, source_depth_m=36, **sonar
    )
    ranges_m = np.array([1.0, 20, 100, 1000])
    power = abs(integral(ocean, 250, np.arange(0.25, 100, 0.5), ranges_m, 36)) ** 2
    one_way_db = tuning._two_way_loss_db(ranges_m, options) / 2
    np.testing.assert_allclose(one_way_db, -10 * np.log10(power.mean(1)), atol=0.5)


def test_leaky_modes_meet_the_pekeris_equation():
    ocean = ocean_over(medium(1800, 1.8), max_phase_speed_m_s=6000)
    k, omega = solve_leaky_modes(ocean, 100).k_per_m, 200 * np.pi
    water, seabed = (np.sqrt((omega / speed) ** 2 - k * k) for speed in (1500, 1800))
    np.testing.assert_allclose(np.tan(100 * water), 1.8j * water / seabed, rtol=1e-7)
    # Seven modes are trapped. Mode 13 is the last within the limit.
    np.testing.assert_allclose(water.real * 100 / np.pi, np.arange(8, 14) - 0.5, atol=0.3)
    assert not len(solve_leaky_modes(SAND, 100))
