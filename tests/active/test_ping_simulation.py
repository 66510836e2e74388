import numpy as np
import pytest
from numpy.testing import assert_allclose

from pingfield.active.simulation import Echo, PingSimulator
from pingfield.errors import InputError

PULSES = [
    {"kind": "lfm", "duration_s": 1, "bandwidth_hz": 200, "centre_hz": 650},
    {"kind": "hfm", "duration_s": 1, "bandwidth_hz": 170, "centre_hz": 650},
    {"kind": "cw", "duration_s": 0.02, "centre_hz": 500},
]


def through_front_end(simulator, pings, echoes=()):
    rng = np.random.default_rng(0)
    recordings = np.array([simulator.record(rng, echoes) for _ in range(pings)])
    assert recordings.dtype == float
    return abs(simulator.receive(recordings)) ** 2


@pytest.mark.parametrize("pulse", PULSES, ids=lambda pulse: pulse["kind"])
def test_front_end_recovers_the_levels_and_the_echo(pulse):
    simulator = PingSimulator(pulse=pulse, duration_s=4, reverberation_db=90, ambient_db=84)
    time_s = simulator.times_s
    level = 1e9 * np.maximum(time_s, 0.1) ** -1.6 + 10**8.4
    assert_allclose(simulator.background(), level)
    quiet = through_front_end(simulator, 100) / level
    for second in (1, 2, 3):
        assert quiet[:, time_s // 1 == second].mean() == pytest.approx(1, abs=0.1)

    loud = through_front_end(simulator, 20, [Echo(start_s=3, duration_s=0.1, snr_db=20)]) / level
    inside = abs(time_s + time_s[1] / 2 - 3.05) < 0.05  # Cells are rounded to the nearest.
    assert np.array_equal(loud.mean(axis=0) > 30, inside)
    assert loud[:, inside].mean() == pytest.approx(101, rel=0.1)


@pytest.mark.parametrize(("k_shape", "second_moment"), [(None, 2), (4, 2.5), (1, 4)])
def test_reverberation_has_the_k_distributions_moments(k_shape, second_moment):
    simulator = PingSimulator(k_shape=k_shape, decay_db_per_decade=0, ambient_db=0)
    power = through_front_end(simulator, 20) / simulator.background()
    assert (power**2).mean() / power.mean() ** 2 == pytest.approx(second_moment, rel=0.06)


@pytest.mark.parametrize(("fluctuating", "spread"), [(False, 0), (True, 1)])
def test_an_echo_is_steady_or_exponential(fluctuating, spread):
    simulator = PingSimulator()
    echo = Echo(start_s=0, duration_s=30, snr_db=50, fluctuating=fluctuating)
    output = simulator.ideal_output(np.random.default_rng(1), [echo])
    power = abs(output) ** 2 / simulator.background() / 1e5
    assert (power.mean(), power.std()) == pytest.approx((1, spread), abs=0.06)


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"sample_rate_hz": 1000}, "half the sample rate"), ({"sample_rate_hz": 1e7}, "samples")],
)
def test_refuses_what_cannot_be_sampled(values, cause):
    with pytest.raises(InputError, match=cause):
        PingSimulator.parse(values)


def test_refuses_an_echo_after_the_ping():
    with pytest.raises(InputError, match="after the ping"):
        PingSimulator().record(np.random.default_rng(0), [Echo(start_s=31, snr_db=10)])
