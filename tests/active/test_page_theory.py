import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import brentq
from scipy.special import i0

from pingfield.active import page_theory as theory
from pingfield.active.bias import page_bias
from pingfield.active.markov import chain
from pingfield.active.updates import Gaussian, Linear, LogLikelihood, Negated, power_sf
from pingfield.errors import InputError


def table(reference, name):
    with (reference / "page" / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    return [{k: v if k == "bias_rule" else float(v) for k, v in row.items()} for row in rows]


def exponential(row):
    return stats.expon(-row["bias"], row["mean_x"])


def highest(updates):
    """The largest Page statistic of each row: its highest rise above an earlier minimum."""
    walk = np.cumsum(updates, axis=-1)
    return (walk - np.minimum(np.minimum.accumulate(walk, axis=-1), 0)).max(axis=-1)


def assert_frequency(events, probability):
    assert stats.binomtest(int(events.sum()), events.size, probability).pvalue > 1e-3


def closed_form_run_length(threshold, bias):
    """For noise and a threshold below the bias, where every step can reach zero."""
    return np.exp(threshold / 2) * (1 + np.exp(bias / 2) - threshold / 2) - 1


def test_bias_rules():
    assert page_bias(10) == pytest.approx(5.27537, rel=1e-6)
    assert page_bias(10, "dyson") == pytest.approx(12)
    assert page_bias(np.array([3.0, 20.0]), 7.5).tolist() == [7.5, 7.5]


@pytest.mark.parametrize("rule", ["best", 2.0, np.nan])
def test_a_bias_that_cannot_hold_noise_down_is_refused(rule):
    with pytest.raises(InputError, match="bias must be"):
        page_bias(10, rule)


def test_reference_thresholds(reference):
    for row in table(reference, "threshold"):
        bias = page_bias(row["design_snr_db"], row["bias_rule"])
        assert_allclose(theory.threshold(row["pfa"], row["samples"], bias), row["threshold"], 1e-5)


def test_reference_run_lengths(reference):
    for row in table(reference, "run_length"):
        found = theory.mean_run_length(row["threshold"], exponential(row))
        assert_allclose(found, row["mean_run_length"], 1e-4)


def test_reference_stopping_times(reference):
    for row in table(reference, "stopping_cdf"):
        h, samples = row["threshold"], int(row["samples"])
        found = [theory.false_alarm_probability(h, samples, exponential(row))]
        if samples <= 200:
            found.append(theory.stopping_time(h, samples, exponential(row))[0].sum())
        if row["mean_x"] == 2:
            found.append(theory.stopping_time(h, samples, np.full(samples, row["bias"]))[1][-1])
        assert_allclose(found, row["cdf"], 1e-4)


def test_reference_detection(reference):
    for row in table(reference, "detection"):
        case = row["threshold"], row["duration"], row["bias"], Linear(row["bias"], row["snr_db"])
        bound = theory.detection_probability(*case, steady=False, latent=False)
        assert_allclose(bound, row["pd_from_zero"], 1e-4)
        assert_allclose(theory.detection_probability(*case), row["pd_steady_latent"], 1e-4)


@pytest.mark.parametrize(
    ("threshold", "mean", "expected"),
    [(4, 0, 335.3675776), (5, 0, 930.8870121), (4, 1, 8.383202130), (5, 1, 10.37597530)],
)
def test_gaussian_run_lengths_match_the_r_package_spc(threshold, mean, expected):
    assert_allclose(theory.mean_run_length(threshold, Gaussian(0.5, mean)), expected, 1e-4)


@given(st.floats(3, 70), st.floats(0.01, 1))
def test_run_length_matches_its_closed_form(bias, share):
    expected = closed_form_run_length(share * bias, bias)
    assert_allclose(theory.mean_run_length(share * bias, bias), expected, 1e-4)


@pytest.mark.parametrize("design_snr_db", [3, 10, 15])
@pytest.mark.parametrize("pfa", [1e-9, 1e-12, 1e-15])
def test_small_pfa_keeps_its_accuracy(design_snr_db, pfa):
    """A long ping's Pfa is its length over the run length, whose asymptote has a closed form."""
    samples, bias = 10**9, page_bias(design_snr_db)
    h = theory.threshold(pfa, samples, bias)
    growth = brentq(lambda t: -t * bias - np.log(1 - 2 * t), 1e-3, 0.5 - 1e-12, xtol=1e-15)
    drift = 2 / (1 - 2 * growth) - bias
    overshoot = 1 - 2 * growth  # E[exp(−θ × overshoot)], with the updates tilted by exp(θg).
    rate = growth * drift * overshoot**2 * np.exp(-growth * h)
    assert_allclose(samples * rate, pfa, 1e-4)


@given(st.floats(3, 14), st.floats(-15, -1.5), st.integers(50, 10**9))
def test_threshold_inverts_pfa(design_snr_db, log_pfa, samples):
    bias = page_bias(design_snr_db)
    h = theory.threshold(10**log_pfa, samples, bias)
    assert_allclose(theory.false_alarm_probability(h, samples, bias), 10**log_pfa, 1e-4)


@given(st.lists(st.floats(2.5, 60), min_size=1, max_size=12), st.floats(0.5, 40))
def test_fast_chain_of_changing_biases_matches_the_dense_one(biases, threshold):
    fast = theory.stopping_time(threshold, len(biases), np.array(biases))
    dense = theory.stopping_time(threshold, len(biases), [Linear(bias) for bias in biases])
    assert_allclose(fast, dense, 2e-4, atol=chain.NEGLIGIBLE)


@given(st.floats(0.1, 100), st.floats(0.5, 40), st.none() | st.floats(-10, 20), st.booleans())
def test_rows_are_distributions(threshold, bias, snr_db, negated):
    update = Negated(Linear(bias, snr_db)) if negated else Linear(bias, snr_db)
    assert_allclose(chain.Chain(update, threshold).matrix(16).sum(axis=1), 1, 1e-12)


@pytest.mark.parametrize("accuracy", [1e-2, 1e-4, 1e-6])
def test_stated_accuracy_is_met(accuracy):
    found = theory.mean_run_length(40, 3.0, accuracy)
    assert_allclose(found, 1268344.54303, accuracy)  # The closed form, in 120 digits.


def test_exact_sst_threshold_by_simulation():
    biases = page_bias(np.linspace(25, 5, 60))
    h = theory.threshold(0.05, len(biases), biases)
    x = np.random.default_rng(1).exponential(2, (40_000, len(biases)))
    assert_frequency(highest(x - biases) >= h, 0.05)
    assert h < theory.threshold(0.05, len(biases), biases.min())


def test_log_likelihood_by_simulation():
    rng, delta = np.random.default_rng(2), 2 * 10**0.6
    h = theory.threshold(0.05, 40, LogLikelihood(6))
    noise, echo = rng.exponential(2, (40_000, 40)), rng.noncentral_chisquare(2, 4, (40_000, 5))
    alarms, hits = (highest(np.log(i0(np.sqrt(delta * x))) - delta / 2) >= h for x in (noise, echo))
    signal = LogLikelihood(6, 10 * np.log10(2))
    pd = theory.detection_probability(h, 5, LogLikelihood(6), signal, steady=False, latent=False)
    assert_frequency(alarms, 0.05)
    assert_frequency(hits, float(pd))


def test_end_threshold_by_simulation():
    bias = page_bias(6)
    h = theory.end_threshold(0.05, 30, Linear(bias, 6))
    x = np.random.default_rng(3).noncentral_chisquare(2, 2 * 10**0.6, (40_000, 30))
    assert_frequency(highest(bias - x) >= h, 0.05)


def test_a_strong_echo_needs_no_end_threshold():
    assert theory.end_threshold(0.01, 50, Linear(page_bias(20), 20)) == theory.MIN_THRESHOLD


@given(st.floats(0.01, 300), st.floats(-20, 25))
def test_echo_power_matches_scipy(x, snr_db):
    expected = stats.ncx2.sf(x, 2, 2 * 10 ** (snr_db / 10))
    assert_allclose(power_sf(x, snr_db), expected, 1e-8, 1e-25)  # SciPy 1.15 cuts its series there.


def test_unreachable_alarms_give_zero_and_infinity():
    assert theory.false_alarm_probability(1e4, 1000, 5.0) == 0
    assert theory.mean_run_length(1e4, 5.0) == np.inf


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0.0, 100, 5.0), "pfa must"),
        ((np.nan, 100, 5.0), "pfa must"),
        ((0.01, 0, 5.0), "samples must"),
        ((0.01, 2.5, 5.0), "whole number"),
        ((0.01, 100, -1.0), "bias must"),
        ((0.01, 100, np.full(99, 5.0)), "99 biases"),
        ((0.01, 2, np.array([5.0, np.nan])), "bias must"),
        ((0.01, 2, np.array([5.0, np.inf])), "bias must"),
        ((0.01, 100, 40.0), "bias alone"),
    ],
)
def test_impossible_requests_name_their_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        theory.threshold(*arguments)
