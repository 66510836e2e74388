import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import chirp

from pingfield.active.frontend import FrontEnd
from pingfield.active.pulses import Pulse
from pingfield.active.recording.matching import band_of
from pingfield.errors import InputError


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*np.atleast_1d(shape), 2)) @ [1, 1j] / 2**0.5


@pytest.mark.parametrize(("kind", "method"), [("lfm", "linear"), ("hfm", "hyperbolic")])
@pytest.mark.parametrize("descending", [False, True])
def test_sweeps_match_scipy(kind, method, descending):
    pulse = Pulse(kind=kind, duration_s=0.5, bandwidth_hz=400, centre_hz=900, descending=descending)
    first_hz, last_hz = (1100, 700) if descending else (700, 1100)
    times_s = np.arange(2000) / 4000
    expected = chirp(times_s, first_hz, 0.5, last_hz, method)
    np.testing.assert_allclose(pulse.at(times_s).real, expected, atol=1e-9)


def test_a_fully_tapered_tone_is_a_hann_window():
    replica = Pulse(kind="cw", duration_s=1, centre_hz=20, taper=1).replica(100, baseband=True)
    window = np.hanning(101)[:-1]
    np.testing.assert_allclose(replica, window / np.linalg.norm(window), atol=1e-12)


def test_cells_are_samples_of_the_correlation():
    samples, replica = noise(3000), noise(50, seed=1)
    expected = np.correlate(np.pad(samples, (0, 49)), replica, "valid")[::4]
    np.testing.assert_allclose(FrontEnd(replica, 1000, 250)(samples), expected, atol=1e-10)


@given(st.floats(300, 1500), st.booleans(), st.integers(0, 400))
def test_an_echo_on_a_cell_keeps_its_amplitude_at_any_rate_ratio(bandwidth_hz, real, cell):
    pulse = Pulse(duration_s=0.2, bandwidth_hz=bandwidth_hz, centre_hz=2000 * real, taper=0.1)
    front = FrontEnd.for_pulse(pulse, 8000, real)
    assert front.cell_rate_hz == pytest.approx(bandwidth_hz, rel=2e-3)
    echo = pulse.at(np.arange(14_000) / 8000 - cell / front.cell_rate_hz)
    amplitude = abs(front(2 * echo.real if real else echo))
    assert amplitude.argmax() == cell
    assert amplitude.max() == pytest.approx(np.linalg.norm(echo), rel=1e-3)


@given(st.floats(20, 400), st.booleans(), st.booleans(), st.floats(0.01, 0.99))
def test_blocks_join_up_to_the_whole(bandwidth_hz, real, narrow, cut):
    replica, taps = noise(70, seed=1), np.array([1, 0.3j, -0.1])
    front = FrontEnd(replica, 1000, bandwidth_hz, 250, real, narrow, taps)
    samples = noise((2, 30_000)).real if real else noise((2, 30_000))
    whole = front(samples)
    cut = int(cut * whole.shape[1])
    parts = np.hstack([front(samples, 0, cut), front(samples, cut)])
    np.testing.assert_allclose(parts, whole, atol=1e-5)


@pytest.mark.parametrize("kind", ["lfm", "cw"])
def test_white_noise_gives_independent_cells_of_the_same_power(kind):
    pulse = Pulse(kind=kind, duration_s=0.5 if kind == "lfm" else 0.004, bandwidth_hz=730)
    cells = FrontEnd.for_pulse(pulse, 2000)(noise(400_000))
    assert np.mean(abs(cells) ** 2) == pytest.approx(1, abs=0.02)
    assert abs(np.mean(cells[1:] * cells[:-1].conj())) < 0.02


@pytest.mark.parametrize("sample_rate_hz", [600, 2000, 50_000])
def test_the_band_of_a_replica_follows_from_its_correlation(sample_rate_hz):
    sweep = Pulse(duration_s=1, bandwidth_hz=400, centre_hz=50).replica(sample_rate_hz)
    assert band_of(sweep, sample_rate_hz) == pytest.approx((50, 400 / (2 * 0.5284)), rel=0.02)
    tone = Pulse(kind="cw", duration_s=0.1, centre_hz=50).replica(sample_rate_hz)
    assert band_of(tone, sample_rate_hz) == pytest.approx((50, 10 / (2 * 0.4)), rel=0.01)


def test_a_band_that_cannot_be_in_the_samples_is_refused():
    with pytest.raises(InputError, match="half the sample rate"):
        FrontEnd.for_pulse(Pulse(duration_s=1, bandwidth_hz=400, centre_hz=450), 1000, real=True)
    with pytest.raises(InputError, match="more than the sample rate"):
        FrontEnd(np.ones(3), 1000, 1200)
