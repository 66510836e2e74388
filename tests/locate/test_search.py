"""The parts of the search, each against an answer that is reached another way."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp, softmax

from pingfield import experiments
from pingfield.figures import style
from pingfield.figures.mfp.coverage import coverage
from pingfield.io.environments import read_environment
from pingfield.mfp.inference.grids import Grids
from pingfield.mfp.inference.likelihood import Likelihood, unit_vectors
from pingfield.mfp.inference.p_value import p_value_bound, white_noise
from pingfield.mfp.inference.peaks import find_peaks
from pingfield.mfp.inference.sampler import Posterior, Search
from pingfield.mfp.inference.space import SearchSpace, exact_field
from pingfield.mfp.inference.tempering import Population, temper
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes

SHELF = read_environment("hudson_canyon")
PHONES_M = np.linspace(7, 73, 12)
WATER = {"water_depth_m": (71.5, 74.5)}
ARRAY = {"array_offset_m": (-1, 1), "array_tilt_m": (-1, 1)}


def small_space(uncertain):
    return SearchSpace(SHELF, [120.0], PHONES_M, (1000, 3000), (5, 70), uncertain)


def observed(field, snr_db, rng, snapshots=1):
    spectrum = source_spectrum(field, snr_db, 0.0)
    return Observation.from_snapshots(noisy_snapshots(field, spectrum, rng, snapshots))


@given(st.integers(0, 2**32), st.sampled_from([None, "rigid", "pressure_release"]))
def test_tabulated_replicas_are_the_solvers(seed, bottom):
    """A phone and the source may be on either side of the seabed."""
    ocean = read_environment(SHELF.model_dump() | ({"bottom": bottom} if bottom else {}))
    uncertain = WATER | ARRAY | {"sediments.0.sound_speed_m_s": (1540, 1600)}
    space = SearchSpace(ocean, [90.0, 310.0], PHONES_M, (500, 5000), (1, 70), uncertain)
    point = np.random.default_rng(seed).uniform(*space.bounds)
    space.refine(point[None], np.full(2, 1e-12))
    exact, tabulated = exact_field(space, point), space.fields(point[None])[:, 0]
    assert (np.linalg.norm(tabulated - exact, axis=1) < 0.01 * np.linalg.norm(exact, axis=1)).all()


def test_refinement_reaches_its_tolerance():
    space = SearchSpace(SHELF, [375.0], PHONES_M[:-1], (500, 5000), (1, 70), WATER)
    points = np.random.default_rng(0).uniform(*space.bounds, (40, 5))
    exact = Replicas.from_field(np.stack([exact_field(space, point) for point in points], 1))

    def error():
        return 1 - abs(np.vecdot(exact.unit, Replicas.from_field(space.fields(points)).unit)) ** 2

    assert error().mean() > 1e-3
    space.refine(points, np.array([1e-5]))
    assert error().mean() < 1e-5


def test_the_net_scores_its_own_points():
    space, rng = small_space(WATER | ARRAY), np.random.default_rng(0)
    likelihood = Likelihood(
        space, Observation.from_snapshots(complex_normal(rng, (1, 20, 12))), False
    )
    grids = Grids.draw(space, rng)
    scores = np.concatenate(list(grids.scores(likelihood.vectors, likelihood.score)))
    direct = likelihood.scores(grids.points(np.arange(grids.size)))[:, 0]
    np.testing.assert_allclose(scores, direct, atol=1e-4)


def test_tempering_weighs_peaks_of_unequal_width():
    centres, widths = np.array([[2.0, 3, 5], [7, 6, 5]]), np.array([[0.1], [0.04]])

    def scores(points):
        each = stats.norm.logpdf(points[:, None], centres, widths).sum(-1)
        return logsumexp(each, axis=1, b=[0.7, 0.3], keepdims=True)

    target = SimpleNamespace(
        bounds=np.array([[0.0] * 3, [10.0] * 3]),
        resolution=np.full(3, 0.3),
        scores=scores,
        exponents=lambda best: np.ones(1),
        refine=lambda points, exponents: False,
    )
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 10, (20_000, 3))
    result = temper(Population(points, scores(points), np.zeros(1), 0.0), target, 1, rng)
    narrow = result.points[:, 0] > 5
    assert narrow.mean() == pytest.approx(0.3, abs=0.1)
    np.testing.assert_allclose(result.points[narrow].std(0), 0.04, rtol=0.1)
    np.testing.assert_allclose(result.points[~narrow].std(0), 0.1, rtol=0.1)
    assert result.log_evidence == pytest.approx(np.log(1e-3), abs=0.25)


@pytest.mark.parametrize("snr_db", [8, 22])
def test_the_posterior_is_the_sum_of_exact_marginals_over_oceans(snr_db):
    space, rng = small_space(WATER), np.random.default_rng(3)
    data = observed(exact_field(space, np.array([2130, 41.3, 0, 0, 73.8])), snr_db, rng)
    edges = np.linspace(1000, 3000, 401), np.linspace(5, 70, 131), np.linspace(71.5, 74.5, 31)
    ranges_m, depths_m, waters_m = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    surfaces = []
    for water_m in waters_m:
        modes = solve_modes(SHELF.with_values({"water_depth_m": water_m}), 120)
        field = pressure(modes, PHONES_M, ranges_m, depths_m)
        surfaces.append(log_marginal(data, Replicas.from_field([field])))
    exact = softmax(np.stack(surfaces, -1))
    posterior = Search(space, data, rng, model_error=False).posterior()
    sampled, _ = np.histogramdd(posterior.points[:, [0, 1, 4]], edges, weights=posterior.weights)
    for others in (1, 2), (0, 2), (0, 1):
        assert abs((sampled - exact).sum(others).cumsum()).max() < 0.04


@pytest.mark.parametrize("snapshots", [1, 5, 100])
def test_simulated_noise_has_the_bartlett_power_of_white_noise(snapshots):
    like = Observation(np.ones((1, 1, 12)), snapshots, phased=False)
    vectors = white_noise(like, 2000, np.random.default_rng(0))[:, 0]
    power = (abs(vectors.sum(-1)) ** 2).sum(-1) / 12
    assert stats.kstest(power, stats.beta(snapshots, 11 * snapshots).cdf).pvalue > 0.01


@pytest.mark.parametrize("snapshots", [1, 30])
def test_p_values_on_noise_are_uniform_and_below_their_bound(snapshots):
    space, rng = (
        SearchSpace(SHELF, [60.0], PHONES_M, (1000, 2000), (5, 70), {}),
        np.random.default_rng(0),
    )
    nodes = Grids.draw(space, rng)
    points = nodes.points(np.arange(nodes.size))
    p_values, bounds = [], []
    for _ in range(100):
        noise = Observation.from_snapshots(complex_normal(rng, (1, snapshots, 12)))
        best = points[space.bartlett(points, unit_vectors(noise)).argmax()]
        p_values.append(Search(space, noise, rng, model_error=True).p_value(best))
        bounds.append(p_value_bound(Likelihood(space, noise, True), best))
    for level in 0.1, 0.25, 0.5:
        assert stats.binomtest(np.sum(np.array(p_values) <= level), 100, level).pvalue > 0.005
        assert np.mean(np.array(bounds) <= level) < level


@pytest.mark.parametrize(("true_m_s", "lowered"), [(1560, False), (1600, True)])
def test_only_a_wrong_ocean_lowers_the_degrees_of_freedom(true_m_s, lowered):
    truth = small_space({"sediments.0.sound_speed_m_s": (true_m_s, true_m_s)})
    rng = np.random.default_rng(0)
    data = observed(exact_field(truth, np.array([2130, 41.3, 0, 0])), 20, rng, snapshots=200)
    posterior = Search(small_space({}), data, rng, model_error=True).posterior()
    assert posterior.model_error.tolist() == [lowered]
    assert (posterior.freedom < 200).tolist() == [lowered]


def test_a_ridge_is_one_peak_and_its_interval_reaches_a_rival():
    rng = np.random.default_rng(0)
    ridge = np.c_[rng.uniform(1900, 2100, 4000), rng.normal(30, 0.3, 4000)]
    points = np.vstack([ridge, rng.normal([2700, 55], [5, 0.3], (1000, 2))])
    space = SimpleNamespace(bounds=np.array([[0, 0], [5000, 55.2]]), resolution=np.array([14, 2]))
    best, rival = find_peaks(Posterior(points, np.full(5000, 2e-4), *[None] * 4), space)
    assert (best.probability, rival.probability) == pytest.approx((0.8, 0.2), abs=0.002)
    np.testing.assert_allclose([best.median, rival.median], [[2000, 30], [2700, 55]], rtol=0.003)
    assert best.low[0] < 1920 < 2690 < rival.low[0] < best.high[0]
    assert [best.on_edge.tolist(), rival.on_edge.tolist()] == [[False, False], [False, True]]


def test_a_small_coverage_study(tmp_path):
    study = experiments.load("mfp_coverage")
    small = {"realizations": 8, "frequencies_hz": 175, "ranges_m": "2000:3000:20", "phones": 12}
    result = study.run(study.model.parse(small | {"array_snr_db": 30}), 1)
    held = result.coverage.sel(coordinate="range")
    assert held.sel(posterior="integrated") >= 5 / 8 > held.sel(posterior="fixed")
    style.save(coverage.draw(result), tmp_path / "coverage.png")
