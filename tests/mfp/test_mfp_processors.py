import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import inv, norm
from numpy.testing import assert_allclose

from pingfield.errors import InputError
from pingfield.mfp import processors
from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal
from pingfield.mfp.replicas import Replicas, whiten
from pingfield.mfp.simulation import complex_normal

SPECTRUM = np.array([1 + 1j, -0.5, 2j])
BLIND = [
    processors.bartlett,
    processors.first_phone_bartlett,
    processors.estimated_phase_bartlett,
    processors.mvdr,
]


def covariance(snapshots):
    return snapshots.mT @ snapshots.conj() / snapshots.shape[-2]


def match(replica, vector):
    return abs(np.vdot(replica, vector)) ** 2 / (norm(replica) * norm(vector)) ** 2


def test_each_processor_is_its_equation(rng):
    field, x = complex_normal(rng, (3, 7, 5)), complex_normal(rng, (3, 5))
    data, replicas = Observation.from_snapshots(x[:, None]), Replicas.from_field(field)

    def referred(v):
        return v / norm(v, axis=1, keepdims=True) * abs(v[:, :1]) / v[:, :1]

    def mvdr(g, v):
        loaded = np.outer(v, v.conj()) / norm(v) ** 2 + 0.01 / 5 * np.eye(5)
        return norm(g) ** 2 / np.vdot(g, inv(loaded) @ g).real / (1 + 0.01 / 5)

    for cell, g in enumerate(field.swapaxes(0, 1)):
        expected = [
            np.prod(list(map(match, g, x))),
            match(referred(g), referred(x)),
            (abs(np.vecdot(g, x)) / norm(g, axis=1)).sum() ** 2 / (3 * norm(x) ** 2),
            np.prod(list(map(mvdr, g, x))),
        ]
        assert_allclose([processor(data, replicas)[cell] for processor in BLIND], expected)
        known = processors.known_spectrum_bartlett(data, replicas, SPECTRUM)
        assert known[cell] == pytest.approx(match(SPECTRUM[:, None] * g, x))


@pytest.mark.parametrize("snapshots", [2, 4, 5, 20])
def test_mvdr_inverts_the_loaded_covariance_at_any_rank(rng, snapshots):
    x, field = complex_normal(rng, (1, snapshots, 5)), complex_normal(rng, (1, 7, 5))
    field[0, 0] = 0
    replicas, matrix = Replicas.from_field(field), covariance(x[0])
    loaded = (matrix / matrix.trace() + 0.01 / 5 * np.eye(5)) / (1 + 0.01 / 5)
    expected = [0, *(1 / np.vdot(g, inv(loaded) @ g).real for g in replicas.unit[0, 1:])]
    assert_allclose(processors.mvdr(Observation.from_snapshots(x), replicas), expected)


@pytest.mark.parametrize("snapshots", [1, 3, 20])
def test_covariance_matrices_give_what_their_snapshots_give(rng, snapshots):
    x = complex_normal(rng, (3, snapshots, 5))
    replicas = Replicas.from_field(complex_normal(rng, (3, 4, 2, 5)))
    direct = Observation.from_snapshots(x)
    by_tone = Observation.from_covariance(covariance(x), snapshots)
    for processor in [*BLIND, log_marginal]:
        if processor is not processors.first_phone_bartlett or snapshots == 1:
            assert_allclose(processor(by_tone, replicas), processor(direct, replicas))
    stacked = covariance(x.swapaxes(0, 1).reshape(snapshots, 15))
    both = direct, Observation.from_stacked_covariance(stacked, 3, snapshots)
    assert_allclose(*(processors.known_spectrum_bartlett(d, replicas, SPECTRUM) for d in both))
    with pytest.raises(InputError, match="phase between tones"):
        processors.known_spectrum_bartlett(by_tone, replicas, SPECTRUM)


@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 9), st.floats(-12, 12))
def test_surfaces_lie_in_the_unit_interval_whatever_the_scale(seed, tones, snapshots, exponent):
    rng = np.random.default_rng(seed)
    field, x = complex_normal(rng, (tones, 6, 4)), complex_normal(rng, (2, tones, snapshots, 4))
    field[:, 0] = 0
    scaled = Observation.from_snapshots(x * 1j * 10**exponent), Replicas.from_field(field * 1e-7)
    for processor in BLIND:
        surfaces = processor(*scaled)
        assert ((surfaces >= 0) & (surfaces <= 1 + 1e-12)).all()
        assert not surfaces[:, 0].any()
        alone = processor(Observation.from_snapshots(x[1]), Replicas.from_field(field))
        assert_allclose(surfaces[1], alone)


def test_whitening_gives_the_generalized_least_squares_match(rng):
    field, x = complex_normal(rng, (2, 7, 5)), complex_normal(rng, (2, 1, 5))
    noise = covariance(complex_normal(rng, (2, 9, 5)))
    data, replicas = whiten(Observation.from_snapshots(x), Replicas.from_field(field), noise)
    for tone, weight in enumerate(inv(noise)):
        g, v = field[tone], x[tone, 0]
        gain = np.vecdot(g, g @ weight.T).real
        expected = abs(g.conj() @ weight @ v) ** 2 / (gain * np.vdot(v, weight @ v).real)
        assert_allclose(processors.tone_bartlett(data, replicas)[tone], expected)
        assert_allclose(replicas.norm[tone] ** 2, gain)


ONES = np.ones((2, 1, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Observation.from_snapshots(np.ones((2, 3))), "tone, snapshot, phone"),
        (lambda: Observation.from_snapshots(ONES * np.nan), "NaN"),
        (lambda: Observation.from_snapshots(ONES * [[[0]], [[1]]]), "zero on every phone"),
        (lambda: Observation.from_covariance(ONES), "square"),
        (lambda: Observation.from_covariance([[[1, 1], [0, 1]]]), "Hermitian"),
        (lambda: Observation.from_covariance([[[1, 2], [2, 1]]]), "negative eigenvalue"),
        (lambda: Replicas.from_field(ONES * np.inf), "infinity"),
        (lambda: Replicas.from_field(np.ones((2, 5, 4))).power(ONES), "3 phones"),
        (
            lambda: whiten(
                Observation.from_snapshots(ONES), Replicas.from_field(ONES), np.ones((3, 3))
            ),
            "singular",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
