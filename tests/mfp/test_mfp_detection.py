import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import ndtr, ndtri

from pingfield.mfp import detection, scoring
from pingfield.mfp.detection import operating_curve, statistics
from pingfield.mfp.observation import Observation
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal


def test_statistics_are_those_of_a_least_squares_fit(rng):
    field, x = complex_normal(rng, (2, 9, 5)), complex_normal(rng, (2, 1, 5))
    misfits = np.array(
        [[np.linalg.lstsq(g[:, None], x[i, 0])[1][0] for g in field[i]] for i in (0, 1)]
    )
    energy = (abs(x) ** 2).sum((1, 2))
    problem = Observation.from_snapshots(x), Replicas.from_field(field)
    least = misfits.sum(0).min()
    numerator = energy.sum() - least
    expected = numerator, numerator / (2 * least / 20)
    assert_allclose(statistics(*problem, variance_per_tone=False), expected)
    least = misfits[:, misfits.prod(0).argmin()]
    assert statistics(*problem).ratio == pytest.approx(((energy - least) / (least / 5)).sum())


def test_roc_intervals_cover_the_truth_where_binomial_ones_do_not(rng):
    truth, covered, binomial = ndtr(3 + ndtri(0.003)), [], []
    for _ in range(300):
        curve = operating_curve(rng.normal(3, 1, 2000), rng.normal(0, 1, 2000), 0.003, rng)
        covered.append(curve.low <= truth <= curve.high)
        binomial.append(abs(curve.value - truth) < 1.96 * np.sqrt(truth * (1 - truth) / 2000))
    assert 0.9 < np.mean(covered) < 0.99
    assert np.mean(binomial) < 0.6


def test_roc_error_is_that_of_a_literal_bootstrap(rng):
    signal, noise = rng.normal(2, 1, 500), rng.normal(0, 1, 500)
    thresholds = np.sort(rng.choice(noise, (2000, 500)))[:, -11, None]
    literal = (rng.choice(signal, (2000, 500)) > thresholds).mean(1).std()
    assert operating_curve(signal, noise, 0.02, rng).error == pytest.approx(literal, rel=0.1)


@given(st.integers(0, 999), st.integers(10, 300))
def test_the_lroc_rises_below_the_roc_to_the_share_located(seed, trials):
    rng = np.random.default_rng(seed)
    signal, noise, located = rng.normal(1, 1, trials), rng.normal(0, 1, trials), rng.random(trials)
    pfa = [0.5 / trials, 0.1, 0.5, 1]
    roc = operating_curve(signal, noise, pfa, rng).value
    lroc = operating_curve(signal, noise, pfa, rng, located < 0.7).value
    assert np.isnan(roc[0])
    assert (np.diff(lroc[1:]) >= 0).all()
    assert (lroc[1:] <= roc[1:]).all()
    assert (roc[-1], lroc[-1]) == (1, np.mean(located < 0.7))


def test_marginal_modes_need_not_be_the_peak():
    surface = np.array([[0.4, 0, 0], [0, 0.1, 0.2], [0, 0, 0.3]])
    assert scoring.peak(surface).tolist() == [0, 0]
    assert scoring.marginal_modes(surface).tolist() == [0, 2]


@pytest.mark.parametrize("centre", [0.75, -3.1, np.pi])
def test_phase_density_wraps_round_the_circle(rng, centre):
    phases = rng.vonmises(centre, 25, 20_000)
    assert abs(np.angle(np.exp(1j * (scoring.phase_mode(phases) - centre)))) < 0.06
    density = scoring.phase_density(phases)
    assert 2 * np.pi * density.mean() == pytest.approx(1)
    assert density.max() == pytest.approx(np.sqrt(25 / (2 * np.pi)), rel=0.05)


def test_density_mode_of_an_inverse_chi_square(rng):
    assert scoring.density_mode(40 / rng.chisquare(40, 50_000)) == pytest.approx(40 / 42, rel=0.03)


@pytest.mark.parametrize("pfa", [0.01, 0.1])
def test_the_interval_of_a_paired_difference_holds_the_gaussian_truth(rng, pfa, monkeypatch):
    monkeypatch.setattr(detection, "PAIRED_RESAMPLES", 100)
    means = np.array([2.0, 2.4])
    truth = np.diff(ndtr(means + ndtri(pfa)))[0]
    held, values, errors = [], [], []
    for _ in range(100):
        signal, noise = 0.95 * rng.normal(size=(2, 1, 600)) + 0.3122 * rng.normal(size=(2, 2, 600))
        found = detection.curve_differences(
            (signal + means[:, None])[:, None], noise, [pfa], 0, rng
        )
        assert not np.array(found)[:, 0].any()
        held.append(found.low[1] <= truth <= found.high[1])
        values.append(found.value[1])
        errors.append(found.error[1])
    assert np.mean(held) >= 0.9
    assert np.mean(errors) == pytest.approx(np.std(values), rel=0.3)
