"""The parts of the engine, each against an answer that is reached another way."""

from math import comb, log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax

from pingfield import studies
from pingfield.figures import style
from pingfield.inference.checks.withholding import Findings, ambiguous, objection
from pingfield.inference.model.likelihood import Likelihood, log_beta_cdf, unit_vectors
from pingfield.inference.model.mixture import Mixture
from pingfield.inference.model.noise import NoiseModel
from pingfield.inference.priors import Prior
from pingfield.inference.propagation import mode_table
from pingfield.inference.propagation.forward import ForwardModel, mismatch
from pingfield.inference.sampling.peaks import find_peaks
from pingfield.inference.sampling.posterior import posterior_of
from pingfield.inference.sampling.sampler import Chains, sample
from pingfield.inference.search import grids
from pingfield.inference.search.climb import climb
from pingfield.inference.search.grids import grid_power
from pingfield.inference.search.one_source import Search
from pingfield.inference.unknowns import Phones, Unknowns
from pingfield.io.environments import read_environment
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum
from pingfield.ocean import pressure, solve_modes
from pingfield.studies.validation.mfp_coverage import coverage

SHELF = read_environment("hudson_canyon")
PHONES_M = np.linspace(7, 70, 12)
WATER = {"water_depth_m": (71.5, 74.5)}
ARRAY = {"array_offset_m": (-1, 1), "array_tilt_m": (-3, 3)}


def model_of(spans, tones_hz=(120,), ocean=SHELF):
    spans = {"range_m": (1500, 3500), "depth_m": (5, 70)} | spans
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    return ForwardModel(Unknowns(ocean, Phones.at(PHONES_M), beliefs), tones_hz)


def observed(snr_db, rng, snapshots=1, changes=None):
    field = pressure(solve_modes(SHELF.with_values(changes or {}), 120), PHONES_M, 2130, 41.3)[0]
    spectrum = source_spectrum(field, snr_db, 0.0)
    return Observation.from_snapshots(noisy_snapshots(field, spectrum, rng, snapshots))


@pytest.mark.parametrize("prior", [Prior.about(3, 1, 0.5, 9), Prior.box((2, 5), (1, 15), 0.1)])
def test_a_prior_integrates_to_one_and_is_drawn_from(prior):
    unknowns = Unknowns(
        SHELF, Phones.at(PHONES_M), {"range_m": prior, "depth_m": Prior.uniform(0, 1)}
    )
    values = np.linspace(prior.low, prior.high, 20_001)
    density = np.exp(unknowns.log_prior(np.c_[values, 0 * values]))
    below = integrate.cumulative_trapezoid(density, values, initial=0)
    assert below[-1] == pytest.approx(1, abs=1e-3)
    draws = unknowns.draw(1000, np.random.default_rng(0))[:, 0]
    assert stats.kstest(np.interp(draws, values, below), "uniform").statistic < 0.005


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.sampled_from([None, "rigid", "pressure_release"]))
def test_tabulated_replicas_are_the_solvers(seed, bottom):
    ocean = read_environment(SHELF.model_dump() | ({"bottom": bottom} if bottom else {}))
    spans = WATER | ARRAY | {"sediments.0.sound_speed_m_s": (1540, 1600)}
    model = model_of(spans, (90, 310), ocean)
    point = model.unknowns.draw(1, np.random.default_rng(seed))
    model.refine(point, np.full(2, 1e-12), 1)
    range_m, depth_m, offset_m, tilt_m, *_ = point[0]
    places = PHONES_M + offset_m, range_m, depth_m, np.degrees(np.arctan(tilt_m / 63))
    solved = [solve_modes(model.unknowns.environment_at(point[0]), f) for f in (90, 310)]
    exact = np.array([pressure(modes, *places)[0] for modes in solved])
    errors = np.linalg.norm(model.fields(point) - exact, axis=-1)
    assert (errors < 0.02 * np.linalg.norm(exact, axis=-1)).all()


def test_refining_a_fork_reaches_its_tolerance_and_leaves_the_model_alone():
    model = model_of(WATER | {"sediments.0.sound_speed_m_s": (1540, 1600)}, (375,))
    points = model.unknowns.draw(30, np.random.default_rng(0))
    exact = np.concatenate([model.exact_fields(point[None]) for point in points], 1)
    before, fork = model.fields(points), model.fork()
    fork.refine(points, np.array([1e-4]), 30)
    assert mismatch(fork.fields(points), exact).mean() < 1e-4 < mismatch(before, exact).mean()
    np.testing.assert_array_equal(model.fields(points), before)


def test_the_error_of_a_replica_is_foreseen_without_a_solve():
    model = model_of(WATER | {"sediments.0.sound_speed_m_s": (1530, 1610)}, (375,))
    points = model.unknowns.draw(40, np.random.default_rng(0))
    exact = np.concatenate([model.exact_fields(point[None]) for point in points], 1)
    found, foreseen = np.log10([mismatch(model.fields(points), exact), model.errors(points)])[:, 0]
    assert np.corrcoef(found, foreseen)[0, 1] > 0.8
    assert np.mean(abs(found - foreseen) < 1) > 0.8


def test_a_mode_that_appears_is_found_though_no_slope_shows_it(monkeypatch):
    """As if the oceans that are tried had all been served by their trapped modes."""
    monkeypatch.setattr("pingfield.inference.propagation.solver.SHORTFALL", np.inf)
    ocean = read_environment("pekeris")
    spans = {"range_m": (3000, 3500), "bottom.sound_speed_m_s": (1600, 1900)}
    model = model_of(spans, (120,), ocean)
    points = model.unknowns.draw(40, np.random.default_rng(0))
    exact = np.concatenate([model.exact_fields(point[None]) for point in points], 1)
    model.refine(points, 1e-4, 40)
    assert not model.predictable
    assert np.mean(mismatch(model.fields(points), exact) > 1e-4) <= 0.1


def test_modes_that_have_died_away_are_not_missed():
    """From sources above the thermocline too, which the least attenuated modes do not reach."""
    model = model_of({"range_m": (200, 60_000)}, (900, 60))
    points = np.array([[r, z] for r in np.geomspace(200, 60_000, 12) for z in (5, 20, 60)])
    exact, fields = model.exact_fields(points), model.fields(points)
    assert (np.linalg.norm(fields - exact, axis=-1) < 0.01 * np.linalg.norm(exact, axis=-1)).all()


@pytest.mark.parametrize(("phones", "tones_hz"), [(2, (3, 120)), (5, (165, 175)), (17, (360, 3))])
def test_kernels_stay_within_their_arrays(monkeypatch, phones, tones_hz):
    """Run by NumPy, which checks each index. 3 Hz has no mode, and the others have from under
    one block of them to over two."""
    changes = {"bottom": "rigid", "sediments": [], "max_phase_speed_m_s": 5000}
    ocean = read_environment(SHELF.model_dump() | changes)
    spans = {"range_m": (1500, 3500), "depth_m": (0, 71)} | WATER
    beliefs = {name: Prior.uniform(*span) for name, span in spans.items()}
    unknowns = Unknowns(ocean, Phones.at(np.linspace(70, 1, phones)), beliefs)
    model, rng = ForwardModel(unknowns, tones_hz), np.random.default_rng(0)
    data = Observation.from_snapshots(complex_normal(rng, (2, 3, phones)))
    likelihood = Likelihood(model, data, np.tile(np.eye(phones), (2, 1, 1)))
    points, grid = unknowns.bounds, (np.linspace(1500, 3500, phones + 15), np.r_[0.0, 40, 500])
    grid = likelihood, points[:1], grid[0][None], grid[1][None]
    compiled = model.patterns(points), grids._grid_powers(*grid)
    plain = mode_table._evaluate.py_func
    monkeypatch.setattr(mode_table, "_evaluate", lambda a, *more: plain(a.view(np.recarray), *more))
    monkeypatch.setattr(grids, "_bartlett", grids._bartlett.py_func)
    np.testing.assert_allclose(model.patterns(points), compiled[0], rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(grids._grid_powers(*grid), compiled[1], atol=1e-4)


def test_a_grid_has_the_whitened_bartlett_power_of_its_points():
    model, rng = model_of(WATER | ARRAY), np.random.default_rng(0)
    snapshots, root = complex_normal(rng, (2, 1, 20, 12))
    noise = root.mT @ root.conj()
    likelihood = Likelihood(model, Observation.from_snapshots(snapshots), noise)
    point, ranges_m, depths_m = model.unknowns.draw(1, rng)[0], np.r_[1500:3500:50], np.r_[5:70:9]
    points = np.array([[r, z, *point[2:]] for r in ranges_m for z in depths_m])
    replicas, weighted = model.fields(points)[0], np.linalg.solve(noise[0], snapshots[0].T)
    lengths = np.vecdot(replicas, np.linalg.solve(noise[0], replicas.T).T).real
    power = (abs(replicas.conj() @ weighted) ** 2).sum(1) / lengths
    power /= np.vdot(snapshots[0].T, weighted).real
    np.testing.assert_allclose(likelihood.power(points)[:, 0], power, atol=1e-6)
    grid = grid_power(likelihood, point, ranges_m, depths_m)
    np.testing.assert_allclose(grid.ravel(), power, atol=2e-3)


def test_climbing_reaches_the_source():
    likelihood = Likelihood(model_of({}), observed(60, np.random.default_rng(0)))
    maxima = climb(likelihood, np.array([[2110.0, 44], [2150, 39]]), 12)
    np.testing.assert_allclose(maxima.distinct(5).points, [[2130, 41.3]], atol=0.15)


def test_a_search_that_a_slope_has_drawn_away_tries_flat_seabeds(monkeypatch):
    """Every ocean that it draws slopes steeply, as if none of the flat ones had come first."""
    model, rng = model_of({"seabed_slope_deg": (-0.7, 0.7)}, (120, 200)), np.random.default_rng(0)
    steep = np.tile([2500.0, 30, -0.7], (24, 1))
    monkeypatch.setattr("pingfield.inference.search.one_source.layers", lambda *_: steep.copy())
    monkeypatch.setattr(Search, "_hops", lambda self, best: best.copy())
    field = model.fields(np.array([[1700, 66, 0.0]]))
    heard = 30 * field / np.linalg.norm(field, axis=2, keepdims=True)
    data = Observation.from_snapshots(heard + complex_normal(rng, (2, 4, 12)))
    assert Search(model, data, rng).find(2).maxima.points[0, :2] == pytest.approx([1700, 66], 0.03)


def test_chains_weigh_peaks_of_unequal_width_from_a_poor_guide():
    centres, widths = np.array([[2.0, 3, 5], [7, 6, 5]]), np.array([[0.1], [0.04]])

    def log_density(points):
        each = stats.norm.logpdf(points[:, None], centres, widths).sum(-1)
        return logsumexp(each, axis=1, b=[0.7, 0.3])

    guide = Mixture.of(np.array([1.0, 9]), centres + 0.05, np.array([0.005 * np.eye(3)] * 2))
    *_, chains = sample(log_density, guide, iter([20, 30, 200]), np.random.default_rng(0))
    narrow = chains.draws[:, 0] > 5
    assert narrow.mean() == pytest.approx(0.3, abs=0.04)
    np.testing.assert_allclose(chains.draws[narrow].std(0), 0.04, rtol=0.1)
    np.testing.assert_allclose(chains.draws[~narrow].std(0), 0.1, rtol=0.1)


def test_chains_that_never_move_count_once_each():
    points = np.random.default_rng(0).standard_normal((40, 100, 2))
    points[..., 1] = points[0, :, 1]
    moving, stuck = Chains(points, points[..., 0]).effective_sizes
    assert moving > 2500
    assert stuck == pytest.approx(100, abs=2)


@pytest.mark.parametrize("snr_db", [8, 22])
def test_the_posterior_is_the_sum_of_exact_marginals_over_oceans(snr_db):
    model, rng = model_of(WATER), np.random.default_rng(3)
    data = observed(snr_db, rng, changes={"water_depth_m": 73.8})
    edges = np.linspace(1500, 3500, 401), np.linspace(5, 70, 131), np.linspace(71.5, 74.5, 31)
    ranges_m, depths_m, waters_m = ((edge[1:] + edge[:-1]) / 2 for edge in edges)
    surfaces = []
    for water_m in waters_m:
        modes = solve_modes(SHELF.with_values({"water_depth_m": water_m}), 120)
        field = pressure(modes, PHONES_M, ranges_m, depths_m)
        surfaces.append(log_marginal(data, Replicas.from_field([field])))
    search = Search(model, data, rng)
    search.restart()
    search.likelihood = Likelihood(search.model, data)  # In white noise, as the marginal is.
    draws = posterior_of(search, effective_size=2000).chains.draws
    errors = np.histogramdd(draws, edges)[0] / len(draws) - softmax(np.stack(surfaces, -1))
    for others in (1, 2), (0, 2), (0, 1):
        assert abs(errors.sum(others).cumsum()).max() < 0.04


@pytest.mark.parametrize("snapshots", [1, 6])
def test_the_noise_fit_follows_the_slope_of_its_cost(snapshots):
    model, rng = model_of({}, (120, 200)), np.random.default_rng(0)
    replicas = model.fields(model.centre[None])
    heard = 4e3 * replicas + complex_normal(rng, (2, snapshots, 12))
    root = complex_normal(rng, (2, 3, 12))
    noises = NoiseModel(model, None, root.mT @ root.conj())
    arguments = unit_vectors(Observation.from_snapshots(heard)), snapshots, replicas[:, 0]
    state = rng.standard_normal(len(noises.plain().state))
    slope = approx_fprime(state, lambda state: noises._cost(state, *arguments)[0], 1e-6)
    np.testing.assert_allclose(noises._cost(state, *arguments)[1], slope, atol=2e-3)


def test_the_evidence_of_modal_noise_is_its_integral_over_the_prior():
    """The phones' own levels are held, as they are the same with and without a source."""
    model, rng = model_of({}, (120, 200)), np.random.default_rng(0)
    root = np.linalg.cholesky(model.surface_noise[1] + 0.1 * np.eye(12))
    data = Observation.from_snapshots(complex_normal(rng, (2, 2, 12)) @ root.mT)
    noises = NoiseModel(model)
    noise = noises.fit(data, 2)
    states = np.tile(noise.state, (4000, 1))
    states[:, 15:] = rng.standard_normal(states[:, 15:].shape)
    costs = [noises._cost(x, unit_vectors(data), 2, None)[0] - x[15:] @ x[15:] / 2 for x in states]
    integral = logsumexp(np.negative(costs), b=1 / len(costs))
    assert noises.log_probability(data, 2, noise) == pytest.approx(integral, abs=0.7)


def test_surface_noise_and_uneven_phones_are_recovered():
    model, rng = model_of({}), np.random.default_rng(0)
    own = np.diag(rng.permutation(np.geomspace(0.1, 1, 12)))
    true = own + 3 * own.trace() / 12 * model.surface_noise[0]
    heard = complex_normal(rng, (1, 4000, 12)) @ np.linalg.cholesky(true).mT
    noise = NoiseModel(model).fit(Observation.from_snapshots(heard), 4000)
    assert noise.shares[0] == pytest.approx(0.75, abs=0.02)
    ratios = np.linalg.eigvals(np.linalg.solve(noise.covariance, true)).real
    assert ratios.max() / ratios.min() < 1.15


@pytest.mark.parametrize("snapshots", [1, 200])
def test_noise_that_the_model_lacks_is_no_source(snapshots):
    """Surface noise of another ocean, on phones of unequal gain."""
    model, rng = model_of({}, (120, 200)), np.random.default_rng(snapshots)
    other = model_of(
        {"water_depth_m": (75, 75), "sediments.0.sound_speed_m_s": (1600, 1600)}, (120, 200)
    )
    root = np.linalg.cholesky(other.surface_noise[0] + 0.1 * np.eye(12))
    p_values = []
    for _ in range(15):
        heard = complex_normal(rng, (2, snapshots, 12)) @ root.mT * rng.uniform(0.9, 1.1, 12)
        search = Search(model, Observation.from_snapshots(heard), rng)
        search.restart()
        p_values.append(search.p_value)
    assert np.sum(np.array(p_values) <= 0.05) <= 2


def test_surface_noise_is_never_taken_to_be_known_exactly():
    model, rng = model_of({}), np.random.default_rng(0)
    root = np.linalg.cholesky(model.surface_noise[0] + 0.1 * np.eye(12))
    data = Observation.from_snapshots(complex_normal(rng, (1, 4000, 12)) @ root.mT)
    assert 30 < NoiseModel(model).weighed(data).snapshots < 60


def test_noise_that_is_equally_strong_in_every_mode_is_seldom_a_source():
    """Such noise has a small prior, so a tenth of its p-values pass 0.01. Left out, most do."""
    tones_hz, rng = (80, 120, 160), np.random.default_rng(0)
    model, p_values = model_of({}, tones_hz), []
    ocean, phones_m = model.unknowns.environment, model.unknowns.phones.depth_m
    shapes = [solve_modes(ocean, tone_hz).shapes(phones_m) for tone_hz in tones_hz]
    for _ in range(20):
        modal = np.array([complex_normal(rng, (1, x.shape[1])) @ x.T for x in shapes])
        heard = 3 * modal / modal.std() + complex_normal(rng, modal.shape)
        search = Search(model, Observation.from_snapshots(heard), rng)
        search.restart()
        p_values.append(search.p_value)
    assert np.sum(np.array(p_values) <= 0.01) <= 4


@pytest.mark.parametrize(("true_m_s", "lowered"), [(1560, False), (1600, True)])
def test_only_a_wrong_ocean_lowers_the_degrees_of_freedom(true_m_s, lowered):
    rng = np.random.default_rng(0)
    search = Search(
        model_of({}), observed(20, rng, 200, {"sediments.0.sound_speed_m_s": true_m_s}), rng
    )
    search.restart()
    assert search.noise.misfit == lowered
    assert (search.likelihood.exponent < 200) == lowered


def test_a_ridge_is_one_peak_and_its_interval_reaches_a_rival():
    rng = np.random.default_rng(0)
    ridge = np.c_[rng.uniform(1900, 2100, 4000), rng.normal(30, 0.3, 4000)]
    points = np.vstack([ridge, rng.normal([2700, 55], [5, 0.3], (1000, 2))])
    best, rival = find_peaks(points, points / [30, 4], 0 * points[:, 0])
    assert (best.probability, rival.probability) == pytest.approx((0.8, 0.2), abs=0.002)
    np.testing.assert_allclose([best.median, rival.median], [[2000, 30], [2700, 55]], rtol=0.003)
    assert best.low[0] < 1920 < 2690 < rival.low[0] < best.high[0]


def test_peaks_that_differ_only_in_bearing_are_separate():
    points = np.random.default_rng(0).normal([2000, 30, 0], [5, 0.3, 0.2], (4000, 3))
    points[:1000, 2] += 9
    peaks = find_peaks(points, points[:, :2] / [30, 4], points[:, 2])
    assert [peak.probability for peak in peaks] == pytest.approx([0.75, 0.25], abs=0.002)


def test_the_interval_of_an_undecided_peak_reaches_even_a_small_rival():
    places = np.repeat([[2000, 30], [2300, 30], [1200, 60]], [3000, 1900, 100], axis=0)
    points = np.random.default_rng(0).normal(places, [5, 0.3])
    best = find_peaks(points, points / [30, 4], 0 * points[:, 0])[0]
    np.testing.assert_allclose([best.low[0], best.high[1]], [1200, 60], rtol=0.003)


@pytest.mark.parametrize(
    ("ridge", "rivals", "expected"),
    [(2000, [], False), (1000, [400, 400], False), (0, [1200], True), (0, [600] * 6, True)],
)
def test_only_a_close_rival_or_many_leave_the_place_undecided(ridge, rivals, expected):
    places = [[2000, 30], [2150, 31], *([2900 + 500 * n, 50] for n in range(len(rivals)))]
    points = np.repeat(places, [3000, ridge, *rivals], axis=0)
    points = np.random.default_rng(0).normal(points, [5, 0.3])
    peaks = find_peaks(points, points / [30, 4], 0 * points[:, 0])
    assert bool(ambiguous(Findings(model_of({}), points, peaks=peaks, misfit=True))) == expected


@pytest.mark.parametrize(("range_m", "expected"), [(2050, False), (2150, True)])
def test_with_a_misfit_the_best_match_must_be_at_the_same_place(range_m, expected):
    points = np.random.default_rng(0).normal([2000, 30], [5, 0.3], (1000, 2))
    peaks, match = find_peaks(points, points / [30, 4], 0 * points[:, 0]), np.array([range_m, 30])
    found = Findings(model_of({}), points, peaks=peaks, misfit=True, best_match=match)
    assert bool(ambiguous(found)) == expected


def test_rough_replicas_are_objected_to(monkeypatch):
    model = model_of(WATER)
    found = Findings(model, model.centre + np.random.default_rng(0).normal(0, 0.1, (50, 3)))
    assert objection(found) == ""
    monkeypatch.setattr("pingfield.inference.propagation.forward.MAX_ANCHORS", 1)
    assert "too rough" in objection(found)


def test_a_small_coverage_study(tmp_path):
    study = studies.load("mfp_coverage")
    small = {"realizations": 4, "frequencies_hz": 175, "ranges_m": "2000:3000:20", "phones": 12}
    small |= {"array_snr_db": 30, "errors": "tilt", "noises": None, "other_realizations": 1}
    result = study.run(study.model.parse(small), 1)
    held = result.coverage.sel(coordinate="range")
    assert held.sel(posterior="integrated") >= 3 / 4 > held.sel(posterior="fixed")
    # Only one case is tilted, and the interval of a single success starts at 2.5%.
    lows = result.coverage_by_error_low.sel(coordinate="depth")
    assert lows.sel(error="tilt") <= 0.0251 < lows.sel(error="none")
    assert result.withheld_by_error.sel(error="none") == 0
    assert (result.withheld + result.fits <= 1).all()
    style.save(coverage.draw(result), tmp_path / "coverage.png")


@settings(deadline=None, derandomize=True)
@given(st.integers(1, 60), st.integers(2, 48), st.integers(1, 1023))
def test_the_log_beta_tail_is_the_exact_binomial_sum(snapshots, phones, numerator):
    a, n = snapshots * (phones - 1), snapshots * phones - 1
    total = sum(comb(n, k) * numerator**k * (1024 - numerator) ** (n - k) for k in range(a, n + 1))
    found = log_beta_cdf(a, snapshots, np.array([numerator / 1024]))
    assert found == pytest.approx(log(total) - n * log(1024), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(("a", "b"), [(1.5, 1.5), (55.5, 3.7), (9e4, 6e3 + 0.5), (1e6, 1e6)])
def test_the_log_beta_tail_has_the_beta_density_as_its_slope(a, b):
    x = a / (a + b) * np.r_[np.geomspace(1e-6, 0.9, 40), np.linspace(0.9, 0.999, 40)]
    here, above, below = (log_beta_cdf(a, b, x * (1 + step)) for step in (0, 1e-6, -1e-6))
    slope = (above - below) / (2e-6 * x)
    np.testing.assert_allclose(here + np.log(slope), stats.beta.logpdf(x, a, b), atol=1e-3)
