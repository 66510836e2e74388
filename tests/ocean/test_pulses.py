"""Impulse responses and reverberation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pingfield.errors import InputError
from pingfield.figures.modes import draw_impulse_response
from pingfield.io.environments import read_environment
from pingfield.ocean import Environment, arrivals, impulse_response, reverberation, solve_pressure

IDEAL = {"water_depth_m": 100, "water": {"sound_speed_m_s": 1500}, "bottom": "rigid"}


def pekeris(depth_m=100, speed=1700, density=2.0, loss=0.5):
    bottom = {"sound_speed_m_s": speed, "density_g_cm3": density}
    bottom["attenuation_db_per_wavelength"] = loss
    return Environment.parse(IDEAL | {"water_depth_m": depth_m, "bottom": bottom})


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(("bottom", "sign"), [("rigid", -1), ("pressure_release", 1)])
@pytest.mark.parametrize("range_m", [300, 3000])
def test_an_ideal_waveguide_gives_its_images(bottom, sign, range_m):
    ocean = Environment.parse(IDEAL | {"bottom": bottom})
    response = impulse_response(ocean, (200, 400), 70, range_m, 25, duration_s=0.4)
    kept = response.times_s[0] < range_m / 1500 + 0.4
    order = np.arange(-30, 31)
    paths_m = np.hypot(range_m, 200 * order + 70 + np.c_[[-25, 25]])
    signs = np.c_[[1, -1]] * float(sign) ** order
    late_s = response.times_s[0, kept, None, None] - paths_m / 1500
    hann = sum(w * np.sinc(200 * late_s + n) for n, w in [(-1, 0.5), (0, 1), (1, 0.5)])
    expected = (signs / paths_m * hann * np.exp(2j * np.pi * 300 * late_s)).sum((1, 2))
    assert error(response.pressure[0, 0, 0, kept], expected) < 0.01


@pytest.mark.parametrize(
    ("name", "band_hz", "ranges_m", "most_solved"),
    [
        ("pekeris", (200, 500), [1000, 10_000], 0.1),
        ("pekeris", (30, 90), [100, 3000], 1),  # Near the source, the branch cut counts.
        ("hudson_canyon", (750, 1000), [2000], 0.5),  # Leaky modes come and go.
        ("page_site", (550, 650), [10_000], 0.5),  # Modes of the sediment cross those of the water.
    ],
)
def test_the_response_is_the_field_tone_by_tone(name, band_hz, ranges_m, most_solved, monkeypatch):
    ocean, places, solved = read_environment(name), ([15, 40, 65], ranges_m, [20, 40]), []
    monkeypatch.setattr(
        arrivals, "solve_pressure", lambda *call: solved.append(1) or solve_pressure(*call)
    )
    response = impulse_response(ocean, band_hz, *places)
    assert len(solved) <= most_solved * len(response.frequencies_hz)
    some = slice(None, None, len(response.frequencies_hz) // 50)
    exact = np.stack([solve_pressure(ocean, f, *places) for f in response.frequencies_hz[some]], -1)
    for found, expected in zip(response.transfer[..., some], exact, strict=True):
        assert error(found, expected) < 0.01


def test_over_a_slope_the_arrivals_fit_their_window_and_are_drawn():
    wedge, depths_m = read_environment("asa_wedge"), np.arange(10, 100, 10)
    response = impulse_response(wedge, (15, 35), depths_m, 2000, 100)
    # A synthesis from other, closer tones would move whatever had wrapped around.
    tones_hz = np.arange(15.1, 35, 0.2)
    field = np.array([solve_pressure(wedge, f, depths_m, 2000, 100).ravel() for f in tones_hz])
    weights = np.sin(np.pi * (tones_hz - 15) / 20) ** 2
    waves = np.exp(2j * np.pi * np.outer(response.times_s, tones_hz)) * weights / weights.sum()
    assert error(response.pressure[0, 0], (waves @ field).T) < 0.01
    axes = draw_impulse_response(response).axes[0]
    assert axes.get_xlim()[0] < 2000 / 1500 < axes.get_xlim()[1]
    assert axes.get_ylim()[0] > axes.get_ylim()[1]


def flux_db(ocean, times_s):
    """The energy flux in water of one speed, with the plane-wave reflection coefficient."""
    bottom, depth_m, ranges_m = ocean.bottom, ocean.water_depth_m, 750 * np.c_[times_s]
    index = 1500 / bottom.sound_speed_m_s / (1 + 1j * bottom.attenuation_db_per_wavelength / 54.58)
    step = np.arccos(1500 / bottom.sound_speed_m_s) / 2000
    angles = (np.arange(2000) + 0.5) * step
    above, below = bottom.density_g_cm3 * np.sin(angles), np.sqrt(index**2 - np.cos(angles) ** 2)
    reflection = abs((above - below) / (above + below))
    kept = np.sin(angles) * reflection ** (ranges_m * np.tan(angles) / depth_m)
    flux = kept.sum(1, keepdims=True) * step / (ranges_m * depth_m)
    return -27 + 10 * np.log10(np.pi * ranges_m * 1500 * flux**2).ravel()


@pytest.mark.parametrize("frequency_hz", [250, 1000])
def test_reverberation_meets_the_flux_integral(frequency_hz):
    times_s, expected = [2, 5, 10, 20, 40], [-83.42, -90.75, -98.03, -106.98, -117.05]
    np.testing.assert_allclose(flux_db(pekeris(), times_s), expected, atol=0.02)
    found = reverberation(pekeris(), frequency_hz, times_s, 30, 50)
    np.testing.assert_allclose(found, expected, atol=0.5)
    dense = reverberation(pekeris(), frequency_hz, np.arange(1, 4001) / 100, 30, 50, -20)
    np.testing.assert_allclose(dense[np.multiply(times_s, 100) - 1], found + 7, atol=0.02)


def images_db(ocean, times_s, source_m, receiver_m):
    """The powers of all pairs of paths in water of one speed, with plane-wave reflections."""
    bottom, bounces = ocean.bottom, np.arange(150).repeat(2)
    index = 1500 / bottom.sound_speed_m_s / (1 + 1j * bottom.attenuation_db_per_wavelength / 54.58)
    heights_m = (2 * bounces + 1) * ocean.water_depth_m
    out_m, back_m = (heights_m + np.resize([-z, z], len(bounces)) for z in (source_m, receiver_m))
    total_m = 1500 * np.reshape(times_s, (-1, 1, 1))
    first_m = (total_m**2 + np.c_[out_m] ** 2 - back_m**2) / 2 / total_m
    power = 2 * np.pi * 1500 / total_m  # The area for each second is this times both lengths.
    for height_m, length_m, count in [
        (np.c_[out_m], first_m, np.c_[bounces]),
        (back_m, total_m - first_m, bounces),
    ]:
        sine = height_m / np.maximum(length_m, height_m)
        above, below = bottom.density_g_cm3 * sine, np.sqrt(index**2 - 1 + sine**2)
        kept = abs((above - below) / (above + below)) ** (2 * count)
        power = power * (sine < 1) * sine**2 / height_m * kept
    return -27 + 10 * np.log10(power.sum((1, 2)))


@pytest.mark.parametrize("speed", [1580, 1700, 1850])
def test_leaky_modes_bring_early_reverberation_near_the_images(speed):
    call = pekeris(speed=speed), 1000, np.array([5, 10, 20]) * 100 / 750, 30, 55
    expected = images_db(call[0], *call[2:])
    np.testing.assert_allclose(reverberation(*call, leaky=True), expected, atol=3.5)
    assert reverberation(*call)[0] < reverberation(*call, leaky=True)[0] - 1
    with pytest.raises(InputError, match=r"start at 0\.269 s"):
        reverberation(pekeris(), 500, [0.2, 1], 9, 9, leaky=True)


@settings(max_examples=15)
@given(st.floats(30, 200), st.floats(1580, 1850), st.floats(1.4, 2.2), st.floats(0.1, 0.9))
def test_reverberation_meets_it_in_other_waveguides(depth_m, speed, density, loss):
    ocean, times_s = pekeris(depth_m, speed, density, loss), depth_m * np.array([0.03, 0.1, 0.3])
    found = reverberation(ocean, 1e5 / depth_m, times_s, 0.3 * depth_m, 0.55 * depth_m)
    np.testing.assert_allclose(found, flux_db(ocean, times_s), atol=0.5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: impulse_response(pekeris(), (1e4, 5e4), 9, 1000, 9), "limit is 22500 Hz"),
        (lambda: impulse_response(pekeris(), (100, 9000), 9, 2e6, 9), "past the limit of 131072"),
        (lambda: impulse_response(read_environment("asa_wedge"), (1e3, 3e3), 9, 3e3, 9), "limit"),
        (lambda: impulse_response(pekeris(), (200, 100), 9, 1000, 9), "two rising"),
        (lambda: impulse_response(pekeris(), (100, 200), [], 1000, 9), "at least one"),
        (lambda: impulse_response(Environment.parse(IDEAL), (9, 99), 9, 99, 9), "give duration_s"),
        (lambda: reverberation(read_environment("asa_wedge"), 25, 1, 9, 9), "changes with range"),
        (lambda: reverberation(pekeris(speed=1450), 500, 1, 9, 9), "no mode"),
        (lambda: reverberation(pekeris(), 5e4, 1, 9, 9), "limit is 22500 Hz"),
        (lambda: reverberation(pekeris(), 500, [0, 1], 9, 9), "must be positive"),
    ],
)
def test_what_modes_cannot_give_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
