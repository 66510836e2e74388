"""Detectors compared at the same Pfa, against closed forms and the Markov chain."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, special, stats

from pingfield import studies
from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.k_clutter import as_rayleigh, clutter
from pingfield.active.updates import Linear
from pingfield.errors import InputError
from pingfield.studies.page import page_comparison as comparison
from pingfield.studies.page._same_pfa import Ranks, crossing

M_OF_N = f"{Path(__file__).parents[2] / 'examples/m_of_n.py'}:m_of_n"
SMALL = {"samples": 100, "pfa": 0.05, "pings": 3000, "false_alarms": 1000}


def run(name="page_comparison", **values):
    experiment = studies.load(name)
    return experiment.run(experiment.model.parse(SMALL | values), 1)


def agrees(data, name, expected):
    """Within one and a half half-widths of the 95% interval: three deviations."""
    return np.all(abs(data[name] - expected) <= 0.75 * (data[f"{name}_high"] - data[f"{name}_low"]))


def k_tail(x, shape):
    z = shape * x / 2
    return 2 / special.gamma(shape) * z ** (shape / 2) * special.kv(shape, 2 * np.sqrt(z))


def test_built_in_detectors_agree_with_theory():
    data = run(snr_db=[2, 4, 6], design_snr_db=6)
    assert data.pd.dims == ("detector", "snr_db")
    assert next(iter(data)) == "pd"

    def of_filter(pfa):
        h = matched_filter_theory.threshold(pfa, 100)
        missed = 1 - matched_filter_theory.detection_probability(h, data.snr_db.values, 5)
        return 1 - missed * (1 - pfa) ** 0.95

    bias = page_bias(6.0)
    h = page_theory.threshold(0.05, 100, bias)
    pings = ([Linear(bias)] * 47 + [Linear(bias, s)] * 5 + [Linear(bias)] * 48 for s in (2, 4, 6))
    of_page = np.array([page_theory.false_alarm_probability(h, 100, ping) for ping in pings])
    assert agrees(data.sel(detector="matched_filter"), "pd", of_filter(0.05))
    assert agrees(data.sel(detector="page"), "pd", of_page)
    assert agrees(data.sel(detector="page"), "pd_difference", of_page - of_filter(0.05))
    assert agrees(data.sel(detector="matched_filter", roc_pfa=0.01), "roc_pd", of_filter(0.01))
    assert float(data.threshold.sel(detector="page")) == pytest.approx(h, rel=0.03)


def test_fluctuating_echoes_agree_with_closed_forms():
    data = run(detectors="matched_filter", snr_db=7, fluctuation=["per_cell", "per_ping"])
    h, snr = matched_filter_theory.threshold(0.05, 100), 10**0.7
    per_cell = (1 - np.exp(-h / 2 / (1 + snr))) ** 5
    per_ping = integrate.quad(lambda g: stats.ncx2.cdf(h, 2, 2 * snr * g) ** 5 / np.e**g, 0, 30)[0]
    assert agrees(data.squeeze(), "pd", 1 - np.array([per_cell, per_ping]) * 0.95**0.95)


def test_every_detector_has_the_same_pfa_in_any_clutter_even_with_ties():
    detectors = ["matched_filter", "page", "mapped_page", M_OF_N]
    data = run(detectors=detectors, snr_db=-40, k_shape=[None, 1])
    assert agrees(data, "pd", 0.05)
    spiky = float(data.threshold.sel(detector="matched_filter", k_shape=1))
    assert 1 - (1 - k_tail(spiky, 1)) ** 100 == pytest.approx(0.05, rel=0.1)
    assert 0 < data.tie_chance.sel(detector="m_of_n", k_shape=np.inf) < 0.9


def test_the_intervals_cover_when_the_threshold_is_the_larger_error():
    """Two correlated Gaussian statistics, with thresholds from 20 false alarms."""
    rng, shifts, studies = np.random.default_rng(0), np.array([[2.0], [2.5]]), 1000

    def peaks(dim, pings, shift):
        values = 0.95 * rng.normal(size=(studies, 1, pings))
        values = values + np.sqrt(1 - 0.95**2) * rng.normal(size=(studies, 2, pings)) + shift
        return xr.DataArray(values, dims=("study", "detector", dim))

    ranks = Ranks.of(peaks("noise_ping", 999, 0), peaks("realization", 2000, shifts), rng)
    pd = stats.norm.sf(stats.norm.isf(0.02) - shifts.ravel())
    for estimate, truth in (
        (ranks.pd("a", 0.02), pd[1]),
        (ranks.pd_difference("a", 0.02), np.ptp(pd)),
    ):
        _, low, high = (each.isel(detector=1) for each in estimate.values())
        assert 0.92 < ((low <= truth) & (truth <= high)).mean() < 0.985


def test_the_required_snr_is_interpolated_and_never_extrapolated():
    pd = xr.DataArray([[0.8, 0.2], [0.4, 0.1], [0.9, 0.7]], {"case": range(3), "snr_db": [6, 0]})
    data = xr.Dataset({"pd": pd, "pd_low": pd - 0.05, "pd_high": pd + 0.05})
    found = xr.Dataset(crossing("snr", data, 0.5)).to_array()
    assert found[:, 0].values == pytest.approx([3, 2.5, 3.5])
    assert found[:, 1:].isnull().all()


def test_a_users_copy_of_a_built_in_detector_gets_its_results(tmp_path):
    (tmp_path / "mine.py").write_text("def same(x):\n    x *= 3\n    return x\n")
    data = run(detectors=[f"{tmp_path}/mine.py:same", "matched_filter"], pings=200)
    assert data.detector.values.tolist() == ["same", "matched_filter"]
    assert (data.pd_difference == 0).all()


def test_a_detector_that_mixes_pings_is_refused(tmp_path):
    (tmp_path / "mine.py").write_text("def down(x):\n    return x.cumsum(axis=0)\n")
    with pytest.raises(InputError, match="down must treat each ping"):
        run(detectors=f"{tmp_path}/mine.py:down", pings=10)


def test_the_figure_has_a_row_for_each_case_and_says_what_it_leaves_out():
    (drawing,) = studies.load("page_comparison").study.drawings
    sizes = {"pings": 20, "false_alarms": 10}
    assert len(drawing.draw(run(**sizes, snr_db=3, detectors=M_OF_N)).axes) == 3
    figure = drawing.draw(run(**sizes, duration=[1, 2, 3], k_shape=[None, 2]))
    assert len(figure.axes) == 12
    assert "first 4 of 6 cases" in figure.get_label()


def test_results_depend_on_neither_the_chunks_nor_the_other_cases(monkeypatch):
    sizes = {"pings": 50, "false_alarms": 20, "snr_db": [3, 6]}
    alone = run(**sizes, k_shape=3, duration=4)
    monkeypatch.setattr(comparison, "CHUNK", 7)
    among = run(**sizes, k_shape=[None, 3], duration=[4, 9], fluctuation=["per_cell", "steady"])
    xr.testing.assert_equal(
        among.sel(k_shape=3, duration=4, fluctuation="steady", drop=True), alone
    )


def test_page_gains_more_over_the_matched_filter_in_spiky_clutter():
    data = run("page_clutter_comparison", duration=20, pings=300, snr_db=range(-3, 18, 2))
    gain_db = data.required_snr_db.sel(detector="matched_filter") - data.required_snr_db
    assert (
        gain_db.sel(k_shape=1, detector="page") > gain_db.sel(k_shape=np.inf, detector="page") + 2
    )
    rayleigh = data.pd.sel(k_shape=np.inf)
    assert (rayleigh.sel(detector="page") == rayleigh.sel(detector="mapped_page")).all()


@pytest.mark.parametrize("shape", [0.3, 1, 3, 30])
def test_the_mapping_follows_the_k_tail(shape):
    x = np.geomspace(0.5, 1e5, 40)
    seen = k_tail(x, shape) > 1e-200
    expected = -2 * np.log(k_tail(x[seen], shape))
    assert as_rayleigh(x[seen], shape) == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("shape", [0.5, 10, 1e6])
def test_mapped_clutter_is_rayleigh(shape):
    x = as_rayleigh(clutter(np.random.default_rng(0), (1, 20_000), shape), shape)
    assert stats.kstest(x[0], stats.expon(scale=2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"detectors": "pagee"}, "did you mean 'page'"),
        ({"detectors": ["page", "page"]}, "two detectors"),
        ({"duration": 101}, "cannot exceed the 100 samples"),
        ({"pfa": 1e-8}, "too many to simulate; raise pfa"),
        ({"samples": 10**6}, "lower samples"),
    ],
)
def test_what_cannot_be_compared_is_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        run(**values)
