import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import chirp, fftconvolve, hilbert, resample

import pingfield
from pingfield.active.frontend import FrontEnd
from pingfield.active.recording import cells, scan
from pingfield.active.sonar_equation import MarshSchulkin
from pingfield.api._detect_tuning import sonar_tuning
from pingfield.errors import InputError
from pingfield.options.detect import DetectOptions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RATE_HZ = 8000
TIMES_S = np.arange(6 * RATE_HZ) / RATE_HZ
SWEEP = {"pulse": "lfm", "duration_s": 0.4, "bandwidth_hz": 500, "centre_frequency_hz": 1750}


def white(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0] / 2**0.5


def sweep(times_s):
    return chirp(times_s, 1500, 0.4, 2000) * ((times_s >= 0) & (times_s < 0.4))


REPLICA = sweep(TIMES_S[:3200])


def passband(snr_db_by_time_s):
    """Real noise of unit variance, with echoes of the sweep."""
    samples = np.random.default_rng(1).standard_normal(len(TIMES_S))
    for time_s, snr_db in snr_db_by_time_s.items():
        samples += 2 * 10 ** (snr_db / 20) / len(REPLICA) ** 0.5 * sweep(TIMES_S - time_s)
    return samples


def detect(samples, **options):
    return pingfield.detect(samples, **{"sample_rate_hz": RATE_HZ} | options)


def assert_starts(echoes, times_s):
    assert echoes.sizes["echo"] == len(times_s), echoes.start_s.values
    np.testing.assert_allclose(echoes.start_s, times_s, atol=2 / echoes.cell_rate_hz)


def alarm_share(pings, **options):
    return len(np.unique(detect(pings, pfa=0.1, **options).ping)) / len(pings)


@pytest.mark.parametrize("bandwidth_hz", [None, 80e3])
def test_the_sphere_and_the_seabed_are_separate_echoes(shared, bandwidth_hz):
    echoes = pingfield.detect(
        shared / "measured/sphere_ping.npy",
        replica=shared / "measured/sphere_replica.npy",
        sample_rate_hz=125e3,
        bandwidth_hz=bandwidth_hz,
        sound_speed_m_s=1485.4,
    )
    starts_m, stops_m = echoes.range_m.values, echoes.stop_s.values * 1485.4 / 2
    assert np.sum((starts_m > 5.7) & (stops_m < 6.1)) == 1
    assert np.sum((starts_m > 12) & (stops_m < 13)) == 1


def test_the_sphere_and_the_seabed_are_found_wherever_the_cells_fall(shared):
    ping, replica = (
        np.load(shared / f"measured/sphere_{name}.npy") for name in ("ping", "replica")
    )
    for shift in range(12):
        echoes = detect(ping[shift:], replica=replica, sample_rate_hz=125e3, bandwidth_hz=80e3)
        assert np.histogram(echoes.range_m, [5.6, 6.2, 12, 13])[0][::2].all()


@pytest.mark.parametrize(
    "options",
    [
        SWEEP,
        {"replica": REPLICA},
        {"replica": REPLICA, "bandwidth_hz": 4000},
        {"replica": hilbert(REPLICA)},
        {"replica": hilbert(REPLICA), "centre_frequency_hz": 1750},
        {
            "replica": hilbert(REPLICA) * np.exp(-2j * np.pi * 1750 * TIMES_S[:3200]),
            "centre_frequency_hz": 1750,
        },
    ],
)
def test_any_description_of_the_pulse_gives_the_true_time_and_snr(options):
    echoes = detect(passband({2.3007: 28}), **options)
    assert_starts(echoes, [2.3007])
    assert 28 - 5 < echoes.peak_snr_db.item() < 28 + 1
    assert echoes.range_m.item() == pytest.approx(750 * 2.3007, abs=4)


def test_baseband_samples_with_a_real_replica_at_another_rate(tmp_path):
    soundfile.write(tmp_path / "pulse.wav", sweep(np.arange(17_640) / 44_100) / 2, 44_100)
    baseband = hilbert(passband({2.3007: 25})) * np.exp(-2j * np.pi * 1750 * TIMES_S)
    options = {"sample_rate_hz": 1000, "replica": tmp_path / "pulse.wav"}
    assert_starts(detect(baseband[::8], centre_frequency_hz=1750, **options), [2.3007])
    with pytest.raises(InputError, match="centre_frequency_hz"):
        detect(baseband[::8], **options)


@given(st.floats(0.03, 5.7), st.floats(28, 110))
def test_an_echo_of_any_strength_at_any_time_is_one_echo(time_s, snr_db):
    assert_starts(detect(passband({time_s: snr_db}), **SWEEP), [time_s])


def test_an_echo_among_the_sidelobes_of_a_stronger_one_is_kept():
    assert_starts(detect(passband({2.001: 60, 2.1: 42}), **SWEEP), [2.001, 2.1])


@pytest.mark.parametrize("distance", [12, 40])
def test_without_a_replica_only_sidelobes_that_are_there_hide_an_echo(distance):
    ping = white(3000)
    ping[1000], ping[1000 + distance] = 1000, 10
    assert_starts(detect(ping, sample_rate_hz=100), [10, 10 + distance / 100])


def test_the_sidelobes_of_an_unknown_pulse_are_no_echoes():
    delays = 1000 + np.linspace(0, 1, 20)[:, None]
    pings = white(20, 2000) + 300 * np.sinc(np.arange(2000) - delays)
    assert_starts(detect(pings, sample_rate_hz=100), delays[:, 0] / 100)


@given(st.floats(300, 2200), st.floats(40, 110), st.sampled_from([1, 4]))
def test_a_loud_echos_sidelobes_do_not_pass_for_a_narrow_band(delay, snr_db, spacing):
    echo = 10 ** (snr_db / 20) * np.sinc(np.arange(2500 * spacing) / spacing - delay)
    echoes = detect(resample(white(2500), len(echo)) + echo, sample_rate_hz=spacing)
    assert echoes.cell_rate_hz == pytest.approx(1, abs=0.12)
    assert np.abs(echoes.peak_s - delay).min() < 1


def test_a_click_does_not_widen_the_band():
    ping = resample(white(2500), 10_000)
    ping[5000] = 1e4
    assert detect(ping, sample_rate_hz=4).cell_rate_hz == pytest.approx(1, abs=0.12)


def test_fades_seldom_split_a_strong_spread_echo():
    pings = white(200, 1500)
    pings[:, 700:760] += 20 * white(200, 60, seed=1)
    assert 200 <= detect(pings).sizes["echo"] <= 208


@pytest.mark.parametrize("length", [20, 60])
def test_an_echo_in_a_short_ping_is_not_taken_for_its_background(length):
    ping = white(300)
    ping[150 : 150 + length] += 30
    echoes = detect(ping, sample_rate_hz=100)
    assert echoes.cell_rate_hz == 100
    assert_starts(echoes, [1.5])
    assert echoes.stop_s.item() == pytest.approx(1.5 + length / 100, abs=0.021)


@pytest.mark.parametrize("turns", [0, 0.1234])
@pytest.mark.parametrize("amplitude", [0.7, 20])
def test_an_offset_or_a_tone_does_not_pass_for_oversampling(amplitude, turns):
    ping = white(3000) + amplitude * np.exp(2j * np.pi * turns * np.arange(3000))
    ping[1000] += 15
    echoes = detect(ping, sample_rate_hz=100)
    assert echoes.cell_rate_hz == 100
    assert_starts(echoes, [10])


def test_a_spread_echo_has_its_start_and_stop():
    ping = white(3000)
    ping[1000:1030] += 6
    echoes = detect(ping, sample_rate_hz=100)
    assert (echoes.start_s.item(), echoes.stop_s.item()) == pytest.approx((10, 10.3), abs=0.011)


@pytest.mark.parametrize(
    "power",
    [
        lambda n: 10 ** (-n / 250),
        lambda n: (n + 1.0) ** -3,
        lambda n: 1 + 1e6 * np.exp(-n / 70),
    ],
)
@pytest.mark.parametrize("count", [300, 1500])
def test_decaying_reverberation_has_the_requested_pfa(power, count):
    pings = white(2000, count) * power(np.arange(count)) ** 0.5
    assert (0.06 if count > 1000 else 0.02) < alarm_share(pings) < 0.12


def test_reverberation_that_rises_before_it_decays_has_the_requested_pfa():
    n = np.arange(1500)
    pings = white(2000, 1500) * (1 + n**2 / 9 / (1 + n / 300) ** 5) ** 0.5
    assert 0.07 < alarm_share(pings) < 0.12


@pytest.mark.parametrize("bandwidth_hz", [None, RATE_HZ / 4, RATE_HZ])
def test_oversampled_noise_has_the_requested_pfa(bandwidth_hz):
    pings = fftconvolve(white(2000, 2400), np.hanning(9)[None], "valid", axes=1)
    assert 0.07 < alarm_share(pings * 1j ** np.arange(2392), bandwidth_hz=bandwidth_hz) < 0.125


def test_repeated_samples_count_once():
    echoes = detect(white(2000).repeat(20))
    assert echoes.cell_rate_hz == RATE_HZ / 20
    assert "oversampled" in echoes.notes
    assert_starts(echoes, [])


@pytest.mark.parametrize("damage", [np.nan, np.inf, 0.0, 3.0, 9.97e36])
@pytest.mark.parametrize("span", [np.s_[:9000], np.s_[22_000:30_000], np.s_[18_000:18_040]])
def test_missing_samples_neither_hide_echoes_nor_make_any(damage, span):
    samples = passband({2.0: 25, 4.5: 25})
    samples[span] = damage
    assert_starts(detect(samples, **SWEEP), [2.0, 4.5])


def test_clipping_leaves_the_clipped_echo_and_the_others():
    assert_starts(detect(passband({2: 70, 4.5: 25}).clip(-5, 5), **SWEEP), [2, 4.5])
    ping = white(3000)
    ping[1000:1040], ping[1200] = 30 - 30j, 10
    assert_starts(detect(ping, sample_rate_hz=100), [10, 12])


def test_an_offset_hum_and_a_tone_in_the_band_change_nothing():
    tones = 1000 * np.cos(2 * np.pi * 50 * TIMES_S) + 30 * np.cos(2 * np.pi * 1700 * TIMES_S)
    assert_starts(detect(passband({2: 25}) + 2048 + tones, **SWEEP), [2])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_tone_that_a_gap_or_the_end_cuts_off_is_no_echo(seed):
    pings = white(100, 3000, seed=seed) + 20 * np.exp(2j * np.pi * 0.1234 * np.arange(3000))
    pings[:, 1500:1600] = np.nan
    assert alarm_share(pings) < 0.2


def test_sst_drops_the_same_echoes_in_spiky_clutter():
    loss_db = MarshSchulkin(frequency_hz=1750, water_depth_m=100).loss_db(1500)
    sonar = {"source_level_db": 30 + 2 * loss_db, "target_strength_db": 0, "calibration_db": 0}
    sonar |= {"centre_frequency_hz": 1750, "water_depth_m": 100, "bias": "dyson"}
    pings = white(50, 2000) * np.random.default_rng(1).exponential(size=(50, 2000)) ** 0.5
    pings[:2, 1000] = 10 ** (np.array([30, 24]) / 20)  # As predicted, and 6 dB less.
    pings[:2, 1001] = pings[:2, 1000]
    assert detect(pings, sample_rate_hz=500, **sonar).ping.values.tolist() == [0]


def test_blocks_give_the_echoes_of_the_whole(monkeypatch):
    ping = white(150_000) * np.exp(3 * np.sin(np.arange(150_000) / 9000))
    ping[::997] *= 40
    ping[70_000:70_500] = np.nan
    options = {"replica": np.hanning(7) + 0j, "bandwidth_hz": 3000, "pfa": 0.5}
    whole = detect(ping, **options)
    monkeypatch.setattr(scan, "BLOCK_CELLS", 1)
    monkeypatch.setattr(cells, "BLOCK_SAMPLES", 5000)
    parts = detect(ping, **options)
    assert whole.sizes["echo"] > 50
    # Each part has a fit of its own, so an echo at the threshold may come or go.
    assert len(np.setxor1d(parts.peak_s, whole.peak_s)) <= 3
    assert np.all(np.diff(parts.peak_s) > 0)


def test_memory_does_not_grow_with_the_recording(tmp_path):
    peaks = []
    for repeats in 50, 200:
        soundfile.write(tmp_path / "long.wav", np.tile(passband({2: 25}) / 10, repeats), RATE_HZ)
        tracemalloc.start()
        echoes = detect(tmp_path / "long.wav", **SWEEP)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert_starts(echoes, 2 + 6 * np.arange(repeats))
    assert peaks[1] < 1.5 * peaks[0] < 100e6


def test_a_continuous_recording_is_cut_into_pings():
    samples = np.tile(passband({0: 90, 2: 25}), 3)
    echoes = detect(samples, ping_interval_s=6, blank_s=0.4, **SWEEP)
    assert_starts(echoes, [2, 2, 2])
    assert echoes.ping.values.tolist() == [0, 1, 2]


SLOPE = {
    "water_depth_m": {"range_m": [0, 5000], "depth_m": [60, 55]},
    "water": {"sound_speed_m_s": 1500},
    "bottom": {"sound_speed_m_s": 1700, "density_g_cm3": 1.8, "attenuation_db_per_wavelength": 0.8},
}


@pytest.mark.parametrize(
    "loss",
    [
        {"water_depth_m": 100},
        {"environment": "pekeris", "source_depth_m": 50},
        {"environment": SLOPE, "source_depth_m": 20},
    ],
)
def test_sst_drops_near_clutter_that_is_too_weak_for_the_target(loss):
    samples = passband({0.3: 22, 5: 22})
    sonar = {"source_level_db": 200, "target_strength_db": 0, "calibration_db": 105}
    assert_starts(detect(samples, **SWEEP), [0.3, 5])
    assert_starts(detect(samples, **SWEEP, **sonar, **loss, bias="dyson"), [5])


def test_sst_expects_the_snr_that_an_echo_of_the_stated_level_has():
    loss_db = MarshSchulkin(frequency_hz=1750, water_depth_m=100).loss_db(1500)
    root_mean_square = 10 ** ((200 + 10 - 2 * loss_db - 70) / 20)
    samples = 2**0.5 * root_mean_square * sweep(TIMES_S - 2)[None]
    replica = hilbert(REPLICA) / np.linalg.norm(hilbert(REPLICA))
    front = FrontEnd(replica, RATE_HZ, 500, 1750, real=True)
    terms = {"source_level_db": 200, "target_strength_db": 10, "calibration_db": 70}
    options = DetectOptions(recording=None, centre_frequency_hz=1750, water_depth_m=100, **terms)
    tuning = sonar_tuning(cells.Cells(samples, (front,)), options)
    assert tuning(2.0, 1.0) == pytest.approx(20 * np.log10(abs(front(samples)).max()), abs=0.1)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (white(60), {}, "too short for the window"),
        (white(5000, 3), {}, "transpose"),
        (white(3000), {"sample_rate_hz": None}, "sample_rate_hz"),
        (white(3000), {"bandwidth_hz": 9000}, "more than the sample rate"),
        (white(3000), {"bandwidth_hz": 0.001}, "the limit"),
        (white(3000), {"windw": 5}, "did you mean 'window'"),
        (white(3000), {"pfa": 2}, "pfa"),
        (white(3000), {"source_level_db": 200}, "calibration_db"),
        (white(3000), {"replica": np.zeros(9)}, "not all zero"),
        (white(3000), {"replica": white(2, 9)}, "one row"),
        (resample(white(50), 3000), {}, "own bandwidth"),
        (np.hanning(40) + 1j, {"window": 8}, "give bandwidth_hz"),
        (white(3000).real, {}, "samples are real"),
        (white(2, 3, 3000), {}, "shape"),
        (np.zeros(3000, complex), {}, "digital silence"),
        (np.full(3000, np.nan + 0j), {}, "NaN"),
    ],
)
def test_bad_input_is_named(samples, options, cause):
    with pytest.raises(InputError, match=cause):
        detect(samples, **options)
