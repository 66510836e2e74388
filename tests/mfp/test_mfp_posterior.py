import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from pingfield.errors import InputError
from pingfield.mfp import posterior
from pingfield.mfp.known_spectrum import KnownSpectrum, harmonics
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import probabilities
from pingfield.mfp.replicas import Replicas
from pingfield.mfp.simulation import complex_normal, noisy_snapshots, source_spectrum

SIGMAS = np.exp(np.linspace(-2.5, 3, 45))


def integrated_over_amplitude(x, g):
    """∫ p(x | μg, σ) dμ at each of `SIGMAS`, by summing the density on a mesh of μ."""
    line = np.linspace(-7, 7, 29)[:, None] * SIGMAS / np.linalg.norm(g)
    mesh = np.vdot(g, x) / np.vdot(g, g) + line[:, None] + 1j * line
    misfit = (abs(x - mesh[..., None] * g) ** 2).sum(-1)
    density = np.exp(-misfit / (2 * SIGMAS**2)) / (2 * np.pi * SIGMAS**2) ** len(x)
    return density.sum((0, 1)) * (line[1] - line[0]) ** 2


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize(
    ("snapshots", "per_tone", "raw"),
    [(1, False, False), (1, False, True), (1, True, False), (2, False, False), (2, True, False)],
)
def test_marginal_matches_numerical_integration(rng, snapshots, per_tone, raw):
    field, x = complex_normal(rng, (2, 4, 4)), complex_normal(rng, (2, snapshots, 4))
    evidence = []
    for g in (field if raw else unit(field)).swapaxes(0, 1):
        tones = np.prod([[integrated_over_amplitude(v, g[i]) for v in x[i]] for i in (0, 1)], 1)
        evidence.append(tones.sum(1).prod() if per_tone else tones.prod(0).sum())
    data, replicas = Observation.from_snapshots(x), Replicas.from_field(field)
    ours = posterior.log_marginal(data, replicas, variance_per_tone=per_tone)
    ours += raw * posterior.raw_replica_log_prior(replicas)
    assert_allclose(probabilities(ours, 1), evidence / np.sum(evidence), rtol=1e-4)


def test_known_spectrum_matches_numerical_integration(rng):
    field, x = complex_normal(rng, (3, 3, 2)), complex_normal(rng, (3, 2, 2))
    spectrum, frequencies_hz = np.array([1, 0.5j, -2]), np.array([110, 130, 170])
    evidence = np.zeros(3)
    for delay_s in np.arange(32) / 32 / 20:
        source = spectrum * np.exp(-2j * np.pi * frequencies_hz * delay_s)
        for cell in range(3):
            stacked = unit((source[:, None] * field[:, cell]).ravel())
            each = [integrated_over_amplitude(x[:, j].ravel(), stacked) for j in (0, 1)]
            evidence[cell] += np.prod(each, 0).sum()
    data, replicas = Observation.from_snapshots(x), Replicas.from_field(field)
    ours = KnownSpectrum(data, replicas, spectrum, frequencies_hz).log_marginal()
    assert_allclose(probabilities(ours, 1), evidence / evidence.sum(), rtol=1e-3)


@given(st.integers(0, 99), st.floats(-5, 35), st.integers(1, 4))
def test_delay_quadrature_resolves_the_peak_at_any_snr(seed, snr_db, tones):
    rng = np.random.default_rng(seed)
    frequencies_hz = np.array([75, 275, 525, 600])[:tones]
    field = complex_normal(rng, (tones, 3, 8))
    spectrum = source_spectrum(field[:, 0], snr_db, rng.uniform(0, 7, tones))
    late = spectrum * np.exp(-2j * np.pi * frequencies_hz * rng.random())
    x = noisy_snapshots(field[:, 0], late, rng)
    model = KnownSpectrum(
        Observation.from_snapshots(x), Replicas.from_field(field), spectrum, frequencies_hz
    )
    sources = spectrum * np.exp(-2j * np.pi * np.outer(np.arange(40_000) / 1e6, frequencies_hz))
    gain = abs(spectrum) ** 2 @ (abs(field) ** 2).sum(-1)
    explained = abs(sources.conj() @ np.vecdot(field, x)) ** 2 / gain
    log_weights = -(8 * tones - 1) * np.log(1 - explained / (abs(x) ** 2).sum())
    ours, expected = model.log_marginal(), logsumexp(log_weights, 0, b=1 / 40_000)
    kept = np.isfinite(ours)
    assert_allclose(ours[kept], expected[kept], atol=1e-3)
    assert (expected[~kept] < expected.max() + np.log(1e-8)).all()
    assert model.explained_energy() == pytest.approx(explained.max(), rel=1e-3)


def test_harmonics():
    assert harmonics([600, 75, 275, 525]).tolist() == [21, 0, 8, 18]
    assert harmonics([168.9, 169.9, 170.9]).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="common spacing"):
        harmonics(100 * np.sqrt([1, 2, 3, 5, 7]))


@pytest.mark.parametrize("model", ["one variance", "variance per tone", "known spectrum"])
def test_intervals_of_spectrum_and_variance_cover_the_truth(rng, model):
    """Given the cell, the flat priors make credible intervals confidence intervals."""
    field, frequencies_hz = 1e-3 * complex_normal(rng, (2, 1, 5)), np.array([100, 150])
    replicas, cells, ranks = Replicas.from_field(field), np.zeros(200, int), []
    shape = source_spectrum(field[:, 0], 15, [0.3, 2])
    for _ in range(400):
        spectrum = shape * np.exp(-2j * np.pi * frequencies_hz * rng.random())
        data = Observation.from_snapshots(noisy_snapshots(field[:, 0], spectrum, rng, 2))
        if model == "known spectrum":
            draws = KnownSpectrum(data, replicas, shape, frequencies_hz).draw_source(cells, rng)
        else:
            per_tone = model == "variance per tone"
            draws = posterior.draw_source(data, replicas, cells, rng, variance_per_tone=per_tone)
        ratio = draws.spectrum[:, 1, 0] / spectrum[1]
        ranks.append(np.mean([draws.variance[:, 0] < 1, ratio.real < 1, ratio.imag < 0], 1))
    assert_allclose((abs(np.array(ranks) - 0.5) < 0.4).mean(0), 0.8, atol=0.06)


@pytest.mark.parametrize("precision", [np.complex64, np.complex128])
def test_data_without_noise_give_a_finite_posterior_at_the_source(toy_field, precision):
    field = toy_field()
    data = Observation.from_snapshots(field[:, 7, 3, None])
    replicas = Replicas.from_field(field.astype(precision))
    known = KnownSpectrum(data, replicas, [1, 1], [100, 150])
    for log_weights in posterior.log_marginal(data, replicas), known.log_marginal():
        assert probabilities(log_weights)[7, 3] == pytest.approx(1)


def test_a_loud_interferer_at_one_tone_does_not_drown_the_other(toy_field, rng):
    field = toy_field()
    x = noisy_snapshots(field[:, 7, 3], source_spectrum(field[:, 7, 3], 30, 0), rng)
    x[0] = 1e4 * complex_normal(rng, (1, 6))
    log_weights = posterior.log_marginal(Observation.from_snapshots(x), Replicas.from_field(field))
    assert probabilities(log_weights)[7, 3] > 0.9
