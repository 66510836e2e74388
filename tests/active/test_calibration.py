import numpy as np
import pytest

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.calibration import calibrated_threshold, delivered_alarms
from pingfield.active.detectors import Page
from pingfield.active.normalizers import Normalizer
from pingfield.errors import InputError


@pytest.mark.parametrize(
    ("kind", "window", "guard", "design_snr_db"),
    [
        ("trimmed_mean", 25, 10, 3),
        ("order_statistic", 25, 10, 10),
        ("cell_averaging", 25, 10, 15),
        ("cell_averaging", 12, 0, 6),
        ("cell_averaging", 20, 120, 10),
        ("cell_averaging", 500, 10, 10),
    ],
)
def test_a_short_ping_gets_the_requested_pfa(kind, window, guard, design_snr_db):
    normalizer, bias = Normalizer(kind=kind, window=window, guard=guard), page_bias(design_snr_db)
    x = normalizer.normalize(np.random.default_rng(1).standard_exponential((20_000, 300)))
    detector = Page(threshold=calibrated_threshold(0.04, 300, bias, normalizer), bias=bias)
    assert 0.8 < np.mean(detector.first_alarm(x) >= 0) / 0.04 < 1.2


@pytest.mark.parametrize("samples", [500, 10**9])
def test_rare_alarms_match_the_f_distribution(samples):
    """With a high bias and a low threshold the Page test is the matched filter of (23)."""
    normalizer, bias = Normalizer(kind="cell_averaging", window=25), 110.0
    place = np.arange(500)
    cells = (place - 10).clip(0, 25) + (place[::-1] - 10).clip(0, 25)
    rates = matched_filter_theory.false_alarm_probability(bias + 5, 1, cells)
    expected = rates.sum() + (samples - 500) * rates[250]
    assert delivered_alarms(5.0, samples, bias, normalizer) == pytest.approx(expected, rel=0.2)


def test_a_wider_window_needs_less_and_tends_to_the_ideal():
    bias, windows = page_bias(10), (25, 100, 50_000)
    found = [calibrated_threshold(1e-9, 10**9, bias, Normalizer(window=w)) for w in windows]
    assert found == sorted(found, reverse=True)
    assert found[-1] == pytest.approx(page_theory.threshold(1e-9, 10**9, bias), rel=2e-3)


def test_it_is_deterministic():
    first, second = (calibrated_threshold.__wrapped__(1e-3, 999, 5.0, Normalizer()) for _ in "12")
    assert first == second


@pytest.mark.parametrize("window", [30, 800])
def test_delivered_alarms_invert_the_threshold(window):
    h = calibrated_threshold(1e-5, 5000, 5.0, Normalizer(window=window))
    assert delivered_alarms(h, 5000, 5.0, Normalizer(window=window)) == pytest.approx(1e-5, rel=0.2)


def test_a_window_too_narrow_to_calibrate_is_refused():
    with pytest.raises(InputError, match="at least 8"):
        calibrated_threshold(0.01, 500, 5.0, Normalizer(window=5))


def test_a_ping_too_short_for_the_window_is_refused():
    with pytest.raises(InputError, match="too few"):
        calibrated_threshold(0.01, 40, 5.0, Normalizer())
