import numpy as np
import pytest
from scipy.signal import welch

from pingfield.errors import InputError
from pingfield.inference.propagation.forward import mismatch
from pingfield.mfp.tow import NOISE_RMS, Course, simulate_tow
from pingfield.ocean import Environment, LocalModes, pressure, solve_modes, solve_whole_field


def test_a_still_source_gives_the_solvers_field_at_the_stated_snr(site):
    sound = site.sound(Course.passing(40, 0, 1500, 0, 30), snr_db=30, tilt_deg=2)
    heard = 2 * np.exp(-2j * np.pi * 148 * np.arange(len(sound)) / 500) @ sound / len(sound)
    field = pressure(solve_whole_field(site.ocean, 148, 1000), site.phones_m, 1500, 30, 2)[0, 0]
    assert mismatch(heard, field) < 2e-3
    bins_hz, density = welch(sound, 500, nperseg=500, axis=0)
    noise = density[(bins_hz > 110) & (bins_hz < 140)].mean()
    assert noise == pytest.approx(2 * NOISE_RMS**2 / 500, rel=0.1)
    assert 10 * np.log10(np.vdot(heard, heard).real / 2 / noise) == pytest.approx(30, abs=0.5)


def test_a_ship_is_as_much_louder_as_stated(site):
    still = Course.passing(60, 0, 1500, 0, 6)
    sound = site.sound(still, snr_db=20, silent_s=(0, 99), ship=still, ship_db=6)
    bins_hz, density = welch(sound, 500, nperseg=1000, axis=0)
    ship = density[abs(bins_hz - 148) < 1].sum(1).mean() / (2 * NOISE_RMS**2 / 500)
    assert 10 * np.log10(ship) == pytest.approx(26, abs=1)


def test_the_doppler_shift_is_that_of_the_modes(site):
    sound = site.sound(
        Course(np.array([0, 100]), np.array([3000, 3500]), np.full(2, 40)), snr_db=40
    )
    power = (abs(np.fft.rfft(sound * np.hanning(len(sound))[:, None], axis=0)) ** 2).sum(1)
    heard_hz = (19_900 + power[19_900:20_300].argmax()) / 100
    shifted_hz = 201 - solve_modes(site.ocean, 201).k_per_m.real * 5 / (2 * np.pi)
    assert abs(shifted_hz - heard_hz).min() < 0.012


def test_a_tone_past_half_the_sample_rate_is_refused(site):
    with pytest.raises(InputError, match="between 0 and 250 Hz"):
        site.sound(tones_hz=[300])


def test_over_a_slope_the_sound_is_the_marched_field_and_meets_the_flat_one(site):
    def sloping(depth_m):
        seabed = {"range_m": [0, 3000], "depth_m": [73, depth_m]}
        return Environment.parse(dict(site.ocean, water_depth_m=seabed))

    def heard(ocean, course, **options):
        return simulate_tow(ocean, [148], site.phones_m, course, sample_rate_hz=500, **options)

    sound = heard(sloping(55), Course.passing(20, 0, 1500, 0, 30), snr_db=40)
    tone = np.exp(-2j * np.pi * 148 * np.arange(len(sound)) / 500) @ sound
    replica = LocalModes(sloping(55), 148).pressure(site.phones_m, 1500, 30)[0, 0]
    assert abs(np.vdot(tone, replica)) > 0.99 * np.linalg.norm(tone) * np.linalg.norm(replica)

    course = Course.passing(20, 3, 1200, 300, 41, heave_m=1)
    options = {
        "snr_db": 40,
        "tilt_deg": 2,
        "ship": Course.passing(20, 5, 2500, 0, 6),
        "ship_db": -20,
    }
    flat, nearly = (heard(ocean, course, **options) for ocean in (site.ocean, sloping(73.001)))
    assert np.linalg.norm(nearly - flat) < 0.05 * np.linalg.norm(flat)
