"""One contract for all detectors, and each against the paper's algorithm written out plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chi2, ncx2

from pingfield.active.detectors import AhPage, MatchedFilter, Page, SstPage
from pingfield.errors import InputError

DETECTORS = {
    "matched filter": MatchedFilter(threshold=30),
    "Page": Page(threshold=30),
    "Page, likelihood": Page(threshold=14, nonlinearity="log_likelihood"),
    "AH": AhPage(threshold=30, end_threshold=12),
    "AH, likelihood": AhPage(threshold=14, end_threshold=12, nonlinearity="log_likelihood"),
    "SST": SstPage(threshold=20, end_threshold=25, bias="dyson"),
    "SST, likelihood": SstPage(threshold=14, end_threshold=12, nonlinearity="log_likelihood"),
}
every_detector = pytest.mark.parametrize("detector", DETECTORS.values(), ids=DETECTORS)
EXPECTED_DB = np.linspace(14, 0, 300)


def busy_pings(seed, shape=(300,)):
    """Noise with gaps and many weak, ragged echoes."""
    rng = np.random.default_rng(seed)
    lit = np.repeat(rng.random((*shape[:-1], shape[-1] // 10)) < 0.3, 10, axis=-1)
    x = rng.exponential(2, shape) * np.where(lit, 8, 1)
    return np.where(rng.random(shape) < 0.03, np.nan, x)


def by_the_book(x, update, h0, h1):
    """Section III-B: echoes as (start, stop, alarm), and the statistic."""
    echoes, trace, w, start, echo = [], [], 0.0, 0, None
    for n, g in enumerate(update(np.nan_to_num(x))):
        if echo is None:
            w = max(0, w + g)
            if w == 0:
                start = n + 1
            elif w >= h0:
                echo, w = [start, n, n], h0 + h1
                echoes.append(echo)
        else:
            w = min(h0 + h1, w + g)
            if w == h0 + h1:
                echo[1] = n
            elif w <= h0:
                echo, w, start = None, 0.0, n + 1
        trace.append(w)
    return [tuple(echo) for echo in echoes], trace


def times(echoes):
    return echoes[["start", "stop", "alarm"]].tolist()


@every_detector
class TestContract:
    def test_is_quiet_in_noise_and_finds_a_strong_echo(self, detector):
        x = np.random.default_rng(0).exponential(2, 300)
        assert detector.first_alarm(x, EXPECTED_DB) == -1
        x[199:205] = [0, 200, 200, 500, 200, 0]
        echoes = detector.detect(x, EXPECTED_DB)
        assert (echoes["start"][0], echoes["stop"][-1]) == (200, 203)
        assert echoes[["peak_at", "peak"]][echoes["peak"].argmax()].item() == (202, 500)
        assert detector.first_alarm(x, EXPECTED_DB) == 200

    def test_reports_echoes_at_the_very_ends(self, detector):
        x = np.zeros(300)
        x[[0, -1]] = 500
        assert times(detector.detect(x, EXPECTED_DB)) == [(0, 0, 0), (299, 299, 299)]

    @pytest.mark.parametrize("gap", [np.nan, np.inf])
    def test_a_gap_neither_silences_it_nor_joins_echoes(self, detector, gap):
        x = np.full(300, gap)
        x[[100, 200]] = 500
        assert times(detector.detect(x, EXPECTED_DB)) == [(100, 100, 100), (200, 200, 200)]
        assert np.isfinite(detector.statistic(x, EXPECTED_DB)).all()

    @given(st.integers(0, 99))
    def test_echoes_are_ordered_and_hold_their_alarm_and_peak(self, detector, seed):
        x = busy_pings(seed)
        previous_stop = -1
        for _, start, stop, alarm, peak_at, peak in detector.detect(x, EXPECTED_DB).tolist():
            assert previous_stop < start <= alarm <= stop
            assert peak == x[peak_at] == np.nanmax(x[start : stop + 1])
            previous_stop = stop

    @given(st.lists(st.integers(0, 300), max_size=60), st.integers(0, 99))
    def test_blocks_give_the_echoes_of_the_whole(self, detector, cuts, seed):
        x, cuts, stream = busy_pings(seed, (3, 300)), sorted(cuts), detector.stream()
        parts = list(map(stream.feed, np.split(x, cuts, axis=-1), np.split(EXPECTED_DB, cuts)))
        echoes = np.sort(np.concatenate([*parts, stream.close()]))
        assert_array_equal(echoes, detector.detect(x, EXPECTED_DB))

    def test_pings_and_beams_do_not_mix(self, detector):
        x = busy_pings(1, (4, 5, 300))
        echoes, alarms = detector.detect(x, EXPECTED_DB), detector.first_alarm(x, EXPECTED_DB)
        for ping, index in enumerate(np.ndindex(4, 5)):
            alone = detector.detect(x[index], EXPECTED_DB)
            assert times(echoes[echoes["ping"] == ping]) == times(alone)
            assert alarms[index] == (alone["alarm"][0] if len(alone) else -1)

    def test_no_samples_no_echoes(self, detector):
        assert len(detector.detect(np.empty((2, 0)), 10)) == 0

    def test_refuses_amplitudes_and_a_change_of_shape(self, detector):
        stream = detector.stream()
        stream.feed(np.ones((2, 5)), 10)
        with pytest.raises(InputError, match="3 pings"):
            stream.feed(np.ones((3, 5)), 10)
        with pytest.raises(InputError, match="complex"):
            detector.detect([1j], 10)


def likelihood_ratio(x, snr_db):
    x = np.maximum(x, 1e-30)
    return ncx2.logpdf(x, 2, 2 * 10 ** (snr_db / 10)) - chi2.logpdf(x, 2)


@pytest.mark.parametrize(
    ("name", "update"),
    [
        ("AH", lambda x: x - 2.2 * np.log(11)),
        ("AH, likelihood", lambda x: likelihood_ratio(x, 10)),
        ("SST", lambda x: x - 2 - 10 ** (np.maximum(EXPECTED_DB, 10) / 10)),
        ("SST, likelihood", lambda x: likelihood_ratio(x, np.maximum(EXPECTED_DB, 10))),
    ],
)
@given(st.integers(0, 99))
def test_alternating_hypotheses_follow_the_paper(name, update, seed):
    detector, x = DETECTORS[name], busy_pings(seed)
    echoes, trace = by_the_book(x, update, detector.threshold, detector.end_threshold)
    assert times(detector.detect(x, EXPECTED_DB)) == echoes
    assert_allclose(detector.statistic(x, EXPECTED_DB), trace, atol=1e-9)


def test_page_restarts_after_each_alarm():
    detector, x = Page(threshold=5, bias=1), [0, 4, 4, 3, 0, 7, 0]
    assert_array_equal(detector.statistic(x), [0, 3, 6, 2, 1, 7, 0])
    assert times(detector.detect(x)) == [(1, 2, 2), (3, 5, 5)]


def test_matched_filter_reports_runs_of_crossings():
    echoes = MatchedFilter(threshold=5).detect([4.9, 5, 9, 5, 4.9, 6])
    assert times(echoes) == [(1, 3, 1), (5, 5, 5)]


def test_page_has_the_published_run_length_on_gaussian_data():
    x = np.random.default_rng(3).normal(size=(400, 10_000))
    lengths = Page(threshold=4, bias=0.5).first_alarm(x) + 1
    assert lengths.mean() == pytest.approx(335.3675776, abs=3 * lengths.std() / 20)


def test_sst_needs_the_expected_snr_and_uses_the_floor_where_it_is_unknown():
    x, sst = busy_pings(4), DETECTORS["SST"]
    plain = AhPage(**sst.model_dump())
    assert_array_equal(sst.detect(x, np.full(300, np.nan)), plain.detect(x))
    with pytest.raises(InputError, match="expected_snr_db"):
        sst.detect(x)
    with pytest.raises(InputError, match=r"shape \(299,\)"):
        sst.detect(x, EXPECTED_DB[1:])
