import tracemalloc

import numpy as np
import pytest
from scipy import stats

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.contract import DETECTORS, check_detector, simulated_threshold, statistic_of
from pingfield.errors import InputError

TRUE_PFA = {
    "matched_filter": matched_filter_theory.false_alarm_probability,
    "page": lambda level, cells: page_theory.false_alarm_probability(level, cells, page_bias(10.0)),
}


def running_count(x):
    return np.cumsum(x > 6, axis=-1)


@pytest.mark.parametrize("name", DETECTORS)
def test_built_in_detectors_keep_the_contract_and_get_the_threshold_of_theory(name):
    check_detector(DETECTORS[name])
    level, pfa = simulated_threshold(DETECTORS[name], 0.02, 100, alarms=1000)
    assert pfa == 0.02
    assert TRUE_PFA[name](level, 100) == pytest.approx(0.02, rel=3 / 1000**0.5)


@pytest.mark.parametrize("request_", [0.3, 0.05, 0.02])
def test_ties_lower_the_pfa_to_the_next_that_exists_and_it_is_reported(request_):
    level, pfa = simulated_threshold(running_count, request_, 40, alarms=1000)
    counts = stats.binom(40, np.exp(-3))
    assert np.floor(level) == counts.isf(request_)
    assert pfa == pytest.approx(counts.sf(level), rel=0.15)
    assert pfa < request_


def test_the_threshold_follows_the_seed_and_the_noise():
    def level(**options):
        return simulated_threshold(DETECTORS["matched_filter"], 0.1, 10, **options).level

    assert level() == level() != level(seed=1)
    uniform = level(noise=lambda rng, shape: rng.random(shape))
    assert 1 - uniform**10 == pytest.approx(0.1, rel=0.25)


def test_memory_does_not_grow_with_the_number_of_pings():
    tracemalloc.start()
    simulated_threshold(DETECTORS["matched_filter"], 1e-4, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # The pings take 64 MB, and their peaks alone 16 MB.


def test_a_pfa_too_small_to_simulate_is_refused():
    with pytest.raises(InputError, match=r"running_count .* reaches a Pfa of 3e-05 \(got 1e-09"):
        simulated_threshold(running_count, 1e-9, 3000)


def test_a_detector_may_overwrite_its_input():
    def in_place(x):
        x -= 2
        return x

    x = np.ones((2, 3))
    assert (statistic_of(in_place, x) == -1).all()
    assert (x == 1).all()
    check_detector(in_place)


@pytest.mark.parametrize(
    ("detector", "rule"),
    [
        (lambda x: None, "shape of x.*got None"),
        (lambda x: x.max(axis=-1), r"shape of x.*got the shape \(8,\)"),
        (lambda x: x + 0j, "real numbers"),
        (lambda x: np.where(x > 1, x, np.nan), "NaN"),
        (lambda x: x + np.random.default_rng().random(x.shape), "same statistic each time"),
        (lambda x: np.cumsum(x, axis=0), "each ping"),
        (lambda x: x / x.mean(), "each ping"),
        (lambda x: -x, "higher statistic"),
        (np.zeros_like, "higher statistic"),
    ],
)
def test_the_broken_rule_is_named(detector, rule):
    with pytest.raises(InputError, match=rule):
        check_detector(detector)
