import numpy as np
import pytest
from scipy.special import hankel2

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.ocean import depth_averaged_loss, mode_sums, pressure, solve_modes, transmission_loss

PHONES_M = np.array([10.0, 25, 40, 70])


@pytest.fixture(scope="module")
def modes():
    return solve_modes(read_environment("hudson_canyon"), 175)


def test_an_ideal_waveguide_agrees_with_its_images():
    water = {"sound_speed_m_s": 1500, "attenuation_db_per_wavelength": 0.05}
    ideal = read_environment({"water_depth_m": 50, "water": water, "bottom": "pressure_release"})
    k = 2 * np.pi * 310 / 1500 / (1 + 0.05j / 54.575)
    shifts = 100 * np.arange(-500, 501)
    direct, mirrored = (np.hypot(2000, shifts + 31 - source) for source in (18, -18))
    expected = np.sum(np.exp(-1j * k * direct) / direct - np.exp(-1j * k * mirrored) / mirrored)
    assert pressure(solve_modes(ideal, 310), 31, 2000, 18).item() == pytest.approx(expected, 1e-3)


def test_a_tilted_array_has_each_phone_at_its_own_range(modes):
    tilted = pressure(modes, PHONES_M, [900, 2000], [20, 36], tilt_deg=5)
    for phone, depth_m in enumerate(PHONES_M):
        ranges_m = np.array([900, 2000]) + (40 - depth_m) * np.tan(np.radians(5))
        alone = pressure(modes, depth_m, ranges_m, [20, 36])
        np.testing.assert_allclose(tilted[..., phone], alone[..., 0], rtol=1e-10)


def test_blocks_and_single_precision_change_nothing(modes, monkeypatch):
    grid = PHONES_M, np.linspace(100, 50_000, 23), np.linspace(5, 80, 7)
    whole = pressure(modes, *grid)
    monkeypatch.setattr(mode_sums, "_BLOCK", 90)
    single = pressure(modes, *grid, dtype=np.complex64)
    assert single.dtype == np.complex64
    np.testing.assert_allclose(single, whole, atol=1e-6 * abs(whole).max())


def test_incoherent_loss_adds_the_modes_powers(modes):
    terms = np.pi * modes.shapes([36, 50]).prod(0) * hankel2(0, modes.k_per_m * 3000)
    losses = [transmission_loss(modes, 50, 3000, 36, coherent).item() for coherent in (True, False)]
    expected = -10 * np.log10([abs(terms.sum()) ** 2, np.sum(abs(terms) ** 2)])
    np.testing.assert_allclose(losses, expected, atol=1e-3)


@pytest.mark.parametrize("coherent", [True, False])
def test_the_depth_average_is_of_intensity(modes, coherent):
    def average(depths_m, weights=None):
        loss_db = transmission_loss(modes, depths_m, [1000, 8000], [20, 36], coherent)
        return -10 * np.log10(np.average(10 ** (-loss_db / 10), -1, weights))

    def ours(*depths_and_weights):
        return depth_averaged_loss(modes, [1e3, 8e3], [20, 36], *depths_and_weights, coherent)

    np.testing.assert_allclose(ours(None, None), average(np.linspace(0.01, 73, 3000)), atol=0.01)
    np.testing.assert_allclose(ours(PHONES_M, [0, 1, 2, 5]), average(PHONES_M, [0, 1, 2, 5]))


def test_shapes_take_depths_in_any_order_and_enter_the_half_space(modes):
    shapes = modes.shapes([93 + 1e-9, 5, 93, 120, 0])
    np.testing.assert_allclose(shapes[0], shapes[2], atol=1e-9)
    np.testing.assert_allclose(shapes[1], modes.shapes(5)[0])
    assert np.all(abs(shapes[3]) < abs(shapes[2]))
    assert not shapes[4].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((-1, 100, 5), "depth -1 m"),
        ((5, 100, np.nan), "depth nan m"),
        ((5, 0, 5), "ranges must be positive"),
        (([], 100, 5), "at least one"),
        (([5, 60], 2, 5, 20), "reaches the source"),
        ((5, 100, 5, np.nan), "tilt"),
        ((np.ones(1000), np.ones(10_000), np.ones(1000)), "past the limit"),
    ],
)
def test_bad_geometry_is_refused(modes, arguments, message):
    with pytest.raises(InputError, match=message):
        pressure(modes, *arguments)


def test_no_field_below_cut_off_or_inside_a_solid():
    with pytest.raises(InputError, match="no mode is trapped at 2 Hz"):
        pressure(solve_modes(read_environment("pekeris"), 2), 5, 100, 5)
    with pytest.raises(InputError, match="depth 171 m is outside the fluid"):
        pressure(solve_modes(read_environment("page_site"), 50), 171, 100, 5)
