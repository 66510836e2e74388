import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from pingfield.active import matched_filter_theory as theory


@given(st.floats(-15, -0.1), st.integers(1, 10**9), st.none() | st.integers(2, 1000))
def test_threshold_has_the_tail_of_chi_squared_or_f(log_pfa, samples, cells):
    h = theory.threshold(10**log_pfa, samples, cells)
    tail = stats.chi2.sf(h, 2) if cells is None else stats.f.sf(h / 2, 2, 2 * cells)
    assert_allclose(-np.expm1(samples * np.log1p(-tail)), 10**log_pfa, 1e-8)
    assert_allclose(theory.false_alarm_probability(h, samples, cells), 10**log_pfa, 1e-8)


def test_stopping_time_is_geometric():
    pmf, cdf = theory.stopping_time(6.0, 50)
    assert_allclose(pmf, stats.geom.pmf(np.arange(1, 51), np.exp(-3)))
    assert_allclose(cdf, pmf.cumsum())


@pytest.mark.parametrize("cells", [None, 12])
def test_detection_by_simulation(cells):
    rng, snr_db = np.random.default_rng(1), 6.0
    x = rng.noncentral_chisquare(2, 2 * 10 ** (snr_db / 10), (40_000, 3))
    crossed = x / (rng.gamma(cells, 1 / cells, x.shape) if cells else 1) >= 20
    pd = float(theory.detection_probability(20, snr_db, 3, cells))
    assert stats.binomtest(int(crossed.any(axis=1).sum()), len(x), pd).pvalue > 1e-3
