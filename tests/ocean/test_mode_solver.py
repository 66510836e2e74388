"""The solver against closed forms, and against spectral elements, which find all modes at once."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.polynomial import legendre
from scipy.integrate import quad
from scipy.optimize import brentq

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.ocean import Environment, pressure, regions, roots, solve_modes
from pingfield.ocean import modes as modes_module


def medium(speed, density, loss=0.0, **more):
    keys = "sound_speed_m_s", "density_g_cm3", "attenuation_db_per_wavelength"
    return dict(zip(keys, (speed, density, loss), strict=True)) | more


def waveguide(depth_m, speeds, bottom, *sediments, loss=0.0, **more):
    water = medium(speeds, 1.0, loss)
    fields = {"water_depth_m": depth_m, "water": water, "bottom": bottom, "sediments": sediments}
    return Environment.parse(fields | more)


def lossy(speed, db_per_wavelength):
    return np.multiply(speed, 1 + 1j * np.divide(db_per_wavelength, 40 * np.pi * np.log10(np.e)))


def pieces(ocean):
    """Top, base, their complex speeds and the density of each linear piece of the profile."""
    for layer, (top, base) in zip(ocean.layers, pairwise(ocean.interfaces_m), strict=True):
        speeds = lossy(layer.sound_speed_m_s, layer.attenuation_db_per_wavelength)
        speeds = np.resize(speeds, max(len(speeds), 2))
        for i, depths in enumerate(pairwise(np.linspace(top, base, len(speeds)))):
            yield *depths, speeds[i], speeds[i + 1], layer.density_g_cm3


def spectral_wavenumbers(ocean, frequency_hz):
    """Galerkin's method. A half-space makes the eigenproblem quadratic in its decay rate."""
    omega, parts = 2 * np.pi * frequency_hz, list(pieces(ocean))
    largest_k = max(omega / min(upper.real, lower.real) for _, _, upper, lower, _ in parts)
    degrees = [int(0.6 * largest_k * (base - top)) + 12 for top, base, *_ in parts]
    stiffness, mass = np.zeros((2, sum(degrees) + 1, sum(degrees) + 1), complex)
    start = 0
    for (top, base, upper, lower, density), degree in zip(parts, degrees, strict=True):
        x, weights = legendre.leggauss(degree + 10)
        p, n = legendre.legvander(x, degree), np.arange(2, degree + 1)
        values = np.c_[(1 - x) / 2, (p[:, 2:] - p[:, :-2]) / (2 * n - 1), (1 + x) / 2]
        slopes = np.c_[-p[:, 0] / 2, p[:, 1:-1], p[:, 0] / 2] * 2 / (base - top)
        weights = weights * (base - top) / 2 / density
        squared = (omega / (upper + (lower - upper) * (1 + x) / 2)) ** 2
        block, start = (slice(start, start + degree + 1),) * 2, start + degree
        stiffness[block] += (values.T * weights * squared) @ values - (slopes.T * weights) @ slopes
        mass[block] += (values.T * weights) @ values
    free = slice(int(ocean.surface != "rigid"), len(mass) - (ocean.bottom == "pressure_release"))
    inverse = np.linalg.inv(mass[free, free])
    operator = inverse @ stiffness[free, free]
    if isinstance(bottom := ocean.bottom, str):
        k = np.sqrt(np.linalg.eigvals(operator))
        return np.sort(k[k.real > abs(k.imag)])[::-1]
    branch = (omega / lossy(bottom.sound_speed_m_s, bottom.attenuation_db_per_wavelength)) ** 2
    one = np.eye(len(operator))
    leak = inverse * one[-1] / bottom.density_g_cm3
    decay = np.linalg.eigvals(np.block([[0 * one, one], [operator - branch * one, -leak]]))
    k = np.sqrt(decay**2 + branch)[decay.real > 0]
    return np.sort(k[k.real > omega / bottom.sound_speed_m_s])[::-1]


def gram(modes, chosen=slice(None)):
    """∫ψₘψₙ/ρ dz by Gauss's rule, with a fluid half-space in closed form."""
    ocean, omega = modes.environment, 2 * np.pi * modes.frequency_hz
    x, weights = legendre.leggauss(24)
    total = 0
    for top, base, *_, density in pieces(ocean):
        edges = np.linspace(top, base, int((base - top) * omega / 1400 / 12) + 2)
        half = (edges[1] - edges[0]) / 2
        shapes = modes.shapes(edges[:-1, None] + half * (1 + x))[:, chosen]
        total += (shapes.T * np.resize(weights * half / density, len(shapes))) @ shapes
    if isinstance(bottom := ocean.bottom, str):
        return total
    speed = lossy(bottom.sound_speed_m_s, bottom.attenuation_db_per_wavelength)
    decay = np.sqrt(modes.k_per_m[chosen] ** 2 - (omega / speed) ** 2)
    ends = modes.shapes(ocean.interfaces_m[-1])[0, chosen]
    return total + np.outer(ends, ends) / np.add.outer(decay, decay) / bottom.density_g_cm3


def assert_complete_and_orthonormal(ocean, frequency_hz):
    modes = solve_modes(ocean, frequency_hz)
    expected = spectral_wavenumbers(ocean, frequency_hz)
    assert len(modes) == len(expected)
    np.testing.assert_allclose(modes.k_per_m, expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose(gram(modes), np.eye(len(modes)), atol=1e-6)
    return modes


def random_waveguide(seed):
    """Ducts, mud slower than the water, fast layers, heavy loss, and every kind of boundary."""
    rng = np.random.default_rng(seed)

    def layer(speeds, **more):
        loss = rng.choice([0, 0.3, 2, 15]) * rng.random()
        return medium(speeds, rng.uniform(1, 2.5), loss, **more)

    depth_m = rng.uniform(10, 200)
    sediments = [
        layer(rng.uniform(1400, 2000) + rng.uniform(-100, 100, 2), thickness_m=depth_m * share)
        for share in 10 ** rng.uniform(-2, 0.3, rng.integers(4))
    ]
    bottoms = ["rigid", "pressure_release", *map(layer, rng.uniform(1450, [1700, 2200, 5000]))]
    speeds = rng.uniform(1450, 1550, rng.integers(1, 6))
    surface = "rigid" if rng.random() < 0.2 else "pressure_release"
    return waveguide(depth_m, speeds, bottoms[rng.integers(5)], *sediments, surface=surface)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.floats(0.6, 12))
def test_random_waveguides_are_complete_orthonormal_and_reciprocal(seed, wavelengths):
    ocean = random_waveguide(seed)
    modes = assert_complete_and_orthonormal(ocean, 1500 * wavelengths / ocean.interfaces_m[-1])
    if len(modes):
        depths = np.array([0.23, 0.61, 0.97]) * ocean.interfaces_m[-1]
        field = pressure(modes, depths, 20.0, depths)[0] * ocean.density_g_cm3(depths)[:, None]
        np.testing.assert_allclose(field, field.T, atol=1e-12)


def test_mud_slower_than_the_water_has_modes_of_its_own():
    mud = medium([1420, 1450], 1.4, 0.1, thickness_m=25)
    modes = assert_complete_and_orthonormal(waveguide(40, 1500, medium(1750, 1.9, 0.7), mud), 400)
    assert (2 * np.pi * 400 / modes.k_per_m.real < 1500).sum() >= 3


@pytest.mark.parametrize("frequency_hz", np.arange(20, 60, 3.0))
def test_modes_that_loss_moves_across_the_trapping_limit(frequency_hz):
    sediment = medium(1650, 1.6, 8, thickness_m=60)
    assert_complete_and_orthonormal(waveguide(80, 1500, medium(1800, 2, 3), sediment), frequency_hz)


def test_a_thick_evanescent_layer():
    rock = medium([1900, 2600], 2.1, 0.1, thickness_m=500)
    ocean = waveguide(50, 1500, medium(3000, 2.5, 0.1), rock)
    expected = spectral_wavenumbers(ocean, 100)
    modes = solve_modes(Environment.parse(dict(ocean, max_phase_speed_m_s=1700)), 100)
    np.testing.assert_allclose(modes.k_per_m, expected[expected.real > 200 * np.pi / 1700], 1e-9)
    np.testing.assert_allclose(gram(modes), np.eye(len(modes)), atol=1e-9)
    assert abs(modes.shapes([500, 600])).max() < 1e-12


def ducts(count, offset, loss):
    speeds = [1540, 1480 + offset, *[1540, 1480] * (count - 1), 1540]
    return waveguide(200 * count, speeds, "pressure_release", loss=loss, max_phase_speed_m_s=1600)


@given(st.floats(40, 300), st.sampled_from([0, 1e-12, 1e-9, 1e-6]), st.sampled_from([0, 0.01, 1]))
@settings(max_examples=12)
def test_two_ducts_have_every_mode_twice(frequency_hz, offset, loss):
    ocean = ducts(2, offset, loss)
    modes, expected = solve_modes(ocean, frequency_hz), spectral_wavenumbers(ocean, frequency_hz)
    expected = expected[expected.real > 2 * np.pi * frequency_hz / 1600]
    np.testing.assert_allclose(modes.k_per_m, expected, rtol=0, atol=1e-8)
    np.testing.assert_allclose(gram(modes), np.eye(len(modes)), atol=1e-6)


@given(st.integers(2, 4), st.floats(600, 800))
@example(4, 719.212997677277)
@example(4, 692.8307247935822)
@settings(max_examples=3)
def test_modes_that_coincide_to_rounding_get_different_shapes(count, frequency_hz):
    modes = solve_modes(ducts(count, 0, 0.01), frequency_hz)
    assert abs(modes.k_per_m[:count] - modes.k_per_m[0]).max() < 1e-12
    np.testing.assert_allclose(gram(modes), np.eye(len(modes)), atol=1e-6)


def pekeris_wavenumbers(frequency_hz):
    """100 m at 1500 m/s over 1800 m/s and 1.8 g/cm³, solved for the angle of the decay rate."""
    k_bottom = 2 * np.pi * frequency_hz / 1800
    span = np.sqrt((2 * np.pi * frequency_hz / 1500) ** 2 - k_bottom**2)

    def excess(angle, mode):
        reflection = np.arctan2(np.sin(angle), 1.8 * np.cos(angle))
        return 100 * span * np.cos(angle) - reflection - (mode + 0.5) * np.pi

    count = int(100 * span / np.pi + 0.5)
    angles = [brentq(excess, 0, np.pi / 2, (mode,), xtol=1e-15) for mode in range(count)]
    return np.hypot(k_bottom, span * np.sin(angles))


LOSSLESS = waveguide(100, 1500, medium(1800, 1.8))
CUTOFF_HZ = 1500 / 200 / np.sqrt(1 - (1500 / 1800) ** 2)  # Of mode n, times n − ½.


@given(st.integers(1, 40), st.floats(-7, -2))
def test_a_mode_appears_just_above_its_cut_off(mode, exponent):
    cutoff_hz, margin = (mode - 0.5) * CUTOFF_HZ, 10**exponent
    assert len(solve_modes(LOSSLESS, cutoff_hz * (1 - margin))) == mode - 1
    modes = solve_modes(LOSSLESS, cutoff_hz * (1 + margin))
    assert len(modes) == mode
    np.testing.assert_allclose(modes.k_per_m, pekeris_wavenumbers(modes.frequency_hz), 1e-11)


@pytest.mark.parametrize("margin", [0, 1e-14, 1e-12, 1e-10, 1e-9])
def test_a_mode_within_rounding_of_cut_off_is_in_or_out(margin):
    assert len(solve_modes(LOSSLESS, 4.5 * CUTOFF_HZ * (1 + margin))) in (4, 5)


def test_more_than_a_thousand_modes():
    modes = solve_modes(LOSSLESS, 15_000)
    assert len(modes) > 1100
    np.testing.assert_allclose(modes.k_per_m, pekeris_wavenumbers(15_000), rtol=0, atol=1e-9)
    some = np.r_[0:10, 500:510, -10:0]
    np.testing.assert_allclose(gram(modes, some), np.eye(30), atol=1e-7)


@settings(max_examples=2)
@given(st.floats(4500, 5500), st.floats(1520, 1550), st.floats(0.1, 1))
def test_more_than_a_thousand_modes_in_deep_lossy_water(depth_m, surface_m_s, loss):
    speeds = [surface_m_s, 1485, 1500, 1520, 1545]
    modes = solve_modes(waveguide(depth_m, speeds, medium(1650, 1.8, loss)), 480)
    depths, k_bottom = np.linspace(0, depth_m, 5), 2 * np.pi * 480 / 1650

    def vertical_k(z):
        return np.sqrt((2 * np.pi * 480 / np.interp(z, depths, speeds)) ** 2 - k_bottom**2)

    assert len(modes) > 1000
    assert abs(len(modes) - quad(vertical_k, 0, depth_m, points=depths)[0] / np.pi) < 1.5
    np.testing.assert_allclose(
        gram(modes, np.s_[::25]), np.eye(len(modes.k_per_m[::25])), atol=1e-7
    )


@pytest.mark.parametrize(("bottom", "first"), [("rigid", 0.5), ("pressure_release", 1)])
def test_ideal_waveguides_with_thorp_absorption(bottom, first):
    modes = solve_modes(waveguide(30, 1500, bottom, absorption="thorp"), 1010)
    vertical = (first + np.arange(40)) * np.pi / 30
    np.testing.assert_allclose(
        modes.k_per_m.real, np.sqrt((2020 * np.pi / 1500) ** 2 - vertical**2)
    )
    np.testing.assert_allclose(modes.shapes(7)[0], np.sin(7 * vertical) / 15**0.5, atol=1e-9)
    assert -8686 * modes.k_per_m[0].imag == pytest.approx(0.070, abs=0.001)


def elastic_dispersion(k, omega, speed, shear_speed, radiating):
    """60 m of water over a solid of density 2, after Ewing, Jardetzky and Press."""
    k_s, vertical = omega / shear_speed, np.sqrt((omega / 1500) ** 2 - k * k + 0j)
    p = np.sqrt(k * k - (omega / speed) ** 2 + 0j)
    s = 1j * np.sqrt(k_s**2 - k * k + 0j) if radiating else np.sqrt(k * k - k_s**2 + 0j)
    rayleigh = ((2 * k * k - k_s**2) ** 2 - 4 * k * k * p * s) / k_s**4
    return rayleigh * np.cos(60 * vertical) + p / 2 * np.sin(60 * vertical) / vertical


def turns(function, left, right, depth):
    corners = np.array([left, right, right, left, left]) + 1j * depth * np.array([-1, -1, 1, 1, -1])
    path = np.interp(np.linspace(0, 4, 40_001), range(5), corners)
    return round(np.ptp(np.unwrap(np.angle(function(path)))[[0, -1]]) / (2 * np.pi))


@pytest.mark.parametrize("loss", [0, 0.4])
@pytest.mark.parametrize("frequency_hz", [3, 21, 130])
@pytest.mark.parametrize(("speed", "shear_speed"), [(4000, 2000), (2400, 1100), (1800, 450)])
def test_elastic_bottoms_and_their_interface_waves(speed, shear_speed, frequency_hz, loss):
    shear = {"shear_speed_m_s": shear_speed, "shear_attenuation_db_per_wavelength": 2 * loss}
    k = solve_modes(waveguide(60, 1500, medium(speed, 2, loss, **shear)), frequency_hz).k_per_m
    omega, speeds = 2 * np.pi * frequency_hz, (lossy(speed, loss), lossy(shear_speed, 2 * loss))
    k_s, depth = omega / shear_speed, 0.1 * omega / 1500
    assert k[0].real > k_s
    spans = [(k_s * 1.0001, 2 * max(k_s, omega / 1500), False)]
    if shear_speed < 1500:
        spans.append((omega / speed * 1.0001, k_s * 0.999, True))
    for left, right, radiating in spans:

        def dispersion(k, radiating=radiating):
            return elastic_dispersion(k, omega, *speeds, radiating)

        ours = k[(left < k.real) & (k.real < right) & (k.imag > -depth)]
        assert len(ours) == turns(dispersion, left, right, depth)
        assert np.all(abs(dispersion(ours)) < 0.1 * abs(dispersion(ours + 1e-9)))


@pytest.mark.parametrize("shear_speed", [100, 400, 1000, 2000])
def test_the_list_over_a_solid_does_not_depend_on_how_far_the_search_reaches(
    shear_speed, monkeypatch
):
    """Slow shear gives the Rayleigh function a root that loses 20 dB per wavelength."""
    ocean, box = waveguide(60, 1500, medium(3000, 2, 0.2, shear_speed_m_s=shear_speed)), regions.Box
    expected = solve_modes(ocean, 40).k_per_m
    monkeypatch.setattr(
        regions, "Box", lambda left, right, _, *rest: box(left, right, -right, *rest)
    )
    np.testing.assert_allclose(solve_modes(ocean, 40).k_per_m, expected, rtol=1e-9)


def test_shapes_over_a_fast_solid_are_the_residues_of_the_greens_function():
    modes = solve_modes(waveguide(60, 1500, medium(4000, 2, shear_speed_m_s=2000)), 45)
    k, omega = modes.k_per_m, 90 * np.pi
    vertical, k_s = np.sqrt((omega / 1500) ** 2 - k * k), omega / 2000
    above, below = (elastic_dispersion(k + dk, omega, 4000, 2000, False) for dk in (1e-7, -1e-7))
    p, s = np.sqrt(k * k - (omega / 4000) ** 2), np.sqrt(k * k - k_s**2)
    rayleigh = ((2 * k * k - k_s**2) ** 2 - 4 * k * k * p * s) / k_s**4
    residues = rayleigh * np.sin(60 * vertical) / vertical * 2 * k / ((above - below) / 2e-7)
    np.testing.assert_allclose(modes.shapes(60)[0] ** 2, residues, rtol=1e-6)


@pytest.mark.parametrize("interpolation", ["linear", "n2_linear", "pchip", "spline"])
def test_each_interpolation_agrees_with_a_dense_linear_profile(interpolation):
    bottom = medium(1700, 1.7, 0.3)
    ocean = waveguide(80, [1540, 1530, 1480, 1470, 1490], bottom, interpolation=interpolation)
    dense = waveguide(80, ocean.sound_speed_m_s(np.linspace(0, 80, 8001)), bottom)
    modes, expected = solve_modes(ocean, 200), solve_modes(dense, 200)
    np.testing.assert_allclose(modes.k_per_m, expected.k_per_m, rtol=0, atol=1e-8)
    np.testing.assert_allclose(modes.shapes([3, 41.234]), expected.shapes([3, 41.234]), atol=1e-6)


def test_a_spline_that_swings_through_zero_is_refused():
    water = {"depth_m": [0, 10, 10.01, 50], "sound_speed_m_s": [1500, 1500, 1480, 1480]}
    with pytest.raises(InputError, match="use pchip"):
        solve_modes(Environment.parse(dict(LOSSLESS, water=water, interpolation="spline")), 50)


def test_the_search_needs_no_guesses(monkeypatch):
    ocean = read_environment("hudson_canyon")
    expected = solve_modes(ocean, 600).k_per_m
    monkeypatch.setattr(modes_module, "guesses", lambda *_: np.empty(0))
    np.testing.assert_allclose(solve_modes(ocean, 600).k_per_m, expected, rtol=0, atol=1e-10)


def test_a_mode_that_cannot_be_found_raises(monkeypatch):
    monkeypatch.setattr(roots, "_MAX_ITERATIONS", 0)
    with pytest.raises(roots.LostModeError, match=r"modes at 50 Hz: counted \d"):
        solve_modes(LOSSLESS, 50)


@pytest.mark.parametrize(
    ("frequency_hz", "message"),
    [(0, "frequency must"), (np.nan, "frequency must"), (2e5, "modes on"), (9e6, "steps in depth")],
)
def test_impossible_frequencies_are_refused(frequency_hz, message):
    with pytest.raises(InputError, match=message):
        solve_modes(LOSSLESS, frequency_hz)


@pytest.mark.parametrize(
    "loss", [{}, {"absorption": "thorp"}, {"attenuation_law": {"reference_hz": 50, "exponent": 2}}]
)
def test_a_tones_modes_do_not_depend_on_the_tone_solved_before(loss):
    fields = read_environment("hudson_canyon").model_dump()
    (fields if "absorption" in loss else fields["sediments"][0]).update(loss)
    ocean = read_environment(fields)
    solve_modes(ocean, 50)
    after, fresh = (solve_modes(each, 300).k_per_m for each in (ocean, read_environment(fields)))
    np.testing.assert_array_equal(after, fresh)
