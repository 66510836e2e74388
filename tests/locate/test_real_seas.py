"""`locate` with its defaults, where the ocean, the array or the noise is not the ideal one."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

import pingfield
from pingfield.io.environments import read_environment
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes, solve_whole_field
from pingfield.studies.validation._seas import displaced

CASES, SITE = Path(__file__).parent / "cases", Path(__file__).parents[1] / "io/cases/site.yaml"
SHELF = read_environment("hudson_canyon")
MUD = SHELF.with_values(
    {"sediments.0.sound_speed_m_s.0": 1470, "sediments.0.sound_speed_m_s.1": 1480}
    | {"bottom.sound_speed_m_s": 1480}
)
TONES_HZ, PHONES_M = [120.0, 190.0], np.linspace(8, 68, 16)


def field(ocean, range_m, depth_m, tones_hz=TONES_HZ):
    solved = [solve_whole_field(ocean, tone_hz, range_m) for tone_hz in tones_hz]
    return np.array([pressure(tone, PHONES_M, range_m, depth_m)[0, 0] for tone in solved])


def recording(heard, snr_db=28, snapshots=1):
    spectrum = source_spectrum(heard, snr_db, 0.0)
    noisy = noisy_snapshots(heard, spectrum, np.random.default_rng(0), snapshots)
    return {"frequency_hz": TONES_HZ, "depth_m": PHONES_M, "pressure": noisy}


def assert_found(result, range_m, depth_m):
    best = result.isel(peak=0)
    assert best.range_m == pytest.approx(range_m, rel=0.025)
    assert best.depth_m == pytest.approx(depth_m, abs=1.5)
    assert best.probability > 0.9
    assert result.fits


def test_an_array_that_leans_seven_degrees():
    result = pingfield.locate(CASES / "tilted.npz", SITE, "500:4000:20", "1:89:1", snapshots=10)
    assert_found(result, 1900, 42)
    assert abs(result.array_tilt_m[0]) == pytest.approx(60 * np.tan(np.radians(7)), abs=0.3)
    assert result.notes == ""


def test_a_seabed_far_softer_than_stated():
    result = pingfield.locate(CASES / "soft_seabed.npz", SITE, "5000:9000:20", "1:89:1")
    assert_found(result, 6200, 40)
    assert result.seabed_speed_change_m_s[0] == pytest.approx(-70, abs=10)


@pytest.mark.parametrize(("ocean", "range_m"), [(SHELF, 200), (MUD, 600)])
def test_where_trapped_modes_fall_short(ocean, range_m):
    heard = field(ocean, range_m, 33)
    result = pingfield.locate(recording(heard, 35), ocean, "100:1000:10", "1:70:1")
    assert_found(result, range_m, 33)
    assert result.tone_bartlett.min() > 0.985


def test_an_arc_on_the_seabed_gives_the_bearing():
    x_m = np.linspace(0, 120, 16)
    y_m = 30 * np.sin(x_m / 40)
    east_m, north_m = 1800 * np.sin(np.radians(230)), 1800 * np.cos(np.radians(230))
    ranges_m = np.hypot(east_m + x_m.mean() - x_m, north_m + y_m.mean() - y_m)
    heard = np.array([pressure(solve_modes(SHELF, f), 70, ranges_m, 33).ravel() for f in TONES_HZ])
    data = recording(heard, 40) | {"depth_m": np.full(16, 70), "x_m": x_m, "y_m": y_m}
    result = pingfield.locate(data, SHELF, "1000:3000:20", "1:70:1")
    assert_found(result, 1800, 33)
    assert result.bearing_deg[0] == pytest.approx(230, abs=0.3)


def test_where_nothing_fits_there_is_no_fit_and_no_advice():
    """One snapshot that matches nowhere may also be noise from afar."""
    other = SHELF.with_values({"water_depth_m": 110, "water.sound_speed_m_s.4": 1510})
    result = pingfield.locate(recording(field(other, 2000, 33)), SHELF, "1000:3000:20", "1:70:1")
    assert not result.fits
    assert result.notes.startswith(("no position fits", "noise alone could match as well"))


def test_elba_has_a_position_only_when_read_the_right_way(shared):
    """Conjugated, its data match well far away, and seed 4 finds those places. Seed 18 passes a
    point beside which model error can take the source."""
    given = shared / "measured/elbard.in", "elba", "1000:10000:20", "1:129:1"
    for seed in 4, 18:
        assert_found(pingfield.locate(*given, seed=seed), 5400, 74.7)
    assert pingfield.locate(*given, seed=1, conjugate=True).withheld


def test_a_close_second_source_is_found_in_clean_data():
    heard = field(SHELF, 2200, 40) + 1j * field(SHELF, 2215, 43)
    result = pingfield.locate(recording(heard, 50, 4), SHELF, "1000:3000:20", "1:70:1")
    assert sorted(result.depth_m.data) == pytest.approx([40, 43], abs=1)


@pytest.mark.parametrize(("exact", "depths_m"), [(False, [40]), (True, [40, 20])])
def test_a_far_weaker_second_source_is_model_error_if_any_is_allowed(exact, depths_m):
    data = recording(field(SHELF, 2200, 40) + 0.15 * field(SHELF, 1500, 20), 50, 4)
    result = pingfield.locate(data, SHELF, "1000:3000:20", "1:70:1", exact_environment=exact)
    assert result.depth_m.data == pytest.approx(depths_m, abs=1)


def test_two_sources_are_both_found():
    tones_hz, phones_m, places_m = [175, 375], np.linspace(10, 70, 24), [(2233, 44), (1687, 57)]
    modes, rng = [solve_modes(SHELF, f) for f in tones_hz], np.random.default_rng(3)
    each = np.array([[pressure(m, phones_m, *place)[0, 0] for m in modes] for place in places_m])
    each *= np.exp(2j * np.pi * rng.random((2, 2, 1))) / np.linalg.norm(each, axis=2, keepdims=True)
    heard = 30 * each.sum(0) + complex_normal(rng, (2, 24))
    data = {"frequency_hz": tones_hz, "depth_m": phones_m, "pressure": heard}
    result = pingfield.locate(data, SHELF, "1000:3000:20", "1:70:1")
    assert result.source.data.tolist() == [1, 2]
    found_m = sorted(np.c_[result.range_m, result.depth_m].tolist(), reverse=True)
    np.testing.assert_allclose(found_m, places_m, rtol=0.03)


@pytest.mark.parametrize(
    ("name", "places_m"),
    [("as_noise", [(2613, 22), (684, 18)]), ("under_sidelobes", [(3543, 68), (4059, 52)])],
)
def test_two_sources_that_one_alone_does_not_betray(name, places_m):
    """Two cases of `mfp_coverage`. One source and some modal noise fit the first with no misfit. In
    the second, neither source is among the best matches of one."""
    result = pingfield.locate(CASES / f"two_{name}.npz", SHELF, "500:5000:20", "2:70:2")
    firsts = result.isel(peak=np.unique(result.source, return_index=True)[1])
    np.testing.assert_allclose(np.c_[firsts.range_m, firsts.depth_m], places_m, rtol=0.04)


def test_the_stronger_of_two_sources_comes_first_and_both_are_shown(command, tmp_path):
    heard = field(SHELF, 1400, 50), field(SHELF, 2500, 25)
    weak, strong = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in heard)
    np.savez(tmp_path / "two.npz", **recording(0.5 * weak + strong, 32, snapshots=5))
    options = "--environment hudson_canyon --ranges 1000:3000:20 --depths 1:70:1 --figure two.svg"
    rows = command("locate", "two.npz", *options.split(), cwd=tmp_path).stdout.splitlines()
    assert rows[0].split()[:3] == ["peak", "source", "range_m"]
    found = [[float(cell) for cell in row.split()[1:3]] for row in rows[1:3]]
    np.testing.assert_allclose(found, [[1, 2500], [2, 1400]], rtol=0.03)
    assert "Second source" in (tmp_path / "two.svg").read_text()


def test_noise_from_afar_is_no_source():
    result = pingfield.locate(CASES / "distant_noise.npz", SHELF, "500:6000:50", "1:72:1")
    assert result.p_value > 0.05
    assert result.surface_noise_share.mean() > 0.1


def test_a_source_under_the_seabed_is_found():
    result = pingfield.locate(CASES / "buried.npz", SHELF, "500:3000:10", "1:85:1")
    assert result.range_low_m[0] < 1800 < result.range_high_m[0]
    assert result.depth_low_m[0] < 75 < result.depth_high_m[0] < 79


def test_a_displaced_thermocline_is_measured():
    result = pingfield.locate(
        recording(field(displaced(SHELF, 3), 2600, 45), 35), SHELF, "1000:3000:20", "1:70:1"
    )
    assert result.range_low_m[0] < 2600 < result.range_high_m[0]
    assert result.thermocline_shift_m[0] == pytest.approx(3, abs=1)


def test_the_pitch_of_a_towed_line_is_measured():
    result = pingfield.locate(CASES / "towed.npz", SHELF, "400:1200:10", "1:72:1")
    assert_found(result, 705, 30)
    assert result.array_pitch_low_m[0] < 3 < result.array_pitch_high_m[0] < 3.5


def test_a_measured_covariance_whitens_a_louder_ship_away():
    rng, ship = np.random.default_rng(1), field(SHELF, 2700, 6)[:, None]
    ship *= 60 / np.linalg.norm(ship, axis=-1, keepdims=True)
    data = recording(field(SHELF, 1600, 45), 25, 4)
    data["pressure"] += ship * complex_normal(rng, (2, 4, 1))
    alone = ship * complex_normal(rng, (2, 10, 1)) + complex_normal(rng, (2, 10, 16))
    search = SHELF, "1000:3000:20", "1:70:1"
    assert_found(
        pingfield.locate(data | {"noise_covariance": alone.mT @ alone.conj()}, *search), 1600, 45
    )


@pytest.mark.parametrize("amplitude", [25, 0])
def test_in_sound_a_ship_is_whitened_away_and_never_taken_for_the_source(tmp_path, amplitude):
    rng, rate_hz, seconds = np.random.default_rng(2), 500, 6
    bins_hz = np.fft.rfftfreq(rate_hz * seconds, 1 / rate_hz)
    spectra = complex_normal(rng, (len(bins_hz), 16))
    for tone_hz, source in zip(TONES_HZ, field(SHELF, 1600, 45), strict=True):
        band = abs(bins_hz - tone_hz) < 14
        ship = np.array(
            [pressure(solve_modes(SHELF, f), PHONES_M, 1200, 6)[0, 0] for f in bins_hz[band]]
        )
        spectra[band] += 40 * ship / np.linalg.norm(ship[84]) * complex_normal(rng, (len(ship), 1))
        spectra[bins_hz == tone_hz] += amplitude * source / np.linalg.norm(source)
    soundfile.write(tmp_path / "array.wav", np.fft.irfft(spectra, axis=0), rate_hz, "FLOAT")
    reading = {"tones_hz": TONES_HZ, "phone_depths_m": PHONES_M}
    result = pingfield.locate(tmp_path / "array.wav", SHELF, "1000:3000:20", "1:70:1", **reading)
    if amplitude:
        assert_found(result, 1600, 45)
        assert result.p_value < 1e-8
        assert result.tone_bartlett.max() < 0.3
    else:
        assert np.isnan(result.range_m).all()
        assert "as loud beside the tones" in result.notes
