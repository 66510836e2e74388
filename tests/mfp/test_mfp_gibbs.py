import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from numpy.testing import assert_allclose
from scipy.special import chdtrc, softmax

from pingfield.errors import InputError
from pingfield.mfp import gibbs, posterior
from pingfield.mfp.observation import Observation
from pingfield.mfp.rejection_sampling import draw_cell, envelope_edges
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum


def incoherent_density(x, g, mu, variance):
    """(16): the prior 1/σ² times a Gaussian likelihood for each tone."""
    density = 1 / variance
    for x_i, g_i, mu_i in zip(x, g, mu, strict=True):
        misfit = norm(x_i - mu_i * g_i) ** 2
        density *= np.exp(-misfit / (2 * variance)) / (2 * np.pi * variance) ** len(x_i)
    return density


def coherent_density(x, g, mu, variance):
    """(22–28): one Gaussian likelihood for the supervectors, with its full covariance matrix."""
    noise = np.concatenate(x) - np.concatenate([m * g_i for m, g_i in zip(mu, g, strict=True)])
    covariance = variance * np.eye(len(noise))
    exponent = -0.5 * np.vdot(noise, np.linalg.solve(covariance, noise)).real
    return np.exp(exponent) / np.linalg.det(2 * np.pi * covariance) / variance


def fits(counts, probabilities):
    """The p-value of Pearson's test, with consecutive cells pooled until each expects about 20."""
    order = np.argsort(probabilities)
    expected = probabilities[order] * counts.sum()
    _, bins = np.unique(np.maximum(expected.cumsum() // 20, 1), return_inverse=True)
    observed, expected = np.bincount(bins, counts[order]), np.bincount(bins, expected)
    return chdtrc(len(expected) - 1, ((observed - expected) ** 2 / expected).sum())


def observe(field, snr_db, rng, snapshots=1):
    spectrum = source_spectrum(field[:, 7, 3], snr_db, [0.75, 2])
    pressure = noisy_snapshots(field[:, 7, 3], spectrum, rng, snapshots)
    return Observation.from_snapshots(pressure), spectrum


@given(st.integers(0, 999), st.integers(1, 4), st.floats(0.5, 5))
def test_the_papers_incoherent_and_coherent_densities_are_one_function(seed, tones, variance):
    rng = np.random.default_rng(seed)
    point = *complex_normal(rng, (2, tones, 5)), complex_normal(rng, (tones,)), variance
    assert np.log(coherent_density(*point)) == pytest.approx(np.log(incoherent_density(*point)))


@pytest.mark.parametrize("raw", [False, True])
def test_the_first_step_draws_the_location_from_the_stacked_density(toy_field, rng, raw):
    field = toy_field()
    data, _ = observe(field, 12, rng)
    replicas, x, start = Replicas.from_field(field), data.vectors[:, 0], np.array([6, 5j])
    chains = gibbs.sample(
        data, replicas, rng, iterations=1, burn_in=0, chains=5000, start=start, raw_replicas=raw
    )
    g = field.reshape(replicas.unit.shape) if raw else replicas.unit
    mu, variance = start / np.sqrt((norm(g, axis=-1) ** 2).mean(1)), norm(x) ** 2 / (2 * x.size)
    density = np.array([coherent_density(x, cell, mu, variance) for cell in g.swapaxes(0, 1)])
    assert fits(5000 * chains.posterior.ravel(), density / density.sum()) > 0.001


@pytest.mark.parametrize(("cells", "sharpness"), [(5, 1), (70, 0.1), (3000, 1.5), (3000, 4)])
def test_the_draw_is_exact_in_head_and_tail(rng, cells, sharpness):
    features = rng.standard_normal((4, cells))
    features = features.take(np.argsort(-norm(features, axis=0)), axis=1)
    slopes, edges = np.full(4, sharpness / 2), envelope_edges(cells)
    bounds = sharpness * norm(features, axis=0)[edges[:-1]]
    scratch = np.empty(cells), np.empty(len(bounds))
    draws = [draw_cell(features, slopes, edges, bounds, *scratch, rng) for _ in range(20_000)]
    assert fits(np.bincount(draws, minlength=cells), softmax(slopes @ features)) > 0.001


@pytest.mark.parametrize(
    ("snr_db", "raw", "snapshots"), [(-20, False, 1), (6, False, 1), (6, True, 1), (-3, False, 3)]
)
def test_long_chains_match_the_exact_posterior(toy_field, rng, snr_db, raw, snapshots):
    field = toy_field()
    data, _ = observe(field, snr_db, rng, snapshots)
    replicas = Replicas.from_field(field)
    chains = gibbs.sample(data, replicas, rng, iterations=100_500, raw_replicas=raw)
    log_weights = posterior.log_marginal(data, replicas, variance_per_tone=False)
    exact = posterior.probabilities(log_weights + raw * posterior.raw_replica_log_prior(replicas))
    thinned = np.bincount(chains.cell[:, ::50].ravel(), minlength=exact.size)
    assert fits(thinned, exact.ravel()) > 0.001

    cells = posterior.draw_cells(exact, 100_000, rng)
    direct = posterior.draw_source(data, replicas, cells, rng, variance_per_tone=False)
    quartiles = [0.25, 0.5, 0.75]
    for ours, theirs in [
        (chains.variance, direct.variance),
        (abs(chains.spectrum[..., 1]), abs(direct.spectrum[:, 1, 0])),
    ]:
        assert_allclose(np.quantile(ours, quartiles), np.quantile(theirs, quartiles), rtol=0.02)


def test_diagnostics_tell_mixed_chains_from_stuck_ones(toy_field, rng):
    field = toy_field()
    axes = {"range_m": np.linspace(1000, 2000, 30), "depth_m": np.linspace(5, 55, 11)}
    replicas = Replicas.from_field(field)
    mixed = gibbs.sample(observe(field, 0, rng)[0], replicas, rng).to_dataset(axes, [100, 150])
    assert mixed.spectrum.sizes == {"chain": 4, "draw": 1500, "frequency_hz": 2}
    assert mixed.range_m.units == "m"
    assert mixed.r_hat.max() < 1.02
    assert 100 < mixed.ess.min() < mixed.ess.max() < 6000

    field = complex_normal(rng, (2, 8, 4, 200))
    axes = {"range_m": np.arange(8), "depth_m": np.arange(4)}
    two_sources = Observation.from_snapshots((field[:, 7, 3] - field[:, 1, 1])[:, None])
    stuck = gibbs.sample(two_sources, Replicas.from_field(field), rng, chains=12, start="random")
    assert stuck.to_dataset(axes, [100, 150]).r_hat.max() > 1.1


@pytest.mark.parametrize("snr_db", [40, 300])
def test_a_chain_from_the_peak_finds_the_source_and_its_spectrum(toy_field, rng, snr_db):
    field = toy_field()
    data, spectrum = observe(field, snr_db, rng)
    chains = gibbs.sample(data, Replicas.from_field(field), rng, start="peak")
    assert chains.posterior[7, 3] == 1
    assert_allclose(chains.spectrum.mean((0, 1)), spectrum, rtol=0.03)


def test_bad_requests_are_named(toy_field, rng):
    field = toy_field()
    data, replicas = observe(field, 10, rng)[0], Replicas.from_field(field)
    with pytest.raises(InputError, match="burn_in"):
        gibbs.sample(data, replicas, rng, iterations=100)
    with pytest.raises(InputError, match="start must be"):
        gibbs.sample(data, replicas, rng, start="best")
    with pytest.raises(InputError, match="one observation"):
        gibbs.sample(Observation.from_snapshots([field[:, 0, :2]]), replicas, rng)
