"""Beams, Doppler, power alone, and the pictures."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.signal import fftconvolve

import pingfield
from pingfield.active.pulses import Pulse
from pingfield.errors import InputError
from pingfield.figures import detect as figures

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CASES = Path(__file__).parent / "cases"
POWER_DB = CASES.parents[1] / "io/cases/power_db.npz"
TONE = {"pulse": "cw", "duration_s": 0.25, "centre_frequency_hz": 3000}


def white(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0] / 2**0.5


def fan(bearings_deg, targets, pings=3):
    """Each target (bearing, cell) is 30 dB in its own beam, and 6 dB less 10° away."""
    samples = white(pings, len(bearings_deg), 1000)
    for bearing_deg, cell in targets:
        off_deg = (np.asarray(bearings_deg) - bearing_deg + 180) % 360 - 180
        samples[:, :, cell] += 30 * 0.5 ** ((off_deg / 10) ** 2)
    coords = {
        "bearing_deg": bearings_deg,
        "time": ("time", 2 + np.arange(1000) / 500, {"units": "s"}),
    }
    return xr.DataArray(samples, coords, ("ping", "bearing_deg", "time"))


def moving(options, speed_m_s, snr_db, pings, seconds=30, start_s=12.0):
    """Baseband noise at 1000 Hz, with the pulse compressed in time by a closing target."""
    pulse = Pulse(
        kind=options["pulse"],
        duration_s=options["duration_s"],
        bandwidth_hz=options.get("bandwidth_hz"),
        centre_hz=options["centre_frequency_hz"],
    )
    times_s, scale = np.arange(seconds * 1000) / 1000, (1500 + speed_m_s) / (1500 - speed_m_s)
    echo = pulse.at(scale * (times_s - start_s)) * np.exp(-2j * np.pi * pulse.centre_hz * times_s)
    return white(pings, len(times_s)) + 10 ** (snr_db / 20) * echo / np.linalg.norm(echo)


@pytest.mark.parametrize("order", [np.arange(36), np.random.default_rng(0).permutation(36)])
def test_an_echo_in_neighbouring_beams_is_one_contact_with_its_bearing(order):
    found = pingfield.detect(fan(10.0 * order, [(0, 300), (120, 300), (120, 700)]))
    table = found.to_dataframe().query("ping == 1").sort_values(["peak_s", "bearing_deg"])
    np.testing.assert_allclose(table[["bearing_deg", "peak_s"]], [(0, 2.6), (120, 2.6), (120, 3.4)])
    assert (found.pings, found.beams, found.sizes["echo"]) == (3, 36, 9)


def test_channels_of_a_continuous_recording_are_cut_into_pings_and_kept_apart():
    samples = white(2, 3000)
    samples[:, 1400] += 20
    found = pingfield.detect(samples, sample_rate_hz=500, ping_interval_s=2)
    assert found.to_dataframe()[["ping", "channel", "peak_s"]].values.tolist() == [
        [1, 0, 0.8],
        [1, 1, 0.8],
    ]


@pytest.mark.parametrize("speed_m_s", [1.0, -3.7])
@pytest.mark.parametrize("snr_db", [20, 50])
def test_a_moving_tone_is_one_contact_with_its_speed(speed_m_s, snr_db):
    samples = moving(TONE, speed_m_s, snr_db, pings=10)
    found = pingfield.detect(samples, sample_rate_hz=1000, max_speed_m_s=5, **TONE)
    assert found.ping.values.tolist() == list(range(10))
    np.testing.assert_allclose(found.closing_speed_m_s, speed_m_s, atol=0.4)
    np.testing.assert_allclose(found.peak_s, 12, atol=0.13)


def test_real_samples_and_a_replica_give_the_speed_too():
    pulse = Pulse(kind="cw", duration_s=0.25, centre_hz=3000)
    times_s = np.arange(240_000) / 8000
    samples = white(len(times_s)).real + pulse.at(1502 / 1498 * (times_s - 12)).real
    replica = pulse.at(times_s[:2000]).real
    found = pingfield.detect(samples, sample_rate_hz=8000, replica=replica, max_speed_m_s=4)
    assert found.closing_speed_m_s.item() == pytest.approx(2, abs=0.3)


def test_a_sweeps_echo_is_one_contact_though_its_time_slips_between_channels():
    sweep = {"pulse": "lfm", "duration_s": 2, "bandwidth_hz": 100, "centre_frequency_hz": 3000}
    samples = moving(sweep, 6, 25, pings=5)
    found = pingfield.detect(samples, sample_rate_hz=1000, max_speed_m_s=10, **sweep)
    assert found.doppler_channels >= 3
    assert found.ping.values.tolist() == list(range(5))
    assert np.all(found.closing_speed_m_s > 0)


def test_pfa_holds_over_all_doppler_channels():
    options = TONE | {"duration_s": 0.02, "max_speed_m_s": 30, "pfa": 0.1}
    found = pingfield.detect(white(300, 6000), sample_rate_hz=500, **options)
    assert found.doppler_channels > 8
    assert 0.025 < len(np.unique(found.ping)) / 300 < 0.14


def test_power_in_db_is_searched_as_it_is():
    found = pingfield.detect(POWER_DB)
    assert found.to_dataframe()[["ping", "peak_s"]].values.tolist() == [[n, 0.35] for n in range(4)]
    decibels = np.load(POWER_DB)["power_db"]
    linear = pingfield.detect(10 ** (decibels / 10), power="linear", sample_rate_hz=1000)
    np.testing.assert_allclose(linear.to_dataframe(), found.to_dataframe(), rtol=1e-5)


@pytest.mark.parametrize("bandwidth_hz", [None, 0.25])
def test_oversampled_power_keeps_its_false_alarms_down(bandwidth_hz):
    power = abs(fftconvolve(white(300, 4000), np.ones((1, 4)), "valid", axes=1)) ** 2
    found = pingfield.detect(
        power, power="linear", sample_rate_hz=1, bandwidth_hz=bandwidth_hz, pfa=0.1
    )
    assert 0.01 < len(np.unique(found.ping)) / 300 < 0.15


def test_a_carrier_left_in_complex_samples_is_named():
    sweep = {"pulse": "lfm", "duration_s": 0.004, "bandwidth_hz": 24e3, "centre_frequency_hz": 46e3}
    with pytest.raises(InputError, match="carrier='kept'"):
        pingfield.detect(CASES / "carrier_left_in.npz", **sweep)
    found = pingfield.detect(CASES / "carrier_left_in.npz", carrier="kept", **sweep)
    assert found.range_m.item() == pytest.approx(22.5, abs=0.04)
    with np.load(CASES / "carrier_left_in.npz") as case:
        baseband = case["x"] * np.exp(-2j * np.pi * 46 / 40 * np.arange(3000))
    found = pingfield.detect(baseband, sample_rate_hz=40e3, **sweep)
    assert found.range_m.item() == pytest.approx(22.5, abs=0.04)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_speed_m_s": 5}, "before the matched filter"),
        ({"max_speed_m_s": 5, "replica": np.ones(10, complex)}, "centre_frequency_hz"),
        (TONE | {"duration_s": 0.01, "centre_frequency_hz": 9e4, "max_speed_m_s": 9}, "half the"),
        ({"detector": "matched"}, "matched_filter"),
        ({"threshold": 0}, "positive"),
        ({"carrier": "kept"}, "pulse"),
    ],
)
def test_options_that_cannot_work_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        pingfield.detect(white(3000), sample_rate_hz=1000, **options)


def test_the_pictures_show_the_contacts_where_they_are():
    found = pingfield.detect(fan([340.0, 350, 0, 10, 20], [(10, 300)]), trace_ping=1)
    strongest = found.beams_db.where(found.beams_db == found.beams_db.max(), drop=True)
    assert strongest.beam_bearing_deg.item() == 10
    assert strongest.picture_time_s.item() == pytest.approx(2.6, abs=0.004)
    assert found.level_db.idxmax().item() == pytest.approx(2.6)
    marks = figures.draw_echogram(found).axes[0].collections[1].get_offsets()
    np.testing.assert_allclose(marks, [(ping, 1950) for ping in range(3)])
    marks = figures.draw_range_bearing(found).axes[0].collections[1].get_offsets()
    np.testing.assert_allclose(marks, [(370, 1950)])
    with pytest.raises(InputError, match="trace_ping"):
        figures.draw_tail(pingfield.detect(white(1000), sample_rate_hz=1))


@pytest.mark.parametrize(("t0", "first"), [(0.5, 1), (6.5, 1), (-0.3, 1), (1.5, 2), (6.0, 1)])
def test_a_continuous_recording_is_cut_at_its_transmissions(t0, first):
    samples = white(2, 4000)
    times_s = t0 + np.arange(4000) / 500
    for delay_s in 0.2, 1.2:  # After each transmission.
        samples[:, np.isclose(times_s % 2, delay_s) & (times_s > t0 + 2) & (times_s < t0 + 6)] += 20
    found = pingfield.detect({"x": samples, "t0": t0}, sample_rate_hz=500, ping_interval_s=2)
    assert sorted(found.peak_s.values.round(6)) == [0.2] * 4 + [1.2] * 4
    assert found.ping.min() == first


def test_a_recording_that_ends_before_its_transmission_is_not_cut():
    with pytest.raises(pingfield.errors.InputError, match="drop ping_interval_s"):
        pingfield.detect({"x": white(1, 500), "t0": -1.5}, sample_rate_hz=500, ping_interval_s=2)
